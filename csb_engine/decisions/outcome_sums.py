"""The sums that rows of outcomes add to each arm."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.entries import OutcomeRow, average_by_item, compute_item_rewards
from csb_engine.decisions.state import OutcomeSums
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import quote_text


def _sum_to_integer(name: str, counts: Iterable[float]) -> int:
    # A compressed histogram has fractional counts, but their sum is still an integer.
    count = math.fsum(counts)
    if not math.isclose(count, round(count), rel_tol=1e-12, abs_tol=1e-6):
        raise InputError(
            f"The counts of {quote_text(name)} must add up to an integer, got {count:g}.", "count"
        )
    return round(count)


def _sum_powers(name: str, counted_values: list[tuple[float, float]]) -> tuple[int, float, float]:
    """Return the count, the sum and the sum of squares of (value, count) pairs."""
    return (
        _sum_to_integer(name, (count for _, count in counted_values)),
        math.fsum(value * count for value, count in counted_values),
        math.fsum(value * value * count for value, count in counted_values),
    )


def _list_counted_rewards(rows: Iterable[OutcomeRow]) -> list[tuple[float, float]]:
    return [(row.reward, row.count) for row in rows if row.reward is not None]


def _sum_rewards(
    criteria: DecisionCriteria, name: str, counted_rewards: list[tuple[float, float]]
) -> tuple[int, float, float]:
    normalise = cache(criteria.normalise_reward)  # most rewards repeat
    return _sum_powers(name, [(normalise(reward), count) for reward, count in counted_rewards])


def _get_measured_cost(row: OutcomeRow) -> float | None:
    return row.cost if row.is_cost_measured and row.reward is not None else None


def sum_attempt_rewards(
    criteria: DecisionCriteria, name: str, rows: Iterable[OutcomeRow]
) -> tuple[int, float, float]:
    """Return the count, sum and sum of squares of the normalised rewards, ignoring items."""
    return _sum_rewards(criteria, name, _list_counted_rewards(rows))


def _sum_outcomes(criteria: DecisionCriteria, name: str, rows: list[OutcomeRow]) -> OutcomeSums:
    plain_rows = [row for row in rows if row.item is None]
    rewards = _list_counted_rewards(plain_rows)
    rewards += [(reward, 1) for reward in compute_item_rewards(rows).values()]
    costs = [(row.cost, row.count) for row in plain_rows if _get_measured_cost(row) is not None]
    costs += [(cost, 1) for cost in average_by_item(rows, _get_measured_cost).values()]
    paid_rows = (row for row in rows if row.reward is not None or row.is_cost_measured)
    return OutcomeSums(
        *_sum_rewards(criteria, name, rewards),
        math.fsum(row.cost * row.count for row in paid_rows),
        _sum_to_integer(name, (row.count for row in rows if row.reward is None)),
        *_sum_powers(name, costs),
    )


def sum_single_trial(criteria: DecisionCriteria, row: OutcomeRow) -> OutcomeSums:
    """Return the sums of a row of one trial, which is several times faster than in general."""
    if row.reward is None or not row.weight:
        return _sum_outcomes(criteria, row.name, [row])
    reward, cost = criteria.normalise_reward(row.reward), row.cost
    if row.is_cost_measured:
        return OutcomeSums(1, reward, reward * reward, cost, 0, 1, cost, cost * cost)
    return OutcomeSums(1, reward, reward * reward, cost)


def group_rows_by_arm(rows: Iterable[OutcomeRow]) -> dict[str, list[OutcomeRow]]:
    """Return the rows of each arm, in name order."""
    rows_by_arm = defaultdict(list)
    for row in rows:
        rows_by_arm[row.name].append(row)
    return dict(sorted(rows_by_arm.items()))


def sum_outcomes_by_arm(
    criteria: DecisionCriteria, rows: Iterable[OutcomeRow]
) -> dict[str, OutcomeSums]:
    """Return the sums in name order. Each is rounded once, so the row order cannot change it."""
    rows_by_arm = group_rows_by_arm(rows)
    return {name: _sum_outcomes(criteria, name, rows_by_arm[name]) for name in rows_by_arm}
