"""The progress bar and notes on standard error."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's pseudo-terminals")

# It prints whether tqdm was imported. Reading standard input lets a test pause it.
PROGRESS_SCRIPT = """
import sys
from csb_engine.cli import terminal

with terminal.show_progress("Running") as progress:
    print(flush=True)
    sys.stdin.read()
    progress(0.5)
    for bar in terminal._open_bars:
        bar.refresh()
    terminal.print_note("note")
    progress(1)
print("tqdm" in sys.modules)
"""


def start_script(stderr):
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRESS_SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
    )
    process.stdout.readline()
    return process


def render_lines(output):
    """Return the lines that a terminal shows after it applies each carriage return."""
    lines = []
    for raw_line in output.split("\n"):
        line = ""
        for text in raw_line.split("\r"):
            line = text + line[len(text) :]
        lines.append(line.rstrip())
    return lines


def test_without_a_terminal_only_notes_are_written_and_tqdm_is_not_imported():
    assert start_script(subprocess.PIPE).communicate() == (b"False\n", b"note\n")


def test_bar_is_drawn_on_a_terminal_and_erased_before_a_note_and_at_the_end():
    controller, terminal = os.openpty()
    assert start_script(terminal).communicate()[0] == b"True\n"
    os.write(terminal, b"\0")
    output = b""
    while not output.endswith(b"\0"):
        output += os.read(controller, 4096)
    os.close(terminal)
    os.close(controller)
    assert b"50%" in output
    assert render_lines(output[:-1].decode()) == ["note", ""]


def test_closed_terminal_does_not_stop_the_command():
    controller, terminal = os.openpty()
    process = start_script(terminal)
    os.close(terminal)
    os.close(controller)
    assert (process.communicate()[0], process.returncode) == (b"True\n", 0)
