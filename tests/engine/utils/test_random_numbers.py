"""Goodness of fit of the samplers to SciPy's distributions."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.reward_sampling import (
    build_reward_distributions,
    sample_reward,
    sample_reward_sums,
)
from csb_engine.policies.kernels.compilation import register_jit_functions
from csb_engine.utils.random_numbers import (
    generate_bits,
    sample_beta,
    sample_binomial,
    sample_normal,
)

register_jit_functions()
DRAW_COUNT = 400_000
SIGNIFICANCE_LEVEL = 1e-4
BINOMIAL, BETA, NORMAL = range(3)


@njit
def draw_samples(kind, a, b):
    values = np.empty(DRAW_COUNT)
    for index in range(DRAW_COUNT):
        key = generate_bits(np.uint64(a + 7 * b), index)
        if kind == BINOMIAL:
            values[index] = sample_binomial(key, a, b)
        else:
            values[index] = sample_beta(key, a, b) if kind == BETA else sample_normal(key)
    return values


def compute_fit_p_value(values, distribution):
    """Return the p-value of a chi-squared test whose bins reach far into both tails."""
    probabilities = [1e-4, 1e-3, *np.linspace(0.01, 0.99, 50), 0.999, 0.9999]
    edges = np.unique(distribution.ppf(probabilities))
    edges = edges[distribution.sf(edges) > 1e-5]
    observed = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    expected = np.diff([0, *distribution.cdf(edges), 1]) * len(values)
    return stats.chisquare(observed, expected).pvalue


@pytest.mark.parametrize(
    ("n", "p"),
    [(5, 0.3), (21, 0.5), (60, 0.9), (200, 0.06), (1e4, 0.7), (1e10, 0.4), (1e10, 3e-10)],
)
def test_binomial_sampler_fits_its_distribution(n, p):
    assert (
        compute_fit_p_value(draw_samples(BINOMIAL, float(n), p), stats.binom(int(n), p))
        > SIGNIFICANCE_LEVEL
    )


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1.25, 7.5), (40, 2), (3e6, 1e6)])
def test_beta_sampler_fits_its_distribution(a, b):
    assert (
        compute_fit_p_value(draw_samples(BETA, float(a), float(b)), stats.beta(a, b))
        > SIGNIFICANCE_LEVEL
    )


def test_normal_sampler_fits_its_distribution():
    assert compute_fit_p_value(draw_samples(NORMAL, 0.0, 0.0), stats.norm()) > SIGNIFICANCE_LEVEL


@njit
def draw_rewards(distributions, pull_count):
    first_level, level_count, key = (
        np.uint64(0),
        np.uint64(distributions.level_offsets[1]),
        distributions.name_keys[0],
    )
    single_rewards = [
        sample_reward(distributions, first_level, level_count, key, pull)
        for pull in range(DRAW_COUNT)
    ]
    sums = [
        sample_reward_sums(
            distributions, first_level, level_count, generate_bits(key, index), pull_count
        )
        for index in range(20_000)
    ]
    return np.array(single_rewards), np.array(sums)


def test_single_and_summed_rewards_follow_the_histogram():
    histogram = Histogram((0.0, 1.0, 2.5, 4.0, 9.0), (5.0, 0.0, 30.0, 64.0, 1.0))
    single_rewards, sums = draw_rewards(build_reward_distributions([Arm("a", 1.0, histogram)]), 500)
    values, counts = np.unique(single_rewards, return_counts=True)
    assert values.tolist() == [0, 2.5, 4, 9]
    assert (
        stats.chisquare(counts, np.array([5, 30, 64, 1]) / 100 * DRAW_COUNT).pvalue
        > SIGNIFICANCE_LEVEL
    )
    assert sums[:, 0].mean() == pytest.approx(500 * histogram.mean, abs=4 * histogram.sd / 40**0.5)
    assert sums[:, 0].std() == pytest.approx(500**0.5 * histogram.sd, rel=0.02)
    assert sums[:, 1].mean() == pytest.approx(500 * (histogram.sd**2 + histogram.mean**2), rel=1e-3)
