"""Autosave, and discovery of the recovery files of terminated processes."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from PySide6.QtCore import QLockFile, QObject, QTimer

from csb_engine.persistence.session import SESSION_SUFFIX, Session, save_session, trim_history
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import replace_undecodable
from csb_gui.desktop import user_paths
from csb_gui.desktop.decoding import decode_valid_fields
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.document.document import DocumentOrigin, ExperimentDocument
from csb_gui.running.playback import PlaybackController

_MIN_INTERVAL_SECONDS = 1.0
_INTERVAL_TO_SAVE_TIME_RATIO = 20


class _RecoveryRecord(msgspec.Struct, frozen=True):
    """The ``DocumentOrigin`` fields that a recovery or trash file stores in its view state."""

    path: str = msgspec.field(default="", name="origin")
    fingerprint: str = ""
    fallback_name: str = msgspec.field(default="", name="name")


def attach_origin(session: Session, origin: DocumentOrigin) -> Session:
    """Return ``session`` with ``origin`` added to its view state.

    A path that is not valid UTF-8 cannot be stored, so saving the recovered session asks for one.
    """
    path = str(origin.path or "")
    stored_path = path if path == replace_undecodable(path) else ""
    name = replace_undecodable(origin.fallback_name)
    record = _RecoveryRecord(stored_path, origin.fingerprint, name)
    return replace(session, view_state=session.view_state | msgspec.to_builtins(record))


def save_backup(session: Session, path: Path) -> None:
    """Save ``session`` to ``path``, omitting history entries over the size limit without asking."""
    save_session(trim_history(session)[0], path)


def read_origin(session: Session) -> DocumentOrigin:
    """Return the origin that ``attach_origin`` stored in ``session``."""
    record = decode_valid_fields(session.view_state, _RecoveryRecord)
    return DocumentOrigin(
        Path(record.path) if record.path else None,
        record.fingerprint,
        record.fallback_name or DocumentOrigin.fallback_name,
        is_recovered=True,
    )


def _create_lock_file(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # The process id and host name in a lock file are unreliable, so every lock counts as stale. Qt
    # still does not remove a lock file while its owner holds the operating system's lock on it.
    lock.setStaleLockTime(1)
    return lock


def iter_orphaned_files() -> Iterator[tuple[Path, float]]:
    """Yield the path and modification time of each recovery file that no window owns.

    Each file stays locked until the caller requests the next.
    """
    for path in sorted(
        user_paths.get_recovery_directory().glob(f"*{SESSION_SUFFIX}"), reverse=True
    ):
        lock = _create_lock_file(path)
        # Locking also fails on a full disk, which must not prevent recovery.
        if lock.tryLock(0) or lock.error() != QLockFile.LockError.LockFailedError:
            try:
                with suppress(OSError):  # another window has just adopted the file
                    yield path, path.stat().st_mtime
            finally:
                lock.unlock()


class Autosaver(QObject):
    """Maintains one window's recovery file, which exists only while there is unsaved work."""

    def __init__(self, document: ExperimentDocument, playback: PlaybackController) -> None:
        super().__init__(document)
        self._document, self._playback = document, playback
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}{SESSION_SUFFIX}"
        self.path = user_paths.get_recovery_directory() / name
        self._lock = _create_lock_file(self.path)
        self._interval_seconds, self._is_failing = _MIN_INTERVAL_SECONDS, False
        self._task_runner = BackgroundTaskRunner(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._start_save)
        document.content_changed.connect(self._schedule_save)

    def _schedule_save(self) -> None:
        if not self._timer.isActive():
            self._timer.start(int(1000 * self._interval_seconds))

    def _start_save(self) -> None:
        if self._task_runner.is_busy:
            return self._schedule_save()
        document, session = self._document, None
        if document.is_modified:
            session = attach_origin(
                document.create_session(self._playback.playhead), document.origin
            )
        return self._task_runner.submit(
            lambda: self._write_recovery_file(session), self._on_save_finished
        )

    def _write_recovery_file(self, session: Session | None) -> str:
        """Write ``session``, or delete the file if it is None. Return an error message or ""."""
        start_time = time.perf_counter()
        try:
            with add_error_context(self.path.parent):
                if session is None:
                    self.path.unlink(missing_ok=True)
                else:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    if not self._lock.isLocked():
                        self._lock.tryLock(0)
                    save_backup(session, self.path)
        except (InputError, MemoryError) as error:
            return (str(error) or "There is not enough memory.") if session else ""
        finally:
            elapsed_seconds = time.perf_counter() - start_time
            self._interval_seconds = max(
                _MIN_INTERVAL_SECONDS, _INTERVAL_TO_SAVE_TIME_RATIO * elapsed_seconds
            )
        return ""

    def _on_save_finished(self, error_message: str) -> None:
        if error_message and not self._is_failing:
            self._document.message_posted.emit(
                f"Autosave failed. Save your work manually. {error_message}"
            )
        elif self._is_failing and not error_message and self._document.is_modified:
            self._document.message_posted.emit("Autosave has resumed.")
        self._is_failing = bool(error_message)
        if error_message:
            self._schedule_save()

    def adopt_recovery_file(self, path: Path) -> None:
        """Rename ``path`` to this window's recovery file, so that restored work always has one."""
        with suppress(OSError):
            self._lock.tryLock(0)
            path.replace(self.path)

    def close(self) -> None:
        self._timer.stop()
        self._task_runner.close()
        self._write_recovery_file(None)
        self._lock.unlock()
