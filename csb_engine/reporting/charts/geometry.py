"""Axis ranges and coordinate arrays for chart marks."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from csb_engine.reporting.charts.model import AxisRange, ChartAxis, LineMark
from csb_engine.utils.array_types import FloatArray


def to_singleton_array(value: float) -> FloatArray:
    return np.array([value], float)


def compute_axis_range(
    *values: FloatArray | float, log_scale: bool = False, margin: float = 0.06
) -> AxisRange:
    """Return a range that contains ``values``, extended at each end by ``margin`` of its span.

    Non-finite values are ignored, and so are non-positive ones with ``log_scale``.
    """
    flat_values = np.concatenate([np.ravel(part) for part in values]) if values else np.empty(0)
    flat_values = flat_values[np.isfinite(flat_values) & (flat_values > 0 if log_scale else True)]
    if not len(flat_values):
        return (0.1, 10.0) if log_scale else (0.0, 1.0)
    low, high = float(flat_values.min()), float(flat_values.max())
    if log_scale:
        low, high = math.log10(low), math.log10(high)
    # Values that differ only by rounding get the range of a single value.
    span = high - low if high - low > 1e-9 * abs(high) else (1 if log_scale else abs(high) or 1)
    low, high = low - margin * span, high + margin * span
    return (10**low, 10**high) if log_scale else (low, high)


def round_range_outwards(axis_range: AxisRange, log_scale: bool) -> AxisRange:
    """Return ``axis_range`` widened to round limits, which rarely change as a curve grows."""
    low, high = map(math.log10, axis_range) if log_scale else axis_range
    step = 10.0 ** math.floor(math.log10(high - low))
    step /= 2 if high - low > 4 * step else 5
    low, high = math.floor(low / step) * step, math.ceil(high / step) * step
    return (10**low, 10**high) if log_scale else (low, high)


def make_line_segments(
    *endpoints: tuple[FloatArray | float, FloatArray | float],
) -> tuple[FloatArray, FloatArray]:
    """Return NaN-separated x and y for a ``LineMark`` of segments through ``endpoints``.

    Each endpoint is an (x, y) pair, of scalars or of arrays with one element for each segment.
    """
    columns = np.broadcast_arrays(*(value for endpoint in endpoints for value in endpoint), np.nan)
    x, y = (np.column_stack([*columns[axis:-1:2], columns[-1]]).ravel() for axis in (0, 1))
    return x, y


def downsample_lines(lines: list[LineMark], axis: ChartAxis, resolution: int) -> list[LineMark]:
    """Return ``lines``, which share one ascending x, averaged into about ``resolution`` bins."""
    if not lines or len(x := lines[0].x) < 3:
        return lines
    # The bins depend only on the axis, so a growing line does not flicker. Endpoints stay exact.
    edges = (np.geomspace if axis.log_scale else np.linspace)(*axis.range, resolution + 1)
    starts = np.unique(np.append(np.searchsorted(x[:-1], edges), [0, 1, len(x) - 1]))
    counts = np.diff(starts, append=len(x))

    def average_bins(values: FloatArray) -> FloatArray:
        return np.asarray(np.add.reduceat(values, starts) / counts)

    x = average_bins(x)
    return [
        replace(
            line,
            x=x,
            y=average_bins(line.y),
            band=line.band and (average_bins(line.band[0]), average_bins(line.band[1])),
        )
        for line in lines
    ]
