"""The worked example's description, and the button that runs its simulated trials."""

from __future__ import annotations

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from csb_engine.api.decision import Decision
from csb_engine.teaching import example_decision
from csb_gui.decide.model import DecisionViewModel
from csb_gui.widgets.controls import create_button, create_row
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label

_TICK_INTERVAL_MS = 100
# Each tick runs one trial plus this fraction of those so far, so the first ones can be followed.
_TRIAL_GROWTH_RATE = 0.02


class DecisionExampleBar(QFrame):
    def __init__(self, model: DecisionViewModel) -> None:
        super().__init__()
        self.setObjectName("message_bar")
        self.setProperty("role", "notice")
        self._model = model
        self.description_label = create_label(word_wrap=True)
        self.run_button = create_button(
            "Run the Trials", "Simulate the scheduled trials.", self._toggle_running, "play"
        )
        layout = create_row(self.description_label, self.run_button)
        layout.setStretch(0, 1)
        layout.setContentsMargins(8, 3, 3, 3)
        self.setLayout(layout)
        self.timer = QTimer(self, interval=_TICK_INTERVAL_MS, singleShot=True)
        self.timer.timeout.connect(self._on_timer_timeout)
        self._is_running = False
        model.changed.connect(self._refresh)
        self._refresh()

    def _toggle_running(self) -> None:
        self._is_running = not self._is_running
        self._refresh()

    def _run_trials(self, decision: Decision) -> str:
        if example_decision.run_trials(decision, 1 + int(_TRIAL_GROWTH_RATE * decision.trials)):
            return ""
        self._is_running = False
        return "No trial is left to run."

    def _on_timer_timeout(self) -> None:
        if self._is_running and self.isVisible():
            self._model.try_apply_operation(self._run_trials)
        else:
            self._is_running = False
            self._refresh()

    def _refresh(self) -> None:
        has_verdict = self._model.summary.verdict.status != "open"
        self._is_running &= not has_verdict
        self.description_label.setText(
            example_decision.format_conclusion(self._model.summary)
            if has_verdict
            else example_decision.EXAMPLE_DESCRIPTION
        )
        self.run_button.setEnabled(not has_verdict)
        self.run_button.setText("Pause" if self._is_running else "Run the Trials")
        self.run_button.setIcon(create_icon("pause" if self._is_running else "play"))
        if self._is_running:
            self.timer.start()
