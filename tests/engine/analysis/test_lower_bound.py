"""The lower bound, and the plot of regret against the horizon."""

import math

import numpy as np
import pytest
from factories import create_bernoulli_arm, create_small_experiment, run_partially
from scipy.optimize import minimize

import csb_engine as csb
from csb_engine.analysis.lower_bound import compute_min_kl_divergence
from csb_engine.reporting.charts.curve_charts import build_curve_chart
from csb_engine.reporting.charts.model import ScatterMark
from csb_engine.reporting.charts.sweep_charts import build_sweep_chart
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET

HORIZONS = (100, 1000, 5000)


def compute_bernoulli_kl(p, q):
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a)


def create_horizon_sweep(policies=("ucb",), **values):
    return create_small_experiment(sweeps=(csb.Sweep(policies, horizon=HORIZONS, **values),))


def get_bound_lines(results, regret=REWARD_REGRET):
    return [
        mark
        for mark in build_sweep_chart(regret, results, "horizon").marks
        if "bound" in mark.label
    ]


def test_the_bernoulli_divergence_matches_the_closed_form():
    rng = np.random.default_rng(0)
    for p, q in [(0, 0.5), (0.5, 0.5001), (0.001, 0.999999), *np.sort(rng.random((50, 2)))]:
        assert compute_min_kl_divergence(
            create_bernoulli_arm("a", 0, p).histogram, q, 1
        ) == pytest.approx(compute_bernoulli_kl(p, q), rel=1e-6)


@pytest.mark.parametrize("weights", [(1, 2, 4, 2, 1), (3, 3, 1, 0, 0), (0, 1, 0, 0, 0)])
def test_the_divergence_of_ratings_matches_a_numerical_minimisation(weights):
    rewards, p = np.arange(1.0, 6.0), np.array(weights) / sum(weights)
    search = minimize(
        lambda q: p[p > 0] @ np.log(p[p > 0] / q[p > 0]),
        np.full(5, 0.2),
        bounds=[(1e-9, 1)] * 5,
        constraints={"type": "eq", "fun": lambda q: [q.sum() - 1, q @ rewards - 3.6]},
        tol=1e-12,
    )
    histogram = csb.Histogram(tuple(rewards), weights)
    assert compute_min_kl_divergence(histogram, 3.6, 5) == pytest.approx(search.fun, rel=1e-5)


def test_the_bound_sums_over_the_cheaper_arms():
    study = csb.run(create_horizon_sweep(threshold=(0.8,)))
    rate = 0.4 / compute_bernoulli_kl(0.4, 0.8) + 0.15 / compute_bernoulli_kl(0.65, 0.8)
    assert study.lower_bounds["reward_regret"].tolist() == pytest.approx(rate * np.log(HORIZONS))
    (line,) = get_bound_lines(study.results)
    assert line.y == pytest.approx(rate * np.log(line.x))
    assert line.label == "Asymptotic lower bound"
    assert "Burnetas" in build_sweep_chart(REWARD_REGRET, study.results, "horizon").caption
    assert not get_bound_lines(study.results, COST_REGRET)


@pytest.mark.parametrize(
    "values", [{"max_arms": (2,)}, {"max_arms": ("mix",)}, {"threshold": ("best",)}]
)
def test_no_bound_is_given_where_none_is_proved(values):
    study = csb.run(create_horizon_sweep(**values))
    assert study.lower_bounds.empty
    assert not get_bound_lines(study.results)


def test_the_bound_is_zero_if_the_threshold_is_the_maximum_reward():
    arms = create_bernoulli_arm("a", 1.0, 0.5), create_bernoulli_arm("b", 2.0, 1.0)
    study = csb.run(create_horizon_sweep(), arms=arms, threshold=1)
    assert study.lower_bounds["reward_regret"].tolist() == [0, 0, 0]


def test_each_point_equals_a_separate_experiment_with_that_horizon():
    results = csb.run(create_horizon_sweep(("ucb", "thompson"))).results
    chart = build_sweep_chart(REWARD_REGRET, results, "horizon")
    lines = {mark.label: mark for mark in chart.marks if isinstance(mark, ScatterMark)}
    assert list(lines) == ["UCB", "Thompson"]
    separate_summaries = [
        csb.run(create_small_experiment(sweeps=(csb.Sweep(("ucb",)),), horizon=horizon)).summary
        for horizon in HORIZONS
    ]
    assert (tuple(lines["UCB"].x), chart.x.log_scale) == (HORIZONS, True)
    assert lines["UCB"].y == pytest.approx(
        [summary["reward_regret_mean"][0] for summary in separate_summaries]
    )
    assert [line.x[-1] for line in build_curve_chart(REWARD_REGRET, results).marks] == [
        *HORIZONS
    ] * 2


def test_a_horizon_is_plotted_only_once_it_is_reached():
    chart = build_sweep_chart(REWARD_REGRET, run_partially(create_horizon_sweep(), 2000), "horizon")
    assert [tuple(mark.x) for mark in chart.marks if isinstance(mark, ScatterMark)] == [
        HORIZONS[:2]
    ]
    assert build_sweep_chart(
        REWARD_REGRET, run_partially(create_horizon_sweep(), 10), "horizon"
    ).placeholder_text
