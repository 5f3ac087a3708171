"""The axes along which the settings of an experiment can vary.

Each axis is a field of ``Sweep`` and an attribute of ``Setting``. Policies declare further axes of
their own, as ``PolicyParameter`` values.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from csb_engine.model.objective import MIX, MaxArms, Objective, Subsidy, Threshold
from csb_engine.model.parameter_parsing import (
    parse_horizons,
    parse_max_arms,
    parse_numbers,
    parse_thresholds,
)
from csb_engine.utils import limits
from csb_engine.utils.formatting import format_count, format_number

Horizon = Annotated[int, Meta(ge=1, le=limits.MAX_HORIZON)]


@dataclass(frozen=True)
class SweepAxis:
    """One parameter that a sweep can give several values.

    Attributes:
        name: Its keyword, its key in experiment files and its column in ``summary.csv``.
        title: Its name on screen.
        summary: A sentence that describes the accepted values.
        value_type: The type of one value, with its constraints.
        parse_values: Parses typed text into values, given the names of the arms.
        format_value: Formats the axis's value, given the objective and the horizon.
        is_inherited: Whether a sweep without values uses the experiment's field of the same name.
        is_integer: Whether its numbers are integers, so that 1e6 in a file is read as one.
    """

    name: str
    title: str
    summary: str
    value_type: Any
    parse_values: Callable[[str, Collection[str]], tuple[Any, ...]]
    format_value: Callable[[Objective, int], str]
    is_inherited: bool = True
    is_integer: bool = False


def format_max_arms(max_arms: MaxArms) -> str:
    return "unequal weights" if max_arms == MIX else format_count(max_arms, "arm")


MAX_ARMS_AXIS = SweepAxis(
    "max_arms",
    "Max arms per round",
    "The maximum number of arms that one round averages, or “mix” for unequal weights.",
    MaxArms,
    lambda text, _: parse_max_arms(text),
    lambda objective, _: format_max_arms(objective.max_arms),
    is_inherited=False,
    is_integer=True,
)
THRESHOLD_AXIS = SweepAxis(
    "threshold",
    "Threshold",
    "A number, “average”, “best” or an arm’s name.",
    Threshold,
    parse_thresholds,
    lambda objective, _: f"θ = {objective.format_threshold(abbreviate=True)}",
)
SUBSIDY_AXIS = SweepAxis(
    "subsidy",
    "Subsidy",
    "A fraction from 0 to 1, such as 0.05.",
    Subsidy,
    lambda text, _: parse_numbers(text),
    lambda objective, _: f"subsidy {format_number(objective.subsidy)}",
)
HORIZON_AXIS = SweepAxis(
    "horizon",
    "Horizon",
    "The number of rounds in each run.",
    Horizon,
    lambda text, _: parse_horizons(text),
    lambda _, horizon: format_count(horizon, "round"),
    is_integer=True,
)
# Sweeps expand in this order, the last axis fastest.
AXES = {axis.name: axis for axis in (MAX_ARMS_AXIS, THRESHOLD_AXIS, SUBSIDY_AXIS, HORIZON_AXIS)}
INHERITED_AXES = {name: axis for name, axis in AXES.items() if axis.is_inherited}
