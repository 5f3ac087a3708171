"""Read the cells of a worksheet as the text that its CSV file would have."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries

from csb_engine.importing.formats.archives import open_archive
from csb_engine.importing.formats.document import PREVIEW_ROW_COUNT, TableDocument
from csb_engine.importing.table import SourceTable, count_cells, make_batches
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact, format_truncated_list, quote_text
from csb_engine.utils.number_parsing import find_currency
from csb_engine.utils.progress import ProgressCallback

_MAX_WORKSHEET_ROWS = 2**20
_MAX_CELL_COUNT = 50_000_000
_MAX_UNPACKED_BYTES = 2**29
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/")
_UNSAVED_CELL = re.compile(
    rb'<c (r="\w+")(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_UNSAVED_CELL_REPLACEMENT = rb'<c \1 t="str"><v>(a formula with no saved value)</v></c>'
_HIDDEN_ROW = re.compile(rb'<row (?=[^>]*hidden="(?:1|true)")[^>]*?\br="(\d+)"')
_MERGED_RANGE = re.compile(rb'<mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# Only what XML cannot hold is unescaped, since many programs write model_x1024_v2 as it is.
_XML_ESCAPE = re.compile("_x(00[01][0-9a-f]|005f|fff[ef])_", re.IGNORECASE)


def open_workbook(path: Path, progress: ProgressCallback) -> TableDocument:
    """Open the visible worksheets of an .xlsx file."""
    content = _normalise_workbook(path)
    with _translate_workbook_errors():
        workbook = load_workbook(content, read_only=True, data_only=True, keep_links=False)
    sheets: dict[str, Any] = {s.title: s for s in workbook.worksheets if s.sheet_state == "visible"}
    if not sheets:
        raise InputError("The workbook has no visible worksheet.")

    def load_table(title: str) -> SourceTable:
        # In read-only mode, openpyxl reports neither hidden rows nor merged cells.
        xml = zipfile.ZipFile(content).read(sheets[title]._worksheet_path)
        notes = []
        if others := format_truncated_list([other for other in sheets if other != title]):
            notes.append(f"Read the worksheet {quote_text(title)}, not {others}.")
        if hidden_rows := format_truncated_list(list(map(int, _HIDDEN_ROW.findall(xml)))):
            notes.append(f"The worksheet's hidden rows were read too ({hidden_rows}).")
        rows = _iter_rows(sheets[title], _MERGED_RANGE.findall(xml))
        batches, row_count, cell_count = [], max(1, xml.count(b"<row")), 0
        for batch in make_batches(enumerate(rows, 1)):
            batches.append(batch)
            progress(batch.row_ids[-1] / row_count)
            cell_count += len(batch.row_ids) * len(batch.columns)
            if cell_count > _MAX_CELL_COUNT:
                raise InputError(f"The worksheet exceeds the maximum of {_MAX_CELL_COUNT:,} cells.")
        return SourceTable((), batches.__iter__, is_typed=True, notes=tuple(notes))

    previews: dict[str, Sequence[Sequence[str]]] = {
        title: list(islice(_iter_rows(sheet, []), PREVIEW_ROW_COUNT))
        for title, sheet in sheets.items()
    }
    return TableDocument(load_table, "sheet", previews)


@contextmanager
def _translate_workbook_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # Its warnings are about styles and extensions, which are not read.
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except Exception as error:  # openpyxl passes on whatever a damaged file makes its parts raise.
        raise InputError(f"This is not a readable .xlsx workbook ({error}).") from error


def _normalise_workbook(path: Path) -> io.BytesIO:
    """Copy the workbook without the constructs that openpyxl rejects or loses."""
    content = io.BytesIO()
    with open_archive(path, _MAX_UNPACKED_BYTES) as archive, zipfile.ZipFile(content, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            xml = archive.read(name)
            xml = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", xml)
            xml = _UNSAVED_CELL.sub(_UNSAVED_CELL_REPLACEMENT, xml)
            copy.writestr(name, xml.replace(b"_x005F_", b"_x005f_"))
    return content


@lru_cache(256)
def _find_unit(number_format: str) -> str:
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return "%"
    return find_currency(number_format.replace("[$", "["))


def _format_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else _XML_ESCAPE.sub(lambda m: chr(int(m[1], 16)), str(value))
    digits = format_exact(value) if isinstance(value, float) else str(value)
    unit = _find_unit(cell.number_format)
    return f"{Decimal(digits).scaleb(2):f}%" if unit == "%" else unit + digits


def _iter_rows(sheet: Any, merged_ranges: list[bytes]) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    ranges_by_first_row: dict[int | None, list[Any]] = {}
    merged_texts: dict[int, tuple[str, int]] = {}
    with _translate_workbook_errors():
        for column, first_row, _, last_row in (range_boundaries(r.decode()) for r in merged_ranges):
            ranges_by_first_row.setdefault(first_row, []).append((column, last_row))
        for row_number, cells in enumerate(sheet.iter_rows(), 1):
            if row_number > _MAX_WORKSHEET_ROWS:
                raise ValueError("it has more rows than a worksheet holds")
            row = list(map(_format_cell, cells))
            # Merged text applies to each of its rows. A merged number might be their sum.
            for index, (text, end_row) in merged_texts.items():
                if row_number <= end_row and any(row[index + 1 :] + row[:index]):
                    row += [""] * (index + 1 - len(row))
                    row[index] = text
            for column_number, end_row in ranges_by_first_row.get(row_number, []):
                if column_number <= len(cells) and isinstance(cells[column_number - 1].value, str):
                    merged_texts[column_number - 1] = row[column_number - 1], end_row
            yield row[: count_cells(row)]
