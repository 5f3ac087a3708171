"""The game page: the board, with controls for the seed and the opponent."""

from __future__ import annotations

from collections.abc import Callable

from csb_engine.policies.registry import POLICIES
from csb_engine.teaching.game import OPPONENT_POLICIES, BanditGame
from csb_gui.desktop.theme import ThemeManager
from csb_gui.game.board import GameBoard
from csb_gui.game.seed_edit import SEED_COUNT, SeedEdit
from csb_gui.present.scalable_page import ScalablePage, create_scalable_label, set_font_size_name
from csb_gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_checkbox,
    create_column,
    create_row,
    wrap_layout,
)
from csb_gui.widgets.labels import create_label, format_tooltip

_INITIAL_SEED = 1  # differs from the lesson's seed, whose true means the player may have seen


class GamePage(ScalablePage):
    def __init__(self, theme: ThemeManager, on_exit: Callable[[], object]) -> None:
        super().__init__()
        self.board = GameBoard(theme, BanditGame(_INITIAL_SEED), show_regrets=True)
        self.seed_edit = SeedEdit(_INITIAL_SEED)
        self.opponent_combo = ValueComboBox("Opponent", "", lambda _: self._start_game())
        self.opponent_combo.set_options(
            {name: POLICIES[name].title for name in OPPONENT_POLICIES}, OPPONENT_POLICIES[0]
        )
        self.regrets_checkbox = create_checkbox(
            "Regrets",
            "Regrets depend on the true means, so they give hints. Clear this for a harder game, "
            "in which they are shown only at the end.",
            lambda _: self._update_regrets_visibility(),
        )
        self.regrets_checkbox.setChecked(True)
        self.restart_button = create_button(
            "Restart", "Play this seed again from its first round.", self._start_game
        )
        self.new_game_button = create_button(
            "New game", "Play the next seed (N).", self._select_next_seed
        )
        self.exit_button = create_button(
            "Start page", "The current game is kept.", on_exit, "previous"
        )
        option_widgets = (
            create_label("Opponent"),
            self.opponent_combo,
            create_label("Seed"),
            self.seed_edit,
            self.regrets_checkbox,
        )
        set_font_size_name(
            controls := wrap_layout(
                create_row(
                    *option_widgets,
                    self.restart_button,
                    self.new_game_button,
                    self.exit_button,
                    spacing=8,
                )
            ),
            "caption",
        )
        self.setWindowTitle("Play it yourself")
        title_label = create_scalable_label("title", "heading", self.windowTitle())
        layout = create_column(create_row(title_label, None, controls), self.board, spacing=6)
        layout.setStretch(1, 1)
        layout.setContentsMargins(24, 10, 24, 10)
        self.setLayout(layout)
        self.seed_edit.seed_changed.connect(self._start_game)
        self.seed_edit.returnPressed.connect(self.setFocus)
        self.board.round_played.connect(self._update_regrets_visibility)
        self.add_shortcut(self._select_next_seed, "N")
        self._start_game()

    def _select_next_seed(self) -> None:
        self.seed_edit.set_seed((self.seed_edit.seed + 1) % SEED_COUNT)

    def _start_game(self) -> None:
        self.opponent_combo.setToolTip(format_tooltip(POLICIES[self.opponent_combo.value].summary))
        self.board.set_game(BanditGame(self.seed_edit.seed, self.opponent_combo.value))
        self._update_regrets_visibility()

    def _update_regrets_visibility(self) -> None:
        self.board.set_regrets_visible(self.regrets_checkbox.isChecked() or self.board.game.is_over)
