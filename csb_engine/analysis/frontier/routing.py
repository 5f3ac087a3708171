"""The curve of routing by segment."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from csb_engine.analysis.frontier.cross_validation import cross_validate
from csb_engine.analysis.frontier.curve import StrategyCurve
from csb_engine.analysis.frontier.hull import Allocations, HullSweep
from csb_engine.analysis.frontier.item_matrix import ItemMatrix
from csb_engine.analysis.frontier.mixes import create_mix_sweep
from csb_engine.analysis.frontier.strategy import Strategy
from csb_engine.utils.array_types import FloatArray, IntArray
from csb_engine.utils.progress import ProgressCallback

MIN_SEGMENT_SIZE = 10


def group_segments(matrix: ItemMatrix) -> IntArray:
    """Return each segment's group index, or -1 if it has no items.

    Segments below ``MIN_SEGMENT_SIZE`` share one group, and each other one has its own.
    """
    sizes = np.bincount(matrix.segment_indices, minlength=len(matrix.segment_names))
    keys = np.where(sizes < MIN_SEGMENT_SIZE, -1, np.arange(len(sizes)))
    groups = np.full(len(sizes), -1)
    groups[sizes > 0] = np.unique(keys[sizes > 0], return_inverse=True)[1]
    return groups


def _compute_segment_means(matrix: ItemMatrix, values: FloatArray, sizes: IntArray) -> FloatArray:
    """Return the means of ``values`` by segment and arm. An empty segment gets the arms' means."""
    sums = np.column_stack([np.bincount(matrix.segment_indices, row, len(sizes)) for row in values])
    return np.where(sizes[:, None], sums / np.maximum(sizes, 1)[:, None], values.mean(axis=1))


def _estimate_segment_scores(matrix: ItemMatrix, sizes: IntArray) -> FloatArray:
    """Return each arm's mean plus its shrunken interaction with each segment.

    The variance of the true interactions is estimated as in a one-way random-effects model, so
    segments that are noise get none. A segment's main effect is omitted, since no choice of arm
    depends on it.
    """
    residuals = matrix.residuals - matrix.residuals.mean(axis=0)
    interactions = _compute_segment_means(matrix, residuals, sizes)
    item_count, segment_count = matrix.item_count, np.count_nonzero(sizes)
    between = float((sizes @ interactions**2).sum())
    within = (float((residuals**2).sum()) - between) / (item_count - segment_count)
    excess = between - (segment_count - 1) * within
    scores = np.tile(matrix.rewards.mean(axis=1), (len(sizes), 1))
    if segment_count > 1 and excess > 0:
        signal = sizes * excess / (item_count - sizes @ sizes / item_count)
        scores += (signal / (signal + max(within, 1e-12)))[:, None] * interactions
    return scores


def _create_sweep(matrix: ItemMatrix) -> HullSweep:
    sizes = np.bincount(matrix.segment_indices, minlength=len(matrix.segment_names))
    costs = _compute_segment_means(matrix, matrix.costs, sizes)
    return HullSweep(_estimate_segment_scores(matrix, sizes), costs, sizes / matrix.item_count)


def _apply_allocations(
    allocations: Allocations, matrix: ItemMatrix
) -> tuple[FloatArray, FloatArray]:
    low_cost_cells, high_cost_cells = (
        arms[:, matrix.segment_indices] * matrix.item_count + np.arange(matrix.item_count)
        for arms in (allocations.low_cost_arms, allocations.high_cost_arms)
    )

    def mix_values(values: FloatArray) -> FloatArray:
        base = values.take(low_cost_cells)
        return base + allocations.weights[:, None] * (values.take(high_cost_cells) - base)

    return mix_values(matrix.rewards), mix_values(matrix.costs)


def fit_routing_curve(
    matrix: ItemMatrix, influences: FloatArray, progress: ProgressCallback
) -> StrategyCurve:
    """Fit routing for a grid of budgets. The arguments are those of ``cross_validate``."""
    groups, arm_names = group_segments(matrix), matrix.arm_names
    groups_by_segment = dict(zip(matrix.segment_names, groups.tolist(), strict=True))
    grouped = replace(
        matrix,
        segment_indices=groups[matrix.segment_indices],
        segment_names=tuple(map(str, range(groups.max() + 1))),
    )
    allocations = _create_sweep(grouped).allocate_grid()
    in_sample, held_out = cross_validate(
        grouped,
        influences,
        allocations,
        lambda training, budgets: _create_sweep(training).allocate_budgets(budgets),
        _apply_allocations,
        progress,
    )
    mix_sweep = create_mix_sweep(matrix.rewards.mean(axis=1), matrix.costs.mean(axis=1))
    default_mixes = mix_sweep.allocate_targets(in_sample.means)

    def build_strategy(index: int) -> Strategy:
        segment_weights = {
            segment: allocations.get_arm_weights(index, group, arm_names)
            for segment, group in groups_by_segment.items()
            if group >= 0
        }
        return Strategy(
            "routing", default_mixes.get_arm_weights(index, 0, arm_names), segment_weights
        )

    return StrategyCurve(in_sample, held_out, build_strategy)
