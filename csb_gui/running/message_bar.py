"""The message bar above the plots: the title, errors, warnings and notifications."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy, QWidget

from csb_engine.reporting.text.experiment_changes import describe_changes_since
from csb_engine.reporting.text.result_text import format_run_extent
from csb_gui.document.document import ExperimentDocument
from csb_gui.running.playback import PlaybackController, PlaybackStatus
from csb_gui.widgets.controls import create_button, create_column, create_row
from csb_gui.widgets.labels import create_label, set_style_role


def _create_message_row(*extra_widgets: QWidget) -> tuple[QFrame, QLabel]:
    frame, label = QFrame(), create_label(word_wrap=True)
    frame.setObjectName("message_bar")
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
    label.setMinimumHeight(22)
    layout = create_row(label, *extra_widgets)
    layout.setContentsMargins(8, 2, 2, 2)
    frame.setLayout(layout)
    return frame, label


class MessageBar(QWidget):
    """Shows a notification until the next edit or run. It replaces the title, but not a warning."""

    def __init__(self, document: ExperimentDocument, playback: PlaybackController) -> None:
        super().__init__()
        self._document, self._playback = document, playback
        self._status_text = ""
        dismiss_button = create_button(
            "Dismiss", "Dismiss this message.", self._clear_message, "close", icon_only=True
        )
        dismiss_button.setFixedSize(22, 22)
        self._message_frame, self.message_label = _create_message_row(dismiss_button)
        self._state_frame, self.state_label = _create_message_row()
        set_style_role(self._message_frame, "notice")
        self.setLayout(create_column(self._message_frame, self._state_frame, spacing=3))
        document.message_posted.connect(self._show_message)
        document.experiment_changed.connect(self._clear_message)
        playback.run_started.connect(self._on_run_started)
        for signal in (document.plan_changed, document.results_changed, playback.status_changed):
            signal.connect(self._refresh)
        self._refresh()

    def set_status_text(self, text: str) -> None:
        self._status_text = text
        self._refresh()

    def _show_message(self, message: str) -> None:
        self.message_label.setText(message)
        self._refresh()

    def _clear_message(self) -> None:
        self._show_message("")

    def _on_run_started(self, is_rerun: bool) -> None:
        if not is_rerun:
            self._clear_message()

    def _get_role_and_text(self) -> tuple[str, str]:
        document, results = self._document, self._document.results
        is_idle = results is not None and self._playback.status is not PlaybackStatus.PLAYING
        sentences = (
            [f"Cannot run. {document.validation_error}"] if document.validation_error else []
        )
        if results and document.has_stale_results and document.validation_error:
            sentences.append("The results below are out of date.")
        elif results and document.has_stale_results and not self._playback.is_rerun_pending:
            changes = describe_changes_since(results.plan, document.experiment)
            changes_text = ", ".join([*changes[:3], "…"] if len(changes) > 3 else changes)
            sentences.append(
                f"These results are out of date ({changes_text}). Press Run to update them."
            )
        if results and is_idle and not results.is_complete:
            sentences.append(f"{format_run_extent(results)} computed.")
        if sentences:
            return "error" if document.validation_error else "warning", "  ".join(sentences)
        extent_suffix = f"  ·  {format_run_extent(results)}" if results and is_idle else ""
        return "", self._status_text or (
            document.experiment.title or document.display_name
        ) + extent_suffix

    def _refresh(self) -> None:
        role, text = self._get_role_and_text()
        self.state_label.setText(text)
        set_style_role(self._state_frame, role)
        self._message_frame.setVisible(bool(self.message_label.text()))
        self._state_frame.setVisible(bool(role) or not self.message_label.text())
