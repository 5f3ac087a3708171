"""Cross-validation of strategies that need every arm's result on the same items."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from csb_engine.analysis.frontier.curve import Estimates
from csb_engine.analysis.frontier.item_matrix import FOLD_COUNT, ItemMatrix
from csb_engine.utils.array_types import FloatArray, IntArray
from csb_engine.utils.progress import ProgressCallback

SolutionsT = TypeVar("SolutionsT")
_CHUNK_ITEM_COUNT = 512


@dataclass(frozen=True)
class _Sums:
    """Sums over items for each strategy. ``products`` are of rewards with the arms' influences."""

    rewards: FloatArray
    squares: FloatArray
    costs: FloatArray
    products: FloatArray

    def __add__(self, other: Self) -> _Sums:
        return _Sums(
            self.rewards + other.rewards,
            self.squares + other.squares,
            self.costs + other.costs,
            self.products + other.products,
        )

    def to_estimates(self, influences: FloatArray, repeat_count: int) -> Estimates:
        """Average over the repeats, which never lower the standard error: they add no item."""
        item_count = influences.shape[1]
        value_count = repeat_count * item_count
        means = self.rewards / value_count
        return Estimates(
            means,
            self.costs / value_count,
            (self.squares / value_count - means**2) / item_count,
            np.full(len(means), float(item_count)),
            self.products / value_count - np.outer(means, influences.mean(axis=1)),
        )


def cross_validate(
    matrix: ItemMatrix,
    influences: FloatArray,
    solutions: SolutionsT,
    fit: Callable[[ItemMatrix, FloatArray], SolutionsT],
    apply: Callable[[SolutionsT, ItemMatrix], tuple[FloatArray, FloatArray]],
    progress: ProgressCallback,
) -> tuple[Estimates, Estimates]:
    """Return the in-sample and the held-out estimates of ``solutions``.

    Args:
        matrix: A matrix without missing rewards.
        influences: The influences of its items on the means of all arms.
        solutions: The strategies that were fitted on all of ``matrix``.
        fit: Returns the best strategy on some items for each budget. A budget is what one of
            ``solutions`` costs on those items, so every fold has a fit and none is skipped.
        apply: Returns the reward and the cost of each strategy on each item.
        progress: Called with the fraction done.
    """

    def sum_results(strategies: SolutionsT, item_indices: IntArray) -> _Sums:
        chunk_sums = []
        for chunk in np.array_split(item_indices, 1 + len(item_indices) // _CHUNK_ITEM_COUNT):
            rewards, costs = apply(strategies, matrix.select_items(chunk))
            squares, products = np.vecdot(rewards, rewards), rewards @ influences[:, chunk].T
            chunk_sums.append(_Sums(rewards.sum(axis=1), squares, costs.sum(axis=1), products))
        return sum(chunk_sums[1:], chunk_sums[0])

    in_sample, repeats = sum_results(solutions, np.arange(matrix.item_count)), matrix.assign_folds()
    held_out: list[_Sums] = []
    for folds in repeats:
        for fold in range(FOLD_COUNT):
            progress(len(held_out) / (len(repeats) * FOLD_COUNT))
            test, training = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            budgets = (in_sample.costs - sum_results(solutions, test).costs) / len(training)
            held_out.append(sum_results(fit(matrix.select_items(training), budgets), test))
    return (
        in_sample.to_estimates(influences, 1),
        sum(held_out[1:], held_out[0]).to_estimates(influences, len(repeats)),
    )
