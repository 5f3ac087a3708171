import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from factories import create_small_experiment, read_directory
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import csb_engine as csb
from csb_engine.cli import main
from csb_engine.reporting.charts.curve_charts import get_values_at_round
from csb_engine.reporting.charts.model import LineMark, ReferenceLine
from csb_engine.reporting.text.result_text import format_run_extent
from csb_engine.simulation.quantities import COST_REGRET
from csb_engine.simulation.runner import Simulation
from csb_engine.utils.paths import RESOURCES_DIRECTORY
from csb_gui.desktop import error_reporting, user_paths
from csb_gui.running import speed
from csb_gui.running.playback import PlaybackStatus


def get_line_marks(card):
    return [mark for mark in card.chart.marks if isinstance(mark, LineMark)]


def test_resumed_session_exports_the_same_bytes_as_the_command(gui, tmp_path):
    gui.type_in_cell("Crime", "0,65")
    gui.press_keys("Ctrl+R")
    gui.wait_until(lambda: gui.playback.playhead > 500)
    gui.click(gui.run_toolbar.pause_action)
    gui.queued_paths = [tmp_path / "half"]
    gui.press_keys("Ctrl+S")
    paused_round = gui.playback.playhead
    assert gui.window.close()

    gui.launch_window()
    gui.queued_paths = [tmp_path / "half.csb"]
    gui.press_keys("Ctrl+O")
    assert gui.playback.playhead == paused_round <= gui.document.results.completed_rounds < 50_000
    assert format_run_extent(gui.document.results) in gui.message_bar_text
    gui.set_full_speed()
    assert gui.run_toolbar.pause_action.iconText() == "Resume"
    gui.click(gui.run_toolbar.pause_action)
    gui.wait_for_results()
    gui.queued_paths = [tmp_path / "window"]
    gui.press_keys("Ctrl+E")

    paper = (RESOURCES_DIRECTORY / "presets/paper-arms.toml").read_text()
    (tmp_path / "edited.toml").write_text(paper + "[costs]\nCrime = 0.65\n")
    for source in ("edited.toml", "half.csb"):
        assert main(["run", str(tmp_path / source), "--out", str(tmp_path / "command")]) == 0
        assert read_directory(tmp_path / "window") == read_directory(tmp_path / "command")


def test_the_first_launch_shows_the_papers_experiment(gui):
    assert "CSB Lab" in gui.window.windowTitle()
    assert [row[1:3] for row in gui.window.arms_panel.optimum_view.table.rows] == [
        ("Crime", "0.71"),
        ("Crime + Thriller", "0.625"),
        ("Crime + Romance + Thriller", "0.6"),
    ]
    assert gui.fields["threshold"].text() == "3.625129"
    assert gui.window.minimumSizeHint().boundedTo(gui.window.size()) == gui.window.minimumSizeHint()
    assert gui.window.size().toTuple() == (1280, 720)
    gui.run_experiment()
    assert "2,216.2" in gui.results_view.curves_page.summary_view.table.rows[2]
    cost, reward, *_ = gui.results_view.curves_page.cards
    assert [
        m.value for card in (cost, reward) for m in card.chart.marks if isinstance(m, ReferenceLine)
    ] == [0.6, 3.6251287887254984]


def test_speed_ranges_from_one_round_per_second_to_unlimited():
    rates = [
        speed.compute_rounds_per_second(position, 60_000) for position in range(speed.MAX_SPEED + 1)
    ]
    assert (rates[0], rates[speed.DEFAULT_SPEED], rates[-1]) == (1, 4000, float("inf"))
    assert rates == sorted(set(rates))


def test_stop_keeps_partial_results_even_at_the_longest_horizon(gui, tmp_path):
    gui.open_experiment(create_small_experiment(sweeps=(csb.Sweep(("thompson",)),), horizon=10**10))
    gui.set_full_speed()
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: gui.playback.playhead > 10**5)
    gui.click(gui.run_toolbar.stop_action)
    completed_rounds = gui.document.results.completed_rounds
    gui.wait_for_redraw()
    assert gui.playback.status is PlaybackStatus.IDLE
    assert all(f"{value:,}" in gui.message_bar_text for value in (completed_rounds, 10**10))
    gui.queued_paths = [tmp_path]
    gui.press_keys("Ctrl+E")
    assert f",8,{completed_rounds}," in (tmp_path / "summary.csv").read_text()


def test_results_keep_their_parameters_after_an_edit_in_mid_run(gui, tmp_path):
    gui.open_experiment(original := create_small_experiment())
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: gui.playback.playhead)
    gui.type_text(gui.fields["seed"], "9")
    assert gui.document.has_stale_results
    assert "seed 9" in gui.message_bar_text
    gui.set_full_speed()
    gui.wait_for_results()
    gui.queued_paths = [tmp_path]
    gui.press_keys("Ctrl+E")
    assert csb.load(tmp_path / "experiment.toml") == original
    gui.press_keys("Ctrl+Z")
    assert not gui.document.has_stale_results
    assert not gui.results_view.message_bar.state_label.parent().property("role")


def test_opening_and_closing_in_mid_run(gui):
    for close_session in (
        lambda: gui.window.menus.presets_menu.actions()[1].trigger(),
        gui.window.close,
    ):
        gui.type_text(gui.fields["seed"], "5")
        gui.click(gui.run_toolbar.run_action)
        gui.wait_until(lambda: gui.playback.playhead)
        gui.queued_answers = ["Don’t Save"]
        close_session()
        assert not gui.queued_answers
    assert gui.document.experiment == replace(csb.load("paper-l"), seed=5)
    assert not gui.window.isVisible()


def test_worker_error_is_shown_and_logged_and_the_next_run_succeeds(gui, monkeypatch):
    gui.open_experiment(create_small_experiment())
    monkeypatch.setattr(error_reporting.logger, "handlers", [])
    error_reporting.configure_logging()
    with monkeypatch.context() as patch:
        patch.setattr(Simulation, "advance", lambda *_: 1 / 0)
        gui.queued_answers = ["OK"]
        gui.click(gui.run_toolbar.run_action)
        gui.wait_until(lambda: gui.dialog_messages)
    error_reporting.logger.handlers[0].close()
    assert "ZeroDivisionError" in gui.dialog_messages[0]
    assert "Traceback" in user_paths.get_log_path().read_text()
    assert gui.run_experiment().is_complete


def test_legend_zoom_log_axes_and_crosshair(gui):
    gui.open_experiment(create_small_experiment(points=2000))
    results, page = gui.run_experiment(), gui.results_view.curves_page
    gui.click(page.legend.viewport(), page.legend.visualItemRect(page.legend.item(0)).center())
    gui.wait_for_redraw()
    assert [[line.label for line in get_line_marks(card)] for card in page.cards] == [
        ["UCB, 2 arms"]
    ] * 4

    canvas = page.cards[3].canvas
    position = gui.map_to_pixel(canvas, 1000, canvas.chart.y.range[1] / 2)
    QTest.mouseMove(canvas.viewport(), position)
    round_number, readout = page.cards[2].canvas.crosshair
    assert round_number == pytest.approx(1000, abs=10)
    assert (
        readout[1:]
        == get_values_at_round(COST_REGRET, results, round_number, {"UCB, 1 arm"}, "sd")[1]
    )
    assert float(readout[2][1].split()[0]) == pytest.approx(
        results.curves[1, 3, 0, round_number - 1],
        abs=results.curves[1, 3, 1, round_number - 1] / 10,
        rel=1e-3,
    )

    wheel = QWheelEvent(
        QPointF(position),
        QPointF(canvas.mapToGlobal(position)),
        QPoint(),
        QPoint(0, 480),
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(canvas.viewport(), wheel)
    gui.wait_for_redraw()
    ((low, high),) = {card.chart.x.range for card in page.cards}
    assert 0 < low < 1000 < high < 2000
    QTest.mouseDClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=position)
    for box in (page.log_x_checkbox, page.log_y_checkbox):
        gui.click(box, QPoint(8, box.height() // 2))
    gui.wait_for_redraw()
    assert (canvas.chart.x.range, canvas.chart.x.log_scale, canvas.chart.y.log_scale) == (
        (1, 2000),
        True,
        True,
    )


def test_keys_step_and_play_without_changing_the_result(gui):
    gui.open_experiment(experiment := create_small_experiment())
    gui.press_keys("Ctrl+2")
    page = gui.results_view.learning_page
    for keys, round_number in [
        ("Right", 1),
        ("Right", 2),
        ("Right", 3),
        ("Left", 2),
        ("Ctrl+Right", 3),
    ]:
        gui.press_keys(keys)
        gui.wait_until(
            lambda round_number=round_number: page.narration_label.text().startswith(
                f"Round {round_number}:"
            )
        )
    gui.type_text(gui.fields["seed"], "0")
    for keys in ("Left", "Right", "Space"):
        gui.press_keys(keys)
    assert (gui.playback.playhead, gui.playback.status) == (3, PlaybackStatus.PAUSED)
    gui.press_keys("Escape")
    gui.press_keys("Space")
    gui.wait_until(lambda: gui.playback.playhead > 10)
    gui.press_keys("Space")
    assert gui.playback.status is PlaybackStatus.PAUSED

    slider = gui.results_view.scrubber.slider
    for fraction in (0.8, 0.3):
        gui.click(slider, QPoint(int(fraction * slider.width()), slider.height() // 2))
        gui.wait_until(
            lambda fraction=fraction: abs(page.replay_frame.round - 2000 * fraction) < 40
        )
    gui.press_keys("Ctrl+1")
    gui.wait_for_redraw()
    assert all(
        500 < get_line_marks(card)[0].x[-1] <= gui.playback.playhead
        for card in gui.results_view.curves_page.cards
    )
    gui.set_full_speed()
    gui.press_keys("Space")
    assert gui.wait_for_results().curves.tobytes() == csb.run(experiment).results.curves.tobytes()


@pytest.mark.parametrize("name", ["all-policies", "unequal-weights"])
def test_every_policy_has_its_learning_and_compare_views(gui, name):
    gui.open_experiment(csb.load(name), horizon=3000, runs=5)
    settings, page = gui.run_experiment().plan.resolved_settings, gui.results_view.learning_page
    gui.press_keys("Ctrl+2")
    for setting in settings:
        gui.select_option(page.setting_combo, setting.label)
        gui.wait_until(
            lambda setting=setting: (
                page.replay_frame
                and page.replay_frame.resolved_setting is setting
                and page.replay_frame.round == 3000
            )
        )
        assert page.narration_label.text().startswith(
            f"Round 3,000: played {page.replay_frame.action}"
        )
    gui.press_keys("Ctrl+3")
    table = gui.results_view.compare_page.table_view
    gui.wait_until(lambda: table.table.rows)
    gui.click(table.viewport())
    gui.press_keys("Ctrl+C")
    assert [line.split("\t")[0] for line in QApplication.clipboard().text().splitlines()[1:]] == [
        setting.label for setting in settings
    ]


def test_nothing_is_drawn_while_the_playhead_waits_for_the_engine(gui, monkeypatch):
    gui.open_experiment(create_small_experiment())
    release_event, advance, progress_signals, drawn_charts = (
        threading.Event(),
        Simulation.advance,
        [],
        [],
    )
    monkeypatch.setattr(
        Simulation, "advance", lambda *arguments: release_event.wait(60) and advance(*arguments)
    )
    gui.playback.progress_changed.connect(lambda: progress_signals.append(1))
    gui.click(gui.run_toolbar.run_action)
    gui.wait_until(lambda: len(progress_signals) > 5)
    gui.results_view.curves_page.cards[0].set_chart = drawn_charts.append
    gui.wait_until(lambda: len(progress_signals) > 20)
    release_event.set()
    assert not drawn_charts
    gui.wait_until(lambda: drawn_charts)


@pytest.mark.parametrize(
    ("elapsed_seconds", "cpu_seconds", "is_due"),
    [(0.015, 0.001, True), (0.4, 0.05, False), (0.6, 0.05, True), (1, 0.9, True)],
)
def test_redraw_interval_grows_with_frame_cpu_time(
    monkeypatch, elapsed_seconds, cpu_seconds, is_due
):
    wall_times, cpu_times = iter([0, elapsed_seconds]), iter([0, cpu_seconds])
    clock = SimpleNamespace(perf_counter=wall_times.__next__, thread_time=cpu_times.__next__)
    monkeypatch.setattr(speed, "time", clock)
    throttle = speed.RedrawThrottle()
    throttle.restart()
    assert throttle.is_redraw_due() == is_due


def test_plots_drawn_in_rotation_all_reach_the_playhead(gui):
    sweep = csb.Sweep(("ucb",), (1, 2), tuple(1 + step / 10 for step in range(30)))
    gui.open_experiment(create_small_experiment(sweeps=(sweep,), horizon=100))
    gui.run_experiment()
    gui.playback.seek(40)
    cards = gui.results_view.curves_page.cards
    gui.wait_until(
        lambda: [{len(line.x) for line in get_line_marks(card)} for card in cards] == [{40}] * 4
    )
    assert [len(get_line_marks(card)) for card in cards] == [60] * 4


def test_the_summary_follows_the_playhead(gui):
    gui.open_experiment(create_small_experiment(horizon=300))
    results, summary = gui.run_experiment(), gui.results_view.curves_page.summary_view
    for round_number, title in ((40, "Reward regret so far"), (300, "Reward regret ±95%")):
        gui.playback.seek(round_number)
        gui.wait_until(lambda title=title: summary.table.columns[-1].title == title)
        mean, sd = results.curves[0, 4, :2, round_number - 1]
        assert float(summary.table.rows[0][-1].split()[0]) == pytest.approx(mean, abs=sd / 10)


def test_plots_show_a_placeholder_when_every_setting_is_hidden(gui):
    gui.open_experiment(create_small_experiment())
    gui.document.update_view_state(
        hidden_labels=tuple(
            setting.label for setting in gui.run_experiment().plan.resolved_settings
        )
    )
    for keys, plot_count in (("Ctrl+1", 4), ("Ctrl+3", 3)):
        gui.press_keys(keys)
        gui.wait_until(
            lambda plot_count=plot_count: (
                sum("hidden" in c.placeholder_text for c in gui.results_view.current_charts)
                == plot_count
            )
        )
