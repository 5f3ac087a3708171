"""The history of results."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from csb_engine.persistence.session import HistoryEntry, Session
from csb_engine.reporting.text.experiment_changes import describe_changes_since
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults

# Unpinned entries are evicted, oldest first, when either limit is exceeded.
_MAX_UNPINNED_ENTRIES = 20
_MAX_UNPINNED_BYTES = 2**29


def is_continuation(later_results: SimulationResults, earlier_results: SimulationResults) -> bool:
    """Return whether ``earlier_results`` is a prefix of ``later_results``.

    The two may come from separate executions of the same experiment.
    """
    if later_results is earlier_results:
        return True
    if (
        later_results.point_count < earlier_results.point_count
        or not later_results.matches_experiment(
            earlier_results.experiment, earlier_results.plan.source_hashes
        )
    ):
        return False
    # Another version may have produced different values from the same parameters.
    last_point = slice(max(0, earlier_results.point_count - 1), earlier_results.point_count)
    return np.array_equal(
        later_results.curves[..., last_point],
        earlier_results.curves[..., last_point],
        equal_nan=True,
    )


class ResultsHistory(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.entries: tuple[HistoryEntry, ...] = ()  # oldest first
        self._created_count = 0

    @property
    def last_result_number(self) -> int:
        return self._created_count

    @property
    def pinned_entries(self) -> tuple[HistoryEntry, ...]:
        return tuple(entry for entry in self.entries if entry.is_pinned)

    @property
    def last_finished_entry(self) -> HistoryEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.results.is_complete), None)

    def get_longest_continuation(self, results: SimulationResults) -> SimulationResults:
        """Return the longest continuation of ``results`` in the history, or ``results`` itself."""
        for entry in self.entries:
            if entry.results.point_count > results.point_count and is_continuation(
                entry.results, results
            ):
                results = entry.results
        return results

    def get_overlay_entries(self, plan: SimulationPlan) -> tuple[HistoryEntry, ...]:
        """Return the pinned entries to draw behind the results of ``plan``.

        Entries that share no arm name with ``plan`` are excluded, because their scale differs.
        """
        other_entries = (entry for entry in self.pinned_entries if entry.results.plan is not plan)
        return tuple(e for e in other_entries if {*e.results.plan.arm_names} & {*plan.arm_names})

    def find_entry(self, plan: SimulationPlan) -> HistoryEntry | None:
        return next((entry for entry in self.entries if entry.results.plan is plan), None)

    def reset_entries(self, session: Session) -> None:
        """Replace the entries with those of ``session``, adding one for its results if needed."""
        entries = session.history
        self._created_count = session.last_result_number
        self.entries = entries
        if (
            (results := session.results)
            and results.point_count
            and not self.find_entry(results.plan)
        ):
            entries = (*entries, self._create_entry(results))
        self._set_entries(entries)

    def _create_entry(self, results: SimulationResults) -> HistoryEntry:
        self._created_count += 1
        name = f"Result {self._created_count}"
        previous_plan = self.entries[-1].results.plan if self.entries else None
        if previous_plan and (
            changes := describe_changes_since(
                previous_plan, results.experiment, results.plan.source_hashes
            )
        ):
            listed_changes = [*changes[:2], "…"] if len(changes) > 2 else changes
            name += f" ({', '.join(listed_changes)})"
        return HistoryEntry(name, results)

    def _set_entries(self, entries: Iterable[HistoryEntry]) -> None:
        self.entries = tuple(entries)
        self.changed.emit()

    def record_results(self, results: SimulationResults) -> None:
        """Add or update the entry for ``results``, and evict entries over the limits."""
        if entry := self.find_entry(results.plan):
            if results.point_count > entry.results.point_count:
                self.update_entry(results.plan, results=results)
            return
        if not results.point_count:
            return
        retained_entries, unpinned_count, unpinned_bytes = [self._create_entry(results)], 1, 0
        last_finished_entry = self.last_finished_entry
        for entry in reversed(self.entries):
            if not entry.is_pinned:
                unpinned_count = unpinned_count + 1
                unpinned_bytes = unpinned_bytes + entry.results.nbytes
            if (
                entry.is_pinned
                or entry is last_finished_entry
                or unpinned_count <= 2
                or (
                    unpinned_count <= _MAX_UNPINNED_ENTRIES
                    and unpinned_bytes <= _MAX_UNPINNED_BYTES
                )
            ):
                retained_entries.insert(0, entry)
        self._set_entries(retained_entries)

    def remove_transient_entry(self, plan: SimulationPlan) -> None:
        """Remove the newest entry if it is unpinned and belongs to ``plan``.

        This discards the intermediate results of a drag or of typing.
        """
        if (
            self.entries
            and self.entries[-1].results.plan is plan
            and not self.entries[-1].is_pinned
        ):
            self._created_count -= 1
            self.remove_entry(plan)

    def update_entry(self, plan: SimulationPlan, **changes: Any) -> None:
        self._set_entries(
            replace(e, **changes) if e.results.plan is plan else e for e in self.entries
        )

    def remove_entry(self, plan: SimulationPlan) -> None:
        self._set_entries(entry for entry in self.entries if entry.results.plan is not plan)

    def insert_entry(self, index: int, entry: HistoryEntry) -> None:
        other_entries = [
            other_entry
            for other_entry in self.entries
            if other_entry.results.plan is not entry.results.plan
        ]
        self._set_entries([*other_entries[:index], entry, *other_entries[index:]])
