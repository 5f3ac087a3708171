"""The view of a frontier: one sentence, the plot, the strategies and the rule of one."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from csb_engine.analysis.frontier.strategy import STRATEGY_KINDS
from csb_engine.reporting.charts.frontier_chart import build_frontier_chart
from csb_engine.reporting.tables.frontier_tables import (
    IN_SAMPLE_TITLE,
    build_rule_table,
    build_strategies_table,
)
from csb_engine.reporting.text import frontier_text
from csb_gui.desktop.theme import ThemeManager
from csb_gui.frontier.controls import FrontierControls
from csb_gui.frontier.model import FrontierViewModel
from csb_gui.plots.card import ChartCard
from csb_gui.widgets.controls import create_button, create_column, create_row, wrap_layout
from csb_gui.widgets.labels import ElidedLabel, create_label, format_tooltip, watch_font
from csb_gui.widgets.table import TextTableView

_SIDE_PANEL_WIDTH_CHARS = 54
_MAX_RULE_ROWS, _MAX_SEGMENT_LENGTH = 300, 26
_MAX_NOTE_LENGTH = 560
_THRESHOLD_STEPS: dict[int, int] = {
    Qt.Key.Key_Up: 1,
    Qt.Key.Key_Down: -1,
    Qt.Key.Key_PageUp: 10,
    Qt.Key.Key_PageDown: -10,
}


class FrontierView(QWidget):
    open_requested = Signal()
    export_requested = Signal()
    exit_requested = Signal()

    def __init__(
        self, model: FrontierViewModel, theme: ThemeManager, import_notes: Sequence[str]
    ) -> None:
        super().__init__()
        self.model, self._import_notes = model, import_notes
        self.setWindowTitle(f"Frontier of {model.name}")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.source_label, self.message_label = ElidedLabel("note"), ElidedLabel("note")
        self.headline_label = create_label("", "heading", word_wrap=True)
        font = self.headline_label.font()
        font.setPointSizeF(1.3 * font.pointSizeF())
        self.headline_label.setFont(font)
        self.card = ChartCard(theme, show_legend=True)
        self.cards = (self.card,)
        self.controls = FrontierControls(model)
        self.rule_label = create_label("", "heading", word_wrap=True)
        self.rule_view = TextTableView("Rule of the strategy", stretch_column=1)
        self.strategies_view = TextTableView("Strategies", len(STRATEGY_KINDS), stretch_column=2)
        self.strategies_view.setSelectionMode(TextTableView.SelectionMode.SingleSelection)
        self.strategies_view.set_collapsible_columns(IN_SAMPLE_TITLE, min_stretch_width=300)
        self.notes_label = create_label("", "note", word_wrap=True)
        self.export_button = create_button(
            "Export",
            "The strategies as JSON and CSV, the plot and a report.",
            self.export_requested.emit,
            "export",
        )
        self.back_button = create_button(
            "Back", "Leave the frontier.", self.exit_requested.emit, "previous"
        )
        self._build_layout()
        self.card.canvas.handle_dragged.connect(
            lambda _handle, _name, value, _merge_key: model.move_threshold(value)
        )
        self.strategies_view.selectionModel().selectionChanged.connect(self._show_rule)
        model.changed.connect(self._refresh)
        self._refresh()

    def _build_layout(self) -> None:
        open_button = create_button(
            "Open",
            "Open another table or decision. A table can also be dropped here.",
            self.open_requested.emit,
            "import",
        )
        toolbar_row = create_row(
            self.source_label, self.message_label, open_button, self.export_button, self.back_button
        )
        toolbar_row.setStretch(0, 1)
        toolbar_row.setStretch(1, 1)
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        side_panel = wrap_layout(
            create_column(self.controls, self.rule_label, self.rule_view, spacing=8)
        )
        layout = create_column(
            toolbar_row,
            self.headline_label,
            create_row(self.card, side_panel, spacing=14),
            self.strategies_view,
            self.notes_label,
            spacing=6,
        )
        layout.setStretch(2, 1)
        layout.setContentsMargins(12, 4, 12, 8)
        self.setLayout(layout)

        def update_sizes() -> None:
            character_width = self.fontMetrics().horizontalAdvance("0")
            side_panel.setFixedWidth(min(480, _SIDE_PANEL_WIDTH_CHARS * character_width))
            # Room for two lines, so that a longer sentence does not move the plot during a drag.
            line_height = self.headline_label.fontMetrics().lineSpacing()
            self.headline_label.setMinimumHeight(2 * line_height + 2)

        watch_font(self, update_sizes)

    def show_message(self, text: str) -> None:
        self.message_label.setText(text)
        self.message_label.setVisible(bool(text))
        self.message_label.setToolTip(format_tooltip(text))

    def _refresh(self) -> None:
        selection, fit = self.model.selection, self.model.selection.fit
        summary = frontier_text.format_data_summary(fit)
        self.source_label.setText(f"{' '.join(self.windowTitle().split())}  ·  {summary}")
        self.show_message("Fitting…" if self.model.is_fitting else "")
        self.export_button.setEnabled(not self.model.is_fitting)
        self.headline_label.setText(frontier_text.format_headline(selection))
        self.card.set_chart(build_frontier_chart(selection))
        self.strategies_view.set_table(table := build_strategies_table(selection))
        sentences = *frontier_text.format_notes(fit), frontier_text.format_check(fit), table.note
        notes = " ".join(filter(None, (*self._import_notes, *sentences)))
        is_long = len(notes) > _MAX_NOTE_LENGTH
        self.notes_label.setText(notes[:_MAX_NOTE_LENGTH] + "…" * is_long)
        self.notes_label.setToolTip(format_tooltip(notes) if is_long else "")
        self._show_rule()

    def _show_rule(self) -> None:
        """Show the rule of the selected strategy, or else of the recommended or the first one."""
        selection = self.model.selection
        rows = self.strategies_view.selectionModel().selectedRows()
        selected_kinds = [STRATEGY_KINDS[index.row()] for index in rows]
        candidate = next(
            (c for c in selection.candidates if c.strategy.kind in selected_kinds),
            selection.recommended or selection.candidates[0],
        )
        status = frontier_text.format_status(selection, candidate)
        self.rule_label.setText(f"{frontier_text.KIND_LABELS[candidate.strategy.kind]} ({status})")
        self.rule_view.set_table(
            build_rule_table(candidate.strategy, _MAX_RULE_ROWS, _MAX_SEGMENT_LENGTH)
        )

    def _step_threshold(self, step_count: int) -> None:
        """Move the threshold by round steps of about a hundredth of the arms' range of means."""
        data = self.model.selection.fit.data
        means = data.scale.denormalise(data.samples.estimates.means)
        span = max(means.max() - means.min(), self.model.selection.objective.reward_span / 100)
        decimals = 2 - round(math.log10(span))
        value = self.model.selection.threshold + step_count * 10.0**-decimals
        self.model.move_threshold(round(value, decimals))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Step the threshold, and consume the keys that would control the hidden simulator."""
        focused_widget = self.focusWidget()
        is_threshold_focused = focused_widget in (self, self.card, self.controls.threshold_field)
        if event.key() in _THRESHOLD_STEPS and is_threshold_focused:
            self._step_threshold(_THRESHOLD_STEPS[event.key()])
        elif event.key() == Qt.Key.Key_Escape:
            self.strategies_view.clearSelection()
            self.setFocus()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if isinstance(focused_widget, QAbstractButton):
                focused_widget.click()
        elif event.key() != Qt.Key.Key_Space:
            super().keyPressEvent(event)
