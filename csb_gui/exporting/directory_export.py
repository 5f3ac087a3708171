"""Exporting a set of files to a directory that the user selects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from PySide6.QtWidgets import QWidget

from csb_engine.utils.directory_export import format_overwrite_prompt, write_files_atomically
from csb_engine.utils.formatting import format_count
from csb_engine.utils.progress import ProgressCallback
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import try_run_with_progress

ExportedFiles = Mapping[str, Iterable[bytes]]


def export_to_directory(
    parent: QWidget, title: str, build_files: Callable[[], ExportedFiles]
) -> str:
    """Write the result of ``build_files``. Return a confirmation, or "" if nothing was written."""
    if not (directory := dialogs.choose_directory(parent, title)):
        return ""

    def render_files(_: ProgressCallback) -> tuple[ExportedFiles, str]:
        files = build_files()
        return files, format_overwrite_prompt(directory, files)

    if not (rendered := try_run_with_progress(parent, "Drawing the plot…", render_files)):
        return ""
    files, prompt = rendered
    if prompt and not dialogs.ask_confirmation(parent, prompt, "Replace"):
        return ""

    def write_files(_: ProgressCallback) -> str:
        write_files_atomically(directory, files, overwrite=bool(prompt))
        return f"Wrote {format_count(len(files), 'file')} to {directory}."

    return try_run_with_progress(parent, "Writing…", write_files) or ""
