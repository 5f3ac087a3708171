"""Placement of point labels and reference-line labels, in pixels or typographic points."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from csb_engine.reporting.charts.abbreviation import abbreviate_names
from csb_engine.reporting.charts.model import (
    Chart,
    ColourKey,
    ReferenceLine,
    ScatterMark,
)

BoundingBox = tuple[float, float, float, float]  # left, top, right, bottom
MAX_POINT_LABELS = 30  # a chart with more points labels only the emphasised ones
_MAX_POINT_LABEL_LENGTH = 20
_MAX_LABEL_SHIFTS = 12  # the maximum offset of an emphasised label, in lines of text


def position_reference_label(
    reference_line: ReferenceLine, available_space: float, width: float, height: float
) -> tuple[bool, bool]:
    """Return whether the label lies to the right of its anchor, and whether above it.

    The anchor is the line's left, bottom or top end, whichever puts the label inside the chart.
    ``available_space`` is the chart's extent to the right of a vertical line, or above a horizontal
    one.
    """
    if reference_line.vertical:
        # A muted label goes at the bottom, so that it cannot overlap that of a nearby line.
        return width < available_space, reference_line.colour == "muted"
    return True, height < available_space


class PointLabel(NamedTuple):
    text: str
    x: float
    y: float
    is_emphasised: bool
    colour: ColourKey


def collect_point_labels(chart: Chart) -> list[PointLabel]:
    """Return a label for each labelled point in range, with the emphasised ones first."""
    marks = [
        mark
        for mark in chart.marks
        if isinstance(mark, ScatterMark) and (mark.show_point_labels or mark.is_emphasised)
    ]
    names = tuple(name for mark in marks for name in mark.point_names)
    texts, labels_by_name = (
        dict(zip(names, abbreviate_names(names, _MAX_POINT_LABEL_LENGTH), strict=True)),
        {},
    )
    (left, right), (bottom, top) = chart.x.range, chart.y.range
    for mark in sorted(marks, key=lambda mark: (mark.colour != "alert", not mark.is_emphasised)):
        colour: ColourKey = (
            "foreground" if mark.is_emphasised and mark.colour != "alert" else mark.colour
        )
        for name, x, y in zip(mark.point_names, mark.x.tolist(), mark.y.tolist(), strict=True):
            if name not in labels_by_name and left <= x <= right and bottom <= y <= top:
                labels_by_name[name] = PointLabel(texts[name], x, y, mark.is_emphasised, colour)
    return list(labels_by_name.values())


def _has_overlap(box: BoundingBox, others: list[BoundingBox]) -> bool:
    left, top, right, bottom = box
    return any(
        left < other_right - 0.01
        and other_left + 0.01 < right
        and top < other_bottom - 0.01
        and other_top + 0.01 < bottom
        for other_left, other_top, other_right, other_bottom in others
    )


def _iter_candidate_boxes(
    requested_box: BoundingBox, gap: float, area: BoundingBox, shift_count: int
) -> Iterator[BoundingBox]:
    """Yield the label's possible boxes within ``area``: beside its point, then above and below."""
    x, y, width, height = requested_box
    centred_left = max(area[0], min(x - width / 2, area[2] - width))
    corners = [(x + gap, y - height / 2), (x - gap - width, y - height / 2)]
    for shift in range(shift_count):
        for top in (y - gap / 2 - (shift + 1) * height, y + gap / 2 + shift * height):
            corners += [(left, top) for left in (centred_left, x + gap / 2, x - gap / 2 - width)]
    for left, top in corners:
        right, bottom = left + width, top + height
        if area[0] <= left and area[1] <= top and right <= area[2] + 0.01 and bottom <= area[3]:
            yield left, top, right, bottom


def _find_free_box(
    requested_box: BoundingBox,
    gap: float,
    area: BoundingBox,
    shift_count: int,
    obstacles: list[BoundingBox],
) -> BoundingBox | None:
    candidates = _iter_candidate_boxes(requested_box, gap, area, shift_count)
    return next((box for box in candidates if not _has_overlap(box, obstacles)), None)


def find_leader_end(
    requested_box: BoundingBox, corner: tuple[float, float], gap: float
) -> tuple[float, float] | None:
    """Return where a leader line from the point meets its label, or None if they are adjacent."""
    (x, y, width, height), (left, top) = requested_box, corner
    end = min(max(x, left), left + width), min(max(y, top), top + height)
    return end if math.dist((x, y), end) > 1.1 * gap else None


def position_point_labels(
    point_labels: Sequence[PointLabel],
    requested_boxes: Sequence[BoundingBox],
    gap: float,
    area: BoundingBox,
) -> list[tuple[float, float] | None]:
    """Return a top left corner near each label's point, or None if every position overlaps.

    Each of ``requested_boxes`` is the point's x and y, then the label's width and height. An
    emphasised label may move further away, or else cover other markers, rather than be omitted.
    """
    marker_boxes = [
        (x - gap / 2, y - gap / 2, x + gap / 2, y + gap / 2) for x, y, _, _ in requested_boxes
    ]
    occupied_boxes = [
        marker_box
        for marker_box, point_label in zip(marker_boxes, point_labels, strict=True)
        if point_label.is_emphasised
    ]
    corners: list[tuple[float, float] | None] = []
    # A label within this box of another point would be read as that point's.
    padded_boxes = [(x0 - gap, y0, x1 + gap, y1) for x0, y0, x1, y1 in marker_boxes]
    for index, (point_label, requested_box) in enumerate(
        zip(point_labels, requested_boxes, strict=True)
    ):
        shift_count = _MAX_LABEL_SHIFTS if point_label.is_emphasised else 1
        obstacles = occupied_boxes + padded_boxes[:index] + padded_boxes[index + 1 :]
        box = _find_free_box(requested_box, gap, area, shift_count, obstacles)
        if box is None and point_label.is_emphasised:
            box = _find_free_box(requested_box, gap, area, shift_count, occupied_boxes)
        if box:
            occupied_boxes.append(box)
        corners.append(box and (box[0], box[1]))
    return corners
