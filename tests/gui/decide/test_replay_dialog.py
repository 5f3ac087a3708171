from threading import Event

import pandas as pd

import csb_engine as csb
from csb_gui.decide import replay_dialog


def test_a_replay_fills_in_stops_continues_and_exports(gui, tmp_path, monkeypatch):
    replay_seed, third_seed_released = replay_dialog.replay_seed, Event()

    def replay_seed_when_released(matrix, seed, progress):
        while seed == 2 and not third_seed_released.wait(0.005):
            progress(0)
        return replay_seed(matrix, seed, progress)

    monkeypatch.setattr(replay_dialog, "replay_seed", replay_seed_when_released)
    monkeypatch.setattr(replay_dialog, "DEFAULT_SEED_COUNT", 3)
    with csb.Decision.create(tmp_path / "d.csbd", {"a": 1, "<b>b</b>": 5}, 0.5) as decision:
        gui.window.open_file(decision.path)
        menu = gui.window.decision_commands.menu
        (action,) = [action for action in menu.actions() if action.iconText() == "Rehearse"]
        decision.record(csb.Outcome("a", item % 5 == 0, item=item) for item in range(40))
        decision.record(csb.Outcome("<b>b</b>", item % 5 > 0, item=item) for item in range(40))
        expected = decision.replay(5)
    gui.wait_until(lambda: action.iconText() == "Replay")

    def interact(dialog):
        gui.wait_until(lambda: dialog.progress_bar.value() == 2)
        assert dialog.verdicts_view.table.rows[0][:3] == ("“<b>b</b>”", "exact", "2")
        assert not dialog.export_button.isEnabled()
        gui.click(dialog.run_button)
        assert not dialog.is_running
        third_seed_released.set()
        gui.click(dialog.run_button)
        gui.wait_until(dialog.export_button.isEnabled)
        assert dialog.headline_label.text() == expected.headline
        gui.queued_paths.append(tmp_path / "out")
        gui.click(dialog.export_button)
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "out" / "replay.csv"), expected.runs, check_dtype=False
        )
        gui.activate_window(dialog)
        gui.click(dialog.run_button)
        gui.press_keys("Escape")

    gui.run_in_dialog(action.trigger, interact)
