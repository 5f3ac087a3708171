"""The child process that runs the window's trials. It imports no Qt.

In the window's own process, user code could hold the interpreter lock, crash it or block its exit.
Standard input gives a ``RunRequest`` and then commands, and standard output gets each
``RunnerStatus``, one on each line. The end of the input means that the window has gone.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO

import msgspec

from csb_engine.api.decision import Decision
from csb_engine.decisions.runner.coordinator import RunnerOptions
from csb_engine.decisions.runner.evaluators import load_evaluate_function
from csb_engine.decisions.runner.status import RunnerControl, RunnerStatus
from csb_engine.utils.errors import InputError

STOP_COMMAND, ABANDON_COMMAND = b"stop\n", b"abandon\n"
_JOIN_TIMEOUT_SECONDS = 2.0
_EXIT_TIMEOUT_SECONDS = 35.0  # longer than a transaction waits for the file's lock


@dataclass(frozen=True)
class RunRequest:
    """Paths are absolute. One of ``evaluate_path`` and ``program`` is empty.

    Attributes:
        grace_seconds: How long the trials in flight may take once the window has gone.
    """

    decision_path: str
    evaluate_path: str
    program: list[str]
    options: RunnerOptions
    grace_seconds: float


class _Worker:
    def __init__(self, commands: IO[bytes], statuses: IO[bytes]) -> None:
        self._commands, self._statuses = commands, statuses
        self._request = msgspec.convert(json.loads(commands.readline()), RunRequest)
        self._control = RunnerControl()
        self._status = RunnerStatus()
        self._is_loading = True

    def _send_status(self, status: RunnerStatus) -> None:
        self._status = status
        with suppress(OSError):  # the window has gone
            self._statuses.write(json.dumps(asdict(status)).encode() + b"\n")

    def _exit_if_loading(self) -> None:
        """End a file whose top-level code still runs, and may never return."""
        if self._is_loading:
            self._send_status(RunnerStatus("stopped"))
            os._exit(0)

    def _follow_commands(self) -> None:
        for command in self._commands:
            (self._control.abandon if command == ABANDON_COMMAND else self._control.stop)()
            self._exit_if_loading()
        self._control.stop()
        self._exit_if_loading()
        time.sleep(self._request.grace_seconds)
        self._control.abandon()
        time.sleep(_EXIT_TIMEOUT_SECONDS)
        os._exit(1)

    def run(self) -> None:
        request = self._request
        threading.Thread(target=self._follow_commands, daemon=True).start()
        try:
            evaluate = request.program or load_evaluate_function(Path(request.evaluate_path))
            self._is_loading = False
            with Decision.open(request.decision_path) as decision:
                options = vars(request.options)
                decision.run(evaluate, **options, progress=self._send_status, control=self._control)
        except InputError as error:
            self._send_status(
                replace(self._status, stop_reason="error", running_count=0, error=str(error))
            )


def main() -> None:
    # User code gets no input, and its output goes to standard error.
    commands = os.fdopen(os.dup(0), "rb", buffering=0)
    statuses = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    _Worker(commands, statuses).run()
    # A normal exit flushes the files of user code, but also joins its threads.
    timer = threading.Timer(_JOIN_TIMEOUT_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()
