"""Background compilation of the kernels, so that Run does not have to wait for it."""

from __future__ import annotations

import gc

from PySide6.QtCore import QObject, Signal

from csb_engine.analysis.intervals import compute_interval_factor
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.runner import are_kernels_compiled, compile_kernels
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.document.document import ExperimentDocument

_STATUS_TEXT = "Compiling. The first use of a policy on this computer takes a few seconds."


def _warm_up_engine(plan: SimulationPlan) -> None:
    # This imports SciPy, which would otherwise delay the first summary.
    compute_interval_factor(plan.experiment.runs)
    compile_kernels(plan)


class EngineWarmup(QObject):
    status_changed = Signal(str)

    def __init__(self, document: ExperimentDocument) -> None:
        super().__init__(document)
        self._document, self._task_runner = document, BackgroundTaskRunner(self)

    def start(self) -> None:
        self._document.plan_changed.connect(self._warm_up_if_needed)
        self._warm_up_if_needed()

    def _warm_up_if_needed(self) -> None:
        plan = self._document.plan
        if not self._task_runner.is_busy:
            needs_warmup = plan is not None and not are_kernels_compiled(plan)
            if plan and needs_warmup:
                self._task_runner.submit(lambda: _warm_up_engine(plan), self._on_warmup_finished)
            self.status_changed.emit(_STATUS_TEXT if needs_warmup else "")

    def _on_warmup_finished(self, _: None) -> None:
        gc.freeze()  # the compiler's objects are permanent, and would slow every later collection
        self._warm_up_if_needed()

    def close(self) -> None:
        self._task_runner.close()
