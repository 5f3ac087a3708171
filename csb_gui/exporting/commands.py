"""Commands that export CSV files, figures, tables, the report and the arm table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from csb_engine.reporting.charts.model import Chart
from csb_engine.reporting.exports.arm_export import export_arms
from csb_engine.reporting.exports.report_writer import render_report_with_checksum
from csb_engine.reporting.figures.figure_options import FigureOptions
from csb_engine.reporting.figures.page_size import PageSize
from csb_engine.reporting.tables.markup import MARKUP_FORMATS, MARKUP_SUFFIXES
from csb_engine.reporting.text.labels import list_baselines
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.directory_export import MANIFEST_FILENAME, OutputExistsError
from csb_engine.utils.formatting import format_truncated_list
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import try_run_with_progress
from csb_gui.document.document import ExperimentDocument
from csb_gui.exporting.figure_dialog import FigureExportDialog, render_charts
from csb_gui.exporting.table_dialog import TableExportDialog
from csb_gui.sessions.commands import suggest_file_stem


def _export_to_directory(results: SimulationResults, directory: Path, overwrite: bool) -> list[str]:
    # Deferred, because pandas is slow to import.
    from csb_engine.reporting.exports.results_export import export_results

    return export_results(results, directory, overwrite=overwrite)


def _build_overwrite_prompt(results: SimulationResults, directory: Path) -> str:
    """Return a question naming what an export would replace in ``directory``, or "" if nothing."""
    from csb_engine.reporting.exports.results_export import DATA_FILENAMES, check_export

    try:
        replaced_names = {*check_export(results, directory)} - {MANIFEST_FILENAME}
    except OutputExistsError as error:
        return f"{error} Replace them, and any earlier export there?"
    other_names = sorted(
        name for name in replaced_names if name.replace("-excel", "") not in DATA_FILENAMES
    )
    removal_note = (
        f" That also removes {format_truncated_list(other_names)}." if other_names else ""
    )
    return (
        f"{directory} contains an earlier export. Replace it?{removal_note}"
        if replaced_names
        else ""
    )


class ExportCommands:
    """The export commands. Results are exported with their own parameters, not later edits."""

    def __init__(self, window: QWidget, document: ExperimentDocument) -> None:
        self._window, self._document = window, document
        # Retained between exports, because a paper's figures share their options.
        self._figure_options = FigureOptions()
        document.opened.connect(self._reset_figure_options)

    def _reset_figure_options(self) -> None:
        self._figure_options = FigureOptions()

    def _get_baseline_index(self, results: SimulationResults) -> int:
        baseline_index = self._document.view_state.baseline_index
        return baseline_index if baseline_index in list_baselines(results.plan) else 0

    def _post_export_message(self, description: str, destination: Path) -> None:
        message = f"Wrote {description} to {destination}."
        if self._document.has_stale_results:
            message += " The export describes the displayed results, not your later edits."
        self._document.message_posted.emit(message)

    def _write_file(
        self, description: str, path: Path, render_content: Callable[[], bytes]
    ) -> None:
        def write_file(_: object) -> bool:
            content = render_content()
            with write_atomically(path) as stream:
                stream.write(content)
            return True

        if try_run_with_progress(self._window, f"Writing {path.name}…", write_file):
            self._post_export_message(description, path)

    def export_csv_files(self) -> None:
        directory = dialogs.choose_directory(self._window, "Export the CSV Files to a Folder")
        results = self._document.exported_results
        if not (directory and results):
            return
        overwrite_prompt = try_run_with_progress(
            self._window,
            "Checking the folder…",
            lambda _: _build_overwrite_prompt(results, directory),
        )
        if overwrite_prompt is None or (
            overwrite_prompt
            and not dialogs.ask_confirmation(self._window, overwrite_prompt, "Replace")
        ):
            return
        if names := try_run_with_progress(
            self._window,
            "Writing…",
            lambda _: _export_to_directory(results, directory, bool(overwrite_prompt)),
        ):
            self._post_export_message(f"{len(names)} files", directory)

    def export_report(self) -> None:
        name = f"{suggest_file_stem(self._document)}.html"
        path = dialogs.choose_file_to_save(
            self._window, "Export the Report", name, "Web pages (*.html)"
        )
        if path and (results := self._document.exported_results):
            baseline_index = self._get_baseline_index(results)
            self._write_file(
                "the report", path, lambda: render_report_with_checksum(results, baseline_index)
            )

    def _filter_drawable_charts(self, charts: list[Chart]) -> list[Chart]:
        """Return the ``charts`` that are not placeholders, and post a message if there are none."""
        if not (drawable_charts := [chart for chart in charts if not chart.placeholder_text]):
            self._document.message_posted.emit(
                f"There is nothing to draw. {charts[0].placeholder_text}"
            )
        return drawable_charts

    def export_figure(self, charts: list[Chart]) -> None:
        if not (charts := self._filter_drawable_charts(charts)):
            return
        dialog = FigureExportDialog(self._window, charts, self._figure_options)
        accepted, self._figure_options = dialog.exec(), dialog.figure_options
        if accepted:
            selected_charts, file_format, page_size = (
                dialog.charts,
                dialog.format_combo.value,
                dialog.page_size,
            )
            page_name = self._document.view_state.page.replace("history", "curves")
            name = selected_charts[0].key if len(selected_charts) == 1 else page_name
            file_filter = f"{file_format.upper()} (*.{file_format})"
            if path := dialogs.choose_file_to_save(
                self._window, "Export Figure", f"{name or 'figure'}.{file_format}", file_filter
            ):
                self._write_file(
                    "the figure",
                    path,
                    lambda: render_charts(selected_charts, file_format, page_size),
                )
        dialog.deleteLater()

    def export_table(self) -> None:
        if not (results := self._document.exported_results):
            return
        dialog = TableExportDialog(
            self._window, results, self._get_baseline_index(results), self._figure_options.labels
        )
        accepted = dialog.exec()
        self._figure_options = replace(self._figure_options, labels=dialog.label_editor.labels)
        if accepted:
            text, markup = dialog.markup_text, dialog.format_combo.value
            name = f"{dialog.table_combo.value}.{MARKUP_SUFFIXES[markup]}"
            file_filter = f"{MARKUP_FORMATS[markup]} (*.{MARKUP_SUFFIXES[markup]})"
            if path := dialogs.choose_file_to_save(self._window, "Export Table", name, file_filter):
                self._write_file("the table", path, text.encode)
        dialog.deleteLater()

    def copy_figure(self, charts: list[Chart]) -> None:
        if not (charts := self._filter_drawable_charts(charts)):
            return
        page_size = replace(PageSize.from_charts(charts), dpi=250)
        if image := try_run_with_progress(
            self._window, "Rendering…", lambda _: render_charts(charts, "png", page_size)
        ):
            QGuiApplication.clipboard().setImage(QImage.fromData(image))
            self._document.message_posted.emit("Copied the figure.")

    def export_arms(self) -> None:
        arms, file_filter = self._document.experiment.arms, "CSV (*.csv);;Excel workbooks (*.xlsx)"
        path = dialogs.choose_file_to_save(self._window, "Export Arms", "arms.csv", file_filter)

        def write_file(_: object) -> bool:
            export_arms(arms, path or "")
            return True

        if path and try_run_with_progress(self._window, f"Writing {path.name}…", write_file):
            self._document.message_posted.emit(f"Wrote the arms to {path}.")
