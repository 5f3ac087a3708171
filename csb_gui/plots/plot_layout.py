"""The grid that holds a plot's view box and axes."""

from __future__ import annotations

import pyqtgraph as pg
from PySide6.QtWidgets import QGraphicsGridLayout

_AXIS_CELLS = {"left": (0, 0), "bottom": (1, 1), "right": (0, 2)}  # row and column


class PlotLayout:
    """A view box with three linked axes, in the graphics widget ``central_item``.

    ``pg.PlotItem`` has the same layout, but also builds a hidden form of about 50 widgets for each
    plot, which slows the window's start.
    """

    def __init__(self) -> None:
        self.central_item = pg.GraphicsWidget()
        self.view_box = pg.ViewBox(self.central_item, enableMenu=False)
        self.axes: dict[str, pg.AxisItem] = {}
        grid = QGraphicsGridLayout()
        grid.setContentsMargins(2, 4, 17, 0)
        grid.setSpacing(0)
        grid.addItem(self.view_box, 0, 1)
        for side, cell in _AXIS_CELLS.items():
            axis = self.axes[side] = pg.AxisItem(side, parent=self.central_item)
            axis.linkToView(self.view_box)
            axis.setZValue(0.5)  # above the marks
            grid.addItem(axis, *cell)
        self.central_item.setLayout(grid)
