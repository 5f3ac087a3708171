"""The chart of the arms' costs against their rewards, with the optimal and current actions."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from csb_engine.model.environment import Action, Environment
from csb_engine.model.objective import is_known_threshold
from csb_engine.reporting.charts.geometry import (
    compute_axis_range,
    make_line_segments,
    to_singleton_array,
)
from csb_engine.reporting.charts.model import (
    Chart,
    ChartAxis,
    ChartMark,
    ColourKey,
    LineMark,
    RectangleMark,
    ScatterMark,
)
from csb_engine.reporting.charts.replay_charts import build_threshold_lines, format_frame_caption
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.replay import ReplayFrame, RunReplay
from csb_engine.utils.array_types import FloatArray

COST_HANDLE = "cost"
_RECENT_ACTION_COUNT = 12
_MAX_POINT_LABELS = 40
# Costs that differ by more than this factor get a log axis, to separate the smallest from 0.
_LOG_SCALE_RATIO = 30


def make_cost_axis(costs: FloatArray) -> ChartAxis:
    """Return an axis with no ticks below 0. A log axis draws zero costs at ``zero_position``."""
    positive_costs = costs[costs > 0]
    if len(positive_costs) and positive_costs.max() > _LOG_SCALE_RATIO * positive_costs.min():
        zero_position = (
            float(positive_costs.min()) / 5 if len(positive_costs) < len(costs) else None
        )
        axis_range = compute_axis_range(
            positive_costs, zero_position or 0.0, log_scale=True, margin=0.09
        )
        return ChartAxis(
            "Cost (log scale)", axis_range, log_scale=True, zero_position=zero_position
        )
    low, high = compute_axis_range(costs, margin=0.08)
    # Extend the range below 0 only if a marker would be clipped.
    return ChartAxis(
        "Cost", (max(low, min(0.0, float(costs.min()) - 0.02 * high)), high), zero_position=0.0
    )


@dataclass(frozen=True)
class _CostRewardChartBuilder:
    """The chart's inputs. ``rewards`` are true means if ``show_ground_truth``, else estimates."""

    plan: SimulationPlan
    resolved_setting: ResolvedSetting
    rewards: FloatArray
    show_ground_truth: bool
    y_axis: ChartAxis

    @property
    def environment(self) -> Environment:
        return self.resolved_setting.environment

    def get_action_position(self, action: Action) -> tuple[FloatArray, FloatArray]:
        rewards = self.rewards[
            [self.environment.arm_names.index(name) for name in action.arm_names]
        ]
        reward = float(np.average(rewards, weights=action.weights or None))
        return to_singleton_array(reward), self.y_axis.to_positions(to_singleton_array(action.cost))

    def build_arm_markers(self, names: tuple[str, ...], colour: ColourKey) -> ScatterMark:
        arms = [self.environment.arm_names.index(name) for name in names]
        return ScatterMark(
            self.rewards[arms],
            self.y_axis.to_positions(self.environment.costs[arms]),
            colour,
            point_names=names,
        )

    def build_member_marks(
        self, action: Action, colour: ColourKey, width: float
    ) -> list[ChartMark]:
        """Return labelled markers for the arms of ``action``, and a line from each to it."""
        arms = replace(self.build_arm_markers(action.arm_names, colour), size=8, is_emphasised=True)
        return [
            LineMark(
                *make_line_segments((arms.x, arms.y), self.get_action_position(action)),
                colour,
                width=width,
            ),
            arms,
        ]

    def build_chart(
        self,
        background_marks: list[ChartMark],
        foreground_marks: list[ChartMark],
        estimated_threshold: float = math.nan,
    ) -> Chart:
        environment, resolved_setting, marks = (
            self.environment,
            self.resolved_setting,
            list[ChartMark](),
        )
        x = compute_axis_range(environment.means, resolved_setting.threshold, margin=0.12)
        if not self.show_ground_truth:
            x = compute_axis_range(*x, self.rewards, margin=0.02)
        if self.show_ground_truth or is_known_threshold(resolved_setting.setting.threshold):
            # The feasible region extends far beyond the axes, so that it survives zooming out.
            right = compute_axis_range(*x, margin=20)[1]
            bottom, top = compute_axis_range(
                *self.y_axis.range,
                log_scale=self.y_axis.log_scale,
                margin=0.5 if self.y_axis.log_scale else 20,
            )
            box_edges = (
                to_singleton_array(resolved_setting.threshold),
                to_singleton_array(right),
                to_singleton_array(max(0.0, bottom)),
                to_singleton_array(top),
            )
            marks.append(RectangleMark(*box_edges, "success", 0.1, "Feasible"))
        # Labels are placed in this order, so cheaper arms have priority.
        names = tuple(environment.arm_names[arm] for arm in environment.arms_by_cost)
        arm_markers = self.build_arm_markers(names, "muted")
        marks.append(
            replace(
                arm_markers,
                show_point_labels=len(names) <= _MAX_POINT_LABELS,
                drag_handle=COST_HANDLE,
            )
        )
        if self.show_ground_truth:
            optimum_marker = ScatterMark(
                *self.get_action_position(resolved_setting.optimal_action),
                "alert",
                "Optimum",
                "star",
                15,
            )
            background_marks = [
                *self.build_member_marks(resolved_setting.optimal_action, "foreground", 0.5),
                *background_marks,
            ]
            caption = (
                resolved_setting.optimal_action.arm_names
                if len(resolved_setting.optimal_action.arm_names) == 1
                else ("Optimum",)
            )
            background_marks.append(
                replace(optimum_marker, point_names=caption, is_emphasised=True)
            )
        return Chart(
            "map",
            "Cost against reward",
            ChartAxis("True mean" if self.show_ground_truth else "Estimated mean", x),
            self.y_axis,
            (
                *marks,
                *background_marks,
                *foreground_marks,
                *build_threshold_lines(
                    self.plan, resolved_setting, self.show_ground_truth, estimated_threshold
                ),
            ),
        )


def build_initial_cost_reward_chart(
    plan: SimulationPlan, setting_index: int, show_ground_truth: bool
) -> Chart:
    environment = plan.resolved_settings[setting_index].environment
    rewards = environment.means if show_ground_truth else np.full(len(environment.means), np.nan)
    chart = _CostRewardChartBuilder(
        plan,
        plan.resolved_settings[setting_index],
        rewards,
        show_ground_truth,
        make_cost_axis(environment.costs),
    ).build_chart([], [])
    return (
        chart
        if show_ground_truth
        else replace(chart, placeholder_text="Each arm will appear once it is pulled.")
    )


def build_cost_reward_chart(
    replay: RunReplay, frame: ReplayFrame, show_ground_truth: bool
) -> Chart:
    environment, action, colour = (
        frame.resolved_setting.environment,
        frame.action,
        replay.setting_index,
    )
    rewards = environment.means if show_ground_truth else frame.learner_snapshot.estimates
    builder = _CostRewardChartBuilder(
        frame.plan,
        frame.resolved_setting,
        rewards,
        show_ground_truth,
        make_cost_axis(environment.costs),
    )
    marks = builder.build_member_marks(action, colour, 1)
    if show_ground_truth:
        costs, means = replay.get_recent_actions(frame.round, _RECENT_ACTION_COUNT)
        marks.insert(
            0,
            ScatterMark(
                means,
                builder.y_axis.to_positions(costs),
                colour,
                "Recent",
                size=5,
                is_faint=True,
            ),
        )
    x, y = builder.get_action_position(action)
    action_marker = ScatterMark(x, y, colour, "Current", "ring", 13, point_names=(str(action),))
    return replace(
        builder.build_chart(marks, [action_marker], frame.learner_snapshot.threshold),
        caption=format_frame_caption(frame, replay),
        zoom_centre=(x[0], y[0]) if math.isfinite(x[0]) else None,
    )
