"""The chart of a replay: what each seed's decision spent, beside the full cost."""

from __future__ import annotations

import numpy as np

from csb_engine.decisions.replay.runs import ReplayResults, ReplayRun
from csb_engine.reporting.charts.model import (
    Chart,
    ChartAxis,
    ChartMark,
    ColourKey,
    LineMark,
    RectangleMark,
    ReferenceLine,
)
from csb_engine.reporting.text.decision_replay_text import format_verdict
from csb_engine.utils.formatting import format_number, format_percent

_BAR_HALF_WIDTH = 0.4
_BAR_OPACITY = 0.5


def _build_bars(runs: list[ReplayRun], colour: ColourKey, full_height: float) -> RectangleMark:
    """Return a bar for each of ``runs``, which share a verdict."""
    seeds = np.array([run.seed for run in runs], float)
    return RectangleMark(
        left=seeds - _BAR_HALF_WIDTH,
        right=seeds + _BAR_HALF_WIDTH,
        bottom=np.zeros(len(runs)),
        top=full_height * np.array([run.share for run in runs]),
        colour="alert" if runs[0].grade == "false" else colour,
        opacity=_BAR_OPACITY,
        label=f"{format_verdict(runs[0].action)} ({runs[0].grade})",
    )


def build_replay_chart(results: ReplayResults, seed_count: int = 0) -> Chart:
    """Return the chart, with room for ``seed_count`` seeds if that is more than there are runs."""
    matrix = results.matrix
    full_height = matrix.full_cost or matrix.rewards.size
    marks: list[ChartMark] = [
        _build_bars(runs, index, full_height)
        for index, runs in enumerate(results.group_by_verdict())
    ]
    marks.append(ReferenceLine(full_height, f"full evaluation {format_number(full_height)}"))
    x_range = -0.7, max(seed_count, len(results.runs)) - 0.3
    if results.runs:
        share = results.share_range.median
        heights, label = np.full(2, share * full_height), f"Median: {format_percent(share)}"
        marks.append(LineMark(np.array(x_range), heights, "muted", label, width=0.7))
    return Chart(
        "replay",
        "What each decision would have spent",
        ChartAxis("Seed", x_range, integer_ticks=True),
        ChartAxis("Spend" if matrix.full_cost else "Trials", (0, 1.1 * full_height)),
        tuple(marks),
        caption="Each bar is a decision on one order of the items, coloured by its verdict.",
    )
