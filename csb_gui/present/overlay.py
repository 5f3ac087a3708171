"""The presentation overlay, which mirrors a group of the underlying view's charts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from csb_engine.reporting.charts.model import Chart
from csb_gui.desktop.theme import ThemeManager
from csb_gui.plots.card import ChartCard
from csb_gui.present.chart_panel import ChartPanel
from csb_gui.present.scalable_page import ScalablePage, create_scalable_label, set_font_size_name
from csb_gui.widgets.controls import create_column

_HEADLINE_SIZE_NAMES = ("large", "body", "small")
_MAX_HEADLINE_HEIGHT_FRACTION = 0.2  # of the overlay's height: four lines in the large font


class PresentationOverlay(ScalablePage):
    """Covers the whole window. The underlying views and their shortcuts remain active."""

    blocks_letter_shortcuts = False  # in a decision view, a letter key may record an outcome

    def __init__(self, window: QWidget, theme: ThemeManager) -> None:
        super().__init__(window)
        self.headline_label = create_scalable_label("large", word_wrap=True)
        self.headline_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.chart_panel = ChartPanel(theme, "large")
        self.footer_label = create_scalable_label("caption", "note", word_wrap=True)
        self.footer_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = create_column(self.headline_label, self.chart_panel, self.footer_label)
        layout.setStretch(1, 1)
        layout.setContentsMargins(16, 8, 16, 4)
        self.setLayout(layout)
        self.setAutoFillBackground(True)
        self._source_cards: Sequence[ChartCard] = ()
        self._charts: list[Chart] = []
        for card_index, card in enumerate(self.chart_panel.cards):
            card.canvas.handle_dragged.connect(partial(self._forward_drag, card_index))

    def _forward_drag(self, card_index: int, *drag_arguments: object) -> None:
        self._source_cards[card_index].canvas.handle_dragged.emit(*drag_arguments)

    def mirror_cards(self, cards: Sequence[ChartCard], headline: str, key_help: str) -> None:
        self.footer_label.setText(f"{cards[0].chart.caption}\n{key_help}".strip())
        self.headline_label.setText(headline)
        # For the same cards, the font only shrinks and the height only grows, so the layout is
        # stable.
        size_names = _HEADLINE_SIZE_NAMES[
            _HEADLINE_SIZE_NAMES.index(self.headline_label.property("font_size_name")) :
        ]
        for size_name in size_names if cards == self._source_cards else _HEADLINE_SIZE_NAMES:
            self._set_headline_size(size_name)
            if self._measure_headline_height() <= self._get_max_headline_height():
                break
        min_height = self.headline_label.minimumHeight() if cards == self._source_cards else 0
        self.headline_label.setFixedHeight(
            max(min_height, min(self._measure_headline_height(), self._get_max_headline_height()))
        )
        charts = [card.chart for card in cards]
        if list(map(id, charts)) != list(map(id, self._charts)):
            self.chart_panel.set_charts(charts)
        self._source_cards, self._charts = cards, charts

    def _measure_headline_height(self) -> int:
        font_metrics = self.headline_label.fontMetrics()
        contents_rect = self.headline_label.contentsRect()
        text_rect = font_metrics.boundingRect(
            contents_rect, Qt.TextFlag.TextWordWrap.value, self.headline_label.text()
        )
        return text_rect.height()

    def _get_max_headline_height(self) -> int:
        return round(_MAX_HEADLINE_HEIGHT_FRACTION * self.height())

    def _set_headline_size(self, size_name: str) -> None:
        if size_name != self.headline_label.property("font_size_name"):
            set_font_size_name(self.headline_label, size_name)
            self.headline_label.style().unpolish(self.headline_label)
            self.headline_label.style().polish(self.headline_label)

    def event(self, event: QEvent) -> bool:
        is_intercepted = (
            self.blocks_letter_shortcuts and event.type() == QEvent.Type.ShortcutOverride
        )
        if is_intercepted and isinstance(event, QKeyEvent) and event.text().isalnum():
            event.accept()
            return True
        return super().event(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return False  # Tab must not focus the underlying fields
