"""The game's text: its rules, round commentary, arm captions and scores."""

from __future__ import annotations

from dataclasses import dataclass

from csb_engine.teaching.game import GAME_ROUND_COUNT, GAME_THRESHOLD, BanditGame, PlayerHistory
from csb_engine.utils.formatting import format_count, format_number

THRESHOLD_TEXT = f"{GAME_THRESHOLD:g} stars"
REGRET_EXPLANATION = (
    "Cost regret adds up what was paid above the optimal cost: the price of the cheapest bakery "
    "that is good enough. Reward regret adds up how far each choice’s true mean, its average in "
    f"the long run, fell short of {THRESHOLD_TEXT}."
)


@dataclass(frozen=True)
class ArmCaption:
    """The text on an arm's button."""

    name: str
    cost_text: str
    latest_rating: int  # the reward drawn from this arm in the latest round, or 0
    history_text: str
    # These two are empty until the game is over.
    true_mean_text: str = ""
    status_text: str = ""


def _describe_arm_status(game: BanditGame, arm: int) -> str:
    if arm == game.optimal_arm:
        return "Optimal"
    return (
        "Good, but costs more" if game.arms[arm].mean >= GAME_THRESHOLD else "Below the threshold"
    )


def build_arm_caption(game: BanditGame, arm: int) -> ArmCaption:
    player, name = game.player, game.arms[arm].name
    cost_text, history_text = f"costs {game.arms[arm].cost:g}", "Not tried"
    if ratings := player.get_arm_rewards(arm):
        average = player.compute_average_reward(arm)
        history_text = f"{format_count(len(ratings), 'rating')}, average {average:.2f}"
    if game.is_over:
        true_mean_text = f"True mean {game.arms[arm].mean:.1f}"
        return ArmCaption(
            name, cost_text, 0, history_text, true_mean_text, _describe_arm_status(game, arm)
        )
    return ArmCaption(
        name, cost_text, int(ratings[-1]) if player.pulled_arms[-1:] == [arm] else 0, history_text
    )


def _describe_last_round(game: BanditGame, history: PlayerHistory) -> str:
    arm, stars = game.arms[history.pulled_arms[-1]], format_count(int(history.rewards[-1]), "star")
    return f"paid {arm.cost:g} at {arm.name} and got {stars}"


def _describe_game_result(game: BanditGame) -> str:
    opponent = game.opponent
    text = f"{game.arms[game.optimal_arm].name} was optimal: the cheapest that is good enough."
    if game.completed_rounds:
        player_pull_count, opponent_pull_count = (
            history.pulled_arms.count(game.optimal_arm) for history in (game.player, opponent)
        )
        rounds_text = format_count(game.completed_rounds, "round")
        text += (
            f" You chose it in {player_pull_count} of {rounds_text}, and {opponent.name} in "
            f"{opponent_pull_count}."
        )
        if (last_arm := game.arms[opponent.pulled_arms[-1]]).mean < GAME_THRESHOLD:
            text += f" {opponent.name} had not yet ruled out {last_arm.name}."
    return text


def describe_game_state(game: BanditGame) -> str:
    """Return the rules before round 1, then the latest round, and finally the result."""
    if game.is_over:
        return _describe_game_result(game)
    if not game.completed_rounds:
        return (
            f"In each of {GAME_ROUND_COUNT} rounds, your café buys from one bakery. Find the "
            f"cheapest whose ratings average {THRESHOLD_TEXT} or more. {game.opponent.name}, a "
            "computer policy, plays too, with the same random ratings."
        )
    # The opponent's rewards stay hidden, because the player will draw the same ones from each arm.
    return (
        f"Round {game.completed_rounds} of {GAME_ROUND_COUNT}: "
        f"you {_describe_last_round(game, game.player)}. "
        f"{game.opponent.name} chose {game.arms[game.opponent.pulled_arms[-1]].name}. "
        f"You want {THRESHOLD_TEXT} on average, as cheaply as you can."
    )


def build_score_rows(game: BanditGame, include_regrets: bool) -> list[tuple[str, str, str]]:
    """Return rows of a label, the player's value and the opponent's value.

    Regrets reveal the true means, so ``include_regrets=False`` omits them.
    """
    histories = game.player, game.opponent
    values_by_label = {
        "Spent": [
            format_number(history.cumulative_cost[-1]) if game.completed_rounds else "0"
            for history in histories
        ],
        "Average rating": [
            f"{history.running_average_reward[-1]:.2f}" if game.completed_rounds else "–"
            for history in histories
        ],
    }
    if include_regrets:
        values_by_label |= {
            "Cost regret": [
                format_number(history.cost_regret[-1]) if game.completed_rounds else "0"
                for history in histories
            ],
            "Reward regret": [
                f"{history.reward_regret[-1]:.1f}" if game.completed_rounds else "0"
                for history in histories
            ],
        }
    return [
        (name, player_value, opponent_value)
        for name, (player_value, opponent_value) in values_by_label.items()
    ]
