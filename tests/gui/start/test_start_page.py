import pytest
from PySide6.QtWidgets import QLabel

from csb_engine.model.preset_catalogue import PRESETS
from csb_engine.persistence.preset_loader import load_preset
from csb_gui.desktop import preferences


@pytest.fixture
def page(gui):
    gui.press_keys("Alt+Home")
    return gui.window.navigator.start_page


def test_run_shortcut_starts_the_paper_experiment(gui, page):
    gui.press_keys("Space")
    assert page.isVisible()
    assert gui.document.results is None
    gui.press_keys("Ctrl+R")
    gui.wait_until(lambda: gui.playback.playhead)
    assert gui.results_view.isVisible()
    assert gui.document.results.experiment == load_preset("paper-arms")


def test_run_shortcut_does_not_discard_unsaved_work(gui):
    gui.type_text(gui.fields["seed"], "7")
    gui.press_keys("Alt+Home")
    gui.queued_answers = ["Cancel"]
    gui.press_keys("Ctrl+R")
    assert (gui.document.experiment.seed, gui.document.results) == (7, None)
    gui.click(gui.window.navigator.start_page.exit_button)
    assert gui.results_view.isVisible()


# 1280×720 minus the window frame, and a size at which the width limits the font scale.
@pytest.mark.parametrize("window_size", [(1276, 688), (1280, 800)])
def test_every_preset_is_listed_and_no_label_is_clipped(gui, window_size):
    preferences.update_preferences(
        recent_files=[f"/a folder/{n} a long name for a session.csb" for n in range(8)]
    )
    gui.window.resize(*window_size)
    gui.press_keys("Alt+Home")
    page = gui.window.navigator.start_page
    assert tuple(page.preset_tiles) == PRESETS
    gui.process_events()
    for label in page.findChildren(QLabel):
        if label.isVisible() and not label.wordWrap():
            assert label.width() >= label.sizeHint().width(), label.text()
            assert label.height() >= label.sizeHint().height(), label.text()
    gui.click(page.preset_tiles["lesson-plans"])
    gui.wait_until(gui.results_view.isVisible)
    assert gui.document.experiment == load_preset("lesson-plans")


def test_starter_table_is_edited_saved_and_reopened_from_recent_files(gui, page, tmp_path):
    gui.click(page.new_button)
    assert len(gui.document.experiment.arms) == 3
    assert gui.document.plan.resolved_settings[0].optimal_action.arm_names == ("Standard",)
    gui.type_in_cell("Premium", "2")
    assert gui.document.plan.resolved_settings[0].optimal_action.arm_names == ("Premium",)
    gui.queued_paths = [tmp_path / "mine.csb"]
    gui.press_keys("Ctrl+S")
    gui.press_keys("Ctrl+N")
    gui.press_keys("Alt+Home")
    gui.process_events()
    (recent_tile,) = page.recent_tiles
    gui.click(recent_tile)
    gui.wait_until(gui.results_view.isVisible)
    assert gui.get_arm("Premium").cost == 2


def test_own_data_is_imported_into_the_laboratory(gui, page, tmp_path):
    gui.queued_paths = [tmp_path / "mine.csv"]
    gui.queued_paths[0].write_text("name,cost,mean\nSmall,1,0.5\nLarge,2,0.9\n")

    def accept_dialog(dialog):
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.click(dialog.accept_button)

    gui.run_in_dialog(lambda: gui.click(page.action_tiles["Use your own data"]), accept_dialog)
    assert gui.results_view.isVisible()
    assert [arm.name for arm in gui.document.experiment.arms] == ["Small", "Large"]


def test_the_frontier_is_opened_by_keyboard_and_returns_to_the_start_page(gui, page):
    for _ in range(20):
        if not page.action_tiles["See the frontier"].hasFocus():
            gui.press_keys("Tab")
    gui.press_keys("Return")
    view = gui.window.frontier_commands.view
    assert view.isVisible()
    gui.click(view.back_button)
    assert page.isVisible()
