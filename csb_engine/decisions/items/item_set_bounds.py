"""Bounds on the arms' means over a fixed item set, and on their paired differences.

Only the completed prefix of the set's random order is tested, so the time that an outcome takes to
arrive cannot bias a bound. An abandoned item counts against whichever bound is being computed.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from csb_engine.decisions.error_allocation import EvidencePlan
from csb_engine.decisions.feasibility import PairedSlackBounds
from csb_engine.decisions.items.pairs import PairedTests
from csb_engine.decisions.items.table import ABANDONED, PRIOR, ItemTable
from csb_engine.decisions.items.without_replacement import SampledSeries, compute_set_lower_bounds
from csb_engine.model.objective import BEST
from csb_engine.utils.array_types import BoolArray, FloatArray, IntArray

# A bound takes time in proportion to its prefix, so it is updated when that has grown by 1/32.
CHECKPOINT_DIVISOR = 32
_HISTORY_DIVISOR = 3
_PAIRED_PRIOR_VARIANCE = 0.06
_MAX_CHUNK_CELL_COUNT = 200_000


def list_checkpoints(item_count: int, divisor: int) -> IntArray:
    """Return prefix lengths from 0 to ``item_count``, each larger by 1/``divisor``."""
    lengths = [0]
    while lengths[-1] < item_count:
        lengths.append(min(item_count, lengths[-1] + max(1, lengths[-1] // divisor)))
    return np.array(lengths)


def _split_into_chunks(indices: IntArray, lengths: IntArray) -> list[IntArray]:
    chunk_size = _MAX_CHUNK_CELL_COUNT // max(1, lengths[indices].max(initial=0)) + 1
    return [indices[start : start + chunk_size] for start in range(0, len(indices), chunk_size)]


class ItemSetBounds:
    """Keeps the bounds current for the outcomes in ``table``. Arms are indexed as in ``plan``.

    Attributes:
        arm_bounds: A row of lower and a row of upper bounds on the normalised means.
        paired: The bounds on the slack of each arm against each other, if arms are paired.
    """

    def __init__(self, table: ItemTable, plan: EvidencePlan) -> None:
        self.table, self.plan, self.table_revision = table, plan, table.revision
        self._item_count = len(table.columns)
        self._checkpoints = list_checkpoints(self._item_count, CHECKPOINT_DIVISOR)
        self._rows = np.array([table.rows[name] for name in plan.arm_names])
        self._lengths = np.zeros(len(self._rows), int)
        self._history: dict[tuple[int, int], tuple[float, float]] = {}
        self.arm_bounds = np.repeat([[0.0], [1.0]], len(self._rows), axis=1)
        self.paired: PairedSlackBounds | None = None
        self._tests: PairedTests | None = None
        if plan.paired_levels:
            self._tests = PairedTests.from_criteria(plan.criteria, plan.arm_names)
            self._paired_means = np.repeat([[0.0], [1.0]], len(self._tests.arms), axis=1)

    def _get_null_slacks(self) -> tuple[float, float]:
        """Return the slacks that showing feasibility and ruling out must reject.

        They only size the bets. They are NaN with averages, for which any bound may matter.
        """
        criteria = self.plan.criteria
        if criteria.max_arms > 1:
            return np.nan, np.nan
        margin = criteria.effective_margin / criteria.reward_span
        return (-margin, 0.0) if criteria.threshold == BEST else (0.0, margin)

    @cached_property
    def _prior_cells(self) -> tuple[FloatArray, FloatArray]:
        """Whether each cell is PRIOR, and its value if so, in the columns that have such a cell.

        They are constant by the time that a bound is computed, since sampling has begun.
        """
        columns = np.flatnonzero((self.table.statuses == PRIOR).any(axis=0))
        cells = np.ix_(self._rows, columns)
        is_prior = (self.table.statuses[cells] == PRIOR).astype(float)
        return is_prior, is_prior * self.table.values[cells]

    @cached_property
    def _prior_arm_sums(self) -> tuple[FloatArray, FloatArray]:
        is_prior, values = self._prior_cells
        return is_prior.sum(axis=1), values.sum(axis=1)

    @cached_property
    def _prior_pair_sums(self) -> tuple[FloatArray, FloatArray]:
        """By pair of arms, the number of items that are PRIOR for both, and the first arm's sum."""
        is_prior, values = self._prior_cells
        return is_prior @ is_prior.T, values @ is_prior.T

    def _read_prefixes(
        self, arms: IntArray, length: int
    ) -> tuple[FloatArray, FloatArray, BoolArray]:
        """Return the lowest and the highest possible values, and which cells are PRIOR."""
        rows = self._rows[arms]
        values, statuses = self.table.values[rows, :length], self.table.statuses[rows, :length]
        return values, values + (statuses == ABANDONED), statuses == PRIOR

    def _compute_bounds(
        self,
        value_ranges: tuple[FloatArray, FloatArray],
        is_drawn: BoolArray,
        prior_counts: FloatArray,
        prior_sums: FloatArray,
        null_means: tuple[FloatArray, FloatArray],
        prior_variance: float,
        levels: FloatArray,
    ) -> FloatArray:
        """Return both bounds of each series. The upper one is the lower bound of 1 − x."""
        series = SampledSeries(
            values=np.vstack([value_ranges[0], 1 - value_ranges[1]]),
            is_drawn=np.vstack([is_drawn, is_drawn]),
            known_sums=np.append(prior_sums, prior_counts - prior_sums),
            unknown_counts=self._item_count - np.append(prior_counts, prior_counts),
            null_means=np.append(null_means[0], 1 - null_means[1]),
            prior_variances=np.full(2 * len(is_drawn), prior_variance),
            log_inverse_alphas=levels.ravel(),
        )
        bounds = compute_set_lower_bounds(series, self._item_count).reshape(2, -1)
        bounds[1] = 1 - bounds[1]
        return bounds

    def _compute_arm_bounds(self, arms: IntArray, lengths: IntArray) -> FloatArray:
        criteria, (prior_counts, prior_sums) = self.plan.criteria, self._prior_arm_sums
        lowest, highest, is_prior = self._read_prefixes(arms, lengths.max())
        threshold, prior_variance = np.nan, 0.25
        if isinstance(criteria.threshold, float):
            threshold = criteria.normalise_reward(criteria.threshold)
            prior_variance = threshold * (1 - threshold)
        lower_null, upper_null = (
            np.full(len(arms), threshold + slack) for slack in self._get_null_slacks()
        )
        levels = [self.plan.arm_levels[arm] for arm in arms.tolist()]
        return self._compute_bounds(
            (lowest, highest),
            ~is_prior & (np.arange(lengths.max()) < lengths[:, None]),
            prior_counts[arms],
            prior_sums[arms],
            (lower_null, upper_null),
            prior_variance,
            np.array([(level.lower, level.upper) for level in levels]).T,
        )

    def _compute_paired_bounds(self, tests: PairedTests, lengths: IntArray) -> FloatArray:
        lowest, highest, is_prior = self._read_prefixes(tests.arms, lengths.max())
        reference_lowest, reference_highest, is_reference_prior = self._read_prefixes(
            tests.references, lengths.max()
        )
        counts, sums = self._prior_pair_sums
        prior_counts = counts[tests.arms, tests.references]
        reference_shortfalls = prior_counts - sums[tests.references, tests.arms]
        prior_sums = sums[tests.arms, tests.references] + tests.factors * reference_shortfalls
        lower_null, upper_null = map(tests.convert_slack, self._get_null_slacks())
        levels = self.plan.paired_levels
        assert levels is not None
        return self._compute_bounds(
            (
                tests.compute_differences(lowest, reference_highest),
                tests.compute_differences(highest, reference_lowest),
            ),
            ~(is_prior & is_reference_prior) & (np.arange(lengths.max()) < lengths[:, None]),
            prior_counts,
            prior_sums / (1 + tests.factors),
            (lower_null, upper_null),
            _PAIRED_PRIOR_VARIANCE,
            np.repeat([[levels.lower], [levels.upper]], len(lengths), axis=1),
        )

    def refresh(self) -> None:
        """Update the bounds whose prefix has passed a checkpoint. Call once sampling has begun."""
        prefix_lengths = self.table.prefix_lengths[self._rows]
        lengths = self._checkpoints[self._checkpoints.searchsorted(prefix_lengths, "right") - 1]
        old_lengths, self._lengths = self._lengths, lengths
        if not len(stale_arms := np.flatnonzero(lengths != old_lengths)):
            return
        for arms in _split_into_chunks(stale_arms, lengths):
            self.arm_bounds[:, arms] = self._compute_arm_bounds(arms, lengths[arms])
        if (tests := self._tests) is None:
            return
        old_lengths, lengths = (
            np.minimum(by_arm[tests.arms], by_arm[tests.references])
            for by_arm in (old_lengths, lengths)
        )
        for indices in _split_into_chunks(np.flatnonzero(lengths != old_lengths), lengths):
            self._paired_means[:, indices] = self._compute_paired_bounds(
                tests.select(indices), lengths[indices]
            )
        self.paired = tests.build_slack_bounds(self._paired_means, len(self._rows))
        if prices := self.plan.ordering_prices:
            self.paired.upper[np.greater.outer(prices, prices)] = np.inf

    def compute_history(self, arm: int) -> list[tuple[int, float, float, float]]:
        """Return the item count, the reward sum and both bounds at some of the arm's prefixes."""
        lengths = list_checkpoints(self._item_count, _HISTORY_DIVISOR)[1:]
        if not len(lengths := lengths[lengths < self._lengths[arm]]):
            return []
        missing = np.flatnonzero(
            [(arm, length) not in self._history for length in lengths.tolist()]
        )
        for indices in _split_into_chunks(missing, lengths):
            bounds = self._compute_arm_bounds(np.full(len(indices), arm), lengths[indices])
            for length, (low, high) in zip(
                lengths[indices].tolist(), bounds.T.tolist(), strict=True
            ):
                self._history[arm, length] = low, high
        (lowest,), (highest,), (is_prior,) = self._read_prefixes(np.array([arm]), lengths[-1])
        is_drawn = ~is_prior & (lowest == highest)
        prior_count, prior_sum = (by_arm[arm] for by_arm in self._prior_arm_sums)
        counts, sums = prior_count + is_drawn.cumsum(), prior_sum + (lowest * is_drawn).cumsum()
        return [
            (int(counts[length - 1]), float(sums[length - 1]), *self._history[arm, length])
            for length in lengths.tolist()
        ]

    def estimate_means(self) -> FloatArray:
        """Return the arms' means, adjusted for the difficulty of the items that each has tried.

        Each is the mean of the arm with the longest prefix, plus their difference on shared items.
        """
        lengths = self.table.prefix_lengths[self._rows]
        values = self.table.values[self._rows, : lengths.max()]
        anchor_values = values[lengths.argmax()]
        differences = (values - anchor_values) * (np.arange(lengths.max()) < lengths[:, None])
        anchor_mean = (anchor_values.sum() + 1) / (lengths.max() + 2)
        return np.asarray(anchor_mean + differences.sum(axis=1) / (lengths + 2))
