"""Paired differences, and the tables that show them."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import create_bernoulli_arm, create_small_experiment, run_experiment, run_partially
from scipy import stats

import csb_engine as csb
from csb_engine.analysis.convergence import classify_final_actions
from csb_engine.analysis.intervals import compute_mean_interval, compute_moments, compute_p_value
from csb_engine.analysis.paired_differences import (
    PairedDifference,
    SignificanceFlag,
    flag_non_significant,
)
from csb_engine.reporting.charts.catalogue import build_standard_charts
from csb_engine.reporting.charts.curve_charts import get_values_at_round
from csb_engine.reporting.exports.html_report import render_report_html
from csb_engine.reporting.tables.comparison_tables import (
    MIXTURE_NOTE,
    build_differences_table,
    build_outcomes_table,
    build_overview_table,
    build_pairwise_table,
)
from csb_engine.reporting.tables.experiment_tables import build_parameters_table
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.text.difference_text import FLAG_LABELS, format_significance_note
from csb_engine.reporting.text.result_text import format_convergence_warning, format_run_extent
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET
from csb_engine.utils.formatting import (
    format_interval,
    format_percent,
    format_range,
    format_with_uncertainty,
)


def create_ucb_sweeps(**values):
    return (csb.Sweep(("ucb",), **values),)


@pytest.fixture(scope="module")
def study():
    sweeps = create_ucb_sweeps(max_arms=(1, 2), threshold=(0.6, 0.8), horizon=(300, 1000))
    return csb.run(
        create_small_experiment(
            sweeps=sweeps + create_ucb_sweeps(l=(0.2,), horizon=(1000,)), runs=12
        )
    )


def get_column_cells(table, title):
    return [row[table.get_rows_with_header()[0].index(title)] for row in table.rows]


def test_intervals_and_p_values_are_those_of_the_paired_differences(study):
    runs = dict(list(study.runs.groupby("setting")))
    tested = study.differences.dropna()
    assert (tested["low"] < tested["high"]).sum() >= 6
    for row in tested.itertuples():
        regrets, baseline_regrets = runs[row.setting][row.quantity], runs[row.against][row.quantity]
        assert row.difference == pytest.approx(regrets.mean() - baseline_regrets.mean())
        if row.low < row.high:
            moments = compute_moments(regrets.to_numpy() - baseline_regrets.to_numpy())
            expected = (*compute_mean_interval(moments), float(compute_p_value(moments)))
            assert row.p_value >= stats.ttest_rel(regrets, baseline_regrets).pvalue * (1 - 1e-6)
            assert (row.low, row.high, row.p_value) == pytest.approx(expected, rel=1e-6, abs=1e-30)


def test_each_pair_with_one_threshold_and_horizon_is_written_once(study, tmp_path):
    study.export(tmp_path)
    exported = pd.read_csv(tmp_path / "differences.csv")
    assert ",".join(exported) == "setting,against,quantity,difference,low,high,p_value"
    assert exported["difference"].tolist() == pytest.approx(list(study.differences["difference"]))
    constraints = study.summary.set_index("setting")[["threshold", "horizon"]].apply(tuple, axis=1)
    labels = list(constraints.index)
    assert [tuple(row) for row in exported[["setting", "against", "quantity"]].to_numpy()] == [
        (setting, baseline_label, quantity)
        for index, setting in enumerate(labels)
        for baseline_label in labels[:index]
        if constraints[setting] == constraints[baseline_label]
        for quantity in ("cost_regret", "reward_regret")
    ]


def test_a_learned_threshold_is_comparable_with_an_equal_known_one():
    sweeps = create_ucb_sweeps() + create_ucb_sweeps(threshold=("best",), subsidy=(1 / 3,))
    assert len(csb.run(create_small_experiment(sweeps=sweeps, horizon=50)).differences) == 2


def test_nothing_is_tested_with_one_setting_one_run_or_equal_runs():
    single_setting = csb.run(
        create_small_experiment(sweeps=create_ucb_sweeps(), horizon=50)
    ).differences
    assert single_setting.shape == (0, 7)
    single_run = csb.run(create_small_experiment(runs=1, horizon=50))
    assert single_run.differences[["low", "high", "p_value"]].isna().all(axis=None)
    assert get_column_cells(build_differences_table(single_run.results, 0), "p") == ["", "one run"]
    duplicate_settings = csb.run(
        create_small_experiment(sweeps=create_ucb_sweeps() + create_ucb_sweeps(), horizon=50)
    )
    assert duplicate_settings.differences["p_value"].isna().all()
    assert build_differences_table(duplicate_settings.results, 0).rows[1][1:3] == ("0", "identical")


def test_the_baseline_policy_is_matched_at_each_threshold_and_horizon(study):
    table = build_differences_table(study.results, 0)
    cell_by_setting = dict(
        zip(
            get_column_cells(table, "Setting"),
            get_column_cells(table, "Reward difference"),
            strict=True,
        )
    )
    assert list(cell_by_setting.values()).count("baseline") == 4
    frame = study.differences.query("quantity == 'reward_regret'")
    for row in frame[frame["against"].isin(list(cell_by_setting)[:4])].itertuples():
        expected = format_interval(row.difference, row.low, row.high)
        assert (
            cell_by_setting[row.setting].lstrip("+").removesuffix(" (all runs equal)") == expected
        )
    # The last setting has one threshold and horizon, so most others have no comparable baseline.
    assert (
        get_column_cells(build_differences_table(study.results, 8), "Reward difference").count("–")
        == 6
    )


def test_holm_correction_flags_each_non_significant_difference():
    def create_differences(*p_values):
        return [
            PairedDifference(index, 0, COST_REGRET, 1.0, 0.0, 2.0, p_value, 9)
            for index, p_value in enumerate(p_values)
        ]

    def get_flags(differences):
        return list(map(flag_non_significant(differences).get, differences))

    one_test = create_differences(0.03, math.nan)
    assert (get_flags(one_test), format_significance_note(one_test)) == ([None, None], "")
    # Holm's levels are 0.05 / 4, / 3, / 2 and / 1, and all tests after the first failure fail.
    four_tests = create_differences(0.04, 0.012, 0.3, 0.016)
    fails_correction = SignificanceFlag.NOT_SIGNIFICANT_AFTER_CORRECTION
    assert get_flags(four_tests) == [fails_correction, None, SignificanceFlag.NOT_SIGNIFICANT, None]
    note = format_significance_note(four_tests)
    assert all(text in note for text in ("4 tests", *FLAG_LABELS.values()))
    assert get_flags(create_differences(0.02, 0.03, 0.04)) == [fails_correction] * 3


def test_the_report_has_every_pair_and_no_ratio(study, monkeypatch):
    monkeypatch.setattr(
        "csb_engine.reporting.exports.html_report.build_standard_charts", lambda *_, **__: []
    )  # for speed
    page = render_report_html(study.results)
    assert len(build_pairwise_table(study.results).rows) == len(study.differences) // 2
    assert all(row[2] in page for row in build_pairwise_table(study.results).rows)
    assert "Holm" in page
    assert "Ratio" not in page


@pytest.mark.parametrize(
    ("mean", "spread", "text"),
    [
        (535.9, 952.0, "540 ± 950"),
        (9.84, 12.6, "10 ± 13"),
        (28_170.3, 27.9, "28,170 ± 28"),
        (2.084, 0.175, "2.08 ± 0.17"),
        (-1.26, 0.996, "−1.3 ± 1.0"),
        (-0.04, 12.0, "0 ± 12"),
        (2.02, 1e-15, "2.02"),
        (2.02, math.nan, "2.02"),
        (1.23456e90, 2.34e87, "1.2346e+90 ± 2.3e+87"),
        (1.23456e-9, 2.34e-11, "1.235e−09 ± 2.3e−11"),
    ],
)
def test_the_mean_is_rounded_to_its_uncertainty(mean, spread, text):
    assert format_with_uncertainty(mean, spread) == text


def test_a_derived_threshold_is_rounded_in_the_parameters_table():
    plan = run_experiment(create_small_experiment(threshold="best", subsidy=1 / 7, horizon=5)).plan
    assert dict(build_parameters_table(plan).rows)["Threshold"].startswith("0.771429 (")


def test_tables_and_the_hover_readout_show_the_same_interval(study):
    results, regrets = study.results, study.results.run_totals[1]["reward_regret"]
    estimate = regrets.mean(), *compute_mean_interval(compute_moments(regrets))
    text = format_interval(*estimate)
    assert build_summary_table(results).rows[1][-1] == text
    assert (
        get_column_cells(build_overview_table(results, 0, COST_REGRET), "Reward regret")[1] == text
    )
    lines = get_values_at_round(REWARD_REGRET, results, 1000, frozenset(), "interval")[1]
    assert dict(lines)[1] == format_range(*estimate)


def test_the_outcomes_table_matches_the_runs_frame(study):
    runs, table = study.runs[:12], build_outcomes_table(study.results)
    assert table.rows[0][2:] == (
        format_percent((runs["final_action"] == "Fair").mean()),
        format_percent((runs["average_reward"] >= 0.6).mean()),
    )


def test_partial_results_are_not_labelled_final():
    results = run_partially(create_small_experiment(), 500)
    titles = [chart.title for chart in build_standard_charts(results)]
    titles += build_outcomes_table(results).get_rows_with_header()[0]
    assert not [text for text in titles if text.startswith(("Final", "Runs ending"))]


def test_the_run_extent_includes_the_range_of_horizons(study):
    assert format_run_extent(study.results) == "12 runs of 300 to 1,000 rounds"


@pytest.mark.parametrize(
    ("max_cost", "threshold"),
    [(4.0, 0.7), (3.0, 0.7)],
    ids=["single optimal arm", "equally optimal pair"],
)
def test_a_mixture_near_any_optimal_mixture_is_classified_as_optimal(max_cost, threshold):
    arms = (
        create_bernoulli_arm("a", 1.0, 0.6),
        create_bernoulli_arm("b", 2.0, 0.7),
        create_bernoulli_arm("c", max_cost, 0.8),
    )
    experiment = create_small_experiment(
        arms=arms, sweeps=create_ucb_sweeps(max_arms=("mix",)), threshold=threshold
    )
    results = run_experiment(replace(experiment, horizon=100_000))
    assert format_convergence_warning(results) == ""
    assert np.mean(classify_final_actions(results, 0)[1]) > 0.8
    assert MIXTURE_NOTE in build_outcomes_table(results).note
    assert "UCB" in format_convergence_warning(run_experiment(replace(experiment, horizon=30)))
