"""Painting of a chart's marks in pixel coordinates."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from pyqtgraph import functions
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPen, QPixmap, QPolygonF

from csb_engine.reporting.charts.label_layout import (
    PointLabel,
    collect_point_labels,
    find_leader_end,
    position_point_labels,
    position_reference_label,
)
from csb_engine.reporting.charts.model import (
    BAND_OPACITY,
    FAINT_OPACITY,
    LABEL_BACKGROUND_OPACITY,
    Chart,
    ChartMark,
    ColourKey,
    HeatmapMark,
    LineMark,
    RectangleMark,
    ReferenceLine,
    ScatterMark,
)
from csb_engine.reporting.charts.palette import ChartPalette
from csb_engine.utils.array_types import FloatArray
from csb_gui.desktop.theme import apply_opacity
from csb_gui.plots.scale import create_scales

_LABEL_GAP_PX = 9
# Qt strokes a wide antialiased line dozens of times slower than a hairline (a pen of width 0), so
# a line of many points is drawn as several offset hairlines.
_HAIRLINE_OFFSETS = ((-0.35, -0.35), (0.4, -0.1), (0.0, 0.45))
_MIN_HAIRLINE_POINTS = 40
_MAX_HAIRLINE_SCALE = 1.6  # at a larger scale, hairlines are too thin and visibly separate
_MAX_MULTI_HAIRLINE_MARKS = 24  # a chart with more marks uses one hairline per line
_MAX_LEGEND_SYMBOL_PX = 12  # a larger marker would overlap the adjacent line of the legend
_MARKER_OUTLINES = {
    "star": np.exp(1j * (np.arange(10) * np.pi / 5 - np.pi / 2)) * np.tile([0.55, 0.23], 5),
    "diamond": np.array([0.6, 0.6j, -0.6, -0.6j]),
    "right": np.array([0.5, -0.5 + 0.5j, -0.5 - 0.5j]),
    "left": np.array([-0.5, 0.5 + 0.5j, 0.5 - 0.5j]),
    "up": np.array([-0.55j, 0.55 + 0.45j, -0.55 + 0.45j]),
    "down": np.array([0.55j, 0.55 - 0.45j, -0.55 - 0.45j]),
    "square": 0.44 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]),
}
_ANTIALIASING = QPainter.RenderHint.Antialiasing


def _create_polygon(x: FloatArray, y: FloatArray) -> QPolygonF:
    polygon: QPolygonF = functions.create_qpolygonf(len(x))
    points = functions.ndarray_from_qpolygonf(polygon)
    points[:, 0], points[:, 1] = x, y
    return polygon


def _create_pen(colour: QColor, width: float, dashes: tuple[float, ...] = ()) -> QPen:
    pen = QPen(colour, width, c=Qt.PenCapStyle.FlatCap)
    if dashes:
        pen.setDashPattern(list(dashes))
    return pen


def paint_markers(
    painter: QPainter, scatter: ScatterMark, x: FloatArray, y: FloatArray, colours: ChartPalette
) -> None:
    is_finite = np.isfinite(x) & np.isfinite(y)
    colour, size = (
        apply_opacity(colours.resolve_colour(scatter.colour), scatter.opacity),
        scatter.size,
    )
    painter.setRenderHint(_ANTIALIASING)
    painter.setPen(_create_pen(colour, 2) if scatter.is_outline_only else Qt.PenStyle.NoPen)
    painter.setBrush(Qt.BrushStyle.NoBrush if scatter.is_outline_only else colour)
    for x_pixel, y_pixel in zip(x[is_finite].tolist(), y[is_finite].tolist(), strict=True):
        if scatter.shape == "tick":
            painter.drawLine(QLineF(x_pixel, y_pixel - size / 2, x_pixel, y_pixel + size / 2))
        elif scatter.shape in ("circle", "ring"):
            painter.drawEllipse(QPointF(x_pixel, y_pixel), size / 2, size / 2)
        else:
            outline = size * _MARKER_OUTLINES[scatter.shape]
            painter.drawPolygon(_create_polygon(x_pixel + outline.real, y_pixel + outline.imag))


def paint_legend_symbol(
    painter: QPainter, mark: ChartMark, centre: QPointF, colours: ChartPalette
) -> None:
    """Paint the legend symbol of ``mark`` at ``centre``."""
    colour = colours.resolve_colour(mark.colour)
    painter.setRenderHint(_ANTIALIASING)
    if isinstance(mark, ScatterMark):
        symbol = replace(mark, size=min(mark.size, _MAX_LEGEND_SYMBOL_PX))
        paint_markers(painter, symbol, np.array([centre.x()]), np.array([centre.y()]), colours)
    elif isinstance(mark, RectangleMark):
        painter.fillRect(
            QRectF(centre.x() - 6, centre.y() - 5, 12, 10), apply_opacity(colour, 2 * mark.opacity)
        )
    else:
        painter.setPen(_create_pen(QColor(colour), 2.5))
        painter.drawLine(centre - QPointF(7, 0), centre + QPointF(7, 0))


def create_swatch(
    colour: ColourKey, colours: ChartPalette, is_faint: bool = False, dash_variant: int = 0
) -> QIcon:
    """Return an icon of a line in ``colour`` and its dash pattern, for lists and tables."""
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        dashes = tuple(length / 2.5 for length in colours.get_dash_pattern(colour, dash_variant))
        painter.setPen(
            _create_pen(
                apply_opacity(colours.resolve_colour(colour), FAINT_OPACITY if is_faint else 1),
                12,
                dashes,
            )
        )
        painter.drawLine(0, 24, 48, 24)
    return QIcon(pixmap)


class ChartPainter:
    """A painter of one chart within ``plot_rect``."""

    def __init__(
        self, painter: QPainter, chart: Chart, plot_rect: QRectF, colours: ChartPalette
    ) -> None:
        self.painter, self.chart, self.plot_rect, self.colours = painter, chart, plot_rect, colours
        self.x_scale, self.y_scale = create_scales(chart, plot_rect)

    def paint_grid(self, x_values: list[float], y_values: list[float]) -> None:
        plot_rect = self.plot_rect
        self.painter.setRenderHint(_ANTIALIASING, False)
        self.painter.setPen(QPen(QColor(self.colours.grid), 0))
        lines = [
            QLineF(x, plot_rect.top(), x, plot_rect.bottom())
            for x in self.x_scale.to_pixels(np.array(x_values)).tolist()
        ]
        lines += [
            QLineF(plot_rect.left(), y, plot_rect.right(), y)
            for y in self.y_scale.to_pixels(np.array(y_values)).tolist()
        ]
        if lines:
            self.painter.drawLines(lines)

    def paint_marks(self) -> None:
        for mark in self.chart.marks:
            if isinstance(mark, LineMark) and mark.band and len(mark.x) > 1:
                self._paint_band(mark, *mark.band)
        for mark in self.chart.marks:
            match mark:
                case LineMark():
                    self._paint_line(mark)
                case ScatterMark():
                    x, y = self.x_scale.to_pixels(mark.x), self.y_scale.to_pixels(mark.y)
                    paint_markers(self.painter, mark, x, y, self.colours)
                case ReferenceLine() if self.chart.is_line_visible(mark):
                    self.paint_reference_line(mark)
                case RectangleMark():
                    self._paint_rectangles(mark)
                case HeatmapMark():
                    self._paint_heatmap(mark)
        if point_labels := collect_point_labels(self.chart):
            self._paint_point_labels(point_labels)

    def _paint_band(self, line: LineMark, low: FloatArray, high: FloatArray) -> None:
        x = self.x_scale.to_pixels(line.x)
        y = self.y_scale.to_pixels(np.concatenate([low, high[::-1]]))
        self.painter.setRenderHint(_ANTIALIASING, False)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(apply_opacity(self.colours.resolve_colour(line.colour), BAND_OPACITY))
        self.painter.drawPolygon(_create_polygon(np.concatenate([x, x[::-1]]), y))

    def _paint_line(self, line: LineMark) -> None:
        if len(line.x) < 2:
            return
        painter, x, y = self.painter, self.x_scale.to_pixels(line.x), self.y_scale.to_pixels(line.y)
        colour = apply_opacity(self.colours.resolve_colour(line.colour), line.opacity)
        dashes, is_finite = (
            self.colours.get_dash_pattern(line.colour, line.dash_variant),
            np.isfinite(x + y),
        )
        painter.setRenderHint(_ANTIALIASING)
        if not is_finite.all():
            is_segment_finite = is_finite[:-1] & is_finite[1:]
            segments = np.column_stack([x[:-1], y[:-1], x[1:], y[1:]])[is_segment_finite].tolist()
            painter.setPen(_create_pen(colour, 1.5 * line.width))
            if segments:
                painter.drawLines([QLineF(*segment) for segment in segments])
        elif len(x) < _MIN_HAIRLINE_POINTS or painter.transform().m11() > _MAX_HAIRLINE_SCALE:
            painter.setPen(_create_pen(colour, 1.7 * line.width, dashes))
            painter.drawPolyline(_create_polygon(x, y))
        else:
            polygon = _create_polygon(x, y)
            painter.setPen(_create_pen(colour, 0, tuple(1.7 * length for length in dashes)))
            has_many_marks = len(self.chart.marks) > _MAX_MULTI_HAIRLINE_MARKS
            hairline_offsets = _HAIRLINE_OFFSETS[1:] if line.is_faint else _HAIRLINE_OFFSETS
            for x_offset, y_offset in ((0, 0),) if has_many_marks else hairline_offsets:
                painter.drawPolyline(polygon.translated(x_offset, y_offset))

    def paint_reference_line(self, reference_line: ReferenceLine) -> None:
        painter, plot_rect = self.painter, self.plot_rect
        pixel = float(
            (self.x_scale if reference_line.vertical else self.y_scale).to_pixels(
                reference_line.value
            )
        )
        label_rect = QRectF(painter.fontMetrics().boundingRect(reference_line.label)).adjusted(
            -3, 0, 3, 0
        )
        available_space = (
            plot_rect.right() - pixel if reference_line.vertical else pixel - plot_rect.top()
        )
        is_right, is_above = position_reference_label(
            reference_line, available_space, label_rect.width(), label_rect.height()
        )
        if reference_line.vertical:
            line = QLineF(pixel, plot_rect.top(), pixel, plot_rect.bottom())
            left = pixel + 2 if is_right else max(plot_rect.left(), pixel - label_rect.width() - 2)
            label_rect.moveTo(
                left, plot_rect.bottom() - label_rect.height() if is_above else plot_rect.top()
            )
        else:
            line = QLineF(plot_rect.left(), pixel, plot_rect.right(), pixel)
            label_rect.moveTo(
                plot_rect.left() + 3, pixel - label_rect.height() - 1 if is_above else pixel + 2
            )
        painter.setRenderHint(_ANTIALIASING, False)
        painter.setPen(
            _create_pen(QColor(self.colours.resolve_colour(reference_line.colour)), 1, (5, 4))
        )
        painter.drawLine(line)
        painter.fillRect(
            label_rect, apply_opacity(self.colours.background, LABEL_BACKGROUND_OPACITY)
        )
        painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, reference_line.label)

    def _paint_rectangles(self, rectangles: RectangleMark) -> None:
        left, right = (
            self.x_scale.to_pixels(rectangles.left),
            self.x_scale.to_pixels(rectangles.right),
        )
        top, bottom = (
            self.y_scale.to_pixels(rectangles.top),
            self.y_scale.to_pixels(rectangles.bottom),
        )
        self.painter.setRenderHint(_ANTIALIASING, False)
        for rect in np.column_stack([left, top, right - left, bottom - top]).tolist():
            self.painter.fillRect(
                QRectF(*rect),
                apply_opacity(self.colours.resolve_colour(rectangles.colour), rectangles.opacity),
            )

    def _paint_heatmap(self, heatmap: HeatmapMark) -> None:
        row_count, column_count = heatmap.intensities.shape
        colour = QColor(self.colours.resolve_colour(heatmap.colour)).rgb() & 0xFFFFFF
        pixels = np.ascontiguousarray(
            (255 * heatmap.opacities[::-1]).astype(np.uint32) << 24 | colour
        )
        image = QImage(pixels.data, column_count, row_count, QImage.Format.Format_ARGB32)
        left, right = self.x_scale.to_pixels(np.array(heatmap.x_range))
        top, bottom = self.y_scale.to_pixels(np.array([row_count - 0.5, -0.5]))
        self.painter.setRenderHint(_ANTIALIASING, False)
        self.painter.drawImage(QRectF(left, top, right - left, bottom - top), image)

    def _paint_point_labels(self, point_labels: list[PointLabel]) -> None:
        painter, font_metrics, plot_rect = self.painter, self.painter.fontMetrics(), self.plot_rect
        x = self.x_scale.to_pixels(
            np.array([point_label.x for point_label in point_labels])
        ).tolist()
        y = self.y_scale.to_pixels(
            np.array([point_label.y for point_label in point_labels])
        ).tolist()
        widths, height = (
            [font_metrics.horizontalAdvance(label.text) for label in point_labels],
            font_metrics.ascent(),
        )
        requested_rects = [
            (label_x, label_y, width, height)
            for label_x, label_y, width in zip(x, y, widths, strict=True)
        ]
        # Reserve the top text line for the threshold's label.
        bounds = (
            plot_rect.left(),
            plot_rect.top() + font_metrics.height(),
            plot_rect.right(),
            plot_rect.bottom(),
        )
        corners = position_point_labels(point_labels, requested_rects, _LABEL_GAP_PX, bounds)
        painter.setPen(QPen(QColor(self.colours.muted), 1, Qt.PenStyle.DotLine))
        for rect, corner in zip(requested_rects, corners, strict=True):
            if corner and (leader_end := find_leader_end(rect, corner, _LABEL_GAP_PX)):
                painter.drawLine(QPointF(*rect[:2]), QPointF(*leader_end))
        for point_label, width, corner in zip(point_labels, widths, corners, strict=True):
            if corner:
                background_colour = apply_opacity(self.colours.background, LABEL_BACKGROUND_OPACITY)
                painter.fillRect(QRectF(*corner, width, height), background_colour)
                painter.setPen(QColor(self.colours.resolve_colour(point_label.colour)))
                painter.drawText(QPointF(corner[0], corner[1] + height - 1), point_label.text)

    def paint_message(self, text: str) -> None:
        self.painter.setPen(QColor(self.colours.muted))
        flags = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value
        rect = self.plot_rect.adjusted(16, 0, -16, 0)
        if self.painter.boundingRect(rect, flags, text).height() > rect.height():
            text = text.rpartition("\n")[2]  # the last paragraph is the instruction
        self.painter.drawText(rect, flags, text)

    def choose_readout_y(self, x: float) -> float:
        """Return the y pixel of the edge, top or bottom, further from the lines at ``x``."""
        lines = [mark for mark in self.chart.marks if isinstance(mark, LineMark) and len(mark.x)]
        heights = self.y_scale.to_pixels(np.array([np.interp(x, line.x, line.y) for line in lines]))
        top, bottom = self.plot_rect.top(), self.plot_rect.bottom()
        return top if not lines or heights.min() - top > bottom - heights.max() else bottom

    def paint_readout(self, anchor: QPointF, lines: list[tuple[ColourKey | None, str]]) -> None:
        """Paint ``lines`` in a box beside ``anchor``, truncated to the height of the plot."""
        painter, plot_rect, font_metrics = self.painter, self.plot_rect, self.painter.fontMetrics()
        line_height = font_metrics.height()
        max_lines = max(2, int((plot_rect.height() - 10) / line_height))
        if len(lines) > max_lines:
            lines = [*lines[: max_lines - 1], (None, f"and {len(lines) - max_lines + 1} more")]
        width = 12 + max(
            font_metrics.horizontalAdvance(text) + (0 if colour is None else 14)
            for colour, text in lines
        )
        rect = QRectF(anchor.x() + 10, anchor.y(), width, line_height * len(lines) + 6)
        if rect.right() > plot_rect.right():
            rect.moveLeft(max(plot_rect.left(), anchor.x() - 10 - width))
        rect.moveTop(
            max(plot_rect.top() + 1, min(rect.top(), plot_rect.bottom() - rect.height() - 1))
        )
        painter.setRenderHint(_ANTIALIASING)
        painter.setPen(QPen(apply_opacity(self.colours.muted, 0.5), 1))
        painter.setBrush(apply_opacity(self.colours.background, 0.92))
        painter.drawRoundedRect(rect, 3, 3)
        painter.setPen(QColor(self.colours.foreground))
        for line_index, (colour, text) in enumerate(lines):
            left, top = rect.left() + 6, rect.top() + 3 + line_index * line_height
            if colour is not None:
                painter.fillRect(
                    QRectF(left, top + line_height / 2 - 2, 9, 4),
                    QColor(self.colours.resolve_colour(colour)),
                )
                left += 14
            painter.drawText(QPointF(left, top + font_metrics.ascent()), text)
