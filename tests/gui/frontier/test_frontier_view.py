import pytest
from frontier_helpers import create_population

import csb_engine as csb


@pytest.fixture
def table_path(tmp_path):
    frame = create_population([0.5, 0.7, 0.9], 200, segment_count=2).to_frame()
    frame.drop(columns="accepted").to_csv(tmp_path / "results.csv", index=False)
    return tmp_path / "results.csv"


def trigger_menu_item(gui, text):
    actions = gui.window.frontier_commands.menu.actions()
    next(action for action in actions if text in action.text().replace("&", "")).trigger()
    gui.activate_window()
    gui.process_events()
    return gui.window.frontier_commands.view


def get_statuses(view):
    return [row[1] for row in view.strategies_view.table.rows]


def test_the_threshold_is_dragged_typed_and_stepped(gui, table_path):
    gui.queued_paths.append(table_path)
    view = trigger_menu_item(gui, "File")
    model, field, fit = view.model, view.controls.threshold_field, view.model.selection.fit
    gui.drag(view.card.canvas, (0.012, model.selection.threshold), (0.012, 0.6))
    assert model.selection.threshold == float(field.text()) == pytest.approx(0.6, abs=0.005)
    expected = csb.compute_frontier(table_path, model.selection.threshold)
    assert view.headline_label.text() == expected.headline
    gui.type_text(field, "0.95")
    assert "recommended" not in get_statuses(view)
    gui.press_keys("PgDown")
    gui.press_keys("Up")
    assert field.text() == "0.86"
    gui.type_text(field, "7")
    assert view.controls.error_label.isVisible()
    assert model.selection.threshold == 0.86
    gui.type_text(field, "best")
    gui.type_text(view.controls.subsidy_field, "20%")
    assert model.selection.threshold == pytest.approx(0.72)
    controls = view.controls
    assert (controls.subsidy_field.text(), controls.confidence_field.text()) == ("20%", "95%")
    assert model.selection.fit is fit


def test_a_stated_check_adds_cascades_which_are_exported(gui, table_path, tmp_path):
    gui.queued_paths += [table_path, tmp_path / "out"]
    view = trigger_menu_item(gui, "File")
    assert get_statuses(view)[3] == "not offered"
    assert not view.controls.check_cost_field.isVisible()
    gui.select_option(view.controls.check_combo, "The reward, checked in production")
    gui.type_text(view.controls.check_cost_field, "0.005")
    gui.wait_until(lambda: not view.model.is_fitting)
    assert get_statuses(view)[3] == "recommended"
    table = view.strategies_view
    gui.click(table.viewport(), table.visualRect(table.model().index(0, 0)).center())
    assert [row[1] for row in view.rule_view.table.rows] == ["arm 002"]
    gui.click(view.export_button)
    expected = csb.compute_frontier(table_path, 0.7, check="reward", check_cost=0.005)
    assert view.headline_label.text() == expected.headline
    assert csb.Strategy.load(tmp_path / "out" / "strategy.json") == expected.recommended


def test_imported_arms_keep_their_items_until_they_are_edited(gui, table_path):
    def accept_import(dialog):
        gui.wait_until(lambda: dialog.import_result)
        gui.click(dialog.accept_button)

    gui.run_in_dialog(lambda: gui.window.open_file(table_path), accept_import)
    view = trigger_menu_item(gui, "These Arms")
    assert list(view.model.selection.fit.curves) == ["single", "mix", "routing"]
    gui.click(view.back_button)
    gui.type_in_cell("arm 000", "0.02")
    fit = trigger_menu_item(gui, "These Arms").model.selection.fit
    assert list(fit.curves) == ["single", "mix"]
    assert fit.data.samples.estimates.costs[0] == 0.02
    gui.window._handle_drop([table_path])
    assert "routing" in gui.window.frontier_commands.view.model.selection.fit.curves
    assert gui.get_arm("arm 000").cost == 0.02


def test_a_decision_opens_its_frontier_and_is_returned_to(gui, tmp_path):
    with csb.Decision.create(tmp_path / "d.csbd", {"a": 1, "b": 5}, 0.8) as decision:
        gui.window.open_file(decision.path)
        commands, decision_view = gui.window.frontier_commands, gui.window.decision_commands.view
        gui.queued_answers.append("OK")
        gui.click(decision_view._buttons["frontier"])
        assert (commands.view, gui.queued_answers) == (None, [])
        decision.tell_tally("a", 700, 1000)
        decision.tell_tally("b", 950, 1000)
    gui.click(decision_view._buttons["frontier"])
    assert commands.view.isVisible()
    assert get_statuses(commands.view)[:2] == ["supported", "recommended"]
    gui.click(commands.view.back_button)
    assert decision_view.isVisible()
