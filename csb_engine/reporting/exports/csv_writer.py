"""Writing of data frames as CSV, at full precision and with text escaped for spreadsheets.

pyarrow's writer is several times faster than the csv module and pandas. Two of its conventions are
overridden here: it writes the float 1.0 as 1, and it quotes either all strings or none.
"""

from __future__ import annotations

import binascii
import codecs
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.cell_escaping import format_csv_cell

_BLOCK_ROW_COUNT = 20_000
_WRITE_OPTIONS = arrow_csv.WriteOptions(include_header=False, quoting_style="none")
# Without quoting of its own, the writer rejects quotes, commas and line breaks in a cell.
_QUOTED_PRINTABLE_ESCAPES = {code: f"={code:02X}" for code in b'=",\r\n'}


def _format_floats(values: FloatArray) -> pa.Array:
    """Return the shortest exact text of each of ``values``, or null if it is not finite.

    ``repr`` formats the whole numbers, so that readers infer a float column. It also formats the
    magnitudes that pyarrow would give five leading zeros, after which pandas drops digits.
    """
    is_finite, magnitudes = np.isfinite(values), np.abs(values)
    has_leading_zeros = (magnitudes >= 1e-6) & (magnitudes < 1e-5)
    needs_repr = is_finite & (values == np.trunc(values)) | has_leading_zeros
    texts = pa.array(values, mask=needs_repr | ~is_finite).cast(pa.string())
    repr_values = pa.array(values[needs_repr]).dictionary_encode()
    repr_texts = pa.array(map(repr, repr_values.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(texts, needs_repr, repr_texts.take(repr_values.indices))


def _convert_column(column: pd.Series) -> pa.Array:
    """Return a non-float ``column`` for the writer, with null for each missing value.

    Text is quoted where necessary, then encoded as quoted-printable; ``_format_rows`` decodes it.
    """
    if column.dtype == np.int64:
        return pa.array(column.to_numpy())
    codes, unique_values = pd.factorize(column)
    cells = [
        format_csv_cell(value).translate(_QUOTED_PRINTABLE_ESCAPES)
        if isinstance(value, str)
        else str(value)
        for value in unique_values.tolist()
    ]
    return pa.array(cells, pa.string()).take(pa.array(codes, mask=codes < 0))


def _format_rows(block: pd.DataFrame) -> bytes:
    # One call for all float columns halves the time on a short, wide block.
    float_block, row_count = block.select_dtypes(np.float64), len(block)
    float_texts = _format_floats(float_block.to_numpy(np.float64).ravel("F"))
    columns = {
        name: float_texts.slice(index * row_count, row_count)
        for index, name in enumerate(float_block.columns)
    }
    table = pa.table(
        {name: columns.get(name) or _convert_column(block[name]) for name in block.columns}
    )
    stream = io.BytesIO()
    arrow_csv.write_csv(table, stream, _WRITE_OPTIONS)
    return binascii.a2b_qp(stream.getvalue())


def iter_csv_chunks(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Yield ``frames``, which have the same columns, as UTF-8 CSV under one header row.

    Missing and infinite values are empty cells.
    """
    for frame_index, frame in enumerate(frames):
        if frame_index == 0:
            yield (",".join(frame.columns) + "\n").encode()
        for start in range(0, len(frame), _BLOCK_ROW_COUNT):
            yield _format_rows(frame.iloc[start : start + _BLOCK_ROW_COUNT])


def get_excel_file_name(file_name: str) -> str:
    return file_name.replace(".csv", "-excel.csv")


def create_excel_copies(files: Mapping[str, Iterable[bytes]]) -> dict[str, Iterable[bytes]]:
    """Return a copy of each CSV file with a byte-order mark, by which Excel recognises UTF-8.

    Python's csv module takes that mark for part of the first header, so no one file serves both.
    """
    return {
        get_excel_file_name(file_name): chain([codecs.BOM_UTF8], chunks)
        for file_name, chunks in files.items()
    }
