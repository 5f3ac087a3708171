"""Atomic writing of one file: a failure leaves the previous file intact."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.scratch_directory import create_scratch_directory, sync_directory


class OutputExistsError(InputError):
    """Writing would replace a user's file, and ``overwrite`` was not requested."""


def compute_file_checksum(path: Path) -> str:
    """Return the SHA-256 digest of ``path``, or "" if it is not a readable file.

    To detect later changes, call it before reading the file and after writing it.
    """
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""


def has_file_changed(path: Path, expected_checksum: str) -> bool:
    """Return whether ``path`` is readable and its checksum is not ``expected_checksum``."""
    return compute_file_checksum(path) not in (expected_checksum, "")


def is_read_only(path: Path) -> bool:
    # The mode is checked too, because os.access allows root to write any file.
    return not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)


def check_replaceable(path: Path) -> None:
    """Raise ``InputError`` if ``path`` exists and is not a writable regular file."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    if stat.S_ISDIR(mode):
        raise InputError("It is a folder, not a file.")
    if not stat.S_ISREG(mode):
        raise InputError("It is not a regular file.")
    if is_read_only(path):
        raise InputError("It is read-only.")


def check_disk_space(directory: Path, required_bytes: int) -> None:
    """Raise an error unless ``required_bytes`` can be written in ``directory``.

    If ``directory`` does not exist yet, its nearest existing ancestor is checked.
    """
    for existing_directory in (directory, *directory.parents):
        with suppress(FileNotFoundError):
            existing_directory.lstat()
            break
    with create_scratch_directory(existing_directory) as scratch_directory:
        (scratch_directory / "probe").write_bytes(bytes(4096))
    disk_usage = shutil.disk_usage(existing_directory)
    # Some network drives report their size as 0.
    if disk_usage.total and disk_usage.free < required_bytes:
        raise InputError(
            f"The disk has {disk_usage.free / 1e6:,.1f} MB free, "
            f"and the output needs {required_bytes / 1e6:,.1f} MB."
        )


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file's stream, and rename it to ``path`` once it is flushed to disk."""
    with add_error_context(f"Cannot write {path}"):
        check_replaceable(path)
        resolved_path = path.resolve()
        with create_scratch_directory(resolved_path.parent) as scratch_directory:
            temporary_path = scratch_directory / "draft"
            with temporary_path.open("xb") as stream:
                if resolved_path.exists():
                    shutil.copymode(resolved_path, temporary_path)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            temporary_path.replace(resolved_path)
        sync_directory(resolved_path.parent)
