"""The declaration of a policy and of its parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from csb_engine.policies.confidence_bounds import cap_score
from csb_engine.policies.kernels.kernel_types import (
    ActionSelection,
    ArmStatistics,
    BanditProblem,
    PolicyConfig,
    PolicyState,
    Workspace,
)
from csb_engine.utils import limits
from csb_engine.utils.validation import validate_value

# Writes the ``ActionSelection`` and returns its stable round count: the number of rounds for which
# no sequence of rewards can change it.
SelectionRule = Callable[[BanditProblem, Workspace, PolicyState, ActionSelection], float]
StepBoundFunction = Callable[[ArmStatistics, PolicyConfig, float], tuple[float, float]]


@dataclass(frozen=True)
class PolicyParameter:
    """A numeric parameter that can be set and swept. ``name`` is its key in experiment files."""

    name: str
    title: str
    summary: str = ""
    default: float = 1.0
    exclusive_minimum: float = -math.inf
    maximum: float = math.inf

    @property
    def label(self) -> str:
        return (
            self.title if self.title.lower() == self.name.lower() else f"{self.title} ({self.name})"
        )

    @property
    def value_type(self) -> Any:
        """The type of one value, with its constraints."""
        minimum = max(self.exclusive_minimum, -limits.MAX_MAGNITUDE)
        return Annotated[float, Meta(gt=minimum, le=min(self.maximum, limits.MAX_MAGNITUDE))]

    def check_value(self, value: float) -> None:
        """Raise ``InputError`` if ``value`` violates the parameter's constraints."""
        validate_value(self.name, value, self.value_type)


EXPLORATION_PARAMETER = PolicyParameter(
    "l",
    "Exploration",
    "A larger l means wider bounds and more exploration.",
    exclusive_minimum=0,
    maximum=1e6,
)
SINGLE_ARM_ONLY = {"max_arms": "plays one arm a round"}


def get_one_initial_pull(horizon: float, arm_count: int, *parameters: float) -> int:
    return 1


def get_zero_initial_pulls(horizon: float, arm_count: int, *parameters: float) -> int:
    return 0


@dataclass(frozen=True, eq=False)
class Policy:
    """The declaration of a policy. An index policy needs only the first four fields.

    ``score_function``, ``bonus_step_bound``, ``reference_estimate`` and the selection rule are
    compiled into the kernel, so they must be decorated with ``jit_inline``.

    Attributes:
        name: The policy's key in experiment files.
        title: Its name in labels.
        summary: A one-sentence description.
        score_function: Returns an arm's score (its index).
        parameters: The parameters, in the order of ``PolicyConfig.parameters``.
        bonus_step_bound: Given the bonus (score − mean), returns upper bounds on its decrease and
            its increase per pull, over any number of pulls. It enables round skipping; without it
            every arm is rescored in every round.
        initial_pulls_per_arm: Returns the number of round-robin pulls of each arm before scores
            are used. Its arguments are the horizon, the arm count and the parameter values.
        reference_estimate: Given an arm's score, returns the value to which the subsidy is applied
            for a learned threshold.
        selection_rule_factory: Given ``use_mixture``, returns a rule to use in place of the
            default, which selects the first action whose mean score reaches the threshold.
        state_limits: The name and maximum of each non-negative integer that it stores per arm.
        unsupported_options: For "max_arms" (several arms) or "threshold" (a known one), the reason
            that it is unsupported, as a phrase that follows ``title``.
        score_name: What explanations call a score.
        reference_estimate_name: What they call the reference estimate, if it is not the score.
        source_hash: For a user's policy, the hash of its files.
        kernel_policy: For a user's policy, the policy whose compiled kernel it shares.
        build_kernel_parameters: Returns the value that the kernel receives as
            ``PolicyConfig.parameters``.
    """

    name: str
    title: str
    summary: str
    score_function: Callable[[ArmStatistics, PolicyConfig], float]
    parameters: tuple[PolicyParameter, ...] = ()
    bonus_step_bound: StepBoundFunction | None = None
    initial_pulls_per_arm: Callable[..., int] = get_one_initial_pull
    reference_estimate: Callable[[ArmStatistics, PolicyConfig, float], float] = cap_score
    selection_rule_factory: Callable[[bool], SelectionRule] | None = None
    state_limits: Mapping[str, int] = field(default_factory=dict)
    unsupported_options: Mapping[str, str] = field(default_factory=dict)
    score_name: str = "bound"
    reference_estimate_name: str = ""
    source_hash: str = ""
    kernel_policy: Policy | None = None
    build_kernel_parameters: Callable[[PolicyConfig], Any] = lambda config: config.parameters

    def get_unsupported_reason(self, option: str) -> str:
        """Return why ``option`` is unsupported, as a sentence, or "" if it is supported."""
        return (
            f"{self.title} {self.unsupported_options[option]}."
            if option in self.unsupported_options
            else ""
        )
