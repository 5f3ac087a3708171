"""Selects the cheapest mixture of arms whose weighted score reaches the threshold."""

from __future__ import annotations

import math

from csb_engine.model.mixtures import find_cheapest_mixture
from csb_engine.policies.kernels.feasibility import compute_current_threshold
from csb_engine.policies.kernels.kernel_types import (
    ActionSelection,
    BanditProblem,
    PolicyState,
    UnsignedIndex,
    Workspace,
)
from csb_engine.policies.kernels.uniform_selection import select_uniform_action
from csb_engine.utils.jit import jit_inline
from csb_engine.utils.random_numbers import RandomKey, bits_to_uniform, generate_bits


@jit_inline
def select_mixture(
    problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
) -> float:
    """Write the cheapest feasible mixture to ``selection``, and return its stable round count."""
    config, actions = problem.config, problem.actions
    threshold = workspace.threshold[0] = compute_current_threshold(config, workspace)
    selection.low_cost_arm, selection.high_cost_arm, selection.mixture_weight = (
        find_cheapest_mixture(
            actions.arm_costs,
            actions.arms_by_cost,
            workspace.scores,
            threshold,
            config.tolerance,
            selection.low_cost_arm,
            selection.high_cost_arm,
        )
    )
    if selection.mixture_weight > 0:
        workspace.cached_action[0] = -1
        return 1.0
    stable_round_count = select_uniform_action(problem, workspace, state, selection)
    # Unless the arm is the cheapest, its next pull can make a mixture with a cheaper arm feasible.
    return stable_round_count if actions.costs[selection.action_index] <= actions.costs[0] else 1.0


@jit_inline
def count_high_cost_pulls(
    workspace: Workspace, selection: ActionSelection, start_round: int, end_round: int
) -> int:
    """Return the pulls of ``high_cost_arm`` from ``start_round`` to ``end_round``, exclusive.

    Within a batch this is systematic sampling: the pulls are evenly spaced from a random offset, so
    each round has probability ``mixture_weight`` and any range is counted in constant time.
    """
    random_key = workspace.random_keys[UnsignedIndex(selection.low_cost_arm)] ^ RandomKey(2)
    if start_round >= selection.batch_end:
        return int(
            bits_to_uniform(generate_bits(random_key, start_round)) < selection.mixture_weight
        )
    batch_start = selection.batch_start
    offset = bits_to_uniform(generate_bits(random_key, selection.batch_start))
    previous_pull_count = math.ceil((start_round - batch_start) * selection.mixture_weight - offset)
    return (
        math.ceil((end_round - batch_start) * selection.mixture_weight - offset)
        - previous_pull_count
    )
