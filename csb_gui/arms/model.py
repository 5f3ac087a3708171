"""The Qt table model of the arms."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QFont

from csb_engine.analysis.optimum_uncertainty import compute_mean_intervals
from csb_engine.editing import arm_edits
from csb_engine.editing.arm_edits import Arms
from csb_engine.editing.experiment_edits import with_edited_arms
from csb_engine.model.arms import Arm
from csb_engine.reporting.tables.experiment_tables import format_cost
from csb_engine.reporting.text.optimum_text import format_bounds
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact, format_number
from csb_engine.utils.number_parsing import parse_number
from csb_gui.desktop.theme import ThemeManager, apply_opacity
from csb_gui.document.document import ExperimentDocument
from csb_gui.widgets import table
from csb_gui.widgets.labels import format_tooltip
from csb_gui.widgets.table import ROOT_INDEX, ModelIndex

(
    NAME_COLUMN,
    COST_COLUMN,
    MEAN_COLUMN,
    SD_COLUMN,
    COUNT_COLUMN,
    HISTOGRAM_COLUMN,
    INTERVAL_COLUMN,
) = range(7)
# The values in these columns are unknown to the policy.
GROUND_TRUTH_COLUMNS = MEAN_COLUMN, SD_COLUMN, HISTOGRAM_COLUMN, INTERVAL_COLUMN
EDITABLE_COLUMNS = {NAME_COLUMN: "name", COST_COLUMN: "cost", MEAN_COLUMN: "mean"}
HEADER_TOOLTIPS = {
    "Arm": "Untick an arm to exclude it. Green arms are part of an optimal action.",
    "Cost": "The cost of one pull. The policy knows it.",
    "Mean": "The true mean reward, which the policy does not know. Editing it tilts the histogram.",
    "SD": "The standard deviation of one reward.",
    "Count": "The sample size: the number of ratings or observations in the histogram.",
    "Shape": "The histogram of rewards, over the reward range of all arms.",
    "±95%": "The 95% margin of error of the mean, given the sample size. The simulation "
    "treats the sample mean as the true mean.",
}
# Long decimals are truncated for display. The editor shows every digit.
_LONG_DECIMAL_PATTERN = re.compile(r"(\.\d{5})\d{3,}")
_Flag = Qt.ItemFlag
_BASE_FLAGS = _Flag.ItemIsEnabled | _Flag.ItemIsSelectable
_COLUMN_FLAGS = {
    NAME_COLUMN: _BASE_FLAGS | _Flag.ItemIsEditable | _Flag.ItemIsUserCheckable,
    COST_COLUMN: _BASE_FLAGS | _Flag.ItemIsEditable,
    MEAN_COLUMN: _BASE_FLAGS | _Flag.ItemIsEditable,
}


def get_cell_value(arm: Arm, column: int) -> str | float | None:
    histogram = arm.histogram
    return (arm.name, arm.cost, arm.mean, histogram.sd, histogram.count, None, None)[column]


def format_exact_cell(arm: Arm, column: int) -> str:
    value = get_cell_value(arm, column)
    return value if isinstance(value, str) else "" if value is None else format_exact(value)


class ArmTableModel(QAbstractTableModel):
    """One row per arm. Sorting affects only the display, and editing a cell does not re-sort."""

    def __init__(self, parent: QObject, document: ExperimentDocument, theme: ThemeManager) -> None:
        super().__init__(parent)
        self._document, self._theme = document, theme
        self.arms: Arms = document.experiment.arms
        self.arm_indices = list(range(len(self.arms)))  # maps each row to its index in arms
        self._sort_state = -1, Qt.SortOrder.AscendingOrder
        self._optimal_arm_names: set[str] = set()
        self.elided_names: dict[str, str] = {}  # set by the view from its column width
        self.intervals: dict[str, tuple[float, float]] = {}
        self._bold_font = QFont()
        self._bold_font.setBold(True)
        document.opened.connect(self._reload_arms)
        document.experiment_changed.connect(self._on_experiment_changed)
        document.plan_changed.connect(self._update_optimal_arms)
        self._update_optimal_arms()

    def get_arm(self, row: int) -> Arm:
        return self.arms[self.arm_indices[row]]

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.arm_indices)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(HEADER_TOOLTIPS)

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return _COLUMN_FLAGS.get(index.column(), _BASE_FLAGS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = table.DISPLAY_ROLE
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        title, tooltip = list(HEADER_TOOLTIPS.items())[section]
        alignment = (
            table.ALIGN_RIGHT if COST_COLUMN <= section <= COUNT_COLUMN else table.ALIGN_LEFT
        )
        if alignment == table.ALIGN_RIGHT and section == self._sort_state[0]:
            title += "    "  # padding for the sort indicator
        return {
            table.DISPLAY_ROLE: title,
            table.TOOLTIP_ROLE: format_tooltip(tooltip),
            table.ALIGNMENT_ROLE: alignment,
        }.get(role)

    def format_cell(self, arm: Arm, column: int) -> str:
        if column == NAME_COLUMN:
            return self.elided_names.get(arm.name, arm.name)
        if column == COST_COLUMN:
            return _LONG_DECIMAL_PATTERN.sub(r"\1…", format_cost(arm)) or "missing"
        if column == MEAN_COLUMN:
            mean = format_number(arm.mean, keep_trailing_zeros=True)
            return f"✎ {mean}" if arm.modified else mean
        if column == SD_COLUMN:
            return format_number(arm.histogram.sd, 3, keep_trailing_zeros=True)
        if column == INTERVAL_COLUMN and arm.name in self.intervals:
            margin_of_error = max(abs(bound - arm.mean) for bound in self.intervals[arm.name])
            return f"±{format_number(margin_of_error, 2)}"
        if column == COUNT_COLUMN and arm.histogram.count is not None:
            return f"{arm.histogram.count:,}"
        return ""

    def _is_highlighted(self, arm: Arm) -> bool:
        return self._document.view_state.show_true_means and arm.name in self._optimal_arm_names

    def _get_tooltip(self, arm: Arm, column: int) -> str:
        if column == COST_COLUMN and arm.cost is None:
            return "Enter a cost, or exclude the arm."
        if column == INTERVAL_COLUMN and arm.name in self.intervals:
            return f"95% interval of the mean: {format_bounds(*self.intervals[arm.name])}."
        if column == HISTOGRAM_COLUMN:
            low, high = map(format_number, arm.histogram.support)
            return f"Rewards of {arm.name} range from {low} to {high}."
        text = format_exact_cell(arm, column) or self.format_cell(arm, column)
        if column == NAME_COLUMN and self._is_highlighted(arm):
            text += "\nPart of an optimal action."
        if column == MEAN_COLUMN:  # repeat the columns that long names can hide
            titles = list(HEADER_TOOLTIPS)
            other_cells = (
                (titles[other_column], self.format_cell(arm, other_column))
                for other_column in (INTERVAL_COLUMN, SD_COLUMN, COUNT_COLUMN)
            )
            text += "".join(f"\n{title}: {value}" for title, value in other_cells if value)
        if column == MEAN_COLUMN and arm.modified:
            text += "\nModified: the histogram was tilted to this mean."
        return text

    def data(self, index: ModelIndex, role: int = table.DISPLAY_ROLE) -> Any:
        arm, column, colours = self.get_arm(index.row()), index.column(), self._theme.colours
        is_cost_missing = column == COST_COLUMN and arm.cost is None and arm.included
        match role:
            case table.DISPLAY_ROLE:
                return self.format_cell(arm, column)
            case table.TOOLTIP_ROLE:
                return format_tooltip(self._get_tooltip(arm, column))
            case table.ALIGNMENT_ROLE if COST_COLUMN <= column <= COUNT_COLUMN:
                return table.ALIGN_RIGHT
            case table.CHECK_STATE_ROLE if column == NAME_COLUMN:
                return Qt.CheckState.Checked if arm.included else Qt.CheckState.Unchecked
            case table.FONT_ROLE if column == NAME_COLUMN and self._is_highlighted(arm):
                return self._bold_font
            case table.BACKGROUND_ROLE if is_cost_missing or self._is_highlighted(arm):
                return apply_opacity(colours.alert if is_cost_missing else colours.success, 0.15)
            case table.FOREGROUND_ROLE if is_cost_missing or not arm.included:
                return (
                    apply_opacity(colours.alert, 1)
                    if is_cost_missing
                    else apply_opacity(colours.muted, 0.7)
                )
        return None

    def setData(self, index: ModelIndex, value: Any, role: int = table.EDIT_ROLE) -> bool:
        if role == table.CHECK_STATE_ROLE:
            self.toggle_included([self.arm_indices[index.row()]])
        return role == table.CHECK_STATE_ROLE

    def toggle_included(self, arm_indices: list[int]) -> None:
        should_include = not all(self.arms[arm_index].included for arm_index in arm_indices)
        arms = (
            replace(arm, included=should_include) if index in arm_indices else arm
            for index, arm in enumerate(self.arms)
        )
        self.commit_arms("inclusion" if should_include else "exclusion", tuple(arms))

    def apply_cell_text(self, arms: Arms, arm_index: int, column: int, text: str) -> Arms:
        """Return ``arms`` with ``column`` of the arm at ``arm_index`` parsed from ``text``."""
        if text == format_exact_cell(arms[arm_index], column):
            return arms
        if column == NAME_COLUMN:
            return arm_edits.rename_arm(arms, arm_index, text)
        if column == COST_COLUMN:
            return arm_edits.set_cost(arms, arm_index, parse_number(text) if text.strip() else None)
        if column == MEAN_COLUMN:
            return arm_edits.set_mean(
                arms, arm_index, parse_number(text), self._document.experiment.reward_range
            )
        raise InputError("Only names, costs and means are editable.")

    def commit_arms(self, undo_text: str, arms: Arms, merge_key: object = None) -> None:
        self._document.apply_edit(
            undo_text, with_edited_arms(self._document.experiment, arms), merge_key
        )

    def sort(self, column: int, sort_order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sort_state = column, sort_order
        self._reload_arms()

    def _reload_arms(self) -> None:
        self.beginResetModel()
        self.arms, (column, sort_order) = self._document.experiment.arms, self._sort_state

        def get_sort_key(arm_index: int) -> tuple[bool, Any]:
            arm = self.arms[arm_index]
            value = get_cell_value(
                arm, MEAN_COLUMN if column in (HISTOGRAM_COLUMN, INTERVAL_COLUMN) else column
            )
            return value is None, value.casefold() if isinstance(value, str) else value or 0

        self.arm_indices = list(range(len(self.arms)))
        if column >= 0:
            self.arm_indices.sort(
                key=get_sort_key, reverse=sort_order == Qt.SortOrder.DescendingOrder
            )
        self.endResetModel()

    def _on_experiment_changed(self) -> None:
        arms = self._document.experiment.arms
        if (
            len(arms) != len(self.arms)
            or sum(new.name != old.name for new, old in zip(arms, self.arms, strict=True)) > 1
        ):
            self._reload_arms()
        self.arms = arms

    def _update_optimal_arms(self) -> None:
        resolved_settings = self._document.plan.resolved_settings if self._document.plan else ()
        self._optimal_arm_names = {
            name
            for resolved_setting in resolved_settings
            for name in resolved_setting.optimal_action.arm_names
        }
        self.intervals = compute_mean_intervals(self._document.experiment)
