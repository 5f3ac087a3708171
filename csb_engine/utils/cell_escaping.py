"""Escaping of cell text, so that a spreadsheet neither evaluates nor trims it."""

from __future__ import annotations

import re

_FORMULA_PREFIXES = ("=", "+", "-", "@")
# The csv module leaves a lone carriage return unquoted when lines end in "\n".
_NEEDS_QUOTES_PATTERN = re.compile(r'[",;\t\r\n]')


def _needs_prefix_escape(text: str) -> bool:
    # Skipping apostrophes makes the escape reversible for text that itself starts with one.
    first_character = text.lstrip("'")[:1]
    return first_character in _FORMULA_PREFIXES or first_character.isspace()


def _needs_suffix_escape(text: str) -> bool:
    return text.rstrip("'")[-1:].isspace()


def escape_cell(text: str) -> str:
    """Add an apostrophe before a formula prefix, and outside leading or trailing whitespace.

    The latter prevents the whitespace from being stripped when the file is imported again.
    """
    prefix = "'" if _needs_prefix_escape(text) else ""
    suffix = "'" if _needs_suffix_escape(text) else ""
    return prefix + text + suffix


def format_csv_cell(text: str) -> str:
    text = escape_cell(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES_PATTERN.search(text) else text


def unescape_cell(text: str) -> str:
    """Invert ``escape_cell``. Text that it cannot have produced is returned unchanged."""
    if _needs_prefix_escape(text):
        text = text.removeprefix("'")
    return text.removesuffix("'") if _needs_suffix_escape(text) else text


def parse_cell_text(cell: str) -> str:
    """Return the text of ``cell``, stripped of surrounding whitespace and unescaped."""
    return unescape_cell(cell.strip())
