"""The table type that every displayed or exported table uses."""

from __future__ import annotations

from dataclasses import dataclass

from csb_engine.utils.cell_escaping import escape_cell
from csb_engine.utils.formatting import align_columns


@dataclass(frozen=True)
class TableColumn:
    title: str
    tooltip: str = ""
    is_numeric: bool = True


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells, for the terminal, the window, the clipboard and reports."""

    columns: tuple[TableColumn, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""  # explains the table's symbols and terms

    def get_rows_with_header(self) -> list[tuple[str, ...]]:
        return [tuple(column.title for column in self.columns), *self.rows]

    def with_placeholder_cells(self) -> TextTable:
        return TextTable(self.columns, tuple(("–",) * len(row) for row in self.rows))

    def format_aligned(self) -> str:
        is_numeric = [column.is_numeric for column in self.columns]
        return "\n".join(align_columns(self.get_rows_with_header(), is_numeric))

    def format_tsv(self) -> str:
        """Return the table as tab-separated values, escaped for pasting into a spreadsheet."""
        return "".join(
            "\t".join(escape_cell(" ".join(cell.split())) for cell in line) + "\n"
            for line in self.get_rows_with_header()
        )
