"""Shortcuts follow the platform. macOS is simulated, by patching Qt's native text."""

import ast
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QWidget

import csb_gui
from csb_gui.present import controller

MACOS_SYMBOLS = {"Ctrl+": "⌘", "Shift+": "⇧", "Alt+": "⌥", "Esc": "⎋", "Home": "↖", "Space": "␣"}
PORTABLE_MODIFIER = re.compile(r"\b(Ctrl|Shift|Alt|Meta)\+")


@pytest.fixture
def macos(monkeypatch):
    original_to_string = QKeySequence.toString

    def format_as_macos(keys, text_format=QKeySequence.SequenceFormat.PortableText):
        text = original_to_string(keys)
        if text_format == QKeySequence.SequenceFormat.NativeText:
            for name, symbol in MACOS_SYMBOLS.items():
                text = text.replace(name, symbol)
        return text

    monkeypatch.setattr(QKeySequence, "toString", format_as_macos)
    monkeypatch.setattr(controller, "sys", SimpleNamespace(platform="darwin"), raising=False)


def collect_text(window):
    texts = [item.toolTip() for kind in (QWidget, QAction) for item in window.findChildren(kind)]
    return "\n".join(texts + [label.text() for label in window.findChildren(QLabel)])


def test_labels_tooltips_and_help_use_native_text(macos, gui):
    gui.window.navigator.show_start_page()
    gui.window.show_help("shortcuts")
    help_text = gui.window.help_window.browser.toPlainText()
    for text in (collect_text(gui.window), help_text):
        assert "⌘R" in text
        assert "␣" in text
        assert not PORTABLE_MODIFIER.search(text)
    assert not re.search(r"\b(Space|Home|Escape|F11)\b", help_text)


def test_presentation_shortcut_differs_on_macos(macos, gui):
    gui.press_keys("F11")
    assert not gui.window.isFullScreen()
    gui.press_keys("Ctrl+Shift+F")
    assert gui.window.isFullScreen()
    text = collect_text(gui.window.presentation.overlay)
    assert all(symbol in text for symbol in "⎋↖␣")
    gui.activate_window()
    gui.press_keys("Ctrl+Shift+F")
    assert not gui.window.isFullScreen()


def test_no_string_literal_embeds_a_shortcut_in_prose():
    violations = []
    for path in Path(csb_gui.__file__).parent.rglob("*.py"):
        nodes = [*ast.walk(ast.parse(path.read_text("utf-8")))]
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        violations += [
            (path.name, node.lineno)
            for node in nodes
            if isinstance(node, ast.Constant) and node not in docstrings
            if " " in str(node.value) and PORTABLE_MODIFIER.search(str(node.value))
        ]
    assert violations == []
