from PySide6.QtGui import QAction, QKeySequence

from csb_engine.policies.registry import POLICIES
from csb_engine.reporting.text.provenance import DATA_ATTRIBUTION
from csb_engine.utils.version import VERSION
from csb_gui.help.help_window import HelpWindow


def test_help_sections_show_their_values_as_plain_text(qtbot):
    action = QAction("Use <b>this</b>", shortcut=QKeySequence("F5"))
    qtbot.addWidget(window := HelpWindow(None, [action]))
    window.show_section("shortcuts")
    text = window.browser.toPlainText()
    assert action.text() in text
    assert all(policy.summary in text for policy in POLICIES.values())
    window.show_section("about")
    text = window.browser.toPlainText()
    assert VERSION in text
    assert DATA_ATTRIBUTION in text
    assert action.text() not in text
