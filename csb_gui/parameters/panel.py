"""The form for the threshold, the horizon, the run count and the other parameters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QSizePolicy, QWidget

from csb_engine.editing.experiment_edits import with_horizons, without_unused_subsidies
from csb_engine.model.arms import compute_reward_range, get_means
from csb_engine.model.experiment import Experiment
from csb_engine.model.objective import AVERAGE, BEST, ReferenceArm, is_known_threshold
from csb_engine.model.parameter_parsing import format_values, parse_horizons, parse_range
from csb_engine.utils.formatting import format_exact, format_number
from csb_engine.utils.number_parsing import parse_integer, parse_number
from csb_gui.document.document import ExperimentDocument
from csb_gui.parameters.fields import ExperimentFieldEdit
from csb_gui.parameters.settings_list import SettingsList
from csb_gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_column,
    create_row,
    wrap_layout,
)
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label

_FIXED_VALUE_RULE, _REFERENCE_ARM_RULE = "number", "arm"
_THRESHOLD_RULE_LABELS = {
    AVERAGE: "Average of the arms",
    _FIXED_VALUE_RULE: "Fixed value",
    BEST: "Fraction of the best arm",
    _REFERENCE_ARM_RULE: "Fraction of one arm",
}
_TOOLTIPS = {
    "rule": "How the threshold is defined. The policy knows a fixed value or the average, "
    "and must estimate a fraction of an arm’s mean.",
    "threshold": "The minimum mean reward of a feasible action. Typing here sets a fixed value.",
    "subsidy": "The tolerated fractional loss of that arm’s mean: 0.05 sets the threshold at 95%.",
    "horizon": "The number of rounds in each run, up to 10^10. Type several, such as "
    "1000; 10000, to plot regret against the horizon.",
    "runs": "The number of independent runs of each setting. The curves are means across runs.",
    "seed": "The same seed gives the same random rewards, and so the same results.",
    "title": "The title of the experiment, used in the report.",
    "reward_range": "The minimum and maximum reward, such as 0 to 100. If empty, the arms’ range.",
    "points": "The approximate number of rounds recorded for the curves. Set it to the horizon "
    "to record every round.",
    "optimal_cost": "The cost that cost regret is measured from. The paper uses the lowest "
    "optimal cost of all its settings.",
}


class ParametersPanel(QScrollArea):
    def __init__(self, document: ExperimentDocument) -> None:
        super().__init__()
        self._document = document
        self.fields: dict[str, ExperimentFieldEdit] = {}
        self.threshold_rule_combo = ValueComboBox(
            "Threshold rule", _TOOLTIPS["rule"], self._on_rule_selected
        )
        self.reference_arm_combo = ValueComboBox(
            "Reference arm", "The arm whose mean sets the threshold.", self._set_threshold, 4
        )
        self.optimal_cost_combo = ValueComboBox(
            "Reference cost", _TOOLTIPS["optimal_cost"], self._on_optimal_cost_selected, 8
        )
        self._add_field("threshold", "Threshold", self._format_threshold, parse_number)
        self._add_field(
            "subsidy",
            "Subsidy",
            lambda experiment: format_exact(experiment.subsidy),
            parse_number,
            4,
        )
        self.fields["horizon"] = ExperimentFieldEdit(
            document,
            "horizon",
            "Horizon",
            _TOOLTIPS["horizon"],
            self._format_horizon,
            lambda experiment, text: with_horizons(experiment, parse_horizons(text)),
            12,
        )
        self._add_field("runs", "Runs", lambda experiment: f"{experiment.runs:,}", parse_integer, 6)
        self._add_field("seed", "Seed", lambda experiment: str(experiment.seed), parse_integer, 4)
        self._add_field("title", "Title", lambda experiment: experiment.title, str)
        self._add_field(
            "reward_range",
            "Reward range",
            lambda experiment: format_values(experiment.reward_range or (), " to "),
            parse_range,
        )
        self._add_field(
            "points", "Points", lambda experiment: f"{experiment.points:,}", parse_integer
        )
        self._subsidy_label, self._threshold_value_label = (
            create_label("Subsidy"),
            create_label(role="note"),
        )
        self._threshold_unused_label = create_label(role="note")
        self.more_button = create_button(
            "More",
            "Show the title, the reward range and other parameters.",
            self._update_advanced_visibility,
            "forward",
        )
        self.more_button.setCheckable(True)
        self.settings_list = SettingsList(document)
        self._build_layout()
        document.plan_changed.connect(self._refresh)
        document.view_changed.connect(self._refresh)
        self._refresh()

    def _build_layout(self) -> None:
        fields = self.fields
        form_rows = {
            "Threshold θ": create_row(
                self.threshold_rule_combo, self.reference_arm_combo, fields["threshold"]
            ),
            "": create_row(fields["subsidy"], self._threshold_value_label),
            "Horizon": create_row(
                fields["horizon"],
                create_label("Runs"),
                fields["runs"],
                create_label("Seed"),
                fields["seed"],
            ),
            "Title": create_row(fields["title"]),
            "Rewards": create_row(fields["reward_range"], create_label("Points"), fields["points"]),
            "Reference cost": create_row(self.optimal_cost_combo),
        }
        for key, stretch in (("horizon", 8), ("runs", 3), ("seed", 2)):  # horizon may be a list
            form_rows["Horizon"].setStretchFactor(fields[key], stretch)
        grid = QGridLayout()
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(4)
        self._advanced_widgets: list[QWidget] = []
        for row_index, (title, row_layout) in enumerate(form_rows.items()):
            row_widgets = (
                create_label(title) if title else self._subsidy_label,
                wrap_layout(row_layout),
            )
            for column_index, widget in enumerate(row_widgets):
                grid.addWidget(widget, row_index, column_index)
            if row_index > 2:
                self._advanced_widgets += row_widgets
            if not title:
                self._subsidy_row = row_widgets[1]
        grid.setColumnStretch(1, 1)
        self._update_advanced_visibility()
        self.setWidget(
            wrap_layout(
                create_column(
                    create_row(
                        create_label("Parameters", "heading"),
                        self._threshold_unused_label,
                        None,
                        self.more_button,
                    ),
                    grid,
                    self.settings_list,
                    None,
                )
            )
        )
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def sizeHint(self) -> QSize:
        """Return the contents' size, so that the panel scrolls only if the arms lack space."""
        contents = self.widget()
        if not contents:
            return QSize()
        # The settings' headings wrap in a narrow panel.
        wrapped_size = QSize(0, contents.heightForWidth(self.width()))
        return contents.sizeHint().expandedTo(wrapped_size)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self.updateGeometry()
        return super().event(event)

    def _add_field(
        self,
        key: str,
        name: str,
        format_value: Callable[[Experiment], str],
        parse: Callable[[str], Any],
        width_chars: int = 6,
    ) -> None:
        def update_experiment(experiment: Experiment, text: str) -> Experiment:
            return replace(experiment, **{key: parse(text)})

        self.fields[key] = ExperimentFieldEdit(
            self._document, key, name, _TOOLTIPS[key], format_value, update_experiment, width_chars
        )

    def _update_advanced_visibility(self) -> None:
        self.more_button.setIcon(create_icon("down" if self.more_button.isChecked() else "forward"))
        for widget in self._advanced_widgets:
            widget.setVisible(self.more_button.isChecked())

    @staticmethod
    def _format_horizon(experiment: Experiment) -> str:
        swept_horizons = {sweep.horizon for sweep in experiment.sweeps}
        shared_horizons = swept_horizons.pop() if len(swept_horizons) == 1 else ()
        return "; ".join(f"{horizon:,}" for horizon in shared_horizons or [experiment.horizon])

    @staticmethod
    def _format_threshold(experiment: Experiment) -> str:
        value = experiment.objective.resolve_threshold(get_means(experiment.included_arms))
        if value is None:
            return ""
        # Show a fixed value exactly, and a computed one to 7 significant digits.
        return format_exact(value if value == experiment.threshold else float(f"{value:.7g}"))

    def _on_rule_selected(self, rule: str) -> None:
        experiment = self._document.experiment
        arms = experiment.included_arms or experiment.arms
        if rule == _FIXED_VALUE_RULE:
            self._set_threshold(experiment.objective.resolve_threshold(get_means(arms)) or 0.0)
        elif rule != _REFERENCE_ARM_RULE:
            self._set_threshold(rule)
        elif arms and not isinstance(experiment.threshold, ReferenceArm):
            self._set_threshold(ReferenceArm(arms[0].name))

    def _set_threshold(self, threshold: Any) -> None:
        self.fields["threshold"].revert_text()
        updated_experiment = replace(self._document.experiment, threshold=threshold)
        self._document.apply_edit(
            "change of threshold", without_unused_subsidies(updated_experiment)
        )

    def _on_optimal_cost_selected(self, optimal_cost: Any) -> None:
        self._document.apply_edit(
            "change of reference cost",
            replace(self._document.experiment, optimal_cost=optimal_cost),
        )

    def _refresh(self) -> None:
        experiment, error = self._document.experiment, self._document.plan_error
        threshold, is_threshold_known = (
            experiment.threshold,
            is_known_threshold(experiment.threshold),
        )
        uses_reference_arm = isinstance(threshold, ReferenceArm)
        self.threshold_rule_combo.set_options(
            _THRESHOLD_RULE_LABELS,
            _REFERENCE_ARM_RULE
            if uses_reference_arm
            else threshold
            if isinstance(threshold, str)
            else _FIXED_VALUE_RULE,
        )
        if isinstance(threshold, ReferenceArm):
            names = dict.fromkeys([*(arm.name for arm in experiment.included_arms), threshold.name])
            self.reference_arm_combo.set_options(
                {ReferenceArm(name): name for name in names}, threshold
            )
        self.reference_arm_combo.setVisible(uses_reference_arm)
        is_threshold_overridden = all(sweep.threshold for sweep in experiment.sweeps)
        self._threshold_unused_label.setText(
            "The threshold is set in each setting below." if is_threshold_overridden else ""
        )
        self.fields["threshold"].setVisible(is_threshold_known)
        uses_subsidy = not is_threshold_known or bool(experiment.subsidy)
        if not uses_subsidy:
            self.fields["subsidy"].revert_text()
        for widget in (self._subsidy_label, self._subsidy_row):
            widget.setVisible(uses_subsidy or self.fields["subsidy"].hasFocus())
        value = experiment.objective.resolve_threshold(get_means(experiment.included_arms))
        should_hide_value = (
            is_threshold_known or value is None or not self._document.view_state.show_true_means
        )
        self._threshold_value_label.setText(
            ""
            if should_hide_value
            else f"θ = {format_number(value or 0, 6)}, unknown to the policy"
        )
        self.optimal_cost_combo.set_options(
            {
                "shared": "Lowest optimal cost of all settings",
                "own": "Each setting’s own optimal cost",
            },
            experiment.optimal_cost,
        )
        if experiment.included_arms:
            self.fields["reward_range"].setPlaceholderText(
                " to ".join(map(format_number, compute_reward_range(experiment.included_arms)))
            )
        for field in self.fields.values():
            field.refresh()
        if error and error.field in ("reward_range", "points") and not self.more_button.isChecked():
            self.more_button.click()
