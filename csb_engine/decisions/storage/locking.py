"""Mutual exclusion for the transactions on a decision file, between processes and across a fork.

SQLite's own locks do not suffice. POSIX drops them when any thread of the process closes any
descriptor of the file, as a file dialog or ``shutil.copy`` does. ``filelock`` uses ``flock`` and
``LockFileEx``, whose locks belong to one descriptor and end with the process.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import RLock
from weakref import WeakSet

LOCK_TIMEOUT_SECONDS = 30.0
# Only one process at a time polls the main lock, so it can do so more often.
_LOCK_POLL_INTERVAL_SECONDS, _QUEUE_POLL_INTERVAL_SECONDS = 0.0005, 0.003


def _get_lock_paths(path: Path) -> tuple[Path, Path]:
    return path.with_name(f".{path.name}.queue"), path.with_name(f".{path.name}.lock")


@contextmanager
def _hold_lock(
    lock_path: Path, create: bool, deadline: float, poll_interval: float
) -> Iterator[None]:
    from filelock import lock_descriptor, unlock_descriptor  # Late, because it loads asyncio.

    while True:
        # Another user's lock file may be read-only. Only NFS needs write access to lock it.
        is_writable = os.access(lock_path, os.W_OK) or not lock_path.exists()
        flags = (os.O_RDWR | (os.O_CREAT if create else 0)) if is_writable else os.O_RDONLY
        descriptor = os.open(lock_path, flags, 0o666)
        try:
            while not lock_descriptor(descriptor, blocking=False):
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(poll_interval)
            try:
                # A lock file that was deleted during the wait excludes nobody.
                if os.fstat(descriptor).st_nlink:
                    yield
                    return
            finally:
                unlock_descriptor(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def lock_file(path: Path, required: bool) -> Iterator[bool]:
    """Lock the decision at the resolved ``path``, and yield whether the lock is held.

    Unless ``required``, no lock file is created, and one that cannot be opened is skipped.
    Raises ``TimeoutError`` after ``LOCK_TIMEOUT_SECONDS``.

    A process holds the queue lock while it waits for the main lock. So the main lock's holder
    cannot release it and take it again at once, which would starve all others.
    """
    queue_path, lock_path = _get_lock_paths(path)
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    with ExitStack() as stack:
        try:
            with _hold_lock(queue_path, required, deadline, _QUEUE_POLL_INTERVAL_SECONDS):
                stack.enter_context(
                    _hold_lock(lock_path, required, deadline, _LOCK_POLL_INTERVAL_SECONDS)
                )
            is_locked = True
        except OSError as error:
            if required or isinstance(error, TimeoutError):
                raise
            is_locked = False
        yield is_locked


def remove_lock_files(path: Path) -> None:
    """Delete the lock files. Call this last within ``lock_file``, which then excludes nobody."""
    for lock_path in _get_lock_paths(path):
        with suppress(OSError):  # Windows deletes no open file
            lock_path.unlink()


_registry_lock = RLock()
_thread_locks: WeakSet[RLock] = WeakSet()
_held_during_fork = ExitStack()


class ForkSafeLock:
    """A lock between threads. ``os.fork`` waits until no other thread holds it.

    A thread must hold only one at a time, and only once, or it may deadlock with a fork.

    A child forked during a transaction would inherit the lock file's descriptor and SQLite's
    record of its locks, but not the thread that releases them.
    """

    def __init__(self) -> None:
        self._lock = RLock()
        with _registry_lock:
            _thread_locks.add(self._lock)

    def __enter__(self) -> None:
        with _registry_lock:  # a waiting fork goes first
            pass
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()


def _acquire_thread_locks() -> None:
    _registry_lock.acquire()
    for lock in list(_thread_locks):
        _held_during_fork.enter_context(lock)


def _release_thread_locks() -> None:
    _held_during_fork.close()
    _registry_lock.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_acquire_thread_locks,
        after_in_parent=_release_thread_locks,
        after_in_child=_release_thread_locks,
    )
