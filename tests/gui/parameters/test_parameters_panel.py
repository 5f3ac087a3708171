"""Editing the parameters and the settings."""

import pytest
from PySide6.QtWidgets import QComboBox, QLineEdit

import csb_engine as csb
from csb_engine.policies.registry import POLICIES
from csb_engine.simulation.settings import get_unsupported_reason


@pytest.mark.parametrize(
    ("key", "text", "expected_value"),
    [
        ("horizon", "1e11", "10,000,000,000"),
        ("runs", "2.5", "2.5"),
        ("threshold", "4.5", "4.075"),
    ],
)
def test_invalid_parameter_is_flagged_in_its_field(gui, key, text, expected_value):
    field = gui.fields[key]
    gui.type_text(field, text)
    assert field.property("role") == "error"
    assert all(
        expected_value in message
        for message in (field.toolTip(), gui.message_bar_text, gui.run_toolbar.run_action.toolTip())
    )
    assert not gui.run_toolbar.run_action.isEnabled()
    gui.type_text(field, "3")
    assert (getattr(gui.document.experiment, key), gui.run_toolbar.run_action.isEnabled()) == (
        3,
        True,
    )
    gui.press_keys("Ctrl+Z")
    assert gui.document.experiment == csb.load("paper-arms")


def test_settings_are_swept_duplicated_and_removed(gui):
    settings = gui.window.parameters_panel.settings_list
    gui.type_text(settings.rows[0].fields["l"], "1, 2, 4")
    gui.click(settings.rows[0].duplicate_button)
    gui.click(settings.add_button)
    assert len(gui.document.plan.resolved_settings) == 19
    gui.click(settings.rows[0].remove_button)
    assert [row.fields["l"].text() for row in settings.rows] == ["1, 2, 4", "1"]


def test_unsupported_policy_options_are_disabled(gui):
    row = gui.window.parameters_panel.settings_list.rows[0]
    gui.select_option(row.policy_combo, "PE")
    assert gui.document.experiment.sweeps == (csb.Sweep(("pe",), threshold=("best",)),)
    assert get_unsupported_reason(POLICIES["pe"], "max_arms") in gui.message_bar_text
    assert [field.isEnabled() for field in row.fields.values()] == [False, False, True, True]
    assert row.fields["l"].help_text == get_unsupported_reason(POLICIES["pe"], "l")


def test_changing_the_threshold_rule_to_fixed_preserves_its_value(gui):
    panel = gui.window.parameters_panel
    gui.select_option(panel.threshold_rule_combo, "Fraction of one arm")
    gui.select_option(panel.reference_arm_combo, "Drama")
    gui.type_text(gui.fields["subsidy"], "5%")
    assert gui.document.plan.resolved_settings[0].threshold == 0.95 * gui.get_arm("Drama").mean
    gui.select_option(panel.threshold_rule_combo, "Fixed value")
    assert (gui.document.experiment.threshold, gui.document.experiment.subsidy) == (
        0.95 * gui.get_arm("Drama").mean,
        0,
    )


def test_every_parameter_has_a_tooltip(gui):
    controls = gui.window.parameters_panel.findChildren(
        QLineEdit
    ) + gui.window.parameters_panel.findChildren(QComboBox)
    assert len(controls) > 12
    assert all(len(control.toolTip()) > 30 for control in controls)


@pytest.mark.parametrize(
    ("key", "text"), [("horizon", "100k"), ("runs", "200000"), ("threshold", "3.7x")]
)
def test_escape_reverts_every_keystroke_of_invalid_text(gui, key, text):
    original_text = gui.fields[key].text()
    gui.type_text(gui.fields[key], text)
    gui.press_keys("Escape")
    assert (gui.fields[key].text(), gui.document.experiment) == (
        original_text,
        csb.load("paper-arms"),
    )
