"""The main window: its layout and the signal connections between its components."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLineEdit,
    QListWidget,
    QMainWindow,
    QMenu,
    QSlider,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QTableWidget,
    QWidget,
)

from csb_engine.decisions.storage import file_log
from csb_engine.importing.sources import TABLE_SUFFIXES, is_table_path
from csb_engine.model.experiment import Experiment
from csb_engine.model.preset_catalogue import DEFAULT_PRESET, PRESETS
from csb_engine.persistence.preset_loader import load_preset
from csb_engine.persistence.session import SESSION_SUFFIX, Session
from csb_engine.utils.version import PRODUCT_NAME
from csb_gui.arms.panel import ArmsPanel
from csb_gui.decide.commands import DecisionCommands
from csb_gui.decide.replay_dialog import ReplayDialog
from csb_gui.decide.view import DecisionView
from csb_gui.desktop import dialogs, preferences
from csb_gui.desktop.theme import ThemeManager
from csb_gui.document.document import DocumentOrigin, ExperimentDocument
from csb_gui.exporting.commands import ExportCommands
from csb_gui.frontier.commands import FrontierCommands
from csb_gui.frontier.view import FrontierView
from csb_gui.help.help_window import HelpWindow
from csb_gui.importing.commands import ImportCommands
from csb_gui.menus import MainMenus
from csb_gui.parameters.panel import ParametersPanel
from csb_gui.policies.commands import PolicyCommands
from csb_gui.present.controller import PresentationController
from csb_gui.results.results_view import ResultsView
from csb_gui.running.playback import PlaybackController
from csb_gui.running.run_toolbar import RunToolBar
from csb_gui.running.warmup import EngineWarmup
from csb_gui.sessions.commands import SessionCommands
from csb_gui.start.navigator import StartNavigator
from csb_gui.start.page import StartPage
from csb_gui.widgets.controls import add_menu_action, create_button, create_column, wrap_layout
from csb_gui.widgets.labels import watch_font
from csb_gui.widgets.shortcut_filter import ShortcutOverrideFilter

_SIDE_PANEL_WIDTH_PX, _MAX_SIDE_PANEL_FRACTION = 460, 0.41
_WINDOW_FRAME_SIZE = QSize(4, 32)  # allowance for the border and the title bar


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.theme = ThemeManager(self)
        self.document = document = ExperimentDocument(self, load_preset(DEFAULT_PRESET))
        self.playback = PlaybackController(document)
        self.warmup = EngineWarmup(document)
        self.session_commands = SessionCommands(self, document, self.playback)
        self.import_commands = ImportCommands(self, document)
        self.export_commands = ExportCommands(self, document)
        self.decision_commands = DecisionCommands(self, document, self.theme)
        self.frontier_commands = FrontierCommands(self, document, self.import_commands, self.theme)
        self.policy_commands = PolicyCommands(self, document)
        self.openers_by_suffix: dict[str, Callable[[Path], None]] = {
            SESSION_SUFFIX: self.session_commands.open_session,
            ".toml": self.session_commands.open_session,
            ".py": self.policy_commands.confirm_and_load,
            file_log.SUFFIX: self.decision_commands.open_decision,
        }
        self._shortcut_filter = ShortcutOverrideFilter(self)
        self.run_toolbar = RunToolBar(document, self.playback)
        self.arms_panel = ArmsPanel(document, self.theme)
        self.parameters_panel = ParametersPanel(document)
        self.results_view = ResultsView(document, self.playback, self.theme)
        self.side_panel = wrap_layout(
            create_column(self.arms_panel, self.parameters_panel, spacing=6)
        )
        self.menus = MainMenus(self.menuBar(), self.arms_panel.menu)
        self.help_window: HelpWindow | None = None
        self._is_frontier_from_start_page = False
        self.mode_stack = QStackedWidget()
        self.presentation = PresentationController(
            self,
            self.mode_stack,
            self.results_view,
            self.playback,
            self.run_toolbar.speed_slider,
            self.theme,
        )
        self.navigator = StartNavigator(
            self.theme,
            self.playback,
            show_mode=self.show_mode,
            show_laboratory=self.show_laboratory,
            open_source=self.open_file,
            new_session=self.session_commands.new_session,
            import_arms=self.import_commands.choose_and_import_file,
            new_decision=self.decision_commands.new_decision,
            open_example_frontier=self.frontier_commands.open_example,
        )
        self._populate_menus()
        self._build_layout()
        self._connect_signals()
        self._update_title()

    def _populate_menus(self) -> None:
        menus = self.menus
        menus.add_session_actions(
            self.session_commands,
            self.choose_and_open,
            self.open_file,
            lambda: self.decision_commands.handle_save() or self.frontier_commands.handle_save(),
        )
        menus.add_undo_actions(self.document.undo_stack)
        menus.add_import_actions(self.import_commands, self.arms_panel.import_action)
        menus.add_policy_actions(self.policy_commands)
        menus.add_export_actions(self.export_commands, self.document, self.results_view)
        menus.add_playback_actions(self.run_toolbar, self.results_view.scrubber.step_actions)
        menus.add_view_actions(self.results_view, self.show_page, self.side_panel)
        self.menuBar().insertMenu(menus.view_menu.menuAction(), self.decision_commands.menu)
        self.menuBar().insertMenu(menus.view_menu.menuAction(), self.frontier_commands.menu)
        menus.add_theme_actions(self.theme)
        menus.add_text_size_actions(self.theme)
        menus.add_teaching_actions(self.navigator, self.presentation.toggle_action)
        menus.add_help_actions(self.show_help)
        add_menu_action(menus.file_menu, "&Quit", self.close, "Ctrl+Q")

    def _build_layout(self) -> None:
        self.addToolBar(self.run_toolbar)
        self.run_toolbar.content_layout.addWidget(
            create_button(
                "Export", "CSV files, figures and the report.", self.menus.export_menu, "export"
            )
        )
        self.laboratory_splitter = splitter = QSplitter(childrenCollapsible=False, handleWidth=8)
        # Containers are nested first, since each change of parent restyles every descendant.
        self.setCentralWidget(self.mode_stack)
        self.mode_stack.addWidget(splitter)
        splitter.addWidget(self.side_panel)
        splitter.addWidget(self.results_view)
        splitter.setStretchFactor(1, 1)
        splitter.setContentsMargins(8, 4, 8, 6)
        self.resize(
            (self.screen().availableSize() - _WINDOW_FRAME_SIZE).boundedTo(QSize(1480, 920))
        )
        watch_font(splitter, self._update_splitter_sizes)
        restore_functions = self.restoreGeometry, splitter.restoreState
        for restore, saved_state in zip(
            restore_functions, preferences.load_preferences().window_layout, strict=False
        ):
            restore(QByteArray.fromBase64(saved_state.encode(errors="replace")))
        self.setAcceptDrops(True)
        self.results_view.setFocus()

    def _update_splitter_sizes(self) -> None:
        side_width = round(_SIDE_PANEL_WIDTH_PX * self.theme.text_size_percent / 100)
        side_width = max(
            _SIDE_PANEL_WIDTH_PX, min(side_width, round(_MAX_SIDE_PANEL_FRACTION * self.width()))
        )
        self.laboratory_splitter.setSizes([side_width, self.width() - side_width])

    def _connect_signals(self) -> None:
        self.document.content_changed.connect(self._update_title)
        self.document.experiment_changed.connect(self.show_laboratory)
        self.warmup.status_changed.connect(self.results_view.message_bar.set_status_text)
        self.arms_panel.import_action.triggered.connect(self.import_commands.choose_and_import_file)
        self.arms_panel.arm_table.table_pasted.connect(self.import_commands.import_text)
        self.run_toolbar.run_action.triggered.connect(lambda: self.results_view.setFocus())
        for page in self.results_view.pages.values():
            for card in page.cards:
                card.export_requested.connect(self.export_commands.export_figure)
                card.copy_requested.connect(self.export_commands.copy_figure)
        self.decision_commands.view_created.connect(self._connect_view_cards)
        self.decision_commands.show_requested.connect(self.show_mode)
        self.decision_commands.exit_requested.connect(self.show_laboratory)
        self.decision_commands.simulation_requested.connect(self._open_and_run_experiment)
        self.decision_commands.frontier_requested.connect(self.frontier_commands.open_decision)
        self.frontier_commands.view_created.connect(self._connect_view_cards)
        self.frontier_commands.show_requested.connect(self._show_frontier)
        self.frontier_commands.exit_requested.connect(self._leave_frontier)
        application = QApplication.instance()
        if isinstance(application, QApplication):
            application.focusChanged.connect(self._update_shared_shortcuts)

    def _connect_view_cards(self, view: DecisionView | FrontierView | ReplayDialog) -> None:
        for card in view.cards:
            card.export_requested.connect(self.export_commands.export_figure)
            card.copy_requested.connect(self.export_commands.copy_figure)

    def _show_frontier(self, view: FrontierView) -> None:
        if not isinstance(mode := self.mode_stack.currentWidget(), FrontierView):
            self._is_frontier_from_start_page = isinstance(mode, StartPage)
        self.show_mode(view)

    def _leave_frontier(self, is_from_decision: bool) -> None:
        if is_from_decision and self.decision_commands.view:
            self.show_mode(self.decision_commands.view)
        elif self._is_frontier_from_start_page:
            self.navigator.show_start_page()
        else:
            self.show_laboratory()

    def _open_and_run_experiment(self, experiment: Experiment) -> None:
        if self.session_commands.confirm_close():
            self.document.open_session(Session(experiment), DocumentOrigin(is_preset=True))
            self.run_toolbar.run_action.trigger()

    def finish_startup(self, file_path: str | None = None) -> None:
        """Start the warm-up, offer recovery and open ``file_path``, once the window is shown."""
        self.warmup.start()
        was_recovered = self.session_commands.offer_recovery()
        # A decision is independent of the session, so opening one does not replace restored work.
        if file_path and (not was_recovered or Path(file_path).suffix.lower() == file_log.SUFFIX):
            self.open_file(file_path)
        elif file_path and Path(file_path).absolute() != self.document.path:
            self.document.message_posted.emit(
                f"Unsaved work was restored, so {file_path} has not been opened."
            )

    def _update_title(self) -> None:
        mode = self.mode_stack.currentWidget()
        mode_title = mode.windowTitle() if mode else ""
        title = mode_title or self.document.display_name
        name = " ".join(title.split())[:80].replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] – {PRODUCT_NAME}")
        self.setWindowModified(self.document.is_modified and not mode_title)

    def _update_shared_shortcuts(self, _: QWidget | None, focused_widget: QWidget | None) -> None:
        """Bind Space, Home and the arrow keys to playback, unless ``focused_widget`` uses them."""
        if focused_widget is None or focused_widget.window() is not self:
            return
        if isinstance(focused_widget, QLineEdit):
            focused_widget.installEventFilter(self._shortcut_filter)
        uses_space_key = isinstance(
            focused_widget, QAbstractButton | QComboBox | QListWidget | QTableWidget
        )
        self.run_toolbar.pause_action.setShortcut(QKeySequence("" if uses_space_key else "Space"))
        uses_arrow_keys = isinstance(focused_widget, QAbstractItemView | QSlider | QTabBar)
        for key, action in self.results_view.scrubber.actions_by_shared_key.items():
            action.setShortcut(QKeySequence("" if uses_arrow_keys else key))

    def show_mode(self, mode: QWidget, *visible_menus: QMenu) -> None:
        """Make ``mode`` the central widget.

        Outside the laboratory, its menus and their shortcuts are disabled, except
        ``visible_menus``.
        """
        if self.mode_stack.indexOf(mode) < 0:
            self.mode_stack.addWidget(mode)
        if mode is not self.mode_stack.currentWidget():
            self.mode_stack.setCurrentWidget(mode)
            self._focus_current_mode()
            self._update_title()
        self.run_toolbar.setVisible(mode is self.laboratory_splitter)
        for menu in (
            self.menus.edit_menu,
            self.menus.arms_menu,
            self.menus.run_menu,
            self.menus.export_menu,
        ):
            menu.menuAction().setVisible(mode is self.laboratory_splitter or menu in visible_menus)

    def _focus_current_mode(self) -> None:
        if mode := self.mode_stack.currentWidget():
            (self.results_view if mode is self.laboratory_splitter else mode).setFocus()

    def show_laboratory(self) -> None:
        self.show_mode(self.laboratory_splitter)

    def show_page(self, name: str) -> None:
        self.show_mode(self.laboratory_splitter)
        self.document.update_view_state(page=name)
        self.results_view.setFocus()

    def show_help(self, anchor: str) -> None:
        self.results_view.setFocus()  # restores the shared shortcuts, so that all are listed
        self.help_window = self.help_window or HelpWindow(self, self.findChildren(QAction))
        self.help_window.show_section(anchor)

    def choose_and_open(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in (*self.openers_by_suffix, *TABLE_SUFFIXES))
        if path := dialogs.choose_file_to_open(
            self, "Open", f"Files that {PRODUCT_NAME} opens ({patterns})"
        ):
            self.open_file(path)

    def open_file(self, source: str | Path) -> None:
        """Open ``source``, a preset name or a path, by its suffix. A table is imported."""
        path = Path(source)
        if opener := self.openers_by_suffix.get(path.suffix.lower()):
            opener(path)
        elif source not in PRESETS and (path.suffix or is_table_path(path)):
            # Unknown suffixes go to the importer too, whose error explains how to convert .xls or
            # .ods.
            self.show_mode(self.laboratory_splitter)
            self.import_commands.import_path(path)
        else:
            self.session_commands.open_session(source)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        focused_widget = self.focusWidget()
        has_no_results = self.laboratory_splitter.isVisible() and self.document.results is None
        if is_enter and isinstance(focused_widget, QAbstractButton):
            focused_widget.click()
        elif is_enter or event.key() == Qt.Key.Key_Escape:
            self._focus_current_mode()
            self._update_title()
        elif event.key() == Qt.Key.Key_Space and has_no_results:
            self.run_toolbar.run_action.trigger()
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [
            Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()
        ]:
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            # Deferred, so that a dialog does not block the file manager.
            QTimer.singleShot(0, self, lambda: self._handle_drop(paths))

    def _handle_drop(self, paths: list[Path]) -> None:
        has_opener = paths[0].suffix.lower() in self.openers_by_suffix
        if has_opener or not (
            self.decision_commands.handle_drop(paths) or self.frontier_commands.handle_drop(paths)
        ):
            self.open_file(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        self.decision_commands.flush_changes()
        if not self.session_commands.confirm_close():
            return event.ignore()
        self.presentation.stop()  # otherwise the full-screen geometry would be saved
        layout_states = self.saveGeometry(), self.laboratory_splitter.saveState()
        preferences.update_preferences(
            window_layout=tuple(
                state_bytes.toBase64().toStdString() for state_bytes in layout_states
            )
        )
        return self.shut_down()

    def shut_down(self) -> None:
        """Stop all threads and timers.

        The window is hidden first, because compilation cannot be interrupted.
        """
        self.presentation.stop()
        self.hide()
        self.policy_commands.close()
        self.playback.close()
        for page in self.results_view.pages.values():
            page.shut_down()
        for component in (
            self.frontier_commands,
            self.decision_commands,
            self.session_commands.autosaver,
            self.warmup,
            self.navigator,
            self.document,
        ):
            component.close()
