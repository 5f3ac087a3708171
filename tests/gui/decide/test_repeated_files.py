"""The window asks once whether a decision's files are separate batches or running totals."""

import pytest
from PySide6.QtGui import QGuiApplication

import csb_engine as csb


@pytest.mark.parametrize(
    ("answer", "expected_trials"), [("Running Totals", 400), ("Separate Batches", 900)]
)
def test_the_file_mode_is_asked_once(gui, tmp_path, answer, expected_trials):
    with csb.Decision.create(tmp_path / "d.csbd", {"nano": 1, "mini": 2}, 0.85) as decision:
        gui.queued_paths.append(decision.path)
        gui.press_keys("Ctrl+O")
        gui.queued_answers.append(answer)
        for successes, trials in (181, 200), (272, 300), (360, 400):
            text = f"name\tsuccesses\ttrials\nnano\t{successes}\t{trials}\n"
            QGuiApplication.clipboard().setText(text)
            gui.press_keys("Ctrl+V")
        gui.wait_until(lambda: decision.trials == expected_trials)
    assert len(gui.dialog_messages) == 1
