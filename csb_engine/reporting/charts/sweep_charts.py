"""Charts of regret against a swept parameter, with the lower bound if that is the horizon."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from csb_engine.analysis.estimates import get_final_estimate
from csb_engine.analysis.lower_bound import compute_asymptotic_regret_rate
from csb_engine.model.axes import AXES
from csb_engine.model.objective import MIX
from csb_engine.reporting.charts.comparison_charts import ERROR_BAR_CAPTION, format_regret_title
from csb_engine.reporting.charts.geometry import compute_axis_range, make_line_segments
from csb_engine.reporting.charts.model import Chart, ChartAxis, ColourKey, LineMark, ScatterMark
from csb_engine.reporting.charts.palette import get_series_shape
from csb_engine.reporting.text.labels import get_common_label
from csb_engine.reporting.text.result_text import format_run_extent
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.quantities import REWARD_REGRET, RecordedQuantity
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.settings import collect_parameters
from csb_engine.utils.formatting import format_count, format_number

HORIZON_PARAMETER = "horizon"
_LOWER_BOUND_CITATION = "Burnetas and Katehakis, 1996"
_PARAMETER_TITLES = {name: AXES[name].title for name in sorted(AXES)}
# Regrets that differ by more than this factor get a log axis, to separate the smallest from 0.
_LOG_SCALE_RATIO = 30


def _group_settings(plan: SimulationPlan, parameter: str) -> list[list[int]]:
    """Return the index groups of two or more settings that differ only in ``parameter``."""
    groups = defaultdict(list)
    for setting_index, resolved_setting in enumerate(plan.resolved_settings):
        if parameter in (values := resolved_setting.setting.values):
            other_values = (value for name, value in values.items() if name != parameter)
            groups[resolved_setting.setting.policy, *other_values].append(setting_index)
    return [
        group
        for group in groups.values()
        if len({plan.resolved_settings[setting_index].setting for setting_index in group}) > 1
    ]


def find_swept_parameters(plan: SimulationPlan) -> dict[str, str]:
    """Return the titles of the swept parameters, by name."""
    policy_parameters = collect_parameters(
        resolved_setting.setting.policy for resolved_setting in plan.resolved_settings
    )
    titles = _PARAMETER_TITLES | {
        name: parameter.label for name, parameter in policy_parameters.items()
    }
    return {name: title for name, title in titles.items() if _group_settings(plan, name)}


def _compute_x_positions(
    plan: SimulationPlan, parameter: str
) -> tuple[list[float], tuple[str, ...]]:
    """Return each setting's x position, and the category names if the axis is categorical."""
    if parameter == "threshold":
        return [resolved_setting.threshold for resolved_setting in plan.resolved_settings], ()
    if parameter != "max_arms":
        return [
            resolved_setting.setting.values.get(parameter, np.nan)
            for resolved_setting in plan.resolved_settings
        ], ()
    values = [resolved_setting.setting.max_arms for resolved_setting in plan.resolved_settings]
    categories = sorted({*values} - {MIX}) + ([MIX] if MIX in values else [])
    return [categories.index(value) for value in values], tuple(map(str, categories))


def _build_lower_bound_lines(resolved_settings: list[ResolvedSetting]) -> list[LineMark]:
    """Return a line for each threshold of ``resolved_settings`` at which a bound is proved."""
    thresholds = {
        format_number(resolved_setting.threshold) for resolved_setting in resolved_settings
    }
    horizons = [resolved_setting.setting.horizon for resolved_setting in resolved_settings]
    x = np.geomspace(min(horizons), max(horizons), 30)
    lines: dict[str, LineMark] = {}
    for resolved_setting in resolved_settings:
        label = "Asymptotic lower bound"
        if any(other.setting.max_arms != 1 for other in resolved_settings):
            label += ", 1 arm"
        if len(thresholds) > 1:
            label += f", θ = {format_number(resolved_setting.threshold)}"
        if label not in lines and (rate := compute_asymptotic_regret_rate(resolved_setting)):
            lines[label] = LineMark(
                x, rate * np.log(x), "muted", label, width=1.6, dash_variant=len(lines)
            )
    return list(lines.values())


def build_sweep_chart(
    regret: RecordedQuantity,
    results: SimulationResults,
    parameter: str,
    hidden_labels: frozenset[str] = frozenset(),
    log_y: bool | None = None,
) -> Chart:
    """Return a chart of ``regret`` by ``parameter``, joining otherwise equal settings."""
    plan, by_horizon = results.plan, parameter == HORIZON_PARAMETER
    (x_positions, names), groups = (
        _compute_x_positions(plan, parameter),
        _group_settings(plan, parameter),
    )
    axis_title = find_swept_parameters(plan)[parameter]
    key = f"{regret.key}_by_{parameter}"
    title = f"{format_regret_title(regret, results)} by {axis_title[0].lower()}{axis_title[1:]}"
    lines, markers, visible_settings = [], [], []
    for group_index, group in enumerate(groups):
        members = [
            index for index in group if plan.resolved_settings[index].label not in hidden_labels
        ]
        if by_horizon:  # Omit the settings that have not reached their horizon.
            members = [index for index in members if x_positions[index] <= results.completed_rounds]
        if not members:
            continue
        members.sort(key=x_positions.__getitem__)
        resolved_settings = [plan.resolved_settings[setting_index] for setting_index in members]
        estimates = [
            get_final_estimate(results, setting_index, regret) for setting_index in members
        ]
        x = np.array([x_positions[setting_index] for setting_index in members], float)
        y, low, high = np.array(
            [(estimate.mean, estimate.low, estimate.high) for estimate in estimates]
        ).T
        # By horizon, a policy has the colour that it would have in a study with one horizon.
        colour: ColourKey = (
            "foreground" if len(groups) == 1 else group_index if by_horizon else group[0]
        )
        label = get_common_label(plan.resolved_settings[setting_index] for setting_index in group)
        lines += [
            LineMark(*make_line_segments((x, low), (x, high)), colour, width=0.7),
            LineMark(x, y, colour, label, is_series=True),
        ]
        labels = tuple(resolved_setting.label for resolved_setting in resolved_settings)
        markers.append(
            ScatterMark(
                x,
                y,
                colour,
                label,
                get_series_shape(group_index),
                8,
                point_names=labels,
                is_series=True,
            )
        )
        visible_settings += resolved_settings
    if not visible_settings:
        return Chart(key, title, placeholder_text="No visible setting has reached its horizon yet.")
    bound_lines = (
        _build_lower_bound_lines(visible_settings) if by_horizon and regret is REWARD_REGRET else []
    )
    y_values = np.concatenate([marker.y for marker in markers] + [line.y for line in bound_lines])
    if log_y is None:
        log_y = bool(by_horizon and 0 < y_values.min() * _LOG_SCALE_RATIO < y_values.max())
    x_values = np.array(
        [x_positions[setting_index] for group in groups for setting_index in group], float
    )
    extent = (
        format_count(results.experiment.runs, "run") if by_horizon else format_run_extent(results)
    )
    caption = f"{extent}. {ERROR_BAR_CAPTION}"
    if bound_lines:
        caption += f" Bound: after {_LOWER_BOUND_CITATION}; a finite horizon can beat it."
    return Chart(
        key,
        title,
        ChartAxis(
            axis_title,
            compute_axis_range(x_values, log_scale=by_horizon, margin=0.08),
            by_horizon,
            names,
        ),
        ChartAxis(
            regret.axis_label,
            compute_axis_range(0.0, *(line.y for line in (*lines, *bound_lines)), log_scale=log_y),
            log_y,
        ),
        (*lines, *markers, *bound_lines),
        caption=caption,
    )
