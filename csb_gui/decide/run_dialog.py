"""The dialog that asks what runs a trial, and within which limits."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QProcess
from PySide6.QtWidgets import QFormLayout, QWidget

from csb_engine.decisions.runner.coordinator import RunnerOptions
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_number
from csb_engine.utils.number_parsing import parse_integer, parse_number
from csb_gui.decide.forms import FormDialog, create_line_edit
from csb_gui.decide.run_worker import RunRequest
from csb_gui.desktop import dialogs, preferences
from csb_gui.widgets.controls import ValueComboBox, create_button, create_column, create_row
from csb_gui.widgets.labels import create_label

GRACE_SECONDS = 5.0
# Each field's label, placeholder and tooltip.
_FIELD_TEXTS = {
    "file": ("Python file", "evaluate.py", "It is executed when you press Run."),
    "program": (
        "Command",
        "./trial --fast",
        "It runs with no shell, in the decision’s directory. Put an argument with spaces in "
        "double quotation marks.",
    ),
    "n_jobs": ("Jobs", "1", "The number of trials that run at the same time."),
    "max_spend": ("Spending limit", "None", "On the decision’s total spend, with earlier trials."),
    "timeout": ("Timeout in seconds", "None", "A trial that takes longer counts as failed."),
}
_KIND_LABELS = {"file": "A Python function", "program": "A program"}
_KIND_NOTES = {
    "file": "The file defines evaluate(name, item), which returns a reward or (reward, cost).",
    "program": "The program gets CSB_ARM and CSB_ITEM in its environment, and prints the reward "
    "and optionally the cost as its last line.",
}


class RunDialog(FormDialog):
    """Calls ``start_run`` on Run. The fields start as they were in the decision's latest run."""

    def __init__(
        self,
        parent: QWidget,
        decision_path: Path,
        summary: DecisionSummary,
        start_run: Callable[[RunRequest], object],
    ) -> None:
        self._decision_path, self._start_run = decision_path, start_run
        texts = preferences.load_run_texts(decision_path)
        self.fields = {
            name: create_line_edit(label, texts.get(name, ""), tooltip, placeholder)
            for name, (label, placeholder, tooltip) in _FIELD_TEXTS.items()
        }
        self.kind_combo = ValueComboBox("Trial", "What runs one trial.", self._show_kind)
        self.kind_combo.set_options(_KIND_LABELS, texts.get("kind"))
        self.browse_button = create_button("Choose…", "Choose the file.", self._choose_file)
        self._file_row = create_row(self.fields["file"], self.browse_button)
        self._form, self._note_label = QFormLayout(), create_label("", "note", word_wrap=True)
        self._form.addRow("Trial", self.kind_combo)
        self._form.addRow(_FIELD_TEXTS["file"][0], self._file_row)
        for name in ("program", "n_jobs", "max_spend", "timeout"):
            self._form.addRow(_FIELD_TEXTS[name][0], self.fields[name])
        if summary.total_cost:
            spend_text = format_number(summary.total_cost)
            self._form.insertRow(5, "", create_label(f"Spent so far: {spend_text}.", "note"))
        body = create_column(self._form, self._note_label, None, spacing=8)
        super().__init__(parent, "Run Trials", "Run", body, self._submit)
        self.setMinimumWidth(540)
        self._show_kind(self.kind_combo.value)
        self.fields[self.kind_combo.value].setFocus()

    def _show_kind(self, kind: str) -> None:
        self._form.setRowVisible(self._file_row, kind == "file")
        self._form.setRowVisible(self.fields["program"], kind == "program")
        self._note_label.setText(_KIND_NOTES[kind])

    def _choose_file(self) -> None:
        if path := dialogs.choose_file_to_open(self, "Choose the Python File", "Python (*.py)"):
            self.fields["file"].setText(str(path))

    def _parse_options(self) -> RunnerOptions:
        values: dict[str, Any] = {}
        for name in ("n_jobs", "max_spend", "timeout"):
            if text := self.fields[name].text().strip():
                with add_error_context(_FIELD_TEXTS[name][0]):
                    values[name] = parse_integer(text) if name == "n_jobs" else parse_number(text)
        try:
            return RunnerOptions(**values)
        except InputError as error:
            message = str(error).replace(error.field, _FIELD_TEXTS[error.field][0], 1)
            raise InputError(message, error.field) from None

    def _submit(self) -> None:
        kind, options = self.kind_combo.value, self._parse_options()
        text, decision_path = self.fields[kind].text().strip(), self._decision_path.absolute()
        program = QProcess.splitCommand(text) if kind == "program" else []
        evaluate_path = ""
        if kind == "file" and text:
            evaluate_path = str(decision_path.parent / os.path.expanduser(text))  # noqa: PTH111
            if not Path(evaluate_path).is_file():
                raise InputError(f"There is no file {evaluate_path}.")
            preferences.update_preferences(last_evaluate_file=evaluate_path)
        if not (program or evaluate_path):
            raise InputError(f"{_FIELD_TEXTS[kind][0]} must not be empty.")
        texts = {name: field.text() for name, field in self.fields.items()}
        preferences.save_run_texts(decision_path, texts | {"kind": kind})
        self._start_run(
            RunRequest(str(decision_path), evaluate_path, program, options, GRACE_SECONDS)
        )
