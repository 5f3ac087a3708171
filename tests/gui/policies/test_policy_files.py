import pytest
from factories import create_small_experiment, run_partially
from policy_files import GREEDY_SOURCE, LATE_NAN_SOURCE, UCB1_SOURCE, write_policy_file

import csb_engine as csb
from csb_engine.persistence.session import Session, save_session
from csb_engine.policies.registry import POLICIES
from csb_engine.policies.user import loader

USER_POLICY_EXPERIMENT = create_small_experiment(sweeps=(csb.Sweep(("mine",)),))


def load_policy_in_window(gui, path):
    gui.queued_paths.append(path)
    gui.press_keys("Ctrl+Shift+O")
    gui.wait_until(lambda: gui.document.plan and gui.document.plan.source_hashes)


def wait_for_message(gui, *expected_values):
    gui.wait_until(lambda: all(value in gui.message_bar_text for value in expected_values))


def matches_greedy_policy(results):
    greedy = csb.run(create_small_experiment(sweeps=(csb.Sweep(("greedy",)),))).results
    return results.tallies[-1].tolist() == greedy.tallies[0].tolist()


@pytest.fixture
def path(gui, tmp_path):
    gui.open_experiment(USER_POLICY_EXPERIMENT)
    assert "“mine”" in str(gui.document.plan_error)
    assert str(gui.document.plan_error) in gui.message_bar_text
    load_policy_in_window(gui, path := write_policy_file(tmp_path, UCB1_SOURCE))
    return path


def test_auto_run_reruns_a_new_policy_on_each_save(gui, tmp_path):
    gui.open_experiment(create_small_experiment())
    gui.press_keys("Ctrl+Shift+R")
    gui.queued_paths.append(path := tmp_path / "mine.py")
    (new_policy_action,) = (
        a for a in gui.window.menus.file_menu.actions() if a.text() == "Ne&w Policy…"
    )
    new_policy_action.trigger()
    gui.wait_until(lambda: gui.document.results and gui.document.results.plan.source_hashes)
    first_results = gui.wait_for_results()
    assert [setting.label for setting in first_results.plan.resolved_settings][2:] == [
        "mine, 1 arm"
    ]
    assert not matches_greedy_policy(first_results)

    path.write_text(path.read_text("utf-8").replace("c=0.1", "c=0"), "utf-8")
    gui.wait_until(lambda: gui.document.results.plan is not first_results.plan)
    assert matches_greedy_policy(gui.wait_for_results())
    assert gui.document.history.entries[-1].name.endswith("(mine edited)")
    assert gui.document.history.find_entry(first_results.plan)


def test_source_edit_makes_results_stale_and_run_reloads_it(gui, path):
    gui.run_experiment()
    path.write_text(UCB1_SOURCE + "# A remark.")
    gui.wait_until(lambda: gui.document.has_stale_results and "mine" in gui.message_bar_text)
    path.write_text(GREEDY_SOURCE)
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: gui.document.plan and not gui.document.has_stale_results)
    assert matches_greedy_policy(gui.wait_for_results())


def test_window_recovers_from_a_syntax_error_and_a_nan_score(gui, path):
    gui.press_keys("Ctrl+Shift+R")
    path.write_text("def score(")
    wait_for_message(gui, "mine.py, line 1", "SyntaxError")
    path.write_text(LATE_NAN_SOURCE)
    wait_for_message(gui, "mine.py, line 4", "NaN")
    path.write_text(GREEDY_SOURCE.replace("    return", "    import math\n    return"))
    wait_for_message(gui, "Python", "line 2")
    gui.wait_until(lambda: not gui.document.has_stale_results)
    assert matches_greedy_policy(gui.wait_for_results())


def test_a_parameter_gets_a_column_that_stays_until_it_is_cleared(gui, path):
    settings = gui.window.parameters_panel.settings_list
    path.write_text(
        GREEDY_SOURCE.replace("problem", "problem, lift=0").replace("mean", "mean + lift")
    )
    gui.wait_until(lambda: "lift" in settings.rows[0].fields)
    gui.type_text(settings.rows[0].fields["lift"], "0, 0.5")
    gui.press_keys("Return")
    assert [setting.label for setting in gui.document.plan.resolved_settings] == [
        "mine, lift = 0",
        "mine, lift = 0.5",
    ]
    path.write_text(GREEDY_SOURCE)
    gui.wait_until(lambda: gui.document.plan_error)
    gui.process_events()
    gui.type_text(settings.rows[0].fields["lift"], "")
    gui.press_keys("Return")
    gui.wait_until(lambda: gui.document.plan and "lift" not in settings.rows[0].fields)


def test_session_opens_without_its_policy_and_resumes_once_it_is_loaded(gui, tmp_path, monkeypatch):
    csb.load_policy(path := write_policy_file(tmp_path, GREEDY_SOURCE))
    save_session(
        Session(USER_POLICY_EXPERIMENT, run_partially(USER_POLICY_EXPERIMENT, 500)),
        session_path := tmp_path / "half.csb",
    )
    del POLICIES["mine"]
    monkeypatch.setattr(loader, "_scorer_addresses", {})
    gui.window.open_file(session_path)
    opened_results, learning_page = gui.document.results, gui.results_view.learning_page
    gui.press_keys("Ctrl+2")
    gui.wait_until(lambda: "“mine”" in learning_page.narration_label.text())
    gui.press_keys("Space")
    gui.wait_until(lambda: "“mine”" in gui.results_view.message_bar.message_label.text())
    assert gui.document.results.completed_rounds == opened_results.completed_rounds

    load_policy_in_window(gui, path)
    gui.wait_until(lambda: learning_page.replay_frame)
    gui.set_full_speed()
    gui.click(gui.run_toolbar.pause_action)
    assert gui.wait_for_results().plan is opened_results.plan
    assert matches_greedy_policy(gui.document.results)


def test_opening_a_python_file_asks_before_running_it(gui, tmp_path):
    marker_path = tmp_path / "ran"
    path = write_policy_file(tmp_path, GREEDY_SOURCE + f"open({str(marker_path)!r}, 'w').close()")
    for answer in ("Cancel", "Load"):
        gui.queued_answers.append(answer)
        gui.window.open_file(path)
        assert marker_path.exists() == ("mine" in POLICIES) == (answer == "Load")
