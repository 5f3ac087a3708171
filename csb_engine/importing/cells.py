"""Parse columns of numbers, by the specification alone."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from csb_engine.importing.spec import COST_ROLES, ImportSpec, normalise_word
from csb_engine.importing.table import RowBatch, RowMask, SourceTable, cast_to_text, encode_cells
from csb_engine.utils import limits
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import quote_text
from csb_engine.utils.number_parsing import (
    find_currency,
    make_ambiguous_number_error,
    make_invalid_number_error,
    parse_number_candidates,
)

COUNT_ROLES = ("count", "trials", "successes", "failures", "stated_count")
# The value of a word that marks a trial that failed to run. NaN is a blank cell.
FAILED_TRIAL = math.inf
RATIO_PATTERN = re.compile(r"(?:[\d.,]+ ?% \()?(\d+) ?(?:/|of) ?(\d+)(?:\)| \([\d.,]+ ?%\))?")
_WORD_ROLES = ("reward", "accepted", "counted", "included", "modified")
_SIGNED_ROLES = ("reward", "mean")
# Arrow takes a point as the decimal mark, and rejects a comma.
_MARK_TRANSLATIONS = {",": bytes.maketrans(b",.", b".,"), None: bytes.maketrans(b".", b",")}
_DIGIT_PATTERNS = {
    ".": r"(\d+|[1-9]\d?\d?(,\d{3})+)(\.\d+)?",
    ",": r"(\d+|[1-9]\d?\d?(\.\d{3})+)(,\d+)?",
    None: r"\d+",
}


@lru_cache(2**16)
def parse_cell_candidates(cell: str) -> dict[str, Decimal]:
    """Return a cell's value under each decimal mark, ignoring a margin such as "± 0.02"."""
    return parse_number_candidates(cell.partition("±")[0])


def parse_plain_numbers(cells: pa.Array, decimal_mark: str | None) -> FloatArray:
    """Parse the cells that are numbers without a unit or a separator. The others are NaN."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type == pa.string() and decimal_mark != ".":
        validity, offsets, data = cells.buffers()
        data = pa.py_buffer(bytes(data or b"").translate(_MARK_TRANSLATIONS[decimal_mark]))
        cells = pa.StringArray.from_buffers(len(cells), offsets, data, validity, -1, cells.offset)
    # Each attempt leaves out more cells, and takes longer to find them.
    with suppress(pa.ArrowInvalid):
        return _cast_to_float(cells)
    cells = pc.ascii_trim_whitespace(cells)
    with suppress(pa.ArrowInvalid):
        ends_with_digit = pc.not_equal(pc.ascii_rtrim(cells, "0123456789"), cells)
        return _cast_to_float(pc.if_else(ends_with_digit, cells, None))
    is_plain = pc.match_substring_regex(cells, r"^-?\d+(\.\d+)?([eE][-+]?\d\d?)?$")
    return _cast_to_float(pc.if_else(is_plain, cells, None))


def _cast_to_float(cells: pa.Array) -> FloatArray:
    cells[:500].cast(pa.float64(), safe=False)  # Fail early: Arrow formats an error for each cell.
    return np.asarray(cells.cast(pa.float64(), safe=False))


@dataclass(frozen=True)
class ScannedColumn:
    """Hold a column's values, and its unparsed cells in dictionary encoding."""

    values: FloatArray
    other_indices: NDArray[np.intp]
    other_cells: list[str]
    other_codes: NDArray[np.int32]


class NumberColumnParser:
    """Parse the column ``header`` batch by batch, checking that its units stay the same."""

    def __init__(self, table: SourceTable, spec: ImportSpec, role: str, header: str) -> None:
        self._table, self._spec, self._role, self._header = table, spec, role, header
        self._index = table.find_column(header)
        self._words = dict.fromkeys(("", *spec.missing_words), math.nan)
        if role in COST_ROLES:
            self._words |= dict.fromkeys(spec.free_words, 0.0)
        if role in _WORD_ROLES:
            for word, value in spec.outcomes.items():
                self._words[word] = FAILED_TRIAL if math.isnan(value) else value
        self._is_ratio = spec.columns.get("successes") == spec.columns.get("trials") == (header,)
        self._is_scaled = role in ("reward", "mean", "sd")
        self._is_percent = self._is_scaled and spec.scale == "percent"
        # Text such as "2.000" is a count of 2,000 in some locales, whatever the format.
        self._is_typed = table.is_typed and role not in COUNT_ROLES
        self._decimal_mark = "." if self._is_typed else spec.decimal_mark
        self._keeps_percentages = self._is_scaled and spec.reward_range == (0, 100)
        numbers = (x for word in self._words for x in parse_cell_candidates(word).values())
        self._word_values = [float(x.scaleb(exponent)) for x in numbers for exponent in (-2, 0, 2)]
        self._currency = ""
        self._max_value = 0.0
        self._max_percentage: tuple[float, str] | None = None

    def scan_batch(self, batch: RowBatch) -> ScannedColumn:
        """Do the vectorised part of parsing. This is thread-safe, and raises no InputError."""
        cells = batch.get_column(self._index)
        values = parse_plain_numbers(cells, self._decimal_mark)
        # A word such as "-1" overrides a number, which _parse_formatted_numbers checks.
        is_parsed = self._find_valid_values(values) & (not self._word_values)
        if self._is_percent:
            values = (np.where(is_parsed, values, 0) / 100).round(14)
        if len(indices := np.flatnonzero(~is_parsed)):
            values = values.copy()
            values[indices] = self._parse_formatted_numbers(cells.take(indices))
            indices = indices[np.isnan(values[indices])]
        return ScannedColumn(values, indices, *encode_cells(cells.take(indices)))

    def _find_valid_values(self, values: FloatArray) -> RowMask:
        minimum = -limits.MAX_MAGNITUDE if self._role in _SIGNED_ROLES else 0
        is_valid = (values >= minimum) & (values <= limits.MAX_MAGNITUDE)
        return is_valid & (values == np.floor(values)) if self._role in COUNT_ROLES else is_valid

    def _parse_formatted_numbers(self, cells: pa.Array) -> FloatArray:
        """Parse the cells with the unit of the first number. NaN is left for ``_parse_cell``."""
        cells, mark = pc.ascii_trim_whitespace(cast_to_text(cells)), self._decimal_mark
        first_cells = cells[:500].unique().to_pylist()
        example = next(filter(parse_number_candidates, first_cells), "").strip()
        symbol = "%" if "%" in example else find_currency(example)
        unit = match[0] if (match := re.search(rf"\s?{re.escape(symbol)}\s?", example)) else ""
        digits = _DIGIT_PATTERNS[mark]
        if mark != self._spec.decimal_mark:  # A comma in a typed table may be a decimal mark.
            digits = r"\d+(\.\d+)?"
        forms = rf"{digits}\Q{unit}\E" + rf"|\Q{unit}\E{digits}" * (symbol != "%")
        cells = pc.if_else(pc.match_substring_regex(cells, f"^-?({forms})$"), cells, None)
        for text in filter(None, (unit, "." if mark == "," else ",")):
            cells = pc.replace_substring(cells, text, "")
        is_divided = not self._keeps_percentages if symbol == "%" else self._is_percent
        if is_divided:
            cells = pc.binary_join_element_wise(cells, "e-2", "")  # Division would round twice.
        values = parse_plain_numbers(cells, mark)
        is_valid = self._find_valid_values(values) & ~np.isin(values, self._word_values)
        # _parse_cell checks the unit of the first cell, and records the largest percentage.
        is_valid[is_valid.argmax()] = False
        is_valid &= values < values.max(initial=-np.inf, where=is_valid)
        return np.where(is_valid, values, np.nan)

    def parse_batch(self, batch: RowBatch, column: ScannedColumn) -> FloatArray:
        """Return the column's values, with NaN for blank cells. Batches must come in order."""
        values, other_values = column.values, []
        for code, cell in enumerate(column.other_cells):
            try:
                other_values.append(self._parse_cell(cell))
            except InputError as error:
                row_id = batch.row_ids[column.other_indices[column.other_codes == code][0]]
                location = self._table.describe_cell(row_id, self._header)
                raise InputError(f"{location}: {error}", error.field) from error
        if other_values:
            values[column.other_indices] = np.take(other_values, column.other_codes)
        self._check_percentages(batch, values)
        return values

    def _parse_cell(self, cell: str) -> float:
        word = normalise_word(cell)
        if word in self._words:
            return self._words[word]
        if self._is_ratio and (ratio := RATIO_PATTERN.fullmatch(word)):
            return self._parse_cell(ratio[1 if self._role == "successes" else 2])
        if currency := find_currency(cell):
            if cell.replace(currency, "").strip() in ("-", "–"):
                return 0.0  # The accounting format for zero.
            if self._currency not in ("", currency) and parse_cell_candidates(cell):
                message = f"{quote_text(cell)} is not in {self._currency}; use one currency."
                raise InputError(message)
            self._currency = currency
        value = float(self._apply_scale(self._select_candidate(cell), cell))
        if abs(value) > limits.MAX_MAGNITUDE:
            raise InputError(f"{quote_text(cell)} is beyond ±{limits.MAX_MAGNITUDE:g}.")
        if value < 0 and self._role not in _SIGNED_ROLES:
            raise InputError(f"the {self._role} cannot be negative, got {quote_text(cell)}.")
        if self._role in COUNT_ROLES and (value % 1 or "%" in cell):
            raise InputError(f"{quote_text(cell)} is not a whole count.")
        return value

    def _select_candidate(self, cell: str) -> Decimal:
        candidates, mark = parse_cell_candidates(cell), self._spec.decimal_mark
        if not candidates:
            raise make_invalid_number_error(cell)
        values = set(candidates.values())
        if self._role in COUNT_ROLES and mark is None:
            return max(values)
        if self._is_typed and "," not in cell and "." in candidates:
            return candidates["."]
        if mark in candidates:
            return candidates[mark]
        if mark:
            message = f"{quote_text(cell)} is not a number with the decimal mark “{mark}”."
            raise InputError(message, "decimal_mark")
        if len(values) > 1:
            raise make_ambiguous_number_error(cell.partition("±")[0])
        return values.pop()

    def _apply_scale(self, number: Decimal, cell: str) -> Decimal:
        """Scale ``number``, which is already divided by 100 if ``cell`` has a percent sign."""
        if "%" not in cell:
            return number.scaleb(-2) if self._is_percent else number
        if self._keeps_percentages:
            return number.scaleb(2)
        if not self._is_percent:
            self._max_percentage = max((float(number), cell), self._max_percentage or (0.0, ""))
        return number

    def _check_percentages(self, batch: RowBatch, values: FloatArray) -> None:
        """Reject a column that has both "60%" and a plain 70."""
        self._max_value = values.max(initial=self._max_value, where=values < FAILED_TRIAL)
        if self._max_percentage and self._max_value > max(self._max_percentage[0], 1):
            row_id = batch.row_ids[(values == self._max_value).argmax()]
            raise InputError(
                f"{self._table.describe_cell(row_id, self._header)}: the column has both "
                f"{quote_text(self._max_percentage[1])} and the plain number "
                f"{self._max_value:g}; use one form.",
                "scale",
            )
