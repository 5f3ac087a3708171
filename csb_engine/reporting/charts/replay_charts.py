"""Charts of one run at one round: the policy's estimates and its pull timeline."""

from __future__ import annotations

import math
from itertools import compress

import numpy as np

from csb_engine.model.environment import Environment
from csb_engine.model.objective import is_known_threshold
from csb_engine.reporting.charts.curve_charts import get_threshold_handle
from csb_engine.reporting.charts.geometry import compute_axis_range, make_line_segments
from csb_engine.reporting.charts.model import (
    AxisRange,
    Chart,
    ChartAxis,
    ChartMark,
    ColourKey,
    HeatmapMark,
    LineMark,
    RectangleMark,
    ReferenceLine,
    ScatterMark,
    make_category_axis,
    make_threshold_line,
)
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.replay import ReplayFrame, RunReplay
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import format_number

_ESTIMATES_TITLE, _TIMELINE_TITLE = "Arm estimates", "Pull timeline"
_TOP_MARGIN_FRACTION = 0.06
MAX_ARM_ROWS = 30
_EARLY_PULLS = 5
_TIMELINE_BINS = 240


def _select_visible_arms(frame: ReplayFrame, max_rows: int) -> list[int]:
    """Return the arms that get a row, in cost order.

    Above ``max_rows``, keep the current action's arms and then the most pulled.
    """
    selected_arms = {*frame.learner_snapshot.action_arms}
    arms_by_pull_count = sorted(
        frame.learner_snapshot.arms_by_cost,
        key=lambda arm: (arm not in selected_arms, -frame.learner_snapshot.pull_counts[arm]),
    )
    selected_arms.update(arms_by_pull_count[:max_rows])
    return [arm for arm in frame.learner_snapshot.arms_by_cost if arm in selected_arms]


def _make_arm_axis(frame: ReplayFrame, arms: list[int]) -> ChartAxis:
    return make_category_axis(
        tuple(frame.learner_snapshot.arm_names[arm] for arm in arms), _TOP_MARGIN_FRACTION
    )


def format_frame_caption(frame: ReplayFrame, replay: RunReplay) -> str:
    return f"{frame.resolved_setting.label}: run {replay.run_index + 1:,}, round {frame.round:,}."


def build_threshold_lines(
    plan: SimulationPlan,
    resolved_setting: ResolvedSetting,
    show_ground_truth: bool,
    estimated_threshold: float = math.nan,
) -> list[ReferenceLine]:
    """Return a line for a known threshold, or for a learned one's true and estimated values."""
    if is_known_threshold(resolved_setting.setting.threshold):
        return [make_threshold_line(resolved_setting.threshold, True, get_threshold_handle(plan))]
    reference_lines = (
        [ReferenceLine(resolved_setting.threshold, "true threshold", "muted", True)]
        if show_ground_truth
        else []
    )
    if math.isfinite(estimated_threshold):
        reference_lines.append(
            ReferenceLine(
                estimated_threshold,
                f"estimated threshold {format_number(estimated_threshold)}",
                "foreground",
                True,
            )
        )
    return reference_lines


def _compute_initial_range(resolved_setting: ResolvedSetting) -> AxisRange:
    low, high = resolved_setting.reward_range
    return compute_axis_range(
        low, high + 0.3 * (high - low or 1), resolved_setting.threshold, margin=0.04
    )


def _compute_reward_axis_range(frame: ReplayFrame) -> AxisRange:
    """Return a wide range in the first rounds, then a fixed one around the true means.

    A fixed range makes the narrowing of the bounds visible.
    """
    config, means = frame.learner_snapshot.config, frame.resolved_setting.environment.means
    if frame.round <= _EARLY_PULLS * config.arm_count:
        return _compute_initial_range(frame.resolved_setting)
    padding = 0.08 * (config.reward_span or 1)
    return compute_axis_range(
        means - padding, means + padding, frame.resolved_setting.threshold, margin=0.02
    )


def _build_true_mean_markers(environment: Environment, arms: list[int]) -> ScatterMark:
    names = tuple(f"{environment.arm_names[arm]}: true mean" for arm in arms)
    rows = np.arange(len(arms), dtype=float)
    return ScatterMark(
        environment.means[arms], rows, "alert", "True mean", "diamond", 5.5, point_names=names
    )


def _build_estimate_marks(
    frame: ReplayFrame, arms: list[int], rows: FloatArray, colour: ColourKey, x_range: AxisRange
) -> list[ChartMark]:
    """Return marks for the estimates and scores of ``arms``, with arrows for those out of range."""
    estimates, scores = frame.learner_snapshot.estimates[arms], frame.learner_snapshot.scores[arms]
    is_muted, inset, score_name = (
        colour == "muted",
        0.02 * (x_range[1] - x_range[0]),
        frame.resolved_setting.setting.policy.score_name,
    )
    rows_above_range, rows_below_range = (
        rows[np.fmax(estimates, scores) > x_range[1]],
        rows[np.fmin(estimates, scores) < x_range[0]],
    )

    def get_legend_label(text: str) -> str:
        return text if is_muted else ""  # Avoid duplicate legend entries.

    def format_point_names(description: str) -> tuple[str, ...]:
        return tuple(f"{frame.learner_snapshot.arm_names[arm]}: {description}" for arm in arms)

    return [
        LineMark(
            *make_line_segments((estimates, rows), (scores, rows)),
            colour,
            width=0.7 if is_muted else 1.6,
        ),
        ScatterMark(
            estimates,
            rows,
            colour,
            get_legend_label("Estimate"),
            point_names=format_point_names("estimate"),
        ),
        ScatterMark(
            scores,
            rows,
            colour,
            get_legend_label(score_name.capitalize()),
            "tick",
            11,
            point_names=format_point_names(score_name),
        ),
        ScatterMark(
            np.full(len(rows_above_range), x_range[1] - inset),
            rows_above_range,
            colour,
            get_legend_label("Out of range"),
            "right",
            6,
        ),
        ScatterMark(
            np.full(len(rows_below_range), x_range[0] + inset),
            rows_below_range,
            colour,
            shape="left",
            size=6,
        ),
    ]


def build_estimates_chart(
    replay: RunReplay, frame: ReplayFrame, show_ground_truth: bool, max_rows: int = MAX_ARM_ROWS
) -> Chart:
    """Return a chart of each arm's estimate and score, with the cheapest arm at the bottom."""
    arms, x = _select_visible_arms(frame, max_rows), _compute_reward_axis_range(frame)
    is_played, rows = (
        np.isin(arms, frame.learner_snapshot.action_arms),
        np.arange(len(arms), dtype=float),
    )
    x_limits = np.full(is_played.sum(), x[0]), np.full(is_played.sum(), x[1])
    marks: list[ChartMark] = [
        RectangleMark(
            *x_limits, rows[is_played] - 0.5, rows[is_played] + 0.5, replay.setting_index, 0.16
        ),
        *_build_estimate_marks(
            frame, list(compress(arms, ~is_played)), rows[~is_played], "muted", x
        ),
        *_build_estimate_marks(
            frame, list(compress(arms, is_played)), rows[is_played], replay.setting_index, x
        ),
    ]
    if show_ground_truth:
        marks.append(_build_true_mean_markers(frame.resolved_setting.environment, arms))
    is_truncated = len(arms) < len(frame.learner_snapshot.arm_names)
    return Chart(
        "beliefs",
        f"Estimates: the {len(arms)} most pulled arms" if is_truncated else _ESTIMATES_TITLE,
        ChartAxis("Reward", x),
        _make_arm_axis(frame, arms),
        (
            *marks,
            *build_threshold_lines(
                frame.plan,
                frame.resolved_setting,
                show_ground_truth,
                frame.learner_snapshot.threshold,
            ),
        ),
        row_annotations=tuple(
            f"{pull_count:,}" for pull_count in frame.learner_snapshot.pull_counts[arms]
        ),
        row_annotations_title="Pulls",
        caption=f"{format_frame_caption(frame, replay)} Cheapest at the bottom; "
        "shaded rows are played.",
        zoom_centre=(frame.resolved_setting.threshold, 0),
    )


def build_timeline_chart(
    replay: RunReplay, frame: ReplayFrame, max_rows: int = MAX_ARM_ROWS
) -> Chart:
    arms = _select_visible_arms(frame, max_rows)
    pull_fractions = replay.compute_pull_fractions(frame.round, arms, _TIMELINE_BINS)
    return Chart(
        "timeline",
        _TIMELINE_TITLE,
        ChartAxis("Round", (0, frame.round), integer_ticks=True),
        _make_arm_axis(frame, arms),
        (HeatmapMark(pull_fractions, (0, frame.round), replay.setting_index),),
        caption=f"{format_frame_caption(frame, replay)} Opacity shows the pull frequency.",
    )


def build_initial_charts(
    plan: SimulationPlan, setting_index: int, show_ground_truth: bool, max_rows: int = MAX_ARM_ROWS
) -> list[Chart]:
    """Return the estimates chart and the timeline chart as they are before the first round."""
    resolved_setting = plan.resolved_settings[setting_index]
    environment = resolved_setting.environment
    arms = environment.arms_by_cost[:max_rows]
    names, rows = (
        tuple(environment.arm_names[arm] for arm in arms),
        np.arange(len(arms), dtype=float),
    )
    x, y = (
        _compute_initial_range(resolved_setting),
        make_category_axis(names, _TOP_MARGIN_FRACTION),
    )
    # A guide for each row, along which its estimate will move.
    marks: list[ChartMark] = [
        LineMark(*make_line_segments((x[0], rows), (x[1], rows)), "muted", width=0.3, is_faint=True)
    ]
    if show_ground_truth:
        marks.append(_build_true_mean_markers(environment, arms))
    estimates_chart = Chart(
        "beliefs",
        _ESTIMATES_TITLE
        if len(arms) == len(environment.arm_names)
        else f"Estimates: the {len(arms)} cheapest arms",
        ChartAxis("Reward", x),
        y,
        (*marks, *build_threshold_lines(plan, resolved_setting, show_ground_truth)),
        row_annotations=("0",) * len(arms),
        row_annotations_title="Pulls",
    )
    timeline = Chart(
        "timeline",
        _TIMELINE_TITLE,
        ChartAxis("Round", (0, 1), integer_ticks=True),
        y,
        (HeatmapMark(np.zeros((len(arms), 1)), (0, 1), setting_index),),
        placeholder_text="Each round will mark the rows of the arms that it plays.",
    )
    return [estimates_chart, timeline]
