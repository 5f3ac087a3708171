"""The true arms of a simulation, with their reward distributions and their optimal actions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csb_engine.model.actions import (
    COST_TOLERANCE,
    ActionSpace,
    compute_action_averages,
    enumerate_combinations,
    get_max_action_size,
)
from csb_engine.model.arms import (
    Arm,
    compute_reward_range,
    compute_reward_tolerance,
    get_means,
    sort_arms_by_name,
)
from csb_engine.model.mixtures import find_cheapest_mixture
from csb_engine.model.objective import MIX, MaxArms, Objective
from csb_engine.model.reward_sampling import (
    RewardDistributions,
    RewardSupport,
    build_reward_distributions,
)
from csb_engine.utils.array_types import FloatArray, IndexArray


@dataclass(frozen=True)
class Action:
    """Arms that are played together.

    Attributes:
        arm_names: The names of the arms.
        cost: The weighted average of their costs.
        mean: The weighted average of their true means.
        weights: The weight of each arm, or an empty tuple for a uniform average.
    """

    arm_names: tuple[str, ...]
    cost: float
    mean: float
    weights: tuple[float, ...] = ()

    def __str__(self) -> str:
        if not self.weights:
            return " + ".join(self.arm_names)
        # Enough decimals that a small weight never shows as 0.
        decimals = min(12, max(1, math.ceil(-math.log10(100 * min(self.weights) + 1e-15))))
        weighted_names = zip(self.weights, self.arm_names, strict=True)
        return " + ".join(f"{weight:.{decimals}%} {name}" for weight, name in weighted_names)


class _Combinations(NamedTuple):
    """All uniform actions, by size and then by name. This avoids the sort of an ``ActionSpace``."""

    members: IndexArray
    costs: FloatArray
    means: FloatArray


class Environment:
    """The ground truth that a setting is simulated on. Every arm must have a cost.

    Settings with the same arms share one instance, which caches everything that it derives.

    Attributes:
        arms: The arms in name order, which is the order of every per-arm array.
        arm_names: Their names.
        costs: Their costs.
        means: Their true means.
        reward_range: The lowest and the highest reward in their histograms.
        tolerance: The difference below which two means are equal.
    """

    def __init__(self, arms: Sequence[Arm]) -> None:
        self.arms = sort_arms_by_name(arms)
        self.arm_names = tuple(arm.name for arm in self.arms)
        self.costs = np.array([arm.cost for arm in self.arms], float)
        self.means = np.array([arm.mean for arm in self.arms])
        self.reward_range = low, high = compute_reward_range(arms)
        magnitude = max(arm.histogram.magnitude for arm in arms)
        self.tolerance = compute_reward_tolerance(magnitude, high - low)
        # These three are keyed by the maximum action size.
        self._combinations: dict[int, _Combinations] = {}
        self._action_spaces: dict[int, ActionSpace] = {}
        self._action_means: dict[int, FloatArray] = {}
        self._thresholds: dict[Objective, float | None] = {}
        self._optimal_actions: dict[tuple[MaxArms, float], Action] = {}

    @cached_property
    def arms_by_cost(self) -> list[int]:
        """The arm indices in preference order."""
        return [int(arm) for arm in self.get_action_space(1).table.arms_by_cost]

    @cached_property
    def distributions(self) -> RewardDistributions:
        return build_reward_distributions(self.arms)

    @cached_property
    def support(self) -> RewardSupport:
        min_rewards, max_rewards = np.array([arm.histogram.support for arm in self.arms], float).T
        return RewardSupport(min_rewards.copy(), max_rewards - min_rewards)

    def _get_combinations(self, max_arms: MaxArms) -> _Combinations:
        max_action_size = get_max_action_size(len(self.arms), max_arms)
        if max_action_size not in self._combinations:
            members, sizes = enumerate_combinations(len(self.arms), max_action_size)
            self._combinations[max_action_size] = _Combinations(
                members,
                compute_action_averages(self.costs, members, sizes),
                compute_action_averages(self.means, members, sizes),
            )
        return self._combinations[max_action_size]

    def get_action_space(self, max_arms: MaxArms) -> ActionSpace:
        max_action_size = get_max_action_size(len(self.arms), max_arms)
        if max_action_size not in self._action_spaces:
            costs = dict(zip(self.arm_names, self.costs.tolist(), strict=True))
            self._action_spaces[max_action_size] = ActionSpace(costs, max_action_size)
        return self._action_spaces[max_action_size]

    def get_action_means(self, max_arms: MaxArms) -> FloatArray:
        """Return the true mean of each action of ``get_action_space(max_arms)``."""
        actions = self.get_action_space(max_arms)
        if actions.max_action_size not in self._action_means:
            self._action_means[actions.max_action_size] = actions.compute_averages(self.means)
        return self._action_means[actions.max_action_size]

    def make_uniform_action(self, members: Sequence[int] | IndexArray) -> Action:
        """Return the uniform average of the arm indices ``members``. Padding is ignored."""
        arms = [int(arm) for arm in members if arm < len(self.arms)]
        cost = math.fsum(self.costs[arms]) / len(arms)
        return Action(
            tuple(self.arm_names[arm] for arm in arms),
            # Rounded to 15 digits, so that (0.71 + 0.54 + 0.55) / 3 is 0.6.
            cost if len(arms) == 1 else float(f"{cost:.15g}"),
            math.fsum(self.means[arms]) / len(arms),
        )

    def make_mixture_action(
        self, low_cost_arm: int, high_cost_arm: int, mixture_weight: float
    ) -> Action:
        """Return the mixture with ``mixture_weight`` on ``high_cost_arm``, larger weight first."""
        arms, weights = [low_cost_arm, high_cost_arm], (1 - mixture_weight, mixture_weight)
        cost, mean = (
            float(low_value + mixture_weight * (high_value - low_value))
            for low_value, high_value in (self.costs[arms], self.means[arms])
        )
        step = -1 if mixture_weight > 0.5 else 1
        return Action(
            tuple(self.arm_names[arm] for arm in arms[::step]), cost, mean, weights[::step]
        )

    def resolve_threshold(self, objective: Objective) -> float | None:
        """Return the true threshold of ``objective``, or None if its reference arm is absent."""
        if objective not in self._thresholds:
            self._thresholds[objective] = objective.resolve_threshold(get_means(self.arms))
        return self._thresholds[objective]

    def has_feasible_arm(self, threshold: float) -> bool:
        return bool(self.means.max() >= threshold - self.tolerance)

    def find_optimal_action(self, max_arms: MaxArms, threshold: float) -> Action:
        """Return the first feasible action in preference order. Some arm must be feasible."""
        if (max_arms, threshold) not in self._optimal_actions:
            self._optimal_actions[max_arms, threshold] = self._solve_optimum(max_arms, threshold)
        return self._optimal_actions[max_arms, threshold]

    def _solve_optimum(self, max_arms: MaxArms, threshold: float) -> Action:
        if max_arms == MIX:
            arms_by_cost = self.get_action_space(1).table.arms_by_cost
            low_cost_arm, high_cost_arm, mixture_weight = find_cheapest_mixture(
                self.costs, arms_by_cost, self.means, threshold, self.tolerance, 0, 0
            )
            if mixture_weight > 0:
                return self.make_mixture_action(low_cost_arm, high_cost_arm, mixture_weight)
        members, costs, means = self._get_combinations(max_arms)
        feasible_costs = np.where(means >= threshold - self.tolerance, costs, np.inf)
        optimal_index = np.argmax(feasible_costs <= feasible_costs.min() * (1 + COST_TOLERANCE))
        return self.make_uniform_action(members[optimal_index])

    def compute_frontier(self, max_arms: MaxArms) -> tuple[FloatArray, FloatArray]:
        """Return the means and costs of the actions that are optimal for some threshold, ascending.

        Under "mix" they are the vertices of a piecewise linear function, and otherwise the right
        ends of the steps of a step function.
        """
        _, costs, means = self._get_combinations(max_arms)
        order = np.argsort(costs)
        running_max_means = np.maximum.accumulate(means[order])
        frontier_indices = order[np.diff(running_max_means, prepend=-np.inf) > 0]
        if max_arms == MIX:
            return means[frontier_indices], np.array(
                [self.find_optimal_action(MIX, mean).cost for mean in means[frontier_indices]]
            )
        return means[frontier_indices], costs[frontier_indices]
