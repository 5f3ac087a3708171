"""Qt's own file dialog reads the files that it lists, which drops the process's POSIX locks."""

import subprocess
import sys

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QFileSystemModel

import csb_engine as csb
from csb_gui.decide import edit_commands
from csb_gui.desktop import preferences

SHOW_FILE_DIALOG = QFileDialog.getOpenFileName  # the ``user`` fixture replaces it
WRITER = """
import sys, csb_engine as csb
for line in sys.stdin:
    with csb.Decision.open(sys.argv[1]) as decision:
        decision.tell("mini", 1)
    print(flush=True)
"""


def test_no_outcome_is_lost_during_or_after_the_file_dialog(gui, tmp_path, monkeypatch):
    path = tmp_path / "models.csbd"
    csb.Decision.create(path, {"nano": 0.1, "mini": 0.4}, 0.85).close()
    gui.queued_paths.append(path)
    gui.press_keys("Ctrl+O")
    view = gui.window.decision_commands.view
    (tmp_path / "outcomes.csv").touch()  # the dialog has listed the directory once it shows this
    preferences.update_preferences(last_directory=str(tmp_path))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", SHOW_FILE_DIALOG)

    def record_in_other_process():
        print(file=writer.stdin, flush=True)
        assert writer.stdout.readline()

    def record_then_escape(dialog):
        files = dialog.findChild(QFileSystemModel)
        gui.wait_until(lambda: files.rowCount(files.index(str(tmp_path))))
        for _ in range(3):
            record_in_other_process()
        gui.wait_until(lambda: view.model.summary.trial_count == 4)
        QTest.keyClick(dialog, Qt.Key.Key_Escape)

    def record_in_window():
        expected_count = view.model.decision.trials + 1
        gui.press_keys("S")
        gui.wait_until(lambda: view.model.summary.trial_count == expected_count)

    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as writer:
        record_in_window()
        gui.run_in_dialog(lambda: edit_commands.record_file(view), record_then_escape)
        for _ in range(4):
            record_in_other_process()
            record_in_window()
    gui.window.decision_commands.close()
    with csb.Decision.open(path) as decision:
        assert decision.trials == len(decision.log()) == 12
