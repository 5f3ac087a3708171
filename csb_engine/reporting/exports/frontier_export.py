"""A frontier as CSV files, strategies, a figure and a report."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pandas as pd

from csb_engine.analysis.frontier.fitting import FitOptions, FrontierFit, fit_frontier
from csb_engine.analysis.frontier.selection import (
    FrontierSelection,
    create_objective,
    select_strategies,
)
from csb_engine.analysis.frontier.sources import convert_item_results
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.model.objective import ReferenceArm
from csb_engine.reporting.charts.frontier_chart import build_frontier_chart
from csb_engine.reporting.exports.csv_writer import create_excel_copies, iter_csv_chunks
from csb_engine.reporting.exports.html_renderer import render_html
from csb_engine.reporting.figures.page_size import TWO_COLUMN_WIDTH_CM, PageSize
from csb_engine.reporting.tables.frontier_tables import (
    build_rule_table,
    build_strategies_table,
    iter_rule_rows,
)
from csb_engine.reporting.text import frontier_text

_FIGURE_COLUMNS = "cost", "mean", "held_out_cost", "held_out_mean", "held_out_low", "held_out_high"
_MAX_REPORT_RULE_ROWS = 200


def build_strategies_frame(selection: FrontierSelection) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "strategy": candidate.strategy.kind,
            "description": frontier_text.describe_strategy(candidate.strategy),
            **{column: getattr(candidate, column) for column in _FIGURE_COLUMNS},
            "is_recommended": candidate is selection.recommended,
        }
        for candidate in selection.candidates
    )


def build_curves_frame(fit: FrontierFit) -> pd.DataFrame:
    frames, denormalise = [], fit.data.scale.denormalise
    for kind, curve in fit.curves.items():
        values = [curve.in_sample.costs, denormalise(curve.in_sample.means)]
        if curve.held_out:
            bounds = fit.intervals[kind][:: -1 if fit.data.scale.lower_is_better else 1]
            values += [curve.held_out.costs, *map(denormalise, (curve.held_out.means, *bounds))]
        columns = dict(zip(_FIGURE_COLUMNS, values, strict=False))
        frames.append(pd.DataFrame({"strategy": kind, **columns}))
    return pd.concat(frames, ignore_index=True).reindex(columns=["strategy", *_FIGURE_COLUMNS])


def build_report_section(selection: FrontierSelection) -> dict[str, Any]:
    """Return the argument of the macro in ``frontier-section.html``."""
    fit, recommended = selection.fit, selection.recommended
    rule = recommended and build_rule_table(recommended.strategy, _MAX_REPORT_RULE_ROWS)
    return {
        "headline": frontier_text.format_headline(selection),
        "chart": build_frontier_chart(selection),
        "strategies_table": build_strategies_table(selection),
        "rule_table": rule if recommended and len(recommended.strategy.arm_names) > 1 else None,
        "notes": " ".join([frontier_text.format_check(fit), *frontier_text.format_notes(fit)]),
    }


def build_decision_section(
    summary: DecisionSummary, item_results: pd.DataFrame | None
) -> dict[str, Any] | None:
    """Return the section for a decision's criteria, or None without items of two priced arms."""
    priced_names = {arm.name for arm in summary.arms if not math.isnan(arm.cost)}
    names = set() if item_results is None else priced_names.intersection(item_results["name"])
    criteria, threshold = summary.criteria, summary.criteria.threshold
    is_reference_missing = isinstance(threshold, ReferenceArm) and threshold.name not in names
    if item_results is None or len(names) < 2 or is_reference_missing:
        return None
    data = convert_item_results(summary, item_results)
    fit = fit_frontier(data, FitOptions(criteria.confidence))
    objective = create_objective(data, threshold, criteria.subsidy)
    return build_report_section(select_strategies(fit, objective))


def build_frontier_files(
    title: str, selection: FrontierSelection, figure_format: str
) -> dict[str, Iterable[bytes]]:
    """Return the content of each exported file, by name."""
    from csb_engine.reporting.figures.figure_renderer import render_figure

    frames = {
        "frontier.csv": build_strategies_frame(selection),
        "curves.csv": build_curves_frame(selection.fit),
    }
    strategy_files = {}
    for candidate in (c for c in selection.candidates if c.is_supported):
        strategy = candidate.strategy
        stem = "strategy" if candidate is selection.recommended else f"strategy-{strategy.kind}"
        rows = list(iter_rule_rows(strategy))
        frames[f"{stem}.csv"] = pd.DataFrame(rows, columns=["when", "name", "share"])
        strategy_files[f"{stem}.json"] = [strategy.to_json().encode()]
    files: dict[str, Iterable[bytes]] = {
        name: list(iter_csv_chunks([frame])) for name, frame in frames.items()
    }
    if not all(chunk.isascii() for chunks in files.values() for chunk in chunks):
        files |= create_excel_copies(files)
    section = build_report_section(selection)
    page = render_html(
        "frontier-report.html",
        title=title,
        generated_on=datetime.now().date().isoformat(),
        data_summary=frontier_text.format_data_summary(selection.fit),
        frontier=section,
    )
    charts = [section["chart"]]
    figure = render_figure(charts, figure_format, PageSize.from_charts(charts, TWO_COLUMN_WIDTH_CM))
    return {
        **files,
        **strategy_files,
        f"frontier.{figure_format}": [figure],
        "report.html": [page.encode(errors="replace")],
    }
