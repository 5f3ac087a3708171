"""Each arm's value on each item. It is derived from the log, and kept in memory only."""

from __future__ import annotations

from collections import Counter

import numpy as np

from csb_engine.decisions.entries import LogEntry, OutcomeRow, compute_item_rewards
from csb_engine.decisions.items.item_set import ItemSet
from csb_engine.decisions.log import DecisionLog
from csb_engine.decisions.state import DecisionState
from csb_engine.utils.errors import InputError

# The status of a cell. A PRIOR one was completed before any trial followed the item set's order.
UNTRIED, ABANDONED, COMPLETED, PRIOR = range(4)
MAX_ITEM_FAILURES = 3
MAX_CELL_COUNT = 100_000_000
_FIRST_SCAN_LENGTH = 64


def check_table_size(arm_count: int, item_count: int) -> None:
    if arm_count * item_count > MAX_CELL_COUNT:
        raise InputError(
            f"The number of arms times the number of items must be at most {MAX_CELL_COUNT:,}, "
            f"got {arm_count:,} × {item_count:,}.",
            "items",
        )


class ItemTable:
    """A matrix with a row for each arm and a column for each item, in the item set's order.

    Attributes:
        values: The rewards, normalised to [0, 1]. A cell that is not completed holds 0.
        statuses: UNTRIED, ABANDONED after ``MAX_ITEM_FAILURES`` failures, COMPLETED or PRIOR.
        resolved_counts: By row, the number of cells that are not UNTRIED.
        abandoned_counts: By row, the number of ABANDONED cells.
        prefix_lengths: By row, the first UNTRIED column of the item set.
        last_cell: The row and the column that were completed last.
        segments: The segment of each item that has one.
        single_attempt_arms: The arms that have some item whose value is one attempt.
        has_shared_items: Whether some item is completed for two arms.
        revision: Grows when a cell that was resolved changes, which invalidates cached bounds.
    """

    def __init__(self, item_set: ItemSet | None) -> None:
        self.item_set = item_set
        items = item_set.items if item_set else ()
        self.columns = {str(item): column for column, item in enumerate(items)}
        self.revision = 0
        self._clear()

    def _clear(self) -> None:
        if self.item_set is None:
            self.columns = {}
        self.segments: dict[str, str] = {}
        if self.item_set and self.item_set.segments:
            pairs = zip(self.columns, self.item_set.segments, strict=True)
            self.segments = {item: segment for item, segment in pairs if segment}
        self.rows: dict[str, int] = {}
        self.values = np.zeros((0, len(self.columns)))
        self.statuses = np.zeros((0, len(self.columns)), np.int8)
        self.resolved_counts, self.abandoned_counts, self.prefix_lengths = np.zeros((3, 0), int)
        self.last_cell = 0, 0
        self.has_shared_items = False
        self.single_attempt_arms: set[str] = set()
        self.revision += 1
        self._failure_counts: Counter[tuple[int, int]] = Counter()
        self._last_entry: tuple[int, float] | None = None
        self._state_revision = ""

    def _grow(self) -> None:
        """Enlarge the arrays to hold every one of ``rows`` and ``columns``."""
        old_row_count, capacity = self.values.shape
        if len(self.rows) == old_row_count and len(self.columns) <= capacity:
            return
        if len(self.columns) > capacity:
            capacity = len(self.columns) * 3 // 2
        # Unlike ``np.pad``, this leaves the memory of untried cells untouched.
        values = np.zeros((len(self.rows), capacity))
        statuses = np.zeros(values.shape, np.int8)
        old_cells = np.nonzero(self.statuses)
        values[old_cells], statuses[old_cells] = self.values[old_cells], self.statuses[old_cells]
        self.values, self.statuses = values, statuses
        counters = self.resolved_counts, self.abandoned_counts, self.prefix_lengths
        padding = (0, 0), (0, len(self.rows) - old_row_count)
        self.resolved_counts, self.abandoned_counts, self.prefix_lengths = np.pad(counters, padding)

    def add_arms(self, state: DecisionState) -> None:
        for name in state.arms:
            self.rows.setdefault(name, len(self.rows))
        self._grow()

    def synchronise(self, log: DecisionLog, state: DecisionState) -> None:
        """Add the entries that ``log`` has gained, or reread it if it has changed otherwise."""
        if self._state_revision != state.item_revision or not self._is_prefix_of(log):
            self._clear()
        self._state_revision = state.item_revision
        self.add_arms(state)
        if state.first_item_entry:
            first_number = self._last_entry[0] + 1 if self._last_entry else state.first_item_entry
            entries = log.read_entries(first_number, log.count_entries(), include_rows=True)
            self.add_entries(state, entries)

    def _is_prefix_of(self, log: DecisionLog) -> bool:
        """Return False if a rollback or a restored backup has removed the last added entry."""
        if self._last_entry is None:
            return True
        number, time = self._last_entry
        return [entry.time for entry in log.read_entries(number, number, False)] == [time]

    def add_entries(self, state: DecisionState, entries: list[LogEntry]) -> None:
        if not entries:
            return
        self._last_entry = entries[-1].number, entries[-1].time
        prior_rows: list[OutcomeRow] = []
        sampled_rows: list[OutcomeRow] = []
        failed_rows: list[OutcomeRow] = []
        for entry in entries:
            item_rows = [row for row in entry.rows if row.item is not None and not entry.undone]
            is_sampling = 0 < state.first_sampled_entry <= entry.number
            (sampled_rows if is_sampling else prior_rows).extend(item_rows)
            if self.item_set and entry.number > state.last_reset_failure_entry:
                failed_rows += [row for row in item_rows if row.reward is None]
        self._add_items(prior_rows + sampled_rows)
        for row in failed_rows:
            self._add_failure((self.rows[row.name], self.columns[str(row.item)]))
        self._add_rewards(state, prior_rows, PRIOR)
        self._add_rewards(state, sampled_rows, COMPLETED)
        if self.item_set:
            for name in {row.name for row in prior_rows + sampled_rows}:
                self.prefix_lengths[self.rows[name]] = self.find_untried_column(name, 0)

    def _add_items(self, outcome_rows: list[OutcomeRow]) -> None:
        for row in outcome_rows:
            self.columns.setdefault(item := str(row.item), len(self.columns))
            if row.weight == row.count == 1 and row.reward is not None:
                self.single_attempt_arms.add(row.name)
            if row.segment:
                self.segments.setdefault(item, row.segment)
        self._grow()

    def _add_rewards(
        self, state: DecisionState, outcome_rows: list[OutcomeRow], status: int
    ) -> None:
        if not (rewards := compute_item_rewards(outcome_rows)):
            return
        rows = np.array([self.rows[name] for name, _ in rewards])
        columns = np.array([self.columns[item] for _, item in rewards])
        were_abandoned = self.statuses[rows, columns] == ABANDONED
        np.add.at(self.resolved_counts, rows[~were_abandoned], 1)
        if were_abandoned.any():
            np.subtract.at(self.abandoned_counts, rows[were_abandoned], 1)
            self.revision += 1
        self.values[rows, columns] = list(map(state.criteria.normalise_reward, rewards.values()))
        self.statuses[rows, columns] = status
        self.last_cell = int(rows[-1]), int(columns[-1])
        if not self.has_shared_items:
            arm_counts = np.count_nonzero(self.statuses[:, np.unique(columns)], axis=0)
            self.has_shared_items = bool(arm_counts.max() > 1)

    def _add_failure(self, cell: tuple[int, int]) -> None:
        self._failure_counts[cell] += 1
        if self._failure_counts[cell] >= MAX_ITEM_FAILURES and self.statuses[cell] == UNTRIED:
            self.statuses[cell] = ABANDONED
            self.resolved_counts[cell[0]] += 1
            self.abandoned_counts[cell[0]] += 1

    def count_failures(self, name: str, item: str) -> int:
        """Return how many failures of the arm count towards abandoning an item of the item set."""
        return self._failure_counts[self.rows[name], self.columns[item]] if self.item_set else 0

    def has_completed(self, row: OutcomeRow) -> bool:
        """Return whether the arm of ``row`` already has a value on its item."""
        column = None if row.item is None else self.columns.get(row.item)
        return column is not None and bool(self.statuses[self.rows[row.name], column] >= COMPLETED)

    def find_untried_column(self, name: str, start: int) -> int:
        """Return the arm's first UNTRIED column from ``start`` on, or the number of columns."""
        row, scan_length = self.rows[name], _FIRST_SCAN_LENGTH
        start = max(start, int(self.prefix_lengths[row]))
        while len(statuses := self.statuses[row, start : start + scan_length]):
            if statuses[offset := int(statuses.argmin())] == UNTRIED:
                return start + offset
            start, scan_length = start + scan_length, 4 * scan_length
        return len(self.columns)
