"""The tables of a decision file, and the conversion of values to and from checksummed rows."""

from __future__ import annotations

import secrets
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from csb_engine.decisions.entries import EntryDetails, LogEntry, OutcomeRow, TrialKey
from csb_engine.decisions.items.item_set import ItemSet
from csb_engine.decisions.log import RecordedTrial
from csb_engine.decisions.state import ArmState, DecisionState
from csb_engine.decisions.storage.database import (
    NOT_A_DECISION_FILE_MESSAGE,
    DamagedFileError,
    UnusableFileError,
    query_value,
)
from csb_engine.utils.version import PRODUCT_NAME

DECISION_FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"CSBD")
# It has one row if the decision has an item set, and otherwise none.
CREATE_ITEM_SET_TABLE = "CREATE TABLE item_set (json TEXT, checksum INTEGER)"
# ``state`` has a row for each ``ArmState``, and one with the empty name for the ``HeadRecord``.
# ``log.rows`` can be large, so it comes last and has its own checksum.
_SCHEMA_STATEMENTS = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {DECISION_FORMAT_VERSION}",
    "CREATE TABLE state (name TEXT PRIMARY KEY, json TEXT, checksum INTEGER)",
    "CREATE TABLE log (number INTEGER PRIMARY KEY, time REAL, kind TEXT, note TEXT, details TEXT, "
    "undone INTEGER, rows_checksum INTEGER, checksum INTEGER, rows TEXT)",
    "CREATE INDEX files ON log (number) WHERE kind = 'file'",
    "CREATE INDEX changes ON log (number) WHERE kind = 'change'",
    "CREATE TABLE trials (name TEXT, id TEXT, has_reward INTEGER, reward REAL, checksum INTEGER, "
    "PRIMARY KEY (name, id, has_reward)) WITHOUT ROWID",
    CREATE_ITEM_SET_TABLE,
)
_LOG_COLUMNS = "number, time, kind, note, details, undone, rows_checksum, checksum"


class ConsistencyChecks(Struct, frozen=True):
    """Values that tie the head row to the other rows, so that a missing or stale one is noticed."""

    entry_count: int
    arm_checksum_sum: int | None


class HeadRecord(Struct, frozen=True):
    """The row that every write replaces. Its ``state`` has no arms, since each has its own row.

    ``revision`` is random, since a counter would repeat its values after a backup is restored.
    """

    decision_id: str
    revision: str
    consistency_checks: ConsistencyChecks
    state: DecisionState


class Revision(Struct, frozen=True):
    """The fields of ``HeadRecord`` that every transaction needs, which are faster to decode."""

    decision_id: str
    revision: str


def compute_checksum(*values: object) -> int:
    return zlib.crc32("\0".join(map(str, values)).encode())


def _encode_str_subclass(value: object) -> str:
    """Return ``value`` as a plain ``str``. A ``ReferenceArm`` may hold a ``numpy.str_``."""
    if not isinstance(value, str):
        raise NotImplementedError(type(value))
    return str(value)


def encode_json(value: object) -> str:
    return json.encode(value, enc_hook=_encode_str_subclass).decode()


def _add_checksum(*values: object) -> tuple[object, ...]:
    return (*values, compute_checksum(*values))


def _verify_row(row: Iterable[Any]) -> list[Any]:
    """Check the last value of ``row`` as the checksum of the others, and return those."""
    *values, checksum = row
    if compute_checksum(*values) != checksum:
        raise DamagedFileError
    return values


def _normalise_real(value: float | None) -> float | None:
    """Return ``value`` as a REAL column returns it: a plain float, and never -0.0."""
    return None if value is None else float(value) + 0.0


def create_tables(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA_STATEMENTS:
        connection.execute(statement)


def read_format(connection: sqlite3.Connection) -> int:
    """Return the format version. Raise ``UnusableFileError`` for a foreign or newer file."""
    if query_value(connection, "PRAGMA application_id") != APPLICATION_ID:
        raise UnusableFileError(NOT_A_DECISION_FILE_MESSAGE)
    if (version := int(query_value(connection, "PRAGMA user_version"))) > DECISION_FORMAT_VERSION:
        raise UnusableFileError(
            f"It has format {version}, from a newer {PRODUCT_NAME}; this one reads up to "
            f"format {DECISION_FORMAT_VERSION}. Update {PRODUCT_NAME} to open it."
        )
    return version


def check_tables(connection: sqlite3.Connection) -> None:
    connection.execute("SELECT 1 FROM state, log, trials, item_set LIMIT 0")


# The state


def _compute_consistency_checks(connection: sqlite3.Connection) -> ConsistencyChecks:
    checksum_sum = query_value(connection, "SELECT sum(checksum) FROM state WHERE name != ''")
    return ConsistencyChecks(count_entries(connection), checksum_sum)


def _read_head_json(connection: sqlite3.Connection) -> str:
    row = connection.execute("SELECT name, json, checksum FROM state WHERE name = ''").fetchone()
    if row is None:
        raise DamagedFileError
    _, text = _verify_row(row)
    return str(text)


def read_revision(connection: sqlite3.Connection) -> Revision:
    return json.decode(_read_head_json(connection), type=Revision)


def read_state(connection: sqlite3.Connection) -> DecisionState:
    head = json.decode(_read_head_json(connection), type=HeadRecord)
    rows = connection.execute(
        "SELECT name, json, checksum FROM state WHERE name != '' ORDER BY rowid"
    )
    arms = {name: json.decode(text, type=ArmState) for name, text in map(_verify_row, rows)}
    if _compute_consistency_checks(connection) != head.consistency_checks:
        raise DamagedFileError
    return replace(head.state, arms=arms)


def _write_state_row(
    connection: sqlite3.Connection, name: str, record: ArmState | HeadRecord
) -> None:
    connection.execute(
        "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT (name) "
        "DO UPDATE SET json = excluded.json, checksum = excluded.checksum",
        _add_checksum(name, encode_json(record)),
    )


def write_state(connection: sqlite3.Connection, state: DecisionState, decision_id: str) -> Revision:
    """Write ``state.dirty_arms`` and the head. Call this after the transaction's log writes."""
    for name in state.dirty_arms - state.arms.keys():
        connection.execute("DELETE FROM state WHERE name = ?", (name,))
    for name, arm in state.arms.items():
        if name in state.dirty_arms:
            _write_state_row(connection, name, arm)
    state.dirty_arms.clear()
    checks = _compute_consistency_checks(connection)
    head = HeadRecord(decision_id, secrets.token_hex(8), checks, replace(state, arms={}))
    _write_state_row(connection, "", head)
    return Revision(decision_id, head.revision)


def read_item_set(connection: sqlite3.Connection) -> ItemSet:
    """Return the item set of a decision that has one."""
    if (row := connection.execute("SELECT json, checksum FROM item_set").fetchone()) is None:
        raise DamagedFileError
    return json.decode(*_verify_row(row), type=ItemSet)


def write_decision(
    connection: sqlite3.Connection,
    state: DecisionState,
    item_set: ItemSet | None,
    entries: Iterable[LogEntry],
    decision_id: str,
) -> None:
    """Create the tables and fill them."""
    create_tables(connection)
    if item_set:
        row = _add_checksum(encode_json(item_set))
        connection.execute("INSERT INTO item_set VALUES (?, ?)", row)
    for entry in entries:
        insert_entry(connection, entry)
    state.dirty_arms.update(state.arms)
    write_state(connection, state, decision_id)


# The log

_ROWS_DECODER = json.Decoder(list[OutcomeRow])
_DETAILS_DECODER: json.Decoder[EntryDetails] = json.Decoder(EntryDetails)


def count_entries(connection: sqlite3.Connection) -> int:
    return int(query_value(connection, "SELECT max(number) FROM log") or 0)


def insert_entry(connection: sqlite3.Connection, entry: LogEntry) -> None:
    details = encode_json(entry.details) if entry.details else None
    rows = encode_json(entry.rows)
    values = entry.number, _normalise_real(entry.time), entry.kind, entry.note, details
    connection.execute(
        "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*_add_checksum(*values, int(entry.undone), compute_checksum(rows)), rows),
    )
    if not entry.undone:
        connection.executemany(
            "INSERT INTO trials VALUES (?, ?, ?, ?, ?)",
            (
                _add_checksum(key.name, key.trial_id, int(key.has_reward), _normalise_real(reward))
                for key, reward in entry.iter_trial_rewards()
            ),
        )


def select_entries(
    connection: sqlite3.Connection, clause: str, *parameters: int, include_rows: bool = False
) -> Iterator[LogEntry]:
    """Yield the entries that the SQL ``clause`` selects.

    Unless ``include_rows``, an entry that has a note comes without its rows.
    """
    rows_column = "rows" if include_rows else "CASE note WHEN '' THEN rows END"
    query = f"SELECT {_LOG_COLUMNS}, {rows_column} FROM log {clause}"
    for *columns, rows_json in connection.execute(query, parameters):
        number, time, kind, note, details_json, undone, rows_checksum = _verify_row(columns)
        rows = []
        if include_rows or not note:
            _verify_row((rows_json, rows_checksum))
            rows = _ROWS_DECODER.decode(rows_json)
        details = _DETAILS_DECODER.decode(details_json) if details_json else None
        yield LogEntry(number, time, kind, rows, note, details, bool(undone))


def mark_undone(connection: sqlite3.Connection, entry: LogEntry) -> None:
    row = connection.execute(f"SELECT {_LOG_COLUMNS} FROM log WHERE number = ?", (entry.number,))
    *values, _, rows_checksum = _verify_row(row.fetchone())
    connection.execute(
        "UPDATE log SET undone = 1, checksum = ? WHERE number = ?",
        (compute_checksum(*values, 1, rows_checksum), entry.number),
    )
    for key, _ in entry.iter_trial_rewards():
        query = "DELETE FROM trials WHERE name = ? AND id = ? AND has_reward = ?"
        if not connection.execute(query, key).rowcount:
            raise DamagedFileError


def find_trial(connection: sqlite3.Connection, key: TrialKey) -> RecordedTrial | None:
    """Return the trial with ``key``, if there is one.

    A search that a damaged key misleads ends beside that key, so both neighbours are verified.
    """
    for comparison, order in ((">=", "ASC"), ("<", "DESC")):
        query = (
            f"SELECT * FROM trials WHERE (name, id, has_reward) {comparison} (?, ?, ?) "
            f"ORDER BY name {order}, id {order}, has_reward {order} LIMIT 1"
        )
        for *found_key, reward in map(_verify_row, connection.execute(query, key).fetchall()):
            if tuple(found_key) == key:
                return RecordedTrial(reward)
    return None
