"""Serving with trials in flight: batches, new arms, and trials that are never recorded."""

from collections import Counter

import pytest

from csb_engine import Decision, Outcome, ReferenceArm

COSTS = {"cheap": 1, "expensive": 25}


def serve_trials(decision, count, unrecorded_names=()):
    names = Counter()
    for _ in range(count):
        name = decision.ask()
        names[name] += 1
        if name not in unrecorded_names:
            decision.tell(name, 0.9)
    return names


def create_serving_decision(threshold=0.6, path=None):
    outcomes = [Outcome("cheap", 0.9, 200), Outcome("expensive", 0.9, 200)]
    subsidy = 0 if threshold == 0.6 else 0.1
    return Decision.create(path, COSTS, threshold, subsidy=subsidy, goal="serve", outcomes=outcomes)


def test_a_lost_retry_does_not_exclude_an_arm_permanently():
    decision = create_serving_decision()
    for _ in range(3):
        decision.tell_failure(decision.ask())
    while (name := decision.ask()) != "cheap":
        decision.tell(name, 0.9)
    assert serve_trials(decision, 1000)["cheap"] >= 890
    assert decision.get_summary().pending_count == 1


@pytest.mark.parametrize("threshold", [0.6, "best", ReferenceArm("expensive")])
def test_each_new_arm_gets_one_trial_of_a_batch(threshold):
    decision = create_serving_decision(threshold)
    decision.add("new", 100)
    decision.add("newer", 200)
    preview = decision.upcoming(1000)
    batch = decision.ask_many(1000)
    counts = Counter(batch.names)
    assert (counts["new"], counts["newer"]) == (1, 1)
    assert counts["cheap"] > 900
    assert preview == batch


@pytest.mark.parametrize(("threshold", "cost", "reward"), [(0.6, 0.1, 0), ("best", 100, 1)])
def test_an_arm_with_one_outcome_does_not_take_a_whole_batch(threshold, cost, reward):
    decision = create_serving_decision(threshold)
    decision.add("new", cost)
    decision.tell("new", reward)
    assert 1 <= decision.ask_many(1000).names.count("new") <= 200


def test_a_new_arm_with_only_pending_trials_is_retried_rarely_and_recovers():
    decision = create_serving_decision()
    decision.add("new", 0.1)
    assert 3 <= serve_trials(decision, 500, unrecorded_names={"new"})["new"] <= 10
    assert serve_trials(decision, 500)["new"] >= 350


def test_a_lost_batch_does_not_stop_the_exploration_of_an_underestimated_arm():
    decision = Decision.create(None, COSTS, 0.6, goal="serve")
    decision.ask_many(1000)
    decision.record([Outcome("cheap", 0), Outcome("expensive", 0.9)])
    assert serve_trials(decision, 500)["cheap"] >= 350


def test_programs_that_each_ask_once_try_a_new_arm_once(tmp_path):
    with create_serving_decision(path=tmp_path / "d.csbd") as decision:
        decision.add("new", 100)
    names = []
    for _ in range(4):
        with Decision.open(tmp_path / "d.csbd") as decision:
            names.append(decision.ask())
    assert names == ["new", "cheap", "cheap", "cheap"]


def test_a_batch_is_a_sequence_of_its_names():
    batch = Decision.create(None, COSTS, 0.6, goal="serve").ask_many(3)
    assert (list(batch), len(batch)) == (["cheap", "expensive", "cheap"], 3)
    assert (batch[-1], batch[:2], "expensive" in batch) == ("cheap", ("cheap", "expensive"), True)
    with pytest.raises(IndexError):
        batch[3]
