"""Test the import dialog with clicks and keys."""

from PySide6.QtWidgets import QApplication

import csb_engine as csb
from csb_gui.decide.edit_commands import record_batch

TWO_METRICS = "model,precision,recall\na,0.5,0.25"


def paste_table(gui, text, interact=lambda dialog: None):
    """Import ``text`` from the clipboard, and return the names and means of the arms."""

    def interact_and_accept(dialog):
        gui.wait_until(dialog.accept_button.isEnabled)
        interact(dialog)
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.click(dialog.accept_button)

    QApplication.clipboard().setText(text)
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+V"), interact_and_accept)
    return [(arm.name, arm.mean) for arm in gui.document.experiment.arms]


def select_and_wait(gui, dialog, combo, text):
    gui.select_option(combo, text)
    gui.wait_until(dialog.accept_button.isEnabled)


def test_open_choice_is_marked_and_one_click_accepts(gui):
    def check_marks(dialog):
        assert dialog.choices_panel.isVisible()
        frames = (dialog.role_table.cellWidget(0, column) for column in range(3))
        assert [frame.property("role") == "warning" for frame in frames] == [False, True, False]

    assert paste_table(gui, TWO_METRICS, check_marks) == [("a", 0.5)]


def test_answer_is_previewed_and_remembered_for_the_same_headers(gui):
    def answer(dialog):
        select_and_wait(gui, dialog, dialog.choices_panel.combos[0], "“recall” as mean")
        assert dialog.role_table.role_combos["recall"].value == "mean"
        assert dialog.arms_view.table.rows[0][2].startswith("0.25")

    def check_no_choices(dialog):
        assert not dialog.choices_panel.isVisible()

    assert paste_table(gui, TWO_METRICS, answer) == [("a", 0.25)]
    assert paste_table(gui, "model,precision,recall\nb,0.5,0.75", check_no_choices) == [("b", 0.75)]


def test_roles_are_assigned_above_the_columns_and_rows_are_filtered(gui):
    def assign(dialog):
        select_and_wait(gui, dialog, dialog.role_table.role_combos["result"], "Reward")
        select_and_wait(gui, dialog, dialog.role_table.role_combos["tier"], "Name")
        gui.type_text(dialog.options_panel.edits["where"], "model=a")

    text = "model,tier,score,result\na,s,1,0\na,s,1,1\na,t,0,1\nb,s,1,1"
    assert paste_table(gui, text, assign) == [("a / s", 0.5), ("a / t", 1)]


def test_running_totals_are_proposed_and_cost_unit_can_be_typed(gui):
    def type_cost_unit(dialog):
        assert dialog.options_panel.edits["keep_last"].text() == "ad"
        gui.type_text(dialog.options_panel.edits["cost_per"], "1000")

    text = "ad,views,clicks,price\na,10,1,5\na,20,3,5\na,40,8,5"
    assert paste_table(gui, text, type_cost_unit) == [("a", 0.2)]
    assert gui.document.experiment.arms[0].cost == 0.005


def test_reward_of_word_can_be_typed(gui):
    def type_reward(dialog):
        gui.type_text(dialog.rewards_editor.fields["partly"], "0,25")

    assert paste_table(gui, "model,score\na,Correct\na,Partly", type_reward) == [("a", 0.625)]


def test_title_states_mirrored_reward(gui):
    assert paste_table(gui, "model,error rate\na,0.25") == [("a", 0.75)]
    assert gui.document.experiment.title.endswith("(reward: 1 − error rate)")

    def uncheck(dialog):
        gui.click(dialog.options_panel.checkboxes["lower_is_better"])

    assert paste_table(gui, "model,error rate\na,0.25", uncheck) == [("a", 0.25)]
    assert "reward:" not in gui.document.experiment.title


def test_encoding_is_proposed_file_is_added_and_spec_is_saved(gui, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, name in zip(paths, ("Модель", "Другая"), strict=True):
        path.write_bytes(f"name,mean\n{name},0.5".encode("cp1251"))

    def interact(dialog):
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.click(dialog.add_button)
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.click(dialog.save_button)
        gui.click(dialog.accept_button)

    gui.queued_paths = [*paths, tmp_path / "spec.toml"]
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+I"), interact)
    assert [arm.name for arm in gui.document.experiment.arms] == ["Модель", "Другая"]
    assert csb.read_arms(paths, spec=tmp_path / "spec.toml").arms == gui.document.experiment.arms


def test_loading_costs_uses_the_same_dialog(gui, tmp_path):
    def answer(dialog):
        gui.wait_until(dialog.accept_button.isEnabled)
        select_and_wait(
            gui, dialog, dialog.choices_panel.combos[0], "“sale price” as cost of one trial"
        )
        gui.click(dialog.accept_button)

    gui.queued_paths = [tmp_path / "prices.csv"]
    gui.queued_paths[0].write_text("genre,list price,sale price\nCrime,0.5,0.25\n")
    gui.run_in_dialog(gui.window.import_commands.choose_and_load_costs, answer)
    assert gui.get_arm("Crime").cost == 0.25


def test_decision_uses_the_same_dialog_once(gui, tmp_path):
    def accept(dialog):
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.click(dialog.accept_button)

    path, log_path = tmp_path / "d.csbd", tmp_path / "log.csv"
    with csb.Decision.create(path, {"a": 1, "b": 2}, 0.5) as decision:
        gui.window.open_file(str(path))
        view = gui.window.decision_commands.view
        log_path.write_text("llm,verdict\na,good\na,poor")
        gui.run_in_dialog(lambda: record_batch(view, log_path), accept)
        gui.queued_answers.append("Separate Batches")
        log_path.write_text("llm,verdict\nb,good")
        record_batch(view, log_path)
        assert decision.arms["mean"].tolist() == [0.5, 1]
    gui.queued_answers.clear()
