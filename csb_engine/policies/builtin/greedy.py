"""Greedy: score = m. With no exploration, an underestimated arm may never be pulled again."""

from csb_engine.policies.confidence_bounds import compute_inverse_sqrt_step_bound
from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import Policy
from csb_engine.utils.jit import jit_inline


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    return arm_statistics.mean


POLICY = Policy(
    name="greedy",
    title="Greedy",
    summary="Uses each arm's sample mean and never explores, so an early error can be permanent.",
    score_function=compute_score,
    bonus_step_bound=compute_inverse_sqrt_step_bound,  # the bonus is 0
    score_name="estimate",
)
