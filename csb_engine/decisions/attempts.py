"""The rule that an item counts once for an arm, however often it was attempted.

Its value is its first completed attempt, since rerunning only the failures would raise the mean.
Where the number of attempts was fixed beforehand, as with epochs, it is their mean.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from csb_engine.utils.array_types import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    import pandas as pd


def compute_attempt_weights(
    arm_codes: IntArray,
    item_codes: IntArray,
    counts: FloatArray,
    is_completed: BoolArray,
    may_average: BoolArray | bool = True,
) -> FloatArray:
    """Return each row's share of the value of its arm on its item. Rows are in trial order.

    An arm's number of attempts is taken as fixed if it is the same for each of at least two items.
    A row with one of ``counts`` above 1 has no first attempt, so its arm's rows are averaged too.
    ``may_average`` is False for the rows of an arm that is known not to have a fixed number.
    """
    if not len(counts):
        return np.zeros(0)
    cell_codes = arm_codes.astype(np.int64) * (int(item_codes.max()) + 1) + item_codes
    _, first_rows, cells = np.unique(cell_codes, return_index=True, return_inverse=True)
    cell_arms, attempt_counts = arm_codes[first_rows], np.bincount(cells, counts)
    item_counts = np.bincount(cell_arms)
    mean_attempt_counts = np.bincount(cell_arms, attempt_counts) / np.maximum(item_counts, 1)
    uneven_counts = np.bincount(cell_arms, attempt_counts != mean_attempt_counts[cell_arms])
    is_fixed = (uneven_counts == 0) & (item_counts > 1)
    has_tallies = np.bincount(arm_codes, counts > 1) > 0
    is_averaged = is_fixed[arm_codes] & may_average | has_tallies[arm_codes]

    completed_rows = np.flatnonzero(is_completed & (counts > 0))
    is_first = np.zeros(len(counts), bool)
    is_first[completed_rows[np.unique(cells[completed_rows], return_index=True)[1]]] = True
    weights = counts * np.where(is_averaged, is_completed, is_first)
    return np.asarray(weights / np.maximum(np.bincount(cells, weights), 1e-300)[cells])


def average_attempts(attempts: pd.DataFrame, weights: FloatArray) -> pd.DataFrame:
    """Return one row for each name and item, with its ``attempts`` averaged by ``weights``.

    The columns are name, item, segment, reward, cost and accepted.
    """
    keys, numeric_columns = ["name", "item"], ["reward", "cost", "accepted"]
    attempts, weights = attempts[weights > 0], weights[weights > 0]
    values = attempts[numeric_columns].astype(float)
    results = attempts[[*keys, "segment"]].join(values)
    if (weights < 1).any():
        groups = attempts.groupby(keys, sort=False, observed=True).ngroup()
        totals = values.mul(weights, axis=0).groupby(groups).transform("sum")
        known_weights = values.notna().mul(weights, axis=0).groupby(groups).transform("sum")
        results[numeric_columns] = totals / known_weights
        results = results[~groups.duplicated()]
    return results.reset_index(drop=True)


def reduce_attempts(attempts: pd.DataFrame) -> pd.DataFrame:
    """Return ``average_attempts`` of trials in their order, where a failed one has no reward.

    An optional column ``count`` gives the number of trials in each row.
    """
    attempts = attempts.reset_index(drop=True)
    counts = attempts["count"].to_numpy(float) if "count" in attempts else np.ones(len(attempts))
    weights = compute_attempt_weights(
        attempts["name"].factorize()[0],
        attempts["item"].factorize()[0],
        counts,
        attempts["reward"].notna().to_numpy(),
    )
    return average_attempts(attempts, weights)
