"""Arms: a name, a known cost and a histogram of rewards."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from csb_engine.utils import limits
from csb_engine.utils.errors import InputError, check_unicode
from csb_engine.utils.validation import (
    FiniteNumber,
    NonNegativeNumber,
    make_constraint_error,
    validate_fields,
)


def compute_reward_tolerance(magnitude: float, span: float) -> float:
    """Return the difference below which means are equal.

    It is 1e-12 of the smaller of the rewards' ``magnitude`` and ``span``, and at least 4 ulps.
    """
    return max(1e-12 * min(magnitude, span), 4 * math.ulp(magnitude))


@dataclass(frozen=True)
class Histogram:
    """A discrete distribution of rewards.

    Attributes:
        rewards: The reward values, distinct and ascending, within ±1e100.
        weights: The relative frequency of each reward. They need not sum to 1, but one must be
            positive. A reward of weight 0 is never drawn, but counts towards the reward range.
        counted: Whether the weights are numbers of observations.
        stated_count: For a histogram that was constructed from a mean, the number of observations
            that its source stated, or None.

    Raises:
        InputError: If ``rewards`` or ``weights`` violate these constraints, or differ in length.
    """

    rewards: tuple[FiniteNumber, ...]
    weights: tuple[NonNegativeNumber, ...]
    counted: bool = False
    stated_count: int | None = None

    def __post_init__(self) -> None:
        if all(isinstance(reward, bool | np.bool_) for reward in self.rewards):  # pass or fail
            object.__setattr__(self, "rewards", tuple(map(float, self.rewards)))
        validate_fields(self, "rewards", "weights")
        if len(self.rewards) != len(self.weights):
            constraint = f"of length {len(self.rewards):,}, as rewards is"
            raise make_constraint_error("weights", constraint, self.weights)
        for reward_pair in pairwise(self.rewards):
            if reward_pair[0] >= reward_pair[1]:
                raise make_constraint_error("rewards", "distinct and ascending", reward_pair)
        if not any(self.weights):
            raise make_constraint_error("weights", "above 0 for at least one reward", self.weights)

    def _compute_expectation(self, values: Iterable[float]) -> float:
        weighted_values = (
            value * weight for value, weight in zip(values, self.weights, strict=True)
        )
        return math.fsum(weighted_values) / math.fsum(self.weights)

    @cached_property
    def mean(self) -> float:
        """The expected value of one draw."""
        return self._compute_expectation(self.rewards)

    @cached_property
    def sd(self) -> float:
        """The standard deviation of one draw."""
        return math.sqrt(
            self._compute_expectation((reward - self.mean) ** 2 for reward in self.rewards)
        )

    @cached_property
    def magnitude(self) -> float:
        """The mean absolute reward, which sets the size of rounding errors in ``mean``."""
        return self._compute_expectation(map(abs, self.rewards))

    @cached_property
    def support(self) -> tuple[float, float]:
        """The lowest and the highest reward that can be drawn."""
        possible_rewards = [
            reward for reward, weight in zip(self.rewards, self.weights, strict=True) if weight
        ]
        return possible_rewards[0], possible_rewards[-1]

    @property
    def count(self) -> int | None:
        """The number of observations behind the histogram, or None if it is unknown."""
        return round(math.fsum(self.weights)) if self.counted else self.stated_count


@dataclass(frozen=True)
class Arm:
    """One option that a policy can pull.

    Attributes:
        name: A name that is not blank, and is unique within an experiment.
        cost: The cost of one pull, from 0 to 1e100, or None if it is not known yet.
        histogram: The distribution of its rewards.
        included: Whether the arm takes part in simulations.
        modified: Whether its mean was edited, so that the histogram is no longer observed data.

    Raises:
        InputError: If ``name`` or ``cost`` is invalid. Its ``field`` is "arms".
    """

    name: Annotated[str, Meta(pattern=r"\S", description="text that is not blank")]
    cost: NonNegativeNumber | None
    histogram: Histogram
    included: bool = True
    modified: bool = False

    def __post_init__(self) -> None:
        try:
            validate_fields(self, "name", "cost")
        except InputError as error:
            subject = f"Arm “{self.name}”: " if error.field == "cost" else "An arm’s "
            raise InputError(f"{subject}{error}", "arms") from None
        check_unicode(self.name, "name")

    @property
    def mean(self) -> float:
        """The true mean reward."""
        return self.histogram.mean


def check_arms(arms: Sequence[Arm]) -> None:
    """Raise ``InputError`` if ``arms`` exceeds ``MAX_ARM_COUNT`` or has a duplicate name."""
    if len(arms) > limits.MAX_ARM_COUNT:
        raise InputError(
            f"The number of arms must be at most {limits.MAX_ARM_COUNT:,}, got {len(arms):,}.",
            "arms",
        )
    for name, occurrence_count in Counter(arm.name for arm in arms).items():
        if occurrence_count > 1:
            raise InputError(f"Arm names must be unique, but “{name}” is already in use.", "arms")


def sort_arms_by_name(arms: Iterable[Arm]) -> tuple[Arm, ...]:
    """Return ``arms`` in code-point order of their names, which is the engine's index order."""
    return tuple(sorted(arms, key=lambda arm: arm.name))


def get_means(arms: Iterable[Arm]) -> dict[str, float]:
    """Return the mean of each arm, by name."""
    return {arm.name: arm.mean for arm in arms}


def compute_reward_range(arms: Sequence[Arm]) -> tuple[float, float]:
    """Return the lowest and the highest reward in the histograms of ``arms``."""
    return (
        min(arm.histogram.rewards[0] for arm in arms),
        max(arm.histogram.rewards[-1] for arm in arms),
    )
