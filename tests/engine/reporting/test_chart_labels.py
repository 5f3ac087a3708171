"""Abbreviation of names, the cost axis, and the placement of point labels."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from factories import create_bernoulli_arm, create_small_experiment

import csb_engine as csb
from csb_engine.reporting.charts.abbreviation import abbreviate_names
from csb_engine.reporting.charts.cost_reward_chart import (
    build_initial_cost_reward_chart,
    make_cost_axis,
)
from csb_engine.reporting.charts.decision_cost_chart import build_decision_cost_chart
from csb_engine.reporting.charts.label_layout import (
    PointLabel,
    collect_point_labels,
    find_leader_end,
    position_point_labels,
)
from csb_engine.reporting.charts.model import ChartAxis
from csb_engine.reporting.charts.ticks import compute_ticks
from csb_engine.simulation.plan import SimulationPlan

MODELS = tuple(arm.name for arm in csb.load("julia-llms").arms)


@pytest.mark.parametrize("max_length", [10, 12, 18, 24])
def test_similar_names_keep_their_distinguishing_tokens(max_length):
    texts = dict(zip(MODELS, abbreviate_names(MODELS, max_length), strict=True))
    assert "opus" in texts["claude-3-opus-20240229"]
    assert "sonnet" in texts["claude-3-sonnet-20240229"]
    assert not any("(" in text for text in texts.values())
    rows = compute_ticks(ChartAxis("", (-1, len(MODELS)), category_names=MODELS), 99, max_length)
    assert [text for _, text in rows] == list(texts.values())


def test_random_names_stay_distinct_and_within_max_length():
    rng = random.Random(0)
    for _ in range(300):
        tokens = ["a", "model", "-", " ", "  ", "2024", "1,000", "…", "é", "x" * 30, "\n"]
        names = tuple({"".join(rng.choices(tokens, k=rng.randint(1, 9))) for _ in range(12)})
        max_length = rng.randint(8, 30)
        texts = abbreviate_names(names, max_length)
        assert len(set(texts)) == len(names)
        assert max(map(len, texts)) <= max_length


@pytest.mark.parametrize(
    ("costs", "is_log_scale"),
    [
        ([0.5, 0.9], False),
        ([0.1, 2], False),
        ([0, 1], False),
        ([0, 0], False),
        ([1e-4, 0.04], True),
    ],
)
def test_the_cost_axis_has_no_negative_ticks(costs, is_log_scale):
    axis = make_cost_axis(np.array(costs, float))
    assert axis.log_scale == is_log_scale
    assert axis.range[0] < min(costs) or axis.range[0] == min(costs) == 0
    assert min(value for value, _ in compute_ticks(axis, 200)) >= 0


def test_a_zero_cost_is_drawn_at_the_zero_position_of_a_log_axis():
    arms = (
        create_bernoulli_arm("Free", 0, 0.3),
        create_bernoulli_arm("Cheap", 0.001, 0.7),
        create_bernoulli_arm("Expensive", 5, 0.9),
    )
    chart = build_initial_cost_reward_chart(
        SimulationPlan(replace(create_small_experiment(), arms=arms)), 0, True
    )
    heights = {label.text: label.y for label in collect_point_labels(chart)}
    assert chart.y.log_scale
    assert compute_ticks(chart.y, 20)[0] == (heights["Free"], "0")
    assert [chart.y.to_data_value(heights[arm.name]) for arm in arms] == [0, 0.001, 5]
    assert [label.text for label in collect_point_labels(chart) if label.colour == "alert"] == [
        "Cheap"
    ]  # the optimum


def test_emphasised_labels_are_placed_among_dense_points_without_overlap():
    dense_points = [(x, y) for x in range(0, 200, 8) for y in range(60, 140, 8)]
    points = [(100, 100), (102, 101), (99, 98), (100, 100), *dense_points]
    labels = [PointLabel("", x, y, index < 4, "foreground") for index, (x, y) in enumerate(points)]
    corners = position_point_labels(
        labels, [(x, y, 110, 12) for x, y in points], 9, (0, 0, 200, 200)
    )
    assert all(corners[:4])
    for (x, y), (a, b) in combinations(filter(None, corners), 2):
        assert abs(x - a) >= 110 or abs(y - b) >= 12


def test_a_long_name_loses_its_parentheses_unless_they_distinguish_it():
    names = "wren 2 (2025-01-31) (medium)", "heron (2025-01-31) (low)", "heron (2025-01-31) (high)"
    wren, low, high, short = abbreviate_names((*names, "ibis (new)"), 18)
    assert (wren, short) == ("wren 2", "ibis (new)")
    assert ("low" in low, "high" in high) == (True, True)


def test_every_undecided_arm_is_labelled_in_a_cluster_and_distant_labels_have_leaders():
    names = [f"model {index}" for index in range(24)]
    decision = csb.Decision.create(None, {name: 1 + index for index, name in enumerate(names)}, 0.7)
    for index, name in enumerate(names):
        decision.tell_tally(name, 10 if index < 12 else 70, 100)
    labels = collect_point_labels(build_decision_cost_chart(decision.get_summary()))
    boxes = [(200 + 3 * label.x, 150, 110, 12) for label in labels]
    corners = position_point_labels(labels, boxes, 9, (0, 0, 500, 300))
    placed = {label.text for label, corner in zip(labels, corners, strict=True) if corner}
    assert placed >= set(names[12:])
    for box, corner in zip(boxes, corners, strict=True):
        if corner:
            is_adjacent = abs(corner[1] + 6 - 150) < 12
            assert (find_leader_end(box, corner, 9) is None) == is_adjacent
