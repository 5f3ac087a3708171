"""A decision's arms and log as text tables."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from csb_engine.decisions.entries import LogEntry
from csb_engine.decisions.summary import ArmSummary, DecisionSummary
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.utils.formatting import format_number

POPULATION_COLUMN_TITLE = "Items like these"
_MAX_EXTRA_DECIMALS = 9
# The value of each CSV header, JSON key and data frame column.
_ARM_GETTERS_BY_KEY: dict[str, Callable[[ArmSummary], Any]] = {
    "name": attrgetter("name"),
    "cost": attrgetter("cost"),
    "trials": attrgetter("trial_count"),
    "mean": attrgetter("mean"),
    "low": attrgetter("lower_bound"),
    "high": attrgetter("upper_bound"),
    "status": attrgetter("status"),
    "failed": attrgetter("failure_count"),
    "pending": attrgetter("pending_count"),
    "spend": attrgetter("total_cost"),
    "population_low": lambda arm: arm.population_bounds[0],
    "population_high": lambda arm: arm.population_bounds[1],
    "is_cost_measured": attrgetter("is_cost_measured"),
    "abandoned": attrgetter("abandoned_count"),
}


def build_arm_records(summary: DecisionSummary) -> list[dict[str, Any]]:
    return [
        {key: get_value(arm) for key, get_value in _ARM_GETTERS_BY_KEY.items()}
        for arm in summary.arms
    ]


def format_reward(summary: DecisionSummary, reward: float) -> str:
    """Return a mean or a bound with one more digit than is needed to resolve the margin."""
    if math.isnan(reward):
        return "–"
    resolution = max(summary.margin, summary.criteria.reward_span / 10**_MAX_EXTRA_DECIMALS)
    decimals = max(0, 1 - math.floor(math.log10(resolution)))
    return f"{reward:z,.{decimals}f}".replace("-", "−")


def _select_arm_columns(summary: DecisionSummary) -> dict[str, TableColumn]:
    """Return the columns that apply to ``summary``, by their ``ArmSummary`` fields."""
    status_title = "Status" if summary.criteria.max_arms == 1 else "Status alone"
    mean_text = "the mean over the item set" if summary.has_item_set else "the true mean"
    cost_column = TableColumn("Cost", "The cost of one trial.")
    if summary.has_measured_costs:
        cost_column = TableColumn("Mean cost", "The mean measured cost of a trial, or its price.")
    columns = {
        "name": TableColumn("Arm", is_numeric=False),
        "cost": cost_column,
        "trial_count": TableColumn("Trials"),
        "failure_count": TableColumn("Failed to run", "These do not count towards the mean."),
        "abandoned_count": TableColumn("Abandoned", "Items that kept failing to run."),
        "pending_count": TableColumn("Pending", "Scheduled, and not recorded yet."),
        "mean": TableColumn("Mean", "The sample mean of the outcomes so far."),
        "lower_bound": TableColumn("Lower bound", f"The lower confidence bound on {mean_text}."),
        "upper_bound": TableColumn("Upper bound", f"The upper confidence bound on {mean_text}."),
        "population_bounds": TableColumn(
            POPULATION_COLUMN_TITLE,
            "The confidence interval at population scope, if the item set is a random sample.",
        ),
        "status": TableColumn(status_title, is_numeric=False),
    }
    is_visible = {
        "failure_count": summary.failure_count > 0,
        "abandoned_count": summary.abandoned_count > 0,
        "pending_count": summary.pending_count > 0,
        "lower_bound": not summary.has_exact_means,
        "upper_bound": not summary.has_exact_means,
        "population_bounds": summary.has_item_set,
    }
    return {field: column for field, column in columns.items() if is_visible.get(field, True)}


def build_arms_table(summary: DecisionSummary) -> TextTable:
    columns = _select_arm_columns(summary)

    def format_cell(arm: ArmSummary, field: str) -> str:
        value = getattr(arm, field)
        if field == "cost":
            return "unknown" if math.isnan(value) else format_number(value)
        if isinstance(value, tuple):
            return " to ".join(format_reward(summary, bound) for bound in value)
        if isinstance(value, float):
            return format_reward(summary, value)
        return value if isinstance(value, str) else f"{value:,}"

    rows = tuple(tuple(format_cell(arm, field) for field in columns) for arm in summary.arms)
    return TextTable(tuple(columns.values()), rows)


def build_log_table(entries: Iterable[LogEntry], short_timestamps: bool = False) -> TextTable:
    time_format = "%d %b %H:%M" if short_timestamps else "%Y-%m-%d %H:%M"
    columns = (
        TableColumn("Entry"),
        TableColumn("Time", is_numeric=False),
        TableColumn("Description", is_numeric=False),
    )
    rows = tuple(
        (
            str(entry.number),
            time.strftime(time_format, time.localtime(entry.time)),
            f"(undone) {entry.text}" if entry.undone else entry.text,
        )
        for entry in entries
    )
    return TextTable(columns, rows)
