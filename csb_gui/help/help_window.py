"""The help window: the introduction, the list of shortcuts and the About page."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from csb_engine.policies.registry import POLICIES
from csb_engine.reporting.exports.html_renderer import render_html
from csb_engine.reporting.text.provenance import DATA_ATTRIBUTION
from csb_engine.utils.version import PRODUCT_NAME
from csb_gui.widgets.controls import create_column
from csb_gui.widgets.shortcuts import format_shortcut


def _list_shortcuts(actions: Iterable[QAction]) -> dict[str, str]:
    """Return the command name for each shortcut of ``actions``, keyed by its native text."""
    names_by_shortcut = {
        format_shortcut(action.shortcut()): action.text().replace("&", "").rstrip("…")
        for action in actions
        if not action.shortcut().isEmpty()
    }
    return names_by_shortcut | {format_shortcut("Space"): "Play or Pause"}


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget, actions: Iterable[QAction]) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"{PRODUCT_NAME} Help")
        self._names_by_shortcut = _list_shortcuts(actions)
        self.browser = QTextBrowser()
        self.browser.document().setDocumentMargin(20)
        self.setLayout(create_column(self.browser))

    def show_section(self, anchor: str) -> None:
        """Show the section ``anchor``: "introduction", "shortcuts" or "about"."""
        html = render_html(
            "help.html",
            section=anchor,
            policy_summaries=[(policy.title, policy.summary) for policy in POLICIES.values()],
            shortcuts=self._names_by_shortcut.items(),
            data_attribution=DATA_ATTRIBUTION,
            # On macOS, Qt's item views do not edit on F2, and "Enter" is the keypad's key.
            edit_keys=["Return"] if sys.platform == "darwin" else ["Enter", "F2"],
            format_shortcut=format_shortcut,
        )
        self.browser.setHtml(html)
        self.resize(760, 220 if anchor == "about" else 640)
        self.show()
        self.raise_()
        self.browser.scrollToAnchor(anchor)
