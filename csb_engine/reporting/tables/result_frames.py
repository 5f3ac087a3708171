"""Results as the data frames that the API returns and the CSV files contain."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from csb_engine.analysis.estimates import (
    REGRETS,
    compute_pull_statistics,
    compute_regret_curve_interval,
    get_final_estimate,
)
from csb_engine.analysis.lower_bound import (
    compute_regret_lower_bound,
)
from csb_engine.analysis.paired_differences import compare_with_preceding
from csb_engine.model.axes import AXES
from csb_engine.reporting.text.labels import format_csv_label
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import QUANTITIES
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.run_statistics import STATISTICS
from csb_engine.simulation.settings import collect_parameters

ColumnData = dict[str, Any]


def _build_summary_columns(results: SimulationResults, setting_index: int) -> ColumnData:
    resolved_setting = results.plan.resolved_settings[setting_index]
    row = {
        "policy": resolved_setting.setting.policy.name,
        "max_arms": resolved_setting.setting.max_arms,
        "l": resolved_setting.setting.parameters.get("l", 1.0),
        "threshold": resolved_setting.threshold,
        "optimal_cost": resolved_setting.reference_cost,
        "optimal_action": str(resolved_setting.optimal_action),
        "runs": results.experiment.runs,
        "rounds": min(results.completed_rounds, resolved_setting.setting.horizon),
    }
    estimates = {
        regret.key: get_final_estimate(results, setting_index, regret) for regret in REGRETS
    }
    for key, estimate in estimates.items():
        row |= {f"{key}_mean": estimate.mean, f"{key}_sd": estimate.sd}
    for name in AXES:
        row.setdefault(name, getattr(resolved_setting.setting, name))
    for name in collect_parameters(
        other.setting.policy for other in results.plan.resolved_settings
    ):
        row.setdefault(name, resolved_setting.setting.parameters.get(name, np.nan))
    if results.plan.source_hashes:
        row["source"] = resolved_setting.setting.policy.source_hash
    row["optimal_action_cost"] = resolved_setting.optimal_action.cost
    for key, estimate in estimates.items():
        row |= {f"{key}_low": estimate.low, f"{key}_high": estimate.high}
    return {name: [value] for name, value in row.items()}


def _build_run_columns(results: SimulationResults, setting_index: int) -> ColumnData:
    run_totals, (actions, action_indices) = (
        results.run_totals[setting_index],
        results.get_final_actions(setting_index),
    )
    return {
        "run": np.arange(1, len(run_totals) + 1),
        **{name: run_totals[name] for name in ("cost_regret", "reward_regret", "total_cost")},
        "average_reward": results.compute_average_rewards(setting_index),
        "final_action": np.array([str(action) for action in actions], object)[action_indices],
    }


def _build_curve_columns(results: SimulationResults, setting_index: int) -> ColumnData:
    point_slice = slice(results.count_setting_points(setting_index))
    columns = {"round": results.recorded_rounds[point_slice]} | {
        f"{quantity.key}_{statistic}": results.get_curve(setting_index, quantity, statistic)[
            point_slice
        ]
        for statistics in (STATISTICS[:2], STATISTICS[2:])
        for quantity in QUANTITIES
        for statistic in statistics
    }
    for regret in REGRETS:
        low, high = compute_regret_curve_interval(results, setting_index, regret, point_slice)
        columns |= {f"{regret.key}_low": low, f"{regret.key}_high": high}
    return columns


def _build_pull_columns(results: SimulationResults, setting_index: int) -> ColumnData:
    mean, sd = compute_pull_statistics(results, setting_index)
    return {"name": results.plan.arm_names, "pulls_mean": mean, "pulls_sd": sd}


def _build_difference_columns(results: SimulationResults, setting_index: int) -> ColumnData:
    differences = compare_with_preceding(results, setting_index)
    labels = [
        format_csv_label(resolved_setting.label)
        for resolved_setting in results.plan.resolved_settings[:setting_index]
    ]
    statistics = np.array(
        [
            (difference.mean, difference.low, difference.high, difference.p_value)
            for difference in differences
        ],
        float,
    )
    mean, low, high, p_value = statistics.reshape(-1, 4).T
    return {
        "against": np.array([labels[difference.baseline_index] for difference in differences], str),
        "quantity": np.array([difference.regret.key for difference in differences], str),
        "difference": mean,
        "low": low,
        "high": high,
        "p_value": p_value,
    }


RESULT_TABLE_BUILDERS = {
    "summary": _build_summary_columns,
    "runs": _build_run_columns,
    "curves": _build_curve_columns,
    "pulls": _build_pull_columns,
    "differences": _build_difference_columns,
}


def iter_setting_frames(results: SimulationResults, table_name: str) -> Iterator[pd.DataFrame]:
    """Yield the table ``table_name`` one setting at a time, to limit the memory used in writing."""
    for setting_index, resolved_setting in enumerate(results.plan.resolved_settings):
        yield pd.DataFrame(
            {"setting": format_csv_label(resolved_setting.label)}
            | RESULT_TABLE_BUILDERS[table_name](results, setting_index)
        )


def build_result_frame(results: SimulationResults, table_name: str) -> pd.DataFrame:
    return pd.concat(iter_setting_frames(results, table_name), ignore_index=True)


def build_lower_bounds_frame(plan: SimulationPlan) -> pd.DataFrame:
    rows = [
        (format_csv_label(resolved_setting.label), bound)
        for resolved_setting in plan.resolved_settings
        if (bound := compute_regret_lower_bound(resolved_setting)) is not None
    ]
    return pd.DataFrame(rows, columns=["setting", "reward_regret"])
