"""Progress bars, notes and shell quoting.

A failed write to standard error is ignored, so a closed terminal or pipe never stops a command.
"""

from __future__ import annotations

import os
import re
import shlex
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from csb_engine.utils.progress import ProgressCallback

_BAR_FORMAT = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed} elapsed"
_BAR_STEP_COUNT = 1000
_STATUS_NOTE_INTERVAL_SECONDS = 30.0

_open_bars: list[Any] = []


def _quote_windows_argument(argument: str) -> str:
    """Quote for both cmd and PowerShell. ``subprocess.list2cmdline`` leaves & and ( unquoted."""
    if re.fullmatch(r"[\w=.:/\\-]+", argument):
        return argument
    # Backslashes are escape characters only before a quotation mark, the closing one included.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument).replace('"', '""')
    return f'"{escaped}"'


def format_command(arguments: Iterable[str]) -> str:
    """Join ``arguments`` into a command line that is quoted for this platform's shell."""
    quote = _quote_windows_argument if sys.platform == "win32" else shlex.quote
    return " ".join(map(quote, arguments))


def redirect_to_devnull(stream: TextIO) -> None:
    """Redirect a broken ``stream`` to the null device, so that the flush at exit does not fail."""
    with open(os.devnull, "wb") as devnull:  # noqa: PTH123
        os.dup2(devnull.fileno(), stream.fileno())


class _ErrorIgnoringStderr:
    """A stream that writes to standard error, and discards all output after an ``OSError``."""

    encoding = "utf-8"

    def write(self, text: str) -> None:
        if sys.stderr:
            try:
                sys.stderr.write(text)
                sys.stderr.flush()
            except OSError:
                redirect_to_devnull(sys.stderr)

    def flush(self) -> None:
        """Do nothing, since ``write`` has already flushed."""


_STDERR = _ErrorIgnoringStderr()


def print_note(text: str) -> None:
    """Print a line on standard error. An open progress bar is erased until its next update."""
    for bar in _open_bars:
        bar.clear()
    _STDERR.write(f"{text}\n")


@contextmanager
def _open_bar(**options: Any) -> Iterator[Any]:
    from tqdm import tqdm

    # The default is a multiprocessing lock, whose semaphore leaks if a signal ends the process.
    tqdm.set_lock(threading.RLock())
    # With miniters=0 it redraws by time alone, so that the clock advances during compilation.
    with tqdm(file=_STDERR, leave=False, miniters=0, **options) as bar:
        _open_bars.append(bar)
        try:
            yield bar
        finally:
            _open_bars.pop()


@contextmanager
def show_status_line() -> Iterator[Callable[[str], None]]:
    """Yield a callback that shows a line of text: in place on a terminal, or else periodically."""
    next_note_time = time.monotonic() + _STATUS_NOTE_INTERVAL_SECONDS

    def print_periodically(text: str) -> None:
        nonlocal next_note_time
        if time.monotonic() >= next_note_time:
            next_note_time = time.monotonic() + _STATUS_NOTE_INTERVAL_SECONDS
            print_note(text)

    def update_line(text: str) -> None:
        bar.set_description_str(text, refresh=False)
        bar.update(0)

    if sys.stderr and sys.stderr.isatty():
        with _open_bar(bar_format="{elapsed} {desc}") as bar:
            yield update_line
    else:
        yield print_periodically


@contextmanager
def show_progress(task_label: str) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar, if standard error is a terminal.

    Inside the block Ctrl+C ends the process at once, unless ``defer_signals`` is active.
    """
    # Python's own handler would run only after the compiler returns from native code.
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if sys.stderr and sys.stderr.isatty():
            with _open_bar(desc=task_label, total=_BAR_STEP_COUNT, bar_format=_BAR_FORMAT) as bar:
                yield lambda fraction: bar.update(round(fraction * _BAR_STEP_COUNT) - bar.n)
        else:
            yield lambda fraction: None
    finally:
        signal.signal(signal.SIGINT, previous_handler)
