"""Measurements inside the window's process: ``window_probes.py PROBE [ARGUMENT ...]``."""

import os
import statistics
import sys
import time
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from measurement import RUN_COUNT, create_random_arms, format_duration, format_peak_memory
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from csb_engine import Sweep
from csb_engine.persistence.preset_loader import load_preset
from csb_engine.persistence.session import Session
from csb_engine.simulation.runner import are_kernels_compiled
from csb_gui import application
from csb_gui.desktop import dialogs
from csb_gui.main_window import MainWindow
from csb_gui.plots.scale import create_scales
from csb_gui.running import speed
from csb_gui.running.playback import PlaybackStatus


class WindowProbe(QObject):
    """A main window that records paint times and stalls (gaps between ticks of a 1 ms timer)."""

    def __init__(self, show_start_page):
        super().__init__()
        self.window = window = MainWindow()
        self.document, self.playback = window.document, window.playback
        self.paint_times = {
            card: [] for page in window.results_view.pages.values() for card in page.cards
        }
        self._widgets_by_viewport = {card.canvas.viewport(): card for card in self.paint_times}
        for viewport in self._widgets_by_viewport:
            viewport.installEventFilter(self)
        if show_start_page:
            window.navigator.show_start_page()
            self.track_paints(window.navigator.start_page, window.navigator.start_page)
        self.max_stall_seconds = self.overall_max_stall_seconds = 0.0
        window.resize(1600, 1000)
        window.show()

    def track_paints(self, widget, viewport):
        self.paint_times[widget], self._widgets_by_viewport[viewport] = [], widget
        viewport.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.paint_times[self._widgets_by_viewport[watched]].append(time.perf_counter())
        return False

    def wait_until(self, condition):
        """Run the event loop until ``condition()`` is true, and return the elapsed seconds."""
        loop, timer, tick_times = QEventLoop(), QTimer(interval=1), [time.perf_counter()]

        def on_tick():
            tick_times.append(time.perf_counter())
            if condition():
                loop.quit()

        timer.timeout.connect(on_tick)
        timer.start()
        loop.exec()
        timer.stop()
        self.max_stall_seconds = max(end - start for start, end in pairwise(tick_times))
        self.overall_max_stall_seconds = max(self.overall_max_stall_seconds, self.max_stall_seconds)
        return tick_times[-1] - tick_times[0]

    def wait_seconds(self, seconds):
        deadline = time.perf_counter() + seconds
        self.wait_until(lambda: time.perf_counter() > deadline)

    def time_action(self, action, condition=lambda: True):
        """Return the seconds from ``action()`` until ``condition()`` is true and is painted."""
        start_time, return_values = time.perf_counter(), []
        QTimer.singleShot(0, lambda: return_values.append(action()))
        self.wait_until(lambda: return_values and condition())
        QApplication.processEvents()
        return time.perf_counter() - start_time

    def prepare_experiment(self, **changes):
        self.document.apply_edit("", replace(self.document.experiment, **changes))
        self.window.warmup.start()
        self.wait_until(lambda: self.document.plan and are_kernels_compiled(self.document.plan))
        self.wait_seconds(0.3)

    def is_curve_drawn(self, min_round=2):
        lines = self.window.results_view.curves_page.cards[3].chart.marks
        return bool(lines) and len(lines[0].x) > 1 and lines[0].x[-1] >= min_round

    def _count_frames(self):
        """Return the minimum paint count among the current page's plots."""
        return min(
            len(self.paint_times[card]) for card in self.window.results_view.current_page.cards
        )

    def measure_frame_rate(self, function):
        start_time, initial_frame_count = time.perf_counter(), self._count_frames()
        function()
        frame_count = self._count_frames() - initial_frame_count
        return f"{frame_count / (time.perf_counter() - start_time):.0f} frames/s"

    def measure_scrubbing(self, step_count=300):
        slider, cards = (
            self.window.results_view.scrubber.slider,
            self.window.results_view.current_page.cards,
        )
        start_time = time.perf_counter()
        for step in range(step_count):
            move_time = time.perf_counter()
            slider.setValue(slider.maximum() * (step + 1) // (step_count + 1))
            while any(self.paint_times[card][-1] < move_time for card in cards):
                QApplication.processEvents()
        return f"{step_count / (time.perf_counter() - start_time):.0f} frames/s"


def probe_startup(probe, launch_time):
    """Time the launch and the start page's Run, which runs the ``paper-arms`` preset."""
    probe.wait_until(lambda: probe.paint_times[probe.window.navigator.start_page])
    yield "Launch to the window drawn", format_duration(time.time() - float(launch_time))
    probe.window.finish_startup()
    elapsed_seconds = probe.time_action(
        probe.window.navigator.run_paper_experiment, probe.is_curve_drawn
    )
    stall = format_duration(probe.max_stall_seconds)
    yield (
        "Run pressed at that moment, to the first curve",
        f"{format_duration(elapsed_seconds)} (longest stall {stall})",
    )


def probe_paper_experiment(probe):
    probe.prepare_experiment(runs=RUN_COUNT)
    window, playback = probe.window, probe.playback
    yield (
        "Run to the first curve",
        format_duration(
            probe.time_action(window.run_toolbar.run_action.trigger, probe.is_curve_drawn)
        ),
    )
    probe.wait_seconds(7)
    yield (
        "Three live settings",
        probe.measure_frame_rate(
            lambda: probe.wait_until(lambda: playback.status is PlaybackStatus.IDLE)
        ),
    )
    yield "Scrubbing the curves", probe.measure_scrubbing()
    window.show_page("learning")
    probe.wait_seconds(0.3)
    yield "Scrubbing the learning view", probe.measure_scrubbing()
    window.show_page("curves")
    window.run_toolbar.auto_run_action.trigger()
    field, times = window.parameters_panel.fields["seed"], []
    for digit in "12345":
        times.append(
            probe.time_action(
                lambda digit=digit: QTest.keyClicks(field, digit),
                lambda: (
                    not probe.document.has_stale_results
                    and playback.status is PlaybackStatus.IDLE
                    and probe.is_curve_drawn(50_000)
                ),
            )
        )
    yield "An edit to finished curves, worst of five", format_duration(max(times))
    window.show_page("compare")
    probe.wait_seconds(0.5)
    yield "Peak memory of all this", format_peak_memory()


def probe_edit_latency(probe):
    probe.document.open_session(Session(load_preset("lesson-plans")))
    probe.prepare_experiment(runs=1000)
    probe.time_action(
        probe.window.run_toolbar.auto_run_action.trigger, lambda: probe.is_curve_drawn(5000)
    )
    field, latencies = probe.window.parameters_panel.fields["seed"], []
    card = probe.window.results_view.curves_page.cards[3]
    for digit in "12345":
        probe.wait_until(lambda: probe.playback.status is PlaybackStatus.IDLE)
        probe.wait_seconds(0.3)
        previous_chart = card.chart
        latencies.append(
            probe.time_action(
                lambda digit=digit: QTest.keyClicks(field, digit),
                lambda previous_chart=previous_chart: (
                    not probe.document.has_stale_results
                    and card.chart is not previous_chart
                    and probe.is_curve_drawn()
                ),
            )
        )
    yield "An edit to first curves of 1,000 runs, worst of five", format_duration(max(latencies))


def probe_teaching_pages(probe):
    window, navigator = probe.window, probe.window.navigator
    open_seconds = probe.time_action(navigator.show_game)
    round_times = [
        probe.time_action(arm.click) for arm in navigator.game_page.board.arm_buttons * 7
    ]
    yield (
        "The game: opening it, and its slowest round",
        f"{format_duration(open_seconds)}, {format_duration(max(round_times))}",
    )
    probe.prepare_experiment(runs=RUN_COUNT)
    lesson_seconds = probe.time_action(
        navigator.show_lesson, lambda: navigator.lesson_page.lesson.paper_study
    )
    stall = format_duration(probe.max_stall_seconds)
    yield (
        "The lesson, until all its runs are complete",
        f"{format_duration(lesson_seconds)} (longest stall {stall})",
    )
    window.show_laboratory()
    window.presentation.toggle_action.trigger()
    window.showNormal()  # leave full screen, so that the size is independent of the screen
    window.resize(1920, 1080)
    card = window.presentation.overlay.chart_panel.cards[1]
    probe.track_paints(card, card.canvas.viewport())
    probe.playback.start_run()
    probe.wait_seconds(7)
    start_time, initial_frame_count = time.perf_counter(), len(probe.paint_times[card])
    probe.wait_until(lambda: probe.playback.status is PlaybackStatus.IDLE)
    rate = (len(probe.paint_times[card]) - initial_frame_count) / (time.perf_counter() - start_time)
    yield "Three live settings in Present, at 1920×1080", f"{rate:.0f} frames/s"


def probe_twelve_settings(probe):
    probe.prepare_experiment(
        runs=RUN_COUNT, sweeps=(Sweep(("ucb",), (1, 2, 3), (0.5, 1.0, 2.0, 4.0)),)
    )
    probe.document.update_view_state(reward_key="received_reward")
    probe.playback.start_run()
    probe.wait_seconds(8)
    yield (
        "Twelve live settings",
        probe.measure_frame_rate(
            lambda: probe.wait_until(lambda: probe.playback.status is PlaybackStatus.IDLE)
        ),
    )


def probe_long_horizon(probe):
    probe.prepare_experiment(
        runs=RUN_COUNT, sweeps=(Sweep(("thompson", "adaptive"), (3,)),), horizon=10**10
    )
    run_toolbar = probe.window.run_toolbar
    run_toolbar.speed_slider.setValue(speed.MAX_SPEED)
    run_toolbar.run_action.trigger()
    probe.wait_seconds(3)
    yield "Longest stall at 10^10 rounds and full speed", format_duration(probe.max_stall_seconds)
    pause_seconds = probe.time_action(run_toolbar.pause_action.trigger)
    start_cpu_time = time.process_time()
    probe.wait_seconds(0.5)
    cpu_seconds = time.process_time() - start_cpu_time
    yield (
        "Pause there",
        f"{format_duration(pause_seconds)}; "
        f"{format_duration(cpu_seconds)} of processor time in the next 500 ms",
    )
    run_toolbar.pause_action.trigger()
    probe.wait_seconds(0.5)
    yield (
        "Stop there, until the thread has ended",
        format_duration(
            probe.time_action(lambda: (run_toolbar.stop_action.trigger(), probe.playback.close()))
        ),
    )


def probe_many_arms(probe):
    table = probe.window.arms_panel.arm_table
    for max_arms in (1, 2):
        probe.prepare_experiment(
            runs=RUN_COUNT,
            arms=create_random_arms(1000),
            sweeps=(Sweep(max_arms=(max_arms, "mix")),),
        )
        table.select_arm(5, 1)
        table.edit(table.currentIndex())
        stall_times, plan_times = [], []
        for key in "0.12345":
            start_time = time.perf_counter()
            QTest.keyClicks(table.cell_delegate.editor, key)
            stall_times.append(time.perf_counter() - start_time)
            plan_times.append(
                probe.time_action(lambda: None, lambda: probe.document.plan) + stall_times[-1]
            )
            stall_times.append(probe.max_stall_seconds)
            probe.wait_seconds(0.2)
            stall_times.append(probe.max_stall_seconds)
        QTest.keyClick(table.cell_delegate.editor, Qt.Key.Key_Return)
        label = f"Typing a cost among 1,000 arms, `max_arms` {max_arms} and `mix`"
        yield (
            label,
            f"longest stall {format_duration(max(stall_times))}, "
            f"optimum within {format_duration(max(plan_times))}",
        )


def _time_file_operations(probe, label):
    window, directory = probe.window, Path(os.environ["CSB_LAB_HOME"])
    probe.playback.set_speed(speed.MAX_SPEED)
    probe.playback.start_run()
    probe.wait_until(lambda: probe.playback.status is PlaybackStatus.IDLE)
    dialogs.choose_file_to_save = lambda _parent, _title, name, _file_filter: directory / name
    dialogs.choose_directory = lambda *_: directory / label
    operations = {
        "save": window.session_commands.save_session,
        "open": lambda: window.session_commands.open_session(probe.document.path),
        "CSV": window.export_commands.export_csv_files,
        "report": window.export_commands.export_report,
        "copy figures": lambda: window.export_commands.copy_figure(
            window.results_view.current_charts
        ),
    }
    times = {name: probe.time_action(operation) for name, operation in operations.items()}
    table = window.results_view.compare_page.table_view
    previous_table = table.table
    times["Compare"] = probe.time_action(
        lambda: window.show_page("compare"), lambda: table.table != previous_table
    )
    window.show_page("curves")
    return label, ", ".join(
        f"{name} {format_duration(elapsed_seconds)}" for name, elapsed_seconds in times.items()
    )


def probe_file_operations(probe):
    probe.prepare_experiment(runs=RUN_COUNT)
    yield _time_file_operations(probe, "The paper's study, each for the first time")
    probe.prepare_experiment(runs=100_000, horizon=1000, points=100)
    yield _time_file_operations(probe, "100,000 runs")


def probe_full_run(probe, *files):
    """Yield, for each file, the run's duration and the longest stall in opening or any view."""
    window, playback = probe.window, probe.playback
    dialogs.ask_question = lambda *_: "Don’t Save"
    playback.set_speed(speed.MAX_SPEED)
    for file in files:
        probe.time_action(partial(window.session_commands.open_session, file))
        open_stall_seconds = probe.max_stall_seconds
        probe.prepare_experiment()
        probe.overall_max_stall_seconds = open_stall_seconds
        elapsed_seconds = probe.time_action(
            window.run_toolbar.run_action.trigger, lambda: playback.status is PlaybackStatus.IDLE
        )
        for page in ("learning", "compare", "history", "curves"):
            probe.time_action(partial(window.show_page, page))
            probe.wait_seconds(0.4)
            probe.time_action(partial(playback.seek, playback.playhead * 2 // 3))
            probe.wait_seconds(0.1)
        yield elapsed_seconds, probe.overall_max_stall_seconds


def probe_import(probe, source):
    """Time an import from the selection of ``source`` until its arms are in the table."""

    def accept_dialog():
        if dialog := QApplication.activeModalWidget():
            dialog.accept_button.click()

    click_timer = QTimer(interval=10)
    click_timer.timeout.connect(accept_dialog)
    probe.prepare_experiment(runs=RUN_COUNT)
    click_timer.start()
    elapsed_seconds = probe.time_action(
        partial(probe.window.import_commands.import_path, Path(source))
    )
    yield format_duration(elapsed_seconds), format_duration(probe.max_stall_seconds)


def probe_policy_reload(probe, file):
    """Time the interval from saving a policy file to complete curves, with Auto-run on."""
    document, path = probe.document, Path(file)
    dialogs.choose_file_to_open = lambda *_: path
    probe.prepare_experiment(runs=RUN_COUNT)
    yield (
        "Loading it in the window",
        format_duration(probe.time_action(probe.window.policy_commands.choose_and_load)),
    )
    probe.prepare_experiment(runs=RUN_COUNT)

    def has_new_results(previous_plan):
        results = document.results
        return results and results.plan is not previous_plan and results.is_complete

    probe.time_action(
        probe.window.run_toolbar.auto_run_action.trigger, partial(has_new_results, None)
    )
    reload_times, stalls = [], []
    for _ in range(5):
        probe.wait_seconds(0.33)
        save = partial(path.write_text, path.read_text() + "# Edited.\n")
        reload_times.append(
            probe.time_action(save, partial(has_new_results, document.results.plan))
        )
        stalls.append(probe.max_stall_seconds)
    label = "From saving it to complete new curves, beside the paper's three settings (worst of 5)"
    yield (
        label,
        f"{format_duration(max(reload_times))}; longest stall {format_duration(max(stalls))}",
    )


def probe_frontier_drag(probe, path, step_count=200):
    commands = probe.window.frontier_commands
    probe.time_action(lambda: commands.open_files(Path(path)), lambda: commands.view)
    view, canvas = commands.view, commands.view.card.canvas
    probe.wait_seconds(0.3)
    y_pixel = create_scales(canvas.chart, canvas.plot_rect)[1].to_pixels(
        view.model.selection.threshold
    )
    start = canvas.mapFromScene(canvas.view_box.mapToScene(QPointF(30, float(y_pixel))))

    def measure_drag():
        durations, thresholds = [], set()
        QTest.mousePress(canvas.viewport(), Qt.MouseButton.LeftButton, pos=start)
        for step in (*range(step_count // 2), *range(step_count // 2, -1, -1)):
            move = partial(QTest.mouseMove, canvas.viewport(), start - QPoint(0, 2 * step))
            durations.append(probe.time_action(move))
            thresholds.add(view.model.selection.threshold)
        QTest.mouseRelease(canvas.viewport(), Qt.MouseButton.LeftButton, pos=start)
        median, worst = map(format_duration, (statistics.median(durations), max(durations)))
        return f"median {median}, worst {worst}, over {len(thresholds)} thresholds"

    yield "One step of a drag of the threshold, until it is painted", measure_drag()
    view.model.change_options(check="reward")
    yield "The same, starting with a fit in the background", measure_drag()


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    app = QApplication([])
    collector = application.configure_application(app)
    window_probe = WindowProbe(sys.argv[1] in ("probe_startup", "probe_teaching_pages"))
    for cells in globals()[sys.argv[1]](window_probe, *sys.argv[2:]):
        print(*cells, sep="\t", flush=True)
    window_probe.window.shut_down()
