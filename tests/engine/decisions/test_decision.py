"""Scheduling, recording, editing and undoing, in memory and in a file."""

import math
import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from decision_helpers import raises_input_error

import csb_engine as csb
from csb_engine import Decision, Outcome, ReferenceArm
from csb_engine.decisions.outcome_validation import extract_outcomes
from csb_engine.decisions.repeated_files import AlreadyRecordedError
from csb_engine.editing.arm_edits import set_mean
from csb_engine.model.experiment import DEFAULT_POLICY
from csb_engine.model.histograms import (
    make_beta_binomial_histogram,
    make_histogram_from_counts,
    make_two_point_histogram,
)
from csb_engine.model.objective import Objective
from csb_engine.policies.learner import Learner
from csb_engine.policies.registry import POLICIES
from csb_engine.reporting.text.decision_text import format_warnings
from csb_engine.reporting.text.decision_verdict import format_guarantee

COSTS = {"nano": 0.1, "mini": 0.4, "large": 10}


@pytest.fixture(params=["memory", "file"])
def decision(request, tmp_path):
    path = tmp_path / "models.csbd" if request.param == "file" else None
    with Decision.create(path, costs=COSTS, threshold=0.85) as decision:
        yield decision


def record_until_found(decision):
    decision.tell_tally("nano", 50, 100)
    decision.tell_tally("mini", 195, 200)
    assert (decision.verdict.status, decision.verdict.action) == ("found", ("mini",))


def test_julia_table_gives_no_outcomes_and_a_copy_of_its_counts_causes_a_warning():
    arms = csb.read_arms("julia-llms").arms
    assert extract_outcomes(arms) == []
    copied_outcomes = [
        Outcome(arm.name, reward, count)
        for arm in arms
        for reward, count in zip(arm.histogram.rewards, arm.histogram.weights, strict=True)
    ]
    decision = Decision.create(None, {arm.name: arm.cost for arm in arms}, 0.6)
    assert format_warnings(decision.get_summary()) == []
    decision.record(copied_outcomes)
    assert "14 tasks" in format_warnings(decision.get_summary())[0]


def test_arms_frame_is_sorted_by_cost(decision):
    record_until_found(decision)
    arms = decision.arms
    assert list(arms.columns[:7]) == ["name", "cost", "trials", "mean", "low", "high", "status"]
    assert list(arms.status) == ["ruled out", "good enough", "undecided"]
    assert arms["mean"][1] == 0.975
    assert 0.85 < arms.low[1] < 0.975 < arms.high[1] < 1
    assert math.isnan(arms["mean"][2])
    assert decision.spend == pytest.approx(90)


def test_verdict_is_none_if_all_arms_fail_and_a_cheapest_reference_arm_needs_no_trials():
    decision = Decision.create(None, COSTS, 0.85)
    decision.record([Outcome(name, 0, 20) for name in COSTS])
    assert (decision.verdict.status, decision.verdict.action) == ("none", ())
    assert decision.ask() in COSTS
    assert Decision.create(None, COSTS, ReferenceArm("nano")).verdict.action == ("nano",)


@pytest.mark.parametrize("goal", ["find", "serve"])
def test_lower_is_better_equals_maximising_negated_rewards(goal):
    rng, means = random.Random(0), {"nano": 70, "mini": 20, "large": 10}
    shared_criteria = {"goal": goal, "margin": 10}
    minimising = Decision.create(
        None, COSTS, 40, reward_range=(0, 100), lower_is_better=True, **shared_criteria
    )
    maximising = Decision.create(None, COSTS, -40, reward_range=(-100, 0), **shared_criteria)
    for _ in range(150):
        name = minimising.ask()
        assert name == maximising.ask()
        minimising.tell(name, latency := means[name] + rng.randint(-10, 10))
        maximising.tell(name, -latency)
        assert minimising.verdict == maximising.verdict
    assert list(minimising.arms.low) == pytest.approx(list(-maximising.arms.high))
    assert re.findall(r"\d+", format_guarantee(minimising.get_summary())) == ["95", "40", "30"]
    assert minimising.to_experiment().arms == maximising.to_experiment().arms
    assert minimising.to_experiment().threshold == -40


def test_contradicting_outcomes_reopen_the_verdict_with_a_warning(decision):
    record_until_found(decision)
    decision.tell_tally("mini", 0, 28)
    assert (decision.verdict.status, decision.verdict.reopened) == ("open", True)
    assert decision.get_summary().previous_verdict.action == ("mini",)
    (warning,) = format_warnings(decision.get_summary())
    assert "“mini”" in warning
    decision.undo()
    assert decision.verdict.action == ("mini",)
    assert decision.get_summary().previous_verdict is None


def test_default_margin_shrinks_near_the_end_of_the_range():
    decision = Decision.create(None, COSTS, 0.99)
    assert decision.verdict.status == "open"
    assert decision.criteria.effective_margin == pytest.approx(0.001)
    assert Decision.create(None, COSTS, 0.9, margin=0.1).verdict.status == "open"
    assert Decision.create(None, COSTS, 60, reward_range=(0, 100)).criteria.effective_margin == 2


@pytest.mark.parametrize(
    ("arguments", "field", "value"),
    [
        ({"threshold": 85}, "threshold", "85"),
        ({"threshold": math.nan}, "threshold", "nan"),
        ({"threshold": "average"}, "threshold", "average"),
        ({"threshold": ReferenceArm("lrage")}, "threshold", "“large”"),
        ({"threshold": 0.99, "margin": 0.02}, "margin", "0.01"),
        ({"margin": 0}, "margin", "1e-06"),
        ({"confidence": 95}, "confidence", "95"),
        ({"subsidy": 0.1}, "subsidy", "0.1"),
        ({"max_arms": "mix"}, "max_arms", "mix"),
        ({"goal": "win"}, "goal", "win"),
        ({"reward_range": (1, 0)}, "reward_range", "1.0, 0.0"),
        ({"reward_range": (1, 1)}, "reward_range", "1.0, 1.0"),
        ({"costs": {}}, "arms", "0"),
        ({"costs": {"a": -1}}, "cost", "-1"),
        ({"costs": {"a": "1"}}, "cost", "“a”"),
        ({"costs": {"a\nb": 1}}, "name", "a\\nb"),
        ({"costs": {str(n): n for n in range(200)}, "max_arms": 3}, "max_arms", "200,000"),
    ],
)
def test_invalid_arguments_raise_and_create_no_file(tmp_path, arguments, field, value):
    with raises_input_error(field, value):
        Decision.create(tmp_path / "d.csbd", **{"costs": COSTS, "threshold": 0.85} | arguments)
    assert not list(tmp_path.iterdir())


def test_invalid_outcomes_raise_and_record_nothing(decision):
    for name, reward, field, value in [
        ("mnii", 1, "name", "“mini”"),
        ("mini", math.nan, "reward", "NaN"),
        ("mini", 1.01, "reward", "1.01"),
        ("mini", -math.inf, "reward", "inf"),
        ("mini", "1", "reward", "“1”"),
    ]:
        with raises_input_error(field, value):
            decision.tell(name, reward)
        with raises_input_error(field, value):
            decision.record([("nano", 1), (name, reward)])
    for call, field in (
        (lambda: decision.tell("mini", None), "reward"),
        (lambda: decision.tell_tally("mini", 21, 20), "successes"),
        (lambda: decision.tell_tally("mini", 1, 2.5), "trials"),
        (lambda: decision.record([("nano", 1, 3), ("mini", 1, 0.5)]), "count"),
    ):
        with raises_input_error(field):
            call()
    assert (decision.trials, decision.log()) == (0, [])
    for reward in (True, np.True_, np.float32(0.5), np.int64(0)):
        decision.tell(np.str_("mini"), reward)
    assert decision.arms["mean"][1] == 0.625


def test_numpy_scalars_are_accepted_as_arguments(decision):
    nano, large = np.array(["nano", "large"])
    decision.change(threshold=ReferenceArm(large), subsidy=np.float64(0.1), max_arms=np.int64(2))
    decision.tell_tally(nano, np.int64(3), np.float64(4))
    decision.retire(nano)
    decision.add(nano, np.float32(2))
    decision.record([(nano, 1)], np.str_("log.csv"), file_mode=np.str_("batches"))
    assert len(decision.ask_many(np.int64(3))) == 3
    assert (decision.trials, decision.criteria.threshold) == (5, ReferenceArm("large"))


def test_duplicate_trial_id_counts_once(decision):
    assert decision.tell_failure("nano", id=7)
    assert decision.tell("nano", 1, id=7)
    assert decision.tell("mini", 0, id=7)
    assert not decision.tell("nano", 1, id="7")
    with raises_input_error("id", "“7”"):
        decision.tell("nano", 0, id=7)
    log = [Outcome("nano", 1, id=7), Outcome("nano", 0, id=8), Outcome("nano", 0, id=8)]
    result = decision.record(log, "log.csv")
    assert (result.trials, result.failed, result.repeated) == (1, 0, 2)
    assert decision.record(log, "log.csv").trials == 0
    decision.undo()
    assert decision.tell("nano", 1, id=8)
    assert decision.trials == 3


def test_duplicate_file_is_detected_when_reordered_aggregated_or_extended(decision):
    rng = random.Random(0)
    log = [Outcome(rng.choice(list(COSTS)), rng.randint(0, 1)) for _ in range(60)]
    decision.record(log[:40], "log.csv")
    tally = [Outcome(*row[:2], count) for row, count in Counter(log[:40]).items()]
    for duplicate in (log[:40], sorted(log[:40]), tally):
        with pytest.raises(AlreadyRecordedError, match="entry 1"):
            decision.record(duplicate, "copy.csv")
    with pytest.raises(AlreadyRecordedError, match="entry 1") as error:
        decision.record(log, "log.csv")
    assert error.value.row_count == 40
    assert decision.record(log, "log.csv", skip=40).trials == 20
    assert decision.record(log, "log.csv", again=True).trials == 60


def test_failed_trials_do_not_count_as_outcomes(decision):
    for _ in range(12):
        decision.tell_failure(decision.ask())
    summary = decision.get_summary()
    assert (
        summary.trial_count,
        summary.failure_count,
        summary.pending_count,
        summary.arms[0].upper_bound,
    ) == (0, 12, 0, 1)
    (warning,) = format_warnings(summary)
    assert "“nano”" in warning


def test_only_counted_histograms_give_outcomes():
    values = np.random.default_rng(0).random(1000)
    observed = csb.Arm("log", 1, make_histogram_from_counts(np.sort(values), np.ones(1000)))
    arms = [
        observed,
        csb.Arm("rate", 1, make_two_point_histogram(0.9, 0, 1)),
        csb.Arm("bell", 1, make_beta_binomial_histogram(0.9, 0.01)),
        set_mean((csb.Arm("edited", 1, observed.histogram),), 0, 0.9, None)[0],
    ]
    costs = {arm.name: 1 for arm in arms}
    compressed = Decision.create(None, costs, 0.4, outcomes=extract_outcomes(arms)).arms
    assert dict(zip(compressed.name, compressed.trials, strict=True)) == dict.fromkeys(costs, 0) | {
        "log": 1000
    }
    exact = Decision.create(None, costs, 0.4, outcomes=[("log", value) for value in values]).arms
    assert list(compressed.low) == pytest.approx(list(exact.low))


def test_changes_after_the_first_outcome_are_applied_reported_and_undoable(decision):
    record_until_found(decision)
    before = decision.arms
    decision.add("tiny", 0.01)
    assert (decision.verdict.reopened, decision.upcoming().names) == (True, ("tiny",))
    assert decision.arms.low[2] < before.low[1]  # α is split among more arms
    decision.reprice("tiny", 5)
    assert decision.verdict.action == ("mini",)
    decision.reprice("mini", 0.5)
    assert decision.spend == pytest.approx(90)
    decision.retire("mini")
    assert "mini" not in decision.ask_many(200).names
    decision.change(threshold=0.9, confidence=0.99)
    changes = decision.get_summary().post_hoc_changes
    assert [(change.entry_number, change.trial_count) for change in changes] == [
        (entry_number, 300) for entry_number in range(3, 8)
    ]
    assert all(value in changes[-1].note for value in ("0.85", "0.9", "95%", "99%"))
    assert changes[-1].note in repr(decision)
    decision.forget_pending()
    for _ in range(5):
        decision.undo()
    assert decision.arms.equals(before)
    assert format_warnings(decision.get_summary()) == []


def test_invalid_change_leaves_the_decision_unchanged(decision):
    decision.change(threshold=ReferenceArm("large"), subsidy=0.1)
    for call, field in [
        (lambda: decision.retire("large"), "name"),
        (lambda: decision.add("mini", 1), "name"),
        (lambda: decision.change(reward_range=(0, 5)), "reward_range"),
        (lambda: decision.change(threshold=ReferenceArm("huge")), "threshold"),
        (lambda: decision.undo(9), "entry"),
    ]:
        with raises_input_error(field):
            call()
    assert len(decision.log()) == 1
    assert decision.criteria.threshold == ReferenceArm("large")


def test_undo_gives_the_statistics_of_the_remaining_entries(decision):
    expected = Decision.create(None, COSTS, 0.85)
    for trial in range(30):
        decision.tell("nano", trial % 5 / 4)
        if trial != 3:
            expected.tell("nano", trial % 5 / 4)
    assert decision.undo(4).text == "nano: 0.75"
    assert decision.arms.drop(columns="spend").equals(expected.arms.drop(columns="spend"))
    assert (
        decision.get_summary().arms[0].interval_history[:9]
        == expected.get_summary().arms[0].interval_history[:9]
    )
    assert [entry.number for entry in decision.log() if entry.undone] == [4]
    with raises_input_error("entry", "4"):
        decision.undo(4)


def test_batch_covers_several_arms_and_becomes_pending(decision):
    preview = decision.upcoming(100)
    assert decision.get_summary().pending_count == 0
    batch = decision.ask_many(100)
    assert batch == preview
    assert batch.names[0] == "nano"
    assert "mini" in batch.names
    assert "“nano”" in batch.reason
    decision.tell("nano", 1)
    assert decision.get_summary().pending_count == 99
    assert "99 trials" in format_warnings(decision.get_summary())[0]


def test_trials_that_stay_pending_do_not_block_the_verdict():
    decision = Decision.create(None, COSTS, 0.85)
    decision.ask_many(500)
    while decision.verdict.status == "open" and decision.trials < 5000:
        name = decision.ask()
        decision.tell(name, name != "nano")
    assert decision.verdict.action == ("mini",)


def test_the_more_promising_of_two_equal_cost_arms_is_sampled():
    decision = Decision.create(None, {"close": 1, "perfect": 1}, 0.85)
    while decision.verdict.status == "open":
        name = decision.ask()
        decision.tell(name, name == "perfect" or decision.trials % 7 != 0)
    assert decision.verdict.action == ("perfect",)
    assert decision.trials < 150


@pytest.mark.parametrize("max_arms", [1, 2])
def test_serving_matches_the_default_policy(max_arms):
    means, rng = {"nano": 0.2, "mini": 0.97, "large": 0.99}, random.Random(0)
    decision = Decision.create(None, COSTS, 0.55, max_arms=max_arms, goal="serve", margin=0.1)
    learner = Learner(POLICIES[DEFAULT_POLICY], COSTS, Objective(0.55, max_arms=max_arms))
    max_action_size = 0
    for _ in range(400):
        arms = learner.select_action().arm_names
        max_action_size = max(max_action_size, len(arms))
        rewards = {name: float(rng.random() < means[name]) for name in arms}
        for name in arms:
            assert decision.ask() == name
            decision.tell(name, rewards[name])
        learner.update(rewards)
    assert max_action_size == max_arms
    assert decision.upcoming().reason.endswith(".")


def test_first_serving_batch_is_split_evenly():
    names = Decision.create(None, COSTS, 0.85, goal="serve").ask_many(9).names
    assert Counter(names) == dict.fromkeys(COSTS, 3)


@pytest.mark.parametrize("threshold", [0.6, csb.ReferenceArm("nano")])
@pytest.mark.parametrize("initial_count", [0, 200])
def test_failing_arm_is_in_backoff_until_it_runs(threshold, initial_count):
    decision = Decision.create(None, COSTS, threshold, goal="serve")
    decision.tell_tally("nano", initial_count, initial_count)

    def serve_trials(trials, failing_names):
        for _ in range(trials):
            name = decision.ask()
            decision.tell_failure(name) if name in failing_names else decision.tell(name, 0.9)
            yield name

    assert 3 < list(serve_trials(200, {"nano"})).count("nano") < 10
    assert "“nano”" in decision.upcoming().reason
    assert decision.upcoming(50).names.count("nano") <= 1
    assert list(serve_trials(150, ())).count("nano") > 40
    assert len(list(serve_trials(30, COSTS))) == 30  # it still schedules if every arm fails


def test_backoff_is_saved_and_ends_when_its_failures_are_undone(tmp_path):
    with Decision.create(tmp_path / "d.csbd", COSTS, 0.6, goal="serve") as decision:
        decision.record([Outcome("mini", 0.9, 50), Outcome("large", 0.9, 50)])
        decision.record([Outcome("nano", None, 3)])
    with Decision.open(decision.path) as decision:
        assert decision.upcoming().names == ("mini",)
        decision.undo()
        assert decision.upcoming().names == ("nano",)


def test_separate_connections_alternate_the_arms_of_a_served_pair(tmp_path):
    path, outcomes = tmp_path / "d.csbd", [Outcome("nano", 0.3, 900), Outcome("mini", 0.9, 900)]
    costs = {"nano": 1, "mini": 2}
    Decision.create(path, costs, 0.5, max_arms=2, goal="serve", outcomes=outcomes).close()
    for uses_ask in (True, False):
        names = []
        for _ in range(4):
            with Decision.open(path) as decision:
                names.append(decision.ask() if uses_ask else decision.upcoming().names[0])
                decision.tell(names[-1], 0.6)
        assert names == ["mini", "nano"] * 2


def test_concurrent_threads_lose_no_outcome(decision):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: decision.tell(decision.ask(), 0.86), range(60)))
    assert (decision.trials, decision.get_summary().pending_count, len(decision.log())) == (
        60,
        0,
        60,
    )


def test_rehearsal_uses_empirical_distributions_and_marks_untried_arms(decision):
    record_until_found(decision)
    experiment = decision.to_experiment()
    arms = {arm.name: (arm.mean, arm.histogram.count, arm.modified) for arm in experiment.arms}
    assert arms == {
        "nano": (0.5, 100, False),
        "mini": (0.975, 200, False),
        "large": (pytest.approx(0.865), None, True),
    }
    assert experiment.threshold == 0.85
