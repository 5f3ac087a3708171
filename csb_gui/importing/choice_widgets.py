"""Provide the widgets for an import's open choices and outcome words."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from csb_engine.importing.results import OpenChoice
from csb_engine.importing.spec import CUMULATIVE_COSTS, ImportOptions
from csb_engine.utils.formatting import format_exact, format_truncated_list, quote_text
from csb_engine.utils.number_parsing import parse_number
from csb_gui.widgets.controls import ValueComboBox
from csb_gui.widgets.labels import create_label, set_style_role
from csb_gui.widgets.value_edit import ValueEdit

_FIELDS_PER_ROW = 6
_ROLE_LABELS = {"cost": "cost of one trial", "total_cost": "total cost of a row"}
_OPTION_LABELS: dict[str, dict[Any, str]] = {
    "wide": {True: "each column is an arm", False: "the arms are in rows"},
    "transpose": {True: "swap rows and columns", False: "do not swap rows and columns"},
    "lower_is_better": {True: "lower is better", False: "higher is better"},
    "scale": {"percent": "per cent", "fraction": "as written"},
    "blank": {"zero": "a blank is 0", "skip": "skip blanks"},
    "decimal_mark": {".": "decimal point", ",": "decimal comma"},
}


def _format_reward(reward: float) -> str:
    return "" if math.isnan(reward) else format_exact(reward)


def _format_cells(cells: str | Sequence[str]) -> str:
    return format_truncated_list([cells] if isinstance(cells, str) else cells)


def describe_import_options(options: ImportOptions) -> str:
    parts = []
    for key, value in options.items():
        if key == "columns":
            roles = {_ROLE_LABELS.get(role, role): headers for role, headers in value.items()}
            parts += [f"{_format_cells(h)} as {r}" if h else f"no {r}" for r, h in roles.items()]
        elif key == "outcomes":
            parts += [
                f"{quote_text(w)} is {_format_reward(x) or 'skipped'}" for w, x in value.items()
            ]
        elif key in ("where", "exclude"):
            verb = "keep only" if key == "where" else "skip"
            parts += [f"{verb} {_format_cells(cells)}" for cells in value.values()]
        elif key == "reward_range":
            parts.append("rewards from {:g} to {:g}".format(*value))
        elif key in _OPTION_LABELS:
            parts.append(_OPTION_LABELS[key][value])
        elif key == "keep_last" and value:
            parts.append(f"keep the last row for each {_format_cells(value)}")
        elif key == "cost_per" and value in CUMULATIVE_COSTS:
            parts.append(f"cost is {value.replace('-', ' ')}")
        elif key == "cost_per":
            parts.append(f"cost is per {quote_text(value) if isinstance(value, str) else value}")
        elif key == "missing_words":
            parts.append(f"read {_format_cells(value)} as blank")
        elif key == "pivot":
            parts.append(f"a column for each {quote_text(value[0])}")
        elif key not in ("accept", "keep_last"):
            parts.append(f"{key.replace('_', ' ')} {quote_text(str(value))}")
    text = ", ".join(parts) or "keep every row"
    return text[:1].upper() + text[1:]


def _clear_grid(grid: QGridLayout) -> None:
    while item := grid.takeAt(0):
        if child := item.widget():
            child.hide()
            child.deleteLater()


class OpenChoicesPanel(QFrame):
    """List the guesses of an import. ``on_selected`` gets a choice and the index of its option."""

    def __init__(self, on_selected: Callable[[OpenChoice, int], object]) -> None:
        super().__init__()
        set_style_role(self, "warning")
        self._on_selected = on_selected
        self._choices: list[OpenChoice] = []
        self.combos: list[ValueComboBox] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(8, 6, 8, 6)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnStretch(1, 1)
        self.hide()

    def set_choices(self, choices: Sequence[tuple[OpenChoice, int]]) -> None:
        """Show each choice with the option at the given index selected."""
        if [choice for choice, _ in choices] != self._choices:
            _clear_grid(self._grid)
            self._choices, self.combos = [choice for choice, _ in choices], []
            for row_index, choice in enumerate(self._choices):
                combo = ValueComboBox(choice.question, "", partial(self._on_selected, choice), 20)
                self._grid.addWidget(
                    create_label(choice.question, word_wrap=True),
                    row_index,
                    0,
                    1,
                    1 if choice.options else 2,
                )
                self._grid.addWidget(combo, row_index, 1)
                combo.setVisible(bool(choice.options))
                self.combos.append(combo)
        for combo, (choice, index) in zip(self.combos, choices, strict=True):
            combo.set_options(dict(enumerate(map(describe_import_options, choice.options))), index)
        self.setVisible(bool(choices))


class OutcomeRewardsEditor(QWidget):
    """Show a field for the reward of each outcome word."""

    def __init__(
        self,
        on_reward_changed: Callable[[str, float], object],
        on_error_changed: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._on_reward_changed, self._on_error_changed = on_reward_changed, on_error_changed
        self.fields: dict[str, ValueEdit] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(2 * _FIELDS_PER_ROW, 1)
        self.hide()

    def set_rewards(self, rewards: Mapping[str, float]) -> None:
        if rewards.keys() != self.fields.keys():
            _clear_grid(self._grid)
            self.fields = {word: self._add_field(index, word) for index, word in enumerate(rewards)}
        for word, field in self.fields.items():
            field.set_stored_text(_format_reward(rewards[word]))
        self.setVisible(bool(rewards))

    def _add_field(self, index: int, word: str) -> ValueEdit:
        tooltip = f"The reward for {quote_text(word)}. With none, its trials failed to run."
        field = ValueEdit(f"Reward for {word}", tooltip, partial(self._apply_reward_text, word))
        field.setMaximumWidth(60)
        field.error_changed.connect(self._on_error_changed)
        row_index, column_index = divmod(index, _FIELDS_PER_ROW)
        label = quote_text(word if len(word) <= 14 else word[:13] + "…")
        self._grid.addWidget(create_label(f"{label} is", "note"), row_index, 2 * column_index)
        self._grid.addWidget(field, row_index, 2 * column_index + 1)
        return field

    def _apply_reward_text(self, word: str, text: str, merge_key: object) -> None:
        self._on_reward_changed(word, parse_number(text) if text.strip() else math.nan)
