"""The threads that run trials, and the queue of their results."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.runner.evaluators import TrialCall, describe_exception


@dataclass(frozen=True)
class JobResult:
    """What a trial's call returned, or else ``error``. It ``is_late`` if the job was abandoned."""

    trial: Trial
    start_time: float
    value: object = None
    error: str = ""
    is_late: bool = False


@dataclass(frozen=True)
class _Job:
    trial: Trial
    call: TrialCall
    start_time: float


class JobPool:
    """Runs trials in daemon threads, so that one which never returns blocks no exit.

    Only the thread that created the pool calls its methods. After ``close``, the threads that still
    finish pass their results to ``record_late_result``.
    """

    def __init__(
        self,
        create_call: Callable[[Trial], TrialCall],
        timeout: float | None,
        record_late_result: Callable[[JobResult], None],
    ) -> None:
        self._create_call, self._record_late_result = create_call, record_late_result
        self._timeout = timeout or math.inf
        self._condition = threading.Condition()
        self._active: dict[Trial, _Job] = {}
        self._overdue: set[Trial] = set()
        self._results: list[JobResult] = []
        self._is_closed = False
        self._queue: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread_count = 0

    def start(self, trial: Trial) -> None:
        job = _Job(trial, self._create_call(trial), time.monotonic())
        with self._condition:
            self._active[trial] = job
            busy_count = len(self._active) + len(self._overdue)
        self._queue.put(job)
        if busy_count > self._thread_count:
            self._thread_count += 1
            threading.Thread(target=self._run_jobs, name="csb-trial", daemon=True).start()

    def _run_jobs(self) -> None:
        while job := self._queue.get():
            self._run_job(job)

    def _run_job(self, job: _Job) -> None:
        value, error = None, ""
        try:
            value = job.call.run()
        except BaseException as exception:
            error = describe_exception(exception)
        with self._condition:
            is_late = self._active.pop(job.trial, None) is None
            self._overdue.discard(job.trial)
            if is_late and error:  # it already counts as failed, or was released
                return
            result = JobResult(job.trial, job.start_time, value, error, is_late)
            if not self._is_closed:
                self._results.append(result)
                self._condition.notify()
                return
        self._record_late_result(result)

    def list_overdue_trials(self) -> list[Trial]:
        """Return the trials that timed out and still run, which may yet have a cost."""
        with self._condition:
            return list(self._overdue)

    def collect_results(self, max_wait: float) -> list[JobResult]:
        """Return the new results and timeouts, waiting up to ``max_wait`` seconds for one."""
        with self._condition:
            if oldest := next(iter(self._active.values()), None):
                max_wait = min(max_wait, oldest.start_time + self._timeout - time.monotonic())
            self._condition.wait_for(lambda: self._results, max(0, max_wait))
            results, self._results = self._results, []
            for job in list(self._active.values()):
                if time.monotonic() >= job.start_time + self._timeout:
                    self._active.pop(job.trial).call.cancel()
                    self._overdue.add(job.trial)
                    error = f"It timed out after {self._timeout:g} s.{job.call.diagnostics}"
                    results.append(JobResult(job.trial, job.start_time, error=error))
            return results

    def close(self) -> list[JobResult]:
        """Cancel the active jobs, and return the results that were not collected."""
        with self._condition:
            self._is_closed = True
            while self._active:
                self._active.popitem()[1].call.cancel()
            for _ in range(self._thread_count):
                self._queue.put(None)
            return self._results
