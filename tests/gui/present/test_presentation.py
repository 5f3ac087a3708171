from dataclasses import replace

import pytest
from PySide6.QtGui import QFontInfo

from csb_engine.persistence.preset_loader import load_preset
from csb_engine.simulation.quantities import COST_REGRET, REWARD_REGRET


@pytest.fixture
def overlay(gui):
    gui.open_experiment(load_preset("paper-arms"), runs=5, horizon=2000)
    gui.set_full_speed()
    gui.press_keys("F11")
    gui.activate_window()
    return gui.window.presentation.overlay


def get_chart_titles(overlay):
    return [chart.title for chart in overlay.chart_panel.charts]


def test_presentation_is_controlled_by_keyboard_alone(gui, overlay):
    assert gui.window.isFullScreen()
    gui.press_keys("Space")
    gui.wait_for_results()
    gui.wait_until(lambda: "2,000" in overlay.headline_label.text())
    assert get_chart_titles(overlay) == [COST_REGRET.title, REWARD_REGRET.title]
    gui.press_keys("Down")
    assert overlay.chart_panel.charts[0].marks[-1].value == 0.6
    for key in ("PgDown", "Home", "Right", "S", "T"):
        gui.press_keys(key)
    gui.wait_until(lambda: overlay.headline_label.text().startswith("UCB, 2 arms. Round 2:"))
    assert not gui.document.view_state.show_true_means
    assert len(overlay.chart_panel.charts[0].y.category_names) == 12
    gui.press_keys("-")
    assert gui.playback.speed < 100
    gui.press_keys("Up")
    assert gui.document.view_state.page == "curves"
    gui.press_keys("Ctrl+3")
    page = gui.results_view.compare_page
    gui.wait_until(lambda: page.cards[0].chart.marks)
    gui.wait_until(lambda: get_chart_titles(overlay) == [page.cards[0].chart.title])
    gui.wait_until(lambda: overlay.headline_label.text() == page.warning_label.text() != "")
    gui.press_keys("Ctrl+2")
    gui.press_keys("Escape")
    assert not gui.window.isFullScreen()
    assert not overlay.isVisible()
    gui.wait_until(
        lambda: len(gui.results_view.learning_page.cards[0].chart.y.category_names) == 18
    )
    assert gui.window.menuBar().height() > 0


def test_fonts_are_legible_at_quarter_scale(gui, overlay):
    gui.window.showNormal()
    gui.window.resize(1280, 720)
    gui.wait_until(lambda: overlay.width() == 1280)
    canvas = overlay.chart_panel.cards[0].canvas
    assert QFontInfo(overlay.headline_label.font()).pixelSize() / 4 > 7
    assert QFontInfo(canvas.small_font).pixelSize() * canvas.transform().m11() / 4 > 6


def test_keys_do_not_reach_the_underlying_fields(gui):
    original_experiment = gui.document.experiment
    gui.fields["seed"].setFocus()
    gui.press_keys("F11")
    gui.activate_window()
    for key in ("5", "Tab", "5", "Tab", "Tab", "Delete"):
        gui.press_keys(key)
    assert gui.document.experiment == original_experiment


def test_game_is_presented_without_the_overlay(gui):
    gui.window.navigator.show_game()
    gui.press_keys("F11")
    gui.activate_window()
    gui.press_keys("3")
    assert gui.window.navigator.game_page.board.game.player.pulled_arms == [2]
    assert not gui.window.presentation.overlay.isVisible()
    gui.press_keys("F11")
    assert not gui.window.isFullScreen()


def test_a_decision_is_shown_and_no_key_records_an_outcome(gui):
    gui.window.decision_commands.open_example()
    view = gui.window.decision_commands.view
    gui.press_keys("F11")
    gui.activate_window()
    overlay, initial_verdict = gui.window.presentation.overlay, view.verdict_label.text()
    for key in ("S", "F", "X", "Return", "Down"):
        gui.press_keys(key)
    gui.wait_until(lambda: get_chart_titles(overlay) == [view.cards[1].chart.title])
    assert overlay.headline_label.text() == initial_verdict
    assert not view.log_view.table.rows
    gui.press_keys("Space")
    gui.wait_until(lambda: overlay.headline_label.text() != initial_verdict)


def test_long_headline_uses_a_smaller_font_and_is_not_clipped(gui, overlay):
    arms = gui.document.experiment.arms
    name_suffix = (
        ", as it is served by the provider in the eastern region at the usual times of day"
    )
    renamed_arms = tuple(replace(arm, name=arm.name + 4 * name_suffix) for arm in arms)
    gui.open_experiment(gui.document.experiment, arms=renamed_arms)
    for key in ("Ctrl+2", "Right"):
        gui.press_keys(key)
    gui.wait_until(lambda: "Round 1:" in overlay.headline_label.text())
    gui.process_events()
    label = overlay.headline_label
    assert label.property("font_size_name") != "large"
    assert label.heightForWidth(label.width()) <= label.height()
