"""The start page: an introduction, the main actions, the presets and the recent files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout

from csb_engine.model.preset_catalogue import PRESET_DESCRIPTIONS, read_preset_title
from csb_engine.reporting.charts.abbreviation import elide_middle
from csb_engine.utils.version import PRODUCT_NAME
from csb_gui.desktop import preferences
from csb_gui.desktop.theme import ThemeManager
from csb_gui.present.scalable_page import ScalablePage, create_scalable_label, set_font_size_name
from csb_gui.start.tile import TileButton, TileSpec
from csb_gui.widgets.controls import create_button, create_column, create_row
from csb_gui.widgets.labels import format_tooltip
from csb_gui.widgets.shortcuts import format_shortcut

_INTRODUCTION_TEXT = (
    "You have several options, and you know what each one costs, but you can learn how good it is "
    "only by paying to try it. Which option, or mix of options, is the cheapest that is good "
    "enough, and how much do you lose while you find out?"
)
_RECENT_COLUMN_COUNT, _RECENT_ROW_COUNT = 3, 2


class StartPage(ScalablePage):
    """``open_source`` opens a preset name or a path, and ``on_exit`` shows the open experiment."""

    def __init__(
        self,
        theme: ThemeManager,
        tile_specs: Sequence[TileSpec],
        open_source: Callable[[str | Path], object],
        new_session: Callable[[], object],
        on_exit: Callable[[], object],
    ) -> None:
        super().__init__()
        self._theme, self._open_source = theme, open_source
        self.action_tiles = {
            tile_spec.title: TileButton(theme, tile_spec, is_large=True) for tile_spec in tile_specs
        }
        self.preset_tiles = {
            name: TileButton(
                theme,
                TileSpec(read_preset_title(name), description, partial(open_source, name)),
                False,
            )
            for name, description in PRESET_DESCRIPTIONS.items()
        }
        self.recent_tiles: list[TileButton] = []
        self.new_button = create_button(
            "Start from a Small Table", "Type in your own costs and means.", new_session, "add"
        )
        self.exit_button = create_button(
            "Laboratory",
            f"Show the open experiment ({format_shortcut('Ctrl+1')}).",
            on_exit,
            "forward",
        )
        for button in (self.new_button, self.exit_button):
            set_font_size_name(button, "caption")
        self._recent_heading = create_scalable_label("caption", "heading", "Recent files")
        self._recent_grid = QGridLayout()
        self._build_layout()

    def _build_layout(self) -> None:
        presets_heading = create_scalable_label("caption", "heading", "Preset experiments")
        for heading in (presets_heading, self._recent_heading):
            heading.setContentsMargins(8, 4, 0, 2)
        self._recent_grid.setSpacing(0)
        for index in range(_RECENT_COLUMN_COUNT):
            self._recent_grid.setColumnStretch(index, 1)
        right_column = create_column(
            presets_heading, *self.preset_tiles.values(), self._recent_heading, spacing=0
        )
        right_column.addLayout(self._recent_grid)
        for tile in self.preset_tiles.values():
            right_column.setStretchFactor(tile, 1)
        body_layout = create_row(
            create_column(*self.action_tiles.values(), spacing=6), right_column, spacing=20
        )
        body_layout.setStretch(0, 2)
        body_layout.setStretch(1, 3)
        header_row = create_row(
            create_scalable_label("title", "heading", PRODUCT_NAME),
            None,
            self.new_button,
            self.exit_button,
        )
        layout = create_column(
            header_row,
            create_scalable_label("small", "", _INTRODUCTION_TEXT, word_wrap=True),
            body_layout,
            spacing=10,
        )
        layout.setStretch(2, 1)
        layout.setContentsMargins(28, 12, 28, 16)
        self.setLayout(layout)

    def showEvent(self, event: QShowEvent) -> None:
        for tile in self.recent_tiles:
            tile.hide()
            tile.deleteLater()
        self.recent_tiles = []
        recent_files = preferences.load_preferences().recent_files
        paths = list(map(Path, recent_files[: _RECENT_COLUMN_COUNT * _RECENT_ROW_COUNT]))
        for index, path in enumerate(paths):
            name, directory_name = elide_middle(path.name, 20), elide_middle(path.parent.name, 20)
            tile = TileButton(
                self._theme,
                TileSpec(name, f"in {directory_name}", partial(self._open_source, path)),
                False,
            )
            tile.setToolTip(format_tooltip(str(path)))
            self._recent_grid.addWidget(tile, *divmod(index, _RECENT_COLUMN_COUNT))
            self.recent_tiles.append(tile)
        self._recent_heading.setVisible(bool(paths))
