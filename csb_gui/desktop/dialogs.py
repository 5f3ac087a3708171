"""Message boxes and file dialogs. Their text is never interpreted as HTML."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from csb_engine.utils.version import PRODUCT_NAME
from csb_gui.desktop import preferences

_ButtonRole = QMessageBox.ButtonRole
# Windows reserves these names for devices, with any suffix.
_DEVICE_NAME_PATTERN = re.compile(
    r"^(con|prn|aux|nul|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE
)


def ask_question(
    parent: QWidget | None,
    text: str,
    button_labels: Sequence[str],
    icon: QMessageBox.Icon = QMessageBox.Icon.Question,
) -> str:
    """Show a modal message box, and return the selected item of ``button_labels``.

    Escape selects the last label. Enter selects the first, or the last if ``icon`` is a warning.
    Every other button is treated as destructive and has no mnemonic, because in a message box a
    letter without Alt would activate it.
    """
    message_box = QMessageBox(icon, PRODUCT_NAME, text, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    default_label = button_labels[-1] if icon == QMessageBox.Icon.Warning else button_labels[0]
    # A button of the native macOS dialog has one key, so it cannot handle both Enter and Escape.
    message_box.setOption(
        QMessageBox.Option.DontUseNativeDialog, default_label == button_labels[-1]
    )
    buttons = []
    for label in button_labels:
        if label == button_labels[-1]:
            buttons.append(message_box.addButton(f"&{label}", _ButtonRole.RejectRole))
        elif label == default_label:
            buttons.append(message_box.addButton(f"&{label}", _ButtonRole.AcceptRole))
        else:
            buttons.append(message_box.addButton(label, _ButtonRole.DestructiveRole))
    message_box.setDefaultButton(buttons[button_labels.index(default_label)])
    message_box.setEscapeButton(buttons[-1])
    message_box.exec()
    clicked_button = message_box.clickedButton()
    message_box.deleteLater()
    return next(
        (
            button_label
            for button_label, button in zip(button_labels, buttons, strict=True)
            if button is clicked_button
        ),
        button_labels[-1],
    )


def show_warning(parent: QWidget | None, text: str) -> None:
    ask_question(parent, text, ["OK"], QMessageBox.Icon.Warning)


def ask_confirmation(
    parent: QWidget, text: str, accept_text: str, reject_text: str = "Cancel"
) -> bool:
    return (
        ask_question(parent, text, [accept_text, reject_text], QMessageBox.Icon.Warning)
        == accept_text
    )


def _remember_directory(file_name: str) -> Path | None:
    if not file_name:
        return None
    preferences.update_preferences(last_directory=str(Path(file_name).parent))
    return Path(file_name)


def choose_file_to_open(parent: QWidget, title: str, file_filter: str) -> Path | None:
    directory = preferences.load_preferences().last_directory
    return _remember_directory(
        QFileDialog.getOpenFileName(parent, title, directory, f"{file_filter};;All files (*)")[0]
    )


def choose_directory(parent: QWidget, title: str) -> Path | None:
    return _remember_directory(
        QFileDialog.getExistingDirectory(
            parent, title, preferences.load_preferences().last_directory
        )
    )


def choose_file_to_save(
    parent: QWidget, title: str, file_name: str, file_filter: str
) -> Path | None:
    """Return the path that the user selects, or None if the dialog is cancelled.

    ``file_filter`` is a Qt filter list. A name that has none of its suffixes gets the suffix of the
    selected filter.
    """
    initial_path = str(
        Path(
            preferences.load_preferences().last_directory,
            _DEVICE_NAME_PATTERN.sub(r"\1-1", file_name),
        )
    )
    entered_name, selected_filter = QFileDialog.getSaveFileName(
        parent, title, initial_path, file_filter
    )
    path = _remember_directory(entered_name)
    if path is None or path.suffix.lower() in re.findall(r"\*(\.\w+)", file_filter):
        return path
    path = path.with_name(path.name + re.findall(r"\*(\.\w+)", selected_filter or file_filter)[0])
    # The file dialog confirmed overwriting only for the name without the suffix.
    question = f"{path.name} already exists. Replace it?"
    return None if path.exists() and not ask_confirmation(parent, question, "Replace") else path
