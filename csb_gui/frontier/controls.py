"""The controls of the threshold, the confidence and the cascades' check."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtWidgets import QFormLayout, QWidget

from csb_engine.decisions.criteria import parse_criterion
from csb_engine.model.objective import is_known_threshold
from csb_engine.model.parameter_parsing import format_values
from csb_engine.reporting.text.labels import format_exact_percent
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.number_parsing import parse_number
from csb_gui.frontier.model import FrontierViewModel
from csb_gui.widgets.controls import ValueComboBox, create_column
from csb_gui.widgets.labels import create_label
from csb_gui.widgets.value_edit import ValueEdit

_CHECK_LABELS = {
    "accepted": "The accepted column",
    "reward": "The reward, checked in production",
    "none": "None",
}


class FrontierControls(QWidget):
    """A form in which a row is shown only while it has an effect."""

    def __init__(self, model: FrontierViewModel) -> None:
        super().__init__()
        self._model, self._form = model, QFormLayout(verticalSpacing=4)
        self._fields: list[ValueEdit] = []
        self.error_label = create_label("", "error", word_wrap=True)
        self.threshold_field = self._add_field(
            "Threshold",
            "The mean reward to reach: a number, “best” or an arm's name. Drag its line in the "
            "plot, or press Up or Down.",
            self._apply_threshold,
        )
        self.subsidy_field = self._add_field(
            "Within",
            "How far below the best or the reference arm’s mean is still good enough, as in 3%. "
            "Files and commands call it the subsidy.",
            lambda text: model.set_threshold(
                model.selection.objective.threshold, parse_number(text)
            ),
        )
        self.confidence_field = self._add_field(
            "Confidence",
            "The probability of not recommending a strategy that misses the threshold.",
            lambda text: model.change_options(confidence=parse_number(text)),
        )
        self.check_combo = ValueComboBox(
            "Cascade check",
            "What tells a cascade that an answer is good enough. Choose the reward only if "
            "production can compute it, as with a test suite.",
            lambda check: model.change_options(check=check, passing_reward=None),
            min_width_chars=16,
        )
        self._form.addRow("Cascade check", self.check_combo)
        self.passing_reward_field = self._add_field(
            "Passing reward",
            "The worst reward that the check accepts.",
            lambda text: model.change_options(passing_reward=parse_number(text)),
        )
        self.check_cost_field = self._add_field(
            "Cost of a check",
            "The cost of checking one answer, in the unit of the arms' costs.",
            lambda text: model.change_options(check_cost=parse_number(text)),
        )
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.setLayout(create_column(self._form, self.error_label))
        model.changed.connect(self._refresh)
        self._refresh()
        self._show_error()

    def _add_field(self, name: str, help_text: str, apply_text: Callable[[str], None]) -> ValueEdit:
        field = ValueEdit(name, help_text, lambda text, _: apply_text(text))
        field.enable_rollback_on_reject()
        field.error_changed.connect(self._show_error)
        self._form.addRow(name, field)
        self._fields.append(field)
        return field

    def _show_error(self) -> None:
        message = next(filter(None, (field.error_message for field in self._fields)), "")
        self.error_label.setText(message)
        self.error_label.setVisible(bool(message))

    def _apply_threshold(self, text: str) -> None:
        selection = self._model.selection
        threshold = parse_criterion("threshold", text, selection.fit.data.samples.names)
        subsidy = 0.0 if is_known_threshold(threshold) else selection.objective.subsidy
        self._model.set_threshold(threshold, subsidy)

    def _refresh(self) -> None:
        options, objective = self._model.options, self._model.selection.objective
        fit = self._model.selection.fit
        labels = {k: v for k, v in _CHECK_LABELS.items() if k != "accepted" or fit.data.has_check}
        check = options.check if options.check in labels else "none"
        self.check_combo.set_options(labels, check)
        allows_cascades = fit.missing_inputs.get("cascade", "check") == "check"
        self._form.setRowVisible(self.check_combo, allows_cascades)
        passing_reward = options.get_passing_reward(fit.data.scale)
        self.threshold_field.set_stored_text(format_values([objective.threshold]))
        percent_fields = self.subsidy_field, self.confidence_field
        for field, value, is_visible in (
            (self.subsidy_field, objective.subsidy, objective.is_threshold_learned),
            (self.confidence_field, options.confidence, not fit.data.samples.is_exact),
            (self.passing_reward_field, passing_reward, allows_cascades and check == "reward"),
            (self.check_cost_field, options.check_cost, allows_cascades and check != "none"),
        ):
            format_value = format_exact_percent if field in percent_fields else format_exact
            field.set_stored_text(format_value(value))
            if not is_visible:
                field.revert_text()
            self._form.setRowVisible(field, is_visible)
