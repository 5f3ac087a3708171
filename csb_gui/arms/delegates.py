"""Item delegates of the arm table: the cell editor and the histogram."""

from __future__ import annotations

from functools import lru_cache

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from csb_engine.model.arms import Histogram, compute_reward_range
from csb_engine.reporting.charts.sparkline import compute_bar_heights
from csb_engine.utils import limits
from csb_gui.arms.model import EDITABLE_COLUMNS, NAME_COLUMN, ArmTableModel, format_exact_cell
from csb_gui.desktop.theme import ThemeManager, apply_opacity
from csb_gui.document.document import ExperimentDocument
from csb_gui.widgets.table import ALIGN_LEFT, ALIGN_RIGHT, ModelIndex
from csb_gui.widgets.value_edit import ValueEdit

_ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
_get_cached_bar_heights = lru_cache(limits.MAX_ARM_COUNT)(compute_bar_heights)


class ArmCellDelegate(QStyledItemDelegate):
    """A cell editor that applies each keystroke, to update the optimum. Escape reverts all."""

    def __init__(self, parent: QObject, document: ExperimentDocument, model: ArmTableModel) -> None:
        super().__init__(parent)
        self._document, self._model = document, model
        self.editor: ValueEdit | None = None
        self.merge_key = object()

    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: ModelIndex
    ) -> QWidget:
        model, column, arm_index = self._model, index.column(), self._model.arm_indices[index.row()]
        original_arms, self.merge_key = model.arms, object()
        undo_text = f"change of a {EDITABLE_COLUMNS[column]}"

        def apply_text(text: str, _: object) -> None:
            # Start from original_arms, so that a partly typed mean does not tilt the histogram.
            model.commit_arms(
                undo_text,
                model.apply_cell_text(original_arms, arm_index, column, text),
                self.merge_key,
            )

        editor = self.editor = ValueEdit(
            EDITABLE_COLUMNS[column].capitalize(), "", apply_text, parent=parent
        )
        editor.setAlignment(ALIGN_LEFT if column == NAME_COLUMN else ALIGN_RIGHT)
        editor.set_stored_text(format_exact_cell(original_arms[arm_index], column))
        editor.error_changed.connect(lambda text: self._document.set_input_error(self, text))
        editor.input_rejected.connect(lambda _: self._document.revert_edit(self.merge_key))
        return editor

    def setEditorData(self, editor: QWidget, index: ModelIndex) -> None:
        """Do nothing: ``createEditor`` sets the text once."""

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: ModelIndex) -> None:
        """Do nothing: each keystroke has already been applied."""

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: ModelIndex
    ) -> None:
        # Widen the editor to fit the value at full precision.
        rect = option.rect.adjusted(0, -1, 0, 1)
        rect.setWidth(
            max(
                rect.width(),
                editor.fontMetrics().horizontalAdvance(
                    format_exact_cell(self._model.get_arm(index.row()), index.column())
                )
                + 14,
            )
        )
        editor.setGeometry(rect)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.KeyPress
            and isinstance(event, QKeyEvent)
            and isinstance(watched, ValueEdit)
        ):
            if event.key() == Qt.Key.Key_Escape:
                watched.revert_text()
                self._document.revert_edit(self.merge_key)
            elif watched.error_message and event.key() in (*_ENTER_KEYS, Qt.Key.Key_Tab):
                return True
            elif event.key() in _ENTER_KEYS:
                # Close now: Qt's queued close could run after the editor has been destroyed.
                self.closeEditor.emit(watched, QStyledItemDelegate.EndEditHint.NoHint)
                return True
        return super().eventFilter(watched, event)

    def destroyEditor(self, editor: QWidget, index: ModelIndex) -> None:
        """Clear the editor's error. This runs during other edits, so it must not edit the arms."""
        if editor is self.editor:
            self.editor = None
        if isinstance(editor, ValueEdit) and editor.error_message:
            self._document.set_input_error(self, "")
            self._document.message_posted.emit(f"{editor.error_message} The value is unchanged.")
        super().destroyEditor(editor, index)


class HistogramDelegate(QStyledItemDelegate):
    def __init__(self, parent: QObject, model: ArmTableModel, theme: ThemeManager) -> None:
        super().__init__(parent)
        self._model, self._theme = model, theme
        self._reward_range_cache: tuple[object, tuple[float, float]] = None, (0, 1)

    def _get_bar_heights(self, histogram: Histogram) -> list[float]:
        if self._reward_range_cache[0] is not self._model.arms:
            self._reward_range_cache = self._model.arms, compute_reward_range(self._model.arms)
        return _get_cached_bar_heights(histogram, *self._reward_range_cache[1])

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().paint(painter, option, index)
        arm, rect = self._model.get_arm(index.row()), QRectF(option.rect).adjusted(6, 3, -2, -2)
        is_selected, heights = (
            QStyle.StateFlag.State_Selected in option.state,
            self._get_bar_heights(arm.histogram),
        )
        colour = apply_opacity(
            "white" if is_selected else self._theme.colours.muted, 0.9 if arm.included else 0.35
        )
        bar_width = rect.width() // len(heights)
        for bar_index, height in enumerate(heights):
            height_px = max(1, round(height * rect.height())) if height else 0
            painter.fillRect(
                QRectF(
                    rect.left() + bar_index * bar_width,
                    rect.bottom() - height_px,
                    max(1, bar_width - 1),
                    height_px,
                ),
                colour,
            )
