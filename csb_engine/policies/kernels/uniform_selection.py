"""Selects the first equal-weight action whose mean score reaches the threshold.

The stable round count is the number of rounds for which no rewards can change the selection. Only
the pulled arms' scores move, by at most ``max_score_decrease`` or ``max_score_increase`` per round,
so slack ÷ rate rounds can be skipped.
"""

from __future__ import annotations

import math

from csb_engine.model.actions import ActionTable
from csb_engine.model.objective import apply_subsidy
from csb_engine.policies.kernels.competitor_bounds import (
    build_competitor_cache,
    count_rounds_until_any_competitor,
    count_rounds_until_cached_competitor,
    find_feasible_competitor,
)
from csb_engine.policies.kernels.feasibility import (
    compute_current_threshold,
    compute_slack,
    find_first_feasible_action,
    find_highest_scoring_arm,
)
from csb_engine.policies.kernels.kernel_types import (
    BEST_ARM_REFERENCE,
    KNOWN_THRESHOLD,
    MAX_CACHED_ACTION_SIZE,
    MIN_RATE,
    UNBOUNDED_ROUNDS,
    ActionSelection,
    BanditProblem,
    PolicyConfig,
    PolicyState,
    UnsignedIndex,
    Workspace,
)
from csb_engine.utils.jit import jit_inline


@jit_inline
def _count_rounds_until_infeasible(
    config: PolicyConfig,
    actions: ActionTable,
    workspace: Workspace,
    action: UnsignedIndex,
    threshold: float,
) -> tuple[float, float]:
    """Return the rounds until ``action`` can be infeasible, and the threshold's decrease rate.

    The count is negative if it is infeasible now. The rate is an upper bound per round.
    """
    action_size, decrease_rate = int(actions.sizes[action]), 0.0
    for member_index in range(action_size):
        decrease_rate += workspace.max_score_decrease[actions.members[action, member_index]]
    score_sum = compute_slack(actions, workspace.scores, action, -config.tolerance)
    threshold_decrease_rate = MIN_RATE
    if config.reference_arm == KNOWN_THRESHOLD:
        return (score_sum - action_size * threshold) / decrease_rate, threshold_decrease_rate
    # A learned threshold is the maximum of per-arm thresholds, and the action must reach each.
    # A single arm always reaches the threshold that is derived from its own bound.
    round_count, fixed_threshold, member_index = UNBOUNDED_ROUNDS, -math.inf, 0
    # The maximum derivative of an arm's threshold with respect to its reference estimate.
    slope = config.threshold_fraction if config.min_reward >= 0 else 2 - config.threshold_fraction
    for arm in range(config.arm_count):
        arm_threshold = apply_subsidy(config.threshold_fraction, workspace.reference_estimates[arm])
        is_in_action = member_index < action_size and actions.members[action, member_index] == arm
        member_index += is_in_action
        if config.reference_arm != BEST_ARM_REFERENCE and config.reference_arm != arm:
            continue
        if not is_in_action:
            fixed_threshold = arm_threshold if arm_threshold > fixed_threshold else fixed_threshold
        elif action_size > 1:
            round_count = min(
                round_count,
                (score_sum - action_size * arm_threshold)
                / (decrease_rate + action_size * slope * workspace.max_score_increase[arm]),
            )
        if is_in_action and arm_threshold == threshold:
            threshold_decrease_rate += slope * workspace.max_score_decrease[arm]
    return min(
        round_count, (score_sum - action_size * fixed_threshold) / decrease_rate
    ), threshold_decrease_rate


@jit_inline
def _select_fallback_action(
    config: PolicyConfig, actions: ActionTable, workspace: Workspace, selection: ActionSelection
) -> float:
    """Select the highest-scoring arm, and return the rounds that it stays so and infeasible."""
    arm, runner_up_score = find_highest_scoring_arm(actions, workspace.scores, config.tolerance)
    selection.action_index = actions.single_arm_actions[arm]
    if config.reference_arm != KNOWN_THRESHOLD:
        return 1.0
    score_margin = workspace.scores[arm] - runner_up_score - config.tolerance
    shortfall = config.threshold - config.tolerance - workspace.scores[arm]
    return 1 + float(
        min(
            score_margin / workspace.max_score_decrease[arm],
            shortfall / workspace.max_score_increase[arm],
        )
    )


@jit_inline
def select_uniform_action(
    problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
) -> float:
    """Set ``selection.action_index`` and return its stable round count."""
    config = problem.config
    actions = problem.actions
    is_threshold_known = problem.config.reference_arm == KNOWN_THRESHOLD
    threshold = workspace.threshold[0] = compute_current_threshold(config, workspace)
    effective_threshold = threshold - config.tolerance
    action = int(workspace.cached_action[0])
    has_searched = False
    while True:
        start_action = 0
        if action >= 0:
            current_action = UnsignedIndex(action)
            rounds_until_infeasible, threshold_decrease_rate = _count_rounds_until_infeasible(
                config, actions, workspace, current_action, threshold
            )
            if workspace.cached_action[0] < 0:
                return 1 + min(
                    rounds_until_infeasible,
                    count_rounds_until_any_competitor(
                        actions,
                        workspace,
                        current_action,
                        effective_threshold,
                        threshold_decrease_rate,
                    ),
                )
            rounds_until_competitor = count_rounds_until_cached_competitor(
                actions,
                workspace,
                current_action,
                effective_threshold,
                threshold_decrease_rate,
                is_threshold_known,
            )
            if has_searched or (rounds_until_infeasible >= 0 and rounds_until_competitor > 0):
                return 1 + min(rounds_until_infeasible, rounds_until_competitor)
            if rounds_until_competitor > 0:
                start_action = action
            elif is_threshold_known:
                # Earlier actions that share no arm with this one are still infeasible.
                start_action = find_feasible_competitor(
                    actions, workspace, current_action, effective_threshold
                )
        action = find_first_feasible_action(
            actions, workspace.scores, start_action, effective_threshold
        )
        workspace.cached_action[0] = -1
        has_searched = True
        if action < 0:
            return _select_fallback_action(config, actions, workspace, selection)
        selection.action_index = action
        if (
            actions.sizes[action] if is_threshold_known else actions.members.shape[1]
        ) <= MAX_CACHED_ACTION_SIZE:
            build_competitor_cache(
                actions, workspace, UnsignedIndex(action), effective_threshold, is_threshold_known
            )
            workspace.cached_action[0] = action


@jit_inline
def select_uniform_action_for_one_round(
    problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
) -> float:
    """Select as ``select_uniform_action`` does, for scores that have no step bound. Return 1."""
    config, actions = problem.config, problem.actions
    threshold = workspace.threshold[0] = compute_current_threshold(config, workspace)
    selection.action_index = find_first_feasible_action(
        actions, workspace.scores, 0, threshold - config.tolerance
    )
    if selection.action_index < 0:
        selection.action_index = actions.single_arm_actions[
            find_highest_scoring_arm(actions, workspace.scores, config.tolerance)[0]
        ]
    return 1.0
