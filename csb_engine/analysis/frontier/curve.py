"""The strategies of one kind, each fitted to a cost budget, with their estimates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from csb_engine.analysis.frontier.strategy import Strategy
from csb_engine.utils.array_types import FloatArray, IntArray

# Sums of the same values in another order differ by less than this fraction.
ROUNDING_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Estimates:
    """The estimates of several strategies or arms, which the first axis of each array indexes.

    Attributes:
        means: The mean rewards. NaN marks a strategy that could not be evaluated.
        costs: The mean costs of an item.
        variances: The sampling variances of ``means``, over items.
        counts: The numbers of items behind ``means``.
        covariances: The sampling covariances of ``means`` with each arm's mean.
    """

    means: FloatArray
    costs: FloatArray
    variances: FloatArray
    counts: FloatArray
    covariances: FloatArray


@dataclass(frozen=True)
class StrategyCurve:
    """Strategies that were fitted on all items, by increasing cost.

    ``held_out`` describes the fitting procedure: each fold is scored by the strategy that the other
    folds give for the same budget. It is None if the arms' means are taken as exact.
    ``sole_arms`` has the index of each strategy's arm if it always uses the same, and otherwise -1.
    """

    in_sample: Estimates
    held_out: Estimates | None
    build_strategy: Callable[[int], Strategy]
    sole_arms: IntArray | None = None

    @property
    def reported(self) -> Estimates:
        return self.held_out or self.in_sample


def find_pareto_front(scores: FloatArray, costs: FloatArray) -> IntArray:
    """Return the indices of the options that beat every cheaper one, by increasing cost."""
    order = np.lexsort((-scores, costs))
    best_scores = np.maximum.accumulate(scores[order])
    return order[np.diff(best_scores, prepend=-np.inf) > ROUNDING_TOLERANCE]


def select_within_budgets(front_costs: FloatArray, budgets: FloatArray) -> IntArray:
    """Return the last index of ``front_costs`` that each budget affords, or else the first."""
    ends = np.searchsorted(front_costs, budgets * (1 + ROUNDING_TOLERANCE), side="right")
    return np.maximum(ends - 1, 0)
