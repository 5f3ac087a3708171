"""The open decision. Its file may be slow or locked, so the GUI thread never accesses it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from csb_engine.api.decision import Decision
from csb_engine.api.trial_batch import TrialBatch
from csb_engine.decisions.entries import LogEntry
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count
from csb_gui.decide.change_queue import Callback, Change, ChangeQueue
from csb_gui.desktop.tasks import BackgroundTaskRunner, run_with_progress

UPCOMING_TRIAL_COUNT = 20
MAX_LOG_ENTRIES = 200
_POLL_INTERVAL_MS = 400


@dataclass(frozen=True)
class DecisionViewData:
    summary: DecisionSummary
    upcoming_trials: TrialBatch
    log_entries: list[LogEntry]  # the latest first


def _read_view_data(decision: Decision, previous_data: DecisionViewData | None) -> DecisionViewData:
    summary = decision.get_summary()
    if previous_data and summary is previous_data.summary:
        return previous_data
    log_entries = decision.log(summary.entry_count - MAX_LOG_ENTRIES + 1, whole=False)
    return DecisionViewData(summary, decision.upcoming(UPCOMING_TRIAL_COUNT), log_entries[::-1])


def _try_read_view_data(
    decision: Decision, previous_data: DecisionViewData
) -> DecisionViewData | InputError:
    try:
        return _read_view_data(decision, previous_data)
    except InputError as error:
        return error


class DecisionViewModel(QObject):
    changed = Signal(bool)  # whether this window made the change
    message_posted = Signal(str, bool)  # a status message, and whether it is an error

    def __init__(self, window: QWidget, decision: Decision) -> None:
        super().__init__(window)
        self._window, self.decision = window, decision
        self.view_data = run_with_progress(
            window, "Reading…", lambda _: _read_view_data(decision, None)
        )
        self._task_runner = BackgroundTaskRunner(self)
        self._is_unreadable = False
        self.queue = ChangeQueue(self, window, self._execute_change)
        self.queue.delayed.connect(self._show_queue_length)
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_for_changes)
        if decision.path:
            self._poll_timer.start()

    @property
    def summary(self) -> DecisionSummary:
        return self.view_data.summary

    def _poll_for_changes(self) -> None:
        if self.queue.is_idle and not self._task_runner.is_busy:
            self._task_runner.submit(
                partial(_try_read_view_data, self.decision, self.view_data), self._update_view_data
            )

    def reload_as_local_change(self) -> None:
        """Read the file, and report it as this window's change, as after its own run of trials."""
        if self.queue.is_idle:  # otherwise the last queued change does so
            self._task_runner.submit(
                partial(_try_read_view_data, self.decision, self.view_data),
                partial(self._show_change, ""),
            )

    def _update_view_data(
        self, view_data: DecisionViewData | InputError, is_local_change: bool = False
    ) -> None:
        was_unreadable, self._is_unreadable = self._is_unreadable, isinstance(view_data, InputError)
        if isinstance(view_data, InputError):
            self.message_posted.emit(str(view_data), True)
            return
        if was_unreadable:
            self.message_posted.emit("", False)
        if view_data is not self.view_data:
            self.view_data = view_data
            self.changed.emit(is_local_change)

    def _show_queue_length(self, change_count: int) -> None:
        text = f"Recording… {format_count(change_count, 'change')} queued." if change_count else ""
        self.message_posted.emit(text, False)

    def _execute_change(self, change: Change) -> Callback:
        """Run ``change`` on the queue's worker thread, and return the callback that shows it."""
        previous_data = self.view_data
        message = change.job(self.decision)
        change.previous_entry_count = previous_data.summary.entry_count
        return partial(
            self._show_change, message, _try_read_view_data(self.decision, previous_data)
        )

    def _show_change(self, message: str, view_data: DecisionViewData | InputError) -> None:
        self._task_runner.cancel()  # a poll that started before the change is stale
        self.message_posted.emit(message, False)
        if view_data is self.view_data:  # that poll has already delivered this state
            self.changed.emit(not self.queue.changes)
        # The selected arm follows the next scheduled trial only after the last queued change.
        self._update_view_data(view_data, is_local_change=not self.queue.changes)

    def apply_operation(self, operation: Callable[[Decision], str]) -> None:
        """Run ``operation`` after the queued changes, and show its message. Errors propagate."""
        self.queue.flush()
        self._task_runner.cancel()
        with self.queue.pause():
            message, view_data = run_with_progress(
                self._window,
                "Recording…",
                lambda _: (
                    operation(self.decision),
                    _try_read_view_data(self.decision, self.view_data),
                ),
            )
            self._show_change(message, view_data)

    def try_apply_operation(self, operation: Callable[[Decision], str]) -> bool:
        """Like ``apply_operation``, but show an ``InputError`` and return False."""
        try:
            self.apply_operation(operation)
        except InputError as error:
            self.message_posted.emit(str(error), True)
            return False
        return True

    def close(self) -> None:
        self._poll_timer.stop()
        self.queue.close()
        self._task_runner.close()
        self.decision.close()
        self.deleteLater()
