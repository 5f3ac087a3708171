"""The decision's file: shared, read-only, replaced, full, damaged, foreign and newer."""

import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from csb_engine import Decision, InputError, Outcome
from csb_engine.decisions.entries import TrialKey
from csb_engine.decisions.storage import database, locking, schema
from csb_engine.decisions.storage.file_log import FileLog

COSTS = {"nano": 0.1, "mini": 0.4, "large": 10}
FILL_DISK_SCRIPT = """
import resource, sys, csb_engine as csb
decision = csb.Decision.open(sys.argv[1])
_, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, hard))
recorded_count = 0
try:
    while decision.tell("nano", 1, id="x" * 200 + str(recorded_count)):
        recorded_count += 1
except csb.InputError as error:
    print(recorded_count, decision.trials, error)
resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
decision.tell("nano", 1, id="x" * 200 + str(recorded_count))
"""


@pytest.fixture
def path(tmp_path):
    Decision.create(tmp_path / "my models?#%.csbd", COSTS, 0.85).close()
    return tmp_path / "my models?#%.csbd"


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def test_two_connections_see_each_others_writes_and_a_copy_is_complete(path, tmp_path):
    with Decision.open(path) as one, Decision.open(path) as other:
        one.tell("nano", 1, id="a")
        assert not other.tell("nano", 1, id="a")
        other.add("tiny", 0)
        assert one.ask() == "tiny"
        one.tell_tally("tiny", 100, 100)
        assert other.verdict.action == ("tiny",)
        assert repr(one) == repr(other)
        with Decision.open(shutil.copy(path, tmp_path / "copy.csbd")) as copy:
            assert copy.trials == 101
    with pytest.raises(InputError, match="is closed"):
        one.tell("nano", 1)
    assert sorted(tmp_path.glob("[!.]*")) == [tmp_path / "copy.csbd", path]


def test_reading_the_state_connects_only_after_the_file_changes(path, tmp_path, monkeypatch):
    modes, connect = [], database.connect
    with Decision.open(path) as reader, Decision.open(path) as writer:
        reader.backup(backup_path := tmp_path / "backup.csbd")
        with Decision.open(backup_path) as backup:
            backup.tell_tally("nano", 5, 7)
        monkeypatch.setattr(
            database, "connect", lambda *args: modes.append(args[1]) or connect(*args)
        )
        writer.tell("nano", 1)
        assert (writer.trials, modes) == (1, ["rw"])
        assert (reader.trials, reader.trials, modes) == (1, 1, ["rw", "ro"])
        shutil.move(backup_path, path)
        assert (reader.trials, writer.trials) == (7, 7)
        path.unlink()
        with pytest.raises(InputError):
            reader.upcoming()
    with pytest.raises(InputError):
        writer.upcoming()


def test_write_fails_after_the_file_is_deleted(path):
    with Decision.open(path) as decision:
        path.unlink()
        with pytest.raises(InputError, match="moved or deleted"):
            decision.tell("nano", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_full_disk_raises_and_loses_no_outcome(path):
    output = subprocess.check_output([sys.executable, "-c", FILL_DISK_SCRIPT, path], text=True)
    recorded_count, trial_count, message = output.split(maxsplit=2)
    assert recorded_count == trial_count != "0"
    assert "full. Nothing was recorded" in message
    with Decision.open(path) as decision:
        assert decision.trials == len(decision.log()) == int(recorded_count) + 1


def test_locked_file_times_out(path, monkeypatch):
    monkeypatch.setattr(locking, "LOCK_TIMEOUT_SECONDS", 0.01)
    with Decision.open(path) as decision, closing(sqlite3.connect(path)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(InputError, match="Timed out"):
            decision.tell("nano", 1)
        holder.rollback()
        assert decision.trials == 0


def test_create_replaces_no_file_and_open_creates_none(path):
    before = path.read_bytes()
    with pytest.raises(InputError, match="replaces no file"):
        Decision.create(path, COSTS, 0.5)
    with pytest.raises(InputError, match="no such file"):
        Decision.open(path.with_name("missing.csbd"))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def overwrite_page(path, fraction):
    content = bytearray(path.read_bytes())
    start = int(len(content) * fraction) // 4096 * 4096
    content[start : start + 4096] = b"\xab" * 4096
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("corrupt_file", "reason"),
    [
        (lambda path: path.write_text("name,cost\n" * 50), "not a decision file"),
        (lambda path: path.write_bytes(b""), "not a decision file"),
        (lambda path: execute_sql(path, "PRAGMA application_id = 0"), "not a decision file"),
        (lambda path: execute_sql(path, "PRAGMA user_version = 4"), "format 4, from a newer"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "damaged"),
        (lambda path: overwrite_page(path, 0.9), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b":0.85", b":0.35")), "damaged"),
        (lambda path: execute_sql(path, "DELETE FROM state WHERE name = 'nano'"), "damaged"),
        (lambda path: execute_sql(path, "DROP TABLE log"), "damaged"),
    ],
)
def test_invalid_file_is_rejected_and_left_unchanged(path, corrupt_file, reason):
    with Decision.open(path) as decision:
        decision.record([Outcome("mini", 1, id=trial) for trial in range(2000)])
    corrupt_file(path)
    before = read_directory(path.parent)
    with pytest.raises(InputError, match=reason):
        Decision.open(path)
    assert read_directory(path.parent) == before


def read_all_records(path, trial_ids):
    with closing(FileLog(path)) as log, log.open_transaction("read_log"):
        entries = log.read_entries(1, log.count_entries(), include_rows=True)
        rewards = [log.find_trial(TrialKey("mini", trial_id, True)) for trial_id in trial_ids]
        return (
            log.load_state_if_changed(),
            entries,
            rewards,
            log.read_file_entries(),
            log.read_change_entries(),
            log.find_last_active_entry(),
        )


def test_a_flipped_bit_is_reported_or_changes_nothing(path):
    trial_ids = [f"q{index}" for index in range(8)]
    with Decision.open(path) as decision:
        decision.record([Outcome("mini", 0.25, id=name) for name in trial_ids[:6]], "first.csv")
        for trial_id in trial_ids[6:]:
            decision.tell("mini", 0.75, id=trial_id)
        decision.reprice("nano", 0.2)
        decision.undo(3)
    content, expected = path.read_bytes(), read_all_records(path, trial_ids)
    generator, error_count = random.Random(0), 0
    # The first page holds the schema, which is checked separately.
    offsets = [offset for offset, byte in enumerate(content) if byte and offset >= 4096]
    flips = [(offset, generator.randrange(8)) for offset in generator.sample(offsets, 500)]
    # A page ends with its first row, which in an index is only a few bytes.
    flips += [(offset, bit) for offset in offsets if offset % 4096 >= 4092 for bit in range(8)]
    for offset, bit in flips:
        damaged = bytearray(content)
        damaged[offset] ^= 1 << bit
        with path.open("r+b") as stream:
            stream.write(damaged)
        try:
            assert read_all_records(path, trial_ids) == expected, offset
        except InputError:
            error_count += 1
    assert error_count > 250


@pytest.mark.parametrize("change", ["id = 'q0'", "id = 'q9'", "reward = 0.5", "has_reward = 0"])
def test_a_damaged_trial_id_is_not_recorded_again(path, change):
    with Decision.open(path) as decision:
        decision.tell("mini", 1, id="q1")
        execute_sql(path, f"UPDATE trials SET {change}")
        with pytest.raises(InputError, match="damaged"):
            decision.tell("mini", 1, id="q1")


@pytest.mark.parametrize("has_lock_file", [False, True])
def test_reading_a_read_only_file_creates_no_file(path, has_lock_file):
    with Decision.open(path) as decision:
        decision.tell("nano", 1)
    if not has_lock_file:
        locking.remove_lock_files(path)
    before = read_directory(path.parent)
    path.chmod(0o444)
    path.parent.chmod(0o555)
    try:
        with Decision.open(path) as decision:
            assert decision.get_summary().trial_count == 1
            with pytest.raises(InputError, match="read-only"):
                decision.tell("nano", 1)
            assert read_directory(path.parent) == before
    finally:
        path.parent.chmod(0o755)
        path.chmod(0o644)
    with Decision.open(path) as decision:
        assert decision.tell("nano", 1)


@pytest.mark.parametrize("restore", [shutil.copy, shutil.move])
def test_an_open_decision_follows_a_backup_that_is_restored(path, tmp_path, restore):
    with closing(FileLog(path)) as log:
        log.backup(backup_path := tmp_path / "backup.csbd")
    with Decision.open(path) as decision:
        decision.tell("nano", 1)
        with Decision.open(backup_path) as backup:  # as many writes, with another result
            backup.tell("large", 0)
        restore(backup_path, path)
        decision.tell("mini", 1)
        assert [arm.trial_count for arm in decision.get_summary().arms] == [0, 1, 1]


def test_nothing_is_recorded_in_another_decision_that_replaces_the_file(path):
    with Decision.open(path) as decision:
        path.unlink()
        with Decision.create(path, COSTS, 0.5) as other:
            with pytest.raises(InputError, match="another decision"):
                decision.tell("nano", 1)
            assert other.trials == 0


def test_a_backup_replaces_no_file_and_leaves_only_the_copy(path, tmp_path):
    path.chmod(0o600)
    with closing(FileLog(path)) as log:
        log.backup(backup_path := tmp_path / "backup.csbd")
        before = read_directory(tmp_path)
        for destination in (path, backup_path, tmp_path / "missing" / "backup.csbd"):
            with pytest.raises(InputError):
                log.backup(destination)
    assert read_directory(tmp_path) == before
    assert before.keys() == {path.name, backup_path.name}
    assert backup_path.stat().st_mode == path.stat().st_mode


def test_creation_is_atomic(tmp_path, monkeypatch):
    def fail_to_write(*_):
        assert not (tmp_path / "new.csbd").exists()
        raise OSError("no space")

    monkeypatch.setattr(schema, "write_state", fail_to_write)
    with pytest.raises(InputError):
        Decision.create(tmp_path / "new.csbd", COSTS, 0.85)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"\\server\fraction\a b.csbd"), "file:////server/fraction/a%20b.csbd"),
        (PureWindowsPath(r"C:\data\a#.csbd"), "file:///C:/data/a%23.csbd"),
        (PurePosixPath("/data/é?.csbd"), "file:///data/%C3%A9%3F.csbd"),
    ],
)
def test_a_uri_has_no_host(path, expected):
    assert database.build_uri(path, "ro") == f"{expected}?mode=ro"


@pytest.mark.parametrize("in_memory", [True, False])
def test_read_change_entries_includes_undone_ones(tmp_path, in_memory):
    with Decision.create(None if in_memory else tmp_path / "a.csbd", COSTS, 0.85) as decision:
        decision.reprice("nano", 0.2)
        decision.tell("nano", 1)
        decision.change(threshold=0.7)
        decision.undo(1)
        with decision._log.open_transaction("read_log"):
            changes = decision._log.read_change_entries()
    assert [(entry.number, entry.undone) for entry in changes] == [(1, True), (3, False)]
