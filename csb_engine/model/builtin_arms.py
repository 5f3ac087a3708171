"""The bundled arm tables.

Their format is fixed, so they are read without pandas, whose import would delay the window.
"""

from __future__ import annotations

import csv
import math
from functools import cache
from itertools import groupby

from csb_engine.model.arms import Arm, Histogram
from csb_engine.utils.paths import RESOURCES_DIRECTORY

_ARMS_DIRECTORY = RESOURCES_DIRECTORY / "arms"
BUILTIN_TABLES = tuple(sorted(path.stem for path in _ARMS_DIRECTORY.glob("*.csv")))
JULIA_TASK_COUNT = 14  # every attempt in "julia-llms" is at one of this many tasks


@cache
def load_builtin_arms(table_name: str) -> tuple[Arm, ...]:
    """Return the arms of a bundled table: one row per arm and reward, grouped by arm."""
    with (_ARMS_DIRECTORY / f"{table_name}.csv").open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    arms = []
    for (name, cost), arm_rows in groupby(rows, key=lambda row: row[:2]):
        rewards, weights = zip(*(map(float, row[2:]) for row in arm_rows), strict=True)
        arms.append(Arm(name, float(cost), Histogram(rewards, weights, header[3] == "count")))
    return tuple(arms)


def is_repeated_histogram(histogram: Histogram) -> bool:
    """Return whether ``histogram`` is from "julia-llms", whose trials are not independent.

    The match is by value, so it also holds for a renamed arm and in a saved session.
    """
    return any(arm.histogram == histogram for arm in load_builtin_arms("julia-llms"))


def is_repeated_sample(name: str, count: int, mean: float) -> bool:
    """Apply ``is_repeated_histogram``'s test to a decision's arm, which stores only its sums."""
    return any(
        arm.name == name and arm.histogram.count == count and math.isclose(arm.mean, mean)
        for arm in load_builtin_arms("julia-llms")
    )
