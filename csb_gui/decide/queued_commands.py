"""Paste and undo. Each captures its input at the key press, and is queued behind earlier ones."""

from __future__ import annotations

from functools import partial

from PySide6.QtGui import QGuiApplication

from csb_engine.api.decision import Decision
from csb_engine.decisions.outcome_import import (
    add_missing_header,
    add_missing_item_header,
    read_outcome_batch,
)
from csb_engine.decisions.repeated_files import AlreadyRecordedError
from csb_engine.importing.results import Question
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import quote_text
from csb_gui.decide import edit_commands
from csb_gui.decide.change_queue import Change
from csb_gui.decide.view import DecisionView
from csb_gui.desktop import dialogs

# The errors that ``edit_commands.record_batch`` resolves by asking the user.
_INTERACTIVE_ERRORS = (Question, AlreadyRecordedError)


def queue_paste(view: DecisionView) -> None:
    text, summary = QGuiApplication.clipboard().text(), view.model.summary
    if not text.strip():
        view.model.message_posted.emit(
            "Copy rewards, or names with rewards, before you paste.", True
        )
        return
    arm_names, panel = [arm.name for arm in summary.arms], view.outcome_panel
    if summary.has_item_set:
        source = add_missing_item_header(text, arm_names, panel.arm_combo.value, panel.get_item())
    else:
        source = add_missing_header(text, arm_names, panel.arm_combo.value)

    def record_paste(decision: Decision) -> str:
        batch = read_outcome_batch(source, decision)
        return " ".join([f"Recorded {batch.record_to(decision)}.", *batch.notes])

    def handle_error(error: InputError) -> bool:
        if is_interactive := isinstance(error, _INTERACTIVE_ERRORS):
            previous_entry_count = view.model.summary.entry_count
            edit_commands.record_batch(view, source)
            if view.model.summary.entry_count > previous_entry_count:
                change.previous_entry_count = previous_entry_count
        return is_interactive

    change = Change(
        f"The pasted text {quote_text(' '.join(text[:200].split()))}",
        record_paste,
        lambda entry: entry.kind == "file",
        is_batch=True,
        handle_error=handle_error,
    )
    view.model.queue.submit(change)


def _undo_entry(number: int, decision: Decision) -> str:
    return f"Undid: {decision.undo(number).text}"


def _undo_change(change: Change, decision: Decision) -> str:
    if change.previous_entry_count is not None and change.matches_entry:
        for entry in reversed(decision.log(change.previous_entry_count + 1, whole=False)):
            if not entry.undone and change.matches_entry(entry):
                return _undo_entry(entry.number, decision)
    return f"There is nothing to undo. {change.description} was not recorded."


def _create_undo(view: DecisionView) -> Change | None:
    """Target the selected entry, else the latest change or entry that no queued undo targets."""
    queued = view.model.queue.changes
    targets = [change.undo_target for change in queued]
    if view.log_view.selectionModel().hasSelection():
        entry = view.get_entry_to_undo()
        view.log_view.clearSelection()
    else:
        for change in reversed(queued):
            if change.matches_entry and change not in targets:
                job = partial(_undo_change, change)
                description = f"Undo: {change.description}"
                return Change(description, job, is_batch=change.is_batch, undo_target=change)
        # A targeted change that has left the queue is in the log by now.
        recorded = [
            target for target in targets if isinstance(target, Change) and target not in queued
        ]
        entries = [
            entry
            for entry in view.model.view_data.log_entries
            if not entry.undone and entry.number not in targets
        ]
        skip_count = sum(change.previous_entry_count is not None for change in recorded)
        entry = next(iter(entries[skip_count:]), None)
    if entry is None:
        return None
    return Change(
        f"Undo “{entry.text}”",
        partial(_undo_entry, entry.number),
        is_batch=bool(entry.note) and entry.kind != "change",
        undo_target=entry.number,
    )


def queue_undo(view: DecisionView) -> None:
    undo = _create_undo(view)
    if undo is None:
        view.model.message_posted.emit("There is nothing to undo.", False)
    # There is no redo, so undoing a tally or a file needs confirmation.
    elif not undo.is_batch or dialogs.ask_confirmation(view, f"{undo.description}?", "Undo"):
        view.model.queue.submit(undo)
