"""Error dialogs, and logging of unexpected exceptions."""

from __future__ import annotations

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from PySide6.QtWidgets import QApplication

from csb_engine.utils.errors import InputError
from csb_gui.desktop import dialogs, user_paths

logger = logging.getLogger("csb-lab")
_is_dialog_open = False


def configure_logging() -> None:
    with suppress(OSError):  # without the file, the log goes to standard error
        path = user_paths.get_log_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(path, "a", 2**20, 1, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logger.addHandler(handler)


def report_error(error: BaseException) -> None:
    """Show ``error`` in a dialog, and log its traceback unless it is an ``InputError``."""
    global _is_dialog_open
    if isinstance(error, InputError):
        message = str(error)
    else:
        logger.error("Unexpected error", exc_info=error)
        cause = "There is not enough memory" if isinstance(error, MemoryError) else repr(error)
        message = (
            f"Unexpected error: {cause[:300]}\n\nYour work is still open. "
            f"The details are in {user_paths.get_log_path()}."
        )
    # An exception in a paint event would otherwise open one dialog per frame.
    if not _is_dialog_open:
        _is_dialog_open = True
        try:
            dialogs.show_warning(QApplication.activeWindow(), message)
        finally:
            _is_dialog_open = False
