"""Samples rewards from the arms' histograms, one at a time or summed over many pulls."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csb_engine.model.arms import Arm, Histogram
from csb_engine.utils import limits
from csb_engine.utils.array_types import FloatArray, IndexArray, KeyArray
from csb_engine.utils.jit import jit_inline
from csb_engine.utils.random_numbers import (
    RandomKey,
    derive_text_key,
    generate_bits,
    sample_binomial,
)

# One binomial sample takes about as long as this many single draws.
DRAWS_PER_BINOMIAL = 24


class RewardSupport(NamedTuple):
    """The range of each arm's possible rewards.

    It lengthens round skips and keeps sums precise. No policy reads it, so using the reward range
    in its place gives the same actions.
    """

    min_rewards: FloatArray
    reward_spans: FloatArray  # the highest possible reward minus the lowest


class RewardDistributions(NamedTuple):
    """The arms' histograms as flat arrays. Arm i has levels ``level_offsets[i]`` up to the next."""

    means: FloatArray
    name_keys: KeyArray
    level_offsets: IndexArray
    conditional_probabilities: FloatArray  # P(level | no earlier level of its arm)
    alias_thresholds: KeyArray
    reward_offsets: FloatArray  # per level: its reward and its alias's, minus the arm's minimum


@lru_cache(maxsize=limits.MAX_ARM_COUNT)
def _build_alias_table(histogram: Histogram) -> tuple[FloatArray, FloatArray, KeyArray, FloatArray]:
    """Return the possible rewards, their conditional probabilities, and Walker's alias table."""
    weights = np.array(histogram.weights, float)
    rewards, weights = np.array(histogram.rewards, float)[weights > 0], weights[weights > 0]
    scaled_probabilities = (weights / weights.sum() * len(weights)).tolist()
    alias = list(range(len(scaled_probabilities)))
    underfull_levels = [level for level in alias if scaled_probabilities[level] < 1]
    overfull_levels = [level for level in alias if scaled_probabilities[level] >= 1]
    while underfull_levels and overfull_levels:
        underfull_level, overfull_level = underfull_levels.pop(), overfull_levels[-1]
        alias[underfull_level] = overfull_level
        scaled_probabilities[overfull_level] -= 1 - scaled_probabilities[underfull_level]
        if scaled_probabilities[overfull_level] < 1:
            underfull_levels.append(overfull_levels.pop())
    return (
        rewards,
        weights / np.cumsum(weights[::-1])[::-1],
        np.round(np.clip(scaled_probabilities, 0, 1) * 2.0**32).astype(np.uint64),
        np.column_stack([rewards, rewards[alias]]).ravel() - rewards[0],
    )


def build_reward_distributions(arms: Sequence[Arm]) -> RewardDistributions:
    rewards, conditional_probabilities, alias_thresholds, reward_offsets = zip(
        *(_build_alias_table(arm.histogram) for arm in arms), strict=True
    )
    return RewardDistributions(
        means=np.array([arm.mean for arm in arms]),
        name_keys=np.array([derive_text_key(arm.name) for arm in arms], np.uint64),
        level_offsets=np.cumsum([0, *map(len, rewards)]).astype(np.uint32),
        conditional_probabilities=np.concatenate(conditional_probabilities),
        alias_thresholds=np.concatenate(alias_thresholds),
        reward_offsets=np.concatenate(reward_offsets),
    )


@jit_inline
def sample_reward(
    distributions: RewardDistributions,
    first_level: RandomKey,
    level_count: RandomKey,
    key: RandomKey,
    pull_index: int,
) -> float:
    """Return the reward of pull ``pull_index`` from these levels, minus the arm's minimum."""
    random_bits = generate_bits(key, pull_index)
    level = first_level + ((random_bits >> RandomKey(32)) * level_count >> RandomKey(32))
    use_alias = RandomKey(
        (random_bits & RandomKey(0xFFFFFFFF)) >= distributions.alias_thresholds[level]
    )
    return float(distributions.reward_offsets[level + level + use_alias])


@jit_inline
def sample_reward_sums(
    distributions: RewardDistributions,
    first_level: RandomKey,
    level_count: RandomKey,
    key: RandomKey,
    pull_count: int,
) -> tuple[float, float]:
    """Return the sum and sum of squares of ``pull_count`` reward offsets, from one multinomial."""
    remaining_pulls, reward_sum, sum_of_squares = float(pull_count), 0.0, 0.0
    last_level = int(first_level + level_count) - 1
    for level in range(int(first_level), last_level + 1):
        level_pull_count = (
            remaining_pulls
            if level == last_level
            else sample_binomial(
                generate_bits(key, level - last_level),
                remaining_pulls,
                distributions.conditional_probabilities[level],
            )
        )
        reward = distributions.reward_offsets[2 * level]
        reward_sum += level_pull_count * reward
        sum_of_squares += level_pull_count * reward * reward
        remaining_pulls -= level_pull_count
    return reward_sum, sum_of_squares
