"""Invented item matrices, and a naive evaluation of strategies on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from csb_engine.analysis.frontier.data import RewardScale, build_item_data
from csb_engine.analysis.frontier.fitting import FitOptions, fit_frontier
from csb_engine.analysis.frontier.selection import create_objective, select_strategies


@dataclass(frozen=True)
class Population:
    """Arrays by arm and item. ``segments`` has one name for each item."""

    names: list
    rewards: np.ndarray
    costs: np.ndarray
    accepted: np.ndarray
    segments: np.ndarray

    @classmethod
    def from_frame(cls, frame):
        """Read a complete table. Without ``accepted``, a reward of 1 is accepted."""
        frame = frame if "accepted" in frame else frame.assign(accepted=frame["reward"] >= 1)
        pivots = [
            frame.pivot(index="name", columns="item", values=column)
            for column in ("reward", "cost", "accepted")
        ]
        segments = frame.groupby("item")["segment"].first().to_numpy(str)
        return cls(list(pivots[0].index), *(pivot.to_numpy(float) for pivot in pivots), segments)

    def select_items(self, items):
        arrays = (values[:, items] for values in (self.rewards, self.costs, self.accepted))
        return Population(self.names, *arrays, self.segments[items])

    def draw_sample(self, item_count, rng):
        return self.select_items(rng.integers(len(self.segments), size=item_count))

    def to_frame(self):
        arm_count, item_count = self.rewards.shape
        return pd.DataFrame(
            {
                "item": np.tile([f"q{item:06}" for item in range(item_count)], arm_count),
                "segment": np.tile(self.segments, arm_count),
                "name": np.repeat(self.names, item_count),
                "reward": self.rewards.ravel(),
                "cost": self.costs.ravel(),
                "accepted": self.accepted.ravel(),
            }
        )

    def evaluate_strategy(self, strategy, check_cost=0):
        """Return the expected reward and cost of ``strategy`` on each item."""
        rewards, costs = np.zeros((2, len(self.segments)))
        is_open = np.ones(len(self.segments), bool)
        for name in strategy.cascade:
            arm, is_last = self.names.index(name), name == strategy.cascade[-1]
            rewards[is_open] = self.rewards[arm, is_open]
            costs[is_open] += self.costs[arm, is_open] + (0 if is_last else check_cost)
            is_open &= self.accepted[arm] != 1
        for segment in () if strategy.cascade else np.unique(self.segments):
            is_member = self.segments == segment
            for name, weight in strategy.segment_weights.get(segment, strategy.weights).items():
                rewards[is_member] += weight * self.rewards[self.names.index(name), is_member]
                costs[is_member] += weight * self.costs[self.names.index(name), is_member]
        return rewards, costs


def create_population(
    means, item_count, seed=0, correlation=0.5, segment_count=10, interaction=0.0, has_check=True
):
    """Return binary rewards with ``means``, at costs that rise a hundredfold with the arm's index.

    The segments are pure noise unless ``interaction`` is set. The check is right 80% of the time.
    """
    rng, shape = np.random.default_rng(seed), (len(means), item_count)
    segments = rng.integers(segment_count, size=item_count)
    difficulties = (
        correlation**0.5 * rng.normal(size=item_count)
        + (1 - correlation) ** 0.5 * rng.normal(size=shape)
        + interaction * rng.normal(size=(len(means), segment_count))[:, segments]
    )
    ranks = difficulties.argsort(axis=1).argsort(axis=1)
    rewards = (ranks < np.round(np.array(means)[:, None] * item_count)).astype(float)
    costs = np.geomspace(0.01, 1, len(means))[:, None] * rng.lognormal(0, 0.4, shape)
    accepted = np.where(rng.random(shape) < 0.8, rewards, 1 - rewards)
    return Population(
        [f"arm {arm:03}" for arm in range(len(means))],
        rewards,
        costs,
        accepted if has_check else np.full(shape, np.nan),
        np.array([f"s{segment}" for segment in range(segment_count)])[segments],
    )


def fit_frame(frame, **options):
    """Fit a table of results with rewards from 0 to 1, without the importer."""
    costs = frame.groupby("name")["cost"].mean().to_dict()
    return fit_frontier(build_item_data(frame, costs, RewardScale(0, 1)), FitOptions(**options))


def select_at(fit, threshold, subsidy=0):
    return select_strategies(fit, create_objective(fit.data, threshold, subsidy))
