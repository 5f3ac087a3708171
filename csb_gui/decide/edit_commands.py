"""The commands that change the open decision, other than the recording of one outcome."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFormLayout, QLineEdit, QMessageBox, QWidget

from csb_engine.api.decision import Decision
from csb_engine.api.trial_batch import make_exhausted_error
from csb_engine.decisions.editing import MEASURED_COST_TEXT
from csb_engine.decisions.entries import FILE_MODES
from csb_engine.decisions.outcome_import import OutcomeBatch, read_outcome_batch
from csb_engine.decisions.repeated_files import AlreadyRecordedError, FileModeRequiredError
from csb_engine.importing.sources import ArmSource
from csb_engine.utils.cell_escaping import escape_cell
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count, format_exact
from csb_engine.utils.number_parsing import parse_integer
from csb_gui.decide.forms import (
    CriteriaForm,
    FormDialog,
    create_line_edit,
    parse_price_field,
)
from csb_gui.decide.model import UPCOMING_TRIAL_COUNT
from csb_gui.decide.view import DecisionView
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import TaskCancelledError
from csb_gui.importing.dialog import TABLE_FILE_FILTER, read_with_prompts
from csb_gui.widgets.controls import ValueComboBox, create_column
from csb_gui.widgets.labels import create_label


def _create_form(**fields: QWidget) -> QFormLayout:
    form = QFormLayout()
    for label, field in fields.items():
        form.addRow(label, field)
    return form


def _write_batch(batch: OutcomeBatch, decision: Decision, **options: Any) -> str:
    return " ".join([f"Recorded {batch.record_to(decision, **options)}.", *batch.notes])


def _ask_about_overlap(view: DecisionView, error: AlreadyRecordedError) -> dict[str, Any]:
    """Return the user's choice as keywords of ``record_to``, or raise ``TaskCancelledError``."""
    choices: dict[str, dict[str, Any]]
    if isinstance(error, FileModeRequiredError):
        explanation = (
            "Running totals include the earlier files, so only their new trials are recorded. "
            "The answer is remembered until you undo it in the log."
        )
        choices = {title.title(): {"file_mode": mode} for mode, title in FILE_MODES.items()}
    else:
        explanation = "A trial that counts twice overstates the verdict’s confidence."
        choices = {"Record the Rest": {"skip_count": error.row_count}} if error.row_count else {}
        choices["Record All Again"] = {"allow_duplicates": True}
    text = f"{error}\n\n{explanation}"
    answer = dialogs.ask_question(view, text, [*choices, "Cancel"], QMessageBox.Icon.Warning)
    if answer not in choices:
        raise TaskCancelledError
    return choices[answer]


def record_batch(view: DecisionView, source: ArmSource) -> None:
    read_source = partial(read_outcome_batch, source, view.model.decision)
    options: dict[str, Any] = {}
    try:
        batch = read_with_prompts(view, read_source, {})
        while True:
            try:
                return view.model.apply_operation(partial(_write_batch, batch, **options))
            except AlreadyRecordedError as error:
                options |= _ask_about_overlap(view, error)
    except InputError as error:
        dialogs.show_warning(view, str(error))
    except TaskCancelledError:
        pass


def record_file(view: DecisionView) -> None:
    if source := dialogs.choose_file_to_open(
        view, "Record Outcomes from a File", TABLE_FILE_FILTER
    ):
        record_batch(view, source)


def _ask_for_rows(
    decision: Decision, trial_count: int, has_item_set: bool
) -> list[tuple[str, ...]]:
    if has_item_set:
        return [(trial.name, str(trial.item)) for trial in decision.ask_trials(trial_count)]
    return [(name,) for name in decision.ask_many(trial_count)]


def request_trial_batch(view: DecisionView) -> None:
    count_edit = create_line_edit("Trials", str(UPCOMING_TRIAL_COUNT))
    count_edit.selectAll()
    has_item_set = view.model.summary.has_item_set
    subject = "names and items" if has_item_set else "names"

    def on_accept() -> None:
        trial_count = parse_integer(count_edit.text())
        rows: list[tuple[str, ...]] = []

        def operation(decision: Decision) -> str:
            rows.extend(_ask_for_rows(decision, trial_count, has_item_set))
            if not rows:
                raise make_exhausted_error()
            trials = format_count(len(rows), "trial")
            return f"Copied the {subject} of {trials}, which are now pending."

        view.model.apply_operation(operation)
        lines = ("\t".join(map(escape_cell, row)) + "\n" for row in rows)
        QGuiApplication.clipboard().setText("".join(lines))

    help_text = "The names are copied, one a line. The trials are pending until you record them."
    if has_item_set:
        help_text = (
            "Each trial is copied as a name and an item. Add a column of rewards, and optionally "
            "one of costs, and paste them back. The trials are pending until then, or for an hour."
        )
    body_layout = create_column(
        create_label(help_text, word_wrap=True), _create_form(Trials=count_edit)
    )
    FormDialog(view, "A Batch to Run in Parallel", "Copy", body_layout, on_accept).exec_and_delete()


def retry_abandoned_items(view: DecisionView) -> None:
    def operation(decision: Decision) -> str:
        if item_count := decision.retry_abandoned():
            return f"{format_count(item_count, 'abandoned item')} will be tried again."
        return "No item is abandoned."

    view.model.try_apply_operation(operation)


def cancel_pending_trials(view: DecisionView) -> None:
    view.model.try_apply_operation(
        lambda decision: f"Cleared {format_count(decision.forget_pending(), 'pending trial')}."
    )


def _apply_change(view: DecisionView, change: Callable[[Decision], object]) -> None:
    """Apply ``change`` with no status message, since the log shows it."""

    def operation(decision: Decision) -> str:
        change(decision)
        return ""

    view.model.apply_operation(operation)


def edit_criteria(view: DecisionView) -> None:
    summary = view.model.summary
    form = CriteriaForm(vars(summary.criteria), is_scale_fixed=True)

    def on_accept() -> None:
        values = form.parse_values([arm.name for arm in summary.arms])
        _apply_change(view, lambda decision: decision.change(**values))

    help_text = (
        "The verdict’s confidence holds only if the outcomes so far did not prompt the change."
    )
    body_layout = create_column(form, create_label(help_text, "note", word_wrap=True), spacing=8)
    FormDialog(view, "Criteria", "Change", body_layout, on_accept).exec_and_delete()


def _create_price_edit(text: str = "") -> QLineEdit:
    tooltip = f"The cost of one trial. If it is blank or “{MEASURED_COST_TEXT}”, trials give it."
    return create_line_edit("Cost", text, tooltip, MEASURED_COST_TEXT)


def add_arm(view: DecisionView) -> None:
    name_edit = create_line_edit("Name", tooltip="A retired arm’s name restores it.")
    cost_edit = _create_price_edit()

    def on_accept() -> None:
        arm_name, new_cost = name_edit.text().strip(), parse_price_field(cost_edit.text())
        _apply_change(view, lambda decision: decision.add(arm_name, new_cost))

    FormDialog(
        view, "Add an Arm", "Add", _create_form(Name=name_edit, Cost=cost_edit), on_accept
    ).exec_and_delete()


def _create_arm_combo(view: DecisionView, on_selected: Callable[[str], object]) -> ValueComboBox:
    arm_combo = ValueComboBox("Arm", "", on_selected, min_width_chars=20)
    arm_combo.set_options(
        {arm.name: arm.name for arm in view.model.summary.arms}, view.get_selected_arm()
    )
    return arm_combo


def edit_arm_cost(view: DecisionView) -> None:
    costs = {
        arm.name: MEASURED_COST_TEXT if arm.is_cost_measured else format_exact(arm.cost)
        for arm in view.model.summary.arms
    }
    cost_edit = _create_price_edit(costs.get(view.get_selected_arm(), ""))
    arm_combo = _create_arm_combo(view, lambda name: cost_edit.setText(costs[name]))

    def on_accept() -> None:
        name, new_cost = arm_combo.value, parse_price_field(cost_edit.text())
        _apply_change(view, lambda decision: decision.reprice(name, new_cost))

    dialog = FormDialog(
        view, "Reprice an Arm", "Reprice", _create_form(Arm=arm_combo, Cost=cost_edit), on_accept
    )
    cost_edit.setFocus()
    cost_edit.selectAll()
    dialog.exec_and_delete()


def retire_arm(view: DecisionView) -> None:
    arm_combo = _create_arm_combo(view, lambda _: None)

    def on_accept() -> None:
        name = arm_combo.value
        _apply_change(view, lambda decision: decision.retire(name))

    help_label = create_label("Its outcomes are kept, and adding it again restores it.", "note")
    FormDialog(
        view,
        "Retire an Arm",
        "Retire",
        create_column(_create_form(Arm=arm_combo), help_label),
        on_accept,
    ).exec_and_delete()
