"""A learner's two steps, ``select_action`` and ``update_tally``, compiled or in plain Python."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from csb_engine.model.reward_sampling import RewardSupport
from csb_engine.policies.kernels.feasibility import compute_current_threshold
from csb_engine.policies.kernels.kernel_types import (
    KNOWN_THRESHOLD,
    MIN_RATE,
    ActionSelection,
    ArmStatistics,
    BanditProblem,
    PolicyConfig,
    PolicyState,
    UnsignedIndex,
    Workspace,
)
from csb_engine.policies.kernels.mixture_selection import count_high_cost_pulls, select_mixture
from csb_engine.policies.kernels.uniform_selection import (
    select_uniform_action,
    select_uniform_action_for_one_round,
)
from csb_engine.policies.policy import Policy, SelectionRule
from csb_engine.utils.array_types import RecordArray
from csb_engine.utils.jit import jit_inline
from csb_engine.utils.random_numbers import generate_bits

SelectActionFunction = Callable[
    [BanditProblem, RewardSupport, Workspace, RecordArray, PolicyState, ActionSelection], float
]


@jit_inline
def update_tally(
    tallies: RecordArray,
    arm: UnsignedIndex,
    pull_count: int,
    reward_sum: float,
    sum_of_squares: float,
) -> None:
    """Add ``pull_count`` to the count of ``arm``, and replace its sums with the new totals.

    The caller increments ``completed_rounds``.
    """
    tally = tallies[arm]
    tally.pull_count = tally.pull_count + pull_count
    tally.reward_sum = reward_sum
    tally.sum_of_squares = sum_of_squares


@jit_inline
def _widen_rate(bound: float) -> float:
    """Return ``bound`` slightly increased, so that rounding cannot raise a stable round count."""
    return max(bound * (1 + 1e-9), MIN_RATE)


@jit_inline
def _get_zero_step_bound(
    arm_statistics: ArmStatistics, config: PolicyConfig, bonus: float
) -> tuple[float, float]:
    return 0.0, 0.0


def get_round_skipping_rule(use_mixture: bool) -> SelectionRule:
    """Return the selection rule of an index policy that has a ``bonus_step_bound``."""
    return select_mixture if use_mixture else select_uniform_action


def _get_single_round_rule(use_mixture: bool) -> SelectionRule:
    return select_mixture if use_mixture else select_uniform_action_for_one_round


@cache
def build_action_selector(policy: Policy, use_mixture: bool) -> SelectActionFunction:
    """Return ``select_action`` for ``policy``, with unequal weights if ``use_mixture``."""
    compute_score = policy.score_function
    compute_reference_estimate = policy.reference_estimate
    compute_step_bound = policy.bonus_step_bound or _get_zero_step_bound
    rescore_every_round = not (policy.bonus_step_bound or policy.selection_rule_factory)
    selection_rule = (
        policy.selection_rule_factory
        or (_get_single_round_rule if rescore_every_round else get_round_skipping_rule)
    )(use_mixture)

    @jit_inline
    def select_action(
        problem: BanditProblem,
        support: RewardSupport,
        workspace: Workspace,
        tallies: RecordArray,
        state: PolicyState,
        selection: ActionSelection,
    ) -> float:
        """Update the scores, write the next ``selection`` and return its stable round count."""
        config, actions = problem.config, problem.actions
        if selection.completed_rounds < config.initial_exploration_rounds:
            selection.action_index = actions.single_arm_actions[
                selection.completed_rounds % config.arm_count
            ]
            return 1.0
        update_all_arms = rescore_every_round or not workspace.scores_valid[0]
        previous_action = UnsignedIndex(selection.action_index)
        in_batch = selection.completed_rounds < selection.batch_end
        if (
            use_mixture
            and selection.completed_rounds == selection.batch_end
            and selection.mixture_weight > 0
        ):
            update_all_arms = True  # a mixture's batch pulled both of its arms
        changed_arm_count = (
            config.arm_count
            if update_all_arms
            else 0
            if in_batch
            else int(actions.sizes[previous_action])
        )
        for member_index in range(changed_arm_count):
            arm = (
                UnsignedIndex(member_index)
                if update_all_arms
                else UnsignedIndex(actions.members[previous_action, member_index])
            )
            tally = tallies[arm]
            inverse_pull_count = 1 / tally.pull_count
            mean_offset = tally.reward_sum * inverse_pull_count
            arm_statistics = ArmStatistics(
                support.min_rewards[arm] + mean_offset,
                float(tally.pull_count),
                max(0.0, tally.sum_of_squares - tally.reward_sum * mean_offset),
                generate_bits(workspace.random_keys[arm], selection.completed_rounds),
            )
            score = compute_score(arm_statistics, config)
            if not rescore_every_round:
                cached_statistics = workspace.arm_statistics[arm]
                cached_statistics.mean = arm_statistics.mean
                cached_statistics.pull_count = arm_statistics.pull_count
                cached_statistics.squared_deviation_sum = arm_statistics.squared_deviation_sum
                max_bonus_decrease, max_bonus_increase = compute_step_bound(
                    arm_statistics, config, score - arm_statistics.mean
                )
                workspace.max_score_decrease[arm] = _widen_rate(
                    mean_offset * inverse_pull_count + max_bonus_decrease
                )
                workspace.max_score_increase[arm] = _widen_rate(
                    (support.reward_spans[arm] - mean_offset) * inverse_pull_count
                    + max_bonus_increase
                )
            if config.reference_arm != KNOWN_THRESHOLD:
                workspace.reference_estimates[arm] = compute_reference_estimate(
                    arm_statistics, config, score
                )
                score = min(score, config.max_reward)
            workspace.scores[arm] = score
        if update_all_arms:
            workspace.cached_action[0], workspace.scores_valid[0] = -1, 1
        stable_round_count = 1.0
        if not in_batch:
            stable_round_count = selection_rule(problem, workspace, state, selection)
        elif update_all_arms:
            workspace.threshold[0] = compute_current_threshold(config, workspace)
        if use_mixture and selection.mixture_weight > 0:
            high_cost_pull_count = count_high_cost_pulls(
                workspace, selection, selection.completed_rounds, selection.completed_rounds + 1
            )
            selection.action_index = actions.single_arm_actions[
                selection.high_cost_arm if high_cost_pull_count else selection.low_cost_arm
            ]
        if selection.completed_rounds < selection.batch_end:
            return float(selection.batch_end - selection.completed_rounds)
        return stable_round_count if stable_round_count > 1 and not rescore_every_round else 1.0

    return select_action
