"""Describes one round of a replayed run."""

from __future__ import annotations

from csb_engine.model.actions import COST_TOLERANCE
from csb_engine.model.objective import is_known_threshold
from csb_engine.reporting.text.selection_explanation import explain_selection
from csb_engine.simulation.plan import ResolvedSetting
from csb_engine.simulation.replay import ReplayFrame
from csb_engine.utils.formatting import format_number


def describe_problem(resolved_setting: ResolvedSetting) -> str:
    threshold_text = (
        format_number(resolved_setting.threshold)
        if is_known_threshold(resolved_setting.setting.threshold)
        else "a threshold that it must learn"
    )
    return (
        "The policy knows each arm’s cost, but not its mean reward. It has to find the cheapest "
        f"action whose mean reaches {threshold_text}."
    )


def _describe_round_regret(frame: ReplayFrame) -> str:
    """Describe the round's regrets, which depend on the true means and not on the reward."""
    action, resolved_setting = frame.action, frame.resolved_setting
    excess_cost = action.cost - resolved_setting.reference_cost
    shortfall = resolved_setting.threshold - action.mean
    regret_texts = []
    if excess_cost > COST_TOLERANCE * action.cost:
        regret_texts.append(
            f"{format_number(excess_cost, 3)} in cost (the reference cost is "
            f"{format_number(resolved_setting.reference_cost)})"
        )
    if shortfall > frame.resolved_setting.environment.tolerance:
        regret_texts.append(
            f"{format_number(shortfall, 3)} in reward (the true mean is "
            f"{format_number(action.mean)})"
        )
    return f"The round’s regret is {' and '.join(regret_texts) or '0'}."


def describe_round(frame: ReplayFrame, show_ground_truth: bool = True) -> str:
    """Describe the action, its reward, the reason and, if ``show_ground_truth``, the regrets."""
    reward_text = format_number(frame.reward)
    if len(frame.learner_snapshot.pulled_arms) > 1:
        reward_text += " on average"
    parts = [
        f"Round {frame.round:,}: played {frame.action} (cost {format_number(frame.action.cost)})",
        f"and drew {reward_text}.",
        explain_selection(frame.learner_snapshot),
    ]
    return " ".join([*parts, _describe_round_regret(frame)] if show_ground_truth else parts)
