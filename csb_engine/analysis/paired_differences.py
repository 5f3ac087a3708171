"""Paired differences between settings.

Run r of every setting uses common random numbers, so subtracting run by run removes the variance
that they share. The interval and the p-value are those of ``intervals``, on the differences.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from operator import attrgetter

import numpy as np

from csb_engine.analysis.estimates import REGRETS
from csb_engine.analysis.intervals import compute_mean_interval, compute_moments, compute_p_value
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.quantities import RecordedQuantity
from csb_engine.simulation.results import SimulationResults

SettingPair = tuple[int, int]  # (setting index, baseline index)
SIGNIFICANCE_LEVEL = 0.05
# Runs with the same actions can differ by this fraction, because of the order of summation.
_ROUNDING_TOLERANCE = 1e-11


class SignificanceFlag(Enum):
    """The reason why a tested difference is not significant."""

    NOT_SIGNIFICANT = auto()
    NOT_SIGNIFICANT_AFTER_CORRECTION = auto()


@dataclass(frozen=True)
class PairedDifference:
    """A setting's regret minus that of ``baseline_index``, with its 95% interval.

    ``low`` and ``high`` are NaN with one run, or if the difference is the same in all runs.
    ``p_value`` is NaN where there is nothing to test: with one run, or if no run differs.
    Two equal settings are the same computation, so only their interval is exactly 0 to 0.
    """

    setting_index: int
    baseline_index: int
    regret: RecordedQuantity
    mean: float
    low: float
    high: float
    p_value: float
    run_count: int

    @property
    def is_identical(self) -> bool:
        return self.low == self.high == 0


def _run_paired_t_tests(
    results: SimulationResults, pairs: Sequence[SettingPair], regret: RecordedQuantity
) -> list[PairedDifference]:
    resolved_settings = results.plan.resolved_settings
    regrets, baseline_regrets = (
        results.run_totals[regret.key][list(setting_indices)]
        for setting_indices in zip(*pairs, strict=True)
    )
    run_differences = regrets - baseline_regrets  # pair × run
    run_differences[np.abs(run_differences) <= _ROUNDING_TOLERANCE * np.abs(regrets)] = 0
    moments = compute_moments(run_differences)
    # The differences inherit the rounding error of the regrets, which can be far larger than them.
    moments.sd[moments.sd <= _ROUNDING_TOLERANCE * regrets.mean(axis=1)] = 0
    is_identical = [
        resolved_settings[first].setting == resolved_settings[second].setting
        for first, second in pairs
    ]
    low, high = np.where(is_identical, 0.0, compute_mean_interval(moments))
    rows = np.column_stack([moments.mean, low, high, compute_p_value(moments)]).tolist()
    return [
        PairedDifference(
            setting_index, baseline_index, regret, mean, lower, upper, p_value, moments.sample_count
        )
        for (setting_index, baseline_index), (mean, lower, upper, p_value) in zip(
            pairs, rows, strict=True
        )
    ]


def _compare_pairs(
    results: SimulationResults, pairs: Sequence[SettingPair]
) -> list[PairedDifference]:
    """Return the difference in each regret, ordered by pair and then by regret."""
    by_regret = [_run_paired_t_tests(results, pairs, regret) for regret in REGRETS] if pairs else []
    return [
        difference
        for pair_differences in zip(*by_regret, strict=True)
        for difference in pair_differences
    ]


def are_comparable(plan: SimulationPlan, first_index: int, second_index: int) -> bool:
    """Return whether two settings have the same constraint and the same horizon."""
    first_setting, second_setting = (
        plan.resolved_settings[first_index],
        plan.resolved_settings[second_index],
    )
    return (
        first_setting.setting.horizon == second_setting.setting.horizon
        and first_setting.has_same_constraint(second_setting)
    )


def compare_with_preceding(
    results: SimulationResults, setting_index: int
) -> list[PairedDifference]:
    """Return the differences from each comparable setting with a lower index.

    Calling it for every ``setting_index`` gives each pair once.
    """
    preceding_indices = (
        other_index
        for other_index in range(setting_index)
        if are_comparable(results.plan, setting_index, other_index)
    )
    return _compare_pairs(
        results, [(setting_index, other_index) for other_index in preceding_indices]
    )


def _get_policy_identity(resolved_setting: ResolvedSetting) -> object:
    return (
        resolved_setting.setting.policy,
        resolved_setting.setting.max_arms,
        resolved_setting.setting.parameters,
    )


def group_across_horizons(plan: SimulationPlan) -> list[list[int]]:
    """Return the setting indices, grouping those of one sweep that differ only in horizon."""
    groups = defaultdict(list)
    for setting_index, resolved_setting in enumerate(plan.resolved_settings):
        setting = resolved_setting.setting
        groups[setting.sweep_index, replace(setting, horizon=0)].append(setting_index)
    return list(groups.values())


def match_baselines(plan: SimulationPlan, baseline_index: int) -> list[int | None]:
    """Return the index of each setting's baseline, or None if it has no comparable one.

    That is ``baseline_index`` or, at another threshold or horizon, the setting there with the same
    policy and parameters.
    """
    baseline_setting = plan.resolved_settings[baseline_index]
    same_policy_indices = [
        candidate_index
        for candidate_index, resolved_setting in enumerate(plan.resolved_settings)
        if _get_policy_identity(resolved_setting) == _get_policy_identity(baseline_setting)
    ]
    # A known and a learned threshold can be equal, so prefer the baseline's own threshold rule.
    same_policy_indices.sort(
        key=lambda candidate_index: (
            plan.resolved_settings[candidate_index].setting.threshold
            != baseline_setting.setting.threshold
        )
    )
    candidates = [baseline_index, *same_policy_indices]
    return [
        next(
            (
                other_index
                for other_index in candidates
                if are_comparable(plan, setting_index, other_index)
            ),
            None,
        )
        for setting_index in range(len(plan.resolved_settings))
    ]


def compare_with_baseline(
    results: SimulationResults, baseline_index: int
) -> list[PairedDifference]:
    matched_baselines = enumerate(match_baselines(results.plan, baseline_index))
    return _compare_pairs(
        results,
        [
            (setting_index, other_index)
            for setting_index, other_index in matched_baselines
            if other_index is not None and other_index != setting_index
        ],
    )


def filter_testable(differences: Sequence[PairedDifference]) -> list[PairedDifference]:
    return [difference for difference in differences if not math.isnan(difference.p_value)]


def flag_non_significant(
    differences: Sequence[PairedDifference],
) -> dict[PairedDifference, SignificanceFlag]:
    """Return a flag for each testable difference that fails Holm's step-down procedure."""
    ranked_differences = sorted(filter_testable(differences), key=attrgetter("p_value"))
    test_count = len(ranked_differences)
    significant_count = next(
        (
            rank
            for rank, difference in enumerate(ranked_differences)
            if difference.p_value >= SIGNIFICANCE_LEVEL / (test_count - rank)
        ),
        test_count,
    )
    return {
        difference: SignificanceFlag.NOT_SIGNIFICANT
        if difference.p_value >= SIGNIFICANCE_LEVEL
        else SignificanceFlag.NOT_SIGNIFICANT_AFTER_CORRECTION
        for difference in ranked_differences[significant_count:]
    }
