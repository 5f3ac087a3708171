"""Held-out figures are unbiased, and a recommendation holds its confidence."""

from dataclasses import replace

import numpy as np
import pytest
from frontier_helpers import create_population, fit_frame, select_at
from scipy.stats import beta

from csb_engine import ReferenceArm
from csb_engine.analysis.frontier.bounds import compute_lower_bounds
from csb_engine.analysis.frontier.cross_validation import cross_validate
from csb_engine.analysis.frontier.item_matrix import ItemMatrix


@pytest.mark.parametrize(("success_count", "count"), [(1, 1), (1, 40), (17, 20), (300, 300)])
def test_the_bound_of_binary_rewards_is_clopper_pearson(success_count, count):
    mean = np.array(success_count / count)
    bound = compute_lower_bounds(mean, mean * (1 - mean) / count, np.array(count), 0.01)
    assert bound == pytest.approx(beta.ppf(0.01, success_count, count - success_count + 1))


def test_a_constant_sample_allows_for_an_unseen_worst_reward():
    bound = compute_lower_bounds(np.array(0.7), np.array(0.0), np.array(50), 0.05)
    assert bound == pytest.approx(0.7 * 0.05 ** (1 / 50))


def test_a_strategy_that_memorises_its_items_scores_nothing_when_held_out():
    # The costs identify the items.
    costs = np.arange(50.0)[None]
    matrix = ItemMatrix(("a",), np.ones((1, 50)), costs, costs, np.zeros(50, int), ("",))
    in_sample, held_out = cross_validate(
        matrix,
        matrix.influences,
        costs,
        fit=lambda training, budgets: training.costs,
        apply=lambda known_costs, items: (np.isin(items.costs, known_costs) * 1.0, items.costs),
        progress=lambda fraction: None,
    )
    assert (in_sample.means, held_out.means, held_out.costs, held_out.counts) == (1, 0, 24.5, 50)


def test_held_out_curves_of_noise_are_below_the_in_sample_ones():
    # Every strategy's true mean is 0.5, because the check is noise too.
    population, rng = create_population([0.5] * 10, 20_000, correlation=0), np.random.default_rng(0)
    population = replace(population, accepted=rng.permuted(population.accepted, axis=1))
    fits = [fit_frame(population.draw_sample(100, rng).to_frame()) for _ in range(5)]
    for kind in ("single", "mix", "routing", "cascade"):
        curves = [fit.curves[kind] for fit in fits]
        assert np.mean([(c.in_sample.means - c.held_out.means).mean() for c in curves]) > 0.015


def test_a_recommendation_is_rarely_below_the_threshold_with_few_items():
    population = create_population([0.93, 0.95, 0.97], 10_000, segment_count=1, has_check=False)
    rng, true_means = np.random.default_rng(0), {0.6: [], 0.94: [], 0.96: []}
    for _ in range(40):
        fit = fit_frame(population.draw_sample(40, rng).to_frame())
        for threshold, means in true_means.items():
            if candidate := select_at(fit, threshold).recommended:
                means.append(population.evaluate_strategy(candidate.strategy)[0].mean())
    assert len(true_means[0.6]) == 40
    assert all(sum(np.less(means, threshold)) <= 2 for threshold, means in true_means.items())


@pytest.fixture(scope="module")
def routable_fit():
    population = create_population([0.6, 0.7, 0.85], 1500, interaction=1, has_check=False)
    return fit_frame(population.to_frame())


def test_the_recommendation_is_the_cheapest_whose_bound_reaches_the_threshold(routable_fit):
    selection = select_at(routable_fit, 0.78)
    single, mix, routing = selection.candidates
    assert selection.recommended is routing
    assert routing.held_out_cost < 0.5 * mix.held_out_cost < 0.5 * single.held_out_cost
    assert 0.78 <= mix.held_out_low < 0.783
    assert mix.held_out_mean > 0.79
    assert selection.baseline == ("arm 002", single.cost)


def test_nothing_is_recommended_beyond_the_best_bound(routable_fit):
    best_bound = max(candidate.held_out_low for candidate in select_at(routable_fit, 1).candidates)
    assert select_at(routable_fit, best_bound + 1e-6).recommended is None
    assert select_at(routable_fit, best_bound - 1e-6).recommended


def test_a_single_arm_wins_a_tie_with_the_mix_of_it_alone():
    frame = create_population([0.7, 0.9], 200, segment_count=1, has_check=False).to_frame()
    assert select_at(fit_frame(frame), 0.3).recommended.strategy.kind == "single"


def test_a_learned_threshold_is_tested_in_pairs():
    def select_single_arm(correlation, threshold):
        population = create_population([0.76, 0.8], 400, 0, correlation, 1, has_check=False)
        single = select_at(fit_frame(population.to_frame()), threshold, 0.1).candidates[0]
        assert single.is_supported
        return single.strategy.arm_names

    for threshold in ("best", ReferenceArm("arm 001")):
        assert select_single_arm(1, threshold) == ("arm 000",)
        assert select_single_arm(0, threshold) == ("arm 001",)


def test_more_confidence_costs_more():
    frame = create_population([0.6, 0.9], 300, segment_count=1, has_check=False).to_frame()
    costs = [select_at(fit_frame(frame, confidence=c), 0.7).recommended.cost for c in (0.8, 0.999)]
    assert costs[0] < costs[1]
