"""The compiled loop that simulates every policy: select an action, sample rewards, add regret."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from csb_engine.model.actions import COST_TOLERANCE, ActionTable
from csb_engine.model.reward_sampling import (
    DRAWS_PER_BINOMIAL,
    RewardDistributions,
    RewardSupport,
    sample_reward,
    sample_reward_sums,
)
from csb_engine.policies.kernels.action_selector import build_action_selector, update_tally
from csb_engine.policies.kernels.compilation import LazyKernel
from csb_engine.policies.kernels.kernel_types import (
    ActionSelection,
    BanditProblem,
    UnsignedIndex,
    Workspace,
)
from csb_engine.policies.kernels.mixture_selection import count_high_cost_pulls
from csb_engine.policies.kernels.source_hash import compute_source_hash
from csb_engine.policies.policy import Policy
from csb_engine.simulation.run_state import MAX_STEPWISE_ROUNDS, RunStates
from csb_engine.utils.array_types import FloatArray, IntArray, KeyArray, RecordArray
from csb_engine.utils.jit import jit_inline
from csb_engine.utils.random_numbers import (
    RandomKey,
    derive_arm_key,
    derive_policy_key,
    generate_bits,
)


class EnvironmentArrays(NamedTuple):
    """One setting's ground truth, which is hidden from the policy, in a form that compiles."""

    distributions: RewardDistributions
    support: RewardSupport
    action_means: FloatArray
    threshold: float
    optimal_cost: float
    seed_key: RandomKey


@jit_inline
def _pull_arm(
    distributions: RewardDistributions,
    tallies: RecordArray,
    arm: UnsignedIndex,
    key: RandomKey,
    pull_count: int,
    sample_individually: bool,
) -> None:
    tally, first_level = tallies[arm], RandomKey(distributions.level_offsets[arm])
    level_count = RandomKey(distributions.level_offsets[arm + UnsignedIndex(1)]) - first_level
    previous_pull_count, reward_sum, sum_of_squares = (
        tally.pull_count,
        tally.reward_sum,
        tally.sum_of_squares,
    )
    if not sample_individually and pull_count > DRAWS_PER_BINOMIAL * (int(level_count) - 1) + 1:
        added_sum, added_sum_of_squares = sample_reward_sums(
            distributions,
            first_level,
            level_count,
            generate_bits(key ^ RandomKey(2), previous_pull_count),
            pull_count,
        )
        reward_sum, sum_of_squares = reward_sum + added_sum, sum_of_squares + added_sum_of_squares
    else:
        for pull_index in range(previous_pull_count, previous_pull_count + pull_count):
            reward = sample_reward(distributions, first_level, level_count, key, pull_index)
            reward_sum += reward
            sum_of_squares += reward * reward
    update_tally(tallies, arm, pull_count, reward_sum, sum_of_squares)


@jit_inline
def _get_sampling_interval(selection: ActionSelection, end: int, horizon: float) -> tuple[int, int]:
    """Return the range of rounds whose rewards are sampled in a step that ends at round ``end``.

    After ``MAX_STEPWISE_ROUNDS`` a batch is sampled at once when it ends, so that results do not
    depend on which rounds are recorded.
    """
    if not MAX_STEPWISE_ROUNDS <= selection.completed_rounds < selection.batch_end:
        return selection.completed_rounds, end
    if end == selection.batch_end or end == horizon:
        return max(selection.batch_start, MAX_STEPWISE_ROUNDS), end
    return selection.completed_rounds, selection.completed_rounds


@jit_inline
def _sample_received_reward(
    actions: ActionTable,
    environment: EnvironmentArrays,
    keys: KeyArray,
    tallies: RecordArray,
    selection: ActionSelection,
) -> float:
    """Return the latest round's average reward: an independent sample within a summed batch."""
    action, reward_sum = UnsignedIndex(selection.action_index), 0.0
    for member_index in range(actions.sizes[action]):
        arm = UnsignedIndex(actions.members[action, member_index])
        key, pull_index = keys[arm], tallies[arm].pull_count - 1
        if MAX_STEPWISE_ROUNDS < selection.completed_rounds <= selection.batch_end:
            key, pull_index = key ^ RandomKey(4), selection.completed_rounds
        first_level = RandomKey(environment.distributions.level_offsets[arm])
        level_count = (
            RandomKey(environment.distributions.level_offsets[arm + UnsignedIndex(1)]) - first_level
        )
        reward_sum += (
            sample_reward(environment.distributions, first_level, level_count, key, pull_index)
            + environment.support.min_rewards[arm]
        )
    return reward_sum / float(actions.sizes[action])


@jit_inline
def _compute_cost_and_mean(
    problem: BanditProblem, environment: EnvironmentArrays, selection: ActionSelection
) -> tuple[float, float]:
    if selection.mixture_weight > 0:
        costs, means, mixture_weight = (
            problem.actions.arm_costs,
            environment.distributions.means,
            selection.mixture_weight,
        )
        low_cost_arm, high_cost_arm = (
            UnsignedIndex(selection.low_cost_arm),
            UnsignedIndex(selection.high_cost_arm),
        )
        return (
            costs[low_cost_arm] + mixture_weight * (costs[high_cost_arm] - costs[low_cost_arm]),
            means[low_cost_arm] + mixture_weight * (means[high_cost_arm] - means[low_cost_arm]),
        )
    return problem.actions.costs[UnsignedIndex(selection.action_index)], environment.action_means[
        UnsignedIndex(selection.action_index)
    ]


@jit_inline
def _compute_max_skip(completed_rounds: int, next_recorded_round: int, end_round: int) -> int:
    """Return the maximum number of rounds in the next step.

    After ``MAX_STEPWISE_ROUNDS`` a recorded round is a step of its own, so that it has a reward.
    """
    if completed_rounds < MAX_STEPWISE_ROUNDS:
        return min(next_recorded_round, end_round, MAX_STEPWISE_ROUNDS) - completed_rounds
    return max(1, min(next_recorded_round - 1, end_round) - completed_rounds)


@cache
def get_simulation_kernel(policy: Policy, use_mixture: bool) -> LazyKernel:
    select_action = build_action_selector(policy, use_mixture)

    def simulate_runs(
        problem: BanditProblem,
        environment: EnvironmentArrays,
        workspace: Workspace,
        keys: KeyArray,
        run_states: RunStates,
        first_run_index: int,
        recorded_rounds: IntArray,
        end_round: int,
        records: FloatArray,
        halt_flag: IntArray,
    ) -> None:
        """Simulate each run up to ``end_round``, writing a record at each of ``recorded_rounds``.

        Return early, between two steps, once ``halt_flag`` is set. A further call resumes.
        """
        config, actions, distributions = problem.config, problem.actions, environment.distributions
        for run_index in range(len(run_states.run_totals)):
            run_totals, selection = (
                run_states.run_totals[run_index],
                run_states.selections[run_index],
            )
            tallies, state = run_states.tallies[run_index], run_states.policy_states[run_index]
            for arm_index in range(config.arm_count):
                keys[arm_index] = derive_arm_key(
                    environment.seed_key,
                    first_run_index + run_index,
                    distributions.name_keys[arm_index],
                )
                workspace.random_keys[arm_index] = derive_policy_key(keys[arm_index])
            workspace.scores_valid[0], point_index = 0, 0
            while (
                point_index < len(recorded_rounds)
                and recorded_rounds[point_index] <= selection.completed_rounds
            ):
                point_index += 1
            while point_index < len(recorded_rounds) and selection.completed_rounds < end_round:
                if halt_flag[0]:
                    return
                stable_round_count = select_action(
                    problem, environment.support, workspace, tallies, state, selection
                )
                start_round = selection.completed_rounds
                round_count = int(
                    min(
                        stable_round_count,
                        _compute_max_skip(start_round, recorded_rounds[point_index], end_round),
                    )
                )
                sample_start, sample_end = _get_sampling_interval(
                    selection, start_round + round_count, config.horizon
                )
                action, high_cost_pull_count = UnsignedIndex(selection.action_index), 0
                is_mixture = (
                    use_mixture
                    and selection.mixture_weight > 0
                    and start_round < selection.batch_end
                )
                if is_mixture:
                    high_cost_pull_count = count_high_cost_pulls(
                        workspace, selection, sample_start, sample_end
                    )
                for member_index in range(2 if is_mixture else actions.sizes[action]):
                    if is_mixture:
                        arm = UnsignedIndex(
                            selection.high_cost_arm if member_index else selection.low_cost_arm
                        )
                        pull_count = (
                            high_cost_pull_count
                            if member_index
                            else sample_end - sample_start - high_cost_pull_count
                        )
                    else:
                        arm, pull_count = (
                            UnsignedIndex(actions.members[action, member_index]),
                            sample_end - sample_start,
                        )
                    _pull_arm(
                        distributions,
                        tallies,
                        arm,
                        keys[arm],
                        pull_count,
                        start_round < MAX_STEPWISE_ROUNDS,
                    )
                selection.completed_rounds += round_count
                if is_mixture:
                    high_cost_pull_count = count_high_cost_pulls(
                        workspace,
                        selection,
                        selection.completed_rounds - 1,
                        selection.completed_rounds,
                    )
                    selection.action_index = actions.single_arm_actions[
                        selection.high_cost_arm if high_cost_pull_count else selection.low_cost_arm
                    ]
                cost, mean = _compute_cost_and_mean(problem, environment, selection)
                excess_cost, shortfall = (
                    cost - environment.optimal_cost,
                    environment.threshold - mean,
                )
                run_totals.cost_regret += round_count * (
                    excess_cost if excess_cost > COST_TOLERANCE * cost else 0.0
                )
                run_totals.reward_regret += round_count * (
                    shortfall if shortfall > config.tolerance else 0.0
                )
                run_totals.total_cost += round_count * cost
                if selection.completed_rounds == recorded_rounds[point_index]:
                    record = records[run_index, point_index]
                    record[0], record[1] = cost, mean
                    record[2] = _sample_received_reward(
                        actions, environment, keys, tallies, selection
                    )
                    record[3], record[4] = run_totals.cost_regret, run_totals.reward_regret
                    record[5] = selection.action_index
                    point_index += 1

    source_hash = compute_source_hash(simulate_runs)
    return LazyKernel(
        simulate_runs, f"{policy.name}_{'mix' if use_mixture else 'even'}_{source_hash}"
    )
