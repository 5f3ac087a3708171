import gc
import threading

import pytest
from gui_driver import GuiDriver
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from csb_gui import application
from csb_gui.desktop import dialogs


@pytest.fixture(scope="session", autouse=True)
def configured_application(qapp):
    collector = application.configure_application(qapp)
    yield
    collector.timer.stop()


@pytest.fixture(scope="module", autouse=True)
def main_thread_gc(configured_application):
    """Collect Qt objects on the main thread, before an engine test's worker thread can."""
    gc.disable()
    yield
    gc.collect()
    gc.enable()


@pytest.fixture
def gui(qtbot, monkeypatch):
    """Yield a ``GuiDriver``. An unexpected dialog or a leaked thread fails the test."""
    initial_threads, driver = set(threading.enumerate()), GuiDriver(qtbot)
    monkeypatch.setattr(dialogs, "ask_question", driver.answer_dialog)
    for method_name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(
            QFileDialog, method_name, lambda _, title, *__: (driver.choose_path(title), "")
        )
    monkeypatch.setattr(
        QFileDialog, "getExistingDirectory", lambda _, title, *__: driver.choose_path(title)
    )
    driver.launch_window()
    yield driver
    for window in driver.windows:
        window.shut_down()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not driver.unexpected_dialogs
    # Python keeps a dummy Thread for each QThread. A running one is detected by its pool's threads.
    assert not [
        t for t in set(threading.enumerate()) - initial_threads if not t.name.startswith("Dummy")
    ]
