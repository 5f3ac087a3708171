"""Eager, with narrow bounds: score = m + √(2 l · v · ln(2 + n / (20 K w √T)) / T).

Here v = (S + 3 (top − m)²) / (T + 3), S is the sum of squared deviations, top is ``max_reward`` and
w is ``max_action_size``. A learned threshold is computed from the lower bounds, and refined by
threshold checks. An arm whose score falls too low is never pulled again.
"""

import math

from csb_engine.model.objective import apply_subsidy
from csb_engine.policies.confidence_bounds import (
    compute_lower_confidence_bound,
    symmetrise_step_bound,
)
from csb_engine.policies.kernels.action_selector import get_round_skipping_rule
from csb_engine.policies.kernels.feasibility import compute_current_threshold, compute_slack
from csb_engine.policies.kernels.kernel_types import (
    BEST_ARM_REFERENCE,
    KNOWN_THRESHOLD,
    UNBOUNDED_ROUNDS,
    ActionSelection,
    ArmStatistics,
    BanditProblem,
    PolicyConfig,
    PolicyState,
    UnsignedIndex,
    Workspace,
)
from csb_engine.policies.learner_snapshot import LearnerSnapshot
from csb_engine.policies.policy import EXPLORATION_PARAMETER, Policy, SelectionRule
from csb_engine.utils.jit import jit_inline

# The only state column: 1 while the arm is pulled only to estimate the threshold.
THRESHOLD_CHECK_SLOT = 0
# Checks stop at this factor × n^(2/3) pulls, beyond which precision costs more than it saves.
_MAX_CHECK_PULLS_FACTOR = 3


@jit_inline
def _compute_prior_sum_of_squares(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    """Return the squared deviations of three pseudo-observations at ``max_reward``.

    They prevent a sequence of low rewards from giving a variance estimate near 0.
    """
    return 3 * (config.max_reward - arm_statistics.mean) ** 2


@jit_inline
def _compute_bonus_scale(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    """Return the squared bonus per unit of S + prior, which decreases with every pull."""
    (l,) = config.parameters
    pull_budget = config.horizon / (20 * config.arm_count * config.max_action_size)
    exploration = math.log(2 + pull_budget / math.sqrt(arm_statistics.pull_count))
    return 2 * l * exploration / (arm_statistics.pull_count * (arm_statistics.pull_count + 3))


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    return arm_statistics.mean + math.sqrt(
        _compute_bonus_scale(arm_statistics, config)
        * (
            arm_statistics.squared_deviation_sum
            + _compute_prior_sum_of_squares(arm_statistics, config)
        )
    )


@jit_inline
def _compute_one_sided_step_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, bonus: float
) -> tuple[float, float]:
    """Return the maximum decrease and increase of ``bonus`` per pull, from tangent lines.

    The scale decreases no faster than T^−2.5, the prior no faster than T^−2, and S never. A pull
    adds at most ``max_increment`` to S + prior.
    """
    prior = _compute_prior_sum_of_squares(arm_statistics, config)
    mean_offset = arm_statistics.mean - config.min_reward
    sum_of_squares = arm_statistics.squared_deviation_sum + prior
    max_increment = (
        max(mean_offset, config.max_reward - arm_statistics.mean) ** 2
        + 6 * config.reward_span * mean_offset / arm_statistics.pull_count
    )
    if 4 * sum_of_squares > max_increment:
        return (
            1.25 + prior / sum_of_squares
        ) * bonus / arm_statistics.pull_count, bonus * max_increment / (2 * sum_of_squares)
    # Near 0 the root's tangent is too steep, but j pulls add at most √j ≤ j times this.
    return 2.25 * bonus / arm_statistics.pull_count, math.sqrt(
        _compute_bonus_scale(arm_statistics, config) * max_increment
    )


@jit_inline
def compute_bonus_step_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, bonus: float
) -> tuple[float, float]:
    return symmetrise_step_bound(
        config, _compute_one_sided_step_bound(arm_statistics, config, bonus)
    )


@jit_inline
def _count_check_pulls(pull_count: float) -> int:
    """Return the pulls until the count next has at most four significant bits.

    Ending threshold checks only at those counts keeps the stable round counts large.
    """
    step = 1
    while 16 * step <= pull_count:
        step *= 2
    return step - int(pull_count) % step


@jit_inline
def _apply_threshold_check(
    problem: BanditProblem,
    workspace: Workspace,
    state: PolicyState,
    selection: ActionSelection,
    stable_round_count: float,
) -> float:
    """Replace ``selection`` with a threshold check if one is due; return the stable round count.

    A threshold computed from lower bounds stays too low if the reference arm is never pulled. So
    while the action is infeasible under that arm's upper bound, the arm is pulled until it has as
    many pulls as the action's least pulled arm.
    """
    config, actions, action = problem.config, problem.actions, UnsignedIndex(selection.action_index)
    action_size, is_mixture = int(actions.sizes[action]), selection.mixture_weight > 0
    reference_arm, min_pull_count, decrease_rate, member_index = -1, UNBOUNDED_ROUNDS, 0.0, 0
    for arm in range(config.arm_count):
        is_member = (
            not is_mixture
            and member_index < action_size
            and actions.members[action, member_index] == arm
        )
        member_index += is_member
        if is_member or (
            is_mixture and (arm == selection.low_cost_arm or arm == selection.high_cost_arm)
        ):
            min_pull_count = min(min_pull_count, workspace.arm_statistics[arm].pull_count)
            decrease_rate = decrease_rate + workspace.max_score_decrease[arm]
        elif (config.reference_arm == BEST_ARM_REFERENCE or config.reference_arm == arm) and (
            reference_arm < 0
            or workspace.scores[arm] > workspace.scores[reference_arm] + config.tolerance
        ):
            reference_arm = arm
    if reference_arm < 0 or workspace.arm_statistics[
        reference_arm
    ].pull_count >= _MAX_CHECK_PULLS_FACTOR * math.pow(config.horizon, 2 / 3):
        return stable_round_count
    threshold_upper_bound = (
        apply_subsidy(config.threshold_fraction, workspace.scores[reference_arm]) - config.tolerance
    )
    pull_surplus = workspace.arm_statistics[reference_arm].pull_count - min_pull_count
    margin = (
        workspace.threshold[0] - threshold_upper_bound
        if is_mixture
        else compute_slack(actions, workspace.scores, action, threshold_upper_bound)
    )
    if margin >= 0 or pull_surplus >= 0:
        return min(stable_round_count, 1 + float(max(margin / decrease_rate, pull_surplus)))
    selection.action_index = actions.single_arm_actions[reference_arm]
    selection.mixture_weight = 0.0
    workspace.cached_action[0] = -1
    state[reference_arm, THRESHOLD_CHECK_SLOT] = 1
    return float(_count_check_pulls(workspace.arm_statistics[reference_arm].pull_count))


def build_selection_rule(use_mixture: bool) -> SelectionRule:
    select_by_scores = get_round_skipping_rule(use_mixture)

    @jit_inline
    def select_action(
        problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
    ) -> float:
        is_threshold_learned = problem.config.reference_arm != KNOWN_THRESHOLD
        if is_threshold_learned:
            arm = problem.actions.members[selection.action_index, 0]
            pull_count = workspace.arm_statistics[arm].pull_count
            if state[arm, THRESHOLD_CHECK_SLOT] and _count_check_pulls(pull_count - 1) > 1:
                workspace.threshold[0] = compute_current_threshold(problem.config, workspace)
                return float(_count_check_pulls(pull_count))
            state[arm, THRESHOLD_CHECK_SLOT] = 0
        stable_round_count = select_by_scores(problem, workspace, state, selection)
        return (
            _apply_threshold_check(problem, workspace, state, selection, stable_round_count)
            if is_threshold_learned
            else stable_round_count
        )

    return select_action


def is_threshold_check(snapshot: LearnerSnapshot) -> bool:
    """Return whether the round pulls its arm only to estimate the threshold."""
    return bool(snapshot.state[snapshot.pulled_arms[0], THRESHOLD_CHECK_SLOT])


POLICY = Policy(
    name="eager",
    title="Eager",
    summary="Narrow bounds: often the fastest to converge, but can lose the optimum permanently.",
    score_function=compute_score,
    parameters=(EXPLORATION_PARAMETER,),
    bonus_step_bound=compute_bonus_step_bound,
    reference_estimate=compute_lower_confidence_bound,
    reference_estimate_name="lower bound",
    selection_rule_factory=build_selection_rule,
    state_limits={"threshold_check": 1},
)
