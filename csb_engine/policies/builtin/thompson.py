"""Thompson sampling: each round, a sample from Beta(1 + Σx, 1 + Σ(1 − x)), rescaled.

x is a reward normalised to [0, 1]. With the threshold "best" it is CS-TS
(Sinha et al., AISTATS 2021).
"""

from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import Policy
from csb_engine.utils.jit import jit_inline
from csb_engine.utils.random_numbers import sample_beta


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    if config.reward_span == 0:
        return config.min_reward
    successes = arm_statistics.pull_count * min(
        1.0, (arm_statistics.mean - config.min_reward) * (1 / config.reward_span)
    )
    return config.min_reward + config.reward_span * sample_beta(
        arm_statistics.random_key, 1 + successes, 1 + arm_statistics.pull_count - successes
    )


POLICY = Policy(
    name="thompson",
    title="Thompson",
    summary="Samples each arm's mean from its posterior every round, and scores by the samples.",
    score_function=compute_score,
    score_name="draw",
)
