import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from decision_helpers import raises_input_error
from frontier_helpers import create_population

import csb_engine as csb
from csb_engine.cli import main
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.replay.exact_answer import ExactAnswer

MANUAL = (Path(__file__).parents[3] / "docs" / "replay.md").read_text("utf-8")
RESULTS = create_population([0.3, 0.9, 0.95], 60).to_frame()[["item", "name", "reward", "cost"]]
PRICES = {"arm 000": 1, "arm 001": 2, "arm 002": 7}


def create_decision(results=RESULTS, costs=None, threshold=0.6, **criteria):
    """Return a decision with ``results``. Without ``costs``, they are measured."""
    outcomes = [
        csb.Outcome(row.name, row.reward, item=row.item, cost=None if costs else row.cost)
        for row in results.itertuples()
    ]
    costs = costs or dict.fromkeys(PRICES)
    return csb.Decision.create(None, costs, threshold, outcomes=outcomes, **criteria)


@pytest.mark.parametrize(
    ("costs", "criteria"),
    [
        (None, {"threshold": 0.6}),
        (PRICES, {"threshold": "best", "subsidy": 0.3}),
        (PRICES, {"threshold": 0.1, "lower_is_better": True, "max_arms": 2}),
    ],
)
def test_a_seed_equals_a_decision_with_that_seed(costs, criteria):
    fractions = []
    replay = create_decision(costs=costs, **criteria).replay(2, fractions.append)
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert replay.full_cost == pytest.approx(600 if costs else RESULTS["cost"].sum())
    assert replay.median_share == pytest.approx(replay.runs["spend"].mean() / replay.full_cost)
    cells = RESULTS.set_index(["name", "item"])
    decision = csb.Decision.create(
        None, costs or dict.fromkeys(PRICES), items=set(RESULTS["item"]), seed=1, **criteria
    )
    while trial := decision.ask_trial():
        reward, cost = cells.loc[trial.name, trial.item]
        decision.tell_trial(trial, reward, None if costs else cost)
    run, verdict = replay.runs.iloc[1], decision.verdict
    assert (run["status"], run["action"]) == (verdict.status, " + ".join(verdict.action))
    assert (run["trials"], run["spend"]) == (decision.trials, pytest.approx(decision.spend))
    assert replay.exact_action == verdict.action


@pytest.mark.parametrize(
    ("criteria", "action", "grade"),
    [
        ({"threshold": 0.5}, "b", "exact"),
        ({"threshold": 0.5}, "c", "within the margin"),
        ({"threshold": 0.5}, "a", "false"),
        ({"threshold": 0.5}, "", "false"),
        ({"threshold": 0.6}, "b", "false"),
        ({"threshold": 0.4}, "c", "costs misordered"),
        ({"threshold": 0.4}, "d", "false"),
        ({"threshold": 0.89}, "", "within the margin"),
        ({"threshold": 0.95}, "", "exact"),
        ({"threshold": "best"}, "d", "exact"),
        ({"threshold": "best"}, "c", "within the margin"),
        ({"threshold": "best", "subsidy": 0.01}, "d", "false"),
        ({"threshold": csb.ReferenceArm("c")}, "d", "within the margin"),
        ({"threshold": 0.35, "max_arms": 2}, "ab", "exact"),
        ({"threshold": 0.3, "lower_is_better": True}, "a", "exact"),
        ({"threshold": 0.3, "lower_is_better": True}, "b", "false"),
    ],
)
def test_a_verdict_is_graded_by_its_claim(criteria, action, grade):
    means, costs = {"a": 0.2, "b": 0.51, "c": 0.895, "d": 0.9}, {"a": 1, "b": 2, "c": 3, "d": 4}
    answer = ExactAnswer(DecisionCriteria(margin=0.02, **criteria), means, costs)
    assert answer.grade_verdict(tuple(action), costs | {"b": 3.5}) == grade


def test_an_unfinished_matrix_is_replayed_on_the_items_that_the_arms_in_use_share():
    decision = create_decision(RESULTS[:-20], PRICES, goal="serve")
    assert decision.replay(1).full_cost == 40 * 10
    decision = create_decision(RESULTS[:-31], PRICES)
    with raises_input_error("items", "arm 002"):
        decision.rehearse()
    decision.retire("arm 002")
    assert decision.rehearse(seed_count=1).full_cost == 60 * 3


def test_free_arms_give_a_share_of_the_trials():
    replay = create_decision(costs=dict.fromkeys(PRICES, 0)).replay(1)
    assert (replay.median_spend, replay.median_share) == (0, replay.runs["trials"][0] / 180)


def test_invalid_input_is_rejected():
    for items in (None, ["x"]):
        with raises_input_error("items"):
            csb.Decision.create(None, PRICES, 0.5, items=items).replay()
    with raises_input_error("cost", "arm 001"):
        create_decision(costs=PRICES | {"arm 001": None}).replay()
    with raises_input_error("seed_count"):
        create_decision().replay(0)
    with raises_input_error("horizon"):
        create_decision().rehearse(horizon=100)


def test_the_manuals_examples_run_and_leave_the_file_unchanged(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    RESULTS.to_csv("results.csv", index=False)
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], namespace)
    replay, content = namespace["replay"], Path("models.csbd").read_bytes()
    capsys.readouterr()
    assert main(shlex.split(re.search(r"\$ csb (.*)", MANUAL)[1])) == 0
    assert capsys.readouterr().out == Path("replay/replay.txt").read_text("utf-8") == f"{replay}\n"
    pd.testing.assert_frame_equal(pd.read_csv("replay/replay.csv"), replay.runs)
    assert Path("replay/replay.png").read_bytes().startswith(b"\x89PNG")
    assert main(["decide", "replay", "models.csbd", "--seeds", "0"]) == 2
    assert main(["decide", "rehearse", "models.csbd"]) == 0
    assert "10 seeds" in capsys.readouterr().out
    assert Path("models.csbd").read_bytes() == content
