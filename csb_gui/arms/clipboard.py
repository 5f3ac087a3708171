"""Copying and pasting blocks of arm table cells as tab-separated text."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection

from csb_engine.editing.arm_edits import Arms
from csb_engine.utils.cell_escaping import escape_cell, parse_cell_text
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.number_parsing import parse_number_candidates
from csb_gui.arms.model import EDITABLE_COLUMNS, NAME_COLUMN, ArmTableModel, format_exact_cell

CellPosition = tuple[int, int]  # (row, column)


def _get_rows_and_columns(cells: Collection[CellPosition]) -> tuple[list[int], list[int]]:
    return sorted({row for row, _ in cells}), sorted({column for _, column in cells})


def format_cells(model: ArmTableModel, cells: Collection[CellPosition]) -> str:
    """Return the exact values in every row and column that contains one of ``cells``."""
    rows, columns = _get_rows_and_columns(cells)
    text = io.StringIO()
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(
        [
            escape_cell(arm.name) if column == NAME_COLUMN else format_exact_cell(arm, column)
            for column in columns
        ]
        for arm in map(model.get_arm, rows)
    )
    return text.getvalue()


def parse_rows(text: str) -> list[list[str]]:
    """Return the rows of tab-separated ``text``, or no rows if it is malformed."""
    try:
        return list(csv.reader(io.StringIO(text.rstrip("\r\n"), newline=""), "excel-tab"))
    except csv.Error:
        return []


def is_table_with_header(rows: list[list[str]], target_column: int) -> bool:
    """Return whether ``rows`` are a table to import, rather than cells for ``target_column``."""
    has_header = len(rows) > 1 and not any(parse_number_candidates(cell) for cell in rows[0])
    return has_header and (target_column != NAME_COLUMN or any(len(row) > 1 for row in rows))


def map_rows_to_cells(
    rows: list[list[str]], selected_cells: Collection[CellPosition], table_row_count: int
) -> dict[CellPosition, str]:
    """Return the text for each cell that pasting ``rows`` into ``selected_cells`` sets.

    A single value fills the selection. A block with the selection's shape fills its rows and
    columns, even non-adjacent ones. Any other block starts at the first selected cell.
    """
    first_row, first_column = min(selected_cells)
    if len(rows) > (available_row_count := table_row_count - first_row):
        raise InputError(
            f"The number of pasted rows must be at most {available_row_count:,} "
            f"from row {first_row + 1:,}, got {len(rows):,}."
        )
    target_rows, target_columns = _get_rows_and_columns(selected_cells)
    column_count = max(1, *map(len, rows))
    if (len(target_rows), len(target_columns)) != (len(rows), column_count):
        target_rows = list(range(first_row, first_row + len(rows)))
        target_columns = list(range(first_column, first_column + column_count))
    cell_texts = {
        (target_rows[row_offset], target_columns[column_offset]): text
        for row_offset, row in enumerate(rows)
        for column_offset, text in enumerate(row or [""])
    }
    if len(cell_texts) == 1:
        return dict.fromkeys(sorted(selected_cells), cell_texts[first_row, first_column])
    return cell_texts


def apply_cell_texts(model: ArmTableModel, cell_texts: dict[CellPosition, str]) -> Arms:
    """Return the arms of ``model`` with ``cell_texts`` applied, skipping read-only columns."""
    arms = model.arms
    for (row, column), text in cell_texts.items():
        if column in EDITABLE_COLUMNS:
            with add_error_context(f"Row {row + 1}, {EDITABLE_COLUMNS[column]}"):
                arms = model.apply_cell_text(
                    arms, model.arm_indices[row], column, parse_cell_text(text)
                )
    return arms
