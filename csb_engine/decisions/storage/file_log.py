"""A decision in one SQLite file, which several programs can use at once.

No lock and no descriptor is held between transactions, and the rollback journal is gone after
each. So between calls a program may read or copy the file, or fork, and the file is complete.
"""

from __future__ import annotations

import os
import secrets
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from csb_engine.decisions.entries import EntryKind, LogEntry, TrialKey
from csb_engine.decisions.items.item_set import ItemSet
from csb_engine.decisions.log import Access, RecordedTrial
from csb_engine.decisions.state import DecisionState
from csb_engine.decisions.storage import database, migration, schema
from csb_engine.decisions.storage.database import DamagedFileError, UnusableFileError
from csb_engine.decisions.storage.locking import ForkSafeLock, lock_file
from csb_engine.decisions.storage.read_only_copy import ReadOnlyCopy
from csb_engine.utils.atomic_write import is_read_only
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.scratch_directory import sync_directory

SUFFIX = ".csbd"
_MOVED_MESSAGE = "The file was moved or deleted."
_NOT_RECORDED_MESSAGE = " Nothing was recorded, and nothing earlier is lost."


class _FileVersion(NamedTuple):
    """Changes with every commit, since ``header`` has SQLite's change counter.

    A restored backup can repeat a counter value, but it has another inode or change time.
    """

    header: bytes
    inode: int
    size: int
    modified_time_ns: int
    change_time_ns: int


def _read_file_version(path: Path) -> _FileVersion | None:
    try:
        status, header = path.stat(), database.read_header(path)
    except OSError:
        return None
    times = status.st_mtime_ns, status.st_ctime_ns
    return _FileVersion(header, status.st_ino, status.st_size, *times)


def create_decision_file(
    path: Path, state: DecisionState, item_set: ItemSet | None, entries: list[LogEntry]
) -> None:
    """Write a decision to the new file ``path``, atomically."""
    with ForkSafeLock(), database.create_database(path) as connection:
        connection.execute("BEGIN")
        schema.write_decision(connection, state, item_set, entries, secrets.token_hex(8))
        connection.execute("COMMIT")


class FileLog:
    """The ``DecisionLog`` of an existing file, which the first transaction validates."""

    _connection: sqlite3.Connection  # of the current transaction
    _stored_revision: schema.Revision  # as of the latest transaction

    def __init__(self, path: Path) -> None:
        self.path = path
        with add_error_context(path):
            if not path.is_file():
                raise InputError("There is no such file.")
            self._real_path = path.resolve()
        self._thread_lock = ForkSafeLock()
        self._read_only_copy = ReadOnlyCopy(self._real_path)
        self._is_closed = False
        self._has_changed_log = False  # in this transaction
        self._checked_inode: int | None = None  # of the file whose integrity was checked
        self._decision_id: str | None = None
        self._loaded_revision: schema.Revision | None = None  # of the caller's state
        self._file_version: _FileVersion | None = None  # of a file that has ``_stored_revision``

    def backup(self, destination: Path) -> None:
        """Write a consistent copy to the new file ``destination``. Call outside a transaction."""
        with database.translate_errors(self.path):
            mode = stat.S_IMODE(self._real_path.stat().st_mode)
        with (
            self._thread_lock,
            database.create_database(destination, mode) as copy,
            self._run_transaction(for_write=False),
            # The transaction would report a full disk as an error of the original.
            database.translate_errors(f"Cannot write {destination}"),
        ):
            self._connection.backup(copy)

    def close(self) -> None:
        with self._thread_lock:
            self._is_closed, self._file_version = True, None
            self._read_only_copy.close()

    @contextmanager
    def open_transaction(self, access: Access) -> Iterator[None]:
        with self._thread_lock:
            if access == "read_state" and self._is_loaded_state_current():
                yield
            else:
                with self._run_transaction(for_write=access == "write"):
                    yield

    def _is_loaded_state_current(self) -> bool:
        """Return whether nothing was committed since the state was loaded. This needs no lock."""
        return (
            self._file_version is not None
            and self._loaded_revision == self._stored_revision
            and self._file_version == _read_file_version(self._real_path)
        )

    @contextmanager
    def _run_transaction(self, for_write: bool) -> Iterator[None]:
        suffix = _NOT_RECORDED_MESSAGE if for_write else ""
        with database.translate_errors(self.path, suffix), ExitStack() as stack:
            if self._is_closed:
                raise InputError(f"{self.path}: The decision is closed.")
            self._has_changed_log, self._file_version = False, None
            try:
                inode = self._begin_transaction(stack, for_write)
                yield
                if for_write and self._read_inode() != inode:
                    raise UnusableFileError(_MOVED_MESSAGE)
                self._connection.execute("COMMIT")
                if for_write:
                    self._file_version = _read_file_version(self._real_path)
                # Deleting the journal is the commit. A power cut may undo an ask, but no entry.
                if self._has_changed_log:
                    sync_directory(self._real_path.parent)
            except BaseException:
                # The state in memory may be ahead of the file, so it must be read again.
                if for_write:
                    self._loaded_revision = None
                raise

    def _read_inode(self) -> int:
        try:
            return self._real_path.stat().st_ino
        except FileNotFoundError:
            raise UnusableFileError(_MOVED_MESSAGE) from None

    def _is_writable(self) -> bool:
        return not is_read_only(self._real_path) and os.access(self._real_path.parent, os.W_OK)

    def _begin_transaction(self, stack: ExitStack, for_write: bool) -> int:
        """Lock, connect and validate, and return the file's inode. ``stack`` releases it all."""
        path = self._real_path
        self._read_inode()  # a missing file gets no lock file
        if for_write and not self._is_writable():
            raise UnusableFileError(database.READ_ONLY_MESSAGE)
        is_locked = stack.enter_context(lock_file(path, required=for_write))
        inode = self._read_inode()
        has_hot_journal = database.has_hot_journal(path)
        if has_hot_journal and is_locked and self._is_writable():
            database.roll_back_journal(path)
            has_hot_journal = database.has_hot_journal(path)
        # Read before the state, so that a commit in between makes it stale and not the state.
        version = _read_file_version(path)
        header = version.header if version else database.read_header(path)
        needs_write = has_hot_journal or migration.needs_upgrade(header)
        if needs_write and not for_write:
            self._connection = connection = self._read_only_copy.get_connection()
        else:
            self._read_only_copy.close()
            if needs_write:
                migration.upgrade_file(path)
            self._connection = connection = database.connect(path, "rw" if for_write else "ro")
            stack.enter_context(closing(connection))
        stack.callback(connection.rollback)
        connection.execute("BEGIN IMMEDIATE" if for_write else "BEGIN")
        if schema.read_format(connection) != schema.DECISION_FORMAT_VERSION:
            raise DamagedFileError
        if inode != self._checked_inode and not needs_write:  # upgrading checks it too
            database.check_integrity(connection, path)
            schema.check_tables(connection)
        self._checked_inode = inode
        self._stored_revision = schema.read_revision(connection)
        self._decision_id = self._decision_id or self._stored_revision.decision_id
        if self._stored_revision.decision_id != self._decision_id:
            raise UnusableFileError("The file was replaced by another decision.")
        # A commit to a write-ahead log does not change the file's version.
        self._file_version = None if needs_write else version
        return inode

    def load_state_if_changed(self) -> DecisionState | None:
        if self._stored_revision == self._loaded_revision:
            return None
        state = schema.read_state(self._connection)
        self._loaded_revision = self._stored_revision
        return state

    def save_state(self, state: DecisionState) -> None:
        revision = schema.write_state(self._connection, state, self._stored_revision.decision_id)
        self._stored_revision = self._loaded_revision = revision

    def read_item_set(self) -> ItemSet:
        return schema.read_item_set(self._connection)

    def count_entries(self) -> int:
        return schema.count_entries(self._connection)

    def append_entry(self, entry: LogEntry) -> None:
        self._has_changed_log = True
        schema.insert_entry(self._connection, entry)

    def read_entries(
        self, first_number: int, last_number: int, include_rows: bool
    ) -> list[LogEntry]:
        clause = "WHERE number BETWEEN ? AND ? ORDER BY number"
        entries = list(
            schema.select_entries(
                self._connection, clause, first_number, last_number, include_rows=include_rows
            )
        )
        expected_numbers = range(max(first_number, 1), min(last_number, self.count_entries()) + 1)
        if len(entries) != len(expected_numbers):
            raise DamagedFileError
        return entries

    # ``undone`` is tested here and not in SQL, so that its checksum is verified first.

    def find_last_active_entry(self) -> int | None:
        entries = schema.select_entries(self._connection, "ORDER BY number DESC")
        return next((entry.number for entry in entries if not entry.undone), None)

    def _read_entries_of_kind(self, kind: EntryKind) -> list[LogEntry]:
        """Read through the kind's index, whose rows have no checksum and may name another entry."""
        clause = f"WHERE kind = '{kind}' ORDER BY number"
        entries = list(schema.select_entries(self._connection, clause))
        is_ascending = all(first.number < second.number for first, second in pairwise(entries))
        if not is_ascending or any(entry.kind != kind for entry in entries):
            raise DamagedFileError
        return entries

    def read_file_entries(self) -> list[LogEntry]:
        return [entry for entry in self._read_entries_of_kind("file") if not entry.undone]

    def read_change_entries(self) -> list[LogEntry]:
        return self._read_entries_of_kind("change")

    def find_trial(self, key: TrialKey) -> RecordedTrial | None:
        return schema.find_trial(self._connection, key)

    def mark_entry_undone(self, entry: LogEntry) -> None:
        self._has_changed_log = True
        schema.mark_undone(self._connection, entry)
