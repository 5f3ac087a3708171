"""The legend's check boxes, the time estimate and the seed of random costs."""

from factories import create_small_experiment
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from csb_engine.editing.arm_edits import assign_random_costs


def test_every_click_on_a_legend_item_toggles_it_once(gui):
    gui.open_experiment(create_small_experiment(horizon=100))
    gui.run_experiment()
    gui.click(gui.run_toolbar.pin_action)
    gui.type_text(gui.fields["seed"], "7")
    gui.run_experiment()
    legend = gui.results_view.current_page.legend
    is_hidden_by_row = {
        0: lambda: bool(gui.document.view_state.hidden_labels),
        legend.count() - 1: lambda: gui.document.history.pinned_entries[0].is_hidden,
    }
    for row, is_hidden in is_hidden_by_row.items():
        rect = legend.visualItemRect(legend.item(row))
        box, label = QPoint(rect.left() + 9, rect.center().y()), rect.center()
        for click_count, position in enumerate((box, box, label, box, box, label, label, label), 1):
            gui.click(legend.viewport(), position)
            gui.wait_for_redraw()
            assert is_hidden() == bool(click_count % 2)
    legend.setFocus()
    legend.setCurrentRow(0)
    QTest.keyClick(legend, Qt.Key.Key_Space)
    assert gui.document.view_state.hidden_labels


def test_low_speed_shows_no_time_estimate(gui):
    gui.open_experiment(create_small_experiment(horizon=50_000))
    gui.press_keys("Ctrl+2")
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: gui.playback.playhead)
    assert "left" not in gui.run_toolbar.remaining_time_label.text()
    gui.press_keys("Ctrl+1")
    gui.wait_until(lambda: "left" in gui.run_toolbar.remaining_time_label.text())


def test_random_costs_suggests_a_new_seed_each_time(gui):
    gui.open_experiment(create_small_experiment())
    (action,) = [a for a in gui.window.arms_panel.menu.actions() if "Ra&ndom" in a.text()]
    seeds = []

    def accept_seed(dialog):
        seeds.append(dialog.intValue())
        gui.press_keys("Return")

    for _ in range(3):
        gui.run_in_dialog(action.trigger, accept_seed)
    assert len(set(seeds)) > 1
    assert gui.document.experiment.arms == assign_random_costs(
        create_small_experiment().arms, seeds[-1]
    )
    assert str(seeds[-1]) in gui.message_bar_text
