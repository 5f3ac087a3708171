"""The summary table: each setting's optimal action and regrets."""

from __future__ import annotations

import numpy as np

from csb_engine.analysis.estimates import REGRETS, get_recorded_estimate
from csb_engine.analysis.paper_results import get_reported_regrets
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.reporting.text.result_text import (
    INTERVAL_TOOLTIP,
    format_estimate,
    format_interval_note,
)
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.formatting import format_number

_FITTED_COSTS_NOTE = (
    "The built-in costs were fitted to the paper’s results, so agreement is no independent check."
)


def build_summary_table(
    results: SimulationResults, round_number: int | None = None, show_ground_truth: bool = True
) -> TextTable:
    """Return each setting's optimal action and regrets, with the paper's for one of its presets.

    The regrets are the last ones recorded by ``round_number``, or the latest if it is None. The
    optimal action and its costs are omitted unless ``show_ground_truth`` is set.
    """
    paper_regrets = get_reported_regrets(results.experiment)
    point_count = (
        results.point_count
        if round_number is None
        else np.searchsorted(results.recorded_rounds, round_number, "right")
    )
    header_suffix = "so far" if 0 < point_count < len(results.plan.recorded_rounds) else "±95%"
    optimum_columns = [
        TableColumn(
            "Optimal action", "The cheapest feasible action that this setting can play.", False
        ),
        TableColumn("Optimal cost", "The cost of the optimal action."),
        TableColumn("Reference cost", "The cost from which cost regret is measured."),
    ]
    columns = [
        TableColumn("Setting", is_numeric=False),
        *(optimum_columns if show_ground_truth else ()),
    ]
    for regret in REGRETS:
        columns.append(TableColumn(f"{regret.axis_label} {header_suffix}", INTERVAL_TOOLTIP))
        if paper_regrets:
            tooltip = (
                f"The {regret.axis_label.lower()} that the paper reports. {_FITTED_COSTS_NOTE}"
            )
            columns.append(TableColumn("Paper*", tooltip))
    rows = []
    for setting_index, resolved_setting in enumerate(results.plan.resolved_settings):
        row = [resolved_setting.label]
        if show_ground_truth:
            row += [
                str(resolved_setting.optimal_action),
                format_number(resolved_setting.optimal_action.cost, 6),
                format_number(resolved_setting.reference_cost, 6),
            ]
        for regret_index, regret in enumerate(REGRETS):
            row.append(
                format_estimate(
                    get_recorded_estimate(results, setting_index, regret, int(point_count) - 1)
                )
                if point_count
                else "–"
            )
            if paper_regrets:
                row.append(
                    f"{paper_regrets[setting_index][regret_index]:,.1f}"
                    if setting_index < len(paper_regrets)
                    else "–"
                )
        rows.append(tuple(row))
    note = format_interval_note(results.experiment.runs)
    if paper_regrets:
        note += f" *{_FITTED_COSTS_NOTE}"
    return TextTable(tuple(columns), tuple(rows), note)
