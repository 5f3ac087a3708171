"""A frontier's strategies, and the rule of one strategy, as tables."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from csb_engine.analysis.frontier.selection import FrontierSelection
from csb_engine.analysis.frontier.strategy import STRATEGY_KINDS, Strategy
from csb_engine.reporting.charts.abbreviation import abbreviate_names
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.reporting.text import frontier_text
from csb_engine.utils.formatting import format_number, format_percent

_CASCADE_STEPS = "First", "If rejected", "If rejected again"
IN_SAMPLE_TITLE = "In sample"


def build_strategies_table(selection: FrontierSelection) -> TextTable:
    """Return a row for each of ``STRATEGY_KINDS``. One that is not offered says what it needs."""
    fit, is_exact = selection.fit, selection.fit.data.samples.is_exact
    interval_title = f"{frontier_text.format_confidence(fit)} interval"
    columns = {
        "status": TableColumn("Status", "Whether it is shown to reach the threshold.", False),
        "description": TableColumn("Uses", is_numeric=False),
        "cost": TableColumn("Cost", "Of one item: the higher of in sample and held out."),
        "saving": TableColumn("Saves", f"Against {selection.baseline[0]} alone."),
        "mean": TableColumn("Mean" if is_exact else "Held-out mean"),
        "interval": TableColumn(interval_title, "Widened for the search over strategies."),
        "in_sample": TableColumn(IN_SAMPLE_TITLE, "The mean on the fit's own items, optimistic."),
    }
    if is_exact:
        del columns["interval"], columns["in_sample"]
    cells_by_kind = {
        kind: {
            "description": frontier_text.format_missing_input(fit, kind),
            "status": "not offered",
        }
        for kind in fit.missing_inputs
    }
    for candidate in selection.candidates:
        rewards = (candidate.held_out_low, candidate.held_out_high)
        saving = selection.compute_saving(candidate) if candidate.is_supported else 0
        cells_by_kind[candidate.strategy.kind] = {
            "description": frontier_text.describe_strategy(candidate.strategy),
            "cost": format_number(candidate.reported_cost, 3),
            "saving": frontier_text.format_saving(saving) if saving > 0 else "–",
            "mean": frontier_text.format_reward(fit, candidate.reported_mean),
            "interval": " to ".join(frontier_text.format_reward(fit, x) for x in rewards),
            "in_sample": frontier_text.format_reward(fit, candidate.mean),
            "status": frontier_text.format_status(selection, candidate),
        }
    rows = tuple(
        (frontier_text.KIND_LABELS[kind], *(cells_by_kind[kind].get(key, "") for key in columns))
        for kind in STRATEGY_KINDS
    )
    kind_column = TableColumn("Strategy", is_numeric=False)
    note = frontier_text.format_method(fit)
    if selection.objective.is_threshold_learned and not fit.data.samples.is_exact:
        note += " The test is on differences, so a supported interval may cross the threshold."
    return TextTable((kind_column, *columns.values()), rows, note)


def iter_rule_rows(strategy: Strategy) -> Iterator[tuple[str, str, float]]:
    """Yield when an arm is used, its name and its probability. The fixed words are ASCII."""
    for step, name in zip(_CASCADE_STEPS, strategy.cascade, strict=False):
        yield step, name, 1.0
    for segment, weights in strategy.segment_weights.items():
        for name, weight in weights.items():
            yield segment or "(no segment)", name, weight
    for name, weight in strategy.weights.items():
        yield "(other segments)" if strategy.segment_weights else "Every item", name, weight


def build_rule_table(strategy: Strategy, max_rows: int, max_segment_length: int = 80) -> TextTable:
    columns = (
        TableColumn("Segment" if strategy.segment_weights else "When", is_numeric=False),
        TableColumn("Arm", is_numeric=False),
        TableColumn("Share", "The probability of the arm."),
    )
    rule_rows = iter_rule_rows(strategy)
    conditions, names, weights = zip(*islice(rule_rows, max_rows), strict=True)
    labels = abbreviate_names(conditions, max_segment_length)
    rows = list(zip(labels, names, map(format_percent, weights), strict=True))
    if omitted_count := sum(1 for _ in rule_rows):
        rows.append(("…", f"{omitted_count:,} more rows in the export", ""))
    column_count = 2 if strategy.cascade else 3
    return TextTable(columns[:column_count], tuple(row[:column_count] for row in rows))
