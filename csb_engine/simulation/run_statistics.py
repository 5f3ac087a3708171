"""Statistics across runs."""

from __future__ import annotations

import numpy as np

from csb_engine.utils.array_types import FloatArray

STATISTICS = ("mean", "sd", "p10", "p90")


def compute_run_statistics(values: FloatArray) -> FloatArray:
    """Return ``STATISTICS`` over the last axis of ``values``, stacked on a new first axis.

    Each row is reduced alone and in sorted order, so the result does not depend on how the
    rounds were sliced. The standard deviation of one run is NaN.
    """
    sorted_values = np.array(values, float, order="C")
    sorted_values.sort(axis=-1)
    run_count = sorted_values.shape[-1]
    statistics = np.full((len(STATISTICS), *sorted_values.shape[:-1]), np.nan)
    for row, quantile in ((2, 0.1), (3, 0.9)):
        index, fraction = divmod(quantile * (run_count - 1), 1)
        lower_values, upper_values = (
            sorted_values[..., int(index)],
            sorted_values[..., min(int(index) + 1, run_count - 1)],
        )
        statistics[row] = lower_values + fraction * (upper_values - lower_values)
    # Centring on the median makes the mean of equal values exact, and their deviation 0.
    median = sorted_values[..., run_count // 2].copy()
    sorted_values -= median[..., None]
    offset = sorted_values.sum(axis=-1) / run_count
    statistics[0] = median + offset
    if run_count > 1:
        sum_of_squares = (
            np.square(sorted_values, out=sorted_values).sum(axis=-1) - run_count * offset**2
        )
        statistics[1] = np.sqrt(sum_of_squares / (run_count - 1))
    return statistics


def compute_skewness(values: FloatArray, mean: FloatArray, sd: FloatArray) -> FloatArray:
    """Return the mean cubed standard score over the last axis, or 0 where ``sd`` is 0 or NaN."""
    scores = np.subtract(values, np.expand_dims(mean, -1), order="C")
    scores /= np.expand_dims(np.where(sd > 0, sd, np.inf), -1)
    scores *= np.square(scores)
    return np.asarray(scores.mean(axis=-1))
