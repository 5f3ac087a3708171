"""An event filter that prevents a focused field from overriding menu shortcuts."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

# On X11, QLineEdit has Emacs bindings: Ctrl+D deletes a character and Ctrl+E moves to the end.
_EMACS_KEYS = (Qt.Key.Key_D, Qt.Key.Key_E)


class ShortcutOverrideFilter(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.modifiers() == Qt.KeyboardModifier.ControlModifier
            and event.key() in _EMACS_KEYS
        ):
            event.ignore()
            return True
        return False
