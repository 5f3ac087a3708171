"""The criteria form, and the base dialog of the Decide menu's forms."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QVBoxLayout, QWidget

from csb_engine.decisions.criteria import DecisionCriteria, parse_criterion
from csb_engine.decisions.editing import parse_price
from csb_engine.decisions.outcome_import import RewardScale
from csb_engine.model.objective import BEST, check_reward_range
from csb_engine.model.parameter_parsing import format_values, parse_range
from csb_engine.reporting.text.labels import format_exact_percent
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.number_parsing import parse_number_candidates
from csb_gui.desktop.tasks import TaskCancelledError
from csb_gui.widgets.controls import (
    LayoutItem,
    ValueComboBox,
    create_column,
    create_dialog_buttons,
    create_row,
)
from csb_gui.widgets.labels import create_label, format_tooltip

# Each field's label, placeholder and tooltip.
_FIELD_TEXTS = {
    "threshold": (
        "Threshold",
        "0.85, best, or an arm’s name",
        "The mean reward that an arm must reach. “best” or an arm’s name makes it "
        "a fraction of that arm’s true mean.",
    ),
    "subsidy": (
        "Within",
        "0%",
        "With “best” or an arm: how far below that arm’s mean is still good enough, as in 3%. "
        "Files and commands call it the subsidy.",
    ),
    "reward_range": (
        "Reward range",
        "0 to 1",
        "The lowest and the highest reward that a trial could give. It cannot be changed later.",
    ),
    "margin": (
        "Margin",
        "Automatic",
        "A difference in the mean too small to matter. By default it is the smallest of 2% of the "
        "range, a tenth of the threshold’s distance from the nearer end, and half of what the "
        "subsidy takes off. Half the margin can take four times the trials.",
    ),
    "confidence": ("Confidence", "95%", "The probability that no false verdict is ever shown."),
    "max_arms": ("Max arms per action", "1", "With 2, an even mix of two arms can be the answer."),
}
_GOAL_LABELS = {"find": "Find the verdict cheaply", "serve": "Serve real traffic"}


def create_line_edit(
    accessible_name: str, text: str = "", tooltip: str = "", placeholder: str = ""
) -> QLineEdit:
    field = QLineEdit(text, placeholderText=placeholder)
    field.setAccessibleName(accessible_name)
    field.setToolTip(format_tooltip(tooltip))
    return field


def parse_price_field(text: str) -> float | None:
    """Return the cost of one trial, or None to measure it, which a blank field means too."""
    return parse_price(text) if text.strip() else None


class CriteriaForm(QFormLayout):
    """The fields of ``DecisionCriteria``. An empty field means the default."""

    def __init__(self, values: Mapping[str, Any], is_scale_fixed: bool = False) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self.reference_label = create_label()
        for name, (label, placeholder, tooltip) in _FIELD_TEXTS.items():
            self.fields[name] = create_line_edit(
                label, _format_criterion(name, values.get(name)), tooltip, placeholder
            )
            if name == "subsidy":
                self.addRow(label, create_row(self.fields[name], self.reference_label))
            else:
                self.addRow(label, self.fields[name])
        self.fields["threshold"].textChanged.connect(self._update_subsidy_row)
        self._update_subsidy_row()
        self.direction_combo = ValueComboBox(
            "Direction", "Lower suits error rates and latency.", lambda _: None
        )
        self.direction_combo.set_options(
            {False: "Higher is better", True: "Lower is better"}, values.get("lower_is_better")
        )
        self.insertRow(3, "Direction", self.direction_combo)
        for widget in (self.fields["reward_range"], self.direction_combo):
            widget.setEnabled(not is_scale_fixed)
        self.goal_combo = ValueComboBox(
            "Goal", "Selects the rule that schedules the trials.", lambda _: None
        )
        self.goal_combo.set_options(_GOAL_LABELS, values.get("goal"))
        self.addRow("Goal", self.goal_combo)

    def _update_subsidy_row(self) -> None:
        text = self.fields["threshold"].text().strip()
        is_number = bool(parse_number_candidates(text))
        is_arm = text.lower() not in ("", BEST) and not is_number
        self.reference_label.setText("of that arm" if is_arm else "of the best")

    def parse_scale(self) -> RewardScale:
        with add_error_context("Reward range"):
            bounds = parse_range(self.fields["reward_range"].text()) or (0.0, 1.0)
            check_reward_range(bounds)
        return RewardScale((bounds[0], bounds[1]), self.direction_combo.value)

    def parse_values(self, arm_names: Collection[str]) -> dict[str, Any]:
        """Return the values of ``MUTABLE_CRITERIA``. A threshold may be one of ``arm_names``."""
        values: dict[str, Any] = {"goal": self.goal_combo.value}
        for name, field in self.fields.items():
            if name == "reward_range":
                continue
            if field.text().strip() or name == "threshold":
                with add_error_context(_FIELD_TEXTS[name][0]):
                    values[name] = parse_criterion(name, field.text(), arm_names)
            else:
                values[name] = getattr(DecisionCriteria, name)
        return values


def _format_criterion(field: str, value: Any) -> str:
    if value is None or (field == "subsidy" and not value):
        return ""
    if field == "reward_range":
        return " to ".join(map(format_exact, value))
    if field in ("subsidy", "confidence"):
        return format_exact_percent(value)
    return format_values([value])


class FormDialog(QDialog):
    """A dialog that stays open and shows the message if ``on_accept`` raises ``InputError``."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        accept_text: str,
        body: LayoutItem,
        on_accept: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(420)
        self._on_accept = on_accept
        self.error_label = create_label(role="error", word_wrap=True)
        button_box, self.accept_button = create_dialog_buttons(self, accept_text)
        QVBoxLayout(self).addLayout(create_column(body, self.error_label, button_box, spacing=8))

    def accept(self) -> None:
        try:
            self._on_accept()
        except InputError as error:
            self.error_label.setText(str(error))
        except TaskCancelledError:
            self.error_label.clear()
        else:
            super().accept()

    def exec_and_delete(self) -> None:
        self.exec()
        self.deleteLater()
