"""The curves of single arms and of mixes, from each arm's own trials."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from csb_engine.analysis.frontier.arm_samples import ArmSamples
from csb_engine.analysis.frontier.curve import (
    Estimates,
    StrategyCurve,
    find_pareto_front,
    select_within_budgets,
)
from csb_engine.analysis.frontier.hull import Allocations, HullSweep
from csb_engine.analysis.frontier.strategy import Strategy, StrategyKind
from csb_engine.utils.array_types import FloatArray, IntArray

# Takes the arms' scores and costs, and the budgets.
_FitFunction = Callable[[FloatArray, FloatArray, FloatArray], Allocations]


def create_mix_sweep(scores: FloatArray, costs: FloatArray) -> HullSweep:
    return HullSweep(scores[None], costs[None], np.ones(1))


def _allocate_arms(arms: IntArray) -> Allocations:
    return Allocations(arms[:, None], arms[:, None], np.zeros(len(arms)))


def _fit_single_arms(scores: FloatArray, costs: FloatArray, budgets: FloatArray) -> Allocations:
    front = find_pareto_front(scores, costs)
    return _allocate_arms(front[select_within_budgets(costs[front], budgets)])


def _fit_mixes(scores: FloatArray, costs: FloatArray, budgets: FloatArray) -> Allocations:
    return create_mix_sweep(scores, costs).allocate_budgets(budgets)


def _compute_count_penalties(samples: ArmSamples, error_level: float) -> FloatArray:
    """Return what to subtract from each mean, so that a lucky small sample hides no large one.

    The penalties are 0 if all arms have the same count.
    """
    counts = samples.estimates.counts
    pooled_variance = np.average(samples.estimates.variances * counts, weights=counts)
    penalties = -NormalDist().inv_cdf(error_level) * np.sqrt(pooled_variance / counts) + 1 / counts
    return np.zeros(len(counts)) if samples.is_exact else np.asarray(penalties - penalties.min())


def _to_weight_matrix(allocations: Allocations, arm_count: int) -> FloatArray:
    weights, rows = np.zeros((len(allocations.weights), arm_count)), range(len(allocations.weights))
    weights[rows, allocations.low_cost_arms[:, 0]] = 1 - allocations.weights
    weights[rows, allocations.high_cost_arms[:, 0]] += allocations.weights
    return weights


def _evaluate_weights(
    arms: Estimates, fold_weights: Sequence[FloatArray], fold_sums: FloatArray
) -> Estimates:
    """Pool the folds' trials, each weighted by its arm's weight in that fold ÷ the arm's count."""
    totals, variances = np.zeros((3, len(fold_weights[0]))), np.zeros(len(fold_weights[0]))
    for fold, weights in enumerate(fold_weights):
        totals += (fold_sums[:, fold] / arms.counts) @ weights.T
        used = np.flatnonzero(weights.any(axis=0))
        used_weights = weights[:, used]
        variances += (used_weights @ arms.covariances[np.ix_(used, used)] * used_weights).sum(
            axis=1
        )
    means, costs = totals[1:] / np.where(totals[0] > 0, totals[0], np.nan)
    mean_weights = sum(fold_weights[1:], fold_weights[0]) / len(fold_weights)
    return Estimates(
        means,
        costs,
        variances / len(fold_weights),
        1 / (mean_weights @ (1 / arms.counts)),
        mean_weights @ arms.covariances,
    )


def _build_curve(
    kind: StrategyKind,
    samples: ArmSamples,
    penalties: FloatArray,
    allocations: Allocations,
    fit: _FitFunction,
) -> StrategyCurve:
    arms, arm_count = samples.estimates, len(samples.names)
    weights = _to_weight_matrix(allocations, arm_count)
    sums = arms.counts * np.stack([np.ones(arm_count), arms.means, arms.costs])
    fold_weights = []
    for fold in range(samples.fold_sums.shape[1]):
        counts, reward_sums, cost_sums = sums - samples.fold_sums[:, fold]
        has_trials = counts > 1e-9
        means = np.divide(reward_sums, counts, out=np.zeros(arm_count), where=has_trials)
        costs = np.divide(cost_sums, counts, out=arms.costs.copy(), where=has_trials)
        # Equal prices must stay equal, whatever the rounding errors of their sums.
        costs = np.where(np.isclose(costs, arms.costs, rtol=1e-12, atol=0), arms.costs, costs)
        fitted = fit(means - penalties, costs, weights @ costs)
        fold_weights.append(_to_weight_matrix(fitted, arm_count))
    return StrategyCurve(
        _evaluate_weights(arms, [weights], sums[:, None]),
        _evaluate_weights(arms, fold_weights, samples.fold_sums) if fold_weights else None,
        lambda index: Strategy(kind, allocations.get_arm_weights(index, 0, samples.names)),
        np.where(allocations.weights == 0, allocations.low_cost_arms[:, 0], -1),
    )


def fit_single_curve(samples: ArmSamples, error_level: float) -> StrategyCurve:
    arms, penalties = samples.estimates, _compute_count_penalties(samples, error_level)
    allocations = _allocate_arms(find_pareto_front(arms.means - penalties, arms.costs))
    return _build_curve("single", samples, penalties, allocations, _fit_single_arms)


def fit_mix_curve(
    samples: ArmSamples, error_level: float, target: float | None = None
) -> StrategyCurve:
    """Fit mixes for a grid of budgets, or only the cheapest whose mean reaches ``target``."""
    arms, penalties = samples.estimates, _compute_count_penalties(samples, error_level)
    sweep = create_mix_sweep(arms.means - penalties, arms.costs)
    allocations = (
        sweep.allocate_grid() if target is None else sweep.allocate_targets(np.array([target]))
    )
    return _build_curve("mix", samples, penalties, allocations, _fit_mixes)
