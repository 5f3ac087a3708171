"""The storage protocol of a decision, and its in-memory implementation."""

from __future__ import annotations

from contextlib import AbstractContextManager
from threading import RLock
from typing import Literal, NamedTuple, Protocol

from csb_engine.decisions.entries import LogEntry, TrialKey
from csb_engine.decisions.items.item_set import ItemSet
from csb_engine.decisions.state import DecisionState

# A "read_state" transaction allows only ``load_state_if_changed``, so it need not open a file.
Access = Literal["read_state", "read_log", "write"]


class RecordedTrial(NamedTuple):
    """``reward`` is None if the trial failed to run."""

    reward: float | None


class DecisionLog(Protocol):
    """Stores the entries and the state. Every call but ``close`` is made within a transaction."""

    def open_transaction(self, access: Access) -> AbstractContextManager[object]:
        """Return a context that excludes all other threads. Transactions do not nest."""

    def load_state_if_changed(self) -> DecisionState | None:
        """Return the state, or None if it is the one that this object last loaded or saved."""

    def save_state(self, state: DecisionState) -> None: ...

    def read_item_set(self) -> ItemSet | None:
        """Return the item set. Call this only if the state's scope is "item_set"."""

    def count_entries(self) -> int: ...

    def append_entry(self, entry: LogEntry) -> None: ...

    def read_entries(
        self, first_number: int, last_number: int, include_rows: bool
    ) -> list[LogEntry]:
        """Return a range of entries. Unless ``include_rows``, one with a note may lack its rows."""

    def find_last_active_entry(self) -> int | None:
        """Return the number of the latest entry that is not undone."""

    def read_file_entries(self) -> list[LogEntry]:
        """Return the entries of kind "file" that are not undone. They may lack their rows."""

    def read_change_entries(self) -> list[LogEntry]:
        """Return the entries of kind "change" in order, including those that are undone."""

    def find_trial(self, key: TrialKey) -> RecordedTrial | None:
        """Return the trial with ``key``, unless it was never recorded or has been undone."""

    def mark_entry_undone(self, entry: LogEntry) -> None:
        """Mark ``entry`` as undone, and release its trial ids."""

    def close(self) -> None: ...


class MemoryLog:
    def __init__(self, initial_state: DecisionState, item_set: ItemSet | None) -> None:
        self._item_set = item_set
        self._unloaded_state: DecisionState | None = initial_state
        self._entries: list[LogEntry] = []
        self._file_entries: list[LogEntry] = []
        self._change_entries: list[LogEntry] = []
        self._thread_lock = RLock()
        self._trials: dict[TrialKey, RecordedTrial] = {}

    def open_transaction(self, access: Access) -> AbstractContextManager[object]:
        return self._thread_lock

    def load_state_if_changed(self) -> DecisionState | None:
        state, self._unloaded_state = self._unloaded_state, None
        return state

    def save_state(self, state: DecisionState) -> None:
        """Do nothing: the caller's ``state`` is the only copy."""

    def read_item_set(self) -> ItemSet | None:
        return self._item_set

    def count_entries(self) -> int:
        return len(self._entries)

    def append_entry(self, entry: LogEntry) -> None:
        self._entries.append(entry)
        if entry.kind == "file":
            self._file_entries.append(entry)
        elif entry.kind == "change":
            self._change_entries.append(entry)
        for key, reward in entry.iter_trial_rewards():
            self._trials[key] = RecordedTrial(reward)

    def read_entries(
        self, first_number: int, last_number: int, include_rows: bool
    ) -> list[LogEntry]:
        return self._entries[first_number - 1 : last_number]

    def find_last_active_entry(self) -> int | None:
        return next((entry.number for entry in reversed(self._entries) if not entry.undone), None)

    def read_file_entries(self) -> list[LogEntry]:
        return [entry for entry in self._file_entries if not entry.undone]

    def read_change_entries(self) -> list[LogEntry]:
        return list(self._change_entries)

    def find_trial(self, key: TrialKey) -> RecordedTrial | None:
        return self._trials.get(key)

    def mark_entry_undone(self, entry: LogEntry) -> None:
        entry.undone = True
        for key, _ in entry.iter_trial_rewards():
            del self._trials[key]

    def close(self) -> None:
        """Do nothing: there is no resource to release."""
