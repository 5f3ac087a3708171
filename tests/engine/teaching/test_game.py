from dataclasses import replace

import pytest

from csb_engine.model.experiment import Sweep
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import COST, COST_REGRET, RECEIVED_REWARD, REWARD_REGRET
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.teaching.game import (
    GAME_ROUND_COUNT,
    GAME_THRESHOLD,
    OPPONENT_POLICIES,
    BanditGame,
    create_game_experiment,
)
from csb_engine.utils.errors import InputError


def play_game(seed, opponent="ucb", select_arm=lambda round: round % 4):
    game = BanditGame(seed, opponent)
    for round in range(GAME_ROUND_COUNT):
        game.play_round(select_arm(round))
    return game


@pytest.mark.parametrize("opponent", OPPONENT_POLICIES)
@pytest.mark.parametrize("seed", range(3))
def test_opponent_reproduces_the_first_simulated_run(seed, opponent):
    game = play_game(seed, opponent)
    results = run_to_completion(
        SimulationResults.from_plan(
            SimulationPlan(replace(create_game_experiment(seed), sweeps=(Sweep((opponent,)),)))
        )
    )
    assert game.opponent.rewards == results.get_curve(0, RECEIVED_REWARD).tolist()
    assert game.opponent.cumulative_cost == pytest.approx(results.get_curve(0, COST).cumsum())
    assert game.opponent.cost_regret == pytest.approx(results.get_curve(0, COST_REGRET))
    assert game.opponent.reward_regret == pytest.approx(results.get_curve(0, REWARD_REGRET))


def test_kth_reward_of_an_arm_is_the_same_for_all_players():
    first_game, second_game = play_game(5), play_game(5, select_arm=lambda round: 3 - round // 8)
    assert first_game.opponent.pulled_arms == second_game.opponent.pulled_arms
    for arm in range(4):
        longest, *others = sorted(
            (
                history.get_arm_rewards(arm)
                for history in (first_game.player, second_game.player, first_game.opponent)
            ),
            key=len,
        )[::-1]
        assert all(rewards == longest[: len(rewards)] for rewards in others)
    assert play_game(6).player.rewards != first_game.player.rewards


def test_seed_gives_fixed_means_and_rewards():
    game = play_game(1)
    assert [round(arm.mean, 1) for arm in game.arms] == [2.6, 2.9, 4.2, 4.5]
    assert game.player.rewards[:4] == [3, 2, 3, 4]


def test_every_game_has_two_feasible_arms_and_a_cheaper_pair():
    optimal_arms = set()
    for seed in range(100):
        game = BanditGame(seed)
        feasible_arms = [arm for arm in game.arms if arm.mean >= GAME_THRESHOLD]
        assert game.arms[game.optimal_arm] is feasible_arms[0]
        assert len(feasible_arms) > 1
        assert any(
            a.mean + b.mean >= 2 * GAME_THRESHOLD and a.cost + b.cost < 2 * feasible_arms[0].cost
            for a in game.arms
            for b in game.arms
        )
        optimal_arms.add(game.optimal_arm)
    assert len(optimal_arms) > 1


def test_play_round_raises_after_the_last_round():
    game = play_game(0)
    with pytest.raises(InputError):
        game.play_round(0)
