"""Creating and loading user policy files, and polling them for changes."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from csb_engine.editing.experiment_edits import with_policy_included
from csb_engine.policies.user.loader import (
    POLICY_SUFFIX,
    PolicyFile,
    create_policy_file,
    load_policy_file,
)
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import try_run_with_progress
from csb_gui.document.document import ExperimentDocument

_FILE_FILTER = f"Python files (*{POLICY_SUFFIX})"
_AUTO_RUN_HINT = "With Auto-run on, each save redraws the curves."
# The files are polled, because a file system watcher loses a file that an editor replaces.
_POLL_INTERVAL_MS = 200


class PolicyCommands:
    def __init__(self, window: QWidget, document: ExperimentDocument) -> None:
        self._window, self._document = window, document
        self._poll_timer = QTimer(window, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(document.reload_changed_policies)

    def new_policy(self) -> None:
        path = dialogs.choose_file_to_save(
            self._window, "New Policy", f"my_policy{POLICY_SUFFIX}", _FILE_FILTER
        )
        if path and (
            policy_file := try_run_with_progress(
                self._window, "Compiling…", lambda _: create_policy_file(path)
            )
        ):
            self._add_to_experiment(
                policy_file, f"Edit {policy_file.source.path} in any editor. {_AUTO_RUN_HINT}"
            )

    def choose_and_load(self) -> None:
        if path := dialogs.choose_file_to_open(self._window, "Load Policy", _FILE_FILTER):
            self._load_policy(path)

    def confirm_and_load(self, path: Path) -> None:
        """Load ``path`` after confirmation: opening or dropping a file alone must not run code."""
        question = f"{path.name} is a program. Loading it as a policy runs it. Load it?"
        if dialogs.ask_confirmation(self._window, question, "Load"):
            self._load_policy(path)

    def _load_policy(self, path: Path) -> None:
        if policy_file := try_run_with_progress(
            self._window, f"Compiling {path.name}…", lambda _: load_policy_file(path)
        ):
            self._add_to_experiment(
                policy_file, policy_file.warning or f"Loaded {path.name}. {_AUTO_RUN_HINT}"
            )

    def _add_to_experiment(self, policy_file: PolicyFile, message: str) -> None:
        document = self._document
        updated_experiment = with_policy_included(document.experiment, policy_file.name)
        if updated_experiment == document.experiment:
            document.rebuild_plan()
        else:
            document.apply_edit("new setting", updated_experiment)
        document.message_posted.emit(message)
        self._poll_timer.start()

    def close(self) -> None:
        self._poll_timer.stop()
