"""The lesson's claims and numbers agree with its simulations, for consecutive seeds."""

import re
from dataclasses import replace

import pytest

from csb_engine.model.experiment import Sweep
from csb_engine.persistence.preset_loader import load_preset
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.teaching.game import BanditGame, PlayerHistory
from csb_engine.teaching.game_text import build_arm_caption, build_score_rows, describe_game_state
from csb_engine.teaching.lesson import LESSON_STEPS, LessonState
from csb_engine.teaching.lesson_studies import (
    GREEDY_SETTING_INDEX,
    UCB_SETTING_INDEX,
    run_greedy_study,
)
from csb_engine.teaching.presentation_text import describe_current_regrets


def build_slide(lesson, title):
    return next(step for step in LESSON_STEPS if step.title == title).build_slide(lesson)


@pytest.mark.parametrize("seed", range(12))
def test_greedy_and_optimism_slides_agree_with_the_study(seed):
    game = BanditGame(seed)
    lesson = LessonState(game, run_greedy_study(game.plan.experiment))
    results, optimal_arm = lesson.greedy_study.results, game.arms[game.optimal_arm]
    text = build_slide(lesson, "Why greed fails").text
    average, cost = re.search(r"averages (\d\.\d\d) from .* pays (\d)", text).groups()
    assert f"{optimal_arm.name}, the best buy, was unlucky" in text
    assert float(average) < 3.5
    assert float(cost) > optimal_arm.cost
    optimal_run_counts = [
        int(re.search(r"(\d+) of 200", build_slide(lesson, title).text)[1])
        for title in ("Why greed fails", "The cure is optimism")
    ]
    assert optimal_run_counts == [
        (row == game.optimal_arm).sum() for row in results.run_states.selections["action_index"]
    ]
    assert optimal_run_counts[GREEDY_SETTING_INDEX] < optimal_run_counts[UCB_SETTING_INDEX]
    greedy, ucb = (
        results.get_curve(setting, COST_REGRET)
        for setting in (GREEDY_SETTING_INDEX, UCB_SETTING_INDEX)
    )
    assert greedy[-1] == pytest.approx(2 * greedy[499], rel=0.1)
    assert ucb[-1] - ucb[499] < 0.05 * greedy[-1]
    assert (
        results.get_curve(UCB_SETTING_INDEX, REWARD_REGRET)[499]
        > results.get_curve(GREEDY_SETTING_INDEX, REWARD_REGRET)[499]
    )
    assert (
        f"grow by {greedy[-1] - greedy[499]:,.1f}"
        in build_slide(lesson, LESSON_STEPS[6].title).text
    )


@pytest.mark.parametrize("rounds", [0, 1, 30])
def test_slides_have_valid_text_for_any_number_of_rounds(rounds):
    for seed in range(20):
        game = BanditGame(seed)
        for _ in range(rounds):
            game.play_round(3)
        game.end_game()
        slides = [step.build_slide(LessonState(game)) for step in LESSON_STEPS if step.build_slide]
        texts = [describe_game_state(game), *(slide.text for slide in slides if slide)]
        assert len(texts) == 5
        assert not re.search(r"\bnan\b|regret of [-−]|regret of 0\.?0?\. ", " ".join(texts))
        if rounds:
            regret = rounds * (9 - game.arms[game.optimal_arm].cost)
            assert f"cost regret came to {regret:g}," in texts[3]


def test_game_text_reveals_neither_true_means_nor_future_rewards():
    game = BanditGame(0)
    game.play_round(3)
    visible_text = (
        f"{describe_game_state(game)} {[build_arm_caption(game, arm) for arm in range(4)]} "
        f"{build_score_rows(game, False)}"
    )
    assert not re.search("True mean|[Oo]ptimal|regret", visible_text)
    assert (
        build_arm_caption(game, 0).history_text == "Not tried"
    )  # although the opponent has pulled it
    assert build_arm_caption(game, 3).latest_rating == PlayerHistory(game.plan, "").pull_arm(3)


def test_regret_summary_names_the_lowest_visible_setting():
    sweeps = (Sweep(("ucb",), (1, 3)),)
    results = run_to_completion(
        SimulationResults.from_plan(
            SimulationPlan(replace(load_preset("paper-arms"), sweeps=sweeps, runs=20))
        )
    )
    assert describe_current_regrets(results, 0) == ""
    assert "2.02 (a tie)" in describe_current_regrets(results, 100)
    assert "cost regret is 2.02 (UCB, 3 arms)" in describe_current_regrets(results, 50_000)
    assert "lowest" not in describe_current_regrets(results, 50_000, frozenset({"UCB, 3 arms"}))


def test_regret_summary_excludes_settings_past_their_horizon():
    sweeps = (Sweep(("ucb",), horizon=(100, 1000)),)
    results = run_to_completion(
        SimulationResults.from_plan(
            SimulationPlan(replace(load_preset("paper-arms"), sweeps=sweeps, runs=2))
        )
    )
    assert "lowest" in describe_current_regrets(results, 100)
    assert describe_current_regrets(results, 1000) == describe_current_regrets(
        results, 1000, frozenset({"UCB, 100 rounds"})
    )
