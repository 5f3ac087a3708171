"""Charts of a quantity by round: each setting's mean with a band."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from csb_engine.analysis.estimates import get_curve_moments
from csb_engine.analysis.intervals import compute_mean_interval
from csb_engine.model.objective import is_known_threshold
from csb_engine.persistence.session import HistoryEntry
from csb_engine.reporting.charts.geometry import (
    compute_axis_range,
    downsample_lines,
    round_range_outwards,
)
from csb_engine.reporting.charts.model import (
    ALL_HIDDEN_MESSAGE,
    AxisRange,
    Chart,
    ChartAxis,
    ChartMark,
    LineMark,
    ReferenceLine,
    make_threshold_line,
)
from csb_engine.reporting.text.result_text import NO_VARIANCE, format_run_extent
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.quantities import (
    COST,
    EXPECTED_REWARD,
    RECEIVED_REWARD,
    RecordedQuantity,
)
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.array_types import FloatArray, IntArray
from csb_engine.utils.formatting import format_number, format_range
from csb_engine.utils.validation import make_constraint_error

BAND_LABELS = {
    "sd": "One standard deviation",
    "interval": "95% interval of the mean",
    "percentiles": "10th to 90th percentile",
    "none": "No band",
}
_READOUT_LABELS = {
    "sd": "Mean (−1 SD to +1 SD)",
    "interval": "Mean (95% interval)",
    "percentiles": "Mean (10th to 90th percentile)",
}
THRESHOLD_HANDLE = "threshold"
_MAX_REFERENCE_LINES = 6
_MAX_ROUND_ROBIN_CYCLES = 3
_MAX_CURVE_POINTS = 4000  # read from each curve before downsampling


@dataclass(frozen=True)
class CurveOptions:
    """Display options for curve charts."""

    band: str = "sd"
    log_x: bool = False
    log_y: bool | None = None  # for regrets only; None selects each chart's default
    hidden_labels: frozenset[str] = frozenset()
    round_range: AxisRange | None = None  # the zoomed x range
    resolution: int = 500  # the number of points drawn across the x-axis
    show_ground_truth: bool = True  # whether to mark values that are unknown to the policies

    def __post_init__(self) -> None:
        if self.band not in BAND_LABELS:
            raise make_constraint_error("band", f"one of {', '.join(BAND_LABELS)}", self.band)


def _get_attainable_range(quantity: RecordedQuantity, plan: SimulationPlan) -> AxisRange:
    """Return the minimum and maximum value that ``quantity`` can have in any run."""
    if quantity.is_cumulative:
        return 0, np.inf
    if quantity is RECEIVED_REWARD:
        return plan.reward_range
    values = np.array([e.costs if quantity is COST else e.means for e in plan.environments])
    return values.min(), values.max()


def _compute_band(
    results: SimulationResults,
    setting_index: int,
    quantity: RecordedQuantity,
    band_kind: str,
    point_indices: slice | IntArray,
) -> tuple[FloatArray, FloatArray] | None:
    if band_kind == "none" or results.experiment.runs == 1:
        return None
    mean, sd, low, high = results.curves[setting_index, quantity.channel_index][:, point_indices]
    if band_kind == "percentiles":
        return low, high
    if band_kind == "sd":
        return mean - sd, mean + sd
    low, high = compute_mean_interval(
        get_curve_moments(results, setting_index, quantity, point_indices)
    )
    # Where all runs are equal there is no interval, and the band collapses to the mean.
    return np.fmin(low, mean), np.fmax(high, mean)


def _clip_band(
    band: tuple[FloatArray, FloatArray], quantity: RecordedQuantity, plan: SimulationPlan
) -> tuple[FloatArray, FloatArray]:
    low, high = _get_attainable_range(quantity, plan)
    return np.maximum(band[0], low), np.minimum(band[1], high)


def _get_averaged_exploration_rounds(
    quantity: RecordedQuantity,
    plan: SimulationPlan,
    resolved_setting: ResolvedSetting,
    axis: ChartAxis,
) -> int:
    """Return the length of the initial round robin if it has too many cycles to draw, or 0."""
    arm_count = len(plan.arm_names)
    setting = resolved_setting.setting
    exploration_rounds = arm_count * setting.policy.initial_pulls_per_arm(
        setting.horizon, arm_count, *setting.parameters.values()
    )
    cycle_count = (min(exploration_rounds, axis.range[1]) - axis.range[0]) / arm_count
    return (
        exploration_rounds
        if cycle_count > _MAX_ROUND_ROBIN_CYCLES and not quantity.is_cumulative
        else 0
    )


def _build_curve_line(
    quantity: RecordedQuantity,
    results: SimulationResults,
    setting_index: int,
    point_indices: slice | IntArray,
    band_kind: str,
    axis: ChartAxis,
) -> LineMark:
    plan = results.plan
    resolved_setting, rounds = (
        plan.resolved_settings[setting_index],
        plan.recorded_rounds[point_indices],
    )
    y, band = (
        results.get_curve(setting_index, quantity)[point_indices],
        _compute_band(results, setting_index, quantity, band_kind, point_indices),
    )
    if exploration_rounds := _get_averaged_exploration_rounds(
        quantity, plan, resolved_setting, axis
    ):
        # Replace the scheduled arm's value by the arms' average, which keeps the reward noise.
        expected_quantity, arm_values = (
            (COST, resolved_setting.environment.costs)
            if quantity is COST
            else (EXPECTED_REWARD, resolved_setting.environment.means)
        )
        shift = np.where(
            rounds <= exploration_rounds,
            arm_values.mean() - results.get_curve(setting_index, expected_quantity)[point_indices],
            0,
        )
        y, band = y + shift, band and (band[0] + shift, band[1] + shift)
    if band:
        band = _clip_band(band, quantity, plan)
    return LineMark(
        rounds.astype(float), y, setting_index, resolved_setting.label, band, is_series=True
    )


def _select_point_indices(
    results: SimulationResults, setting_index: int, axis: ChartAxis
) -> slice | IntArray:
    """Return the indices of the recorded rounds in range, at most about ``_MAX_CURVE_POINTS``."""
    point_count, rounds = results.count_setting_points(setting_index), results.plan.recorded_rounds
    first, last = np.searchsorted(rounds, np.array(axis.range).astype(np.int64))
    if last - first <= _MAX_CURVE_POINTS:
        return slice(max(0, first - 1), min(point_count, last + 2))
    target_rounds = (np.geomspace if axis.log_scale else np.linspace)(
        *axis.range, _MAX_CURVE_POINTS
    )
    selected_indices = np.unique(
        np.append(np.searchsorted(rounds, target_rounds.astype(np.int64)), point_count - 1)
    )
    return selected_indices[(selected_indices >= 0) & (selected_indices < point_count)]


def _build_curve_lines(
    quantity: RecordedQuantity,
    results: SimulationResults,
    options: CurveOptions,
    axis: ChartAxis,
    pinned_name: str | None,
) -> list[LineMark]:
    if pinned_name is not None:
        options = replace(options, band="none")
    lines = []
    # Adjacent settings with one horizon share their rounds, so select and bin those once.
    for _, group in groupby(
        enumerate(results.plan.resolved_settings), lambda pair: pair[1].setting.horizon
    ):
        if visible_indices := [
            setting_index
            for setting_index, resolved_setting in group
            if resolved_setting.label not in options.hidden_labels
        ]:
            point_indices = _select_point_indices(results, visible_indices[0], axis)
            full_resolution_lines = [
                _build_curve_line(quantity, results, index, point_indices, options.band, axis)
                for index in visible_indices
            ]
            lines += downsample_lines(full_resolution_lines, axis, options.resolution)
    if pinned_name is None:
        return lines
    return [
        replace(line, label=f"{pinned_name}: {line.label}", is_faint=True, is_series=False)
        for line in lines
    ]


def get_threshold_handle(plan: SimulationPlan) -> str:
    """Return ``THRESHOLD_HANDLE`` if all settings have the same known threshold, or ""."""
    thresholds = {resolved_setting.setting.threshold for resolved_setting in plan.resolved_settings}
    return THRESHOLD_HANDLE if len(thresholds) == 1 and is_known_threshold(*thresholds) else ""


def _build_reference_lines(
    quantity: RecordedQuantity, results: SimulationResults, options: CurveOptions
) -> list[ReferenceLine]:
    if quantity.is_cumulative:
        return []
    resolved_settings = [
        resolved_setting
        for resolved_setting in results.plan.resolved_settings
        if resolved_setting.label not in options.hidden_labels
    ]
    if not options.show_ground_truth:
        resolved_settings = [
            resolved_setting
            for resolved_setting in resolved_settings
            if quantity is not COST and is_known_threshold(resolved_setting.setting.threshold)
        ]
    values = sorted(
        {
            resolved_setting.reference_cost if quantity is COST else resolved_setting.threshold
            for resolved_setting in resolved_settings
        }
    )
    if quantity is COST:
        reference_lines = [
            ReferenceLine(value, f"reference cost {format_number(value)}") for value in values
        ]
    else:
        reference_lines = [
            make_threshold_line(value, drag_handle=get_threshold_handle(results.plan))
            for value in values
        ]
    reference_lines = list(
        {reference_line.label: reference_line for reference_line in reference_lines}.values()
    )
    return reference_lines if len(reference_lines) <= _MAX_REFERENCE_LINES else []


def _compute_y_range(
    quantity: RecordedQuantity,
    lines: list[LineMark],
    reference_lines: list[ReferenceLine],
    burn_in_rounds: float,
    log_scale: bool,
) -> AxisRange:
    """Return the range of the lines, excluding the noisy ``burn_in_rounds`` where possible."""
    values: list[FloatArray | float] = [reference_line.value for reference_line in reference_lines]
    for line in lines:
        if len(line.x):
            start = (
                0
                if quantity.is_cumulative
                else np.searchsorted(line.x, min(burn_in_rounds, line.x[-1] / 2))
            )
            values.append(line.y[start:])
            if line.band:
                # A regret's lower edge can be nearly 0, which would stretch a log axis.
                edges = line.band[1:] if quantity.is_cumulative else line.band
                values += [edge[start:] for edge in edges]
    if quantity.is_cumulative and not log_scale:
        has_nonzero_value = any(map(np.any, values))
        return 0.0, compute_axis_range(0.0, *values, margin=0.02)[1] if has_nonzero_value else 1.0
    return compute_axis_range(*values, log_scale=log_scale, margin=0.04)


def build_curve_chart(
    quantity: RecordedQuantity,
    results: SimulationResults,
    options: CurveOptions = CurveOptions(),
    pinned_entries: Sequence[HistoryEntry] = (),
) -> Chart:
    plan = results.plan
    visible_settings = [
        resolved_setting
        for resolved_setting in plan.resolved_settings
        if resolved_setting.label not in options.hidden_labels
    ]
    low, high = options.round_range or (
        0,
        max(
            resolved_setting.setting.horizon
            for resolved_setting in visible_settings or plan.resolved_settings
        ),
    )
    x = ChartAxis(
        "Round",
        (max(low, 1), max(high, 2)) if options.log_x else (low, high),
        options.log_x,
        integer_ticks=True,
    )
    lines = [
        replace(line, dash_variant=index)
        for index, entry in enumerate(pinned_entries)
        if not entry.is_hidden
        for line in _build_curve_lines(quantity, entry.results, options, x, entry.name)
    ]
    lines += _build_curve_lines(quantity, results, options, x, None)
    if not lines:
        return Chart(quantity.key, quantity.title, placeholder_text=ALL_HIDDEN_MESSAGE)
    reference_lines, log_y = (
        _build_reference_lines(quantity, results, options),
        bool(options.log_y) and quantity.is_cumulative,
    )
    arm_count = len(results.plan.arm_names)
    burn_in_rounds = max(arm_count + 1, 0 if options.log_x else 0.02 * x.range[1])
    y = ChartAxis(
        quantity.axis_label,
        round_range_outwards(
            _compute_y_range(quantity, lines, reference_lines, burn_in_rounds, log_y), log_y
        ),
        log_y,
    )
    marks: tuple[ChartMark, ...] = (*lines, *reference_lines)
    caption = f"{format_run_extent(results)}."
    if any(line.band for line in lines):
        caption += f" Bands: {BAND_LABELS[options.band].lower()}."
    if any(
        _get_averaged_exploration_rounds(quantity, plan, resolved_setting, x)
        for resolved_setting in visible_settings
    ):
        caption += " Initial round-robin exploration is averaged."
    return Chart(quantity.key, quantity.title, x, y, marks, caption=caption)


def truncate_chart(chart: Chart, round_number: int) -> Chart:
    """Return ``chart`` with its unpinned lines cut at ``round_number``, and its axes unchanged."""

    def truncate_mark(mark: ChartMark) -> ChartMark:
        if not isinstance(mark, LineMark) or mark.is_faint:
            return mark
        end = int(np.searchsorted(mark.x, round_number, "right"))
        band = mark.band and (mark.band[0][:end], mark.band[1][:end])
        return replace(mark, x=mark.x[:end], y=mark.y[:end], band=band)

    return replace(chart, marks=tuple(map(truncate_mark, chart.marks)))


def _format_reading(
    results: SimulationResults,
    setting_index: int,
    quantity: RecordedQuantity,
    point_index: int,
    band_kind: str,
) -> str:
    moments = get_curve_moments(results, setting_index, quantity, point_index)
    mean, band = (
        float(moments.mean),
        _compute_band(results, setting_index, quantity, band_kind, np.array([point_index])),
    )
    if band is None:
        return format_number(mean)
    if not moments.has_variance:
        return f"{format_number(mean)} ({NO_VARIANCE})"
    low, high = _clip_band(band, quantity, results.plan)
    return format_range(mean, low[0], high[0])


def get_values_at_round(
    quantity: RecordedQuantity,
    results: SimulationResults,
    round_number: float,
    hidden_labels: frozenset[str],
    band: str,
) -> tuple[int, list[tuple[int | None, str]]]:
    """Return the recorded round nearest to ``round_number``, and the lines of the hover readout.

    The first line is a heading. Each other is a visible setting's index, with its mean and the ends
    of its ``band``.
    """
    point_index = int(np.abs(results.recorded_rounds - round_number).argmin())
    label = _READOUT_LABELS.get(band, "Mean") if results.experiment.runs > 1 else "One run"
    return int(results.recorded_rounds[point_index]), [
        (None, label),
        *(
            (setting_index, _format_reading(results, setting_index, quantity, point_index, band))
            for setting_index, resolved_setting in enumerate(results.plan.resolved_settings)
            if resolved_setting.label not in hidden_labels
            and point_index < results.count_setting_points(setting_index)
        ),
    ]
