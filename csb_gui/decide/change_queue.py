"""A FIFO queue of changes to a decision, so the window accepts input while the file is busy."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from csb_engine.api.decision import Decision
from csb_engine.decisions.entries import LogEntry
from csb_engine.utils.errors import InputError
from csb_gui.desktop import dialogs, error_reporting
from csb_gui.desktop.tasks import run_with_progress

_PROGRESS_DELAY_MS = 350
_MAX_LISTED_FAILURES = 20

Callback = Callable[[], None]


@dataclass(eq=False)
class Change:
    """One queued command. ``job`` runs on the worker thread and returns a status message."""

    description: str  # identifies it in an error message or an undo confirmation
    job: Callable[[Decision], str]
    # Identifies the log entry that ``job`` appends, among those that other processes append.
    matches_entry: Callable[[LogEntry], bool] | None = None
    is_batch: bool = False
    # Called on the GUI thread with the queue paused. Returns True if it handled the error.
    handle_error: Callable[[InputError], bool] = lambda _: False
    undo_target: Change | int | None = None  # for an undo: a queued change or an entry number
    previous_entry_count: int | None = None  # the log's length before ``job``, once it succeeded


class ChangeQueue(QObject):
    """``execute`` runs a change on the worker thread, and returns a GUI thread callback."""

    delayed = Signal(int)  # the number of queued changes, after ``_PROGRESS_DELAY_MS``
    _job_finished = Signal(object)

    def __init__(
        self, parent: QObject, window: QWidget, execute: Callable[[Change], Callback]
    ) -> None:
        super().__init__(parent)
        self._window, self._execute = window, execute
        self.changes: deque[Change] = deque()  # the first may be running
        self._executor = ThreadPoolExecutor(1, "csb-change")
        self._future: Future[Callback] | None = None
        self._pause_depth = 0
        self.is_flushing = False
        self._failures: list[tuple[str, str]] = []  # description and error message
        self._progress_timer = QTimer(self, interval=_PROGRESS_DELAY_MS)
        self._progress_timer.timeout.connect(lambda: self.delayed.emit(len(self.changes)))
        self._job_finished.connect(self._finish_job, Qt.ConnectionType.QueuedConnection)

    @property
    def is_paused(self) -> bool:
        return self._pause_depth > 0

    @property
    def is_idle(self) -> bool:
        return not (self.changes or self.is_paused)

    def submit(self, change: Change) -> None:
        self.changes.append(change)
        self._start_next_job()

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Start no job inside the block. Changes that are submitted meanwhile run after it."""
        self._pause_depth += 1
        try:
            yield
        finally:
            self._pause_depth -= 1
            self._start_next_job()

    def flush(self) -> None:
        """Block until every change is recorded or reported. Returns at once inside ``pause``."""
        was_flushing, self.is_flushing = self.is_flushing, True
        try:
            while future := self._future:
                run_with_progress(self._window, "Recording…", lambda _: wait([future]))
                self._finish_job(future)
        finally:
            self.is_flushing = was_flushing

    def close(self) -> None:
        self.flush()
        self._executor.shutdown()

    def _start_next_job(self) -> None:
        if self._future or self._pause_depth:
            return
        if self.changes:
            self._future = self._executor.submit(self._execute, self.changes[0])
            self._future.add_done_callback(self._job_finished.emit)
            if not self._progress_timer.isActive():
                self._progress_timer.start()
        elif self._failures:
            self._report_failures()

    def _finish_job(self, future: Future[Callback]) -> None:
        if future is not self._future:  # ``flush`` and the signal both deliver it
            return
        self._future, change = None, self.changes.popleft()
        self._progress_timer.stop()
        with self.pause():
            if (error := future.exception()) is None:
                future.result()()
                return
            self.delayed.emit(0)
            if change.previous_entry_count is not None:  # recorded; only the refresh failed
                error_reporting.report_error(error)
            elif not isinstance(error, InputError):
                error_reporting.logger.error("Unexpected error", exc_info=error)
                self._failures.append((change.description, f"Unexpected error: {error!r:.300}"))
            elif not change.handle_error(error):
                self._failures.append((change.description, str(error)))

    def _report_failures(self) -> None:
        """Show the failures in a dialog, since a status message could be replaced or hidden."""
        failures, self._failures = self._failures, []
        descriptions = [description for description, _ in failures]
        separator = "\n" if len(failures) <= _MAX_LISTED_FAILURES else "; "
        messages = "\n".join(dict.fromkeys(message for _, message in failures))
        dialogs.show_warning(
            self._window, f"Not recorded:\n{separator.join(descriptions)}\n\n{messages}"
        )
