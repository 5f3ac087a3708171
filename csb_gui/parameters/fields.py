"""A text field that is bound to one value of the experiment."""

from __future__ import annotations

from collections.abc import Callable

from csb_engine.model.experiment import Experiment
from csb_gui.document.document import ExperimentDocument
from csb_gui.widgets.value_edit import ValueEdit


class ExperimentFieldEdit(ValueEdit):
    """An editor that also shows each plan error whose ``field`` equals ``field_key``."""

    def __init__(
        self,
        document: ExperimentDocument,
        field_key: str,
        accessible_name: str,
        help_text: str,
        format_value: Callable[[Experiment], str],
        update_experiment: Callable[[Experiment, str], Experiment],
        width_chars: int = 6,
    ) -> None:
        def apply_text(text: str, merge_key: object) -> None:
            document.apply_edit(
                f"change of {accessible_name.lower()}",
                update_experiment(document.experiment, text),
                merge_key,
            )

        super().__init__(accessible_name, help_text, apply_text, width_chars)
        self._document, self._field_key, self._format_value = document, field_key, format_value
        self.error_changed.connect(self._report_input_error)
        self.input_rejected.connect(document.revert_edit)
        document.opened.connect(self.revert_text)

    def _report_input_error(self, message: str) -> None:
        self._document.set_input_error(
            self._field_key, message and f"{self.accessibleName()}: {message}"
        )

    def refresh(self) -> None:
        error = self._document.plan_error
        self.set_stored_text(self._format_value(self._document.experiment))
        self.set_conflict_message(str(error) if error and error.field == self._field_key else "")

    def update_availability(self, help_text: str, disabled_reason: str) -> None:
        """Disable the field if ``disabled_reason`` is not empty, and show it as the tooltip."""
        if disabled_reason and self.error_message:
            self.revert_text()
        self.help_text = disabled_reason or help_text
        self.setEnabled(not disabled_reason)
