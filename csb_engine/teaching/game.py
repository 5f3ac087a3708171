"""A short bandit game between a person and a policy, with common random numbers.

The rewards are those of a simulation's first run, sampled in plain Python so that nothing is
compiled.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field

import numpy as np

from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.environment import Environment
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.reward_sampling import sample_reward
from csb_engine.policies.learner import Learner
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.random_numbers import RandomKey, derive_arm_key, derive_seed_key

GAME_COSTS = {"Acorn": 2.0, "Barley": 4.0, "Clover": 6.0, "Daisy": 9.0}  # also sorted by name
STAR_RATINGS = (1.0, 2.0, 3.0, 4.0, 5.0)
GAME_THRESHOLD = 3.5
GAME_ROUND_COUNT = 30
OPPONENT_POLICIES = ("ucb", "greedy", "thompson", "adaptive")
# All are far from the threshold, so that 30 rounds can separate feasible from infeasible arms.
_CANDIDATE_MEANS = (2.3, 2.6, 2.9, 3.9, 4.2, 4.5)


def _make_rating_histogram(mean: float) -> Histogram:
    """Return the distribution of 1 + Binomial(4, p) stars that has the given ``mean``."""
    probability = (mean - 1) / 4
    return Histogram(
        STAR_RATINGS,
        tuple(math.comb(4, k) * probability**k * (1 - probability) ** (4 - k) for k in range(5)),
    )


def _is_instructive(arms: tuple[Arm, ...]) -> bool:
    """Return whether two arms are feasible and a pair is cheaper than the optimal single arm."""
    if sum(arm.mean >= GAME_THRESHOLD for arm in arms) < 2:
        return False
    environment = Environment(arms)
    return (
        environment.find_optimal_action(2, GAME_THRESHOLD).cost
        < environment.find_optimal_action(1, GAME_THRESHOLD).cost
    )


def create_game_experiment(seed: int, opponent: str = OPPONENT_POLICIES[0]) -> Experiment:
    """Return the game's experiment. ``seed`` determines both the true means and the rewards."""
    rng = random.Random(seed)
    while True:
        # Python guarantees the same sequence across versions only for random(), not shuffle().
        means = sorted(_CANDIDATE_MEANS, key=lambda _: rng.random())
        arms = tuple(
            Arm(name, GAME_COSTS[name], _make_rating_histogram(means.pop())) for name in GAME_COSTS
        )
        if _is_instructive(arms):
            sweeps = (Sweep((opponent,)),)
            return Experiment(
                arms, sweeps, horizon=GAME_ROUND_COUNT, runs=1, seed=seed, threshold=GAME_THRESHOLD
            )


@dataclass
class PlayerHistory:
    """One player's pulled arms and rewards, by round."""

    plan: SimulationPlan
    name: str
    pulled_arms: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)

    @property
    def environment(self) -> Environment:
        return self.plan.resolved_settings[0].environment

    def pull_arm(self, arm: int) -> float:
        """Record a pull and return its reward. An arm's k-th reward is the same for all players."""
        distributions = self.environment.distributions
        seed = derive_seed_key(self.plan.experiment.seed)
        first_level, end_level = map(RandomKey, distributions.level_offsets[arm : arm + 2])
        with np.errstate(over="ignore"):
            key = derive_arm_key(seed, 0, distributions.name_keys[arm])
            reward_offset = sample_reward(
                distributions,
                first_level,
                end_level - first_level,
                key,
                self.pulled_arms.count(arm),
            )
        self.pulled_arms.append(arm)
        self.rewards.append(float(self.environment.support.min_rewards[arm] + reward_offset))
        return self.rewards[-1]

    def get_arm_rewards(self, arm: int) -> list[float]:
        return [
            reward
            for pulled_arm, reward in zip(self.pulled_arms, self.rewards, strict=True)
            if pulled_arm == arm
        ]

    def compute_average_reward(self, arm: int) -> float:
        rewards = self.get_arm_rewards(arm)
        return sum(rewards) / len(rewards) if rewards else math.nan

    # Each property has one cumulative value per completed round.

    @property
    def cumulative_cost(self) -> FloatArray:
        return np.cumsum(self.environment.costs[self.pulled_arms])

    @property
    def running_average_reward(self) -> FloatArray:
        return np.asarray(np.cumsum(self.rewards) / np.arange(1, len(self.rewards) + 1))

    @property
    def cost_regret(self) -> FloatArray:
        excess_costs = (
            self.environment.costs[self.pulled_arms] - self.plan.resolved_settings[0].reference_cost
        )
        return np.cumsum(np.maximum(0, excess_costs))

    @property
    def reward_regret(self) -> FloatArray:
        shortfalls = (
            self.plan.resolved_settings[0].threshold - self.environment.means[self.pulled_arms]
        )
        return np.cumsum(np.maximum(0, shortfalls))


class BanditGame:
    """The state of one game: the arms, both players' histories and the opponent's learner."""

    def __init__(self, seed: int, opponent: str = OPPONENT_POLICIES[0]) -> None:
        self.seed = seed
        self.plan = plan = SimulationPlan(create_game_experiment(seed, opponent))
        (self.resolved_setting,) = plan.resolved_settings
        self.environment = self.resolved_setting.environment
        self.arms = self.environment.arms
        self.optimal_arm = plan.arm_names.index(self.resolved_setting.optimal_action.arm_names[0])
        policy = self.resolved_setting.setting.policy
        self.player, self.opponent = PlayerHistory(plan, "You"), PlayerHistory(plan, policy.title)
        self._learner = Learner(
            policy,
            GAME_COSTS,
            self.resolved_setting.policy_objective,
            horizon=GAME_ROUND_COUNT,
            seed=seed,
        )
        self.is_over = False

    @property
    def completed_rounds(self) -> int:
        return len(self.player.pulled_arms)

    def play_round(self, arm: int) -> None:
        """Pull ``arm`` for the player, then the opponent's arm, which does not depend on it."""
        if self.is_over:
            raise InputError(f"The game is over after round {self.completed_rounds}.")
        self.player.pull_arm(arm)
        (name,) = self._learner.select_action().arm_names
        self._learner.update({name: self.opponent.pull_arm(self.plan.arm_names.index(name))})
        self.is_over = self.completed_rounds == GAME_ROUND_COUNT

    def end_game(self) -> None:
        """End the game early, which reveals the true means."""
        self.is_over = True
