"""Items at population scope: each counts once, and shared ones are compared in pairs."""

import pandas as pd
import pytest
from decision_helpers import raises_input_error
from item_helpers import create_item_decision, invent_rewards, list_outcomes

from csb_engine import Decision, Outcome, Question


def get_statuses(decision):
    return [arm.status for arm in decision.get_summary().arms]


def test_repeating_a_matrix_adds_spend_and_no_evidence():
    rewards = invent_rewards({"a": 0.7, "b": 0.8}, 100, 0)
    once, repeated = (create_item_decision(rewards, 0.75, items=None) for _ in range(2))
    once.record(list_outcomes(rewards))
    result = repeated.record(list_outcomes(rewards) * 4)
    assert (result.trials, result.further_attempts) == (200, 600)
    assert repeated.arms.drop(columns="spend").equals(once.arms.drop(columns="spend"))
    assert (repeated.spend, repeated.verdict.scope) == (4 * once.spend, "population")
    assert not repeated.tell("a", 1, item=3)
    assert (repeated.trials, repeated.spend) == (200, 4 * once.spend + 1)


@pytest.mark.parametrize(
    ("attempts", "expected"),
    [
        ([(1, 1), (2, 0), (3, 0), (2, 1), (3, 1)], [1, 0, 0]),  # only the failures were rerun
        ([(1, 1), (2, 0), (1, 0), (2, 0)], [0.5, 0]),  # two epochs
        ([(1, None), (2, 0), (1, 1), (2, 1)], [0.5, 1]),  # one of which failed to run
        ([(1, None), (1, 1), (1, 0), (2, 0)], [1, 0]),
        ([(1, 0), (1, 1)], [0]),
    ],
)
def test_an_item_has_its_first_reward_unless_its_attempts_were_fixed(attempts, expected):
    outcomes = [Outcome("a", reward, item=item) for item, reward in attempts]
    decision = Decision.create(None, {"a": 1}, 0.5, outcomes=outcomes)
    assert list(decision.results["reward"]) == expected
    assert decision.arms["mean"][0] == pytest.approx(sum(expected) / len(expected))
    decision.undo()
    assert (decision.trials, decision.spend, len(decision.results)) == (0, 0, 0)


def test_reruns_that_are_even_by_chance_are_not_taken_for_epochs():
    decision = Decision.create(None, {"a": 1}, 0.5)
    decision.record([Outcome("a", 1, item=1), Outcome("a", 1, item=2)])
    decision.record(Outcome("a", reward, item=item) for reward in (0, 1) for item in (3, 4))
    assert list(decision.results["reward"]) == [1, 1, 0, 0]


def test_a_tally_for_each_item_is_one_outcome(tmp_path):
    (path := tmp_path / "tally.csv").write_text("name,item,successes,trials\na,x,3,4\na,y,1,10\n")
    decision = Decision.create(None, {"a": 1}, 0.5)
    assert decision.record_file(path).trials == 2
    assert (list(decision.results["reward"]), decision.spend) == ([0.75, 0.1], 14)


def test_a_log_with_items_can_be_recorded_as_it_grows(tmp_path):
    rows = [("a", f"q{n}", "math", n % 2, 0.5 + n, n % 3 == 0) for n in range(10)]
    frame = pd.DataFrame(rows, columns=["name", "item", "segment", "reward", "cost", "accepted"])
    decision, path = Decision.create(None, {"a": 1}, 0.5), tmp_path / "log.csv"
    for row_count, expected in ((4, (4, 0)), (10, (6, 4)), (10, (0, 10))):
        frame[:row_count].to_csv(path, index=False)
        result = decision.record_file(path)
        assert (result.trials, result.repeated) == expected
    assert decision.spend == frame["cost"].sum()
    assert decision.results.to_numpy().tolist() == frame.to_numpy().tolist()


def test_shared_items_rule_out_an_arm_that_separate_intervals_cannot():
    rewards = {"a": [float(n < 250) for n in range(500)], "b": [float(n < 300) for n in range(500)]}
    outcomes = list_outcomes(rewards)
    paired, one_by_one, unpaired = (
        create_item_decision(rewards, "best", items=None, subsidy=0.03) for _ in range(3)
    )
    paired.record(outcomes)
    unpaired.record(outcome._replace(item=None) for outcome in outcomes)
    for outcome in reversed(outcomes):
        one_by_one.tell(outcome.name, outcome.reward, item=outcome.item)
    assert get_statuses(paired) == get_statuses(one_by_one) == ["ruled out", "good enough"]
    assert get_statuses(unpaired) == ["undecided", "undecided"]


def test_the_recommendation_is_exact_for_a_finished_matrix_with_an_open_verdict():
    rewards = invent_rewards({"a": 0.6, "b": 0.74, "c": 0.75}, 100, 0)
    decision = create_item_decision(rewards, "best", items=None, subsidy=0.03)
    assert decision.recommendation is None
    decision.record(list_outcomes(rewards)[:-1])
    assert not decision.recommendation.is_exact
    decision.record(list_outcomes(rewards)[-1:])
    recommendation = decision.recommendation
    assert (decision.verdict.status, recommendation.certainty) == ("open", "estimate")
    assert (recommendation.action, recommendation.mean, recommendation.cost) == (("b",), 0.74, 2)
    assert (recommendation.is_exact, recommendation.best_arm) == (True, "c")
    assert recommendation.saving == pytest.approx(1 / 3)
    decision.change(threshold=0.8, subsidy=0)
    assert decision.recommendation is None
    decision.change(threshold=0.3)
    assert (decision.recommendation.action, decision.recommendation.certainty) == (
        ("a",),
        "confirmed",
    )


def test_one_success_does_not_make_an_arm_the_recommendation():
    decision = Decision.create(None, {"a": 1, "b": 2}, 0.1, lower_is_better=True)
    decision.tell_tally("b", 38, 40)
    decision.tell("a", 0)
    assert (decision.recommendation.action, decision.recommendation.mean) == (("b",), 0.05)


def test_a_task_with_many_rows_is_confirmed_as_an_item_or_a_category(tmp_path):
    rows = [f"a,{task},{n % 2}" for task in ("math", "code") for n in range(30)]
    (path := tmp_path / "log.csv").write_text("\n".join(["model,task,correct", *rows]))
    with pytest.raises(Question) as question:
        Decision.create(None, {"a": 1}, 0.5).record_file(path)
    trial_counts = [
        Decision.create(None, {"a": 1}, 0.5).record_file(path, **options).trials
        for options in question.value.choices
    ]
    assert trial_counts == [2, 60]


def test_an_id_that_another_segment_reuses_is_neither_skipped_nor_counted_twice(tmp_path):
    decision, path = Decision.create(None, {"a": 1}, 0.5), tmp_path / "log.csv"
    path.write_text("name,segment,item,reward\na,math,1,0\na,math,2,1\n")
    decision.record_file(path)
    path.write_text(path.read_text() + "a,code,1,1\n")
    with raises_input_error("item", "row 4"):
        decision.record_file(path)
    result = decision.record_file(path, columns={"item": ["segment", "item"]})
    assert (result.trials, result.repeated) == (1, 2)
    assert not decision.record([Outcome("a", 0, item=1, segment="code")]).trials
    assert list(decision.results["item"]) == ["1", "2", "code / 1"]
