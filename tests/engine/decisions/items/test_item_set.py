"""Decisions on a fixed item set."""

import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from decision_helpers import raises_input_error
from item_helpers import (
    create_item_decision,
    has_true_verdict,
    invent_rewards,
    list_outcomes,
    run_on_rewards,
    run_workers,
)

from csb_engine import Decision, Outcome, ReferenceArm

MEANS = {"nano": 0.55, "mini": 0.72, "large": 0.9}


@pytest.mark.parametrize("seed", range(40))
def test_a_random_decision_ends_truly_and_asks_for_no_item_twice(seed):
    rng = random.Random(seed)
    low, high = rng.choice([(0, 1), (-2, 2), (-5, -1), (10, 20)])
    means = {f"arm {index}": rng.choice([0.3, 0.5, 0.5, 0.8]) for index in range(rng.randint(1, 4))}
    rewards = invent_rewards(means, rng.choice([1, 10, 30]), seed)
    rewards = {name: low + (high - low) * row for name, row in rewards.items()}
    threshold = rng.choice([(low + high) / 2, "best", ReferenceArm("arm 0")])
    decision = create_item_decision(
        rewards,
        threshold,
        costs={name: rng.choice([0, 1, 1, 3]) for name in means},
        subsidy=0 if isinstance(threshold, float) else rng.choice([0, 0.1]),
        reward_range=(low, high),
        lower_is_better=rng.random() < 0.3,
        max_arms=rng.randint(1, 3),
        confidence=0.9999,
        seed=seed,
    )
    trials = run_on_rewards(decision, rewards, worker_count=rng.choice([1, 5]), failure_delay=7)
    assert has_true_verdict(decision, rewards)
    assert len({(trial.name, trial.item) for trial in trials}) == len(trials)
    assert decision.verdict.scope == "item_set"


def test_every_arm_follows_one_order_that_only_the_seed_changes():
    rewards = invent_rewards(MEANS, 400, 0)
    decision = create_item_decision(rewards, 0.8, seed=5)
    trials = run_on_rewards(decision, rewards)
    for name in MEANS:
        items = tuple(trial.item for trial in trials if trial.name == name)
        assert 0 < len(items) < 400
        assert items == decision.items[: len(items)]
    assert decision.ask_trial() is None
    reversed_items = range(399, -1, -1)
    assert create_item_decision(rewards, 0.8, seed=5, items=reversed_items).items == decision.items
    assert create_item_decision(rewards, 0.8, seed=6).items != decision.items


def test_false_verdicts_are_rare_with_arms_just_under_the_threshold_and_late_failures():
    rewards = invent_rewards({"a": 0.69, "b": 0.69, "c": 0.95}, 100, 0)
    false_count = 0
    for seed in range(25):
        decision = create_item_decision(rewards, 0.695, seed=seed, confidence=0.8)
        run_on_rewards(decision, rewards, worker_count=30, failure_delay=100)
        false_count += not has_true_verdict(decision, rewards)
    assert false_count <= 5


def test_successes_that_overtake_a_pending_trial_are_no_evidence():
    decision = Decision.create(None, {"a": 1}, 0.5, items=range(1000))
    first, *others = decision.ask_trials(60)
    for trial in others:
        decision.tell_trial(trial, 1)
    assert (decision.verdict.status, decision.arms["low"][0]) == ("open", 0.059)
    decision.tell_trial(first, 0)
    assert decision.verdict.status == "found"


@pytest.mark.parametrize("threshold", [0.3, 0.55, 0.5501, 0.72, 0.9, 0.9001])
def test_a_finished_matrix_gives_the_exact_answer(threshold):
    rewards = invent_rewards(MEANS, 100, 0)
    decision = create_item_decision(rewards, threshold, outcomes=list_outcomes(rewards))
    expected = tuple(name for name, mean in MEANS.items() if mean >= threshold)[:1]
    assert decision.verdict.action == expected
    assert decision.verdict.status == ("found" if expected else "none")
    for arm in decision.get_summary().arms:
        assert arm.lower_bound == arm.upper_bound == MEANS[arm.name]
        assert arm.population_bounds[0] < MEANS[arm.name] - 0.05


def test_a_log_of_only_successes_counts_as_known_and_not_as_a_sample():
    rewards = invent_rewards({"a": 0.6}, 500, 0)
    successes = list_outcomes(rewards, np.flatnonzero(rewards["a"])[:200])
    decision = create_item_decision(rewards, 0.75, outcomes=successes)
    assert list(decision.arms.loc[0, ["low", "high"]]) == [0.4, 1]
    trials = run_on_rewards(decision, rewards)
    assert decision.verdict.status == "none"
    assert len(trials) < 100
    assert not {trial.item for trial in trials} & {outcome.item for outcome in successes}


def test_following_the_preview_counts_as_sampling():
    decision = Decision.create(None, {"a": 1}, 0.5, items=[f"q{n}" for n in range(500)])
    while decision.verdict.status == "open":
        batch = decision.upcoming()
        decision.tell(batch[0], 1, item=batch.items[0])
    assert decision.trials < 30


def test_pairing_needs_fewer_trials_where_arms_agree_on_the_items():
    rewards = {"a": (np.arange(2000) < 1000) * 1.0, "b": (np.arange(2000) < 1120) * 1.0}
    shuffled = rewards | {"b": np.random.default_rng(0).permutation(rewards["b"])}
    paired, unpaired = (
        len(run_on_rewards(create_item_decision(matrix, ReferenceArm("b")), matrix))
        for matrix in (rewards, shuffled)
    )
    assert paired < unpaired / 2


def test_an_item_that_keeps_failing_counts_against_both_bounds_until_it_is_retried():
    decision = Decision.create(None, {"a": 1}, 0.65, items=range(10))
    trials = run_workers(decision, lambda _, item: None if item < 2 else float(item < 8))
    summary = decision.get_summary()
    assert len(trials) == 8 + 2 * 3
    assert (summary.verdict.status, summary.is_blocked) == ("open", True)
    (arm,) = summary.arms
    assert (arm.lower_bound, arm.upper_bound, arm.abandoned_count) == (0.6, 0.8, 2)
    with raises_input_error("items"):
        decision.ask()
    assert decision.retry_abandoned() == 2
    run_workers(decision, lambda *_: 1.0)
    assert decision.verdict.action == ("a",)


def test_an_undone_item_is_asked_for_again():
    decision = Decision.create(None, {"a": 1}, 0.5, items=["first", "second", "third"])
    decision.tell_trial(trial := decision.ask_trial(), 1)
    decision.undo()
    assert (decision.ask_trial().item, len(decision.results)) == (trial.item, 0)


def test_two_programs_on_one_file_see_the_same_items_also_after_a_restore(tmp_path):
    rewards, path = invent_rewards(MEANS, 200, 0), tmp_path / "models.csbd"
    in_memory = create_item_decision(rewards, "best", subsidy=0.1)
    with create_item_decision(rewards, "best", path, subsidy=0.1) as first:
        second = Decision.open(path)

        def run_trials(count):
            for index in range(count):
                asker, teller = (first, second) if index % 2 else (second, first)
                trial = asker.ask_trial()
                assert teller.tell_trial(trial, rewards[trial.name][trial.item])

        run_trials(20)
        first.backup(tmp_path / "backup.csbd")
        run_trials(6)
        shutil.copy(tmp_path / "backup.csbd", path)
        run_trials(12)
        second.undo(30)
        run_trials(2)
        for row in first.results.itertuples():
            in_memory.tell(row.name, row.reward, item=row.item)
        assert first.trials == in_memory.trials == 33
        assert first.arms.equals(second.arms)


@pytest.mark.parametrize(
    ("options", "field", "value"),
    [
        ({"items": []}, "items", "none"),
        ({"items": "questions.txt"}, "items", "questions.txt"),
        ({"items": [1, "1"]}, "items", "“1”"),
        ({"items": [0.5]}, "items", "0.5"),
        ({"items": range(10**12)}, "items", "1,000,000"),
        ({"items": [1], "seed": -1}, "seed", "-1"),
        ({"items": [1], "goal": "serve"}, "goal", "serve"),
        ({"items": [1], "outcomes": [Outcome("a", 1)]}, "item", ""),
        ({"items": [1], "outcomes": [Outcome("a", 1, item=2)]}, "item", "“2”"),
    ],
)
def test_invalid_items_are_rejected(options, field, value):
    with raises_input_error(field, value):
        Decision.create(None, {"a": 1}, 0.5, **options)


def test_the_example_of_the_manual_ends_early(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[4] / "docs" / "items.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    # On disk, each trial would take several milliseconds.
    exec(
        re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1].replace('"models.csbd"', "None"), {}
    )
    *verdict, spend = capsys.readouterr().out.split()
    assert verdict == ["('mini',)", "item_set"]
    assert float(spend) < 0.2 * 2000 * 0.105
