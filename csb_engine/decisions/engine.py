"""The objects that one transaction on a decision operates on."""

from __future__ import annotations

import time

from csb_engine.decisions.entries import EntryDetails, EntryKind, LogEntry, OutcomeRow
from csb_engine.decisions.items.table import ItemTable
from csb_engine.decisions.log import DecisionLog
from csb_engine.decisions.state import DecisionState
from csb_engine.decisions.stopping_rule import ItemBounds, StoppingRule
from csb_engine.decisions.trial_scheduler import TrialScheduler


class DecisionEngine:
    """A decision's log and state, with the stopping rule and the scheduler that follow the state.

    The functions of ``recording``, ``pending``, ``editing`` and ``undo`` take one, inside a
    write transaction that their caller has opened. They validate before they modify, since an
    in-memory state has no rollback.
    """

    def __init__(self, log: DecisionLog, state: DecisionState) -> None:
        self.log = log
        has_item_set = state.verdict.scope == "item_set"
        self.item_table = ItemTable(log.read_item_set() if has_item_set else None)
        self._item_bounds: ItemBounds | None = None
        self.load_state(state)

    def load_state(self, state: DecisionState) -> None:
        """Follow ``state``, which another process may have written."""
        self.state = state
        self.item_table.synchronise(self.log, state)
        self.rebuild_rules()

    def rebuild_rules(self) -> None:
        """Recompute the verdict and discard the sampling plan, after any change of the state."""
        self.item_table.add_arms(self.state)
        self.stopping_rule = StoppingRule(self.state, self.item_table, self._item_bounds)
        self._item_bounds = self.stopping_rule.item_bounds
        self.scheduler = TrialScheduler(self.stopping_rule)

    def append_entry(
        self,
        kind: EntryKind,
        rows: list[OutcomeRow],
        note: str = "",
        details: EntryDetails | None = None,
    ) -> int:
        """Append an entry with the current time to the log, and return its number."""
        entry = LogEntry(self.log.count_entries() + 1, time.time(), kind, rows, note, details)
        self.log.append_entry(entry)
        if not self.state.first_item_entry and any(row.item is not None for row in rows):
            self.state.first_item_entry = entry.number
        if self.state.first_item_entry:
            self.item_table.add_entries(self.state, [entry])
        return entry.number

    def read_all_entries(self) -> list[LogEntry]:
        return self.log.read_entries(1, self.log.count_entries(), include_rows=True)
