"""The table of the verdicts that a replay reached."""

from __future__ import annotations

from statistics import median

from csb_engine.decisions.replay.runs import ReplayResults
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.reporting.text.decision_replay_text import (
    format_headline,
    format_notes,
    format_verdict,
)
from csb_engine.utils.formatting import format_number

_COLUMNS = (
    TableColumn("Verdict", is_numeric=False),
    TableColumn("Grade", "How the verdict compares with the exact answer.", is_numeric=False),
    TableColumn("Seeds", "The number of seeds that reached this verdict."),
    TableColumn("Median spend"),
)


def build_verdicts_table(results: ReplayResults) -> TextTable:
    rows = (
        (
            format_verdict(runs[0].action),
            runs[0].grade,
            f"{len(runs):,}",
            format_number(median(run.spend for run in runs)),
        )
        for runs in sorted(results.group_by_verdict(), key=len, reverse=True)
    )
    return TextTable(_COLUMNS, tuple(rows))


def format_replay_summary(results: ReplayResults) -> str:
    """Return the headline, the notes and the table of verdicts, for a terminal."""
    sentences = "\n".join([format_headline(results), *format_notes(results)])
    return f"{sentences}\n\n{build_verdicts_table(results).format_aligned()}"
