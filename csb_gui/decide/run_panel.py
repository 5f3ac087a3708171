"""The button that starts and stops a run of trials, with its progress and errors."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from csb_engine.decisions.runner.status import RunnerStatus
from csb_engine.reporting.text.runner_text import format_runner_counts, format_stop_reason
from csb_gui.decide.model import DecisionViewModel
from csb_gui.decide.run_dialog import RunDialog
from csb_gui.decide.run_process import RunProcess
from csb_gui.decide.run_worker import RunRequest
from csb_gui.widgets.controls import create_button, create_column, create_row
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label, format_tooltip, set_style_role

_POLL_INTERVAL_MS = 100
_MAX_ERROR_LENGTH = 420  # the tooltip has all of it
# The button's text, icon and tooltip.
_RUN_BUTTON = "Run Trials…", "play", "Run the trials through a Python function or a program."
_STOP_BUTTON = "Stop", "stop", "Start no more trials, and record those that are running."
_ABANDON_BUTTON = "Abandon", "stop", "Do not wait for the trials that are running."


class RunPanel(QWidget):
    """The view follows the trials as it does any other writer of the decision's file."""

    def __init__(self, model: DecisionViewModel) -> None:
        super().__init__()
        self._model = model
        self.process: RunProcess | None = None
        text, icon_name, tooltip = _RUN_BUTTON
        self.button = create_button(text, tooltip, self.start_or_stop, icon_name)
        self.button.setAutoRaise(False)
        self.status_label = create_label(word_wrap=True)
        self.error_label = create_label(word_wrap=True)
        self.error_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.error_label.hide()
        row = create_row(self.button, self.status_label, spacing=8)
        row.setStretch(1, 1)
        row.setAlignment(self.button, Qt.AlignmentFlag.AlignTop)
        self.setLayout(create_column(row, self.error_label))
        self._timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._timer.timeout.connect(self._refresh)
        if not model.decision.path:
            self.hide()

    @property
    def is_running(self) -> bool:
        return self._timer.isActive()

    def start_or_stop(self) -> None:
        if self.process and self.is_running:
            self.process.stop()
            self._refresh()
        elif path := self._model.decision.path:
            RunDialog(self, path, self._model.summary, self._start).exec_and_delete()

    def _start(self, request: RunRequest) -> None:
        self.process = RunProcess(request)
        self._timer.start()
        self._refresh()

    def _refresh(self) -> None:
        assert self.process
        is_finished, status = self.process.is_finished, self.process.status
        text, icon_name, tooltip = _ABANDON_BUTTON if self.process.is_stopping else _STOP_BUTTON
        if is_finished:
            self._timer.stop()
            self._model.reload_as_local_change()
            text, icon_name, tooltip = _RUN_BUTTON
        if text != self.button.text():
            self.button.setText(text)
            self.button.setAccessibleName(text)
            self.button.setIcon(create_icon(icon_name))
            self.button.setToolTip(format_tooltip(tooltip))
        self._show_status(status, is_finished)

    def _show_status(self, status: RunnerStatus | None, is_finished: bool) -> None:
        text = format_runner_counts(status) if status else "Starting…"
        if status and is_finished:
            text = f"{format_stop_reason(replace(status, error=''))} {text}"
        self.status_label.setText(text)
        is_fatal = status is not None and status.stop_reason in ("error", "blocked")
        error = status.error if status and (is_fatal or not is_finished) else ""
        self.error_label.setText(_shorten_middle(error))
        self.error_label.setToolTip(format_tooltip(error))
        self.error_label.setVisible(bool(error))
        set_style_role(self.error_label, "error" if is_fatal else "note")

    def shut_down(self) -> None:
        """Stop the run without waiting for it."""
        self._timer.stop()
        if self.process:
            self.process.detach()


def _shorten_middle(text: str) -> str:
    """Return one paragraph with the start and the end of ``text``, where a traceback's cause is."""
    text, half_length = " ".join(text.split()), _MAX_ERROR_LENGTH // 2
    is_short = len(text) <= _MAX_ERROR_LENGTH
    return text if is_short else f"{text[:half_length]} … {text[-half_length:]}"
