"""Define the interface between the formats and the proposal of a specification."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from csb_engine.importing.results import OpenChoice
from csb_engine.importing.spec import ImportOptions
from csb_engine.importing.table import SourceTable

PREVIEW_ROW_COUNT = 50


@dataclass(frozen=True)
class TableDocument:
    """Hold a file with one or more tables, of which the field ``option`` of a spec selects one.

    Attributes:
        load_table: Returns the table for a value of ``option``.
        option: ``"delimiter"``, ``"sheet"`` or ``"record_path"``; empty if there is one table.
        previews: The first rows, with the header, for each value of ``option``.
        defaults: The fields of the specification that the format determines.
        open_choices: The guesses that the format made.
    """

    load_table: Callable[[Any], SourceTable]
    option: str = ""
    previews: dict[Any, Sequence[Sequence[str]]] = field(default_factory=dict)
    defaults: ImportOptions = field(default_factory=dict)
    open_choices: tuple[OpenChoice, ...] = ()
