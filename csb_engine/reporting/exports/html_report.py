"""The results report: one self-contained HTML file."""

from __future__ import annotations

from csb_engine.analysis.paper_results import get_paper_figure_numbers
from csb_engine.reporting.charts.catalogue import build_standard_charts
from csb_engine.reporting.exports.html_renderer import render_html
from csb_engine.reporting.tables.comparison_tables import (
    build_differences_table,
    build_outcomes_table,
    build_pairwise_table,
)
from csb_engine.reporting.tables.experiment_tables import (
    build_arms_table,
    build_optimum_table,
    build_parameters_table,
)
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.tables.text_table import TextTable
from csb_engine.reporting.text.optimum_text import format_optimum_warning
from csb_engine.reporting.text.provenance import describe_data_source
from csb_engine.reporting.text.result_text import format_convergence_warning, format_run_extent
from csb_engine.simulation.results import SimulationResults

_MAX_PAIRWISE_SETTINGS = 12


def _build_report_differences_table(results: SimulationResults, baseline_index: int) -> TextTable:
    """Compare all pairs of settings or, above ``_MAX_PAIRWISE_SETTINGS``, each to the baseline."""
    if len(results.plan.resolved_settings) > _MAX_PAIRWISE_SETTINGS:
        return build_differences_table(results, baseline_index)
    return build_pairwise_table(results)


def render_report_html(results: SimulationResults, baseline_index: int = 0) -> str:
    experiment, plan = results.experiment, results.plan
    return render_html(
        "report.html",
        title=experiment.title or "Experiment",
        run_extent=format_run_extent(results),
        convergence_warning=format_convergence_warning(results),
        summary_table=build_summary_table(results),
        outcomes_table=build_outcomes_table(results),
        differences_table=_build_report_differences_table(results, baseline_index),
        optimum_table=build_optimum_table(plan),
        optimum_warning=format_optimum_warning(plan),
        charts=build_standard_charts(results, baseline_index=baseline_index),
        paper_figure_numbers=get_paper_figure_numbers(experiment),
        parameters_table=build_parameters_table(plan),
        arms_table=build_arms_table(experiment, with_intervals=True),
        data_source=describe_data_source(experiment.arms),
    )
