"""Intervals in every output, for skewed regrets and for constant ones."""

import re
from dataclasses import replace

import numpy as np
import pytest
from factories import create_bernoulli_arm, create_small_experiment, run_experiment
from scipy import stats

import csb_engine as csb
from csb_engine.analysis.estimates import get_final_estimate
from csb_engine.reporting.charts.comparison_charts import (
    build_differences_chart,
    build_tradeoff_chart,
)
from csb_engine.reporting.charts.curve_charts import (
    CurveOptions,
    build_curve_chart,
    get_values_at_round,
)
from csb_engine.reporting.charts.sweep_charts import build_sweep_chart
from csb_engine.reporting.tables.comparison_tables import EXPORT_TABLE_NAMES, build_pairwise_table
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.text.result_text import format_convergence_warning
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import COST_REGRET
from csb_engine.teaching.presentation_text import describe_current_regrets
from csb_engine.utils.formatting import format_interval, format_range


@pytest.fixture(scope="module")
def skewed_study():
    """With a small ``l``, a few runs abandon the optimal arm and have high cost regret."""
    sweeps = (csb.Sweep(("ucb",), l=(4.0, 0.3)),)
    return csb.run(create_small_experiment(sweeps=sweeps, runs=200, threshold=0.5, horizon=500))


@pytest.fixture(scope="module")
def constant_study():
    """Two different settings whose cost regret is the same in each of these few runs."""
    return csb.run(
        create_small_experiment(sweeps=(csb.Sweep(("ucb",), l=(4.0, 8.0)),), horizon=200)
    )


def test_every_output_has_the_same_asymmetric_interval(skewed_study):
    results, row = skewed_study.results, skewed_study.summary.iloc[1]
    regrets = results.run_totals[1]["cost_regret"]
    _, student_high = stats.ttest_1samp(regrets, 0).confidence_interval()
    mean, low, high = row[["cost_regret_mean", "cost_regret_low", "cost_regret_high"]]
    assert 0 <= low < mean < student_high < high
    assert high - mean > 1.1 * (student_high - mean)
    expected = pytest.approx((low, high))
    assert tuple(skewed_study.curves.iloc[-1][["cost_regret_low", "cost_regret_high"]]) == expected
    band = build_curve_chart(COST_REGRET, results, CurveOptions("interval")).marks[1].band
    assert (band[0][-1], band[1][-1]) == expected
    assert tuple(build_tradeoff_chart(results).marks[2].x[:2]) == expected
    assert tuple(build_sweep_chart(COST_REGRET, results, "l").marks[0].y[:2]) == expected
    for markup in ("latex", "markdown"):
        for name in ("regrets", "comparison", "summary"):
            assert format_range(mean, low, high) in skewed_study.table(name, markup)


def test_a_paired_difference_has_an_asymmetric_interval(skewed_study):
    row = skewed_study.differences.iloc[0]
    assert row.high - row.difference > 1.1 * (row.difference - row.low)
    bar = build_differences_chart(COST_REGRET, skewed_study.results, 0).marks[0]
    assert tuple(bar.x[:2]) == pytest.approx((row.low, row.high))
    expected = "+" + format_range(row.difference, row.low, row.high)
    assert build_pairwise_table(skewed_study.results).rows[0][2] == expected


def test_equal_runs_give_no_interval(constant_study):
    results = constant_study.results
    assert np.ptp(results.run_totals["cost_regret"]) == 0
    texts = [constant_study.table(name, "markdown") for name in EXPORT_TABLE_NAMES]
    texts += [
        build_pairwise_table(results).format_aligned(),
        str(get_values_at_round(COST_REGRET, results, 200, set(), "sd")),
    ]
    assert not re.search(r"± 0(?![.\d])|identical", " ".join(texts))
    assert constant_study.summary[["cost_regret_low", "cost_regret_high"]].isna().all(axis=None)
    assert constant_study.differences.iloc[0][["low", "high", "p_value"]].isna().all()
    line = build_curve_chart(COST_REGRET, results, CurveOptions("interval")).marks[0]
    assert np.array_equal(line.band, [line.y, line.y])


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        ((18.2, 12.4, 31.3), "18.2 (12.4 to 31.3)"),
        ((535.9, 347.0, 762.0), "540 (350 to 760)"),
        ((-15.0, -90.0, 4.0), "−15 (−90 to 4)"),
        ((1407.0, 1370.0, 1445.0), "1,407 ± 38"),
        ((208.0, 2.0, 2.0), "208 (2 to 2)"),
        ((2.0, np.nan, np.nan), "2"),
    ],
)
def test_only_a_symmetric_interval_is_written_with_plus_or_minus(estimate, expected):
    assert format_interval(*estimate) == expected


def test_the_hover_readout_matches_the_drawn_band(skewed_study):
    results, labels = skewed_study.results, set()
    for band in ("sd", "interval", "percentiles"):
        line = build_curve_chart(COST_REGRET, results, CurveOptions(band)).marks[1]
        lines = dict(get_values_at_round(COST_REGRET, results, 500, frozenset(), band)[1])
        assert lines[1] == format_range(line.y[-1], line.band[0][-1], line.band[1][-1])
        labels.add(lines[None])
    assert len(labels) == 3
    without_band = dict(get_values_at_round(COST_REGRET, results, 500, frozenset(), "none")[1])
    assert float(without_band[1]) == pytest.approx(
        get_final_estimate(results, 1, COST_REGRET).mean, rel=1e-3
    )


def test_the_default_is_1000_runs_except_for_the_paper(tmp_path):
    (tmp_path / "default.toml").write_text('arms = "movielens-1m"')
    assert csb.load(tmp_path / "default.toml").runs == csb.load("lesson-plans").runs == 1000
    assert csb.load("paper-arms").runs == csb.load("paper-l").runs == 100


@pytest.mark.parametrize(("setting_count", "expected"), [(1, 1000), (30, 300), (200, 100)])
def test_the_default_run_count_keeps_a_large_table_within_the_memory_limit(
    setting_count, expected, tmp_path
):
    rows = "".join(f"arm {index},{index + 1},0.5\n" for index in range(1000))
    (tmp_path / "arms.csv").write_text(f"name,cost,mean\n{rows}")
    values = list(range(1, setting_count + 1))
    (tmp_path / "large.toml").write_text(f'arms = "arms.csv"\n[[settings]]\nl = {values}')
    experiment = SimulationPlan(csb.load(tmp_path / "large.toml")).experiment
    assert experiment.runs == csb.Experiment(experiment.arms, experiment.sweeps).runs == expected


def test_the_summary_file_has_the_cost_of_each_settings_own_optimum():
    summary = csb.run(create_small_experiment(threshold=0.75, horizon=5)).summary
    assert summary["optimal_cost"].tolist() == pytest.approx([0.65, 0.65])
    assert summary["optimal_action_cost"].tolist() == pytest.approx([0.9, 0.65])


def test_the_warning_does_not_call_a_high_cost_regret_low():
    arms = (
        create_bernoulli_arm("Costly", 5.0, 0.5),
        create_bernoulli_arm("Weak", 4.0, 0.1),
        create_bernoulli_arm("Optimal", 1.0, 0.9),
    )
    results = run_experiment(create_small_experiment(arms=arms, horizon=3))
    assert get_final_estimate(results, 0, COST_REGRET).mean > 0
    assert format_convergence_warning(results)
    assert not re.search(r"\blow", format_convergence_warning(results))


def test_the_paper_columns_say_that_the_costs_were_fitted():
    study = csb.run("paper-l")
    table = build_summary_table(study.results)
    tooltips = [column.tooltip for column in table.columns if column.title.startswith("Paper")]
    assert ["fitted" in text for text in (*tooltips, table.note, repr(study))] == [True] * 4


def test_present_qualifies_a_lead_whose_intervals_overlap(skewed_study):
    experiment = skewed_study.results.experiment
    close = run_experiment(replace(experiment, sweeps=(csb.Sweep(("ucb",), l=(0.3, 0.31)),)))
    assert "overlap" in describe_current_regrets(close, 500)
    distant = run_experiment(replace(experiment, sweeps=(csb.Sweep(("ucb",), l=(2.0, 8.0)),)))
    assert "overlap" not in describe_current_regrets(distant, 500)
