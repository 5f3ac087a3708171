"""Layout and rendering of charts as one figure, with a shared legend and caption."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from csb_engine.reporting.charts.abbreviation import abbreviate_names
from csb_engine.reporting.charts.model import FIGURE_FORMATS, Chart, ScatterMark
from csb_engine.reporting.charts.palette import LIGHT_PALETTE
from csb_engine.reporting.figures.axes_renderer import draw_chart, finalise_chart, set_ticks
from csb_engine.reporting.figures.figure_options import collect_chart_labels
from csb_engine.reporting.figures.page_size import (
    MAX_LEGEND_ENTRIES,
    PageSize,
    compute_grid_shape,
    count_legend_columns,
    merge_captions,
    wrap_caption,
)
from csb_engine.reporting.figures.style import FONT_SIZE_POINTS, StyledFigure, use_figure_style
from csb_engine.utils.validation import make_constraint_error

_DATELESS_METADATA = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def _collect_text(charts: Sequence[Chart]) -> str:
    """Return all text of ``charts`` that can come from the user, for font selection."""
    scatter_marks = [
        mark for chart in charts for mark in chart.marks if isinstance(mark, ScatterMark)
    ]
    names = [name for mark in scatter_marks for name in mark.point_names]
    return "".join([*collect_chart_labels(charts), *names, *(chart.caption for chart in charts)])


def _add_footer(
    figure: Figure, charts: Sequence[Chart], legend_entries: dict[str, tuple[Artist, ...]]
) -> float:
    """Add the legend above the caption, and return the fraction of the height that they take."""
    width, height = (72 * side for side in figure.get_size_inches())
    caption = merge_captions(charts)
    if len(legend_entries) > MAX_LEGEND_ENTRIES:
        caption += f"The legend lists {MAX_LEGEND_ENTRIES} of {len(legend_entries)}."
    lines = wrap_caption(caption, width)
    footer_fraction = (len(lines) * 8.5 + 2) / height
    figure.text(
        0.5,
        3 / height,
        "\n".join(lines),
        size=FONT_SIZE_POINTS - 1.5,
        color=LIGHT_PALETTE.muted,
        ha="center",
        va="bottom",
    )
    if labels := list(legend_entries)[:MAX_LEGEND_ENTRIES]:
        texts = list(abbreviate_names(tuple(labels), int(width / 5)))
        handles: list[Any] = [
            legend_entries[label] for label in labels
        ]  # Each is a line and its marker.
        legend = figure.legend(
            handles,
            [" "] * len(labels),
            loc="lower center",
            bbox_to_anchor=(0.5, footer_fraction),
            ncols=count_legend_columns(texts, width),
            fontsize=FONT_SIZE_POINTS - 1,
            handlelength=2.6,
            handletextpad=0.4,
            columnspacing=1.0,
            labelspacing=0.25,
            borderpad=0.15,
            borderaxespad=0,
        )
        # Set afterwards, because a legend drops labels that start with an underscore.
        for text_artist, text in zip(legend.get_texts(), texts, strict=True):
            text_artist.set_text(text)
        footer_fraction += legend.get_window_extent().height / figure.bbox.height
    return min(float(footer_fraction), 0.7)


def draw_figure(charts: Sequence[Chart], page: PageSize | None = None) -> Figure:
    """Return a figure of ``charts`` in a grid, above one legend and their captions."""
    page = page or PageSize.from_charts(charts)
    row_count, column_count = compute_grid_shape(len(charts), page.width)
    width, height = 72 * page.size_inches[0] / column_count, 72 * page.size_inches[1] / row_count
    with use_figure_style(figure_text := _collect_text(charts)):
        figure = StyledFigure(page.size_inches, page.dpi, facecolor="white")
        figure.text_content = figure_text
        FigureCanvasAgg(figure)
        # The last chart spans the rest of its row.
        end_cells = [*range(1, len(charts)), row_count * column_count]
        grid = [
            figure.add_subplot(row_count, column_count, (start_cell, end_cell))
            for start_cell, end_cell in enumerate(end_cells, 1)
        ]
        legend_entries: dict[str, tuple[Artist, ...]] = {}
        for axes, chart in zip(grid, charts, strict=True):
            legend_entries |= draw_chart(axes, chart, width)
            set_ticks(axes, chart, width - 55, height - 70, width)
        footer_fraction = _add_footer(figure, charts, legend_entries)
        layout = ConstrainedLayoutEngine(rect=(0, footer_fraction, 1, 1 - footer_fraction))
        layout.execute(figure)
        # The axes' size and the number of ticks depend on each other, so lay out a second time.
        sizes = [np.array(axes.bbox.size) * 72 / page.dpi for axes in grid]
        ticks_changed = [
            set_ticks(axes, chart, size[0], size[1], width)
            for axes, chart, size in zip(grid, charts, sizes, strict=True)
        ]
        if any(ticks_changed):
            layout.execute(figure)
        for axes, chart, end_cell in zip(grid, charts, end_cells, strict=True):
            right_edge = ((end_cell - 1) % column_count + 1) * width - 3
            finalise_chart(axes, chart, right_edge * page.dpi / 72, page.dpi)
    return figure


def render_figure(charts: Sequence[Chart], file_format: str, page: PageSize | None = None) -> bytes:
    if file_format not in FIGURE_FORMATS:
        raise make_constraint_error("figures", f"one of {', '.join(FIGURE_FORMATS)}", file_format)
    stream = io.BytesIO()
    draw_figure(charts, page).savefig(
        stream, format=file_format, metadata=_DATELESS_METADATA[file_format]
    )
    return stream.getvalue()
