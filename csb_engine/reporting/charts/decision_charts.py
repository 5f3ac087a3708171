"""Charts of a decision: the arms' confidence intervals, now and over their trials."""

from __future__ import annotations

import numpy as np

from csb_engine.decisions.summary import (
    STATUS_FEASIBLE,
    STATUS_RULED_OUT,
    STATUS_TOO_CLOSE,
    STATUS_UNDECIDED,
    ArmSummary,
    DecisionSummary,
)
from csb_engine.reporting.charts.abbreviation import abbreviate_names
from csb_engine.reporting.charts.geometry import (
    compute_axis_range,
    make_line_segments,
    to_singleton_array,
)
from csb_engine.reporting.charts.model import (
    AxisRange,
    Chart,
    ChartAxis,
    ChartMark,
    ColourKey,
    LineMark,
    MarkerShape,
    RectangleMark,
    ScatterMark,
    make_category_axis,
    make_threshold_line,
)
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import format_number

MAX_INTERVAL_ROWS = 30
_MAX_CURVES = 5
# The shapes tell the statuses apart without colour.
STATUS_STYLES: dict[str, tuple[ColourKey, MarkerShape]] = {
    STATUS_FEASIBLE: ("success", "up"),
    STATUS_UNDECIDED: (0, "circle"),
    STATUS_TOO_CLOSE: (1, "diamond"),
    STATUS_RULED_OUT: ("muted", "down"),
}


def format_status_label(summary: DecisionSummary, status: str) -> str:
    return (f"{status} alone" if summary.criteria.max_arms > 1 else status).capitalize()


def build_threshold_marks(
    summary: DecisionSummary, cross_axis_range: AxisRange, vertical: bool
) -> list[ChartMark]:
    """Return marks for a known threshold and its margin, or for the range of a learned one."""
    low, high = summary.threshold_range
    if summary.has_exact_means:
        return [make_threshold_line(low, vertical)]
    marks: list[ChartMark] = []
    label = "Threshold interval"
    if not summary.criteria.is_threshold_learned:
        high, label = summary.criteria.add_margin(low), "Margin"
        marks.append(make_threshold_line(low, vertical))
    low, high = sorted((low, high))
    box_edges = (low, high, *cross_axis_range) if vertical else (*cross_axis_range, low, high)
    left, right, bottom, top = map(to_singleton_array, box_edges)
    return [RectangleMark(left, right, bottom, top, "muted", 0.18, label), *marks]


def _get_recommended_names(summary: DecisionSummary) -> tuple[str, ...]:
    return summary.recommendation.action if summary.recommendation else ()


def _select_visible_arms(summary: DecisionSummary, max_rows: int) -> list[ArmSummary]:
    """Return up to ``max_rows`` arms in use by cost, preferring those nearest to the verdict."""
    arms = summary.active_arms
    first_candidate_index = next(
        (index for index, arm in enumerate(arms) if arm.status != STATUS_RULED_OUT), 0
    )
    cheapest_feasible_name = next((arm.name for arm in arms if arm.status == STATUS_FEASIBLE), None)
    priority_names = {cheapest_feasible_name, summary.best_arm, *_get_recommended_names(summary)}
    priority_names.update(*summary.too_close_to_call[:1])
    ranked_indices = sorted(
        range(len(arms)),
        key=lambda arm_index: (
            arms[arm_index].name not in priority_names,
            abs(arm_index - first_candidate_index),
        ),
    )
    return [arms[index] for index in sorted(ranked_indices[:max_rows])]


def _get_clipped_values(arms: list[ArmSummary], field: str, value_range: AxisRange) -> FloatArray:
    return np.array([getattr(arm, field) for arm in arms], float).clip(*value_range)


def build_intervals_chart(summary: DecisionSummary, max_rows: int = MAX_INTERVAL_ROWS) -> Chart:
    arms, criteria = _select_visible_arms(summary, max_rows), summary.criteria
    bounds = [
        bound for arm in arms if arm.trial_count for bound in (arm.lower_bound, arm.upper_bound)
    ]
    threshold_with_margin = summary.threshold_range[0] + criteria.reward_sign * summary.margin
    x = compute_axis_range(
        np.array(bounds or criteria.reward_range), *summary.threshold_range, threshold_with_margin
    )
    y = make_category_axis(tuple(arm.name for arm in reversed(arms)), top_margin=0.05)
    row_by_name = {name: float(row) for row, name in enumerate(y.category_names)}
    marks = build_threshold_marks(summary, y.range, vertical=True)
    for status, (colour, shape) in STATUS_STYLES.items():
        for has_trials in (False, True):
            group = [
                arm for arm in arms if arm.status == status and bool(arm.trial_count) == has_trials
            ]
            if not group:
                continue
            rows = np.array([row_by_name[arm.name] for arm in group])
            interval_segments = make_line_segments(
                (_get_clipped_values(group, "lower_bound", x), rows),
                (_get_clipped_values(group, "upper_bound", x), rows),
            )
            marks.append(
                LineMark(
                    *interval_segments,
                    colour,
                    width=1.8 if has_trials else 0.7,
                    is_faint=not has_trials,
                )
            )
            if has_trials:
                names = tuple(f"{arm.name}: {arm.trial_count:,} trials" for arm in group)
                means = _get_clipped_values(group, "mean", x)
                label = format_status_label(summary, status)
                marks.append(ScatterMark(means, rows, colour, label, shape, point_names=names))
    active_arm_count = len(summary.active_arms)
    title = "Confidence intervals, cheapest arm first"
    if len(arms) < active_arm_count:
        title = f"{len(arms)} of {active_arm_count:,} arms, cheapest first"
    return Chart(
        "intervals",
        title,
        ChartAxis("Mean reward", x),
        y,
        tuple(marks),
        row_annotations=tuple(format_number(arm.cost) for arm in reversed(arms)),
        row_annotations_title="Cost",
        caption="Points are sample means, and lines are confidence intervals for the true means.",
    )


def build_interval_history_chart(summary: DecisionSummary) -> Chart:
    """Return the confidence sequences of the recommended arms and of the most sampled ones."""
    sampled_arms = [arm for arm in summary.active_arms if arm.trial_count]
    title = "Confidence sequences"
    if not sampled_arms:
        return Chart("evidence", title, placeholder_text="No outcomes are recorded yet.")
    selected_action = _get_recommended_names(summary)
    ranked_arms = sorted(
        sampled_arms,
        key=lambda arm: (
            arm.name not in selected_action,
            arm.status != STATUS_FEASIBLE,
            -arm.trial_count,
            arm.status == STATUS_RULED_OUT,
        ),
    )
    visible_arms = [arm for arm in sampled_arms if arm in ranked_arms[:_MAX_CURVES]]
    x_min = 0.9 * min(arm.interval_history[0].trial_count for arm in visible_arms)
    x = (x_min, max(10 * x_min, *(1.3 * arm.trial_count for arm in visible_arms)))
    marks = build_threshold_marks(summary, x, vertical=False)
    min_bound = min(*(arm.lower_bound for arm in visible_arms), summary.threshold_range[0])
    max_bound = max(*(arm.upper_bound for arm in visible_arms), summary.threshold_range[1])
    # The first trials' wide intervals would compress the range near the threshold.
    padding, (low, high) = 0.35 * (max_bound - min_bound), summary.criteria.reward_range
    y = compute_axis_range(
        max(low, min_bound - padding), min(high, max_bound + padding), margin=0.03
    )
    labels = abbreviate_names(tuple(arm.name for arm in visible_arms), 18)
    for colour, arm in enumerate(visible_arms):
        trial_counts, means, lower_bounds, upper_bounds = np.array(arm.interval_history, float).T
        latest_interval = make_line_segments(
            (trial_counts[-1], arm.lower_bound), (trial_counts[-1], arm.upper_bound)
        )
        marks += [
            LineMark(
                trial_counts, means, colour, labels[colour], band=(lower_bounds, upper_bounds)
            ),
            LineMark(*latest_interval, colour, width=0.8),
            ScatterMark(trial_counts[-1:], means[-1:], colour, point_names=(arm.name,), size=6),
        ]
    return Chart(
        "evidence",
        title,
        ChartAxis("Trials of the arm", x, log_scale=True),
        ChartAxis("Mean reward", y),
        tuple(marks),
        caption="Bands are the confidence intervals after each number of trials.",
    )
