"""Conversion between data values and pixel coordinates."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QRectF

from csb_engine.reporting.charts.model import Chart, ChartAxis
from csb_engine.utils.array_types import FloatArray

# Qt paints slowly or incorrectly with coordinates far outside the widget.
_MAX_COORDINATE_PX = 20_000.0


class AxisScale:
    """A mapping of ``axis.range`` onto the pixels from ``start_pixel`` to ``end_pixel``."""

    def __init__(self, axis: ChartAxis, start_pixel: float, end_pixel: float) -> None:
        self.axis, self._start_pixel = axis, start_pixel
        self.linear_range: list[float] = self.to_linear(np.array(axis.range)).tolist()
        self._pixels_per_unit = (end_pixel - start_pixel) / (
            self.linear_range[1] - self.linear_range[0] or 1
        )

    def to_linear(self, values: FloatArray | float) -> FloatArray:
        """Return ``values``, or on a logarithmic axis their log10, with 0 mapped to -300."""
        return np.asarray(
            np.log10(np.maximum(values, 1e-300)) if self.axis.log_scale else values, float
        )

    def to_pixels(self, values: FloatArray | float) -> FloatArray:
        pixels = (
            self.to_linear(values) - self.linear_range[0]
        ) * self._pixels_per_unit + self._start_pixel
        return np.asarray(np.minimum(np.maximum(pixels, -_MAX_COORDINATE_PX), _MAX_COORDINATE_PX))

    def to_value(self, pixel: float) -> float:
        linear_value = self.linear_range[0] + (pixel - self._start_pixel) / self._pixels_per_unit
        return 10**linear_value if self.axis.log_scale else linear_value


def create_scales(chart: Chart, plot_rect: QRectF) -> tuple[AxisScale, AxisScale]:
    return AxisScale(chart.x, plot_rect.left(), plot_rect.right()), AxisScale(
        chart.y, plot_rect.bottom(), plot_rect.top()
    )
