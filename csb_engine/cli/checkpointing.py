"""Runs a simulation with periodic checkpoints, and a last one when a stop signal arrives."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from csb_engine.cli.output_writer import OutputWriter
from csb_engine.cli.terminal import format_command, print_note
from csb_engine.persistence.session_writer import SessionWriter
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import Simulation
from csb_engine.utils.progress import ProgressCallback
from csb_engine.utils.signals import defer_signals

_MIN_CHECKPOINT_INTERVAL_SECONDS = 10.0
_INTERVAL_TO_SAVE_TIME_RATIO = 50  # saving takes at most 2% of the time


class _SimulationThread(threading.Thread):
    """Runs the simulation, so that the main thread can handle signals during compilation."""

    def __init__(self, results: SimulationResults, thread_count: int | None) -> None:
        super().__init__(daemon=True)
        self.results, self.progress_fraction, self._thread_count = results, 0.0, thread_count
        self.error: BaseException | None = None
        self.is_cancelled = False

    def run(self) -> None:
        try:
            with Simulation(self.results, self._thread_count, self._update_progress) as simulation:
                while not self.results.is_complete:
                    self.results = simulation.advance()
        except BaseException as error:
            self.error = error

    def _update_progress(self, fraction: float) -> None:
        self.progress_fraction = fraction
        if self.is_cancelled:
            raise KeyboardInterrupt


def _format_path_argument(path: Path) -> str:
    # argparse would parse a path that starts with a hyphen as an option.
    return f".{os.sep}{path}" if str(path).startswith("-") else str(path)


def format_resume_command(session_path: Path, policy_paths: Sequence[Path]) -> str:
    """Return the command line that resumes the session at ``session_path`` and saves it there."""
    session_argument = _format_path_argument(session_path)
    arguments = ["csb", "run", session_argument, "--save", session_argument]
    for policy_path in policy_paths:  # a session holds no code
        arguments += ["--policy", _format_path_argument(policy_path)]
    return format_command(arguments)


def _save_checkpoint(
    results: SimulationResults,
    session_writer: SessionWriter,
    output_writer: OutputWriter,
    policy_paths: Sequence[Path],
) -> str:
    """Save incomplete ``results``, and return the message to print if the run stops here."""
    if session_writer.has_completed_version(results):
        return f"{session_writer.path} still contains the completed result."
    path = output_writer.save_session(results)
    message = output_writer.error_text or f"The run is saved in {path}."
    if path:
        message += f" To resume: {format_resume_command(path, policy_paths)}"
    return message


def run_with_checkpoints(
    results: SimulationResults,
    thread_count: int | None,
    progress: ProgressCallback,
    output_writer: OutputWriter,
    policy_paths: Sequence[Path],
) -> SimulationResults:
    """Complete ``results`` and save the session, periodically and at the end.

    On a stop signal, save the partial results, print the command that resumes them, and re-raise
    the signal. ``policy_paths`` are the ``--policy`` files that this command must repeat.
    """
    session_writer = output_writer.session_writer
    assert session_writer
    worker = _SimulationThread(results, thread_count)
    saved_results, has_warned = results, False
    next_checkpoint_time = time.monotonic() + _MIN_CHECKPOINT_INTERVAL_SECONDS
    with defer_signals() as deferred_signals:
        worker.start()
        while worker.is_alive() and not deferred_signals:
            worker.join(0.1)
            progress(worker.progress_fraction)
            results, now = worker.results, time.monotonic()
            if (
                now >= next_checkpoint_time
                and results is not saved_results
                and not results.is_complete
            ):
                _save_checkpoint(results, session_writer, output_writer, policy_paths)
                if output_writer.error_messages and not has_warned:
                    print_note(output_writer.error_text)
                    has_warned = True
                interval_seconds = max(
                    _MIN_CHECKPOINT_INTERVAL_SECONDS,
                    _INTERVAL_TO_SAVE_TIME_RATIO * (time.monotonic() - now),
                )
                saved_results, next_checkpoint_time = results, now + interval_seconds
        results, error = worker.results, worker.error
        worker.is_cancelled = True
        if deferred_signals or (error and results is not saved_results):
            message = _save_checkpoint(results, session_writer, output_writer, policy_paths)
            horizon = results.plan.max_horizon
            print_note(
                f"Stopped after round {results.completed_rounds:,} of {horizon:,}. {message}"
            )
        elif not error:
            output_writer.save_session(results)
    if error or deferred_signals:
        raise error or KeyboardInterrupt
    return results
