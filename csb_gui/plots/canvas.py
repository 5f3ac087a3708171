"""A pyqtgraph widget that displays a ``Chart``, with zoom, hover readouts and dragging."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontInfo,
    QMouseEvent,
    QPainter,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QSizePolicy

from csb_engine.reporting.charts.model import (
    AxisRange,
    Chart,
    ColourKey,
    ReferenceLine,
    ScatterMark,
)
from csb_engine.utils.formatting import format_number
from csb_gui.desktop.theme import ThemeManager
from csb_gui.plots.axes import ChartAxes
from csb_gui.plots.chart_painter import ChartPainter, paint_markers
from csb_gui.plots.hit_testing import HitTarget, compute_drag_value, find_target_at
from csb_gui.plots.plot_layout import PlotLayout
from csb_gui.plots.scale import create_scales

ReadoutLines = list[tuple[ColourKey | None, str]]


class _MarksItem(pg.GraphicsObject):
    """One graphics item for all of a chart's marks; an item per line is many times slower."""

    def __init__(self, canvas: ChartCanvas) -> None:
        """"""
        super().__init__(canvas.view_box)
        self.canvas = canvas

    def boundingRect(self) -> QRectF:
        return self.canvas.plot_rect

    def paint(self, painter: QPainter, *_: Any) -> None:
        self.canvas.paint_chart(painter)


class ChartCanvas(pg.GraphicsView):
    """A chart laid out at the base font size, then scaled uniformly by ``scale_factor``."""

    scale_factor = 1.0
    hover_changed = Signal(object)  # the x value under the pointer, or None
    x_range_changed = Signal(object)  # the x range, or None for the full range
    zoom_state_changed = Signal(bool)
    handle_dragged = Signal(str, str, float, object)  # handle, point name, value, merge key

    def __init__(
        self,
        theme: ThemeManager,
        is_x_linked: bool = False,
        show_row_names: bool = True,
        lock_y_zoom: bool = False,
    ) -> None:
        """Create an empty canvas.

        With ``is_x_linked``, only the x-axis zooms, and the owner applies the range that
        ``x_range_changed`` reports. With ``lock_y_zoom``, the canvas zooms its own x-axis only, so
        its rows stay aligned with those of an adjacent canvas.
        """
        super().__init__()
        self._plot_layout = PlotLayout()
        self.setCentralItem(self._plot_layout.central_item)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.theme, self._is_x_linked = theme, is_x_linked
        self.chart = self._unzoomed_chart = Chart("", "")
        self.view_box, self.plot_rect = self._plot_layout.view_box, QRectF(0, 0, 1, 1)
        self.crosshair: tuple[float, ReadoutLines] | None = None
        self._zoom_ranges: tuple[AxisRange, AxisRange] | None = None
        self._cursor_position: QPointF | None = None
        self._active_drag: tuple[HitTarget, object] | None = None
        self.small_font = QFont(theme.base_font)
        self.small_font.setPointSizeF(max(7.0, theme.base_font.pointSizeF() - 1))
        self._axes = ChartAxes(self._plot_layout, theme, self.small_font, show_row_names)
        self._marks_item = _MarksItem(self)
        self.view_box.disableAutoRange()
        self.view_box.setMouseEnabled(True, not (is_x_linked or lock_y_zoom))
        self.view_box.sigRangeChangedManually.connect(self._on_manual_zoom)
        self.view_box.sigResized.connect(self._on_view_box_resized)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(120, 90)
        theme.changed.connect(self._apply_theme)
        self._apply_theme()

    @property
    def is_dragging(self) -> bool:
        return self._active_drag is not None

    def scale_to_font(self, font: QFont) -> None:
        """Set ``scale_factor`` to the ratio of the size of ``font`` to the base font size."""
        size, base_size = (
            QFontInfo(measured_font).pixelSize() for measured_font in (font, self.theme.base_font)
        )
        self.scale_factor = size / base_size
        self.autoPixelRange = size == base_size
        self.resizeEvent(None)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.range = QRectF(QPointF(), self.size().toSizeF() / self.scale_factor)
        super().resizeEvent(event)

    def _apply_theme(self) -> None:
        self.setBackground(self.theme.colours.background)
        self._axes.apply_theme()
        self.set_chart(self._unzoomed_chart)

    def set_chart(self, chart: Chart) -> None:
        if (chart.key, chart.x.title) != (self._unzoomed_chart.key, self._unzoomed_chart.x.title):
            self._zoom_ranges = None
        self._unzoomed_chart = chart
        if self._active_drag and not self._is_x_linked:
            # Freeze the axes: rescaling them under the pointer would feed back into the value.
            chart = replace(chart, x=self.chart.x, y=self.chart.y)
        elif self._active_drag:
            chart = replace(chart, y=self.chart.y)
        elif self._zoom_ranges:
            x, y = self._zoom_ranges
            chart = replace(chart, x=replace(chart.x, range=x), y=replace(chart.y, range=y))
        self.chart = chart
        if not self._is_x_linked:
            self.zoom_state_changed.emit(self._zoom_ranges is not None)
        self._update_layout()
        self._marks_item.update()

    def set_crosshair(self, crosshair: tuple[float, ReadoutLines] | None) -> None:
        if crosshair != self.crosshair:
            self.crosshair = crosshair
            self._marks_item.update()

    def zoom_by(self, factor: float) -> None:
        """Zoom by ``factor`` about the chart's ``zoom_centre``.

        A categorical y-axis is not zoomed, because the keyboard cannot pan to the other rows.
        """
        centre = None
        if zoom_centre := self._unzoomed_chart.zoom_centre:
            x, y = create_scales(self.chart, self.plot_rect)
            centre = float(x.to_linear(zoom_centre[0])), float(y.to_linear(zoom_centre[1]))
        self.view_box.scaleBy(
            (1 / factor, 1 if self.chart.y.category_names else 1 / factor), centre
        )
        self._on_manual_zoom()

    def reset_zoom(self) -> None:
        self._zoom_ranges = None
        self.set_chart(self._unzoomed_chart)
        self.x_range_changed.emit(None)

    def _on_view_box_resized(self) -> None:
        self._marks_item.prepareGeometryChange()
        self.plot_rect = QRectF(
            0, 0, max(1.0, self.view_box.width()), max(1.0, self.view_box.height())
        )
        self._update_layout()

    def _update_layout(self, force: bool = False) -> None:
        self._axes.update_layout(self.chart, self.plot_rect, self.range.width(), force)

    def paint_chart(self, painter: QPainter) -> None:
        painter.setFont(self.small_font)
        painter.setClipRect(self.plot_rect)
        chart_painter = ChartPainter(painter, self.chart, self.plot_rect, self.theme.colours)
        chart_painter.paint_grid(self._axes.grid_values["bottom"], self._axes.grid_values["left"])
        chart_painter.paint_marks()
        if self.chart.placeholder_text:
            painter.setFont(self.theme.base_font)
            chart_painter.paint_message(self.chart.placeholder_text)
        elif self._active_drag and self._cursor_position is not None:
            self._paint_drag(chart_painter, self._active_drag[0], self._cursor_position)
        elif self.crosshair:
            x_pixel = float(chart_painter.x_scale.to_pixels(self.crosshair[0]))
            painter.setPen(QPen(QColor(self.theme.colours.muted), 0))
            painter.drawLine(QLineF(x_pixel, 0, x_pixel, self.plot_rect.height()))
            chart_painter.paint_readout(
                QPointF(x_pixel, chart_painter.choose_readout_y(self.crosshair[0])),
                self.crosshair[1],
            )
        elif (
            self._cursor_position is not None
            and (target := self._find_hovered_target())
            and isinstance(target.mark, ScatterMark)
        ):
            values = ((self.chart.x, target.mark.x), (self.chart.y, target.mark.y))
            lines = [
                f"{axis.title}: {format_number(axis.to_data_value(coordinates[target.index]))}"
                for axis, coordinates in values
                if not axis.category_names
            ]
            chart_painter.paint_readout(
                self._cursor_position, [(None, line) for line in (target.name, *lines)]
            )

    def _paint_drag(
        self, chart_painter: ChartPainter, target: HitTarget, cursor_position: QPointF
    ) -> None:
        value = self._get_drag_value(target, cursor_position)
        if isinstance(target.mark, ReferenceLine):
            chart_painter.paint_reference_line(
                replace(target.mark, value=value, label=format_number(value, 5), colour="alert")
            )
        else:
            x, y = (
                chart_painter.x_scale.to_pixels(target.mark.x[target.index : target.index + 1]),
                np.array([cursor_position.y()]),
            )
            paint_markers(
                chart_painter.painter,
                ScatterMark(x, y, "alert", size=9),
                x,
                y,
                chart_painter.colours,
            )
            chart_painter.paint_readout(
                QPointF(x[0], y[0]), [(None, f"{target.name}: {format_number(value)}")]
            )

    def _on_manual_zoom(self) -> None:
        """Adopt the view box's range, unless it would overflow or exceed float precision."""
        ranges = []
        for axis, (low, high) in zip(
            (self.chart.x, self.chart.y), self.view_box.viewRange(), strict=True
        ):
            if not (
                abs(low) + abs(high) < (200 if axis.log_scale else 1e200)
                and high - low > 1e-9 * abs(high)
            ):
                return self._update_layout(force=True)
            ranges.append((10**low, 10**high) if axis.log_scale else (low, high))
        if self._is_x_linked:
            self.x_range_changed.emit(ranges[0])
            self._update_layout(force=True)  # the owner may reject the range
        else:
            self._zoom_ranges = ranges[0], ranges[1]
            self.set_chart(self._unzoomed_chart)
        return None

    def _find_hovered_target(self) -> HitTarget | None:
        if self._cursor_position is None or not self.plot_rect.contains(self._cursor_position):
            return None
        return find_target_at(
            self.chart, *create_scales(self.chart, self.plot_rect), self._cursor_position
        )

    def _get_drag_value(self, target: HitTarget, cursor_position: QPointF) -> float:
        x, y = create_scales(self.chart, self.plot_rect)
        return (
            compute_drag_value(x, cursor_position.x())
            if target.is_dragged_horizontally
            else compute_drag_value(y, cursor_position.y())
        )

    def _track_cursor(self, event: QMouseEvent) -> QPointF:
        self._cursor_position = self.view_box.mapFromScene(
            self.mapToScene(event.position().toPoint())
        )
        return QPointF(self._cursor_position)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._track_cursor(event)
        self.parentWidget().setFocus()
        target = self._find_hovered_target()
        if event.button() == Qt.MouseButton.LeftButton and target and target.mark.drag_handle:
            self._active_drag = target, object()
        elif event.button() != Qt.MouseButton.RightButton and (
            self._is_x_linked or self._zoom_ranges
        ):
            # Pan only if zoomed or linked, so that a press that misses a marker moves nothing.
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cursor_position = self._track_cursor(event)
        if self._active_drag:
            target, merge_key = self._active_drag
            self.handle_dragged.emit(
                target.mark.drag_handle,
                target.name,
                self._get_drag_value(target, cursor_position),
                merge_key,
            )
        else:
            super().mouseMoveEvent(event)
            hovered_target, cursor_shapes = self._find_hovered_target(), Qt.CursorShape
            if hovered_target and hovered_target.mark.drag_handle:
                self.viewport().setCursor(
                    cursor_shapes.SizeHorCursor
                    if hovered_target.is_dragged_horizontally
                    else cursor_shapes.SizeVerCursor
                )
            else:
                self.viewport().unsetCursor()
            is_inside = self.plot_rect.contains(cursor_position)
            self.hover_changed.emit(
                create_scales(self.chart, self.plot_rect)[0].to_value(cursor_position.x())
                if is_inside
                else None
            )
        self._marks_item.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._active_drag:
            self._active_drag = None
            self.set_chart(self._unzoomed_chart)
        elif event.button() != Qt.MouseButton.RightButton:
            super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_zoom()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._cursor_position = None
        self.hover_changed.emit(None)
        self._marks_item.update()
