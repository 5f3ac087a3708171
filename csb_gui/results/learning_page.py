"""The Learning view: a round-by-round replay of one run of one setting."""

from __future__ import annotations

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSizePolicy

from csb_engine.reporting.charts.cost_reward_chart import (
    build_cost_reward_chart,
    build_initial_cost_reward_chart,
)
from csb_engine.reporting.charts.model import Chart
from csb_engine.reporting.charts.replay_charts import (
    MAX_ARM_ROWS,
    build_estimates_chart,
    build_initial_charts,
    build_timeline_chart,
)
from csb_engine.reporting.text.round_description import describe_problem, describe_round
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import ReplayFrame, RunReplay
from csb_engine.simulation.run_state import MAX_STEPWISE_ROUNDS
from csb_engine.utils.errors import InputError
from csb_engine.utils.number_parsing import parse_integer
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.plots.card import ChartCard
from csb_gui.results.page import ResultsPage
from csb_gui.running.playback import PlaybackController
from csb_gui.widgets.controls import ValueComboBox, create_checkbox, create_column, create_row
from csb_gui.widgets.labels import create_label, watch_font
from csb_gui.widgets.value_edit import ValueEdit

_CHART_TITLES = ("Arm estimates", "Pull timeline", "Cost against reward")
_START_PROMPT = " Press Run to watch one run, or → to step through it round by round."


class LearningPage(ResultsPage):
    min_content_size = QSize(620, 380)

    def __init__(
        self, document: ExperimentDocument, playback: PlaybackController, theme: ThemeManager
    ) -> None:
        super().__init__(document, playback, theme)
        self.cards = [
            ChartCard(theme, show_legend=True, lock_y_zoom=True),
            ChartCard(theme, show_legend=True, lock_y_zoom=True, show_row_names=False),
            ChartCard(theme, show_legend=True),
        ]
        self.cards[1].link_legend_height(self.cards[0])
        self.replay_frame: ReplayFrame | None = None
        self._max_rows = MAX_ARM_ROWS
        self._replay: RunReplay | None = None
        self._task_runner = BackgroundTaskRunner(self)
        self.setting_combo = ValueComboBox(
            "Setting",
            "The setting to replay.",
            lambda setting_index: document.update_view_state(setting_index=setting_index),
            22,
        )
        self.run_edit = ValueEdit(
            "Run", "The number of the run to replay, from 1.", self._apply_run_text, 4
        )
        self.true_means_checkbox = create_checkbox(
            "True means",
            "Show the true means and the optimal action in every view. The policy cannot see them.",
            lambda checked: document.update_view_state(show_true_means=checked),
        )
        self.run_edit.enable_rollback_on_reject()
        self.run_edit.error_changed.connect(document.message_posted)
        self.run_edit.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.options_widget.setLayout(
            create_row(
                None,
                self.setting_combo,
                create_label("Run"),
                self.run_edit,
                self.true_means_checkbox,
            )
        )
        self.narration_label = create_label(word_wrap=True)
        self.narration_label.setObjectName("narration")
        watch_font(self.narration_label, self._reserve_narration_height)
        self.narration_label.setContentsMargins(8, 3, 6, 0)
        self.narration_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.narration_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        card_row = create_row(*self.cards, spacing=4)
        for index, stretch in enumerate((13, 6, 11)):
            card_row.setStretch(index, stretch)
        layout = create_column(self.narration_label, card_row)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        playback.playhead_moved.connect(self.schedule_redraw)
        document.plan_changed.connect(self._retry_failed_replay)

    def _reserve_narration_height(self) -> None:
        """Reserve three lines, so that the plots do not move when the narration changes."""
        self.narration_label.setMinimumHeight(
            3 * self.narration_label.fontMetrics().lineSpacing() + 8
        )

    def set_max_rows(self, max_rows: int = MAX_ARM_ROWS) -> None:
        self._max_rows = max_rows
        self.schedule_redraw()

    def _apply_run_text(self, text: str, merge_key: object) -> None:
        run_number, run_count = (
            parse_integer(text),
            (self.document.results or self.document).experiment.runs,
        )
        if not 1 <= run_number <= run_count:
            raise InputError(
                f"Run must be an integer from 1 to {run_count:,}, got {run_number:,}.", "run"
            )
        self.document.update_view_state(run_index=run_number - 1)
        self.run_edit.set_stored_text(str(run_number))

    def _ensure_replay(self) -> RunReplay | None:
        """Return the replay of the selected setting and run, and extend it in the background."""
        results, view_state, replay = self.document.results, self.document.view_state, self._replay
        if results is None:
            return None
        plan = results.plan
        setting_index = (
            view_state.setting_index
            if 0 <= view_state.setting_index < len(plan.resolved_settings)
            else 0
        )
        run_index = (
            view_state.run_index if 0 <= view_state.run_index < results.experiment.runs else 0
        )
        self.run_edit.set_stored_text(str(run_index + 1))
        if replay is None or (replay.plan, replay.setting_index, replay.run_index) != (
            plan,
            setting_index,
            run_index,
        ):
            self._stop_replay()
            replay = self._replay = RunReplay(plan, setting_index, run_index)
        target_round = min(replay.horizon, max(results.completed_rounds, MAX_STEPWISE_ROUNDS))
        if replay.completed_rounds < target_round and not (
            self._task_runner.is_busy or replay.error_message
        ):
            self._task_runner.submit(
                lambda: replay.advance_to(target_round, timeout_seconds=0.1),
                lambda _: self.schedule_redraw(),
            )
        return replay

    def _retry_failed_replay(self) -> None:
        """Discard a failed replay, because its missing policy may have been loaded since."""
        if self._replay and self._replay.error_message:
            self._replay = None
            self.schedule_redraw()

    def _stop_replay(self) -> None:
        self._task_runner.cancel()
        if self._replay:
            self._replay.halt()

    def step_round(self, direction: int) -> None:
        """Move one round in ``direction``; beyond ``MAX_STEPWISE_ROUNDS``, one recorded round."""
        replay, playhead = self._replay, self.playback.playhead
        if self.isVisible() and replay and playhead + direction > MAX_STEPWISE_ROUNDS:
            self.playback.seek(replay.offset_round(playhead, direction))
        else:
            self.playback.step(direction)

    def jump_to_action_change(self, direction: int) -> None:
        """Seek to the next (``direction`` 1) or previous (-1) round in which the action changes."""
        replay = self._ensure_replay()
        if replay is None or not self.playback.playhead:
            self.playback.step(1)
        elif round_number := replay.find_action_change(self.playback.playhead, direction):
            self.playback.seek(round_number)
        elif replay.completed_rounds >= self.playback.playhead:
            range_text = (
                f"up to round {replay.completed_rounds:,}" if direction > 0 else "back to round 1"
            )
            self.document.message_posted.emit(f"This run’s action stays the same {range_text}.")

    def zoom_by(self, factor: float) -> None:
        """Zoom all plots but the timeline, whose x range grows and would outrun a fixed zoom."""
        for card in self.cards[::2]:
            card.canvas.zoom_by(factor)

    def _create_initial_charts(self, plan: SimulationPlan | None) -> list[Chart]:
        if plan is None:
            return [
                Chart("", title, placeholder_text="The experiment is incomplete.")
                for title in _CHART_TITLES
            ]
        chart_arguments = plan, self.setting_combo.value, self.document.view_state.show_true_means
        return [
            *build_initial_charts(*chart_arguments, self._max_rows),
            build_initial_cost_reward_chart(*chart_arguments),
        ]

    def redraw(self) -> None:
        view_state, plan, replay = (
            self.document.view_state,
            self.document.displayed_plan,
            self._ensure_replay(),
        )
        self.setting_combo.set_options(
            dict(enumerate(resolved_setting.label for resolved_setting in plan.resolved_settings))
            if plan
            else {},
            view_state.setting_index,
        )
        self.true_means_checkbox.setChecked(view_state.show_true_means)
        if replay is None or not self.playback.playhead:
            self.replay_frame = None
            self.run_edit.set_stored_text(str(max(0, view_state.run_index) + 1))
            self.narration_label.setText(
                describe_problem(plan.resolved_settings[self.setting_combo.value]) + _START_PROMPT
                if plan
                else ""
            )
            for card, chart in zip(self.cards, self._create_initial_charts(plan), strict=True):
                card.set_chart(chart)
        elif replay.error_message and replay.completed_rounds < self.playback.playhead:
            self.replay_frame = None
            self.narration_label.setText(replay.error_message)
            for card, title in zip(self.cards, _CHART_TITLES, strict=True):
                card.set_chart(Chart("", title, placeholder_text="This run cannot be replayed."))
        elif replay.completed_rounds:
            frame = self.replay_frame = replay.get_frame(self.playback.playhead)
            self.narration_label.setText(describe_round(frame, view_state.show_true_means))
            self.cards[0].set_chart(
                build_estimates_chart(replay, frame, view_state.show_true_means, self._max_rows)
            )
            self.cards[1].set_chart(build_timeline_chart(replay, frame, self._max_rows))
            self.cards[2].set_chart(
                build_cost_reward_chart(replay, frame, view_state.show_true_means)
            )

    def shut_down(self) -> None:
        super().shut_down()
        self._stop_replay()
        self._task_runner.close()
