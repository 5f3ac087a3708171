"""A run's rewards, sampled in advance for policies that run outside the simulation."""

import numpy as np
from numba import njit

from csb_engine.model.reward_sampling import sample_reward
from csb_engine.policies.kernels.compilation import register_jit_functions
from csb_engine.utils.random_numbers import derive_arm_key, derive_seed_key

register_jit_functions()


@njit
def draw_reward_sequences(distributions, min_rewards, seed, pull_count):
    sequences = np.empty((len(distributions.means), pull_count))
    for arm in range(len(sequences)):
        key = derive_arm_key(seed, 0, distributions.name_keys[arm])
        first_level = np.uint64(distributions.level_offsets[arm])
        level_count = np.uint64(distributions.level_offsets[arm + 1]) - first_level
        for pull_index in range(pull_count):
            sequences[arm, pull_index] = min_rewards[arm] + sample_reward(
                distributions, first_level, level_count, key, pull_index
            )
    return sequences


def get_reward_sequences(plan):
    """Return each arm's rewards in the first run, in pull order."""
    return draw_reward_sequences(
        plan.environments[0].distributions,
        plan.environments[0].support.min_rewards,
        derive_seed_key(plan.experiment.seed),
        plan.max_horizon,
    ).tolist()
