"""``compute_frontier`` on incomplete, unusual and item-less sources."""

import numpy as np
import pandas as pd
import pytest
from frontier_helpers import create_population

import csb_engine as csb


@pytest.fixture
def frame():
    return create_population([0.5, 0.7, 0.9], 200, segment_count=2, interaction=1).to_frame()


def get_row(frontier, kind):
    return frontier.table.set_index("strategy").loc[kind]


def list_kinds(source, threshold=0.6, **options):
    return csb.compute_frontier(source, threshold, **options).table["strategy"].tolist()


def test_each_kind_is_offered_only_with_its_input(frame):
    unchecked = frame.drop(columns="accepted")
    assert list_kinds(unchecked) == list_kinds(frame, check="none") == ["single", "mix", "routing"]
    assert list_kinds(unchecked.drop(columns="segment"), check="reward")[2:] == ["cascade"]
    assert list_kinds(frame.assign(segment=frame["item"]))[2:] == ["cascade"]
    assert list_kinds(frame.drop(columns="item")) == ["single", "mix"]
    assert list_kinds(frame[frame["item"] < "q000003"]) == ["single", "mix"]
    assert list_kinds(frame[frame["name"] == "arm 001"]) == ["single"]


def test_the_order_of_rows_has_no_effect(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    expected = csb.compute_frontier(frame, 0.7).table
    pd.testing.assert_frame_equal(csb.compute_frontier(shuffled, 0.7).table, expected)


def test_lower_is_better_on_another_range_mirrors_the_result(frame):
    expected = csb.compute_frontier(frame, 0.7, check="reward")
    losses = frame.assign(reward=30 - 40 * frame["reward"])
    options = {"lower_is_better": True, "reward_range": (-10, 30), "check": "reward"}
    actual = csb.compute_frontier(losses, 30 - 40 * 0.7, **options)
    assert actual.strategies == expected.strategies
    for column, mirrored in (("held_out_mean",) * 2, ("held_out_high", "held_out_low")):
        assert actual.table[column].tolist() == pytest.approx(30 - 40 * expected.table[mirrored])
    assert actual.with_threshold("best", 0.5).threshold == pytest.approx(-6 + 3)


def test_a_passing_reward_accepts_graded_answers(frame):
    graded = frame.assign(reward=0.8 * frame["reward"])
    strict, lenient = (
        get_row(csb.compute_frontier(graded, 0.1, check="reward", **options), "cascade")
        for options in ({}, {"passing_reward": 0.8})
    )
    assert lenient["mean"] > strict["mean"]
    assert lenient["cost"] < 0.7 * strict["cost"]


def test_a_free_arm_is_mixed_and_plotted(frame):
    frame.loc[frame["name"] == "arm 000", "cost"] = 0
    frontier = csb.compute_frontier(frame, 0.5)
    assert set(frontier.strategies["mix"].weights) == {"arm 000", "arm 001"}
    assert get_row(frontier.with_threshold(0.1), "single")[["cost", "is_recommended"]].tolist() == [
        0,
        True,
    ]
    assert frontier.draw_figure().axes[0].get_xlim()[1] < 2


def test_an_arm_that_lacks_the_hard_items_is_not_flattered():
    frame = create_population([0.6, 0.8, 0.9], 400, correlation=0.8, has_check=False).to_frame()
    frontier = csb.compute_frontier(
        frame[(frame["name"] != "arm 000") | (frame["reward"] == 1)], 0.5
    )
    assert get_row(frontier, "single")[["description", "mean"]].tolist() == ["arm 000", 0.6]


def test_a_lucky_arm_with_few_items_hides_no_other(frame):
    lucky = frame[frame["name"] == "arm 000"].head(2).assign(name="lucky", reward=1.0, cost=1e-4)
    frontier = csb.compute_frontier(pd.concat([frame, lucky]), 0.75)
    assert frontier.strategies["single"].arm_names == ("arm 002",)
    assert "lucky" not in frontier.strategies["routing"].arm_names
    assert any("lucky" in note for note in frontier.notes)


def test_arms_use_their_own_items_where_some_are_missing_at_random(frame):
    frame = frame[np.random.default_rng(0).random(len(frame)) > 0.15]
    expected = frame[frame["name"] == "arm 002"][["cost", "reward"]].mean().tolist()
    row = get_row(csb.compute_frontier(frame, 0.75), "single")
    assert row[["cost", "mean"]].tolist() == pytest.approx(expected)


def test_tiny_segments_share_a_rule_and_the_default_mix_keeps_the_mean(frame):
    frame.loc[frame["item"] < "q000004", "segment"] = frame["item"]
    frontier = csb.compute_frontier(frame, 0.7)
    strategy, means = frontier.strategies["routing"], frame.groupby("name")["reward"].mean()
    assert strategy.segment_weights["q000000"] == strategy.segment_weights["q000003"]
    default_mean = sum(weight * means[name] for name, weight in strategy.weights.items())
    assert default_mean == pytest.approx(get_row(frontier, "routing")["mean"])


def test_rerunning_the_failures_changes_nothing(frame):
    reruns = frame[frame["reward"] == 0].assign(reward=1.0)
    actual = csb.compute_frontier(pd.concat([frame, reruns]), 0.7)
    assert actual.table.equals(csb.compute_frontier(frame, 0.7).table)


def test_item_ids_may_restart_in_each_segment(frame):
    numbered = frame.assign(item=frame.groupby(["name", "segment"]).cumcount())
    assert get_row(csb.compute_frontier(numbered, 0.75), "single")["mean"] == 0.9


def test_tallies_give_slack_and_bare_means_are_exact():
    arms = pd.DataFrame({"name": ["a", "b", "c"], "cost": [1, 5, 7], "mean": [0.7, 0.82, 0.95]})
    exact = csb.compute_frontier(arms, 0.8)
    assert exact.recommended.weights == pytest.approx({"a": 0.6, "c": 0.4})
    assert exact.table["held_out_low"].isna().all()
    assert exact.with_threshold(0.96).recommended is None
    costs = [
        get_row(csb.compute_frontier(arms.assign(trials=count), 0.8), "mix")["cost"]
        for count in (200, 10**10)
    ]
    assert costs[0] > 4
    assert 3.4 < costs[1] < 3.45


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"threshold": None}, "threshold"),
        ({"threshold": 85}, "threshold"),
        ({"threshold": float("nan")}, "threshold"),
        ({"threshold": "average"}, "threshold"),
        ({"threshold": csb.ReferenceArm("other")}, "threshold"),
        ({"subsidy": 0.1}, "subsidy"),
        ({"confidence": 1}, "confidence"),
        ({"check": "tests"}, "check"),
        ({"check_cost": -1}, "check_cost"),
        ({"passing_reward": 0.5}, "passing_reward"),
        ({"check": "reward", "passing_reward": 2}, "passing_reward"),
    ],
)
def test_an_invalid_option_is_named(frame, options, field):
    with pytest.raises(csb.InputError) as error:
        csb.compute_frontier(frame.head(30), **{"threshold": 0.5, **options})
    assert error.value.field == field


def test_arms_without_costs_are_left_out(frame):
    frame.loc[frame["name"] == "arm 000", "cost"] = np.nan
    assert csb.compute_frontier(frame, 0.1).recommended.arm_names == ("arm 001",)
    with pytest.raises(csb.InputError) as error:
        csb.compute_frontier(frame.drop(columns="cost"), 0.5)
    assert error.value.field == "source"


def test_a_decision_without_items_gives_its_criteria_and_its_arms_in_use():
    costs = {"a": 1, "b": 5, "retired": 0.1, "untried": 0.2}
    decision = csb.Decision.create(None, costs, 0.2, confidence=0.9, lower_is_better=True)
    for name, success_count in (("a", 700), ("b", 950), ("retired", 1000)):
        decision.tell_tally(name, success_count, 1000)
    decision.retire("retired")
    frontier = csb.compute_frontier(decision)
    assert frontier.table.equals(csb.compute_frontier(decision, 0.2, confidence=0.9).table)
    assert set(frontier.recommended.weights) == {"a", "b"}
    assert 0.19 < get_row(frontier, "mix")["held_out_high"] <= 0.2


def test_a_decision_with_items_matches_its_table_and_reports_its_frontier(frame, tmp_path):
    costs = {**dict.fromkeys(frame["name"]), "untried": 1}
    decision = csb.Decision.create(None, costs, "best", subsidy=0.2)
    decision.record(
        csb.Outcome(r.name, r.reward, 1, None, r.item, r.cost, r.segment, bool(r.accepted))
        for r in frame.itertuples()
    )
    frontier = csb.compute_frontier(decision)
    pd.testing.assert_frame_equal(
        frontier.table, csb.compute_frontier(frame, "best", subsidy=0.2).table
    )
    decision.export(tmp_path)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert frontier.headline in report
    assert "<img" in report.partition(frontier.headline)[2]


def test_a_fixed_number_of_attempts_is_averaged():
    tallies = pd.DataFrame({"item": range(30), "name": "a", "cost": 1, "successes": 3, "trials": 4})
    assert csb.compute_frontier(tallies, 0.3).table["mean"].tolist() == [0.75]
