"""The league's table of scores."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from csb_engine.analysis.league.scoring import LeagueResult, estimate_mean_score
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import format_exact, format_percent


def _format_mean_and_interval(scores: FloatArray) -> tuple[str, str]:
    if not scores.size:
        return "–", "–"
    mean, low, high = (
        f"{value:.3f}".replace("-", "−") if math.isfinite(value) else ""
        for value in estimate_mean_score(scores)
    )
    return mean, f"{low} to {high}" if low else "–"


def _format_row(result: LeagueResult, baseline: LeagueResult | None) -> tuple[str, ...]:
    parameters = (f"{name} = {format_exact(value)}" for name, value in result.parameters.items())
    differences = np.zeros(0)
    if baseline and baseline is not result:
        differences = result.compute_differences(baseline)
    return (
        result.policy,
        result.family,
        ", ".join(parameters) or "–",
        str(len(result.results)),
        *_format_mean_and_interval(result.instance_scores),
        *_format_mean_and_interval(differences),
        f"{result.instance_scores.max():.2f}",
        format_percent(result.high_regret_fraction),
    )


def build_league_table(rows: Sequence[LeagueResult], baseline_policy: str) -> TextTable:
    """Return a row for each policy and family, with 95% intervals over instances.

    Differences from ``baseline_policy`` are paired by instance.
    """
    baselines = {row.family: row for row in rows if row.policy == baseline_policy}
    columns = (
        *(TableColumn(title, is_numeric=False) for title in ("Policy", "Family", "Parameters")),
        *map(TableColumn, ("Instances", "Mean score", "95% interval")),
        *map(TableColumn, (f"Minus {baseline_policy}", "95% interval")),
        *map(TableColumn, ("Worst instance", "High-regret runs")),
    )
    return TextTable(columns, tuple(_format_row(row, baselines.get(row.family)) for row in rows))
