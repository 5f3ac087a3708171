import math

import numpy as np
import pytest

from csb_engine.model.histograms import (
    MAX_HISTOGRAM_LEVELS,
    make_beta_binomial_histogram,
    make_histogram_from_counts,
)
from csb_engine.utils.errors import InputError


def test_unclipped_beta_binomial_is_symmetric_and_unimodal():
    histogram = make_beta_binomial_histogram(70, 10)
    assert (histogram.rewards[0], histogram.rewards[-1], histogram.mean) == (40, 100, 70)
    assert histogram.weights == pytest.approx(histogram.weights[::-1])
    assert (np.diff(histogram.weights[:13]) > 0).all()


def test_beta_binomial_keeps_its_mean_and_sd_within_a_range():
    rng = np.random.default_rng(0)
    for _ in range(300):
        mean = rng.uniform(0, 100)
        sd = math.sqrt(mean * (100 - mean)) * rng.choice([rng.random(), 1, 1e-6])
        histogram = make_beta_binomial_histogram(mean, sd, 0, 100)
        assert (histogram.mean, histogram.sd) == pytest.approx((mean, sd), rel=1e-7)
        assert 0 <= histogram.rewards[0] < histogram.rewards[-1] <= 100


def test_sd_above_the_maximum_for_the_range_is_rejected():
    with pytest.raises(InputError, match=r"\b2\b.*2\.5") as error:
        make_beta_binomial_histogram(3, 2.5, 1, 5)
    assert error.value.field == "sd"


@pytest.mark.parametrize("size", [257, 300, 50_000])
@pytest.mark.parametrize("scale", [1e-90, 1, 1e90])
def test_compression_preserves_mean_sd_count_and_extremes(size, scale):
    rng = np.random.default_rng(size)
    values = np.unique(rng.standard_cauchy(size)) * scale
    counts = rng.integers(1, 100, size)
    histogram = make_histogram_from_counts(values, counts.astype(float))
    observed = values.repeat(counts)
    assert len(histogram.rewards) <= MAX_HISTOGRAM_LEVELS
    assert histogram.mean == pytest.approx(observed.mean(), rel=1e-10, abs=0)
    assert histogram.sd == pytest.approx(observed.std(), rel=1e-10, abs=0)
    assert histogram.count == len(observed)
    assert (histogram.rewards[0], histogram.rewards[-1]) == (values[0], values[-1])
