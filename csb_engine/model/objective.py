"""The objective of a cost-subsidy bandit: minimise cost, subject to a threshold on the mean reward.

Simulations and decisions share this module.
"""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Final, Literal, Self

from msgspec import Meta

from csb_engine.utils import limits
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact, format_percent
from csb_engine.utils.jit import jit_inline
from csb_engine.utils.validation import (
    FiniteNumber,
    make_constraint_error,
    validate_fields,
    validate_value,
)

AVERAGE: Final = "average"
BEST: Final = "best"
MIX: Final = "mix"
SUBSIDY_REQUIREMENT_MESSAGE = (
    "applies only when the threshold is the best mean or a reference arm’s mean"
)
_REWARD_RANGE_CONSTRAINT = "two numbers, the lower first"


@dataclass(frozen=True)
class ReferenceArm:
    """A threshold rule: the mean of one arm, less the subsidy. Policies have to learn that mean.

    Attributes:
        name: The name of the arm.
    """

    name: str


Threshold = Annotated[
    FiniteNumber | Literal["average", "best"] | ReferenceArm,
    Meta(description="a number, “average”, “best” or an arm"),
]
Subsidy = Annotated[float, Meta(ge=0, le=1)]
MaxArms = Annotated[int, Meta(ge=1, le=limits.MAX_ARM_COUNT)] | Literal["mix"]
RewardRange = Annotated[
    tuple[FiniteNumber, FiniteNumber], Meta(description=_REWARD_RANGE_CONSTRAINT)
]


def is_known_threshold(threshold: Threshold) -> bool:
    """Return whether a policy is given the value of ``threshold``, and not only its rule."""
    return threshold != BEST and not isinstance(threshold, ReferenceArm)


def check_reward_range(reward_range: object) -> None:
    """Raise ``InputError`` unless a user's ``reward_range`` is None or two ascending numbers."""
    if reward_range is not None:
        low, high = validate_value("reward_range", reward_range, RewardRange)
        if low >= high:
            raise make_constraint_error("reward_range", _REWARD_RANGE_CONSTRAINT, (low, high))


def make_unused_subsidy_error(subsidy: float) -> InputError:
    """Return the error for a non-zero ``subsidy`` that no threshold uses."""
    return InputError(f"subsidy {SUBSIDY_REQUIREMENT_MESSAGE}, got {subsidy:g}.", "subsidy")


@jit_inline
def apply_subsidy(threshold_fraction: float, mean: float) -> float:
    """Return ``mean − subsidy × |mean|``, where ``threshold_fraction`` is ``1 − subsidy``.

    A negative mean is lowered too.
    """
    return threshold_fraction * mean if mean >= 0 else (2 - threshold_fraction) * mean


@dataclass(frozen=True)
class Objective:
    """The constraint that an action must satisfy, and the actions that are allowed.

    Attributes:
        threshold: The threshold rule: a number, "average" (of the arms' means), "best" (the best
            mean) or a ``ReferenceArm``. The last two are learned thresholds.
        subsidy: The fraction of the reference mean that may be given up. It must be 0 unless the
            threshold is learned.
        reward_range: The lowest and the highest possible reward. They are equal only in a
            simulation whose rewards are all the same; ``check_reward_range`` rejects that in input.
        max_arms: The maximum number of arms in an action, or "mix" for unequal weights.
        lower_is_better: Whether a feasible mean is at most the threshold, and not at least.
    """

    threshold: Threshold
    subsidy: Subsidy = 0.0
    reward_range: RewardRange = (0.0, 1.0)
    max_arms: MaxArms = 1
    lower_is_better: bool = False

    def __post_init__(self) -> None:
        validate_fields(self)
        if self.reward_span < 0:
            check_reward_range(self.reward_range)
        if self.subsidy and not self.is_threshold_learned:
            raise make_unused_subsidy_error(self.subsidy)

    @property
    def is_threshold_learned(self) -> bool:
        return not is_known_threshold(self.threshold)

    @property
    def threshold_fraction(self) -> float:
        return 1.0 - self.subsidy

    @property
    def reward_span(self) -> float:
        return self.reward_range[1] - self.reward_range[0]

    @property
    def reward_sign(self) -> int:
        """The factor that converts a reward to one of ``to_maximisation()``."""
        return -1 if self.lower_is_better else 1

    @property
    def best_reward(self) -> float:
        return self.reward_range[0 if self.lower_is_better else 1]

    @property
    def worst_reward(self) -> float:
        return self.reward_range[1 if self.lower_is_better else 0]

    def normalise_reward(self, reward: float) -> float:
        """Map ``reward`` to the scale from 0 (the worst reward) to 1 (the best)."""
        low, high = self.reward_range
        return (high - reward if self.lower_is_better else reward - low) / (high - low)

    def denormalise_reward(self, normalised_reward: float) -> float:
        return self.worst_reward + normalised_reward * (self.best_reward - self.worst_reward)

    def to_maximisation(self) -> Self:
        """Return the equivalent objective in which higher is better, as policies require."""
        if not self.lower_is_better:
            return self
        # Subtracting from 0 avoids −0.0.
        threshold = 0 - self.threshold if isinstance(self.threshold, float) else self.threshold
        reward_range = 0 - self.worst_reward, 0 - self.best_reward
        return replace(self, threshold=threshold, reward_range=reward_range, lower_is_better=False)

    def resolve_threshold(self, means: Mapping[str, float]) -> float | None:
        """Return the threshold's value for ``means`` by arm name, or None if it lacks an arm."""
        if isinstance(self.threshold, float):
            return self.threshold
        if isinstance(self.threshold, ReferenceArm):
            means = {name: mean for name, mean in means.items() if name == self.threshold.name}
        if not means:
            return None
        if self.threshold == AVERAGE:
            return statistics.mean(means.values())
        reference_mean = max(self.reward_sign * mean for mean in means.values())
        return self.reward_sign * apply_subsidy(self.threshold_fraction, reference_mean)

    def format_threshold(self, *, abbreviate: bool = False) -> str:
        """Return the threshold rule as text, such as "95% of the best mean".

        A percentage of a negative mean misstates the subsidy, so the rule is spelled out if rewards
        can be negative, unless ``abbreviate`` is set, as it is for the labels of settings.
        """
        if isinstance(self.threshold, float):
            return format_exact(self.threshold)
        if isinstance(self.threshold, ReferenceArm):
            reference_text = f"{self.threshold.name}’s mean"
        else:
            reference_text = (
                "the best mean" if self.threshold == BEST else "the average of the arms"
            )
        if not self.subsidy:
            return reference_text
        if self.reward_range[0] < 0 and not abbreviate:
            return f"{reference_text}, made worse by {format_percent(self.subsidy)} of its size"
        return f"{format_percent(1 - self.reward_sign * self.subsidy)} of {reference_text}"
