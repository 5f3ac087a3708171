"""Hit testing of chart marks, and conversion of a drag position to a value."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF

from csb_engine.reporting.charts.model import Chart, ReferenceLine, ScatterMark
from csb_gui.plots.scale import AxisScale

_HIT_RADIUS_PX = 7.0


@dataclass(frozen=True)
class HitTarget:
    """A named point of a scatter mark, or a draggable reference line."""

    mark: ScatterMark | ReferenceLine
    index: int = 0

    @property
    def name(self) -> str:
        return self.mark.point_names[self.index] if isinstance(self.mark, ScatterMark) else ""

    @property
    def is_dragged_horizontally(self) -> bool:
        return isinstance(self.mark, ReferenceLine) and self.mark.vertical


def find_target_at(
    chart: Chart, x_scale: AxisScale, y_scale: AxisScale, point: QPointF
) -> HitTarget | None:
    """Return the target within ``_HIT_RADIUS_PX`` of ``point``, or None.

    The nearest draggable point has priority, then the nearest other point, then a reference line.
    """
    candidates: list[tuple[float, HitTarget]] = []
    for mark in chart.marks:
        if isinstance(mark, ScatterMark) and mark.point_names:
            distances = np.hypot(
                x_scale.to_pixels(mark.x) - point.x(), y_scale.to_pixels(mark.y) - point.y()
            )
            index = int(np.nan_to_num(distances, nan=np.inf).argmin())
            if distances[index] <= _HIT_RADIUS_PX:
                priority_bonus = _HIT_RADIUS_PX if mark.drag_handle else 0
                candidates.append((distances[index] - priority_bonus, HitTarget(mark, index)))
        elif isinstance(mark, ReferenceLine) and mark.drag_handle:
            scale, pixel = (x_scale, point.x()) if mark.vertical else (y_scale, point.y())
            if abs(float(scale.to_pixels(mark.value)) - pixel) <= _HIT_RADIUS_PX - 2:
                candidates.append((_HIT_RADIUS_PX, HitTarget(mark)))
    return min(candidates, key=lambda pair: pair[0])[1] if candidates else None


def compute_drag_value(scale: AxisScale, pixel: float) -> float:
    """Return the data value at ``pixel``, rounded to the resolution of one pixel."""
    value = scale.to_value(pixel)
    value_per_pixel = abs(scale.to_value(pixel + 1) - value)
    return scale.axis.to_data_value(
        round(value, -math.floor(math.log10(value_per_pixel))) if value_per_pixel else value
    )
