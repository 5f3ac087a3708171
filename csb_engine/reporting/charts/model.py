"""The chart, axis and mark types. All coordinates are in data units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import format_number

FIGURE_FORMATS = ("png", "svg", "pdf")
# A series index, or the name of a field of ChartPalette.
ColourKey = int | Literal["foreground", "muted", "success", "alert"]
MarkerShape = Literal[
    "circle", "ring", "diamond", "tick", "star", "left", "right", "square", "up", "down"
]
AxisRange = tuple[float, float]
ALL_HIDDEN_MESSAGE = "Every setting is hidden. Tick one in the legend."
BAND_OPACITY = 0.17
FAINT_OPACITY = 0.38
LABEL_BACKGROUND_OPACITY = 0.7  # of the background behind a reference or point label


@dataclass(frozen=True)
class LineMark:
    """A line with gaps at NaN values, and an optional band."""

    x: FloatArray
    y: FloatArray
    colour: ColourKey
    label: str = ""
    band: tuple[FloatArray, FloatArray] | None = None
    width: float = 1.0  # a multiple of the default line width
    is_faint: bool = False
    dash_variant: int = 0  # selects the dash pattern among lines of one colour
    is_series: bool = False  # exported with its series' dashes and markers, for greyscale

    @property
    def opacity(self) -> float:
        return FAINT_OPACITY if self.is_faint else 1


@dataclass(frozen=True)
class ScatterMark:
    x: FloatArray
    y: FloatArray
    colour: ColourKey
    label: str = ""
    shape: MarkerShape = "circle"
    size: float = 7.0
    is_faint: bool = False
    point_names: tuple[str, ...] = ()  # one for each point, shown on hover
    show_point_labels: bool = False  # also draws the names, where they do not overlap
    is_emphasised: bool = False  # gives the names priority in the label layout
    drag_handle: str = ""  # the key of the value that a vertical drag of a point edits
    is_series: bool = False  # exported hollow, so that coincident markers stay visible

    @property
    def opacity(self) -> float:
        return 0.55 if self.is_faint else 1

    @property
    def is_outline_only(self) -> bool:
        return self.shape in ("ring", "tick")


@dataclass(frozen=True)
class ReferenceLine:
    """A dashed line across the chart."""

    value: float
    label: str
    colour: ColourKey = "foreground"
    vertical: bool = False
    drag_handle: str = ""  # the key of the value that dragging the line edits


@dataclass(frozen=True)
class RectangleMark:
    left: FloatArray
    right: FloatArray
    bottom: FloatArray
    top: FloatArray
    colour: ColourKey
    opacity: float = 0.25
    label: str = ""


@dataclass(frozen=True)
class HeatmapMark:
    """Rows of intensities in [0, 1], drawn as opacities. Row i is centred on y = i."""

    intensities: FloatArray
    x_range: AxisRange
    colour: ColourKey

    @property
    def opacities(self) -> FloatArray:
        """The square roots of the intensities, which keep a rarely pulled arm visible."""
        return np.sqrt(np.clip(self.intensities, 0, 1))


ChartMark = LineMark | ScatterMark | ReferenceLine | RectangleMark | HeatmapMark


@dataclass(frozen=True)
class ChartAxis:
    """A numeric axis, or a categorical one with ``category_names`` at 0, 1, 2 and so on."""

    title: str
    range: AxisRange
    log_scale: bool = False
    category_names: tuple[str, ...] = ()
    integer_ticks: bool = False
    # The position of 0 for a non-negative quantity; it is positive on a log axis.
    zero_position: float | None = None

    def to_positions(self, values: FloatArray) -> FloatArray:
        """Return the axis positions of non-negative ``values``, with 0 at ``zero_position``."""
        return np.maximum(values, self.zero_position or 0.0)

    def to_data_value(self, value: float) -> float:
        """Return the data value at the axis position ``value``: 0 at or below ``zero_position``."""
        return 0.0 if self.zero_position is not None and value <= self.zero_position else value


@dataclass(frozen=True)
class Chart:
    """A renderer-independent chart.

    ``row_annotations`` are drawn to the right of a categorical y-axis's rows. A chart without marks
    shows ``placeholder_text``.
    """

    key: str
    title: str
    x: ChartAxis = ChartAxis("", (0, 1))
    y: ChartAxis = ChartAxis("", (0, 1))
    marks: tuple[ChartMark, ...] = ()
    row_annotations: tuple[str, ...] = ()
    row_annotations_title: str = ""
    caption: str = ""  # explains the bands or error bars
    placeholder_text: str = ""
    zoom_centre: tuple[float, float] | None = None  # of keyboard zoom; None is the midpoint

    def is_line_visible(self, reference_line: ReferenceLine) -> bool:
        """Return whether ``reference_line`` is in range. If not, its label is hidden too."""
        low, high = (self.x if reference_line.vertical else self.y).range
        return low <= reference_line.value <= high


def make_threshold_line(
    value: float, vertical: bool = False, drag_handle: str = ""
) -> ReferenceLine:
    return ReferenceLine(
        value, f"threshold {format_number(value)}", "foreground", vertical, drag_handle
    )


def make_category_axis(names: tuple[str, ...], top_margin: float = 0) -> ChartAxis:
    return ChartAxis("", (-0.6, (len(names) - 0.4) * (1 + top_margin)), category_names=names)
