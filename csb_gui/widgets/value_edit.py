"""The line editor for values. Qt's spin boxes round, overflow and misread decimal separators."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from csb_engine.utils.errors import InputError
from csb_gui.widgets.labels import format_tooltip, set_style_role

_ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter


class ValueEdit(QLineEdit):
    """Calls ``apply_text`` on each keystroke, and shows an error while it raises ``InputError``."""

    error_changed = Signal(str)
    # Carries the merge key of the keystrokes to revert: rejecting "100k" must not leave 100
    # applied.
    input_rejected = Signal(object)

    def __init__(
        self,
        accessible_name: str,
        help_text: str,
        apply_text: Callable[[str, object], None],
        width_chars: int = 6,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setAccessibleName(accessible_name)
        self.help_text, self.error_message = help_text, ""
        self.merge_key = object()  # the keystrokes of one editing session are one undo step
        self._apply_text, self._width_chars = apply_text, width_chars
        self._stored_text = self._conflict_message = self._text_before_edit = ""
        self._is_applying_text = False
        self.textEdited.connect(self._on_text_edited)
        self.editingFinished.connect(self._on_editing_finished)
        self._update_style()

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance("0" * self._width_chars) + 12
        return QSize(width, super().sizeHint().height())

    def set_stored_text(self, text: str) -> None:
        """Update the stored value's text, without replacing text that is being typed."""
        has_changed, self._stored_text = text != self._stored_text, text
        if has_changed and not self._is_applying_text:
            self.revert_text()

    def revert_text(self) -> None:
        """Show the stored value and clear the error."""
        self._text_before_edit = self._stored_text
        self.setText(self._stored_text)
        if not self.hasFocus():
            self.setCursorPosition(0)
        self._set_error_message("")

    def enable_rollback_on_reject(self) -> None:
        """Reapply the text from before the edit when input is rejected, for values without undo."""
        self.input_rejected.connect(self._roll_back)

    def _roll_back(self, merge_key: object) -> None:
        with suppress(InputError):  # other values may have changed since
            self._apply_text(self._text_before_edit, merge_key)

    def set_conflict_message(self, message: str) -> None:
        """Flag a value that is valid in isolation but conflicts with other values."""
        self._conflict_message = message
        self._update_style()

    def _on_text_edited(self, text: str) -> None:
        self._is_applying_text = True
        try:
            self._apply_text(text, self.merge_key)
            self._set_error_message("")
        except InputError as error:
            self._set_error_message(str(error))
            self.input_rejected.emit(self.merge_key)
        finally:
            self._is_applying_text = False

    def _on_editing_finished(self) -> None:
        if not self.error_message:
            self.merge_key = object()
            self.revert_text()

    def _set_error_message(self, message: str) -> None:
        if message != self.error_message:
            self.error_message = message
            self._update_style()
            self.error_changed.emit(message)

    def _update_style(self) -> None:
        message = self.error_message or self._conflict_message
        set_style_role(self, "error" if message else "")
        self.setToolTip(format_tooltip(message or self.help_text))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            standard_keys = QKeySequence.StandardKey
            # Undo and Redo go to the document, unless there is rejected text to revert first.
            if (
                event.matches(standard_keys.Undo) or event.matches(standard_keys.Redo)
            ) and not self.error_message:
                event.ignore()
                return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Elide text that does not fit, so that a truncated number is recognisable."""
        super().paintEvent(event)
        font_metrics, text_rect = self.fontMetrics(), self.rect().adjusted(3, 3, -1, -3)
        if (
            not self.hasFocus()
            and font_metrics.horizontalAdvance(self.text()) > text_rect.width() - 2
        ):
            elided_text = font_metrics.elidedText(
                self.text(), Qt.TextElideMode.ElideRight, text_rect.width()
            )
            with QPainter(self) as painter:
                painter.fillRect(text_rect, self.palette().base())
                painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, elided_text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.selectedText() == self.text() != "" and not (
            self.error_message or self._conflict_message
        ):
            # Replacing a whole valid value starts a new undo step.
            self.merge_key, self._text_before_edit = object(), self._stored_text
        is_escape = event.key() == Qt.Key.Key_Escape
        # The new text is valid in isolation but conflicts with other values.
        has_new_conflict = (
            bool(self._conflict_message) and self._stored_text != self._text_before_edit
        )
        if has_new_conflict and is_escape:
            self.input_rejected.emit(self.merge_key)
            self.revert_text()
        elif self.error_message and (is_escape or event.matches(QKeySequence.StandardKey.Undo)):
            self.revert_text()
        elif not ((self.error_message or has_new_conflict) and event.key() in _ENTER_KEYS):
            super().keyPressEvent(event)
