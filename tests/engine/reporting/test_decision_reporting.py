"""What a decision shows and exports of its items, recommendation and measured costs."""

import re

import numpy as np
import orjson
import pandas as pd
import pytest

from csb_engine import Decision, Outcome
from csb_engine.reporting.charts.decision_cost_chart import build_decision_cost_chart
from csb_engine.reporting.charts.label_layout import collect_point_labels
from csb_engine.reporting.charts.model import LineMark, ScatterMark
from csb_engine.reporting.exports.decision_status import build_status_document
from csb_engine.reporting.tables.decision_tables import build_arms_table
from csb_engine.reporting.text import decision_text
from csb_engine.reporting.text.decision_recommendation import format_recommendation
from csb_engine.reporting.text.decision_verdict import format_guarantee, format_headline

ITEMS = [f"q{number}" for number in range(200)]
MEANS_AND_COSTS = {"small": (0.5, 1.0), "medium": (0.89, 2.0), "large": (0.9, 8.0)}
MEASURED = dict.fromkeys(MEANS_AND_COSTS)


def evaluate(name, item):
    mean, cost = MEANS_AND_COSTS[name]
    index = int(item[1:])
    return float(index < mean * len(ITEMS)), cost * (0.5 + index % 2)


def create_finished_matrix(threshold="best", **options):
    outcomes = [
        Outcome(name, reward, item=item, cost=cost)
        for name in MEASURED
        for item in ITEMS
        for reward, cost in [evaluate(name, item)]
    ]
    return Decision.create(None, MEASURED, threshold, outcomes=outcomes, **options)


def run_until_stopped(decision, failing_item_count=0):
    failing_items = decision.items[:failing_item_count]
    while trial := decision.ask_trial():
        reward, cost = evaluate(trial.name, trial.item)
        decision.tell_trial(trial, None if trial.item in failing_items else reward, cost)


def read_status(decision):
    return orjson.loads(orjson.dumps(build_status_document(decision.get_summary())))


@pytest.mark.parametrize(("items", "status"), [(ITEMS, "found"), (None, "open")])
def test_finished_matrix_leads_with_exact_recommendation(items, status):
    decision = create_finished_matrix(subsidy=0.03, items=items)
    summary, document = decision.get_summary(), read_status(decision)
    assert (document["status"], document["scope"]) == (status, decision.verdict.scope)
    assert document["recommendation"]["action"] == ["medium"]
    assert document["full_cost"] == (2200 if items else None)
    assert re.match(r"“medium”.* 3% .* 200 items.* exact", format_headline(summary))
    assert re.search(r"“medium”.*0\.890.* 2 .*75%.*“large”", format_recommendation(summary))
    texts = format_guarantee(summary), decision_text.format_criteria(summary)
    assert ["margin" in text for text in texts] == [items is None] * 2


def test_closest_arm_is_named_when_no_estimate_is_good_enough():
    decision = create_finished_matrix(0.95, items=ITEMS)
    assert read_status(decision)["recommendation"] is None
    assert re.findall("“(.*?)”", format_recommendation(decision.get_summary())) == ["large"]
    assert not re.search(r"0\.95\d", format_guarantee(decision.get_summary()))


def test_unknown_costs_are_shown_as_unknown(tmp_path):
    decision = Decision.create(None, MEASURED, 0.5, items=ITEMS)
    decision.record([Outcome("large", 1, item=item) for item in ITEMS])
    summary = decision.get_summary()
    assert (summary.verdict.status, summary.full_cost) == ("open", None)
    assert {row[1] for row in build_arms_table(summary).rows} == {"unknown"}
    assert "cheaper" not in format_headline(summary)
    assert "“large”" in decision_text.format_warnings(summary)[0]
    assert not re.search(r"\bnan\b|None|costing", repr(decision))
    decision.export(tmp_path)
    assert pd.read_csv(tmp_path / "outcomes.csv")["cost"].isna().all()


def test_pending_trials_warn_only_at_population_scope():
    for items, warning_count in (ITEMS, 0), (None, 1):
        decision = Decision.create(None, MEASURED, 0.8, items=items)
        decision.ask_trials(3)
        assert len(decision_text.format_warnings(decision.get_summary())) == warning_count


def test_blocked_verdict_names_abandoned_items():
    decision = Decision.create(None, {"medium": None}, 0.85, items=ITEMS)
    run_until_stopped(decision, failing_item_count=40)
    document = read_status(decision)
    assert (document["is_blocked"], document["abandoned"]) == (True, 40)
    assert re.search("40 items of “medium”.*retry", document["cautions"][0])
    assert not re.search(r"\d", decision_text.format_remaining_effort(decision.get_summary()))


def test_exported_outcomes_record_back_to_same_verdict_and_spend(tmp_path):
    decision = Decision.create(None, MEASURED, 0.75, items=ITEMS, seed=3)
    run_until_stopped(decision, failing_item_count=1)
    for item in decision.results.query("name == 'small'")["item"]:
        decision.tell("small", 1, item=item, cost=1)  # a repeat of every item, which is no epoch
    assert decision.verdict.action == ("medium",)
    assert decision.get_summary().spend_fraction < 0.5
    decision.export(tmp_path)
    copy = Decision.create(None, MEASURED, 0.75, items=ITEMS, seed=3)
    copy.record_file(tmp_path / "outcomes.csv")
    assert (copy.verdict, copy.spend) == (decision.verdict, pytest.approx(decision.spend))
    columns = ["name", "trials", "mean", "low", "high", "failed", "abandoned"]
    pd.testing.assert_frame_equal(copy.arms[columns], decision.arms[columns])
    verdict_row = pd.read_csv(tmp_path / "verdict.csv").iloc[0]
    assert verdict_row[["scope", "recommendation"]].tolist() == ["item_set", "medium"]

    # Under another order the same outcomes are no sample, and count only as known values.
    reordered = Decision.create(None, MEASURED, 0.75, items=ITEMS, seed=4)
    reordered.record_file(tmp_path / "outcomes.csv")
    assert reordered.verdict.status == "open"


def test_cost_chart_shows_free_and_untried_arms_and_counts_unknown_costs():
    costs = {"free": 0, "small": 0.001, "medium": 0.01, "untried": 1, "unknown": None}
    decision = Decision.create(None, costs, 0.8)
    for name, success_count in ("free", 100), ("small", 158), ("medium", 195):
        decision.tell_tally(name, success_count, 200)
    chart = build_decision_cost_chart(decision.get_summary())
    labels = {label.text: (label.x, label.y) for label in collect_point_labels(chart)}
    assert labels.keys() == costs.keys() - {"unknown"}
    assert "1 arm" in chart.title
    assert chart.x.log_scale
    assert (chart.x.to_data_value(labels["free"][0]), labels["free"][1]) == (0, 0.5)
    markers = {m.label: m for m in chart.marks if isinstance(m, ScatterMark) and m.label}
    assert len({marker.shape for marker in markers.values()}) == len(markers) == 5
    np.testing.assert_allclose(
        [markers["Recommended"].x, markers["Recommended"].y], [[0.01], [0.975]]
    )


def test_only_the_recommended_arm_has_a_solid_interval_with_few_trials():
    decision = Decision.create(None, {"small": 1, "medium": 2, "large": 3}, 0.7)
    for name, success_count, trial_count in (
        ("small", 500, 1000),
        ("medium", 40, 40),
        ("large", 2, 3),
    ):
        decision.tell_tally(name, success_count, trial_count)
    marks = build_decision_cost_chart(decision.get_summary()).marks
    assert {m.x[0] for m in marks if isinstance(m, LineMark) and m.is_faint} == {3}
