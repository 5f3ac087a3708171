"""Paired bounds at population scope, from whichever items two arms both have.

The wealth is a mixture of constant bets, so it depends only on a histogram of the differences.
Like the arms' own bounds, it is therefore independent of the order of the outcomes.
"""

from __future__ import annotations

import numpy as np

from csb_engine.decisions.error_allocation import EvidencePlan
from csb_engine.decisions.feasibility import PairedSlackBounds
from csb_engine.decisions.items.pairs import PairedTests
from csb_engine.decisions.items.table import COMPLETED, ItemTable
from csb_engine.decisions.items.wealth_inversion import find_highest_rejected_means
from csb_engine.utils.array_types import FloatArray, IntArray

_LEVELS = np.linspace(0, 1, 65)
# A uniform prior on the bet fraction, discretised on a geometric grid.
_BET_FRACTIONS = 0.9 * 0.75 ** np.arange(20)
_LOG_PRIOR_WEIGHTS = np.log(_BET_FRACTIONS / _BET_FRACTIONS.sum())
_MAX_CHUNK_CELL_COUNT = 1_000_000


def _build_histograms(differences: FloatArray, weights: FloatArray) -> FloatArray:
    """Split each difference between its two nearest ``_LEVELS``, keeping the mean.

    The logarithm is concave, so this can only lower the wealth.
    """
    positions = differences * (len(_LEVELS) - 1)
    lower_levels = np.minimum(positions.astype(int), len(_LEVELS) - 2)
    upper_weights = weights * (positions - lower_levels)
    cells = (lower_levels + len(_LEVELS) * np.arange(len(differences))[:, None]).ravel()
    size = len(differences) * len(_LEVELS)
    histograms = np.bincount(cells, (weights - upper_weights).ravel(), size)
    histograms += np.bincount(cells + 1, upper_weights.ravel(), size)
    return np.asarray(histograms, float).reshape(-1, len(_LEVELS))


def compute_mixture_lower_bounds(histograms: FloatArray, log_inverse_alpha: float) -> FloatArray:
    """Return a bound on the true mean for each row of counts at ``_LEVELS``."""
    is_used = histograms.any(axis=0)
    histograms, levels = histograms[:, is_used], _LEVELS[is_used]

    def compute_excess(means: FloatArray) -> tuple[FloatArray, FloatArray]:
        payouts = _BET_FRACTIONS[:, None] * levels / means[:, None, None]
        factors = 1 - _BET_FRACTIONS[:, None] + payouts
        log_wealth = np.einsum("rbl,rl->rb", np.log(factors), histograms) + _LOG_PRIOR_WEIGHTS
        log_total = np.logaddexp.reduce(log_wealth, axis=1)
        slopes = -np.einsum("rbl,rl->rb", payouts / factors, histograms) / means[:, None]
        shares = np.exp(log_wealth - log_total[:, None])
        return log_total - log_inverse_alpha, (shares * slopes).sum(axis=1)

    counts = np.maximum(histograms.sum(axis=1), 1)
    means = histograms @ levels / counts
    variances = (histograms @ levels**2 / counts - means**2).clip(0)
    rates = log_inverse_alpha / counts
    widths = np.maximum(np.sqrt(2.5 * rates * variances), rates * means)
    return find_highest_rejected_means(compute_excess, np.zeros(len(means)), means, widths)


class SharedItemBounds:
    """Keeps ``paired`` current for the outcomes in ``table``."""

    paired: PairedSlackBounds

    def __init__(self, table: ItemTable, plan: EvidencePlan) -> None:
        self.table, self.plan, self.table_revision = table, plan, table.revision
        self._rows = np.array([table.rows[name] for name in plan.arm_names])
        self._tests = PairedTests.from_criteria(plan.criteria, plan.arm_names)
        self._histograms = np.zeros((len(self._tests.arms), len(_LEVELS)))
        self._mean_bounds = np.repeat([[0.0], [1.0]], len(self._tests.arms), axis=1)
        self._item_counts = np.zeros(len(self._rows), int)

    def _count_differences(self, indices: IntArray, columns: slice) -> FloatArray:
        tests, table = self._tests.select(indices), self.table
        arms, references = self._rows[tests.arms], self._rows[tests.references]
        is_shared = np.minimum(table.statuses[arms, columns], table.statuses[references, columns])
        differences = tests.compute_differences(
            table.values[arms, columns], table.values[references, columns]
        )
        return _build_histograms(differences, (is_shared >= COMPLETED).astype(float))

    def refresh(self) -> None:
        item_counts = self.table.resolved_counts[self._rows]
        added_counts, self._item_counts = item_counts - self._item_counts, item_counts
        stale = np.flatnonzero(
            added_counts[self._tests.arms] + added_counts[self._tests.references]
        )
        last_row, last_column = self.table.last_cell
        is_one_cell = added_counts.sum() == 1 and self._rows[added_counts.argmax()] == last_row
        columns = slice(last_column, last_column + 1) if is_one_cell else slice(None)
        row_size = max(1 if is_one_cell else len(self.table.columns), _LEVELS.size * 20)
        chunk_size = _MAX_CHUNK_CELL_COUNT // row_size + 1
        for start in range(0, len(stale), chunk_size):
            indices = stale[start : start + chunk_size]
            added = self._count_differences(indices, columns)
            self._histograms[indices] = self._histograms[indices] + added if is_one_cell else added
            self._update_bounds(indices[added.any(axis=1)])
        self.paired = self._tests.build_slack_bounds(self._mean_bounds, len(self._rows))

    def _update_bounds(self, indices: IntArray) -> None:
        if len(indices):
            histograms, levels = self._histograms[indices], self.plan.paired_levels
            assert levels is not None
            self._mean_bounds[:, indices] = (
                compute_mixture_lower_bounds(histograms, levels.lower),
                1 - compute_mixture_lower_bounds(histograms[:, ::-1], levels.upper),
            )
