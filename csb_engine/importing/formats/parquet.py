"""Read a Parquet file in batches."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import FileMetaData, ParquetFile

from csb_engine.importing.formats.archives import check_unpacked_size
from csb_engine.importing.formats.document import TableDocument
from csb_engine.importing.table import RowBatch, SourceTable, check_column_count
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError

_BATCH_CELL_COUNT = 1_000_000
_MAX_BATCH_BYTES = limits.MAX_MEMORY_BYTES // 4
_MAX_EXPANDED_CELL_BYTES = 1_000


def open_parquet(path: Path) -> TableDocument:
    """Open a Parquet file. A nested field's header is its path, and lists are ignored."""
    with ParquetFile(path) as file:
        metadata, headers = file.metadata, _flatten(file.schema_arrow.empty_table()).column_names
    check_column_count(metadata.num_columns)
    sizes = [metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)]
    check_unpacked_size(max(sizes, default=0), _MAX_BATCH_BYTES)
    check_unpacked_size(sum(sizes), limits.MAX_MEMORY_BYTES)
    if metadata.num_rows > limits.MAX_ROWS:
        raise InputError(f"The table exceeds the maximum of {limits.MAX_ROWS:,} rows.")
    if not headers:
        raise InputError("The Parquet file has no column of single values.")

    def iter_batches() -> Iterator[RowBatch]:
        row_count = 0
        for group_index in range(metadata.num_row_groups):
            for table in _iter_row_group(path, metadata, group_index):
                columns = [_convert_column(column.chunk(0)) for column in table.columns]
                row_ids = np.arange(row_count + 1, row_count + len(table) + 1)
                row_count += len(table)
                yield RowBatch(row_ids, columns, row_count / metadata.num_rows)

    return TableDocument(lambda _: SourceTable(tuple(headers), iter_batches, is_typed=True))


def _iter_row_group(path: Path, metadata: FileMetaData, group_index: int) -> Iterator[pa.Table]:
    """Yield a row group in batches that cannot expand beyond ``_MAX_BATCH_BYTES`` unchecked."""
    group, text_paths = metadata.row_group(group_index), set()
    batch_size = _BATCH_CELL_COUNT // max(group.num_columns, 8)
    for column in map(group.column, range(group.num_columns)):
        if "DELTA_BYTE_ARRAY" in column.encodings:  # Every cell may repeat one long prefix.
            max_cell_bytes = max(column.total_uncompressed_size, 1)
            batch_size = min(batch_size, max(_MAX_BATCH_BYTES // max_cell_bytes, 1))
        elif column.physical_type == "BYTE_ARRAY" and "DICTIONARY" in "".join(column.encodings):
            text_paths.add(column.path_in_schema)

    def read_tables(row_count: int) -> Iterator[pa.Table]:
        # The size of a dictionary column is known before it is expanded.
        with ParquetFile(
            path, metadata=metadata, read_dictionary=text_paths, buffer_size=2**21, pre_buffer=False
        ) as file:
            for batch in file.iter_batches(row_count, [group_index]):
                yield _flatten(pa.table(batch))

    # The first row comes with the whole dictionary page.
    # Many distinct cells are slow to read as a dictionary, and need none if they are all short.
    for first_row in islice(read_tables(1), 1):
        text_paths -= {
            header
            for header, column in zip(first_row.column_names, first_row.columns, strict=True)
            if header in text_paths and _has_many_short_cells(column.chunk(0))
        }
    return read_tables(batch_size)


def _has_many_short_cells(column: pa.Array) -> bool:
    if not pa.types.is_dictionary(column.type) or len(column.dictionary) <= limits.MAX_ARM_COUNT:
        return False
    return bool(pc.max(pc.binary_length(column.dictionary)).as_py() <= _MAX_EXPANDED_CELL_BYTES)


def _flatten(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table.select([i for i, t in enumerate(table.schema.types) if not pa.types.is_nested(t)])


def _convert_column(column: pa.Array) -> pa.Array:
    """Return ``column`` as numbers or text. A float32 is text, so that 0.1 stays 0.1."""
    if column.type == pa.float64() or pa.types.is_integer(column.type):
        return column
    if pa.types.is_dictionary(column.type):
        cells = _convert_column(column.dictionary).cast(pa.string())
        size = pc.sum(pc.binary_length(cells).take(column.indices), min_count=0).as_py()
        check_unpacked_size(size, _MAX_BATCH_BYTES)
        return pa.DictionaryArray.from_arrays(column.indices, cells, safe=False)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # UUIDs, intervals and other bytes.
        values = column.to_pylist()
        return pa.array([None if v is None else str(v)[:100] for v in values], pa.string())
