"""Decision files of formats 1 and 2. No other module knows those formats.

Format 2 lacks the table ``item_set``, and the fields for items and measured costs, which have
defaults. Format 1 also has a write-ahead log, other JSON keys, no checksums on its log and its
trial ids, and another default margin. A writer upgrades the file in place, and a reader a copy.
"""

from __future__ import annotations

import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import Struct, convert, json

from csb_engine.decisions.entries import (
    ArmChange,
    ArmTotals,
    ArmValues,
    CriteriaChange,
    CriteriaValues,
    EntryDetails,
    FileDetails,
    OutcomeSource,
)
from csb_engine.decisions.state import DecisionState, PostHocChange
from csb_engine.decisions.storage import schema
from csb_engine.decisions.storage.database import (
    DamagedFileError,
    check_integrity,
    connect,
    query_value,
)

# Format 1 has no id. Every process must arrive at the same one, whichever copy it upgrades.
_DECISION_ID = "format 1"
_DEFAULT_MARGIN_FRACTION, _MIN_MARGIN_FRACTION = 0.02, 1e-6  # as fractions of the reward range
# The current name of each key that has changed.
_ARM_KEYS = {
    "retired": "is_retired",
    "trials": "trial_count",
    "total": "reward_sum",
    "squares": "sum_of_squares",
    "spend": "total_cost",
    "failed": "failure_count",
    "pending": "pending_count",
    "growth": "checkpoints",
    "failing": "consecutive_failures",
    "failed_at": "last_failure_attempt",
}
_STATE_KEYS = {"earlier": "previous_verdict", "turn": "queued_arms", "undone": "undone_trial_count"}
_LATE_CHANGE_PATTERN = re.compile(r"(?P<note>.*) after (?P<count>[\d,]+) trials?", re.DOTALL)
_PRE_MIGRATION_STATEMENTS = (
    "DROP INDEX files",
    "DROP TABLE state",
    "ALTER TABLE log RENAME TO old_log",
    "ALTER TABLE trials RENAME TO old_trials",
)
# In SQL, since other programs wait meanwhile and a log may have a million rows.
_COPY_ROWS_STATEMENTS = (
    "INSERT INTO log SELECT number, time, kind, note, details, undone, checksum(rows), "
    "checksum(number, time, kind, note, details, undone, checksum(rows)), rows FROM old_log",
    "DROP TABLE old_log",
    "INSERT INTO trials SELECT *, checksum(name, id, ran, reward) FROM old_trials",
    "DROP TABLE old_trials",
)


class _FileDetailsV1(Struct):
    source: str
    content: str
    order: str
    rows: int
    ids: bool
    sums: dict[str, ArmTotals]


class _ChangeDetailsV1(Struct):
    """Has either ``criteria``, or ``arm`` and ``before``."""

    criteria: dict[str, Any] | None = None
    arm: str = ""
    before: dict[str, Any] | None = None


def needs_upgrade(header: bytes) -> bool:
    """Return whether the file with this SQLite ``header`` is not completely upgraded."""
    uses_wal, version = header[18:20] == b"\2\2", int.from_bytes(header[60:64])
    return header.startswith(b"SQLite format 3\0") and (uses_wal or version in (1, 2))


def upgrade_file(path: Path) -> None:
    """Upgrade the file to the current format. The caller holds its lock.

    A kill leaves a valid file: of its old format, with either kind of journal, or of the new one.
    """
    with closing(connect(path, "rw")) as connection:
        version = schema.read_format(connection)
        # This merges the write-ahead log. It fails while an older release has the file open.
        query_value(connection, "PRAGMA journal_mode = DELETE")
        connection.execute("BEGIN IMMEDIATE")
        check_integrity(connection, path)
        if version == 1:
            _migrate_tables(connection)
        elif version == 2:
            connection.execute(schema.CREATE_ITEM_SET_TABLE)
            connection.execute(f"PRAGMA user_version = {schema.DECISION_FORMAT_VERSION}")
        connection.execute("COMMIT")


def _migrate_tables(connection: sqlite3.Connection) -> None:
    query = "SELECT name, CAST(json AS BLOB), checksum FROM state ORDER BY rowid"
    arms = {
        name: json.decode(text)
        for name, text, checksum in connection.execute(query)
        if text and zlib.crc32(text, zlib.crc32(str(name).encode())) == checksum
    }
    head = arms.pop("", None)
    if head is None or head["arms"] != len(arms):
        raise DamagedFileError
    _migrate_details(connection, head["criteria"])
    for statement in _PRE_MIGRATION_STATEMENTS:
        connection.execute(statement)
    schema.create_tables(connection)
    connection.create_function("checksum", -1, schema.compute_checksum)
    for statement in _COPY_ROWS_STATEMENTS:
        connection.execute(statement)
    schema.write_state(connection, _convert_state(head, arms), _DECISION_ID)


def _rename_keys(values: dict[str, Any], new_keys: dict[str, str]) -> dict[str, Any]:
    return {new_keys.get(key, key): value for key, value in values.items()}


def _convert_threshold(criteria: dict[str, Any]) -> dict[str, Any]:
    if isinstance(threshold := criteria.get("threshold"), dict):
        return criteria | {"threshold": _rename_keys(threshold, {"arm": "name"})}
    return criteria


def _parse_late_change(entry_number: int, text: str) -> PostHocChange:
    if not (match := _LATE_CHANGE_PATTERN.fullmatch(text)):
        raise DamagedFileError
    return PostHocChange(entry_number, match["note"], int(match["count"].replace(",", "")))


def _convert_state(head: dict[str, Any], arms: dict[str, dict[str, Any]]) -> DecisionState:
    criteria = head["criteria"]
    values = _rename_keys(head, _STATE_KEYS) | {
        "criteria": _convert_threshold(criteria) | {"margin": _compute_margin(criteria)},
        "arms": {name: _rename_keys(arm, _ARM_KEYS) for name, arm in arms.items()},
        "post_hoc_changes": [_parse_late_change(*change) for change in head["late_changes"]],
        "dirty_arms": set(arms),
    }
    return convert(values, DecisionState)


def _compute_margin(criteria: dict[str, Any]) -> float | None:
    """Return the margin in effect in format 1, or None if it is below the explicit minimum."""
    if criteria["margin"] is not None:
        return float(criteria["margin"])
    low, high = criteria["reward_range"]
    margin: float = _DEFAULT_MARGIN_FRACTION * (high - low)
    if isinstance(criteria["threshold"], float):
        distance = abs((low if criteria["lower_is_better"] else high) - criteria["threshold"])
        margin = margin if distance > 1.001 * margin else distance / 2
    return margin if margin / (high - low) >= _MIN_MARGIN_FRACTION else None


def _convert_file_details(old: _FileDetailsV1) -> FileDetails:
    source = OutcomeSource(old.source)
    return FileDetails(source, old.content, old.order, old.rows, old.ids, old.sums)


def _convert_arm_change(old: _ChangeDetailsV1) -> ArmChange:
    previous = convert(_rename_keys(old.before, _ARM_KEYS), ArmValues) if old.before else None
    return ArmChange(old.arm, previous)


def _convert_criteria_change(
    previous_values: dict[str, Any], criteria: dict[str, Any]
) -> CriteriaChange:
    """Convert a change that resulted in ``criteria``, with the previous margin made explicit.

    A change of the threshold could move the default margin, without naming it in its details.
    """
    values = _convert_threshold(previous_values)
    convert(values, CriteriaValues)  # The log has no checksums, so check the types before use.
    margin = _compute_margin(criteria | previous_values)
    if "margin" in values or margin != _compute_margin(criteria):
        values = values | {"margin": margin}
    return CriteriaChange(convert(values, CriteriaValues))


def _migrate_details(connection: sqlite3.Connection, criteria: dict[str, Any]) -> None:
    """Convert the ``details`` column in place, going back from the current ``criteria``."""
    rows = connection.execute(
        "SELECT number, kind, CAST(details AS BLOB), undone FROM log "
        "WHERE details IS NOT NULL ORDER BY number DESC"
    )
    details: EntryDetails
    for number, kind, text, is_undone in rows.fetchall():
        if kind == "file":
            details = _convert_file_details(json.decode(text, type=_FileDetailsV1))
        elif (change := json.decode(text, type=_ChangeDetailsV1)).criteria:
            details = _convert_criteria_change(change.criteria, criteria)
            if not is_undone:
                criteria = criteria | change.criteria
        else:
            details = _convert_arm_change(change)
        connection.execute(
            "UPDATE log SET details = ? WHERE number = ?", (schema.encode_json(details), number)
        )
