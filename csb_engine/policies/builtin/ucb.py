"""The paper's policy: score = m + √(l · Δr · ln n / (2 T)).

Kumar, "Combinatorial Cost-Subsidy Bandit Algorithms". Δr is under the square root, so the width
depends on the reward's unit and is too narrow for a wide range.
"""

import math

from csb_engine.policies.confidence_bounds import compute_inverse_sqrt_step_bound
from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import EXPLORATION_PARAMETER, Policy
from csb_engine.utils.jit import jit_inline


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    (l,) = config.parameters
    return arm_statistics.mean + math.sqrt(
        l * config.reward_span * config.log_horizon / 2 * (1 / arm_statistics.pull_count)
    )


POLICY = Policy(
    name="ucb",
    title="UCB",
    summary="The paper's upper confidence bound. It suits star ratings and rewards from 0 to 1.",
    score_function=compute_score,
    parameters=(EXPLORATION_PARAMETER,),
    bonus_step_bound=compute_inverse_sqrt_step_bound,
)
