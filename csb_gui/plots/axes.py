"""Layout of a plot's axes: ranges, ticks, titles and margins."""

from __future__ import annotations

import math

from PySide6.QtCore import QRectF
from PySide6.QtGui import QFont, QFontMetrics
from PySide6.QtWidgets import QGraphicsItem

from csb_engine.reporting.charts.model import Chart, ChartAxis
from csb_engine.reporting.charts.ticks import compute_horizontal_ticks, compute_ticks
from csb_gui.desktop.theme import ThemeManager
from csb_gui.plots.plot_layout import PlotLayout
from csb_gui.plots.scale import AxisScale, create_scales


class ChartAxes:
    """The axes of ``plot_layout``. The right axis shows a chart's row annotations.

    Each step of the layout is skipped while its inputs are unchanged.
    """

    def __init__(
        self, plot_layout: PlotLayout, theme: ThemeManager, font: QFont, show_row_names: bool
    ) -> None:
        self._plot_layout, self._theme, self._font = plot_layout, theme, font
        self._shows_row_names = show_row_names
        self._layout_cache: dict[str, object] = {}
        self.grid_values: dict[str, list[float]] = {side: [] for side in plot_layout.axes}
        for axis in plot_layout.axes.values():
            axis.setStyle(tickFont=font, tickLength=0, hideOverlappingLabels=False)
            axis.enableAutoSIPrefix(False)
            # An axis overlaps the plot area, so without a cache every frame redraws its text.
            axis.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)

    def apply_theme(self) -> None:
        colours = self._theme.colours
        for side, axis in self._plot_layout.axes.items():
            axis.setPen(colours.background if side == "right" else colours.grid)
            axis.setTextPen(colours.muted)
        self._layout_cache.clear()

    def update_layout(
        self, chart: Chart, plot_rect: QRectF, canvas_width: float, force: bool
    ) -> None:
        """Set the view range and the ticks from ``chart``; with ``force``, even if unchanged."""
        has_marks = bool(chart.marks)
        layout_key = chart.x, chart.y, chart.row_annotations, has_marks, plot_rect
        if self._layout_cache.get("chart") == layout_key and not force:
            return
        self._layout_cache["chart"] = layout_key
        x_scale, y_scale = create_scales(chart, plot_rect)
        ranges = [x_scale.linear_range, y_scale.linear_range]
        if ranges != self._plot_layout.view_box.viewRange():
            self._plot_layout.view_box.setRange(xRange=ranges[0], yRange=ranges[1], padding=0)
        font_metrics = QFontMetrics(self._font)
        row_height = font_metrics.ascent() if chart.y.category_names else 22
        max_tick_count = plot_rect.height() / row_height
        max_chars = max(12, int(canvas_width) // (19 if chart.row_annotations else 14))
        y_ticks = compute_ticks(
            chart.y, max_tick_count, max_chars, max_tick_count > 2.5 * len(chart.y.category_names)
        )
        annotation_ticks = (
            [(row, chart.row_annotations[int(row)]) for row, _ in y_ticks]
            if chart.row_annotations
            else []
        )
        x_ticks = compute_horizontal_ticks(
            chart.x, plot_rect.width(), font_metrics.horizontalAdvance("0")
        )
        annotation_scale = AxisScale(ChartAxis(chart.row_annotations_title, (0, 1)), 0, 1)
        self._update_axis("bottom", x_scale, x_ticks, has_marks)
        self._update_axis("left", y_scale, y_ticks if self._shows_row_names else [], has_marks)
        self._update_axis("right", annotation_scale, annotation_ticks, has_marks)

    def _update_axis(
        self, side: str, scale: AxisScale, ticks: list[tuple[float, str]], has_marks: bool
    ) -> None:
        axis, title = self._plot_layout.axes[side], scale.axis.title
        is_visible = has_marks and bool(ticks or title)
        has_grid = is_visible and not scale.axis.category_names
        self.grid_values[side] = [value for value, _ in ticks] if has_grid else []
        if self._layout_cache.get(side) == (ticks, title, scale.axis.log_scale, is_visible):
            return
        self._layout_cache[side] = ticks, title, scale.axis.log_scale, is_visible
        axis.setTicks([[(float(scale.to_linear(value)), text) for value, text in ticks]])
        font_metrics = QFontMetrics(self._font)
        lines = (line for _, text in ticks for line in text.splitlines())
        max_label_width = max(map(font_metrics.horizontalAdvance, lines), default=0)
        # Quantise a numeric axis's width and give it a minimum, so that the plot area does not
        # jitter as the values grow.
        if side != "bottom" and not scale.axis.category_names:
            max_label_width = max(
                font_metrics.horizontalAdvance("00,000"), math.ceil(max_label_width / 14) * 14
            )
        size = font_metrics.height() + 2 if side == "bottom" else max_label_width + 8
        if title:
            size += font_metrics.height()
        if self._layout_cache.get(f"{side} margin") != (size, title, is_visible):
            self._layout_cache[f"{side} margin"] = size, title, is_visible
            axis.label.setFont(self._font)
            axis.setLabel(title, color=self._theme.colours.muted)
            (axis.show if is_visible else axis.hide)()
            (axis.setHeight if side == "bottom" else axis.setWidth)(size)
