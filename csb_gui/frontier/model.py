"""The state of the Frontier view. Fits run in the background, and a threshold is a look-up."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from csb_engine.analysis.frontier.fitting import FrontierFit, check_passing_reward, fit_frontier
from csb_engine.analysis.frontier.selection import (
    FrontierSelection,
    create_objective,
    select_strategies,
)
from csb_engine.model.objective import Threshold
from csb_gui.desktop.tasks import BackgroundTaskRunner, TaskCancelledError


class FrontierViewModel(QObject):
    """Holds ``selection``, and the ``options`` of the latest fit that was requested."""

    changed = Signal()

    def __init__(self, parent: QObject, name: str, selection: FrontierSelection) -> None:
        super().__init__(parent)
        self.name, self.selection, self.options = name, selection, selection.fit.options
        self._task_runner, self._fit_token = BackgroundTaskRunner(self), object()

    @property
    def is_fitting(self) -> bool:
        return self._task_runner.is_busy

    def set_threshold(self, threshold: Threshold, subsidy: float = 0.0) -> None:
        fit = self.selection.fit
        self.selection = select_strategies(fit, create_objective(fit.data, threshold, subsidy))
        self.changed.emit()

    def move_threshold(self, value: float) -> None:
        """Set the threshold to ``value``, clipped to the reward range."""
        low, high = self.selection.objective.reward_range
        self.set_threshold(min(high, max(low, value)))

    def change_options(self, **changes: Any) -> None:
        """Start a fit with ``changes`` to ``options``, and cancel any that is running."""
        options, data = replace(self.options, **changes), self.selection.fit.data
        check_passing_reward(options, data.scale)
        if options == self.options:
            return
        self.options, self._fit_token = options, (fit_token := object())

        def check_cancelled(_: float) -> None:
            if fit_token is not self._fit_token:
                raise TaskCancelledError

        self._task_runner.submit(
            lambda: fit_frontier(data, options, check_cancelled), self._adopt_fit
        )
        self.changed.emit()

    def _adopt_fit(self, fit: FrontierFit) -> None:
        self.selection = select_strategies(fit, self.selection.objective)
        self.changed.emit()

    def close(self) -> None:
        self._fit_token = object()
        self._task_runner.close()
