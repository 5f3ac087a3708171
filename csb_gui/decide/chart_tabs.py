"""A decision's charts: cost against reward on the first tab, and the intervals on the second."""

from __future__ import annotations

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTabWidget

from csb_engine.decisions.summary import DecisionSummary
from csb_engine.reporting.charts.decision_charts import (
    MAX_INTERVAL_ROWS,
    build_interval_history_chart,
    build_intervals_chart,
)
from csb_engine.reporting.charts.decision_cost_chart import build_decision_cost_chart
from csb_gui.desktop.theme import ThemeManager
from csb_gui.plots.card import ChartCard
from csb_gui.widgets.controls import create_row, wrap_layout

_CHART_MARGIN_LINES = 8  # the height of the tabs and a chart's title, axis and legend, in lines
_MIN_CHART_ROWS = 5


class DecisionChartTabs(QTabWidget):
    def __init__(self, theme: ThemeManager, summary: DecisionSummary) -> None:
        super().__init__(documentMode=True)
        self.setAccessibleName("Charts")
        self.tabBar().setDrawBase(False)
        self._summary = summary
        self._max_rows = self._row_count = MAX_INTERVAL_ROWS
        self.cards = tuple(ChartCard(theme, show_legend=True) for _ in range(3))
        self._cost_card, self._intervals_card, self._history_card = self.cards
        interval_row = create_row(self._intervals_card, self._history_card)
        interval_row.setStretch(0, 5)
        interval_row.setStretch(1, 4)
        self.addTab(self._cost_card, "Overview")
        self.addTab(wrap_layout(interval_row), "Intervals")

    def set_summary(self, summary: DecisionSummary) -> None:
        self._summary = summary
        self._cost_card.set_chart(build_decision_cost_chart(summary))
        self._intervals_card.set_chart(build_intervals_chart(summary, self._row_count))
        self._history_card.set_chart(build_interval_history_chart(summary))

    def set_max_rows(self, max_rows: int) -> None:
        self._max_rows = max_rows
        self._update_row_count()

    def _update_row_count(self) -> None:
        """Chart the intervals of only as many arms as have room for their names."""
        available_rows = self.height() // self.fontMetrics().lineSpacing() - _CHART_MARGIN_LINES
        row_count = min(self._max_rows, max(_MIN_CHART_ROWS, available_rows))
        if row_count != self._row_count:
            self._row_count = row_count
            self._intervals_card.set_chart(build_intervals_chart(self._summary, row_count))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_row_count()
