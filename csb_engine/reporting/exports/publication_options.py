"""Options for the figures and tables of an export, and the files that they produce."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from csb_engine.reporting.charts.catalogue import build_standard_charts
from csb_engine.reporting.charts.curve_charts import CurveOptions
from csb_engine.reporting.charts.model import Chart
from csb_engine.reporting.figures.figure_options import FigureOptions
from csb_engine.reporting.tables.comparison_tables import (
    EXPORT_TABLE_NAMES,
    build_export_table,
    relabel_table,
)
from csb_engine.reporting.tables.markup import MARKUP_SUFFIXES, check_markup_format, format_table
from csb_engine.reporting.text.labels import check_labels, find_baseline_index
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults

# Lazy content by file name: nothing is rendered until the chunks are read.
FileChunks = dict[str, Iterable[bytes]]


@dataclass(frozen=True)
class PublicationOptions:
    table_format: str | None = None  # a key of MARKUP_FORMATS, or None for no tables
    baseline_label: str | None = None  # None selects the first setting
    band: str = "sd"
    figure_options: FigureOptions = field(default_factory=FigureOptions)

    def validate_for_plan(self, plan: SimulationPlan) -> None:
        """Raise ``InputError`` if an option is invalid for ``plan``."""
        if self.table_format:
            check_markup_format(self.table_format, "tables")
        CurveOptions(self.band)
        self.get_baseline_index(plan)
        check_labels(plan, self.figure_options.labels)

    def get_baseline_index(self, plan: SimulationPlan) -> int:
        return find_baseline_index(plan, self.baseline_label)

    def build_figure_files(
        self, results: SimulationResults, file_format: str, baseline_index: int
    ) -> FileChunks:
        def render_chart(chart: Chart) -> Iterator[bytes]:
            from csb_engine.reporting.figures.figure_renderer import render_figure

            charts, page = self.figure_options.prepare_page(chart)
            yield render_figure(charts, file_format, page)

        charts = build_standard_charts(results, CurveOptions(self.band), baseline_index)
        return {f"{chart.key}.{file_format}": render_chart(chart) for chart in charts}

    def build_table_files(self, results: SimulationResults) -> FileChunks:
        if not (markup_format := self.table_format):
            return {}

        def render_table(name: str) -> Iterator[bytes]:
            table = build_export_table(results, name, self.get_baseline_index(results.plan))
            yield format_table(
                relabel_table(table, self.figure_options.labels), markup_format
            ).encode()

        return {
            f"{name}.{MARKUP_SUFFIXES[markup_format]}": render_table(name)
            for name in EXPORT_TABLE_NAMES
        }


DEFAULT_PUBLICATION_OPTIONS = PublicationOptions()
