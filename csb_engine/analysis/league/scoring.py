"""Scoring of policies on the league's instances.

A run's score is (cost regret ÷ span of costs + reward regret ÷ span of rewards) ÷ √horizon,
measured from the setting's own optimal action. Scores are averaged directly, never as logarithms or
ratios, so that a rare run with high regret has its full weight.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from csb_engine.analysis.intervals import compute_mean_interval, compute_moments
from csb_engine.analysis.league.instances import INSTANCE_FAMILIES, generate_instance
from csb_engine.model.experiment import Sweep
from csb_engine.model.objective import (
    is_known_threshold,
)
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.simulation.settings import get_policy, get_unsupported_reason
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.progress import ProgressCallback

_HIGH_REGRET_PER_ROUND = 0.05  # the mean regret per round, as a fraction of a span

ParameterValues = Mapping[str, float]
# By policy policy_name, then by family. A policy uses its default for any value that is absent.
LeagueParameters = Mapping[str, Mapping[str, ParameterValues]]


def compute_league_scores(results: SimulationResults, setting_index: int = 0) -> FloatArray:
    """Return the score of each run."""
    resolved_setting = results.plan.resolved_settings[setting_index]
    run_totals = results.run_totals[setting_index]
    normalised_regret = run_totals["cost_regret"] / (
        np.ptp(resolved_setting.environment.costs) or 1
    )
    normalised_regret = normalised_regret + run_totals["reward_regret"] / (
        np.ptp(resolved_setting.reward_range) or 1
    )
    return np.asarray(normalised_regret / math.sqrt(resolved_setting.setting.horizon))


class InstanceResult(NamedTuple):
    """The mean score of one instance's runs, and the fraction above ``_HIGH_REGRET_PER_ROUND``."""

    score: float
    high_regret_fraction: float


def _evaluate_instance(
    policy_name: str, family: str, parameters: ParameterValues, run_count: int, seed: int
) -> InstanceResult | None:
    experiment, policy = generate_instance(family, seed), get_policy(policy_name)
    (sweep,) = experiment.sweeps
    if sweep.max_arms != (1,) and get_unsupported_reason(policy, "max_arms"):
        return None
    if is_known_threshold(experiment.threshold) and get_unsupported_reason(policy, "threshold"):
        return None
    values: dict[str, Any] = {key: (value,) for key, value in parameters.items()}
    sweep = Sweep((policy_name,), sweep.max_arms, **values)
    plan = SimulationPlan(replace(experiment, sweeps=(sweep,), runs=run_count))
    run_scores = compute_league_scores(
        run_to_completion(SimulationResults.from_plan(plan), thread_count=1)
    )
    has_high_regret = run_scores > _HIGH_REGRET_PER_ROUND * math.sqrt(experiment.horizon)
    return InstanceResult(float(run_scores.mean()), float(has_high_regret.mean()))


def evaluate_family(
    policy_name: str,
    family: str,
    parameters: ParameterValues,
    seeds: Sequence[int],
    run_count: int,
    progress: ProgressCallback | None = None,
) -> dict[int, InstanceResult]:
    """Return the results by seed, omitting the instances that the policy does not support."""
    results = {}
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for index, result in enumerate(
            pool.map(partial(_evaluate_instance, policy_name, family, parameters, run_count), seeds)
        ):
            if result:
                results[seeds[index]] = result
            if progress:
                progress((index + 1) / len(seeds))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


@dataclass(frozen=True)
class LeagueResult:
    """One policy's parameter values and results by seed, on one family."""

    policy: str
    family: str
    parameters: ParameterValues
    results: Mapping[int, InstanceResult]

    @property
    def instance_scores(self) -> FloatArray:
        return np.array([result.score for result in self.results.values()])

    @property
    def high_regret_fraction(self) -> float:
        return float(np.mean([result.high_regret_fraction for result in self.results.values()]))

    def compute_differences(self, baseline: LeagueResult) -> FloatArray:
        """Return the score minus that of ``baseline``, for each instance that both played."""
        seeds = [seed for seed in self.results if seed in baseline.results]
        return np.array([self.results[seed].score - baseline.results[seed].score for seed in seeds])


def run_league(
    policies: Sequence[str],
    seeds: Sequence[int],
    run_count: int,
    parameters: LeagueParameters,
    progress: ProgressCallback | None = None,
) -> Iterator[LeagueResult]:
    """Yield the result of each of ``policies`` on each family that it supports."""
    pairs = [
        (get_policy(policy_name), family)
        for policy_name in policies
        for family in INSTANCE_FAMILIES
    ]

    def report_progress(pair_index: int, fraction: float) -> None:
        if progress:
            progress((pair_index + fraction) / len(pairs))

    for index, (policy, family) in enumerate(pairs):
        values = {parameter.name: parameter.default for parameter in policy.parameters}
        values |= parameters.get(policy.name, {}).get(family, {})
        report = partial(report_progress, index)
        if results := evaluate_family(policy.name, family, values, seeds, run_count, report):
            yield LeagueResult(policy.name, family, values, results)


def estimate_mean_score(scores: FloatArray) -> tuple[float, float, float]:
    """Return the mean of ``scores`` and the ends of its 95% interval, which may be NaN."""
    low, high = compute_mean_interval(compute_moments(scores))
    return float(scores.mean()), float(low), float(high)
