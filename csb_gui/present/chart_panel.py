"""A panel of one or two charts, side by side above a shared legend."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from csb_engine.reporting.charts.model import Chart
from csb_gui.desktop.theme import ThemeManager
from csb_gui.plots.card import ChartCard
from csb_gui.plots.chart_legend import ChartLegend
from csb_gui.present.scalable_page import set_font_size_name
from csb_gui.widgets.controls import create_column, create_row


class ChartPanel(QWidget):
    def __init__(self, theme: ThemeManager, font_size_name: str) -> None:
        super().__init__()
        self.cards = ChartCard(theme), ChartCard(theme)
        self.charts: tuple[Chart, ...] = ()
        self._legend = ChartLegend(self.cards[0].canvas)
        for card in self.cards:
            card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            card.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            card.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
            card.canvas.zoom_state_changed.disconnect(card.set_reset_zoom_visible)
            for button in card.findChildren(QToolButton):
                button.hide()
        layout = create_column(create_row(*self.cards), self._legend, spacing=0)
        layout.setStretch(0, 1)
        layout.setContentsMargins(6, 6, 6, 4)
        self.setLayout(layout)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        set_font_size_name(self, font_size_name)

    def set_charts(self, charts: Sequence[Chart]) -> None:
        self.charts = tuple(charts)
        self.cards[1].setVisible(len(charts) > 1)
        for card, chart in zip(self.cards, charts, strict=False):
            card.set_chart(chart)
        self._legend.set_chart(charts[0])
        self._legend.setVisible(bool(self._legend.entries))
