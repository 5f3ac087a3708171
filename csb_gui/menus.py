"""The menu bar. It receives the components whose commands it lists, not the main window."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup, QKeySequence, QUndoStack
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from csb_engine.model.preset_catalogue import PRESETS, read_preset_title
from csb_gui.desktop import preferences
from csb_gui.desktop.theme import TEXT_SIZE_LABELS, THEME_LABELS, ThemeManager
from csb_gui.document.document import ExperimentDocument
from csb_gui.exporting.commands import ExportCommands
from csb_gui.importing.commands import ImportCommands
from csb_gui.policies.commands import PolicyCommands
from csb_gui.results.results_view import ResultsView
from csb_gui.running.run_toolbar import RunToolBar
from csb_gui.sessions import trash
from csb_gui.sessions.commands import SessionCommands
from csb_gui.start.navigator import StartNavigator
from csb_gui.widgets.controls import add_menu_action
from csb_gui.widgets.labels import escape_menu_text

_StandardKey = QKeySequence.StandardKey


class MainMenus:
    def __init__(self, menu_bar: QMenuBar, arms_menu: QMenu) -> None:
        self.file_menu = menu_bar.addMenu("&File")
        self.edit_menu = menu_bar.addMenu("&Edit")
        self.arms_menu = arms_menu
        menu_bar.addMenu(arms_menu)
        self.run_menu, self.view_menu, self.help_menu = map(
            menu_bar.addMenu, ("&Run", "&View", "&Help")
        )
        self.export_menu = QMenu("&Export", menu_bar)

    def add_session_actions(
        self,
        session_commands: SessionCommands,
        choose_and_open: Callable[[], None],
        open_file: Callable[[Path], None],
        intercept_save: Callable[[], bool],
    ) -> None:
        add_menu_action(self.file_menu, "&New", session_commands.new_session, _StandardKey.New)
        add_menu_action(self.file_menu, "&Open…", choose_and_open, _StandardKey.Open)
        self.recent_menu = self.file_menu.addMenu("Open &Recent")
        self.recent_menu.aboutToShow.connect(lambda: self._populate_recent_menu(open_file))
        self.presets_menu = self.file_menu.addMenu("Open &Preset")
        for name in PRESETS:
            add_menu_action(
                self.presets_menu,
                escape_menu_text(read_preset_title(name)),
                partial(session_commands.open_session, name),
            )
        self.trash_menu = self.file_menu.addMenu("Restore &Discarded Work")
        self.trash_menu.aboutToShow.connect(lambda: self._populate_trash_menu(session_commands))
        self.file_menu.addSeparator()
        add_menu_action(
            self.file_menu,
            "&Save",
            lambda: intercept_save() or session_commands.save_session(),
            _StandardKey.Save,
        )
        add_menu_action(
            self.file_menu,
            "Save &As…",
            lambda: intercept_save() or session_commands.save_session_as(),
            "Ctrl+Shift+S",
        )
        self.file_menu.addSeparator()

    def _populate_recent_menu(self, open_file: Callable[[Path], None]) -> None:
        self.recent_menu.clear()
        for path in map(Path, preferences.load_preferences().recent_files):
            text = escape_menu_text(f"{path.name}  ({path.parent})")
            add_menu_action(self.recent_menu, text, partial(open_file, path))
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No recent files").setEnabled(False)

    def _populate_trash_menu(self, session_commands: SessionCommands) -> None:
        self.trash_menu.clear()
        for path, timestamp in trash.purge_and_list_files():
            text = escape_menu_text(
                f"{trash.get_session_name(path)}  ({trash.format_timestamp(timestamp)})"
            )
            add_menu_action(
                self.trash_menu, text, partial(session_commands.restore_from_trash, path)
            )
        if self.trash_menu.isEmpty():
            self.trash_menu.addAction("Nothing was discarded in the last week").setEnabled(False)

    def add_undo_actions(self, undo_stack: QUndoStack) -> None:
        undo_action = undo_stack.createUndoAction(self.edit_menu, "&Undo")
        redo_action = undo_stack.createRedoAction(self.edit_menu, "&Redo")
        undo_action.setShortcuts(_StandardKey.Undo)
        redo_action.setShortcuts(
            list(
                dict.fromkeys(
                    [*QKeySequence.keyBindings(_StandardKey.Redo), QKeySequence("Ctrl+Y")]
                )
            )
        )
        self.edit_menu.addActions([undo_action, redo_action])
        self.edit_menu.addSeparator()

    def add_import_actions(self, import_commands: ImportCommands, import_action: QAction) -> None:
        self.file_menu.addAction(import_action)
        add_menu_action(
            self.edit_menu,
            "&Paste a Table of Arms…",
            import_commands.import_clipboard,
            "Ctrl+Shift+V",
        )
        add_menu_action(
            self.arms_menu,
            "Import a MovieLens F&older…",
            import_commands.choose_and_import_directory,
        )
        add_menu_action(self.arms_menu, "Load Cost&s Only…", import_commands.choose_and_load_costs)

    def add_policy_actions(self, policy_commands: PolicyCommands) -> None:
        add_menu_action(self.file_menu, "Ne&w Policy…", policy_commands.new_policy)
        add_menu_action(
            self.file_menu, "&Load Policy…", policy_commands.choose_and_load, "Ctrl+Shift+O"
        )

    def add_export_actions(
        self,
        export_commands: ExportCommands,
        document: ExperimentDocument,
        results_view: ResultsView,
    ) -> None:
        add_action = partial(add_menu_action, self.export_menu)
        result_actions = [
            add_action("Export &CSV Files…", export_commands.export_csv_files, "Ctrl+E"),
            add_action(
                "Export &Figures…",
                lambda: export_commands.export_figure(results_view.current_charts),
                "Ctrl+Shift+E",
            ),
            add_action("Export &Table…", export_commands.export_table, "Ctrl+Shift+T"),
            add_action("Export &Report…", export_commands.export_report, "Ctrl+Shift+H"),
            add_action(
                "Cop&y Figures",
                lambda: export_commands.copy_figure(results_view.current_charts),
                "Ctrl+Shift+C",
            ),
        ]
        self.export_menu.addSeparator()
        self.export_menu.addAction(
            add_menu_action(self.arms_menu, "&Export Arms…", export_commands.export_arms)
        )
        self.file_menu.addMenu(self.export_menu)
        self.file_menu.addSeparator()

        def update_action_states() -> None:
            for action in result_actions:
                action.setEnabled(bool(document.results and document.results.point_count))

        document.results_changed.connect(update_action_states)
        update_action_states()

    def add_playback_actions(self, run_toolbar: RunToolBar, step_actions: list[QAction]) -> None:
        for group in (
            [run_toolbar.run_action, run_toolbar.pause_action, run_toolbar.stop_action],
            step_actions,
            [run_toolbar.auto_run_action, run_toolbar.pin_action],
        ):
            self.run_menu.addActions(group)
            self.run_menu.addSeparator()

    def add_view_actions(
        self, results_view: ResultsView, show_page: Callable[[str], None], side_panel: QWidget
    ) -> None:
        add_action = partial(add_menu_action, self.view_menu)
        for page_number, (name, text) in enumerate(results_view.menu_texts.items(), 1):
            add_action(text, partial(show_page, name), f"Ctrl+{page_number}")
        self.view_menu.addSeparator()
        add_action("Zoom &In", lambda: results_view.current_page.zoom_by(2), "Ctrl++", "Ctrl+=")
        add_action("Zoom O&ut", lambda: results_view.current_page.zoom_by(0.5), "Ctrl+-")
        add_action("&Reset Zoom", lambda: results_view.current_page.reset_zoom(), "Ctrl+0")
        self.view_menu.addSeparator()
        side_panel_action: QAction = add_action(
            "&Arms and Parameters",
            lambda: side_panel.setVisible(side_panel_action.isChecked()),
            "Ctrl+B",
        )
        side_panel_action.setCheckable(True)
        side_panel_action.setChecked(True)

    def add_theme_actions(self, theme: ThemeManager) -> None:
        theme_menu, group = self.view_menu.addMenu("&Theme"), QActionGroup(self.view_menu)
        for theme_name, text in THEME_LABELS.items():
            action = group.addAction(
                add_menu_action(theme_menu, text, partial(theme.set_theme, theme_name))
            )
            action.setCheckable(True)
            action.setChecked(theme_name == theme.theme_name)

    def add_text_size_actions(self, theme: ThemeManager) -> None:
        size_menu, group = self.view_menu.addMenu("Te&xt Size"), QActionGroup(self.view_menu)
        for percent, name in TEXT_SIZE_LABELS.items():
            action = add_menu_action(
                size_menu, f"{name} ({percent}%)", partial(theme.set_text_size, percent)
            )
            group.addAction(action).setCheckable(True)
            action.setChecked(percent == theme.text_size_percent)

    def add_teaching_actions(self, navigator: StartNavigator, present_action: QAction) -> None:
        self.view_menu.addSeparator()
        add_menu_action(self.view_menu, "&Start Page", navigator.show_start_page, "Alt+Home")
        add_menu_action(self.view_menu, "Play It &Yourself", navigator.show_game)
        add_menu_action(self.view_menu, "Ten-Minute L&esson", navigator.show_lesson)
        self.view_menu.addAction(present_action)

    def add_help_actions(self, show_help: Callable[[str], None]) -> None:
        add_menu_action(self.help_menu, "&Introduction", partial(show_help, "introduction"), "F1")
        add_menu_action(self.help_menu, "&Shortcuts", partial(show_help, "shortcuts"))
        add_menu_action(self.help_menu, "&About", partial(show_help, "about"))
