"""Regenerate the manual's screenshots from the main window: ``uv run docs/screenshots.py``."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from csb_engine import Decision
from csb_engine.editing.arm_edits import apply_costs
from csb_engine.importing.sources import PastedText
from csb_engine.model.experiment import Sweep
from csb_engine.persistence.preset_loader import load_preset
from csb_engine.persistence.session import Session
from csb_engine.teaching import example_decision
from csb_gui import application
from csb_gui.exporting.figure_dialog import FigureExportDialog
from csb_gui.importing.commands import create_import_dialog
from csb_gui.main_window import MainWindow
from csb_gui.running import speed
from csb_gui.running.playback import PlaybackStatus

IMAGE_DIRECTORY = Path(__file__).with_name("images")
IMPORT_EXAMPLE = """Model,Effort,Questions,Correct,Cost,Notes
wren,low,400,236,0.002,
wren,high,400,301,0.006,rerun
heron,low,400,322,0.013,
heron,high,400,361,0.054,
"""


def wait_until(condition=lambda: True) -> None:
    """Run the event loop until ``condition()`` is true. The first poll allows a repaint."""
    loop, timer = QEventLoop(), QTimer(interval=400)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def save_screenshot(widget: QWidget, name: str) -> None:
    wait_until()
    path = IMAGE_DIRECTORY / f"{name}.png"
    widget.grab().save(str(path))
    # A 256-colour palette looks identical and reduces the file size to a third.
    image = Image.open(path).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)


def run_experiment(window: MainWindow) -> None:
    window.playback.set_speed(speed.MAX_SPEED)
    window.playback.start_run()
    wait_until(lambda: window.playback.status is PlaybackStatus.IDLE)
    window.playback.set_speed(speed.DEFAULT_SPEED)


def capture_teaching_pages(window: MainWindow) -> None:
    navigator = window.navigator
    navigator.show_start_page()
    save_screenshot(window, "start")
    navigator.show_game()
    for arm_index in (0, 1, 2, 3, 0, 1, 1, 2, 2):
        navigator.game_page.board.arm_buttons[arm_index].click()
    save_screenshot(window, "game")
    navigator.show_lesson()
    navigator.lesson_page.move_by_steps(3)
    wait_until(lambda: navigator.lesson_page.lesson.paper_study)
    save_screenshot(window, "lesson")
    window.show_laboratory()
    run_experiment(window)
    window.presentation.toggle_action.trigger()
    window.showNormal()  # leave full screen, so that the size is independent of the screen
    window.resize(1280, 720)
    save_screenshot(window, "present")
    window.presentation.stop()


def capture_decision(window: MainWindow) -> None:
    path = Path(os.environ["CSB_LAB_HOME"], "models.csbd")
    with Decision.create(path, **example_decision.build_example_arguments(seed=0)) as decision:
        example_decision.run_trials(decision, 440)
    window.open_file(path)
    save_screenshot(window, "decide")


def capture_frontier(window: MainWindow) -> None:
    window.frontier_commands.open_example()
    save_screenshot(window, "frontier")


def show_compare(window: MainWindow, **view_changes: object) -> None:
    window.document.update_view_state(page="compare", **view_changes)
    wait_until(lambda: window.results_view.compare_page.table_view.table.rows)


def capture_study(window: MainWindow) -> None:
    sweep = Sweep(("adaptive", "thompson", "klucb", "hoeffding"))
    experiment = replace(
        load_preset("julia-llms"), title="Four policies on real data", sweeps=(sweep,)
    )
    window.document.open_session(Session(replace(experiment, horizon=20_000)))
    run_experiment(window)
    show_compare(window, regret_key="reward_regret")
    save_screenshot(window, "study")


def capture_laboratory(window: MainWindow) -> None:
    document = window.document
    run_experiment(window)
    wait_until(window.results_view.curves_page.warning_label.isVisible)
    save_screenshot(window, "curves")
    show_compare(window, baseline_index=1)
    save_screenshot(window, "compare")
    document.update_view_state(page="learning", setting_index=2)
    window.playback.seek(14_000)
    wait_until(
        lambda: (
            window.results_view.learning_page.replay_frame
            and window.results_view.learning_page.replay_frame.round == 14_000
        )
    )
    save_screenshot(window, "learning")

    dialog = FigureExportDialog(
        window, [card.chart for card in window.results_view.curves_page.cards]
    )
    dialog.show()
    wait_until(lambda: not dialog.preview_label.pixmap().isNull())
    save_screenshot(dialog, "export")
    dialog.reject()

    import_dialog = create_import_dialog(window, PastedText(IMPORT_EXAMPLE), document.experiment)
    import_dialog.show()
    wait_until(lambda: import_dialog.import_result)
    save_screenshot(import_dialog, "import")
    import_dialog.reject()

    window.theme.set_theme("dark")
    document.update_view_state(page="curves", band_kind="interval")
    window.run_toolbar.pin_action.trigger()
    window.run_toolbar.auto_run_action.trigger()
    for costs in ({"Drama": 0.66}, {"Crime": 0.6}):
        arms = apply_costs(document.experiment.arms, costs).arms
        document.apply_edit("", replace(document.experiment, arms=arms))
        wait_until(lambda: window.playback.status is PlaybackStatus.IDLE)
    save_screenshot(window, "what-if")
    document.update_view_state(page="history")
    save_screenshot(window, "history")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CSB_LAB_HOME=home, QT_QPA_PLATFORM="offscreen")
        IMAGE_DIRECTORY.mkdir(exist_ok=True)
        app = QApplication([])
        collector = application.configure_application(app)
        for capture in (
            capture_teaching_pages,
            capture_study,
            capture_decision,
            capture_frontier,
            capture_laboratory,
        ):
            main_window = MainWindow()
            main_window.theme.set_theme("light")
            main_window.resize(1280, 720)
            main_window.show()
            capture(main_window)
            main_window.shut_down()
