"""A decision's recommendation in words: its estimate, its cost, its saving and its certainty."""

from __future__ import annotations

from csb_engine.decisions.recommendation import Recommendation
from csb_engine.decisions.summary import STATUS_TOO_CLOSE, ArmSummary, DecisionSummary
from csb_engine.reporting.tables.decision_tables import format_reward
from csb_engine.reporting.text.decision_verdict import format_these_items
from csb_engine.utils.formatting import (
    format_action,
    format_count,
    format_number,
    format_percent,
    quote_text,
)


def _is_outscored(summary: DecisionSummary, best_arm: ArmSummary) -> bool:
    """Return whether an arm with too few trials to count has a better mean than ``best_arm``."""
    sign = summary.criteria.reward_sign
    return any(sign * arm.mean > sign * best_arm.mean for arm in summary.active_arms)


def _format_closest_arm(summary: DecisionSummary, best_arm: ArmSummary) -> str:
    subject = "arm with a known cost" if summary.has_unknown_costs else "arm"
    if _is_outscored(summary, best_arm):
        subject = "arm with enough trials"
    quality = "clearly good enough" if best_arm.status == STATUS_TOO_CLOSE else "good enough"
    return (
        f"No {subject} has an estimate that is {quality}. "
        f"The {'best' if summary.has_unknown_costs else 'closest'} is {quote_text(best_arm.name)}, "
        f"with a mean of {format_reward(summary, best_arm.mean)}."
    )


def _format_estimate(summary: DecisionSummary, recommendation: Recommendation) -> str:
    cost = f"costing {format_number(recommendation.cost)} a trial"
    if not all(arm.trial_count for arm in summary.arms if arm.name in recommendation.action):
        return f"untried, {cost}"
    mean, low, high = (
        format_reward(summary, reward)
        for reward in (recommendation.mean, recommendation.lower_bound, recommendation.upper_bound)
    )
    interval = "" if low == high or recommendation.is_exact else f" ({low} to {high})"
    return f"with a mean of {mean}{interval}, {cost}"


def _format_saving(
    summary: DecisionSummary, recommendation: Recommendation, best_arm: ArmSummary
) -> str:
    qualifier = "" if summary.is_complete else " so far"
    if _is_outscored(summary, best_arm):
        qualifier = " with enough trials"
    elif summary.verdict.status != "open" and not summary.is_complete:
        qualifier = " tried"
    if recommendation.action == (best_arm.name,):
        return f"It is also the best arm{qualifier}."
    if recommendation.saving <= 0:
        return f"The best arm{qualifier} is {quote_text(best_arm.name)}."
    return (
        f"It saves {format_percent(recommendation.saving)} against the best arm{qualifier}, "
        f"{quote_text(best_arm.name)} ({format_reward(summary, best_arm.mean)} at "
        f"{format_number(best_arm.cost)})."
    )


def _format_certainty(summary: DecisionSummary, recommendation: Recommendation) -> str:
    """Return how sure ``recommendation`` is, or "" if the headline has just said so."""
    if recommendation.certainty == "confirmed":
        if recommendation.is_exact or not summary.is_complete:
            return ""
        return (
            f"On {format_these_items(summary)} alone, the exact answer differs within the margin."
        )
    noun = "cheaper arm" if summary.criteria.max_arms == 1 else "cheaper action"
    count = recommendation.undecided_count
    rivals = f"{format_count(count, noun)} {'is' if count == 1 else 'are'} not ruled out"
    subject = "For items like these it" if recommendation.is_exact else "It"
    if recommendation.certainty == "good enough":
        return f"{subject} is shown to be good enough{f', but {rivals}' if count else ''}."
    return f"{subject} is only an estimate{f', and {rivals}' if count else ''}."


def format_recommendation(summary: DecisionSummary) -> str:
    """Return the best estimate of the answer or, without one, the closest arm if any was tried."""
    recommendation = summary.recommendation
    best_arm = next((arm for arm in summary.arms if arm.name == summary.best_arm), None)
    if recommendation is None:
        return _format_closest_arm(summary, best_arm) if best_arm else ""
    prefix = "Recommended" if recommendation.is_final else "Recommended for now"
    sentences = (
        f"{prefix}: {format_action(recommendation.action)}, "
        f"{_format_estimate(summary, recommendation)}.",
        _format_saving(summary, recommendation, best_arm) if best_arm else "",
        _format_certainty(summary, recommendation),
    )
    return " ".join(filter(None, sentences))
