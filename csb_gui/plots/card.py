"""A chart with its title, legend and menu."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QPalette,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from csb_engine.reporting.charts.model import Chart
from csb_gui.desktop.theme import ThemeManager
from csb_gui.plots.canvas import ChartCanvas
from csb_gui.plots.chart_legend import ChartLegend
from csb_gui.widgets.controls import create_button, create_column, create_row
from csb_gui.widgets.labels import create_label, format_tooltip


class ChartCard(QWidget):
    export_requested = Signal(object)  # a list of charts
    copy_requested = Signal(object)

    def __init__(
        self, theme: ThemeManager, show_legend: bool = False, **canvas_options: bool
    ) -> None:
        super().__init__()
        self.canvas = ChartCanvas(theme, **canvas_options)
        self._title_label = create_label(role="heading")
        self._title_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._legend = ChartLegend(self.canvas)
        self.menu = QMenu(self)
        self.menu.addAction("&Export This Plot…", lambda: self.export_requested.emit([self.chart]))
        self.menu.addAction("&Copy This Plot", lambda: self.copy_requested.emit([self.chart]))
        self.menu.addAction("&Reset Zoom", self.canvas.reset_zoom)
        menu_button = create_button(
            "Plot menu", "Export or copy this plot.", self.menu, "more", icon_only=True
        )
        menu_button.setFixedSize(QSize(24, 20))
        tooltip = "Reset the zoom. A double click on the plot does the same."
        self._reset_zoom_button = create_button(
            "Reset zoom", tooltip, self.canvas.reset_zoom, "reset_zoom", icon_only=True
        )
        self._reset_zoom_button.setFixedSize(menu_button.size())
        self._reset_zoom_button.hide()
        self.canvas.zoom_state_changed.connect(self.set_reset_zoom_visible)
        header_row = create_row(self._title_label, self._reset_zoom_button, menu_button, spacing=0)
        header_row.setContentsMargins(8, 3, 3, 0)
        self.setLayout(create_column(header_row, self.canvas, self._legend, spacing=0))
        self._legend.setVisible(show_legend)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.canvas.scale_to_font(self.font())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self.canvas.scale_to_font(self.font())
            self._legend.update_height()
        super().changeEvent(event)

    @property
    def chart(self) -> Chart:
        """The displayed chart, with its zoomed axis ranges."""
        return self.canvas.chart

    def sizeHint(self) -> QSize:
        return QSize(300, 200)

    def set_chart(self, chart: Chart) -> None:
        self._title_label.setText(chart.title)
        self._title_label.setToolTip(format_tooltip(chart.caption))
        self.canvas.set_chart(chart)
        if not self._legend.isHidden():
            self._legend.set_chart(chart)

    def link_legend_height(self, other_card: ChartCard) -> None:
        """Give both legends the same height, so that the two plot areas stay aligned."""
        self._legend.height_group = other_card._legend.height_group = [
            self._legend,
            other_card._legend,
        ]

    def set_legend_visible(self, visible: bool) -> None:
        self._legend.setVisible(visible)

    def set_reset_zoom_visible(self, visible: bool) -> None:
        self._reset_zoom_button.setVisible(visible)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())
