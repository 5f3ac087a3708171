"""Navigation between the start page, the game and the lesson, which are created on first use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PySide6.QtWidgets import QWidget

from csb_engine.model.preset_catalogue import DEFAULT_PRESET
from csb_engine.persistence.preset_loader import load_preset
from csb_gui.desktop.theme import ThemeManager
from csb_gui.game.page import GamePage
from csb_gui.lesson.page import LessonPage
from csb_gui.running.playback import PlaybackController
from csb_gui.start.page import StartPage
from csb_gui.start.tile import TileSpec
from csb_gui.widgets.shortcuts import format_shortcut


@dataclass
class StartNavigator:
    """Owns the three pages. Its callable fields are the main window's commands that they invoke."""

    theme: ThemeManager
    playback: PlaybackController
    show_mode: Callable[[QWidget], object]
    show_laboratory: Callable[[], object]
    open_source: Callable[[str | Path], object]
    new_session: Callable[[], object]
    import_arms: Callable[[], object]
    new_decision: Callable[[], object]
    open_example_frontier: Callable[[], object]
    lesson_page: LessonPage | None = None

    @cached_property
    def start_page(self) -> StartPage:
        tile_specs = (
            TileSpec(
                "Take the lesson", "Ten minutes, from the problem to the paper.", self.show_lesson
            ),
            TileSpec("Play it yourself", "Four options, against the computer.", self.show_game),
            TileSpec(
                "Run the paper’s experiment",
                f"Film genres, alone and mixed ({format_shortcut('Ctrl+R')}).",
                self.run_paper_experiment,
            ),
            TileSpec(
                "Use your own data", "Simulate on a table or a log of results.", self.import_arms
            ),
            TileSpec(
                "Make a real decision",
                "Try options on your items, and get a verdict.",
                self.new_decision,
            ),
            TileSpec(
                "See the frontier",
                "What mixing, routing or cascading saves.",
                self.open_example_frontier,
            ),
        )
        page = StartPage(
            self.theme, tile_specs, self.open_source, self.new_session, self.show_laboratory
        )
        page.add_shortcut(self.run_paper_experiment, "Ctrl+R")
        return page

    @cached_property
    def game_page(self) -> GamePage:
        return GamePage(self.theme, self.show_start_page)

    def show_start_page(self) -> None:
        self.show_mode(self.start_page)

    def show_game(self) -> None:
        self.show_mode(self.game_page)

    def show_lesson(self) -> None:
        self.lesson_page = self.lesson_page or LessonPage(
            self.theme, self.show_start_page, self.run_paper_experiment
        )
        self.show_mode(self.lesson_page)

    def run_paper_experiment(self) -> None:
        """Open and run the paper's experiment, unless the user cancels closing the session."""
        document, paper_experiment = self.playback.document, load_preset(DEFAULT_PRESET)
        if document.experiment != paper_experiment:
            self.open_source(DEFAULT_PRESET)
        if document.experiment == paper_experiment:
            self.show_laboratory()
            self.playback.start_run()

    def close(self) -> None:
        if self.lesson_page:
            self.lesson_page.shut_down()
