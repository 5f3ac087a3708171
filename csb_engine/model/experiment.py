"""An experiment: its arms, parameters and sweeps.

Each value is validated on construction. Whether the values are consistent with each other is
checked by ``SimulationPlan``, so that an editor can hold an unfinished experiment.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Annotated, Any, Final, Literal, cast

from msgspec import Meta

from csb_engine.model.arms import Arm, check_arms, compute_reward_range, sort_arms_by_name
from csb_engine.model.axes import AXES, INHERITED_AXES, Horizon
from csb_engine.model.objective import (
    AVERAGE,
    MaxArms,
    Objective,
    RewardRange,
    Subsidy,
    Threshold,
    check_reward_range,
    is_known_threshold,
)
from csb_engine.utils import limits
from csb_engine.utils.formatting import replace_undecodable
from csb_engine.utils.validation import make_constraint_error, validate_fields, validate_value

DEFAULT_POLICY: Final = "adaptive"
# Fewer runs miss the rare large losses that dominate a mean regret, and its interval under-covers.
DEFAULT_RUN_COUNT: Final = 1000
_MIN_DEFAULT_RUN_COUNT = 100
# The limit on arms × settings × runs for a default run count: about a quarter of MAX_MEMORY_BYTES.
_MAX_DEFAULT_TALLY_COUNT = 10**7

ParameterValues = tuple[float, ...]


@dataclass(frozen=True, init=False)
class Sweep:
    """A block of settings: every combination of its values. Each argument is a tuple.

    Args:
        policy: Policy names.
        max_arms: Maximum numbers of arms in one round, or "mix" for unequal weights.
        l: Values of the exploration parameter, for the policies that declare it.
        threshold: Threshold rules, as in ``Experiment``. If empty, the experiment's is used.
        subsidy: Subsidies, from 0 to 1. If empty, the experiment's is used.
        horizon: Numbers of rounds. If empty, the experiment's is used.
        others: Further policy parameters, as (name, values) pairs.
        **parameters: Further policy parameters, by name. They are stored in ``others``, and are
            validated against the policies when the experiment is loaded or run.

    Raises:
        InputError: If an argument is not a tuple, or has an invalid value.
    """

    policy: tuple[str, ...]
    max_arms: tuple[MaxArms, ...]
    l: ParameterValues  # a policy parameter, but a field because every saved file has it
    threshold: tuple[Threshold, ...]
    subsidy: tuple[Subsidy, ...]
    horizon: tuple[Horizon, ...]
    others: tuple[tuple[str, ParameterValues], ...]

    def __init__(
        self,
        policy: tuple[str, ...] = (DEFAULT_POLICY,),
        max_arms: tuple[MaxArms, ...] = (1,),
        l: ParameterValues = (1.0,),
        threshold: tuple[Threshold, ...] = (),
        subsidy: ParameterValues = (),
        horizon: tuple[int, ...] = (),
        others: tuple[tuple[str, ParameterValues], ...] = (),
        **parameters: ParameterValues,
    ) -> None:
        field_values = policy, max_arms, l, threshold, subsidy, horizon
        for field, values in zip(fields(self), field_values, strict=False):
            object.__setattr__(self, field.name, _validate_sweep_values(field.name, values))
        other_values = sorted((dict(others) | parameters).items())
        others = tuple(
            (name, _validate_sweep_values(name, v)) for name, v in other_values if v != ()
        )
        object.__setattr__(self, "others", others)

    @property
    def values(self) -> dict[str, tuple[Any, ...]]:
        """The values of the policy, the axes and the parameters, by key in an experiment file."""
        return {name: v for name, v in vars(self).items() if name != "others"} | dict(self.others)

    @property
    def parameters(self) -> dict[str, ParameterValues]:
        """The values of policy parameters, by name. ``l`` is omitted if it has its default."""
        return dict(self.others) if self.l == (1,) else {"l": self.l, **dict(self.others)}

    def without_parameters(self, *parameters: str) -> Sweep:
        """Return a copy in which the named ``parameters`` have their defaults."""
        return Sweep(**{name: v for name, v in self.values.items() if name not in parameters})

    @property
    def overrides_threshold(self) -> bool:
        """Whether the sweep has a threshold or a subsidy of its own."""
        return bool(self.threshold or self.subsidy)

    def __len__(self) -> int:
        """Return the number of combinations."""
        return math.prod(max(1, len(values)) for values in self.values.values())


def _validate_sweep_values(name: str, values: object) -> tuple[Any, ...]:
    if not isinstance(values, tuple | list):
        raise make_constraint_error(name, f"a tuple of values, as in ({values!r:.40},)", values)
    if not values and name not in INHERITED_AXES:
        raise make_constraint_error(name, "one or more values", values)
    value_type = AXES[name].value_type if name in AXES else str if name == "policy" else Any
    return tuple(validate_value(name, value, value_type) for value in values)


def compute_default_run_count(arms: tuple[Arm, ...], sweeps: tuple[Sweep, ...]) -> int:
    """Return ``DEFAULT_RUN_COUNT``, or fewer hundreds if the runs' state would be too large."""
    tallies_per_run = sum(arm.included for arm in arms) * sum(map(len, sweeps))
    affordable_count = _MAX_DEFAULT_TALLY_COUNT // max(1, tallies_per_run) // 100 * 100
    return min(DEFAULT_RUN_COUNT, max(_MIN_DEFAULT_RUN_COUNT, affordable_count))


@dataclass(frozen=True)
class Experiment:
    """Everything that determines a result. Use ``dataclasses.replace`` to make a modified copy.

    Attributes:
        arms: Up to 1,000 arms with distinct names.
        sweeps: The blocks of settings to compare.
        title: A title for figures and reports. It does not affect the results.
        horizon: The number of rounds in each run, from 1 to 10^10.
        runs: The number of independent runs of each setting, from 1 to 100,000. If omitted, it is
            set on construction to 1,000, or to as few as 100 for a very large experiment.
        seed: The random seed, from 0 to 2^63 − 1.
        threshold: The minimum acceptable mean reward: a number, "average" (of the arms' means),
            "best" (the best mean) or a ``ReferenceArm``. Policies have to learn the last two.
        subsidy: The fraction of a learned threshold's mean that may be given up, from 0 to 1.
        reward_range: The lowest and the highest reward that policies assume, or None for those of
            the included arms.
        optimal_cost: The reference for cost regret: "shared" for the lowest optimal cost among the
            settings with the same threshold, or "own" for each setting's own.
        points: The approximate number of recorded rounds. If it is at least the horizon, every
            round is recorded.
        import_spec: The TOML of the ``ImportSpec`` that the arms were read with, or "". It does
            not affect the results.

    Raises:
        InputError: If a value is invalid. Its ``field`` names the attribute.
    """

    arms: tuple[Arm, ...]
    sweeps: tuple[Sweep, ...] = (Sweep(),)
    title: Annotated[str, Meta(description="text in quotation marks")] = ""
    horizon: Horizon = 50_000
    runs: Annotated[int, Meta(ge=1, le=limits.MAX_RUNS)] = cast(int, None)
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    threshold: Threshold = AVERAGE
    subsidy: Subsidy = 0.0
    reward_range: RewardRange | None = None
    optimal_cost: Literal["shared", "own"] = "shared"
    points: Annotated[int, Meta(ge=1, le=limits.MAX_HORIZON)] = 1000
    import_spec: str = dataclasses.field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        check_arms(self.arms)
        if self.runs is None:
            object.__setattr__(self, "runs", compute_default_run_count(self.arms, self.sweeps))
        validate_fields(self, *PARAMETER_FIELDS)
        object.__setattr__(self, "title", replace_undecodable(self.title))
        check_reward_range(self.reward_range)

    @property
    def included_arms(self) -> tuple[Arm, ...]:
        """The arms whose ``included`` is true."""
        return tuple(arm for arm in self.arms if arm.included)

    @property
    def horizons(self) -> list[int]:
        """The distinct horizons of the settings, ascending."""
        distinct_horizons = {
            horizon for sweep in self.sweeps for horizon in self.get_axis_values(sweep, "horizon")
        }
        return sorted(distinct_horizons) or [self.horizon]

    @cached_property
    def objective(self) -> Objective:
        """The objective of a single-arm setting that overrides nothing."""
        subsidy = 0.0 if is_known_threshold(self.threshold) else self.subsidy
        arms = self.included_arms
        reward_range = self.reward_range or (compute_reward_range(arms) if arms else (0.0, 1.0))
        return Objective(self.threshold, subsidy, reward_range)

    @cached_property
    def canonical(self) -> Experiment:
        """The experiment without what cannot change a result: its title and its arm order."""
        return replace(self, title="", arms=sort_arms_by_name(self.arms))

    def get_axis_values(self, sweep: Sweep, name: str) -> tuple[Any, ...]:
        """Return the values that ``sweep`` gives the axis ``name``, or else the inherited one."""
        return getattr(sweep, name) or (getattr(self, name),)

    def get_sweep_arms(self, sweep_index: int) -> tuple[Arm, ...]:
        """Return the arms that one sweep's settings are simulated on: the included arms.

        This is the only source of a plan's environments. They may differ between sweeps in
        everything but the names of the arms.
        """
        return self.included_arms


# The fields of ``Experiment`` that hold one value each.
PARAMETER_FIELDS = tuple(
    field.name for field in fields(Experiment) if field.name not in ("arms", "sweeps")
)
