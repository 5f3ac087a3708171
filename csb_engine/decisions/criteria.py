"""The criteria of a decision: an ``Objective`` with a margin, a confidence level and a goal."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from csb_engine.decisions.confidence_sequence import ErrorLevels
from csb_engine.decisions.margins import MAX_DEFAULT_MARGIN, get_known_margin
from csb_engine.model.objective import Objective, ReferenceArm, check_reward_range
from csb_engine.model.parameter_parsing import parse_thresholds
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import remove_rounding_error
from csb_engine.utils.number_parsing import parse_integer, parse_number
from csb_engine.utils.validation import FiniteNumber, make_constraint_error

DecisionThreshold = Annotated[
    FiniteNumber | Literal["best"] | ReferenceArm, Meta(description="a number, “best” or an arm")
]
DecisionGoal = Literal["find", "serve"]
DECISION_GOALS: tuple[DecisionGoal, ...] = ("find", "serve")
MUTABLE_CRITERIA = ("threshold", "subsidy", "margin", "confidence", "max_arms", "goal")
_MIN_MARGIN_FRACTION = 1e-6


def parse_criterion(field: str, text: str, arm_names: Collection[str]) -> Any:
    """Parse the value of one of ``MUTABLE_CRITERIA``. A threshold may be one of ``arm_names``."""
    if field == "threshold":
        thresholds = parse_thresholds(text, arm_names)
        if len(thresholds) != 1:
            raise make_constraint_error(field, "one number, “best” or an arm’s name", text)
        return thresholds[0]
    if field == "goal":
        return text.strip().lower()
    return parse_integer(text) if field == "max_arms" else parse_number(text)


@dataclass(frozen=True)
class DecisionCriteria(Objective):
    """What a decision tests, and at which error rate. ``Decision.create`` explains each value.

    Attributes:
        threshold: The mean reward that an action must reach, or "best" or a ``ReferenceArm``.
        subsidy: The fraction of the reference mean that a learned threshold gives up.
        reward_range: The lowest and the highest possible reward.
        max_arms: The maximum number of arms in an action.
        lower_is_better: Whether rewards are to be minimised.
        margin: The indifference zone in reward units, or None for the default.
        confidence: The probability that no false verdict is ever given.
        goal: "find" or "serve", which selects the rule that schedules trials.
    """

    threshold: DecisionThreshold
    max_arms: Annotated[int, Meta(ge=1)] = 1
    margin: Annotated[FiniteNumber | None, Meta(description="a number")] = None
    confidence: Annotated[float, Meta(ge=0.5, lt=1)] = 0.95
    goal: DecisionGoal = "find"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_reward_range(self.reward_range)
        span = self.reward_span
        if self.margin is not None and not _MIN_MARGIN_FRACTION <= self.margin / span < 1:
            raise InputError(
                f"margin must be at least {_MIN_MARGIN_FRACTION * span:g} and below {span:g}, the "
                f"width of the reward range, got {self.margin:g}. Without one, a tie never ends.",
                "margin",
            )
        if isinstance(self.threshold, float):
            self._check_known_threshold(self.threshold)

    def _check_known_threshold(self, threshold: float) -> None:
        low, high = self.reward_range
        if not low <= threshold <= high or threshold == self.best_reward:
            raise InputError(
                f"threshold must be inside the reward range, {low:g} to {high:g}, "
                f"got {threshold:g}.",
                "threshold",
            )
        if self.normalise_reward(self.add_margin(threshold)) > 1 + 1e-12:
            raise InputError(
                f"margin must be below {abs(self.best_reward - threshold):g}, got "
                f"{self.effective_margin:g}. No mean can beat the threshold {threshold:g} by that "
                "much, so every arm would be ruled out untried.",
                "margin",
            )

    @property
    def has_learned_margin(self) -> bool:
        """Whether the margin is the default one of a learned threshold, and so is uncertain too."""
        return self.margin is None and self.is_threshold_learned

    @property
    def effective_margin(self) -> float:
        """The margin in effect or, if ``has_learned_margin``, its maximum over all thresholds."""
        if self.margin is not None:
            return self.margin
        # Every arm reaches a threshold at the worst end, so its margin has no effect.
        if not isinstance(self.threshold, float) or self.threshold == self.worst_reward:
            return MAX_DEFAULT_MARGIN * self.reward_span
        end_distance = min(abs(end - self.threshold) for end in self.reward_range)
        return remove_rounding_error(get_known_margin(end_distance, self.reward_span))

    def denormalise_range(self, low: float, high: float) -> tuple[float, float]:
        """Return an interval on the normalised scale in reward units, with its ends ascending."""
        rewards = self.denormalise_reward(low), self.denormalise_reward(high)
        return min(rewards), max(rewards)

    def add_margin(self, reward: float) -> float:
        """Return the value that is better than ``reward`` by ``effective_margin``."""
        return reward + self.reward_sign * self.effective_margin

    def compute_error_levels(self, arm_count: int) -> ErrorLevels:
        """Split 1 − ``confidence`` among the confidence bounds of ``arm_count`` arms.

        Only the upper bounds of the true optimum's arms, and of the one arm that sets a learned
        threshold, can cause a false verdict.
        """
        upper_bound_count = self.max_arms + 1 if self.is_threshold_learned else self.max_arms
        return ErrorLevels.from_confidence(self.confidence, arm_count, upper_bound_count)
