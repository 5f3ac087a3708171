"""The sweep over hulls and the cascade search agree with SciPy and with brute force."""

from itertools import permutations

import numpy as np
import pytest
from frontier_helpers import create_population, fit_frame
from scipy.optimize import linprog

from csb_engine import Strategy
from csb_engine.analysis.frontier import cascades
from csb_engine.analysis.frontier.hull import HullSweep


def solve_programme(scores, costs, shares, target):
    row_sums = np.kron(np.eye(len(shares)), np.ones(scores.shape[1]))
    weighted_scores, weighted_costs = ((shares[:, None] * x).ravel() for x in (scores, costs))
    return linprog(
        weighted_costs, [-weighted_scores], [-target], row_sums, np.ones(len(shares))
    ).fun


@pytest.mark.parametrize("segment_count", [1, 4])
def test_the_sweep_solves_the_linear_programme(segment_count):
    rng = np.random.default_rng(segment_count)
    for arm_count in (1, 2, 3, 5, 8, 8, 12, 12):
        # Coarse values give ties, free arms and collinear points.
        scores, costs = rng.integers(6, size=(2, segment_count, arm_count)) / 5
        shares = rng.dirichlet(np.ones(segment_count))
        targets = np.linspace(0, shares @ scores.max(axis=1), 6)
        allocations = HullSweep(scores, costs, shares).allocate_targets(targets)
        for index, target in enumerate(targets):
            weights = np.zeros_like(scores)
            for segment in range(segment_count):
                arm_weights = allocations.get_arm_weights(index, segment, range(arm_count))
                weights[segment, list(arm_weights)] = list(arm_weights.values())
            assert shares @ (weights * scores).sum(axis=1) >= target - 1e-8
            expected = solve_programme(scores, costs, shares, target)
            assert shares @ (weights * costs).sum(axis=1) == pytest.approx(expected, abs=1e-8)


@pytest.fixture(scope="module")
def population():
    return create_population([0.4, 0.6, 0.5, 0.75, 0.8], 120, segment_count=3, interaction=1)


@pytest.fixture(scope="module")
def fit(population):
    return fit_frame(population.to_frame(), check_cost=0.02)


def test_in_sample_figures_are_those_of_applying_the_strategy(population, fit):
    assert list(fit.curves) == ["single", "mix", "routing", "cascade"]
    for curve in fit.curves.values():
        estimates = curve.in_sample
        for index in range(0, len(estimates.means), 1 + len(estimates.means) // 20):
            rewards, costs = population.evaluate_strategy(curve.build_strategy(index), 0.02)
            actual = estimates.means[index], estimates.costs[index], estimates.variances[index]
            assert actual == pytest.approx((rewards.mean(), costs.mean(), rewards.var() / 120))
            expected = np.cov(rewards, population.rewards, bias=True)[0, 1:] / 120
            assert estimates.covariances[index] == pytest.approx(expected)


def test_every_mix_is_the_cheapest_for_its_mean(population, fit):
    means, costs = population.rewards.mean(axis=1)[None], population.costs.mean(axis=1)[None]
    estimates = fit.curves["mix"].in_sample
    for mean, cost in zip(estimates.means[::20], estimates.costs[::20], strict=True):
        assert cost == pytest.approx(solve_programme(means, costs, np.ones(1), mean - 1e-12))


@pytest.mark.parametrize("unchecked_name", [None, "arm 001"])
def test_cascades_are_the_pareto_front_of_a_brute_force_search(population, unchecked_name):
    frame = population.to_frame()
    frame.loc[frame["name"] == unchecked_name, "accepted"] = np.nan
    points = [
        np.mean(population.evaluate_strategy(Strategy("cascade", cascade=names), 0.02), axis=1)
        for length in (2, 3)
        for names in permutations(population.names, length)
        if unchecked_name not in names[:-1]
    ]
    expected = []
    for mean, cost in sorted(points, key=lambda point: point[1]):
        if not expected or mean > expected[-1][0] + 1e-9:
            expected.append((mean, cost))
    actual = fit_frame(frame, check_cost=0.02).curves["cascade"].in_sample
    assert len(expected) > 3
    assert np.column_stack([actual.means, actual.costs]) == pytest.approx(np.array(expected))


def test_many_arms_are_shortlisted_by_efficiency(monkeypatch):
    monkeypatch.setattr(cascades, "MAX_CASCADE_ARMS", 3)
    population = create_population([0.5, 0.1, 0.7, 0.1, 0.1, 0.9, 0.1], 60)
    curve = fit_frame(population.to_frame()).curves["cascade"]
    strategies = map(curve.build_strategy, range(len(curve.in_sample.means)))
    assert {name for s in strategies for name in s.cascade} == {"arm 000", "arm 002", "arm 005"}
