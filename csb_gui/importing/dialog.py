"""Show a proposed import, and let the user change and accept it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from csb_engine.importing.results import ArmImport, ImportProposal, OpenChoice, Question
from csb_engine.importing.sources import (
    TABLE_SUFFIXES,
    ArmSource,
    SingleSource,
    list_sources,
    propose_import,
)
from csb_engine.importing.spec import ImportOptions, ImportSpec, merge_options
from csb_engine.reporting.tables.experiment_tables import build_import_table
from csb_engine.reporting.tables.text_table import TextTable
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count
from csb_gui.desktop import dialogs
from csb_gui.desktop.tasks import (
    BackgroundTaskRunner,
    TaskCancelledError,
    run_with_progress,
    try_run_with_progress,
)
from csb_gui.importing.choice_widgets import OpenChoicesPanel, OutcomeRewardsEditor
from csb_gui.importing.options_panel import ImportOptionsPanel
from csb_gui.importing.role_table import RoleTable, reassign_column
from csb_gui.widgets.controls import create_button, create_column, create_dialog_buttons, create_row
from csb_gui.widgets.labels import create_label, format_tooltip, set_style_role
from csb_gui.widgets.table import TextTableView

ResultT = TypeVar("ResultT")

TABLE_FILE_FILTER = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
_SPEC_FILE_FILTER = "Import specifications (*.toml)"
_MAX_MESSAGE_LENGTH = 600


class ImportDialog(QDialog):
    """Read ``source`` in the background, with ``base_options`` and the user's changes.

    ``describe_result`` gives the table and the notes to show for a result. After the dialog is
    accepted, ``import_result`` is that result, and ``options`` are the user's changes.
    """

    def __init__(
        self,
        parent: QWidget,
        source: ArmSource,
        base_options: ImportOptions,
        describe_result: Callable[[ArmImport], tuple[TextTable, list[str]]] | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import Arms" if describe_result else "Confirm Import")
        self.resize(900, 640)
        self._sources, self._base_options = list_sources(source), base_options
        self._describe_result = describe_result or (
            lambda r: (build_import_table(r), list(r.notes))
        )
        self._answers: list[tuple[OpenChoice, int]] = []
        self._edits: dict[str, Any] = {}
        self._state_before_role_edit: tuple[str, ImportSpec, ImportOptions] | None = None
        self._spec, self._read_token, self._progress = ImportSpec(), object(), 0.0
        self.import_result: ArmImport | None = None
        self._task_runner = BackgroundTaskRunner(self)
        self._can_add_files = describe_result is not None and isinstance(self._sources[0], Path)
        self._create_widgets()
        self.setFocus()  # Otherwise Cancel has the focus while the source is read.
        self._progress_timer = QTimer(self, interval=50)
        self._progress_timer.timeout.connect(
            lambda: self._progress_bar.setValue(int(1000 * self._progress))
        )
        self._start_read()

    def _create_widgets(self) -> None:
        self.role_table = RoleTable(self._assign_role)
        self.options_panel = ImportOptionsPanel(
            self._set_option, self._on_field_error_changed, self._base_options
        )
        self.choices_panel = OpenChoicesPanel(self._answer_choice)
        self.rewards_editor = OutcomeRewardsEditor(self._set_outcome, self._on_field_error_changed)
        self.arms_view = TextTableView("Arms to import")
        self._title_label = create_label(role="heading", word_wrap=True)
        self._heading_label, self.message_label = (
            create_label(role="heading"),
            create_label(word_wrap=True),
        )
        self._progress_bar = QProgressBar(maximum=1000, textVisible=False)
        self.add_button = create_button(
            "Add File…", "Read another file as more rows.", self._add_file
        )
        self.load_button = create_button(
            "Load Specification…", "Read with a saved one.", self._load_spec
        )
        self.save_button = create_button(
            "Save Specification…", "For --spec and scripts.", self._save_spec
        )
        button_box, self.accept_button = create_dialog_buttons(self, "Import")
        layout = create_column(
            self._title_label,
            self.role_table,
            self.options_panel,
            self.choices_panel,
            self.rewards_editor,
            self._heading_label,
            self.arms_view,
            self.message_label,
            None,
            create_row(
                self.add_button, self.load_button, self.save_button, self._progress_bar, button_box
            ),
            spacing=8,
        )
        layout.setStretchFactor(self.arms_view, 1000)
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        self.role_table.hide()
        self.add_button.hide()

    @property
    def options(self) -> dict[str, Any]:
        answers = (choice.options[index] for choice, index in self._answers)
        return reduce(merge_options, [*answers, self._edits], {})

    @property
    def sources(self) -> tuple[SingleSource, ...]:
        return tuple(self._sources)

    @property
    def source_name(self) -> str:
        first = self._sources[0]
        name = first.name if isinstance(first, Path) else "the clipboard"
        return name if len(self._sources) == 1 else format_count(len(self._sources), "file")

    def _start_read(self) -> None:
        self._reset_result("Reading…", "note")
        self._state_before_role_edit = None
        self._title_label.setText(f"Arms from {self.source_name}")
        self._progress_timer.start()
        read_token, sources = self._read_token, list(self._sources)
        options = merge_options(self._base_options, self.options)

        def report_progress(progress: float) -> None:
            if read_token is not self._read_token:
                raise TaskCancelledError
            self._progress = progress

        def read_source() -> ImportProposal | Exception:
            try:
                return propose_import(sources, progress=report_progress, **options)
            except (InputError, TaskCancelledError) as error:
                return error

        self._task_runner.submit(read_source, self._show_proposal)

    def _reset_result(self, message: str, style_role: str) -> None:
        self.import_result, self._read_token, self._progress = None, object(), 0.0
        self._task_runner.cancel()
        self.accept_button.setEnabled(False)
        self.save_button.setEnabled(False)
        self._set_message(message, style_role)

    def _set_message(self, text: str, style_role: str) -> None:
        is_long = len(text) > _MAX_MESSAGE_LENGTH
        self.message_label.setText(text[:_MAX_MESSAGE_LENGTH] + "…" * is_long)
        self.message_label.setToolTip(format_tooltip(text) if is_long else "")
        set_style_role(self.message_label, style_role)
        self._progress_bar.setVisible(style_role == "note")
        if style_role != "note":
            self._progress_timer.stop()

    def _show_error(self, message: str) -> None:
        self._heading_label.setText("Not ready to import")
        self.arms_view.hide()
        self._reset_result(message, "error")

    def _show_proposal(self, proposal: ImportProposal | Exception) -> None:
        if isinstance(proposal, Exception):
            return self._show_error(str(proposal))
        self._spec = spec = proposal.spec
        for widget in (self.role_table, self.options_panel, self.load_button, self.save_button):
            widget.setVisible(bool(spec.headers))
        self.add_button.setVisible(self._can_add_files and bool(spec.headers))
        self.role_table.set_proposal(proposal)
        self.options_panel.set_spec(spec, self.options)
        answered = {choice.question for choice, _ in self._answers}
        open_choices = [(c, 0) for c in proposal.open_choices if c.question not in answered]
        self.choices_panel.set_choices([*self._answers, *open_choices])
        self.rewards_editor.set_rewards(spec.outcomes if spec.columns.get("reward") else {})
        if not (result := proposal.result):
            return self._show_error(str(proposal.error))
        table, notes = self._describe_result(result)
        self._heading_label.setText(result.annotate_title(format_count(len(table.rows), "arm")))
        self.arms_view.set_table(table)
        self.arms_view.show()
        self._set_message(" ".join(notes), "")
        self.import_result = result
        self.accept_button.setText("Accept and Import" if open_choices else "Import")
        self.accept_button.setEnabled(True)
        self.save_button.setEnabled(True)
        return None

    def _answer_choice(self, choice: OpenChoice, option_index: int) -> None:
        """Apply an option. Later answers may depend on an earlier one, so they are dropped."""
        choices = [answered for answered, _ in self._answers]
        kept_count = choices.index(choice) if choice in choices else len(choices)
        self._answers[kept_count:] = [(choice, option_index)]
        for key in choice.options[option_index].keys() - {"columns"}:
            self._edits.pop(key, None)
        self._start_read()

    def _keep_answers_as_edits(self, key: str) -> None:
        """Replace the answers that set ``key`` by edits, which the user is about to change."""
        replaced = [c.options[index] for c, index in self._answers if key in c.options[index]]
        self._answers = [(c, index) for c, index in self._answers if key not in c.options[index]]
        self._edits = reduce(merge_options, [*replaced, self._edits], {})

    def _assign_role(self, header: str, role: str) -> None:
        """Assign ``role``. Stepping on to another restores the roles that it had displaced."""
        self._keep_answers_as_edits("columns")
        state = self._state_before_role_edit
        if not state or state[0] != header:
            state = header, self._spec, self._edits.get("columns", {})
        self._edits["columns"] = reassign_column(state[1], state[2], header, role)
        self._start_read()
        self._state_before_role_edit = state

    def _set_option(self, key: str, value: Any) -> None:
        self._keep_answers_as_edits(key)
        if key in ("wide", "transpose", "header_row"):  # These change what the columns are.
            self._answers = [(c, i) for c, i in self._answers if "columns" not in c.options[i]]
            self._edits.pop("columns", None)
        self._edits[key] = value
        self._start_read()

    def _set_outcome(self, word: str, reward: float) -> None:
        self._set_option("outcomes", self._spec.outcomes | {word: reward})

    def _on_field_error_changed(self, message: str) -> None:
        if message:
            self._show_error(message)
        else:
            self._start_read()

    def _add_file(self) -> None:
        if path := dialogs.choose_file_to_open(self, "Add a File", TABLE_FILE_FILTER):
            self._sources.append(path)
            self._start_read()

    def _load_spec(self) -> None:
        if path := dialogs.choose_file_to_open(self, "Load a Specification", _SPEC_FILE_FILTER):
            self._answers, self._edits = [], {"spec": path}
            self._start_read()

    def _save_spec(self) -> None:
        if path := dialogs.choose_file_to_save(
            self, "Save the Specification", "import.toml", _SPEC_FILE_FILTER
        ):
            spec = self._spec
            try_run_with_progress(self, "Saving…", lambda _: spec.save(path))

    def done(self, result: int) -> None:
        self._read_token = object()
        self._progress_timer.stop()
        self._task_runner.close()
        super().done(result)


def read_with_prompts(
    parent: QWidget, read_source: Callable[..., ResultT], options: dict[str, Any]
) -> ResultT:
    """Call ``read_source`` with a progress callback and ``options``, showing the dialog if needed.

    The user's answers are added to ``options``. Raises ``TaskCancelledError`` on Cancel.
    """
    try:
        return run_with_progress(
            parent, "Reading…", partial(read_source, **options), cancellable=True
        )
    except Question as question:
        dialog = ImportDialog(parent, question.source, question.options)
    is_accepted = dialog.exec()
    dialog.deleteLater()
    if not is_accepted:
        raise TaskCancelledError
    options.update(merge_options(options, dialog.options), accept=True)
    return run_with_progress(parent, "Reading…", partial(read_source, **options), cancellable=True)
