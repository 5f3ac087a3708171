"""The acquisition value of exploring an action, and the quantities that it depends on."""

from __future__ import annotations

import math
from typing import NamedTuple

from csb_engine.model.actions import COST_TOLERANCE
from csb_engine.model.objective import apply_subsidy
from csb_engine.policies.kernels.kernel_types import (
    BEST_ARM_REFERENCE,
    ActionSelection,
    BanditProblem,
    PolicyConfig,
    Workspace,
)
from csb_engine.utils.jit import jit_inline

TIE_FACTOR = 1 + 1e-9  # values within this ratio are tied, to allow for rounding


class SelectionContext(NamedTuple):
    """The quantities that are common to all actions in one selection."""

    threshold: float
    reference_arm: int  # the arm whose estimate sets the threshold, or −1
    threshold_sensitivity: float  # the threshold's derivative with respect to that estimate
    effective_horizon: float  # a proxy for the number of remaining rounds
    exploration_penalty: float  # a larger value means less exploration
    exploration_scale: float
    max_evidence: float  # an action is closed if gap² ÷ (exploration_scale · variance) exceeds it
    cost_span: float


@jit_inline
def compute_mean_variance(
    config: PolicyConfig, mean: float, pull_count: float, squared_deviation_sum: float
) -> float:
    """Return the variance of the sample mean, regularised with five pseudo-observations.

    Four are at ``max_reward`` and one is at ``min_reward``, so that a sequence of equal rewards
    does not give a variance of 0.
    """
    prior_sum_of_squares = 4 * (config.max_reward - mean) ** 2 + (mean - config.min_reward) ** 2
    return (squared_deviation_sum + prior_sum_of_squares) / ((pull_count + 5) * pull_count)


@jit_inline
def compute_relative_saving(
    context: SelectionContext, incumbent_cost: float, saving: float
) -> float:
    """Return ``saving`` per round divided by the lesser of ``incumbent_cost`` and the cost span."""
    if saving <= COST_TOLERANCE * incumbent_cost:
        return 0.0
    return saving / min(incumbent_cost, context.cost_span)


@jit_inline
def compute_acquisition_value(
    context: SelectionContext,
    reward_span: float,
    relative_saving: float,
    gap: float,
    action_variance: float,
    variance: float,
    min_value: float,
) -> float:
    """Return the information that exploring an action gains per unit of expected shortfall.

    Return 0 if the action is not open (step 4 in docs/adaptive.md), or if the value does not exceed
    ``min_value``.
    """
    squared_gap = gap * gap
    if squared_gap > context.max_evidence * context.exploration_scale * variance:
        return 0.0
    if relative_saving * action_variance <= min_value * TIE_FACTOR * (squared_gap + variance / 2):
        return 0.0
    odds = (
        relative_saving
        * context.effective_horizon
        * math.sqrt(math.sqrt(variance) / reward_span)
        / context.exploration_penalty
    )
    if math.exp(squared_gap / (context.exploration_scale * variance)) > 1 + odds:
        return 0.0
    return relative_saving * action_variance / (squared_gap + variance / 2)


@jit_inline
def build_selection_context(
    problem: BanditProblem, workspace: Workspace, selection: ActionSelection, use_mixture: bool
) -> SelectionContext:
    """Write each arm's estimate and its variance to ``workspace``, and return the context."""
    config, actions = problem.config, problem.actions
    for arm in range(config.arm_count):
        arm_statistics = workspace.arm_statistics[arm]
        workspace.reference_estimates[arm] = arm_statistics.mean
        workspace.estimate_variances[arm] = compute_mean_variance(
            config,
            arm_statistics.mean,
            arm_statistics.pull_count,
            arm_statistics.squared_deviation_sum,
        )
    reference_arm = max(-1, config.reference_arm)
    threshold = config.threshold
    threshold_sensitivity = 0.0
    if config.reference_arm == BEST_ARM_REFERENCE:
        for arm in actions.arms_by_cost:
            if (
                reference_arm < 0
                or workspace.reference_estimates[arm]
                > workspace.reference_estimates[reference_arm] + config.tolerance
            ):
                reference_arm = int(arm)
    if reference_arm >= 0:
        threshold = apply_subsidy(
            config.threshold_fraction, workspace.reference_estimates[reference_arm]
        )
        threshold_sensitivity = (
            config.threshold_fraction
            if workspace.reference_estimates[reference_arm] >= -config.tolerance
            else 2 - config.threshold_fraction
        )
    (l,) = config.parameters
    effective_horizon = 5.0 * selection.completed_rounds + 200
    exploration_penalty = 150.0 if use_mixture else 20.0 if reference_arm >= 0 else 8.0
    cost_span = actions.costs[len(actions.costs) - 1] - actions.costs[0]
    if cost_span <= COST_TOLERANCE * actions.costs[0]:
        cost_span = max(1.0, actions.costs[0])
    max_evidence = math.log(1 + 3 * effective_horizon / exploration_penalty)
    return SelectionContext(
        threshold,
        reference_arm,
        threshold_sensitivity,
        effective_horizon,
        exploration_penalty,
        2 * l,
        max_evidence,
        cost_span,
    )
