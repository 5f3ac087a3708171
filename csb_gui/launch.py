"""The ``csb-lab`` command. It imports the engine and Qt late, to be able to report a failure."""

from __future__ import annotations

import argparse
import ctypes
import io
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout

_COMMAND_NAME = "csb-lab"
_MB_SETFOREGROUND = 0x10000
_DEBIAN_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 fonts-dejavu-core "
    "libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 "
    "libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xkb1"
)


@contextmanager
def _show_output_without_console() -> Iterator[None]:
    """Show the block's output in a dialog on Windows, where a GUI script has no console."""
    if sys.platform == "win32" and sys.stderr is None:
        output = io.StringIO()
        try:
            with redirect_stdout(output), redirect_stderr(output):
                yield
        finally:
            if text := output.getvalue().strip():
                # The system's dialog, because Qt may be the cause of the failure.
                ctypes.windll.user32.MessageBoxW(None, text, _COMMAND_NAME, _MB_SETFOREGROUND)
    else:
        yield


@_show_output_without_console()
def _report_uncaught_exception(_type: object, error: BaseException, _traceback: object) -> None:
    # Only the innermost frames, so that the dialog fits on the screen.
    traceback.print_exception(error, limit=-5)


@_show_output_without_console()
def _print_startup_error(cause: str, suggest_packages: bool) -> None:
    from csb_engine.utils.version import PRODUCT_NAME

    install_hint = (
        f"Qt needs system libraries. On Debian or Ubuntu:\n  sudo apt install {_DEBIAN_PACKAGES}\n"
    )
    print(
        f"{PRODUCT_NAME} cannot open its window: {cause}\n"
        f"{install_hint if suggest_packages else ''}"
        "To work without a window:\n  csb run paper-arms --out results --figures png",
        file=sys.stderr,
        flush=True,
    )


def _uses_linux_desktop() -> bool:
    platform = os.environ.get("QT_QPA_PLATFORM") or "xcb"
    return sys.platform == "linux" and platform.startswith(("xcb", "wayland"))


@_show_output_without_console()
def _parse_file_argument(arguments: Sequence[str] | None) -> str | None:
    from csb_engine.utils.version import PRODUCT_NAME, VERSION

    parser = argparse.ArgumentParser(
        _COMMAND_NAME, description=f"Open the window of {PRODUCT_NAME}."
    )
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="a session, an experiment file, or a table to import",
    )
    parser.add_argument("--version", action="version", version=f"{PRODUCT_NAME} {VERSION}")
    file_path: str | None = parser.parse_args(arguments).file
    return file_path


def main(arguments: Sequence[str] | None = None) -> int:
    # This hook applies until ``run_application`` replaces it.
    sys.excepthook = _report_uncaught_exception
    file_path = _parse_file_argument(arguments)
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        _print_startup_error(str(error), suggest_packages=sys.platform == "linux")
        return 1

    qt_messages: list[str] = []

    def handle_qt_message(message_type: QtMsgType, _: object, message: str) -> None:
        qt_messages.append(message)
        if message_type == QtMsgType.QtFatalMsg:
            is_linux_desktop = _uses_linux_desktop()
            if is_linux_desktop and not (
                os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            ):
                _print_startup_error("there is no display.", suggest_packages=False)
            else:
                _print_startup_error(
                    "\n".join(line.strip() for line in qt_messages),
                    suggest_packages=is_linux_desktop,
                )
            os._exit(1)  # Qt aborts as soon as this returns

    qInstallMessageHandler(handle_qt_message)
    application = QApplication(sys.argv[:1])
    qInstallMessageHandler(None)

    from csb_gui.application import run_application

    return run_application(application, file_path)
