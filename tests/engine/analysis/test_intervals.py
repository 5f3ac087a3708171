"""The skew-corrected confidence interval of a mean."""

import numpy as np
import pytest
from scipy import optimize, stats

from csb_engine.analysis.intervals import compute_mean_interval, compute_moments, compute_p_value


def test_a_symmetric_sample_gets_students_interval_and_p_value():
    sample = np.array([-1.0, 1, 2, 3, 5])
    expected, moments = stats.ttest_1samp(sample, 0), compute_moments(sample)
    assert compute_mean_interval(moments) == pytest.approx(tuple(expected.confidence_interval()))
    assert compute_p_value(moments) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("scale", [1, -1, 1e108, 1e-90])
def test_the_skewed_end_solves_halls_equation_and_the_other_is_students(scale):
    sample = np.random.default_rng(0).lognormal(0, 1.5, 40)
    mean, sd = sample.mean(), sample.std(ddof=1)
    skewness, quantile = np.mean(((sample - mean) / sd) ** 3), stats.t.ppf(0.975, 39)

    def compute_residual(true_mean):
        t = (mean - true_mean) / sd
        transformed = t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / (6 * 40)
        return 40**0.5 * transformed + quantile

    expected = mean - quantile * sd / 40**0.5, optimize.brentq(compute_residual, mean, 100 * mean)
    interval = np.array(compute_mean_interval(compute_moments(sample * scale)))
    assert sorted(interval / scale) == pytest.approx(expected)


def test_rare_large_values_are_covered_more_often_than_by_students_interval():
    samples = 1000.0 * (np.random.default_rng(0).random((2000, 1000)) < 0.003)
    samples += np.random.default_rng(1).normal(size=samples.shape)
    low, high = compute_mean_interval(compute_moments(samples))
    student_low, student_high = stats.ttest_1samp(samples, 0, axis=1).confidence_interval()
    assert np.mean((student_low <= 3) & (student_high >= 3)) < 0.85
    assert np.mean((low <= 3) & (high >= 3)) > 0.92


@pytest.mark.parametrize("sample_count", [2, 5, 100])
def test_the_p_value_is_below_5_percent_exactly_when_the_interval_excludes_zero(sample_count):
    rng = np.random.default_rng(sample_count)
    samples = rng.lognormal(0, 2, (3000, sample_count)) - rng.uniform(0, 20, (3000, 1))
    moments = compute_moments(samples * rng.choice([-1, 1], (3000, 1)))
    low, high = compute_mean_interval(moments)
    excludes_zero = (low > 0) | (high < 0)
    assert 0 < excludes_zero.mean() < 1
    assert ((compute_p_value(moments) < 0.05) == excludes_zero).all()


@pytest.mark.parametrize(
    ("sample", "p_value"),
    [([3.0], np.nan), ([0.0] * 9, np.nan), ([2.0, 2.0], 0.5), ([0.3, 0.1 + 0.2, 0.3], 0.25)],
)
def test_a_sample_without_variance_has_no_interval(sample, p_value):
    moments = compute_moments(np.array(sample))
    assert np.isnan(compute_mean_interval(moments)).all()
    assert compute_p_value(moments) == pytest.approx(p_value, nan_ok=True)
