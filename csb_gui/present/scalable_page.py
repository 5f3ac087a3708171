"""A page whose fonts scale with the window size."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QLabel, QWidget

from csb_gui.widgets.labels import create_label

_DESIGN_SIZE = QSize(1280, 720)
# Font sizes in pixels at ``_DESIGN_SIZE``, keyed by a widget's "font_size_name" property.
_FONT_SIZES_PX = {"title": 36, "large": 30, "body": 26, "small": 21, "caption": 17, "tiny": 14}


def set_font_size_name(widget: QWidget, size_name: str) -> None:
    """Set the font size of ``widget`` and its children to a key of ``_FONT_SIZES_PX``."""
    widget.setProperty("font_size_name", size_name)


def create_scalable_label(
    size_name: str, role: str = "", text: str = "", word_wrap: bool = False
) -> QLabel:
    set_font_size_name(label := create_label(text, role, word_wrap), size_name)
    return label


class ScalablePage(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def add_shortcut(self, callback: Callable[[], object], *shortcuts: str) -> QShortcut:
        """Bind ``shortcuts`` to ``callback``. They are active while the page is visible."""
        shortcut = QShortcut(self)
        shortcut.setKeys([QKeySequence(key) for key in shortcuts])
        shortcut.activated.connect(callback)
        return shortcut

    def minimumSizeHint(self) -> QSize:
        # Large fonts must not prevent the window from shrinking.
        return _DESIGN_SIZE / 2

    def hasHeightForWidth(self) -> bool:
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        scale = min(self.width() / _DESIGN_SIZE.width(), self.height() / _DESIGN_SIZE.height())
        style_sheet = "".join(
            f'[font_size_name="{name}"], [font_size_name="{name}"] * '
            f"{{ font-size: {max(6, round(size_px * scale))}px; }}"
            for name, size_px in _FONT_SIZES_PX.items()
        )
        if style_sheet != self.styleSheet():
            self.setStyleSheet(style_sheet)
