"""The 95% confidence interval of a mean, and the test that agrees with it.

Regret is skewed: a few runs lose heavily, and Student's interval then ends too low. Hall's cubic
transformation of the t statistic corrects for the sample skewness. It also shortens the opposite
side, which is unsafe when a paired difference has outliers of both signs. So each end of the
interval is the further of Hall's and Student's, and the p-value is the larger of theirs.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csb_engine.simulation.run_statistics import compute_run_statistics, compute_skewness
from csb_engine.utils.array_types import FloatArray

# A standard deviation below this fraction of the mean is floating-point rounding error.
_RELATIVE_TOLERANCE = 1e-12


class SampleMoments(NamedTuple):
    """The moments of one or more samples, each of ``sample_count`` independent values."""

    mean: FloatArray
    sd: FloatArray
    skewness: FloatArray
    sample_count: int

    @property
    def has_variance(self) -> NDArray[np.bool_]:
        return np.asarray(self.sd > _RELATIVE_TOLERANCE * np.abs(self.mean))


def compute_moments(samples: FloatArray) -> SampleMoments:
    """Return the moments over the last axis of ``samples``."""
    mean, sd = compute_run_statistics(samples[None])[:2, 0]
    return SampleMoments(mean, sd, compute_skewness(samples, mean, sd), samples.shape[-1])


@cache
def compute_interval_factor(run_count: int) -> float:
    """Return the half-width of Student's 95% interval of the mean, in standard deviations."""
    from scipy.special import stdtrit

    return (
        float(stdtrit(run_count - 1, 0.975)) / math.sqrt(run_count) if run_count > 1 else math.nan
    )


def _apply_hall_transformation(statistic: FloatArray, moments: SampleMoments) -> FloatArray:
    """Return Hall's transformation of ``statistic``, which is (sample mean − true mean) / sd."""
    term = moments.skewness * statistic / 3
    bias = moments.skewness / (6 * moments.sample_count)
    return statistic * (1 + term + term**2 / 3) + bias


def _invert_hall_transformation(value: float, moments: SampleMoments) -> FloatArray:
    """Return the inverse transformation of ``value``, without dividing by the skewness."""
    unbiased = value - moments.skewness / (6 * moments.sample_count)
    root = np.cbrt(1 + moments.skewness * unbiased)
    return np.asarray(3 * unbiased / (root**2 + root + 1))


def compute_mean_interval(moments: SampleMoments) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper ends of the 95% interval of each sample's mean.

    Both are NaN for a sample of one value or of equal values, which does not estimate the variance.
    """
    factor = compute_interval_factor(moments.sample_count)
    lower_factor = np.maximum(factor, _invert_hall_transformation(factor, moments))
    upper_factor = np.maximum(factor, -_invert_hall_transformation(-factor, moments))
    sd = np.where(moments.has_variance, moments.sd, np.nan)
    return moments.mean - lower_factor * sd, moments.mean + upper_factor * sd


def compute_p_value(moments: SampleMoments) -> FloatArray:
    """Return the two-sided p-value for a true mean of 0: below 0.05 if the interval excludes 0.

    Equal nonzero values get the sign test's p-value. One value, or only zeros, gives NaN.
    """
    from scipy.special import stdtr

    sample_count = moments.sample_count
    statistic = moments.mean / np.where(moments.has_variance, moments.sd, np.nan)
    corrected_statistic = np.sign(statistic) * _apply_hall_transformation(statistic, moments)
    conservative_statistic = np.clip(corrected_statistic, 0, np.abs(statistic))
    p_value = 2 * stdtr(sample_count - 1, -conservative_statistic * math.sqrt(sample_count))
    is_nonzero_constant = ~moments.has_variance & (moments.mean != 0) & (sample_count > 1)
    return np.where(is_nonzero_constant, 0.5 ** (sample_count - 1), p_value)
