"""The replay of a decision as a CSV file, a figure and a summary."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from csb_engine.decisions.replay.runs import ReplayResults
from csb_engine.reporting.charts.decision_replay_chart import build_replay_chart
from csb_engine.reporting.exports.csv_writer import create_excel_copies, iter_csv_chunks
from csb_engine.reporting.figures.page_size import TWO_COLUMN_WIDTH_CM, PageSize
from csb_engine.reporting.tables.decision_replay_table import format_replay_summary


def build_runs_frame(results: ReplayResults) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "seed": run.seed,
            "status": "found" if run.action else "none",
            "action": " + ".join(run.action),
            "grade": run.grade,
            "trials": run.trial_count,
            "spend": run.spend,
            "share": run.share,
        }
        for run in results.runs
    )


def build_replay_files(results: ReplayResults, figure_format: str) -> dict[str, Iterable[bytes]]:
    """Return the content of each exported file, by name."""
    from csb_engine.reporting.figures.figure_renderer import render_figure

    chunks = list(iter_csv_chunks([build_runs_frame(results)]))
    files: dict[str, Iterable[bytes]] = {"replay.csv": chunks}
    if not all(chunk.isascii() for chunk in chunks):
        files |= create_excel_copies(files)
    charts = [build_replay_chart(results)]
    figure = render_figure(charts, figure_format, PageSize.from_charts(charts, TWO_COLUMN_WIDTH_CM))
    return {
        **files,
        f"replay.{figure_format}": [figure],
        "replay.txt": [f"{format_replay_summary(results)}\n".encode()],
    }
