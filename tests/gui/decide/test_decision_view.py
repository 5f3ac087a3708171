"""A real decision in the window, by clicks and keys."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

import csb_engine as csb
from csb_gui.decide import example_bar
from csb_gui.decide.commands import _read_example_matrix

COSTS = {"nano": 0.1, "<b>mini</b>": 0.4, "large": 10}


def find_command(gui, text):
    def iter_actions(menu):
        for action in menu.actions():
            yield from iter_actions(action.menu()) if action.menu() else [action]

    (action,) = [
        a
        for a in iter_actions(gui.window.decision_commands.menu)
        if text in a.text().replace("&", "")
    ]
    assert action.isVisible()
    return action.trigger


@pytest.fixture
def other_connection(tmp_path):
    """Yield a second connection to the decision that the window opens."""
    with csb.Decision.create(tmp_path / "models.csbd", COSTS, 0.85) as decision:
        yield decision


@pytest.fixture
def view(gui, other_connection):
    gui.queued_paths.append(other_connection.path)
    gui.press_keys("Ctrl+O")
    assert gui.window.decision_commands.view.isVisible()
    return gui.window.decision_commands.view


def test_outcomes_are_recorded_by_click_key_and_typing_and_undone(gui, view, other_connection):
    recorder = view.outcome_panel
    assert recorder.next_trial_label.text() == "Try next: nano"
    assert view.remaining_label.text().startswith("Estimate: about")
    gui.click(recorder.success_button)
    for key in "FFX":
        gui.press_keys(key)
    for text in ("0,5", "3 of 40"):
        gui.type_text(recorder.reward_edit, text)
        gui.press_keys("Return")
    assert other_connection.arms.iloc[0][["trials", "failed", "status"]].tolist() == [
        44,
        1,
        "ruled out",
    ]
    assert recorder.arm_combo.value == "<b>mini</b>"
    gui.type_text(recorder.reward_edit, "7")
    gui.press_keys("Return")
    assert "0 to 1, got 7" in view.message_label.text()
    gui.type_text(recorder.reward_edit, "100 of 100")
    gui.press_keys("Return")
    assert view.verdict_label.text() == "“<b>mini</b>” is the cheapest that is good enough."
    gui.press_keys("Escape")
    gui.queued_answers.append("Undo")
    gui.press_keys("Ctrl+Z")
    assert view.verdict_label.text().startswith("Open again")
    assert view.log_view.table.rows[0][2].startswith("(undone)")
    view.log_view.selectRow(6)
    gui.press_keys("Ctrl+Z")
    assert [entry.number for entry in other_connection.log() if entry.undone] == [1, 7]


def test_view_shows_external_writes_without_changing_the_selected_arm(gui, view, other_connection):
    other_connection.tell_tally("nano", 0, 30)
    gui.wait_until(lambda: "30 trials" in view.spent_label.text())
    assert (view.outcome_panel.next_trial_label.text(), view.outcome_panel.arm_combo.value) == (
        "Try next: <b>mini</b>",
        "nano",
    )
    gui.select_option(view.outcome_panel.arm_combo, "large")
    gui.click(view.outcome_panel.success_button)
    gui.click(view.outcome_panel.success_button)
    assert other_connection.arms.trials.tolist() == [30, 0, 2]


def test_pastes_and_files_are_recorded_atomically_and_once(gui, view, other_connection, tmp_path):
    gui.queued_answers.append("Separate Batches")
    for text in ("1\n0\n0,5\n", "large\t1\nnano\t0\n", "name\tsuccesses\ttrials\nlarge\t4\t5\n"):
        QGuiApplication.clipboard().setText(text)
        gui.press_keys("Ctrl+V")
    assert other_connection.arms.trials.tolist() == [4, 0, 6]
    (log := tmp_path / "log.csv").write_text("name,reward\nnano,1\nhuge,1\n")
    gui.queued_paths, gui.queued_answers = [log] * 4, ["OK", "Cancel", "Record All Again"]
    find_command(gui, "from a File")()
    assert "row 3" in gui.dialog_messages[-1]
    log.write_text("name,reward\nnano,1\nlarge,1\n")
    for trials in (12, 12, 14):
        find_command(gui, "from a File")()
        assert other_connection.trials == trials
    assert "recorded before" in gui.dialog_messages[-1]


def test_headerless_paste_drop_and_save_apply_to_the_visible_decision(
    gui, view, other_connection, tmp_path
):
    gui.queued_answers.append("Separate Batches")
    for text in ("TRUE\nFALSE", "large,1\nnano,0", "large;0,5", "model,passed\nlarge,1"):
        QGuiApplication.clipboard().setText(text)
        gui.press_keys("Ctrl+V")
    assert other_connection.arms.trials.tolist() == [3, 0, 3]
    for text in ("passed\n1\n0", "Nano\t1\nlarge\t1"):
        gui.queued_answers.append("OK")
        QGuiApplication.clipboard().setText(text)
        gui.press_keys("Ctrl+V")
    assert other_connection.trials == 6
    assert "Did you mean “nano”" in gui.dialog_messages[-1]

    (log := tmp_path / "log.csv").write_text("name,reward\nnano,1\nlarge,0\n")
    before, mime = gui.document.experiment, QMimeData()
    mime.setUrls([QUrl.fromLocalFile(log)])
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    gui.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime, *keys))
    gui.wait_until(lambda: "8 trials" in view.spent_label.text())
    assert view.isVisible()
    assert gui.document.experiment == before
    gui.press_keys("Ctrl+S")
    assert "saved at once" in view.message_label.text()


def test_new_decision_dialog_accepts_pasted_costs_and_stays_open_on_error(gui, tmp_path):
    def fill(dialog):
        QGuiApplication.clipboard().setText("Model\tPrice\na\t$0.10\nb\t2\nc\t3\nd\t4\n")
        gui.press_keys("Ctrl+V")
        gui.type_text(dialog.criteria_form.fields["threshold"], "85")
        gui.press_keys("Return")
        assert "reward range" in dialog.error_label.text()
        gui.type_text(dialog.criteria_form.fields["reward_range"], "0 to 100")
        gui.queued_paths.append(tmp_path / "new")
        gui.press_keys("Return")

    gui.run_in_dialog(find_command(gui, "New Decision"), fill)
    assert gui.window.decision_commands.view.outcome_panel.success_button.text() == "Success (100)"
    with csb.Decision.open(tmp_path / "new.csbd") as decision:
        assert decision.arms.cost.tolist() == [0.1, 2, 3, 4]


def test_current_arms_give_the_initial_outcomes_and_can_be_rehearsed(gui, tmp_path):
    julia = csb.load("julia-llms")
    # Doubled counts are no longer the built-in table's, so they are taken as independent trials.
    arms = tuple(
        replace(
            arm,
            histogram=replace(histogram, weights=tuple(2 * weight for weight in histogram.weights)),
        )
        for arm in julia.arms
        for histogram in [arm.histogram]
    )
    gui.open_experiment(replace(julia, arms=arms))
    assert "gpt-4o-mini" in gui.window.arms_panel.uncertainty_label.text()
    gui.queued_paths += [tmp_path / "julia.csbd", tmp_path]
    gui.run_in_dialog(
        find_command(gui, "These Arms"), lambda dialog: gui.click(dialog.accept_button)
    )
    view = gui.window.decision_commands.view
    assert view.verdict_label.text().startswith("“claude-3-5-sonnet-20240620” is the cheapest")
    view.model.try_apply_operation(lambda decision: decision.add("untried", 0) or "")
    gui.press_keys("F11")
    names = view.cards[1].chart.y.category_names
    assert len(names) == 8
    assert {"untried", "claude-3-5-sonnet-20240620"} <= set(names)
    gui.press_keys("F11")
    assert len(view.cards[1].chart.y.category_names) > 8
    find_command(gui, "Export")()
    assert "Julia LLM Leaderboard" in (tmp_path / "report.html").read_text("utf-8")
    find_command(gui, "Rehearse")()
    assert not view.isVisible()
    assert gui.document.experiment.title == "Rehearsal of julia"
    gui.wait_until(lambda: gui.document.results)
    gui.press_keys("S")
    find_command(gui, "Show the Decision")()
    assert view.isVisible()
    assert view.model.decision.trials == 2 * 10_616


def test_arms_and_criteria_are_changed_and_a_batch_is_copied(gui, view, other_connection):
    def create_form_filler(*texts):
        def fill_form(dialog):
            for field, text in zip(dialog.findChildren(QLineEdit), texts, strict=False):
                gui.type_text(field, text)
            QTest.keyClick(QApplication.focusWidget(), "\r")

        return fill_form

    gui.click(view.outcome_panel.failure_button)
    gui.run_in_dialog(find_command(gui, "Add an Arm"), create_form_filler("tiny", "0.01"))
    view.arms_view.selectRow(1)
    gui.run_in_dialog(find_command(gui, "Reprice"), create_form_filler("20"))
    view.arms_view.selectRow(2)
    gui.run_in_dialog(find_command(gui, "Retire"), lambda dialog: gui.click(dialog.accept_button))
    gui.run_in_dialog(find_command(gui, "Criteria"), create_form_filler("0.7"))
    assert other_connection.arms.set_index("name").cost["nano"] == 20
    assert other_connection.arms.set_index("name").status["large"] == "retired"
    assert "threshold from 0.85 to 0.7 after 1 trial" in view.warnings_label.text()
    gui.run_in_dialog(find_command(gui, "Batch"), create_form_filler("7"))
    assert QGuiApplication.clipboard().text().splitlines() == ["tiny"] * 7
    assert "7 trials" in view.warnings_label.text()
    find_command(gui, "Clear Pending")()
    assert other_connection.get_summary().pending_count == 0


def test_item_set_is_created_and_recorded_by_key_batch_and_paste(gui, tmp_path):
    (items_path := tmp_path / "items.txt").write_text("".join(f"q{n}\n" for n in range(30)))

    def fill(dialog):
        QGuiApplication.clipboard().setText("a\tmeasured\nb\t\nc\t9\n")
        gui.press_keys("Ctrl+V")
        gui.queued_paths += [items_path, tmp_path / "items.csbd"]
        gui.click(dialog.item_set_form.load_button)
        gui.type_text(dialog.item_set_form.seed_edit, "7")
        gui.type_text(dialog.criteria_form.fields["threshold"], "best")
        gui.type_text(dialog.criteria_form.fields["subsidy"], "3%")
        gui.press_keys("Return")

    gui.run_in_dialog(find_command(gui, "New Decision"), fill)
    view = gui.window.decision_commands.view
    panel, decision = view.outcome_panel, view.model.decision
    items = csb.Decision.create(None, {"a": 1}, 0.5, items=decision.items, seed=7).items
    assert decision.items == items
    assert "within 3% of the best" in view.criteria_label.text()
    assert [row[1] for row in view.arms_view.table.rows] == ["unknown", "unknown", "9"]
    assert (panel.arm_combo.value, panel.item_edit.text()) == (decision.upcoming()[0], items[0])

    gui.select_option(panel.arm_combo, "c")
    for key in "SXXX":
        gui.press_keys(key)
    assert (view.model.summary.abandoned_count, panel.item_edit.text()) == (1, items[2])
    find_command(gui, "Retry Abandoned")()
    assert (view.model.summary.abandoned_count, panel.item_edit.text()) == (0, items[1])
    gui.select_option(panel.arm_combo, "a")
    gui.type_text(panel.cost_edit, "0.25")
    for text in ("1 of 2", "0.5"):  # the tally is rejected
        gui.type_text(panel.reward_edit, text)
        gui.press_keys("Return")
    gui.press_keys("Escape")
    columns = ["name", "item", "reward", "cost"]
    assert decision.results[columns].values.tolist() == [
        ["c", items[0], 1, 9],
        ["a", items[0], 0.5, 0.25],
    ]
    gui.press_keys("Ctrl+Z")
    assert (decision.spend, panel.cost_edit.text()) == (9, "")

    gui.run_in_dialog(find_command(gui, "Batch"), lambda dialog: gui.click(dialog.accept_button))
    lines = QGuiApplication.clipboard().text().splitlines()
    assert len(set(lines)) == view.model.summary.pending_count == 20
    QGuiApplication.clipboard().setText("".join(f"{line}\t1\t2\n" for line in lines))
    gui.press_keys("Ctrl+V")
    assert (decision.trials, decision.spend, view.model.summary.pending_count) == (21, 49, 0)
    gui.select_option(panel.arm_combo, "b")
    item = panel.item_edit.text()
    QGuiApplication.clipboard().setText("0")
    gui.press_keys("Ctrl+V")
    assert decision.results[columns[:3]].values.tolist()[-1] == ["b", item, 0]


def test_table_with_items_offers_them_as_the_item_set(gui, tmp_path):
    rows = [
        f"{name},{item},{reward},{cost}"
        for name, reward, cost in (("a", 0, 1), ("b", 1, 2))
        for item in "xyz"
    ]
    (path := tmp_path / "matrix.csv").write_text("\n".join(["name,item,reward,cost", *rows]))

    def fill(dialog):
        gui.queued_paths += [path, tmp_path / "matrix.csbd"]
        gui.click(dialog.load_button)
        gui.select_option(dialog.item_set_form.source_combo, "These items: the table’s 3")
        gui.type_text(dialog.criteria_form.fields["threshold"], "0.5")
        gui.press_keys("Return")

    gui.run_in_dialog(find_command(gui, "New Decision"), fill)
    view = gui.window.decision_commands.view
    verdict = view.model.decision.verdict
    assert (verdict.action, verdict.scope) == (("b",), "item_set")
    assert "“b”" in view.recommendation_label.text()
    assert view.cards[0].isVisible()
    tab_bar = view.chart_tabs.tabBar()
    gui.click(tab_bar, tab_bar.tabRect(1).center())
    assert [card.isVisible() for card in view.cards] == [False, True, True]
    gui.select_option(view.outcome_panel.arm_combo, "b")  # with no trial to follow


def test_the_example_runs_to_a_verdict(gui, monkeypatch):
    monkeypatch.setattr(example_bar, "_TICK_INTERVAL_MS", 0)
    monkeypatch.setattr(example_bar, "_TRIAL_GROWTH_RATE", 1)
    find_command(gui, "Worked Example")()
    view = gui.window.decision_commands.view
    gui.click(view.example_bar.run_button)
    gui.wait_until(lambda: "true means" in view.example_bar.description_label.text())
    assert view.verdict_label.text().endswith("good enough on these 1,000 items.")
    assert f"spent {view.model.decision.spend:.3g}," in view.example_bar.description_label.text()
    assert all(card.chart.marks for card in view.cards)
    assert _read_example_matrix(view.model.decision).full_cost == pytest.approx(54)


def test_invalid_file_is_rejected(gui, tmp_path):
    (path := tmp_path / "notes.csbd").write_text("not a database, but long enough to be one" * 9)
    gui.queued_answers.append("OK")
    gui.window.open_file(path)
    assert "not a decision file" in gui.dialog_messages[0]
    assert gui.window.decision_commands.view is None
