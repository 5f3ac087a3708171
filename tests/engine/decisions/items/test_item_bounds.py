"""The bounds that use items, against naive wealth processes and exhaustive enumeration."""

import itertools
import math

import numpy as np
import pytest

from csb_engine import Decision
from csb_engine.decisions.items import shared_item_bounds, without_replacement
from csb_engine.decisions.items.without_replacement import SampledSeries, compute_set_lower_bounds


def compute_prefix_bounds(orders, alpha, null_mean=np.nan):
    """Return the lower bound after each prefix of each order of one set."""
    row_count, item_count = orders.shape
    values = np.repeat(orders, item_count, axis=0)
    is_drawn = np.tile(np.tri(item_count, dtype=bool), (row_count, 1))
    constants = 0, item_count, null_mean, 0.25, -math.log(alpha)
    series = SampledSeries(values, is_drawn, *(np.full(len(values), float(x)) for x in constants))
    return compute_set_lower_bounds(series, item_count).reshape(orders.shape)


@pytest.mark.parametrize("null_mean", [np.nan, 0.2, 0.5])
@pytest.mark.parametrize("alpha", [0.5, 0.2])
def test_over_all_orders_of_a_set_a_bound_is_ever_wrong_in_at_most_alpha(alpha, null_mean):
    orders = np.array(
        [
            [float(index in positions) for index in range(13)]
            for positions in itertools.combinations(range(13), 6)
        ]
    )
    bounds = compute_prefix_bounds(orders, alpha, null_mean)
    assert alpha / 10 < (bounds > 6 / 13 + 1e-12).any(axis=1).mean() <= alpha
    assert bounds[:, -1] == pytest.approx(6 / 13)


def test_a_bound_is_where_the_naive_wealth_reaches_its_level(monkeypatch):
    monkeypatch.setattr(without_replacement, "_compute_bet_fractions", lambda *_: 0.3)
    values = np.random.default_rng(0).beta(5, 2, 200)

    def compute_wealth(mean, draw_count):
        wealth, remaining_sum = 1.0, 200 * mean
        for index, value in enumerate(values[:draw_count]):
            wealth *= 0.7 + 0.3 * value / (remaining_sum / (200 - index))
            remaining_sum -= value
        return wealth

    (bounds,) = compute_prefix_bounds(values[None], 0.01)
    for draw_count in (10, 50, 150):
        bound = bounds[draw_count - 1]
        step = 0.01 * (values[:draw_count].mean() - bound)
        assert compute_wealth(bound, draw_count) >= 100 - 1e-6
        assert compute_wealth(bound + step, draw_count) < 100


def test_a_bound_does_not_depend_on_later_draws():
    values = np.random.default_rng(1).random((2, 60))
    values[1, :25] = values[0, :25]
    first, second = compute_prefix_bounds(values, 0.05, 0.4)
    assert first[:25] == pytest.approx(second[:25], abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_naive_mixture_rejects_the_bound_from_a_histogram(seed):
    rng = np.random.default_rng(seed)
    values = rng.beta(*rng.uniform(0.3, 5, 2), rng.integers(20, 2000))
    fractions = 0.9 * 0.75 ** np.arange(20)

    def compute_wealth(mean):
        products = [np.prod(1 - fraction + fraction * values / mean) for fraction in fractions]
        return np.average(products, weights=fractions)

    histograms = shared_item_bounds._build_histograms(values[None], np.ones((1, len(values))))
    (bound,) = shared_item_bounds.compute_mixture_lower_bounds(histograms, math.log(200))
    assert compute_wealth(bound) >= 200 > compute_wealth(bound + 0.03 * (values.mean() - bound))


@pytest.mark.parametrize("items", [None, range(150)])
@pytest.mark.parametrize("reward_range", [(0, 1), (-1, 1), (-3, -2)])
def test_paired_bounds_contain_the_slack_and_survive_reopening(tmp_path, reward_range, items):
    rng, (low, high) = np.random.default_rng(2), reward_range
    difficulty = rng.random(150)
    rewards = {
        name: low + (high - low) * (difficulty + shift + rng.normal(0, 0.02, 150)).clip(0, 1)
        for name, shift in (("a", -0.1), ("b", 0.0), ("c", 0.2))
    }
    decision = Decision.create(
        None, dict.fromkeys(rewards, 1), "best", subsidy=0.1, reward_range=reward_range, items=items
    )
    for item in (decision.items or range(150))[:100]:
        for name, row in rewards.items():
            decision.tell(name, row[item], item=item)
    means = np.array([row.mean() for row in rewards.values()])
    slacks = (means[:, None] - (means - 0.1 * abs(means))) / (high - low)
    rule = decision._engine.stopping_rule
    lower, upper = rule.paired_bounds
    assert ((lower <= slacks) & (slacks <= upper)).all()
    separate_width = sum(rule.upper_bounds[:2]) - sum(rule.lower_bounds[:2])
    assert upper[0, 1] - lower[0, 1] < 0.6 * separate_width
    decision.backup(tmp_path / "copy.csbd")
    with Decision.open(tmp_path / "copy.csbd") as copy:
        assert np.allclose(copy._engine.stopping_rule.paired_bounds, (lower, upper), atol=1e-9)
