"""The legend below a single chart."""

from __future__ import annotations

from PySide6.QtCore import QPointF
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from csb_engine.reporting.charts.model import Chart, ChartMark, HeatmapMark, ReferenceLine
from csb_gui.plots.canvas import ChartCanvas
from csb_gui.plots.chart_painter import paint_legend_symbol

_MAX_LEGEND_LINES = 3


class ChartLegend(QWidget):
    """The symbols and labels of a chart's marks, wrapped to ``_MAX_LEGEND_LINES`` lines."""

    def __init__(self, canvas: ChartCanvas) -> None:
        super().__init__()
        self._canvas = canvas
        self.entries: dict[str, ChartMark] = {}
        self.height_group: list[ChartLegend] = [self]  # legends that share their maximum height
        self.update_height()

    def set_chart(self, chart: Chart) -> None:
        entries: dict[str, ChartMark] = {
            mark.label: mark
            for mark in chart.marks
            if not isinstance(mark, ReferenceLine | HeatmapMark) and mark.label
        }
        entry_styles = [
            [(label, mark.colour) for label, mark in marks_by_label.items()]
            for marks_by_label in (entries, self.entries)
        ]
        self.entries = entries
        if entry_styles[0] != entry_styles[1]:
            self.update_height()

    @property
    def _available_width(self) -> float:
        return self.width() / self._canvas.scale_factor

    def _measure_entry_width(self, label: str) -> int:
        return QFontMetrics(self._canvas.small_font).horizontalAdvance(label) + 25

    def _wrap_entries(self) -> list[list[str]]:
        lines: list[list[str]] = [[]]
        for label in self.entries:
            if (
                lines[-1]
                and sum(map(self._measure_entry_width, [*lines[-1], label])) > self._available_width
            ):
                lines.append([])
            lines[-1].append(label)
        return lines[:_MAX_LEGEND_LINES]

    def _compute_height(self) -> int:
        height = len(self._wrap_entries()) * QFontMetrics(self._canvas.small_font).height() + 4
        return round(height * self._canvas.scale_factor)

    def update_height(self) -> None:
        height = max(legend._compute_height() for legend in self.height_group)
        for legend in self.height_group:
            legend.setFixedHeight(height)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.update_height()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, font_metrics = self._canvas.theme.colours, QFontMetrics(self._canvas.small_font)
        with QPainter(self) as painter:
            painter.scale(self._canvas.scale_factor, self._canvas.scale_factor)
            painter.setFont(self._canvas.small_font)
            for line_index, line in enumerate(self._wrap_entries()):
                left = max(
                    0, (self._available_width - sum(map(self._measure_entry_width, line))) / 2
                )
                centre_y = (line_index + 0.5) * font_metrics.height() + 1
                for label in line:
                    paint_legend_symbol(
                        painter, self.entries[label], QPointF(left + 9, centre_y), colours
                    )
                    painter.setPen(QColor(colours.muted))
                    painter.drawText(
                        QPointF(left + 19, centre_y + font_metrics.capHeight() / 2), label
                    )
                    left += self._measure_entry_width(label)
