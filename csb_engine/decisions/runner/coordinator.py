"""The loop that records finished trials and starts their replacements.

Each step is one write transaction. A trial is pending under a short lease, which every step renews,
so the trials of a killed runner expire within seconds.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from csb_engine.decisions import pending
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.open_trials import Trial, count_open_trials
from csb_engine.decisions.runner import admission
from csb_engine.decisions.runner.jobs import JobPool, JobResult
from csb_engine.decisions.runner.recorder import ResultRecorder
from csb_engine.decisions.runner.status import RunnerControl, RunnerStatus, StopReason
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import remove_rounding_error
from csb_engine.utils.signals import defer_signals
from csb_engine.utils.validation import validate_fields

MAX_JOB_COUNT = 1_000
LEASE_SECONDS = 5.0
_RENEWALS_PER_LEASE = 5
_POLL_INTERVAL_SECONDS = 0.05

TransactionFactory = Callable[[], AbstractContextManager[DecisionEngine]]


@dataclass(frozen=True)
class RunnerOptions:
    """``Decision.run`` documents the fields."""

    n_jobs: Annotated[int, Meta(ge=1, le=MAX_JOB_COUNT)] = 1
    max_spend: Annotated[float, Meta(ge=0, le=1e100, description="0 or more")] | None = None
    timeout: pending.Timeout | None = None

    def __post_init__(self) -> None:
        validate_fields(self)


class Coordinator:
    """One run. With no ``control``, only a limit, a verdict, an error or a signal ends it."""

    def __init__(
        self,
        open_transaction: TransactionFactory,
        pool: JobPool,
        options: RunnerOptions,
        control: RunnerControl | None,
    ) -> None:
        self._open_transaction, self._pool, self._options = open_transaction, pool, options
        self._is_bounded = control is not None or options.max_spend is not None
        self._control = control or RunnerControl()
        self._recorder = ResultRecorder()
        self._running: set[Trial] = set()
        self._unrecorded: list[JobResult] = []
        self._stop_reason: StopReason | None = None
        self._is_arm_in_backoff = False
        self._status = RunnerStatus()

    def run(self, progress: Callable[[RunnerStatus], object]) -> RunnerStatus:
        """Run until a stop reason holds. A deferred signal is raised again at the end."""
        with defer_signals() as signals:
            try:
                while not self._control.is_abandoned:
                    self._run_step()
                    if self._stop_reason and not self._running:
                        break
                    progress(self._status)
                    self._wait_for_event(signals)
                else:
                    self._stop_reason = self._stop_reason or "stopped"
            finally:
                self._finish()
            progress(self._status)
        return self._status

    def _wait_for_event(self, signals: list[int]) -> None:
        """Wait for a result, a request to stop, or the time of the next renewal or retry."""
        interval = LEASE_SECONDS / _RENEWALS_PER_LEASE
        if self._is_arm_in_backoff or not self._running:
            interval = 2 * _POLL_INTERVAL_SECONDS
        deadline, control = time.monotonic() + interval, self._control
        while True:
            self._unrecorded = self._pool.collect_results(_POLL_INTERVAL_SECONDS)
            if signals:
                (control.abandon if len(signals) > 1 else control.stop)()
            is_newly_stopped = control.is_stopped and self._stop_reason not in ("stopped", "error")
            if self._unrecorded or is_newly_stopped or control.is_abandoned:
                return
            if time.monotonic() >= deadline:
                return

    def _record_results(self, engine: DecisionEngine) -> None:
        for result in self._unrecorded:
            self._running.discard(result.trial)
            self._recorder.record_result(engine, result)

    def _list_leased_trials(self) -> list[Trial]:
        return [*self._running, *self._recorder.deferred_failures]

    def _run_step(self) -> None:
        with self._open_transaction() as engine:
            if engine.state.criteria.goal == "serve" and not self._is_bounded:
                raise InputError("The goal “serve” never ends, so give max_spend.", "max_spend")
            self._record_results(engine)
            pending.renew_trials(engine, self._list_leased_trials(), LEASE_SECONDS)
            pending.expire_trials(engine, default_timeout=LEASE_SECONDS)
            previous_trials = set(self._running)
            self._stop_reason = self._open_trials(engine)
            is_stalled = not (self._running or self._is_arm_in_backoff)
            if is_stalled and self._stop_reason is None and self._recorder.deferred_failures:
                # No other item can show that the arm works.
                self._recorder.record_deferred_failures(engine)
                self._stop_reason = self._open_trials(engine)
            self._update_status(engine)
        self._unrecorded = []
        for trial in self._running - previous_trials:
            self._pool.start(trial)

    def _open_trials(self, engine: DecisionEngine) -> StopReason | None:
        """Schedule trials for the idle jobs. Return a stop reason if none can follow."""
        state, options = engine.state, self._options
        self._is_arm_in_backoff = False
        if self._recorder.fatal_error:
            return "error"
        if self._control.is_stopped:
            return "stopped"
        if state.verdict.status != "open" and state.criteria.goal == "find":
            return "verdict"
        while len(self._running) < options.n_jobs:
            if (name := engine.scheduler.get_next_arm()) is None:
                return None if _count_pending_trials(engine) else "blocked"
            if (max_spend := options.max_spend) is not None:
                if not admission.is_affordable(state, name, max_spend):
                    return "max_spend"
                overdue_trials = self._pool.list_overdue_trials()
                if not admission.is_affordable_now(state, name, max_spend, overdue_trials):
                    return None if _count_pending_trials(engine) else "max_spend"
            is_arm_running = any(trial.name == name for trial in self._running)
            if self._recorder.is_in_backoff(engine, name, is_arm_running):
                self._is_arm_in_backoff = True
                return None
            if admission.is_too_far_ahead(engine, name, options.n_jobs):
                return None
            trial = engine.scheduler.open_trial(LEASE_SECONDS)
            assert trial is not None
            self._running.add(trial)
        return None

    def _finish(self) -> None:
        """Record what has finished, and release the other trials."""
        self._unrecorded = [*self._unrecorded, *self._pool.close()]
        with self._open_transaction() as engine:
            self._record_results(engine)
            self._recorder.record_final_failures(engine)
            pending.release_trials(engine, self._list_leased_trials())
            self._running, self._recorder.deferred_failures = set(), []
            self._update_status(engine)

    def _update_status(self, engine: DecisionEngine) -> None:
        recorder = self._recorder
        self._status = RunnerStatus(
            stop_reason=self._stop_reason,
            trials=recorder.trial_count,
            failures=recorder.failure_count,
            spend=remove_rounding_error(recorder.spend),
            total_spend=remove_rounding_error(engine.state.total_cost),
            running_count=len(self._running),
            foreign_count=max(0, _count_pending_trials(engine) - len(self._list_leased_trials())),
            error=recorder.fatal_error or recorder.last_error,
        )


def _count_pending_trials(engine: DecisionEngine) -> int:
    """Return the number of all workers' pending trials that have an id."""
    return sum(count_open_trials(arm) for arm in engine.state.arms.values() if arm.open_trials)
