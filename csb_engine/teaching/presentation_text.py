"""The one-sentence summary of an experiment's regrets that presentation mode shows."""

from __future__ import annotations

import numpy as np

from csb_engine.analysis.estimates import get_recorded_estimate
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET, RecordedQuantity
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.formatting import format_number


def _describe_lowest_regret(
    results: SimulationResults,
    visible_indices: list[int],
    regret: RecordedQuantity,
    point_index: int,
) -> str:
    """Return a clause that gives the lowest mean ``regret`` and the setting that has it."""
    estimates = {
        setting_index: get_recorded_estimate(results, setting_index, regret, point_index)
        for setting_index in visible_indices
    }
    best_index, *other_indices = sorted(
        visible_indices, key=lambda setting_index: estimates[setting_index].mean
    )
    min_regret, name = estimates[best_index], regret.axis_label.lower()
    if not other_indices:
        return f"{name} is {format_number(min_regret.mean)}"
    best_label = results.plan.resolved_settings[best_index].label
    other_lower_bounds = (
        np.fmin(estimates[index].low, estimates[index].mean) for index in other_indices
    )
    if estimates[other_indices[0]].mean == min_regret.mean:
        best_label = "a tie"
    elif min(other_lower_bounds) <= np.fmax(min_regret.high, min_regret.mean):
        best_label += "; intervals overlap"
    return f"the lowest {name} is {format_number(min_regret.mean)} ({best_label})"


def describe_current_regrets(
    results: SimulationResults, round: int, hidden_labels: frozenset[str] = frozenset()
) -> str:
    """Describe the mean regrets at the last recorded round up to ``round``.

    Settings in ``hidden_labels`` are excluded. Return an empty string if no setting or no recorded
    round remains.
    """
    visible_indices = [
        setting_index
        for setting_index, resolved_setting in enumerate(results.plan.resolved_settings)
        if resolved_setting.label not in hidden_labels
    ]
    point_index = int(np.searchsorted(results.recorded_rounds, round, "right")) - 1
    if point_index < 0:
        return ""
    # A setting whose horizon has ended accumulated regret over fewer rounds, so it is excluded.
    resolved_settings = results.plan.resolved_settings
    visible_indices = [
        setting_index
        for setting_index in visible_indices
        if resolved_settings[setting_index].setting.horizon >= results.recorded_rounds[point_index]
    ]
    if not visible_indices:
        return ""
    cost_text, reward_text = (
        _describe_lowest_regret(results, visible_indices, regret, point_index)
        for regret in (COST_REGRET, REWARD_REGRET)
    )
    return f"By round {results.recorded_rounds[point_index]:,}, {cost_text}, and {reward_text}."
