"""The linear programme of mixes and routing, solved for all budgets at once.

With one constraint, the optimum starts at each segment's cheapest arm and takes the edges of the
segments' convex hulls in the order of their cost per unit of reward. A mix has one segment.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csb_engine.analysis.frontier.curve import ROUNDING_TOLERANCE
from csb_engine.utils.array_types import FloatArray, IntArray

_GRID_SIZE = 200
_POSITION_DECIMALS = 9


@dataclass(frozen=True)
class Allocations:
    """Several solutions, each of which splits at most one segment between two arms.

    Attributes:
        low_cost_arms: An arm index for each solution and segment.
        high_cost_arms: The same, except in the split segment.
        weights: The probability of the high-cost arm in each solution.
    """

    low_cost_arms: IntArray
    high_cost_arms: IntArray
    weights: FloatArray

    def get_arm_weights(
        self, index: int, segment_index: int, arm_names: Sequence[str]
    ) -> dict[str, float]:
        low_cost_name = arm_names[self.low_cost_arms[index, segment_index]]
        high_cost_name = arm_names[self.high_cost_arms[index, segment_index]]
        if low_cost_name == high_cost_name:
            return {low_cost_name: 1.0}
        weight = float(self.weights[index])
        return {low_cost_name: round(1 - weight, _POSITION_DECIMALS), high_cost_name: weight}


def _trace_hulls(scores: FloatArray, costs: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each segment's hull vertices and edge slopes. A short hull repeats its last vertex."""
    rows = np.arange(len(scores))
    vertices, slopes = [np.lexsort((-scores, costs))[:, 0]], []
    while True:
        gains = scores - scores[rows, vertices[-1], None]
        extra_costs = costs - costs[rows, vertices[-1], None]
        ratios = np.divide(
            extra_costs, gains, out=np.full(gains.shape, np.inf), where=gains > ROUNDING_TOLERANCE
        )
        slopes.append(ratios.min(axis=1))
        has_edge = np.isfinite(slopes[-1])
        vertices.append(np.where(has_edge, ratios.argmin(axis=1), vertices[-1]))
        if not has_edge.any():
            # Rounding must not reorder a segment's collinear edges.
            return np.column_stack(vertices), np.maximum.accumulate(np.column_stack(slopes), axis=1)


class HullSweep:
    """The optimal solutions for ``scores`` and ``costs`` by segment and arm.

    A position counts the edges that were taken, and its fractional part is the mixture weight.
    """

    def __init__(self, scores: FloatArray, costs: FloatArray, segment_shares: FloatArray) -> None:
        self._vertices, slopes = _trace_hulls(scores, costs)
        order = np.argsort(slopes, axis=None, kind="stable")
        self._edge_ranks = np.argsort(order).reshape(slopes.shape)
        edges = order[: np.isfinite(slopes).sum()]

        def accumulate_totals(values: FloatArray) -> FloatArray:
            terms = segment_shares[:, None] * np.take_along_axis(values, self._vertices, axis=1)
            return np.cumsum([terms[:, 0].sum(), *np.diff(terms).ravel()[edges]])

        self._total_scores, self._total_costs = accumulate_totals(scores), accumulate_totals(costs)
        self._positions = np.arange(len(edges) + 1.0)

    def allocate_budgets(self, budgets: FloatArray) -> Allocations:
        """Maximise the score for each budget. One below every cost gets the cheapest solution."""
        return self._allocate(np.interp(budgets, self._total_costs, self._positions))

    def allocate_targets(self, targets: FloatArray) -> Allocations:
        """Minimise the cost for each target score. One above every score gets the best solution."""
        return self._allocate(np.interp(targets, self._total_scores, self._positions))

    def allocate_grid(self) -> Allocations:
        """Return solutions at even steps of the score, and at the vertices unless they are many."""
        targets = np.linspace(self._total_scores[0], self._total_scores[-1], _GRID_SIZE)
        positions = np.interp(targets, self._total_scores, self._positions)
        vertices = self._positions[:: 1 + 2 * len(self._positions) // _GRID_SIZE]
        return self._allocate(np.union1d(positions.round(3), vertices))

    def _allocate(self, positions: FloatArray) -> Allocations:
        positions = positions.round(_POSITION_DECIMALS)
        segment_indices = np.arange(len(self._vertices))

        def find_arms(edge_counts: FloatArray) -> IntArray:
            vertex_indices = (self._edge_ranks < edge_counts[:, None, None]).sum(axis=2)
            return np.asarray(self._vertices[segment_indices, vertex_indices])

        weights = (positions % 1).round(_POSITION_DECIMALS)
        return Allocations(find_arms(np.floor(positions)), find_arms(np.ceil(positions)), weights)
