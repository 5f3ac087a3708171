"""Confidence bounds and bonus step bounds that several index policies share."""

from __future__ import annotations

from csb_engine.policies.kernels.kernel_types import KNOWN_THRESHOLD, ArmStatistics, PolicyConfig
from csb_engine.utils.jit import jit_inline


@jit_inline
def compute_inverse_sqrt_step_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, bonus: float
) -> tuple[float, float]:
    """Return the maximum decrease and increase per pull of a bonus proportional to 1/√pulls."""
    return bonus * 0.5 * (1 / arm_statistics.pull_count), 0.0


@jit_inline
def cap_score(arm_statistics: ArmStatistics, config: PolicyConfig, score: float) -> float:
    return min(score, config.max_reward)


@jit_inline
def compute_lower_confidence_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, score: float
) -> float:
    """Return mean − (score − mean), clipped to ``config.min_reward``.

    A policy that uses it as its reference estimate must apply ``symmetrise_step_bound``.
    """
    return max(2 * arm_statistics.mean - score, config.min_reward)


@jit_inline
def symmetrise_step_bound(
    config: PolicyConfig, step_bound: tuple[float, float]
) -> tuple[float, float]:
    """Widen ``step_bound`` to cover a lower bound too, which moves opposite to the score."""
    if config.reference_arm == KNOWN_THRESHOLD:
        return step_bound
    max_step = max(step_bound[0], step_bound[1])
    return max_step, max_step
