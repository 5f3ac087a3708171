"""Editing the arm table."""

import pytest
from factories import DATA_DIRECTORY, create_bernoulli_arm, create_small_experiment
from PySide6.QtCore import QItemSelectionModel, QPoint, Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication

import csb_engine as csb
from csb_gui.arms.model import COST_COLUMN, MEAN_COLUMN, NAME_COLUMN


def get_optimal_actions(gui):
    return [row[1] for row in gui.window.arms_panel.optimum_view.table.rows]


def test_optimum_updates_per_keystroke_and_one_undo_reverts_the_edit(gui):
    original_experiment = gui.document.experiment
    gui.type_in_cell("War", "0.2", final_key=None)
    assert get_optimal_actions(gui)[0] == "War"
    assert gui.get_cell_index("War", NAME_COLUMN).data(Qt.ItemDataRole.FontRole).bold()
    gui.press_keys("Return")
    gui.press_keys("Ctrl+Z")
    assert gui.document.experiment == original_experiment
    assert not gui.document.is_modified
    gui.press_keys("Ctrl+Y")
    assert gui.get_arm("War").cost == 0.2


@pytest.mark.parametrize(
    ("text", "cost"), [("0.25", 0.25), ("0,25", 0.25), ("0.12345678901234566", 0.12345678901234566)]
)
def test_a_cost_is_stored_as_typed_and_never_rounded(gui, text, cost):
    gui.type_in_cell("War", text)
    for column in (COST_COLUMN, MEAN_COLUMN):
        gui.select_cell("War", column)
        gui.press_keys("F2")
        gui.press_keys("Return")
    assert (gui.get_arm("War").cost, gui.get_arm("War").modified) == (cost, False)


def test_invalid_cell_is_flagged_and_changes_nothing(gui):
    gui.type_in_cell("War", "1x")
    assert "1x" in gui.arm_table.cell_delegate.editor.toolTip()
    assert "1x" in gui.message_bar_text
    assert not gui.run_toolbar.run_action.isEnabled()
    gui.press_keys("Escape")
    assert (
        gui.get_arm("War").cost,
        gui.run_toolbar.run_action.isEnabled(),
        gui.document.undo_stack.count(),
    ) == (
        0.84,
        True,
        0,
    )
    gui.type_in_cell("War", "2-", final_key=None)
    gui.select_cell("Drama")
    assert (gui.get_arm("War").cost, gui.run_toolbar.run_action.isEnabled()) == (0.84, True)
    assert "2-" in gui.message_bar_text


def test_sorting_is_not_an_edit_and_unticking_excludes_an_arm(gui):
    header = gui.arm_table.horizontalHeader()
    gui.click(header.viewport(), QPoint(header.sectionViewportPosition(COST_COLUMN) + 12, 8))
    assert [gui.arm_table.arm_model.get_arm(row).name for row in range(3)] == [
        "Sci-Fi",
        "Comedy",
        "Thriller",
    ]
    assert not gui.document.is_modified
    cell_rect = gui.arm_table.visualRect(gui.get_cell_index("Crime", NAME_COLUMN))
    gui.click(gui.arm_table.viewport(), QPoint(cell_rect.left() + 10, cell_rect.center().y()))
    assert not gui.get_arm("Crime").included
    assert "Crime" not in " ".join(get_optimal_actions(gui))


def test_arm_commands_can_all_be_undone(gui):
    gui.open_experiment(original_experiment := create_small_experiment())
    gui.press_keys("Ctrl+Shift+N")
    assert "New arm" in gui.message_bar_text
    gui.type_in_cell("New arm", "Mine", NAME_COLUMN)
    gui.type_in_cell("Mine", "0.7", MEAN_COLUMN)
    assert (gui.get_arm("Mine").mean, gui.get_cell_index("Mine", MEAN_COLUMN).data()) == (
        pytest.approx(0.7),
        "✎ 0.7000",
    )
    gui.press_keys("Ctrl+D")
    gui.select_cell("Cheap")
    gui.press_keys("Ctrl+Shift+D")
    next(
        action for action in gui.window.arms_panel.menu.actions() if "Proportion" in action.text()
    ).trigger()
    assert [arm.name for arm in gui.document.experiment.arms] == [
        "Fair",
        "Good",
        "Mine",
        "Mine copy",
    ]
    assert (gui.get_arm("Good").cost, gui.run_toolbar.run_action.isEnabled()) == (1, True)
    for _ in range(6):
        gui.press_keys("Ctrl+Z")
    assert gui.document.experiment == original_experiment


def test_cell_ranges_are_copied_and_pasted_atomically(gui):
    gui.open_experiment(create_small_experiment())
    gui.select_cell("Cheap", NAME_COLUMN)
    for keys in ("Shift+Down", "Shift+Right", "Ctrl+C"):
        gui.press_keys(keys)
    assert QApplication.clipboard().text() == "Cheap\t0.1\nFair\t0.4\n"
    for text, expected_fragment in (
        ("0,3\r\n$2\r\n", ""),
        ("5\nfree\n", "free"),
        ("1\n2\n3", "got 3"),
    ):
        QApplication.clipboard().setText(text)
        gui.select_cell("Fair")
        gui.press_keys("Ctrl+V")
        assert [arm.cost for arm in gui.document.experiment.arms] == [0.1, 0.3, 2]
        assert expected_fragment in gui.message_bar_text


def test_large_plan_is_built_in_the_background_and_run_waits_for_it(gui):
    gui.open_experiment(
        create_small_experiment(
            arms=tuple(
                create_bernoulli_arm(f"arm {index}", index, index / 700) for index in range(700)
            ),
            horizon=50,
            runs=1,
        )
    )
    assert gui.document.plan is None
    assert gui.run_experiment().plan is gui.document.plan


def test_arm_names_are_never_interpreted_as_markup_or_formulas(gui):
    arms = csb.read_arms(DATA_DIRECTORY / "tables/names-stay-text.csv").arms
    gui.open_experiment(create_small_experiment(arms=arms))
    for arm in arms:
        tooltip_document = QTextDocument()
        tooltip_document.setHtml(
            gui.get_cell_index(arm.name, NAME_COLUMN).data(Qt.ItemDataRole.ToolTipRole)
        )
        assert (
            gui.get_cell_index(arm.name, NAME_COLUMN).data()
            == tooltip_document.toPlainText().splitlines()[0]
            == arm.name
        )
    gui.select_cell("=1+1", NAME_COLUMN)
    gui.press_keys("Ctrl+C")
    assert QApplication.clipboard().text() == "'=1+1\n"
    assert (
        gui.results_view.message_bar.state_label.textFormat()
        == gui.results_view.learning_page.narration_label.textFormat()
        == Qt.TextFormat.PlainText
    )


def test_a_paste_skips_the_gaps_of_a_selection(gui):
    gui.open_experiment(create_small_experiment())
    gui.select_cell("Cheap")
    gui.arm_table.selectionModel().select(
        gui.get_cell_index("Good"), QItemSelectionModel.SelectionFlag.Select
    )
    QApplication.clipboard().setText("7\n8\n")
    gui.press_keys("Ctrl+V")
    assert [arm.cost for arm in gui.document.experiment.arms] == [7, 0.4, 8]


@pytest.mark.parametrize("added_item", ["arm", "setting"])
def test_command_discards_the_invalid_text_of_an_open_cell_editor(gui, added_item):
    gui.open_experiment(original_experiment := create_small_experiment())
    gui.type_in_cell("Fair", "1e400", final_key=None)
    if added_item == "arm":
        gui.press_keys("Ctrl+Shift+N")
    else:
        gui.click(gui.window.parameters_panel.settings_list.add_button)
    edited_experiment = gui.document.experiment
    assert (
        len(edited_experiment.arms + edited_experiment.sweeps)
        == len(original_experiment.arms + original_experiment.sweeps) + 1
    )
    assert edited_experiment.arms[:3] == original_experiment.arms
    assert gui.arm_table.arm_model.arms == edited_experiment.arms
    gui.press_keys("Ctrl+Z")
    assert (gui.document.experiment, gui.document.undo_stack.canUndo()) == (
        original_experiment,
        False,
    )


def test_save_excludes_valid_prefixes_of_invalid_text(gui, tmp_path):
    gui.type_text(gui.fields["horizon"], "100k")
    gui.type_in_cell("War", "1e400", final_key=None)
    gui.queued_paths = [tmp_path / "work.csb"]
    gui.press_keys("Ctrl+S")
    assert csb.load(tmp_path / "work.csb") == csb.load("paper-arms")


def test_enter_opens_the_editor_immediately_after_a_second_click(gui):
    gui.select_cell("Crime")
    gui.click(
        gui.arm_table.viewport(), gui.arm_table.visualRect(gui.get_cell_index("Crime")).center()
    )
    gui.press_keys("Return")
    assert gui.arm_table.cell_delegate.editor.text() == "0.71"


def test_a_selected_cell_that_is_then_hidden_still_selects_its_arm(gui):
    gui.open_experiment(create_small_experiment())
    gui.select_cell("Fair", MEAN_COLUMN)
    gui.document.update_view_state(show_true_means=False)
    gui.wait_until(lambda: gui.arm_table.isColumnHidden(MEAN_COLUMN))
    gui.press_keys("Ctrl+D")
    assert gui.document.experiment.arms[2].name == "Fair copy"
