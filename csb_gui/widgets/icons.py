"""Line icons."""

from __future__ import annotations

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

# SVG paths in a 16 x 16 view box. A leading "!" marks a filled path.
_SVG_PATHS = {
    "play": "!M4.5 3l8 5-8 5z",
    "pause": "!M4.2 3.5h1.6v9H4.2zM10.2 3.5h1.6v9h-1.6z",
    "stop": "!M4 4h8v8H4z",
    "back": "M10 3.5L5.5 8 10 12.5",
    "forward": "M6 3.5L10.5 8 6 12.5",
    "down": "M3.5 6L8 10.5 12.5 6",
    "previous": "M11.5 3.5L7 8l4.5 4.5M4.5 3.5v9",
    "next": "M4.5 3.5L9 8l-4.5 4.5M11.5 3.5v9",
    "restart": "M3.2 6.2A5.1 5.1 0 1 1 3 9.2M2.8 2.8v3.6h3.6",
    "reset_zoom": "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
    "pin": "M5.5 2.5h5M6.5 2.5v4L4 9.5h8L9.5 6.5v-4M8 9.5V14",
    "export": "M8 10V2.5M5.2 5L8 2.3 10.8 5M3 9v4.5h10V9",
    "import": "M8 2.5V10M5.2 7.5L8 10.2l2.8-2.7M3 10v3.5h10V10",
    "add": "M8 3v10M3 8h10",
    "close": "M4.5 4.5l7 7M11.5 4.5l-7 7",
    "copy": "M5.5 5.5h8v8h-8zM10.5 3.2V2.5h-8v8h.7",
    "frontier": "M2.5 2.5v11h11M5 11c.6-4 3-6.3 8-6.8",
    "more": "!M3.2 7.7h.6v.6h-.6zM7.7 7.7h.6v.6h-.6zM12.2 7.7h.6v.6h-.6z",
}


def _create_renderer(name: str, colour: str) -> QSvgRenderer:
    svg_path = _SVG_PATHS[name]
    return QSvgRenderer(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
        f'<path d="{svg_path.lstrip("!")}" '
        f'fill="{colour if svg_path[0] == "!" else "none"}" stroke="{colour}" stroke-width="1.4" '
        'stroke-linecap="round" stroke-linejoin="round"/></svg>'.encode()
    )


@cache
def _render_pixmap(name: str, colour: str, opacity: float) -> QPixmap:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setOpacity(opacity)
        _create_renderer(name, colour).render(painter)
    return pixmap


def create_icon(name: str, colour: str = "#7a838e") -> QIcon:
    """Return the icon ``name``. The default ``colour`` is legible in both themes."""
    icon = QIcon(_render_pixmap(name, colour, 1))
    icon.addPixmap(_render_pixmap(name, "#7a838e", 0.4), QIcon.Mode.Disabled)
    return icon
