"""The dialog that replays a decision in the background, and fills in as the seeds finish."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from threading import Event

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QProgressBar, QWidget

from csb_engine.decisions.replay.matrix import ResultMatrix
from csb_engine.decisions.replay.runs import (
    DEFAULT_SEED_COUNT,
    ReplayResults,
    ReplayRun,
    replay_seed,
)
from csb_engine.reporting.charts.decision_replay_chart import build_replay_chart
from csb_engine.reporting.tables.decision_replay_table import build_verdicts_table
from csb_engine.reporting.text.decision_replay_text import format_headline, format_notes
from csb_gui.desktop.tasks import BackgroundTaskRunner, TaskCancelledError
from csb_gui.desktop.theme import ThemeManager
from csb_gui.exporting.directory_export import export_to_directory
from csb_gui.plots.card import ChartCard
from csb_gui.widgets.controls import create_column, create_row
from csb_gui.widgets.labels import create_label
from csb_gui.widgets.table import TextTableView

_SIZE_PX = 860, 620
_MAX_VERDICT_ROWS = 4


class ReplayDialog(QDialog):
    """Runs one seed at a time. ``results`` holds those that have finished."""

    def __init__(
        self, parent: QWidget, theme: ThemeManager, name: str, matrix: ResultMatrix
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Replay of {name}")
        self.results, self._seed_count = ReplayResults(matrix), 0
        self._task_runner, self._cancellation = BackgroundTaskRunner(self), Event()
        self.headline_label = create_label("", "heading", word_wrap=True)
        self.notes_label = create_label("", "note", word_wrap=True)
        self.message_label = create_label("", "note", word_wrap=True)
        self.cards = (ChartCard(theme, show_legend=True),)
        self.verdicts_view = TextTableView("Verdicts", _MAX_VERDICT_ROWS, stretch_column=0)
        self.progress_bar = QProgressBar(textVisible=False)
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close, self)
        self.run_button, self.export_button = (
            button_box.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
            for text in ("", "&Export…")
        )
        self.run_button.clicked.connect(self._toggle_running)
        self.export_button.clicked.connect(self._export_results)
        button_box.rejected.connect(self.reject)
        layout = create_column(
            self.headline_label,
            *self.cards,
            self.verdicts_view,
            self.notes_label,
            self.message_label,
            create_row(self.progress_bar, button_box, spacing=14),
            spacing=8,
        )
        layout.setStretch(1, 1)
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        self.resize(*_SIZE_PX)
        self._toggle_running()

    @property
    def is_running(self) -> bool:
        return len(self.results.runs) < self._seed_count

    def _toggle_running(self) -> None:
        self._cancellation.set()
        self._task_runner.cancel()
        self._cancellation = Event()
        self._seed_count = len(self.results.runs) + (0 if self.is_running else DEFAULT_SEED_COUNT)
        self._start_next_seed()

    def _start_next_seed(self) -> None:
        # First, since drawing is slow while another thread holds the interpreter lock.
        self._refresh()
        results, cancellation = self.results, self._cancellation

        def check_cancelled(_: float) -> None:
            if cancellation.is_set():
                raise TaskCancelledError

        if self.is_running:
            self._task_runner.submit(
                lambda: replay_seed(results.matrix, len(results.runs), check_cancelled),
                self._add_run,
            )

    def _add_run(self, run: ReplayRun) -> None:
        self.results = replace(self.results, runs=(*self.results.runs, run))
        self._start_next_seed()

    def _refresh(self) -> None:
        results = self.results
        placeholder = "Replaying the first seed…" if self.is_running else "No seed has finished."
        self.headline_label.setText(format_headline(results) if results.runs else placeholder)
        self.notes_label.setText(" ".join(format_notes(results)))
        self.message_label.hide()
        self.cards[0].set_chart(build_replay_chart(results, self._seed_count))
        self.verdicts_view.set_table(build_verdicts_table(results))
        self.progress_bar.setRange(0, self._seed_count or DEFAULT_SEED_COUNT)
        self.progress_bar.setValue(len(results.runs))
        self.run_button.setText("&Stop" if self.is_running else f"{DEFAULT_SEED_COUNT} &More Seeds")
        self.export_button.setEnabled(bool(results.runs) and not self.is_running)

    def _export_results(self) -> None:
        def build_files() -> dict[str, Iterable[bytes]]:
            from csb_engine.reporting.exports.decision_replay_export import build_replay_files

            return build_replay_files(self.results, "png")

        if message := export_to_directory(self, "Export the Replay to a Folder", build_files):
            self.message_label.setText(message)
            self.message_label.show()

    def done(self, result: int) -> None:
        self._cancellation.set()
        self._task_runner.close()
        super().done(result)
