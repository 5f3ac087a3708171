"""The replay's descriptions and charts match the simulated action in every round."""

import re

import numpy as np
import pytest
from factories import BERNOULLI_ARMS, create_bernoulli_arm, create_small_experiment, run_experiment
from reference_policies import sort_actions_by_cost

import csb_engine as csb
from csb_engine.reporting.charts.cost_reward_chart import build_cost_reward_chart
from csb_engine.reporting.charts.model import RectangleMark, ReferenceLine, ScatterMark
from csb_engine.reporting.charts.replay_charts import build_estimates_chart, build_timeline_chart
from csb_engine.reporting.text.round_description import describe_round
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import RunReplay
from csb_engine.utils.formatting import format_number

ARMS = (
    *BERNOULLI_ARMS,
    create_bernoulli_arm("Poor", 0.2, 0.3),
    create_bernoulli_arm("Dear", 0.7, 0.7),
)


def create_replay(policy, max_arms=1, **changes):
    experiment = create_small_experiment(
        arms=ARMS, sweeps=(csb.Sweep((policy,), (max_arms,)),), **changes
    )
    replay = RunReplay(SimulationPlan(experiment), 0)
    replay.advance_to(experiment.horizon)
    return replay


def read_chart_marks(chart):
    """Return the scores by name, the highlighted names and the threshold that ``chart`` shows."""
    names, marks = chart.y.category_names, chart.marks
    ticks = [mark for mark in marks if isinstance(mark, ScatterMark) and mark.shape == "tick"]
    scores = {names[int(row)]: x for mark in ticks for x, row in zip(mark.x, mark.y, strict=True)}
    highlighted_names = {
        names[int(row + 0.5)]
        for mark in marks
        if isinstance(mark, RectangleMark)
        for row in mark.bottom
    }
    return (
        scores,
        highlighted_names,
        [mark.value for mark in marks if isinstance(mark, ReferenceLine)][-1],
    )


@pytest.mark.parametrize(
    ("policy", "max_arms", "changes"),
    [
        ("ucb", 3, {}),
        ("eager", 2, {"threshold": "best", "subsidy": 0.2}),
        ("thompson", 2, {"threshold": 0.9}),
        ("etc", 1, {"threshold": csb.ReferenceArm("Good"), "subsidy": 0.1, "horizon": 1500}),
    ],
)
def test_description_and_chart_match_the_action_in_every_round(policy, max_arms, changes):
    changes = {"horizon": 600, "runs": 1, "points": 1500} | changes
    replay = create_replay(policy, max_arms, **changes)
    environment, explained_count = replay.resolved_setting.environment, 0
    costs = csb.Study(run_experiment(replay.plan.experiment)).curves["cost_mean"]
    order = [
        [environment.arm_names[arm] for arm in action]
        for action in sort_actions_by_cost(environment.costs.tolist(), max_arms)
    ]
    costs_by_name = dict(zip(environment.arm_names, environment.costs, strict=True))
    for round_number, cost in enumerate(costs, 1):
        frame = replay.get_frame(round_number)
        text, (scores, highlighted_names, threshold) = (
            describe_round(frame),
            read_chart_marks(build_estimates_chart(replay, frame, False))
            if round_number > frame.learner_snapshot.config.initial_exploration_rounds
            else (None,) * 3,
        )
        assert frame.action.cost == pytest.approx(cost)
        assert text.startswith(
            f"Round {round_number:,}: played {frame.action} "
            f"(cost {format_number(frame.action.cost)}) and drew "
        )
        if scores is None:
            assert "in turn" in text
            continue
        if "to learn how high the threshold is" in text:
            assert (policy, highlighted_names) == ("eager", set(frame.action.arm_names))
            (arm,) = frame.learner_snapshot.action_arms
            assert (
                frame.learner_snapshot.pull_counts[arm]
                <= 9 / 8 * np.delete(frame.learner_snapshot.pull_counts, arm).max()
            )
            continue
        feasible_actions = [
            action
            for action in order
            if np.mean([scores[name] for name in action]) >= threshold - 1e-12
        ]
        chosen = feasible_actions[0] if feasible_actions else [max(scores, key=scores.get)]
        assert set(chosen) == highlighted_names == set(frame.action.arm_names)
        assert format_number(np.mean([scores[name] for name in chosen])) in text
        assert f"reaches {format_number(threshold)}" in text
        assert ("No action" in text) == (not feasible_actions)
        if feasible_actions:
            cheaper = sum(
                np.mean([costs_by_name[name] for name in action]) < cost - 1e-9 for action in order
            )
            match = re.search(r"(nothing) is cheaper|the (one|\d+) cheaper", text)
            assert {"nothing": 0, "one": 1}.get(
                match[1] or match[2], match[2] and match[2].isdigit() and int(match[2])
            ) == cheaper
            explained_count += 1
    assert explained_count > 100


def test_mixture_description_names_the_sampled_arm():
    replay, pull_count, expected = create_replay("ucb", "mix"), 0, 0.0
    for round_number in range(1, 2000):
        frame = replay.get_frame(round_number)
        if frame.action.weights:
            (arm,) = np.flatnonzero(
                replay.get_frame(round_number + 1).learner_snapshot.pull_counts
                - frame.learner_snapshot.pull_counts
            )
            assert f"{frame.learner_snapshot.arm_names[arm]} was drawn" in describe_round(frame)
            assert frame.learner_snapshot.scores[
                frame.learner_snapshot.action_arms
            ] @ frame.action.weights == pytest.approx(0.6)
            pull_count, expected = (
                pull_count + (arm == frame.learner_snapshot.action_arms[0]),
                expected + frame.action.weights[0],
            )
    assert expected > 500
    assert pull_count == pytest.approx(expected, abs=4 * 2000**0.5 / 2)


def test_pairwise_elimination_names_its_phases():
    replay = create_replay("pe", threshold="best", subsidy=0.4, horizon=20_000)
    texts = [describe_round(replay.get_frame(round_number)) for round_number in (1, 20_000)]
    assert "one of 5 arms that could still be the best" in texts[0]
    assert "played Fair (cost 0.4)" in texts[1]
    assert "threshold set by Good" in texts[1]


def test_changes_of_action_and_the_timeline_follow_the_frames():
    replay = create_replay("ucb", 2, horizon=400)
    frames = [replay.get_frame(round_number) for round_number in range(1, 401)]
    changes = [b.round for a, b in zip(frames, frames[1:], strict=False) if a.action != b.action]  # noqa: RUF007
    assert [replay.find_action_change(round_number) for round_number in [1, *changes]] == [
        *changes,
        None,
    ]
    assert replay.find_action_change(changes[-1], -1) == changes[-1] - 1
    (shading,) = build_timeline_chart(replay, frames[99]).marks
    assert shading.intensities.T.tolist() == [
        [arm in f.learner_snapshot.action_arms for arm in f.learner_snapshot.arms_by_cost]
        for f in frames[:100]
    ]


def test_late_rounds_are_shown_at_the_recorded_ones():
    replay = create_replay("ucb", horizon=10**9)
    frame = replay.get_frame(123_456_789)
    assert frame.round in replay.plan.recorded_rounds
    assert frame.learner_snapshot.pull_counts.sum() == frame.round - 1
    assert replay.offset_round(frame.round, 1) > 123_456_789 > frame.round
    assert build_timeline_chart(replay, frame).marks[0].intensities.sum(axis=0) == pytest.approx(1)


def test_charts_omit_hidden_ground_truth():
    replay = create_replay("ucb", threshold="best", subsidy=0.2)
    frame = replay.get_frame(100)
    for show_ground_truth in (True, False):
        marks = (
            build_estimates_chart(replay, frame, show_ground_truth).marks
            + build_cost_reward_chart(replay, frame, show_ground_truth).marks
        )
        labels = {mark.label for mark in marks}
        assert (
            bool(labels & {"True mean", "Optimum", "Feasible", "true threshold"})
            == show_ground_truth
        )
