"""The default margin, actions that are too close to call, and the scope of a verdict's claim."""

import csv
import random

import pytest
from decision_helpers import get_true_margin, run_in_batches

from csb_engine import Decision, Outcome, ReferenceArm
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.feasibility import FeasibilityTest
from csb_engine.reporting.charts.decision_charts import build_intervals_chart
from csb_engine.reporting.exports.decision_status import build_status_document
from csb_engine.reporting.text.decision_verdict import format_guarantee, format_headline

COSTS = {"cheap": 1, "expensive": 5}
LATENCY = {"threshold": 800, "reward_range": (0, 30_000), "lower_is_better": True}
REFERENCE = {"threshold": ReferenceArm("expensive"), "subsidy": 0.1}


def create_decision(tallies, costs=COSTS, **criteria):
    decision = Decision.create(None, costs, **criteria)
    for name, (successes, trials) in tallies.items():
        decision.tell_tally(name, successes, trials)
    return decision


@pytest.mark.parametrize(
    ("means", "criteria"),
    [
        ({"cheap": 0.015, "expensive": 0.03}, {"threshold": 0.01}),
        ({"cheap": 600, "expensive": 400}, LATENCY),
        ({"cheap": 0.052, "expensive": 0.05}, REFERENCE),
    ],
)
def test_a_good_cheap_arm_wins_near_an_end_of_the_range(means, criteria):
    actions = [
        run_in_batches(means, seed, COSTS, **criteria)[0].verdict.action for seed in range(10)
    ]
    assert actions.count(("cheap",)) >= 9


def test_a_cheap_arm_that_leads_the_reference_arm_is_not_ruled_out():
    decision = create_decision({"expensive": (1000, 20_000), "cheap": (1040, 20_000)}, **REFERENCE)
    assert decision.verdict.status == "open"
    assert decision.get_summary().arms[0].status == "undecided"


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({"threshold": 0.5}, 0.02),
        ({"threshold": 0.85}, 0.015),
        ({"threshold": 0.01}, 0.001),
        ({"threshold": 1e-6}, 1e-7),
        (LATENCY, 80),
        ({"threshold": 0.01, "margin": 0.02}, 0.02),
    ],
)
def test_the_margin_of_a_known_threshold(criteria, expected):
    data = build_status_document(Decision.create(None, COSTS, **criteria).get_summary())
    assert data["criteria"]["margin"] == expected
    assert data["margin_range"] == (expected, expected)


def test_the_margin_bounds_contain_the_true_margin_and_close_on_it():
    rng = random.Random(0)
    for _ in range(2000):
        start, span = rng.choice([(0, 1), (-1, 2), (-30, 30), (5, 10)])
        rule, subsidy = rng.choice(["best", ReferenceArm("a")]), rng.choice([0, 1e-3, 0.03, 0.5, 1])
        criteria = DecisionCriteria(rule, subsidy, (start, start + span))
        feasibility_test = FeasibilityTest(criteria, {"a": 1})
        low, normalised_mean, high = sorted(rng.betavariate(0.4, 0.4) for _ in range(3))
        mean = criteria.denormalise_reward(normalised_mean)
        expected = get_true_margin(criteria, mean - subsidy * abs(mean), mean) / span
        min_margin, max_margin = feasibility_test.get_margin_bounds([low], [high])
        assert 0 < min_margin <= expected + 1e-12
        assert expected <= max_margin + 1e-12
        exact_bounds = feasibility_test.get_margin_bounds([normalised_mean], [normalised_mean])
        assert exact_bounds == pytest.approx((expected, expected))


@pytest.mark.parametrize("mean", [0, 0.5, 1])
@pytest.mark.parametrize("subsidy", [0, 0.1])
@pytest.mark.parametrize("threshold", ["best", ReferenceArm("expensive")])
def test_ties_end_under_a_learned_threshold(threshold, subsidy, mean):
    means = dict.fromkeys(COSTS, mean)
    decision, is_correct = run_in_batches(means, 0, threshold=threshold, subsidy=subsidy)
    assert (decision.verdict.status, is_correct) == ("found", True)


def test_every_output_states_the_upper_bound_of_a_learned_margin(tmp_path):
    decision = create_decision({"expensive": (1000, 20_000), "cheap": (200, 20_000)}, **REFERENCE)
    summary = decision.get_summary()
    min_margin, max_margin = summary.margin_range
    assert 0.002 < min_margin < 0.0025 < max_margin < 0.003
    assert f"plus {max_margin:g}." in format_guarantee(summary)
    assert build_status_document(summary)["criteria"]["margin"] == max_margin
    decision.export(tmp_path)
    (row,) = csv.DictReader((tmp_path / "verdict.csv").read_text("utf-8-sig").splitlines())
    assert float(row["margin"]) == max_margin


def test_the_remaining_trials_follow_the_learned_margin():
    tallies = {"expensive": (1000, 20_000), "cheap": (925, 20_000)}
    automatic = create_decision(tallies, **REFERENCE).remaining.trials
    fixed = create_decision(tallies, margin=0.0025, **REFERENCE).remaining.trials
    assert automatic == pytest.approx(fixed, rel=0.2)


@pytest.mark.parametrize(
    ("expensive_tally", "status"), [((90, 100), "found"), ((10, 100), "none"), ((6, 10), "open")]
)
def test_an_arm_whose_estimate_reaches_the_threshold_is_named(expensive_tally, status, tmp_path):
    decision = create_decision(
        {"cheap": (25_000, 50_000), "expensive": expensive_tally}, threshold=0.5
    )
    summary = decision.get_summary()
    assert (decision.verdict.status, summary.arms[0].status) == (status, "too close to call")
    assert build_status_document(summary)["too_close_to_call"] == (("cheap",),)
    assert "“cheap”" in format_headline(summary)
    labels = [getattr(mark, "label", "") for mark in build_intervals_chart(summary).marks]
    assert "Too close to call" in labels
    decision.export(tmp_path)
    assert format_headline(summary) in (tmp_path / "report.html").read_text("utf-8")
    (row,) = csv.DictReader((tmp_path / "verdict.csv").read_text("utf-8-sig").splitlines())
    assert row["too_close_to_call"] == "cheap"
    decision.tell("cheap", 0)
    summary = decision.get_summary()
    assert (summary.arms[0].status, summary.too_close_to_call) == ("ruled out", ())


def test_a_mix_whose_estimate_reaches_the_threshold_is_named():
    tallies = {"cheap": (20_000, 50_000), "expensive": (30_050, 50_000)}
    summary = create_decision(tallies, threshold=0.5, max_arms=2).get_summary()
    assert (summary.verdict.action, summary.too_close_to_call) == (
        ("expensive",),
        (("cheap", "expensive"),),
    )


def test_too_close_to_call_is_mirrored_and_uses_the_estimate_of_a_learned_threshold():
    outcomes = [Outcome("cheap", 0.499, 5000), Outcome("expensive", 0.5, 5000)]
    for lower_is_better, expected in ((True, (("cheap",),)), (False, ())):
        summary = Decision.create(
            None,
            COSTS,
            ReferenceArm("expensive"),
            lower_is_better=lower_is_better,
            outcomes=outcomes,
        ).get_summary()
        assert (summary.verdict.action, summary.too_close_to_call) == (("expensive",), expected)


@pytest.mark.parametrize(("successes", "status"), [(90, "found"), (10, "none"), (55, "open")])
def test_a_claim_excludes_retired_arms(successes, status):
    decision = create_decision(
        {"cheap": (6000, 10_000), "expensive": (successes, 100)}, threshold=0.55
    )
    assert "in use" not in format_guarantee(decision.get_summary())
    decision.retire("cheap")
    summary = decision.get_summary()
    assert summary.verdict.status == status
    assert "in use" in format_headline(summary)
    assert "in use" in format_guarantee(summary)
    assert "“cheap”" in format_guarantee(summary)
