"""Drives the real window with mouse and key events.

Only message boxes and file dialogs are stubbed.
"""

from dataclasses import replace

from PySide6.QtCore import QAbstractEventDispatcher, QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from csb_engine.persistence.session import Session
from csb_gui.arms.model import COST_COLUMN
from csb_gui.desktop.tasks import BackgroundTaskRunner, _TaskProgressDialog
from csb_gui.main_window import MainWindow
from csb_gui.plots.scale import create_scales
from csb_gui.running import speed
from csb_gui.running.playback import PlaybackStatus

LEFT_BUTTON = Qt.MouseButton.LeftButton
MAX_EVENT_PASSES = 20  # playback posts events continuously, so the queue may never be empty


class GuiDriver:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.windows = []
        # The responses to the next message boxes and file dialogs.
        self.queued_answers, self.queued_paths = [], []
        self.dialog_messages, self.unexpected_dialogs = [], []

    def launch_window(self):
        self.window = window = MainWindow()
        self.windows.append(window)
        self.document = window.document
        self.playback = window.playback
        self.results_view = window.results_view
        self.arm_table = window.arms_panel.arm_table
        self.run_toolbar = window.run_toolbar
        self.fields = window.parameters_panel.fields
        window.resize(1280, 720)
        window.show()
        self.activate_window()
        return window

    def activate_window(self, window=None):
        """Activate ``window`` explicitly, because the offscreen platform has no window manager."""
        window = window or self.window
        if window in self.windows:
            self.active_window = window
        window.activateWindow()
        self.wait_until(lambda: QApplication.focusWindow() is window.windowHandle())

    def open_experiment(self, experiment, **changes):
        self.document.open_session(Session(replace(experiment, **changes)))

    def answer_dialog(self, parent, text, button_labels, icon=None):
        self.dialog_messages.append(text)
        if not self.queued_answers or self.queued_answers[0] not in button_labels:
            self.unexpected_dialogs.append(text)
            return button_labels[-1]
        return self.queued_answers.pop(0)

    def choose_path(self, title):
        return str(self.queued_paths.pop(0)) if self.queued_paths else ""

    def wait_until(self, condition):
        # The timeout allows for a first compilation on a loaded machine.
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def process_events(self):
        """Deliver the pending events, such as layout requests, and the events that they post."""
        dispatcher = QAbstractEventDispatcher.instance()
        for _ in range(MAX_EVENT_PASSES):
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            if not dispatcher.processEvents(QEventLoop.ProcessEventsFlag.AllEvents):
                break

    def wait_for_redraw(self):
        """Wait until the current results page has no scheduled redraw and no background task."""

        def is_page_idle():
            self.process_events()
            page = self.results_view.current_page
            timers = page.findChildren(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly)
            return not any(timer.isActive() for timer in timers) and not any(
                runner.is_busy for runner in page.findChildren(BackgroundTaskRunner)
            )

        self.wait_until(is_page_idle)

    def press_keys(self, key_sequence):
        focused_window = QApplication.focusWindow()
        # On a loaded machine, a transient progress dialog may have taken the focus.
        if self.active_window.isVisible() and not (focused_window and focused_window.isVisible()):
            self.activate_window(self.active_window)
        combination = QKeySequence(key_sequence)[0]
        QTest.keyClick(
            QApplication.focusWidget() or self.window,
            combination.key(),
            combination.keyboardModifiers(),
        )
        self.wait_until_recorded()

    def wait_until_recorded(self):
        """Wait for a decision's change queue to drain, unless a modal dialog may be blocking it."""
        view = self.window.decision_commands.view
        # A dialog that was just closed keeps the queue paused until its event loop returns.
        if not view or view.model.queue.is_paused or QApplication.activeModalWidget():
            return
        if not view.model.queue.is_idle:
            self.wait_until(lambda: view.model.queue.is_idle)

    def click(self, target, position=None):
        """Click ``target``: a widget, or an action that has a toolbar button."""
        widget = self.run_toolbar.buttons.get(target, target)
        QTest.mouseClick(widget, LEFT_BUTTON, pos=position or widget.rect().center())
        self.wait_until_recorded()

    def type_text(self, field, text):
        field.setFocus()
        self.press_keys("Ctrl+A")
        self.press_keys("Backspace")
        QTest.keyClicks(field, text)

    def select_option(self, combo, text):
        combo.setFocus()
        if step_count := combo.findText(text) - combo.currentIndex():
            combo.showPopup()
            for _ in range(abs(step_count)):
                QTest.keyClick(combo.view(), Qt.Key.Key_Down if step_count > 0 else Qt.Key.Key_Up)
            QTest.keyClick(combo.view(), Qt.Key.Key_Return)
        assert combo.currentText() == text
        self.activate_window(combo.window())

    def get_cell_index(self, name, column=COST_COLUMN):
        model = self.arm_table.arm_model
        return model.index(
            [model.get_arm(row).name for row in range(model.rowCount())].index(name), column
        )

    def select_cell(self, name, column=COST_COLUMN):
        index = self.get_cell_index(name, column)
        self.arm_table.scrollTo(index)
        self.arm_table.clearSelection()
        self.click(self.arm_table.viewport(), self.arm_table.visualRect(index).center())

    def type_in_cell(self, name, text, column=COST_COLUMN, final_key="Return"):
        self.select_cell(name, column)
        self.press_keys("F2")
        self.type_text(self.arm_table.cell_delegate.editor, text)
        if final_key:
            self.press_keys(final_key)

    def get_arm(self, name):
        return next(arm for arm in self.document.experiment.arms if arm.name == name)

    def set_full_speed(self):
        self.run_toolbar.speed_slider.setFocus()
        self.press_keys("End")
        assert self.playback.speed == speed.MAX_SPEED

    def wait_for_results(self):
        self.wait_until(
            lambda: (
                self.playback.status is PlaybackStatus.IDLE
                and self.document.results
                and self.document.results.is_complete
            )
        )
        self.wait_for_redraw()
        return self.document.results

    def run_experiment(self):
        self.set_full_speed()
        self.click(self.run_toolbar.run_action)
        return self.wait_for_results()

    @property
    def message_bar_text(self):
        message_bar = self.results_view.message_bar
        return f"{message_bar.message_label.text()} {message_bar.state_label.text()}"

    def run_in_dialog(self, open_dialog, interact):
        """Call ``open_dialog``, and ``interact`` on the modal dialog that it opens."""
        failures = []

        def drive_dialog():
            dialog = QApplication.activeModalWidget()
            try:
                self.activate_window(dialog)
                interact(dialog)
                assert not dialog.isVisible()
            except BaseException as failure:
                failures.append(failure)
                dialog.reject()

        def poll_for_dialog():
            dialog = QApplication.activeModalWidget()
            # On a busy machine, a progress dialog can come first.
            if dialog and not isinstance(dialog, _TaskProgressDialog):
                timer.stop()
                drive_dialog()

        timer = QTimer(interval=5)
        timer.timeout.connect(poll_for_dialog)
        timer.start()
        open_dialog()
        self.wait_until(lambda: not timer.isActive() and not QApplication.activeModalWidget())
        if failures:
            raise failures[0]
        self.activate_window()

    def map_to_pixel(self, canvas, x, y):
        """Return the position in ``canvas`` of the data coordinates (``x``, ``y``)."""
        x_scale, y_scale = create_scales(canvas.chart, canvas.plot_rect)
        return canvas.mapFromScene(
            canvas.view_box.mapToScene(
                QPointF(float(x_scale.to_pixels(x)), float(y_scale.to_pixels(y)))
            )
        )

    def drag(self, canvas, start, end):
        self.wait_for_redraw()
        start, end = self.map_to_pixel(canvas, *start), self.map_to_pixel(canvas, *end)
        QTest.mousePress(canvas.viewport(), LEFT_BUTTON, pos=start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(canvas.viewport(), point)
            self.process_events()
        QTest.mouseRelease(canvas.viewport(), LEFT_BUTTON, pos=end)
