"""Import arms and costs from files and the clipboard."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from csb_engine.editing.arm_edits import apply_costs
from csb_engine.editing.experiment_edits import with_imported_arms
from csb_engine.importing.results import ArmImport
from csb_engine.importing.sources import PastedText, SingleSource, read_arms
from csb_engine.importing.spec import ImportSpec
from csb_engine.model.arms import Arm
from csb_engine.model.experiment import Experiment
from csb_engine.reporting.tables.experiment_tables import build_arms_table
from csb_engine.reporting.tables.text_table import TextTable
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count, format_truncated_list
from csb_engine.utils.progress import ProgressCallback
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import TaskCancelledError
from csb_gui.document.document import ExperimentDocument
from csb_gui.importing.dialog import TABLE_FILE_FILTER, ImportDialog, read_with_prompts


@dataclass(frozen=True)
class CompletedImport:
    """What is needed to read an import again, and the arms that it gave the experiment."""

    sources: tuple[SingleSource, ...]
    spec: ImportSpec
    arms: tuple[Arm, ...]


def _apply_import(
    experiment: Experiment, result: ArmImport, source_name: str
) -> tuple[Experiment, list[str]]:
    """Return ``experiment`` with the imported arms and their specification, and the notes."""
    reward_range = result.spec.reward_range if result.spec else None
    experiment, notes = with_imported_arms(experiment, result.arms, source_name, reward_range)
    return result.annotate_experiment(experiment), [*result.notes, *notes]


def create_import_dialog(
    parent: QWidget, source: Path | PastedText, experiment: Experiment
) -> ImportDialog:
    def describe_result(result: ArmImport) -> tuple[TextTable, list[str]]:
        imported, notes = _apply_import(experiment, result, "")
        return build_arms_table(imported), notes

    return ImportDialog(parent, source, {"known_specs": [experiment.import_spec]}, describe_result)


class ImportCommands:
    def __init__(self, window: QWidget, document: ExperimentDocument) -> None:
        self._window, self._document = window, document
        self.latest_import: CompletedImport | None = None

    def choose_and_import_file(self) -> None:
        if path := dialogs.choose_file_to_open(self._window, "Import Arms", TABLE_FILE_FILTER):
            self.import_path(path)

    def choose_and_import_directory(self) -> None:
        if path := dialogs.choose_directory(self._window, "Import a MovieLens or Inspect Folder"):
            self.import_path(path)

    def import_path(self, path: Path) -> None:
        self._run_import_dialog(path)

    def import_clipboard(self) -> None:
        if (text := QGuiApplication.clipboard().text()).strip():
            self.import_text(text)
        else:
            self._document.message_posted.emit("The clipboard holds no text. Copy a table first.")

    def import_text(self, text: str) -> None:
        self._run_import_dialog(PastedText(text))

    def _run_import_dialog(self, source: Path | PastedText) -> None:
        dialog = create_import_dialog(self._window, source, self._document.experiment)
        if dialog.exec() and dialog.import_result:
            experiment, notes = _apply_import(
                self._document.experiment, dialog.import_result, dialog.source_name
            )
            self._document.apply_edit("import", experiment)
            if (spec := dialog.import_result.spec) and spec.columns.get("item"):
                self.latest_import = CompletedImport(dialog.sources, spec, experiment.arms)
                notes.append("The table has items, so try Frontier of These Arms.")
            self._document.message_posted.emit(" ".join(notes))
        dialog.deleteLater()

    def choose_and_load_costs(self) -> None:
        if path := dialogs.choose_file_to_open(self._window, "Load Costs", TABLE_FILE_FILTER):
            try:
                self._load_costs(path)
            except InputError as error:
                dialogs.show_warning(self._window, str(error))
            except TaskCancelledError:
                pass

    def _load_costs(self, path: Path) -> None:
        def read_costs(progress: ProgressCallback, **options: Any) -> ArmImport:
            return read_arms(path, purpose="costs", progress=progress, **options)

        result = read_with_prompts(self._window, read_costs, {})
        if not (costs := {name: cost for name, cost in result.costs.items() if cost is not None}):
            raise InputError(f"{path}: There is no cost column, or it is empty.", "columns")
        experiment = self._document.experiment
        match = apply_costs(experiment.arms, costs)
        self._document.apply_edit("loading of costs", replace(experiment, arms=match.arms))
        message = f"Loaded the cost of {format_count(len(match.matched_names), 'arm')}."
        if match.unmatched_names:
            message += f" The file has none for {format_truncated_list(match.unmatched_names)}."
        if match.unused_names:
            message += f" There is no arm named {format_truncated_list(match.unused_names)}."
        self._document.message_posted.emit(message)
