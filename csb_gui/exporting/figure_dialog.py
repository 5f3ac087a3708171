"""The dialog that sets a figure's format, size and labels, with a preview."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QWidget

from csb_engine.reporting.charts.model import FIGURE_FORMATS, Chart
from csb_engine.reporting.figures.figure_options import FigureOptions, collect_chart_labels
from csb_engine.reporting.figures.page_size import (
    ONE_COLUMN_WIDTH_CM,
    TWO_COLUMN_WIDTH_CM,
    PageSize,
)
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.number_parsing import parse_integer, parse_number
from csb_gui.desktop.tasks import BackgroundTaskRunner
from csb_gui.exporting.label_editor import LabelEditor
from csb_gui.widgets.controls import (
    ValueComboBox,
    create_checkbox,
    create_column,
    create_dialog_buttons,
    create_row,
)
from csb_gui.widgets.labels import create_label, set_style_role
from csb_gui.widgets.value_edit import ValueEdit

_WIDTH_PRESETS_CM = {
    ONE_COLUMN_WIDTH_CM: "One column",
    TWO_COLUMN_WIDTH_CM: "Two columns",
    25.4: "Slide",
    0.0: "Custom",
}
_FIELD_LABELS = {"width": "Width (cm)", "height": "Height (cm)", "dpi": "Resolution (dpi)"}
_PREVIEW_SIZE_PX = 560, 420
_DEFAULT_FIGURE_OPTIONS = FigureOptions()


def render_charts(charts: list[Chart], file_format: str, page_size: PageSize) -> bytes:
    # Deferred, because matplotlib is slow to import.
    from csb_engine.reporting.figures.figure_renderer import render_figure

    return render_figure(charts, file_format, page_size)


class FigureExportDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        charts: list[Chart],
        figure_options: FigureOptions = _DEFAULT_FIGURE_OPTIONS,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export Figure")
        self._all_charts, self._task_runner = charts, BackgroundTaskRunner(self)
        self.page_size = PageSize.from_charts(
            [figure_options.apply_text_options(chart) for chart in charts]
        )
        self.chart_combo = ValueComboBox(
            "Plots",
            "Export all plots of this view, or one.",
            lambda _: self._on_size_selected(None),
        )
        titles = {index: chart.title for index, chart in enumerate(charts)}
        self.chart_combo.set_options(
            {-1: f"All {len(charts)} together"} | titles if len(charts) > 1 else titles, -1
        )
        self.format_combo = ValueComboBox(
            "Format",
            "SVG and PDF are vector formats; PNG is a raster format.",
            lambda _: self._refresh(),
        )
        self.format_combo.set_options(
            {name: name.upper() for name in FIGURE_FORMATS}, FIGURE_FORMATS[0]
        )
        self.size_combo = ValueComboBox(
            "Size", "The font size is 8 points at every figure size.", self._on_size_selected
        )
        self.fields = {
            key: ValueEdit(title, "", partial(self._apply_field_text, key))
            for key, title in _FIELD_LABELS.items()
        }
        self.title_checkbox = create_checkbox(
            "Title",
            "Include the title. Omit it if the figure will have a caption.",
            self._on_text_option_toggled,
        )
        self.footnote_checkbox = create_checkbox(
            "Footnote",
            "Include the footnote that defines the bands and error bars.",
            self._on_text_option_toggled,
        )
        self.title_checkbox.setChecked(figure_options.title)
        self.footnote_checkbox.setChecked(figure_options.footnote)
        self.label_editor = LabelEditor(figure_options.labels, self._refresh)
        self.note_label = create_label(word_wrap=True)
        self.preview_label = QLabel("Rendering…", alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview_label.setFixedSize(*_PREVIEW_SIZE_PX)
        form = QFormLayout()
        for widget in (self.chart_combo, self.format_combo, self.size_combo, *self.fields.values()):
            form.addRow(widget.accessibleName(), widget)
        for field in self.fields.values():
            field.error_changed.connect(self._refresh)
            field.enable_rollback_on_reject()
        button_box, self.accept_button = create_dialog_buttons(self, "Export…")
        labels_header = create_row(
            create_label("Labels", role="heading"),
            None,
            self.title_checkbox,
            self.footnote_checkbox,
        )
        side_column = create_column(
            form, self.note_label, labels_header, self.label_editor, button_box, spacing=8
        )
        layout = create_row(self.preview_label, side_column, spacing=14)
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        self.chart_combo.setFocus()
        self._refresh()

    @property
    def figure_options(self) -> FigureOptions:
        show_title, show_footnote = (
            self.title_checkbox.isChecked(),
            self.footnote_checkbox.isChecked(),
        )
        return FigureOptions(
            title=show_title, footnote=show_footnote, labels=dict(self.label_editor.labels)
        )

    @property
    def _selected_charts(self) -> list[Chart]:
        return (
            self._all_charts
            if self.chart_combo.value < 0
            else [self._all_charts[self.chart_combo.value]]
        )

    @property
    def charts(self) -> list[Chart]:
        return list(map(self.figure_options.apply_text_options, self._selected_charts))

    def _on_text_option_toggled(self, _: bool) -> None:
        self._refresh()

    def _on_size_selected(self, width: float | None) -> None:
        if width != 0:
            self.page_size = replace(
                PageSize.from_charts(self.charts, width), dpi=min(self.page_size.dpi, 600)
            )
            self._refresh()

    def _apply_field_text(self, key: str, text: str, merge_key: object) -> None:
        value: Any = parse_integer(text) if key == "dpi" else parse_number(text)
        self.page_size = replace(self.page_size, **{key: value})
        self._refresh()

    def _refresh(self) -> None:
        page_size, charts = self.page_size, self.charts
        self.label_editor.set_original_labels(collect_chart_labels(self._selected_charts))
        for key, field in self.fields.items():
            field.set_stored_text(format_exact(getattr(page_size, key)))
        self.size_combo.set_options(
            _WIDTH_PRESETS_CM, page_size.width if page_size.width in _WIDTH_PRESETS_CM else 0.0
        )
        error_message = max(field.error_message for field in self.fields.values())
        size_text = "{:,} × {:,} pixels.".format(*page_size.size_pixels)
        self.note_label.setText(
            error_message or (size_text if self.format_combo.value == "png" else "Vector graphics.")
        )
        set_style_role(self.note_label, "error" if error_message else "note")
        self.accept_button.setEnabled(not error_message)
        fitting_dpi = min(
            available_size / size_inches
            for available_size, size_inches in zip(
                _PREVIEW_SIZE_PX, page_size.size_inches, strict=True
            )
        )
        # Oversample by 2, because small text renders badly at a low resolution.
        preview_page_size = replace(page_size, dpi=max(50, int(2 * fitting_dpi)))
        self._task_runner.submit(
            lambda: render_charts(charts, "png", preview_page_size), self._show_preview
        )

    def _show_preview(self, image: bytes) -> None:
        pixmap, pixel_ratio = QPixmap(), self.devicePixelRatio()
        pixmap.loadFromData(image)
        available_size = self.preview_label.size() * pixel_ratio
        if pixmap.width() > available_size.width() or pixmap.height() > available_size.height():
            pixmap = pixmap.scaled(
                available_size,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
        pixmap.setDevicePixelRatio(pixel_ratio)
        self.preview_label.setPixmap(pixmap)

    def done(self, result: int) -> None:
        self._task_runner.close()
        super().done(result)
