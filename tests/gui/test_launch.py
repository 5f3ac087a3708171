"""Reporting of startup failures. Windows is simulated, with a stub for MessageBoxW."""

import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, os, sys, types
from csb_gui import launch

def write_message(_window, text, _title, _flags):
    os.write(1, text.encode())

class WindowsSys:
    platform = "win32"
    __getattr__ = lambda _, name: getattr(sys, name)
    __setattr__ = lambda _, name, value: setattr(sys, name, value)

ctypes.windll = types.SimpleNamespace(user32=types.SimpleNamespace(MessageBoxW=write_message))
launch.sys = WindowsSys()
{setup}
sys.exit(launch.main())
"""
NO_CONSOLE = "sys.stdout = sys.stderr = None"


def run_launcher(*setup_lines):
    script = SCRIPT.format(setup="\n".join(setup_lines))
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    return process.returncode, process.stdout.decode(), process.stderr.decode()


@pytest.mark.parametrize(
    ("failure", "expected_status", "expected_cause"),
    [
        ("sys.modules['PySide6.QtCore'] = None", 1, "PySide6.QtCore"),
        ("sys.modules['numpy'] = None", 1, "numpy"),
        ("sys.modules['pyqtgraph'] = None", 1, "pyqtgraph"),
        ("os.environ['QT_QPA_PLATFORM'] = 'missing-plugin'", 1, "missing-plugin"),
        ("sys.argv.append('--unknown-option')", 2, "--unknown-option"),
    ],
)
def test_without_a_console_the_cause_is_shown_in_a_dialog(failure, expected_status, expected_cause):
    status, dialog_text, _ = run_launcher(NO_CONSOLE, failure)
    assert status == expected_status
    assert expected_cause in dialog_text


def test_with_a_console_the_cause_is_printed():
    status, dialog_text, error_text = run_launcher("sys.modules['numpy'] = None")
    assert (status, dialog_text) == (1, "")
    assert "numpy" in error_text
