"""The History view: earlier results with their parameters."""

from __future__ import annotations

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from csb_engine.persistence.session import HistoryEntry
from csb_engine.reporting.tables.experiment_tables import build_parameters_table
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.text.result_text import format_run_extent
from csb_engine.simulation.plan import SimulationPlan
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.results.page import ResultsPage
from csb_gui.running.playback import PlaybackController
from csb_gui.widgets.controls import create_button, create_column, create_row, wrap_layout
from csb_gui.widgets.labels import create_label, format_tooltip
from csb_gui.widgets.table import ALIGN_LEFT, TextTableView, apply_table_style

NAME_COLUMN, PINNED_COLUMN, HIDDEN_COLUMN, EXTENT_COLUMN = range(4)
_HEADER_TOOLTIPS = {
    "Result": "Double-click to rename. A result that you name is pinned.",
    "Pinned": "Pinned results are drawn faintly behind later ones, and are kept until removed.",
    "Hidden": "Keep a pinned result without drawing it.",
    "Runs and rounds": "The number of runs and of completed rounds.",
}
_Flag = Qt.ItemFlag


class HistoryPage(ResultsPage):
    min_content_size = QSize(600, 430)

    def __init__(
        self, document: ExperimentDocument, playback: PlaybackController, theme: ThemeManager
    ) -> None:
        super().__init__(document, playback, theme)
        self._entries: tuple[HistoryEntry, ...] = ()
        self._displayed_plan: SimulationPlan | None = None
        self.entry_table = QTableWidget(0, len(_HEADER_TOOLTIPS))
        self.entry_table.setAccessibleName("History")
        apply_table_style(self.entry_table)
        for column_index, (title, tooltip) in enumerate(_HEADER_TOOLTIPS.items()):
            header = QTableWidgetItem(title)
            header.setToolTip(format_tooltip(tooltip))
            header.setTextAlignment(ALIGN_LEFT)
            self.entry_table.setHorizontalHeaderItem(column_index, header)
        self.entry_table.horizontalHeader().setSectionResizeMode(
            QHeaderView.ResizeMode.ResizeToContents
        )
        self.entry_table.horizontalHeader().setSectionResizeMode(
            NAME_COLUMN, QHeaderView.ResizeMode.Stretch
        )
        self.entry_table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.entry_table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.entry_table.itemChanged.connect(self._on_item_changed)
        self.entry_table.currentCellChanged.connect(self._update_details)
        self.buttons = [
            create_button("View", "Display this result in the plots.", self._show_selected_results),
            create_button(
                "Restore Parameters",
                "Set the arms and parameters to those that produced this result.",
                self._restore_parameters,
            ),
            create_button(
                "Rename",
                "Rename this result.",
                lambda: self.entry_table.edit(
                    self.entry_table.model().index(self.entry_table.currentRow(), NAME_COLUMN)
                ),
            ),
            create_button(
                "Remove",
                "Remove this result from the history. This can be undone.",
                self._remove_selected_entry,
            ),
        ]
        for entry_button in self.buttons:
            entry_button.setAutoRaise(False)
        self.options_widget.setLayout(create_row(None, *self.buttons))
        self.note_label = create_label(role="note", word_wrap=True)
        self.parameters_view = TextTableView(
            "Parameters of the result", max_rows=11, stretch_column=1
        )
        self.parameters_view.max_lines_per_row = 30
        self.parameters_view.setWordWrap(True)
        self.summary_view = TextTableView("Summary of the result", max_rows=8, stretch_column=1)
        self.summary_view.setWordWrap(True)
        self.summary_view.set_collapsible_columns(
            "Optimal cost", "Reference cost", "Optimal action", min_stretch_width=170
        )
        self.summary_note = create_label(role="note", word_wrap=True)
        self._details_panel = wrap_layout(
            create_column(self.parameters_view, self.summary_view, self.summary_note)
        )
        layout = create_column(self.note_label, self.entry_table, self._details_panel)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    @property
    def selected_entry(self) -> HistoryEntry | None:
        row_index = self.entry_table.currentRow()
        return self._entries[row_index] if 0 <= row_index < len(self._entries) else None

    def redraw(self) -> None:
        entries, selected_entry = self.document.history.entries[::-1], self.selected_entry
        self.note_label.setText(
            "The latest results, newest first. A session saves all of them."
            if entries
            else "Each result is listed here once its run has finished or been stopped."
        )
        if entries != self._entries or self._displayed_plan is not self.document.displayed_plan:
            has_new_entry = len(entries) > len(self._entries)
            self._entries, self._displayed_plan = entries, self.document.displayed_plan
            self.entry_table.blockSignals(True)
            self.entry_table.setRowCount(len(entries))
            for row_index, entry in enumerate(entries):
                self._populate_row(row_index, entry)
            plans = [entry.results.plan for entry in entries]
            is_selection_listed = (
                selected_entry is not None and selected_entry.results.plan in plans
            )
            row_index = (
                plans.index(selected_entry.results.plan)
                if selected_entry and is_selection_listed and not has_new_entry
                else 0
            )
            self.entry_table.setCurrentCell(row_index, max(0, self.entry_table.currentColumn()))
            self.entry_table.blockSignals(False)
        self._update_details()

    def _populate_row(self, row_index: int, entry: HistoryEntry) -> None:
        extent = format_run_extent(entry.results)
        if entry.results.plan is self._displayed_plan:
            extent += ", displayed"
        items = [QTableWidgetItem(text) for text in (entry.name, "", "", extent)]
        base_flags = _Flag.ItemIsEnabled | _Flag.ItemIsSelectable
        items[EXTENT_COLUMN].setFlags(base_flags)
        for column_index, checked, is_checkable in (
            (PINNED_COLUMN, entry.is_pinned, True),
            (HIDDEN_COLUMN, entry.is_hidden, entry.is_pinned),
        ):
            items[column_index].setFlags(
                base_flags | _Flag.ItemIsUserCheckable if is_checkable else base_flags
            )
            if is_checkable:
                items[column_index].setCheckState(
                    Qt.CheckState.Checked if checked else Qt.CheckState.Unchecked
                )
        for column_index, item in enumerate(items):
            self.entry_table.setItem(row_index, column_index, item)

    def _update_details(self) -> None:
        entry = self.selected_entry
        self._details_panel.setVisible(entry is not None)
        for entry_button in self.buttons:
            entry_button.setEnabled(entry is not None)
        if entry:
            plan, show_true_means = entry.results.plan, self.document.view_state.show_true_means
            self.parameters_view.set_table(
                build_parameters_table(plan, with_costs=True, show_ground_truth=show_true_means)
            )
            table = build_summary_table(entry.results, show_ground_truth=show_true_means)
            self.summary_view.set_table(table, self.get_swatches(plan))
            self.summary_note.setText(table.note)

    def _on_item_changed(self, item: QTableWidgetItem) -> None:
        entry, checked = self._entries[item.row()], item.checkState() == Qt.CheckState.Checked
        update_entry, plan = self.document.update_history_entry, entry.results.plan
        if item.column() == PINNED_COLUMN:
            update_entry("pinning", plan, is_pinned=checked, is_hidden=False)
        elif item.column() == HIDDEN_COLUMN:
            update_entry("hiding", plan, is_hidden=checked)
        elif item.text().strip():
            update_entry("renaming", plan, name=item.text().strip(), is_pinned=True)
        else:
            item.setText(entry.name)

    def _show_selected_results(self) -> None:
        if entry := self.selected_entry:
            self.playback.show_results(entry.results)
            self.document.update_view_state(page="curves")
            self.document.message_posted.emit(f"Displaying {entry.name}.")

    def _restore_parameters(self) -> None:
        if entry := self.selected_entry:
            self.document.apply_edit("parameter restore", entry.results.experiment)
            self.document.message_posted.emit(f"Restored the parameters of {entry.name}.")

    def _remove_selected_entry(self) -> None:
        if (entry := self.selected_entry) and entry in self.document.history.entries:
            self.document.remove_history_entry(entry)
