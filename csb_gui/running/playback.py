"""The playback controller, which moves the playhead and keeps the worker ahead of it."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from enum import Enum, auto

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.errors import InputError
from csb_gui.desktop import error_reporting
from csb_gui.document.document import ExperimentDocument
from csb_gui.running import speed
from csb_gui.running.worker import SimulationWorker

_FRAME_INTERVAL_MS = 15
# The worker simulates this much playback time ahead, in batches, so that most frames only truncate
# cached charts.
_LOOK_AHEAD_SECONDS = 0.16
# A rerun keeps the old curves for this long, so that a fast one replaces them in a single frame.
# Including drawing, this must stay below the 0.25 s target from an edit to its first curves.
_KEEP_OLD_CURVES_SECONDS = 0.15


class PlaybackStatus(Enum):
    IDLE = auto()
    PLAYING = auto()
    PAUSED = auto()


class RunRequest(Enum):
    """A run that is pending until the experiment's plan is built."""

    RUN = auto()  # requested by the user, and played at the selected speed
    RERUN = auto()  # triggered by an edit, and played at full speed


@dataclass
class PlaybackState:
    status: PlaybackStatus = PlaybackStatus.IDLE
    pending_request: RunRequest | None = None
    playhead: int = 0  # the displayed round
    target_round: float = 0.0  # the playhead's target, which may not be simulated yet
    rerun_start_time: float | None = None  # set while a rerun overrides the selected speed
    rerun_merge_key: object = None  # of the edit that triggered the latest rerun
    displayed_merge_key: object = None  # of the edit that produced the displayed results


class PlaybackController(QObject):
    playhead_moved = Signal()
    progress_changed = Signal()  # the worker's progress, while the playhead waits for it
    status_changed = Signal()
    run_started = Signal(bool)  # whether it is a rerun that follows an edit

    def __init__(self, document: ExperimentDocument) -> None:
        super().__init__(document)
        self.document = document
        self.speed, self.auto_run = speed.DEFAULT_SPEED, False
        self.state = PlaybackState()
        self._worker: SimulationWorker | None = None
        self._stopping_workers: list[SimulationWorker] = []
        self._stopwatch, self._redraw_throttle = speed.ProgressStopwatch(), speed.RedrawThrottle()
        self._timer = QTimer(self, interval=_FRAME_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance_frame)
        document.opened.connect(self._on_document_opened)
        document.edited.connect(self._on_document_edited)
        document.plan_changed.connect(self._process_pending_request)

    @property
    def status(self) -> PlaybackStatus:
        return self.state.status

    @property
    def playhead(self) -> int:
        return self.state.playhead

    @property
    def horizon(self) -> int:
        return (self.document.results or self.document).experiment.horizons[-1]

    @property
    def is_compiling(self) -> bool:
        return self._worker is not None and not self._worker.is_ready

    @property
    def is_rerun_pending(self) -> bool:
        """Whether new results are about to replace the displayed ones."""
        displayed_results = self.document.results
        return bool(
            self.state.pending_request is RunRequest.RERUN
            or (
                self._worker
                and displayed_results
                and self._worker.results.plan is not displayed_results.plan
            )
        )

    @property
    def is_full_speed_rerun(self) -> bool:
        """Whether a rerun is overriding the selected speed."""
        return self.state.rerun_start_time is not None

    @property
    def _rounds_per_second(self) -> float:
        if self.is_full_speed_rerun:
            return math.inf
        return speed.compute_rounds_per_second(self.speed, self.horizon)

    @property
    def progress(self) -> float:
        if self._worker and self.state.target_round > self._worker.results.completed_rounds:
            return min(self._worker.progress, self.state.target_round / self.horizon)
        return self.playhead / self.horizon

    @property
    def remaining_playback_seconds(self) -> float:
        return (self.horizon - self.playhead) / self._rounds_per_second

    @property
    def remaining_seconds(self) -> float:
        """The remaining time at the selected speed, or at the worker's measured speed if lower."""
        return max(
            self.remaining_playback_seconds,
            self._stopwatch.estimate_remaining_seconds(self.progress),
        )

    def set_speed(self, speed: int) -> None:
        self.speed, self.state.rerun_start_time = speed, None
        self.state.target_round = min(self.state.target_round, self.playhead + 1)
        self._set_status(self.status)

    def set_auto_run(self, enabled: bool) -> None:
        self.auto_run = enabled
        if enabled and (self.document.results is None or self.document.has_stale_results):
            self.start_run(full_speed=True)

    def start_run(self, full_speed: bool = False) -> None:
        """Run the current experiment from the start, as soon as its plan is built."""
        self.document.reload_changed_policies()
        self.state.pending_request = RunRequest.RERUN if full_speed else RunRequest.RUN
        self._process_pending_request()

    def _on_document_edited(self) -> None:
        if self.auto_run:
            self.start_run(full_speed=True)

    def _process_pending_request(self) -> None:
        document, state = self.document, self.state
        if state.pending_request and document.validation_error:
            # With Auto-run, the request stays pending until the error is fixed. Otherwise it is
            # dropped.
            state.pending_request = RunRequest.RERUN if self.auto_run else None
        elif state.pending_request and document.plan:
            full_speed, state.pending_request = state.pending_request is RunRequest.RERUN, None
            if not (full_speed and self._has_current_results()):
                self._start_playback(document.plan, full_speed)

    def _has_current_results(self) -> bool:
        """Return whether the experiment's complete results are displayed or being computed."""
        document = self.document
        if self._worker:
            return self._worker.results.matches_experiment(document.experiment)
        return bool(
            document.results and document.results.is_complete and not document.has_stale_results
        )

    def _start_playback(self, plan: SimulationPlan, full_speed: bool) -> None:
        document, state = self.document, self.state
        self._stop_worker()
        if document.results and full_speed and state.displayed_merge_key is document.last_merge_key:
            document.history.remove_transient_entry(document.results.plan)
        elif document.results:
            document.history.record_results(document.results)
        state.target_round = 0.0
        state.rerun_merge_key = document.last_merge_key if full_speed else None
        state.rerun_start_time = time.perf_counter() if full_speed else None
        self._redraw_throttle = speed.RedrawThrottle()
        self._start_worker(SimulationResults.from_plan(plan))
        self._set_status(PlaybackStatus.PLAYING)
        self.run_started.emit(full_speed)
        self._advance_frame()

    def toggle_playback(self) -> None:
        """Pause, resume, replay from the start, or start the first run, according to the status."""
        if self.status is PlaybackStatus.PLAYING:
            self.pause()
        elif self.document.results is None:
            self.start_run()
        else:
            self.state.target_round = 0.0 if self.playhead >= self.horizon else float(self.playhead)
            self._set_status(PlaybackStatus.PLAYING)

    def pause(self) -> None:
        if self.status is PlaybackStatus.PLAYING:
            if self._worker:
                self._worker.set_target_round(0)
                self._publish_results(self._worker.results)
                self.playhead_moved.emit()
            self.state.target_round, self.state.rerun_start_time = self.playhead, None
            self._set_status(PlaybackStatus.PAUSED)

    def stop(self) -> None:
        """Stop the worker, and keep the completed rounds."""
        self.pause()
        self.state.pending_request = None
        self._stop_worker()
        if results := self.document.results:
            self.document.history.record_results(results)
            self.state.target_round = self.state.playhead = results.completed_rounds
            self.playhead_moved.emit()
        self._set_status(PlaybackStatus.IDLE)

    def seek(self, round_number: int) -> None:
        """Pause at ``round_number``.

        If that round is not simulated yet, the worker runs up to it.
        """
        if self.document.results is None:
            self.start_run()
        self.pause()
        if results := self.document.results:
            self.state.target_round = float(min(max(round_number, 1), self.horizon))
            if not results.is_complete:
                self._set_status(PlaybackStatus.PAUSED)
            self._advance_frame()

    def step(self, round_count: int) -> None:
        start_round = (
            int(self.state.target_round) if self.status is PlaybackStatus.PAUSED else self.playhead
        )
        self.seek(start_round + round_count)

    def show_results(self, results: SimulationResults) -> None:
        """Stop playback and display ``results`` from the history."""
        self.stop()
        self.document.set_results(results)
        self.state.rerun_merge_key = self.state.displayed_merge_key = None
        self.stop()

    def close(self) -> None:
        self._timer.stop()
        self._stop_worker()
        for worker in self._stopping_workers:
            worker.wait()
        self._stopping_workers.clear()

    def _on_document_opened(self) -> None:
        self._stop_worker()
        results, saved_playhead = self.document.results, self.document.view_state.playhead
        completed_rounds = results.completed_rounds if results else 0
        playhead = saved_playhead if 0 < saved_playhead <= completed_rounds else completed_rounds
        self.state = PlaybackState(playhead=playhead, target_round=playhead)
        self.playhead_moved.emit()
        self._set_status(
            PlaybackStatus.PAUSED if results and not results.is_complete else PlaybackStatus.IDLE
        )
        if self.auto_run and results is None:
            self.start_run(full_speed=True)

    def _set_status(self, status: PlaybackStatus) -> None:
        self.state.status, self._stopwatch = status, speed.ProgressStopwatch(self.progress)
        if status is PlaybackStatus.IDLE:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
        self.status_changed.emit()

    def _start_worker(self, results: SimulationResults) -> None:
        self._worker = SimulationWorker(results)
        self._worker.start()

    def _stop_worker(self) -> None:
        # The worker is not joined here, because it may be compiling.
        self._stopping_workers = [
            worker for worker in self._stopping_workers if not worker.isFinished()
        ]
        if self._worker:
            self._worker.request_stop()
            self._stopping_workers.append(self._worker)
            self._worker = None

    def _publish_results(self, results: SimulationResults) -> None:
        self.state.displayed_merge_key = self.state.rerun_merge_key
        self.state.playhead = min(int(self.state.target_round), results.completed_rounds)
        self.document.set_results(results)

    def _should_keep_old_curves(self) -> bool:
        start_time = self.state.rerun_start_time
        is_recent = (
            start_time is not None and time.perf_counter() - start_time < _KEEP_OLD_CURVES_SECONDS
        )
        return is_recent and self.is_rerun_pending

    def _advance_frame(self) -> None:
        """Run one frame of playback. The timer calls this every ``_FRAME_INTERVAL_MS``."""
        is_playing = self.status is PlaybackStatus.PLAYING
        elapsed_seconds = self._stopwatch.record_lap()
        if self._worker and (error := self._worker.error):
            self._handle_worker_error(error)
            return
        # Read once, because the worker thread replaces its results during the frame.
        results = self._worker.results if self._worker else self.document.results
        if results is None:
            return
        if self.is_compiling:  # compile time must not count towards the time estimate
            self._stopwatch = speed.ProgressStopwatch(self.progress)
        if is_playing:
            self._advance_target_round(results, elapsed_seconds)
        required_round = self._add_look_ahead(results) if is_playing else self.state.target_round
        self._request_rounds(results, required_round)
        self._update_display(results)
        if results.is_complete:
            self._finish_simulation(results)
        if results.is_complete and (self.playhead == results.plan.max_horizon or not is_playing):
            self._finish_playback()
        elif not is_playing and required_round <= results.completed_rounds:
            self._timer.stop()

    def _handle_worker_error(self, error: Exception) -> None:
        self.stop()
        if isinstance(error, InputError):  # no dialog, because Auto-run may raise it on every save
            self.document.message_posted.emit(f"The run stopped. {error}")
        else:
            error_reporting.report_error(error)

    def _advance_target_round(self, results: SimulationResults, elapsed_seconds: float) -> None:
        """Move ``state.target_round`` forward by ``elapsed_seconds`` at the playback speed."""
        horizon, rounds_per_second = results.plan.max_horizon, self._rounds_per_second
        # If the worker is slower than the playback speed, the target waits for it.
        start_round = min(self.state.target_round, results.completed_rounds)
        self.state.target_round = (
            horizon
            if math.isinf(rounds_per_second)
            else min(horizon, start_round + rounds_per_second * elapsed_seconds)
        )

    def _add_look_ahead(self, results: SimulationResults) -> float:
        """Return the target round, plus the look-ahead if less than a third of that is buffered."""
        target_round = self.state.target_round
        look_ahead_rounds = self._rounds_per_second * _LOOK_AHEAD_SECONDS
        if target_round + look_ahead_rounds / 3 + 1 > results.completed_rounds:
            return min(results.plan.max_horizon, target_round + look_ahead_rounds + 2)
        return target_round

    def _request_rounds(self, results: SimulationResults, required_round: float) -> None:
        """Make the worker simulate up to ``required_round``, starting a worker if necessary."""
        if required_round > results.completed_rounds and self._worker is None:
            self._start_worker(results)
        if self._worker:
            self._worker.set_target_round(int(required_round))

    def _update_display(self, results: SimulationResults) -> None:
        """Publish ``results`` if a redraw is due, and signal the new playhead or progress."""
        previous_playhead = self.playhead
        is_waiting = self.state.target_round > results.completed_rounds
        is_redraw_due = not is_waiting or self._redraw_throttle.is_redraw_due()
        if results.is_complete or (is_redraw_due and not self._should_keep_old_curves()):
            self._publish_results(results)
        if self.playhead > previous_playhead:
            self._redraw_throttle.restart()
        if self.playhead != previous_playhead:
            self.playhead_moved.emit()
        elif is_waiting and not self.is_compiling:
            self.progress_changed.emit()

    def _finish_simulation(self, results: SimulationResults) -> None:
        """Release the worker, if there is one, and add its complete ``results`` to the history."""
        if self._worker:
            self._stop_worker()
            self.document.history.record_results(results)

    def _finish_playback(self) -> None:
        self.state.rerun_start_time = None
        if self.status is not PlaybackStatus.IDLE:
            self._set_status(PlaybackStatus.IDLE)
