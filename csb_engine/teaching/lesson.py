"""The lesson's steps. Every number in a slide's text is read from the run that it shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from csb_engine.analysis.convergence import classify_final_actions
from csb_engine.analysis.estimates import get_final_estimate
from csb_engine.analysis.paper_results import get_reported_regrets
from csb_engine.reporting.charts.curve_charts import CurveOptions, build_curve_chart
from csb_engine.reporting.charts.model import Chart, LineMark
from csb_engine.reporting.text.result_text import format_estimate
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET, RecordedQuantity
from csb_engine.simulation.replay import ReplayFrame
from csb_engine.simulation.results import SimulationResults
from csb_engine.teaching import lesson_charts
from csb_engine.teaching.game import GAME_THRESHOLD, BanditGame
from csb_engine.teaching.game_text import THRESHOLD_TEXT
from csb_engine.teaching.lesson_studies import (
    GREEDY_SETTING_INDEX,
    UCB_SETTING_INDEX,
    GreedyStudy,
    PaperStudy,
)
from csb_engine.utils.formatting import format_count, format_number, format_percent


@dataclass(frozen=True)
class LessonSlide:
    text: str
    charts: tuple[Chart, ...] = ()


@dataclass
class LessonState:
    """The lesson's game and its studies, each of which is None until it has been simulated."""

    game: BanditGame
    greedy_study: GreedyStudy | None = None
    paper_study: PaperStudy | None = None


@dataclass(frozen=True)
class LessonStep:
    title: str
    # Returns None while its study is pending. It is None for the game's step, which has no slide.
    build_slide: Callable[[LessonState], LessonSlide | None] | None
    reveals_true_means: bool = True  # if so, reaching this step ends the game


def _build_problem_slide(lesson: LessonState) -> LessonSlide:
    return LessonSlide(
        "Each day your café buys cakes from one of four bakeries, and a customer rates them from "
        f"1 to 5 stars. You want {THRESHOLD_TEXT} on average, as cheaply as possible, and can "
        "learn only by buying. In bandit terms, a bakery is an arm, a day is a round, a rating "
        f"is a reward, and {GAME_THRESHOLD:g} is the threshold.",
        (lesson_charts.build_costs_chart(lesson.game.environment),),
    )


def _build_true_means_slide(lesson: LessonState) -> LessonSlide:
    game = lesson.game
    environment = game.environment
    player = game.player
    optimal_arm = game.arms[game.optimal_arm]
    pull_counts = [player.pulled_arms.count(arm) for arm in range(len(game.arms))]
    averages = np.array([player.compute_average_reward(arm) for arm in range(len(game.arms))])
    text = (
        f"Each bakery has a true mean: its average rating in the long run. {optimal_arm.name}, at "
        f"{optimal_arm.mean:.1f}, is the cheapest to reach {GAME_THRESHOLD:g}, so it is the "
        "optimal arm, or best buy. "
    )
    if game.completed_rounds:
        max_error_arm = int(np.nanargmax(np.abs(averages - environment.means)))
        text += (
            "The average of a few ratings, a sample mean, is only an estimate. Yours was "
            f"furthest off at {environment.arm_names[max_error_arm]}: "
            f"{averages[max_error_arm]:.2f} from "
            f"{format_count(pull_counts[max_error_arm], 'rating')}, against a true "
            f"{environment.means[max_error_arm]:.1f}."
        )
    else:
        text += "A player never sees the true means, only ratings that are scattered around them."
    title = "Your sample means and the true means" if game.completed_rounds else "The true means"
    return LessonSlide(
        text, (lesson_charts.build_averages_chart(title, environment, pull_counts, averages, 0),)
    )


def _build_estimates_chart(
    greedy_study: GreedyStudy, frame: ReplayFrame, setting_index: int
) -> Chart:
    learner_snapshot = frame.learner_snapshot
    return lesson_charts.build_averages_chart(
        f"{frame.resolved_setting.label} in café {greedy_study.run_index + 1}: it buys from "
        f"{frame.action} in round {frame.round:,}",
        frame.resolved_setting.environment,
        learner_snapshot.pull_counts.tolist(),
        learner_snapshot.estimates,
        setting_index,
        learner_snapshot.scores if setting_index == UCB_SETTING_INDEX else None,
    )


def _format_optimal_run_count(results: SimulationResults, setting_index: int) -> str:
    _, is_optimal = classify_final_actions(results, setting_index)
    return f"{is_optimal.sum()} of {results.experiment.runs} simulated cafés"


def _build_greedy_slide(lesson: LessonState) -> LessonSlide | None:
    if (greedy_study := lesson.greedy_study) is None:
        return None
    frame, optimal_arm = greedy_study.frames[GREEDY_SETTING_INDEX], lesson.game.optimal_arm
    average = frame.learner_snapshot.estimates[optimal_arm]
    name = frame.learner_snapshot.arm_names[optimal_arm]
    text = (
        "The greedy policy tries each bakery, then buys from the cheapest that averages "
        f"{THRESHOLD_TEXT}. "
    )
    if frame.action.cost > frame.resolved_setting.reference_cost and average < GAME_THRESHOLD:
        text += (
            f"Here {name}, the best buy, was unlucky: it averages {average:.2f} from "
            f"{format_count(frame.learner_snapshot.pull_counts[optimal_arm], 'rating')}. Greedy "
            f"does not go back, so it does not find out, and pays {frame.action.cost:g} in place "
            f"of {frame.resolved_setting.reference_cost:g}. "
        )
    else:
        text += "It does not go back to one that starts badly, even if that is the best buy. "
    text += (
        "It ends on the best buy in "
        f"{_format_optimal_run_count(greedy_study.results, GREEDY_SETTING_INDEX)}."
    )
    return LessonSlide(text, (_build_estimates_chart(greedy_study, frame, GREEDY_SETTING_INDEX),))


def _build_optimism_slide(lesson: LessonState) -> LessonSlide | None:
    if (greedy_study := lesson.greedy_study) is None:
        return None
    return LessonSlide(
        "UCB (upper confidence bound) gives the benefit of the doubt. It adds to each average a "
        "margin that shrinks as ratings come in, and buys from the cheapest bakery whose bound "
        f"reaches {GAME_THRESHOLD:g}. So a bakery is dropped only on good evidence. With the same "
        "random ratings as greedy, it ends on the best buy in "
        f"{_format_optimal_run_count(greedy_study.results, UCB_SETTING_INDEX)}.",
        (
            _build_estimates_chart(
                greedy_study, greedy_study.frames[UCB_SETTING_INDEX], UCB_SETTING_INDEX
            ),
        ),
    )


def _build_regret_slide(lesson: LessonState) -> LessonSlide:
    game = lesson.game
    low_cost_arm = game.arms[0]
    optimal_arm = game.arms[game.optimal_arm]
    high_cost_arm = game.arms[-1]
    optimal_cost = game.resolved_setting.reference_cost
    highest_cost = game.environment.costs[-1]
    text = (
        f"Regret is what not knowing costs you. A day at {high_cost_arm.name} costs "
        f"{highest_cost:g} where {optimal_arm.name} costs {optimal_cost:g}: a cost regret of "
        f"{highest_cost - optimal_cost:g}. A day at {low_cost_arm.name} has a true mean of "
        f"{low_cost_arm.mean:.1f}, short of {GAME_THRESHOLD:g}: a reward regret of "
        f"{GAME_THRESHOLD - low_cost_arm.mean:.1f}. Each adds up, and neither repays the other."
    )
    if not game.completed_rounds:
        return LessonSlide(text, _build_true_means_slide(lesson).charts)
    text += (
        f" Your cost regret came to {game.player.cost_regret[-1]:g}, "
        f"and your reward regret to {game.player.reward_regret[-1]:.1f}."
    )
    return LessonSlide(text, lesson_charts.build_regret_charts(game))


def _build_regret_charts(results: SimulationResults) -> tuple[Chart, ...]:
    charts = []
    for regret in (COST_REGRET, REWARD_REGRET):
        chart = build_curve_chart(regret, results, CurveOptions(band="none", resolution=150))
        title = f"{regret.axis_label}, mean of {results.experiment.runs} runs"
        lines = [mark for mark in chart.marks if isinstance(mark, LineMark)]
        # Each line is thinner than the one beneath it, so that coincident lines stay visible.
        marks = [replace(line, width=1 + 0.5 * index) for index, line in enumerate(lines[::-1])]
        y = replace(chart.y, title="")
        charts.append(replace(chart, title=title, y=y, marks=tuple(marks[::-1])))
    return tuple(charts)


def _format_final_regret(
    results: SimulationResults, setting_index: int, regret: RecordedQuantity
) -> str:
    return f"{results.get_curve(setting_index, regret)[-1]:,.1f}"


def _format_second_half_regret(results: SimulationResults, setting_index: int) -> str:
    """Format the cost and reward regret that accumulate in the second half of the rounds."""
    curves = (results.get_curve(setting_index, regret) for regret in (COST_REGRET, REWARD_REGRET))
    return " and ".join(f"{curve[-1] - curve[len(curve) // 2 - 1]:,.1f}" for curve in curves)


def _build_learning_slide(lesson: LessonState) -> LessonSlide | None:
    if lesson.greedy_study is None:
        return None
    results = lesson.greedy_study.results
    return LessonSlide(
        "A policy has converged when both its curves go flat. A straight climb means that it "
        f"repeats a mistake. In the last {results.completed_rounds // 2:,} rounds, greedy’s cost "
        f"and reward regrets grow by {_format_second_half_regret(results, GREEDY_SETTING_INDEX)}, "
        f"and UCB’s by {_format_second_half_regret(results, UCB_SETTING_INDEX)}. UCB pays for its "
        "exploration early, in reward regret. Each run is one café.",
        _build_regret_charts(results),
    )


def _build_pair_slide(lesson: LessonState) -> LessonSlide:
    environment = lesson.game.environment
    single_arm_optimum = lesson.game.resolved_setting.optimal_action
    pair = environment.find_optimal_action(2, GAME_THRESHOLD)
    first, second = (environment.arms[environment.arm_names.index(name)] for name in pair.arm_names)
    return LessonSlide(
        f"Now buy half from each of two bakeries. {first.name} and {second.name} together have a "
        f"mean of {format_number(pair.mean)} stars, halfway from {first.mean:.1f} to "
        f"{second.mean:.1f}, and that is enough. They cost {pair.cost:g}, where "
        f"{single_arm_optimum} alone costs {single_arm_optimum.cost:g}: the good arm’s spare "
        "quality makes up for the cheap one. Choosing several arms a round is what makes a "
        "bandit combinatorial.",
        (lesson_charts.build_pair_chart(environment, single_arm_optimum, pair),),
    )


def _build_paper_slide(lesson: LessonState) -> LessonSlide | None:
    if (paper_study := lesson.paper_study) is None:
        return None
    results = paper_study.results
    one_arm_setting, _, three_arm_setting = results.plan.resolved_settings
    paper_regrets = get_reported_regrets(paper_study.original_experiment)
    paper_values_text = (
        f" (the paper has {paper_regrets[0][0]} and {paper_regrets[-1][0]})"
        if paper_regrets
        else ""
    )
    return LessonSlide(
        f"The paper runs UCB on {len(results.plan.arm_names)} film genres, whose costs are partly "
        f"fitted here. Its optimum costs {format_number(one_arm_setting.optimal_action.cost)} "
        f"with one arm a round and {format_number(three_arm_setting.optimal_action.cost)} with "
        "three. Measured from the lower, cost regret is "
        f"{_format_final_regret(results, 0, COST_REGRET)} with one and "
        f"{_format_final_regret(results, 2, COST_REGRET)} with three{paper_values_text}, and "
        f"reward regret {_format_final_regret(results, 0, REWARD_REGRET)} and "
        f"{_format_final_regret(results, 2, REWARD_REGRET)}. These are means of "
        f"{results.experiment.runs} runs, and a few runs lose heavily: with its 95% interval, the "
        f"first is {format_estimate(get_final_estimate(results, 0, COST_REGRET))}. Have those "
        "curves gone flat?",
        _build_regret_charts(results),
    )


def _build_horizon_slide(lesson: LessonState) -> LessonSlide | None:
    if lesson.paper_study is None:
        return None
    long_horizon_results = lesson.paper_study.long_horizon_results
    names = [
        format_count(resolved_setting.setting.horizon, "round")
        for resolved_setting in long_horizon_results.plan.resolved_settings
    ]
    feasible_fractions = [
        float(classify_final_actions(long_horizon_results, setting_index)[0].mean())
        for setting_index in range(len(names))
    ]
    return LessonSlide(
        f"The horizon is the number of rounds. After the {names[0]} that fit the paper’s figures, "
        f"{format_percent(1 - feasible_fractions[0])} of the three-arm runs have not converged: "
        "they end below the threshold. Such an action is cheap, which lowers their cost regret. "
        f"Given {names[-1]}, {format_percent(feasible_fractions[-1])} end good enough. So always "
        "read the two regrets together.",
        (
            lesson_charts.build_feasibility_chart(
                "What UCB with three arms plays in its last round", names, feasible_fractions
            ),
        ),
    )


LESSON_STEPS = (
    LessonStep("The problem", _build_problem_slide, reveals_true_means=False),
    LessonStep("Your turn", None, reveals_true_means=False),
    LessonStep("The truth", _build_true_means_slide),
    LessonStep("Why greed fails", _build_greedy_slide),
    LessonStep("The cure is optimism", _build_optimism_slide),
    LessonStep("What regret is", _build_regret_slide),
    LessonStep("Learning bends the curve", _build_learning_slide),
    LessonStep("Two arms can be cheaper than one", _build_pair_slide),
    LessonStep("The paper’s result", _build_paper_slide),
    LessonStep("Why its horizon is too short", _build_horizon_slide),
)
