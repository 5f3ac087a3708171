"""Default display of arm names, hidden true means, and the Learning view."""

from dataclasses import replace

from factories import create_bernoulli_arm, create_small_experiment
from PySide6.QtCore import Qt

import csb_engine as csb
from csb_engine.reporting.charts.label_layout import collect_point_labels
from csb_engine.reporting.charts.model import ReferenceLine, ScatterMark
from csb_engine.reporting.text.result_text import format_convergence_warning
from csb_engine.reporting.text.round_description import describe_round
from csb_gui.arms.model import (
    COST_COLUMN,
    COUNT_COLUMN,
    GROUND_TRUTH_COLUMNS,
    MEAN_COLUMN,
    NAME_COLUMN,
)
from csb_gui.running import speed
from csb_gui.running.playback import PlaybackStatus


def get_displayed_names(gui):
    return [
        gui.get_cell_index(arm.name, NAME_COLUMN).data() for arm in gui.document.experiment.arms
    ]


def get_visible_columns(gui):
    return {
        column
        for column in range(gui.arm_table.arm_model.columnCount())
        if not gui.arm_table.isColumnHidden(column)
    }


def get_reference_line_labels(page):
    return [
        mark.label
        for card in page.cards
        for mark in card.chart.marks
        if isinstance(mark, ReferenceLine)
    ]


def test_optional_columns_are_hidden_before_names_are_elided(gui):
    experiment = csb.load("julia-llms")
    gui.open_experiment(experiment)
    gui.wait_for_redraw()
    assert get_displayed_names(gui) == [arm.name for arm in experiment.arms]
    assert {NAME_COLUMN, COST_COLUMN, MEAN_COLUMN} <= get_visible_columns(gui)
    assert not gui.arm_table.horizontalScrollBar().isVisible()
    assert "Count: 700" in gui.get_cell_index("claude-2.1", MEAN_COLUMN).data(
        Qt.ItemDataRole.ToolTipRole
    )
    suffix = "-as-served-by-the-provider-in-the-eastern-region"
    gui.open_experiment(
        experiment, arms=tuple(replace(arm, name=arm.name + suffix) for arm in experiment.arms)
    )
    gui.wait_for_redraw()
    assert get_visible_columns(gui) == {NAME_COLUMN, COST_COLUMN, MEAN_COLUMN}
    assert all("…" in name for name in get_displayed_names(gui))
    assert len(set(get_displayed_names(gui))) == len(experiment.arms)


def test_unticking_true_means_hides_them_in_every_view(gui):
    gui.open_experiment(csb.load("paper-arms"), threshold="best", subsidy=0.1)
    gui.wait_for_redraw()
    arms, learning, curves = (
        gui.window.arms_panel,
        gui.results_view.learning_page,
        gui.results_view.curves_page,
    )
    initial_columns = get_visible_columns(gui)
    initial_summary_columns = curves.summary_view.table.columns
    gui.select_cell("War", MEAN_COLUMN)
    gui.arm_table.sort_by_current_column()
    gui.press_keys("Ctrl+2")
    gui.click(learning.true_means_checkbox)
    gui.wait_for_redraw()
    assert get_visible_columns(gui) == {NAME_COLUMN, COST_COLUMN, COUNT_COLUMN}
    assert gui.arm_table.arm_model.arm_indices == list(range(18))
    assert not any(
        gui.get_cell_index(name, NAME_COLUMN).data(Qt.ItemDataRole.FontRole)
        for name in get_displayed_names(gui)
    )
    assert not arms.optimum_view.isVisible()
    assert not arms.uncertainty_label.isVisible()
    assert not get_reference_line_labels(learning)
    assert not collect_point_labels(learning.cards[2].chart)
    gui.press_keys("Ctrl+1")
    assert not get_reference_line_labels(curves)
    assert len(curves.summary_view.table.columns) < len(initial_summary_columns)
    optimal_action = gui.document.plan.resolved_settings[0].optimal_action
    assert str(optimal_action) not in curves.summary_view.table.format_tsv()
    gui.press_keys("Ctrl+3")
    frontier_card = gui.results_view.compare_page.cards[3]
    gui.wait_until(lambda: frontier_card.chart.placeholder_text)
    assert not frontier_card.chart.marks
    gui.click(arms.show_means_button)
    gui.press_keys("Ctrl+1")
    assert get_visible_columns(gui) == initial_columns
    assert initial_columns & {*GROUND_TRUTH_COLUMNS}
    assert arms.optimum_view.isVisible()
    assert get_reference_line_labels(curves)


def test_learning_starts_with_the_problem_and_has_its_own_speed(gui):
    learning = gui.results_view.learning_page
    gui.press_keys("Ctrl+2")
    assert "3.625" in learning.narration_label.text()
    assert len(learning.cards[0].chart.y.category_names) == 18
    gui.select_option(learning.setting_combo, "UCB, 2 arms")
    gui.wait_for_redraw()
    emphasised_labels = {
        label.text for label in collect_point_labels(learning.cards[2].chart) if label.is_emphasised
    }
    assert emphasised_labels & set(get_displayed_names(gui)) == {"Crime", "Thriller"}
    assert speed.compute_rounds_per_second(gui.playback.speed, gui.playback.horizon) == 1
    gui.run_toolbar.speed_slider.setFocus()
    gui.press_keys("Right")
    gui.press_keys("Ctrl+1")
    assert gui.run_toolbar.speed_slider.value() == gui.playback.speed == speed.DEFAULT_SPEED
    gui.press_keys("Ctrl+2")
    assert gui.run_toolbar.speed_slider.value() == gui.playback.speed == speed.MIN_SPEED + 1


def test_opening_learning_does_not_slow_a_full_speed_run(gui):
    gui.open_experiment(
        create_small_experiment(), sweeps=(csb.Sweep(("thompson",)),), horizon=10**10
    )
    gui.set_full_speed()
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: gui.playback.status is PlaybackStatus.PLAYING)
    gui.press_keys("Ctrl+2")
    assert gui.playback.speed == speed.MAX_SPEED
    gui.click(gui.run_toolbar.pause_action)
    assert gui.playback.speed == speed.MIN_SPEED


def test_narration_follows_keyboard_navigation(gui):
    arms = (
        create_bernoulli_arm("a", 1, 0),
        create_bernoulli_arm("b", 2, 1),
        create_bernoulli_arm("c", 5, 1),
    )
    gui.open_experiment(
        create_small_experiment(), arms=arms, threshold=0.6, sweeps=(csb.Sweep(("ucb",)),)
    )
    learning = gui.results_view.learning_page

    def press_and_read_narration(key, expected_round):
        gui.press_keys(key)
        gui.wait_until(
            lambda: learning.replay_frame and learning.replay_frame.round == expected_round
        )
        return learning.narration_label.text()

    gui.press_keys("Ctrl+2")
    narrations = []
    for round_number, expected_outcome in enumerate((("a", 0), ("b", 1), ("c", 1)), 1):
        narrations.append(press_and_read_narration("Right", round_number))
        frame = learning.replay_frame
        assert (str(frame.action), frame.reward) == expected_outcome
        assert narrations[-1] == describe_round(frame)
    assert {
        label.text for label in collect_point_labels(learning.cards[2].chart) if label.is_emphasised
    } >= {
        "b",
        "c",
    }
    assert press_and_read_narration("Home", 1) == narrations[0]
    gui.click(learning.true_means_checkbox)
    expected_narration = describe_round(learning.replay_frame, show_ground_truth=False)
    assert expected_narration != narrations[0]
    gui.wait_until(lambda: learning.narration_label.text() == expected_narration)
    gui.select_cell("b")
    press_and_read_narration("Ctrl+Right", 2)
    gui.press_keys("Home")  # the focused table handles this key
    assert (gui.arm_table.currentIndex().column(), gui.playback.playhead) == (NAME_COLUMN, 2)


def test_zooming_keeps_the_rows_the_timeline_and_the_action_in_view(gui):
    gui.open_experiment(csb.load("paper-arms"), runs=1, horizon=2000)
    gui.run_experiment()
    gui.press_keys("Ctrl+2")
    gui.wait_until(
        lambda: (
            gui.results_view.learning_page.replay_frame
            and gui.results_view.learning_page.replay_frame.round == 2000
        )
    )
    initial_charts = [card.chart for card in gui.results_view.learning_page.cards]
    gui.press_keys("Ctrl+=")
    gui.press_keys("Ctrl+=")
    estimates, timeline, cost_reward = (card.chart for card in gui.results_view.learning_page.cards)
    assert initial_charts[0].x.range[0] < estimates.x.range[0] < 3.625 < estimates.x.range[1]
    assert estimates.y == timeline.y == initial_charts[0].y
    assert timeline.x.range == (0, 2000)
    (ring,) = (
        mark for mark in cost_reward.marks if isinstance(mark, ScatterMark) and mark.shape == "ring"
    )
    assert (
        initial_charts[2].y.range[0] < cost_reward.y.range[0] < ring.y[0] < cost_reward.y.range[1]
    )


def test_cost_can_be_dragged_to_zero_on_a_log_axis(gui):
    arms = (
        create_bernoulli_arm("Free", 0, 0.3),
        create_bernoulli_arm("Cheap", 0.001, 0.7),
        create_bernoulli_arm("Expensive", 5, 0.9),
    )
    gui.open_experiment(create_small_experiment(), arms=arms)
    gui.press_keys("Ctrl+2")
    canvas = gui.results_view.learning_page.cards[2].canvas
    gui.drag(canvas, (0.9, 5), (0.9, 0.5))
    assert 0.45 < gui.get_arm("Expensive").cost < 0.55
    gui.wait_for_redraw()
    gui.drag(canvas, (0.7, 0.001), (0.7, 0.8 * canvas.chart.y.zero_position))
    assert gui.get_arm("Cheap").cost == 0


def test_curves_show_a_convergence_warning_for_a_short_horizon(gui):
    warning = gui.results_view.curves_page.warning_label
    gui.open_experiment(csb.load("paper-arms"), runs=5, horizon=2000)
    gui.run_experiment()
    gui.wait_until(warning.isVisible)
    assert warning.text() == format_convergence_warning(gui.document.results)
    gui.open_experiment(create_small_experiment())
    gui.wait_until(warning.isHidden)


def test_timeline_stays_aligned_with_the_estimates_when_their_legend_wraps(gui):
    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.press_keys("Ctrl+2")
    gui.wait_until(lambda: gui.results_view.learning_page.replay_frame)
    for size in (150, 100):
        gui.window.theme.set_text_size(size)
        gui.wait_for_redraw()
        estimates, timeline, _ = gui.results_view.learning_page.cards
        assert estimates.canvas.height() == timeline.canvas.height()


def test_narrow_tables_hide_their_three_collapsible_columns(gui):
    """The pages name these columns by title, so a retitled column would stay visible."""
    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    for shortcut, table_view in (
        ("Ctrl+1", gui.results_view.curves_page.summary_view),
        ("Ctrl+3", gui.results_view.compare_page.table_view),
        ("Ctrl+4", gui.results_view.history_page.summary_view),
    ):
        gui.press_keys(shortcut)
        table_view.setFixedWidth(200)
        gui.wait_for_redraw()
        assert table_view.horizontalHeader().hiddenSectionCount() == 3, shortcut
