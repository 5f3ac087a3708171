"""Colour-blind-safe palettes (Okabe and Ito), starting with the paper's three colours."""

from __future__ import annotations

from dataclasses import dataclass

from csb_engine.reporting.charts.model import ColourKey, MarkerShape

# On and off lengths in line widths. Each cycle through the colours takes the next pattern.
_DASH_PATTERNS = ((), (5.0, 2.0), (1.5, 1.5), (6.0, 2.0, 1.5, 2.0))
# For greyscale print, each series has its own dash pattern and shape. The cycles of colours (7),
# patterns (6) and shapes (8) have different lengths, so that combinations rarely repeat.
_PRINT_DASH_PATTERNS = ((), (4.0, 1.6), (1.1, 1.3), (5.0, 1.4, 1.1, 1.4), (2.4, 2.4), (8.0, 1.8))
_SERIES_SHAPES: tuple[MarkerShape, ...] = (
    "circle",
    "square",
    "up",
    "diamond",
    "down",
    "star",
    "left",
    "right",
)


def get_series_shape(series_index: int) -> MarkerShape:
    return _SERIES_SHAPES[series_index % len(_SERIES_SHAPES)]


def get_print_dash_pattern(series_index: int) -> tuple[float, ...]:
    return _PRINT_DASH_PATTERNS[series_index % len(_PRINT_DASH_PATTERNS)]


@dataclass(frozen=True)
class ChartPalette:
    series: tuple[str, ...]
    background: str
    foreground: str
    muted: str
    grid: str
    success: str
    alert: str

    def resolve_colour(self, colour: ColourKey) -> str:
        if isinstance(colour, str):
            return str(getattr(self, colour))
        return self.series[colour % len(self.series)]

    def get_dash_pattern(self, colour: ColourKey, variant: int = 0) -> tuple[float, ...]:
        cycle = 0 if isinstance(colour, str) else colour // len(self.series)
        return _DASH_PATTERNS[(cycle + variant) % len(_DASH_PATTERNS)]


LIGHT_PALETTE = ChartPalette(
    series=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#333333"),
    background="#ffffff",
    foreground="#1f2328",
    muted="#6a737d",
    grid="#e8ebee",
    success="#009e73",
    alert="#c0392b",
)
DARK_PALETTE = ChartPalette(
    series=("#3d9be0", "#f0ad1f", "#1fbf92", "#dd8fba", "#f0762a", "#a5dcfa", "#f0e442"),
    background="#191c21",
    foreground="#e4e7eb",
    muted="#98a1ab",
    grid="#2b3038",
    success="#1fbf92",
    alert="#ff7b72",
)
