"""The editor of label overrides for an exported figure or table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLineEdit, QScrollArea

from csb_engine.reporting.text.labels import LabelOverrides, apply_label_overrides
from csb_gui.widgets.controls import create_column, wrap_layout
from csb_gui.widgets.labels import format_tooltip

_MAX_FIELDS = 60


class LabelEditor(QScrollArea):
    """A text field for each label. Clearing a field removes its override."""

    def __init__(self, labels: LabelOverrides, on_changed: Callable[[], object]) -> None:
        super().__init__()
        self.labels, self._on_changed = dict(labels), on_changed
        self.fields: dict[str, QLineEdit] = {}
        self.setAccessibleName("Labels")
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumWidth(260)

    def set_original_labels(self, texts: Sequence[str]) -> None:
        if list(self.fields) == list(texts := texts[:_MAX_FIELDS]):
            return
        self.fields = {text: QLineEdit(apply_label_overrides(text, self.labels)) for text in texts}
        for text, field in self.fields.items():
            field.setPlaceholderText(text)
            field.setAccessibleName(f"Label for {text}")
            field.setToolTip(format_tooltip(f"Replacement text for “{text}”."))
            field.setCursorPosition(0)
            field.textEdited.connect(partial(self._rename_label, text))
        self.setWidget(wrap_layout(create_column(*self.fields.values(), None, spacing=2)))

    def _rename_label(self, original_label: str, new_label: str) -> None:
        if new_label.strip() in ("", original_label):
            self.labels.pop(original_label, None)
        else:
            self.labels[original_label] = new_label.strip()
        # An override of “UCB” also applies within “UCB, 2 arms”, so update the other fields.
        for text, field in self.fields.items():
            if text != original_label:
                field.setText(apply_label_overrides(text, self.labels))
                field.setCursorPosition(0)
        self._on_changed()
