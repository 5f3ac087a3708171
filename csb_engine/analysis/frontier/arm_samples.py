"""Each arm's own trials, summed by fold. Single arms and mixes need nothing more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from csb_engine.analysis.frontier.curve import Estimates
from csb_engine.analysis.frontier.item_matrix import FOLD_COUNT, REPEAT_COUNT, ItemMatrix
from csb_engine.utils.array_types import FloatArray

_MAX_SAMPLED_COUNT = 2**53


@dataclass(frozen=True)
class ArmSamples:
    """The arms' estimates, and the sums of each fold of each repeat.

    Attributes:
        names: The name of each arm.
        estimates: The estimates of each arm, from all of its trials.
        fold_sums: The count, the reward and the cost (first axis) of each fold and arm. There are
            no folds if the means are taken as exact.
    """

    names: tuple[str, ...]
    estimates: Estimates
    fold_sums: FloatArray

    @property
    def is_exact(self) -> bool:
        return not self.fold_sums.size

    @classmethod
    def from_matrix(cls, matrix: ItemMatrix) -> Self:
        is_observed = matrix.is_observed
        terms = is_observed.astype(float), np.nan_to_num(matrix.rewards), matrix.costs * is_observed
        is_in_fold = matrix.assign_folds()[:, None] == np.arange(FOLD_COUNT)[:, None]
        membership = is_in_fold.reshape(-1, matrix.item_count).astype(float)
        counts, reward_sums, cost_sums = (term.sum(axis=1) for term in terms)
        covariances = matrix.influences @ matrix.influences.T
        estimates = Estimates(
            reward_sums / counts, cost_sums / counts, covariances.diagonal(), counts, covariances
        )
        return cls(matrix.arm_names, estimates, np.stack([membership @ term.T for term in terms]))

    @classmethod
    def from_histograms(
        cls,
        names: Sequence[str],
        costs: FloatArray,
        histograms: Sequence[tuple[FloatArray, FloatArray]],
        is_exact: bool,
    ) -> Self:
        """Build independent samples from each arm's normalised rewards and their counts."""
        rng = np.random.default_rng(0)
        fold_sums = np.zeros((3, 0 if is_exact else REPEAT_COUNT * FOLD_COUNT, len(names)))
        counts, means, variances = np.zeros((3, len(names)))
        for arm, (rewards, reward_counts) in enumerate(histograms):
            counts[arm], means[arm] = (
                reward_counts.sum(),
                np.average(rewards, weights=reward_counts),
            )
            if not is_exact:
                variances[arm] = reward_counts @ (rewards - means[arm]) ** 2 / counts[arm] ** 2
                fold_counts = _split_counts(reward_counts, rng)
                sizes = fold_counts.sum(axis=1)
                fold_sums[:, :, arm] = sizes, fold_counts @ rewards, sizes * costs[arm]
        estimates = Estimates(means, costs, variances, counts, np.diag(variances))
        return cls(tuple(names), estimates, fold_sums)


def _split_counts(counts: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Assign each trial to a random fold in each repeat. A fractional count is divided evenly."""
    whole_counts = np.minimum(counts, _MAX_SAMPLED_COUNT).astype(np.int64)
    samples = rng.multinomial(
        whole_counts, np.full(FOLD_COUNT, 1 / FOLD_COUNT), (REPEAT_COUNT, len(counts))
    )
    fold_counts = samples.transpose(0, 2, 1).reshape(-1, len(counts))
    return np.asarray(fold_counts + (counts - whole_counts) / FOLD_COUNT)
