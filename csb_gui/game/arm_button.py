"""The button for one arm: its name, its cost, and its latest rating or, at the end, true mean."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from csb_engine.reporting.charts.model import ScatterMark
from csb_engine.teaching.game import STAR_RATINGS
from csb_engine.teaching.game_text import ArmCaption
from csb_gui.desktop.theme import ThemeManager, apply_opacity
from csb_gui.plots.chart_painter import paint_markers

_DESIGN_SIZE = QSize(300, 170)  # of the drawing, which is scaled to the button
_Align = Qt.AlignmentFlag


class ArmButton(QAbstractButton):
    def __init__(self, theme: ThemeManager, shortcut: str) -> None:
        super().__init__()
        self._theme, self._shortcut = theme, shortcut
        self.arm_caption, self._is_optimal = ArmCaption("", "", 0, ""), False
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def set_arm_caption(self, arm_caption: ArmCaption, is_optimal: bool) -> None:
        self.arm_caption, self._is_optimal = arm_caption, is_optimal
        self.setEnabled(not arm_caption.true_mean_text)
        self.setAccessibleName(f"{arm_caption.name}, {arm_caption.cost_text}")
        self.setAccessibleDescription(
            f"{arm_caption.history_text}. {arm_caption.true_mean_text} {arm_caption.status_text}"
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, arm_caption = self._theme.colours, self.arm_caption
        is_highlighted = bool(arm_caption.latest_rating) or self._is_optimal or self.hasFocus()
        accent = colours.success if self._is_optimal else colours.resolve_colour(0)
        frame_rect = QRectF(self.rect()).adjusted(2, 2, -2, -2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(
                QPen(QColor(accent), 3) if is_highlighted else apply_opacity(colours.muted, 0.5)
            )
            painter.setBrush(QColor(colours.background))
            painter.drawRoundedRect(frame_rect, 10, 10)
            if self._is_optimal or (self.isEnabled() and self.underMouse()):
                painter.setBrush(apply_opacity(accent, 0.25 if self.isDown() else 0.1))
                painter.drawRoundedRect(frame_rect, 10, 10)
            scale = min(self.width() / _DESIGN_SIZE.width(), self.height() / _DESIGN_SIZE.height())
            painter.translate(frame_rect.center())
            painter.scale(scale, scale)
            painter.translate(-_DESIGN_SIZE.width() / 2, -_DESIGN_SIZE.height() / 2)
            self._paint_content(painter)

    def _paint_content(self, painter: QPainter) -> None:
        colours, arm_caption = self._theme.colours, self.arm_caption

        def draw_text(
            text: str, top: int, size: int, colour: str, align: _Align, bold: bool
        ) -> None:
            font = QFont(self.font())
            font.setPixelSize(size)
            font.setBold(bold)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            painter.drawText(QRectF(14, top, 272, 40), align | _Align.AlignVCenter, text)

        draw_text(arm_caption.name, 8, 30, colours.foreground, _Align.AlignLeft, True)
        draw_text(arm_caption.cost_text, 10, 26, colours.foreground, _Align.AlignRight, False)
        draw_text(arm_caption.history_text, 124, 21, colours.muted, _Align.AlignHCenter, False)
        if arm_caption.true_mean_text:
            draw_text(
                arm_caption.true_mean_text, 52, 26, colours.foreground, _Align.AlignHCenter, False
            )
            colour = colours.success if self._is_optimal else colours.foreground
            draw_text(
                arm_caption.status_text, 86, 24, colour, _Align.AlignHCenter, self._is_optimal
            )
        elif arm_caption.latest_rating:
            x, y = 50 * np.array(STAR_RATINGS), np.full(len(STAR_RATINGS), 90.0)
            for star_index in range(len(STAR_RATINGS)):
                is_filled = star_index < arm_caption.latest_rating
                star = ScatterMark(
                    x, y, 1 if is_filled else "muted", "", "star", 44 if is_filled else 18
                )
                paint_markers(painter, star, x[star_index : star_index + 1], y[:1], colours)
        else:
            draw_text(
                f"Click, or press {self._shortcut}",
                68,
                21,
                colours.resolve_colour(0),
                _Align.AlignHCenter,
                False,
            )
