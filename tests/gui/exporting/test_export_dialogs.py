"""The dialogs that export tables and figures."""

from factories import create_small_experiment
from PySide6.QtWidgets import QApplication

import csb_engine as csb


def test_label_override_applies_to_both_table_and_figure_exports(gui, tmp_path):
    def export_table(dialog):
        gui.select_option(dialog.table_combo, "Differences")
        gui.wait_until(lambda: "Cost difference" in dialog.label_editor.fields)
        gui.type_text(dialog.label_editor.fields["UCB"], "Our_rule")
        gui.click(dialog.copy_button)
        gui.click(dialog.accept_button)

    def export_figure(dialog):
        gui.select_option(dialog.format_combo, "SVG")
        gui.click(dialog.title_checkbox)
        gui.click(dialog.footnote_checkbox)
        gui.click(dialog.accept_button)

    gui.open_experiment(create_small_experiment(horizon=300))
    study = csb.Study(gui.run_experiment())
    gui.queued_paths = [tmp_path / "table", tmp_path / "figure"]
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+T"), export_table)
    table_text = (tmp_path / "table.tex").read_text("utf-8")
    assert table_text == study.table("differences", labels={"UCB": "Our_rule"})
    assert table_text == QApplication.clipboard().text()
    assert r"Our\_rule, 2 arms &" in table_text
    gui.run_in_dialog(lambda: gui.press_keys("Ctrl+Shift+E"), export_figure)
    svg_text = (tmp_path / "figure.svg").read_text("utf-8")
    assert "Our_rule, 2 arms" in svg_text
    assert not any(text in svg_text for text in ("UCB", "Cumulative", "8 runs"))
