"""Hidden scratch directories for files being written, and recovery after a writer is killed.

A writer locks its scratch directory, and the operating system releases the lock when the process
ends for any reason. The next writer can therefore tell an abandoned directory from one in use.
"""

from __future__ import annotations

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from csb_engine.utils.signals import defer_signals

_SCRATCH_GLOB = f".csb-{'[0-9a-f]' * 12}.tmp"
_LOCK_FILENAME, _OLD_FILES_DIRECTORY, _NEW_FILES_DIRECTORY = "lock", "old-files", "new-files"
_UNLOCKED_EXPIRY_SECONDS = 3600  # the age at which scratch that was never locked is removed
# The scratch directories of this process: on some network drives, locks exclude only other ones.
_active_scratch_names: set[str] = set()


def _try_lock(stream: BinaryIO) -> bool:
    """Lock ``stream`` until it is closed, and return False if it is already locked."""
    from filelock import lock_descriptor  # Imported late, because it loads asyncio.

    return lock_descriptor(stream.fileno(), blocking=False)


def _is_owned_by_current_user(path: Path) -> bool:
    return sys.platform == "win32" or path.lstat().st_uid == os.geteuid()


def sync_directory(directory: Path) -> None:
    """Flush the entries of ``directory`` to disk, on the systems that support it."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def create_scratch_directory(directory: Path) -> Iterator[Path]:
    """Yield a new hidden directory inside ``directory``, and remove it after the block."""
    clean_abandoned_scratch(directory)
    scratch_directory = directory / f".csb-{secrets.token_hex(6)}.tmp"
    scratch_directory.mkdir()
    _active_scratch_names.add(scratch_directory.name)
    try:
        with (scratch_directory / _LOCK_FILENAME).open("xb", buffering=0) as lock:
            # The byte records that locking succeeded: some network drives do not support it.
            with suppress(OSError):
                if _try_lock(lock):
                    lock.write(b"\n")
            yield scratch_directory
    finally:
        with suppress(OSError):
            _recover_and_remove_scratch(scratch_directory)
        _active_scratch_names.remove(scratch_directory.name)


def swap_files(old_filenames: Iterable[str], staging_directory: Path) -> None:
    """Replace the files ``old_filenames`` with the contents of ``staging_directory``.

    ``staging_directory`` is directly inside a scratch directory, whose parent is the destination.
    No system renames several files atomically. So all old files are moved out before any new one
    is moved in, and ``clean_abandoned_scratch`` can restore a complete set after any step.
    """
    scratch_directory, directory = staging_directory.parents[:2]
    (scratch_directory / _OLD_FILES_DIRECTORY).mkdir()
    sync_directory(staging_directory)
    moves = [
        (directory / name, scratch_directory / _OLD_FILES_DIRECTORY / name)
        for name in old_filenames
    ]
    moves.append((staging_directory, scratch_directory / _NEW_FILES_DIRECTORY))
    moves += [
        (scratch_directory / _NEW_FILES_DIRECTORY / path.name, directory / path.name)
        for path in staging_directory.iterdir()
    ]
    completed_moves = []
    with defer_signals():
        try:
            for source, target in moves:
                source.rename(target)
                completed_moves.append((source, target))
        except BaseException:
            for source, target in reversed(completed_moves):
                target.rename(source)
            raise
        sync_directory(directory)


def _recover_and_remove_scratch(scratch_directory: Path) -> None:
    """Finish a swap that moved all old files out, or else roll it back, and remove the scratch."""
    pending_directory = scratch_directory / _NEW_FILES_DIRECTORY
    if not pending_directory.is_dir():
        pending_directory = scratch_directory / _OLD_FILES_DIRECTORY
    if pending_directory.is_dir():
        for path in list(pending_directory.iterdir()):
            if not os.path.lexists(scratch_directory.parent / path.name):
                path.rename(scratch_directory.parent / path.name)
        # Removed first: otherwise a kill here could leave what looks like a swap to roll back.
        shutil.rmtree(scratch_directory / _OLD_FILES_DIRECTORY, ignore_errors=True)
    shutil.rmtree(scratch_directory)


def _is_abandoned(scratch_directory: Path) -> bool:
    """Return whether the writer of ``scratch_directory`` has ended."""
    if scratch_directory.name in _active_scratch_names:
        return False
    lock = scratch_directory / _LOCK_FILENAME
    if lock.is_file() and lock.stat().st_size:
        with lock.open("r+b") as stream:
            return _try_lock(stream)
    return time.time() - scratch_directory.stat().st_mtime > _UNLOCKED_EXPIRY_SECONDS


def clean_abandoned_scratch(directory: Path) -> None:
    """Recover and remove the scratch that this user's killed writers left in ``directory``."""
    with suppress(OSError):
        for scratch_directory in list(directory.glob(_SCRATCH_GLOB)):
            with suppress(OSError):
                if (
                    _is_owned_by_current_user(scratch_directory)
                    and not scratch_directory.is_symlink()
                    and _is_abandoned(scratch_directory)
                ):
                    if scratch_directory.is_dir():
                        _recover_and_remove_scratch(scratch_directory)
                    else:
                        scratch_directory.unlink()
