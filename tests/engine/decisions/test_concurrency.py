"""Several processes and threads on one decision file: no acknowledged outcome is lost."""

import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from csb_engine import Decision, InputError, Outcome
from csb_engine.decisions.storage import locking
from csb_engine.decisions.storage.file_log import FileLog

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX locks"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]
COSTS = {"nano": 0.1, "mini": 0.4, "large": 10}
DATA = Path(__file__).parents[2] / "data"
WORKER = Path(__file__).with_name("stress_worker.py")


@pytest.fixture
def path(tmp_path):
    Decision.create(tmp_path / "models.csbd", COSTS, 0.85).close()
    return tmp_path / "models.csbd"


def run_in_processes(task, count):
    """Call ``task(index)`` in forked processes that start together, and return their exit codes."""
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(count)
    processes = [
        context.Process(target=lambda index=index: (barrier.wait(), task(index)), daemon=True)
        for index in range(count)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def read_trial_ids(path):
    with Decision.open(path) as decision:
        summary, entries = decision.get_summary_and_log()
    trial_ids = [row.id for entry in entries for row in entry.rows]
    assert summary.trial_count == len(trial_ids)
    return trial_ids


@pytest.mark.parametrize("seed", range(int(os.environ.get("STRESS_SEEDS", 1))))
def test_processes_that_tell_read_copy_fork_and_are_killed_lose_no_outcome(path, seed):
    generator, acknowledged, workers = random.Random(seed), set(), []

    def start_worker():
        name = f"worker{len(workers)}"
        command = [sys.executable, WORKER, path, name, f"{seed} {name}"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        workers.append(subprocess.Popen(command, bufsize=0, **pipes))
        return workers[-1]

    try:
        running = [start_worker() for _ in range(3)]
        for _ in range(3):
            # Each worker must make progress while the others write without a pause.
            for worker in running * generator.randint(2, 6):
                line = worker.stdout.readline()
                assert line, worker.stderr.read().decode()
                acknowledged.add(line.decode().strip())
            running.pop(generator.randrange(3)).kill()
            running.append(start_worker())
    finally:
        for worker in workers:
            worker.kill()
    for worker in workers:
        output, errors = worker.communicate()
        assert not errors.decode()
        acknowledged.update(output.decode().splitlines())
    recorded = read_trial_ids(path)
    assert acknowledged <= set(recorded)
    assert len(set(recorded)) == len(recorded) <= len(acknowledged) + len(workers)


def test_copying_an_open_decision_harms_neither_the_original_nor_the_copy(path, tmp_path):
    script = "from csb_engine import cli; cli.main()"
    command = [sys.executable, "-c", script, "decide", "record", path, "mini", "1"]
    with Decision.open(path) as decision:
        for _ in range(2):
            decision.tell("nano", 1)
            shutil.copy(path, tmp_path / "copy.csbd")
            subprocess.run(command, check=True, capture_output=True)
        decision.tell("nano", 1)
    assert (len(read_trial_ids(path)), len(read_trial_ids(tmp_path / "copy.csbd"))) == (5, 3)


def test_workers_forked_from_a_parent_that_then_closes_lose_no_outcome(path):
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(4)

    def tell_outcomes():
        for step in range(8):
            decision.tell("nano", 1)
            if step == 2:
                barrier.wait(30)

    with Decision.open(path) as decision:
        workers = [context.Process(target=tell_outcomes, daemon=True) for _ in range(3)]
        for worker in workers:
            worker.start()
        barrier.wait(30)
    for worker in workers:
        worker.join()
    assert len(read_trial_ids(path)) == 24


def test_a_fork_waits_for_the_transaction_of_another_thread(path, monkeypatch):
    monkeypatch.setattr(locking, "LOCK_TIMEOUT_SECONDS", 5)
    stop, started = threading.Event(), threading.Event()

    def write_until_stopped():
        while not stop.is_set():
            decision.ask()
            started.set()

    def tell_in_child(_):
        signal.alarm(20)  # a deadlock fails the test
        decision.tell("nano", 1)

    with Decision.open(path) as decision, ThreadPoolExecutor() as pool:
        writer = pool.submit(write_until_stopped)
        try:
            assert started.wait(30)
            exit_codes = run_in_processes(tell_in_child, 4)
        finally:
            stop.set()
        writer.result()
    assert (exit_codes, len(read_trial_ids(path))) == ([0] * 4, 4)


@pytest.mark.parametrize("arguments", [["status"], ["record", "nano", "1"]])
def test_a_transaction_excludes_others_after_its_posix_locks_are_dropped(path, arguments):
    (link := path.with_name("link.csbd")).symlink_to(path)
    script = (
        "import sys; from csb_engine import cli; from csb_engine.decisions.storage import locking; "
        "locking.LOCK_TIMEOUT_SECONDS = 0.05; sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", script, "decide", arguments[0], link, *arguments[1:]]
    with closing(FileLog(path)) as log, log.open_transaction("write"):
        log.save_state(log.load_state_if_changed())
        for file in path.parent.iterdir():
            file.read_bytes()
        result = subprocess.run(command, capture_output=True, text=True)
    assert "Timed out" in result.stderr
    assert read_trial_ids(path) == []


def test_a_waiting_writer_goes_before_the_holder_takes_the_lock_again(path):
    def is_queue_locked():
        import fcntl

        with path.with_name(f".{path.name}.queue").open() as queue:
            with suppress(BlockingIOError):
                return bool(fcntl.flock(queue, fcntl.LOCK_EX | fcntl.LOCK_NB))
            return True

    with Decision.open(path) as waiter, ThreadPoolExecutor() as pool:
        with locking.lock_file(path, required=True):
            future = pool.submit(waiter.tell, "nano", 1)
            while not (is_queue_locked() or future.done()):
                pass
        with locking.lock_file(path, required=True):
            assert future.result(timeout=30)


def test_workers_that_race_to_create_and_open_one_file_all_record_in_it(tmp_path):
    def create_or_open(index):
        for round_number in range(4):
            path = tmp_path / f"{round_number}.csbd"
            try:
                decision = Decision.create(path, COSTS, 0.85)
            except InputError:
                decision = Decision.open(path)
            decision.tell("nano", 1, id=index)

    assert run_in_processes(create_or_open, 4) == [0] * 4
    for path in tmp_path.glob("*.csbd"):
        assert sorted(read_trial_ids(path)) == list("0123")


def test_workers_that_race_to_migrate_one_file_all_record_in_it(tmp_path):
    for file in DATA.glob("format-1-killed.*"):
        shutil.copy(file, tmp_path)
    path = tmp_path / "format-1-killed.csbd"
    assert run_in_processes(lambda _: Decision.open(path).tell("nano", 1), 4) == [0] * 4
    with Decision.open(path) as decision:
        assert (decision.trials, len(decision.log())) == (355, 13)


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_a_kill_with_half_a_commit_in_the_file_loses_nothing(path, has_lock_file):
    def kill_while_writing(_):
        FileLog.save_state = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        # More than SQLite's cache holds, so that pages reach the file before the commit.
        decision.record([Outcome("nano", 1, id=f"{index:0150}") for index in range(12_000)])

    with Decision.open(path) as decision:
        decision.tell("nano", 1, id="kept")
        content = path.read_bytes()
        assert run_in_processes(kill_while_writing, 1) == [-signal.SIGKILL]
        assert path.read_bytes() != content
        if not has_lock_file:
            locking.remove_lock_files(path)
        assert read_trial_ids(path) == ["kept"]
        assert (path.read_bytes() == content) == has_lock_file
        decision.tell("nano", 1, id="later")
    assert read_trial_ids(path) == ["kept", "later"]


@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "DROP TABLE old_log", "COMMIT"])
def test_a_kill_during_the_migration_loses_nothing(tmp_path, statement):
    for file in DATA.glob("format-1-killed.*"):
        shutil.copy(file, tmp_path)
    path, connect = tmp_path / "format-1-killed.csbd", sqlite3.connect

    def connect_with_kill(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(
            lambda text: text == statement and os.kill(os.getpid(), signal.SIGKILL)
        )
        return connection

    def kill_while_migrating(_):
        decision = Decision.open(path)
        sqlite3.connect = connect_with_kill
        decision.ask()

    assert run_in_processes(kill_while_migrating, 1) == [-signal.SIGKILL]
    with Decision.open(path) as decision:
        assert decision.trials == 351
        decision.tell("nano", 1)
        assert (decision.trials, len(decision.log())) == (352, 10)


def test_a_backup_is_complete_while_another_thread_records(path, tmp_path):
    with Decision.open(path) as decision, ThreadPoolExecutor() as pool:
        writer = pool.submit(lambda: [decision.tell("nano", 1, id=index) for index in range(20)])
        for index in range(5):
            acknowledged_count = decision.trials
            with closing(FileLog(path)) as log:
                log.backup(tmp_path / f"{index}.csbd")
            assert len(read_trial_ids(tmp_path / f"{index}.csbd")) >= acknowledged_count
        writer.result()
