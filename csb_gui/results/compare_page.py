"""The Compare view: regret distributions, paired differences, trade-offs and a table."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QSize

from csb_engine.analysis.estimates import REGRETS
from csb_engine.reporting.charts.comparison_charts import (
    build_cost_frontier_chart,
    build_differences_chart,
    build_distribution_chart,
    build_tradeoff_chart,
)
from csb_engine.reporting.charts.model import ALL_HIDDEN_MESSAGE, Chart
from csb_engine.reporting.charts.sweep_charts import build_sweep_chart, find_swept_parameters
from csb_engine.reporting.tables.comparison_tables import build_overview_table
from csb_engine.reporting.tables.text_table import TextTable
from csb_engine.reporting.text.labels import list_baselines
from csb_engine.reporting.text.result_text import format_convergence_warning
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import RecordedQuantity
from csb_engine.simulation.results import SimulationResults
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.plots.card import ChartCard
from csb_gui.results.legend import SettingsLegend
from csb_gui.results.page import RUN_PROMPT, ResultsPage
from csb_gui.running.playback import PlaybackController
from csb_gui.widgets.controls import ValueComboBox, create_button, create_column, create_row
from csb_gui.widgets.labels import create_label
from csb_gui.widgets.table import TextTableView

_REGRETS_BY_KEY = {regret.key: regret for regret in REGRETS}
# Sessions store these keys. The parentheses prevent a collision with a swept parameter's name.
_DIFFERENCES_PLOT, _TRADEOFF_PLOT, _FRONTIER_PLOT = "(differences)", "(trade-off)", "(price)"
_PLACEHOLDER_TITLES = (
    "Regret in each run",
    "Cost regret against reward regret",
    "Differences in regret",
)
# With more settings, a plot with one row per setting needs the page's full height.
_MAX_SETTINGS_FOR_GRID = 6
# Maps the index of each visible card to its (row, column, row span, column span).
_GridPositions = dict[int, tuple[int, int, int, int]]
_DEFAULT_GRID_POSITIONS: _GridPositions = {
    card_index: (*divmod(card_index, 2), 1, 1) for card_index in range(4)
}


class _CompareOptions(NamedTuple):
    regret: RecordedQuantity
    plot_key: str | None  # None with one setting, which has neither a sweep nor differences
    baseline_index: int
    hidden_labels: frozenset[str]
    show_true_means: bool


class _CompareContent(NamedTuple):
    charts: list[Chart]
    table: TextTable | None = None
    warning: str = ""


def _create_placeholder_charts(message: str) -> list[Chart]:
    return [Chart("", title, placeholder_text=message) for title in _PLACEHOLDER_TITLES]


def _get_plot_options(plan: SimulationPlan | None) -> dict[str, str]:
    """Return the key and label of each plot that the selectable grid cell can display."""
    if plan is None or len(plan.resolved_settings) == 1:
        return {}
    # The labels are shorter than the charts' titles, so that the options fit beside the tabs in a
    # window 1280 pixels wide.
    plot_options = {
        name: f"By {title[0].lower()}{title[1:]}".removesuffix(" per round")
        for name, title in find_swept_parameters(plan).items()
    }
    plot_options[_DIFFERENCES_PLOT] = "Differences"
    if len(plan.resolved_settings) > _MAX_SETTINGS_FOR_GRID:
        plot_options |= {_TRADEOFF_PLOT: "Both regrets", _FRONTIER_PLOT: "Optimal cost"}
    return plot_options


def _get_grid_positions(plan: SimulationPlan | None, plot_key: str | None) -> _GridPositions:
    if plan is None or plot_key is None:
        return {0: _DEFAULT_GRID_POSITIONS[0], 1: _DEFAULT_GRID_POSITIONS[1], 3: (1, 0, 1, 2)}
    if len(plan.resolved_settings) > _MAX_SETTINGS_FOR_GRID:
        return {
            0: (0, 0, 2, 1),
            {_TRADEOFF_PLOT: 1, _FRONTIER_PLOT: 3}.get(plot_key, 2): (0, 1, 2, 1),
        }
    return _DEFAULT_GRID_POSITIONS


class ComparePage(ResultsPage):
    min_content_size = QSize(620, 440)

    def __init__(
        self, document: ExperimentDocument, playback: PlaybackController, theme: ThemeManager
    ) -> None:
        super().__init__(document, playback, theme)
        self.cards = [
            ChartCard(theme, show_legend=True),
            ChartCard(theme),
            ChartCard(theme),
            ChartCard(theme, show_legend=True),
        ]
        self.legend = SettingsLegend(document, theme, include_pinned=False)
        self.table_view = TextTableView("Comparison", max_rows=9)
        self.table_view.set_collapsible_columns(
            "Total cost", "Feasible on average", "p", min_stretch_width=260
        )
        self.note_label = create_label(role="note", word_wrap=True)
        self.warning_label = create_label(role="warning", word_wrap=True)
        self.regret_combo = ValueComboBox(
            "Regret",
            "The regret shown in the plots and in the table’s differences.",
            lambda key: document.update_view_state(regret_key=key),
        )
        self.plot_combo = ValueComboBox(
            "Plot",
            "The regret by a swept parameter, or its differences from the baseline.",
            lambda name: document.update_view_state(compare_plot_key=name),
        )
        self.baseline_combo = ValueComboBox(
            "Baseline",
            "The setting that the others are compared with.",
            lambda setting_index: document.update_view_state(baseline_index=setting_index),
            10,
        )
        copy_button = create_button(
            "Copy table",
            "Copy the table, to paste into a spreadsheet.",
            self.table_view.copy_to_clipboard,
            "copy",
            icon_only=True,
        )
        self.options_widget.setLayout(
            create_row(
                None,
                self.regret_combo,
                self.plot_combo,
                create_label("Baseline"),
                self.baseline_combo,
                copy_button,
            )
        )
        self._grid, self._grid_positions = self.create_card_grid(), _DEFAULT_GRID_POSITIONS
        layout = create_column(
            self.legend, self._grid, self.warning_label, self.table_view, self.note_label, spacing=3
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.warning_label.hide()
        self._task_runner = BackgroundTaskRunner(self)
        self._requested_inputs: object = None
        self._frontier_chart_cache: tuple[SimulationPlan, Chart] | None = None

    def redraw(self) -> None:
        view_state, plan, results = (
            self.document.view_state,
            self.document.displayed_plan,
            self.document.results,
        )
        plot_options = _get_plot_options(plan)
        self.regret_combo.set_options(
            {key: regret.axis_label for key, regret in _REGRETS_BY_KEY.items()},
            view_state.regret_key,
        )
        self.plot_combo.set_options(plot_options, view_state.compare_plot_key)
        self.plot_combo.setVisible(len(plot_options) > 1)
        self.baseline_combo.set_options(
            list_baselines(plan) if plan else {}, view_state.baseline_index
        )
        self.legend.refresh()
        options = _CompareOptions(
            _REGRETS_BY_KEY[self.regret_combo.value],
            self.plot_combo.value,
            self.baseline_combo.value,
            frozenset(view_state.hidden_labels),
            view_state.show_true_means,
        )
        # This is slow with many runs or actions. Submit one task at a time, so that none queue
        # up during a simulation.
        if self._requested_inputs != (plan, results, options) and not self._task_runner.is_busy:
            self._requested_inputs = plan, results, options
            self._task_runner.submit(
                lambda: self._compute_content(plan, results, options),
                lambda content: self._show_content(plan, options, content),
            )

    def _compute_content(
        self,
        plan: SimulationPlan | None,
        results: SimulationResults | None,
        options: _CompareOptions,
    ) -> _CompareContent:
        """Build the charts and the table. This runs on a worker thread and must use no widget."""
        regret, plot_key, baseline_index, hidden_labels, show_true_means = options
        frontier_chart = Chart(
            "", "Optimal cost by threshold", placeholder_text="The experiment is incomplete."
        )
        if not show_true_means:
            frontier_chart = replace(
                frontier_chart, placeholder_text="This plot shows the true means, which are hidden."
            )
        elif plan:
            if self._frontier_chart_cache is None or self._frontier_chart_cache[0] is not plan:
                self._frontier_chart_cache = plan, build_cost_frontier_chart(plan)
            frontier_chart = self._frontier_chart_cache[1]
        if results is None or not results.point_count:
            return _CompareContent(
                [
                    *_create_placeholder_charts("Starting…" if results else RUN_PROMPT),
                    frontier_chart,
                ]
            )
        if all(
            resolved_setting.label in hidden_labels
            for resolved_setting in results.plan.resolved_settings
        ):
            charts = _create_placeholder_charts(ALL_HIDDEN_MESSAGE)
        else:
            charts = [
                build_distribution_chart(regret, results, hidden_labels),
                build_tradeoff_chart(results, hidden_labels),
            ]
            if plot_key is None or plot_key in (_DIFFERENCES_PLOT, _TRADEOFF_PLOT, _FRONTIER_PLOT):
                charts.append(
                    build_differences_chart(regret, results, baseline_index, hidden_labels)
                )
            else:
                charts.append(build_sweep_chart(regret, results, plot_key, hidden_labels))
        table = build_overview_table(results, baseline_index, regret)
        return _CompareContent(
            [*charts, frontier_chart], table, format_convergence_warning(results)
        )

    def _show_content(
        self, plan: SimulationPlan | None, options: _CompareOptions, content: _CompareContent
    ) -> None:
        charts, table, warning = content
        self._arrange_cards(_get_grid_positions(plan, options.plot_key))
        self.cards[2].set_legend_visible(options.plot_key != _DIFFERENCES_PLOT)
        for card, chart in zip(self.cards, charts, strict=True):
            if chart is not card.chart:
                card.set_chart(chart)
        self.table_view.setVisible(table is not None)
        self.note_label.setVisible(table is not None)
        if table and plan:
            self.table_view.set_table(table, self.get_swatches(plan))
            self.note_label.setText(table.note)
        self.warning_label.setText(warning)
        self.warning_label.setVisible(bool(warning))
        self.schedule_redraw(delay_seconds=0.08)

    def _arrange_cards(self, grid_positions: _GridPositions) -> None:
        if grid_positions == self._grid_positions:
            return
        self._grid_positions = grid_positions
        for card_index, card in enumerate(self.cards):
            card.setVisible(card_index in grid_positions)
            if card_index in grid_positions:
                self._grid.removeWidget(card)
                self._grid.addWidget(card, *grid_positions[card_index])

    def shut_down(self) -> None:
        super().shut_down()
        self._task_runner.close()
