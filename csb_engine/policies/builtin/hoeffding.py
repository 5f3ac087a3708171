"""Hoeffding UCB: score = m + Δr · √(l · ln n / (2 T)).

With the threshold "best" and l = 4 it is CS-UCB (Sinha et al., AISTATS 2021).
"""

import math

from csb_engine.policies.confidence_bounds import compute_inverse_sqrt_step_bound
from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import EXPLORATION_PARAMETER, Policy
from csb_engine.utils.jit import jit_inline


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    (l,) = config.parameters
    return arm_statistics.mean + config.reward_span * math.sqrt(
        l * config.log_horizon / 2 * (1 / arm_statistics.pull_count)
    )


POLICY = Policy(
    name="hoeffding",
    title="Hoeffding",
    summary="The textbook upper confidence bound: valid for any rewards, but slow to converge.",
    score_function=compute_score,
    parameters=(EXPLORATION_PARAMETER,),
    bonus_step_bound=compute_inverse_sqrt_step_bound,
)
