"""Figures and tables for publication."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from factories import create_small_experiment, run_experiment
from matplotlib.image import imread
from matplotlib.text import Text

import csb_engine as csb
from csb_engine.cli import main
from csb_engine.reporting.charts.curve_charts import CurveOptions, build_curve_chart
from csb_engine.reporting.tables.markup import format_latex_table, format_markdown_table
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.simulation.quantities import COST, COST_REGRET, RECEIVED_REWARD

SPECIAL_CHARACTERS = r"[a_b] 5% & $x^2$ #1 {~} \relax <θ|*> --"


@pytest.fixture(scope="module")
def six_policy_study():
    known_threshold_sweep = csb.Sweep(("ucb", "adaptive", "hoeffding", "thompson", "etc"))
    learned_threshold_sweep = csb.Sweep(("pe",), threshold=("best",), subsidy=(1 / 3,))
    return csb.run(
        create_small_experiment(
            sweeps=(known_threshold_sweep, learned_threshold_sweep), horizon=600
        )
    )


def get_figure_texts(figure):
    return {text.get_text() for text in figure.findobj(Text)}


def save_to_bytes(figure, file_format):
    stream = io.BytesIO()
    figure.savefig(stream, format=file_format)
    return stream.getvalue()


def test_a_one_column_figure_fits_the_axes_and_six_legend_entries(six_policy_study):
    for figure_options, min_height_cm in (({}, 2.4), ({"title": False, "footnote": False}, 3.2)):
        figure = six_policy_study.figure("reward_regret", width=8.9, height=5.5, **figure_options)
        assert figure.get_size_inches() * 2.54 == pytest.approx([8.9, 5.5])
        assert figure.axes[0].get_position().height * 5.5 > min_height_cm
        legend = figure.legends[0].get_window_extent()
        assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1


def test_coincident_curves_have_distinct_dashes_and_markers():
    duplicate_study = csb.run(
        create_small_experiment(sweeps=(csb.Sweep(("ucb",)),) * 6, horizon=200)
    )
    lines = duplicate_study.figure("reward_regret").axes[0].lines
    curves, markers = lines[:6], lines[6:]
    assert len({str(curve._unscaled_dash_pattern) for curve in curves}) == 6
    assert len({marker.get_marker() for marker in markers}) == 6
    assert np.diff(np.sort([marker.get_xdata() for marker in markers], axis=None)).min() > 5


def test_the_title_footnote_and_labels_options_change_the_text(six_policy_study):
    assert {
        "Cumulative reward regret",
        "UCB",
        "PE, θ = 66.7% of the best mean",
    } <= get_figure_texts(six_policy_study.figure("reward_regret"))
    labels = {"UCB": "$Ours_1$", "θ = 66.7% of the best mean": "", "Round": "t"}
    texts = get_figure_texts(
        six_policy_study.figure("reward_regret", title=False, footnote=False, labels=labels)
    )
    assert {"$Ours_1$", "PE", "t"} <= texts
    assert not [text for text in texts if "Cumulative" in text or "runs" in text or "UCB" in text]
    assert "ETC" not in get_figure_texts(six_policy_study.figure("reward_regret", hide=["etc"]))


@pytest.mark.parametrize(
    ("name", "options", "field", "values"),
    [
        ("cost", {"labels": {"UBC": "Ours"}}, "labels", "“UBC”.*“UCB”"),
        ("cost", {"labels": {"UCB": 17}}, "labels", "“UCB”.*17"),
        ("cost", {"hide": ["Tompson"]}, "hide", "“Tompson”.*“Thompson”"),
        ("cost", {"against": "Tompson"}, "against", "“Tompson”.*“Thompson”"),
        ("cost", {"band": "wide"}, "band", "interval.*“wide”"),
        ("cost", {"height": 3}, "height", "4.*100.*3"),
        ("cost", {"width": 101}, "width", "4.*100.*101"),
        ("reward_regret_by_horizon", {}, "name", "“reward_regret_by_horizon”.*horizons"),
    ],
)
def test_an_invalid_option_is_reported_with_its_field_and_value(
    six_policy_study, name, options, field, values
):
    with pytest.raises(csb.InputError, match=values) as error:
        six_policy_study.figure(name, **options)
    assert error.value.field == field


def test_bands_are_clipped_to_the_attainable_range(six_policy_study):
    for quantity, attainable_range in ((RECEIVED_REWARD, (0, 1)), (COST, (0.1, 0.9))):
        edges = np.hstack(
            [mark.band for mark in build_curve_chart(quantity, six_policy_study.results).marks[:6]]
        )
        assert (edges.min(), edges.max()) == pytest.approx(attainable_range)
    assert (
        min(
            line.band[0].min()
            for line in build_curve_chart(COST_REGRET, six_policy_study.results).marks
        )
        == 0
    )


def test_a_long_round_robin_is_averaged_unless_zoomed():
    results = run_experiment(create_small_experiment(sweeps=(csb.Sweep(("etc",)),)))
    chart = build_curve_chart(COST, results)
    line = chart.marks[0]
    assert line.y[line.x < 1000] == pytest.approx((0.1 + 0.4 + 0.9) / 3)
    assert "averaged" in chart.caption
    zoomed_line = build_curve_chart(COST, results, CurveOptions(round_range=(1, 7))).marks[0]
    assert zoomed_line.y[:4] == pytest.approx([0.1, 0.4, 0.9, 0.1])


def test_figures_ignore_and_preserve_the_users_rc_params(six_policy_study):
    expected = save_to_bytes(six_policy_study.figure("cost"), "png")
    user_settings = {
        "savefig.dpi": 100,
        "savefig.bbox": "tight",
        "text.color": "w",
        "axes.facecolor": "k",
    }
    with mpl.rc_context(user_settings | {"pdf.fonttype": 3}):
        figure = six_policy_study.figure("cost")
        assert save_to_bytes(figure, "png") == expected
        assert b"/Type3" not in save_to_bytes(figure, "pdf")
        assert (mpl.rcParams["savefig.dpi"], mpl.rcParams["pdf.fonttype"]) == (100, 3)
    assert imread(io.BytesIO(expected)).shape[1] == 1051


def test_mplbackend_is_preserved_and_need_not_be_installed():
    script = (
        "import csb_engine.reporting.figures, matplotlib, os;"
        "print(os.environ['MPLBACKEND'], matplotlib.rcParams._get('backend') == 'pdf')"
    )
    for backend in ("module://matplotlib_inline.backend_inline", "pdf"):
        environment = os.environ | {"MPLBACKEND": backend}
        root = Path(csb.__file__).parents[1]
        process = subprocess.run(
            [sys.executable, "-c", script],
            env=environment,
            cwd=root,
            capture_output=True,
            text=True,
        )
        assert process.stdout.split() == [backend, str(backend == "pdf")], process.stderr


def test_names_are_escaped_in_latex_and_markdown():
    table = TextTable(
        (TableColumn("Setting", is_numeric=False), TableColumn("Regret")),
        ((SPECIAL_CHARACTERS, "−1.5 ± 0.3"), ("two\nlines", "baseline")),
    )
    assert format_latex_table(table).splitlines()[1:-2] == [
        r"\begin{tabular}{@{}lr@{${}\pm{}$}l@{}}",
        r"\toprule",
        r"Setting & \multicolumn{2}{c}{Regret} \\",
        r"\midrule",
        r"{[}a\_b{]} 5\% \& \$x\textasciicircum{}2\$ \#1 \{\textasciitilde{}\} "
        r"\textbackslash{}relax $<$$\theta$$|${*}$>$ -{}- & $-$1.5 & 0.3 \\",
        r"two lines & \multicolumn{2}{c}{baseline} \\",
    ]
    assert format_markdown_table(table).splitlines() == [
        "| Setting | Regret |",
        "| :--- | ---: |",
        r"| \[a\_b\] 5% \& \$x^2\$ #1 {\~} \\relax \<θ\|\*> -- | −1.5 ± 0.3 |",
        "| two lines | baseline |",
    ]


def test_a_table_takes_a_baseline_and_labels(six_policy_study):
    text = six_policy_study.table(
        "differences", "markdown", against="thompson", labels={"Thompson": "TS"}
    )
    assert "| TS | baseline |" in text
    assert "8 runs of 600 rounds" in text
    for arguments, field in ((("regret",), "name"), (("regrets", "html"), "format")):
        with pytest.raises(csb.InputError, match=f"“{arguments[-1]}”") as error:
            six_policy_study.table(*arguments)
        assert error.value.field == field


def test_the_command_and_the_api_produce_the_same_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = ["run", "paper-l", "--runs", "3", "--horizon", "60", "--out", "out"]
    options = "--tables markdown --figures svg --size 8,9x5 --no-title --no-footnote --band none"
    option_arguments = [*options.split(), "--against", "l = 2", "--label", "l = 4=wide, l = 4"]
    assert main([*run, *option_arguments]) == 0
    study, labels = csb.run("paper-l", runs=3, horizon=60), {"l = 4": "wide, l = 4"}
    table = study.table("comparison", "markdown", against="l = 2", labels=labels)
    assert Path("out/comparison.md").read_text("utf-8") == table
    svg = Path("out/cost.svg").read_text("utf-8")
    assert f'height="{5 / 2.54 * 72:.2f}' in svg
    assert "wide, l = 4" in svg
    assert not any(text in svg for text in ("each round", "3 runs", "PolyCollection"))
    for invalid_options, expected_value in (
        ("--size 8x5", "--figures"),
        ("--figures pdf --size 1x1", "--size: width"),
        ("--tables latex --label UCB", "OLD=NEW"),
        ("--tables latex --label UBC=x", "“UBC”"),
        ("--tables latex --against etc", "“etc”"),
    ):
        capsys.readouterr()
        assert main([*run, *invalid_options.split()]) == 2
        printed = capsys.readouterr()
        assert expected_value in printed.err
        assert not printed.out


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/comparing.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.partition("```python")[2].partition("```")[0], {})
    assert "TS, 1,000 rounds &" in capsys.readouterr().out
    assert Path("horizon.pdf").exists()
    assert "TS, 1,000 rounds &" in Path("paper/regrets.tex").read_text("utf-8")


@pytest.mark.skipif(
    not shutil.which("kpsewhich")
    or subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode != 0,
    reason="needs LaTeX with booktabs",
)
def test_tables_and_figures_fit_a_two_column_paper(six_policy_study, tmp_path):
    labels = {"θ = 66.7% of the best mean": ""}
    (tmp_path / "narrow.tex").write_text(six_policy_study.table("regrets", labels=labels), "utf-8")
    wide = six_policy_study.table("differences", labels=labels | {"UCB": SPECIAL_CHARACTERS})
    (tmp_path / "wide.tex").write_text(wide, "utf-8")
    for name in ("cost", "tradeoff"):
        six_policy_study.figure(name, width=8, height=5.5).savefig(tmp_path / f"{name}.pdf")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\begin{table}\input{narrow}\end{table}\begin{table*}\small\input{wide}\end{table*}"
        r"\begin{figure}\includegraphics{cost}\end{figure}"
        r"\begin{figure}\includegraphics{tradeoff}\end{figure}Text.\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    process = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
    )
    assert process.returncode == 0, process.stdout
    assert "Overfull" not in process.stdout
