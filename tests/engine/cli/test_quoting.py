"""Printed commands are quoted for the platform's shell. Windows is simulated."""

import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from csb_engine.cli import checkpointing, terminal


def get_resume_command(monkeypatch, platform, path, policy_paths=()):
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform=platform))
    return checkpointing.format_resume_command(path, policy_paths)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"C:\runs\s.csb", r"C:\runs\s.csb"),
        (r"C:\my runs\s.csb", r'"C:\my runs\s.csb"'),
        (r"\\server\R&D\s.csb", r'"\\server\R&D\s.csb"'),
        ("it's(1).csb", '''"it's(1).csb"'''),
    ],
)
def test_resume_command_on_windows(monkeypatch, path, expected):
    command = get_resume_command(monkeypatch, "win32", path)
    assert command == f"csb run {expected} --save {expected}"


@pytest.mark.parametrize("path", ["s.csb", "my runs/it's $HOME.csb", "-s.csb"])
def test_resume_command_on_posix(monkeypatch, path):
    command = get_resume_command(monkeypatch, "linux", path, [path])
    path_arguments = shlex.split(command)[2::2]
    assert [*map(Path, path_arguments)] == [Path(path)] * 3
    assert not any(argument.startswith("-") for argument in path_arguments)


def test_windows_quoting_escapes_quotation_marks_and_preceding_backslashes(monkeypatch):
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="win32"))
    command = terminal.format_command(["", 'size=5" disk', "a b\\", 'a\\"b'])
    assert command == r'''"" "size=5"" disk" "a b\\" "a\\""b"'''
