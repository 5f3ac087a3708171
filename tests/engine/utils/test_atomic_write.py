"""Atomic writes of files and directories, and recovery from a kill at each step."""

import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from factories import read_directory

from csb_engine.utils.atomic_write import compute_file_checksum, has_file_changed, write_atomically
from csb_engine.utils.directory_export import OutputExistsError, write_files_atomically
from csb_engine.utils.errors import InputError

OLD_FILES = {"a.csv": [b"old a"], "b.csv": [b"old b"], "gone.png": [b"old"]}
NEW_FILES = {"a.csv": [b"new a"], "b.csv": [b"new b"], "added.png": [b"new"]}


def write_file(path, content=b"x"):
    with write_atomically(path) as stream:
        stream.write(content)


def read_visible_files(directory):
    return {path.name: [path.read_bytes()] for path in directory.glob("[!.]*")}


@pytest.fixture
def snapshot_each_step(tmp_path_factory, monkeypatch):
    """Return a function that runs an action, and copies a directory before each of its steps."""

    def run(directory, action):
        snapshots = []

        def wrap_step(step):
            def snapshot_then_call(*arguments, **options):
                snapshots.append(tmp_path_factory.mktemp("killed") / "folder")
                shutil.copytree(directory, snapshots[-1])
                return step(*arguments, **options)

            return snapshot_then_call

        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "fsync"):
                patch.setattr(os, name, wrap_step(getattr(os, name)))
            action()
        return snapshots

    if sys.platform == "win32":
        pytest.skip("a locked file cannot be copied")
    return run


def test_export_killed_at_any_step_is_never_mixed_and_is_recovered(tmp_path, snapshot_each_step):
    write_files_atomically(tmp_path, OLD_FILES, False)
    outcomes = []
    for directory in snapshot_each_step(
        tmp_path, lambda: write_files_atomically(tmp_path, NEW_FILES, False)
    ):
        remaining_files = read_visible_files(directory)
        assert any(
            all(files.get(n) == remaining_files[n] for n in remaining_files)
            for files in (OLD_FILES, NEW_FILES)
        )
        # The recovery may be killed too.
        for recovered_directory in [
            *snapshot_each_step(directory, lambda f=directory: write_file(f / ".other")),
            directory,
        ]:
            write_file(recovered_directory / ".other")
            assert {path.name for path in recovered_directory.glob(".*")} == {
                ".csb-export",
                ".other",
            }
            outcomes.append(read_visible_files(recovered_directory))
            write_files_atomically(recovered_directory, {"a.csv": [b"last"]}, False)
            assert read_visible_files(recovered_directory) == {"a.csv": [b"last"]}
    assert all(outcome in (OLD_FILES, NEW_FILES) for outcome in outcomes)
    assert (outcomes[0], outcomes[-1]) == (OLD_FILES, NEW_FILES)


def test_recovery_keeps_a_file_created_after_the_kill(tmp_path, snapshot_each_step):
    write_files_atomically(tmp_path, OLD_FILES, False)
    for directory in snapshot_each_step(
        tmp_path, lambda: write_files_atomically(tmp_path, NEW_FILES, False)
    ):
        (directory / "b.csv").write_bytes(b"mine")
        with pytest.raises(OutputExistsError, match=r" b\.csv,"):
            write_files_atomically(directory, NEW_FILES, False)
        assert (directory / "b.csv").read_bytes() == b"mine"


def test_new_directory_is_created_atomically(tmp_path, snapshot_each_step):
    for parent in snapshot_each_step(
        tmp_path, lambda: write_files_atomically(tmp_path / "out", NEW_FILES, False)
    ):
        assert not (parent / "out").exists() or read_visible_files(parent / "out") == NEW_FILES


def test_signal_is_deferred_until_after_the_renames(tmp_path, monkeypatch):
    write_files_atomically(tmp_path, OLD_FILES, False)
    observed_files, rename = [], os.rename
    monkeypatch.setattr(os, "rename", lambda *a: (signal.raise_signal(signal.SIGTERM), rename(*a)))
    previous = signal.signal(
        signal.SIGTERM, lambda *_: observed_files.append(read_visible_files(tmp_path))
    )
    try:
        write_files_atomically(tmp_path, NEW_FILES, False)
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert observed_files == [NEW_FILES]


def test_file_edited_during_an_export_is_kept(tmp_path):
    def edit_while_generating():
        (tmp_path / "a.csv").write_bytes(b"mine")
        yield b"figure"

    write_files_atomically(tmp_path, OLD_FILES, False)
    with pytest.raises(OutputExistsError):
        write_files_atomically(tmp_path, NEW_FILES | {"added.png": edit_while_generating()}, False)
    assert read_visible_files(tmp_path) == OLD_FILES | {"a.csv": [b"mine"]}


def test_scratch_of_another_process_is_removed_only_after_it_is_killed(tmp_path):
    script = (
        "import pathlib, sys; from csb_engine.utils.atomic_write import write_atomically\n"
        "with write_atomically(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path / "theirs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_file(tmp_path / "mine")
        assert len(list(tmp_path.glob(".csb-*"))) == 1
        process.kill()
    write_file(tmp_path / "mine")
    assert read_directory(tmp_path) == {"mine": b"x"}


def test_unlocked_scratch_is_removed_after_it_expires(tmp_path):
    for name in (".csb-0123456789ab.tmp", ".csb-ba9876543210.tmp", ".csb-notes.tmp"):
        (tmp_path / name).touch()
    for name in (".csb-0123456789ab.tmp", ".csb-notes.tmp"):
        os.utime(tmp_path / name, (0, 0))
    write_file(tmp_path / "file")
    assert {*read_directory(tmp_path)} == {"file", ".csb-ba9876543210.tmp", ".csb-notes.tmp"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a directory")
def test_directory_is_synced_after_the_renames(tmp_path, monkeypatch):
    synced = []

    def record_fsync(descriptor):
        if os.path.samestat(os.fstat(descriptor), tmp_path.stat()):
            synced.append(read_visible_files(tmp_path))

    monkeypatch.setattr(os, "fsync", record_fsync)
    write_files_atomically(tmp_path, NEW_FILES, False)
    write_file(tmp_path / "a.csv")
    assert synced == [NEW_FILES, NEW_FILES | {"a.csv": [b"x"]}]


def test_read_only_file_is_not_replaced(tmp_path):
    write_file(tmp_path / "file", b"mine")
    (tmp_path / "file").chmod(stat.S_IREAD)
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "file"))):
        write_file(tmp_path / "file")
    assert read_directory(tmp_path) == {"file": b"mine"}


def test_change_detection_depends_only_on_content(tmp_path):
    path = Path(tmp_path, "file")
    absent_checksum = compute_file_checksum(path)
    write_file(path, b"one")
    first_checksum, first_stat = compute_file_checksum(path), path.stat()
    assert has_file_changed(path, absent_checksum)
    write_file(path, b"one")
    assert not has_file_changed(path, first_checksum)
    path.write_bytes(b"two")
    os.utime(path, ns=(first_stat.st_atime_ns, first_stat.st_mtime_ns))
    assert has_file_changed(path, first_checksum)
    path.unlink()
    assert not has_file_changed(path, first_checksum)


def test_importing_the_engine_does_not_load_filelock():
    script = "import sys, csb_engine.cli; sys.exit('filelock' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
