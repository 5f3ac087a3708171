"""Labels, style roles, and escaping of text that Qt would interpret as HTML or a mnemonic."""

from __future__ import annotations

from collections.abc import Callable
from html import escape

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget


def format_tooltip(text: str) -> str:
    """Return tooltip markup that shows ``text`` literally, with word wrap."""
    return f"<qt>{escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def escape_menu_text(text: str) -> str:
    return " ".join(text.split()).replace("&", "&&")


def set_style_role(widget: QWidget, role: str) -> None:
    """Set the ``role`` property that the theme's style sheet selects on, and restyle ``widget``."""
    if (widget.property("role") or "") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class _FontChangeFilter(QObject):
    def __init__(self, widget: QWidget, callback: Callable[[], object]) -> None:
        super().__init__(widget)
        self._callback = callback
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FontChange:
            self._callback()
        return False


def watch_font(widget: QWidget, callback: Callable[[], object]) -> None:
    """Call ``callback`` now, and whenever the font of ``widget`` changes."""
    _FontChangeFilter(widget, callback)
    callback()


def create_label(text: str = "", role: str = "", word_wrap: bool = False) -> QLabel:
    label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    label.setText(text)
    label.setProperty("role", role)
    return label


class ElidedLabel(QLabel):
    """A one-line label that takes the available width, and elides its text to that."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)
