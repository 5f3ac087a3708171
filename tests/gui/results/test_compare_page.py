"""The Compare view."""

from factories import create_small_experiment

import csb_engine as csb
from csb_engine.reporting.charts.comparison_charts import build_cost_frontier_chart
from csb_engine.reporting.charts.sweep_charts import build_sweep_chart
from csb_engine.simulation.quantities import REWARD_REGRET


def run_and_show_compare(gui, *sweeps):
    gui.open_experiment(create_small_experiment(sweeps=sweeps, horizon=300))
    gui.run_experiment()
    gui.press_keys("Ctrl+3")
    page = gui.results_view.compare_page
    gui.wait_until(lambda: page.table_view.table.rows)
    gui.wait_for_redraw()
    return page


def get_visible_charts(page):
    return [card.chart for card in page.cards if card.isVisible()]


def test_compare_fits_six_settings_and_uses_the_selected_baseline(gui):
    unknown_threshold_sweep = csb.Sweep(("ucb",), threshold=("best",), subsidy=(1 / 3,))
    page = run_and_show_compare(
        gui, csb.Sweep(("ucb", "hoeffding", "thompson", "etc", "adaptive")), unknown_threshold_sweep
    )
    assert page.table_view.verticalScrollBar().maximum() == 0
    assert page.table_view.horizontalScrollBar().maximum() == 0
    assert page.table_view.columnWidth(0) >= page.table_view.sizeHintForColumn(0)
    assert not any(card.chart.placeholder_text for card in page.cards)
    gui.select_option(page.baseline_combo, "Thompson")
    gui.wait_until(lambda: page.table_view.table.rows[2][2] == "baseline")
    assert page.cards[2].isVisible()
    assert "UCB" in page.cards[2].chart.y.category_names
    assert "Thompson" not in page.cards[2].chart.y.category_names
    assert "95%" in page.note_label.text()


def test_compare_layout_depends_on_the_setting_count(gui):
    page = run_and_show_compare(gui, csb.Sweep(("ucb",)))
    assert len(get_visible_charts(page)) == 3
    page = run_and_show_compare(gui, csb.Sweep(("ucb", "hoeffding"), horizon=(30, 100, 200, 300)))
    gui.select_option(page.regret_combo, "Reward regret")
    results = gui.document.results
    expected_chart = build_sweep_chart(REWARD_REGRET, results, "horizon", frozenset())
    gui.wait_until(lambda: get_visible_charts(page)[1].title == expected_chart.title)
    _, sweep_chart = get_visible_charts(page)
    assert [mark.label for mark in sweep_chart.marks] == [
        mark.label for mark in expected_chart.marks
    ]
    frontier_title = build_cost_frontier_chart(results.plan).title
    gui.select_option(page.plot_combo, "Optimal cost")
    gui.wait_until(
        lambda: [chart.title for chart in get_visible_charts(page)[1:]] == [frontier_title]
    )
