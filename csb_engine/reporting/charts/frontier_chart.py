"""The chart of a frontier: the arms, a curve for each kind of strategy, and the threshold."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from csb_engine.analysis.frontier.curve import find_pareto_front
from csb_engine.analysis.frontier.fitting import FrontierFit
from csb_engine.analysis.frontier.selection import FrontierSelection
from csb_engine.analysis.frontier.strategy import STRATEGY_KINDS, StrategyKind
from csb_engine.reporting.charts.cost_reward_chart import make_cost_axis
from csb_engine.reporting.charts.geometry import (
    compute_axis_range,
    make_line_segments,
    to_singleton_array,
)
from csb_engine.reporting.charts.label_layout import MAX_POINT_LABELS
from csb_engine.reporting.charts.model import (
    Chart,
    ChartAxis,
    ChartMark,
    LineMark,
    ScatterMark,
    make_threshold_line,
)
from csb_engine.reporting.text.frontier_text import KIND_LABELS, format_confidence
from csb_engine.utils.formatting import format_count

THRESHOLD_HANDLE = "threshold"
_MAX_UNCROPPED_ARMS = 10


def _make_axes(selection: FrontierSelection) -> tuple[ChartAxis, ChartAxis]:
    """Return axes that do not depend on the threshold, unless it is outside of them."""
    fit, arms = selection.fit, selection.fit.data.samples.estimates
    curves = [curve.reported for curve in fit.curves.values()]
    # Mixes with a free arm come arbitrarily close to 0, and must not stretch a log axis.
    costs = np.append(arms.costs, [np.nanmax(curve.costs, initial=0) or np.nan for curve in curves])
    x = make_cost_axis(costs[np.isfinite(costs)])
    # Many weak arms would compress the curves into a small part of the plot.
    shown_means = arms.means if len(arms.means) <= _MAX_UNCROPPED_ARMS else arms.means.max()
    ends = [[lows[0], highs[-1]] for lows, highs in fit.intervals.values()]
    rewards = fit.data.scale.denormalise(
        np.hstack([shown_means, *ends, *(c.means for c in curves)])
    )
    y = ChartAxis("Mean reward", compute_axis_range(rewards, selection.threshold, margin=0.05))
    return x, y


def _build_curve_mark(fit: FrontierFit, kind: StrategyKind, x_axis: ChartAxis) -> LineMark:
    estimates = fit.curves[kind].reported
    order = np.argsort(estimates.costs, kind="stable")[: np.isfinite(estimates.costs).sum()]
    # A log axis would draw the cheapest mixes with a free arm as if they were free too.
    costs = estimates.costs[order]
    order = order[(costs == 0) | (costs >= 2 * (x_axis.zero_position or 0))]
    x = x_axis.to_positions(estimates.costs[order])
    y = fit.data.scale.denormalise(estimates.means[order])
    if kind in ("single", "cascade"):  # nothing lies between two of them
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    return LineMark(x, y, STRATEGY_KINDS.index(kind), KIND_LABELS[kind], is_series=True)


def _build_arm_marks(selection: FrontierSelection, x_axis: ChartAxis) -> list[ScatterMark]:
    """Return the efficient arms, whose labels have priority, and then the others."""
    data = selection.fit.data
    arms, names = data.samples.estimates, data.samples.names
    front = find_pareto_front(arms.means, arms.costs)
    groups = front, np.setdiff1d(np.arange(len(names)), front)
    efficient, others = (
        ScatterMark(
            x_axis.to_positions(arms.costs[group]),
            data.scale.denormalise(arms.means[group]),
            "muted",
            "Arms",
            point_names=tuple(names[arm] for arm in group),
            show_point_labels=len(names) <= MAX_POINT_LABELS,
        )
        for group in groups
    )
    efficient = replace(efficient, is_emphasised=len(front) <= MAX_POINT_LABELS)
    return [efficient, replace(others, label="")] if len(others.x) else [efficient]


def _build_candidate_marks(selection: FrontierSelection, x_axis: ChartAxis) -> list[ChartMark]:
    marks: list[ChartMark] = []
    for candidate in selection.candidates:
        kind, is_faint = candidate.strategy.kind, not candidate.is_supported
        x = x_axis.to_positions(to_singleton_array(candidate.reported_cost))
        y, colour = to_singleton_array(candidate.reported_mean), STRATEGY_KINDS.index(kind)
        interval = make_line_segments((x, candidate.held_out_low), (x, candidate.held_out_high))
        marks += [
            LineMark(*interval, colour, width=0.8, is_faint=is_faint),
            ScatterMark(x, y, colour, "", "ring", 10, is_faint, point_names=(KIND_LABELS[kind],)),
        ]
        if candidate is selection.recommended:
            marks.append(ScatterMark(x, y, "alert", "Recommended", "star", 17))
    return marks


def build_frontier_chart(selection: FrontierSelection) -> Chart:
    fit, (x, y) = selection.fit, _make_axes(selection)
    title, caption = "Cost against reward", "The means are taken as exact."
    if not fit.data.samples.is_exact:
        title = "Cost against held-out reward"
        caption = (
            f"Rings are each kind's selected strategy, with {format_confidence(fit)} intervals. "
            "A faint one is not shown to reach the threshold."
        )
    means = fit.data.scale.denormalise(fit.data.samples.estimates.means)
    if cropped_count := int(((means < y.range[0]) | (means > y.range[1])).sum()):
        title += f" ({format_count(cropped_count, 'weaker arm')} out of range)"
    marks = (
        make_threshold_line(selection.threshold, drag_handle=THRESHOLD_HANDLE),
        *(_build_curve_mark(fit, kind, x) for kind in fit.curves),
        *_build_arm_marks(selection, x),
        *_build_candidate_marks(selection, x),
    )
    return Chart("frontier", title, x, y, marks, caption=caption)
