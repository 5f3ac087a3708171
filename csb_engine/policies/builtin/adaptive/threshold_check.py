"""Selects an arm to pull only to improve the estimate of a learned threshold."""

from __future__ import annotations

import math

from csb_engine.model.objective import apply_subsidy
from csb_engine.policies.builtin.adaptive.acquisition import TIE_FACTOR, SelectionContext
from csb_engine.policies.kernels.kernel_types import BEST_ARM_REFERENCE, BanditProblem, Workspace
from csb_engine.utils.jit import jit_inline, jit_noinline


@jit_noinline
def _compute_expected_shortfall(gap: float, sd: float) -> float:
    """Return E[max(X, 0)] for a normal X with mean ``gap`` and standard deviation ``sd``."""
    z = gap / sd
    return sd * (math.exp(-z * z / 2) / math.sqrt(math.tau) + z * math.erfc(-z / math.sqrt(2)) / 2)


@jit_inline
def select_threshold_arm(
    problem: BanditProblem, workspace: Workspace, context: SelectionContext, cost: float
) -> int:
    """Return a possible reference arm whose information value justifies doubling its pulls.

    Return −1 if there is none. ``cost`` is the selected action's cost, and
    ``workspace.scratch_values`` must contain its weight for each arm.
    """
    config, mean, action_variance = problem.config, 0.0, 0.0
    for arm in range(config.arm_count):
        mean += workspace.scratch_values[arm] * workspace.reference_estimates[arm]
        action_variance += workspace.scratch_values[arm] ** 2 * workspace.estimate_variances[arm]
    # With BEST_ARM_REFERENCE every arm is a candidate, so the required value grows with the count.
    selected_arm = -1
    best_value = (
        max(7.0, 1.6 * config.arm_count) if config.reference_arm == BEST_ARM_REFERENCE else 7.0
    )
    for arm in range(config.arm_count):
        weight, estimate = workspace.scratch_values[arm], workspace.reference_estimates[arm]
        if weight < 1 and (
            config.reference_arm == BEST_ARM_REFERENCE or config.reference_arm == arm
        ):
            reference_variance = (
                weight - context.threshold_sensitivity
            ) ** 2 * workspace.estimate_variances[arm]
            variance = (
                max(0.0, action_variance - weight**2 * workspace.estimate_variances[arm])
                + reference_variance
            )
            gap = apply_subsidy(config.threshold_fraction, estimate) - mean
            pull_penalty = (
                max(0.0, problem.actions.arm_costs[arm] - cost) / context.cost_span + 0.03
            )
            pull_penalty = pull_penalty * config.reward_span + max(
                0.0, context.threshold - estimate
            )
            required_value = (
                best_value
                * TIE_FACTOR
                * pull_penalty
                * workspace.arm_statistics[arm].pull_count
                * variance
            )
            # The upper bound gap + 0.4 sd / (1 + z²)² avoids the exact shortfall for most arms.
            sd, denominator = math.sqrt(variance), (variance + gap * gap) ** 2
            shortfall_bound = max(gap, 0.0) * denominator + 0.4 * sd * variance * variance
            if (
                shortfall_bound * reference_variance * context.effective_horizon
                > required_value * denominator
            ):
                information_value = (
                    _compute_expected_shortfall(gap, sd)
                    * reference_variance
                    * context.effective_horizon
                )
                if information_value > required_value:
                    selected_arm = arm
                    best_value = information_value / (
                        pull_penalty * workspace.arm_statistics[arm].pull_count * variance
                    )
    return selected_arm
