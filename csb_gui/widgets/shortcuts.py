"""Shortcuts as text, in the platform's notation."""

from __future__ import annotations

from PySide6.QtGui import QKeySequence


def format_shortcut(keys: str | QKeySequence) -> str:
    """Return the native text of ``keys``: "Ctrl+R" is "⌘R" on macOS."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
