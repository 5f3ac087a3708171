"""Sessions, recovery, imports and exports, from the window."""

import os
import subprocess
import sys

import pytest
from factories import DATA_DIRECTORY, create_small_experiment
from matplotlib.image import imread
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QPalette
from PySide6.QtWidgets import QApplication

import csb_engine as csb
from csb_engine.persistence.session import load_session
from csb_gui.desktop import preferences, user_paths


@pytest.fixture
def modified_gui(gui):
    gui.open_experiment(create_small_experiment())
    gui.type_text(gui.fields["seed"], "7")
    return gui


def test_closing_unsaved_work_requires_confirmation(gui, modified_gui, tmp_path):
    for answers, paths in (
        (["Cancel"], []),
        (["Save"], []),
        (["Save", "OK"], [tmp_path / "no/folder.csb"]),
    ):
        gui.queued_answers, gui.queued_paths = answers, paths
        gui.press_keys("Ctrl+N")
        assert (gui.document.experiment.seed, gui.window.isWindowModified()) == (7, True)
    gui.queued_answers, gui.queued_paths = ["Save"], [tmp_path / "R&D.csb"]
    gui.press_keys("Ctrl+N")
    assert gui.document.experiment.sweeps == (csb.Sweep(("adaptive",)),)
    gui.window.menus.recent_menu.aboutToShow.emit()
    (recent_action,) = gui.window.menus.recent_menu.actions()
    assert recent_action.text().startswith("R&&D.csb")
    recent_action.trigger()
    assert (gui.document.experiment.seed, gui.window.isWindowModified()) == (7, False)


def test_appended_suffix_requires_overwrite_confirmation(modified_gui, tmp_path):
    (tmp_path / "work.csb").write_text("mine")
    modified_gui.queued_answers, modified_gui.queued_paths = ["Cancel"], [tmp_path / "work"]
    modified_gui.press_keys("Ctrl+S")
    assert (tmp_path / "work.csb").read_text() == "mine"


def test_damaged_file_is_rejected_and_the_session_stays_open(modified_gui, tmp_path):
    (tmp_path / "bad.csb").write_bytes((DATA_DIRECTORY / "format-1.csb").read_bytes()[:500])
    modified_gui.queued_answers, modified_gui.queued_paths = ["OK"], [tmp_path / "bad.csb"]
    modified_gui.press_keys("Ctrl+O")
    assert "bad.csb" in modified_gui.dialog_messages[0]
    assert modified_gui.document.experiment.seed == 7


def test_save_never_overwrites_an_experiment_file(gui, tmp_path):
    (tmp_path / "study.toml").write_text('arms = "movielens-1m"')
    gui.window.finish_startup(str(tmp_path / "study.toml"))
    gui.queued_paths = [tmp_path / "study.csb"]
    gui.press_keys("Ctrl+S")
    assert csb.load(tmp_path / "study.toml") == csb.load(tmp_path / "study.csb")


CRASH_SCRIPT = """
import os, dataclasses
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from csb_gui.main_window import MainWindow
app = QApplication([])
window = MainWindow()
window.document.apply_edit("", dataclasses.replace(window.document.experiment, seed=41))
recovery_path = window.session_commands.autosaver.path
timer = QTimer(interval=20, timeout=lambda: recovery_path.exists() and os._exit(9))
timer.start()
app.exec()
"""


def test_recovery_is_offered_after_a_crash(gui):
    assert subprocess.run([sys.executable, "-c", CRASH_SCRIPT], timeout=60).returncode == 9
    gui.queued_answers = ["Ask Next Time", "Restore"]
    gui.window.finish_startup()
    assert gui.document.experiment.seed == 0
    gui.launch_window().finish_startup()
    assert (gui.document.experiment.seed, gui.document.is_modified) == (41, True)
    gui.queued_answers = ["Don’t Save"]
    gui.window.close()
    assert not list(user_paths.get_recovery_directory().iterdir())


def test_two_windows_have_separate_recovery_files(gui, modified_gui):
    first_path = modified_gui.window.session_commands.autosaver.path
    gui.wait_until(first_path.exists)
    gui.launch_window().finish_startup()
    gui.type_text(gui.fields["seed"], "8")
    second_path = gui.window.session_commands.autosaver.path
    gui.wait_until(second_path.exists)
    assert [csb.load(path).seed for path in (first_path, second_path)] == [7, 8]


@pytest.mark.parametrize(
    "text", ["{", "[]", "\xff\x00", '{"theme": 3, "recent": [1], "layout": ["?", "é"]}']
)
def test_corrupt_preferences_do_not_stop_a_launch(gui, text):
    user_paths.get_preferences_path().write_text(text, "latin-1")
    assert gui.launch_window().isVisible()
    assert preferences.load_preferences().recent_files == ()


def test_theme_and_layout_persist(gui):
    gui.window.theme.set_theme("dark")
    gui.window.laboratory_splitter.setSizes([520, 700])
    sizes = gui.window.laboratory_splitter.sizes()
    gui.window.close()
    assert gui.launch_window().palette().color(QPalette.ColorRole.Window).lightness() < 100
    assert gui.window.laboratory_splitter.sizes()[0] == pytest.approx(sizes[0], abs=60)
    assert gui.window.laboratory_splitter.sizes()[0] > 470


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_launch_without_a_display_suggests_the_command():
    environment = {
        k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "QT_QPA_PLATFORM"
    }
    process = subprocess.run(
        [sys.executable, "main.py"], env=environment, capture_output=True, text=True
    )
    assert (process.returncode, "csb run" in process.stderr) == (1, True)


def test_other_fatal_qt_errors_are_reported_verbatim():
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k}
    environment["QT_QPA_PLATFORM"] = "nonesuch"
    process = subprocess.run(
        [sys.executable, "main.py"], env=environment, capture_output=True, text=True
    )
    assert (process.returncode, "nonesuch" in process.stderr) == (1, True)
    assert "no display" not in process.stderr


def create_import_handler(gui, check=lambda dialog: None):
    def check_and_accept(dialog):
        check(dialog)
        gui.wait_until(dialog.accept_button.isEnabled)
        gui.click(dialog.accept_button)

    return check_and_accept


def test_a_dropped_table_on_another_scale_is_one_step_to_undo(gui):
    gui.type_text(gui.fields["threshold"], "3.5")
    original_experiment, mime = gui.document.experiment, QMimeData()
    mime.setUrls([QUrl.fromLocalFile(DATA_DIRECTORY / "tables/european-excel.csv")])
    drop = QDropEvent(
        QPointF(9, 9),
        Qt.DropAction.CopyAction,
        mime,
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
    )
    gui.run_in_dialog(lambda: gui.window.dropEvent(drop), create_import_handler(gui))
    imported_experiment = gui.document.experiment
    assert [(arm.name, arm.cost) for arm in imported_experiment.arms] == [
        ("Comédie", 0.25),
        ("NA", 0.5),
        ("War", 0.75),
    ]
    assert (imported_experiment.threshold, imported_experiment.sweeps[0].policy) == (
        "average",
        ("ucb",),
    )
    assert "from 0 to 1" in gui.message_bar_text
    gui.press_keys("Ctrl+Z")
    assert gui.document.experiment == original_experiment


@pytest.mark.parametrize("entry_point", ["command line", "menu"])
def test_opening_a_table_imports_it(gui, tmp_path, entry_point):
    path = tmp_path / "results.CSV"
    path.write_text("name,cost,mean\na,1,0.4\nb,2,0.8\n")
    gui.queued_paths = [path]
    entry_points = {
        "command line": lambda: gui.window.finish_startup(str(path)),
        "menu": lambda: gui.press_keys("Ctrl+O"),
    }
    gui.run_in_dialog(entry_points[entry_point], create_import_handler(gui))
    assert [arm.name for arm in gui.document.experiment.arms] == ["a", "b"]


def test_a_pasted_table_has_its_columns_and_range_assigned(gui):
    def assign_columns(dialog):
        gui.wait_until(dialog.role_table.isVisible)
        for header, role in (("y", "Mean"), ("x", "Cost")):
            gui.select_option(dialog.role_table.role_combos[header], role)
            gui.wait_until(dialog.accept_button.isEnabled)
        gui.type_text(dialog.options_panel.edits["reward_range"], "0 to 100")

    QApplication.clipboard().setText("who\tx\ty\na\t1\t55\nb\t2\t80\n")
    gui.select_cell("War")
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+V"), create_import_handler(gui, assign_columns))
    assert [(arm.name, arm.cost, arm.mean) for arm in gui.document.experiment.arms] == [
        ("a", 1, pytest.approx(55)),
        ("b", 2, 80),
    ]
    assert gui.run_experiment().plan.reward_range == (0, 100)


def test_invalid_table_shows_an_error_and_changes_nothing(gui):
    def check_error(dialog):
        gui.wait_until(lambda: "“cheap”" in dialog.message_label.text())
        assert not dialog.accept_button.isEnabled()
        dialog.reject()

    gui.queued_paths = [DATA_DIRECTORY / "tables/bad-number.csv"]
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+I"), check_error)
    assert not gui.document.is_modified


def test_movielens_keeps_costs_and_arms_export_and_costs_load(gui, tmp_path):
    gui.queued_paths = [
        DATA_DIRECTORY / "ml-100k-layout",
        tmp_path / "arms.xlsx",
        tmp_path / "costs.csv",
    ]
    gui.run_in_dialog(
        gui.window.import_commands.choose_and_import_directory, create_import_handler(gui)
    )
    assert [arm.cost for arm in gui.document.experiment.arms] == [0.56, 0.71, 0.97]
    gui.window.export_commands.export_arms()
    assert csb.read_arms(tmp_path / "arms.xlsx").arms == gui.document.experiment.arms
    (tmp_path / "costs.csv").write_text("genre;price\ncrime;0,1\nJazz;2\n")
    gui.window.import_commands.choose_and_load_costs()
    assert gui.get_arm("Crime").cost == 0.1
    assert "“Jazz”" in gui.message_bar_text


@pytest.mark.parametrize("page", ["1", "2", "3"])
def test_every_view_exports_and_copies_its_figures(gui, tmp_path, page):
    def choose_size(dialog):
        for key, text in (("width", "25,4"), ("height", "12.7"), ("dpi", "60")):
            gui.type_text(dialog.fields[key], text)
        gui.wait_until(lambda: not dialog.preview_label.pixmap().isNull())
        gui.click(dialog.accept_button)

    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.press_keys(f"Ctrl+{page}")
    gui.wait_until(lambda: all(chart.marks for chart in gui.results_view.current_charts))
    gui.queued_paths = [tmp_path / "figure"]
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+E"), choose_size)
    assert imread(tmp_path / "figure.png").shape[:2] == (300, 600)
    QApplication.clipboard().clear()
    gui.results_view.current_page.cards[0].menu.actions()[1].trigger()
    assert QApplication.clipboard().image().width() > 800


def test_placeholder_is_not_exported_as_a_figure(gui):
    QApplication.clipboard().clear()
    gui.press_keys("Ctrl+3")
    gui.wait_until(lambda: gui.results_view.current_page.cards[0].chart.placeholder_text)
    for action in gui.results_view.current_page.cards[0].menu.actions()[:2]:
        action.trigger()
    assert gui.results_view.message_bar.message_label.text()
    assert QApplication.clipboard().image().isNull()


def test_report_and_help_shortcuts(gui, tmp_path):
    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.queued_paths = [tmp_path / "report.html"]
    gui.press_keys("Ctrl+Shift+H")
    assert "<td>UCB, 2 arms</td>" in (tmp_path / "report.html").read_text("utf-8")
    gui.activate_window()
    gui.press_keys("F1")
    assert all(
        words in gui.window.help_window.browser.toPlainText()
        for words in ("cost regret", "Ctrl+R", "Step Back")
    )


@pytest.mark.parametrize("figures", ["svg", None])
def test_export_confirms_overwrite_and_uses_the_current_title(gui, tmp_path, figures):
    csb.run(create_small_experiment()).export(tmp_path, figures)
    gui.open_experiment(create_small_experiment(seed=3))
    gui.run_experiment()
    gui.click(gui.window.parameters_panel.more_button)
    gui.type_text(gui.fields["title"], "Late")
    for answer, seed in (("Cancel", 0), ("Replace", 3)):
        gui.queued_answers, gui.queued_paths = [answer], [tmp_path]
        gui.press_keys("Ctrl+E")
        assert (tmp_path / "cost.svg").exists() == bool(figures and answer == "Cancel")
        assert csb.load(tmp_path / "experiment.toml").seed == seed
    assert csb.load(tmp_path / "experiment.toml").title == "Late"


def test_stopped_repeat_run_does_not_replace_the_saved_complete_result(gui, tmp_path):
    gui.open_experiment(create_small_experiment())
    gui.run_experiment()
    gui.run_toolbar.speed_slider.setValue(0)
    gui.click(gui.run_toolbar.run_action)
    gui.click(gui.run_toolbar.stop_action)
    gui.queued_paths = [tmp_path / "a.csb"]
    gui.press_keys("Ctrl+S")
    assert not gui.document.results.is_complete
    assert load_session(tmp_path / "a.csb").results.is_complete
