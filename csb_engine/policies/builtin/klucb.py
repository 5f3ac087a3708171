"""KL-UCB (Garivier and Cappé, COLT 2011): the highest q with T · kl(p, q) ≤ l · ln n, rescaled.

p is the mean normalised to [0, 1], and kl is the Bernoulli Kullback-Leibler divergence. The paper
uses the current round where this uses the horizon n, as the other built-in bounds do.
"""

import math

from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import EXPLORATION_PARAMETER, Policy
from csb_engine.utils.jit import jit_inline, jit_noinline

_ROUNDING_TOLERANCE = 1e-15


@jit_noinline
def _solve_kl_gap(p: float, max_divergence: float) -> float:
    """Return the q − p at which kl(p, q) = ``max_divergence``, by Newton's method from above."""
    max_gap = 1 - p
    if p <= 0 or max_gap <= 0:
        return -max_gap * math.expm1(-max_divergence)
    # Start from two upper bounds: Pinsker's inequality, and kl without its term −p ln q.
    gap = min(
        math.sqrt(max_divergence / 2),
        -max_gap * math.expm1((p * math.log(p) - max_divergence) / max_gap),
    )
    while _ROUNDING_TOLERANCE < gap < max_gap - _ROUNDING_TOLERANCE:
        residual = -p * math.log1p(gap / p) - max_gap * math.log1p(-gap / max_gap) - max_divergence
        step = residual * (p + gap) * (max_gap - gap) / gap
        gap -= step
        if step <= 1e-8 * min(gap, max_gap - gap) + _ROUNDING_TOLERANCE:
            break  # convergence is quadratic, so the next step would be negligible
    return gap


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    if config.reward_span == 0:
        return config.min_reward
    (l,) = config.parameters
    p = (arm_statistics.mean - config.min_reward) / config.reward_span
    return arm_statistics.mean + config.reward_span * _solve_kl_gap(
        p, l * config.log_horizon / arm_statistics.pull_count
    )


@jit_inline
def compute_bonus_step_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, bonus: float
) -> tuple[float, float]:
    """Return the maximum decrease and increase of ``bonus`` per pull.

    kl is convex, so the bonus is jointly concave in p and 1/T, and it is 0 at 1/T = 0. It therefore
    decreases no faster than 1/T, and stays below its tangent in p.
    """
    distance_to_min = arm_statistics.mean - config.min_reward
    distance_to_max = config.max_reward - arm_statistics.mean
    max_increase = config.reward_span  # at p = 0 the tangent is vertical
    if not 0 < bonus < distance_to_max:
        # The score is at max_reward, so the bonus increases only by the mean's decrease.
        max_increase = config.reward_span / arm_statistics.pull_count
    elif distance_to_min > 0:
        log_odds_ratio = math.log1p(bonus / distance_to_min) - math.log1p(-bonus / distance_to_max)
        slope = (
            log_odds_ratio
            * (distance_to_min + bonus)
            * (distance_to_max - bonus)
            / (bonus * config.reward_span)
            - 1
        )
        max_increase = min(
            max_increase,
            max(slope * distance_to_max, -slope * distance_to_min) / arm_statistics.pull_count,
        )
    return bonus / arm_statistics.pull_count, max_increase


POLICY = Policy(
    name="klucb",
    title="KL-UCB",
    summary="A bound from the Bernoulli KL divergence. It suits rewards that are 0 or 1.",
    score_function=compute_score,
    parameters=(EXPLORATION_PARAMETER,),
    bonus_step_bound=compute_bonus_step_bound,
)
