import shlex
from pathlib import Path

import pytest

from csb_engine.cli import main


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to a temporary directory that contains only the experiment t.toml and its arms."""
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("name,cost,mean\na,1,0.4\nb,2,0.8\n")
    Path("t.toml").write_text(
        'arms = "a.csv"\nhorizon = 2000\nruns = 4\npoints = 20\n[[settings]]\npolicy = "ucb"\n'
    )
    return tmp_path


@pytest.fixture
def run_command(working_directory, capsys):
    """Return a function that calls ``csb run`` and returns its exit status and standard error."""

    def invoke(arguments):
        return main(["run", *arguments.split()]), capsys.readouterr().err

    return invoke


@pytest.fixture
def run_decide(tmp_path, monkeypatch, capsys):
    """Return a function that runs ``csb decide`` in an empty directory and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run(arguments, status=0):
        exit_code = main(["decide", *shlex.split(arguments)])
        out, err = capsys.readouterr()
        assert exit_code == status, err
        return out if status == 0 else err

    return run
