"""Show the first rows of a table, with a role selector above each column."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QTableWidget, QTableWidgetItem

from csb_engine.importing.results import ImportProposal
from csb_engine.importing.spec import COST_ROLES, OUTCOME_ROLES, ROLES, SIZE_ROLES, ImportSpec
from csb_gui.widgets.controls import ValueComboBox, create_row
from csb_gui.widgets.labels import format_tooltip, set_style_role
from csb_gui.widgets.table import apply_table_style

_ROLE_TOOLTIPS = {
    "": "This column is not read.",
    "name": "The arm’s name. Several name columns are joined.",
    "cost": "The cost of one trial.",
    "total_cost": "The cost of all of a row’s trials together.",
    "reward": "One observed reward, or one reward value of a histogram.",
    "mean": "The mean reward of a row’s trials.",
    "successes": "How many of a row’s trials succeeded.",
    "failures": "How many of a row’s trials did not succeed.",
    "trials": "The number of trials behind a row’s successes, failures or mean.",
    "count": "How many times the row’s reward was observed.",
    "weight": "The probability of the row’s reward.",
    "sd": "The standard deviation of one reward.",
    "maximum": "The highest possible score, by which the score is divided.",
    "item": "What was tried, such as a question.",
    "segment": "The item’s group.",
    "error": "Marks the trials that failed to run.",
    "accepted": "What a production check said of the answer.",
    "id": "The trial’s id, by which a decision counts it once.",
}
_DATA_ROW_COUNT = 4
_MAX_UNUSED_COLUMNS = 200
_MAX_COLUMN_WIDTH_PX = 220


def format_role(role: str) -> str:
    return {"": "Ignore", "sd": "SD", "id": "Trial id"}.get(
        role, role.replace("_", " ").capitalize()
    )


def reassign_column(
    spec: ImportSpec, columns: Mapping[str, Any], header: str, role: str
) -> dict[str, Any]:
    """Return the option ``columns``, changed so that ``header`` has ``role``, or none if empty."""
    remaining = {r: [h for h in hs if h not in (header, "")] for r, hs in spec.columns.items()}
    changed = {**columns, **{r: remaining[r] for r in remaining if header in spec.columns[r]}}
    if not role:
        return changed
    tally_roles = {"successes", "failures"}
    for group in (OUTCOME_ROLES, COST_ROLES, SIZE_ROLES):
        rivals = {*group} - (tally_roles if role in tally_roles else {role})
        if role in group:
            changed |= {rival: [] for rival in rivals & changed.keys()}
    is_list = (
        role == "name"
        or (role in ("reward", "cost") and spec.wide)
        or (role == "count" and spec.levels)
    )
    return changed | {role: [*remaining.get(role, ()), header] if is_list else [header]}


class RoleTable(QTableWidget):
    """Call ``on_role_selected`` with a header and its new role, which is "" for none."""

    def __init__(self, on_role_selected: Callable[[str, str], object]) -> None:
        super().__init__(2 + _DATA_ROW_COUNT, 0)
        self.setAccessibleName("First rows of the source")
        self._on_role_selected = on_role_selected
        self.role_combos: dict[str, ValueComboBox] = {}
        apply_table_style(self)
        self.horizontalHeader().hide()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_proposal(self, proposal: ImportProposal) -> None:
        spec = proposal.spec
        roles = {
            header: role for role, headers in reversed(spec.columns.items()) for header in headers
        }
        open_headers = {header for choice in proposal.open_choices for header in choice.headers}
        indices = {
            h: i for i, h in enumerate(spec.headers) if i < _MAX_UNUSED_COLUMNS or h in roles
        }
        if list(indices) != list(self.role_combos):
            self._create_columns(list(indices))
        for column, (header, index) in enumerate(indices.items()):
            role, combo = roles.get(header, ""), self.role_combos[header]
            combo.set_options({key: format_role(key) for key in ("", *ROLES, role)}, role)
            combo.setToolTip(format_tooltip(_ROLE_TOOLTIPS.get(role, "")))
            set_style_role(self.cellWidget(0, column), "warning" if header in open_headers else "")
            cells = [row[index] for _, row in proposal.rows[:_DATA_ROW_COUNT]]
            texts = [
                " ".join(text[:200].split()) for text in (header, *cells, *[""] * _DATA_ROW_COUNT)
            ]
            for row_index, text in enumerate(texts[: 1 + _DATA_ROW_COUNT], 1):
                item, font = QTableWidgetItem(text), self.font()
                font.setBold(row_index == 1)
                item.setFont(font)
                item.setToolTip(format_tooltip(text))
                self.setItem(row_index, column, item)
            text_width = max(map(self.fontMetrics().horizontalAdvance, texts)) * 9 // 8 + 14
            self.setColumnWidth(
                column, max(min(text_width, _MAX_COLUMN_WIDTH_PX), combo.sizeHint().width() + 10)
            )
            self.setRowHeight(0, combo.sizeHint().height() + 10)
        scrollbar_height = self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(
            self.verticalHeader().length() + scrollbar_height + 2 * self.frameWidth()
        )

    def _create_columns(self, headers: list[str]) -> None:
        self.setColumnCount(0)
        self.setColumnCount(len(headers))
        self.role_combos = {}
        for column, header in enumerate(headers):
            combo = ValueComboBox(f"Role of {header}", "", partial(self._on_role_selected, header))
            combo.setMaxVisibleItems(len(_ROLE_TOOLTIPS))
            frame, layout = QFrame(), create_row(combo)
            layout.setContentsMargins(4, 4, 4, 4)
            frame.setLayout(layout)
            self.setCellWidget(0, column, frame)
            self.role_combos[header] = combo
