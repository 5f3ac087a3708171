"""Edit operations on a table of arms. Each returns a new tuple, so undo keeps the previous one."""

from __future__ import annotations

import random
import re
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

from csb_engine.model.arms import Arm, Histogram, check_arms, compute_reward_range
from csb_engine.model.histograms import tilt_histogram
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact, quote_text

Arms = tuple[Arm, ...]


@dataclass(frozen=True)
class CostMatch:
    """The arms after costs were applied by name, with the names that did and did not match."""

    arms: Arms
    matched_names: tuple[str, ...]  # arms that received a cost
    unmatched_names: tuple[str, ...]  # arms that received none
    unused_names: tuple[str, ...]  # names in the cost table that match no arm


def _validate_arms(arms: Iterable[Arm]) -> Arms:
    table = tuple(arms)
    check_arms(table)
    return table


def _replace_arm(arms: Arms, row_index: int, arm: Arm) -> Arms:
    return _validate_arms((*arms[:row_index], arm, *arms[row_index + 1 :]))


def _make_unique_name(arms: Arms, stem: str) -> str:
    existing_names = {arm.name for arm in arms}
    candidate_names = (
        stem if suffix_number == 1 else f"{stem} {suffix_number}" for suffix_number in count(1)
    )
    return next(name for name in candidate_names if name not in existing_names)


def add_arm(arms: Arms) -> Arms:
    """Append an arm with no cost, and with the histogram of the arm whose mean is the median."""
    histogram = Histogram((0.0, 1.0), (0.5, 0.5))
    if arms:
        median_mean = statistics.median_low(arm.mean for arm in arms)
        histogram = replace(
            next(a.histogram for a in arms if a.mean == median_mean),
            counted=False,
            stated_count=None,
        )
    return _validate_arms((*arms, Arm(_make_unique_name(arms, "New arm"), None, histogram)))


def rename_arm(arms: Arms, row_index: int, name: str) -> Arms:
    """Rename one arm. Each run of white space in the name becomes one space."""
    name = " ".join(name.split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(
            f"An arm’s name must have no control characters, got {name!r:.60}.", "arms"
        )
    return _replace_arm(arms, row_index, replace(arms[row_index], name=name))


def duplicate_arm(arms: Arms, row_index: int) -> Arms:
    """Insert a copy of the arm at ``row_index`` after it."""
    copy = replace(arms[row_index], name=_make_unique_name(arms, f"{arms[row_index].name} copy"))
    return _validate_arms((*arms[: row_index + 1], copy, *arms[row_index + 1 :]))


def remove_arms(arms: Arms, row_indices: Collection[int]) -> Arms:
    """Remove the arms in ``row_indices``; at least one arm must remain."""
    remaining_arms = tuple(
        arm for row_index, arm in enumerate(arms) if row_index not in row_indices
    )
    if not remaining_arms:
        raise InputError("The table needs at least one arm.", "arms")
    return remaining_arms


def set_cost(arms: Arms, row_index: int, cost: float | None) -> Arms:
    """Set the cost of the arm at ``row_index``. None clears it."""
    return _replace_arm(arms, row_index, replace(arms[row_index], cost=cost))


def set_mean(
    arms: Arms, row_index: int, mean: float, reward_range: tuple[float, float] | None = None
) -> Arms:
    """Tilt one arm's histogram to ``mean``, within ``reward_range`` (default: that of ``arms``)."""
    arm = arms[row_index]
    if mean == arm.mean:
        return arms
    low, high = reward_range or compute_reward_range(arms)
    if not low <= mean <= high:
        raise InputError(
            f"Arm {quote_text(arm.name)}: mean must be within the reward range, from {low:g} to "
            f"{high:g}, got {format_exact(mean)}.",
            "arms",
        )
    histogram = tilt_histogram(arm.histogram, mean, low, high)
    return _replace_arm(arms, row_index, replace(arm, histogram=histogram, modified=True))


def assign_random_costs(arms: Arms, seed: int) -> Arms:
    """Draw each cost uniformly from 0.001, 0.002, …, 1, as a function of ``seed`` and the name."""
    # Of the generator's methods, only random() is guaranteed stable across Python versions.
    draws = (random.Random(f"{seed}:{arm.name}").random() for arm in arms)
    return tuple(
        replace(arm, cost=(int(draw * 1000) + 1) / 1000)
        for arm, draw in zip(arms, draws, strict=True)
    )


def assign_proportional_costs(arms: Arms) -> Arms:
    """Set each cost to the arm's mean divided by the highest mean."""
    for arm in arms:
        if arm.mean < 0:
            raise InputError(
                "Proportional costs need means of at least 0, "
                f"got {arm.mean:g} for {quote_text(arm.name)}.",
                "arms",
            )
    best_mean = max((arm.mean for arm in arms), default=1.0)
    if best_mean == 0:
        raise InputError("Proportional costs need a mean above 0, but every mean is 0.", "arms")
    return tuple(replace(arm, cost=arm.mean / best_mean) for arm in arms)


def _normalise_name(name: str) -> str:
    return re.sub(r"['’]s$", "", " ".join(unicodedata.normalize("NFC", name).casefold().split()))


def apply_costs(arms: Arms, costs: Mapping[str, float]) -> CostMatch:
    """Set costs by name. Without an exact match, a name may differ in case or in a final "'s"."""
    names = {arm.name for arm in arms}
    cost_name_by_arm = {name: name for name in names if name in costs}
    unmatched_costs, unmatched_arms = defaultdict(list), defaultdict(list)
    for name in costs.keys() - names:
        unmatched_costs[_normalise_name(name)].append(name)
    for name in names - costs.keys():
        unmatched_arms[_normalise_name(name)].append(name)
    for key, arm_names in unmatched_arms.items():
        if len(arm_names) == len(unmatched_costs[key]) == 1:
            cost_name_by_arm[arm_names[0]] = unmatched_costs[key][0]
    used_names = set(cost_name_by_arm.values())
    return CostMatch(
        tuple(
            replace(a, cost=costs[cost_name_by_arm[a.name]]) if a.name in cost_name_by_arm else a
            for a in arms
        ),
        matched_names=tuple(arm.name for arm in arms if arm.name in cost_name_by_arm),
        unmatched_names=tuple(arm.name for arm in arms if arm.name not in cost_name_by_arm),
        unused_names=tuple(name for name in costs if name not in used_names),
    )


def inherit_costs(imported_arms: Arms, current_arms: Arms) -> CostMatch:
    """Fill in the missing costs of ``imported_arms`` from ``current_arms``, matched by name.

    ``matched_names`` and ``unmatched_names`` list only the arms that were imported without a cost.
    """
    match = apply_costs(
        tuple(arm for arm in imported_arms if arm.cost is None),
        {arm.name: arm.cost for arm in current_arms if arm.cost is not None},
    )
    arms_by_name = {arm.name: arm for arm in match.arms}
    return replace(match, arms=tuple(arms_by_name.get(arm.name, arm) for arm in imported_arms))
