"""Explains a policy's selection in one sentence."""

from __future__ import annotations

import math
from collections.abc import Callable

from csb_engine.policies.builtin import adaptive, eager, pairwise_elimination
from csb_engine.policies.builtin.adaptive import inspection
from csb_engine.policies.builtin.adaptive.state import (
    REASON_ESTIMATE_THRESHOLD,
    REASON_EXPLOIT,
    REASON_EXPLORE,
    REASON_INITIAL_PULL,
)
from csb_engine.policies.kernels.kernel_types import BEST_ARM_REFERENCE, KNOWN_THRESHOLD
from csb_engine.policies.learner_snapshot import LearnerSnapshot
from csb_engine.utils.formatting import format_count, format_number, format_percent

_THRESHOLD_CHECK_TEXT = (
    "Its mean may set the threshold, so it is pulled to learn how high the threshold is."
)


def _explain_initial_exploration(pulls_per_arm: int) -> str:
    count_text = "once" if pulls_per_arm == 1 else f"{pulls_per_arm:,} times"
    return f"Every arm is first tried {count_text}, in turn."


def _format_threshold(snapshot: LearnerSnapshot) -> str:
    """Format the policy's current threshold and, if it is learned, its source."""
    config, threshold_text = snapshot.config, format_number(snapshot.threshold)
    if config.reference_arm == KNOWN_THRESHOLD:
        return threshold_text
    score_name = snapshot.policy.reference_estimate_name or snapshot.policy.score_name
    reference_text = f"the highest {score_name}"
    if config.reference_arm != BEST_ARM_REFERENCE:
        reference_text = f"{snapshot.arm_names[config.reference_arm]}’s {score_name}"
    fraction_text = (
        "" if config.threshold_fraction == 1 else f"{format_percent(config.threshold_fraction)} of "
    )
    return f"{threshold_text} ({fraction_text}{reference_text})"


def _explain_index_policy(snapshot: LearnerSnapshot) -> str:
    score_name, arms = snapshot.policy.score_name, snapshot.action_arms
    threshold_text = _format_threshold(snapshot)
    if snapshot.selection["mixture_weight"] > 0:
        scores_text = " and ".join(format_number(snapshot.scores[arm]) for arm in arms)
        return (
            f"These are the cheapest weights that bring their {score_name}s, {scores_text}, to "
            f"{threshold_text}; {snapshot.arm_names[snapshot.pulled_arms[0]]} was drawn and pulled."
        )
    score = snapshot.action_score
    if snapshot.is_score_below_threshold:
        return (
            f"No action reaches {threshold_text}, and this arm’s {score_name}, "
            f"{format_number(score)}, is the highest."
        )
    subject = f"Their {score_name}s average" if len(arms) > 1 else f"Its {score_name} is"
    cheaper_action_count = snapshot.cheaper_action_count
    if cheaper_action_count == 0:
        alternatives_text = "nothing is cheaper"
    elif snapshot.use_mixture:
        alternatives_text = "no cheaper weights do"
    elif cheaper_action_count == 1:
        alternatives_text = "the one cheaper action does not"
    else:
        alternatives_text = f"the {format_count(cheaper_action_count, 'cheaper action')} do not"
    # A user's policy may return an infinite score.
    score_text = "infinity" if math.isinf(score) else format_number(score)
    return f"{subject} {score_text}, which reaches {threshold_text}; {alternatives_text}."


def _format_adaptive_estimate(snapshot: LearnerSnapshot, arms: list[int]) -> str:
    mean, standard_error = inspection.estimate_mean(snapshot, arms)
    return f"{format_number(mean)} (standard error {format_number(standard_error, 2)})"


def _explain_adaptive(snapshot: LearnerSnapshot) -> str:
    reason = inspection.get_reason_code(snapshot)
    if reason == REASON_INITIAL_PULL:
        return _explain_initial_exploration(1)
    if reason == REASON_ESTIMATE_THRESHOLD:
        return _THRESHOLD_CHECK_TEXT
    threshold_text = format_number(snapshot.threshold)
    if inspection.has_incumbent_pair(snapshot):
        if reason == REASON_EXPLOIT:
            return f"These are the cheapest weights estimated to reach {threshold_text}."
        if reason == REASON_EXPLORE:
            arm = inspection.get_explored_arm(snapshot)
            return (
                f"{snapshot.arm_names[arm]} is still worth exploring: its mean, "
                f"{_format_adaptive_estimate(snapshot, [arm])}, may yet allow a cheaper mix."
            )
    estimate_text = _format_adaptive_estimate(snapshot, snapshot.action_arms)
    if reason == REASON_EXPLOIT:
        return (
            f"It is the cheapest action estimated to reach {threshold_text}, at {estimate_text}, "
            "and no cheaper one is worth exploring for now."
        )
    incumbent, actions = inspection.get_incumbent(snapshot), snapshot.actions
    if incumbent is None:
        return (
            f"No arm is estimated to reach {threshold_text} yet, and this one, at {estimate_text}, "
            "still may."
        )
    saving = actions.costs[incumbent] - actions.costs[snapshot.selection["action_index"]]
    incumbent_name = " + ".join(
        snapshot.arm_names[arm] for arm in actions.members[incumbent, : actions.sizes[incumbent]]
    )
    return (
        f"It is still worth exploring: its mean, {estimate_text}, may yet reach {threshold_text}, "
        f"and that would save {format_number(saving, 3)} per round over {incumbent_name}."
    )


def _explain_eager(snapshot: LearnerSnapshot) -> str:
    if eager.is_threshold_check(snapshot):
        return _THRESHOLD_CHECK_TEXT
    return _explain_index_policy(snapshot)


def _explain_pairwise_elimination(snapshot: LearnerSnapshot) -> str:
    candidates = pairwise_elimination.get_best_arm_candidates(snapshot)
    if len(candidates) > 1:
        return f"It is one of {len(candidates)} arms that could still be the best, sampled in turn."
    reference_arm, names = candidates[0], snapshot.arm_names
    arm, is_accepted = pairwise_elimination.get_cheapest_remaining_arm(snapshot)
    if arm == reference_arm:
        return "No cheaper arm meets the threshold, so this reference arm is played from now on."
    if is_accepted:
        return f"It meets the threshold set by {names[reference_arm]}, so it is played from now on."
    return (
        f"{names[arm]}, the cheapest arm not yet eliminated, is being compared with "
        f"{names[reference_arm]}."
    )


# By policy name, for the policies that have their own selection rule.
_EXPLAINERS: dict[str, Callable[[LearnerSnapshot], str]] = {
    adaptive.POLICY.name: _explain_adaptive,
    eager.POLICY.name: _explain_eager,
    pairwise_elimination.POLICY.name: _explain_pairwise_elimination,
}


def explain_selection(snapshot: LearnerSnapshot) -> str:
    """Return one sentence that gives the policy's reason for the selection in ``snapshot``."""
    if snapshot.is_initial_exploration:
        config = snapshot.config
        return _explain_initial_exploration(config.initial_exploration_rounds // config.arm_count)
    return _EXPLAINERS.get(snapshot.policy.name, _explain_index_policy)(snapshot)
