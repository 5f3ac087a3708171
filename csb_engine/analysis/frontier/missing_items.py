"""The treatment of arms that lack some items."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from csb_engine.analysis.frontier.item_matrix import ItemMatrix
from csb_engine.utils.array_types import IntArray

_MAX_RANDOM_Z_SCORE = 2.6
_MIN_SHARED_FRACTION = 0.5


def _find_selective_arms(matrix: ItemMatrix) -> list[int]:
    """Return the arms whose missing items are significantly harder, as the other arms show."""
    residual_sums, arm_counts = matrix.residuals.sum(axis=0), matrix.is_observed.sum(axis=0)
    selective_arms = []
    for arm in np.flatnonzero(~matrix.is_observed.all(axis=1)).tolist():
        other_counts = arm_counts - matrix.is_observed[arm]
        is_rated = other_counts > 0
        easiness = (residual_sums - matrix.residuals[arm])[is_rated] / other_counts[is_rated]
        is_observed = matrix.is_observed[arm, is_rated]
        observed, missing = easiness[is_observed], easiness[~is_observed]
        if len(observed) and len(missing):
            # Items with fewer arms have noisier ratings, so neither variance alone is safe.
            variance = sum(max(x.var(), easiness.var()) / len(x) for x in (observed, missing))
            if observed.mean() - missing.mean() > _MAX_RANDOM_Z_SCORE * variance**0.5 + 1e-9:
                selective_arms.append(arm)
    return selective_arms


def impute_selective_arms(matrix: ItemMatrix) -> tuple[ItemMatrix, tuple[str, ...]]:
    """Count missing items as rejected worst rewards for arms that lack the harder items.

    Return the new matrix, and the names of those arms.
    """
    if not (arms := _find_selective_arms(matrix)):
        return matrix, ()
    is_imputed = np.zeros_like(matrix.is_observed)
    is_imputed[arms] = ~matrix.is_observed[arms]
    imputed = replace(
        matrix,
        rewards=np.where(is_imputed, 0, matrix.rewards),
        accepted=np.where(is_imputed, 0, matrix.accepted),
    )
    return imputed, tuple(matrix.arm_names[arm] for arm in arms)


def select_complete_block(matrix: ItemMatrix) -> tuple[IntArray, IntArray]:
    """Return the indices of arms, and of the items that all of them have.

    Arms are added from the most complete on, except those that would leave less than half of the
    items that the first two share.
    """
    order = np.argsort(-matrix.is_observed.sum(axis=1), kind="stable").tolist()
    arms = order[:2]
    is_shared = matrix.is_observed[arms].all(axis=0)
    min_count = _MIN_SHARED_FRACTION * is_shared.sum()
    for arm in order[2:]:
        if (is_shared & matrix.is_observed[arm]).sum() >= min_count:
            arms.append(arm)
            is_shared = is_shared & matrix.is_observed[arm]
    return np.sort(arms), np.flatnonzero(is_shared)
