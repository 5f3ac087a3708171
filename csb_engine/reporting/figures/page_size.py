"""The size of an exported figure."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csb_engine.reporting.charts.model import Chart, HeatmapMark, ReferenceLine
from csb_engine.utils.errors import InputError
from csb_engine.utils.validation import make_constraint_error

ONE_COLUMN_WIDTH_CM, TWO_COLUMN_WIDTH_CM = 8.9, 18.3
MAX_LEGEND_ENTRIES = 40
_MAX_PIXELS = 10**8
_MIN_PANEL_WIDTH_CM = 7.5


def compute_grid_shape(chart_count: int, width: float) -> tuple[int, int]:
    """Return the row and column counts for ``chart_count`` charts on a page of ``width`` cm."""
    column_count = max(
        1, min(2 if chart_count == 4 else chart_count, int(width / _MIN_PANEL_WIDTH_CM))
    )
    return math.ceil(chart_count / column_count), column_count


def count_legend_columns(labels: Sequence[str], width_points: float) -> int:
    """Return the most columns that fit ``width_points``, each as wide as its longest label."""
    widths = np.array([3.9 * len(label) + 28 for label in labels])
    for column_count in range(min(len(labels), int(width_points / 28)), 1, -1):
        if sum(part.max() for part in np.array_split(widths, column_count)) <= width_points:
            return column_count
    return 1


def merge_captions(charts: Sequence[Chart]) -> str:
    """Return the captions of ``charts`` joined, without repeated sentences."""
    sentences = (part for chart in charts for part in chart.caption.rstrip(". ").split(". "))
    return "".join(f"{sentence}. " for sentence in dict.fromkeys(sentences) if sentence)


def wrap_caption(caption: str, width_points: float) -> list[str]:
    return textwrap.wrap(caption, int(width_points / 3.65))


def check_page_length(name: str, length_cm: float) -> None:
    if not 4 <= length_cm <= 100:
        raise make_constraint_error(name, "from 4 to 100 cm", length_cm)


@dataclass(frozen=True)
class PageSize:
    """A figure's width and height in centimetres, and its dpi. Text is 8 points at any size."""

    width: float
    height: float
    dpi: int = 300

    def __post_init__(self) -> None:
        check_page_length("width", self.width)
        check_page_length("height", self.height)
        if not 50 <= self.dpi <= 2400:
            raise make_constraint_error("dpi", "from 50 to 2,400", self.dpi)
        if (pixel_count := math.prod(self.size_pixels)) > _MAX_PIXELS:
            raise InputError(
                f"A figure must have at most {_MAX_PIXELS:,} pixels, got {pixel_count:,}. "
                "Reduce its size or its dpi.",
                "dpi",
            )

    @property
    def size_inches(self) -> tuple[float, float]:
        return self.width / 2.54, self.height / 2.54

    @property
    def size_pixels(self) -> tuple[int, int]:
        return int(self.size_inches[0] * self.dpi), int(self.size_inches[1] * self.dpi)

    @classmethod
    def from_charts(cls, charts: Sequence[Chart], width: float | None = None) -> PageSize:
        """Return a page as tall as ``charts`` need.

        ``width`` defaults to one column of a paper for one chart, and to two for several.
        """
        width = width or (ONE_COLUMN_WIDTH_CM if len(charts) == 1 else TWO_COLUMN_WIDTH_CM)
        row_count, column_count = compute_grid_shape(len(charts), width)
        category_count = min(60, max(len(chart.y.category_names) for chart in charts))
        row_height = max(
            0.58 * width / column_count + 0.7,
            (0.33 if category_count > 6 else 0.8) * category_count + 1.8,
        )
        marks = [
            mark
            for chart in charts
            for mark in chart.marks
            if not isinstance(mark, ReferenceLine | HeatmapMark)
        ]
        labels = list(dict.fromkeys(mark.label for mark in marks if mark.label))[
            :MAX_LEGEND_ENTRIES
        ]
        width_points = width / 2.54 * 72
        legend_height = 0.35 * math.ceil(len(labels) / count_legend_columns(labels, width_points))
        caption_height = 0.3 * len(wrap_caption(merge_captions(charts), width_points))
        return cls(
            width,
            max(
                4, min(100, round(row_count * row_height + legend_height + caption_height + 0.3, 1))
            ),
        )
