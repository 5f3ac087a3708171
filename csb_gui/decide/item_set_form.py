"""The fields of New Decision that select an item set and its seed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from csb_engine.decisions.entries import Outcome
from csb_engine.decisions.item_source import read_items
from csb_engine.reporting.charts.abbreviation import elide_middle
from csb_engine.utils.errors import add_error_context
from csb_engine.utils.formatting import format_count
from csb_engine.utils.number_parsing import parse_integer
from csb_gui.decide.forms import create_line_edit
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import try_run_with_progress
from csb_gui.importing.dialog import TABLE_FILE_FILTER
from csb_gui.widgets.controls import ValueComboBox, create_button, create_column, create_row
from csb_gui.widgets.labels import create_label

_POPULATION, _TABLE, _FILE = "population", "table", "file"
_SEED_WIDTH_CHARS = 8


class ItemSetForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._labels = {_POPULATION: "All items like those tried"}
        self._item_sets: dict[str, Mapping[Any, object]] = {}
        self.source_combo = ValueComboBox(
            "The verdict is about",
            "With a fixed item set the decision always ends, and asks for no item twice. Its "
            "verdict says nothing about other items.",
            self._select_source,
            min_width_chars=20,
        )
        self.load_button = create_button(
            "Item Set from a File…",
            "One id on each line, or a table with a column “item”.",
            self._choose_and_load_file,
            "import",
        )
        self.seed_edit = create_line_edit(
            "Seed", "", "Seeds the random order in which every arm tries the items.", "0"
        )
        self.seed_edit.setFixedWidth(_SEED_WIDTH_CHARS * self.fontMetrics().averageCharWidth())
        source_row = create_row(
            create_label("The verdict is about"),
            self.source_combo,
            create_label("Seed"),
            self.seed_edit,
        )
        source_row.setStretch(1, 1)
        title_row = create_row(create_label("Items", "heading"), None, self.load_button)
        self.setLayout(create_column(title_row, source_row))
        self._select_source(_POPULATION)

    @property
    def has_item_set(self) -> bool:
        return self.source_combo.value in self._item_sets

    def _select_source(self, source: str) -> None:
        self.source_combo.set_options(self._labels, source)
        self.seed_edit.setEnabled(self.has_item_set)
        self.changed.emit()

    def offer_items(self, outcomes: Iterable[Outcome]) -> None:
        """Offer the items of ``outcomes``, if they have any, instead of an earlier table's."""
        self._labels.pop(_TABLE, None)
        self._item_sets.pop(_TABLE, None)
        if items := {row.item: row.segment for row in outcomes if row.item is not None}:
            self._item_sets[_TABLE] = items
            self._labels[_TABLE] = f"These items: the table’s {len(items):,}"
        self._select_source(self.source_combo.value)

    def _choose_and_load_file(self) -> None:
        path = dialogs.choose_file_to_open(self, "Open an Item Set", TABLE_FILE_FILTER)
        if path and (items := try_run_with_progress(self, "Reading…", lambda _: read_items(path))):
            self._item_sets[_FILE] = items
            self._labels[_FILE] = f"{format_count(len(items), 'item')} of {elide_middle(path.name)}"
            self._select_source(_FILE)

    def parse_values(self) -> dict[str, Any]:
        """Return the keywords ``items`` and ``seed`` of ``Decision.create``, if there is a set."""
        if not self.has_item_set:
            return {}
        with add_error_context("Seed"):
            seed = parse_integer(self.seed_edit.text().strip() or "0")
        return {"items": self._item_sets[self.source_combo.value], "seed": seed}
