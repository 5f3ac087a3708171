"""Explore, then commit: CS-ETC (Sinha et al., AISTATS 2021).

Each arm gets τ = opening_factor · ⌈(n/K)^(2/3)⌉ pulls. From then on, with b = Δr · √(2 ln n / T),
it plays the cheapest arm whose m + b reaches the threshold; a learned one uses the lower bounds
m − b. The default factor of 5 is from the code of Juneja et al. (ICLR 2025), not from Sinha et al.
"""

import math

from csb_engine.policies.confidence_bounds import (
    compute_inverse_sqrt_step_bound,
    compute_lower_confidence_bound,
    symmetrise_step_bound,
)
from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import SINGLE_ARM_ONLY, Policy, PolicyParameter
from csb_engine.utils.jit import jit_inline

OPENING_FACTOR = PolicyParameter(
    "opening_factor",
    "Opening",
    "ETC first pulls each arm this factor × (horizon ÷ arms)^(2/3) times. "
    "The default, 5, is that of Juneja et al.",
    default=5.0,
    exclusive_minimum=0,
    maximum=1000,
)


def count_initial_pulls(
    horizon: float, arm_count: int, opening_factor: float = OPENING_FACTOR.default
) -> int:
    # Rounded first, so that floating-point error cannot raise an exact power such as 1000^(2/3).
    base_pull_count = math.ceil(round(math.pow(horizon / arm_count, 2 / 3), 7))
    return max(1, math.ceil(round(opening_factor * base_pull_count, 7)))


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    return arm_statistics.mean + config.reward_span * math.sqrt(
        2 * config.log_horizon / arm_statistics.pull_count
    )


@jit_inline
def compute_bonus_step_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, bonus: float
) -> tuple[float, float]:
    return symmetrise_step_bound(
        config, compute_inverse_sqrt_step_bound(arm_statistics, config, bonus)
    )


POLICY = Policy(
    name="etc",
    title="ETC",
    summary="Explore, then commit: pulls all arms equally, then plays the cheapest feasible one.",
    score_function=compute_score,
    parameters=(OPENING_FACTOR,),
    bonus_step_bound=compute_bonus_step_bound,
    initial_pulls_per_arm=count_initial_pulls,
    reference_estimate=compute_lower_confidence_bound,
    reference_estimate_name="lower bound",
    unsupported_options=SINGLE_ARM_ONLY,
)
