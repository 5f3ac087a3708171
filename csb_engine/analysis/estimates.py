"""Estimates of each setting's means across runs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from csb_engine.analysis.intervals import SampleMoments, compute_mean_interval, compute_moments
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET, RecordedQuantity
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.run_state import count_pulls
from csb_engine.simulation.run_statistics import compute_run_statistics
from csb_engine.utils.array_types import FloatArray, IntArray

REGRETS = (COST_REGRET, REWARD_REGRET)


@dataclass(frozen=True)
class MeanEstimate:
    """The mean across runs of a non-negative quantity, with its sd and 95% interval.

    ``low`` and ``high`` are NaN with one run, or if all runs are equal.
    """

    mean: float
    sd: float
    low: float
    high: float

    @classmethod
    def from_moments(cls, moments: SampleMoments) -> MeanEstimate:
        low, high = compute_mean_interval(moments)
        return cls(float(moments.mean), float(moments.sd), float(np.maximum(low, 0)), float(high))

    @classmethod
    def from_samples(cls, values: FloatArray) -> MeanEstimate:
        return cls.from_moments(compute_moments(values))


def get_curve_moments(
    results: SimulationResults,
    setting_index: int,
    quantity: RecordedQuantity,
    point_indices: int | slice | IntArray,
) -> SampleMoments:
    """Return the moments across runs at the recorded rounds with the indices ``point_indices``."""
    mean, sd = (
        results.get_curve(setting_index, quantity, name)[point_indices] for name in ("mean", "sd")
    )
    skewness = results.skewness[setting_index, quantity.channel_index][point_indices]
    return SampleMoments(mean, sd, skewness, results.experiment.runs)


def get_recorded_estimate(
    results: SimulationResults, setting_index: int, regret: RecordedQuantity, point_index: int
) -> MeanEstimate:
    return MeanEstimate.from_moments(get_curve_moments(results, setting_index, regret, point_index))


def get_final_estimate(
    results: SimulationResults, setting_index: int, regret: RecordedQuantity
) -> MeanEstimate:
    return get_recorded_estimate(results, setting_index, regret, -1)


def compute_regret_curve_interval(
    results: SimulationResults, setting_index: int, regret: RecordedQuantity, point_slice: slice
) -> tuple[FloatArray, FloatArray]:
    """Return the 95% interval of the mean at each recorded round, with its lower end at least 0."""
    moments = get_curve_moments(results, setting_index, regret, point_slice)
    low, high = compute_mean_interval(moments)
    return np.maximum(low, 0), high


def estimate_total_cost(results: SimulationResults, setting_index: int) -> MeanEstimate:
    return MeanEstimate.from_samples(results.run_totals[setting_index]["total_cost"])


def compute_pull_statistics(
    results: SimulationResults, setting_index: int
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the standard deviation across runs of each arm's pull count."""
    problem = results.plan.build_problem(results.plan.resolved_settings[setting_index])
    pull_counts = count_pulls(
        problem, results.run_states.selections[setting_index], results.tallies[setting_index]
    )
    mean, sd = compute_run_statistics(pull_counts.T.astype(float))[:2]
    return mean, sd
