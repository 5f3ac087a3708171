"""What `csb run` and `Study.save` may replace, and what they do when they cannot write."""

import errno
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from factories import CSB_COMMAND, DATA_DIRECTORY

import csb_engine as csb
from csb_engine.persistence.session import HistoryEntry, load_session, save_session
from csb_engine.simulation.runner import Simulation
from csb_engine.utils.atomic_write import OutputExistsError

LINUX_ONLY = pytest.mark.skipif(
    sys.platform != "linux", reason="uses Linux's names, links and pipes"
)


@pytest.fixture(autouse=True)
def stub_report_rendering(monkeypatch):
    monkeypatch.setattr(
        "csb_engine.reporting.exports.html_report.render_report_html",
        lambda r, _: f"{r.experiment.seed}\n",
    )


@pytest.fixture
def call_during_run(monkeypatch):
    """Return a function that schedules a callback for the next ``Simulation.advance``."""

    def schedule(callback):
        advance = Simulation.advance

        def advance_with_callback(*arguments, **options):
            monkeypatch.setattr(Simulation, "advance", advance)
            callback()
            return advance(*arguments, **options)

        monkeypatch.setattr(Simulation, "advance", advance_with_callback)

    return schedule


@pytest.fixture
def assert_rejected(run_command, monkeypatch):
    """Return a function that asserts that a command fails before simulating and changes no file."""

    def read_all_files():
        return {p: p.read_bytes() if p.is_file() else None for p in Path().rglob("*")}

    def check(command_line, expected_text):
        original_files, advance = read_all_files(), Simulation.advance

        def advance_dry_run_only(simulation, *arguments, **options):
            assert simulation.results.plan.max_horizon <= 2
            return advance(simulation, *arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(Simulation, "advance", advance_dry_run_only)
            status, error = run_command(command_line)
        assert (status, error.count("\n")) == (2, 1)
        assert expected_text in error
        assert read_all_files() == original_files

    return check


def edit_session(name):
    """Save the session as the window would, with a new title and its result pinned."""
    session = load_session(Path(name))
    edited_session = replace(
        session,
        experiment=replace(session.experiment, title="Mine"),
        history=(HistoryEntry("Pinned", session.results, is_pinned=True),),
        view_state={"page": "compare", "playhead": -1},
    )
    save_session(edited_session, Path(name))


def read_seed(name):
    return load_session(Path(name)).results.experiment.seed


@pytest.mark.parametrize("option", ["--save mine.csb", "--report mine.html"])
def test_unrecognised_file_is_replaced_only_with_overwrite(run_command, assert_rejected, option):
    path = Path(option.split()[1])
    path.write_bytes(b"mine")
    assert_rejected(f"t.toml {option}", "--overwrite")
    assert run_command(f"t.toml {option} --overwrite") == (0, "")
    assert path.read_bytes() != b"mine"


def test_command_replaces_its_own_outputs_until_they_are_edited(run_command, assert_rejected):
    for seed in (1, 1, 2):
        assert run_command(f"t.toml --seed {seed} --save s.csb --report r.html") == (0, "")
        assert (read_seed("s.csb"), Path("r.html").read_text()[0]) == (seed, str(seed))
    assert load_session(Path("s.csb")).history == ()
    Path("r.html").write_bytes(b"<p>My remark</p>" + Path("r.html").read_bytes())
    assert_rejected("t.toml --report r.html", "r.html")
    edit_session("s.csb")
    assert_rejected("t.toml --save s.csb", "--overwrite")


def test_format_1_session_counts_as_edited(assert_rejected):
    shutil.copy(DATA_DIRECTORY / "format-1.csb", "old.csb")
    assert_rejected("t.toml --save old.csb", "--overwrite")


def test_edited_session_can_be_resumed_in_place_and_stays_protected(run_command, assert_rejected):
    run_command("t.toml --save s.csb")
    edit_session("s.csb")
    for _ in range(2):
        assert run_command("s.csb --seed 5 --save copy.csb")[0] == 0
    assert run_command("s.csb --seed 5 --save ./s.csb")[0] == 0
    for name in ("s.csb", "copy.csb"):
        session = load_session(Path(name))
        assert (read_seed(name), [entry.name for entry in session.history]) == (5, ["Pinned"])
    assert_rejected("t.toml --save s.csb", "--overwrite")
    assert run_command("t.toml --save copy.csb")[0] == 0
    assert [entry.name for entry in load_session(Path("copy.csb")).history] == ["Pinned"]


def test_api_and_command_apply_the_same_overwrite_rules(run_command):
    Path("mine.csb").write_bytes(b"mine")
    study = csb.run("t.toml")
    with pytest.raises(csb.InputError, match="overwrite=True"):
        study.save("mine.csb")
    study.save("mine.csb", overwrite=True)
    csb.run("t.toml", seed=1).save("mine.csb")
    edit_session("mine.csb")
    with pytest.raises(OutputExistsError):
        study.save("mine.csb")

    in_place = csb.run("mine.csb", seed=2)
    in_place.save("mine.csb")
    in_place.save("mine.csb")
    assert [entry.name for entry in load_session(Path("mine.csb")).history] == ["Pinned"]
    edit_session("mine.csb")
    with pytest.raises(OutputExistsError):
        in_place.save("mine.csb")


@pytest.mark.parametrize(
    ("command_line", "name"),
    [("--save s.csb", "s.csb"), ("--report r.html", "r.html"), ("--out d", "d/runs.csv")],
)
def test_read_only_file_is_never_replaced(run_command, assert_rejected, command_line, name):
    run_command(f"t.toml {command_line}")
    Path(name).chmod(0o444)
    assert_rejected(f"t.toml {command_line} --seed 1 --overwrite", "read-only")


def test_concurrent_edit_is_kept_and_the_run_is_saved_to_a_fallback(run_command, call_during_run):
    run_command("t.toml --save s.csb")
    call_during_run(lambda: edit_session("s.csb"))
    status, error = run_command("s.csb --seed 1 --save s.csb --overwrite")
    assert (status, load_session(Path("s.csb")).experiment.title) == (2, "Mine")
    assert "s-rescued-1.csb" in error
    assert read_seed("s-rescued-1.csb") == 1


@pytest.mark.parametrize(
    ("name", "option"), [("report.html", "--report"), ("cost_regret.svg", "--figures svg")]
)
def test_conflicting_file_is_detected_before_the_run(assert_rejected, name, option):
    Path("d").mkdir()
    Path("d", name).write_text("mine")
    assert_rejected(f"t.toml --out d {option} --save ok.csb", name)


def test_conflicting_sweep_figure_is_detected_before_the_run(assert_rejected):
    Path("t.toml").write_text(Path("t.toml").read_text() + "horizon = [500, 2000]\nl = [1, 2]\n")
    Path("d").mkdir()
    for name in ("cost_regret_by_l.png", "reward_regret_by_horizon.png"):
        Path("d", name).write_text("mine")
    assert_rejected(
        "t.toml --out d --figures png", "reward_regret_by_horizon.png, cost_regret_by_l.png"
    )


@pytest.mark.parametrize("command_line", ["--out new/d", "--save s.csb", "--report r.html"])
def test_read_only_directory_and_full_disk_are_detected_before_the_run(
    assert_rejected, monkeypatch, command_line
):
    def raise_permission_error(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=100))
    assert_rejected(f"t.toml {command_line}", "MB free")
    monkeypatch.setattr(os, "mkdir", raise_permission_error)  # file modes do not restrict root
    assert_rejected(f"t.toml {command_line}", "Permission denied")


@LINUX_ONLY
@pytest.mark.parametrize(
    ("command_line", "expected_text"),
    [
        ("--save loop.csb", "symbolic links"),
        ("--report loop.html", "symbolic links"),
        ("--out loop.csb", "symbolic links"),
        ("--out loop.csb/d", "symbolic links"),
        ("--save loop.csb/s.csb", "directory loop.csb"),
        ("--save folder.csb --overwrite", "It is a folder"),
        ("--save pipe.csb --overwrite", "not a regular file"),
        ("--save x.csb --out x.csb", "--out"),
        ("--out a.csv/d", "Not a directory"),
        (f"--save {'x' * 300}.csb", "too long"),
        (f"--out {'x' * 300}", "too long"),
    ],
    ids=lambda value: value[:24],
)
def test_invalid_path_is_rejected_before_the_run(assert_rejected, command_line, expected_text):
    for name in ("loop.csb", "loop.html"):
        Path(name).symlink_to(name)
    Path("folder.csb").mkdir()
    os.mkfifo("pipe.csb")
    assert_rejected(f"t.toml {command_line}", expected_text)


@LINUX_ONLY
def test_api_rejects_a_symlink_loop_and_follows_other_links(working_directory):
    study = csb.run("t.toml")
    Path("loop").symlink_to("loop")
    for write in (study.save, study.export):
        with pytest.raises(csb.InputError, match="symbolic links"):
            write("loop")
    Path("link.csb").symlink_to("real.csb")
    study.save("link.csb")
    assert (Path("link.csb").is_symlink(), read_seed("real.csb")) == (True, 0)


def test_files_can_be_written_inside_a_new_output_directory(run_command):
    for _ in range(2):
        assert run_command("t.toml --out a/d --save a/d/s.csb --report a/r.html") == (0, "")
    assert all(Path("a", name).is_file() for name in ("d/s.csb", "d/runs.csv", "r.html"))


@pytest.mark.parametrize(
    ("option", "session"), [("--save s.csb", "s.csb"), ("", "run-rescued-1.csb")]
)
def test_output_directory_failure_during_the_run_keeps_the_other_outputs(
    run_command, call_during_run, option, session
):
    call_during_run(lambda: Path("d").write_text("now a file"))
    status, error = run_command(f"t.toml --out d --report r.html {option}")
    assert (status, error.count("\n")) == (2, 1)
    assert load_session(Path(session)).results.is_complete
    assert Path("r.html").exists()


def test_session_is_saved_to_a_fallback_if_its_directory_is_removed(run_command, call_during_run):
    Path("drive").mkdir()
    call_during_run(Path("drive").rmdir)
    status, error = run_command("t.toml --save drive/s.csb")
    assert (status, "s-rescued-1.csb" in error) == (2, True)
    assert load_session(Path("s-rescued-1.csb")).results.is_complete


@LINUX_ONLY
@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_files_are_written_despite_a_broken_pipe(run_command, unbuffered):
    run_command("t.toml --save s.csb")
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(
        [*CSB_COMMAND, "run", "s.csb", "--seed", "1", "--out", "d", "--save", "s.csb"],
        stdout=writer,
        stderr=writer,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    os.close(writer)
    assert (process.returncode, read_seed("s.csb"), Path("d/summary.csv").exists()) == (1, 1, True)


@LINUX_ONLY
def test_file_names_need_not_be_utf_8(run_command):
    name = os.fsdecode(b"caf\xe9")
    Path("t.toml").rename(f"{name}.toml")
    assert run_command(f"{name}.toml --out {name} --save {name}/{name}.csb") == (0, "")
    assert load_session(Path(name, f"{name}.csb")).results.is_complete
    status, error = run_command(f"{name}.toml --save {name}/no/s.csb")
    assert (status, "directory caf" in error) == (2, True)
