"""The lesson page, which shows one step at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from csb_engine.model.preset_catalogue import DEFAULT_PRESET
from csb_engine.persistence.preset_loader import load_preset
from csb_engine.teaching.game import BanditGame
from csb_engine.teaching.lesson import LESSON_STEPS, LessonState
from csb_engine.teaching.lesson_studies import (
    GreedyStudy,
    PaperStudy,
    run_greedy_study,
    run_paper_study,
)
from csb_gui.desktop.tasks import BackgroundTaskRunner, TaskCancelledError
from csb_gui.desktop.theme import ThemeManager
from csb_gui.game.board import GameBoard
from csb_gui.game.seed_edit import SeedEdit
from csb_gui.present.chart_panel import ChartPanel
from csb_gui.present.scalable_page import ScalablePage, create_scalable_label, set_font_size_name
from csb_gui.widgets.controls import create_button, create_column, create_row, wrap_layout
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label

_LOADING_TEXT = (
    "Simulating the runs for this step. The first time on a computer, this takes a few seconds."
)


class LessonPage(ScalablePage):
    """The last step's Next button calls ``on_finish``, and the exit button calls ``on_exit``."""

    def __init__(
        self, theme: ThemeManager, on_exit: Callable[[], object], on_finish: Callable[[], object]
    ) -> None:
        super().__init__()
        self.step_index, self._on_finish, self._is_closing = 0, on_finish, False
        self.lesson = LessonState(BanditGame(0))
        self._task_runner = BackgroundTaskRunner(self)
        self.setWindowTitle("Ten-minute lesson")
        self.title_label = create_scalable_label("title", "heading")
        self.text_label = create_scalable_label("body", word_wrap=True)
        self.text_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.board = GameBoard(theme, self.lesson.game, show_regrets=False)
        self.chart_panel = ChartPanel(theme, "body")
        self.seed_edit, self.step_label = SeedEdit(0), create_label(role="note")
        self.exit_button = create_button(
            "Start page", "The lesson stays at this step.", on_exit, "previous"
        )
        self.back_button = create_button(
            "Back", "The previous step (←).", partial(self.move_by_steps, -1), "back"
        )
        self.restart_button = create_button(
            "Restart", "Return to the first step and restart the game.", self._restart_lesson
        )
        self.next_button = create_button(
            "Next", "The next step (→).", self._on_next_clicked, "forward"
        )
        self.next_button.setIcon(create_icon("forward", "white"))
        self.next_button.setObjectName("primary")
        self._build_layout()
        self.seed_edit.seed_changed.connect(self._restart_lesson)
        self.seed_edit.returnPressed.connect(self.setFocus)
        self.board.round_played.connect(self._update_next_button)
        self.add_shortcut(partial(self.move_by_steps, 1), "Right", "PgDown")
        self.add_shortcut(partial(self.move_by_steps, -1), "Left", "PgUp")
        self._start_lesson(self.lesson)

    def _build_layout(self) -> None:
        slide_layout = create_column(self.text_label, self.chart_panel, None, spacing=10)
        slide_layout.setStretch(1, 1000)
        self._slide_widget, self._stack = wrap_layout(slide_layout), QStackedWidget()
        self._stack.addWidget(self._slide_widget)
        self._stack.addWidget(self.board)
        seed_row = create_row(create_label("Seed"), self.seed_edit)
        footer_row = create_row(
            self.exit_button,
            seed_row,
            self.restart_button,
            None,
            self.step_label,
            self.back_button,
            self.next_button,
            spacing=16,
        )
        set_font_size_name(controls := wrap_layout(footer_row), "caption")
        layout = create_column(self.title_label, self._stack, controls, spacing=6)
        layout.setStretch(1, 1)
        layout.setContentsMargins(24, 10, 24, 8)
        self.setLayout(layout)

    def _restart_lesson(self) -> None:
        self._start_lesson(LessonState(BanditGame(self.seed_edit.seed)))

    def _start_lesson(self, lesson: LessonState) -> None:
        """Show the first step of ``lesson``, and run its studies in the background."""
        self.lesson, self.step_index = lesson, 0
        game = lesson.game

        def raise_if_cancelled(_: float) -> None:
            if self._is_closing or self.lesson is not lesson:
                raise TaskCancelledError

        def on_greedy_study_finished(greedy_study: GreedyStudy) -> None:
            lesson.greedy_study = greedy_study
            paper_study = partial(
                run_paper_study, load_preset(DEFAULT_PRESET), game.seed, raise_if_cancelled
            )
            self._task_runner.submit(paper_study, on_paper_study_finished)
            self._show_current_step()

        def on_paper_study_finished(paper_study: PaperStudy) -> None:
            lesson.paper_study = paper_study
            self._show_current_step()

        self._task_runner.submit(
            partial(run_greedy_study, game.plan.experiment, raise_if_cancelled),
            on_greedy_study_finished,
        )
        self._show_current_step()

    def move_by_steps(self, step_count: int) -> None:
        self.step_index = min(max(self.step_index + step_count, 0), len(LESSON_STEPS) - 1)
        if LESSON_STEPS[self.step_index].reveals_true_means:
            self.lesson.game.end_game()
        self._show_current_step()

    def _on_next_clicked(self) -> None:
        if self.step_index == len(LESSON_STEPS) - 1:
            self._on_finish()
        else:
            self.move_by_steps(1)

    def _update_next_button(self) -> None:
        if self.step_index == len(LESSON_STEPS) - 1:
            self.next_button.setText("Run the paper’s experiment")
        elif LESSON_STEPS[self.step_index + 1].reveals_true_means and not self.lesson.game.is_over:
            self.next_button.setText("End the game and continue")
        else:
            self.next_button.setText("Next")

    def _show_current_step(self) -> None:
        step = LESSON_STEPS[self.step_index]
        self.title_label.setText(step.title)
        self.step_label.setText(f"Step {self.step_index + 1} of {len(LESSON_STEPS)}")
        self.back_button.setEnabled(self.step_index > 0)
        self._update_next_button()
        if step.build_slide is None:
            self.board.set_game(self.lesson.game)
            self._stack.setCurrentWidget(self.board)
            return
        slide = step.build_slide(self.lesson)
        self.text_label.setText(slide.text if slide else _LOADING_TEXT)
        self.chart_panel.setVisible(slide is not None)
        if slide:
            self.chart_panel.set_charts(slide.charts)
        self._stack.setCurrentWidget(self._slide_widget)

    def shut_down(self) -> None:
        self._is_closing = True
        self._task_runner.close()
