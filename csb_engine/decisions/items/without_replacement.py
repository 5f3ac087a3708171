"""Lower confidence bounds on the mean of a finite set that is sampled in a random order.

If the set's N values in [0, 1] have the mean m, those left after i draws have the mean
r = (N·m − sum so far) ÷ (N − i). Each draw x multiplies the wealth by 1 − f + f·x/r (Waudby-Smith
and Ramdas, arXiv 2006.04347). The bet fraction f depends on the earlier draws and not on m, so the
wealth decreases in m, and one test at the true mean covers every bound.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from csb_engine.decisions.items.wealth_inversion import find_highest_rejected_means
from csb_engine.utils.array_types import BoolArray, FloatArray

_MAX_BET_FRACTION = 0.8
# The estimates that size a bet start from pseudo-observations.
_PRIOR_MEAN_COUNT = 12
_PRIOR_VARIANCE_COUNT = 2
# A bet is optimal for a gap of at least this many standard errors.
_MIN_GAP_WITH_NULL, _MIN_GAP_WITHOUT_NULL = 1.0, 2.0
_GAP_DAMPING = 1.5
_TINY = 1e-9


class SampledSeries(NamedTuple):
    """One row for each finite set, whose ``values`` count only where ``is_drawn``.

    Attributes:
        known_sums: The sum of each set's values that were known beforehand, and are never drawn.
        unknown_counts: The number of its other values.
        null_means: The mean of each whole set whose rejection matters, or NaN if any bound does.
        prior_variances: A guess at the variance of each set's values.
    """

    values: FloatArray
    is_drawn: BoolArray
    known_sums: FloatArray
    unknown_counts: FloatArray
    null_means: FloatArray
    prior_variances: FloatArray
    log_inverse_alphas: FloatArray


def _sum_earlier(values: FloatArray | BoolArray) -> FloatArray:
    """Return the sum of the values before each one, along each row."""
    sums = np.zeros(values.shape)
    np.cumsum(values[:, :-1], axis=1, out=sums[:, 1:])
    return sums


def _compute_bet_fractions(
    counts: FloatArray,
    sums: FloatArray,
    variances: FloatArray,
    sizes: FloatArray,
    null_means: FloatArray,
) -> FloatArray:
    """Approximate the bet of the fastest growth, for the gap from ``null_means`` seen so far.

    ``counts``, ``sums`` and ``variances`` are of the earlier draws from sets of ``sizes`` values.
    """
    has_null = ~np.isnan(null_means)
    remaining_shares = np.maximum(sizes - counts, 1) / sizes
    weights = counts + _PRIOR_MEAN_COUNT
    gaps = np.where(has_null, (sums - counts * null_means) / weights, 0)
    min_gaps = np.where(has_null, _MIN_GAP_WITH_NULL, _MIN_GAP_WITHOUT_NULL)
    # A gap in the set's mean is a larger one in the mean of what is left.
    gaps = np.sqrt(gaps**2 + min_gaps**2 * variances / weights * remaining_shares)
    gaps /= remaining_shares
    remaining_null_means = (null_means - sums / sizes) / remaining_shares
    means = np.where(has_null, remaining_null_means, (sums + 0.5) / (counts + 1)).clip(0, 0.999)
    fractions = gaps * means / (variances + _GAP_DAMPING * gaps**2)
    # The optimal bet on rewards of 0 and 1 is the smallest for any distribution.
    return np.asarray(np.maximum(fractions, gaps / (1 - means)).clip(max=_MAX_BET_FRACTION))


def compute_set_lower_bounds(series: SampledSeries, item_count: int) -> FloatArray:
    """Return a bound on the mean of each set of ``item_count`` values, valid at all draws."""
    values = series.values * series.is_drawn
    sizes = np.maximum(series.unknown_counts, 1)
    counts, sums = _sum_earlier(series.is_drawn), _sum_earlier(values)
    squared_deviations = (_sum_earlier(values**2) - sums**2 / np.maximum(counts, 1)).clip(0)
    variances = (squared_deviations + _PRIOR_VARIANCE_COUNT * series.prior_variances[:, None]) / (
        counts + _PRIOR_VARIANCE_COUNT
    )
    null_means = (item_count * series.null_means - series.known_sums) / sizes
    fractions = series.is_drawn * _compute_bet_fractions(
        counts, sums, variances + _TINY, sizes[:, None], null_means[:, None]
    )
    stakes, kept_fractions = fractions * values * (sizes[:, None] - counts), 1 - fractions

    def compute_excess(means: FloatArray) -> tuple[FloatArray, FloatArray]:
        remaining_sums = np.maximum((sizes * means)[:, None] - sums, _TINY)
        payouts = stakes / remaining_sums
        factors = kept_fractions + payouts
        slopes = -sizes * (payouts / (factors * remaining_sums)).sum(axis=1)
        return np.log(factors).sum(axis=1) - series.log_inverse_alphas, slopes

    draw_counts, totals = series.is_drawn.sum(axis=1), values.sum(axis=1)
    sample_means = totals / np.maximum(draw_counts, 1)
    levels = series.log_inverse_alphas * (1 - draw_counts / sizes) / np.maximum(draw_counts, 1)
    # Of all draws, so that a bound does not depend on the padding that longer series cause.
    total_deviations = ((values**2).sum(axis=1) - totals * sample_means).clip(0)
    widths = np.sqrt(2.5 * levels * total_deviations / np.maximum(draw_counts, 1))
    bounds = find_highest_rejected_means(
        compute_excess, totals / sizes, sample_means, np.maximum(widths, levels * sample_means)
    )
    max_sums = totals + series.unknown_counts - draw_counts
    set_sums: FloatArray = series.known_sums + np.minimum(sizes * bounds, max_sums)
    return set_sums / item_count
