"""Apply the structural fields of a specification: header row, reshaping and row filters."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csb_engine.importing.spec import ImportSpec
from csb_engine.importing.table import (
    MAX_COLUMN_COUNT,
    ROW_ID_STRIDE,
    NumberedRow,
    RowBatch,
    SourceTable,
    cast_to_text,
    count_cells,
    find_filled_cells,
    hash_rows,
    make_unique_headers,
    match_cells,
)
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import quote_text
from csb_engine.utils.number_parsing import parse_number_candidates

FILE_HEADER = "file"
_MAX_FOOTER_ROWS = 20
_MAX_PIVOT_ROWS = 100_000
_MAX_KEEP_LAST_ROWS = 5_000_000


def apply_header_row(grid: SourceTable, header_row: int, delimiter: str | None) -> SourceTable:
    """Take the headers from ``header_row``, and remove the rows that are not data."""
    header_row = 0 if grid.headers else header_row
    cells = list(grid.headers) or _read_header_cells(grid, header_row, delimiter)

    def iter_batches() -> Iterator[RowBatch]:
        for batch, next_batch in pairwise(chain(grid.iter_batches(), [None])):
            assert batch is not None
            batch = _drop_empty_rows(batch)
            batch = batch.drop_rows(batch.row_ids < header_row, "above the table")
            batch = batch.drop_rows(batch.row_ids == header_row)
            if next_batch is None and len(cells) > 1:
                batch = _drop_footer(batch)
            if delimiter:
                _check_row_lengths(batch, len(cells), delimiter)
            batch = replace(batch, columns=list(map(batch.get_column, range(len(cells)))))
            yield _drop_repeated_headers(batch, cells) if header_row else batch

    return replace(grid, headers=make_unique_headers(cells), iter_batches=iter_batches)


def _read_header_cells(grid: SourceTable, header_row: int, delimiter: str | None) -> list[str]:
    rows = dict(grid.read_first_rows(header_row + 50))
    body = [row for number, row in rows.items() if number > header_row and count_cells(row)]
    if not body:
        raise InputError("There are no rows below the header." if header_row else "It is empty.")
    header = rows.get(header_row, ())
    cells, width = list(header[: count_cells(header)]), max(map(count_cells, body))
    # R numbers the rows in a first column that has no header cell.
    is_numbered = all(row[0] == str(number) for number, row in enumerate(body, 1))
    if is_numbered and width == len(cells) + 1 and cells and cells[0]:
        return ["", *cells]
    # In delimited text, a number beyond the header means that a cell was split or shifted.
    extra_cells = (cell for row in body for cell in row[len(cells) :])
    if cells and delimiter and any(map(parse_number_candidates, extra_cells)):
        return cells
    return cells + [""] * (width - len(cells))


def _drop_empty_rows(batch: RowBatch) -> RowBatch:
    is_filled = np.zeros(len(batch.row_ids), bool)
    for column in batch.columns:
        if not is_filled.all():
            is_filled |= find_filled_cells(column)
    return batch.drop_rows(~is_filled)


def _drop_footer(batch: RowBatch) -> RowBatch:
    """Remove the last rows if each is a single text cell, and only they follow an empty row."""
    row_count = start = len(batch.row_ids)
    is_after_gap = np.diff(batch.row_ids, prepend=batch.row_ids[:1]) > 1
    for index in range(row_count - 1, max(0, row_count - _MAX_FOOTER_ROWS), -1):
        ((_, row),) = batch.get_rows([index])
        cells = [cell for cell in row if cell.strip()]
        if len(cells) > 1 or parse_number_candidates(cells[0]):
            break
        is_double_spaced = index > 1 and is_after_gap[1:index].all()
        if is_after_gap[index] and not is_double_spaced:
            start = index
    return batch.drop_rows(np.arange(row_count) >= start, "of text below the table")


def _drop_repeated_headers(batch: RowBatch, cells: Sequence[str]) -> RowBatch:
    is_header = np.asarray(pc.ends_with(cast_to_text(batch.columns[0]), cells[0]))
    for column, cell in zip(batch.columns, cells, strict=True):
        if is_header.any():
            trimmed = pc.utf8_trim(cast_to_text(column), "\ufeff \t")
            is_header = is_header & np.asarray(pc.equal(trimmed, cell.strip()))
    return batch.drop_rows(is_header, "repeating the header")


def _check_row_lengths(batch: RowBatch, column_count: int, delimiter: str) -> None:
    for column in batch.columns[column_count:]:
        if (is_long := find_filled_cells(column)).any():
            ((row_number, row),) = batch.get_rows([int(is_long.argmax())])
            raise InputError(
                f"Row {row_number} has {count_cells(row)} cells, but the header has "
                f"{column_count}. Quote each cell that contains {delimiter!r}, or give every "
                "column a header."
            )


def concatenate_tables(tables: Sequence[SourceTable], file_names: Sequence[str]) -> SourceTable:
    """Stack tables, matching columns by header, with each file's stem in a last column."""
    by_key = {h.casefold(): h for table in tables for h in table.headers}
    stems = [PurePath(name).name.removesuffix(".gz").rsplit(".", 1)[0] for name in file_names]
    labels = stems if len(set(stems)) == len(stems) else file_names

    def iter_batches() -> Iterator[RowBatch]:
        for file_index, table in enumerate(tables):
            indices = {header.casefold(): index for index, header in enumerate(table.headers)}
            with add_error_context(file_names[file_index]):
                for batch in table.iter_batches():
                    columns = [batch.get_column(indices.get(key, -1)) for key in by_key]
                    columns.append(pa.repeat(labels[file_index], len(batch.row_ids)))
                    row_ids = batch.row_ids.astype(np.int64) + file_index * ROW_ID_STRIDE
                    fraction = (file_index + batch.fraction) / len(tables)
                    yield RowBatch(row_ids, columns, fraction, batch.skipped)

    return SourceTable(
        make_unique_headers([*by_key.values(), FILE_HEADER]),
        iter_batches,
        all(table.is_typed for table in tables),
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        tuple(file_names),
        caption=" ".join(table.caption for table in tables),
    )


def reshape_table(table: SourceTable, spec: ImportSpec) -> SourceTable:
    """Apply ``spec.transpose`` and ``spec.pivot``."""
    if spec.transpose:
        rows = _read_all_rows(table, MAX_COLUMN_COUNT, "transpose")
        header, *columns = zip(table.headers, *(row for _, row in rows), strict=True)
        table = table.with_rows(["name", *header[1:]], list(enumerate(columns, 2)))
        table = replace(table, is_transposed=True, file_names=())
    return _pivot_table(table, spec.pivot) if spec.pivot else table


def _read_all_rows(table: SourceTable, max_count: int, option: str) -> list[NumberedRow]:
    if len(rows := table.read_first_rows(max_count + 1)) > max_count:
        raise InputError(f"{option} takes at most {max_count:,} rows.", option)
    return rows


def _pivot_table(table: SourceTable, pivot: Sequence[str]) -> SourceTable:
    metric_index, value_index = table.find_column(pivot[0]), table.find_column(pivot[-1])
    key_indices = [i for i in range(len(table.headers)) if i not in (metric_index, value_index)]
    groups: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
    for row_id, row in _read_all_rows(table, _MAX_PIVOT_ROWS, "pivot"):
        _, values = groups.setdefault(tuple(row[i] for i in key_indices), (row_id, {}))
        if (metric := row[metric_index].strip()) in values:
            location = table.describe_cell(row_id, pivot[0])
            raise InputError(f"{location}: {quote_text(metric)} is repeated.", "pivot")
        values[metric] = row[value_index]
    metrics = list(dict.fromkeys(metric for _, values in groups.values() for metric in values))
    rows = [
        (row_id, [*key, *(values.get(metric, "") for metric in metrics)])
        for key, (row_id, values) in groups.items()
    ]
    return table.with_rows([*(table.headers[index] for index in key_indices), *metrics], rows)


def filter_rows(table: SourceTable, spec: ImportSpec) -> SourceTable:
    """Apply ``spec.where`` and ``spec.exclude``, and then ``spec.keep_last``."""
    filters = [
        (table.find_column(header), header, {*map(str.strip, cells)}, keeps_matches)
        for cells_by_header, keeps_matches in ((spec.where, True), (spec.exclude or {}, False))
        for header, cells in cells_by_header.items()
    ]

    def iter_batches() -> Iterator[RowBatch]:
        for batch in table.iter_batches():
            for index, header, cells, keeps_matches in filters:
                is_match = match_cells(batch.get_column(index), cells.__contains__)
                batch = batch.drop_rows(is_match != keeps_matches, f"by {quote_text(header)}")
            yield batch

    filtered = replace(table, iter_batches=iter_batches)
    return _keep_last_rows(filtered, spec.keep_last) if spec.keep_last else filtered


def _keep_last_rows(table: SourceTable, headers: Sequence[str]) -> SourceTable:
    """Keep the last row of each key. Keys are compared by 64-bit hash, to bound the memory."""
    column_indices = list(map(table.find_column, headers))
    hashes, row_ids = array("Q"), array("q")
    for batch in table.iter_batches():
        hashes.frombytes(hash_rows(batch, column_indices).tobytes())
        row_ids.frombytes(batch.row_ids.astype(np.int64).tobytes())
        if len(row_ids) > _MAX_KEEP_LAST_ROWS:
            raise InputError(f"keep_last takes at most {_MAX_KEEP_LAST_ROWS:,} rows.", "keep_last")
    last_indices = np.unique(np.asarray(hashes)[::-1], return_index=True)[1]
    dropped_ids = np.delete(np.asarray(row_ids)[::-1], last_indices)

    def iter_batches() -> Iterator[RowBatch]:
        for batch in table.iter_batches():
            yield batch.drop_rows(np.isin(batch.row_ids, dropped_ids), "that later rows replace")

    return replace(table, iter_batches=iter_batches)
