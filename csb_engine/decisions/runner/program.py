"""Running one trial as a child process, with no shell."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from csb_engine.decisions.open_trials import Trial
from csb_engine.utils.formatting import quote_text

_MAX_OUTPUT_BYTES = 2**14
_MAX_ERROR_LENGTH = 600
# A process that the program leaves behind may keep its pipes open.
_PIPE_CLOSE_TIMEOUT_SECONDS = 2.0
_BOOLEAN_WORDS = {"true": "1", "false": "0"}


class ProgramError(Exception):
    """A program that gave no result. The message is suitable for display as it is."""


class _TailReader(threading.Thread):
    """Drains a pipe, and keeps its last ``_MAX_OUTPUT_BYTES``."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        assert pipe
        self._pipe, self._tail = pipe, b""
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(2**16):
                self._tail = (self._tail + chunk)[-_MAX_OUTPUT_BYTES:]

    def get_text(self) -> str:
        return self._tail.decode(errors="replace").strip()


def parse_result_line(line: str) -> tuple[float, float | None]:
    """Return the reward and the optional cost in ``line``, or raise ``ValueError``."""
    if re.fullmatch(r"-?\d+,\d+", line):
        raise ValueError("The comma may be a decimal mark.")
    fields = re.split(r"\s*,\s*|\s+", line.lower())
    reward, *costs = (float(_BOOLEAN_WORDS.get(field, field)) for field in fields)
    if len(costs) > 1:
        raise ValueError("There are more than two numbers.")
    return reward, costs[0] if costs else None


def start_process_group(
    arguments: Sequence[str],
    stdin: int,
    stderr: int | IO[bytes],
    environment: dict[str, str],
    working_directory: Path | None = None,
) -> subprocess.Popen[bytes]:
    """Start a process that a terminal's Ctrl+C does not reach, with an unbuffered output pipe."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        arguments,
        bufsize=0,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        cwd=working_directory,
        env=os.environ | environment,
        start_new_session=True,
        creationflags=flags,
    )


class ProgramCall:
    """One execution of a program. ``cancel`` may be called from another thread at any time."""

    def __init__(self, arguments: Sequence[str], trial: Trial) -> None:
        self._arguments, self._trial = arguments, trial
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr: _TailReader | None = None
        self._is_cancelled = False

    def run(self) -> object:
        environment = {"CSB_ARM": self._trial.name, "CSB_ITEM": str(self._trial.item)}
        with self._lock:
            if self._is_cancelled:
                raise ProgramError("The program was cancelled.")
            process = self._process = start_process_group(
                self._arguments, subprocess.DEVNULL, subprocess.PIPE, environment
            )
        stdout, self._stderr = _TailReader(process.stdout), _TailReader(process.stderr)
        exit_status = process.wait()
        for reader in (stdout, self._stderr):
            reader.join(_PIPE_CLOSE_TIMEOUT_SECONDS)
        if exit_status:
            raise ProgramError(f"The program exited with status {exit_status}.{self.diagnostics}")
        last_line = (stdout.get_text().splitlines() or [""])[-1].strip()
        try:
            return parse_result_line(last_line)
        except ValueError:
            raise ProgramError(
                "The program’s last line must be a reward and optionally a cost, as in "
                f"“1 0.02”, got {quote_text(last_line)}.{self.diagnostics}"
            ) from None

    @property
    def diagnostics(self) -> str:
        text = self._stderr.get_text()[-_MAX_ERROR_LENGTH:] if self._stderr else ""
        return f" Its standard error ends: {text}" if text else ""

    def cancel(self) -> None:
        """Kill the program and its descendants."""
        with self._lock:
            self._is_cancelled = True
            if self._process is None or self._process.returncode is not None:
                return
            if sys.platform == "win32":
                command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
                subprocess.run(command, capture_output=True, check=False)
            else:
                with suppress(ProcessLookupError, PermissionError):  # it has just ended
                    os.killpg(self._process.pid, signal.SIGKILL)
