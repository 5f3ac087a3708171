"""The commands that open a frontier, export it and leave it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu, QWidget

from csb_engine.analysis.frontier.selection import suggest_threshold
from csb_engine.analysis.frontier.sources import convert_arms
from csb_engine.api.decision import Decision
from csb_engine.api.frontier import fit_source
from csb_engine.api.frontier_source import FrontierSource, read_frontier_source
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.importing.sources import ArmSource
from csb_engine.teaching.example_decision import EXAMPLE_THRESHOLD
from csb_engine.teaching.example_items import EXAMPLE_TRIALS_TITLE, build_example_trials
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import TaskCancelledError, run_with_progress
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.exporting.directory_export import export_to_directory
from csb_gui.frontier.model import FrontierViewModel
from csb_gui.frontier.view import FrontierView
from csb_gui.importing.commands import ImportCommands
from csb_gui.importing.dialog import TABLE_FILE_FILTER, read_with_prompts
from csb_gui.widgets.controls import add_menu_action

_FILE_FILTER = TABLE_FILE_FILTER.replace("Tables (", f"Tables and decisions (*{SUFFIX} ")


class FrontierCommands(QObject):
    """Owns the Frontier menu and the ``view`` of the latest frontier, if there is one."""

    view_created = Signal(object)
    show_requested = Signal(object)
    exit_requested = Signal(bool)  # whether the frontier was opened from the Decide view

    def __init__(
        self,
        window: QWidget,
        document: ExperimentDocument,
        import_commands: ImportCommands,
        theme: ThemeManager,
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._theme = window, document, theme
        self._import_commands = import_commands
        self.view: FrontierView | None = None
        self.menu = menu = QMenu("Fron&tier", window)
        add_menu_action(menu, "Frontier of a &File…", self.choose_and_open)
        add_menu_action(menu, "Frontier of &These Arms", self.open_current_arms)
        add_menu_action(menu, "&Invented Example", self.open_example)
        self._show_action = add_menu_action(
            menu, "&Show the Latest Frontier", lambda: self.show_requested.emit(self.view)
        )
        self._show_action.setEnabled(False)

    def choose_and_open(self) -> None:
        if path := dialogs.choose_file_to_open(self._window, "Frontier of a File", _FILE_FILTER):
            self.open_files(path)

    def open_files(self, source: ArmSource, **import_options: Any) -> None:
        def read_source(progress: ProgressCallback, **options: Any) -> FrontierSource:
            return read_frontier_source(source, progress=progress, **options)

        self._open_source(read_source, import_options)

    def open_current_arms(self) -> None:
        """Open the table with items that the arms were imported from, or else the arms alone."""
        experiment, latest_import = self._document.experiment, self._import_commands.latest_import
        if latest_import and latest_import.arms == experiment.arms:
            self.open_files(latest_import.sources, spec=latest_import.spec, accept=True)
            return
        arms, name = experiment.included_arms, self._document.display_name
        convert = partial(convert_arms, arms, [arm.name for arm in arms], experiment.reward_range)
        self._open_source(lambda _: FrontierSource(name, convert()), {})

    def open_example(self) -> None:
        def read_example(_: ProgressCallback) -> FrontierSource:
            return replace(read_frontier_source(build_example_trials()), name=EXAMPLE_TRIALS_TITLE)

        self._open_source(read_example, {}, EXAMPLE_THRESHOLD)

    def open_decision(self, decision: Decision) -> None:
        self._open_source(lambda _: read_frontier_source(decision), {}, is_from_decision=True)

    def handle_drop(self, paths: list[Path]) -> bool:
        """Open the frontier of the dropped ``paths``. Return False if no frontier is visible."""
        if not (self.view and self.view.isVisible()):
            return False
        self.open_files(paths)
        return True

    def handle_save(self) -> bool:
        """Handle Save as Export for a visible frontier, so the hidden experiment is not saved."""
        if not (self.view and self.view.isVisible()):
            return False
        self.view.export_button.click()
        return True

    def _open_source(
        self,
        read_source: Callable[..., FrontierSource],
        import_options: dict[str, Any],
        threshold: float | None = None,
        is_from_decision: bool = False,
    ) -> None:
        try:
            source = read_with_prompts(self._window, read_source, import_options)
            if threshold is None and not source.criteria:
                threshold = suggest_threshold(source.data)
            selection = run_with_progress(
                self._window,
                "Fitting the strategies…",
                lambda progress: fit_source(source, threshold, progress=progress),
                cancellable=True,
            )
        except InputError as error:
            dialogs.show_warning(self._window, str(error))
            return
        except TaskCancelledError:
            return
        self.close()
        model = FrontierViewModel(self, source.name, selection)
        # The first note only lists the columns.
        self.view = view = FrontierView(model, self._theme, source.import_notes[1:])
        model.setParent(view)
        view.open_requested.connect(self.choose_and_open)
        view.export_requested.connect(partial(self._export_frontier, view))
        view.exit_requested.connect(partial(self.exit_requested.emit, is_from_decision))
        self._show_action.setEnabled(True)
        self.view_created.emit(view)
        self.show_requested.emit(view)

    def _export_frontier(self, view: FrontierView) -> None:
        name, selection = view.model.name, view.model.selection

        def build_files() -> dict[str, Iterable[bytes]]:
            from csb_engine.reporting.exports.frontier_export import build_frontier_files

            return build_frontier_files(name, selection, "png")

        if message := export_to_directory(view, "Export the Frontier to a Folder", build_files):
            view.show_message(message)

    def close(self) -> None:
        view, self.view = self.view, None
        if view:
            view.model.close()
            view.hide()
            view.deleteLater()
