"""A monkey tester, which sends seeded random input to the window."""

import random
import shutil

from factories import DATA_DIRECTORY, create_small_experiment
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLineEdit,
    QMenu,
    QSlider,
    QTabBar,
)

import csb_engine as csb

KEY_SEQUENCES = [
    *("Space", "Left", "Right", "Up", "Down", "Tab", "Return", "Escape", "F2", "Delete"),
    *("Shift+Down", "Ctrl+Left", "Ctrl+Right", "Ctrl+Shift+R", "Ctrl+Shift+D", "Ctrl+Shift+N"),
    *(f"Ctrl+{key}" for key in "CVRR.ZZZYP1234DL"),
]
INPUT_TEXTS = [
    *("1", "2", "3", "0,5", "0.7", "1, 2", "mix", "best", "Fair", "300"),
    *("3%", "measured", "q0001", "1 of 2"),
    *("", "x", "-1", "1e400", "2x", "<b>&"),
]
CLIPBOARD_TEXTS = [
    "0.3",
    "1\n2\n",
    "name\tcost\tmean\nFair\t1\t0.5\nB\t2\t0.9\n",
    "name\tmean\nA\tx\n",
    "nano\tq0001\t1\t0.5\n",
]
TABLE_DIALOG_TITLES = (
    "Import Arms",
    "Load Costs",
    "Frontier of a File",
    "Open a Price List",
    "Open an Item Set",
    "Record Outcomes from a File",
)
# These would end the test or make it slow.
EXCLUDED_MENU_ITEMS = ("&Quit", "Export &Report…", "Cop&y Figures", "Open &Preset", "&Theme")


def get_enabled_actions(window):
    # Not through QAction.menu(), which on PySide 6.10 makes the menu's actions unusable.
    menus = [m for m in window.findChildren(QMenu) if m.title() not in ("", *EXCLUDED_MENU_ITEMS)]
    actions = [action for menu in menus for action in menu.actions() if action.isEnabled()]
    return [action for action in actions if action.text() not in ("", *EXCLUDED_MENU_ITEMS)]


class MonkeyTester:
    """Performs random actions. It selects only files in ``directory``, never the project's."""

    def __init__(self, driver, seed, directory):
        self.driver, self.rng, self.directory = driver, random.Random(seed), directory
        csb.run(create_small_experiment(horizon=400)).save(directory / "start.csb")
        shutil.copy(DATA_DIRECTORY / "format-1.csb", directory)
        shutil.copytree(DATA_DIRECTORY / "tables", directory / "tables")
        # Menus and dialogs run nested event loops, so they are driven from a timer.
        self.timer = QTimer(interval=10)
        self.timer.timeout.connect(self.handle_popup)

    def choose_widget(self, *widget_types):
        window = QApplication.activeModalWidget() or self.driver.window
        widgets = [
            widget for widget_type in widget_types for widget in window.findChildren(widget_type)
        ]
        usable_widgets = [
            w
            for w in widgets
            if w.isVisible() and w.isEnabled() and not getattr(w, "menu", lambda: 0)()
        ]
        return self.rng.choice(usable_widgets) if usable_widgets else None

    def choose_point(self, widget):
        return QPoint(
            self.rng.randrange(max(1, widget.width())), self.rng.randrange(max(1, widget.height()))
        )

    def press_random_key(self):
        self.driver.press_keys(self.rng.choice(KEY_SEQUENCES))

    def click_random_widget(self):
        if widget := self.choose_widget(QAbstractButton, QAbstractItemView, QSlider, QTabBar):
            widget = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
            self.driver.click(widget, self.choose_point(widget))

    def type_random_text(self):
        if field := self.choose_widget(QLineEdit):
            self.driver.type_text(field, self.rng.choice(INPUT_TEXTS))
            self.driver.press_keys(self.rng.choice(["Escape", "Escape", "Return", "Tab", "End"]))

    def edit_random_cell(self):
        if self.driver.arm_table.isVisible():
            arm = self.rng.choice(self.driver.document.experiment.arms)
            self.driver.select_cell(arm.name, self.rng.randrange(3))
            self.driver.press_keys("F2")
        if editor := self.driver.arm_table.cell_delegate.editor:
            self.driver.type_text(editor, self.rng.choice(INPUT_TEXTS))

    def change_random_combo(self):
        if combo := self.choose_widget(QComboBox):
            combo.setFocus()
            self.driver.press_keys(self.rng.choice(["Up", "Down"]))

    def trigger_random_action(self):
        QApplication.clipboard().setText(self.rng.choice(CLIPBOARD_TEXTS))
        self.rng.choice(get_enabled_actions(self.driver.window)).trigger()

    def drag_random_plot(self):
        mode = self.driver.window.mode_stack.currentWidget()
        if cards := getattr(mode, "cards", self.driver.results_view.current_page.cards):
            viewport = self.rng.choice(cards).canvas.viewport()
            start = self.choose_point(viewport)
            end = self.choose_point(viewport)
            wheel_delta = QPoint(0, self.rng.choice([-2400, 360, 2400]))
            QTest.mousePress(viewport, Qt.MouseButton.LeftButton, pos=start)
            QTest.mouseMove(viewport, end)
            QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=end)
            default_arguments = (
                Qt.MouseButton.NoButton,
                Qt.KeyboardModifier.NoModifier,
                Qt.ScrollPhase.NoScrollPhase,
            )
            QApplication.sendEvent(
                viewport,
                QWheelEvent(
                    QPointF(end),
                    QPointF(viewport.mapToGlobal(end)),
                    QPoint(),
                    wheel_delta,
                    *default_arguments,
                    False,
                ),
            )

    def press_file_shortcut(self):
        self.driver.press_keys(self.rng.choice(["Ctrl+Shift+S", "Ctrl+O", "Ctrl+O", "Ctrl+E"]))

    def choose_path(self, title):
        """Return a random path that suits the file dialog ``title``."""
        if title in TABLE_DIALOG_TITLES:
            return str(self.rng.choice(sorted((self.directory / "tables").iterdir())))
        names = ["a.csb", "b.csb"] + ["format-1.csb", "start.csb"] * 2 * (title == "Open")
        return str(self.directory / ("out" if "Folder" in title else self.rng.choice(names)))

    def answer_dialog(self, parent, text, button_labels, icon=None):
        if "Unexpected error" in text:
            self.driver.unexpected_dialogs.append(text)
        return self.rng.choice(button_labels)

    def check_invariants(self):
        """Assert that the arm table, the document and the undo stack are consistent."""
        document, model = self.driver.document, self.driver.arm_table.arm_model
        assert model.arms == document.experiment.arms
        assert sorted(model.arm_indices) == list(range(len(model.arms)))
        applied_commands = [
            document.undo_stack.command(index) for index in range(document.undo_stack.index())
        ]
        edits = [
            undo_command
            for undo_command in applied_commands
            if isinstance(getattr(undo_command, "new_experiment", 0), csb.Experiment)
        ]
        experiments = [*(edit.old_experiment for edit in edits), document.experiment]
        assert [edit.new_experiment for edit in edits] == experiments[1:]

    def handle_popup(self):
        if popup := QApplication.activePopupWidget():
            popup.close()
        elif dialog := QApplication.activeModalWidget():
            dialog.activateWindow()
            if dialog.isActiveWindow():
                self.rng.choice(
                    [
                        self.click_random_widget,
                        self.type_random_text,
                        self.change_random_combo,
                        self.change_random_combo,
                        dialog.close,
                    ]
                )()

    def perform_random_action(self):
        action_weights = {
            self.press_random_key: 20,
            self.click_random_widget: 12,
            self.type_random_text: 4,
            self.edit_random_cell: 3,
            self.change_random_combo: 4,
            self.drag_random_plot: 4,
            self.press_file_shortcut: 2,
            self.trigger_random_action: 2,
        }
        self.rng.choices(list(action_weights), list(action_weights.values()))[0]()
        self.check_invariants()
        QApplication.processEvents()
        self.handle_popup()
        if not self.driver.window.isActiveWindow():
            self.driver.activate_window()
