"""A decision as CSV files and a one-page report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from csb_engine.decisions.entries import LogEntry
from csb_engine.decisions.rehearsal import build_empirical_arms
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.reporting.charts.decision_charts import (
    build_interval_history_chart,
    build_intervals_chart,
)
from csb_engine.reporting.charts.decision_cost_chart import build_decision_cost_chart
from csb_engine.reporting.exports.csv_writer import (
    create_excel_copies,
    get_excel_file_name,
    iter_csv_chunks,
)
from csb_engine.reporting.exports.decision_outcomes import build_outcomes_frame
from csb_engine.reporting.exports.frontier_export import build_decision_section
from csb_engine.reporting.exports.html_renderer import render_html
from csb_engine.reporting.tables.decision_tables import build_arm_records, build_arms_table
from csb_engine.reporting.text import decision_text
from csb_engine.reporting.text.decision_recommendation import format_recommendation
from csb_engine.reporting.text.decision_verdict import format_guarantee, format_headline
from csb_engine.reporting.text.provenance import describe_data_source
from csb_engine.utils.directory_export import write_files_atomically

_TABLE_FILES = ("verdict.csv", "arms.csv", "evidence.csv", "outcomes.csv", "log.csv")
_REPORT_FILE = "report.html"
DECISION_EXPORT_FILENAMES = (*_TABLE_FILES, *map(get_excel_file_name, _TABLE_FILES), _REPORT_FILE)
# The product's own sentences are ASCII in CSV files, so that Excel reads them in any locale.
_ASCII_PUNCTUATION = str.maketrans({"“": '"', "”": '"', "’": "'", "−": "-", "…": "..."})


def build_arms_frame(summary: DecisionSummary) -> pd.DataFrame:
    return pd.DataFrame(build_arm_records(summary))


def _build_verdict_frame(summary: DecisionSummary) -> pd.DataFrame:
    criteria, verdict = summary.criteria, summary.verdict
    threshold: object = criteria.threshold
    if criteria.is_threshold_learned:
        threshold = criteria.format_threshold().translate(_ASCII_PUNCTUATION)
    row = {
        "status": verdict.status,
        "action": " + ".join(verdict.action),
        "trials": summary.trial_count,
        "spend": summary.total_cost,
        "failed": summary.failure_count,
        "pending": summary.pending_count,
        "threshold": threshold,
        "margin": summary.margin,
        "confidence": criteria.confidence,
        "max_arms": criteria.max_arms,
        "cautions": " ".join(decision_text.format_warnings(summary)).translate(_ASCII_PUNCTUATION),
        "too_close_to_call": "; ".join(map(" + ".join, summary.too_close_to_call)),
        "scope": verdict.scope,
        "items": summary.item_count,
        "full_cost": summary.full_cost,
        "abandoned": summary.abandoned_count,
        "recommendation": summary.recommendation and " + ".join(summary.recommendation.action),
    }
    for field in ("mean", "cost", "saving", "certainty", "is_exact"):
        row[f"recommendation_{field}"] = getattr(summary.recommendation, field, None)
    return pd.DataFrame([row])


def _build_evidence_frame(summary: DecisionSummary) -> pd.DataFrame:
    rows = [(arm.name, *checkpoint) for arm in summary.arms for checkpoint in arm.interval_history]
    return pd.DataFrame(rows, columns=["name", "trials", "mean", "low", "high"])


def _build_log_frame(entries: list[LogEntry]) -> pd.DataFrame:
    rows = [
        (
            entry.number,
            datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="seconds"),
            entry.text.translate(_ASCII_PUNCTUATION),
            "yes" if entry.undone else "no",
        )
        for entry in entries
    ]
    return pd.DataFrame(rows, columns=["entry", "time", "text", "undone"])


def _render_report(
    title: str, summary: DecisionSummary, entries: list[LogEntry], item_results: pd.DataFrame | None
) -> Iterator[bytes]:
    charts = build_intervals_chart(summary), build_interval_history_chart(summary)
    progress = decision_text.format_progress(summary)
    page = render_html(
        "decision-report.html",
        title=title,
        generated_on=datetime.now().date().isoformat(),
        headline=format_headline(summary),
        guarantee=format_guarantee(summary),
        recommendation=format_recommendation(summary),
        warnings=decision_text.format_warnings(summary),
        progress=f"{progress} {decision_text.format_remaining_effort(summary)}",
        cost_chart=build_decision_cost_chart(summary),
        charts=[chart for chart in charts if chart.marks],
        arms_table=build_arms_table(summary),
        frontier=build_decision_section(summary, item_results),
        assumptions=decision_text.list_assumptions(summary),
        data_source=describe_data_source(build_empirical_arms(summary, entries)),
    )
    yield page.encode(errors="replace")


def export_decision(
    title: str,
    summary: DecisionSummary,
    entries: list[LogEntry],
    item_results: pd.DataFrame,
    output_directory: Path,
    overwrite: bool,
) -> list[str]:
    """Write the files to ``output_directory``, and return their names.

    ``item_results`` is ``Decision.results``, from which the report's frontier is fitted.
    """
    frames = (
        _build_verdict_frame(summary),
        build_arms_frame(summary),
        _build_evidence_frame(summary),
        build_outcomes_frame(summary, entries),
        _build_log_frame(entries),
    )
    files: dict[str, Iterable[bytes]] = {
        name: list(iter_csv_chunks([frame]))
        for name, frame in zip(_TABLE_FILES, frames, strict=True)
    }
    if not all(chunk.isascii() for chunks in files.values() for chunk in chunks):
        files |= create_excel_copies(files)
    files[_REPORT_FILE] = _render_report(title, summary, entries, item_results)
    write_files_atomically(output_directory, files, overwrite)
    return list(files)
