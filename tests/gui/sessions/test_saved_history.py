"""Every way of saving a session preserves the history, with its names and numbering."""

import shutil
from types import SimpleNamespace

import pytest
from factories import DATA_DIRECTORY, create_small_experiment

import csb_engine as csb
from csb_engine.persistence.session import load_session
from csb_gui.sessions import trash


def run_seeds(gui, *seeds):
    for seed in seeds:
        gui.type_text(gui.fields["seed"], str(seed))
        gui.run_experiment()


def list_entries(entries):
    return [
        (e.name, e.is_pinned, e.results.experiment.seed, e.results.completed_rounds)
        for e in entries
    ]


def get_last_number(gui):
    return int(gui.document.history.entries[-1].name.split()[1])


@pytest.fixture
def path(gui, tmp_path):
    gui.open_experiment(create_small_experiment(horizon=100, runs=1000, points=10))
    gui.queued_paths.append(tmp_path / "work.csb")
    return tmp_path / "work.csb"


def test_save_keeps_unpinned_results_and_the_numbering(gui, path):
    run_seeds(gui, 1, 2)
    gui.click(gui.run_toolbar.pin_action)
    run_seeds(gui, 3, 4)
    view_button, *_, remove_button = gui.results_view.history_page.buttons
    history_list = gui.results_view.history_page.entry_table
    for row, button in ((1, view_button), (0, remove_button)):
        gui.press_keys("Ctrl+4")
        gui.wait_for_redraw()
        gui.click(
            history_list.viewport(), history_list.visualItemRect(history_list.item(row, 0)).center()
        )
        gui.click(button)
    expected = list_entries(gui.document.history.entries)
    assert len(expected) == 3
    gui.press_keys("Ctrl+S")
    gui.launch_window().finish_startup(str(path))
    assert list_entries(gui.document.history.entries) == expected
    assert not gui.document.is_modified
    run_seeds(gui, 9)
    assert get_last_number(gui) == 5


def test_autosave_and_discarded_work_keep_unpinned_results(gui, path):
    run_seeds(gui, 1, 2, 3)
    expected = list_entries(gui.document.history.entries)
    recovery_path = gui.window.session_commands.autosaver.path
    gui.wait_until(lambda: recovery_path.exists() and len(load_session(recovery_path).history) == 3)
    assert list_entries(load_session(recovery_path).history) == expected
    gui.queued_answers.append("Don’t Save")
    gui.press_keys("Ctrl+N")
    gui.window.session_commands.restore_from_trash(trash.purge_and_list_files()[0][0])
    assert list_entries(gui.document.history.entries) == expected


def test_a_new_unpinned_result_is_unsaved_work(gui, path):
    run_seeds(gui, 1)
    gui.press_keys("Ctrl+S")
    run_seeds(gui, 2, 1)
    assert gui.document.is_modified


def test_a_run_saved_in_place_keeps_history_and_finishes_its_entry(gui, tmp_path):
    path = shutil.copy(DATA_DIRECTORY / "format-3.csb", tmp_path)
    csb.run(path).save(path)
    csb.run(path, seed=7).save(path)
    gui.window.finish_startup(path)
    *entries, newest = list_entries(gui.document.history.entries)
    assert entries == [
        ("Before", True, 0, 2000),
        ("Result 2", False, 1, 2000),
        ("Result 4", False, 2, 2000),
    ]
    assert (get_last_number(gui), newest[2]) == (6, 7)
    assert not gui.document.is_modified


def test_history_past_the_size_limit_does_not_prevent_saving(gui, path, monkeypatch):
    run_seeds(gui, 1)
    gui.click(gui.run_toolbar.pin_action)
    run_seeds(gui, 2, 3)
    gui.press_keys("Ctrl+S")
    run_seeds(gui, 4)
    study = csb.run(path, seed=5)
    size_limits = SimpleNamespace(MAX_MEMORY_BYTES=int(3.7 * study.results.nbytes))
    monkeypatch.setattr("csb_engine.persistence.session.schema.limits", size_limits)

    def get_saved_seeds(session_path):
        return [entry.results.experiment.seed for entry in load_session(session_path).history]

    # The API omits a result only from a copy, since the source file still holds it.
    with pytest.raises(csb.InputError):
        study.save(path)
    study.save(copy_path := path.with_name("copy.csb"))
    assert get_saved_seeds(copy_path) == [1, 3]

    gui.queued_answers += ["Cancel", "Save"]
    gui.press_keys("Ctrl+S")
    assert get_saved_seeds(path) == [1, 2, 3]
    gui.press_keys("Ctrl+S")
    assert get_saved_seeds(path) == [1, 3, 4]
    assert "Result 2" in gui.dialog_messages[-1]
    gui.queued_answers.append("Don’t Save")
    gui.press_keys("Ctrl+N")
    assert get_saved_seeds(trash.purge_and_list_files()[0][0]) == [1, 3, 4]
