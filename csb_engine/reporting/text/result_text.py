"""Descriptions of a simulation's extent, its estimates and its convergence."""

from __future__ import annotations

import math

from csb_engine.analysis.convergence import find_unconverged_settings
from csb_engine.analysis.estimates import MeanEstimate
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.formatting import format_count, format_interval, format_number, format_percent

INTERVAL_TOOLTIP = (
    "The mean across runs with its 95% interval: ± a half-width, or (low to high) if it is skewed."
)
NO_VARIANCE = "all runs equal"
_MAX_LISTED_SETTINGS = 3


def format_estimate(estimate: MeanEstimate) -> str:
    """Return the mean with its interval, or with ``NO_VARIANCE`` if all runs are equal."""
    if math.isnan(estimate.high) and not math.isnan(estimate.sd):
        return f"{format_number(estimate.mean)} ({NO_VARIANCE})"
    return format_interval(estimate.mean, estimate.low, estimate.high)


def format_interval_note(run_count: int) -> str:
    """Return the note under a table of intervals, with the limit that ``run_count`` sets."""
    if run_count == 1:
        return "One run gives no interval."
    return (
        "± and (low to high) are 95% intervals of the mean. "
        f"They cannot show a loss rarer than 1 run in {run_count:,}."
    )


def format_run_extent(results: SimulationResults) -> str:
    """Return the run count and the horizons, prefixed with "Partial" until the runs complete."""
    runs_text = format_count(results.experiment.runs, "run")
    min_horizon, max_horizon = (
        min(
            resolved_setting.setting.horizon for resolved_setting in results.plan.resolved_settings
        ),
        results.plan.max_horizon,
    )
    if not results.is_complete:
        return f"Partial: {runs_text}, {results.completed_rounds:,} of {max_horizon:,} rounds"
    if min_horizon < max_horizon:
        return f"{runs_text} of {min_horizon:,} to {max_horizon:,} rounds"
    return f"{runs_text} of {format_count(max_horizon, 'round')}"


def format_convergence_warning(results: SimulationResults) -> str:
    """Return a warning on the settings in which most runs end below the threshold, or ""."""
    descriptions = [
        f"{results.plan.resolved_settings[setting_index].label}: {format_percent(fraction)}"
        for setting_index, fraction in find_unconverged_settings(results).items()
    ]
    if not descriptions:
        return ""
    if (omitted_count := len(descriptions) - _MAX_LISTED_SETTINGS) > 0:
        descriptions[_MAX_LISTED_SETTINGS:] = [f"and {omitted_count} more"]
    return (
        f"Not converged: most runs end below the threshold ({'; '.join(descriptions)}). "
        "The horizon is too short. Cost regret does not count that shortfall, so read it with "
        "reward regret."
    )
