"""The document model: the open experiment, its results, the undo stack and the modified state."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from csb_engine.model.experiment import Experiment
from csb_engine.persistence.session import HistoryEntry, Session
from csb_engine.policies.user.loader import has_modified_policies, reload_modified_policies
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.size_limits import is_quick_to_plan
from csb_engine.utils.errors import InputError
from csb_gui.desktop.decoding import decode_valid_fields
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.document.history import ResultsHistory, is_continuation
from csb_gui.document.view_state import ViewState


@dataclass(frozen=True)
class DocumentOrigin:
    """The source from which the open session was loaded."""

    path: Path | None = None  # the session file that Save writes
    fingerprint: str = ""  # the checksum of that file when it was last read or written
    fallback_name: str = "Untitled"  # the display name if there is no path and no title
    is_preset: bool = False  # its results are reproducible, so they do not count as unsaved
    is_recovered: bool = False  # restored from a recovery or trash file, and therefore unsaved

    def get_display_name(self, experiment: Experiment) -> str:
        return self.path.stem if self.path else experiment.title or self.fallback_name


class PlanningStatus(Enum):
    IN_PROGRESS = auto()  # a large experiment, or an edited policy, is planned in the background


def _build_plan(experiment: Experiment) -> tuple[SimulationPlan | InputError, list[str]]:
    """Return the plan or its validation error, and the warnings of reloaded policy files."""
    try:
        notes = reload_modified_policies(experiment)
        return SimulationPlan(experiment), notes
    except InputError as error:
        return error.with_traceback(None), []


class _EditExperimentCommand(QUndoCommand):
    """An edit. Consecutive edits with the same ``merge_key``, such as a drag, are one undo step."""

    def __init__(
        self,
        document: ExperimentDocument,
        undo_text: str,
        new_experiment: Experiment,
        merge_key: object,
    ) -> None:
        super().__init__(undo_text)
        self.document, self.merge_key = document, merge_key
        self.old_experiment, self.new_experiment = document.experiment, new_experiment

    def id(self) -> int:
        return 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _EditExperimentCommand) or other.merge_key is not self.merge_key:
            return False
        self.new_experiment = other.new_experiment
        self.setObsolete(self.new_experiment == self.old_experiment)
        return True

    def redo(self) -> None:
        self.document._set_experiment(self.new_experiment)

    def undo(self) -> None:
        self.document.last_merge_key = object()
        self.document._set_experiment(self.old_experiment)


class _UpdateEntryCommand(QUndoCommand):
    def __init__(
        self,
        history: ResultsHistory,
        undo_text: str,
        entry: HistoryEntry,
        new_values: dict[str, Any],
    ) -> None:
        super().__init__(undo_text)
        self.history, self.plan, self.new_values = history, entry.results.plan, new_values
        self.old_values = {key: getattr(entry, key) for key in new_values}

    def redo(self) -> None:
        self.history.update_entry(self.plan, **self.new_values)

    def undo(self) -> None:
        self.history.update_entry(self.plan, **self.old_values)


class _RemoveEntryCommand(QUndoCommand):
    def __init__(self, history: ResultsHistory, entry: HistoryEntry) -> None:
        super().__init__("removal of a result")
        self.history, self.entry, self.entry_index = history, entry, history.entries.index(entry)

    def redo(self) -> None:
        self.history.remove_entry(self.entry.results.plan)

    def undo(self) -> None:
        self.history.insert_entry(self.entry_index, self.entry)


class ExperimentDocument(QObject):
    """The open session.

    Its state is consistent before any signal is emitted, so signal order does not matter.
    """

    opened = Signal()  # the whole session was replaced
    edited = Signal()  # the experiment was changed by an edit, undo or redo
    experiment_changed = Signal()  # emitted with both ``opened`` and ``edited``
    plan_changed = Signal()  # ``plan``, ``plan_error`` or ``validation_error``
    results_changed = Signal()
    view_changed = Signal()
    content_changed = Signal()  # the content that Save writes, or the modified state
    message_posted = Signal(str)  # a non-modal notification for the message bar

    def __init__(self, parent: QObject, experiment: Experiment) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.history = ResultsHistory(self)
        self.experiment = experiment
        # The plan if the experiment is valid, the error if it is not, or IN_PROGRESS.
        self.plan_state: SimulationPlan | InputError | PlanningStatus = PlanningStatus.IN_PROGRESS
        self.results: SimulationResults | None = None
        self.view_state = ViewState()
        self.last_merge_key = object()  # of the latest edit
        self._input_errors: dict[object, str] = {}
        self._plan_runner = BackgroundTaskRunner(self)
        self._saved_session: Session | None = None
        for signal in (self.experiment_changed, self.results_changed, self.history.changed):
            signal.connect(self.content_changed)
        self.open_session(Session(experiment), DocumentOrigin(is_preset=True))

    def open_session(self, session: Session, origin: DocumentOrigin | None = None) -> None:
        self.origin = origin = origin or DocumentOrigin()
        self.undo_stack.clear()
        self._input_errors.clear()
        self.results = session.results
        self.view_state = decode_valid_fields(session.view_state, ViewState)
        self._start_planning(session.experiment)
        self._saved_session = None if origin.is_recovered else session
        self.history.reset_entries(session)
        for signal in (self.opened, self.experiment_changed, self.plan_changed):
            signal.emit()
        self.results_changed.emit()
        self.view_changed.emit()

    def create_session(self, playhead: int) -> Session:
        view_state = msgspec.structs.asdict(self.view_state) | {"playhead": playhead}
        # A repeated run that was stopped early is a prefix of the first, so save the longer one.
        results = self.results and self.history.get_longest_continuation(self.results)
        if not (results and results.point_count):
            results = None
        # The entry of a resumed run is out of date, and would be loaded as a second result.
        entries = tuple(
            replace(entry, results=results)
            if results and entry.results.plan is results.plan
            else entry
            for entry in self.history.entries
        )
        return Session(
            self.experiment, results, entries, view_state, self.history.last_result_number
        )

    def mark_saved(self, session: Session, path: Path, fingerprint: str) -> None:
        self._saved_session, self.origin = session, DocumentOrigin(path, fingerprint)
        self.content_changed.emit()

    @property
    def path(self) -> Path | None:
        return self.origin.path

    @property
    def is_modified(self) -> bool:
        """Whether closing the session would lose edits or results."""
        current_session, saved_session = self.create_session(-1), self._saved_session
        if saved_session is None or current_session.experiment != saved_session.experiment:
            return True
        new_entries = [
            entry for entry in current_session.history if entry not in saved_session.history
        ]
        if any(e.is_pinned for e in new_entries) or any(
            e not in current_session.history for e in saved_session.history
        ):
            return True
        all_saved_results = [
            r
            for r in (saved_session.results, *(entry.results for entry in saved_session.history))
            if r
        ]
        return any(
            not (self.origin.is_preset and results.matches_experiment(saved_session.experiment))
            and not any(
                is_continuation(saved_results, results) for saved_results in all_saved_results
            )
            for results in (current_session.results, *(entry.results for entry in new_entries))
            if results
        )

    @property
    def display_name(self) -> str:
        return self.origin.get_display_name(self.experiment)

    def apply_edit(self, undo_text: str, experiment: Experiment, merge_key: object = None) -> None:
        """Replace the experiment as an undoable edit.

        ``undo_text`` completes the label "Undo …".
        """
        if experiment != self.experiment:
            self.last_merge_key = merge_key or object()
            self.undo_stack.push(
                _EditExperimentCommand(self, undo_text, experiment, self.last_merge_key)
            )

    def revert_edit(self, merge_key: object) -> None:
        """Revert the latest edit and remove it from the undo stack, if it has ``merge_key``."""
        last_command = self.undo_stack.command(self.undo_stack.index() - 1)
        if isinstance(last_command, _EditExperimentCommand) and last_command.merge_key is merge_key:
            self.apply_edit("", last_command.old_experiment, merge_key)

    def update_history_entry(self, undo_text: str, plan: SimulationPlan, **changes: Any) -> None:
        """Rename, pin or hide the history entry for ``plan``, as an undoable edit."""
        if entry := self.history.find_entry(plan):
            self.undo_stack.push(_UpdateEntryCommand(self.history, undo_text, entry, changes))

    def remove_history_entry(self, entry: HistoryEntry) -> None:
        self.undo_stack.push(_RemoveEntryCommand(self.history, entry))

    def _set_experiment(self, experiment: Experiment) -> None:
        self._start_planning(experiment)
        for signal in (self.experiment_changed, self.edited, self.plan_changed):
            signal.emit()

    def _start_planning(self, experiment: Experiment) -> None:
        self._plan_runner.cancel()
        self.experiment = experiment
        if is_quick_to_plan(experiment) and not has_modified_policies(experiment):
            self.plan_state, _ = _build_plan(experiment)
        else:
            self.plan_state = PlanningStatus.IN_PROGRESS
            self._plan_runner.submit(lambda: _build_plan(experiment), self._on_plan_built)

    def _on_plan_built(self, plan_result: tuple[SimulationPlan | InputError, list[str]]) -> None:
        self.plan_state, notes = plan_result
        self.plan_changed.emit()
        if notes:
            self.message_posted.emit(" ".join(notes))

    def rebuild_plan(self) -> None:
        """Rebuild the plan after a policy's source has changed.

        This counts as an edit, but cannot be undone.
        """
        self.last_merge_key = object()
        self._set_experiment(self.experiment)

    def reload_changed_policies(self) -> None:
        if self.plan_state is not PlanningStatus.IN_PROGRESS and has_modified_policies(
            self.experiment
        ):
            self.rebuild_plan()

    @property
    def plan(self) -> SimulationPlan | None:
        return self.plan_state if isinstance(self.plan_state, SimulationPlan) else None

    @property
    def plan_error(self) -> InputError | None:
        return self.plan_state if isinstance(self.plan_state, InputError) else None

    def set_input_error(self, field_key: object, message: str) -> None:
        """Record ``message`` as the error of the field ``field_key``. An empty one clears it."""
        if self._input_errors.get(field_key, "") != message:
            self._input_errors.pop(field_key, None)
            if message:
                self._input_errors[field_key] = message
            self.plan_changed.emit()

    @property
    def validation_error(self) -> str:
        """The reason why the experiment cannot be run, or an empty string."""
        return next(reversed(self._input_errors.values()), str(self.plan_error or ""))

    @property
    def has_stale_results(self) -> bool:
        return self.results is not None and not self.results.matches_experiment(self.experiment)

    @property
    def exported_results(self) -> SimulationResults | None:
        """The results to export.

        If they are up to date, they carry the experiment's current title.
        """
        is_up_to_date = self.results is not None and not self.has_stale_results
        return (
            self.results.with_title(self.experiment.title)
            if self.results and is_up_to_date
            else self.results
        )

    @property
    def displayed_plan(self) -> SimulationPlan | None:
        """The plan of the displayed results, or the experiment's plan if there are none."""
        return self.results.plan if self.results else self.plan

    def set_results(self, results: SimulationResults) -> None:
        if results is not self.results:
            self.results = results
            self.results_changed.emit()

    def update_view_state(self, **changes: Any) -> None:
        if (view_state := msgspec.structs.replace(self.view_state, **changes)) != self.view_state:
            self.view_state = view_state
            self.view_changed.emit()

    def close(self) -> None:
        self._plan_runner.close()
