import pytest

from csb_engine.teaching.game import GAME_ROUND_COUNT, BanditGame


@pytest.fixture
def page(gui):
    gui.press_keys("Alt+Home")
    gui.click(gui.window.navigator.start_page.action_tiles["Play it yourself"])
    return gui.window.navigator.game_page


def get_player_scores(page):
    return {
        name.text(): player_score.text()
        for name, player_score, _ in page.board.score_labels[1:]
        if name.text()
    }


def test_game_accepts_clicks_and_keys_and_reveals_true_means_at_the_end(gui, page):
    board, reference_game = page.board, BanditGame(1)
    for round_index in range(GAME_ROUND_COUNT):
        assert not any(button.arm_caption.true_mean_text for button in board.arm_buttons)
        arm = round_index % 4
        if round_index % 3:
            gui.click(board.arm_buttons[arm])
        else:
            gui.press_keys(str(arm + 1))
        reference_game.play_round(arm)
        if not reference_game.is_over:
            assert (
                board.arm_buttons[arm].arm_caption.latest_rating
                == reference_game.player.rewards[-1]
            )
    assert get_player_scores(page) == {
        "Spent": str(8 * 2 + 8 * 4 + 7 * 6 + 7 * 9),
        "Average rating": f"{sum(reference_game.player.rewards) / 30:.2f}",
        "Cost regret": str(7 * (9 - 6)),
        "Reward regret": f"{8 * (3.5 - 2.6) + 8 * (3.5 - 2.9):.1f}",
    }
    assert [button.arm_caption.true_mean_text[-3:] for button in board.arm_buttons] == [
        "2.6",
        "2.9",
        "4.2",
        "4.5",
    ]
    assert board.commentary_label.text().startswith("Clover")
    gui.press_keys("1")
    gui.press_keys("Space")
    assert board.game.completed_rounds == GAME_ROUND_COUNT
    assert gui.document.results is None
    gui.press_keys("N")
    assert (board.game.seed, board.game.completed_rounds, page.seed_edit.text()) == (2, 0, "2")


def test_seed_starts_a_new_game_only_after_enter(gui, page):
    gui.click(page.board.arm_buttons[0])
    for invalid_text in ("x", "-1", "1e30"):
        gui.type_text(page.seed_edit, invalid_text)
        gui.press_keys("Return")
        assert page.seed_edit.error_message
    gui.press_keys("Escape")
    gui.type_text(page.seed_edit, "4321")
    assert (page.board.game.seed, page.board.game.completed_rounds) == (1, 1)
    gui.press_keys("Return")
    gui.press_keys("2")
    assert (page.board.game.seed, page.board.game.player.pulled_arms) == (4321, [1])
    gui.click(page.restart_button)
    assert (page.board.game.seed, page.board.game.completed_rounds) == (4321, 0)


def test_hidden_regrets_are_shown_at_the_end(gui, page):
    gui.select_option(page.opponent_combo, "Greedy")
    gui.click(page.regrets_checkbox)
    for _ in range(GAME_ROUND_COUNT):
        assert list(get_player_scores(page)) == ["Spent", "Average rating"]
        gui.click(page.board.arm_buttons[2])
    assert get_player_scores(page)["Cost regret"] == "0"
    assert page.board.score_labels[0][2].text() == "Greedy"
