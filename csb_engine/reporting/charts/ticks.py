"""Tick positions and labels for an axis."""

from __future__ import annotations

import math
import textwrap

from csb_engine.reporting.charts.abbreviation import MAX_NAME_LENGTH, abbreviate_names
from csb_engine.reporting.charts.model import ChartAxis


def _format_tick(value: float, step: float, max_magnitude: float) -> str:
    if value == 0:
        return "0"
    digits = max(1, math.floor(math.log10(max_magnitude)) - math.floor(math.log10(step)) + 1)
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(unit, 1e4) <= max_magnitude < 1e12 and step >= unit / 10:
            text = f"{value / unit:.{digits + 3}g}{suffix}"
            break
    else:
        if step >= 1e-5 and max_magnitude < 1e12:
            text = f"{value:,.{max(0, -math.floor(math.log10(step)))}f}"
        else:
            text = f"{value:.{digits}g}"
    return "−" + text[1:] if value < 0 else text


def _compute_numeric_ticks(axis: ChartAxis, max_count: int) -> list[tuple[float, str]]:
    low, high = axis.range
    if axis.log_scale and high / low > 8:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        decades = math.log10(high / low)
        factors = (1, 2, 5) if 3 * decades <= max_count or decades < 2 else (1,)
        values = [
            factor * 10.0**power
            for power in powers
            if power % math.ceil(decades / max_count) == 0
            for factor in factors
        ]
        # Where 10,000 is written 10k, 2,000 is written 2k.
        abbreviate_thousands = high >= 1e4
        return [
            (
                value,
                _format_tick(
                    value,
                    value,
                    max(value, 1e4) if abbreviate_thousands and value >= 1e3 else value,
                ),
            )
            for value in values
            if low <= value <= high
        ]
    min_step = (high - low) / max_count
    if not 1e-300 < min_step < math.inf:
        return []
    decade = 10.0 ** math.floor(math.log10(min_step))
    # A scale needs two ticks, so the step is at most half the range.
    steps = [decade * factor for factor in (1, 2, 5, 10) if 2 * decade * factor <= high - low]
    step = next((step for step in steps if step >= min_step), max(steps, default=decade))
    step = max(step, 1) if axis.integer_ticks else step
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [
        (multiple * step, _format_tick(multiple * step, step, max(-low, high)))
        for multiple in multiples
    ]


def compute_ticks(
    axis: ChartAxis, max_count: float, max_length: int = MAX_NAME_LENGTH, wrap: bool = False
) -> list[tuple[float, str]]:
    """Return about ``max_count`` or fewer (position, label) ticks within the range of ``axis``.

    Category names are abbreviated to ``max_length``. With ``wrap``, a name may be twice as long,
    and is wrapped at ``max_length``.
    """
    (low, high), max_count = axis.range, max(2, int(max_count))
    if axis.category_names:
        rows = range(max(0, math.ceil(low)), min(len(axis.category_names), math.floor(high) + 1))
        names, step = (
            abbreviate_names(axis.category_names, max_length * (1 + wrap)),
            math.ceil(len(rows) / max_count) or 1,
        )
        return [(row, textwrap.fill(names[row], max_length)) for row in rows[::step]]
    tick_marks = _compute_numeric_ticks(axis, max_count)
    if axis.zero_position is None:
        return tick_marks
    positive_ticks = [(value, text) for value, text in tick_marks if value > 2 * axis.zero_position]
    return (
        [(axis.zero_position, "0"), *positive_ticks]
        if low <= axis.zero_position <= high
        else positive_ticks
    )


def compute_horizontal_ticks(
    axis: ChartAxis, length: float, digit_width: float
) -> list[tuple[float, str]]:
    """Return ticks whose labels do not overlap; ``length`` and ``digit_width`` share one unit."""
    tick_marks = compute_ticks(axis, length / (digit_width * (4 if axis.category_names else 7)))
    while (
        len(tick_marks) > 1
        and sum(len(text) + 1.5 for _, text in tick_marks[1:]) * digit_width > length * 0.8
    ):
        tick_marks = tick_marks[::2]
    return tick_marks
