"""The recorded results that a replay looks its trials up in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.item_results import build_item_results
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count, format_truncated_list, quote_text

# Of an unfinished matrix. On fewer items a decision tries nearly all of them.
MIN_SHARED_ITEM_COUNT = 30


@dataclass(frozen=True, eq=False)
class ResultMatrix:
    """A reward and a cost for each arm (by row) on each item (by column).

    Attributes:
        prices: By arm, in row order, the cost that is stated before any trial, or None.
        measured_arms: The arms whose trials report their ``costs`` to the decision.
        omitted_item_count: The number of items that were left out because some arm lacks them.
    """

    criteria: DecisionCriteria
    prices: Mapping[str, float | None]
    measured_arms: frozenset[str]
    items: tuple[str, ...]
    rewards: FloatArray
    costs: FloatArray
    omitted_item_count: int = 0

    @property
    def full_cost(self) -> float:
        return float(self.costs.sum())


def read_result_matrix(engine: DecisionEngine) -> ResultMatrix:
    """Return the results on the items that all arms in use share.

    Raises:
        InputError: They share too few items, or an arm's cost is unknown.
    """
    item_count = len(engine.item_table.columns)
    if not item_count:
        raise InputError(
            "A replay needs outcomes with items, and this decision has none. Record a table with "
            "an item column.",
            "items",
        )
    arms = {name: engine.state.arms[name] for name in engine.stopping_rule.arm_indices}
    results = build_item_results(engine)
    rewards, costs = (
        results.pivot(index="name", columns="item", values=column).reindex(list(arms))
        for column in ("reward", "cost")
    )
    items = rewards.columns[rewards.notna().all()]
    if len(items) < (min_count := min(item_count, MIN_SHARED_ITEM_COUNT)):
        item_counts = rewards.count(axis="columns")
        raise InputError(
            f"A replay needs at least {format_count(min_count, 'item')} with an outcome of every "
            f"arm in use, got {len(items):,} of {item_count:,}. "
            f"{quote_text(str(item_counts.idxmin()))} has the fewest outcomes, "
            f"{item_counts.min():,}. Record more, or retire arms.",
            "items",
        )
    if unpriced_names := [name for name, arm in arms.items() if not arm.is_cost_known]:
        raise InputError(
            "A replay needs the cost of every arm in use, got none for "
            f"{format_truncated_list(unpriced_names)}. Reprice them.",
            "cost",
        )
    return ResultMatrix(
        criteria=replace(engine.state.criteria, goal="find"),
        prices={name: arm.price for name, arm in arms.items()},
        measured_arms=frozenset(name for name, arm in arms.items() if arm.is_cost_measured),
        items=tuple(items),
        rewards=rewards[items].to_numpy(float),
        costs=costs[items].to_numpy(float),
        omitted_item_count=item_count - len(items),
    )
