"""A read-only view of a ``TextTable``, which can be copied to the clipboard."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    Qt,
)
from PySide6.QtGui import QAction, QGuiApplication, QIcon, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from csb_engine.reporting.tables.text_table import TextTable
from csb_gui.widgets.labels import format_tooltip, watch_font

ModelIndex = QModelIndex | QPersistentModelIndex
_MIN_STRETCH_WIDTH_PX = 110
ROOT_INDEX = QModelIndex()
Role = Qt.ItemDataRole
ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# Plain integers, because Qt queries many roles per cell and comparing enums is slow.
(
    DISPLAY_ROLE,
    EDIT_ROLE,
    TOOLTIP_ROLE,
    ALIGNMENT_ROLE,
    DECORATION_ROLE,
    CHECK_STATE_ROLE,
    FONT_ROLE,
    BACKGROUND_ROLE,
    FOREGROUND_ROLE,
) = (
    role.value
    for role in (
        Role.DisplayRole,
        Role.EditRole,
        Role.ToolTipRole,
        Role.TextAlignmentRole,
        Role.DecorationRole,
        Role.CheckStateRole,
        Role.FontRole,
        Role.BackgroundRole,
        Role.ForegroundRole,
    )
)


def apply_table_style(view: QTableView) -> None:
    """Apply the style that all tables share to ``view``."""
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    view.setTabKeyNavigation(False)
    view.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    view.horizontalHeader().setHighlightSections(False)
    view.horizontalHeader().setMinimumSectionSize(20)
    vertical_header = view.verticalHeader()
    vertical_header.hide()
    vertical_header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    vertical_header.setMinimumSectionSize(10)
    watch_font(view, lambda: vertical_header.setDefaultSectionSize(view.fontMetrics().height() + 5))


class _TextTableModel(QAbstractTableModel):
    table = TextTable((), ())
    icons: tuple[QIcon, ...] = ()

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.table.columns)

    def data(self, index: ModelIndex, role: int = DISPLAY_ROLE) -> Any:
        if role in (DISPLAY_ROLE, TOOLTIP_ROLE):
            text = self.table.rows[index.row()][index.column()]
            return text if role == DISPLAY_ROLE else format_tooltip(text)
        if role == ALIGNMENT_ROLE:
            return ALIGN_RIGHT if self.table.columns[index.column()].is_numeric else ALIGN_LEFT
        if role == DECORATION_ROLE and self.icons and index.column() == 0:
            return self.icons[index.row()]
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.columns):
            return None
        column = self.table.columns[section]
        return {
            DISPLAY_ROLE: column.title,
            TOOLTIP_ROLE: format_tooltip(column.tooltip),
            ALIGNMENT_ROLE: ALIGN_RIGHT if column.is_numeric else ALIGN_LEFT,
        }.get(role)


class TextTableView(QTableView):
    """A table whose height fits up to ``max_rows`` rows.

    ``stretch_column`` gets the spare width.
    """

    max_lines_per_row = 4

    def __init__(
        self, accessible_name: str, max_rows: int | None = None, stretch_column: int = 0
    ) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self._model = _TextTableModel(self)
        self._max_rows = max_rows
        self._stretch_column = stretch_column
        self._content_widths: list[int] = []
        self._min_stretch_width = _MIN_STRETCH_WIDTH_PX
        self._collapsible_titles: tuple[str, ...] = ()
        self.setModel(self._model)
        apply_table_style(self)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        copy_action = QAction(
            "Copy Table", self, shortcut=QKeySequence(QKeySequence.StandardKey.Copy)
        )
        copy_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        copy_action.triggered.connect(self.copy_to_clipboard)
        self.addAction(copy_action)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._measure_columns()

    @property
    def table(self) -> TextTable:
        return self._model.table

    def set_collapsible_columns(
        self, *titles: str, min_stretch_width: int = _MIN_STRETCH_WIDTH_PX
    ) -> None:
        """Set the columns to hide, in order, to give the stretch column ``min_stretch_width``."""
        self._min_stretch_width, self._collapsible_titles = min_stretch_width, titles

    def set_max_rows(self, max_rows: int) -> None:
        if max_rows != self._max_rows:
            self._max_rows = max_rows
            self._fit_to_viewport()

    def copy_to_clipboard(self) -> None:
        QGuiApplication.clipboard().setText(self.table.format_tsv())

    def set_table(self, table: TextTable, icons: tuple[QIcon, ...] = ()) -> None:
        model = self._model
        if table == model.table and icons == model.icons:
            return
        if table.columns == model.table.columns and len(table.rows) == len(model.table.rows):
            model.table, model.icons = table, icons
            self.viewport().update()
        else:
            model.beginResetModel()
            model.table, model.icons = table, icons
            model.endResetModel()
        self._measure_columns()

    def _measure_columns(self) -> None:
        font_metrics, table = self.fontMetrics(), self.table
        self._content_widths = [
            12 + max(map(font_metrics.horizontalAdvance, sorted(cells, key=len)[-3:]))
            for cells in zip((c.title for c in table.columns), *table.rows, strict=True)
        ]
        if self._model.icons:
            self._content_widths[0] += 22
        self._fit_to_viewport()

    def _fit_to_viewport(self) -> None:
        widths = list(self._content_widths)
        titles = [column.title for column in self.table.columns[: len(widths)]]
        for collapsible_title in self._collapsible_titles if widths else ():
            shrinkable_width = max(0, widths[self._stretch_column] - self._min_stretch_width)
            if sum(widths) - shrinkable_width > self.viewport().width():
                widths = [
                    0 if title == collapsible_title else column_width
                    for title, column_width in zip(titles, widths, strict=False)
                ]
        for column_index, width in enumerate(widths):
            self.setColumnHidden(column_index, not width)
        if self._stretch_column < len(widths) and widths[self._stretch_column]:
            spare_width = self.viewport().width() - sum(widths)
            widths[self._stretch_column] = max(
                min(widths[self._stretch_column], self._min_stretch_width),
                widths[self._stretch_column] + spare_width,
            )
        for column_index, width in enumerate(widths):
            if width:
                self.setColumnWidth(column_index, width)
        if self._max_rows:
            row_count = min(self._max_rows, max(1, len(self.table.rows)))
            needs_scrollbar = sum(widths) > self.viewport().width()
            scrollbar_height = (
                self.horizontalScrollBar().sizeHint().height() if needs_scrollbar else 0
            )
            header_height = self.horizontalHeader().sizeHint().height()
            heights = [
                self._fit_row_height(row) for row in range(max(row_count, len(self.table.rows)))
            ]
            max_height = (self._max_rows + 2) * self.verticalHeader().defaultSectionSize()
            self.setFixedHeight(
                header_height + min(sum(heights[:row_count]), max_height) + scrollbar_height + 4
            )

    def _fit_row_height(self, row: int) -> int:
        """Return the height of ``row``.

        With word wrap, first resize it to at most ``max_lines_per_row``.
        """
        height = self.verticalHeader().defaultSectionSize()
        if self.wordWrap() and row < len(self.table.rows):
            font_metrics, text = self.fontMetrics(), self.table.rows[row][self._stretch_column]
            text_rect = QRect(0, 0, self.columnWidth(self._stretch_column) - 8, 0)
            text_height = font_metrics.boundingRect(
                text_rect, Qt.TextFlag.TextWordWrap.value, text
            ).height()
            if not self.isColumnHidden(self._stretch_column):
                height += min(
                    max(0, text_height - font_metrics.height()),
                    (self.max_lines_per_row - 1) * font_metrics.lineSpacing(),
                )
            self.setRowHeight(row, height)
        return height

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_to_viewport()
