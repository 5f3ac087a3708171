"""Charts of the final regrets, and of the optimal cost by threshold."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from csb_engine.analysis.estimates import get_final_estimate
from csb_engine.analysis.paired_differences import compare_with_baseline
from csb_engine.model.axes import format_max_arms
from csb_engine.model.environment import Environment
from csb_engine.model.objective import MIX, MaxArms
from csb_engine.reporting.charts.curve_charts import get_threshold_handle
from csb_engine.reporting.charts.geometry import (
    compute_axis_range,
    make_line_segments,
    to_singleton_array,
)
from csb_engine.reporting.charts.model import (
    Chart,
    ChartAxis,
    ChartMark,
    LineMark,
    RectangleMark,
    ReferenceLine,
    ScatterMark,
    make_category_axis,
    make_threshold_line,
)
from csb_engine.reporting.charts.palette import get_series_shape
from csb_engine.reporting.text.labels import get_common_label
from csb_engine.reporting.text.result_text import format_run_extent
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET, RecordedQuantity
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.formatting import format_number

_MAX_SCATTER_POINTS = 2400
ERROR_BAR_CAPTION = "Bars: 95% intervals of the mean."


def format_regret_title(regret: RecordedQuantity, results: SimulationResults) -> str:
    return (
        f"Final {regret.axis_label.lower()}"
        if results.is_complete
        else f"{regret.axis_label} so far"
    )


def _get_visible_settings(
    plan: SimulationPlan, hidden_labels: frozenset[str]
) -> list[tuple[int, ResolvedSetting]]:
    return [
        (setting_index, resolved_setting)
        for setting_index, resolved_setting in enumerate(plan.resolved_settings)
        if resolved_setting.label not in hidden_labels
    ]


def _make_setting_marker(x: float, y: float, setting_index: int, label: str) -> ScatterMark:
    return ScatterMark(
        to_singleton_array(x),
        to_singleton_array(y),
        setting_index,
        label,
        get_series_shape(setting_index),
        9,
        point_names=(label,),
        is_series=True,
    )


def build_distribution_chart(
    regret: RecordedQuantity,
    results: SimulationResults,
    hidden_labels: frozenset[str] = frozenset(),
) -> Chart:
    """Return a strip plot of each run's ``regret``, over a box of the interquartile range."""
    visible_settings = _get_visible_settings(results.plan, hidden_labels)[::-1]
    marks: list[ChartMark] = []
    means, medians, max_regret = [], [], 0.0
    for row, (setting_index, _) in enumerate(visible_settings):
        values = np.sort(results.run_totals[setting_index][regret.key])
        lower_quartile, median, upper_quartile = np.quantile(values, [0.25, 0.5, 0.75])
        # With too many runs to draw, evenly spaced ranks keep the shape and both extremes.
        point_count = min(len(values), max(12, _MAX_SCATTER_POINTS // len(visible_settings)), 400)
        values = values[np.linspace(0, len(values) - 1, point_count).round().astype(int)]
        jitter = (np.arange(point_count) * 0.618034 + 0.5) % 1 - 0.5
        marks += [
            RectangleMark(
                to_singleton_array(lower_quartile),
                to_singleton_array(upper_quartile),
                to_singleton_array(row - 0.34),
                to_singleton_array(row + 0.34),
                setting_index,
            ),
            ScatterMark(values, row + 0.56 * jitter, setting_index, size=4, is_faint=True),
        ]
        means.append(get_final_estimate(results, setting_index, regret).mean)
        medians.append(median)
        max_regret = max(max_regret, values[-1])
    rows = np.arange(len(visible_settings), dtype=float)
    names = tuple(resolved_setting.label for _, resolved_setting in visible_settings)
    marks += [
        ScatterMark(np.array(medians), rows, "foreground", "Median", "tick", 11),
        ScatterMark(np.array(means), rows, "foreground", "Mean", "diamond", 8, point_names=names),
    ]
    return Chart(
        f"{regret.key}_by_run",
        f"{format_regret_title(regret, results)} in each run",
        ChartAxis(regret.axis_label, compute_axis_range(0.0, max_regret, margin=0.03)),
        make_category_axis(names),
        tuple(marks),
        caption=f"{format_run_extent(results)}. Boxes: interquartile range.",
    )


def build_tradeoff_chart(
    results: SimulationResults, hidden_labels: frozenset[str] = frozenset()
) -> Chart:
    marks: list[ChartMark] = []
    for setting_index, resolved_setting in _get_visible_settings(results.plan, hidden_labels):
        x, y = (
            get_final_estimate(results, setting_index, regret)
            for regret in (COST_REGRET, REWARD_REGRET)
        )
        starts = np.array([x.low, x.mean]), np.array([y.mean, y.low])
        ends = np.array([x.high, x.mean]), np.array([y.mean, y.high])
        marks += [
            LineMark(*make_line_segments(starts, ends), setting_index),
            _make_setting_marker(x.mean, y.mean, setting_index, resolved_setting.label),
        ]
    data_marks = [mark for mark in marks if isinstance(mark, LineMark | ScatterMark)]
    return Chart(
        "tradeoff",
        "Cost regret against reward regret",
        ChartAxis(
            COST_REGRET.axis_label, compute_axis_range(0.0, *(mark.x for mark in data_marks))
        ),
        ChartAxis(
            REWARD_REGRET.axis_label, compute_axis_range(0.0, *(mark.y for mark in data_marks))
        ),
        tuple(marks),
        caption=f"{format_run_extent(results)}. {ERROR_BAR_CAPTION}",
    )


def build_differences_chart(
    regret: RecordedQuantity,
    results: SimulationResults,
    baseline_index: int,
    hidden_labels: frozenset[str] = frozenset(),
) -> Chart:
    """Return a chart of each setting's paired difference from the baseline, with its interval."""
    resolved_settings, key = results.plan.resolved_settings, f"{regret.key}_differences"
    title = f"Differences in {regret.axis_label.lower()}{'' if results.is_complete else ' so far'}"
    differences = compare_with_baseline(results, baseline_index)
    visible_differences = [
        difference
        for difference in differences[::-1]
        if difference.regret is regret
        and resolved_settings[difference.setting_index].label not in hidden_labels
    ]
    if not visible_differences:
        message = "No other visible setting has the baseline’s threshold and horizon."
        return Chart(key, title, placeholder_text=message)
    marks: list[ChartMark] = []
    for row, difference in enumerate(visible_differences):
        endpoints = (difference.low, row), (difference.high, row)
        marker = _make_setting_marker(
            difference.mean,
            row,
            difference.setting_index,
            resolved_settings[difference.setting_index].label,
        )
        marks += [
            LineMark(*make_line_segments(*endpoints), difference.setting_index),
            replace(marker, label="", size=7),
        ]
    x_range = compute_axis_range(
        0.0, *(mark.x for mark in marks if isinstance(mark, LineMark | ScatterMark))
    )
    baseline_label = get_common_label(
        [
            resolved_settings[baseline_index],
            *(resolved_settings[difference.baseline_index] for difference in visible_differences),
        ]
    )
    caption = f"{format_run_extent(results)}. Bars: 95% intervals, paired by run."
    if len(visible_differences) > 1:
        caption += " Not corrected for multiple comparisons."
    return Chart(
        key,
        title,
        ChartAxis(f"{regret.axis_label} minus the baseline’s", x_range),
        make_category_axis(
            tuple(
                resolved_settings[difference.setting_index].label
                for difference in visible_differences
            ),
            0.9 / len(visible_differences),
        ),
        (*marks, ReferenceLine(0, baseline_label, vertical=True)),
        caption=caption,
    )


def build_cost_frontier_chart(plan: SimulationPlan) -> Chart:
    """Return a chart of the optimal cost by threshold, for one arm and each ``max_arms`` in use."""
    colours: dict[tuple[Environment, MaxArms], int] = {}
    for setting_index, resolved_setting in enumerate(plan.resolved_settings):
        max_arms = resolved_setting.setting.max_arms
        max_arms = MIX if max_arms == MIX else resolved_setting.action_space.max_action_size
        colours.setdefault((resolved_setting.environment, max_arms), setting_index)
    lines = []
    for environment, max_arms in dict.fromkeys(
        [*((environment, 1) for environment in plan.environments), *colours]
    ):
        means, costs = environment.compute_frontier(max_arms)
        x, y = np.append(environment.means.min(), means), np.append(costs[0], costs)
        if max_arms != MIX:
            x, y = np.repeat(x, 2)[1:-1], np.repeat(costs, 2)
        label = format_max_arms(max_arms).capitalize()
        lines.append(
            LineMark(x, y, colours.get((environment, max_arms), "muted"), label, is_series=True)
        )
    thresholds = {
        format_number(resolved_setting.threshold): resolved_setting.threshold
        for resolved_setting in plan.resolved_settings
    }.values()
    threshold_lines = [
        make_threshold_line(threshold, True, get_threshold_handle(plan)) for threshold in thresholds
    ]
    low, high = compute_axis_range(*(line.y for line in lines))
    return Chart(
        "price_of_quality",
        "Optimal cost by threshold",
        ChartAxis(
            "Threshold",
            compute_axis_range(
                *(environment.means for environment in plan.environments), *thresholds, margin=0.03
            ),
        ),
        ChartAxis(
            "Optimal cost", (low, high + 0.1 * (high - low)), zero_position=0.0
        ),  # The top margin is for the threshold label.
        (*lines, *threshold_lines) if len(threshold_lines) == 1 else tuple(lines),
    )
