"""The legend that a page's plots share, which toggles settings and pinned results."""

from __future__ import annotations

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from csb_engine.persistence.session import HistoryEntry
from csb_engine.reporting.charts.abbreviation import elide_middle
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.plots.chart_painter import create_swatch
from csb_gui.widgets.labels import format_tooltip

_MAX_LINES = 3


class SettingsLegend(QListWidget):
    def __init__(
        self, document: ExperimentDocument, theme: ThemeManager, include_pinned: bool
    ) -> None:
        super().__init__()
        self._document, self._theme, self._includes_pinned = document, theme, include_pinned
        self._labels: list[str] = []
        self._pinned_entries: tuple[HistoryEntry, ...] = ()
        self._last_refresh_key: object = None
        self.setAccessibleName("Legend")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAutoFillBackground(False)
        self.itemChanged.connect(self._on_item_changed)

    def refresh(self) -> None:
        document, plan = self._document, self._document.displayed_plan
        self._labels = (
            [resolved_setting.label for resolved_setting in plan.resolved_settings] if plan else []
        )
        self._pinned_entries = (
            document.history.get_overlay_entries(plan) if plan and self._includes_pinned else ()
        )
        names = [
            *self._labels,
            *(f"Pinned: {elide_middle(entry.name)}" for entry in self._pinned_entries),
        ]
        check_states = [label not in document.view_state.hidden_labels for label in self._labels]
        check_states += [not entry.is_hidden for entry in self._pinned_entries]
        self.blockSignals(True)
        if self._last_refresh_key != (names, self._theme.colours, self.font()):
            self._last_refresh_key = names, self._theme.colours, self.font()
            self.clear()
            for index, name in enumerate(names):
                is_pinned = index >= len(self._labels)
                item = QListWidgetItem(
                    create_swatch(
                        "foreground" if is_pinned else index,
                        self._theme.colours,
                        is_pinned,
                        max(0, index - len(self._labels)),
                    ),
                    name,
                )
                item.setToolTip(format_tooltip(f"Show or hide {name}."))
                font_metrics = self.fontMetrics()
                item.setSizeHint(
                    QSize(font_metrics.horizontalAdvance(name) + 60, font_metrics.height() + 6)
                )
                self.addItem(item)
            self._update_height()
        for index, checked in enumerate(check_states):
            self.item(index).setCheckState(
                Qt.CheckState.Checked if checked else Qt.CheckState.Unchecked
            )
        self.blockSignals(False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Toggle the item. Qt must get no press or release, or it would toggle the item again."""
        item = self.itemAt(event.position().toPoint())
        if item and event.button() == Qt.MouseButton.LeftButton:
            is_checked = item.checkState() == Qt.CheckState.Checked
            item.setCheckState(Qt.CheckState.Unchecked if is_checked else Qt.CheckState.Checked)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def _on_item_changed(self, item: QListWidgetItem) -> None:
        index, is_hidden = self.row(item), item.checkState() != Qt.CheckState.Checked
        if index < len(self._labels):
            label = self._labels[index]
            other_labels = tuple(
                other_label
                for other_label in self._document.view_state.hidden_labels
                if other_label != label
            )
            self._document.update_view_state(
                hidden_labels=(*other_labels, label) if is_hidden else other_labels
            )
        else:
            self._document.update_history_entry(
                "hiding",
                self._pinned_entries[index - len(self._labels)].results.plan,
                is_hidden=is_hidden,
            )

    def _update_height(self) -> None:
        line_count, line_width = 1, 0
        for index in range(self.count()):
            width = self.item(index).sizeHint().width()
            line_count, line_width = (
                (line_count + 1, width)
                if line_width and line_width + width >= self.width() - 18
                else (line_count, line_width + width)
            )
        self.setFixedHeight(min(line_count, _MAX_LINES) * (self.fontMetrics().height() + 6) + 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_height()
