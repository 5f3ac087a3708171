"""Reads the adaptive policy's state and estimates from a ``LearnerSnapshot``."""

from __future__ import annotations

import math

import numpy as np

from csb_engine.policies.builtin.adaptive.acquisition import compute_mean_variance
from csb_engine.policies.builtin.adaptive.state import INCUMBENT_SLOT, REASON_SLOT, SHORTLIST_SLOT
from csb_engine.policies.learner_snapshot import LearnerSnapshot


def get_reason_code(snapshot: LearnerSnapshot) -> int:
    """Return the ``REASON_*`` code that the selection rule stored for the current batch."""
    return int(snapshot.state[0, REASON_SLOT])


def get_incumbent(snapshot: LearnerSnapshot) -> int | None:
    """Return the incumbent's action index, or None if it is an arm pair or there is none."""
    incumbent = int(snapshot.state[0, INCUMBENT_SLOT]) - 1
    return incumbent if incumbent >= 0 else None


def has_incumbent_pair(snapshot: LearnerSnapshot) -> bool:
    """Return whether the incumbent is a mixture of two arms with unequal weights."""
    return bool(
        snapshot.use_mixture
        and get_incumbent(snapshot) is None
        and np.max(snapshot.estimates) >= snapshot.threshold
    )


def get_explored_arm(snapshot: LearnerSnapshot) -> int:
    """Return the arm that is being explored against the incumbent pair."""
    return int(snapshot.state[:, SHORTLIST_SLOT].argmax())


def estimate_mean(snapshot: LearnerSnapshot, arms: list[int]) -> tuple[float, float]:
    """Return the average sample mean of ``arms`` and its regularised standard error."""
    variance_sum = sum(
        compute_mean_variance(
            snapshot.config,
            snapshot.estimates[arm],
            float(snapshot.pull_counts[arm]),
            snapshot.squared_deviation_sums[arm],
        )
        for arm in arms
    )
    return float(snapshot.estimates[arms].mean()), math.sqrt(variance_sum) / len(arms)
