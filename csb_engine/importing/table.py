"""Represent a table of any format as batches of Arrow columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice, zip_longest
from operator import not_
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import quote_text

NumberedRow = tuple[int, Sequence[str]]
RowMask = NDArray[np.bool_]

MAX_COLUMN_COUNT = 2_000
# In a table of several files, a row's id is its file's index times this, plus its row number.
ROW_ID_STRIDE = 2**32
_BATCH_ROW_COUNT = 1_000


@dataclass(frozen=True)
class RowBatch:
    """Hold rows as columns of text, dictionary-encoded text or numbers. Null is an empty cell.

    ``fraction`` is the part of the source read so far, and ``skipped`` holds the ids of the rows
    that were removed, by reason.
    """

    row_ids: NDArray[Any]
    columns: Sequence[pa.Array]
    fraction: float
    skipped: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def get_column(self, index: int) -> pa.Array:
        is_present = 0 <= index < len(self.columns)
        return self.columns[index] if is_present else pa.nulls(len(self.row_ids), pa.string())

    def drop_rows(self, mask: RowMask, reason: str = "") -> RowBatch:
        if not mask.any():
            return self
        skipped = {**self.skipped, reason: self.row_ids[mask]} if reason else self.skipped
        columns = [column.filter(~mask) for column in self.columns]
        return RowBatch(self.row_ids[~mask], columns, self.fraction, skipped)

    def get_rows(self, indices: Iterable[int]) -> list[NumberedRow]:
        selection = np.fromiter(indices, np.intp)
        cells = [cast_to_text(column.take(selection)).to_pylist() for column in self.columns]
        return list(zip(self.row_ids[selection].tolist(), zip(*cells, strict=True), strict=True))


@dataclass(frozen=True)
class SourceTable:
    """Hold the headers and a function that reads the rows from the start.

    ``headers`` is empty while the header is still one of the rows. ``is_typed`` says that the
    format stores numbers, which then have a decimal point whatever its text cells have.
    ``caption`` is the text around the table, such as its title and footnotes.
    """

    headers: tuple[str, ...]
    iter_batches: Callable[[], Iterator[RowBatch]]
    is_typed: bool = False
    notes: tuple[str, ...] = ()
    file_names: tuple[str, ...] = ()
    is_transposed: bool = False
    caption: str = ""

    def find_column(self, header: str) -> int:
        """Return the index of the column ``header``, ignoring case if there is no exact match."""
        if header in self.headers:
            return self.headers.index(header)
        for index, candidate in enumerate(self.headers):
            if candidate.casefold() == " ".join(header.split()).casefold():
                return index
        hint = format_suggestion(header, self.headers)
        raise InputError(f"There is no column {quote_text(header)}. {hint}", "columns")

    def describe_cell(self, row_id: int, header: str) -> str:
        file_index, row_number = divmod(int(row_id), ROW_ID_STRIDE)
        prefix = f"{self.file_names[file_index]}: " if self.file_names else ""
        if self.is_transposed:
            return (
                f"{prefix}Row {quote_text(header)}, column {format_column_letter(row_number - 1)}"
            )
        return f"{prefix}Row {row_number}, column {quote_text(header)}"

    def read_first_rows(self, max_count: int) -> list[NumberedRow]:
        rows: list[NumberedRow] = []
        for batch in self.iter_batches():
            rows += batch.get_rows(range(min(len(batch.row_ids), max_count - len(rows))))
            if len(rows) == max_count:
                break
        return rows

    def with_rows(self, headers: Sequence[str], rows: Sequence[NumberedRow]) -> SourceTable:
        batches = list(make_batches(rows))
        return replace(self, headers=make_unique_headers(headers), iter_batches=batches.__iter__)


def cast_to_text(column: pa.Array) -> pa.Array:
    return column.cast(pa.string()).fill_null("")


def encode_cells(column: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    """Return the distinct cells in order of appearance, and each row's index into them."""
    if pa.types.is_dictionary(column.type):  # It may have unused cells, and any order.
        encoded = column.indices.dictionary_encode(null_encoding="encode")
        cells = column.dictionary.take(encoded.dictionary)
    else:
        encoded = column.dictionary_encode(null_encoding="encode")
        cells = encoded.dictionary
    return cast_to_text(cells).to_pylist(), encoded.indices.to_numpy()


def match_cells(column: pa.Array, predicate: Callable[[str], bool]) -> RowMask:
    cells, codes = encode_cells(column)
    return np.array([predicate(cell.strip()) for cell in cells], bool)[codes]


def find_filled_cells(column: pa.Array) -> RowMask:
    if pa.types.is_dictionary(column.type) and not find_filled_cells(column.dictionary).all():
        return find_filled_cells(column.dictionary_decode())
    if column.type != pa.string():
        return np.asarray(column.is_valid())
    return ~np.asarray(pc.or_(pc.utf8_is_space(column), pc.equal(column, "")).fill_null(True))


def hash_rows(batch: RowBatch, column_indices: Iterable[int]) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row's trimmed cells: the sum of its mixed 8-byte words."""
    columns = (pc.utf8_trim_whitespace(cast_to_text(batch.get_column(i))) for i in column_indices)
    keys = pc.binary_join_element_wise(*columns, "\0" * 7, "\x1f")  # Pad the last word.
    offsets = np.frombuffer(keys.buffers()[1], np.int32, len(keys) + 1).astype(np.intp)
    word_counts = np.diff(offsets) >> 3
    starts = word_counts.cumsum() - word_counts
    positions = np.arange(word_counts.sum()) - starts.repeat(word_counts)
    words_by_offset = np.ndarray(max(offsets[-1] - 7, 0), np.uint64, keys.buffers()[2], strides=1)
    words = words_by_offset[offsets[:-1].repeat(word_counts) + 8 * positions]
    words ^= np.random.PCG64(0).random_raw(word_counts.max(initial=0)).take(positions)
    for multiplier in np.random.PCG64(1).random_raw(3) | np.uint64(1):
        words ^= words >> np.uint64(32)
        words *= multiplier
    return np.add.reduceat(words, starts)


def check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMN_COUNT:
        raise InputError(f"The table exceeds the maximum of {MAX_COLUMN_COUNT:,} columns.")


def count_cells(row: Sequence[str]) -> int:
    """Count the cells up to the last one that is not empty."""
    return len(list(dropwhile(not_, map(str.strip, reversed(row)))))


def make_batches(rows: Iterable[NumberedRow], fraction: float = 1.0) -> Iterator[RowBatch]:
    iterator = iter(rows)
    while chunk := list(islice(iterator, _BATCH_ROW_COUNT)):
        row_ids, cells = zip(*chunk, strict=True)
        if max(map(len, cells)) > MAX_COLUMN_COUNT:  # Spreadsheets may pad rows to 16,384 cells.
            cells = tuple(row[: count_cells(row)] for row in cells)
            check_column_count(max(map(len, cells)))
        columns = [[cell or None for cell in column] for column in zip_longest(*cells)]
        arrays = [pa.array(column, pa.string()) for column in columns or [[None] * len(chunk)]]
        yield RowBatch(np.array(row_ids), arrays, fraction)


def format_column_letter(index: int) -> str:
    """Return a spreadsheet's name for a column: A, B, … Z, AA."""
    prefix_index, letter_index = divmod(index, 26)
    prefix = format_column_letter(prefix_index - 1) if prefix_index else ""
    return prefix + chr(ord("A") + letter_index)


def make_unique_headers(cells: Sequence[str]) -> tuple[str, ...]:
    """Name empty headers "Column A", and tell equal ones apart as "cost (D)" and "cost (E)"."""
    texts = [" ".join(cell.split()) for cell in cells]
    occurrence_counts, headers = Counter(texts), []
    for index, text in enumerate(texts):
        letter = format_column_letter(index)
        header = text if occurrence_counts[text] == 1 else f"{text} ({letter})"
        headers.append(header if text else f"Column {letter}")
    return tuple(headers)
