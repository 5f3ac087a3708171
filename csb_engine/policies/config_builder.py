"""Builds the ``PolicyConfig`` that the learner and the simulation kernel pass to a policy."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from csb_engine.model.actions import get_max_action_size
from csb_engine.model.objective import BEST, Objective, ReferenceArm
from csb_engine.policies.kernels import kernel_types
from csb_engine.policies.kernels.kernel_types import PolicyConfig
from csb_engine.policies.policy import Policy


def build_policy_config(
    policy: Policy,
    arm_names: Sequence[str],
    objective: Objective,
    parameters: Mapping[str, float],
    horizon: float,
    tolerance: float,
) -> PolicyConfig:
    """Return the configuration that ``policy`` is given.

    ``objective`` must maximise, and a known threshold must already be resolved to a number.
    """
    threshold, (low, high) = objective.threshold, objective.reward_range
    reference_arm, threshold_value = kernel_types.BEST_ARM_REFERENCE, math.nan
    if isinstance(threshold, ReferenceArm):
        reference_arm = arm_names.index(threshold.name)
    elif threshold != BEST:
        reference_arm, threshold_value = kernel_types.KNOWN_THRESHOLD, float(threshold)
    parameter_values = tuple(float(parameters.get(p.name, p.default)) for p in policy.parameters)
    config = PolicyConfig(
        horizon=float(horizon),
        log_horizon=math.log(horizon),
        arm_count=len(arm_names),
        max_action_size=get_max_action_size(len(arm_names), objective.max_arms),
        min_reward=low,
        max_reward=high,
        reward_span=high - low,
        reference_arm=reference_arm,
        threshold=threshold_value,
        threshold_fraction=objective.threshold_fraction,
        tolerance=tolerance,
        initial_exploration_rounds=len(arm_names)
        * policy.initial_pulls_per_arm(horizon, len(arm_names), *parameter_values),
        parameters=parameter_values,
    )
    return config._replace(parameters=policy.build_kernel_parameters(config))
