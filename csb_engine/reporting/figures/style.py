"""The matplotlib style and fonts of exported figures."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager
from matplotlib.ft2font import FT2Font

from csb_engine.reporting.charts.palette import LIGHT_PALETTE

FONT_SIZE_POINTS = 8.0
FONT_FAMILY = "DejaVu Sans"
_style_lock = threading.RLock()


@cache
def _get_font_codepoints(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # Skip a font that FreeType cannot open.
        return frozenset(FT2Font(path).get_charmap())
    return frozenset()


def _find_fallback_fonts(text: str) -> list[str]:
    """Return installed fonts for the characters of ``text`` that ``FONT_FAMILY`` lacks."""
    missing_codepoints, names = (
        {ord(c) for c in text if c.isprintable()} - _get_font_codepoints(findfont(FONT_FAMILY)),
        [],
    )
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        # The Last Resort font has only a placeholder glyph for every character.
        if (
            missing_codepoints
            and "Last Resort" not in font.name
            and missing_codepoints & _get_font_codepoints(font.fname)
        ):
            missing_codepoints -= _get_font_codepoints(font.fname)
            names.append(font.name)
    return names


@contextmanager
def use_figure_style(text: str) -> Iterator[None]:
    """Apply the figure style within the context, with fonts for the characters of ``text``."""
    style: dict[Any, Any] = {
        "font.family": [FONT_FAMILY, *_find_fallback_fonts(text), "sans-serif"],
        "font.size": FONT_SIZE_POINTS,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.titlesize": FONT_SIZE_POINTS + 1,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": LIGHT_PALETTE.muted,
        "axes.linewidth": 0.6,
        "axes.axisbelow": True,
        "grid.color": LIGHT_PALETTE.grid,
        "grid.linewidth": 0.6,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "csb",
        # Publishers reject Type 3 fonts, which are matplotlib's default.
        "pdf.fonttype": 42,
        "ps.fonttype": 42,
    }
    # The style is global to matplotlib, so one figure is drawn at a time.
    with _style_lock, mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()  # Ignore the user's rcParams.
        mpl.rcParams.update(style)
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        yield


class StyledFigure(Figure):
    """A figure that applies its style in ``savefig``, which also reads ``rcParams``."""

    text_content = ""

    def savefig(self, fname: Any, **options: Any) -> None:
        fonttype = mpl.rcParams["pdf.fonttype"]
        with use_figure_style(self.text_content):
            if isinstance(fname, PdfPages):  # It embeds fonts on close, with the user's rcParams.
                mpl.rcParams["pdf.fonttype"] = fonttype
            super().savefig(fname, **options)
