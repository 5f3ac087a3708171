"""Playback timing: the speed slider's scale, the time estimate and redraw throttling."""

from __future__ import annotations

import math
import time

from csb_engine.utils.formatting import format_number

MIN_SPEED, DEFAULT_SPEED, MAX_SPEED = 0, 75, 100
_DEFAULT_DURATION_SECONDS = 15
_MIN_DURATION_SECONDS = 1


def compute_rounds_per_second(speed: int, horizon: int) -> float:
    """Return the playback rate for the slider position ``speed``.

    The scale is piecewise logarithmic: 1 at ``MIN_SPEED``, the whole ``horizon`` in
    ``_DEFAULT_DURATION_SECONDS`` at ``DEFAULT_SPEED``, and infinite at ``MAX_SPEED``.
    """
    default_rate = max(1.0, horizon / _DEFAULT_DURATION_SECONDS)
    if speed >= MAX_SPEED:
        return math.inf
    if speed <= DEFAULT_SPEED:
        return math.pow(default_rate, speed / DEFAULT_SPEED)
    return default_rate * math.pow(
        _DEFAULT_DURATION_SECONDS / _MIN_DURATION_SECONDS,
        (speed - DEFAULT_SPEED) / (MAX_SPEED - DEFAULT_SPEED),
    )


def format_speed(speed: int, horizon: int) -> str:
    rate = compute_rounds_per_second(speed, horizon)
    if math.isinf(rate):
        return "Full speed"
    rate_text = f"{format_number(rate / 1e6, 2)} million" if rate >= 1e6 else format_number(rate, 2)
    return "1 round/s" if rate_text == "1" else f"{rate_text} rounds/s"


def format_duration(seconds: float) -> str:
    for unit_seconds, unit_name in ((86_400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:,.0f} {unit_name}"
    return f"{math.ceil(seconds)} s"


class ProgressStopwatch:
    """Times a period of playback. ``progress`` is the fraction completed at its start."""

    def __init__(self, progress: float = 0.0) -> None:
        self._start_time = self._last_lap_time = time.perf_counter()
        self._start_progress = progress

    def record_lap(self) -> float:
        previous_lap_time, self._last_lap_time = self._last_lap_time, time.perf_counter()
        return self._last_lap_time - previous_lap_time

    def estimate_remaining_seconds(self, progress: float) -> float:
        """Return the remaining time at the average rate so far, or 0 if it is too early."""
        progress_delta = progress - self._start_progress
        elapsed_seconds = time.perf_counter() - self._start_time
        return (
            (1 - progress) * elapsed_seconds / progress_delta
            if elapsed_seconds >= 0.7 and progress_delta > 0
            else 0.0
        )


class RedrawThrottle:
    """Limits the frame rate by a frame's CPU time, so that drawing cannot starve the worker."""

    MAX_TIME_FRACTION = 0.1  # of wall-clock time that drawing may use
    MAX_WAIT_SECONDS = 1.0

    def __init__(self) -> None:
        self._start_time = self._start_cpu_time = -math.inf

    def restart(self) -> None:
        self._start_time, self._start_cpu_time = time.perf_counter(), time.thread_time()

    def is_redraw_due(self) -> bool:
        cpu_seconds = time.thread_time() - self._start_cpu_time
        return time.perf_counter() - self._start_time >= min(
            cpu_seconds / self.MAX_TIME_FRACTION, self.MAX_WAIT_SECONDS
        )
