"""The current threshold, and the feasibility of actions according to the arms' scores."""

from __future__ import annotations

import math

from csb_engine.model.actions import ActionTable
from csb_engine.model.objective import apply_subsidy
from csb_engine.policies.kernels.kernel_types import (
    BEST_ARM_REFERENCE,
    KNOWN_THRESHOLD,
    PolicyConfig,
    UnsignedIndex,
    Workspace,
)
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.jit import jit_inline


@jit_inline
def find_maximum(values: FloatArray, arm_count: int) -> float:
    maximum = -math.inf
    for arm in range(arm_count):
        maximum = values[arm] if values[arm] > maximum else maximum
    return maximum


@jit_inline
def compute_current_threshold(config: PolicyConfig, workspace: Workspace) -> float:
    """Return the known threshold, or the policy's current estimate of a learned one."""
    if config.reference_arm == KNOWN_THRESHOLD:
        return config.threshold
    if config.reference_arm == BEST_ARM_REFERENCE:
        return apply_subsidy(
            config.threshold_fraction, find_maximum(workspace.reference_estimates, config.arm_count)
        )
    return apply_subsidy(
        config.threshold_fraction, float(workspace.reference_estimates[config.reference_arm])
    )


@jit_inline
def compute_slack(
    actions: ActionTable, scores: FloatArray, action: UnsignedIndex, effective_threshold: float
) -> float:
    """Return the sum of (score − ``effective_threshold``) over the arms of ``action``."""
    score_sum = 0.0
    for member_index in range(actions.members.shape[1]):
        score_sum += scores[actions.members[action, member_index]]
    return score_sum - float(actions.sizes[action]) * effective_threshold


@jit_inline
def find_first_feasible_action(
    actions: ActionTable, scores: FloatArray, start_action: int, effective_threshold: float
) -> int:
    """Return the first action from ``start_action`` with a non-negative slack, or −1."""
    any_arm_feasible = start_action > 0
    for arm in range(0 if any_arm_feasible else len(actions.single_arm_actions)):
        any_arm_feasible |= scores[arm] >= effective_threshold  # branchless, so it is vectorised
    if not any_arm_feasible:
        return -1
    for action in range(start_action, len(actions.sizes)):
        if compute_slack(actions, scores, UnsignedIndex(action), effective_threshold) >= 0:
            return action
    return -1


@jit_inline
def find_highest_scoring_arm(
    actions: ActionTable, scores: FloatArray, tolerance: float
) -> tuple[int, float]:
    """Return the highest-scoring arm (the cheapest, in a tie) and the runner-up's score."""
    best_arm = -1
    runner_up_score = -math.inf
    max_score = find_maximum(scores, len(actions.single_arm_actions))
    for arm in actions.arms_by_cost:
        if best_arm < 0 and not scores[arm] < max_score - tolerance:
            best_arm = int(arm)
        elif scores[arm] > runner_up_score:
            runner_up_score = scores[arm]
    return best_arm, runner_up_score
