"""The window's side of ``run_worker``. No method waits for the child process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from csb_engine.decisions.runner.program import start_process_group
from csb_engine.decisions.runner.status import RunnerStatus
from csb_engine.utils.errors import add_error_context
from csb_gui.decide.run_worker import ABANDON_COMMAND, STOP_COMMAND, RunRequest

_IMPORT_ROOT = str(Path(__file__).parents[2])
_WORKER_CODE = (
    "import sys; sys.path.insert(0, sys.argv.pop()); "
    "from csb_gui.decide.run_worker import main; main()"
)
_MAX_OUTPUT_BYTES = 400


class RunProcess:
    """Starts a run. ``status`` is None until the first step, and final once ``is_finished``."""

    def __init__(self, request: RunRequest) -> None:
        self.status: RunnerStatus | None = None
        self.is_stopping = self.is_finished = False
        directory = Path(request.evaluate_path or request.decision_path).parent
        # With -P, no file in the working directory shadows a library.
        arguments = [sys.executable, "-P", "-c", _WORKER_CODE, _IMPORT_ROOT]
        with add_error_context(directory):
            # A pipe would break when the window quits, and fail the trials in flight that print.
            self._output = tempfile.TemporaryFile()  # noqa: SIM115
            self._process = start_process_group(
                arguments, subprocess.PIPE, self._output, {}, directory
            )
        self._send(json.dumps(asdict(request)).encode() + b"\n")
        threading.Thread(target=self._read_statuses, name="csb-run", daemon=True).start()

    def _send(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # the process has ended
            self._process.stdin.write(line)

    def _read_statuses(self) -> None:
        assert self._process.stdout
        with self._output, self._process:
            for line in self._process.stdout:
                with suppress(ValueError):  # a crash may truncate the last line
                    self.status = RunnerStatus(**json.loads(line))
                if self.status and self.status.stop_reason and not self.status.running_count:
                    break
            else:
                self.status = self._describe_crash()
            self.is_finished = True

    def _describe_crash(self) -> RunnerStatus:
        exit_status = self._process.wait()
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES))
        output = self._output.read().decode(errors="replace").strip()
        error = f"The process of the trials ended with status {exit_status}. {output}"
        status = self.status or RunnerStatus()
        return replace(status, stop_reason="error", running_count=0, error=error)

    @property
    def has_exited(self) -> bool:
        return self._process.returncode is not None

    def stop(self) -> None:
        """Stop after the trials in flight or, on a second call, abandon them."""
        self._send(ABANDON_COMMAND if self.is_stopping else STOP_COMMAND)
        self.is_stopping = True

    def detach(self) -> None:
        """Let the process stop by itself, within the request's ``grace_seconds``."""
        assert self._process.stdin
        self._process.stdin.close()
