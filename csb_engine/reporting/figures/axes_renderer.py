"""Drawing of one chart on matplotlib axes."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from csb_engine.reporting.charts.label_layout import (
    collect_point_labels,
    find_leader_end,
    position_point_labels,
    position_reference_label,
)
from csb_engine.reporting.charts.model import (
    BAND_OPACITY,
    LABEL_BACKGROUND_OPACITY,
    Chart,
    ChartMark,
    HeatmapMark,
    LineMark,
    RectangleMark,
    ReferenceLine,
    ScatterMark,
)
from csb_engine.reporting.charts.palette import (
    LIGHT_PALETTE,
    get_print_dash_pattern,
    get_series_shape,
)
from csb_engine.reporting.charts.ticks import compute_horizontal_ticks, compute_ticks
from csb_engine.reporting.figures.style import FONT_FAMILY, FONT_SIZE_POINTS

_MARKER_SYMBOLS = {
    "circle": "o",
    "ring": "o",
    "diamond": "D",
    "tick": "|",
    "star": "*",
    "left": "<",
    "right": ">",
    "square": "s",
    "up": "^",
    "down": "v",
}
_MAX_WRAPPED_ROWS = 6
_MARKERS_PER_LINE = 4
_MARKER_SCALES = {"diamond": 0.5, "square": 0.58, "star": 0.85}
_LABEL_BACKGROUND = {"facecolor": "white", "alpha": LABEL_BACKGROUND_OPACITY, "lw": 0, "pad": 0.3}


def _draw_mark(axes: Axes, chart: Chart, mark: ChartMark) -> Artist | None:
    """Draw ``mark``, and return its legend handle, or None if it has none."""
    colour = LIGHT_PALETTE.resolve_colour(mark.colour)
    match mark:
        case LineMark():
            if mark.band:
                lower = (
                    np.maximum(mark.band[0], chart.y.range[0] / 2)
                    if chart.y.log_scale
                    else mark.band[0]
                )
                axes.fill_between(
                    mark.x, lower, mark.band[1], color=colour, alpha=BAND_OPACITY, lw=0
                )
            (line,) = axes.plot(mark.x, mark.y, color=colour, lw=1.1 * mark.width, zorder=2.2)
            if mark.is_series and isinstance(mark.colour, int):
                line.set_linestyle((0, get_print_dash_pattern(mark.colour)))
            else:
                line.set_linestyle(
                    (0, LIGHT_PALETTE.get_dash_pattern(mark.colour, mark.dash_variant))
                )
            line.set_alpha(mark.opacity)
            return line
        case ScatterMark():
            return axes.plot(
                mark.x,
                mark.y,
                _MARKER_SYMBOLS[mark.shape],
                color=colour,
                markersize=mark.size * _MARKER_SCALES.get(mark.shape, 0.66),
                markerfacecolor="none" if mark.is_outline_only or mark.is_series else colour,
                markeredgewidth=1.2 if mark.is_outline_only else 0.8 if mark.is_series else 0,
                alpha=mark.opacity,
                zorder=2.4,
            )[0]
        case ReferenceLine() if chart.is_line_visible(mark):
            (axes.axvline if mark.vertical else axes.axhline)(
                mark.value, color=colour, lw=0.8, ls=(0, (4, 3)), zorder=2.3
            )
        case RectangleMark():
            corners = [
                (mark.left, mark.bottom),
                (mark.right, mark.bottom),
                (mark.right, mark.top),
                (mark.left, mark.top),
            ]
            shapes = list(np.transpose(corners, (2, 0, 1)))
            axes.add_collection(PolyCollection(shapes, color=colour, alpha=mark.opacity, lw=0))
            return Patch(color=colour, alpha=mark.opacity, lw=0)
        case HeatmapMark():
            image = np.dstack(
                [*(np.full_like(mark.intensities, part) for part in to_rgb(colour)), mark.opacities]
            )
            extent = (*mark.x_range, -0.5, len(mark.intensities) - 0.5)
            axes.imshow(
                image,
                aspect="auto",
                origin="lower",
                extent=extent,
                interpolation="nearest",
                zorder=2,
            )
    return None


def _build_series_markers(chart: Chart) -> list[ScatterMark]:
    """Return a few markers along each series, staggered so that coincident lines stay visible."""
    scatter_colours = {mark.colour for mark in chart.marks if isinstance(mark, ScatterMark)}
    lines = [
        mark
        for mark in chart.marks
        if isinstance(mark, LineMark) and mark.is_series and mark.colour not in scatter_colours
    ]
    markers = []
    for index, line in enumerate(lines):
        if not isinstance(line.colour, int) or not len(line.x):
            continue
        x_limits = np.clip([line.x[0], line.x[-1]], *chart.x.range)
        fractions = (np.arange(_MARKERS_PER_LINE) + (index + 0.5) / len(lines)) / _MARKERS_PER_LINE
        if chart.x.log_scale:
            x = x_limits[0] * (x_limits[1] / x_limits[0]) ** fractions
        else:
            x = x_limits[0] + (x_limits[1] - x_limits[0]) * fractions
        y, shape = np.interp(x, line.x, line.y), get_series_shape(line.colour)
        markers.append(ScatterMark(x, y, line.colour, line.label, shape, 6, is_series=True))
    return markers


def set_ticks(axes: Axes, chart: Chart, width: float, height: float, panel_width: float) -> bool:
    """Set ticks for ``width`` and ``height`` in points, and return whether they changed."""
    max_label_length = int(panel_width * 0.36 / (0.56 * FONT_SIZE_POINTS))
    wrap_labels = len(chart.y.category_names) <= _MAX_WRAPPED_ROWS
    y_ticks = compute_ticks(
        chart.y,
        height / (0.85 * FONT_SIZE_POINTS if chart.y.category_names else 20),
        max_label_length,
        wrap_labels,
    )
    changed = False
    for mpl_axis, axis_ticks in (
        (axes.xaxis, compute_horizontal_ticks(chart.x, width, 0.64 * FONT_SIZE_POINTS)),
        (axes.yaxis, y_ticks),
    ):
        if (
            list(mpl_axis.get_ticklocs()) != [value for value, _ in axis_ticks]
            or mpl_axis.isDefault_majloc
        ):
            mpl_axis.set_ticks([value for value, _ in axis_ticks], [text for _, text in axis_ticks])
            changed = True
    for secondary_axis in axes.child_axes:
        notes = [chart.row_annotations[int(row)] for row, _ in y_ticks]
        secondary_axis.set_yticks([row for row, _ in y_ticks], notes, fontsize=FONT_SIZE_POINTS - 1)
    axes.set(xlim=chart.x.range, ylim=chart.y.range)
    return changed


def draw_chart(axes: Axes, chart: Chart, panel_width: float) -> dict[str, tuple[Artist, ...]]:
    """Draw everything but the ticks and the labels, and return the legend handles by label."""
    axes.set_title(chart.title, family=FONT_FAMILY)
    if not chart.marks:
        axes.set_axis_off()
        axes.text(
            0.5,
            0.5,
            textwrap.fill(chart.placeholder_text, int(panel_width / 6)),
            ha="center",
            va="center",
        )
        return {}
    # Set the limits first: otherwise matplotlib autoscales, which fails for zeros on a log axis.
    axes.set(xlim=chart.x.range, ylim=chart.y.range)
    entries: dict[str, tuple[Artist, ...]] = {}
    for mark in (*chart.marks, *_build_series_markers(chart)):
        artist = _draw_mark(axes, chart, mark)
        if artist and not isinstance(mark, ReferenceLine | HeatmapMark) and mark.label:
            entries[mark.label] = (*entries.get(mark.label, ()), artist)
    axes.set(
        xscale="log" if chart.x.log_scale else "linear",
        yscale="log" if chart.y.log_scale else "linear",
    )
    for axis, mpl_axis in ((chart.x, axes.xaxis), (chart.y, axes.yaxis)):
        mpl_axis.set_label_text(axis.title)
        mpl_axis.grid(not axis.category_names)
        size = FONT_SIZE_POINTS - (len(axis.category_names) > _MAX_WRAPPED_ROWS)
        mpl_axis.set_tick_params(width=0.6, length=2.5, color=LIGHT_PALETTE.muted, labelsize=size)
    axes.minorticks_off()
    if chart.row_annotations:
        secondary_axis = axes.secondary_yaxis("right", ylabel=chart.row_annotations_title)
        secondary_axis.tick_params(length=0)
        secondary_axis.spines[:].set_visible(False)
    return entries


def _draw_reference_label(axes: Axes, reference_line: ReferenceLine) -> None:
    label = axes.annotate(
        reference_line.label,
        (reference_line.value, 0) if reference_line.vertical else (0, reference_line.value),
        (0, 0),
        ("data", "axes fraction") if reference_line.vertical else ("axes fraction", "data"),
        "offset points",
        bbox=_LABEL_BACKGROUND,
        color=LIGHT_PALETTE.resolve_colour(reference_line.colour),
        fontsize=FONT_SIZE_POINTS - 1,
        in_layout=False,
    )
    extent = label.get_window_extent()
    available_space = (
        axes.bbox.x1 - extent.x0 if reference_line.vertical else axes.bbox.y1 - extent.y0
    )
    is_right, is_above = position_reference_label(
        reference_line, available_space, extent.width, extent.height
    )
    if reference_line.vertical:
        label.xy = (reference_line.value, 0 if is_above else 1)
        label.set(position=(3 if is_right else -3, 9 if is_above else -1), va="top")
        label.set(ha="left" if is_right else "right")
    else:
        label.set(position=(4, 3 if is_above else -3), va="bottom" if is_above else "top")


def finalise_chart(axes: Axes, chart: Chart, right_edge: float, dpi: float) -> None:
    """Keep the title left of ``right_edge`` and draw the labels, which need the final layout."""
    title = axes.set_title(chart.title, family=FONT_FAMILY)
    if (overflow := title.get_window_extent().x1 - right_edge) > 0:
        title.set_x(-overflow / axes.bbox.width)
    for mark in chart.marks:
        if isinstance(mark, ReferenceLine) and chart.is_line_visible(mark):
            _draw_reference_label(axes, mark)
    if not (point_labels := collect_point_labels(chart)):
        return
    style: dict[str, Any] = {
        "size": FONT_SIZE_POINTS - 1.5,
        "bbox": _LABEL_BACKGROUND,
        "va": "bottom",
    }
    texts = [
        axes.text(
            0, 0, label.text, color=LIGHT_PALETTE.resolve_colour(label.colour), zorder=2.35, **style
        )
        for label in point_labels
    ]
    points = axes.transData.transform(
        [(point_label.x, point_label.y) for point_label in point_labels]
    )
    sizes = (text.get_window_extent().size for text in texts)
    requested_boxes = [(x, y, w, h) for (x, y), (w, h) in zip(points, sizes, strict=True)]
    left, bottom, right, top = axes.bbox.extents
    gap = dpi / 12
    corners = position_point_labels(point_labels, requested_boxes, gap, (left, bottom, right, top))
    for box, corner in zip(requested_boxes, corners, strict=True):
        if corner and (leader_end := find_leader_end(box, corner, gap)):
            x, y = axes.transData.inverted().transform([box[:2], leader_end]).T
            axes.plot(x, y, ":", color=LIGHT_PALETTE.muted, linewidth=0.6, zorder=2.3)
    for text, corner in zip(texts, corners, strict=True):
        text.set(visible=corner is not None, in_layout=False)
        text.set_position(tuple(axes.transData.inverted().transform(corner or (left, bottom))))
