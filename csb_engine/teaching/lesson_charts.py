"""The simplified charts of the game and the lesson, labelled with words in place of symbols."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from csb_engine.model.environment import Action, Environment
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
    ReferenceLine,
    ScatterMark,
    make_category_axis,
)
from csb_engine.teaching.game import GAME_ROUND_COUNT, GAME_THRESHOLD, STAR_RATINGS, BanditGame
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import format_percent

_THRESHOLD_LABEL = f"Threshold: {GAME_THRESHOLD:g}"
_RATING_AXIS = ChartAxis(
    "Stars", compute_axis_range(STAR_RATINGS[0], STAR_RATINGS[-1], margin=0.04)
)


def _build_cumulative_chart(
    game: BanditGame, title: str, values: Sequence[FloatArray], min_y_limit: float
) -> Chart:
    """Plot ``values``, the player's and then the opponent's, up to at least ``min_y_limit``."""
    rounds = np.arange(game.completed_rounds + 1.0)
    marks: list[ChartMark] = []
    # The player's line is drawn last and thinner, so that both are visible where they coincide.
    for colour, history, width in ((1, game.opponent, 1.7), (0, game.player, 1.0)):
        totals = np.append(0, values[colour])
        marks += [
            LineMark(rounds, totals, colour, history.name, width=width),
            ScatterMark(rounds[-1:], totals[-1:], colour, size=5 * width),
        ]
    y = ChartAxis("", compute_axis_range(0.0, min_y_limit, *values), integer_ticks=True)
    return Chart(
        title,
        title,
        ChartAxis("Round", (0, GAME_ROUND_COUNT + 0.5), integer_ticks=True),
        y,
        tuple(marks),
    )


def build_regret_charts(game: BanditGame) -> tuple[Chart, Chart]:
    player, opponent = game.player, game.opponent
    return (
        _build_cumulative_chart(
            game, "Cost regret", (player.cost_regret, opponent.cost_regret), 10
        ),
        _build_cumulative_chart(
            game, "Reward regret", (player.reward_regret, opponent.reward_regret), 5
        ),
    )


def build_observable_charts(game: BanditGame) -> tuple[Chart, Chart]:
    """Return charts of the cumulative cost and reward, which do not reveal the true means."""
    player, opponent = game.player, game.opponent
    stars = np.cumsum(player.rewards), np.cumsum(opponent.rewards)
    return (
        _build_cumulative_chart(
            game, "Spent", (player.cumulative_cost, opponent.cumulative_cost), 100
        ),
        _build_cumulative_chart(game, "Total stars", stars, 100),
    )


def _make_arm_axis(environment: Environment) -> ChartAxis:
    names = tuple(f"{arm.name} (cost {arm.cost:g})" for arm in environment.arms)
    return make_category_axis(names, top_margin=0.12)


def build_costs_chart(environment: Environment) -> Chart:
    rows = np.arange(len(environment.arms), dtype=float)
    bars = RectangleMark(np.zeros_like(rows), environment.costs, rows - 0.3, rows + 0.3, 0, 0.9)
    return Chart(
        "prices",
        "The costs are known. The quality is not.",
        ChartAxis(
            "Cost of one day’s cakes", (0, float(environment.costs.max()) + 1), integer_ticks=True
        ),
        make_category_axis(environment.arm_names),
        (bars,),
    )


def build_averages_chart(
    title: str,
    environment: Environment,
    pull_counts: Sequence[int],
    averages: FloatArray,
    colour: ColourKey,
    bounds: FloatArray | None = None,
) -> Chart:
    """Return a chart of each arm's sample mean, true mean and, if given, upper bound."""
    rows, x_limit = np.arange(len(environment.arms), dtype=float), _RATING_AXIS.range[1] - 0.04
    marks: list[ChartMark] = []
    if bounds is not None:
        is_out_of_range = bounds > x_limit
        marks += [
            LineMark(
                *make_line_segments((averages, rows), (np.minimum(bounds, x_limit), rows)), colour
            ),
            ScatterMark(
                bounds[~is_out_of_range], rows[~is_out_of_range], colour, "Upper bound", "tick", 13
            ),
            ScatterMark(
                np.full(is_out_of_range.sum(), x_limit),
                rows[is_out_of_range],
                colour,
                "Bound above 5",
                "right",
                8,
            ),
        ]
    if any(pull_counts):
        marks.insert(0, ScatterMark(averages, rows, colour, "Sample mean", size=11))
    marks += [ScatterMark(environment.means, rows, "alert", "True mean", "diamond", 7)]
    return Chart(
        "averages",
        title,
        _RATING_AXIS,
        _make_arm_axis(environment),
        (*marks, ReferenceLine(GAME_THRESHOLD, _THRESHOLD_LABEL, vertical=True)),
        row_annotations=tuple(f"{count:,}" for count in pull_counts),
        row_annotations_title="Ratings",
    )


def build_pair_chart(environment: Environment, single_arm_optimum: Action, pair: Action) -> Chart:
    """Return a chart of cost against true mean, with ``pair`` midway between its arms."""
    member_indices = [environment.arm_names.index(name) for name in pair.arm_names]
    x, y = ChartAxis("True mean, in stars", (2, 5)), ChartAxis("Cost", (0, 11), integer_ticks=True)
    feasible_region = RectangleMark(
        to_singleton_array(GAME_THRESHOLD),
        to_singleton_array(x.range[1]),
        to_singleton_array(0),
        to_singleton_array(y.range[1]),
        "success",
        0.1,
        "Meets the threshold",
    )
    marks = (
        feasible_region,
        LineMark(environment.means[member_indices], environment.costs[member_indices], 0),
        ScatterMark(
            environment.means,
            environment.costs,
            "muted",
            point_names=environment.arm_names,
            show_point_labels=True,
        ),
        ScatterMark(
            to_singleton_array(single_arm_optimum.mean),
            to_singleton_array(single_arm_optimum.cost),
            1,
            f"Optimal arm: {single_arm_optimum}",
            "ring",
            12,
        ),
        ScatterMark(
            to_singleton_array(pair.mean),
            to_singleton_array(pair.cost),
            0,
            f"Optimal pair: {pair}",
            "star",
            17,
        ),
        ReferenceLine(GAME_THRESHOLD, _THRESHOLD_LABEL, vertical=True),
    )
    return Chart("pair", "A pair lies halfway between its two arms", x, y, marks)


def build_feasibility_chart(
    title: str, names: Sequence[str], feasible_fractions: Sequence[float]
) -> Chart:
    """Return a stacked bar of the feasible fraction for each of ``names``, from top to bottom."""
    rows, bar_ends = np.arange(len(names), dtype=float), 100 * np.array(feasible_fractions[::-1])
    bar_starts, low, high = np.zeros_like(rows), rows - 0.3, rows + 0.3
    return Chart(
        "shares",
        title,
        ChartAxis("Runs (%)", (0, 100)),
        make_category_axis(tuple(names[::-1])),
        (
            RectangleMark(bar_starts, bar_ends, low, high, "success", 0.5, "Meets the threshold"),
            RectangleMark(
                bar_ends, bar_starts + 100, low, high, "alert", 0.2, "Below the threshold"
            ),
        ),
        row_annotations=tuple(map(format_percent, feasible_fractions[::-1])),
    )
