"""Protection against data loss across sessions, windows and crashes."""

import os
import socket
import sys
import time
from dataclasses import replace

import pytest
from factories import create_small_experiment

import csb_engine as csb
from csb_engine.persistence.session import Session, load_session, save_session
from csb_gui.desktop import user_paths


@pytest.fixture
def session_path(tmp_path):
    csb.run(create_small_experiment()).save(tmp_path / "s.csb")
    return tmp_path / "s.csb"


def run_and_stop(gui):
    gui.run_toolbar.speed_slider.setValue(0)
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: gui.playback.playhead)
    gui.click(gui.run_toolbar.stop_action)
    assert not gui.document.results.is_complete


def create_orphaned_recovery_file(**view_state):
    path = user_paths.get_recovery_directory() / "20270101-120000-0a0b0c0d.csb"
    path.parent.mkdir(exist_ok=True)
    save_session(Session(create_small_experiment(seed=41), view_state=view_state), path)
    return path


def get_trash_actions(gui):
    gui.window.menus.trash_menu.aboutToShow.emit()
    return [action for action in gui.window.menus.trash_menu.actions() if action.isEnabled()]


def test_a_stopped_run_does_not_replace_the_opened_result(gui, session_path):
    gui.window.finish_startup(str(session_path))
    run_and_stop(gui)
    assert not gui.document.is_modified
    gui.press_keys("Ctrl+S")
    assert load_session(session_path).results.is_complete


def test_a_stopped_run_of_other_parameters_is_saved_beside_the_finished_one(gui, session_path):
    gui.window.finish_startup(str(session_path))
    gui.type_text(gui.fields["seed"], "7")
    run_and_stop(gui)
    gui.press_keys("Ctrl+S")
    gui.launch_window().finish_startup(str(session_path))
    entry_results = [entry.results for entry in gui.document.history.entries]
    assert [(r.experiment.seed, r.is_complete) for r in entry_results] == [(0, True), (7, False)]
    assert not gui.document.is_modified


def test_different_results_for_the_same_parameters_are_unsaved_work(gui):
    results = csb.run(create_small_experiment()).results
    gui.document.open_session(
        Session(results.experiment, replace(results, curves=results.curves + 1))
    )
    gui.run_experiment()
    assert gui.document.is_modified


def test_running_a_preset_is_no_unsaved_work_until_it_is_pinned(gui):
    run_and_stop(gui)
    assert not gui.window.isWindowModified()
    gui.click(gui.run_toolbar.pin_action)
    assert gui.window.isWindowModified()


def test_a_save_asks_before_it_replaces_another_windows_work(gui, session_path, tmp_path):
    first_window = gui.window
    first_window.finish_startup(str(session_path))
    gui.type_text(gui.fields["seed"], "7")
    gui.launch_window().finish_startup(str(session_path))
    for seed in ("8", "9"):  # a window's own save is not an external change
        gui.type_text(gui.fields["seed"], seed)
        gui.press_keys("Ctrl+S")
    gui.activate_window(first_window)
    gui.queued_answers = ["Cancel"]
    gui.press_keys("Ctrl+S")
    assert (csb.load(session_path).seed, first_window.isWindowModified()) == (9, True)
    gui.queued_answers = ["Replace"]
    gui.press_keys("Ctrl+S")
    assert csb.load(session_path).seed == 7
    gui.activate_window()
    gui.queued_answers, gui.queued_paths = ["Save As…"], [tmp_path / "other.csb"]
    gui.press_keys("Ctrl+S")
    assert [csb.load(path).seed for path in (session_path, tmp_path / "other.csb")] == [7, 9]


@pytest.mark.parametrize("is_file_changed", [False, True])
def test_restored_work_asks_only_if_its_file_has_changed(gui, session_path, is_file_changed):
    gui.window.finish_startup(str(session_path))
    gui.type_text(gui.fields["seed"], "7")
    recovery_path = gui.window.session_commands.autosaver.path
    gui.wait_until(recovery_path.exists)
    create_orphaned_recovery_file().write_bytes(recovery_path.read_bytes())
    if is_file_changed:
        save_session(Session(create_small_experiment(seed=8)), session_path)
    gui.queued_answers = ["Restore", "Cancel"]
    gui.launch_window().finish_startup()
    gui.press_keys("Ctrl+S")
    assert csb.load(session_path).seed == (8 if is_file_changed else 7)


def test_a_read_only_session_is_saved_under_another_name(gui, session_path, tmp_path):
    session_path.chmod(0o444)
    gui.window.finish_startup(str(session_path))
    gui.type_text(gui.fields["seed"], "7")
    gui.queued_answers, gui.queued_paths = ["Save As…"], [tmp_path / "copy.csb"]
    gui.press_keys("Ctrl+S")
    assert [csb.load(path).seed for path in (session_path, tmp_path / "copy.csb")] == [0, 7]


@pytest.mark.parametrize("is_same_file", [True, False])
def test_the_file_on_the_command_line_does_not_displace_restored_work(
    gui, session_path, is_same_file
):
    create_orphaned_recovery_file(origin=str(session_path) if is_same_file else "")
    gui.queued_answers = ["Restore"]
    gui.window.finish_startup(str(session_path))
    assert (gui.document.experiment.seed, len(gui.dialog_messages)) == (41, 1)
    assert (str(session_path) in gui.message_bar_text) != is_same_file


def test_discarded_work_can_be_restored_for_a_week(gui, session_path):
    create_orphaned_recovery_file()
    gui.queued_answers = ["Discard", "Don’t Save", "Don’t Save"]
    gui.window.finish_startup(str(session_path))
    gui.type_text(gui.fields["seed"], "7")
    gui.press_keys("Ctrl+N")
    newer, older = get_trash_actions(gui)
    newer.trigger()
    assert (gui.document.experiment.seed, gui.document.path) == (7, session_path)
    assert gui.document.is_modified
    older.trigger()
    assert gui.document.experiment.seed == 41
    for path in user_paths.get_trash_directory().iterdir():
        os.utime(path, (time.time() - 8 * 86_400,) * 2)
    assert not get_trash_actions(gui)
    assert not list(user_paths.get_trash_directory().iterdir())


@pytest.mark.parametrize(
    "lock_text",
    [
        "",
        "4242\npython\nanother-machine\n",
        f"{os.getpid()}\n{os.path.basename(os.path.realpath(sys.executable))}\n"  # noqa: PTH119
        f"{socket.gethostname()}\n",
    ],
    ids=["empty", "another machine", "process id in use"],
)
def test_stale_lock_file_does_not_prevent_recovery(gui, lock_text):
    path = create_orphaned_recovery_file().with_suffix(".lock")
    path.write_text(lock_text)
    os.utime(path, (time.time() - 5,) * 2)
    gui.queued_answers = ["Restore"]
    gui.window.finish_startup()
    assert gui.document.experiment.seed == 41


def test_failed_autosave_is_retried_without_an_edit(gui):
    user_paths.get_recovery_directory().write_text("a file, not a directory")
    messages = []
    gui.document.message_posted.connect(messages.append)
    gui.type_text(gui.fields["seed"], "7")
    gui.wait_until(lambda: messages)
    assert str(user_paths.get_recovery_directory()) in gui.message_bar_text
    user_paths.get_recovery_directory().unlink()
    gui.wait_until(lambda: len(messages) == 2)
    assert csb.load(gui.window.session_commands.autosaver.path).seed == 7


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode file names")
def test_a_session_with_an_undecodable_path_is_autosaved(gui, session_path):
    gui.window.open_file(session_path.rename(session_path.with_name("caf\udce9.csb")))
    gui.document.apply_edit("Seed", replace(gui.document.experiment, seed=41))
    recovery_path = gui.window.session_commands.autosaver.path
    gui.wait_until(recovery_path.exists)
    assert load_session(recovery_path).experiment.seed == 41
