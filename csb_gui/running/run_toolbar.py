"""The run toolbar: Run, Pause, Stop, the speed slider and the progress bar."""

from __future__ import annotations

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QSlider, QToolBar

from csb_gui.document.document import ExperimentDocument
from csb_gui.running import speed
from csb_gui.running.playback import PlaybackController, PlaybackStatus
from csb_gui.widgets.controls import create_action_button, create_checkbox, create_row, wrap_layout
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label, format_tooltip, watch_font
from csb_gui.widgets.shortcuts import format_shortcut

_AUTO_RUN_TOOLTIP = "Run again at full speed after every edit."
# A longer playback is for watching single rounds. Its duration would read as computing time.
_MAX_PLAYBACK_ESTIMATE_SECONDS = 120


class RunToolBar(QToolBar):
    def __init__(self, document: ExperimentDocument, playback: PlaybackController) -> None:
        super().__init__("Run")
        self._document, self._playback = document, playback
        self.setMovable(False)
        self.setIconSize(QSize(16, 16))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.run_action = QAction(
            create_icon("play", "white"), "&Run", self, shortcut=QKeySequence("Ctrl+R")
        )
        self.run_action.setIconVisibleInMenu(False)
        self.pause_action = QAction("&Pause", self, shortcut=QKeySequence("Space"))
        self.stop_action = QAction(
            create_icon("stop"), "&Stop", self, shortcut=QKeySequence("Ctrl+.")
        )
        self.pin_action = QAction(
            create_icon("pin"), "P&in Result", self, shortcut=QKeySequence("Ctrl+P"), checkable=True
        )
        self.auto_run_action = QAction(
            "&Auto-run", self, shortcut=QKeySequence("Ctrl+Shift+R"), checkable=True
        )
        self.pause_action.setToolTip(
            format_tooltip(f"Pause or resume ({format_shortcut('Space')}).")
        )
        self.stop_action.setToolTip(format_tooltip("Stop, and keep the completed rounds."))
        self.pin_action.setToolTip(
            format_tooltip("Keep this result as a faint overlay on later ones.")
        )
        self.pin_action.setIconText("Pin")
        self.run_action.triggered.connect(lambda: playback.start_run())
        self.pause_action.triggered.connect(playback.toggle_playback)
        self.stop_action.triggered.connect(playback.stop)
        self.pin_action.triggered.connect(self._set_pinned)
        self.auto_run_action.toggled.connect(playback.set_auto_run)
        self.auto_run_checkbox = create_checkbox(
            "Auto-run", _AUTO_RUN_TOOLTIP, self.auto_run_action.setChecked
        )
        self.auto_run_action.toggled.connect(self.auto_run_checkbox.setChecked)
        self.buttons = {
            action: create_action_button(action)
            for action in (self.run_action, self.pause_action, self.stop_action, self.pin_action)
        }
        self.buttons[self.run_action].setObjectName("primary")
        self.speed_slider = QSlider(Qt.Orientation.Horizontal)
        self.speed_slider.setMaximum(speed.MAX_SPEED)
        self.speed_slider.setValue(playback.speed)
        self.speed_slider.setAccessibleName("Speed")
        self.speed_slider.setToolTip(
            format_tooltip(
                "Playback speed, from one round per second to full speed. It does not affect "
                "results. The Learning view has its own speed."
            )
        )
        self.speed_slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed_slider.setFixedWidth(130)
        self.speed_slider.valueChanged.connect(playback.set_speed)
        self._speed_label = create_label(role="note")
        self.progress_bar = QProgressBar(maximum=1000, textVisible=False)
        self.progress_bar.setFixedWidth(110)
        self.remaining_time_label = create_label(role="note")
        watch_font(self, self._set_fixed_widths)
        *transport_buttons, pin_button = self.buttons.values()
        self.content_layout = create_row(*transport_buttons, spacing=4)
        for group in (
            (create_label("Speed"), self.speed_slider, self._speed_label),
            (self.auto_run_checkbox, pin_button),
        ):
            self.content_layout.addSpacing(12)
            self.content_layout.addLayout(create_row(*group, spacing=8))
        self.content_layout.addLayout(
            create_row(None, self.progress_bar, self.remaining_time_label), 1
        )
        container = wrap_layout(self.content_layout)
        container.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(container)
        for signal in (document.plan_changed, document.history.changed, playback.status_changed):
            signal.connect(self._refresh)
        for signal in (playback.playhead_moved, playback.progress_changed):
            signal.connect(self._update_progress)
        self._last_refresh_key: object = None
        self._is_on_learning_page, self._other_page_speed = False, speed.MIN_SPEED
        for signal in (document.view_changed, playback.status_changed):
            signal.connect(self._sync_speed_with_page)
        self._refresh()

    def _set_fixed_widths(self) -> None:
        """Size the widgets for their longest texts, so that the layout is stable."""
        measure_text = self.fontMetrics().horizontalAdvance
        self.buttons[self.pause_action].setFixedWidth(measure_text("Resume") + 44)
        self._speed_label.setFixedWidth(measure_text("6.7 million rounds/s") + 8)
        self.remaining_time_label.setFixedWidth(measure_text("100%, 000 min left"))

    def _sync_speed_with_page(self) -> None:
        """Switch to or from the Learning page's own speed, which is initially the minimum.

        A run at full speed is not slowed down.
        """
        playback, is_on_learning_page = self._playback, self._document.view_state.page == "learning"
        is_at_full_speed = playback.status is PlaybackStatus.PLAYING and (
            playback.is_full_speed_rerun or playback.speed == speed.MAX_SPEED
        )
        if is_on_learning_page != self._is_on_learning_page and not is_at_full_speed:
            page_speed, self._other_page_speed = self._other_page_speed, playback.speed
            self._is_on_learning_page = is_on_learning_page
            playback.set_speed(page_speed)
            self.speed_slider.setValue(page_speed)

    def _set_pinned(self, checked: bool) -> None:
        if results := self._document.results:
            self._document.history.record_results(results)
            self._document.update_history_entry(
                "pinning", results.plan, is_pinned=checked, is_hidden=False
            )
            if checked:
                self._document.message_posted.emit(
                    "Pinned. This result will be shown as a faint overlay on later ones."
                )

    def _refresh(self) -> None:
        document, playback, results = self._document, self._playback, self._document.results
        is_playing = playback.status is PlaybackStatus.PLAYING
        is_before_horizon = playback.playhead < playback.horizon
        self.run_action.setEnabled(not document.validation_error)
        shortcut = format_shortcut(self.run_action.shortcut())
        self.run_action.setToolTip(
            format_tooltip(
                document.validation_error or f"Run the experiment from the start ({shortcut})."
            )
        )
        text = (
            "&Pause" if is_playing or not results else "Res&ume" if is_before_horizon else "Re&play"
        )
        if text != self.pause_action.text() or self.pause_action.icon().isNull():
            self.pause_action.setText(text)
            self.pause_action.setIcon(create_icon("pause" if text == "&Pause" else "play"))
        self.pause_action.setEnabled(is_playing or bool(results))
        self.stop_action.setEnabled(playback.status is not PlaybackStatus.IDLE)
        entry = document.history.find_entry(results.plan) if results else None
        self.pin_action.setEnabled(bool(results and results.point_count))
        self.pin_action.setChecked(bool(entry and entry.is_pinned))
        self._speed_label.setText(speed.format_speed(playback.speed, playback.horizon))
        self._update_progress()

    def _update_progress(self) -> None:
        playback, results = self._playback, self._document.results
        refresh_key = results and (
            results.plan,
            bool(results.point_count),
            playback.playhead < playback.horizon,
        )
        if refresh_key != self._last_refresh_key:
            self._last_refresh_key = refresh_key
            self._refresh()
        is_active = playback.status is not PlaybackStatus.IDLE
        self.progress_bar.setVisible(is_active)
        self.progress_bar.setValue(int(1000 * playback.progress))
        text = f"{int(100 * playback.progress)}%" if is_active else ""
        if playback.status is PlaybackStatus.PAUSED:
            text += ", paused"
        elif is_active and playback.remaining_playback_seconds > _MAX_PLAYBACK_ESTIMATE_SECONDS:
            text += ", low speed"
        elif (
            is_active
            and not playback.is_compiling
            and (remaining_seconds := playback.remaining_seconds)
        ):
            text += f", {speed.format_duration(remaining_seconds)} left"
        self.remaining_time_label.setText(text)
