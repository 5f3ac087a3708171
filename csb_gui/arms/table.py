"""The arm table's view: column widths, selection and keyboard commands."""

from __future__ import annotations

from collections.abc import Iterable

from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractItemDelegate, QSizePolicy, QTableView, QWidget

from csb_engine.reporting.charts.abbreviation import abbreviate_names
from csb_engine.utils.errors import InputError
from csb_gui.arms import clipboard
from csb_gui.arms.delegates import ArmCellDelegate, HistogramDelegate
from csb_gui.arms.model import (
    COST_COLUMN,
    COUNT_COLUMN,
    EDITABLE_COLUMNS,
    GROUND_TRUTH_COLUMNS,
    HEADER_TOOLTIPS,
    HISTOGRAM_COLUMN,
    INTERVAL_COLUMN,
    NAME_COLUMN,
    SD_COLUMN,
    ArmTableModel,
)
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.widgets.labels import watch_font
from csb_gui.widgets.table import apply_table_style

_MIN_WIDTH_SAMPLE_NAME = "Twelve chars"
_CHECKBOX_WIDTH_PX = 30
_MAX_MEASURED_NAMES = 30  # only the longest names, because measuring 1,000 slows typing


class ArmTableView(QTableView):
    table_pasted = Signal(str)  # clipboard text with a header row, to be imported

    def __init__(self, document: ExperimentDocument, theme: ThemeManager) -> None:
        super().__init__()
        self.setAccessibleName("Arms")
        self._document = document
        self.arm_model = ArmTableModel(self, document, theme)
        self.setModel(self.arm_model)
        apply_table_style(self)
        self.cell_delegate = ArmCellDelegate(self, document, self.arm_model)
        self.setItemDelegate(self.cell_delegate)
        self.setItemDelegateForColumn(
            HISTOGRAM_COLUMN, HistogramDelegate(self, self.arm_model, theme)
        )
        header = self.horizontalHeader()
        header.moveSection(INTERVAL_COLUMN, SD_COLUMN)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.setSortingEnabled(True)
        self.setMinimumHeight(150)
        # With no preferred height, the table shrinks to its minimum before the parameters scroll.
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self._content_widths: list[int] = []
        self._shows_true_means = document.view_state.show_true_means
        document.plan_changed.connect(self._refresh)
        document.view_changed.connect(self._update_true_means_visibility)
        header.sortIndicatorChanged.connect(self._refresh)
        document.experiment_changed.connect(self._close_stale_editor)
        watch_font(self, self._refresh)

    def _close_stale_editor(self) -> None:
        """Close the cell editor if another edit, such as an undo or an import, changed the arms."""
        if (
            self.cell_delegate.editor
            and self._document.last_merge_key is not self.cell_delegate.merge_key
        ):
            self.closeEditor(self.cell_delegate.editor, QAbstractItemDelegate.EndEditHint.NoHint)

    def _update_true_means_visibility(self) -> None:
        if self._shows_true_means == self._document.view_state.show_true_means:
            return
        self._shows_true_means = self._document.view_state.show_true_means
        if self.horizontalHeader().sortIndicatorSection() in GROUND_TRUTH_COLUMNS:
            self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)  # the order reveals the means
        self._refresh()

    def _measure_name_width(self, names: Iterable[str]) -> int:
        """Return the column width for ``names`` in bold, so that highlighting never changes it."""
        font = QFont(self.font())
        font.setBold(True)
        measure_text = QFontMetrics(font).horizontalAdvance
        return (
            max(map(measure_text, sorted(names, key=len)[-_MAX_MEASURED_NAMES:]), default=0)
            + _CHECKBOX_WIDTH_PX
        )

    def _refresh(self) -> None:
        font_metrics, model = self.fontMetrics(), self.arm_model
        self._content_widths = [self._measure_name_width(arm.name for arm in model.arms)]
        for column, title in list(enumerate(HEADER_TOOLTIPS))[1:]:
            longest_text = max(
                (model.format_cell(arm, column) for arm in model.arms), key=len, default=""
            )
            texts = (longest_text[:18], "0000") if column == COST_COLUMN else (longest_text[:16],)
            width = max(map(font_metrics.horizontalAdvance, texts))
            sort_arrow_width = 16 if column == self.horizontalHeader().sortIndicatorSection() else 0
            self._content_widths.append(
                max(width, font_metrics.horizontalAdvance(title) + sort_arrow_width) + 12
            )
        if not any(arm.histogram.count for arm in model.arms):
            self._content_widths[COUNT_COLUMN] = 0
        if not model.intervals:
            self._content_widths[INTERVAL_COLUMN] = 0
        if not self._document.view_state.show_true_means:
            for column in GROUND_TRUTH_COLUMNS:
                self._content_widths[column] = 0
        if self.cell_delegate.editor is None:
            self._fit_columns()
        self.viewport().update()

    def _fit_columns(self) -> None:
        """Hide optional columns until the names fit, and elide names only if that is not enough."""
        widths = list(self._content_widths)
        spare_width = self.viewport().width() - sum(widths[column] for column in EDITABLE_COLUMNS)
        for collapsible_column in (INTERVAL_COLUMN, HISTOGRAM_COLUMN, COUNT_COLUMN, SD_COLUMN):
            if widths[collapsible_column] > spare_width:
                widths[collapsible_column] = 0
            spare_width -= widths[collapsible_column]
        min_name_width = self._measure_name_width([_MIN_WIDTH_SAMPLE_NAME])
        widths[NAME_COLUMN] = max(
            min(min_name_width, widths[NAME_COLUMN]), widths[NAME_COLUMN] + spare_width
        )
        self._elide_names(widths[NAME_COLUMN])
        for column, width in enumerate(widths):
            self.setColumnHidden(column, not width)
            if width:
                self.setColumnWidth(column, width)

    def _elide_names(self, available_width: int) -> None:
        names = texts = tuple(arm.name for arm in self.arm_model.arms)
        max_chars = max(map(len, names), default=0)
        while (
            max_chars > len(_MIN_WIDTH_SAMPLE_NAME)
            and (width := self._measure_name_width(texts)) > available_width
        ):
            max_chars = max(
                len(_MIN_WIDTH_SAMPLE_NAME),
                min(max_chars - 1, max_chars * available_width // width),
            )
            texts = abbreviate_names(names, max_chars)
        self.arm_model.elided_names = dict(zip(names, texts, strict=True))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()
        if self.cell_delegate.editor:
            self.scrollTo(self.currentIndex())

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        self._fit_columns()

    def sort_by_current_column(self) -> None:
        """Sort by the current column in ascending order, or descending if already ascending."""
        header, index = self.horizontalHeader(), self.currentIndex()
        ascending, descending = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
        arm_index, column = self.arm_model.arm_indices[index.row()], index.column()
        is_ascending = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (
            column,
            ascending,
        )
        self.sortByColumn(column, descending if is_ascending else ascending)
        self.select_arm(arm_index, column)

    def get_selected_arm_indices(self) -> list[int]:
        """Return the experiment index of each arm with a selected cell, even a hidden one."""
        return [
            self.arm_model.arm_indices[row]
            for row in sorted({index.row() for index in self.selectionModel().selectedIndexes()})
        ]

    def select_arm(self, arm_index: int, column: int = NAME_COLUMN) -> None:
        index = self.arm_model.index(self.arm_model.arm_indices.index(arm_index), column)
        self.selectionModel().setCurrentIndex(
            index, QItemSelectionModel.SelectionFlag.ClearAndSelect
        )
        self.doItemsLayout()  # scrollTo cannot reach a new row until it is laid out
        self.scrollTo(index)
        self.setFocus()

    def _get_selected_cells(self) -> list[clipboard.CellPosition]:
        return [(index.row(), index.column()) for index in self.selectedIndexes()]

    def copy_cells(self) -> None:
        if cells := [cell for cell in self._get_selected_cells() if cell[1] < HISTOGRAM_COLUMN]:
            QGuiApplication.clipboard().setText(clipboard.format_cells(self.arm_model, cells))

    def paste_cells(self) -> None:
        text = QGuiApplication.clipboard().text()
        rows = clipboard.parse_rows(text)
        if clipboard.is_table_with_header(rows, self.currentIndex().column()):
            self.table_pasted.emit(text)
        elif rows:
            self._fill_cells(rows, "paste")

    def _fill_cells(self, rows: list[list[str]], undo_text: str) -> None:
        """Paste ``rows`` at the selection as one edit. If any cell is invalid, change nothing."""
        model, post_message = self.arm_model, self._document.message_posted.emit
        if not (selected_cells := self._get_selected_cells()):
            post_message("Select the cell to paste into first.")
            return
        try:
            cell_texts = clipboard.map_rows_to_cells(rows, selected_cells, len(model.arms))
            arms = clipboard.apply_cell_texts(model, cell_texts)
        except InputError as error:
            post_message(f"{error} Nothing was changed.")
            return
        model.commit_arms(undo_text, arms)
        if any(column not in EDITABLE_COLUMNS for _, column in cell_texts):
            post_message("Only names, costs and means are editable; other columns were skipped.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_cells()
        elif event.matches(QKeySequence.StandardKey.Paste):
            self.paste_cells()
        elif (
            event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)
            and self.currentIndex().column() == COST_COLUMN
        ):
            self._fill_cells([[""]], "clearing of costs")
        elif (
            event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
            and self.cell_delegate.editor is None
        ):
            if self.currentIndex().column() in EDITABLE_COLUMNS:
                self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)
