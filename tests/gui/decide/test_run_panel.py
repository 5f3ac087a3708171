"""Running a decision's trials from the window."""

import sys

import pytest

import csb_engine as csb
from csb_gui.decide import run_dialog
from csb_gui.desktop import preferences

# It logs each call. The second waits for the file "released", and later ones never return.
BLOCKING_EVALUATE = """
import itertools, pathlib, time
call_numbers = itertools.count()

def evaluate(name, item):
    number = next(call_numbers)
    print("call", number)
    pathlib.Path(f"call-{number}").touch()
    while number > 1 or (number == 1 and not pathlib.Path("released").exists()):
        time.sleep(0.005)
    return 1, 0.5
"""


@pytest.fixture
def decision(tmp_path):
    path, costs = tmp_path / "d.csbd", {"small": None, "large": None}
    with csb.Decision.create(path, costs, 0.5, items=range(30)) as decision:
        yield decision


@pytest.fixture
def panel(gui, decision):
    gui.window.open_file(decision.path)
    return gui.window.decision_commands.view.run_panel


def start_run(gui, panel, kind="A Python function", **texts):
    def fill_form(dialog):
        gui.select_option(dialog.kind_combo, kind)
        if gui.queued_paths:
            gui.click(dialog.browse_button)
        for name, text in texts.items():
            gui.type_text(dialog.fields[name], text)
        gui.click(dialog.accept_button)

    gui.run_in_dialog(lambda: gui.click(panel.button), fill_form)
    assert panel.is_running


def test_errors_are_shown_and_a_corrected_file_runs_to_the_verdict(gui, panel, decision, tmp_path):
    path = tmp_path / "evaluate.py"
    path.write_text("import os, sys\nprint('out of memory', flush=True)\nos._exit(3)")
    gui.queued_paths.append(path)
    start_run(gui, panel)
    gui.wait_until(lambda: not panel.is_running)
    assert "out of memory" in panel.error_label.text()

    (tmp_path / "trial.py").write_text("print(1, 2)")
    program = f'"{sys.executable}" -S trial.py'
    start_run(gui, panel, "A program", program=program, n_jobs="4", max_spend="4")
    gui.wait_until(lambda: not panel.is_running)
    assert (panel.process.status.stop_reason, decision.spend) == ("max_spend", 4)

    path.write_text("def evaluate(name, item): return name == 'large', 1 + (name == 'large')")
    start_run(gui, panel, max_spend="")
    view = gui.window.decision_commands.view
    gui.wait_until(lambda: not panel.is_running and view.model.summary.verdict.status == "found")
    assert (decision.verdict.action, panel.error_label.isVisible()) == (("large",), False)

    def reject_invalid_jobs(dialog):
        assert dialog.fields["file"].text() == str(path)
        gui.type_text(dialog.fields["n_jobs"], "0")
        gui.click(dialog.accept_button)
        assert dialog.error_label.text().startswith("Jobs")
        dialog.reject()

    gui.window.open_file(decision.path)
    panel = gui.window.decision_commands.view.run_panel
    gui.run_in_dialog(lambda: gui.click(panel.button), reject_invalid_jobs)
    assert panel.process is None


@pytest.mark.parametrize("is_quitting", [False, True])
def test_stopping_keeps_finished_trials_and_outlasts_a_hung_one(
    gui, panel, decision, tmp_path, monkeypatch, is_quitting
):
    monkeypatch.setattr(run_dialog, "GRACE_SECONDS", 0.5)
    (tmp_path / "evaluate.py").write_text(BLOCKING_EVALUATE)
    start_run(gui, panel, file="evaluate.py", n_jobs="2")
    process = panel.process
    gui.wait_until((tmp_path / "call-2").exists)
    if is_quitting:
        (tmp_path / "released").touch()
        gui.window.close()
    else:
        gui.click(panel.button)
        gui.wait_until(lambda: process.status.stop_reason == "stopped")
        (tmp_path / "released").touch()
        gui.wait_until(lambda: decision.trials == 2)
        assert panel.is_running
        gui.click(panel.button)
    gui.wait_until(lambda: process.has_exited)
    assert (decision.trials, decision.get_summary().pending_count) == (2, 0)


def test_the_form_follows_a_run_whose_limits_outlast_the_view(gui, panel, decision, tmp_path):
    (tmp_path / "trial.py").write_text("print(1, 2)")
    program = f'"{sys.executable}" -S trial.py'
    start_run(gui, panel, "A program", program=program, n_jobs="2", max_spend="6")
    commands = gui.window.decision_commands
    form = commands.view.outcome_panel
    assert form.cost_edit.placeholderText() == "Cost"
    gui.wait_until(lambda: not panel.is_running)
    assert decision.trials == 3
    upcoming = decision.upcoming(1)
    expected_trial = upcoming.names[0], str(upcoming.items[0])
    gui.wait_until(lambda: (form.arm_combo.value, form.get_item()) == expected_trial)

    def check_fields(dialog):
        texts = [dialog.fields[name].text() for name in ("program", "n_jobs", "max_spend")]
        assert (dialog.kind_combo.value, texts) == ("program", [program, "2", "6"])
        dialog.reject()

    gui.window.open_file(decision.path)
    run_action = next(a for a in commands.menu.actions() if a.text() == "Run Tr&ials…")
    gui.run_in_dialog(run_action.trigger, check_fields)
    assert "max_spend" not in preferences.load_run_texts(tmp_path / "other.csbd")
    commands.open_example()
    assert not run_action.isEnabled()
