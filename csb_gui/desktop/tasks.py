"""Execution of slow tasks outside the GUI thread."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QProgressBar, QVBoxLayout, QWidget

from csb_engine.utils.progress import ProgressCallback
from csb_engine.utils.version import PRODUCT_NAME
from csb_gui.desktop import error_reporting
from csb_gui.widgets.labels import create_label

ResultT = TypeVar("ResultT")


class TaskCancelledError(Exception):
    """Raised inside a task when the user has cancelled it."""


class BackgroundTaskRunner(QObject):
    """Runs one task at a time. A new task cancels the previous one and discards its result."""

    _task_finished = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._executor = ThreadPoolExecutor(1, "csb-background")
        self._current_future: Future[Any] | None = None
        self._is_closed = False
        self._task_finished.connect(self._on_task_finished, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._current_future is not None

    def submit(self, task: Callable[[], ResultT], on_result: Callable[[ResultT], None]) -> None:
        """Run ``task`` in the background, and pass its value to ``on_result`` on the GUI thread."""
        self.cancel()
        if not self._is_closed:
            self._current_future = self._executor.submit(task)
            self._current_future.add_done_callback(
                lambda future: self._task_finished.emit(future, on_result)
            )

    def cancel(self) -> None:
        future, self._current_future = self._current_future, None
        if future:
            future.cancel()

    def close(self) -> None:
        """Wait for the running task to finish, and ignore later submissions."""
        self.cancel()
        self._is_closed = True
        self._executor.shutdown()

    def _on_task_finished(self, future: Future[Any], on_result: Callable[[Any], None]) -> None:
        if future is self._current_future:
            self._current_future = None
            if error := future.exception():
                error_reporting.report_error(error)
            else:
                on_result(future.result())


class _TaskProgressDialog(QDialog):
    """A progress dialog that stays open until the task has ended, even after Cancel."""

    def __init__(self, parent: QWidget, title: str, cancellable: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle(PRODUCT_NAME)
        self.setMinimumWidth(380)
        self.is_cancellable, self.is_cancelled, self.progress = cancellable, False, -1.0
        self.progress_bar = QProgressBar(maximum=0, textVisible=False)
        layout = QVBoxLayout(self)
        layout.addWidget(create_label(title, word_wrap=True))
        layout.addWidget(self.progress_bar)
        if cancellable:
            button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
            button_box.rejected.connect(self.reject)
            layout.addWidget(button_box)

    def reject(self) -> None:
        self.is_cancelled = self.is_cancellable

    def report_progress(self, progress: float) -> None:
        """Store ``progress``.

        This is called on the worker thread, so it must not access widgets.
        """
        self.progress = progress
        if self.is_cancelled:
            raise TaskCancelledError


def run_with_progress(
    parent: QWidget,
    title: str,
    task: Callable[[ProgressCallback], ResultT],
    cancellable: bool = False,
) -> ResultT:
    """Run ``task`` on a worker thread, and return its value or raise its exception.

    Meanwhile the window is repainted but accepts no input.
    """
    dialog, loop = _TaskProgressDialog(parent, title, cancellable), QEventLoop()
    with ThreadPoolExecutor(1, "csb-task") as executor:
        future = executor.submit(task, dialog.report_progress)

        def poll_task() -> None:
            if dialog.progress >= 0:
                dialog.progress_bar.setRange(0, 1000)
                dialog.progress_bar.setValue(int(1000 * dialog.progress))
            if future.done():
                loop.quit()
                dialog.accept()

        timer = QTimer(dialog, interval=15)
        timer.timeout.connect(poll_task)
        timer.start()
        # The dialog is delayed, so that it does not flicker for a short task.
        if not wait([future], 0.03).done:
            QTimer.singleShot(350, loop, loop.quit)
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if not future.done():
            dialog.exec()
        timer.stop()
    dialog.deleteLater()
    return future.result()


def try_run_with_progress(
    parent: QWidget,
    title: str,
    task: Callable[[ProgressCallback], ResultT],
    cancellable: bool = False,
) -> ResultT | None:
    """Call ``run_with_progress``, but return None on cancellation or after reporting an error."""
    try:
        return run_with_progress(parent, title, task, cancellable)
    except TaskCancelledError:
        return None
    except Exception as error:
        error_reporting.report_error(error)
        return None
