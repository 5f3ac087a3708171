"""Keyboard-only operation of the window."""

import re
import shutil
import subprocess
import sys

import pytest
from factories import create_small_experiment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from csb_gui.arms.model import MEAN_COLUMN


def test_mnemonics_are_unique_in_each_menu(gui):
    for menu in gui.window.findChildren(QMenu):
        texts = [action.text() for action in menu.actions() if action.text()]
        if menu is not gui.window.menus.presets_menu:
            letters = {key.lower() for text in texts for key in re.findall("&(.)", text)}
            assert len(letters) == len(texts), texts


def test_zoom_is_centred_on_the_playhead(gui):
    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.playback.seek(800)
    for keys, expected_range in (
        ("Ctrl++", (300, 1300)),
        ("Ctrl+=", (550, 1050)),
        ("Ctrl+-", (300, 1300)),
        ("Ctrl+0", (0, 2000)),
    ):
        gui.press_keys(keys)
        gui.wait_until(
            lambda expected_range=expected_range: (
                {c.x.range for c in gui.results_view.current_charts} == {expected_range}
            )
        )
    gui.press_keys("Ctrl+3")
    gui.wait_until(lambda: all(chart.marks for chart in gui.results_view.current_charts))
    low, high = gui.results_view.current_charts[3].x.range
    gui.press_keys("Ctrl++")
    assert (
        low
        < gui.results_view.current_charts[3].x.range[0]
        < gui.results_view.current_charts[3].x.range[1]
        < high
    )


def test_the_arms_are_sorted_from_the_menu(gui):
    sort_action = next(
        a for a in gui.window.arms_panel.menu.actions() if "by This Column" in a.text()
    )
    gui.select_cell("War", MEAN_COLUMN)
    for expected_name in ("Horror", "Film-Noir"):
        sort_action.trigger()
        assert gui.arm_table.arm_model.get_arm(0).name == expected_name
        assert gui.arm_table.currentIndex() == gui.get_cell_index("War", MEAN_COLUMN)


def test_enter_presses_a_focused_button_and_space_opens_a_focused_list(gui):
    gui.open_experiment(create_small_experiment())
    gui.set_full_speed()
    gui.run_toolbar.buttons[gui.run_toolbar.run_action].setFocus()
    gui.press_keys("Return")
    gui.wait_for_results()
    gui.results_view.curves_page.band_combo.setFocus()
    gui.press_keys("Space")
    assert (gui.results_view.curves_page.band_combo.view().isVisible(), gui.playback.playhead) == (
        True,
        2000,
    )
    gui.results_view.curves_page.band_combo.hidePopup()


def test_enter_exports_after_tabbing_past_cancel_and_an_invalid_size_is_rolled_back(gui, tmp_path):
    def cycle_focus_and_accept(dialog):
        width = dialog.page_size.width
        for _ in range(12):
            gui.press_keys("Tab")
        gui.type_text(dialog.fields["width"], "99999")
        assert dialog.page_size.width == width
        gui.type_text(dialog.fields["width"], "12")
        gui.press_keys("Return")

    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.queued_paths = [tmp_path / "figure"]
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+E"), cycle_focus_and_accept)
    assert (tmp_path / "figure.png").exists()


def test_invalid_run_number_keeps_the_displayed_run(gui):
    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.press_keys("Ctrl+2")
    gui.type_text(gui.results_view.learning_page.run_edit, "500")
    gui.press_keys("Escape")
    assert (gui.document.view_state.run_index, gui.results_view.learning_page.run_edit.text()) == (
        0,
        "1",
    )


def test_stepping_past_a_role_in_a_combo_restores_its_column(gui):
    def select_reward_column(dialog):
        gui.wait_until(dialog.role_table.isVisible)
        combo = dialog.role_table.role_combos["June"]
        combo.setFocus()
        for role in ("name", "cost", "total_cost", "reward"):
            gui.press_keys("Down")
            gui.wait_until(lambda: dialog.message_label.property("role") != "note")
            assert combo.value == role
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.press_keys("Return")

    QApplication.clipboard().setText("model\tscore\tJune\tcost\na\t1\t0\t2\nb\t0\t1\t3\n")
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+V"), select_reward_column)
    arms = gui.document.experiment.arms
    assert [(arm.name, arm.cost, arm.mean) for arm in arms] == [("a", 2, 0), ("b", 3, 1)]


def test_enter_alone_imports_a_clean_table(gui):
    def accept_with_enter(dialog):
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.press_keys("Return")

    QApplication.clipboard().setText("name\tcost\tmean\nonly\t1\t0.5\n")
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+V"), accept_with_enter)
    assert [arm.name for arm in gui.document.experiment.arms] == ["only"]


def test_other_modes_disable_the_laboratory_shortcuts(gui):
    gui.type_text(gui.fields["seed"], "7")
    gui.window.show_mode(QWidget())
    for keys in ("Ctrl+Z", "Ctrl+R"):
        gui.press_keys(keys)
    assert (gui.document.experiment.seed, gui.document.results) == (7, None)
    gui.press_keys("Ctrl+1")
    gui.press_keys("Ctrl+Z")
    assert gui.document.experiment.seed == 0


@pytest.mark.parametrize(("key", "text"), [("runs", "many"), ("runs", "0"), ("threshold", "9")])
def test_enter_keeps_focus_on_an_invalid_value_and_escape_reverts_it(gui, key, text):
    field, original_experiment = gui.fields[key], gui.document.experiment
    original_text = field.text()
    field.setFocus()
    gui.press_keys("Ctrl+A")
    QTest.keyClicks(field, text)
    gui.press_keys("Return")
    assert field.hasFocus()
    assert gui.document.validation_error
    gui.press_keys("Escape")
    assert (field.text(), gui.document.experiment, gui.document.validation_error) == (
        original_text,
        original_experiment,
        "",
    )


X11_SCRIPT = """
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from csb_gui.desktop import dialogs
from csb_gui.main_window import MainWindow
app, window = QApplication([]), MainWindow()
window.show()
window.activateWindow()
assert QTest.qWaitForWindowActive(window)
field, export = window.parameters_panel.fields["runs"], window.menus.export_menu.actions()[0]
export.setEnabled(True)
dialogs.choose_directory = lambda *_: print("export")
field.setFocus()
field.setText("25")
field.home(False)
for key in (Qt.Key.Key_D, Qt.Key.Key_E):
    QTest.keyClick(field, key, Qt.KeyboardModifier.ControlModifier)
print(field.text())
window.shut_down()
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="only X11 binds these keys in a field")
def test_focused_field_does_not_override_menu_shortcuts_on_x11():
    command = ["xvfb-run", "-a", "env", "QT_QPA_PLATFORM=xcb", sys.executable, "-c", X11_SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert process.stdout.split() == ["export", "25"]
