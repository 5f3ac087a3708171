"""The game board, shared by the game page and the lesson."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QGridLayout, QWidget

from csb_engine.teaching.game import GAME_COSTS, BanditGame
from csb_engine.teaching.game_text import (
    REGRET_EXPLANATION,
    build_arm_caption,
    build_score_rows,
    describe_game_state,
)
from csb_engine.teaching.lesson_charts import build_observable_charts, build_regret_charts
from csb_gui.desktop.theme import ThemeManager
from csb_gui.game.arm_button import ArmButton
from csb_gui.present.chart_panel import ChartPanel
from csb_gui.present.scalable_page import create_scalable_label
from csb_gui.widgets.controls import create_column, create_row

_SCORE_ROW_COUNT = 5


class GameBoard(QWidget):
    round_played = Signal()

    def __init__(self, theme: ThemeManager, game: BanditGame, show_regrets: bool) -> None:
        super().__init__()
        self.game, self.shows_regrets = game, show_regrets
        self.commentary_label = create_scalable_label("body", word_wrap=True)
        self.arm_buttons = [
            ArmButton(theme, str(arm_index + 1)) for arm_index in range(len(GAME_COSTS))
        ]
        for arm_index, button in enumerate(self.arm_buttons):
            button.clicked.connect(partial(self._pull_arm, arm_index))
            shortcut = QShortcut(QKeySequence(str(arm_index + 1)), self, autoRepeat=False)
            shortcut.activated.connect(button.click)
        self.chart_panel = ChartPanel(theme, "small")
        self.regret_help_label = create_scalable_label(
            "caption", "note", REGRET_EXPLANATION, word_wrap=True
        )
        self.score_labels = [
            [create_scalable_label("body", "" if row_index else "heading") for _ in range(3)]
            for row_index in range(_SCORE_ROW_COUNT)
        ]
        self._build_layout()
        self.refresh()

    def _build_layout(self) -> None:
        grid = QGridLayout()
        for row_index, row_labels in enumerate(self.score_labels):
            for index, label in enumerate(row_labels):
                alignment = Qt.AlignmentFlag.AlignRight if index else Qt.AlignmentFlag.AlignLeft
                grid.addWidget(label, row_index, index, alignment | Qt.AlignmentFlag.AlignVCenter)
        bottom_row = create_row(grid, self.chart_panel, spacing=24)
        bottom_row.setStretch(0, 2)
        bottom_row.setStretch(1, 3)
        layout = create_column(
            self.commentary_label,
            create_row(*self.arm_buttons, spacing=10),
            bottom_row,
            self.regret_help_label,
            spacing=8,
        )
        for index, stretch in enumerate((7, 17, 31)):
            layout.setStretch(index, stretch)
        self.setLayout(layout)

    def set_game(self, game: BanditGame) -> None:
        self.game = game
        self.refresh()

    def set_regrets_visible(self, visible: bool) -> None:
        if visible != self.shows_regrets:
            self.shows_regrets = visible
            self.refresh()

    def _pull_arm(self, arm_index: int) -> None:
        self.game.play_round(arm_index)
        self.refresh()
        self.round_played.emit()

    def refresh(self) -> None:
        game = self.game
        self.commentary_label.setText(describe_game_state(game))
        for arm_index, button in enumerate(self.arm_buttons):
            button.set_arm_caption(
                build_arm_caption(game, arm_index), game.is_over and arm_index == game.optimal_arm
            )
        score_rows = [
            ("", game.player.name, game.opponent.name),
            *build_score_rows(game, self.shows_regrets),
        ]
        score_rows += [("", "", "")] * (_SCORE_ROW_COUNT - len(score_rows))
        for row_labels, texts in zip(self.score_labels, score_rows, strict=True):
            for label, text in zip(row_labels, texts, strict=True):
                label.setText(text)
        self.regret_help_label.setVisible(self.shows_regrets)
        self.chart_panel.set_charts(
            (build_regret_charts if self.shows_regrets else build_observable_charts)(game)
        )
