"""Input that arrives while the decision is busy is recorded in order, or reported."""

import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from csb_engine import Decision
from csb_engine.utils.errors import InputError

COSTS = {"nano": 0.1, "mini": 0.4, "large": 10}


class WriteGate:
    """Blocks the writes of every thread but the test's, as a locked file does."""

    def __init__(self, monkeypatch):
        self.released, self.rejected_calls = threading.Event(), []
        for name in ("tell", "tell_failure", "tell_tally", "record", "undo", "forget_pending"):
            monkeypatch.setattr(Decision, name, self.wrap_method(getattr(Decision, name)))

    def wrap_method(self, method):
        def call_when_released(decision, *args, **kwargs):
            if threading.current_thread() is not threading.main_thread():
                assert self.released.wait(30)
                if args in self.rejected_calls:
                    raise InputError("The disk is full.")
            return method(decision, *args, **kwargs)

        return call_when_released


@pytest.fixture
def decision(tmp_path):
    with Decision.create(tmp_path / "models.csbd", COSTS, 0.85) as created:
        yield created


@pytest.fixture
def view(gui, decision):
    gui.window.open_file(decision.path)
    gui.activate_window()
    return gui.window.decision_commands.view


@pytest.fixture
def gate(view, monkeypatch):
    gate = WriteGate(monkeypatch)
    yield gate
    gate.released.set()


def press_keys(*keys):
    """Send ``keys`` to the active window, without waiting for them to be recorded."""
    for key in keys:
        combination = QKeySequence(key)[0]
        target = QApplication.activeModalWidget() or QApplication.focusWidget()
        QTest.keyClick(target, combination.key(), combination.keyboardModifiers())


def run_while_busy(gui, gate, start, send_input):
    """Call ``start``, then ``send_input`` once “Recording…” is visible, then release ``gate``."""
    errors = []

    def poll():
        labels = gui.window.findChildren(QLabel)
        if any(label.isVisible() and label.text().startswith("Recording…") for label in labels):
            timer.stop()
            try:
                gui.activate_window(QApplication.activeModalWidget())
                send_input()
            except Exception as error:
                errors.append(error)
            gate.released.set()

    timer = QTimer(interval=5)
    timer.timeout.connect(poll)
    timer.start()
    start()
    gui.wait_until(gate.released.is_set)
    assert not errors


def get_outcomes(decision):
    return [row[:3] for entry in decision.log() if not entry.undone for row in entry.rows]


def close_window(gui):
    assert gui.window.close()


def test_each_input_is_recorded_in_order_for_the_arm_that_was_shown(gui, view, decision, gate):
    def enter_outcomes():
        press_keys("F", "X")
        view.outcome_panel.arm_combo.setFocus()
        press_keys("Down")
        view.outcome_panel.reward_edit.setFocus()
        press_keys("0", ".", "5", "Return", "Escape")
        QGuiApplication.clipboard().setText("0.25")
        press_keys("Ctrl+V")
        QGuiApplication.clipboard().setText("0.75")
        view.outcome_panel.arm_combo.setFocus()
        press_keys("Down", "Escape", "Ctrl+V", "S")

    run_while_busy(gui, gate, lambda: press_keys("S"), enter_outcomes)
    close_window(gui)
    assert [outcome[:2] for outcome in get_outcomes(decision)] == [
        *(("nano", reward) for reward in (1, 0, None)),
        *(("mini", reward) for reward in (0.5, 0.25)),
        *(("large", reward) for reward in (0.75, 1)),
    ]


def test_undo_targets_queued_outcomes_and_not_those_of_another_writer(gui, view, decision, gate):
    decision.tell("mini", 0.25)
    gui.wait_until(lambda: view.model.summary.entry_count == 1)

    def undo_all_and_record():
        press_keys("F", "Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "X")
        decision.tell("large", 0.5)

    run_while_busy(gui, gate, lambda: press_keys("S"), undo_all_and_record)
    close_window(gui)
    assert get_outcomes(decision) == [("large", 0.5, 1), ("nano", None, 1)]


@pytest.mark.parametrize("exit_path", ["simulator", "another decision", "close"])
def test_leaving_records_the_queue_and_reports_failures(gui, view, decision, gate, exit_path):
    gate.rejected_calls.append(("nano", 0))
    gui.queued_answers.append("OK")
    press_keys("S", "F", "X", "S")
    leave = {
        "simulator": gui.window.show_laboratory,
        "another decision": gui.window.decision_commands.open_example,
        "close": gui.window.close,
    }
    if exit_path == "simulator":
        leave[exit_path]()
        gate.released.set()
    else:
        run_while_busy(gui, gate, leave[exit_path], lambda: None)
    gui.wait_until(lambda: gui.dialog_messages)
    assert [outcome[1] for outcome in get_outcomes(decision)] == [1, None, 1]
    (message,) = gui.dialog_messages
    assert "0 for “nano”" in message
    assert "The disk is full." in message


def test_undo_of_a_rejected_outcome_keeps_the_earlier_entry(gui, view, decision, gate):
    gate.rejected_calls.append(("nano", 0))
    gui.queued_answers.append("OK")
    run_while_busy(gui, gate, lambda: press_keys("S"), lambda: press_keys("F", "Ctrl+Z"))
    close_window(gui)
    assert get_outcomes(decision) == [("nano", 1, 1)]
    assert len(gui.dialog_messages) == 1


def test_keys_are_queued_while_a_progress_dialog_is_open(gui, view, decision, gate, tmp_path):
    (path := tmp_path / "log.csv").write_text("name,reward\nlarge,1\n")
    drop_file = lambda: gui.window.decision_commands.handle_drop([path])  # noqa: E731
    run_while_busy(gui, gate, drop_file, lambda: press_keys("S", "F"))
    close_window(gui)
    assert get_outcomes(decision) == [("large", 1, 1), ("nano", 1, 1), ("nano", 0, 1)]
