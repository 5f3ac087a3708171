"""Reading a decision file that would first have to be upgraded or recovered, without writing it."""

from __future__ import annotations

import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from csb_engine.decisions.storage import locking
from csb_engine.decisions.storage.database import JOURNAL_SUFFIXES, connect
from csb_engine.decisions.storage.migration import upgrade_file

# The inode, size and modification time of the file and of its journals, by suffix.
_FileSignatures = dict[str, tuple[int, int, int]]


def _read_signatures(path: Path) -> _FileSignatures:
    signature = {}
    for suffix in ("", *JOURNAL_SUFFIXES):
        with suppress(FileNotFoundError):
            status = Path(f"{path}{suffix}").stat()
            signature[suffix] = status.st_ino, status.st_size, status.st_mtime_ns
    return signature


class ReadOnlyCopy:
    """An in-memory database in the current format, which is loaded again when the file changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._signature: _FileSignatures | None = None
        self._connection: sqlite3.Connection | None = None

    def get_connection(self) -> sqlite3.Connection:
        deadline = time.monotonic() + locking.LOCK_TIMEOUT_SECONDS
        if self._signature != _read_signatures(self._path):
            self.close()
        while self._connection is None:
            if time.monotonic() > deadline:
                raise TimeoutError
            self._try_load()
        return self._connection

    def _try_load(self) -> None:
        """Load the copy, unless the file changes while it is copied."""
        signature = _read_signatures(self._path)
        with TemporaryDirectory() as directory:
            copy_path = Path(directory, "copy").resolve()
            for suffix in signature:
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{self._path}{suffix}", f"{copy_path}{suffix}")
            if signature != _read_signatures(self._path):
                return
            upgrade_file(copy_path)
            connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            with closing(connect(copy_path, "ro")) as source:
                source.backup(connection)
        self._connection, self._signature = connection, signature

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
