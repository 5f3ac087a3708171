"""The adaptive policy's selection rule, which chooses an action and its batch size."""

from __future__ import annotations

import math

from csb_engine.policies.builtin.adaptive.acquisition import TIE_FACTOR, build_selection_context
from csb_engine.policies.builtin.adaptive.arm_pair import select_arm_pair
from csb_engine.policies.builtin.adaptive.shortlist import select_shortlisted_action
from csb_engine.policies.builtin.adaptive.state import (
    REASON_ESTIMATE_THRESHOLD,
    REASON_INITIAL_PULL,
    REASON_SLOT,
)
from csb_engine.policies.builtin.adaptive.threshold_check import select_threshold_arm
from csb_engine.policies.kernels.kernel_types import (
    KNOWN_THRESHOLD,
    ActionSelection,
    BanditProblem,
    PolicyState,
    UnsignedIndex,
    Workspace,
)
from csb_engine.policies.policy import SelectionRule
from csb_engine.utils.jit import jit_inline

_BATCH_DIVISOR = 8  # a batch increases its least pulled arm's pull count by 1/8


def build_selection_rule(use_mixture: bool) -> SelectionRule:
    @jit_inline
    def select_action(
        problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
    ) -> float:
        config, actions = problem.config, problem.actions
        for arm in range(config.arm_count):
            if workspace.arm_statistics[arm].pull_count == 0:
                selection.action_index = actions.single_arm_actions[arm]
                selection.mixture_weight = 0.0
                state[0, REASON_SLOT] = REASON_INITIAL_PULL
                workspace.threshold[0] = config.threshold
                return 1.0
        context = build_selection_context(problem, workspace, selection, use_mixture)
        workspace.threshold[0] = context.threshold
        has_pair = False
        if use_mixture:
            has_pair = select_arm_pair(problem, workspace, state, selection, context)
        if not has_pair:
            select_shortlisted_action(problem, workspace, state, selection, context)
        action, cost = UnsignedIndex(selection.action_index), 0.0
        for arm in range(config.arm_count):
            workspace.scratch_values[arm] = 0.0
        if selection.mixture_weight > 0:
            workspace.scratch_values[selection.low_cost_arm] = 1 - selection.mixture_weight
            workspace.scratch_values[selection.high_cost_arm] = selection.mixture_weight
        else:
            for member_index in range(actions.sizes[action]):
                workspace.scratch_values[actions.members[action, member_index]] = 1 / float(
                    actions.sizes[action]
                )
        doubling_rounds = math.inf  # the rounds until one of the arms doubles its pull count
        for arm in range(config.arm_count):
            if workspace.scratch_values[arm] > 0:
                cost += workspace.scratch_values[arm] * actions.arm_costs[arm]
                pull_probability = workspace.scratch_values[arm] if use_mixture else 1.0
                doubling_rounds = min(
                    doubling_rounds, workspace.arm_statistics[arm].pull_count / pull_probability
                )
        threshold_arm = (
            -1
            if config.reference_arm == KNOWN_THRESHOLD
            else select_threshold_arm(problem, workspace, context, cost)
        )
        if threshold_arm >= 0:
            selection.action_index = actions.single_arm_actions[threshold_arm]
            selection.mixture_weight = 0.0
            state[0, REASON_SLOT] = REASON_ESTIMATE_THRESHOLD
            doubling_rounds = workspace.arm_statistics[threshold_arm].pull_count
        # Selection is slow with many arms, so small batches are enlarged, up to doubling_rounds.
        batch_size = max(
            doubling_rounds / _BATCH_DIVISOR, min(doubling_rounds, float(config.arm_count // 16))
        )
        selection.batch_start = selection.completed_rounds
        selection.batch_end = selection.completed_rounds + max(1, int(batch_size * TIE_FACTOR))
        return 1.0

    return select_action
