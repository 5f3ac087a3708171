"""Lossless export of arms as CSV or XLSX."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from csb_engine.model.arms import Arm, sort_arms_by_name
from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.cell_escaping import escape_cell, format_csv_cell, parse_cell_text
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact

if TYPE_CHECKING:
    import pandas as pd

_CellValue = str | float | None
# Characters that XML forbids, and an underscore that a spreadsheet would parse as an escape.
_XML_ESCAPE_PATTERN = re.compile(
    "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}[_\x00-\x1f\ufffe\uffff])"
)
_MAX_WORKSHEET_ROWS = 2**20


def _iter_arm_rows(arms: Sequence[Arm]) -> Iterator[Sequence[_CellValue]]:
    """Yield the header, then one row for each arm and reward."""
    has_integer_counts = all(
        arm.histogram.counted and not any(weight % 1 for weight in arm.histogram.weights)
        for arm in arms
    )
    flags = {}
    if not has_integer_counts and any(arm.histogram.counted for arm in arms):
        flags["counted"] = [arm.histogram.counted for arm in arms]
    if not all(arm.included for arm in arms):
        flags["included"] = [arm.included for arm in arms]
    if any(arm.modified for arm in arms):
        flags["modified"] = [arm.modified for arm in arms]
    stated_count_header = (
        ["stated_count"] if any(arm.histogram.stated_count for arm in arms) else []
    )
    yield [
        "name",
        "cost",
        "reward",
        "count" if has_integer_counts else "weight",
        *flags,
        *stated_count_header,
    ]
    for arm_index, arm in enumerate(arms):
        metadata_cells: list[_CellValue] = [
            "yes" if column[arm_index] else "no" for column in flags.values()
        ]
        metadata_cells += [arm.histogram.stated_count for _ in stated_count_header]
        for reward, weight in zip(arm.histogram.rewards, arm.histogram.weights, strict=True):
            yield [arm.name, arm.cost, reward, weight, *metadata_cells]


def _format_csv_value(value: _CellValue) -> str:
    if isinstance(value, str):
        return format_csv_cell(value)
    return "" if value is None else format_exact(value)


def serialise_arms_csv(arms: Sequence[Arm]) -> bytes:
    """Return ``arms``, in order, as UTF-8 CSV in histogram form at full precision."""
    return "".join(
        ",".join(map(_format_csv_value, row)) + "\n" for row in _iter_arm_rows(arms)
    ).encode()


def _write_workbook(arms: Sequence[Arm], stream: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell

    if (row_count := sum(len(arm.histogram.rewards) for arm in arms)) >= _MAX_WORKSHEET_ROWS:
        raise InputError(
            f"A worksheet must have at most {_MAX_WORKSHEET_ROWS - 1:,} rows of data, "
            f"got {row_count:,}. Export as .csv.",
            "path",
        )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Arms")

    def make_typed_cell(value: str | float) -> Cell:
        if isinstance(value, str):
            # A text cell is never a formula, so escape it only if reading would change it.
            text = value if parse_cell_text(value) == value else escape_cell(value)
            cell = WriteOnlyCell(
                sheet, _XML_ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
            )
            cell.data_type = "s"
        else:
            # Given a float, openpyxl writes 16 digits, one short of what reads back exactly.
            cell = WriteOnlyCell(sheet, format_exact(value))
            cell.data_type = "n"
        return cell

    for row in _iter_arm_rows(arms):
        sheet.append([None if value is None else make_typed_cell(value) for value in row])
    workbook.save(stream)


def export_arms(arms: Sequence[Arm], path: str | Path) -> None:
    """Write the arms to a .csv or an .xlsx file."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise InputError(f"Cannot write {path}: the name must end in .csv or .xlsx.", "path")
    with write_atomically(path) as stream:
        if suffix == ".xlsx":
            _write_workbook(arms, stream)
        else:
            # Without a byte-order mark, Excel decodes with the system's code page.
            data = serialise_arms_csv(arms)
            stream.write(data if data.isascii() else codecs.BOM_UTF8 + data)


def build_arms_overview(arms: Sequence[Arm]) -> pd.DataFrame:
    """Return each arm's ``name, cost, mean, sd, count``, sorted by name, with NA where unknown."""
    import pandas as pd

    rows = [
        (arm.name, arm.cost, arm.mean, arm.histogram.sd, arm.histogram.count)
        for arm in sort_arms_by_name(arms)
    ]
    frame = pd.DataFrame(rows, columns=["name", "cost", "mean", "sd", "count"], dtype=object)
    fits_int64 = all((row[-1] or 0) < 2**63 for row in rows)
    return frame.astype(
        {"cost": float, "mean": float, "sd": float, "count": "Int64" if fits_int64 else float}
    )
