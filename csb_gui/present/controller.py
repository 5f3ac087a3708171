"""Entering and leaving presentation mode, and its keyboard shortcuts."""

from __future__ import annotations

import sys
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QSlider, QStackedWidget

from csb_engine.teaching.presentation_text import describe_current_regrets
from csb_gui.decide.view import DecisionView
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.plots.card import ChartCard
from csb_gui.present.overlay import PresentationOverlay
from csb_gui.results.results_view import ResultsView
from csb_gui.running.playback import PlaybackController
from csb_gui.widgets.shortcuts import format_shortcut

_PAGE_NAMES = ("curves", "learning", "compare")
_FRAME_INTERVAL_MS = 15
_SPEED_STEP = 15
_MAX_ARM_ROWS = 12  # the most rows whose labels fit
_MAX_INTERVAL_ROWS = 8
_MAX_WIDGET_HEIGHT_PX = 2**24 - 1
_COMMON_KEY_HELP = "↑ ↓ other plots   ·   {escape} exits"
_EXAMPLE_KEY_HELP = f"{{space}} runs the trials   ·   {_COMMON_KEY_HELP}"
_PLAYBACK_KEY_HELP = (
    "{space} plays   ·   ← → step   ·   {home} round 1   ·   − + speed   ·   " + _COMMON_KEY_HELP
)
_LEARNING_KEY_HELP = f"S setting   ·   T true means   ·   {_PLAYBACK_KEY_HELP}"


def _format_key_hint(template: str) -> str:
    return template.format_map({key: format_shortcut(key) for key in ("escape", "space", "home")})


class PresentationController(QObject):
    """Shows the laboratory or a decision on a ``PresentationOverlay``, other modes as they are."""

    def __init__(
        self,
        window: QMainWindow,
        mode_stack: QStackedWidget,
        results_view: ResultsView,
        playback: PlaybackController,
        speed_slider: QSlider,
        theme: ThemeManager,
    ) -> None:
        super().__init__(window)
        self._window = window
        self._mode_stack = mode_stack
        self._results_view = results_view
        self._theme = theme
        self._playback, self._speed_slider = playback, speed_slider
        self._document: ExperimentDocument = playback.document
        self.overlay: PresentationOverlay | None = None
        # macOS reserves F11 for Show Desktop.
        shortcut = QKeySequence("Ctrl+Shift+F" if sys.platform == "darwin" else "F11")
        self.toggle_action = QAction("&Present", self, shortcut=shortcut, checkable=True)
        self.toggle_action.toggled.connect(self._set_active)
        self._escape_shortcut = QShortcut(QKeySequence("Escape"), window, enabled=False)
        self._escape_shortcut.activated.connect(self.stop)
        self._playback_shortcuts: list[QShortcut] = []
        self._decision_shortcuts: list[QShortcut] = []
        self._previous_window_state = Qt.WindowState.WindowNoState
        self._group_indices: dict[object, int] = {}  # the displayed card group of each view
        self._timer = QTimer(self, interval=_FRAME_INTERVAL_MS)
        self._timer.timeout.connect(self._update_overlay)

    def stop(self) -> None:
        self.toggle_action.setChecked(False)

    def _set_active(self, active: bool) -> None:
        window = self._window
        self._escape_shortcut.setEnabled(active)
        # Hiding the menu bar would disable its shortcuts.
        window.menuBar().setMaximumHeight(0 if active else _MAX_WIDGET_HEIGHT_PX)
        if active:
            self.overlay = self.overlay or self._create_overlay()
            self._previous_window_state = window.windowState()
            self._results_view.learning_page.set_max_rows(_MAX_ARM_ROWS)
            window.showFullScreen()
            self._timer.start()
            self._update_overlay()
        elif self.overlay:
            self._timer.stop()
            self._results_view.learning_page.set_max_rows()
            for decision_view in self._mode_stack.findChildren(DecisionView):
                decision_view.set_max_rows()
            if self.overlay.isVisible() and (mode := self._mode_stack.currentWidget()):
                (self._results_view if self._is_in_laboratory else mode).setFocus()
            self.overlay.hide()
            window.setWindowState(self._previous_window_state)

    def _create_overlay(self) -> PresentationOverlay:
        overlay, document = PresentationOverlay(self._window, self._theme), self._document
        overlay.add_shortcut(partial(self._move_by_groups, 1), "Down", "PgDown")
        overlay.add_shortcut(partial(self._move_by_groups, -1), "Up", "PgUp")
        self._playback_shortcuts = [
            overlay.add_shortcut(partial(self._change_speed, _SPEED_STEP), "+", "="),
            overlay.add_shortcut(partial(self._change_speed, -_SPEED_STEP), "-"),
            overlay.add_shortcut(
                lambda: document.update_view_state(
                    show_true_means=not document.view_state.show_true_means
                ),
                "T",
            ),
            overlay.add_shortcut(self._select_next_setting, "S"),
        ]
        self._decision_shortcuts = [overlay.add_shortcut(self._toggle_example_trials, "Space")]
        return overlay

    def _toggle_example_trials(self) -> None:
        if isinstance(mode := self._mode_stack.currentWidget(), DecisionView) and mode.example_bar:
            mode.example_bar.run_button.click()

    def _change_speed(self, step: int) -> None:
        self._speed_slider.setValue(self._speed_slider.value() + step)

    def _select_next_setting(self) -> None:
        if plan := self._document.displayed_plan:
            self._document.update_view_state(
                setting_index=(self._document.view_state.setting_index + 1)
                % len(plan.resolved_settings)
            )

    @property
    def _is_in_laboratory(self) -> bool:
        return self._results_view.isVisibleTo(self._mode_stack)

    def _get_card_groups(self) -> tuple[object, list[list[ChartCard]]]:
        """Return the underlying view, and its chart cards in groups that are displayed together."""
        mode, page = self._mode_stack.currentWidget(), self._results_view.current_page
        if self._is_in_laboratory and page is self._results_view.curves_page:
            return page, [page.cards[2:], page.cards[:2]]
        if self._is_in_laboratory:
            drawn_cards = [card for card in page.cards if card.chart.marks and not card.isHidden()]
            return page, [[card] for card in drawn_cards or page.cards[:1]]
        return mode, [[card] for card in mode.cards] if isinstance(mode, DecisionView) else []

    def _move_by_groups(self, step: int) -> None:
        """Move by ``step`` card groups, continuing to the adjacent results page at either end."""
        self._update_overlay()
        view, card_groups = self._get_card_groups()
        group_index = self._group_indices.get(view, 0) % len(card_groups) + step
        if self._is_in_laboratory and not 0 <= group_index < len(card_groups):
            page_index = [self._results_view.pages[name] for name in _PAGE_NAMES].index(
                self._results_view.current_page
            )
            self._document.update_view_state(
                page=_PAGE_NAMES[(page_index + step) % len(_PAGE_NAMES)]
            )
            view, group_index = self._results_view.current_page, min(step, 0)
        self._group_indices[view] = group_index
        self._update_overlay()

    def _get_headline_and_key_help(self) -> tuple[str, str]:
        """Return the headline and the template of the shortcut hint."""
        mode, document = self._mode_stack.currentWidget(), self._document
        if isinstance(mode, DecisionView):
            return (
                mode.verdict_label.text(),
                _EXAMPLE_KEY_HELP if mode.example_bar else _COMMON_KEY_HELP,
            )
        if document.validation_error:
            return f"Cannot run. {document.validation_error}", _COMMON_KEY_HELP
        if self._results_view.current_page is self._results_view.learning_page:
            learning_page = self._results_view.learning_page
            setting_prefix = (
                f"{learning_page.replay_frame.resolved_setting.label}. "
                if learning_page.replay_frame
                else ""
            )
            return setting_prefix + learning_page.narration_label.text(), _LEARNING_KEY_HELP
        text, results = "", document.results
        if results:
            is_on_curves_page = self._results_view.current_page is self._results_view.curves_page
            round_number = (
                self._playback.playhead if is_on_curves_page else results.completed_rounds
            )
            text = describe_current_regrets(
                results, round_number, frozenset(document.view_state.hidden_labels)
            )
        if self._results_view.current_page is self._results_view.compare_page:
            # Without convergence a low cost regret is misleading, so the warning takes precedence.
            text = self._results_view.compare_page.warning_label.text() or text
        if text and document.has_stale_results and not self._playback.is_rerun_pending:
            text += " These results are out of date."
        return text or document.experiment.title or document.display_name, _PLAYBACK_KEY_HELP

    def _update_overlay(self) -> None:
        if (overlay := self.overlay) is None:
            return
        if self._is_in_laboratory and self._document.view_state.page not in _PAGE_NAMES:
            self._document.update_view_state(page=_PAGE_NAMES[0])
        view, card_groups = self._get_card_groups()
        if isinstance(view, DecisionView):
            view.set_max_rows(_MAX_INTERVAL_ROWS)
        overlay.setGeometry(self._window.rect())
        overlay.setVisible(bool(card_groups))
        if card_groups:
            overlay.raise_()
            overlay.setFocus()
            for shortcut in self._playback_shortcuts:
                shortcut.setEnabled(self._is_in_laboratory)
            for shortcut in self._decision_shortcuts:
                shortcut.setEnabled(not self._is_in_laboratory)
            overlay.blocks_letter_shortcuts = not self._is_in_laboratory
            cards = card_groups[self._group_indices.get(view, 0) % len(card_groups)]
            headline, hint_template = self._get_headline_and_key_help()
            overlay.mirror_cards(cards, headline, _format_key_hint(hint_template))
