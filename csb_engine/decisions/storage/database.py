"""The SQLite file of a decision: connecting, recovering, creating atomically, and its errors."""

from __future__ import annotations

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from csb_engine.decisions.storage import locking
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.scratch_directory import create_scratch_directory, sync_directory
from csb_engine.utils.version import PRODUCT_NAME

# SQLite applies a file with one of these suffixes to the database beside it.
JOURNAL_SUFFIXES = ("-journal", "-wal")
NOT_A_DECISION_FILE_MESSAGE = f"This is not a decision file of {PRODUCT_NAME}."
READ_ONLY_MESSAGE = "The file or its directory is read-only."
_HEADER_SIZE = 100
_DAMAGED_MESSAGE = "The file is damaged. It was left as it is; use a backup if there is one."
_BUSY_MESSAGE = "Timed out waiting for another program to release the file."
_DISK_FULL_MESSAGE = "The disk is full."
_SQLITE_REASONS = {
    sqlite3.SQLITE_NOTADB: NOT_A_DECISION_FILE_MESSAGE,
    sqlite3.SQLITE_BUSY: _BUSY_MESSAGE,
    sqlite3.SQLITE_FULL: _DISK_FULL_MESSAGE,
    sqlite3.SQLITE_IOERR: "A disk read or write failed; the disk may be full.",
    sqlite3.SQLITE_CANTOPEN: "The file or its directory cannot be opened.",
    sqlite3.SQLITE_READONLY: READ_ONLY_MESSAGE,
}


class DamagedFileError(Exception):
    """The file's content fails a check. ``translate_errors`` makes it an ``InputError``."""


class UnusableFileError(Exception):
    """The file cannot be used, for the reason in the message. It becomes an ``InputError`` too."""


@contextmanager
def translate_errors(prefix: object, suffix: str = "") -> Iterator[None]:
    """Raise storage errors as ``InputError``, with the reason between ``prefix`` and ``suffix``."""
    try:
        yield
    except UnusableFileError as error:
        raise InputError(f"{prefix}: {error}{suffix}") from error
    except OSError as error:
        reason = (
            _DISK_FULL_MESSAGE if error.errno == errno.ENOSPC else f"{error.strerror or error}."
        )
        reason = _BUSY_MESSAGE if isinstance(error, TimeoutError) else reason
        raise InputError(f"{prefix}: {reason}{suffix}") from error
    except (sqlite3.Error, DamagedFileError, msgspec.DecodeError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        reason = _SQLITE_REASONS[code] + suffix if code in _SQLITE_REASONS else _DAMAGED_MESSAGE
        raise InputError(f"{prefix}: {reason}") from error


def build_uri(path: PurePath, mode: str) -> str:
    """Return a URI with no host, which SQLite rejects. A UNC server goes in the URI's path."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text if text.startswith('/') else f'/{text}'}?mode={mode}"


def connect(path: Path, mode: Literal["ro", "rw", "rwc"]) -> sqlite3.Connection:
    connection = sqlite3.connect(
        build_uri(path, mode), timeout=locking.LOCK_TIMEOUT_SECONDS, isolation_level=None, uri=True
    )
    try:
        if mode != "ro":
            # fullfsync is for macOS.
            connection.executescript("PRAGMA fullfsync = ON; PRAGMA synchronous = FULL")
    except BaseException:
        connection.close()
        raise
    return connection


def query_value(connection: sqlite3.Connection, query: str) -> Any:
    return connection.execute(query).fetchone()[0]


def check_integrity(connection: sqlite3.Connection, path: Path) -> None:
    # SQLite reads the missing part of a last page as zeros, so the size is checked too.
    if query_value(connection, "PRAGMA quick_check(1)") != "ok":
        raise DamagedFileError
    if path.stat().st_size % query_value(connection, "PRAGMA page_size"):
        raise DamagedFileError


def read_header(path: Path) -> bytes:
    """Return SQLite's file header. Unlike a connection, this creates no ``-wal`` file."""
    with path.open("rb", buffering=0) as stream:
        return stream.read(_HEADER_SIZE)


def has_hot_journal(path: Path) -> bool:
    """Return whether a commit has begun and not ended. Until then a journal starts with zeros."""
    try:
        with Path(f"{path}-journal").open("rb") as journal:
            return any(journal.read(1))
    except FileNotFoundError:
        return False


def roll_back_journal(path: Path) -> None:
    """Roll back the commit of a killed writer. The caller holds the lock, so no writer is alive."""
    with closing(connect(path, "rw")) as connection:
        query_value(connection, "PRAGMA user_version")


def _check_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError("It already exists, and a decision replaces no file.", "path")


@contextmanager
def create_database(path: Path, mode: int | None = None) -> Iterator[sqlite3.Connection]:
    """Connect to a temporary file, which is renamed to ``path`` if the block raises no error.

    ``mode`` gives its permission bits, by default those of any new file.
    """
    prefix = f"Cannot write {path}"
    with translate_errors(prefix), add_error_context(prefix):
        _check_absent(path)
        target = path.resolve()
        with create_scratch_directory(target.parent) as scratch_directory:
            temporary_path = scratch_directory / "new"
            with closing(connect(temporary_path, "rwc")) as connection:
                if mode is not None:
                    temporary_path.chmod(mode | 0o200)
                yield connection
            with locking.lock_file(target, required=True):
                _check_absent(target)
                try:
                    # The journal of a deleted file of this name would be applied to the new one.
                    for suffix in JOURNAL_SUFFIXES:
                        Path(f"{target}{suffix}").unlink(missing_ok=True)
                    temporary_path.rename(target)
                    sync_directory(target.parent)
                finally:
                    locking.remove_lock_files(target)
