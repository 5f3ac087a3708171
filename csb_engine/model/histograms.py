"""Constructs histograms from a mean, a mean and an SD, another histogram, or observed counts."""

from __future__ import annotations

import math

import numpy as np

from csb_engine.model.arms import Histogram
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError

MAX_HISTOGRAM_LEVELS = 256
_BETA_BINOMIAL_TRIALS = 24
_BETA_BINOMIAL_HALF_WIDTH_SDS = 3


def _merge_duplicate_rewards(
    rewards: FloatArray, weights: FloatArray, counted: bool = False
) -> Histogram:
    """Return a histogram of ``rewards``, which may be unsorted or, through rounding, equal."""
    levels, level_indices = np.unique(rewards, return_inverse=True)
    return Histogram(
        tuple(levels.tolist()), tuple(np.bincount(level_indices, weights).tolist()), counted
    )


def _correct_mean_rounding(rewards: FloatArray, weights: FloatArray, mean: float) -> Histogram:
    """Adjust the last digits of ``weights``, so that a mean is 3.7 and not 3.6999999999999997."""
    initial_histogram = histogram = _merge_duplicate_rewards(rewards, weights / weights.sum())
    for attempt in range(1, 40):
        variance = histogram.sd**2
        if histogram.mean == mean or variance == 0:
            return histogram
        levels = np.array(histogram.rewards)
        correction = (mean - histogram.mean) * (levels - histogram.mean) / variance
        if np.abs(correction).max() > 1e-6:
            break
        # Scaling all weights by one factor changes only how their sums round.
        histogram = _merge_duplicate_rewards(
            levels, np.array(histogram.weights) * (1 + correction + attempt * 2e-16)
        )
    return initial_histogram


def make_two_point_histogram(mean: float, low: float, high: float) -> Histogram:
    """Return the distribution on ``low`` and ``high`` that has ``mean``."""
    high_probability = (mean - low) / (high - low)
    return _correct_mean_rounding(
        np.array([low, high], float), np.array([1 - high_probability, high_probability]), mean
    )


def make_beta_binomial_histogram(
    mean: float, sd: float, low: float = -math.inf, high: float = math.inf
) -> Histogram:
    """Return a scaled beta-binomial distribution with ``mean`` and ``sd``.

    Its support extends three standard deviations each way, clipped to ``low`` and ``high``.
    """
    if sd**2 == 0:
        return Histogram((mean,), (1.0,))
    max_variance = 0 if mean in (low, high) else (mean - low) * (high - mean)
    if sd**2 > max_variance * (1 + 1e-9):
        raise InputError(
            f"sd must be at most {math.sqrt(max_variance):g} for rewards from {low:g} to {high:g} "
            f"with mean {mean:g}, got {sd:g}.",
            "sd",
        )
    lower_extent, upper_extent = (
        min(_BETA_BINOMIAL_HALF_WIDTH_SDS * sd, mean - low),
        min(_BETA_BINOMIAL_HALF_WIDTH_SDS * sd, high - mean),
    )
    # If the range clips one tail, the other is extended to keep the variance attainable.
    lower_extent, upper_extent = (
        min(max(lower_extent, 2 * sd**2 / upper_extent), mean - low),
        min(max(upper_extent, 2 * sd**2 / lower_extent), high - mean),
    )
    correlation = (_BETA_BINOMIAL_TRIALS * (sd / lower_extent) * (sd / upper_extent) - 1) / (
        _BETA_BINOMIAL_TRIALS - 1
    )
    if correlation > 1 - 1e-9:
        return make_two_point_histogram(mean, low, high)
    increments = np.arange(_BETA_BINOMIAL_TRIALS) * correlation / (1 - correlation)
    success_factors, failure_factors = (
        np.cumprod([1, *(extent / (lower_extent + upper_extent) + increments)])
        for extent in (lower_extent, upper_extent)
    )
    binomial_coefficients = np.array(
        [math.comb(_BETA_BINOMIAL_TRIALS, step) for step in range(_BETA_BINOMIAL_TRIALS + 1)], float
    )
    rewards = np.linspace(mean - lower_extent, mean + upper_extent, _BETA_BINOMIAL_TRIALS + 1).clip(
        low, high
    )
    return _correct_mean_rounding(
        rewards, binomial_coefficients * success_factors * failure_factors[::-1], mean
    )


def tilt_histogram(histogram: Histogram, mean: float, low: float, high: float) -> Histogram:
    """Return ``histogram`` with weights scaled by exp(λ·reward), for the λ that gives ``mean``.

    If ``mean`` is outside the support, 1% of weight is first spread over the histogram's rewards,
    ``low`` and ``high``.
    """
    rewards, weights = np.array(histogram.rewards, float), np.array(histogram.weights, float)
    possible_rewards = rewards[weights > 0]
    if not possible_rewards[0] < mean < possible_rewards[-1]:
        widened_histogram = _merge_duplicate_rewards(
            np.append(rewards, [low, high]), np.append(weights, [0, 0])
        )
        rewards = np.array(widened_histogram.rewards)
        if mean in (low, high):
            return _merge_duplicate_rewards(rewards, (rewards == mean).astype(float))
        weights = np.array(widened_histogram.weights) / weights.sum() + 0.01 / len(rewards)
    offsets = (rewards - mean) / (rewards[-1] - rewards[0])
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights)

    def compute_tilted_weights(tilt: float) -> FloatArray:
        # Bisection on asinh(λ) covers every magnitude of λ in a few dozen iterations.
        exponents = log_weights + math.sinh(tilt) * offsets
        return np.asarray(np.exp(exponents - exponents.max()))

    lower_tilt, upper_tilt = -700.0, 700.0
    for _ in range(70):
        midpoint = (lower_tilt + upper_tilt) / 2
        lower_tilt, upper_tilt = (
            (midpoint, upper_tilt)
            if compute_tilted_weights(midpoint) @ offsets < 0
            else (lower_tilt, midpoint)
        )
    return _correct_mean_rounding(rewards, compute_tilted_weights(upper_tilt), mean)


def make_histogram_from_counts(values: FloatArray, counts: FloatArray) -> Histogram:
    """Return the histogram of distinct, ascending ``values``, in at most ``MAX_HISTOGRAM_LEVELS``.

    If there are more values, the lowest and the highest are kept and the others are binned. Each
    bin is replaced by the two values within it that preserve its count, mean, variance and
    skewness (two-point Gaussian quadrature).
    """
    if len(values) <= MAX_HISTOGRAM_LEVELS:
        return _merge_duplicate_rewards(values, counts, counted=True)
    interior_values, weights = values[1:-1], counts[1:-1]
    bin_count = MAX_HISTOGRAM_LEVELS // 2 - 1
    edges = np.arange(bin_count + 1) * len(interior_values) // bin_count
    starts, sizes = edges[:-1], np.diff(edges)
    bin_minima, bin_maxima = interior_values[starts], interior_values[edges[1:] - 1]
    totals = np.add.reduceat(weights, starts)
    # Each bin is scaled to 0..1, where its third moment can neither overflow nor underflow.
    widths = bin_maxima - bin_minima
    scaled_values = (interior_values - bin_minima.repeat(sizes)) / widths.repeat(sizes)
    means = np.add.reduceat(weights * scaled_values, starts) / totals
    scaled_values -= means.repeat(sizes)
    weighted_squares = weights * scaled_values * scaled_values
    variances = np.add.reduceat(weighted_squares, starts) / totals
    skew_offset = np.add.reduceat(weighted_squares * scaled_values, starts) / totals / variances / 2
    half_gap = np.sqrt(variances + skew_offset**2)
    lower, upper = (
        (bin_minima + widths * (means + skew_offset + sign * half_gap)).clip(bin_minima, bin_maxima)
        for sign in (-1, 1)
    )
    lower_weights = totals * (1 + skew_offset / half_gap) / 2
    return _merge_duplicate_rewards(
        np.concatenate([values[[0, -1]], lower, upper]),
        np.concatenate([counts[[0, -1]], lower_weights, totals - lower_weights]),
        counted=True,
    )
