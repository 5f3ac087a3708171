"""The New, Open, Save and recovery commands, which protect unsaved work."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from PySide6.QtWidgets import QWidget

from csb_engine.api.loading import open_source
from csb_engine.editing.starter_experiment import create_starter_experiment
from csb_engine.model.preset_catalogue import PRESETS
from csb_engine.persistence.session import (
    SESSION_SUFFIX,
    Session,
    load_session,
    save_session,
    trim_history,
)
from csb_engine.utils.atomic_write import compute_file_checksum, has_file_changed, is_read_only
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count, quote_text
from csb_engine.utils.progress import ProgressCallback
from csb_gui.desktop import dialogs, preferences
from csb_gui.desktop.tasks import run_with_progress, try_run_with_progress
from csb_gui.document.document import DocumentOrigin, ExperimentDocument
from csb_gui.running.playback import PlaybackController
from csb_gui.sessions import trash
from csb_gui.sessions.recovery import (
    Autosaver,
    attach_origin,
    iter_orphaned_files,
    read_origin,
    save_backup,
)


def suggest_file_stem(document: ExperimentDocument) -> str:
    """Return a default file name for ``document``, without a suffix."""
    return (
        document.path.stem
        if document.path
        else re.sub(r"\W+", "-", document.display_name.lower())[:60].strip("-") or "experiment"
    )


class SessionCommands:
    def __init__(
        self, window: QWidget, document: ExperimentDocument, playback: PlaybackController
    ) -> None:
        self._window, self._document, self._playback = window, document, playback
        self.autosaver = Autosaver(document, playback)

    def confirm_close(self) -> bool:
        """Offer to save unsaved work. Return False if the user cancels or the save fails."""
        if not self._document.is_modified:
            return True
        question = (
            f"The session “{self._document.display_name}” has unsaved changes or results. Save it?"
        )
        answer = dialogs.ask_question(self._window, question, ["Save", "Don’t Save", "Cancel"])
        if answer == "Don’t Save":
            self._move_session_to_trash()
        return self.save_session() if answer == "Save" else answer != "Cancel"

    def _move_session_to_trash(self) -> None:
        document, name = self._document, self._document.display_name
        session = attach_origin(document.create_session(self._playback.playhead), document.origin)
        # The user chose to discard the session, so a failed backup must not block closing.
        with suppress(InputError, OSError, MemoryError):
            run_with_progress(
                self._window,
                "Closing…",
                lambda _: save_backup(session, trash.create_trash_path(name)),
            )
        trash.purge_and_list_files()

    def new_session(self) -> None:
        if self.confirm_close():
            self._document.open_session(
                Session(create_starter_experiment()), DocumentOrigin(is_preset=True)
            )

    def open_session(self, source: str | Path) -> None:
        """Open ``source``, a preset name or a path.

        If that fails, the current session stays open.
        """
        document, path = self._document, Path(source).absolute()

        def read_session(progress: ProgressCallback) -> tuple[DocumentOrigin, Session]:
            origin = DocumentOrigin(fallback_name=path.stem, is_preset=source in PRESETS)
            if path.suffix.lower() == SESSION_SUFFIX:  # Save never overwrites an experiment file
                origin = DocumentOrigin(path, compute_file_checksum(path))
            return origin, open_source(source, progress)

        origin_and_session = try_run_with_progress(
            self._window, f"Opening {path.name}…", read_session, True
        )
        previous_origin = document.origin
        if origin_and_session is None or not self.confirm_close():
            return
        if document.origin is not previous_origin and document.path == path:
            return  # the current session was just saved to ``path``, so it is already open
        origin, session = origin_and_session
        document.open_session(session, origin)
        if not origin.is_preset:
            preferences.add_recent_file(path)

    def save_session(self) -> bool:
        return (
            self._save_to_path(self._document.path)
            if self._document.path
            else self.save_session_as()
        )

    def save_session_as(self) -> bool:
        name = suggest_file_stem(self._document) + SESSION_SUFFIX
        path = dialogs.choose_file_to_save(
            self._window, "Save Session", name, f"Sessions (*{SESSION_SUFFIX})"
        )
        return path is not None and self._save_to_path(path.absolute())

    def _save_to_path(self, path: Path) -> bool:
        answer = self._confirm_overwrite(path)
        if answer != "Replace":
            return answer == "Save As…" and self.save_session_as()
        session = self._prepare_session(path)
        if session is None:
            return False

        def write_session(_: object) -> str:
            save_session(session, path)
            return compute_file_checksum(path)

        new_fingerprint = try_run_with_progress(self._window, f"Saving {path.name}…", write_session)
        if new_fingerprint is None:
            return False
        self._document.mark_saved(session, path, new_fingerprint)
        preferences.add_recent_file(path)
        return True

    def _prepare_session(self, path: Path) -> Session | None:
        """Return the session trimmed to the size limit, or None if the user declines to trim it."""
        complete = self._document.create_session(self._playback.playhead)
        trimmed = try_run_with_progress(
            self._window, f"Saving {path.name}…", lambda _: trim_history(complete)
        )
        if trimmed is None:
            return None
        session, omitted = trimmed
        question = (
            f"History is too large for one session file. Save without "
            f"{format_count(len(omitted), 'earlier result')}?\n\n"
            + ", ".join(quote_text(entry.name) for entry in omitted)
        )
        return (
            None
            if omitted and not dialogs.ask_confirmation(self._window, question, "Save")
            else session
        )

    def _confirm_overwrite(self, path: Path) -> str:
        """Return "Replace", "Save As…" or "Cancel".

        Ask only if ``path`` is read-only or was changed externally.
        """
        origin = self._document.origin
        if os.path.isfile(path) and is_read_only(path):  # noqa: PTH113, since this never raises
            question = f"{path.name} is read-only. Save your work under another name?"
            return dialogs.ask_question(self._window, question, ["Save As…", "Cancel"])
        if path == origin.path and run_with_progress(
            self._window,
            f"Saving {path.name}…",
            lambda _: has_file_changed(path, origin.fingerprint),
        ):
            question = (
                f"{path.name} has changed since you opened or saved it, perhaps in another "
                "window. Replacing it would lose those changes."
            )
            return dialogs.ask_question(self._window, question, ["Save As…", "Replace", "Cancel"])
        return "Replace"

    def offer_recovery(self) -> bool:
        """Offer each orphaned recovery file until one is restored. Return whether one was."""
        trash.purge_and_list_files()
        return any(
            self._offer_recovery_file(path, modified_time)
            for path, modified_time in iter_orphaned_files()
        )

    def _offer_recovery_file(self, path: Path, modified_time: float) -> bool:
        time_text = trash.format_timestamp(modified_time)
        try:
            session = run_with_progress(
                self._window, "Reading unsaved work…", lambda _: load_session(path)
            )
        except (InputError, MemoryError) as error:
            question = f"The unsaved work from {time_text} cannot be read.\n\n{error}"
            if dialogs.ask_confirmation(self._window, question, "Discard", "Ask Next Time"):
                trash.move_to_trash(path, "Unreadable work")
            return False
        origin = read_origin(session)
        name = origin.get_display_name(session.experiment)
        question = f"“{name}” has unsaved work from {time_text}. Restore it?"
        answer = dialogs.ask_question(
            self._window, question, ["Restore", "Discard", "Ask Next Time"]
        )
        if answer == "Discard":
            trash.move_to_trash(path, name)
        elif answer == "Restore":
            self._document.open_session(session, origin)
            self.autosaver.adopt_recovery_file(path)
        return answer == "Restore"

    def restore_from_trash(self, path: Path) -> None:
        session = try_run_with_progress(
            self._window, "Reading discarded work…", lambda _: load_session(path)
        )
        if session and self.confirm_close():
            self._document.open_session(session, read_origin(session))
