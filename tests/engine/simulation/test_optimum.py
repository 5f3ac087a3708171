from dataclasses import replace

import numpy as np
import pytest
from factories import create_bernoulli_arm, create_random_arms, create_small_experiment
from reference_policies import sort_actions_by_cost
from scipy.optimize import linprog

import csb_engine as csb
from csb_engine.model.environment import Environment
from csb_engine.model.experiment import Sweep
from csb_engine.model.objective import ReferenceArm
from csb_engine.simulation.plan import SimulationPlan, compute_recorded_rounds


def test_paper_threshold_and_optima_are_derived_from_the_data():
    resolved_settings = SimulationPlan(csb.load("paper-arms")).resolved_settings
    assert {resolved_setting.threshold for resolved_setting in resolved_settings} == {
        3.6251287887254984
    }
    assert [
        (
            str(resolved_setting.optimal_action),
            resolved_setting.optimal_action.cost,
            resolved_setting.reference_cost,
        )
        for resolved_setting in resolved_settings
    ] == [
        ("Crime", 0.71, 0.6),
        ("Crime + Thriller", 0.625, 0.6),
        ("Crime + Romance + Thriller", 0.6, 0.6),
    ]


def test_own_optimal_cost_and_other_thresholds_are_not_shared():
    paper = csb.load("paper-arms")
    assert [
        resolved_setting.reference_cost
        for resolved_setting in SimulationPlan(replace(paper, optimal_cost="own")).resolved_settings
    ] == [
        0.71,
        0.625,
        0.6,
    ]
    sweeps = (Sweep(max_arms=(1,)), Sweep(max_arms=(3,), threshold=(3.0,)))
    assert [
        resolved_setting.reference_cost
        for resolved_setting in SimulationPlan(replace(paper, sweeps=sweeps)).resolved_settings
    ] == [0.71, 0.52]


def test_paper_optimum_with_unequal_weights():
    optimal_action = SimulationPlan(csb.load("unequal-weights")).resolved_settings[1].optimal_action
    assert str(optimal_action) == "96.2% Romance + 3.8% Film-Noir"
    assert optimal_action.cost == pytest.approx(0.565862, abs=5e-7)


def test_actions_are_in_preference_order_and_the_optimum_is_the_first_feasible():
    rng = np.random.default_rng(0)
    for _ in range(200):
        environment, max_arms = Environment(create_random_arms(rng)), int(rng.integers(1, 5))
        expected = sort_actions_by_cost(environment.costs.tolist(), max_arms)
        actual = [
            tuple(a for a in row if a < len(environment.arms))
            for row in environment.get_action_space(max_arms).table.members.tolist()
        ]
        assert actual == expected
        threshold = float(rng.choice([*environment.means, environment.means.mean()]))
        first_feasible = next(
            a for a in expected if environment.means[list(a)].mean() >= threshold - 1e-11
        )
        assert environment.find_optimal_action(max_arms, threshold).arm_names == tuple(
            environment.arm_names[arm] for arm in first_feasible
        )
        means, costs = environment.compute_frontier(max_arms)
        frontier_cost = costs[np.searchsorted(means, threshold - 1e-11)]
        assert frontier_cost == pytest.approx(
            environment.find_optimal_action(max_arms, threshold).cost
        )


def test_the_weighted_optimum_agrees_with_a_general_solver():
    rng = np.random.default_rng(1)
    for _ in range(300):
        environment = Environment(create_random_arms(rng))
        threshold = float(rng.uniform(environment.means.min(), environment.means.max()))
        solution = linprog(
            environment.costs,
            [-environment.means],
            [-threshold],
            [np.ones(len(environment.costs))],
            [1],
        )
        optimal_action = environment.find_optimal_action("mix", threshold)
        assert optimal_action.cost == pytest.approx(solution.fun, abs=1e-7)
        assert optimal_action.mean >= threshold - 1e-9
        assert np.interp(threshold, *environment.compute_frontier("mix")) == pytest.approx(
            solution.fun, abs=1e-7
        )


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_rounding_breaks_no_tie_in_any_unit(unit):
    arms = [
        create_bernoulli_arm(name, cost * unit, mean)
        for name, cost, mean in [
            ("a", 0.71, 0.9),
            ("b", 0.54, 0.1),
            ("c", 0.55, 0.2),
            ("z", 0.6, 0.4),
        ]
    ]
    assert Environment(arms).find_optimal_action(3, (0.9 + 0.1 + 0.2) / 3).arm_names == ("z",)


def test_cost_tolerance_is_relative():
    arms = [
        create_bernoulli_arm("a", 2e-6, 0.5),
        create_bernoulli_arm("b", 1e-6, 0.5),
        create_bernoulli_arm("c", 1e6, 0.9),
    ]
    assert Environment(arms).find_optimal_action(2, 0.7).arm_names == ("b", "c")


@pytest.mark.parametrize(
    ("changes", "expected_value", "field"),
    [
        ({"threshold": 0.95}, "0.95.*0.9.*“Good”", "threshold"),
        ({"threshold": ReferenceArm("Fiar")}, "“Fiar”.*“Fair”", "threshold"),
        ({"arms": (create_bernoulli_arm("Drama", None, 0.7),)}, "“Drama”", "arms"),
        ({"reward_range": (0.0, 0.5)}, "0.5.*“Cheap”.* 1", "reward_range"),
        ({"subsidy": 0.1}, "0.1", "subsidy"),
        ({"sweeps": (Sweep(("pe",)),)}, "“pe”", "settings.0.threshold"),
        ({"sweeps": (Sweep(("etc",), (2,)),)}, "“etc”", "settings.0.max_arms"),
        ({"sweeps": (Sweep(("thompson",), l=(2,)),)}, "“thompson”", "settings.0.l"),
        ({"sweeps": ()}, "settings", "settings"),
    ],
)
def test_invalid_plan_error_has_the_field_and_the_value(changes, expected_value, field):
    with pytest.raises(csb.InputError, match=expected_value) as error:
        SimulationPlan(create_small_experiment(**changes))
    assert error.value.field == field


def test_excluded_arm_needs_no_cost_and_does_not_affect_the_threshold():
    arms = (
        create_bernoulli_arm("a", 1.0, 0.25),
        create_bernoulli_arm("b", 2.0, 0.75),
        replace(create_bernoulli_arm("c", None, 1.0), included=False),
    )
    assert (
        SimulationPlan(create_small_experiment(arms=arms, threshold="average"))
        .resolved_settings[0]
        .threshold
        == 0.5
    )


def test_sweeps_expand_to_all_combinations_with_distinct_labels():
    sweeps = (Sweep(("ucb", "thompson"), (1, 2), (1.0, 4.0)), Sweep(("ucb",)))
    assert [
        resolved_setting.label
        for resolved_setting in SimulationPlan(
            create_small_experiment(sweeps=sweeps)
        ).resolved_settings
    ] == [
        "UCB, 1 arm, l = 1",
        "UCB, 1 arm, l = 4",
        "UCB, 2 arms, l = 1",
        "UCB, 2 arms, l = 4",
        "Thompson, 1 arm",
        "Thompson, 2 arms",
        "UCB, 1 arm, l = 1 (2)",
    ]


@pytest.mark.parametrize("horizon", [1, 7, 1000, 1001, 50_000, 10**10])
@pytest.mark.parametrize("points", [1, 1000])
def test_recorded_rounds_ascend_to_the_horizon(horizon, points):
    rounds = compute_recorded_rounds(horizon, points)
    assert rounds[-1] == horizon
    assert (np.diff(rounds, prepend=0) > 0).all()
    assert 0.9 * min(points, horizon) <= len(rounds) <= points


def test_the_average_threshold_is_correctly_rounded():
    arms = tuple(
        create_bernoulli_arm(str(probability), 1.0, probability) for probability in (0.6, 0.7, 0.8)
    )
    assert (
        SimulationPlan(create_small_experiment(arms=arms, threshold="average"))
        .resolved_settings[0]
        .threshold
        == 0.7
    )
