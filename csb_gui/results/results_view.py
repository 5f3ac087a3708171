"""The tabbed result views, between the message bar and the round slider."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QStackedWidget, QTabBar, QWidget

from csb_engine.editing.arm_edits import set_cost
from csb_engine.editing.experiment_edits import with_fixed_threshold
from csb_engine.reporting.charts.curve_charts import THRESHOLD_HANDLE
from csb_engine.reporting.charts.model import Chart
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.results.compare_page import ComparePage
from csb_gui.results.curves_page import CurvesPage
from csb_gui.results.history_page import HistoryPage
from csb_gui.results.learning_page import LearningPage
from csb_gui.results.page import ResultsPage
from csb_gui.running.message_bar import MessageBar
from csb_gui.running.playback import PlaybackController
from csb_gui.running.scrubber import RoundScrubber
from csb_gui.widgets.controls import create_column, create_row

_MIN_HEIGHT_CAP_PX = 560


class ResultsView(QWidget):
    def __init__(
        self, document: ExperimentDocument, playback: PlaybackController, theme: ThemeManager
    ) -> None:
        super().__init__()
        self._document, self._playback = document, playback
        self.message_bar = MessageBar(document, playback)
        self.tab_bar = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tab_bar.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.curves_page = CurvesPage(document, playback, theme)
        self.learning_page = LearningPage(document, playback, theme)
        self.compare_page = ComparePage(document, playback, theme)
        self.history_page = HistoryPage(document, playback, theme)
        pages = {
            "&Curves": self.curves_page,
            "&Learning": self.learning_page,
            "C&ompare": self.compare_page,
            "&History": self.history_page,
        }
        self.menu_texts = {text.replace("&", "").lower(): text for text in pages}
        self.pages: dict[str, ResultsPage] = {
            name: pages[text] for name, text in self.menu_texts.items()
        }
        self.scrubber = RoundScrubber(
            document, playback, self.learning_page.step_round, self._jump_to_action_change
        )
        self._page_stack, self._options_stack = QStackedWidget(), QStackedWidget()
        self._options_stack.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        for name, page in self.pages.items():
            self.tab_bar.addTab(name.capitalize())
            self._page_stack.addWidget(page)
            self._options_stack.addWidget(page.options_widget)
            for card in page.cards:
                card.canvas.handle_dragged.connect(self._on_handle_dragged)
        self._header_layout = create_row(self.tab_bar, self._options_stack)
        layout = create_column(
            self.message_bar, self._header_layout, self._page_stack, self.scrubber, spacing=3
        )
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.tab_bar.currentChanged.connect(
            lambda index: document.update_view_state(page=list(self.pages)[index])
        )
        self.tab_bar.tabBarClicked.connect(lambda _: self.setFocus())
        document.view_changed.connect(self._sync_current_page)
        theme.changed.connect(self._update_layout)

    @property
    def current_page(self) -> ResultsPage:
        return self.pages.get(self._document.view_state.page, self.curves_page)

    @property
    def current_charts(self) -> list[Chart]:
        """The charts of the current page; for History, which has none, those of Curves."""
        if not self.current_page.cards:
            self.curves_page.redraw()
        return [card.chart for card in self.current_page.cards or self.curves_page.cards]

    def minimumSizeHint(self) -> QSize:
        """Cap the height, so that large text shrinks instead of pushing the window off screen."""
        height = min(super().minimumSizeHint().height(), _MIN_HEIGHT_CAP_PX)
        return QSize(self._options_stack.minimumSizeHint().width(), height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def _update_layout(self) -> None:
        """Move the options below the tabs if they do not fit beside them, and refit the text."""
        required_width = (
            self.tab_bar.sizeHint().width() + self._options_stack.minimumSizeHint().width()
        )
        fits_in_one_row, directions = (
            required_width + self._header_layout.spacing() <= self.width(),
            QBoxLayout.Direction,
        )
        self._header_layout.setDirection(
            directions.LeftToRight if fits_in_one_row else directions.TopToBottom
        )
        tab_height = self.tab_bar.sizeHint().height()
        # The message bar, the header rows and the scrubber are each about one tab high.
        reserved_size = QSize(0, tab_height * (3 if fits_in_one_row else 4))
        for page in self.pages.values():
            page.fit_text_size(self.size() - reserved_size)

    def _sync_current_page(self) -> None:
        index = self._page_stack.indexOf(self.current_page)
        for widget in (self.tab_bar, self._page_stack, self._options_stack):
            widget.setCurrentIndex(index)

    def _jump_to_action_change(self, direction: int) -> None:
        self._document.update_view_state(page="learning")
        self.learning_page.jump_to_action_change(direction)

    def _on_handle_dragged(self, handle: str, name: str, value: float, merge_key: object) -> None:
        """Apply a dragged threshold or cost. If results exist, rerun even without Auto-run."""
        experiment = self._document.experiment
        names = [arm.name for arm in experiment.arms]
        if handle == THRESHOLD_HANDLE:
            self._document.apply_edit(
                "drag of the threshold", with_fixed_threshold(experiment, value), merge_key
            )
        elif name in names:
            arms = set_cost(experiment.arms, names.index(name), max(0.0, value))
            self._document.apply_edit("drag of a cost", replace(experiment, arms=arms), merge_key)
        if self._document.results:
            self._playback.start_run(full_speed=True)
