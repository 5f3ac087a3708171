"""Costs that trials measure: the spend, the order of the arms, and the trials that settle it."""

import math
import random

import pytest
from decision_helpers import raises_input_error
from item_helpers import run_workers

from csb_engine import Decision, Outcome


def get_costs(decision):
    return {arm.name: arm.cost for arm in decision.get_summary().arms}


def test_the_costs_in_a_file_replace_the_prices_and_are_the_spend(tmp_path):
    rows = [f"{name},1,{cost + n % 2}" for name, cost in (("a", 5), ("b", 1)) for n in range(60)]
    (path := tmp_path / "log.csv").write_text("\n".join(["name,reward,cost", *rows]))
    decision = Decision.create(None, {"a": 0.1, "b": 0.2}, 0.5)
    decision.record_file(path)
    assert (decision.spend, decision.verdict.action) == (420, ("b",))
    assert get_costs(decision) == {"b": 1.5, "a": 5.5}
    decision.undo()
    assert (decision.spend, get_costs(decision)) == (0, {"a": 0.1, "b": 0.2})


def test_costs_that_equal_the_prices_leave_the_intervals_as_they_are():
    prices = {"a": 0.1, "b": 0.7, "c": 3}
    stated, equal, measured = (Decision.create(None, prices, 0.5) for _ in range(3))
    for decision, cost in ((stated, None), (equal, 0.1), (measured, 0.11)):
        for index in range(30):
            decision.tell("a", index % 2, cost=cost)
    assert equal.arms.equals(stated.arms)
    assert measured.arms["high"][0] > stated.arms["high"][0]


def test_a_new_price_overrides_measured_costs_until_it_is_removed():
    decision = Decision.create(None, {"a": None}, 0.5)
    decision.tell("a", 1, cost=2)
    decision.reprice("a", 7)
    decision.tell("a", 1, cost=4)
    assert (get_costs(decision), decision.spend) == ({"a": 7}, 6)
    decision.reprice("a", None)
    assert get_costs(decision) == {"a": 3}
    decision.undo()
    assert get_costs(decision) == {"a": 7}


def test_a_failed_trial_is_spend_only_with_its_own_cost():
    decision = Decision.create(None, {"a": 1}, 0.5)
    decision.tell_failure("a")
    decision.tell_failure("a", cost=0.25)
    assert (decision.spend, get_costs(decision)) == (0.25, {"a": 1})


def test_there_is_no_verdict_for_an_arm_whose_cost_is_unknown():
    outcomes = [Outcome("a", 1, 100), Outcome("b", 1, 100)]
    decision = Decision.create(None, {"a": 1, "b": None}, 0.5, outcomes=outcomes)
    assert (decision.verdict.status, decision.upcoming()[0]) == ("open", "b")
    assert math.isnan(get_costs(decision)["b"])
    assert decision.recommendation.action == ("a",)
    decision.tell("b", 1, cost=0.5)
    assert decision.verdict.action == ("b",)


@pytest.mark.parametrize("items", [None, range(1000)])
def test_a_decision_whose_trials_give_no_cost_waits_for_prices(items):
    decision = Decision.create(None, {"a": None, "b": None}, 0.5, items=items)
    assert len(run_workers(decision, lambda *_: 1.0)) < 40
    assert decision.get_summary().is_blocked
    decision.reprice("a", 1)
    decision.reprice("b", 2)
    run_workers(decision, lambda *_: 1.0)
    assert decision.verdict.action == ("a",)


@pytest.mark.parametrize("items", [None, range(300)])
@pytest.mark.parametrize("prices", [(None, None), (1, 2)])
def test_one_expensive_trial_does_not_hide_the_cheapest_arm(prices, items):
    decision = Decision.create(None, dict(zip("ab", prices, strict=True)), 0.5, items=items)
    costs_of_a = iter([12.0] + [1.0] * 300)
    run_workers(decision, lambda name, _: (1.0, next(costs_of_a) if name == "a" else 2.0))
    assert decision.verdict.action == ("a",)


def test_costs_that_are_too_close_to_order_are_named():
    rng, mean_costs = random.Random(0), {"a": 1.0, "b": 1.0, "c": 9.0}
    decision = Decision.create(None, dict.fromkeys(mean_costs), 0.5)
    run_workers(decision, lambda name, _: (1.0, mean_costs[name] * rng.uniform(0.5, 1.5)))
    assert {*decision.verdict.action, *decision.get_summary().close_cost_arms} == {"a", "b"}
    assert decision.arms["trials"][2] < 10


def test_serving_follows_measured_costs():
    decision = Decision.create(None, {"a": 1, "b": 2}, 0.5, goal="serve")
    for _ in range(100):
        trial = decision.ask_trial()
        decision.tell_trial(trial, 1, {"a": 5, "b": 2}[trial.name])
    assert set(decision.upcoming(10)) == {"b"}


@pytest.mark.parametrize("cost", [-1, math.nan, math.inf, "1"])
def test_an_invalid_cost_records_nothing(cost):
    decision = Decision.create(None, {"a": 1}, 0.5)
    with raises_input_error("cost"):
        decision.tell("a", 1, cost=cost)
    assert decision.log() == []
