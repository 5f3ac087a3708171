"""The results of arms on items, and their division into folds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csb_engine.utils.array_types import FloatArray, IntArray

FOLD_COUNT, REPEAT_COUNT = 5, 4
_MAX_REPEATED_ITEMS = 5_000  # with more, the choice of folds hardly affects an estimate


@dataclass(frozen=True)
class ItemMatrix:
    """Arrays with a row for each arm and a column for each item.

    Attributes:
        arm_names: The name of each row.
        rewards: Normalised rewards, with NaN where an arm lacks an item.
        costs: The cost of each attempt, with no NaN.
        accepted: 1 where the production check accepted the answer, 0 where not, NaN if unknown.
        segment_indices: Each item's index in ``segment_names``.
        segment_names: The distinct segments.
    """

    arm_names: tuple[str, ...]
    rewards: FloatArray
    costs: FloatArray
    accepted: FloatArray
    segment_indices: IntArray
    segment_names: tuple[str, ...]

    @property
    def item_count(self) -> int:
        return len(self.segment_indices)

    @cached_property
    def is_observed(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.rewards)

    @cached_property
    def residuals(self) -> FloatArray:
        """Each reward less its arm's mean, and 0 where it is missing."""
        means = np.nanmean(self.rewards, axis=1, keepdims=True)
        return np.where(self.is_observed, self.rewards - means, 0.0)

    @cached_property
    def influences(self) -> FloatArray:
        """Each item's term in the error of each arm's mean. Their products sum to covariances."""
        return np.asarray(self.residuals / self.is_observed.sum(axis=1, keepdims=True))

    def select_arms(self, arm_indices: IntArray) -> Self:
        return replace(
            self,
            arm_names=tuple(self.arm_names[index] for index in arm_indices),
            rewards=self.rewards[arm_indices],
            costs=self.costs[arm_indices],
            accepted=self.accepted[arm_indices],
        )

    def select_items(self, item_indices: IntArray) -> Self:
        return replace(
            self,
            rewards=self.rewards.take(item_indices, axis=1),
            costs=self.costs.take(item_indices, axis=1),
            accepted=self.accepted.take(item_indices, axis=1),
            segment_indices=self.segment_indices[item_indices],
        )

    def assign_folds(self) -> IntArray:
        """Return each item's fold in each repeat, stratified by segment, the same on every call."""
        rng = np.random.default_rng(0)
        repeat_count = REPEAT_COUNT if self.item_count <= _MAX_REPEATED_ITEMS else 1
        folds = np.empty((repeat_count, self.item_count), np.int64)
        for repeat_folds in folds:
            order = np.lexsort((rng.random(self.item_count), self.segment_indices))
            repeat_folds[order] = np.arange(self.item_count) % FOLD_COUNT
        return folds
