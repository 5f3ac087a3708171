"""The chart that a decision leads with: each arm's cost against its mean reward and interval."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from csb_engine.decisions.summary import STATUS_RULED_OUT, ArmSummary, DecisionSummary
from csb_engine.reporting.charts.cost_reward_chart import make_cost_axis
from csb_engine.reporting.charts.decision_charts import (
    STATUS_STYLES,
    build_threshold_marks,
    format_status_label,
)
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
)
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import format_count

_KEY, _TITLE = "decision-costs", "Cost against reward"
# An arm with less than this fraction of the most trials has a faint interval, which may be cropped,
# unless it is recommended.
_MIN_TRIAL_FRACTION = 0.1
_MAX_EMPHASISED_ARMS = 8
_UNTRIED_ROW_HEIGHT = 0.035  # as a fraction of the y axis, within its margin


def _get_key_names(summary: DecisionSummary) -> set[str | None]:
    """Return the arms that the headline and the recommendation may name."""
    return {
        summary.best_arm,
        *(summary.cheapest_candidate or ()),
        *(summary.cheapest_feasible or ()),
        *(summary.recommendation.action if summary.recommendation else ()),
    }


class _CostChartBuilder:
    """``arms`` are those of ``summary`` that are in use and have a known cost."""

    def __init__(self, summary: DecisionSummary, arms: list[ArmSummary]) -> None:
        self._summary, self._arms = summary, arms
        self._min_trial_count = max(1, _MIN_TRIAL_FRACTION * max(arm.trial_count for arm in arms))
        self._has_many_arms = len(arms) > MAX_POINT_LABELS
        key_names = _get_key_names(summary)
        self._key_arms = [arm for arm in arms if arm.name in key_names]
        # The intervals of many arms would merge into one area.
        self._interval_arms = self._key_arms if self._has_many_arms else arms
        self.x_axis = make_cost_axis(np.array([arm.cost for arm in arms]))
        self.y_axis = self._make_reward_axis()

    def _make_reward_axis(self) -> ChartAxis:
        summary = self._summary
        rewards = [arm.mean for arm in self._arms]
        for arm in filter(self._is_well_sampled, self._interval_arms):
            rewards += [arm.lower_bound, arm.upper_bound]
        if not any(arm.trial_count for arm in self._arms):
            rewards = list(summary.criteria.reward_range)
        low, high = compute_axis_range(np.array(rewards), *summary.threshold_range, margin=0.08)
        return ChartAxis("Mean reward", (low, high))

    def _is_well_sampled(self, arm: ArmSummary) -> bool:
        recommendation = self._summary.recommendation
        is_recommended = recommendation is not None and arm.name in recommendation.action
        return is_recommended or arm.trial_count >= self._min_trial_count

    def _get_x_positions(self, arms: Sequence[ArmSummary]) -> FloatArray:
        return self.x_axis.to_positions(np.array([arm.cost for arm in arms]))

    def _to_y_positions(self, means: FloatArray) -> FloatArray:
        """Return ``means``, with the row of the untried arms for each NaN."""
        low, high = self.y_axis.range
        return np.nan_to_num(means, nan=low + _UNTRIED_ROW_HEIGHT * (high - low))

    def _get_positions(self, arms: Sequence[ArmSummary]) -> tuple[FloatArray, FloatArray]:
        means = np.array([arm.mean for arm in arms])
        return self._get_x_positions(arms), self._to_y_positions(means)

    def build_interval_marks(self) -> list[LineMark]:
        groups: dict[tuple[str, bool], list[ArmSummary]] = {}
        for arm in self._interval_arms:
            if arm.trial_count:
                groups.setdefault((arm.status, not self._is_well_sampled(arm)), []).append(arm)
        marks = []
        for (status, is_faint), arms in groups.items():
            x = self._get_x_positions(arms)
            lows, highs = np.array([(arm.lower_bound, arm.upper_bound) for arm in arms]).T
            segments = make_line_segments((x, lows), (x, highs))
            width = 0.6 if is_faint else 0.9
            marks.append(
                LineMark(*segments, STATUS_STYLES[status][0], width=width, is_faint=is_faint)
            )
        return marks

    def build_arm_marks(self) -> list[ScatterMark]:
        """Return the markers of each status, in the order of their labels' priority."""
        has_few_arms, marks = len(self._arms) <= _MAX_EMPHASISED_ARMS, []
        for status, (colour, shape) in STATUS_STYLES.items():
            if arms := [arm for arm in self._arms if arm.status == status and arm.trial_count]:
                marks.append(
                    ScatterMark(
                        *self._get_positions(arms),
                        colour,
                        format_status_label(self._summary, status),
                        shape,
                        size=5 if self._has_many_arms else 8,
                        point_names=tuple(arm.name for arm in arms),
                        show_point_labels=not self._has_many_arms,
                        is_emphasised=has_few_arms,
                    )
                )
        if arms := [arm for arm in self._arms if not arm.trial_count]:
            marks.append(
                ScatterMark(
                    *self._get_positions(arms),
                    "muted",
                    "Untried (cost only)",
                    "tick",
                    point_names=tuple(arm.name for arm in arms),
                    show_point_labels=not self._has_many_arms,
                )
            )
        return marks

    def build_key_arm_marks(self) -> list[ScatterMark]:
        """Return invisible markers, which give priority to the key arms' and candidates' labels."""
        candidates = [
            arm
            for arm in self._arms
            if arm.status != STATUS_RULED_OUT and arm not in self._key_arms
        ]
        arms = self._key_arms + (candidates if len(candidates) <= MAX_POINT_LABELS else [])
        names = tuple(arm.name for arm in arms)
        x, y = self._get_positions(arms)
        return (
            [ScatterMark(x, y, "muted", size=0, point_names=names, is_emphasised=True)]
            if names
            else []
        )

    def build_recommendation_marks(self) -> list[ChartMark]:
        if (recommendation := self._summary.recommendation) is None:
            return []
        x = self.x_axis.to_positions(to_singleton_array(recommendation.cost))
        y = self._to_y_positions(to_singleton_array(recommendation.mean))
        members = [arm for arm in self._arms if arm.name in recommendation.action]
        names = ("Even mix",) if members[1:] else recommendation.action
        return [
            LineMark(*make_line_segments(self._get_positions(members), (x, y)), "alert", width=0.6),
            ScatterMark(
                x, y, "alert", "Recommended", "ring", 16, point_names=names, is_emphasised=True
            ),
        ]


def _format_caption(summary: DecisionSummary) -> str:
    if summary.has_exact_means:
        return "The means are exact for the item set."
    subject = "the means over the item set" if summary.has_item_set else "the true means"
    return f"Points are sample means, and lines are confidence intervals for {subject}."


def build_decision_cost_chart(summary: DecisionSummary) -> Chart:
    arms = [arm for arm in summary.active_arms if not math.isnan(arm.cost)]
    if not arms:
        text = "Each arm will appear once a trial has measured its cost."
        return Chart(_KEY, _TITLE, placeholder_text=text)
    title, builder = _TITLE, _CostChartBuilder(summary, arms)
    if omitted_count := len(summary.active_arms) - len(arms):
        title += f" (without {format_count(omitted_count, 'arm')} of unknown cost)"
    marks = (
        *build_threshold_marks(summary, builder.x_axis.range, vertical=False),
        *builder.build_interval_marks(),
        *builder.build_key_arm_marks(),
        *builder.build_arm_marks(),
        *builder.build_recommendation_marks(),
    )
    return Chart(
        _KEY, title, builder.x_axis, builder.y_axis, marks, caption=_format_caption(summary)
    )
