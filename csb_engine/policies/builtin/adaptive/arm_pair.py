"""Selects a mixture of two arms with unequal weights."""

from __future__ import annotations

import math

from csb_engine.model.mixtures import find_cheapest_mixture
from csb_engine.policies.builtin.adaptive.acquisition import (
    TIE_FACTOR,
    SelectionContext,
    compute_acquisition_value,
    compute_relative_saving,
)
from csb_engine.policies.builtin.adaptive.state import (
    INCUMBENT_SLOT,
    REASON_EXPLOIT,
    REASON_EXPLORE,
    REASON_SLOT,
    SHORTLIST_SLOT,
)
from csb_engine.policies.kernels.kernel_types import (
    ActionSelection,
    BanditProblem,
    PolicyState,
    Workspace,
)
from csb_engine.utils.jit import jit_inline

_MIN_MIXTURE_WEIGHT = 0.03  # of an arm that is explored within a mixture


@jit_inline
def select_arm_pair(
    problem: BanditProblem,
    workspace: Workspace,
    state: PolicyState,
    selection: ActionSelection,
    context: SelectionContext,
) -> bool:
    """Select a mixture by testing each arm against the line through the incumbent pair.

    Return False if there is no pair, because no arm is feasible or the cheapest arm is.
    """
    config, actions, means = problem.config, problem.actions, workspace.reference_estimates
    costs, threshold = actions.arm_costs, context.threshold
    # The threshold is lowered slightly, so that an arm exactly at it also forms a pair.
    low_cost_arm, high_cost_arm, mixture_weight = find_cheapest_mixture(
        costs,
        actions.arms_by_cost,
        means,
        threshold - 1e-6 * config.reward_span,
        config.tolerance,
        selection.low_cost_arm,
        selection.high_cost_arm,
    )
    if mixture_weight == 0:
        return False
    mean_difference = means[high_cost_arm] - means[low_cost_arm]
    cost_difference = costs[high_cost_arm] - costs[low_cost_arm]
    mixture_weight = min(1.0, (threshold - means[low_cost_arm]) / mean_difference)
    incumbent_cost = costs[low_cost_arm] + mixture_weight * cost_difference
    candidate_arm = -1
    candidate_weight = 0.0
    best_value = 0.0
    for arm in range(config.arm_count):
        cost, variance = costs[arm], workspace.estimate_variances[arm]
        gap = (
            means[low_cost_arm]
            + (cost - costs[low_cost_arm]) * (mean_difference / cost_difference)
            - means[arm]
        )
        if gap * gap > context.max_evidence * context.exploration_scale * variance:
            continue
        if (incumbent_cost - actions.costs[0]) * variance <= best_value * min(
            incumbent_cost, context.cost_span
        ) * gap * gap:
            continue  # even the largest relative saving would not exceed best_value
        # Its weight in a mixture with one arm of the pair that has the incumbent's cost.
        if cost < incumbent_cost * (2 - TIE_FACTOR):
            weight = max(
                _MIN_MIXTURE_WEIGHT,
                (costs[high_cost_arm] - incumbent_cost) / (costs[high_cost_arm] - cost),
            )
        else:
            weight = max(
                _MIN_MIXTURE_WEIGHT,
                min(1.0, (incumbent_cost - costs[low_cost_arm]) / (cost - costs[low_cost_arm])),
            )
        saving = weight * cost_difference / mean_difference * math.sqrt(variance)
        if arm == low_cost_arm and mixture_weight > 1 - _MIN_MIXTURE_WEIGHT:
            # The pair rarely pulls this arm, yet it may be feasible alone.
            gap, saving = threshold - means[arm], incumbent_cost - cost
        elif arm in (low_cost_arm, high_cost_arm):
            continue
        relative_saving = compute_relative_saving(
            context, incumbent_cost, min(saving, incumbent_cost - actions.costs[0])
        )
        acquisition_value = compute_acquisition_value(
            context, config.reward_span, relative_saving, gap, variance, variance, best_value
        )
        if acquisition_value > 0:
            candidate_arm, candidate_weight, best_value = arm, weight, acquisition_value
    state[0, INCUMBENT_SLOT], state[0, REASON_SLOT] = 0, REASON_EXPLORE
    for arm in range(config.arm_count):
        state[arm, SHORTLIST_SLOT] = (
            actions.single_arm_actions[arm] + 1 if arm == candidate_arm else 0
        )
    if candidate_arm < 0:
        # Bias the weight to the smaller loss: a shortfall if reward is expensive, else excess cost.
        standard_error = math.sqrt(
            mixture_weight**2 * workspace.estimate_variances[high_cost_arm]
            + (1 - mixture_weight) ** 2 * workspace.estimate_variances[low_cost_arm]
        )
        normalised_slope = (
            cost_difference / context.cost_span / (mean_difference / config.reward_span)
        )
        mixture_weight -= (
            0.8 * (normalised_slope - 1) / (normalised_slope + 1) * standard_error / mean_difference
        )
        state[0, REASON_SLOT] = REASON_EXPLOIT
    elif costs[candidate_arm] < incumbent_cost * (2 - TIE_FACTOR):
        low_cost_arm, mixture_weight = candidate_arm, 1 - candidate_weight
    else:
        high_cost_arm, mixture_weight = candidate_arm, candidate_weight
    selection.low_cost_arm, selection.high_cost_arm = low_cost_arm, high_cost_arm
    selection.action_index = actions.single_arm_actions[
        high_cost_arm if mixture_weight > 0.5 else low_cost_arm
    ]
    selection.mixture_weight = mixture_weight if 1e-9 < mixture_weight < 1 - 1e-9 else 0.0
    return True
