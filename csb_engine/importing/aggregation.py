"""Aggregate each arm's entries to a cost and a histogram."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np

from csb_engine.importing.entries import EntryArrays
from csb_engine.importing.spec import ImportSpec
from csb_engine.importing.table import SourceTable
from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.histograms import (
    MAX_HISTOGRAM_LEVELS,
    make_beta_binomial_histogram,
    make_histogram_from_counts,
    make_two_point_histogram,
)
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import quote_text

_UNKNOWN = np.array([math.nan])


class EntryStore:
    """Collect the entries of a whole table by arm."""

    def __init__(self, spec: ImportSpec) -> None:
        self._spec = spec
        self._buffers: dict[int, dict[str, bytearray]] = defaultdict(lambda: defaultdict(bytearray))
        # Only a summary of several trials can be invalid as a whole, and need its row number.
        self._unused_keys = {"arm", "accepted", "row" if spec.layout == "observations" else ""}
        self.is_fraction = True
        self.arm_indices = {name: index for index, name in enumerate(spec.arm_names)}

    @property
    def mirror(self) -> float | None:
        """The number from which each value is subtracted, if lower is better."""
        roles = self._spec.columns
        # Failures are already the low end of a tally.
        if not self._spec.lower_is_better or ("failures" in roles and "successes" not in roles):
            return None
        return sum(self._spec.reward_range or (0, 1 if self.is_fraction else 0))

    def add_entries(self, entries: EntryArrays) -> None:
        arms, rewards = entries["arm"].ravel(), entries["reward"]
        if self.is_fraction:
            self.is_fraction = not np.isfinite(rewards[(rewards < 0) | (rewards > 1)]).any()
        order = np.argsort(arms, kind="stable")
        offsets = arms.take(order).searchsorted(
            np.arange(len(self.arm_indices) + 1, dtype=np.int16)
        )
        slices = list(starmap(slice, pairwise(offsets.tolist())))
        for key in entries.keys() - self._unused_keys:
            values = entries[key].take(order).astype(float, copy=False).data
            for index, arm_slice in enumerate(slices):
                self._buffers[index][key] += values[arm_slice]

    def pop_entries(self, name: str) -> EntryArrays:
        """Remove and return one arm's entries, as 1-D arrays."""
        buffers = self._buffers.pop(self.arm_indices[name])
        return {key: np.frombuffer(data) for key, data in buffers.items()}


class ArmSummary:
    """Take the entries of ``name`` from ``store``, and compute its cost and its arm.

    Each of ``reward_notes`` and ``cost_notes`` is a template with a field for a list of names.
    """

    def __init__(self, table: SourceTable, spec: ImportSpec, store: EntryStore, name: str) -> None:
        self._table, self._spec, self._store, self.name = table, spec, store, name
        self.reward_notes: list[str] = []
        self.cost_notes: list[str] = []
        self._entries = store.pop_entries(name)
        self._check_duplicates()
        if spec.wide and spec.cost_row:
            self._entries["cost"][:] = np.fmax.reduce(self._entries["cost"])
        is_valid = np.isfinite(self._entries["reward"])
        self.has_outcomes = bool(is_valid.any())
        if self.has_outcomes and not is_valid.all():
            self._entries = {key: values[is_valid] for key, values in self._entries.items()}
        self.cost = self._compute_cost()
        if self.cost is None and (self.has_outcomes or spec.layout == "prices"):
            self.cost_notes.append("There is no cost for {}.")
        if not self.has_outcomes and spec.layout != "prices":
            self.reward_notes.append("There is no outcome for {}, and so no arm.")

    def build_arm(self) -> Arm:
        """Return the arm, which must have outcomes, and release its rewards."""
        is_included = self._get_first("included", 1) != 0
        is_modified = self._get_first("modified", 0) == 1
        return Arm(self.name, self.cost, self._build_histogram(), is_included, is_modified)

    def _get_first(self, key: str, default: float) -> float:
        return float(self._entries.get(key, [default])[0])

    def _describe_entry(self, index: int) -> str:
        return self._table.describe_cell(self._entries["row"][index], self._spec.columns["name"][0])

    def _check_duplicates(self) -> None:
        """Reject a repeated name where no other column could tell its rows apart."""
        roles = self._spec.columns.keys()
        if roles - {"name", "cost", "mean", "sd"} or len(roles) != len(self._table.headers):
            return
        row_ids, costs = self._entries["row"], self._entries.get("cost", [0])
        is_same_price = self._spec.layout == "prices" and len(set(costs)) == 1
        if len(row_ids) > 1 and not is_same_price:
            raise InputError(
                f"{self._describe_entry(1)}: {quote_text(self.name)} is a duplicate of the name "
                f"in row {row_ids[0]:.0f}. If each row is a trial, assign a reward."
            )

    def _compute_cost(self) -> float | None:
        """Average the cost of one trial over the entries that have one."""
        costs, counts = self._entries.pop("cost", _UNKNOWN), self._entries.get("count")
        is_known = ~np.isnan(costs)
        if not is_known.any():
            return None
        if not is_known.all():
            self.cost_notes.append("Some rows of {} have no cost; the rest give the average.")
            costs, counts = costs[is_known], None if counts is None else counts[is_known]
        minimum = costs.min()
        if minimum == 0:
            note = "There is a cost of 0 for {}, which was taken as free but may mean unpriced."
            self.cost_notes.append(note)
        if minimum == costs.max() and "cost" in self._spec.columns:
            return float(minimum)
        if counts is not None and counts.sum() > 0:
            return _round_sum(math.fsum(costs * counts) / math.fsum(counts))
        return _round_sum(costs.sum(dtype=np.longdouble) / len(costs))

    def _build_histogram(self) -> Histogram:
        rewards, mirror = self._entries.pop("reward"), self._store.mirror
        if mirror is not None:
            rewards = (mirror - rewards).round(14) if mirror else mirror - rewards
        if self._spec.layout == "observations":
            return self._build_from_observations(rewards)
        with add_error_context(self._describe_entry(0)):
            if self._spec.layout == "means":
                return self._build_from_means(rewards)
            return self._build_from_counts(rewards)

    def _build_from_observations(self, rewards: FloatArray) -> Histogram:
        rewards, counts = np.unique(rewards, return_counts=True)
        if len(rewards) > MAX_HISTOGRAM_LEVELS:
            self.reward_notes.append(
                f"Compressed the rewards of {{}} to at most {MAX_HISTOGRAM_LEVELS} levels, "
                "keeping the mean, the sd, the count and the lowest and highest reward."
            )
        return make_histogram_from_counts(rewards, counts.astype(float))

    def _build_from_counts(self, rewards: FloatArray) -> Histogram:
        levels, level_indices = np.unique(rewards, return_inverse=True)
        weights = np.bincount(level_indices, self._entries["count"])
        has_trials = not np.isnan(self._entries.get("trials", _UNKNOWN)).any()
        stated_count = weights.sum() if has_trials else self._get_first("stated_count", 0)
        return Histogram(
            tuple(levels.tolist()),
            tuple(weights.tolist()),
            counted=self._get_first("counted", "weight" not in self._spec.columns) == 1,
            stated_count=round(stated_count) if stated_count > 0 else None,
        )

    def _build_from_means(self, means: FloatArray) -> Histogram:
        reward_range = self._spec.reward_range
        sds, trials = self._entries.get("sd", _UNKNOWN), self._entries.get("count", _UNKNOWN)
        count = None if np.isnan(trials).any() else int(trials.sum())
        mean, sd = float(means[0]), float(sds[0])
        if len(means) > 1:
            weights, method = (trials, "by their trials") if count else (None, "with equal weight")
            mean = _round_sum(np.average(means, weights=weights))
            sd = math.sqrt(np.average(sds**2 + (means - mean) ** 2, weights=weights))
            self.reward_notes.append(f"Averaged the rows of {{}} {method}.")
        is_fraction = self._store.is_fraction or ("sd" in self._entries and 0 <= mean <= 1)
        if not math.isnan(sd):
            note = "With an sd, rewards follow a bell-shaped histogram of that mean and sd."
            histogram = make_beta_binomial_histogram(mean, sd, *(reward_range or ()))
        elif reward_range or is_fraction:
            low, high = reward_range or (0, 1)
            note = f"With no sd, each reward is either {low:g} or {high:g}."
            histogram = make_two_point_histogram(mean, low, high)
        else:
            note = "With no sd and no reward range, an arm's reward never varies."
            histogram = Histogram((mean,), (1.0,))
        self.reward_notes.append(note)
        return replace(histogram, stated_count=count)


def _round_sum(value: float) -> float:
    """Drop the digits past the fifteenth, which are the rounding error of a sum."""
    return float(f"{value:.15g}")
