"""Real decision files of every format open completely."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from csb_engine import Decision, InputError, ReferenceArm
from csb_engine.decisions.storage import locking, schema
from csb_engine.decisions.storage.file_log import FileLog

DATA = Path(__file__).parents[2] / "data"


def copy_fixture(stem, directory):
    for file in DATA.glob(f"{stem}.csbd*"):
        shutil.copy(file, directory)
    return directory / f"{stem}.csbd"


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_real_file_of_format_1_opens_completely(tmp_path):
    with Decision.open(copy_fixture("format-1", tmp_path)) as decision:
        summary = decision.get_summary()
        assert (summary.verdict.status, summary.verdict.action) == ("found", ("mini",))
        assert (summary.trial_count, summary.failure_count, summary.pending_count) == (1602, 1, 1)
        assert summary.total_cost == pytest.approx(8230.2)
        assert decision.criteria.threshold == ReferenceArm("large")
        assert [arm.status for arm in summary.arms] == [
            "retired",
            "ruled out",
            "good enough",
            "good enough",
        ]
        assert [entry.undone for entry in decision.log()].count(True) == 1
        assert not decision.tell("nano", 0.5, id="q1")
        with pytest.raises(InputError, match="entry 1 of the log"):
            decision.record([row[:3] for row in decision.log()[0].rows], "again.csv")
        decision.undo(1)
        assert (decision.trials, decision.verdict.reopened) == (802, True)


@pytest.mark.parametrize("stem", ["format-1-killed", "format-2"])
def test_a_real_file_is_read_unchanged_and_is_complete_after_a_write(tmp_path, stem):
    """The killed program left its last five entries in the ``-wal`` file alone."""
    path = copy_fixture(stem, tmp_path)
    before = read_directory(tmp_path)
    with Decision.open(path) as writer, Decision.open(path) as reader:
        summary, entries = reader.get_summary_and_log()
        assert (summary.verdict.status, summary.verdict.action) == ("found", ("mini",))
        assert (summary.trial_count, summary.failure_count, summary.pending_count) == (351, 1, 0)
        assert summary.total_cost == pytest.approx(125.4)
        assert [entry.number for entry in entries if not entry.undone] == [1, 2, 3, 4, 5, 7, 8, 9]
        assert read_directory(tmp_path) == before
        assert not writer.tell("mini", 0.5, id="q1")
        assert not writer.tell_failure("large", id="q1")
        assert writer.tell("mini", 1, id="q2")
        assert (reader.trials, reader.log(last=9)) == (352, entries)
    assert list(tmp_path.glob("[!.]*")) == [path]
    with closing(sqlite3.connect(path)) as connection:
        assert schema.read_format(connection) == schema.DECISION_FORMAT_VERSION


def test_a_real_file_of_format_3_keeps_its_items_costs_and_trials(tmp_path):
    with Decision.open(copy_fixture("format-3", tmp_path)) as decision:
        summary = decision.get_summary()
        assert (len(decision.items), decision.items[:3]) == (40, ("q12", "q0", "q34"))
        assert (summary.verdict.scope, summary.trial_count, decision.spend) == (
            "item_set",
            30,
            13.25,
        )
        assert (summary.failure_count, summary.abandoned_count, summary.pending_count) == (3, 1, 1)
        assert [(arm.cost, arm.is_cost_measured) for arm in summary.arms] == [
            (0.2, False),
            (0.5, True),
        ]
        assert list(decision.results.iloc[1]) == ["nano", "q1", "odd", 0.5, 0.2, 0.5]
        assert decision.undo().note.startswith("Repriced")
        assert decision.get_summary().arms[0].cost == 0.25
        assert decision.retry_abandoned() == 1


def test_format_1_keeps_its_default_margins_also_through_undo(tmp_path):
    """The threshold went from 0.99 to 0.85, and then the margin to 0.03 and back to the default."""
    with Decision.open(copy_fixture("format-1-killed", tmp_path)) as decision:
        margins = [decision.criteria.margin]
        for number in (4, 3, 2):
            decision.undo(number)
            margins.append(decision.criteria.margin)
    assert margins == pytest.approx([0.02, 0.03, 0.02, 0.005])


def test_format_1_keeps_its_post_hoc_changes_and_can_undo_a_repricing(tmp_path):
    with Decision.open(copy_fixture("format-1-killed", tmp_path)) as decision:
        changes = decision.get_summary().post_hoc_changes
        assert [(change.entry_number, change.trial_count) for change in changes] == [
            (2, 50),
            (3, 50),
            (4, 50),
            (8, 51),
        ]
        assert changes[-1].note == decision.undo(8).note
        assert decision.get_summary().arms[-1].cost == 10


def test_format_1_is_read_and_backed_up_from_a_read_only_directory(tmp_path):
    (directory := tmp_path / "archive").mkdir()
    path = copy_fixture("format-1-killed", directory)
    before = read_directory(directory)
    for file in (*directory.iterdir(), directory):
        file.chmod(0o555)
    with closing(FileLog(path)) as log:
        log.backup(tmp_path / "backup.csbd")
    assert read_directory(directory) == before
    with Decision.open(tmp_path / "backup.csbd") as backup:
        assert backup.tell("nano", 1)
        assert backup.trials == 352


def test_format_1_is_not_migrated_while_an_older_release_has_it_open(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "LOCK_TIMEOUT_SECONDS", 0.5)
    path = copy_fixture("format-1", tmp_path)
    with Decision.open(path) as decision:
        with closing(sqlite3.connect(path)) as older_release:
            assert schema.read_format(older_release) == 1
            with pytest.raises(InputError, match="Timed out"):
                decision.tell("mini", 1)
        assert decision.tell("mini", 1)


def test_a_damaged_file_of_format_1_is_rejected_and_left_unchanged(tmp_path):
    path = copy_fixture("format-1", tmp_path)
    path.write_bytes(path.read_bytes().replace(b'"confidence":0.9', b'"confidence":0.8'))
    before = read_directory(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        Decision.open(path)
    assert read_directory(tmp_path) == before


def test_a_new_file_ignores_the_journal_of_a_deleted_one(tmp_path):
    path = copy_fixture("format-1-killed", tmp_path)
    path.unlink()
    with Decision.create(path, {"only": 1}, 0.5) as decision:
        assert decision.trials == 0
    assert list(tmp_path.iterdir()) == [path]
