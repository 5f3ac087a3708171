"""``csb decide`` on an item set, and ``csb decide run``."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import csb_engine as csb

# It logs each call. From the fourth on, it waits while the file "blocked" exists.
BLOCKING_EVALUATE = """
import pathlib, time

def evaluate(name, item):
    with open("calls.txt", "a") as calls:
        calls.write(item + "\\n")
    is_late = pathlib.Path("calls.txt").read_text().split().index(item) >= 3
    while is_late and pathlib.Path("blocked").exists():
        time.sleep(0.005)
    return int(item) % 2
"""
SHORT_LEASE_MAIN = (
    "import signal, sys; from csb_engine.cli import main; "
    "from csb_engine.decisions.runner import coordinator; coordinator.LEASE_SECONDS = 0.3; "
    "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")


@pytest.fixture(autouse=True)
def _restore_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def read_summary():
    with csb.Decision.open("d.csbd") as decision:
        return decision.get_summary()


def test_an_item_set_is_decided_step_by_step(run_decide, capsys):
    Path("arms.csv").write_text("name,cost\na,\n")
    Path("items.txt").write_text("007\nq 2\n")
    run_decide("new d.csbd --arms arms.csv --threshold 0.9 --items items.txt --seed 3")
    with csb.Decision.open("d.csbd") as decision:
        order = decision.items
    assert order == csb.Decision.create(None, {"a": 1}, 0.9, items=["007", "q 2"], seed=3).items
    expected_lines = "".join(f"a\t{item}\n" for item in order)
    assert run_decide("next d.csbd --peek --count 5") == expected_lines
    assert run_decide("next d.csbd --count 5 --timeout 1e-6") == expected_lines
    assert run_decide("next d.csbd --count 5") == expected_lines
    assert (run_decide("next d.csbd"), read_summary().pending_count) == ("", 2)
    assert "item" in run_decide("record d.csbd a 1", 2)
    first_message = run_decide("record d.csbd a 1 --item 007 --cost 0.5")
    assert run_decide("record d.csbd a 0 --item 007 --cost 2") != first_message
    for _ in range(3):
        run_decide("record d.csbd a --failed --item 'q 2'")
    assert (run_decide("next d.csbd"), read_summary().is_blocked) == ("", True)
    assert run_decide("retry d.csbd").startswith("1 ")
    assert run_decide("next d.csbd") == "a\tq 2\n"
    run_decide("record d.csbd a 1 --item 'q 2' --cost 1.5")
    summary = read_summary()
    assert (summary.verdict.action, summary.total_cost, summary.arms[0].cost) == (("a",), 4, 1)
    assert run_decide("next d.csbd") == ""
    run_decide("reprice d.csbd a 9")
    run_decide("reprice d.csbd a measured")
    run_decide("add d.csbd b measured")
    assert all(arm.is_cost_measured for arm in read_summary().arms)


@pytest.fixture
def decision_file(run_decide):
    items = list(map(str, range(8)))
    csb.Decision.create("d.csbd", {"a": 1}, 0.5, items=items, margin=1e-6).close()
    Path("evaluate.py").write_text(BLOCKING_EVALUATE)


@pytest.mark.parametrize("template", ["d.csbd --max-spend 2 -- {}", "--max-spend 2 d.csbd -- {}"])
def test_a_program_gets_its_arguments_unchanged(run_decide, decision_file, template):
    Path("trial.py").write_text("import sys; print(sys.argv[1:] == ['--jobs', '--', '*'])")
    run_decide("run " + template.format(f"'{sys.executable}' -S trial.py --jobs -- *"))
    assert (read_summary().trial_count, read_summary().arms[0].mean) == (2, 1)


@pytest.mark.parametrize(
    ("code", "arguments", "expected"),
    [
        ("", "", "--evaluate"),
        ("", "--evaluate absent.py", "absent.py"),
        ("", "--evaluate e.py", "evaluate(name, item)"),
        ("", "--evaluate e.py --jobs 0", "--jobs"),
        ("\nimport absent_module", "--evaluate e.py", "e.py, line 2"),
        ("def evaluate(:", "--evaluate e.py", "SyntaxError"),
        ("async def evaluate(name, item): pass", "--evaluate e.py", "async"),
        ("def evaluate(name, item): return 85", "--evaluate e.py", "85"),
    ],
)
def test_errors_name_their_cause(run_decide, decision_file, code, arguments, expected):
    Path("e.py").write_text(code)
    assert expected in run_decide(f"run d.csbd {arguments}", 2).splitlines()[-1]


def read_calls():
    return Path("calls.txt").read_text().split() if Path("calls.txt").exists() else []


@pytest.fixture
def blocked_runner(decision_file):
    """Yield a runner's process that has recorded three trials, and has two in flight."""
    Path("blocked").touch()
    arguments = ["decide", "run", "d.csbd", "--evaluate", "evaluate.py", "--jobs", "2"]
    environment = os.environ | {"PYTHONPATH": str(Path(csb.__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, "-c", SHORT_LEASE_MAIN, *arguments],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            while len(read_calls()) < 5:
                assert process.poll() is None
                time.sleep(0.005)
            yield process
        finally:
            process.kill()


def test_a_killed_runner_loses_no_finished_trial_and_repeats_none(run_decide, blocked_runner):
    blocked_runner.kill()
    blocked_runner.wait()
    assert (read_summary().trial_count, read_summary().pending_count) == (3, 2)
    Path("blocked").unlink()
    run_decide("run d.csbd --evaluate evaluate.py")
    summary, calls = read_summary(), read_calls()
    assert summary.verdict.status != "open"
    assert summary.total_cost == summary.trial_count == len(calls) - 2
    assert [calls.count(item) for item in calls[:3]] == [1, 1, 1]


@posix_only
@pytest.mark.parametrize(("is_repeated", "expected_trial_count"), [(False, 5), (True, 3)])
def test_ctrl_c_waits_for_the_trials_in_flight_unless_repeated(
    blocked_runner, is_repeated, expected_trial_count
):
    blocked_runner.send_signal(signal.SIGINT)
    assert b"Ctrl+C" in blocked_runner.stderr.readline()
    if is_repeated:
        blocked_runner.send_signal(signal.SIGINT)
    else:
        Path("blocked").unlink()
    assert blocked_runner.wait(30) == 130
    assert (read_summary().trial_count, read_summary().pending_count) == (expected_trial_count, 0)
