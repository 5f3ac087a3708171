"""The curve of cascades: two or three arms in turn, until a check accepts an answer.

The last arm's answer is used unchecked. A sequence is a row of three arm indices, and one of two
arms repeats its last.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from csb_engine.analysis.frontier.cross_validation import cross_validate
from csb_engine.analysis.frontier.curve import (
    StrategyCurve,
    find_pareto_front,
    select_within_budgets,
)
from csb_engine.analysis.frontier.item_matrix import ItemMatrix
from csb_engine.analysis.frontier.strategy import Strategy
from csb_engine.utils.array_types import FloatArray, IntArray
from csb_engine.utils.progress import ProgressCallback

MAX_CASCADE_ARMS = 32  # the search takes time in proportion to the cube of this
_MAX_CURVE_POINTS = 400


def _shortlist_arms(matrix: ItemMatrix, checked_arms: IntArray) -> IntArray:
    """Return up to ``MAX_CASCADE_ARMS`` arms, from successive Pareto fronts of cost and reward."""
    means, costs = matrix.rewards.mean(axis=1), matrix.costs.mean(axis=1)
    shortlist = np.zeros(0, np.int64)
    while len(shortlist) < min(MAX_CASCADE_ARMS, len(means)):
        others = np.setdiff1d(np.arange(len(means)), shortlist)
        front = others[find_pareto_front(means[others], costs[others])]
        shortlist = np.append(shortlist, _thin_evenly(front, MAX_CASCADE_ARMS - len(shortlist)))
    if not np.isin(shortlist, checked_arms).any():  # some arm must be able to start a cascade
        shortlist[0] = checked_arms[costs[checked_arms].argmin()]
    return np.sort(shortlist)


def _thin_evenly(values: IntArray, max_count: int) -> IntArray:
    """Return up to ``max_count`` of ``values`` in order, always with the last."""
    indices = np.linspace(len(values) - 1, 0, min(len(values), max_count))[::-1]
    return values[indices.round().astype(np.int64)]


def find_efficient_cascades(
    matrix: ItemMatrix, checked_arms: IntArray, check_cost: float
) -> tuple[IntArray, FloatArray]:
    """Return the sequences that beat every cheaper one, and their mean costs, ascending.

    Only ``checked_arms`` can precede another arm.
    """
    shortlist = _shortlist_arms(matrix, checked_arms)
    matrix, is_checked = matrix.select_arms(shortlist), np.isin(shortlist, checked_arms)
    arm_count, accepted = len(shortlist), np.nan_to_num(matrix.accepted)
    rejected = 1 - accepted
    # The reward and the cost (first axis) that each arm adds as the last, and as a checked one.
    last_terms = np.stack([matrix.rewards, matrix.costs])
    checked_terms = np.stack([accepted * matrix.rewards, matrix.costs + check_cost])
    first_sums = checked_terms.sum(axis=2)[:, :, None]
    prefix_sums = first_sums + rejected @ checked_terms.mT
    sums = np.zeros((2, arm_count, arm_count, arm_count))
    for arm in np.flatnonzero(is_checked):
        # The items that two arms both reject do not depend on their order.
        tail_sums = (rejected[arm] * rejected[arm + 1 :]) @ last_terms.mT
        sums[:, arm, arm + 1 :] = sums[:, arm + 1 :, arm] = tail_sums
    sums += prefix_sums[..., None]
    diagonal = np.arange(arm_count)
    sums[:, :, diagonal, diagonal] = first_sums + rejected @ last_terms.mT
    first, second, third = np.indices(sums.shape[1:])
    is_valid = (first != second) & (first != third) & is_checked[first]
    sequences = np.argwhere(is_valid & (is_checked[second] | (second == third)))
    # Of equal sequences, the first is kept, so the short ones go first.
    sequences = sequences[np.argsort(sequences[:, 1] != sequences[:, 2], kind="stable")]
    means, costs = sums[:, *sequences.T] / matrix.item_count
    front = find_pareto_front(means, costs)
    return shortlist[sequences[front]], costs[front]


def _apply_sequences(
    sequences: IntArray, matrix: ItemMatrix, check_cost: float
) -> tuple[FloatArray, FloatArray]:
    first, second, third = sequences.T
    rejected = 1 - np.nan_to_num(matrix.accepted)
    has_third = (second != third)[:, None]
    reaches_second = rejected[first]
    reaches_third = reaches_second * rejected[second] * has_third
    rewards = (
        (1 - reaches_second) * matrix.rewards[first]
        + (reaches_second - reaches_third) * matrix.rewards[second]
        + reaches_third * matrix.rewards[third]
    )
    costs = (
        (matrix.costs[first] + check_cost)
        + reaches_second * (matrix.costs[second] + check_cost * has_third)
        + reaches_third * matrix.costs[third]
    )
    return rewards, costs


def fit_cascade_curve(
    matrix: ItemMatrix,
    influences: FloatArray,
    checked_arms: IntArray,
    check_cost: float,
    progress: ProgressCallback,
) -> StrategyCurve:
    """Fit the efficient cascades. The shortlist and the search are repeated in every fold."""

    def fit_budgets(training: ItemMatrix, budgets: FloatArray) -> IntArray:
        front, costs = find_efficient_cascades(training, checked_arms, check_cost)
        return front[select_within_budgets(costs, budgets)]

    front, _ = find_efficient_cascades(matrix, checked_arms, check_cost)
    sequences, arm_names = _thin_evenly(front, _MAX_CURVE_POINTS), matrix.arm_names
    apply = partial(_apply_sequences, check_cost=check_cost)

    def build_strategy(index: int) -> Strategy:
        arms = dict.fromkeys(sequences[index].tolist())
        return Strategy("cascade", cascade=tuple(arm_names[arm] for arm in arms))

    return StrategyCurve(
        *cross_validate(matrix, influences, sequences, fit_budgets, apply, progress), build_strategy
    )
