"""Read item ids and their segments from a list or a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from csb_engine.importing.evaluation_logs import detect_log_format, open_evaluation_logs
from csb_engine.importing.formats.detection import (
    open_file,
    open_pasted_text,
    translate_format_errors,
)
from csb_engine.importing.formats.document import TableDocument
from csb_engine.importing.reshaping import apply_header_row
from csb_engine.importing.sources import PastedText
from csb_engine.importing.spec import ImportSpec
from csb_engine.importing.suggestion.vocabulary import find_alias_kind, split_header
from csb_engine.importing.table import SourceTable, cast_to_text, count_cells
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_truncated_list, quote_text

_ITEM_HEADER, _SEGMENT_HEADER = "item", "segment"
# ASCII's unit separator is in no id, so with it as the delimiter each line is one cell.
_NO_DELIMITER = "\x1f"
_MARKDOWN_FENCE = "```"
_LIST_HINT = "If each whole line is an id, add a first line “item”."

Rows = Sequence[Sequence[str]]


def read_item_segments(source: Path | PastedText) -> dict[str, str | None]:
    """Return the segment of each id in ``source``, or None where it has none."""
    segments: dict[str, str | None] = {}
    with translate_format_errors():
        document = _open_document(source)
        table = _find_item_table(document) or _load_bare_list(document)
        for row_id, item, segment in _iter_item_rows(table):
            if not item:
                location = table.describe_cell(row_id, _ITEM_HEADER)
                raise InputError(f"{location}: the id is blank.", "items")
            known_segment = segments.get(item)
            if segment and known_segment not in (None, segment):
                raise InputError(
                    f"{table.describe_cell(row_id, _SEGMENT_HEADER)}: the item {quote_text(item)} "
                    f"is in both {quote_text(str(known_segment))} and {quote_text(segment)}.",
                    "items",
                )
            segments[item] = segment or known_segment
    if not segments:
        raise InputError("There are no items.", "items")
    return segments


def _open_document(source: Path | PastedText) -> TableDocument:
    if isinstance(source, PastedText):
        return open_pasted_text(source.text, lambda _: None)
    source.stat()  # raises the system's own error for a missing file
    if log_format := detect_log_format(source):
        return open_evaluation_logs([source], log_format, ImportSpec(), lambda _: None)
    document = open_file(source, None, lambda _: None)
    if any("encoding" in option for choice in document.open_choices for option in choice.options):
        raise InputError("The encoding of the text is unknown. Save it as UTF-8.", "items")
    # Ids and questions contain spaces, which therefore never separate columns.
    return replace(document, previews={k: v for k, v in document.previews.items() if k != " "})


def _find_header(row: Sequence[str], header: str) -> int | None:
    indices = [index for index, cell in enumerate(row) if cell.strip().casefold() == header]
    if len(indices) > 1:
        raise InputError(f"There are {len(indices)} columns named “{header}”.", "items")
    return indices[0] if indices else None


def _find_header_row(rows: Rows) -> int:
    """Return the number of the row with the header "item", or 0. A list has it first or never."""
    is_first = True
    for row_number, row in enumerate(rows, 1):
        if (is_first or len(row) > 1) and _find_header(row, _ITEM_HEADER) is not None:
            return row_number
        is_first = is_first and not count_cells(row)
    return 0


def _find_item_table(document: TableDocument) -> SourceTable | None:
    """Return the document's table that has a column "item", or None if none has."""
    previews = document.previews or {None: [document.load_table(None).headers]}
    header_rows = {
        key: number for key, rows in previews.items() if (number := _find_header_row(rows))
    }
    if not header_rows:
        return None
    key = max(header_rows, key=lambda key: len(previews[key][header_rows[key] - 1]))
    header_row, delimiter = header_rows[key], None
    if document.option == "delimiter":
        is_list = len(previews[key][header_row - 1]) == 1
        key = delimiter = _NO_DELIMITER if is_list else key
    elif len(header_rows) > 1:
        names = format_truncated_list(list(map(str, header_rows)))
        raise InputError(f"Several tables have a column “item”: {names}. Keep one.", "items")
    return apply_header_row(document.load_table(key), header_row, delimiter)


def _load_bare_list(document: TableDocument) -> SourceTable:
    """Return the only column of a document with no header "item", under that header."""
    if document.option == "delimiter":
        for rows in document.previews.values():
            _reject_delimited_table([row for row in rows if count_cells(row)])
        grid = document.load_table(_NO_DELIMITER)
    elif len(document.previews) > 1:
        raise InputError("There are several tables, and none has a column “item”.", "items")
    else:
        grid = document.load_table(next(iter(document.previews), None))
    table = apply_header_row(grid, 0, None)
    first_row = next((row for _, row in table.read_first_rows(1)), ("",))
    if len(table.headers) > 1:
        raise _make_missing_column_error(grid.headers or first_row)
    if not grid.headers and _is_id_header(first_row[0]):
        raise InputError(
            f"The first line, {quote_text(first_row[0].strip())}, may be a header or an id. If it "
            f"is a header, change it to “item”. {_LIST_HINT}",
            "items",
        )
    return replace(table, headers=(_ITEM_HEADER,))


def _is_id_header(cell: str) -> bool:
    is_alias = find_alias_kind(cell) in ("item", "id", "name", "trials")
    return is_alias or split_header(cell)[-1:] in (("id",), ("ids",), ("idx",), ("index",))


def _reject_delimited_table(rows: Rows) -> None:
    """Raise ``InputError`` unless the delimiter of ``rows`` is only a part of some ids."""
    split_rows = [row for row in rows if len(row) > 1]
    if split_rows and (2 * len(split_rows) > len(rows) or any(map(_is_id_header, split_rows[0]))):
        raise _make_missing_column_error(split_rows[0], f" {_LIST_HINT}")


def _make_missing_column_error(first_row: Sequence[str], hint: str = "") -> InputError:
    cells = format_truncated_list([quote_text(cell) for cell in first_row])
    return InputError(
        f"The table starts with {cells}, and has no column “item”. Give the column of ids that "
        f"header.{hint}",
        "items",
    )


def _iter_item_rows(table: SourceTable) -> Iterator[tuple[int, str, str]]:
    """Yield each row's id, item and segment. A missing cell is empty, and a fence is no row."""
    indices = [_find_header(table.headers, header) for header in (_ITEM_HEADER, _SEGMENT_HEADER)]
    for batch in table.iter_batches():
        columns = (batch.get_column(-1 if index is None else index) for index in (0, *indices))
        first_cells, items, segments = (
            map(str.strip, cast_to_text(column).to_pylist()) for column in columns
        )
        rows = zip(batch.row_ids.tolist(), items, segments, strict=True)
        yield from compress(rows, (not cell.startswith(_MARKDOWN_FENCE) for cell in first_cells))
