"""The panel that shows the next trial and records its outcome."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from PySide6.QtCore import QChildEvent, QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QProgressBar, QPushButton, QSizePolicy, QWidget

from csb_engine.decisions.entries import Outcome
from csb_engine.reporting.charts.abbreviation import abbreviate_names, elide_middle
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_number
from csb_engine.utils.number_parsing import parse_number
from csb_gui.decide.change_queue import Change
from csb_gui.decide.forms import create_line_edit
from csb_gui.decide.model import DecisionViewModel
from csb_gui.decide.outcome_changes import create_outcome_change, parse_outcome_change
from csb_gui.widgets.controls import LayoutItem, ValueComboBox, create_column, create_row
from csb_gui.widgets.labels import create_label, format_tooltip

_MAX_LISTED_ARMS = 3
_REASON_LINE_COUNT = 5


class OutcomeEntryPanel(QWidget):
    def __init__(
        self, model: DecisionViewModel, shortcut_parent: QWidget, extra_controls: LayoutItem
    ) -> None:
        super().__init__()
        self._model = model
        self._key_actions: list[QAction] = []
        self._follows_recommendation, self._heading_text, self._reason_text = True, "", ""
        self.next_trial_label = create_label("", "heading")
        self.reason_label = create_label("", "note", word_wrap=True)
        self.next_trial_label.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
        )
        self.arm_combo = ValueComboBox(
            "Arm", "The arm that was tried.", self._on_arm_selected, min_width_chars=12
        )
        self._create_fields(model.summary.has_item_set)
        best_reward = model.summary.criteria.best_reward
        worst_reward = model.summary.criteria.worst_reward
        self.success_button, self.failure_button, self.failed_run_button = (
            self._create_outcome_button(text, tooltip, key, reward, shortcut_parent)
            for text, tooltip, key, reward in (
                (
                    f"Success ({format_number(best_reward)})",
                    "Record the best reward.",
                    "S",
                    best_reward,
                ),
                (
                    f"Failure ({format_number(worst_reward)})",
                    "Record the worst reward.",
                    "F",
                    worst_reward,
                ),
                ("Failed to Run", "It does not count towards the arm’s mean.", "X", None),
            )
        )
        self.reason_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason_label.setFixedHeight(_REASON_LINE_COUNT * self.fontMetrics().lineSpacing() + 4)
        shortcuts_label = create_label("Keys: S, F, X", "note")
        title_row = create_row(create_label("Record an outcome", "heading"), None, shortcuts_label)
        input_row = create_row(self.arm_combo, self.reward_edit)
        details_row = create_row(self.item_edit, self.cost_edit)
        for row in (input_row, details_row):
            row.setStretch(0, 3)
            row.setStretch(1, 2)
        self.setLayout(
            create_column(
                self.next_trial_label,
                self.reason_label,
                title_row,
                input_row,
                details_row,
                create_row(self.success_button, self.failure_button, self.failed_run_button),
                extra_controls,
            )
        )
        model.changed.connect(self._refresh)
        for dialog_parent in (shortcut_parent, model.parent()):
            if dialog_parent:
                dialog_parent.installEventFilter(self)
        self._refresh(True)

    def _create_fields(self, has_item_set: bool) -> None:
        tooltip = "Type a reward, or a tally such as “14 of 20”, and press Enter."
        self.reward_edit = create_line_edit("Reward or tally", "", tooltip, "0.8, or 14 of 20")
        tooltip = "The question or task that was tried. It counts once for an arm."
        self.item_edit = create_line_edit("Item", "", tooltip, "Item (optional)")
        tooltip = "What this trial cost. Without it, the arm’s cost is charged."
        self.cost_edit = create_line_edit("Cost of the trial", "", tooltip, "Cost (optional)")
        if has_item_set:
            self.item_edit.setPlaceholderText("Item")
            self.reward_edit.setPlaceholderText("Reward")
            self.reward_edit.setToolTip(format_tooltip("Type a reward, and press Enter."))
        self._fields = self.reward_edit, self.item_edit, self.cost_edit
        for field in self._fields:
            field.returnPressed.connect(self._record_entered_reward)

    def _create_outcome_button(
        self, text: str, tooltip: str, key: str, reward: float | None, shortcut_parent: QWidget
    ) -> QPushButton:
        push_button = QPushButton(text)
        push_button.setToolTip(format_tooltip(f"{tooltip} Key: {key}"))
        push_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        push_button.clicked.connect(
            lambda: self._submit_change(
                lambda trial: create_outcome_change(trial._replace(reward=reward)),
                self._fields[1:],
            )
        )
        # Without auto-repeat, a key that is held down records one trial.
        action = QAction(text, shortcut_parent, shortcut=QKeySequence(key), autoRepeat=False)
        action.triggered.connect(push_button.click)
        shortcut_parent.addAction(action)
        self._key_actions.append(action)
        return push_button

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Add S, F and X to each modal progress dialog, which would otherwise discard them."""
        if isinstance(event, QChildEvent) and event.polished() and self.isVisible():
            dialog = event.child()
            direct = Qt.FindChildOption.FindDirectChildrenOnly
            if isinstance(dialog, QDialog) and dialog.findChild(QProgressBar, options=direct):
                dialog.addActions(self._key_actions)
        return False

    def _on_arm_selected(self, name: str) -> None:
        self._follows_recommendation = name in self._model.view_data.upcoming_trials.names[:1]
        self._show_next_item()
        self._update_cost_placeholder()

    def _update_cost_placeholder(self) -> None:
        """Do not call the cost optional for an arm with no cost to charge instead."""
        arms, name = self._model.summary.arms, self.arm_combo.value
        is_unknown = any(arm.name == name and math.isnan(arm.cost) for arm in arms)
        self.cost_edit.setPlaceholderText("Cost" if is_unknown else "Cost (optional)")

    def _abbreviate_arm_name(self, name: str, max_length: int) -> str:
        names = tuple(arm.name for arm in self._model.summary.arms)
        return abbreviate_names(names, max_length)[names.index(name)]

    def _show_next_item(self) -> None:
        """Fill in the selected arm's next item of the item set, unless the user has typed one."""
        summary, name = self._model.summary, self.arm_combo.value
        if summary.has_item_set and not (self.item_edit.isModified() and self.item_edit.text()):
            next_items = (arm.next_item for arm in summary.arms if arm.name == name)
            self.item_edit.setText(next(next_items, None) or "")

    def get_item(self) -> str | None:
        text = self.item_edit.text()
        return (text.strip() if self.item_edit.isModified() else text) or None

    def _parse_trial(self) -> Outcome:
        """Return the entered arm, item and cost, with no reward yet."""
        cost_text = self.cost_edit.text().strip()
        with add_error_context("Cost"):
            cost = parse_number(cost_text) if cost_text else None
        return Outcome(self.arm_combo.value, None, item=self.get_item(), cost=cost)

    def _record_entered_reward(self) -> None:
        if text := self.reward_edit.text().strip():
            self._submit_change(lambda trial: parse_outcome_change(trial, text), self._fields)

    def _submit_change(
        self, create_change: Callable[[Outcome], Change], used_fields: Sequence[QLineEdit]
    ) -> None:
        """Queue the change for the entered trial, and clear what the user typed for it."""
        try:
            change = create_change(self._parse_trial())
        except InputError as error:
            self._model.message_posted.emit(str(error), True)
            return
        texts = {field: field.text() for field in used_fields if field.text()}
        # An item of the item set stays until the next is shown, so no quick key press lacks one.
        if self._model.summary.has_item_set:
            self.item_edit.setModified(False)
            texts.pop(self.item_edit, None)

        def restore_texts(error: InputError) -> bool:
            """Put rejected values back for correction, unless the user has moved on."""
            queue = self._model.queue
            is_typing = any(field.text() for field in texts)
            if not texts or is_typing or queue.changes or queue.is_flushing or not self.isVisible():
                return False
            for field, text in texts.items():
                field.setText(text)
            self._model.message_posted.emit(f"Not recorded: {change.description}. {error}", True)
            return True

        change.handle_error = restore_texts
        for field in texts:
            field.clear()
        self._model.queue.submit(change)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide_texts()

    def _elide_texts(self) -> None:
        """Elide the heading and the reason to their labels, which are fixed so no button moves."""
        self.next_trial_label.setText(
            self.next_trial_label.fontMetrics().elidedText(
                self._heading_text, Qt.TextElideMode.ElideRight, self.width()
            )
        )
        font_metrics, text_rect = self.reason_label.fontMetrics(), self.reason_label.contentsRect()
        text, wrap_flag = self._reason_text, Qt.TextFlag.TextWordWrap.value
        while (
            " " in text
            and font_metrics.boundingRect(text_rect, wrap_flag, text).height() > text_rect.height()
        ):
            text = text.rsplit(maxsplit=1)[0] + "…"
        self.reason_label.setText(text)

    def _describe_next_trial(self) -> tuple[str, str]:
        """Return the heading, and the reason with the composition of the next batch."""
        summary, trials = self._model.summary, self._model.view_data.upcoming_trials
        if summary.verdict.status != "open" and summary.criteria.goal == "find":
            return "No more trials needed", trials.reason
        if not trials:
            heading = "Waiting for pending trials" if summary.pending_count else "No trial is left"
            return heading, trials.reason
        subject = self._abbreviate_arm_name(trials.names[0], 34)
        if trials.items or summary.item_count:
            item = (
                f"item {elide_middle(str(trials.items[0]), 12)}" if trials.items else "a new item"
            )
            subject = f"{self._abbreviate_arm_name(trials.names[0], 18)} on {item}"
        counts = list(Counter(trials.names).items())
        count_texts = [
            f"{count} × {self._abbreviate_arm_name(name, 24)}"
            for name, count in counts[:_MAX_LISTED_ARMS]
        ]
        if counts[_MAX_LISTED_ARMS:]:
            count_texts.append("…")
        batch_text = f"The next {len(trials)} at once: {', '.join(count_texts)}"
        return f"Try next: {subject}", f"{trials.reason}\n{batch_text}"

    def _refresh(self, is_local_change: bool) -> None:
        self._heading_text, self._reason_text = self._describe_next_trial()
        self.reason_label.setToolTip(format_tooltip(self._reason_text))
        self._elide_texts()
        names = {arm.name: arm.name for arm in self._model.summary.active_arms}
        name = self.arm_combo.value
        # Another process's change must not switch the trial while the user runs it.
        if is_local_change and self._follows_recommendation:
            name = next(iter(self._model.view_data.upcoming_trials), name)
        else:
            names[name] = name
        self.arm_combo.set_options(names, name)
        self._update_cost_placeholder()
        if is_local_change:
            self._show_next_item()
