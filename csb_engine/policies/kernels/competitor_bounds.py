"""Bounds the rounds until a competitor, an action before the selected one, can be feasible.

Only the selected arms' scores move. So for each subset of those arms it suffices to cache the
largest slack among the competitors that contain exactly that subset, and the cache is valid until
the selection changes. A learned threshold moves too, so the cache then has one row per action size.
"""

from __future__ import annotations

import math

import numpy as np

from csb_engine.model.actions import ActionTable
from csb_engine.policies.kernels.feasibility import compute_slack
from csb_engine.policies.kernels.kernel_types import (
    MAX_CACHED_ACTION_SIZE,
    UNBOUNDED_ROUNDS,
    UnsignedIndex,
    Workspace,
)
from csb_engine.utils.jit import jit_inline


@jit_inline
def _cache_competitor(
    actions: ActionTable,
    workspace: Workspace,
    competitor: UnsignedIndex,
    effective_threshold: float,
    row: UnsignedIndex,
) -> None:
    cache_index = row << UnsignedIndex(MAX_CACHED_ACTION_SIZE)
    for member_index in range(actions.members.shape[1]):
        cache_index |= workspace.member_bits[actions.members[competitor, member_index]]
    competitor_slack = compute_slack(actions, workspace.scores, competitor, effective_threshold)
    workspace.competitor_slacks[cache_index] = (
        competitor_slack
        if competitor_slack > workspace.competitor_slacks[cache_index]
        else workspace.competitor_slacks[cache_index]
    )


@jit_inline
def build_competitor_cache(
    actions: ActionTable,
    workspace: Workspace,
    action: UnsignedIndex,
    effective_threshold: float,
    is_threshold_known: bool,
) -> None:
    """Fill ``workspace.competitor_slacks`` for the selected ``action``."""
    action_size = int(actions.sizes[action])
    for row in range(1 if is_threshold_known else actions.members.shape[1] + 1):
        for subset in range(1 << action_size):
            workspace.competitor_slacks[row << MAX_CACHED_ACTION_SIZE | subset] = -math.inf
    # The selected arms' scores are zeroed meanwhile, so that the cache does not depend on them.
    for member_index in range(action_size):
        arm = actions.members[action, member_index]
        workspace.member_bits[arm] = 1 << member_index
        workspace.scratch_values[member_index] = workspace.scores[arm]
        workspace.scores[arm] = 0
    if is_threshold_known:
        for member_index in range(action_size):
            # The action is in each of its arms' lists, so the loop terminates.
            index = UnsignedIndex(actions.arm_offsets[actions.members[action, member_index]])
            while actions.actions_by_arm[index] < action:
                _cache_competitor(
                    actions,
                    workspace,
                    UnsignedIndex(actions.actions_by_arm[index]),
                    effective_threshold,
                    UnsignedIndex(0),
                )
                index += UnsignedIndex(1)
    else:
        for competitor in range(action):
            _cache_competitor(
                actions,
                workspace,
                UnsignedIndex(competitor),
                0.0,
                UnsignedIndex(actions.sizes[competitor]),
            )
    for member_index in range(action_size):
        arm = actions.members[action, member_index]
        workspace.member_bits[arm] = 0
        workspace.scores[arm] = workspace.scratch_values[member_index]


@jit_inline
def count_rounds_until_cached_competitor(
    actions: ActionTable,
    workspace: Workspace,
    action: UnsignedIndex,
    effective_threshold: float,
    threshold_decrease_rate: float,
    is_threshold_known: bool,
) -> float:
    """Return the rounds until a competitor can be feasible; at most 0 if one is feasible now."""
    round_count, subset_count = UNBOUNDED_ROUNDS, UnsignedIndex(1)
    for member_index in range(actions.sizes[action]):
        arm = actions.members[action, member_index]
        for subset in range(subset_count):
            score = workspace.subset_scores[subset] + workspace.scores[arm]
            max_increase = workspace.subset_max_increase[subset] + workspace.max_score_increase[arm]
            workspace.subset_scores[subset_count + subset] = score
            workspace.subset_max_increase[subset_count + subset] = max_increase
            if is_threshold_known:
                round_count = min(
                    round_count,
                    -(workspace.competitor_slacks[subset_count + subset] + score) / max_increase,
                )
        subset_count += subset_count
    for action_size in range(0 if is_threshold_known else actions.members.shape[1]):
        row = UnsignedIndex((action_size + 1) << MAX_CACHED_ACTION_SIZE)
        for subset in range(subset_count):
            gap = (
                (action_size + 1) * effective_threshold
                - workspace.competitor_slacks[row + subset]
                - workspace.subset_scores[subset]
            )
            round_count = min(
                round_count,
                gap
                / (
                    workspace.subset_max_increase[subset]
                    + (action_size + 1) * threshold_decrease_rate
                ),
            )
    return round_count


@jit_inline
def count_rounds_until_any_competitor(
    actions: ActionTable,
    workspace: Workspace,
    action: UnsignedIndex,
    effective_threshold: float,
    threshold_decrease_rate: float,
) -> float:
    """Return the rounds until a competitor can be feasible, for an action too large to cache."""
    for arm in range(len(workspace.scratch_values)):
        workspace.scratch_values[arm] = 0
    for member in actions.members[action]:
        workspace.scratch_values[member] = workspace.max_score_increase[member]
    round_count = UNBOUNDED_ROUNDS
    for competitor in range(action):
        rate = compute_slack(
            actions, workspace.scratch_values, UnsignedIndex(competitor), -threshold_decrease_rate
        )
        round_count = min(
            round_count,
            -compute_slack(
                actions, workspace.scores, UnsignedIndex(competitor), effective_threshold
            )
            / rate,
        )
    return round_count


@jit_inline
def find_feasible_competitor(
    actions: ActionTable, workspace: Workspace, action: UnsignedIndex, effective_threshold: float
) -> int:
    """Return the first feasible competitor that shares an arm with ``action``, else ``action``."""
    first_feasible = action
    for member_index in range(actions.sizes[action]):
        index = UnsignedIndex(actions.arm_offsets[actions.members[action, member_index]])
        while actions.actions_by_arm[index] < first_feasible:
            if (
                compute_slack(
                    actions,
                    workspace.scores,
                    UnsignedIndex(actions.actions_by_arm[index]),
                    effective_threshold,
                )
                >= 0
            ):
                first_feasible = UnsignedIndex(actions.actions_by_arm[index])
            index += UnsignedIndex(1)
    return int(np.int64(first_feasible))
