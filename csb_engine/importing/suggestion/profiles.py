"""Describe a table's columns by their headers and a sample of their cells."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from csb_engine.importing.cells import RATIO_PATTERN, parse_cell_candidates
from csb_engine.importing.spec import normalise_word
from csb_engine.importing.suggestion import vocabulary
from csb_engine.importing.table import NumberedRow

_BLANK_CELLS = {"", *vocabulary.MISSING_WORDS}


class ColumnProfile:
    """Describe one column.

    Attributes:
        kind: What the header suggests that the column holds, or "".
        alias: The alias that the whole header spells, or "".
        key: The header, spelled as a role name.
        levels: The distinct cells that are not blank.
        words: The levels that are not numbers.
        values: Each cell's approximate value. Boolean words have one, and other text is NaN.
        numbers: The values that are not NaN.
        is_numeric: Whether the levels are boolean words, or half of the cells have a value.
        is_whole: Whether the numbers could be counts.
        is_prose: Whether the words are several different phrases.
    """

    def __init__(self, header: str, cells: Sequence[str], decimal_marks: set[str]) -> None:
        self.header, self.cells = header, cells
        self.kind, self.alias = vocabulary.classify_header(header), vocabulary.find_alias(header)
        self.key = "_".join(vocabulary.split_header(header))
        self.levels = [cell for cell in dict.fromkeys(cells) if cell.lower() not in _BLANK_CELLS]
        self.words = [cell for cell in self.levels if not parse_cell_candidates(cell)]
        estimates = {cell: self._estimate_value(cell, decimal_marks) for cell in self.levels}
        self.values = np.array([estimates.get(cell, math.nan) for cell in cells], float)
        self.numbers = self.values[~np.isnan(self.values)]
        is_text = self.words == self.levels
        filled_count = sum(cell in estimates for cell in cells)
        self.is_numeric = 0 < len(self.numbers) >= (filled_count if is_text else filled_count / 2)
        self.has_percent_signs = any("%" in cell for cell in self.levels)
        is_count = bool(((self.numbers % 1 == 0) & (self.numbers >= 0)).all())
        self.is_whole = self.is_numeric and is_count and not (is_text or self.has_percent_signs)
        self.is_binary = self.is_numeric and set(self.numbers) <= {0, 1}
        self.is_ratio = bool(self.levels) and all(map(RATIO_PATTERN.fullmatch, self.levels))
        self.is_prose = len(self.words) > 2 and all(word.count(" ") > 1 for word in self.words)
        self.is_json_key = header.rstrip(" 0123456789") == "key"
        is_consecutive = self.values[0] in (0, 1) and set(np.diff(self.values[:50])) == {1}
        self.is_row_index = is_consecutive and (not self.is_binary or header.startswith("Column "))
        is_negated = self.has_word(("no", "non", "not", "without", "free", "on"))
        self.is_lower_better = self.has_word(vocabulary.LOWER_IS_BETTER_WORDS) and not is_negated

    def has_word(self, words: Iterable[str]) -> bool:
        return not set(vocabulary.split_header(self.header)).isdisjoint(words)

    def _estimate_value(self, cell: str, decimal_marks: set[str]) -> float:
        if not (candidates := parse_cell_candidates(cell)):
            return vocabulary.BOOLEAN_VALUES.get(normalise_word(cell), math.nan)
        value = candidates.get("," if decimal_marks == {","} else ".", min(candidates.values()))
        if not decimal_marks and self.kind in ("trials", "count", "successes"):
            value = max(candidates.values())
        return float(value) if abs(value) < 1e100 else math.nan


def profile_columns(headers: Sequence[str], rows: Sequence[NumberedRow]) -> list[ColumnProfile]:
    columns = [
        [unicodedata.normalize("NFC", row[index].strip()) for _, row in rows]
        for index in range(len(headers))
    ]
    readings = map(parse_cell_candidates, set().union(*columns))
    marks = {mark for candidates in readings if len(candidates) == 1 for mark in candidates}
    return [ColumnProfile(h, cells, marks) for h, cells in zip(headers, columns, strict=True)]


def count_groups(*columns: ColumnProfile) -> int:
    """Count the distinct combinations of cells in ``columns``."""
    return len(set(zip(*(column.cells for column in columns), strict=True)))


def compute_quotient_error(
    result: ColumnProfile, dividend: ColumnProfile, divisor: ColumnProfile
) -> float:
    """Return the largest relative error of ``result`` as the quotient, plain or in per cent."""
    is_known = (divisor.values > 0) & (dividend.values > 0) & ~np.isnan(result.values)
    if not is_known.any():
        return math.inf
    ratios = result.values[is_known] * divisor.values[is_known] / dividend.values[is_known]
    return min(float(np.abs(ratios / scale - 1).max()) for scale in (1, 100))


def is_quotient(result: ColumnProfile, dividend: ColumnProfile, divisor: ColumnProfile) -> bool:
    return compute_quotient_error(result, dividend, divisor) < 0.02
