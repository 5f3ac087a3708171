"""Parse delimited text: regular blocks with Arrow, and all others with the csv module."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from csb_engine.importing.concurrency import map_in_threads
from csb_engine.importing.formats.document import PREVIEW_ROW_COUNT, TableDocument
from csb_engine.importing.formats.text_source import MAX_ROW_BYTES, TextSource, find_last_line_end
from csb_engine.importing.table import (
    MAX_COLUMN_COUNT,
    NumberedRow,
    RowBatch,
    SourceTable,
    make_batches,
)
from csb_engine.utils.errors import InputError

_DELIMITERS = "\t,;| "
_read_rows = partial(csv.reader, skipinitialspace=True)
csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


def open_delimited(source: TextSource, prefix: str) -> TableDocument:
    """Open the delimited text that starts with ``prefix``."""
    declaration = re.match(r'"?sep=([\t -!#-~])', prefix, re.IGNORECASE)
    previews: dict[str, Sequence[Sequence[str]]] = {}
    for delimiter in declaration[1] if declaration else _DELIMITERS:
        rows = _read_rows(io.StringIO(prefix[: 2**18], newline=""), delimiter=delimiter)
        previews[delimiter] = list(islice(rows, PREVIEW_ROW_COUNT))

    def load_table(delimiter: str) -> SourceTable:
        return SourceTable((), partial(iter_delimited_batches, source, delimiter))

    return TableDocument(load_table, "delimiter", previews)


def iter_delimited_batches(source: TextSource, delimiter: str) -> Iterator[RowBatch]:
    """Yield every row, including the header and empty ones, with its row number as its id."""
    row_number = 1
    parsed_blocks = map_in_threads(
        lambda block: (block, _parse_regular_block(block, delimiter)),
        source.iter_blocks(_find_last_row_end),
    )
    for block, columns in parsed_blocks:
        if columns:
            row_ids = np.arange(row_number, row_number + len(columns[0]))
            batches: Iterable[RowBatch] = [RowBatch(row_ids, columns, source.fraction)]
        else:
            blocks = chain([block], (later_block for later_block, _ in parsed_blocks))
            rows = _parse_irregular_blocks(blocks, delimiter, row_number)
            batches = make_batches(rows, source.fraction)
        for batch in batches:
            row_number += len(batch.row_ids)
            yield batch


def _find_last_row_end(data: bytes) -> int:
    """Return the last line end that is outside quotation marks, or else the last of all."""
    end = line_end = find_last_line_end(data)
    if b'"' in data:
        quote_count = int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == ord('"')))
        while quote_count % 2:
            line_start = data.rfind(b"\n", 0, end - 1) + 1
            quote_count -= data.count(b'"', line_start, end)
            end = line_start
    return end or line_end


def _parse_regular_block(block: bytes, delimiter: str) -> list[pa.Array] | None:
    """Parse a block with standard quoting and rows of equal width. Return None for others."""
    has_quotes = b'"' in block
    if delimiter == " " or (has_quotes and not _has_standard_quotes(block, delimiter)):
        return None
    lines = io.TextIOWrapper(io.BytesIO(block), "latin-1", newline="")
    try:
        column_count = len(next(csv.reader(lines, delimiter=delimiter)))
        if not 0 < column_count <= MAX_COLUMN_COUNT:
            return None
        names = list(map(str, range(column_count)))
        table = arrow_csv.read_csv(
            pa.BufferReader(block if block.endswith(b"\n") else block + b"\n"),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 2),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if has_quotes else False,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=not block.isascii(),
            ),
        )
    except (csv.Error, pa.ArrowInvalid):
        return None
    return [column.chunk(0) for column in table.combine_chunks().columns]


def _has_standard_quotes(block: bytes, delimiter: str) -> bool:
    """Return whether each quotation mark starts a cell, ends one, or is doubled within one."""
    codes = np.frombuffer(block, np.uint8)
    indices = np.flatnonzero(codes == ord('"'))
    neighbours = codes.take(np.concatenate([indices[::2] - 1, indices[1::2] + 1]), mode="clip")
    unexpected = neighbours.tobytes().translate(None, f'{delimiter}"\r\n'.encode())
    return len(indices) % 2 == 0 and not unexpected


def _parse_irregular_blocks(
    blocks: Iterable[bytes], delimiter: str, row_number: int
) -> Iterator[NumberedRow]:
    """Parse ``blocks``, up to the first one that ends where a row ends."""
    row_lines: list[str] = []

    def iter_lines() -> Iterator[str]:
        for block in blocks:
            for line in io.StringIO(block.decode(), newline=""):
                row_lines.append(line)
                yield line
            if not row_lines:
                return

    try:
        for row in _read_rows(iter_lines(), delimiter=delimiter):
            if len(row_lines) > 1:  # Strict mode finds a stray quote that has consumed rows.
                next(_read_rows(row_lines, delimiter=delimiter, strict=True))
            row_lines.clear()
            yield row_number, row
            row_number += 1
    except csv.Error as error:
        message = f"Row {row_number}: a quotation mark is not closed at the end of its cell."
        raise InputError(message) from error
