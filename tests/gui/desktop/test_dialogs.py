"""The real message boxes, and the suggested file names."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from csb_gui.desktop import dialogs, user_paths
from csb_gui.desktop.dialogs import ask_question


@pytest.fixture(autouse=True)
def use_real_message_boxes(gui, monkeypatch):
    monkeypatch.setattr(dialogs, "ask_question", ask_question)


@pytest.mark.parametrize(
    ("answers", "icon"),
    [
        (["Restore", "Discard", "Ask Next Time"], QMessageBox.Icon.Question),
        (["Discard", "Cancel"], QMessageBox.Icon.Warning),
    ],
)
def test_letter_key_does_not_activate_a_destructive_button(gui, answers, icon):
    def press_letter_and_escape(box):
        QTest.keyClick(box, Qt.Key.Key_D)
        # A mnemonic starts an animated click, which holds the button down until it is emitted.
        assert not any(button.isDown() for button in box.buttons())
        assert box.isVisible()
        gui.press_keys("Escape")
        gui.wait_until(box.isHidden)

    selected_answers = []
    gui.run_in_dialog(
        lambda: selected_answers.append(ask_question(gui.window, "?", answers, icon)),
        press_letter_and_escape,
    )
    assert selected_answers == answers[-1:]


def test_enter_keeps_a_recovery_file_that_cannot_be_read(gui):
    def press_enter(box):
        assert box.icon() == QMessageBox.Icon.Warning
        # On macOS, only Qt's own dialog lets one button handle both Enter and Escape.
        assert box.testOption(QMessageBox.Option.DontUseNativeDialog)
        gui.press_keys("Return")

    path = user_paths.get_recovery_directory() / "left.csb"
    path.parent.mkdir()
    path.write_text("truncated")
    gui.run_in_dialog(gui.window.finish_startup, press_enter)
    assert path.read_text() == "truncated"


@pytest.mark.parametrize(
    ("title", "name"),
    [("Aux", "aux-1.csb"), ("con", "con-1.csb"), ("LPT1", "lpt1-1.csb"), ("Cone", "cone.csb")],
)
def test_suggested_file_name_is_not_a_windows_device_name(gui, monkeypatch, title, name):
    suggested_paths = []
    monkeypatch.setattr(
        QFileDialog,
        "getSaveFileName",
        lambda *arguments: (suggested_paths.append(arguments[2]), ""),
    )
    gui.open_experiment(gui.document.experiment, title=title)
    gui.press_keys("Ctrl+S")
    assert Path(suggested_paths[0]).name == name
