"""Process-wide configuration and the event loop."""

from __future__ import annotations

import gc
import signal
import sys

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from csb_engine.utils.paths import RESOURCES_DIRECTORY
from csb_engine.utils.version import PRODUCT_NAME
from csb_gui.desktop import error_reporting
from csb_gui.main_window import MainWindow


def configure_application(application: QApplication) -> GarbageCollector:
    """Configure ``application``, thread switching and garbage collection.

    Return the main-thread garbage collector, which the caller must keep while a window exists.
    """
    application.setApplicationName(PRODUCT_NAME)
    application.setWindowIcon(QIcon(str(RESOURCES_DIRECTORY / "icon.svg")))
    # Painting releases the GIL many times per frame and must reacquire it from a busy thread.
    sys.setswitchinterval(0.0002)
    # The objects loaded so far are permanent, and traversing them would slow every collection.
    gc.freeze()
    # A collection on a worker thread would destroy Qt objects on that thread, which crashes.
    return GarbageCollector(interval=0.5)


def run_application(application: QApplication, file_path: str | None) -> int:
    collector = configure_application(application)
    error_reporting.configure_logging()
    sys.excepthook = lambda _kind, error, _traceback: error_reporting.report_error(error)
    window = MainWindow()
    # SIGINT terminates the process. Unsaved work is offered for recovery at the next launch.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not file_path:
        window.navigator.show_start_page()
    window.show()
    QTimer.singleShot(0, window, lambda: window.finish_startup(file_path))
    exit_code = application.exec()
    collector.timer.stop()
    return exit_code
