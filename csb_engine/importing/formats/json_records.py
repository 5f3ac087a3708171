"""Flatten JSON and JSON Lines to a table, along a record path."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from csb_engine.importing.formats.document import PREVIEW_ROW_COUNT, TableDocument
from csb_engine.importing.formats.text_source import TextSource
from csb_engine.importing.table import NumberedRow, SourceTable, check_column_count, make_batches
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback

RecordPath = tuple[str, ...]
FlatRecord = dict[str, str]

# A document is held whole, at many times its size.
_MAX_DOCUMENT_LENGTH = 64 * 2**20
_MAX_VALUE_COUNT = 4_000_000
_MAX_CELL_LENGTH = 300
_MAX_PATH_LENGTH = 8
_MAX_PATH_COUNT = 50
_SAMPLE_COUNT = 200
_TOO_LARGE = "The JSON is too large; write it as JSON Lines, CSV or Parquet."


class _NumberText(str):
    """Keep a JSON number as it is written."""


_DECODER = json.JSONDecoder(
    parse_float=_NumberText, parse_int=_NumberText, parse_constant=_NumberText
)


def open_json(source: TextSource, is_lines: bool, progress: ProgressCallback) -> TableDocument:
    """Open a JSON document, or JSON Lines, which is read as the list of its lines."""
    if is_lines:
        document = [value for _, value in islice(_iter_lines(source, progress), _SAMPLE_COUNT)]
    else:
        document = _read_document(source)
    previews: dict[RecordPath, Sequence[Sequence[str]]] = {}
    paths = list(islice(_find_record_paths([document], ()), _MAX_PATH_COUNT))
    if not paths and isinstance(document, dict) and len(document) == 1:
        paths = [("*",)]
    for path in paths:
        records = list(islice(_iter_records(document, path, {}), PREVIEW_ROW_COUNT))
        if headers := list(dict.fromkeys(key for record in records for key in record)):
            previews[path] = [headers, *([r.get(h, "") for h in headers] for r in records)]
    if not previews:
        raise InputError('The JSON has no records such as {"model": "a", "score": 1}.')

    def load_table(path: RecordPath) -> SourceTable:
        if not is_lines:
            return _build_table(enumerate(_iter_records(document, path, {}), 1), progress)
        lines = _iter_lines(source, progress)
        records = ((n, record) for n, line in lines for record in _iter_records([line], path, {}))
        return _build_table(records, progress)

    return TableDocument(load_table, "record_path", previews)


def _decode(text: str, line_number: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        message = f"Line {line_number + error.lineno - 1} is not JSON: {error.msg}."
        raise InputError(message) from error


def _iter_lines(source: TextSource, progress: ProgressCallback) -> Iterator[tuple[int, Any]]:
    lines = (line.decode() for block in source.iter_blocks() for line in block.splitlines())
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            value = _decode(line.rstrip(), line_number)
            if not isinstance(value, dict):
                raise InputError(f"Line {line_number} is not a JSON object.")
            yield line_number, value
        if line_number % 1000 == 0:
            progress(source.fraction)


def _read_document(source: TextSource) -> Any:
    """Decode a document, and turn the column-oriented layouts of pandas into lists of records."""
    text = source.read_text(_MAX_DOCUMENT_LENGTH + 1)
    if len(text) > _MAX_DOCUMENT_LENGTH or sum(map(text.count, ",{[")) > _MAX_VALUE_COUNT:
        raise InputError(_TOO_LARGE)
    value = _decode(text, 1)
    if isinstance(value, dict) and all(isinstance(value.get(k), list) for k in ("columns", "data")):
        value = [value["columns"], *value["data"]]
    if isinstance(value, list) and value and all(isinstance(row, list) for row in value):
        return [dict(zip(map(str, value[0]), row, strict=False)) for row in value[1:]]
    if isinstance(value, dict) and value and all(map(_is_column, value.values())):
        columns = {key: dict(_iter_children(column)) for key, column in value.items()}
        indices = dict.fromkeys(index for column in columns.values() for index in column)
        if len(columns) * len(indices) > _MAX_VALUE_COUNT:
            raise InputError(_TOO_LARGE)
        return [
            {key: column[index] for key, column in columns.items() if index in column}
            for index in indices
        ]
    return value


def _iter_children(node: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


def _is_column(node: Any) -> bool:
    return isinstance(node, dict | list) and all(
        str(key).isdigit() and not isinstance(cell, dict | list)
        for key, cell in _iter_children(node)
    )


def _get_shape(node: Any) -> set[Any]:
    """Return the keys of an object, or of the first element of a list."""
    if isinstance(node, list):
        return (_get_shape(node[0]) or {None}) if node else set()
    return set(node) if isinstance(node, dict) else set()


def _find_record_paths(nodes: list[Any], path: RecordPath) -> Iterator[RecordPath]:
    """Yield the paths to lists, and to objects whose values all have a similar shape."""
    if len(path) >= _MAX_PATH_LENGTH:
        return
    objects = [node for node in nodes if isinstance(node, dict)]
    children = (child for node in nodes for _, child in _iter_children(node) if child is not None)
    sample = list(islice(children, _SAMPLE_COUNT))
    shapes = list(map(_get_shape, sample))
    is_keyed = len(sample) > 1 and all(len(shape & shapes[0]) > len(shape) / 4 for shape in shapes)
    is_scalar_map = len(sample) > 1 and {type(child) for child in sample} in ({_NumberText}, {bool})
    if sample and (is_keyed or is_scalar_map or not objects):
        if not all(isinstance(child, list) for child in sample):
            yield (*path, "*")
        yield from _find_record_paths(sample, (*path, "*"))
    keys = list(dict.fromkeys(key for node in objects for key in node))
    for key in keys[:_SAMPLE_COUNT] if not is_keyed else ():
        values = [node[key] for node in objects if isinstance(node.get(key), dict | list)]
        yield from _find_record_paths(values, (*path, key))


def _format_cell(value: Any) -> str:
    # JSON can hold a lone surrogate, which UTF-8 cannot.
    data = ("" if value is None else str(value)).encode(errors="replace")
    if len(text := data.decode()) <= _MAX_CELL_LENGTH:
        return text
    return f"{text[:_MAX_CELL_LENGTH]}… {hashlib.sha256(data).hexdigest()[:16]}"


def _flatten(node: dict[str, Any], prefix: str = "", number_prefix: str = "") -> FlatRecord:
    record: FlatRecord = {}
    for key, value in node.items():
        if isinstance(value, dict):
            record |= _flatten(value, f"{prefix}{key}.", number_prefix)
        elif not isinstance(value, list):
            header = (number_prefix if type(value) is not str else "") + prefix + key
            record[header] = _format_cell(value)
    return record


def _iter_records(node: Any, path: RecordPath, inherited: FlatRecord) -> Iterator[FlatRecord]:
    """Yield the records at ``path``, with the keys passed on the way and their parents' fields.

    A parent's number or flag may sum up its records, so its header starts with "parent.".
    """
    if not path:
        yield inherited | _flatten(node if isinstance(node, dict) else {"value": node})
    elif path[0] == "*":
        key_count = sum(header.rstrip(" 0123456789") == "key" for header in inherited)
        header = f"key {key_count + 1}" if key_count else "key"
        for key, child in _iter_children(node):
            keys = {header: _format_cell(key)} if isinstance(node, dict) else {}
            yield from _iter_records(child, path[1:], inherited | keys)
    elif isinstance(node, dict) and path[0] in node:
        siblings = {key: value for key, value in node.items() if key != path[0]}
        fields = dict(islice(_flatten(siblings, "", "parent.").items(), _SAMPLE_COUNT))
        yield from _iter_records(node[path[0]], path[1:], inherited | fields)


def _build_table(
    records: Iterable[tuple[int, FlatRecord]], progress: ProgressCallback
) -> SourceTable:
    headers: dict[str, Any] = {}

    def iter_rows() -> Iterator[NumberedRow]:
        for row_number, record in records:
            headers.update(record)
            check_column_count(len(headers))
            yield row_number, [record.get(header, "") for header in headers]

    batches, size = [], 0
    for batch in make_batches(iter_rows()):
        progress(0)
        batches.append(batch)
        size += sum(column.nbytes for column in batch.columns)
        if size > limits.MAX_MEMORY_BYTES // 4:
            raise InputError("The records exceed 1 GiB; write them as CSV or Parquet.")
    if not headers:
        raise InputError("There are no records at record_path.", "record_path")
    return SourceTable(tuple(map(_format_cell, headers)), batches.__iter__, is_typed=True)
