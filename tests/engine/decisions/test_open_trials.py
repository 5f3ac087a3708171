"""Trials with ids: their expiry, and outcomes that arrive out of order."""

import random
import time

import pytest
from decision_helpers import raises_input_error
from item_helpers import run_workers

from csb_engine import Decision


@pytest.fixture
def advance_clock(monkeypatch):
    def advance(seconds):
        now = time.time() + seconds
        monkeypatch.setattr(time, "time", lambda: now)

    return advance


def test_an_expired_item_is_scheduled_again_and_counts_once(advance_clock):
    decision = Decision.create(None, {"a": 2}, 0.5, items=["x", "y", "z"])
    short, default = decision.ask_trial(timeout=60), decision.ask_trial()
    advance_clock(61)
    replacement, last = decision.ask_trials(5)
    assert (replacement.item, decision.ask_trial()) == (short.item, None)
    assert decision.tell_trial(short, 0)
    assert not decision.tell_trial(replacement, 1)
    assert not decision.tell_trial(replacement, 1)
    assert (decision.trials, decision.spend, decision.get_summary().pending_count) == (1, 4, 2)
    advance_clock(3600)
    assert [trial.item for trial in decision.ask_trials(5)] == [default.item, last.item]


def test_a_trial_can_be_told_by_its_id_or_by_its_item():
    decision = Decision.create(None, {"a": 1}, 0.5, items=range(50))
    first, second, third = decision.ask_trials(3)
    decision.tell("a", 1, first.id)
    decision.tell("a", 0, item=second.item)
    decision.tell_failure("a", third.id)
    assert decision.get_summary().pending_count == 0
    assert list(decision.results["item"]) == [str(first.item), str(second.item)]
    assert decision.ask_trial().item == third.item


@pytest.mark.parametrize("release", ["tell", "fail", "expire", "forget"])
def test_outcomes_are_held_until_the_earlier_trial_of_their_arm_ends(release, advance_clock):
    decision = Decision.create(None, {"a": 1}, 0.5)
    first, *others = decision.ask_trials(10)
    assert [trial.item for trial in (first, *others)] == list(range(10))
    for trial in others:
        decision.tell_trial(trial, 1)
    assert (decision.trials, decision.verdict.status) == (9, "open")
    if release == "expire":
        advance_clock(3601)
        assert decision.ask_trial() is None
    elif release == "forget":
        assert decision.forget_pending() == 1
    else:
        decision.tell_trial(first, 1 if release == "tell" else None)
    assert (decision.verdict.status, decision.get_summary().pending_count) == ("found", 0)


@pytest.mark.parametrize("threshold", [0.7, "best"])
def test_late_failures_on_named_items_give_no_early_verdict(threshold):
    decision = Decision.create(None, {"a": 1, "b": 2}, threshold, margin=0.1)
    decision.record(("b", item % 10 > 0, 1, None, item) for item in range(300))
    trials = [trial for trial in decision.ask_trials(200) if trial.name == "a"]
    for reward in (1, 0):
        assert decision.verdict.status == "open"
        for trial in trials:
            if trial.item % 2 == reward:
                decision.tell("a", reward, trial.id, item=trial.item)
    assert decision.verdict.action == ("b",)


def test_the_id_of_a_pending_trial_is_rejected_with_another_item():
    decision = Decision.create(None, {"a": 1}, 0.5, items=range(8))
    trial = decision.ask_trial()
    with raises_input_error("item"):
        decision.tell("a", 0, trial.id, item=decision.items[-1])
    assert decision.tell("a", 0, trial.id, item=trial.item)


def test_undoing_a_held_outcome_leaves_the_others_held():
    decision = Decision.create(None, {"a": 1}, 0.5)
    first, second, third = decision.ask_trials(3)
    decision.tell_trial(second, 1)
    decision.tell_trial(third, 1)
    decision.undo(1)
    expected = Decision.create(None, {"a": 1}, 0.5, outcomes=[("a", 1), ("a", 0)])
    assert (decision.trials, decision.arms["high"][0]) == (1, 1)
    assert decision.arms["low"][0] == expected.arms["low"][0]
    decision.tell_trial(first, 1)
    assert decision.arms["low"][0] > expected.arms["low"][0]


@pytest.mark.parametrize("items", [None, range(1000)])
def test_a_lost_trial_delays_the_verdict_only_a_little(items):
    decision = Decision.create(None, {"a": 1}, 0.7, items=items)
    decision.ask_trial()
    assert len(run_workers(decision, lambda *_: 1.0)) < 110
    assert decision.verdict.action == ("a",)


def test_late_failures_do_not_make_a_poor_arm_good_enough():
    for seed in range(10):
        rng = random.Random(seed)
        decision = Decision.create(None, {"a": 1}, 0.8, confidence=0.999)
        run_workers(decision, lambda *_, rng=rng: float(rng.random() < 0.6), 64, failure_delay=1000)
        assert decision.verdict.status == "none"


@pytest.mark.parametrize("timeout", [0, -1, "soon", float("nan")])
def test_an_invalid_timeout_schedules_nothing(timeout):
    decision = Decision.create(None, {"a": 1}, 0.5)
    with raises_input_error("timeout"):
        decision.ask_trial(timeout)
    assert decision.get_summary().pending_count == 0
