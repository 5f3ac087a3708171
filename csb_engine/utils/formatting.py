"""Formatting of numbers and text for display."""

from __future__ import annotations

import math
from collections.abc import Sequence


def quote_text(text: str) -> str:
    """Return ``text`` in quotation marks, on one line and truncated to 60 characters."""
    line = " ".join(text[:200].split())
    return f"“{line if len(line) <= 60 else line[:59] + '…'}”"


def format_exact(value: float) -> str:
    """Return the shortest text that parses to exactly ``value``."""
    return repr(float(value)).removesuffix(".0")


def format_number(
    value: float, significant_digits: int = 4, keep_trailing_zeros: bool = False
) -> str:
    """Return ``value`` to ``significant_digits``; below 10^10, no integer digit is dropped."""
    if not math.isfinite(value):
        return "–"
    if 10 ** (significant_digits - 1) <= abs(value) < 1e10:
        return f"{value:,.0f}".replace("-", "−")
    text = format(
        value + 0.0,
        f"#,.{significant_digits}g" if keep_trailing_zeros else f",.{significant_digits}g",
    ).rstrip(".")
    return "−" + text[1:] if text.startswith("-") else text


def format_percent(fraction: float) -> str:
    return f"{format_number(100 * fraction, 3)}%" if math.isfinite(fraction) else "–"


def _round_to_spread(values: Sequence[float], spread: float) -> list[str]:
    """Format ``values`` to the decimal position of the second digit of ``spread``."""
    decimals = 1 - int(f"{spread:.1e}".partition("e")[2])
    rounded = [round(float(value), decimals) + 0.0 for value in values]
    if decimals <= 8 and max(map(abs, rounded)) < 1e13:
        texts = [f"{value:,.{max(0, decimals)}f}" for value in rounded]
    else:
        digits = [max(0, int(f"{value:e}".partition("e")[2]) + decimals) for value in rounded]
        texts = [f"{v:.{n}e}" if v else "0" for v, n in zip(rounded, digits, strict=True)]
    return [text.replace("-", "−") for text in texts]


def format_with_uncertainty(mean: float, uncertainty: float) -> str:
    """Return ``uncertainty`` to two digits and ``mean`` to the same position: "540 ± 190"."""
    is_rounding_error = uncertainty <= 1e-12 * abs(mean)
    if is_rounding_error or not math.isfinite(mean + uncertainty):
        return format_number(mean)
    return " ± ".join(_round_to_spread([mean, uncertainty], uncertainty))


def format_range(mean: float, low: float, high: float) -> str:
    """Return, for example, "18 (12 to 31)", rounded to two digits of half the range's width."""
    half_width = (high - low) / 2
    if half_width <= 1e-12 * abs(mean):
        return "{} ({} to {})".format(*map(format_number, (mean, low, high)))
    return "{} ({} to {})".format(*_round_to_spread([mean, low, high], half_width))


def format_interval(mean: float, low: float, high: float) -> str:
    """Return "540 ± 190" if the two sides are within 5% of each other, and a range otherwise.

    Only ``mean`` is shown if the ends are NaN.
    """
    shorter, longer = sorted((mean - low, high - mean))
    return (
        format_range(mean, low, high)
        if shorter < 0.95 * longer
        else format_with_uncertainty(mean, longer)
    )


def format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_action(arm_names: Sequence[str]) -> str:
    return " + ".join(map(quote_text, arm_names))


def format_truncated_list(items: Sequence[str | int], total_count: int | None = None) -> str:
    """Return the first five ``items``, and how many of ``total_count`` are omitted."""
    visible_items = [quote_text(item) if isinstance(item, str) else str(item) for item in items[:5]]
    omitted_count = (total_count or len(items)) - len(visible_items)
    return ", ".join(visible_items) + (f" and {omitted_count:,} more" if omitted_count else "")


def align_columns(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> list[str]:
    """Return a line for each of ``rows``, with numeric columns right-aligned and others left."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if is_right_aligned else cell.ljust(width)
            for cell, width, is_right_aligned in zip(row, widths, is_numeric, strict=True)
        ).rstrip()
        for row in rows
    ]


def replace_undecodable(text: str) -> str:
    """Return ``text`` with "?" for each byte of a file name that is not valid UTF-8."""
    return text.encode(errors="replace").decode()


def remove_rounding_error(value: float) -> float:
    """Return ``value`` to 12 significant digits, which hides the error of a long sum."""
    return float(f"{value:.12g}")
