"""The slider that selects the displayed round, with its step buttons."""

from __future__ import annotations

import math
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QSlider, QStyle, QWidget

from csb_gui.document.document import ExperimentDocument
from csb_gui.running.playback import PlaybackController
from csb_gui.widgets.controls import create_action_button, create_row
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label, format_tooltip, watch_font
from csb_gui.widgets.shortcuts import format_shortcut
from csb_gui.widgets.table import ALIGN_RIGHT

_SLIDER_STEPS = 100_000  # a slider's value is a 32-bit integer, which a horizon may exceed


class _ClickToSeekSlider(QSlider):
    """A slider on which a click moves the handle to the pointer and starts a drag."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        handle_width = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength, None, self)
        handle_x = int(event.position().x()) - handle_width // 2
        self.setSliderDown(True)  # otherwise the handle returns to the last completed round
        self.setValue(
            QStyle.sliderValueFromPosition(0, self.maximum(), handle_x, self.width() - handle_width)
        )
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.setSliderDown(False)


class RoundScrubber(QWidget):
    def __init__(
        self,
        document: ExperimentDocument,
        playback: PlaybackController,
        step_round: Callable[[int], None],
        jump_to_action_change: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._document, self._playback = document, playback
        self.step_actions = [
            self._create_action("Back to Round &1", "restart", "Home", lambda: playback.seek(1)),
            self._create_action(
                "Pre&vious Change of Action",
                "previous",
                "Ctrl+Left",
                lambda: jump_to_action_change(-1),
            ),
            self._create_action("Step &Back", "back", "Left", lambda: step_round(-1)),
            self._create_action("Step &Forward", "forward", "Right", lambda: step_round(1)),
            self._create_action(
                "&Next Change of Action", "next", "Ctrl+Right", lambda: jump_to_action_change(1)
            ),
        ]
        # These keys also move within tables and sliders.
        self.actions_by_shared_key = {
            "Home": self.step_actions[0],
            "Left": self.step_actions[2],
            "Right": self.step_actions[3],
        }
        self.slider = _ClickToSeekSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_SLIDER_STEPS)
        self.slider.setPageStep(_SLIDER_STEPS // 20)
        self.slider.setSingleStep(_SLIDER_STEPS // 500)
        self.slider.setAccessibleName("Round")
        self.slider.setToolTip(
            format_tooltip("Select the displayed round. It does not affect results.")
        )
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.valueChanged.connect(self._on_slider_changed)
        self.round_label = create_label()
        self.round_label.setAlignment(ALIGN_RIGHT)
        button_row = create_row(
            *(create_action_button(action, icon_only=True) for action in self.step_actions),
            spacing=0,
        )
        self.setLayout(create_row(button_row, self.slider, self.round_label))
        for signal in (playback.playhead_moved, document.view_changed, document.plan_changed):
            signal.connect(self._refresh)
        watch_font(self, self._refresh)

    def _create_action(
        self, text: str, icon_name: str, shortcut: str, callback: Callable[[], None]
    ) -> QAction:
        action = QAction(create_icon(icon_name), text, self, shortcut=QKeySequence(shortcut))
        shortcut_text = format_shortcut(shortcut)
        action.setToolTip(f"{action.iconText().capitalize()} ({shortcut_text})")
        action.triggered.connect(lambda: callback())
        return action

    def _on_slider_changed(self, position: int) -> None:
        fraction, horizon = position / _SLIDER_STEPS, self._playback.horizon
        self._playback.seek(
            round(
                math.pow(horizon, fraction)
                if self._document.view_state.log_x
                else horizon * fraction
            )
        )

    def _refresh(self) -> None:
        playhead, horizon = self._playback.playhead, self._playback.horizon
        fraction = playhead / horizon
        if self._document.view_state.log_x and horizon > 1:
            fraction = math.log(max(playhead, 1), horizon)
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(min(fraction, 1) * _SLIDER_STEPS))
            self.slider.blockSignals(False)
        widest_text = f"Round {horizon:,} of {horizon:,}"
        self.round_label.setFixedWidth(self.fontMetrics().horizontalAdvance(widest_text) + 8)
        self.round_label.setText(f"Round {playhead:,} of {horizon:,}")
