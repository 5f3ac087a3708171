"""A start page button with a title and a one-line description."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from csb_gui.desktop.theme import ThemeManager, apply_opacity
from csb_gui.present.scalable_page import create_scalable_label
from csb_gui.widgets.controls import create_column


@dataclass(frozen=True)
class TileSpec:
    title: str
    description: str
    callback: Callable[[], object]


class TileButton(QAbstractButton):
    def __init__(self, theme: ThemeManager, spec: TileSpec, is_large: bool) -> None:
        super().__init__()
        self._theme, self._is_large = theme, is_large
        self.setAccessibleName(spec.title)
        self.setAccessibleDescription(spec.description)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        title_label = create_scalable_label(
            "small" if is_large else "caption", "heading" if is_large else "", spec.title
        )
        description_label = create_scalable_label(
            "caption" if is_large else "tiny", "note", spec.description
        )
        layout = create_column(None, title_label, description_label, None, spacing=0)
        layout.setContentsMargins(14 if is_large else 8, 1, 8, 1)
        self.setLayout(layout)
        self.clicked.connect(lambda: spec.callback())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, frame_rect = self._theme.colours, QRectF(self.rect()).adjusted(1, 1, -1, -1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._is_large:
                painter.setPen(apply_opacity(colours.muted, 0.5))
                painter.setBrush(QColor(colours.background))
                painter.drawRoundedRect(frame_rect, 8, 8)
            if self.underMouse() or self.hasFocus():
                painter.setPen(QPen(QColor(colours.resolve_colour(0)), 2 if self.hasFocus() else 1))
                painter.setBrush(
                    apply_opacity(colours.resolve_colour(0), 0.25 if self.isDown() else 0.1)
                )
                painter.drawRoundedRect(frame_rect, 8, 8)
