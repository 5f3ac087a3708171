"""Comparisons, charts, figures and the report."""

import base64
import html
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from factories import (
    DATA_DIRECTORY,
    create_bernoulli_arm,
    create_small_experiment,
    run_experiment,
    run_partially,
)
from matplotlib.image import imread
from scipy import stats

import csb_engine as csb
from csb_engine.analysis.convergence import find_unconverged_settings
from csb_engine.analysis.intervals import (
    compute_interval_factor,
    compute_mean_interval,
    compute_moments,
)
from csb_engine.reporting.charts.catalogue import build_standard_charts
from csb_engine.reporting.charts.comparison_charts import build_cost_frontier_chart
from csb_engine.reporting.charts.curve_charts import CurveOptions, build_curve_chart
from csb_engine.reporting.charts.model import ChartAxis, ScatterMark
from csb_engine.reporting.charts.sweep_charts import build_sweep_chart, find_swept_parameters
from csb_engine.reporting.charts.ticks import compute_ticks
from csb_engine.reporting.exports.html_report import render_report_html
from csb_engine.reporting.figures.figure_renderer import draw_figure, render_figure
from csb_engine.reporting.figures.page_size import PageSize
from csb_engine.reporting.text.result_text import format_convergence_warning, format_run_extent
from csb_engine.simulation.quantities import COST, REWARD_REGRET
from csb_engine.utils.formatting import format_percent


@pytest.fixture(scope="module")
def paper_study():
    return csb.run("paper-arms")


def get_svg_texts(svg):
    return {
        node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    }


@pytest.mark.parametrize("runs", [2, 3, 4, 10, 100, 10**5])
def test_the_interval_factor_is_students(runs):
    assert compute_interval_factor(runs) == pytest.approx(
        stats.t.ppf(0.975, runs - 1) / runs**0.5, rel=2e-3
    )


def test_only_a_short_horizon_gives_a_convergence_warning():
    results = run_experiment(create_small_experiment(horizon=30))
    unconverged_settings = find_unconverged_settings(results)
    assert unconverged_settings
    for setting_index, fraction in unconverged_settings.items():
        label = results.plan.resolved_settings[setting_index].label
        assert f"{label}: {format_percent(fraction)}" in format_convergence_warning(results)
    assert format_convergence_warning(run_experiment(create_small_experiment(horizon=10**6))) == ""


def test_the_run_extent_marks_partial_results():
    assert (
        format_run_extent(run_partially(create_small_experiment(points=2000), 500))
        == "Partial: 8 runs, 500 of 2,000 rounds"
    )


def test_the_y_range_excludes_the_initial_rounds(paper_study):
    assert paper_study.curves["cost_mean"].max() == 0.97
    for log_x in (False, True):
        low, high = build_curve_chart(COST, paper_study.results, CurveOptions(log_x=log_x)).y.range
        assert 0.45 < low < 0.53 < 0.6 < high < 0.75


def test_bands_are_of_the_chosen_kind(paper_study):
    final_regrets = paper_study.runs["reward_regret"][:100]
    for band, expected in {
        "sd": (
            final_regrets.mean() - final_regrets.std(),
            final_regrets.mean() + final_regrets.std(),
        ),
        "interval": compute_mean_interval(compute_moments(final_regrets.to_numpy())),
        "percentiles": np.quantile(final_regrets, [0.1, 0.9]),
    }.items():
        low, high = (
            build_curve_chart(REWARD_REGRET, paper_study.results, CurveOptions(band)).marks[0].band
        )
        assert (low[-1], high[-1]) == pytest.approx(tuple(expected))


def test_a_sweep_is_plotted_against_its_parameter():
    results = run_experiment(
        create_small_experiment(sweeps=(csb.Sweep(("ucb",), threshold=(0.8, 0.5)),))
    )
    assert list(find_swept_parameters(results.plan)) == ["threshold"]
    chart = build_sweep_chart(REWARD_REGRET, results, "threshold")
    (points,) = (mark for mark in chart.marks if isinstance(mark, ScatterMark))
    assert list(points.x) == [0.5, 0.8]
    assert points.y == pytest.approx(results.run_totals["reward_regret"].mean(axis=1)[::-1])


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (ChartAxis("", (0, 50_000)), ["0", "10k", "20k", "30k", "40k", "50k"]),
        (ChartAxis("", (0.00195, 0.0024)), ["0.0020", "0.0021", "0.0022", "0.0023", "0.0024"]),
        (ChartAxis("", (1, 1e4), log_scale=True), ["1", "10", "100", "1k", "10k"]),
        (ChartAxis("", (0, 2), integer_ticks=True), ["0", "1", "2"]),
    ],
)
def test_tick_labels_suit_the_axis_range(axis, labels):
    assert [text for _, text in compute_ticks(axis, 6)] == labels


def test_a_figure_has_the_requested_size_scale_and_range(paper_study):
    chart = build_curve_chart(
        REWARD_REGRET, paper_study.results, CurveOptions(log_x=True, round_range=(100, 2000))
    )
    assert imread(io.BytesIO(render_figure([chart], "png", PageSize(10.16, 7.62, 100)))).shape[
        :2
    ] == (
        300,
        400,
    )
    assert render_figure([chart], "pdf").startswith(b"%PDF")
    (axes,) = draw_figure([chart]).axes
    assert (axes.get_xscale(), axes.get_xlim(), axes.get_ylim()) == (
        "log",
        (100, 2000),
        chart.y.range,
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"horizon": 1, "runs": 1},
        {"arms": (create_bernoulli_arm("a", 0.0, 1.0),)},
        {"arms": (create_bernoulli_arm("a", 1e90, 0.7), create_bernoulli_arm("b", 1e-90, 0.1))},
    ],
)
def test_degenerate_results_have_finite_axis_ranges(changes):
    charts = build_standard_charts(run_experiment(create_small_experiment(**changes)))
    assert all(
        np.isfinite(axis.range).all() and axis.range[0] < axis.range[1]
        for chart in charts
        for axis in (chart.x, chart.y)
    )
    assert render_figure(charts[:4], "svg")


def test_regrets_of_zero_are_drawn_on_log_axes():
    results = run_experiment(create_small_experiment(threshold=0.1))
    chart = build_curve_chart(REWARD_REGRET, results, CurveOptions(log_x=True, log_y=True))
    assert not any(line.y.any() for line in chart.marks)
    axes = draw_figure([chart]).axes[0]
    assert (axes.get_yscale(), axes.get_ylim()) == ("log", chart.y.range)


@pytest.mark.parametrize("width", [0.05, 1e-8])
def test_a_reference_line_out_of_range_is_omitted_with_its_label(width):
    chart = build_cost_frontier_chart(run_experiment(create_small_experiment()).plan)
    zoomed = replace(chart, x=replace(chart.x, range=(0.65, 0.65 + width)))
    assert render_figure([zoomed], "png").startswith(b"\x89PNG")
    assert [
        "threshold 0.6" in get_svg_texts(render_figure([chart], "svg")) for chart in (chart, zoomed)
    ] == [
        True,
        False,
    ]


def test_long_category_names_are_wrapped_or_abbreviated():
    axis = ChartAxis("", (0, 0), category_names=("Medium with retrieval",))
    assert [compute_ticks(axis, 5, 12, wrap)[0][1] for wrap in (True, False)] == [
        "Medium with\nretrieval",
        "Medium with…",
    ]


def test_names_are_escaped_in_figures_and_the_report():
    arms = csb.read_arms(DATA_DIRECTORY / "tables/names-stay-text.csv").arms
    references = tuple(csb.ReferenceArm(arm.name) for arm in arms[:4])
    sweeps = (csb.Sweep(("ucb",), threshold=references),)
    results = run_experiment(
        create_small_experiment(arms=arms, sweeps=sweeps, title="<script>$title", horizon=50)
    )
    chart = build_curve_chart(COST, results)
    chart = replace(chart, marks=(replace(chart.marks[0], label="_first"), *chart.marks[1:]))
    assert {"_first", "UCB, θ = $x^$’s mean", "UCB, θ = <b>cost<5</b>’s mean"} <= get_svg_texts(
        render_figure([chart], "svg")
    )
    page = render_report_html(results)
    assert "&lt;b&gt;cost&lt;5&lt;/b&gt;" in page
    assert "<b>" not in page
    assert "<script>" not in page


def test_the_paper_presets_reports_embed_the_eight_figures(paper_study):
    pages = render_report_html(paper_study.results), render_report_html(csb.run("paper-l").results)
    assert [re.findall(r"paper’s figure (\d)", page) for page in pages] == [
        list("123456"),
        list("78"),
    ]
    assert all(arm.name in html.unescape(pages[0]) for arm in paper_study.results.experiment.arms)
    sources = re.findall(r'(?:src|href)="([^"]*)"', pages[0])
    assert all(source.startswith("data:") for source in sources)
    assert "Cost each round" in get_svg_texts(base64.b64decode(sources[0].partition(",")[2]))
