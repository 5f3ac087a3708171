"""The verdict that the confidence bounds imply. Rewards here are normalised to [0, 1]."""

from __future__ import annotations

import numpy as np

from csb_engine.decisions.error_allocation import EvidencePlan, build_evidence_plan
from csb_engine.decisions.feasibility import (
    ROUNDING_TOLERANCE,
    FeasibilityMargins,
    FeasibilityTest,
    PairedSlackBounds,
)
from csb_engine.decisions.items.item_set_bounds import ItemSetBounds
from csb_engine.decisions.items.shared_item_bounds import SharedItemBounds
from csb_engine.decisions.items.table import ItemTable
from csb_engine.decisions.state import DecisionState
from csb_engine.utils.array_types import IntArray

ItemBounds = ItemSetBounds | SharedItemBounds


def _get_item_bounds(
    table: ItemTable, plan: EvidencePlan, previous: ItemBounds | None
) -> ItemBounds | None:
    """Return the bounds that use items, reusing ``previous`` if it is still valid."""
    if previous and (previous.plan, previous.table_revision) == (plan, table.revision):
        return previous
    if table.item_set:
        return ItemSetBounds(table, plan)
    return SharedItemBounds(table, plan) if plan.paired_levels else None


class StoppingRule:
    """Keeps ``state.verdict`` current, and tests the actions only when the verdict may change.

    Attributes:
        lower_bounds: On the mean of each arm in use, by its index in ``arm_indices``.
        upper_bounds: Likewise.
        item_bounds: The bounds that use items. A later rule for the same table can reuse them.
    """

    def __init__(
        self, state: DecisionState, item_table: ItemTable, item_bounds: ItemBounds | None
    ) -> None:
        self.feasibility_test = FeasibilityTest(state.criteria, state.active_costs)
        self.state, self.item_table = state, item_table
        self.plan = build_evidence_plan(state, item_table.has_shared_items)
        self.arm_indices = {name: index for index, name in enumerate(self.plan.arm_names)}
        self.item_bounds = _get_item_bounds(item_table, self.plan, item_bounds)
        self._refresh_item_bounds()
        bounds = [self._compute_interval(name) for name in self.arm_indices]
        self.lower_bounds = [low for low, _ in bounds]
        self.upper_bounds = [high for _, high in bounds]
        self._evaluate_verdict()

    @property
    def paired_bounds(self) -> PairedSlackBounds | None:
        """None at population scope while an outcome is held, since pairs would include it."""
        if isinstance(self.item_bounds, SharedItemBounds) and any(
            trial.held_reward is not None
            for name in self.arm_indices
            for trial in self.state.arms[name].open_trials
        ):
            return None
        return self.item_bounds.paired if self.item_bounds else None

    @property
    def item_count(self) -> int | None:
        """The size of the item set, or None at population scope."""
        return len(self.item_table.columns) if self.item_table.item_set else None

    @property
    def is_complete(self) -> bool:
        """Whether there are items, and each arm in use has one outcome for each and no other."""
        table = self.item_table
        return bool(table.columns) and all(
            self.state.arms[name].trial_count == len(table.columns)
            and table.resolved_counts[table.rows[name]] == len(table.columns)
            for name in self.arm_indices
        )

    def _refresh_item_bounds(self) -> None:
        if self.item_bounds and (self.state.first_sampled_entry or not self.item_table.item_set):
            self.item_bounds.refresh()

    def compute_certain_interval(self, name: str) -> tuple[float, float]:
        """Return the range of an arm's mean over the item set, whatever its other items give."""
        arm, item_count = self.state.arms[name], len(self.item_table.columns)
        lowest = arm.reward_sum / item_count
        return lowest, lowest + (item_count - arm.trial_count) / item_count

    def _compute_interval(self, name: str) -> tuple[float, float]:
        if not isinstance(self.item_bounds, ItemSetBounds):
            return self.state.arms[name].compute_interval(self.plan.population_levels)
        lowest, highest = self.compute_certain_interval(name)
        low, high = self.item_bounds.arm_bounds[:, self.arm_indices[name]].tolist()
        return min(max(low, lowest), highest), min(max(high, lowest), highest)

    def compute_margins(self) -> FeasibilityMargins:
        return self.feasibility_test.compute_margins(
            self.lower_bounds, self.upper_bounds, self.paired_bounds
        )

    def find_close_actions(self, margins: FeasibilityMargins) -> IntArray:
        """Return the actions that only the margin excludes: their estimates reach the threshold."""
        means = [self.state.arms[name].mean for name in self.arm_indices]
        threshold = self.feasibility_test.compute_threshold(np.nan_to_num(means).tolist())
        # An action with an untried arm has the estimate NaN, which reaches nothing.
        reaches = (
            self.feasibility_test.actions.compute_averages(means) >= threshold - ROUNDING_TOLERANCE
        )
        return np.flatnonzero(
            reaches & (margins.exclusion_margins > 0) & (margins.feasible_margins < 0)
        )

    def _evaluate_verdict(self) -> None:
        margins = self.compute_margins()
        status = margins.status
        action: tuple[str, ...] = ()
        if status == "found" and margins.cheapest_feasible is not None:
            action = self.feasibility_test.actions.get_arm_names(margins.cheapest_feasible)
            if not all(self.state.arms[name].is_cost_known for name in action):
                status, action = "open", ()
        self.state.update_verdict(status, action)
        self._evaluated_bounds = self.lower_bounds.copy(), self.upper_bounds.copy()
        self._evaluated_pairs = self.paired_bounds
        self._stability_radius = self.feasibility_test.compute_stability_radius(margins)

    def _update_cost(self, name: str) -> bool:
        """Follow the arm's new cost, and return whether the order of the actions may differ."""
        old_costs, index = self.feasibility_test.actions.arm_costs, self.arm_indices[name]
        old_cost, new_cost = old_costs[index], self.state.arms[name].cost
        costs = dict(zip(self.arm_indices, old_costs.tolist(), strict=True)) | {name: new_cost}
        self.feasibility_test = FeasibilityTest(self.state.criteria, costs)
        # The arm itself is one of the arms from its old cost to its new one.
        passed_count = ((old_costs - old_cost) * (old_costs - new_cost) <= 0).sum()
        return bool(passed_count > 1 or old_cost == 0 or self.state.criteria.max_arms > 1)

    def update_arm(self, arm_name: str, has_cost_changed: bool = False) -> None:
        """Update the bounds and the verdict after the evidence on ``arm_name`` has changed."""
        arm_index = self.arm_indices.get(arm_name)
        if arm_index is None:
            return
        has_order_changed = has_cost_changed and self._update_cost(arm_name)
        self._refresh_item_bounds()
        low, high = self._compute_interval(arm_name)
        self.lower_bounds[arm_index], self.upper_bounds[arm_index] = low, high
        lower_bounds, upper_bounds = self._evaluated_bounds
        if (
            abs(low - lower_bounds[arm_index]) >= self._stability_radius
            or abs(high - upper_bounds[arm_index]) >= self._stability_radius
            or has_order_changed
            or self.paired_bounds is not self._evaluated_pairs
            or low == high
        ):
            self._evaluate_verdict()
