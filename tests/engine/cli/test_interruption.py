"""A run with --save can be resumed after a signal."""

import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from factories import CSB_COMMAND, read_directory
from policy_files import GREEDY_SOURCE, write_policy_file

from csb_engine.persistence.session import load_session

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

# Runs the command, which sends itself a signal at a given round and blocks until it takes effect.
SIGNAL_SCRIPT = """
import os, signal, sys, time
from csb_engine.cli import main
from csb_engine.simulation.runner import Simulation

stop_signal, stop_round = getattr(signal, sys.argv[1]), int(sys.argv[2])
advance = Simulation.advance

def advance_and_stop(simulation, *_, **__):
    if simulation.results.completed_rounds < stop_round:
        return advance(simulation, stop_round)
    if stop_signal == signal.SIGKILL:
        for _ in range(3000):
            if not os.path.exists("s.csb"):
                time.sleep(0.01)
    os.kill(os.getpid(), stop_signal)
    if signal.getsignal(stop_signal) != signal.SIG_IGN:
        time.sleep(60)
    return advance(simulation)

Simulation.advance = advance_and_stop
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests themselves may run under nohup
{setup_code}
sys.exit(main(["run", *sys.argv[3:]]))
"""


def run_until_signal(signal_name, arguments, stop_round=1000, setup_code=""):
    script = SIGNAL_SCRIPT.format(setup_code=setup_code)
    process = subprocess.run(
        [sys.executable, "-c", script, signal_name, str(stop_round), *arguments.split()],
        capture_output=True,
    )
    return process.returncode, process.stderr.decode()


@pytest.mark.parametrize(
    ("signal_name", "stop_round", "source"),
    [("SIGINT", 1000, "s.csb"), ("SIGTERM", 1000, "t.toml"), ("SIGHUP", 0, "s.csb")],
)
def test_resumed_run_writes_the_same_bytes_as_an_uninterrupted_run(
    run_command, signal_name, stop_round, source
):
    status, error = run_until_signal(signal_name, "t.toml --save s.csb --out d", stop_round)
    assert status == -getattr(signal, signal_name)
    assert f" {stop_round:,} of 2,000" in error
    assert error.endswith("csb run s.csb --save s.csb\n")
    assert not Path("d").exists()
    results = load_session(Path("s.csb")).results
    assert (results.completed_rounds if results else 0) == stop_round

    status, error = run_command(f"{source} --save s.csb --out d")
    assert (status, "1,000" in error) == (0, source == "t.toml")
    assert load_session(Path("s.csb")).history == ()
    run_command("t.toml --out uninterrupted")
    assert read_directory(Path("d")) == read_directory(Path("uninterrupted"))


def test_printed_resume_command_reloads_the_policy_files(working_directory):
    for name in ("first", "second"):
        write_policy_file(working_directory, GREEDY_SOURCE, name)
    arguments = "t.toml --policy first.py --policy second.py --save s.csb"
    _, error = run_until_signal("SIGINT", arguments)
    _, *resume_arguments = shlex.split(error[error.index("csb run") :])
    subprocess.run([*CSB_COMMAND, *resume_arguments], check=True, capture_output=True)
    results = load_session(Path("s.csb")).results
    assert results.is_complete
    assert len(results.plan.resolved_settings) == 3


def test_sigint_without_save_leaves_no_traceback_and_no_files(working_directory):
    original_files = read_directory(working_directory)
    assert run_until_signal("SIGINT", "t.toml --out d") == (-signal.SIGINT, "")
    assert read_directory(working_directory) == original_files


def test_periodic_checkpoint_survives_sigkill(working_directory):
    no_interval = "from csb_engine.cli import checkpointing\n"
    no_interval += "checkpointing._MIN_CHECKPOINT_INTERVAL_SECONDS = 0"
    # Stop after one round, so that the checkpoint that the script waits for is the first.
    assert run_until_signal("SIGKILL", "t.toml --save s.csb", 1, no_interval)[0] == -signal.SIGKILL
    assert load_session(Path("s.csb")).results.completed_rounds == 1


def test_partial_results_never_replace_completed_results(run_command):
    run_command("t.toml --save s.csb")
    completed_bytes = Path("s.csb").read_bytes()
    _, error = run_until_signal("SIGINT", "t.toml --save s.csb")
    assert "s.csb" in error
    assert "csb run" not in error
    assert Path("s.csb").read_bytes() == completed_bytes

    run_until_signal("SIGINT", "t.toml --seed 1 --save s.csb")
    session = load_session(Path("s.csb"))
    saved_results = session.results, session.history[0].results
    assert [(r.experiment.seed, r.completed_rounds) for r in saved_results] == [
        (1, 1000),
        (0, 2000),
    ]


def test_ignored_sighup_does_not_stop_the_run(working_directory):
    ignore_sighup = "signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    assert run_until_signal("SIGHUP", "t.toml --save s.csb", setup_code=ignore_sighup) == (0, "")
    assert load_session(Path("s.csb")).results.is_complete
