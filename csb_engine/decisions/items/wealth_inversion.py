"""Turning a wealth process into a confidence bound, for many series of outcomes at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from csb_engine.utils.array_types import FloatArray

# For a candidate mean of each series: the log wealth minus ln(1/α), and its derivative.
ExcessFunction = Callable[[FloatArray], tuple[FloatArray, FloatArray]]

_MAX_ITERATIONS = 12
_RELATIVE_TOLERANCE = 2e-3  # of the distance from the bound to the sample mean
_MIN_STEP = 1e-13


def find_highest_rejected_means(
    compute_excess: ExcessFunction,
    certain_bounds: FloatArray,
    sample_means: FloatArray,
    estimated_widths: FloatArray,
) -> FloatArray:
    """Return, for each series, the highest mean that was found to be rejected.

    The log wealth is convex and decreasing in the mean, so Newton's method approaches its root
    from the rejected side, and stopping early only widens the interval.

    Args:
        compute_excess: The function to solve, which is defined above ``certain_bounds``.
        certain_bounds: Lower bounds that hold without a test.
        sample_means: The series' means so far.
        estimated_widths: The approximate distance of each root below its sample mean.
    """
    bounds = certain_bounds
    means = np.maximum(sample_means - estimated_widths, bounds + (sample_means - bounds) / 8)
    is_active = np.ones(len(bounds), bool)
    for _ in range(_MAX_ITERATIONS):
        means = np.maximum(means, bounds + _MIN_STEP)
        excess, slope = compute_excess(means)
        bounds = np.where(is_active & (excess >= 0), means, bounds)
        newton_means = np.minimum(1, means - excess / np.minimum(slope, -_MIN_STEP))
        means = np.where(newton_means >= bounds, newton_means, bounds + (means - bounds) / 16)
        # A series stops by itself, so that its bound does not depend on the others.
        is_active &= means - bounds > _RELATIVE_TOLERANCE * abs(sample_means - bounds) + _MIN_STEP
        if not is_active.any():
            break
    return bounds
