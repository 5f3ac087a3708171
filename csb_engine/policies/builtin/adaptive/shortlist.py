"""Selects an equal-weight action from a shortlist of one action per arm."""

from __future__ import annotations

import math

from csb_engine.model.actions import ActionTable
from csb_engine.policies.builtin.adaptive.acquisition import (
    SelectionContext,
    compute_acquisition_value,
    compute_relative_saving,
)
from csb_engine.policies.builtin.adaptive.state import (
    INCUMBENT_SLOT,
    REASON_EXPLOIT,
    REASON_EXPLORE,
    REASON_FIND_FEASIBLE,
    REASON_SLOT,
    SHORTLIST_SLOT,
)
from csb_engine.policies.kernels.kernel_types import (
    ActionSelection,
    BanditProblem,
    PolicyState,
    UnsignedIndex,
    Workspace,
)
from csb_engine.utils.jit import jit_inline


@jit_inline
def _compute_threshold_gap(
    actions: ActionTable, workspace: Workspace, context: SelectionContext, action: UnsignedIndex
) -> float:
    """Return the threshold minus the estimated mean of ``action``."""
    estimate_sum = 0.0
    for member_index in range(actions.members.shape[1]):
        estimate_sum += workspace.reference_estimates[actions.members[action, member_index]]
    return context.threshold - estimate_sum / float(actions.sizes[action])


@jit_inline
def _compute_gap_variance(
    actions: ActionTable, workspace: Workspace, context: SelectionContext, action: UnsignedIndex
) -> tuple[float, float]:
    """Return the variance of the threshold gap, without and with the reference arm's term."""
    action_variance = 0.0
    reference_weight = -context.threshold_sensitivity
    member_weight = 1 / float(actions.sizes[action])
    for member_index in range(actions.members.shape[1]):
        arm = actions.members[action, member_index]
        if arm == context.reference_arm:
            reference_weight += member_weight
        else:
            action_variance += workspace.estimate_variances[arm]
    action_variance *= member_weight * member_weight
    if context.reference_arm < 0:
        return action_variance, action_variance
    # The reference arm's standard error is halved, since threshold checks also reduce it.
    return (
        action_variance,
        action_variance
        + reference_weight
        * reference_weight
        * workspace.estimate_variances[context.reference_arm]
        / 4,
    )


@jit_inline
def _compute_epoch(round_count: int) -> int:
    """Truncate ``round_count`` to three significant bits. A new value rebuilds the shortlist."""
    step = 1
    while 8 * step <= round_count:
        step *= 2
    return round_count - round_count % step


@jit_inline
def _get_incumbent_cost(actions: ActionTable, context: SelectionContext, incumbent: int) -> float:
    if incumbent < 0:
        return float(actions.costs[len(actions.costs) - 1]) + context.cost_span
    return float(actions.costs[incumbent])


@jit_inline
def _rebuild_shortlist(
    problem: BanditProblem,
    workspace: Workspace,
    state: PolicyState,
    context: SelectionContext,
    any_arm_feasible: bool,
) -> None:
    """Find the incumbent, and shortlist each arm's best earlier action by acquisition value.

    An action is listed under its least pulled arm. With no incumbent, only single arms are listed.
    """
    config, actions, incumbent = problem.config, problem.actions, -1
    for action in range(len(actions.sizes) if any_arm_feasible else 0):
        if (
            _compute_threshold_gap(actions, workspace, context, UnsignedIndex(action))
            <= config.tolerance
        ):
            incumbent = action
            break
    for arm in range(config.arm_count):
        state[arm, SHORTLIST_SLOT], workspace.scratch_values[arm] = 0, 0.0
    incumbent_cost = _get_incumbent_cost(actions, context, incumbent)
    state[0, INCUMBENT_SLOT] = incumbent + 1
    for index in range(incumbent if incumbent >= 0 else config.arm_count):
        competitor = (
            UnsignedIndex(index)
            if incumbent >= 0
            else UnsignedIndex(actions.single_arm_actions[index])
        )
        gap = _compute_threshold_gap(actions, workspace, context, competitor)
        action_variance, variance = _compute_gap_variance(actions, workspace, context, competitor)
        if gap * gap <= context.max_evidence * context.exploration_scale * variance:
            arm = _find_least_pulled_arm(actions, workspace, competitor)
            relative_saving = compute_relative_saving(
                context, incumbent_cost, incumbent_cost - actions.costs[competitor]
            )
            acquisition_value = compute_acquisition_value(
                context,
                config.reward_span,
                relative_saving,
                gap,
                action_variance,
                variance,
                workspace.scratch_values[arm],
            )
            if acquisition_value > 0:
                state[arm, SHORTLIST_SLOT] = int(competitor) + 1
                workspace.scratch_values[arm] = acquisition_value


@jit_inline
def _find_least_pulled_arm(
    actions: ActionTable, workspace: Workspace, action: UnsignedIndex
) -> int:
    least_pulled_arm = int(actions.members[action, 0])
    for member_index in range(1, actions.sizes[action]):
        arm = int(actions.members[action, member_index])
        if (
            workspace.arm_statistics[arm].pull_count
            < workspace.arm_statistics[least_pulled_arm].pull_count
        ):
            least_pulled_arm = arm
    return least_pulled_arm


@jit_inline
def _select_from_shortlist(
    problem: BanditProblem, workspace: Workspace, state: PolicyState, context: SelectionContext
) -> int:
    """Update the incumbent, and return the open shortlisted action of highest value, or −1.

    A cheaper shortlisted action whose estimate now reaches the threshold becomes the incumbent.
    """
    config, actions = problem.config, problem.actions
    incumbent = min(state[0, INCUMBENT_SLOT], len(actions.sizes)) - 1
    for arm in range(config.arm_count):
        shortlisted_action = state[arm, SHORTLIST_SLOT] - 1
        if (
            0 <= shortlisted_action < incumbent
            and _compute_threshold_gap(
                actions, workspace, context, UnsignedIndex(shortlisted_action)
            )
            <= config.tolerance
        ):
            incumbent = shortlisted_action
    incumbent_cost = _get_incumbent_cost(actions, context, incumbent)
    state[0, INCUMBENT_SLOT] = incumbent + 1
    selected_action, best_value = -1, 0.0
    for arm in range(config.arm_count):
        shortlisted_action = state[arm, SHORTLIST_SLOT] - 1
        if 0 <= shortlisted_action < (incumbent if incumbent >= 0 else len(actions.sizes)):
            gap = _compute_threshold_gap(
                actions, workspace, context, UnsignedIndex(shortlisted_action)
            )
            action_variance, variance = _compute_gap_variance(
                actions, workspace, context, UnsignedIndex(shortlisted_action)
            )
            relative_saving = compute_relative_saving(
                context, incumbent_cost, incumbent_cost - actions.costs[shortlisted_action]
            )
            acquisition_value = compute_acquisition_value(
                context,
                config.reward_span,
                relative_saving,
                gap,
                action_variance,
                variance,
                best_value,
            )
            if acquisition_value > 0:
                selected_action, best_value = shortlisted_action, acquisition_value
    return int(selected_action)


@jit_inline
def select_shortlisted_action(
    problem: BanditProblem,
    workspace: Workspace,
    state: PolicyState,
    selection: ActionSelection,
    context: SelectionContext,
) -> None:
    """Select the best open action, else the incumbent, else the arm with the highest bound."""
    config, actions, max_value = problem.config, problem.actions, -math.inf
    for arm in range(config.arm_count):
        max_value = max(max_value, workspace.reference_estimates[arm])
    any_arm_feasible = max_value >= context.threshold - config.tolerance
    needs_rebuild = (
        config.max_action_size == 1 or not any_arm_feasible or state[0, INCUMBENT_SLOT] == 0
    )
    needs_rebuild = needs_rebuild or _compute_epoch(selection.completed_rounds) != _compute_epoch(
        selection.batch_start
    )
    while True:
        if needs_rebuild:
            _rebuild_shortlist(problem, workspace, state, context, any_arm_feasible)
        selected_action = _select_from_shortlist(problem, workspace, state, context)
        incumbent = state[0, INCUMBENT_SLOT] - 1
        if (
            needs_rebuild
            or selected_action >= 0
            or _compute_threshold_gap(actions, workspace, context, UnsignedIndex(incumbent))
            <= config.tolerance
        ):
            break
        needs_rebuild = True  # the incumbent would be selected, but is no longer feasible
    selection.mixture_weight = 0.0
    state[0, REASON_SLOT] = REASON_EXPLORE if selected_action >= 0 else REASON_EXPLOIT
    selection.action_index = selected_action if selected_action >= 0 else incumbent
    if selection.action_index < 0:
        max_value, log_round = -math.inf, math.log(selection.completed_rounds)
        state[0, REASON_SLOT] = REASON_FIND_FEASIBLE
        for arm in actions.arms_by_cost:
            upper_bound = workspace.reference_estimates[arm] + math.sqrt(
                2 * log_round * workspace.estimate_variances[arm]
            )
            if upper_bound > max_value + config.tolerance:
                selection.action_index, max_value = actions.single_arm_actions[arm], upper_bound
