"""Confidence bounds on the mean of bounded rewards, from their first two moments."""

from __future__ import annotations

import numpy as np

from csb_engine.utils.array_types import FloatArray


def compute_error_level(confidence: float, kind_count: int, arm_count: int) -> float:
    """Return the error level of one bound, with a Bonferroni correction for the search.

    Cross-validation removes the optimism of a fit on average, but not that of an
    overestimated arm, which wins in every fold. So the correction is over arms as well as kinds.
    Neighbouring budgets give almost the same test, unless another arm enters.
    """
    return (1 - confidence) / (kind_count * arm_count)


def compute_lower_bounds(
    means: FloatArray, variances: FloatArray, counts: FloatArray, error_level: float
) -> FloatArray:
    """Return lower bounds on the true means of non-negative values.

    ``variances`` are those of the sample ``means``. The sample is replaced by the two-point one
    with the same moments and one point at 0, which is the most skewed to the left, and that gets
    the Clopper–Pearson bound. So the bound is exact for binary rewards, and a sample without
    variance still allows for a rare worst reward.
    """
    from scipy.special import betaincinv

    means = np.maximum(means, 1e-12)
    upper_points = means + counts * np.maximum(variances, 0) / means
    success_counts = counts * means / upper_points
    fractions = betaincinv(success_counts, counts - success_counts + 1, error_level)
    return np.asarray(upper_points * fractions)
