import re

import pytest

from csb_engine.persistence.preset_loader import load_preset
from csb_engine.teaching.lesson import LESSON_STEPS


@pytest.fixture
def page(gui):
    gui.press_keys("Alt+Home")
    gui.click(gui.window.navigator.start_page.action_tiles["Take the lesson"])
    return gui.window.navigator.lesson_page


def test_lesson_shows_every_step_and_then_runs_the_paper_experiment(gui, page):
    gui.type_text(page.seed_edit, "11")
    gui.press_keys("Return")
    gui.press_keys("1")  # ignored before the game's step
    gui.click(page.next_button)
    for round_index in range(30):
        gui.press_keys("1234"[min(round_index, 3)])
    game = page.lesson.game
    assert (game.seed, game.completed_rounds, game.is_over) == (11, 30, True)
    slides_by_title = {}
    for step_index, step in list(enumerate(LESSON_STEPS))[2:]:
        gui.press_keys("Right" if step_index % 2 else "PgDown")
        gui.wait_until(page.chart_panel.isVisible)
        gui.process_events()
        assert page.title_label.text() == step.title
        assert page.text_label.height() >= page.text_label.heightForWidth(page.text_label.width())
        slides_by_title[step.title] = (
            page.text_label.text(),
            [card.chart for card in page.chart_panel.cards],
        )
    text, (cost, _) = slides_by_title["What regret is"]
    player_line = next(mark for mark in cost.marks if mark.label == "You")
    assert re.search(rf"\b{player_line.y[-1]:g}\b", text)
    text, (cost, reward) = slides_by_title["The paper’s result"]
    for line in (cost.marks[0], cost.marks[2], reward.marks[0], reward.marks[2]):
        assert f" {line.y[-1]:,.1f}" in text
    assert page.lesson.paper_study.results.experiment.seed == 11
    text, (chart, _) = slides_by_title["Why its horizon is too short"]
    feasible_percentages = chart.marks[0].right
    assert feasible_percentages[-1] < 50 < feasible_percentages[0]
    assert f"{100 - feasible_percentages[-1]:g}%" in text
    assert f"{feasible_percentages[0]:g}%" in text
    gui.press_keys("Left")
    assert page.title_label.text() == LESSON_STEPS[-2].title
    gui.click(page.next_button)
    gui.click(page.next_button)
    gui.wait_until(lambda: gui.playback.playhead)
    assert gui.results_view.isVisible()
    assert gui.document.results.experiment == load_preset("paper-arms")


def test_next_ends_the_game_and_restart_resets_it(gui, page):
    gui.press_keys("Right")
    gui.click(page.board.arm_buttons[0])
    assert page.next_button.text() == "End the game and continue"
    gui.click(page.next_button)
    gui.click(page.back_button)
    assert page.board.arm_buttons[0].arm_caption.true_mean_text
    gui.click(page.restart_button)
    gui.press_keys("Right")
    assert page.board.arm_buttons[0].arm_caption.history_text == "Not tried"
