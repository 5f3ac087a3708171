"""The Decide menu: creating, opening and leaving a decision, and the commands on it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from csb_engine.api.decision import Decision
from csb_engine.decisions.replay.matrix import ResultMatrix
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.model.experiment import Experiment
from csb_engine.teaching import example_decision
from csb_engine.utils.directory_export import format_overwrite_prompt
from csb_gui.decide import edit_commands
from csb_gui.decide.model import DecisionViewModel
from csb_gui.decide.new_dialog import NewDecisionDialog
from csb_gui.decide.queued_commands import queue_paste, queue_undo
from csb_gui.decide.replay_dialog import ReplayDialog
from csb_gui.decide.view import DecisionView
from csb_gui.desktop import dialogs, preferences
from csb_gui.desktop.tasks import try_run_with_progress
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.sessions.commands import suggest_file_stem
from csb_gui.widgets.controls import add_menu_action
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import format_tooltip

# The menu text, the button label and the tooltip, without items and with them.
_REHEARSAL_TEXTS = (
    "&Rehearse as a Simulation",
    "Rehearse",
    "Simulate it, with the outcomes so far as the truth.",
)
_REPLAY_TEXTS = "&Replay…", "Replay", "What deciding would have spent on these results."


def _get_overwrite_prompt(directory: Path) -> str:
    from csb_engine.reporting.exports.decision_export import DECISION_EXPORT_FILENAMES

    return format_overwrite_prompt(directory, DECISION_EXPORT_FILENAMES)


def _read_example_matrix(example: Decision) -> ResultMatrix:
    """Return all the invented results, of which ``example`` records too few for a replay."""
    arguments = example_decision.build_example_arguments() | vars(example.criteria)
    outcomes = example_decision.list_example_outcomes()
    return Decision.create(None, **arguments, outcomes=outcomes).read_result_matrix()


class DecisionCommands(QObject):
    """Owns the Decide menu and the ``view`` of the open decision, if there is one."""

    view_created = Signal(object)  # a new view or dialog with chart cards
    show_requested = Signal(object)  # the view
    exit_requested = Signal()
    simulation_requested = Signal(object)  # an experiment
    frontier_requested = Signal(object)  # the decision

    def __init__(self, window: QWidget, document: ExperimentDocument, theme: ThemeManager) -> None:
        super().__init__(window)
        self._window, self._document, self._theme = window, document, theme
        self.view: DecisionView | None = None
        self.menu = menu = QMenu("&Decide", window)
        add_menu_action(menu, "&New Decision…", self.new_decision)
        add_menu_action(menu, "Decide on &These Arms…", self.new_decision_from_arms)
        add_menu_action(menu, "&Open a Decision…", self.choose_and_open)
        add_menu_action(menu, "&Worked Example", self.open_example)
        self._show_action = add_menu_action(menu, "&Show the Decision", self._request_show_view)
        menu.addSeparator()
        self._arms_menu = QMenu("&Arms", menu)
        self._button_actions: dict[str, QAction] = {}
        self._view_actions: list[QAction] = [self._arms_menu.menuAction()]
        self._add_view_actions()
        self._update_rehearsal_action()
        self._update_action_visibility(False)

    def _add_view_actions(self) -> None:
        def add_action(
            menu: QMenu, text: str, callback: Callable[[DecisionView], object], *shortcuts: str
        ) -> QAction:
            self._view_actions.append(
                add_menu_action(menu, text, lambda: self.view and callback(self.view), *shortcuts)
            )
            return self._view_actions[-1]

        def register_button(
            name: str, action: QAction, label: str, icon_name: str, tooltip: str
        ) -> None:
            action.setIconText(label)
            action.setToolTip(format_tooltip(tooltip))
            if icon_name:
                action.setIcon(create_icon(icon_name))
            self._button_actions[name] = action

        menu = self.menu
        self._run_action = add_action(menu, "", lambda view: view.run_panel.start_or_stop())
        menu.aboutToShow.connect(self._update_run_action)
        action = add_action(menu, "&Paste Outcomes", queue_paste, "Ctrl+V")
        tooltip = "Record copied rewards of the selected arm, or a copied log or tally."
        register_button("paste", action, "Paste", "copy", tooltip)
        action = add_action(menu, "Record Outcomes from a &File…", edit_commands.record_file)
        register_button("file", action, "From a File", "import", "Record a log or a tally.")
        action = add_action(menu, "Take a &Batch…", edit_commands.request_trial_batch)
        register_button("batch", action, "Take a Batch", "next", "Copy trials to run in parallel.")
        add_action(menu, "Clear Pendin&g Trials", edit_commands.cancel_pending_trials)
        add_action(menu, "Retr&y Abandoned Items", edit_commands.retry_abandoned_items)
        action = add_action(menu, "&Undo an Entry", queue_undo, "Ctrl+Z")
        register_button("undo", action, "Undo", "back", "Undo the selected entry, or the latest.")
        menu.addSeparator()
        menu.addMenu(self._arms_menu)
        add_action(self._arms_menu, "&Add an Arm…", edit_commands.add_arm)
        add_action(self._arms_menu, "Re&price an Arm…", edit_commands.edit_arm_cost)
        add_action(self._arms_menu, "&Retire an Arm…", edit_commands.retire_arm)
        action = add_action(menu, "&Criteria…", edit_commands.edit_criteria)
        register_button(
            "criteria", action, "Criteria", "more", "Change the threshold or another criterion."
        )
        # ``_update_rehearsal_action`` sets its texts.
        register_button("simulate", add_action(menu, "", self._rehearse_decision), "", "play", "")
        action = add_action(menu, "Frontier of This &Decision", self._request_frontier)
        tooltip = "What mixing, routing and cascading these arms would save."
        register_button("frontier", action, "Frontier", "frontier", tooltip)
        action = add_action(menu, "&Export…", self._export_decision)
        register_button("export", action, "Export", "export", "CSV files and a one-page report.")
        action = add_action(menu, "Back to the &Laboratory", lambda _: self.exit_requested.emit())
        register_button("back", action, "Laboratory", "previous", "The decision stays open.")

    def _update_action_visibility(self, is_view_visible: bool) -> None:
        """Show the decision's commands, and enable their shortcuts, only while it is visible."""
        for action in self._view_actions:
            action.setVisible(is_view_visible)
        self._show_action.setVisible(self.view is not None and not is_view_visible)
        self._update_run_action()

    def _update_run_action(self) -> None:
        panel = self.view.run_panel if self.view else None
        is_running = panel is not None and panel.is_running
        self._run_action.setText("Stop the Tr&ials" if is_running else "Run Tr&ials…")
        self._run_action.setEnabled(panel is not None and not panel.isHidden())

    def _update_rehearsal_action(self) -> None:
        has_items = self.view and self.view.model.summary.item_count
        text, label, tooltip = _REPLAY_TEXTS if has_items else _REHEARSAL_TEXTS
        action = self._button_actions["simulate"]
        action.setText(text)
        action.setIconText(label)
        action.setToolTip(format_tooltip(tooltip))

    def _request_show_view(self) -> None:
        if self.view:
            self.show_requested.emit(self.view)
            self.view.setFocus()

    def flush_changes(self) -> None:
        """Block until every queued change is recorded, or its failure is reported."""
        if self.view:
            self.view.model.queue.flush()

    def _show_decision(self, decision: Decision) -> None:
        self.flush_changes()
        model = DecisionViewModel(self._window, decision)
        self.close()
        self.view = DecisionView(model, self._theme, self._button_actions, self._arms_menu)
        self.view.visibility_changed.connect(self._update_action_visibility)
        model.changed.connect(self._update_rehearsal_action)
        self._update_rehearsal_action()
        self.view_created.emit(self.view)
        self._request_show_view()
        if decision.path:
            preferences.add_recent_file(decision.path)

    def _run_new_decision_dialog(
        self, experiment: Experiment | None = None, file_stem: str = ""
    ) -> None:
        dialog = NewDecisionDialog(self._window, experiment, file_stem)
        dialog.exec_and_delete()
        if dialog.decision:
            self._show_decision(dialog.decision)
        elif dialog.is_example_requested:
            self.open_example()

    def new_decision(self) -> None:
        self._run_new_decision_dialog()

    def new_decision_from_arms(self) -> None:
        self._run_new_decision_dialog(self._document.experiment, suggest_file_stem(self._document))

    def choose_and_open(self) -> None:
        if path := dialogs.choose_file_to_open(
            self._window, "Open a Decision", f"Decisions (*{SUFFIX})"
        ):
            self.open_decision(path)

    def open_decision(self, path: Path) -> None:
        if decision := try_run_with_progress(
            self._window, f"Opening {path.name}…", lambda _: Decision.open(path)
        ):
            self._show_decision(decision)

    def handle_drop(self, paths: list[Path]) -> bool:
        """Record the dropped ``paths`` as outcomes. Return False if no decision is visible."""
        if not (self.view and self.view.isVisible()):
            return False
        for path in paths:
            edit_commands.record_batch(self.view, path)
        return True

    def handle_save(self) -> bool:
        """Handle Save for a visible decision, so that the hidden experiment is not saved."""
        if not (self.view and self.view.isVisible()):
            return False
        self.flush_changes()
        path = self.view.model.decision.path
        text = (
            f"Every outcome is saved at once, in {path}." if path else "The example is not saved."
        )
        self.view.model.message_posted.emit(text, False)
        return True

    def open_example(self) -> None:
        if decision := try_run_with_progress(
            self._window,
            "Opening the example…",
            lambda _: Decision.create(None, **example_decision.build_example_arguments()),
        ):
            self._show_decision(decision)

    def _replay_decision(self, view: DecisionView) -> None:
        decision = view.model.decision
        read_matrix = _read_example_matrix if view.example_bar else Decision.read_result_matrix
        if matrix := try_run_with_progress(
            view, "Reading the log…", lambda _: read_matrix(decision)
        ):
            dialog = ReplayDialog(view, self._theme, decision.name, matrix)
            self.view_created.emit(dialog)
            dialog.exec()
            dialog.deleteLater()

    def _rehearse_decision(self, view: DecisionView) -> None:
        self.flush_changes()
        if view.model.summary.item_count:
            self._replay_decision(view)
        elif experiment := try_run_with_progress(
            view, "Reading the log…", lambda _: view.model.decision.to_experiment()
        ):
            self.simulation_requested.emit(experiment)

    def _request_frontier(self, view: DecisionView) -> None:
        self.flush_changes()
        self.frontier_requested.emit(view.model.decision)

    def _export_decision(self, view: DecisionView) -> None:
        if not (directory := dialogs.choose_directory(view, "Export the Decision to a Folder")):
            return
        overwrite_prompt = try_run_with_progress(
            view, "Checking the folder…", lambda _: _get_overwrite_prompt(directory)
        )
        if overwrite_prompt is None or (
            overwrite_prompt and not dialogs.ask_confirmation(view, overwrite_prompt, "Replace")
        ):
            return
        self.flush_changes()
        decision, overwrite = view.model.decision, bool(overwrite_prompt)
        if names := try_run_with_progress(
            view, "Writing…", lambda _: decision.export(directory, overwrite)
        ):
            view.model.message_posted.emit(f"Wrote {len(names)} files to {directory}.", False)

    def close(self) -> None:
        """Record the queued changes, and close the decision."""
        view, self.view = self.view, None
        if view:
            view.run_panel.shut_down()
            view.model.close()
            view.hide()
            view.deleteLater()
