"""The size and text options of an exported figure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from csb_engine.reporting.charts.model import Chart, ChartAxis, ChartMark, HeatmapMark
from csb_engine.reporting.figures.page_size import PageSize, check_page_length
from csb_engine.reporting.text.labels import (
    LabelOverrides,
    apply_label_overrides,
    list_renameable_labels,
)


def collect_chart_labels(charts: Sequence[Chart]) -> list[str]:
    """Return the renameable texts: legend labels, then category names, then titles."""
    labels = [
        mark.label for chart in charts for mark in chart.marks if not isinstance(mark, HeatmapMark)
    ]
    names = [name for chart in charts for name in chart.y.category_names[::-1]]
    titles = [text for chart in charts for text in (chart.x.title, chart.y.title, chart.title)]
    return list_renameable_labels([*labels, *names, *titles])


@dataclass(frozen=True)
class FigureOptions:
    """The figure keywords of ``Study.figure`` and ``Study.export``.

    Attributes:
        width: The width in centimetres, from 4 to 100. None selects one column of a paper.
        height: The height in centimetres, from 4 to 100. None fits the content.
        title: Whether to draw the title.
        footnote: Whether to draw the caption below the legend.
        labels: Replacement text for legend labels and titles, by original text.
    """

    width: float | None = None
    height: float | None = None
    title: bool = True
    footnote: bool = True
    labels: LabelOverrides = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Validate now, so that an invalid size fails before a long simulation.
        for name, length in (("width", self.width), ("height", self.height)):
            if length is not None:
                check_page_length(name, length)

    def apply_text_options(self, chart: Chart) -> Chart:
        def relabel_mark(element: ChartMark) -> ChartMark:
            if isinstance(element, HeatmapMark) or not element.label:
                return element
            return replace(element, label=apply_label_overrides(element.label, self.labels))

        def relabel_axis(element: ChartAxis) -> ChartAxis:
            names = tuple(
                apply_label_overrides(name, self.labels) for name in element.category_names
            )
            return replace(
                element,
                title=apply_label_overrides(element.title, self.labels),
                category_names=names,
            )

        return replace(
            chart,
            title=apply_label_overrides(chart.title, self.labels) if self.title else "",
            caption=chart.caption if self.footnote else "",
            x=relabel_axis(chart.x),
            y=relabel_axis(chart.y),
            marks=tuple(map(relabel_mark, chart.marks)),
        )

    def prepare_page(self, chart: Chart) -> tuple[list[Chart], PageSize]:
        """Return the arguments of ``draw_figure``: ``chart`` with the options, and its page."""
        charts = [self.apply_text_options(chart)]
        page = PageSize.from_charts(charts, self.width)
        return charts, replace(page, height=self.height or page.height)
