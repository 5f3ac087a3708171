"""The panel with the arm table, its commands and the table of optimal actions."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import reduce

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from csb_engine.editing import arm_edits
from csb_engine.editing.arm_edits import Arms
from csb_engine.reporting.tables.experiment_tables import build_optimum_table
from csb_engine.reporting.text.optimum_text import format_optimum_warning
from csb_engine.reporting.text.provenance import describe_data_source
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count
from csb_gui.arms.model import COST_COLUMN, NAME_COLUMN
from csb_gui.arms.table import ArmTableView
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.widgets.controls import (
    create_action_button,
    create_button,
    create_column,
    create_row,
    wrap_layout,
)
from csb_gui.widgets.icons import create_icon
from csb_gui.widgets.labels import create_label, format_tooltip
from csb_gui.widgets.table import TextTableView

_MAX_SUGGESTED_SEED = 999_999


class ArmsPanel(QWidget):
    def __init__(self, document: ExperimentDocument, theme: ThemeManager) -> None:
        super().__init__()
        self._document = document
        self.arm_table = ArmTableView(document, theme)
        self.optimum_view = TextTableView("Optimal actions", max_rows=4, stretch_column=1)
        self.optimum_view.setWordWrap(True)
        self.uncertainty_label = create_label(role="warning", word_wrap=True)
        self.uncertainty_label.setToolTip(
            format_tooltip(
                "The simulation treats each sample mean as the true mean. Decide > Decide on "
                "These Arms tests which actions the samples support, and suggests the next trial."
            )
        )
        self._count_label = create_label(role="note")
        self.menu = QMenu("&Arms", self)
        self._selection_actions: list[QAction] = []
        self._add_menu_action("&Add Arm", self._add_arm, "Ctrl+Shift+N")
        for text, callback, shortcut in (
            ("&Rename", self._rename_selected_arm, ""),
            ("&Duplicate", self._duplicate_selected_arms, "Ctrl+D"),
            ("Re&move", self._remove_selected_arms, "Ctrl+Shift+D"),
            (
                "Exc&lude or Include",
                lambda: self.arm_table.arm_model.toggle_included(
                    self.arm_table.get_selected_arm_indices()
                ),
                "Ctrl+L",
            ),
            ("Sor&t by This Column", self.arm_table.sort_by_current_column, ""),
            ("&Copy Cells", self.arm_table.copy_cells, ""),
        ):
            self._selection_actions.append(self._add_menu_action(text, callback, shortcut))
        self._add_menu_action("&Paste Cells", self.arm_table.paste_cells)
        self.menu.addSeparator()
        self._add_menu_action("Fill Costs at Ra&ndom…", self._fill_random_costs)
        self._add_menu_action(
            "&Fill Costs in Proportion to the Mean",
            lambda: self._try_edit_arms("new costs", arm_edits.assign_proportional_costs),
        )
        self.menu.addSeparator()
        self.import_action = QAction(
            create_icon("import"), "&Import Arms…", self, iconText="Import"
        )
        self.import_action.setShortcut(QKeySequence("Ctrl+I"))
        self.import_action.setToolTip(
            format_tooltip(
                "Read arms from a table or from MovieLens. Files can be dropped here too."
            )
        )
        self.menu.addAction(self.import_action)
        buttons = (
            create_action_button(self.import_action),
            create_button("Add", "Add an arm.", self._add_arm, "add"),
            create_button("More", "All commands for the arms.", self.menu, "more", True),
        )
        header_row = create_row(create_label("Arms", "heading"), self._count_label, None, *buttons)
        self.show_means_button = create_button(
            "Show",
            "Show the true means and the optimal action.",
            lambda: document.update_view_state(show_true_means=True),
        )
        self.show_means_button.setAutoRaise(False)
        means_hidden_label = create_label(
            "The true means and the optimal action are hidden.", "note", word_wrap=True
        )
        self._means_hidden_banner = wrap_layout(
            create_row(means_hidden_label, self.show_means_button)
        )
        layout = create_column(
            header_row,
            self.arm_table,
            self.optimum_view,
            self.uncertainty_label,
            self._means_hidden_banner,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.arm_table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.arm_table.customContextMenuRequested.connect(self._show_context_menu)
        self.arm_table.selectionModel().selectionChanged.connect(self._update_action_states)
        self.arm_table.arm_model.modelReset.connect(self._update_action_states)
        document.plan_changed.connect(self._refresh)
        document.view_changed.connect(self._update_true_means_visibility)
        self._update_action_states()
        self._refresh()

    def _add_menu_action(
        self, text: str, callback: Callable[[], object], shortcut: str = ""
    ) -> QAction:
        action = self.menu.addAction(text)
        action.setShortcut(QKeySequence(shortcut))
        action.triggered.connect(lambda: callback())
        return action

    def _show_context_menu(self, point: QPoint) -> None:
        self.menu.popup(self.arm_table.viewport().mapToGlobal(point))

    def _update_action_states(self) -> None:
        for action in self._selection_actions:
            action.setEnabled(self.arm_table.selectionModel().hasSelection())

    def _refresh(self) -> None:
        experiment, plan = self._document.experiment, self._document.plan
        excluded_count = len(experiment.arms) - len(experiment.included_arms)
        count_text = f"{len(experiment.included_arms):,}"
        self._count_label.setText(
            f"{count_text}, and {excluded_count:,} excluded" if excluded_count else count_text
        )
        note = describe_data_source(experiment.arms)
        self._count_label.setToolTip(
            format_tooltip(note or format_count(len(experiment.arms), "arm"))
        )
        # Without a plan, placeholders preserve the table's size and replace the stale values.
        table = (
            build_optimum_table(plan) if plan else self.optimum_view.table.with_placeholder_cells()
        )
        self.optimum_view.set_table(table)
        if plan:
            self.uncertainty_label.setText(format_optimum_warning(plan))
        self.uncertainty_label.setEnabled(plan is not None)
        self._update_true_means_visibility()

    def _update_true_means_visibility(self) -> None:
        show_true_means = self._document.view_state.show_true_means
        self.optimum_view.setVisible(show_true_means)
        self.uncertainty_label.setVisible(show_true_means and bool(self.uncertainty_label.text()))
        self._means_hidden_banner.setVisible(not show_true_means)

    def _try_edit_arms(self, undo_text: str, transform: Callable[[Arms], Arms]) -> bool:
        try:
            self.arm_table.arm_model.commit_arms(
                undo_text, transform(self._document.experiment.arms)
            )
        except InputError as error:
            self._document.message_posted.emit(str(error))
            return False
        return True

    def _add_arm(self) -> None:
        if self._try_edit_arms("new arm", arm_edits.add_arm):
            self.arm_table.select_arm(len(self._document.experiment.arms) - 1, COST_COLUMN)

    def _rename_selected_arm(self) -> None:
        self.arm_table.select_arm(self.arm_table.get_selected_arm_indices()[0], NAME_COLUMN)
        self.arm_table.edit(self.arm_table.currentIndex())

    def _duplicate_selected_arms(self) -> None:
        arm_indices = sorted(self.arm_table.get_selected_arm_indices(), reverse=True)
        if self._try_edit_arms(
            "duplicate", lambda arms: reduce(arm_edits.duplicate_arm, arm_indices, arms)
        ):
            self.arm_table.select_arm(arm_indices[-1] + 1)

    def _remove_selected_arms(self) -> None:
        self._try_edit_arms(
            "removal",
            lambda arms: arm_edits.remove_arms(
                arms, set(self.arm_table.get_selected_arm_indices())
            ),
        )

    def _fill_random_costs(self) -> None:
        label = "Random costs from 0 to 1. The same seed gives the same costs.\n\nSeed:"
        suggested_seed = random.randint(1, _MAX_SUGGESTED_SEED)
        seed, accepted = QInputDialog.getInt(self, "Random Costs", label, suggested_seed, 0)
        if accepted and self._try_edit_arms(
            "new costs", lambda arms: arm_edits.assign_random_costs(arms, seed)
        ):
            self._document.message_posted.emit(f"Filled the costs at random, with seed {seed}.")
