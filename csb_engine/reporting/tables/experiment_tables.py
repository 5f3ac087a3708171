"""Tables of an experiment's parameters, optimal actions and arms."""

from __future__ import annotations

from csb_engine.analysis.optimum_uncertainty import compute_mean_intervals
from csb_engine.importing.results import ArmImport
from csb_engine.model.arms import Arm
from csb_engine.model.axes import format_max_arms
from csb_engine.model.experiment import Experiment
from csb_engine.model.objective import is_known_threshold
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.reporting.text.optimum_text import format_bounds
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.utils.formatting import format_count, format_exact, format_number

_MAX_LISTED_COSTS = 60


def build_parameters_table(
    plan: SimulationPlan, with_costs: bool = False, show_ground_truth: bool = True
) -> TextTable:
    experiment = plan.experiment
    threshold_values = {resolved_setting.threshold for resolved_setting in plan.resolved_settings}
    threshold_texts = dict.fromkeys(
        resolved_setting.setting.objective.format_threshold()
        for resolved_setting in plan.resolved_settings
    )
    threshold = "; ".join(threshold_texts)
    show_threshold = show_ground_truth or all(
        is_known_threshold(resolved_setting.setting.threshold)
        for resolved_setting in plan.resolved_settings
    )
    if (
        show_threshold
        and len(threshold_values) == 1
        and format_exact(value := threshold_values.pop()) not in threshold_texts
    ):
        threshold = f"{format_number(value, 6)} ({threshold})"
    is_cost_shared = experiment.optimal_cost == "shared"
    listed_arms = plan.environments[0].arms[:_MAX_LISTED_COSTS] if with_costs else ()
    rows = {
        "Arms": f"{len(plan.arm_names):,}",
        "Threshold": threshold,
        "Horizon": "; ".join(format_count(horizon, "round") for horizon in experiment.horizons),
        "Runs": f"{experiment.runs:,}",
        "Seed": str(experiment.seed),
        "Reward range": " to ".join(map(format_number, plan.reward_range)),
        "Reference cost": "the lowest optimal cost of all settings"
        if is_cost_shared
        else "each setting’s optimal cost",
        "Settings": "; ".join(
            resolved_setting.label for resolved_setting in plan.resolved_settings
        ),
        "Sources’ SHA-256": "; ".join(
            f"{name} {source_hash[:12]}" for name, source_hash in plan.source_hashes.items()
        ),
        "Costs": "; ".join(f"{arm.name} {format_cost(arm)}" for arm in listed_arms),
    }
    columns = TableColumn("Parameter", is_numeric=False), TableColumn("Value", is_numeric=False)
    return TextTable(columns, tuple(row for row in rows.items() if row[1]))


def build_optimum_table(plan: SimulationPlan) -> TextTable:
    """Return the optimal action for each ``max_arms`` and threshold in ``plan``."""
    resolved_settings = {
        (resolved_setting.setting.max_arms, resolved_setting.threshold): resolved_setting
        for resolved_setting in plan.resolved_settings
    }
    has_multiple_thresholds = (
        len({resolved_setting.threshold for resolved_setting in plan.resolved_settings}) > 1
    )
    columns = (
        TableColumn("Max arms", "The maximum number of arms per round, or unequal weights.", False),
        TableColumn(
            "Optimal action",
            "The cheapest action whose true mean reaches the threshold.",
            False,
        ),
        TableColumn("Cost"),
        TableColumn("Mean"),
    )
    rows = tuple(
        (
            f"{format_max_arms(max_arms)}, θ = {format_number(threshold)}"
            if has_multiple_thresholds
            else format_max_arms(max_arms),
            str(resolved_setting.optimal_action),
            format_number(resolved_setting.optimal_action.cost, 6),
            format_number(resolved_setting.optimal_action.mean, 5),
        )
        for (max_arms, threshold), resolved_setting in resolved_settings.items()
    )
    return TextTable(columns, rows)


def format_cost(arm: Arm) -> str:
    return "" if arm.cost is None else format_exact(arm.cost)


def build_arms_table(experiment: Experiment, with_intervals: bool = False) -> TextTable:
    columns = (
        TableColumn("Arm", is_numeric=False),
        *map(TableColumn, ("Cost", "Mean", "SD", "Count")),
    )
    rows = tuple(
        (
            arm.name if arm.included else f"{arm.name} (excluded)",
            format_cost(arm),
            format_number(arm.mean, 5, keep_trailing_zeros=True)
            + (" (edited)" if arm.modified else ""),
            format_number(arm.histogram.sd, 3, keep_trailing_zeros=True),
            "" if arm.histogram.count is None else f"{arm.histogram.count:,}",
        )
        for arm in experiment.canonical.arms
    )
    if not (with_intervals and (intervals := compute_mean_intervals(experiment))):
        return TextTable(columns, rows)
    texts = (
        format_bounds(*intervals[arm.name]) if arm.name in intervals else ""
        for arm in experiment.canonical.arms
    )
    return TextTable(
        (*columns, TableColumn("Interval", "The 95% confidence interval of the true mean.")),
        tuple((*row, text) for row, text in zip(rows, texts, strict=True)),
    )


def build_import_table(arm_import: ArmImport) -> TextTable:
    (name_title, *value_titles), *rows = arm_import.format_rows()
    columns = TableColumn(name_title, is_numeric=False), *map(TableColumn, value_titles)
    return TextTable(columns, tuple(rows))
