"""The standard set of charts, for exports, the report and the API."""

from __future__ import annotations

from dataclasses import replace

from csb_engine.analysis.estimates import REGRETS
from csb_engine.reporting.charts.comparison_charts import (
    build_cost_frontier_chart,
    build_differences_chart,
    build_distribution_chart,
    build_tradeoff_chart,
)
from csb_engine.reporting.charts.curve_charts import CurveOptions, build_curve_chart
from csb_engine.reporting.charts.model import Chart
from csb_engine.reporting.charts.sweep_charts import (
    HORIZON_PARAMETER,
    build_sweep_chart,
    find_swept_parameters,
)
from csb_engine.simulation.quantities import (
    COST,
    COST_REGRET,
    EXPECTED_REWARD,
    RECEIVED_REWARD,
    REWARD_REGRET,
)
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.errors import InputError, format_suggestion

_MAX_SEPARATE_REWARD_CHARTS = 4
_DEFAULT_CURVE_OPTIONS = CurveOptions()


def _build_received_reward_charts(
    results: SimulationResults, curve_options: CurveOptions
) -> list[Chart]:
    """Return one chart for each of a few settings, as in the paper, because the curves overlap."""
    labels = [resolved_setting.label for resolved_setting in results.plan.resolved_settings]
    combined_chart = build_curve_chart(RECEIVED_REWARD, results, curve_options)
    if not 1 < len(labels) <= _MAX_SEPARATE_REWARD_CHARTS:
        return [combined_chart]
    charts = (
        build_curve_chart(
            RECEIVED_REWARD,
            results,
            replace(curve_options, hidden_labels=frozenset(labels) - {label}),
        )
        for label in labels
    )
    return [
        replace(chart, key=f"{chart.key}_{number}", y=combined_chart.y)
        for number, chart in enumerate(charts, 1)
    ]


def build_standard_charts(
    results: SimulationResults,
    curve_options: CurveOptions = _DEFAULT_CURVE_OPTIONS,
    baseline_index: int = 0,
) -> list[Chart]:
    """Return the standard charts, omitting those that have only a placeholder."""
    hidden_labels, parameter_titles = (
        curve_options.hidden_labels,
        find_swept_parameters(results.plan),
    )
    charts = [
        build_curve_chart(COST, results, curve_options),
        build_curve_chart(COST_REGRET, results, curve_options),
        *_build_received_reward_charts(results, curve_options),
        build_curve_chart(REWARD_REGRET, results, curve_options),
        build_curve_chart(EXPECTED_REWARD, results, curve_options),
        build_tradeoff_chart(results, hidden_labels),
        *(build_distribution_chart(regret, results, hidden_labels) for regret in REGRETS),
        *(
            build_differences_chart(regret, results, baseline_index, hidden_labels)
            for regret in REGRETS
        ),
        *(
            build_sweep_chart(regret, results, name, hidden_labels, curve_options.log_y)
            for name in parameter_titles
            for regret in REGRETS
        ),
        build_cost_frontier_chart(results.plan),
    ]
    return [chart for chart in charts if not chart.placeholder_text]


def build_chart_by_name(
    results: SimulationResults, name: str, curve_options: CurveOptions, baseline_index: int
) -> Chart:
    if all(
        resolved_setting.label in curve_options.hidden_labels
        for resolved_setting in results.plan.resolved_settings
    ):
        raise InputError("hide must leave at least one setting visible.", "hide")
    charts = {
        chart.key: chart for chart in build_standard_charts(results, curve_options, baseline_index)
    }
    if name in charts:
        return charts[name]
    suggestion_text = format_suggestion(name, charts)
    if name.endswith(f"_by_{HORIZON_PARAMETER}") and HORIZON_PARAMETER not in find_swept_parameters(
        results.plan
    ):
        suggestion_text = "It needs a setting with several horizons."
    raise InputError(f"There is no figure “{name}”. {suggestion_text}", "name")
