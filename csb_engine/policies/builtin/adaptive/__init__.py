"""The default policy: it explores a cheaper action while the saving justifies the uncertainty.

docs/adaptive.md states the rule, and gives the reasons for it and for its constants.
"""

from __future__ import annotations

import math

from csb_engine.policies.builtin.adaptive.acquisition import compute_mean_variance
from csb_engine.policies.builtin.adaptive.selection_rule import build_selection_rule
from csb_engine.policies.builtin.adaptive.state import REASON_FIND_FEASIBLE
from csb_engine.policies.kernels.kernel_types import ArmStatistics, PolicyConfig
from csb_engine.policies.policy import EXPLORATION_PARAMETER, Policy, get_zero_initial_pulls
from csb_engine.utils import limits
from csb_engine.utils.jit import jit_inline


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    """Return the mean plus two standard errors, which is displayed but not used for selection."""
    return arm_statistics.mean + 2 * math.sqrt(
        compute_mean_variance(
            config,
            arm_statistics.mean,
            arm_statistics.pull_count,
            arm_statistics.squared_deviation_sum,
        )
    )


@jit_inline
def _get_sample_mean(arm_statistics: ArmStatistics, config: PolicyConfig, score: float) -> float:
    return arm_statistics.mean


POLICY = Policy(
    name="adaptive",
    title="Adaptive",
    summary="The default: explores a cheaper action while the possible saving justifies it.",
    score_function=compute_score,
    parameters=(EXPLORATION_PARAMETER,),
    initial_pulls_per_arm=get_zero_initial_pulls,
    reference_estimate=_get_sample_mean,
    selection_rule_factory=build_selection_rule,
    state_limits={
        "shortlist": limits.MAX_ACTIONS,
        "incumbent": limits.MAX_ACTIONS,
        "reason": REASON_FIND_FEASIBLE,
    },
)
