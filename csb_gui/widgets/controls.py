"""Buttons, combo boxes and layouts.

Clicks do not take the focus, so Space still controls playback.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLayout,
    QMenu,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import format_tooltip

LayoutItem = QWidget | QLayout | None  # None adds a stretch


def _populate_layout(layout: QBoxLayout, items: tuple[LayoutItem, ...], spacing: int) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


def create_row(*items: LayoutItem, spacing: int = 6) -> QHBoxLayout:
    _populate_layout(layout := QHBoxLayout(), items, spacing)
    return layout


def create_column(*items: LayoutItem, spacing: int = 4) -> QVBoxLayout:
    _populate_layout(layout := QVBoxLayout(), items, spacing)
    return layout


def wrap_layout(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def create_button(
    text: str,
    tooltip: str,
    callback: Callable[[], object] | QMenu,
    icon_name: str = "",
    icon_only: bool = False,
) -> QToolButton:
    """Return a flat button that calls ``callback``, or opens it if it is a menu."""
    tool_button = QToolButton(autoRaise=True)
    tool_button.setText(text)
    tool_button.setAccessibleName(text)
    tool_button.setToolTip(format_tooltip(tooltip))
    tool_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        tool_button.setIcon(create_icon(icon_name))
    if icon_name and not icon_only:
        tool_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    if isinstance(callback, QMenu):
        tool_button.setMenu(callback)
        tool_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        tool_button.setStyleSheet("QToolButton::menu-indicator { image: none; }")
    else:
        tool_button.clicked.connect(lambda: callback())
    return tool_button


def create_action_button(action: QAction, icon_only: bool = False) -> QToolButton:
    tool_button = QToolButton(autoRaise=True)
    tool_button.setDefaultAction(action)
    tool_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if not icon_only:
        tool_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return tool_button


def add_menu_action(
    menu: QMenu,
    text: str,
    callback: Callable[[], object],
    *key_sequences: str | QKeySequence.StandardKey,
) -> QAction:
    shortcuts: list[QKeySequence] = []
    for key in key_sequences:
        shortcuts += [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
    action = menu.addAction(text)
    action.setShortcuts(shortcuts)
    action.triggered.connect(lambda: callback())
    return action


def create_dialog_buttons(
    dialog: QDialog, accept_text: str
) -> tuple[QDialogButtonBox, QPushButton]:
    """Return a button box with Cancel and a default button ``accept_text``, and that button."""
    # The dialog must be the parent from the start, or Cancel stays the default after losing focus.
    button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, dialog)
    accept_button = button_box.addButton(accept_text, QDialogButtonBox.ButtonRole.AcceptRole)
    accept_button.setDefault(True)
    button_box.accepted.connect(dialog.accept)
    button_box.rejected.connect(dialog.reject)
    return button_box, accept_button


def create_checkbox(text: str, tooltip: str, on_toggled: Callable[[bool], object]) -> QCheckBox:
    checkbox = QCheckBox(text)
    checkbox.setToolTip(format_tooltip(tooltip))
    checkbox.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    checkbox.clicked.connect(lambda: on_toggled(checkbox.isChecked()))
    return checkbox


class ValueComboBox(QComboBox):
    """A combo box of labelled values. ``on_selected`` is called only for the user's selections."""

    def __init__(
        self,
        accessible_name: str,
        tooltip: str,
        on_selected: Callable[[Any], object],
        min_width_chars: int = 0,
    ) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setToolTip(format_tooltip(tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        if min_width_chars:
            self.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            self.setMinimumContentsLength(min_width_chars)
        self._options: list[tuple[Any, str]] = []
        self.activated.connect(lambda index: on_selected(self._options[index][0]))

    @property
    def value(self) -> Any:
        return self._options[self.currentIndex()][0] if self._options else None

    def set_options(self, options: Mapping[Any, str], current_value: Any) -> None:
        """Set ``options`` and select ``current_value``, or the first option if it is not one."""
        if list(options.items()) != self._options:
            self._options = list(options.items())
            self.clear()
            self.addItems(list(options.values()))
            self.view().setMinimumWidth(min(480, max(0, self.view().sizeHintForColumn(0)) + 36))
        self.setCurrentIndex(list(options).index(current_value) if current_value in options else 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling a panel must not change a value that passes under the pointer.
        event.ignore()
