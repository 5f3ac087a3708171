"""The simulation worker thread."""

from __future__ import annotations

import threading

from PySide6.QtCore import QThread

from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import Simulation, compile_kernels

# The first time slice is short for low latency. Later ones grow, to amortise their fixed cost.
_FIRST_SLICE_SECONDS, _MAX_SLICE_SECONDS, _SLICE_GROWTH_FACTOR = 0.04, 0.25, 1.3


class SimulationWorker(QThread):
    """Simulates up to a target round. It emits no signal per slice: a timer polls ``results``."""

    def __init__(self, results: SimulationResults) -> None:
        super().__init__()
        self.results = results
        self.error: Exception | None = None
        self.is_ready = False  # the kernels are compiled
        self._simulation: Simulation | None = None
        self._condition = threading.Condition()
        self._target_round = 0
        self._is_stop_requested = False

    @property
    def progress(self) -> float:
        simulation = self._simulation
        return (
            simulation.progress
            if simulation
            else self.results.completed_rounds / self.results.plan.max_horizon
        )

    def set_target_round(self, target_round: int) -> None:
        """Simulate up to ``target_round``.

        If that round is already completed, the current slice is suspended and its progress is kept.
        """
        with self._condition:
            self._target_round = target_round
            simulation = self._simulation  # read once, since the thread clears it when it ends
            if simulation and target_round <= self.results.completed_rounds:
                simulation.halt()
            self._condition.notify()

    def request_stop(self) -> None:
        self._is_stop_requested = True
        self.set_target_round(0)

    def run(self) -> None:
        try:
            compile_kernels(self.results.plan)
            if not self._is_stop_requested:
                with Simulation(self.results) as self._simulation:
                    self.is_ready = True
                    self._run_slices(self._simulation)
        except Exception as error:
            self.error = error
        finally:
            self._simulation = None

    def _run_slices(self, simulation: Simulation) -> None:
        slice_seconds = _FIRST_SLICE_SECONDS
        while not self.results.is_complete:
            with self._condition:
                self._condition.wait_for(
                    lambda: (
                        self._is_stop_requested
                        or self._target_round > self.results.completed_rounds
                    )
                )
                if self._is_stop_requested:
                    return
                simulation.resume()
                target_round = self._target_round
            self.results = simulation.advance(target_round, slice_seconds)
            slice_seconds = min(slice_seconds * _SLICE_GROWTH_FACTOR, _MAX_SLICE_SECONDS)
