"""The dialog that selects a table and its markup format, with a preview."""

from __future__ import annotations

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QPlainTextEdit, QWidget

from csb_engine.reporting.tables.comparison_tables import (
    EXPORT_TABLE_NAMES,
    build_export_table,
    relabel_table,
)
from csb_engine.reporting.tables.markup import MARKUP_FORMATS, format_table
from csb_engine.reporting.tables.text_table import TextTable
from csb_engine.reporting.text.labels import LabelOverrides, list_baselines, list_renameable_labels
from csb_engine.simulation.results import SimulationResults
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.exporting.label_editor import LabelEditor
from csb_gui.widgets.controls import ValueComboBox, create_column, create_dialog_buttons, create_row
from csb_gui.widgets.labels import create_label


class TableExportDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        results: SimulationResults,
        baseline_index: int,
        labels: LabelOverrides,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export Table")
        self._results, self._task_runner = results, BackgroundTaskRunner(self)
        self._table = TextTable((), ())
        self.table_combo = ValueComboBox(
            "Table",
            "The table to export. Regrets fits one column of a paper.",
            self._start_table_build,
        )
        self.table_combo.set_options({name: name.capitalize() for name in EXPORT_TABLE_NAMES}, None)
        self.format_combo = ValueComboBox(
            "Format", "LaTeX needs the booktabs package.", lambda _: self._update_preview()
        )
        self.format_combo.set_options(MARKUP_FORMATS, None)
        self.baseline_combo = ValueComboBox(
            "Baseline",
            "The setting that the others are compared with.",
            self._start_table_build,
            18,
        )
        self.baseline_combo.set_options(list_baselines(results.plan), baseline_index)
        self.label_editor = LabelEditor(labels, self._update_preview)
        self.preview_edit = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.preview_edit.setAccessibleName("Preview")
        self.preview_edit.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.preview_edit.setMinimumSize(560, 420)
        form = QFormLayout()
        for widget in (self.table_combo, self.format_combo, self.baseline_combo):
            form.addRow(widget.accessibleName(), widget)
        button_box, self.accept_button = create_dialog_buttons(self, "Export…")
        self.copy_button = button_box.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.clicked.connect(self._copy_to_clipboard)
        side_column = create_column(
            form, create_label("Labels", role="heading"), self.label_editor, button_box, spacing=8
        )
        layout = create_row(self.preview_edit, side_column, spacing=14)
        layout.setStretch(0, 1)
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        self.table_combo.setFocus()
        self._start_table_build(None)

    @property
    def markup_text(self) -> str:
        return format_table(
            relabel_table(self._table, self.label_editor.labels), self.format_combo.value
        )

    def _start_table_build(self, _: object) -> None:
        name, baseline_index = self.table_combo.value, self.baseline_combo.value
        self._set_buttons_enabled(False)
        self._task_runner.submit(
            lambda: build_export_table(self._results, name, baseline_index), self._on_table_built
        )

    def _on_table_built(self, table: TextTable) -> None:
        self._table = table
        labels = [
            resolved_setting.label for resolved_setting in self._results.plan.resolved_settings
        ]
        self.label_editor.set_original_labels(
            list_renameable_labels([*labels, *table.get_rows_with_header()[0]])
        )
        self._set_buttons_enabled(True)
        self._update_preview()

    def _set_buttons_enabled(self, enabled: bool) -> None:
        self.accept_button.setEnabled(enabled)
        self.copy_button.setEnabled(enabled)

    def _update_preview(self) -> None:
        self.preview_edit.setPlainText(self.markup_text)
        self.copy_button.setText("Copy")

    def _copy_to_clipboard(self) -> None:
        QGuiApplication.clipboard().setText(self.markup_text)
        self.copy_button.setText("Copied")

    def done(self, result: int) -> None:
        self._task_runner.close()
        super().done(result)
