"""The light and dark themes: the widget palette, style sheet, chart colours and text size."""

from __future__ import annotations

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QStyleFactory, QToolTip

from csb_engine.reporting.charts.palette import DARK_PALETTE, LIGHT_PALETTE, ChartPalette
from csb_engine.utils.paths import RESOURCES_DIRECTORY
from csb_gui.desktop import preferences
from csb_gui.desktop.preferences import TextSizePercent, ThemeName

THEME_LABELS: dict[ThemeName, str] = {
    "system": "Follow the &System",
    "light": "&Light",
    "dark": "&Dark",
}
TEXT_SIZE_LABELS: dict[TextSizePercent, str] = {100: "&Normal", 125: "&Large", 150: "La&rger"}
_ColourRole = QPalette.ColorRole
_WIDGET_COLOURS = {
    LIGHT_PALETTE: {
        "window": "#f3f4f6",
        "button": "#fbfbfc",
        "border": "#d5d9de",
        "accent": "#0072b2",
    },
    DARK_PALETTE: {
        "window": "#22262c",
        "button": "#30353d",
        "border": "#444c57",
        "accent": "#2f81c4",
    },
}
_STYLE_SHEET = """
QToolBar {{ border: 0; border-bottom: 1px solid {border}; padding: 3px 6px; spacing: 4px; }}
QToolButton#primary {{ background: {accent}; color: white; border: 0; border-radius: 4px;
                       padding: 4px 2px 4px 10px; font-weight: 600; }}
QToolButton#primary:hover {{ background: {hover}; }}
QToolButton#primary:focus {{ border: 2px solid {foreground}; padding: 2px 0 2px 8px; }}
QToolButton#primary:disabled {{ background: {border}; color: {muted}; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="note"] {{ color: {muted}; }}
QLabel[role="error"] {{ color: {alert}; }}
QLabel[role="warning"], QFrame[role="warning"] {{ background: rgba(230, 159, 0, 50);
    border-radius: 4px; }}
QLabel[role="warning"] {{ padding: 3px 6px; }}
QFrame#message_bar[role="error"] {{ background: rgba(220, 60, 50, 45); border-radius: 4px; }}
QFrame#message_bar[role="notice"] {{ background: rgba(0, 130, 210, 40); border-radius: 4px; }}
QLineEdit[role="error"] {{ border: 1px solid {alert}; border-radius: 2px; padding: 1px;
                             background: {error_background}; }}
QTabBar::tab {{ border: 0; border-bottom: 2px solid transparent; padding: 5px 11px;
                color: {muted}; }}
QTabBar::tab:selected {{ border-bottom-color: {accent}; color: {foreground}; }}
QTabBar::tab:hover {{ color: {foreground}; }}
QTabBar::tab:focus {{ background: rgba(128, 128, 128, 30); }}
QHeaderView::section {{ background: {background}; color: {muted}; border: 0;
                        border-bottom: 1px solid {border}; padding: 2px 4px; }}
QHeaderView {{ background: {background}; }}
QTableView {{ border: 1px solid {border}; }}
QTableView:focus {{ border-color: {accent}; }}
QTableWidget::item:focus {{ border: 2px solid {foreground}; background: {accent};
                            color: white; }}
QProgressBar {{ border: 0; border-radius: 3px; background: {border}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
"""
# The Fusion style draws borders in a darker shade of the window colour, invisible in a dark theme.
_DARK_STYLE_SHEET = """
QLineEdit {{ border: 1px solid {border}; border-radius: 2px; padding: 1px;
             background: {background}; }}
QLineEdit:focus {{ border-color: {accent}; }}
QLineEdit:disabled {{ background: {window}; }}
QMenu {{ border: 1px solid {border}; background: {button}; }}
QMenu::item:selected {{ background: {accent}; color: white; }}
QFileDialog QToolButton {{ background: {muted}; border-radius: 3px; padding: 2px; }}
QCheckBox::indicator, QAbstractItemView::indicator {{
    border: 1px solid {muted}; border-radius: 2px; width: 12px; height: 12px; }}
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked {{ image: url("{check_mark}"); }}
QCheckBox::indicator:focus {{ border-color: {accent}; }}
"""


def apply_opacity(colour: str, opacity: float) -> QColor:
    translucent_colour = QColor(colour)
    translucent_colour.setAlphaF(opacity)
    return translucent_colour


class ThemeManager(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        saved_preferences = preferences.load_preferences()
        self.theme_name = saved_preferences.theme
        self.text_size_percent = saved_preferences.text_size_percent
        self.colours: ChartPalette = LIGHT_PALETTE
        self.base_font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
        # For desktops that provide a dark palette but report no colour scheme.
        self._is_initial_palette_dark = (
            QGuiApplication.palette().color(_ColourRole.Window).lightness() < 128
        )
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._apply_theme()

    def set_theme(self, theme_name: ThemeName) -> None:
        self.theme_name = theme_name
        preferences.update_preferences(theme=theme_name)
        self._apply_theme()

    def set_text_size(self, percent: TextSizePercent) -> None:
        self.text_size_percent = percent
        preferences.update_preferences(text_size_percent=percent)
        self._apply_theme()

    def _apply_theme(self) -> None:
        scheme = QGuiApplication.styleHints().colorScheme()
        is_system_dark = (
            self._is_initial_palette_dark
            if scheme == Qt.ColorScheme.Unknown
            else scheme == Qt.ColorScheme.Dark
        )
        is_dark = is_system_dark if self.theme_name == "system" else self.theme_name == "dark"
        colours = self.colours = DARK_PALETTE if is_dark else LIGHT_PALETTE
        widget_colours = _WIDGET_COLOURS[colours]
        palette = QPalette(QColor(widget_colours["button"]), QColor(widget_colours["window"]))
        text_roles = (
            _ColourRole.WindowText,
            _ColourRole.Text,
            _ColourRole.ButtonText,
            _ColourRole.ToolTipText,
        )
        for colour, roles in (
            (colours.foreground, text_roles),
            (colours.background, (_ColourRole.Base, _ColourRole.ToolTipBase)),
            (widget_colours["window"], (_ColourRole.AlternateBase,)),
            (colours.muted, (_ColourRole.PlaceholderText,)),
            (
                widget_colours["accent"],
                (_ColourRole.Highlight, _ColourRole.Accent, _ColourRole.Link),
            ),
            ("white", (_ColourRole.HighlightedText,)),
        ):
            for role in roles:
                palette.setColor(role, QColor(colour))
        for role in (*text_roles, _ColourRole.PlaceholderText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, apply_opacity(colours.muted, 0.65))
        palette.setColor(
            QPalette.ColorGroup.Disabled, _ColourRole.Base, QColor(widget_colours["window"])
        )
        style_sheet = (_DARK_STYLE_SHEET + _STYLE_SHEET if is_dark else _STYLE_SHEET).format(
            **widget_colours,
            **vars(colours),
            hover=QColor(widget_colours["accent"]).lighter(118).name(),
            check_mark=(RESOURCES_DIRECTORY / "tick.svg").as_posix(),
            error_background="#46272a" if is_dark else "#fdecea",
        )
        font = QFont(self.base_font)
        font.setPointSizeF(font.pointSizeF() * self.text_size_percent / 100)
        application = QApplication.instance()
        if isinstance(application, QApplication) and (
            application.styleSheet() != style_sheet or application.font() != font
        ):
            if not application.styleSheet():
                application.setStyle(QStyleFactory.create("Fusion"))
            application.setFont(font)  # styled widgets adopt it when the style sheet is set
            application.setPalette(palette)
            QToolTip.setPalette(palette)
            application.setStyleSheet(style_sheet)
        self.changed.emit()
