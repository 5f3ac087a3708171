"""The Curves view: four live plots and the summary table."""

from __future__ import annotations

import time
from dataclasses import replace

from PySide6.QtCore import QTimer

from csb_engine.reporting.charts.curve_charts import (
    BAND_LABELS,
    CurveOptions,
    build_curve_chart,
    get_values_at_round,
    truncate_chart,
)
from csb_engine.reporting.charts.model import AxisRange, Chart
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.text.result_text import format_convergence_warning
from csb_engine.simulation.quantities import (
    COST,
    COST_REGRET,
    EXPECTED_REWARD,
    RECEIVED_REWARD,
    REWARD_REGRET,
    RecordedQuantity,
)
from csb_engine.simulation.results import SimulationResults
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.plots.card import ChartCard
from csb_gui.results.legend import SettingsLegend
from csb_gui.results.page import RUN_PROMPT, ResultsPage
from csb_gui.running.playback import PlaybackController, PlaybackStatus
from csb_gui.widgets.controls import ValueComboBox, create_checkbox, create_column, create_row
from csb_gui.widgets.labels import create_label
from csb_gui.widgets.table import TextTableView

_REWARD_LABELS = {EXPECTED_REWARD.key: "Expected reward", RECEIVED_REWARD.key: "Received reward"}
_REGRET_DESCRIPTIONS = {
    COST_REGRET: "Cost regret is the cumulative cost in excess of the optimal cost.",
    REWARD_REGRET: (
        "Reward regret is the cumulative shortfall of the expected reward below the threshold."
    ),
}
_SUMMARY_INTERVAL_SECONDS = 0.25
# A frame redraws only as many plots as fit in this line count, in round-robin order.
_MAX_LINES_PER_FRAME = 48
_MAX_FULL_RESOLUTION_LINES = 6


class CurvesPage(ResultsPage):
    def __init__(
        self, document: ExperimentDocument, playback: PlaybackController, theme: ThemeManager
    ) -> None:
        super().__init__(document, playback, theme)
        self.cards = [ChartCard(theme, is_x_linked=True) for _ in range(4)]
        self.legend = SettingsLegend(document, theme, include_pinned=True)
        self.summary_view = TextTableView("Summary", max_rows=6, stretch_column=1)
        self.summary_view.setWordWrap(True)
        self.summary_view.set_collapsible_columns(
            "Optimal cost", "Reference cost", "Optimal action"
        )
        self.band_combo = ValueComboBox(
            "Band",
            "The interval shown around each mean.",
            lambda band: document.update_view_state(band_kind=band),
        )
        self.reward_combo = ValueComboBox(
            "Reward",
            "Expected: the true mean of the action played. Received: the rewards that were drawn.",
            lambda reward: document.update_view_state(reward_key=reward),
        )
        self.log_x_checkbox = create_checkbox(
            "Log x",
            "Logarithmic x-axis",
            lambda checked: document.update_view_state(log_x=checked),
        )
        self.log_y_checkbox = create_checkbox(
            "Log y",
            "Logarithmic y-axis for the regret plots",
            lambda checked: document.update_view_state(log_y=checked),
        )
        self.options_widget.setLayout(
            create_row(
                None, self.reward_combo, self.band_combo, self.log_x_checkbox, self.log_y_checkbox
            )
        )
        self.warning_label = create_label(role="warning", word_wrap=True)
        self.note_label = create_label(role="note", word_wrap=True)
        layout = create_column(
            self.legend,
            self.create_card_grid(),
            self.warning_label,
            self.summary_view,
            self.note_label,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.warning_label.hide()
        self._task_runner = BackgroundTaskRunner(self)
        self._warning_cache: tuple[SimulationResults | None, str] = None, ""
        self._zoom_range: AxisRange | None = None
        self._hovered_round: float | None = None
        self._chart_cache: dict[int, tuple[object, Chart]] = {}
        self._empty_results: SimulationResults | None = None
        self._last_drawn_index = self._stale_plot_count = 0
        self._plot_timer = QTimer(self, singleShot=True, interval=1)
        self._plot_timer.timeout.connect(self._draw_stale_plots)
        self._last_summary_time = 0.0
        for card in self.cards:
            card.canvas.x_range_changed.connect(self._set_zoom_range)
            card.canvas.hover_changed.connect(self._on_hover_changed)
        playback.playhead_moved.connect(self.schedule_redraw)
        playback.status_changed.connect(self.schedule_redraw)
        document.opened.connect(lambda: self._set_zoom_range(None))

    @property
    def _quantities(self) -> tuple[RecordedQuantity, ...]:
        shows_received_reward = self.document.view_state.reward_key == RECEIVED_REWARD.key
        return (
            COST,
            RECEIVED_REWARD if shows_received_reward else EXPECTED_REWARD,
            COST_REGRET,
            REWARD_REGRET,
        )

    def _set_zoom_range(self, round_range: AxisRange | None) -> None:
        horizon = self.playback.horizon
        if round_range and round_range[1] - round_range[0] < horizon - 1:
            width = min(max(round_range[1] - round_range[0], 2), horizon)
            low = min(max(round_range[0], 0), horizon - width)
            self._zoom_range = low, low + width
        else:
            self._zoom_range = None
        self.schedule_redraw()

    def zoom_by(self, factor: float) -> None:
        """Zoom the x-axis by ``factor``, centred on the playhead, which the keyboard can move."""
        low, high = self._zoom_range or (0, self.playback.horizon)
        half_width = (high - low) / factor / 2
        self._set_zoom_range(
            (self.playback.playhead - half_width, self.playback.playhead + half_width)
        )

    def _on_hover_changed(self, round_number: float | None) -> None:
        self._hovered_round = round_number
        self._update_crosshairs()

    def _update_crosshairs(self) -> None:
        results, hidden_labels = (
            self.document.results,
            frozenset(self.document.view_state.hidden_labels),
        )
        for card, quantity in zip(self.cards, self._quantities, strict=True):
            if (
                self._hovered_round is None
                or not results
                or not 0 < self.playback.playhead <= results.completed_rounds
            ):
                card.canvas.set_crosshair(None)
            else:
                round_number, values = get_values_at_round(
                    quantity,
                    results,
                    min(self._hovered_round, self.playback.playhead),
                    hidden_labels,
                    self.band_combo.value,
                )
                card.canvas.set_crosshair(
                    (round_number, [(None, f"Round {round_number:,}"), *values])
                )

    def _get_displayed_results(self) -> SimulationResults | None:
        """Return the results; before the first run, empty ones that supply axes and thresholds."""
        plan = self.document.plan
        if self.document.results or plan is None:
            self._empty_results = None
        elif self._empty_results is None or self._empty_results.plan is not plan:
            self._empty_results = SimulationResults.from_plan(plan)
        return self.document.results or self._empty_results

    def _get_full_chart(self, card_index: int, results: SimulationResults) -> Chart:
        """Return the cached chart of all rounds, which scrubbing only needs to truncate."""
        view_state, quantity = self.document.view_state, self._quantities[card_index]
        pixels_per_point = (
            3 if len(results.plan.resolved_settings) > _MAX_FULL_RESOLUTION_LINES else 2
        )
        point_count = max(
            100, int(self.cards[card_index].canvas.plot_rect.width()) // pixels_per_point
        )
        curve_options = CurveOptions(
            self.band_combo.value,
            view_state.log_x,
            view_state.log_y,
            frozenset(view_state.hidden_labels),
            self._zoom_range,
            point_count,
            view_state.show_true_means,
        )
        pinned_entries = self.document.history.get_overlay_entries(results.plan)
        inputs = (quantity, results, curve_options, pinned_entries)
        if card_index not in self._chart_cache or self._chart_cache[card_index][0] != inputs:
            self._chart_cache[card_index] = inputs, build_curve_chart(*inputs)
        return self._chart_cache[card_index][1]

    def redraw(self) -> None:
        view_state, results, is_playing = (
            self.document.view_state,
            self._get_displayed_results(),
            self.playback.status is PlaybackStatus.PLAYING,
        )
        self.band_combo.set_options(BAND_LABELS, view_state.band_kind)
        self.reward_combo.set_options(_REWARD_LABELS, view_state.reward_key)
        self.log_x_checkbox.setChecked(view_state.log_x)
        self.log_y_checkbox.setChecked(view_state.log_y)
        self.legend.refresh()
        self.summary_view.setVisible(results is not None)
        self.note_label.setVisible(results is not None)
        self._update_warning()
        if results is None:
            for card, quantity in zip(self.cards, self._quantities, strict=True):
                card.set_chart(
                    Chart(quantity.key, quantity.title, placeholder_text="No results yet.")
                )
            return
        if self._zoom_range and self._zoom_range[1] > results.plan.max_horizon:
            self._zoom_range = None
        self._stale_plot_count = 4
        self._draw_stale_plots()
        self._update_crosshairs()
        now = time.perf_counter()
        if not is_playing or now > self._last_summary_time + _SUMMARY_INTERVAL_SECONDS:
            self._last_summary_time = now
            table = build_summary_table(results, self.playback.playhead, view_state.show_true_means)
            self.summary_view.set_table(table, self.get_swatches(results.plan))
            self.note_label.setText(table.note)

    def _update_warning(self) -> None:
        """Show the convergence warning of complete results, without resizing plots during edits."""
        results, (checked_results, text) = self.document.results, self._warning_cache
        if results and results.is_complete and results is not checked_results:
            if not self._task_runner.is_busy:
                self._task_runner.submit(
                    lambda: (results, format_convergence_warning(results)),
                    self._on_warning_computed,
                )
        elif any(card.canvas.is_dragging for card in self.cards):
            self.schedule_redraw(delay_seconds=0.2)
        elif not self.playback.is_full_speed_rerun:
            should_defer_warning = (
                self.playback.status is PlaybackStatus.PLAYING and self.warning_label.isHidden()
            )
            self.warning_label.setText(
                text if results is checked_results and not should_defer_warning else ""
            )
            self.warning_label.setVisible(bool(self.warning_label.text()))

    def _on_warning_computed(self, results_and_warning: tuple[SimulationResults, str]) -> None:
        self._warning_cache = results_and_warning
        self.schedule_redraw()

    def shut_down(self) -> None:
        super().shut_down()
        self._task_runner.close()

    def _draw_stale_plots(self) -> None:
        if (results := self._get_displayed_results()) is None:
            return
        max_plot_count = (
            max(1, _MAX_LINES_PER_FRAME // len(results.plan.resolved_settings))
            if self.isVisible()
            else 4
        )
        for _ in range(min(max_plot_count, self._stale_plot_count)):
            card_index = self._last_drawn_index = (self._last_drawn_index + 1) % 4
            chart = truncate_chart(
                self._get_full_chart(card_index, results), self.playback.playhead
            )
            if self.document.results is None and self._quantities[card_index].is_cumulative:
                description = _REGRET_DESCRIPTIONS[self._quantities[card_index]]
                chart = replace(chart, placeholder_text=f"{description}\n\n{RUN_PROMPT}")
            self.cards[card_index].set_chart(chart)
            self.cards[card_index].set_reset_zoom_visible(self._zoom_range is not None)
            self._stale_plot_count -= 1
        if self._stale_plot_count:
            self._plot_timer.start()
