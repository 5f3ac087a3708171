"""The list of settings, with one row per sweep."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QGridLayout, QWidget

from csb_engine.model.experiment import Sweep
from csb_engine.policies.registry import POLICIES
from csb_engine.utils import limits
from csb_engine.utils.formatting import format_count
from csb_gui.document.document import ExperimentDocument
from csb_gui.parameters.sweep_row import SweepColumn, SweepRow, build_sweep_columns
from csb_gui.widgets.controls import create_button, create_column, create_row
from csb_gui.widgets.labels import create_label


def _delete_widgets(widgets: list[QWidget]) -> None:
    for widget in widgets:
        widget.hide()
        widget.deleteLater()


class SettingsList(QWidget):
    def __init__(self, document: ExperimentDocument) -> None:
        super().__init__()
        self._document = document
        self.rows: list[SweepRow] = []
        self._last_refresh_key: object = None
        self._grid = QGridLayout()
        self._grid.setSpacing(3)
        self._columns: dict[str, SweepColumn] = {}
        self._header_labels: list[QWidget] = []
        self._count_label = create_label(role="note")
        self.add_button = create_button("Add", "Add a setting to compare.", self._add_sweep, "add")
        self.setLayout(
            create_column(
                create_row(
                    create_label("Settings", "heading"), self._count_label, None, self.add_button
                ),
                self._grid,
                spacing=1,
            )
        )
        document.plan_changed.connect(self._refresh)
        self._refresh()

    def _rebuild_header(self, columns: dict[str, SweepColumn]) -> None:
        _delete_widgets(self._header_labels)
        titles = ["Policy", *(column.heading for column in columns.values())]
        self._columns, self._header_labels = (
            columns,
            [create_label(title, "note", word_wrap=True) for title in titles],
        )
        for column_index in range(self._grid.columnCount()):
            self._grid.setColumnStretch(column_index, 0)
        for column_index, heading in enumerate(self._header_labels):
            heading.setContentsMargins(0, 0, 3, 0)
            self._grid.addWidget(heading, 0, column_index)
        for column_index, sweep_column in enumerate(columns.values(), 1):
            self._grid.setColumnStretch(column_index, sweep_column.stretch)

    def _add_sweep(self) -> None:
        experiment = self._document.experiment
        new_sweep = Sweep(horizon=experiment.sweeps[-1].horizon if experiment.sweeps else ())
        self._document.apply_edit(
            "new setting", replace(experiment, sweeps=(*experiment.sweeps, new_sweep))
        )

    def _refresh(self) -> None:
        experiment, plan, error = (
            self._document.experiment,
            self._document.plan,
            self._document.plan_error,
        )
        self._count_label.setText(
            format_count(len(plan.resolved_settings), "curve") if plan else ""
        )
        refresh_key = (
            [*POLICIES.values()],
            experiment.sweeps,
            experiment.threshold,
            error and (error.field, str(error)),
        )
        if refresh_key == self._last_refresh_key:
            return
        self._last_refresh_key, row_count = (
            refresh_key,
            min(len(experiment.sweeps), limits.MAX_SETTINGS),
        )
        self.add_button.setEnabled(row_count < limits.MAX_SETTINGS)
        columns = build_sweep_columns(experiment)
        while len(self.rows) > (row_count if columns == self._columns else 0):
            removed_row = self.rows.pop()
            for field in removed_row.fields.values():
                field.revert_text()
            _delete_widgets(removed_row.widgets)
        if columns != self._columns:
            self._rebuild_header(columns)
        while len(self.rows) < row_count:
            previous_widget: QWidget = self.rows[-1].remove_button if self.rows else self.add_button
            self.rows.append(SweepRow(self._document, len(self.rows), columns))
            for column_index, widget in enumerate(self.rows[-1].widgets):
                self._grid.addWidget(widget, len(self.rows), column_index)
                QWidget.setTabOrder(previous_widget, widget)
                previous_widget = widget
        for sweep_row in self.rows:
            sweep_row.refresh()
