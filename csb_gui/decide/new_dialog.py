"""Creating a decision from names and costs: typed, pasted, from a file or an experiment."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from csb_engine.api.decision import Decision
from csb_engine.decisions.editing import MEASURED_COST_TEXT
from csb_engine.decisions.outcome_import import OutcomeBatch, read_costs_and_outcomes
from csb_engine.decisions.outcome_validation import extract_outcomes
from csb_engine.decisions.rehearsal import suggest_criteria
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.model.experiment import Experiment
from csb_engine.utils.cell_escaping import parse_cell_text
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_count, format_exact, quote_text
from csb_engine.utils.number_parsing import parse_number_candidates
from csb_gui.decide.forms import CriteriaForm, FormDialog, parse_price_field
from csb_gui.decide.item_set_form import ItemSetForm
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import TaskCancelledError, run_with_progress
from csb_gui.importing.dialog import TABLE_FILE_FILTER, read_with_prompts
from csb_gui.widgets.controls import create_button, create_checkbox, create_column, create_row
from csb_gui.widgets.labels import create_label
from csb_gui.widgets.table import apply_table_style

_INITIAL_NOTE = (
    "Type the arms, or paste two columns of a spreadsheet. From a File also reads the results of "
    "an evaluation, with a row for each arm and item."
)


class ArmCostTable(QTableWidget):
    """An editable table of names and costs, which always ends with an empty row."""

    def __init__(self) -> None:
        super().__init__(3, 2)
        self.setAccessibleName("Names and costs")
        self.setHorizontalHeaderLabels(["Arm", "Cost of a trial"])
        apply_table_style(self)
        self.setShowGrid(True)
        self.setMinimumSize(340, 200)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.cellChanged.connect(
            lambda row_index, _: self.setRowCount(max(self.rowCount(), row_index + 2))
        )
        self.setCurrentCell(0, 0)

    def _get_cell_text(self, row_index: int, column_index: int) -> str:
        item = self.item(row_index, column_index)
        return item.text() if item else ""

    def _set_cells(self, row_index: int, column_index: int, cells: list[str]) -> None:
        for target_column, text in zip(range(column_index, 2), cells, strict=False):
            self.setItem(row_index, target_column, QTableWidgetItem(text))

    def set_costs(self, costs: dict[str, float | None]) -> None:
        self.clearContents()
        self.setRowCount(len(costs) + 1)
        for row_index, (name, cost) in enumerate(costs.items()):
            self._set_cells(row_index, 0, [name, "" if cost is None else format_exact(cost)])

    def _paste_cells(self) -> None:
        text = QGuiApplication.clipboard().text()
        rows = [
            list(map(parse_cell_text, line.split("\t")))
            for line in text.splitlines()
            if line.strip()
        ]
        first_cost = rows[0][1] if rows[1:] and rows[0][1:] else ""
        if first_cost.lower() not in ("", MEASURED_COST_TEXT) and not parse_number_candidates(
            first_cost
        ):
            del rows[0]  # a header
        for row_index, cells in enumerate(rows, max(0, self.currentRow())):
            self._set_cells(row_index, max(0, self.currentColumn()), cells)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self._paste_cells()
        elif event.matches(QKeySequence.StandardKey.Delete):
            for item in self.selectedItems():
                item.setText("")
        else:
            super().keyPressEvent(event)

    def parse_costs(self) -> dict[str, float | None]:
        costs = {}
        for row_index in range(self.rowCount()):
            name = self._get_cell_text(row_index, 0).strip()
            cost = self._get_cell_text(row_index, 1).strip()
            if name in costs:
                raise InputError(f"There are two arms named {quote_text(name)}.", "name")
            if name or cost:
                with add_error_context(f"The cost of {quote_text(name)}"):
                    costs[name] = parse_price_field(cost)
        if not costs:
            raise InputError("Enter each arm’s name, and its cost if you know it.", "costs")
        return costs


class NewDecisionDialog(FormDialog):
    """``decision`` holds the new decision once the dialog is accepted."""

    def __init__(
        self, parent: QWidget, experiment: Experiment | None = None, file_stem: str = ""
    ) -> None:
        self.decision: Decision | None = None
        self._file_stem = file_stem or "decision"
        self._source_file: tuple[Path, dict[str, Any]] | None = None
        self.cost_table = ArmCostTable()
        self.item_set_form = ItemSetForm()
        self.criteria_form = CriteriaForm(suggest_criteria(experiment) if experiment else {})
        self.use_outcomes_checkbox = create_checkbox(
            "", "Clear this to start with no outcomes.", lambda _: None
        )
        self._note_label = create_label(role="note", word_wrap=True)
        self.load_button = create_button(
            "From a File…",
            "Names and costs, or an evaluation’s results by arm and item.",
            self._choose_and_load_file,
            "import",
        )
        self.is_example_requested = False
        example_button = create_button(
            "See an Example First", "A decision on simulated trials.", self._request_example, "play"
        )
        arms_column = create_column(
            create_row(create_label("Arms", "heading"), None, self.load_button),
            self.cost_table,
            create_label("A blank cost is measured from the trials.", "note"),
            self.item_set_form,
        )
        criteria_column = create_column(
            create_label("Criteria", "heading"),
            self.criteria_form,
            None,
            create_row(None, example_button),
            spacing=10,
        )
        body_layout = create_column(
            create_row(arms_column, criteria_column, spacing=18),
            self.use_outcomes_checkbox,
            self._note_label,
            spacing=8,
        )
        super().__init__(parent, "New Decision", "Start…", body_layout, self._create_decision)
        self.setMinimumSize(820, 500)
        self.item_set_form.changed.connect(self._update_outcomes_checkbox)
        self._set_initial_batch(OutcomeBatch("", notes=(_INITIAL_NOTE,)))
        if experiment:
            self.cost_table.set_costs({arm.name: arm.cost for arm in experiment.included_arms})
            outcomes = tuple(extract_outcomes(experiment.included_arms))
            names_with_outcomes = {outcome.name for outcome in outcomes}
            note = (
                "A mean that was typed, edited or given with no count is no evidence. "
                "Nor are repeated attempts at a few tasks."
            )
            notes = () if len(names_with_outcomes) == len(experiment.included_arms) else (note,)
            self._set_initial_batch(OutcomeBatch("the table of arms", outcomes, notes=notes))
            self.criteria_form.fields["threshold"].setFocus()
        else:
            self.cost_table.setFocus()

    def _request_example(self) -> None:
        self.is_example_requested = True
        self.reject()

    def _set_initial_batch(self, initial_batch: OutcomeBatch) -> None:
        self._initial_batch = initial_batch
        trial_count = round(sum(outcome.count for outcome in initial_batch.outcomes))
        self.use_outcomes_checkbox.setText(
            f"Start from the {format_count(trial_count, 'trial')} that the table counts"
        )
        self.use_outcomes_checkbox.setChecked(trial_count > 0)
        self.use_outcomes_checkbox.setVisible(trial_count > 0)
        self._note_label.setText(" ".join(initial_batch.notes))
        self.item_set_form.offer_items(initial_batch.outcomes)

    def _update_outcomes_checkbox(self) -> None:
        """Disable the table's outcomes if they have no items, which an item set requires."""
        has_items = any(outcome.item is not None for outcome in self._initial_batch.outcomes)
        is_usable = has_items or not self.item_set_form.has_item_set
        checkbox = self.use_outcomes_checkbox
        if not (is_usable and checkbox.isEnabled()):
            checkbox.setChecked(is_usable and not checkbox.isHidden())
        checkbox.setEnabled(is_usable)

    def _read_file(
        self, path: Path, options: dict[str, Any]
    ) -> tuple[dict[str, float | None], OutcomeBatch]:
        return read_with_prompts(
            self, partial(read_costs_and_outcomes, path, self.criteria_form.parse_scale()), options
        )

    def _choose_and_load_file(self) -> None:
        if path := dialogs.choose_file_to_open(self, "Open Prices or Results", TABLE_FILE_FILTER):
            options: dict[str, Any] = {}
            try:
                costs, initial_batch = self._read_file(path, options)
            except InputError as error:
                self.error_label.setText(str(error))
            except TaskCancelledError:
                pass
            else:
                self._source_file, self._file_stem = (path, options), path.stem
                self.error_label.clear()
                self.cost_table.set_costs(costs)
                self._set_initial_batch(initial_batch)

    def _get_initial_batch(self, names: Collection[str]) -> OutcomeBatch:
        if not self.use_outcomes_checkbox.isChecked():
            return OutcomeBatch("")
        # A tally's rewards are the ends of the range, which may have been changed since.
        initial_batch = (
            self._read_file(*self._source_file)[1] if self._source_file else self._initial_batch
        )
        retained_indices = [
            index for index, outcome in enumerate(initial_batch.outcomes) if outcome.name in names
        ]
        rows = (
            tuple(initial_batch.row_numbers[index] for index in retained_indices)
            if initial_batch.row_numbers
            else ()
        )
        return replace(
            initial_batch,
            outcomes=tuple(initial_batch.outcomes[index] for index in retained_indices),
            row_numbers=rows,
        )

    def _create_decision(self) -> None:
        costs = self.cost_table.parse_costs()
        criteria = self.criteria_form.parse_values(costs) | vars(self.criteria_form.parse_scale())
        item_options = self.item_set_form.parse_values()
        initial_batch = self._get_initial_batch(costs)

        def create_decision(path: Path | None, _: object) -> Decision:
            with initial_batch.add_row_context():
                return Decision.create(
                    path,
                    costs,
                    outcomes=initial_batch.outcomes,
                    source=initial_batch.origin,
                    **criteria,
                    **item_options,
                )

        # Validate in memory first, so that the file dialog opens only for valid input.
        run_with_progress(self, "Checking…", partial(create_decision, None))
        name, file_filter = self._file_stem + SUFFIX, f"Decisions (*{SUFFIX})"
        if not (
            path := dialogs.choose_file_to_save(self, "Save the Decision As", name, file_filter)
        ):
            raise TaskCancelledError
        self.decision = run_with_progress(
            self, f"Writing {path.name}…", partial(create_decision, path)
        )
