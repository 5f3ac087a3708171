"""The base class of the result views."""

from __future__ import annotations

import math

from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from csb_engine.simulation.plan import SimulationPlan
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.plots.card import ChartCard
from csb_gui.plots.chart_painter import create_swatch
from csb_gui.running.playback import PlaybackController

RUN_PROMPT = "Press Run to start the experiment."


class ResultsPage(QWidget):
    """A view that redraws when its inputs change: once per burst of signals, and if visible."""

    min_content_size = QSize(480, 320)  # at a text size of 100%

    def __init__(
        self, document: ExperimentDocument, playback: PlaybackController, theme: ThemeManager
    ) -> None:
        super().__init__()
        self.document, self.playback, self.theme = document, playback, theme
        self.cards: list[ChartCard] = []
        self.options_widget = QWidget()  # shown beside the tabs
        self._swatches: list[QIcon] = []
        self._redraw_timer = QTimer(self, singleShot=True)
        self._redraw_timer.timeout.connect(self.redraw)
        theme.changed.connect(self._swatches.clear)
        for signal in (
            document.plan_changed,
            document.results_changed,
            document.view_changed,
            document.history.changed,
            theme.changed,
        ):
            signal.connect(self.schedule_redraw)

    def schedule_redraw(self, delay_seconds: float = 0) -> None:
        if self.isVisible() and not self._redraw_timer.isActive():
            self._redraw_timer.start(int(1000 * delay_seconds))

    def showEvent(self, event: QShowEvent) -> None:
        self.redraw()

    def fit_text_size(self, available_size: QSize) -> None:
        """Apply the preferred text size, reduced until the page fits in ``available_size``."""
        max_scale = min(
            available_size.width() / self.min_content_size.width(),
            available_size.height() / self.min_content_size.height(),
        )
        scale = min(self.theme.text_size_percent / 100, max(1, math.floor(20 * max_scale) / 20))
        point_size = scale * self.theme.base_font.pointSizeF()
        style_sheet = (
            f"* {{ font-size: {point_size:.2f}pt; }}" if self.theme.text_size_percent > 100 else ""
        )
        if self.findChild(QLabel, "narration"):  # a style sheet restyles the whole page
            style_sheet += f"#narration {{ font-size: {point_size + 1.5:.2f}pt; }}"
        if style_sheet != self.styleSheet():
            self.setStyleSheet(style_sheet)

    def redraw(self) -> None:
        raise NotImplementedError

    def zoom_by(self, factor: float) -> None:
        """Zoom every plot by ``factor``."""
        for card in self.cards:
            card.canvas.zoom_by(factor)

    def reset_zoom(self) -> None:
        for card in self.cards:
            card.canvas.reset_zoom()

    def shut_down(self) -> None:
        self._redraw_timer.stop()

    def get_swatches(self, plan: SimulationPlan) -> tuple[QIcon, ...]:
        missing_indices = range(len(self._swatches), len(plan.resolved_settings))
        self._swatches.extend(
            create_swatch(setting_index, self.theme.colours) for setting_index in missing_indices
        )
        return tuple(self._swatches[: len(plan.resolved_settings)])

    def create_card_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(4)
        for index, card in enumerate(self.cards):
            grid.addWidget(card, *divmod(index, 2))
        for grid_index in range(2):
            grid.setRowStretch(grid_index, 1)
            grid.setColumnStretch(grid_index, 1)
        return grid
