"""Auto-run, dragging in the plots, and the History view."""

import pytest
from factories import create_small_experiment
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

import csb_engine as csb
from csb_engine.reporting.charts.model import LineMark
from csb_gui.results.history_page import HIDDEN_COLUMN, NAME_COLUMN


def wait_for_rerun(gui):
    gui.wait_until(lambda: not gui.document.has_stale_results)
    return gui.wait_for_results()


def get_pinned_line_labels(gui):
    gui.press_keys("Ctrl+1")
    gui.wait_for_redraw()
    return [
        mark.label
        for mark in gui.results_view.curves_page.cards[2].chart.marks
        if isinstance(mark, LineMark) and mark.is_faint
    ]


def test_auto_run_adds_one_history_entry_for_consecutive_keystrokes(gui):
    gui.open_experiment(create_small_experiment())
    gui.click(gui.run_toolbar.auto_run_checkbox, QPoint(8, 8))
    gui.wait_for_results()
    gui.fields["seed"].setFocus()
    for digit in "123":
        gui.press_keys(digit)
        results = wait_for_rerun(gui)
    assert results.curves.tobytes() == csb.run(gui.document.experiment).results.curves.tobytes()
    assert [entry.name for entry in gui.document.history.entries] == [
        "Result 1",
        f"Result 2 (seed {results.experiment.seed})",
    ]


def test_retyping_a_value_keeps_the_previous_result_in_history(gui):
    gui.open_experiment(create_small_experiment())
    gui.press_keys("Ctrl+Shift+R")
    gui.wait_for_results()
    for text in ("5", "6"):
        gui.type_text(gui.fields["seed"], text)
        wait_for_rerun(gui)
    assert [entry.results.experiment.seed for entry in gui.document.history.entries] == [0, 5, 6]


def test_edit_cancels_the_active_run(gui):
    gui.open_experiment(create_small_experiment(sweeps=(csb.Sweep(("thompson",)),), horizon=10**10))
    gui.press_keys("Ctrl+Shift+R")
    gui.wait_until(lambda: gui.playback.playhead)
    gui.type_text(gui.fields["horizon"], "500")
    assert wait_for_rerun(gui).completed_rounds == 500


def test_dragging_the_threshold_or_a_cost_is_an_undoable_edit(gui):
    gui.open_experiment(original_experiment := create_small_experiment())
    gui.run_experiment()
    canvas = gui.results_view.curves_page.cards[1].canvas
    target_threshold = 0.6 - 0.3 * (0.6 - canvas.chart.y.range[0])
    gui.drag(canvas, (1500, 0.6), (1500, target_threshold))
    assert wait_for_rerun(gui).plan.resolved_settings[0].threshold == pytest.approx(
        target_threshold, abs=0.01
    )
    gui.press_keys("Ctrl+2")
    gui.wait_until(lambda: gui.results_view.learning_page.replay_frame)
    gui.drag(gui.results_view.learning_page.cards[2].canvas, (0.9, 0.9), (0.9, 0.3))
    assert str(wait_for_rerun(gui).plan.resolved_settings[0].optimal_action) == "Good"
    assert gui.get_arm("Good").cost == pytest.approx(0.3, abs=0.01)
    gui.press_keys("Ctrl+Z")
    gui.press_keys("Ctrl+Z")
    assert gui.document.experiment == original_experiment


def test_pinned_results_are_drawn_named_hidden_restored_removed_and_saved(gui, tmp_path):
    gui.open_experiment(original_experiment := create_small_experiment())
    gui.run_experiment()
    gui.click(gui.run_toolbar.pin_action)
    gui.type_in_cell("Fair", "0.5")
    gui.run_experiment()
    assert get_pinned_line_labels(gui) == ["Result 1: UCB, 1 arm", "Result 1: UCB, 2 arms"]

    page = gui.results_view.history_page
    _, restore_button, rename_button, remove_button = page.buttons

    def click_oldest_entry(column, inset):
        gui.press_keys("Ctrl+4")
        cell = page.entry_table.visualItemRect(page.entry_table.item(1, column))
        gui.click(page.entry_table.viewport(), QPoint(cell.left() + inset, cell.center().y()))

    click_oldest_entry(NAME_COLUMN, 40)
    gui.click(rename_button)
    gui.type_text(QApplication.focusWidget(), "Mine")
    gui.press_keys("Return")
    gui.wait_for_redraw()
    assert get_pinned_line_labels(gui)[0] == "Mine: UCB, 1 arm"
    gui.press_keys("Ctrl+Z")
    assert (get_pinned_line_labels(gui)[0], gui.get_arm("Fair").cost) == (
        "Result 1: UCB, 1 arm",
        0.5,
    )
    gui.press_keys("Ctrl+Y")
    click_oldest_entry(HIDDEN_COLUMN, 10)
    gui.click(restore_button)
    assert (get_pinned_line_labels(gui), gui.document.experiment) == ([], original_experiment)
    click_oldest_entry(NAME_COLUMN, 40)
    gui.click(remove_button)
    assert not gui.document.history.pinned_entries
    gui.press_keys("Ctrl+Z")

    gui.queued_paths = [tmp_path / "a.csb"] * 2
    gui.press_keys("Ctrl+S")
    gui.launch_window()
    gui.press_keys("Ctrl+O")
    (entry,) = gui.document.history.pinned_entries
    assert (entry.name, entry.is_hidden, entry.results.experiment) == (
        "Mine",
        True,
        original_experiment,
    )
    assert gui.document.has_stale_results
