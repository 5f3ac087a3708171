"""Propose where the table is in a file, and how it is reshaped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from csb_engine.importing.formats.document import TableDocument
from csb_engine.importing.reshaping import apply_header_row
from csb_engine.importing.results import OpenChoice
from csb_engine.importing.spec import ImportOptions, ImportSpec
from csb_engine.importing.suggestion.across import parse_level_headers
from csb_engine.importing.suggestion.vocabulary import classify_header, find_alias_kind
from csb_engine.importing.table import MAX_COLUMN_COUNT, SourceTable
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_truncated_list
from csb_engine.utils.number_parsing import parse_number_candidates

PreviewRows = Sequence[Sequence[str]]

_OUTCOME_KINDS = {"score", "mean", "rate", "successes", "failures"}
_MEASURE_KINDS = {*_OUTCOME_KINDS, "trials", "count", "cost", "unit_cost", "total_cost", "sd"}


def suggest_table(
    document: TableDocument, user_spec: ImportSpec
) -> tuple[SourceTable, ImportSpec, list[OpenChoice]]:
    """Select the document's table and its header row, where ``user_spec`` does not."""
    spec = ImportSpec().with_options(document.defaults).with_options(user_spec.to_options())
    choices = list(document.open_choices)
    option, value = document.option, None
    if option and (value := getattr(user_spec, option)) is None:
        ranked = _rank_tables(document)
        value = ranked[0]
        if len(ranked) > 1:
            options = tuple(
                {option: ".".join(v) if isinstance(v, tuple) else v} for v in ranked[:6]
            )
            choices.append(OpenChoice("The file has several tables. Which one?", options))
        spec = spec.with_options({option: value})
    elif option == "sheet" and value not in document.previews:
        raise InputError(
            f"sheet must be one of {format_truncated_list([*document.previews])}.", option
        )
    grid = document.load_table(value)
    rows = [] if grid.headers else [row for _, row in grid.read_first_rows(50)]
    if not grid.headers and spec.header_row is None:
        header_row = _find_header_row(rows, spec)
        spec = spec.with_options({"header_row": header_row})
        width = len(_get_filled(rows[header_row - 1])) if header_row else 0
        if any(
            len(_get_filled(r)) >= width and _has_number(r) for r in rows[: max(header_row - 1, 0)]
        ):
            question = f"Is row {header_row} the header? Rows above it have numbers."
            choices.append(OpenChoice(question, ({"header_row": header_row},)))
    body_width = max(map(len, map(_get_filled, rows)), default=0)
    captions = [
        " ".join(row)
        for number, row in enumerate(rows, 1)
        if number < (spec.header_row or 0) or len(_get_filled(row)) == 1 < body_width
    ]
    grid = replace(grid, caption=grid.caption or " ".join(captions))
    delimiter = spec.delimiter if option == "delimiter" else None
    return apply_header_row(grid, spec.header_row or 0, delimiter), spec, choices


def _get_filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row[:200] if cell.strip()]


def _has_number(row: Sequence[str]) -> bool:
    return any(map(parse_number_candidates, row[:200]))


def _get_kinds(row: Sequence[str]) -> set[str]:
    return set(map(classify_header, _get_filled(row))) - {"", "ignored"}


def _find_header_row(rows: PreviewRows, spec: ImportSpec) -> int:
    """Return the number of the row that looks most like a header, or 0."""
    widths = Counter(len(cells) for cells in map(_get_filled, rows) if len(cells) > 1)
    usual_width = max(widths, key=lambda width: (widths[width], width), default=1)
    assigned = {header.casefold() for headers in spec.columns.values() for header in headers}
    scores: list[tuple[int, bool]] = []
    for row in rows:
        cells = _get_filled(row)
        if len(cells) >= usual_width and _has_number(row) and any(s[0] > 1 for s in scores):
            break
        kinds = {c if c.strip().casefold() in assigned else find_alias_kind(c) for c in cells}
        is_wide_enough = len(cells) >= max(usual_width - 1, min(usual_width, 2))
        is_text = not _has_number(row) or bool(parse_level_headers(cells)) or bool(spec.wide)
        scores.append((len(kinds - {""}), is_wide_enough and is_text))
    if (best := max((count for count, _ in scores), default=0)) > 1:
        return [count for count, _ in scores].index(best) + 1
    for row_number, (row, (_, is_header)) in enumerate(zip(rows, scores, strict=False), 1):
        if is_header or len(_get_filled(row)) >= usual_width:
            return row_number if is_header else 0
    return 0


def _rank_tables(document: TableDocument) -> list[Any]:
    """Return the best value of the document's option, followed by any other plausible ones."""

    def score_preview(value: Any) -> tuple[bool, int, int]:
        rows = document.previews[value]
        header_row = _find_header_row(rows, ImportSpec()) if document.option != "record_path" else 1
        header = rows[header_row - 1] if header_row else ()
        widths = Counter(len(row) for row in rows if len(_get_filled(row)) > 1)
        if document.option == "delimiter":  # The most rows of equal width, and then the widest.
            width, row_count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
            alias_count = len(set(map(find_alias_kind, header)) - {""})
            return value != " " and width > 1, alias_count * (alias_count > 1), row_count * width
        kinds = _get_kinds([cell for cell in header if not cell.startswith("parent.")])
        has_name = "name" in kinds or "key" in header
        is_table = sum(widths.values()) > 1
        is_bare = "value" in header and document.option == "record_path"
        return (
            is_table,
            2 * bool(kinds & _OUTCOME_KINDS) + has_name - 3 * is_bare,
            sum(widths.values()),
        )

    scores = {value: score_preview(value) for value in document.previews}
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    if document.option == "delimiter":
        return [best if scores[best][2] else ","]
    return [best, *(v for v in others if scores[v][0] and scores[v][1] >= min(2, scores[best][1]))]


def suggest_reshaping(table: SourceTable, user_spec: ImportSpec) -> OpenChoice | None:
    """Propose to transpose or pivot a table whose measures are named in its cells."""
    headers = {header.casefold(): header for header in table.headers}
    assigned = {header.casefold() for headers in user_spec.columns.values() for header in headers}
    if (
        user_spec.headers
        or user_spec.wide
        or user_spec.transpose
        or user_spec.pivot
        or assigned & {*list(headers)[1:]}
    ):
        return None
    options: tuple[ImportOptions, ...]
    metric = next(
        (headers[key] for key in ("metric", "measure", "statistic") if key in headers), ""
    )
    if metric and "value" in headers and len(headers) > 2 and user_spec.pivot is None:
        options = ({"pivot": [metric, headers["value"]]},)
        return OpenChoice("Does each row hold one metric of an arm?", options, (metric,))
    if (
        user_spec.transpose is False
        or set(map(find_alias_kind, table.headers[1:])) & _MEASURE_KINDS
    ):
        return None
    labels = [row[0].strip() for _, row in table.read_first_rows(MAX_COLUMN_COUNT // 20)]
    kinds = _get_kinds(labels) & _MEASURE_KINDS
    has_measures = len(kinds) + bool(set(map(find_alias_kind, labels)) & _MEASURE_KINDS) > 2
    has_levels = (
        len(parse_level_headers(labels)) == len(labels)
        and classify_header(table.headers[0]) == "score"
    )
    if len(set(labels)) == len(labels) <= 40 and (has_measures or has_levels):
        options = ({"transpose": True},)
        return OpenChoice("Is each column an arm, with a measure in each row?", options)
    return None
