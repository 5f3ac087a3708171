"""Provide the controls for the import options that are not roles."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from csb_engine.importing.spec import ImportOptions, ImportSpec
from csb_engine.model.parameter_parsing import parse_range
from csb_engine.utils.errors import InputError
from csb_engine.utils.number_parsing import parse_integer
from csb_gui.widgets.controls import ValueComboBox, create_checkbox, create_column, create_row
from csb_gui.widgets.labels import create_label
from csb_gui.widgets.value_edit import ValueEdit

_ENCODINGS = (
    *("utf-8", *(f"windows-{page}" for page in range(1250, 1258))),
    *("mac-roman", "shift_jis", "gb18030", "big5", "euc-kr"),
)
_CHECKBOXES = {
    "lower_is_better": ("Lower is better", "As with error rates and latency."),
    "wide": ("Each column is an arm", "The headers name the arms, and each cell is one outcome."),
    "transpose": ("Swap rows and columns", "For a table with a row for each measure."),
}
_COMBOS: dict[str, tuple[str, str, dict[Any, str]]] = {
    "scale": (
        "Scale",
        "Per cent divides by 100.",
        {"fraction": "As written", "percent": "Per cent"},
    ),
    "blank": (
        "Blanks",
        "What a blank outcome means.",
        {None: "Ask", "skip": "Skip", "zero": "Zero"},
    ),
    "encoding": (
        "Encoding",
        "Select another if names look garbled.",
        {None: "Automatic"} | {e: e for e in _ENCODINGS},
    ),
}


def _parse_where(text: str) -> dict[str, list[str]]:
    cells_by_header: dict[str, list[str]] = {}
    for condition in filter(str.strip, text.split(";")):
        if "=" not in condition:
            raise InputError("Keep rows must be HEADER=VALUE, with ; between several.", "where")
        header, _, cell = condition.partition("=")
        cells_by_header.setdefault(header.strip(), []).append(cell.strip())
    return cells_by_header


_EDITS: dict[str, tuple[str, str, Callable[[str], Any]]] = {
    "reward_range": (
        "Reward range",
        "The lowest and highest reward, as in 0 to 100.",
        lambda text: parse_range(text) or None,
    ),
    "header_row": (
        "Header row",
        "The header’s row number, or 0 for none.",
        lambda text: parse_integer(text) if text.strip() else None,
    ),
    "where": ("Keep rows", "HEADER=VALUE, with ; between several.", _parse_where),
    "keep_last": (
        "Keep last row by",
        "Headers, with ; between several. Of the rows equal in them, only the last is used.",
        lambda text: [header.strip() for header in text.split(";") if header.strip()],
    ),
    "cost_per": (
        "Cost is per",
        "The number of trials that a cost is for, or the header of a column of them. For a running "
        "total, type cumulative or cumulative-by-arm.",
        lambda text: text.strip() or None,
    ),
}


class ImportOptionsPanel(QWidget):
    """Call ``on_changed`` with a field of the specification and its new value, or None."""

    def __init__(
        self,
        on_changed: Callable[[str, Any], object],
        on_error_changed: Callable[[str], object],
        fixed_keys: Collection[str],
    ) -> None:
        super().__init__()
        self._on_changed = on_changed
        self.checkboxes = {
            key: create_checkbox(*texts, partial(on_changed, key))
            for key, texts in _CHECKBOXES.items()
        }
        self.combos = {
            key: ValueComboBox(title, tooltip, partial(on_changed, key))
            for key, (title, tooltip, _) in _COMBOS.items()
        }
        self.edits = {
            key: ValueEdit(title, tooltip, partial(self._apply_text, key))
            for key, (title, tooltip, _) in _EDITS.items()
        }
        for edit in self.edits.values():
            edit.error_changed.connect(on_error_changed)
        self.edits["header_row"].setMaximumWidth(44)
        self.edits["reward_range"].setMaximumWidth(90)
        self.edits["cost_per"].setMaximumWidth(90)
        self.edits["where"].setPlaceholderText("HEADER=VALUE")
        controls: dict[str, QWidget] = {**self.checkboxes, **self.combos, **self.edits}
        for key in controls.keys() & fixed_keys:
            controls[key].setEnabled(False)

        def label_controls(*keys: str) -> list[QWidget]:
            pairs = (
                (create_label(controls[k].accessibleName(), "note"), controls[k]) for k in keys
            )
            return [widget for pair in pairs for widget in pair]

        first_row = create_row(
            *self.checkboxes.values(), None, *label_controls("header_row", "encoding"), spacing=10
        )
        second_row = create_row(
            *label_controls("scale", "blank", "reward_range", "cost_per"), None, spacing=10
        )
        third_row = create_row(*label_controls("where", "keep_last"), spacing=10)
        self.setLayout(create_column(first_row, second_row, third_row))
        self.set_spec(ImportSpec(), {})

    def set_spec(self, spec: ImportSpec, options: ImportOptions) -> None:
        """Show ``spec``, but an encoding only if ``options`` name one."""
        for key, checkbox in self.checkboxes.items():
            checkbox.setChecked(bool(getattr(spec, key)))
        for key, combo in self.combos.items():
            combo.set_options(
                _COMBOS[key][2], options.get(key) if key == "encoding" else getattr(spec, key)
            )
        texts = {
            "reward_range": "{:g} to {:g}".format(*spec.reward_range) if spec.reward_range else "",
            "header_row": "" if spec.header_row is None else str(spec.header_row),
            "where": "; ".join(f"{h}={cell}" for h, cells in spec.where.items() for cell in cells),
            "keep_last": "; ".join(spec.keep_last or ()),
            "cost_per": str(spec.cost_per or ""),
        }
        for key, text in texts.items():
            self.edits[key].set_stored_text(text)

    def _apply_text(self, key: str, text: str, merge_key: object) -> None:
        value = _EDITS[key][2](text)
        ImportSpec().with_options({key: value})  # Raises InputError for the field to show.
        self.edits[key].set_stored_text(text)
        self._on_changed(key, value)
