"""The editor for the game's seed."""

from __future__ import annotations

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy

from csb_engine.utils.number_parsing import parse_integer
from csb_engine.utils.validation import make_constraint_error
from csb_gui.widgets.value_edit import ValueEdit

SEED_COUNT = 1_000_000
_TOOLTIP = "The same seed gives the same bakeries and the same random ratings."


class SeedEdit(ValueEdit):
    """Applies a seed only when editing finishes, so that a stray keystroke does not end a game."""

    seed_changed = Signal(int)

    def __init__(self, seed: int) -> None:
        super().__init__("Seed", _TOOLTIP, self._parse_seed, 6)
        self.seed = self._pending_seed = seed
        self.set_stored_text(str(seed))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.editingFinished.connect(lambda: self.set_seed(self._pending_seed))

    def _parse_seed(self, text: str, _: object) -> None:
        self._pending_seed = self.seed
        if not 0 <= (seed := parse_integer(text)) < SEED_COUNT:
            raise make_constraint_error("seed", f"an integer from 0 to {SEED_COUNT - 1:,}", seed)
        self._pending_seed = seed

    def set_seed(self, seed: int) -> None:
        if seed != self.seed:
            self.seed = self._pending_seed = seed
            self.set_stored_text(str(seed))
            self.seed_changed.emit(seed)
