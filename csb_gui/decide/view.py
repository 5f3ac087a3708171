"""The view of a decision: the verdict, the charts, the arms, the next trial and the log."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QHideEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QMenu, QWidget

from csb_engine.decisions.entries import LogEntry
from csb_engine.reporting.charts.decision_charts import MAX_INTERVAL_ROWS
from csb_engine.reporting.tables.decision_tables import (
    POPULATION_COLUMN_TITLE,
    build_arms_table,
    build_log_table,
)
from csb_engine.reporting.text.decision_recommendation import format_recommendation
from csb_engine.reporting.text.decision_text import (
    format_criteria,
    format_progress,
    format_remaining_effort,
    format_warnings,
    list_assumptions,
)
from csb_engine.reporting.text.decision_verdict import format_guarantee, format_headline
from csb_gui.decide.chart_tabs import DecisionChartTabs
from csb_gui.decide.example_bar import DecisionExampleBar
from csb_gui.decide.model import MAX_LOG_ENTRIES, DecisionViewModel
from csb_gui.decide.recorder import OutcomeEntryPanel
from csb_gui.decide.run_panel import RunPanel
from csb_gui.desktop.theme import ThemeManager
from csb_gui.widgets.controls import (
    create_action_button,
    create_button,
    create_column,
    create_row,
    wrap_layout,
)
from csb_gui.widgets.labels import ElidedLabel, create_label, format_tooltip, set_style_role
from csb_gui.widgets.table import TextTableView

_SIDE_PANEL_WIDTH_PX = 370
_LOG_TEXT_WIDTH_PX = 260
# The table of arms gets a row for each this many text lines of the view's height.
_LINES_PER_TABLE_ROW = 9
_MIN_TABLE_ROWS = 3
# A view of fewer text lines has the claim and the assumptions only as the headline's tooltip.
_MIN_LINES_FOR_NOTES = 38


class DecisionView(QWidget):
    """``actions`` are the Decide menu's, by name, and ``arms_menu`` those that change an arm."""

    visibility_changed = Signal(bool)

    def __init__(
        self,
        model: DecisionViewModel,
        theme: ThemeManager,
        actions: Mapping[str, QAction],
        arms_menu: QMenu,
    ) -> None:
        super().__init__()
        self.model = model
        self.setWindowTitle(model.decision.path.name if model.decision.path else "Worked example")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.verdict_label = create_label("", "heading", word_wrap=True)
        font = self.verdict_label.font()
        font.setPointSizeF(1.55 * font.pointSizeF())
        self.verdict_label.setFont(font)
        self.recommendation_label = create_label(word_wrap=True)
        self.claim_label = create_label("", "note", word_wrap=True)
        self.assumptions_label = create_label("", "note", word_wrap=True)
        self.warnings_label = create_label("", "warning", word_wrap=True)
        self.criteria_label = ElidedLabel("note")
        self.message_label = create_label(word_wrap=True)
        self.spent_label = create_label("", "heading", word_wrap=True)
        self.remaining_label = create_label(word_wrap=True)
        self.remaining_label.setToolTip(
            format_tooltip("The median estimate, with the 10th and 90th percentiles in brackets.")
        )
        self.example_bar = None if model.decision.path else DecisionExampleBar(model)
        self.chart_tabs = DecisionChartTabs(theme, model.summary)
        self.cards = self.chart_tabs.cards
        self.arms_view = TextTableView("Arms", max_rows=_MIN_TABLE_ROWS)
        self.arms_view.set_collapsible_columns(POPULATION_COLUMN_TITLE)
        self._revealed_action: tuple[str, ...] = ()
        self.log_view = TextTableView("Log", stretch_column=2)
        self.log_view.setSelectionMode(TextTableView.SelectionMode.SingleSelection)
        self.arms_view.setSelectionMode(TextTableView.SelectionMode.SingleSelection)
        self.arms_view.addActions(arms_menu.actions())
        self.log_view.setToolTip(
            format_tooltip(f"The latest {MAX_LOG_ENTRIES} entries. The export has them all.")
        )
        self._buttons = {name: create_action_button(action) for name, action in actions.items()}
        extra_controls = create_row(
            *(self._buttons.pop(name) for name in ("paste", "file", "batch")), None
        )
        self.outcome_panel = OutcomeEntryPanel(model, self, extra_controls)
        self.run_panel = RunPanel(model)
        self._build_layout(
            create_button("Arms", "Add, reprice or retire an arm.", arms_menu, "down")
        )
        model.changed.connect(self._refresh)
        model.message_posted.connect(self._show_message)
        self._show_message("", False)
        self._refresh()

    def _build_layout(self, arms_button: QWidget) -> None:
        buttons = self._buttons
        toolbar_row = create_row(
            self.criteria_label,
            arms_button,
            *(buttons[name] for name in ("criteria", "frontier", "simulate", "export", "back")),
        )
        toolbar_row.setStretch(0, 1)
        example_widgets = [self.example_bar] if self.example_bar else []
        verdict_column = create_column(
            *example_widgets,
            self.verdict_label,
            self.recommendation_label,
            self.claim_label,
            self.warnings_label,
            spacing=4,
        )
        evidence_column = create_column(
            verdict_column, self.chart_tabs, self.arms_view, self.assumptions_label, spacing=6
        )
        evidence_column.setStretch(1, 1)
        log_header = create_row(create_label("Log", "heading"), None, buttons["undo"])
        self.spent_label.setContentsMargins(0, 6, 0, 0)
        # Beside the verdict and not below it, so that a longer headline moves no button.
        controls_column = create_column(
            self.run_panel,
            self.outcome_panel,
            self.message_label,
            self.spent_label,
            self.remaining_label,
            log_header,
            self.log_view,
        )
        controls_column.setStretch(controls_column.count() - 1, 1)
        side_panel = wrap_layout(controls_column)
        side_panel.setFixedWidth(
            max(_SIDE_PANEL_WIDTH_PX, self.outcome_panel.minimumSizeHint().width())
        )
        layout = create_column(
            toolbar_row, create_row(evidence_column, side_panel, spacing=14), spacing=8
        )
        layout.setStretch(1, 1)
        layout.setContentsMargins(12, 4, 12, 8)
        self.setLayout(layout)

    def _show_message(self, text: str, is_error: bool) -> None:
        self.message_label.setText(text)
        self.message_label.setVisible(bool(text))
        set_style_role(self.message_label, "error" if is_error else "note")

    def _refresh(self) -> None:
        summary, path = self.model.summary, self.model.decision.path
        self.criteria_label.setText(f"{self.windowTitle()}  ·  {format_criteria(summary)}")
        self.criteria_label.setToolTip(
            format_tooltip(f"Every outcome is saved at once in {path}." if path else "")
        )
        self.verdict_label.setText(format_headline(summary))
        self.claim_label.setText(format_guarantee(summary))
        for label, text in (
            (self.recommendation_label, format_recommendation(summary)),
            (self.warnings_label, " ".join(format_warnings(summary))),
        ):
            label.setText(text)
            label.setVisible(bool(text))
        self.assumptions_label.setText(
            f"The verdict assumes: {' '.join(list_assumptions(summary))}"
        )
        notes = f"{self.claim_label.text()}\n{self.assumptions_label.text()}"
        self.verdict_label.setToolTip(format_tooltip(notes))
        self.spent_label.setText(format_progress(summary))
        self.remaining_label.setText(format_remaining_effort(summary))
        self.chart_tabs.set_summary(summary)
        self.arms_view.set_table(build_arms_table(summary))
        self._reveal_answer()
        log = build_log_table(self.model.view_data.log_entries, short_timestamps=True)
        if log != self.log_view.table:
            self.log_view.clearSelection()  # the row indices have changed
        if summary.item_count:  # an entry's item matters more than its time
            self.log_view.set_collapsible_columns("Time", min_stretch_width=_LOG_TEXT_WIDTH_PX)
        self.log_view.set_table(log)

    def _reveal_answer(self) -> None:
        """Scroll the table to a final recommendation, once. An estimate changes too often."""
        summary = self.model.summary
        recommendation = summary.recommendation
        if not (recommendation and recommendation.is_final and self.isVisible()):
            return
        if recommendation.action != self._revealed_action:
            self._revealed_action = recommendation.action
            row = [arm.name for arm in summary.arms].index(recommendation.action[0])
            top_index = self.arms_view.model().index(max(0, row - 1), 0)
            self.arms_view.scrollTo(top_index, TextTableView.ScrollHint.PositionAtTop)

    def set_max_rows(self, max_rows: int = MAX_INTERVAL_ROWS) -> None:
        self.chart_tabs.set_max_rows(max_rows)

    def resizeEvent(self, event: QResizeEvent) -> None:
        line_count = self.height() // self.fontMetrics().lineSpacing()
        self.arms_view.set_max_rows(max(_MIN_TABLE_ROWS, line_count // _LINES_PER_TABLE_ROW))
        for label in (self.claim_label, self.assumptions_label):
            label.setVisible(line_count >= _MIN_LINES_FOR_NOTES)

    def showEvent(self, event: QShowEvent) -> None:
        self.visibility_changed.emit(True)
        self._reveal_answer()

    def hideEvent(self, event: QHideEvent) -> None:
        self.visibility_changed.emit(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Consume Space and Return, which would otherwise control the hidden simulator."""
        focused_widget = self.focusWidget()
        if event.key() == Qt.Key.Key_Escape:
            self.setFocus()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if isinstance(focused_widget, QAbstractButton):
                focused_widget.click()
        elif event.key() != Qt.Key.Key_Space:
            super().keyPressEvent(event)

    def get_selected_arm(self) -> str:
        """Return the arm that is selected in the table, or else in the outcome panel."""
        rows = self.arms_view.selectionModel().selectedRows()
        return (
            self.model.summary.arms[rows[0].row()].name
            if rows
            else self.outcome_panel.arm_combo.value
        )

    def get_entry_to_undo(self) -> LogEntry | None:
        """Return the entry that is selected in the log, or else the latest that is not undone."""
        rows, log = self.log_view.selectionModel().selectedRows(), self.model.view_data.log_entries
        if rows:
            return log[rows[0].row()]
        return next((entry for entry in log if not entry.undone), None)
