"""Find the rows of a long table that can change a proposal made from its first rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from csb_engine.importing.cells import NumberColumnParser
from csb_engine.importing.entries import TEXT_ROLES
from csb_engine.importing.results import ArmImport, ImportProposal
from csb_engine.importing.spec import ImportSpec
from csb_engine.importing.suggestion.rows import is_total_label
from csb_engine.importing.table import NumberedRow, RowBatch, SourceTable, cast_to_text, hash_rows
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.progress import ProgressCallback

# For each header, the first row that has each form of cell.
RowsByHeader = dict[str, dict[str, NumberedRow]]

_MAX_SAMPLE_ROWS = 2_000
_MAX_SAMPLE_CELLS = 40_000


def get_sample_size(table: SourceTable) -> int:
    return max(100, min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // len(table.headers)))


class RowScanner:
    """Find the rows in which an arm has a new cell, and two that are equal in ``row_key``."""

    def __init__(self, table: SourceTable, proposal: ImportProposal) -> None:
        self._table, self._spec, columns = table, proposal.spec, proposal.spec.columns
        self._key_indices = list(map(table.find_column, proposal.row_key))
        self._name_indices = list(map(table.find_column, columns.get("name", ())))
        dialect = ImportSpec(decimal_mark=proposal.spec.decimal_mark)
        headers = {h for role in columns.keys() - TEXT_ROLES for h in columns[role] if h}
        self._parsers = {h: NumberColumnParser(table, dialect, "mean", h) for h in headers}
        max_count = 20 + 10 * _MAX_SAMPLE_CELLS // len(table.headers) ** 2
        self._max_count = min(_MAX_SAMPLE_ROWS, max_count)
        self._rows_by_header: RowsByHeader = {}
        self._equal_rows: list[NumberedRow] = []

    def find_rows(self, result: ArmImport | None, progress: ProgressCallback) -> list[NumberedRow]:
        """Return the rows, reading the table only for what ``iter_batches`` has not scanned."""
        headers = _list_scanned_headers(self._spec, result)
        if self._key_indices or headers - self._rows_by_header.keys():
            for batch in self.iter_batches(result):
                progress(batch.fraction)
        return [row for h in headers for row in self._rows_by_header[h].values()] + self._equal_rows

    def iter_batches(self, result: ArmImport | None) -> Iterator[RowBatch]:
        """Yield the table's batches, and scan the columns that ``result`` does not exempt."""
        headers = _list_scanned_headers(self._spec, result) - self._rows_by_header.keys()
        rows_by_header: RowsByHeader = {header: {} for header in headers}
        hashes = bytearray()
        for batch in self._table.iter_batches():
            if unfilled := {h: r for h, r in rows_by_header.items() if len(r) < self._max_count}:
                self._scan_batch(batch, unfilled)
            if self._key_indices:
                hashes += hash_rows(batch, self._key_indices).data
            yield batch
        self._rows_by_header |= rows_by_header
        self._equal_rows += _find_equal_rows(self._table, self._key_indices, hashes)
        self._key_indices = []

    def _scan_batch(self, batch: RowBatch, rows_by_header: RowsByHeader) -> None:
        """Add the first row of each new pair of a name and a cell, with digits masked."""
        names, name_codes = list(map(batch.get_column, self._name_indices)), np.zeros(1)
        for codes in map(_encode_array, names):
            name_codes = name_codes * (codes.max(initial=0) + 1) + codes
        for header, rows in rows_by_header.items():
            cells = batch.get_column(self._table.find_column(header))
            parser = self._parsers.get(header)
            values = parser.scan_batch(batch).values if parser else _encode_array(cells)
            # Numbers with the same floor and ceiling have one form, so only the first is masked.
            keys = (np.floor(values) + np.ceil(values)) * (name_codes.max(initial=0) + 1)
            indices = np.flatnonzero(_find_first_occurrences(keys + name_codes) | np.isnan(keys))
            *labels, cells = (cast_to_text(column.take(indices)) for column in (*names, cells))
            cells = _mask_digits(cells) if parser else cells
            forms = pc.binary_join_element_wise(*labels, cells, "\n")
            is_new = ~np.asarray(pc.is_in(forms, pa.array(rows.keys(), pa.string())))
            added = np.flatnonzero(_find_first_occurrences(forms) & is_new)
            added = added[: self._max_count - len(rows)]
            rows |= zip(forms.take(added).to_pylist(), batch.get_rows(indices[added]), strict=True)


def _encode_array(array: pa.Array | FloatArray) -> NDArray[np.int32]:
    array = array.indices if isinstance(array, pa.DictionaryArray) else array
    return np.asarray(pc.dictionary_encode(array, null_encoding="encode").indices)


def _find_first_occurrences(array: pa.Array | FloatArray) -> NDArray[np.bool_]:
    return np.diff(np.maximum.accumulate(_encode_array(array)), prepend=np.int32(-1)) > 0


def _list_scanned_headers(spec: ImportSpec, result: ArmImport | None) -> set[str]:
    """List the headers, except those of a log whose result shows nothing unusual in them."""
    is_plain_log = (
        result
        and spec.layout == "observations"
        and not (result.cost_notes and "cost" in spec.columns)
        and not any(map(is_total_label, result.costs))
        and all(0 <= reward <= 1 for arm in result.arms for reward in arm.histogram.support)
    )
    roles = ("name", "reward", "cost", "id") if is_plain_log else ()
    converted = {header for role in roles for header in spec.columns.get(role, ())}
    return set(spec.headers) - converted


def _mask_digits(cells: pa.Array) -> pa.Array:
    """Reduce numbers to their form, so that 0.25 equals 0.7, but not 0, -1 or 999."""
    encoded = cells.dictionary_encode()
    forms = pc.replace_substring_regex(encoded.dictionary, r"([.,])\d*[1-9]\d*", r"\11")
    return pc.replace_substring_regex(forms, "[2-8]", "2").take(encoded.indices)


def _find_equal_rows(
    table: SourceTable, key_indices: list[int], data: bytearray
) -> list[NumberedRow]:
    (hashes := np.frombuffer(data, np.uint64)).sort()
    is_repeated = hashes[1:] == hashes[:-1]
    rows: list[NumberedRow] = []
    for batch in table.iter_batches() if is_repeated.any() else ():
        is_match = hash_rows(batch, key_indices) == hashes[is_repeated.argmax()]
        rows += batch.get_rows(np.flatnonzero(is_match)[:2])
        if len(rows) > 1:
            break
    return rows
