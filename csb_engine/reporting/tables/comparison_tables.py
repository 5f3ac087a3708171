"""Tables that compare settings, for the window, the report and export."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from csb_engine.analysis.convergence import (
    compute_feasible_average_fraction,
    compute_optimal_fraction,
)
from csb_engine.analysis.estimates import (
    REGRETS,
    MeanEstimate,
    estimate_total_cost,
    get_final_estimate,
)
from csb_engine.analysis.paired_differences import (
    PairedDifference,
    compare_with_baseline,
    compare_with_preceding,
    flag_non_significant,
    match_baselines,
)
from csb_engine.model.objective import MIX
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.tables.text_table import TableColumn, TextTable
from csb_engine.reporting.text.difference_text import (
    format_difference,
    format_p_value,
    format_significance_note,
)
from csb_engine.reporting.text.labels import LabelOverrides, apply_label_overrides
from csb_engine.reporting.text.result_text import (
    INTERVAL_TOOLTIP,
    format_estimate,
    format_interval_note,
    format_run_extent,
)
from csb_engine.simulation.quantities import RecordedQuantity
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import format_percent

# Tables are built a column at a time, with a cell for each setting.
_ColumnCells = tuple[TableColumn, list[str]]
_PAIRED_NOTE = "Differences are from the baseline, paired by run."
_P_VALUE_COLUMN = TableColumn(
    "p", "The two-sided p-value of the paired t-test, corrected for skewness."
)
MIXTURE_NOTE = (
    "Unequal weights near the optimal ones count as optimal. They approach the threshold from "
    "below, so such a run’s average reward may still be infeasible."
)


def _build_settings_table(
    results: SimulationResults, columns: Sequence[_ColumnCells], *notes: str
) -> TextTable:
    labels = [resolved_setting.label for resolved_setting in results.plan.resolved_settings]
    return TextTable(
        (TableColumn("Setting", is_numeric=False), *(column for column, _ in columns)),
        tuple(zip(labels, *(cells for _, cells in columns), strict=True)),
        " ".join(filter(None, (format_interval_note(results.experiment.runs), *notes))),
    )


def _build_estimate_column(title: str, estimates: Sequence[MeanEstimate]) -> _ColumnCells:
    return TableColumn(title, INTERVAL_TOOLTIP), [
        format_estimate(estimate) for estimate in estimates
    ]


def _build_regret_column(results: SimulationResults, regret: RecordedQuantity) -> _ColumnCells:
    setting_indices = range(len(results.plan.resolved_settings))
    return _build_estimate_column(
        regret.axis_label,
        [get_final_estimate(results, setting_index, regret) for setting_index in setting_indices],
    )


def _format_difference_title(regret: RecordedQuantity) -> str:
    return f"{regret.axis_label.split()[0]} difference"


def _build_difference_columns(
    results: SimulationResults,
    baseline_index: int,
    differences: Sequence[PairedDifference],
    regret: RecordedQuantity,
) -> list[_ColumnCells]:
    """Return two columns: each setting's difference from the baseline, and its p-value."""
    baseline_indices, significance_flags = (
        match_baselines(results.plan, baseline_index),
        flag_non_significant(differences),
    )
    difference_cells = [
        "–" if other_index is None else "baseline" for other_index in baseline_indices
    ]
    p_values = [""] * len(baseline_indices)
    for difference in differences:
        if difference.regret is regret:
            difference_cells[difference.setting_index], p_values[difference.setting_index] = (
                format_difference(difference),
                format_p_value(difference, significance_flags.get(difference)),
            )
    tooltip = (
        f"This setting’s {regret.axis_label.lower()} minus the baseline’s, run by run. Below 0 is "
        "better. Only settings with the same threshold and horizon are compared."
    )
    return [
        (TableColumn(_format_difference_title(regret), tooltip), difference_cells),
        (_P_VALUE_COLUMN, p_values),
    ]


def _build_outcome_columns(results: SimulationResults) -> list[_ColumnCells]:
    setting_indices = range(len(results.plan.resolved_settings))
    costs = [estimate_total_cost(results, index) for index in setting_indices]
    optimal_cells, feasible_cells = (
        [format_percent(compute_fraction(results, index)) for index in setting_indices]
        for compute_fraction in (compute_optimal_fraction, compute_feasible_average_fraction)
    )
    optimal_column = TableColumn(
        "Runs ending optimal" if results.is_complete else "Runs now optimal",
        "The fraction of runs whose latest action is optimal for this setting.",
    )
    feasible_column = TableColumn(
        "Feasible on average",
        "The fraction of runs whose average reward, from round 1, reaches the threshold.",
    )
    return [
        _build_estimate_column("Total cost", costs),
        (optimal_column, optimal_cells),
        (feasible_column, feasible_cells),
    ]


def _get_mixture_note(results: SimulationResults) -> str:
    return (
        MIXTURE_NOTE
        if any(
            resolved_setting.setting.max_arms == MIX
            for resolved_setting in results.plan.resolved_settings
        )
        else ""
    )


def build_regrets_table(results: SimulationResults) -> TextTable:
    return _build_settings_table(
        results, [_build_regret_column(results, regret) for regret in REGRETS]
    )


def build_outcomes_table(results: SimulationResults) -> TextTable:
    """Return each setting's total cost and its fractions of optimal and feasible runs."""
    return _build_settings_table(
        results, _build_outcome_columns(results), _get_mixture_note(results)
    )


def build_differences_table(results: SimulationResults, baseline_index: int) -> TextTable:
    differences = compare_with_baseline(results, baseline_index)
    columns = [
        column
        for regret in REGRETS
        for column in _build_difference_columns(results, baseline_index, differences, regret)
    ]
    return _build_settings_table(
        results, columns, _PAIRED_NOTE, format_significance_note(differences)
    )


def build_comparison_table(results: SimulationResults, baseline_index: int) -> TextTable:
    """Return each regret beside its difference from the baseline's."""
    differences, columns = compare_with_baseline(results, baseline_index), []
    for regret in REGRETS:
        columns += [
            _build_regret_column(results, regret),
            *_build_difference_columns(results, baseline_index, differences, regret),
        ]
    return _build_settings_table(
        results, columns, _PAIRED_NOTE, format_significance_note(differences)
    )


def build_overview_table(
    results: SimulationResults, baseline_index: int, regret: RecordedQuantity
) -> TextTable:
    """Return the window's table: both regrets, the differences in ``regret``, and the outcomes."""
    differences = compare_with_baseline(results, baseline_index)
    columns = []
    for quantity in REGRETS:
        columns.append(_build_regret_column(results, quantity))
        if differences and quantity is regret:
            (column, difference_cells), p_values = _build_difference_columns(
                results, baseline_index, differences, regret
            )
            columns += [(replace(column, title="Difference"), difference_cells), p_values]
    return _build_settings_table(
        results,
        columns + _build_outcome_columns(results),
        format_significance_note(differences, [regret]),
        _get_mixture_note(results),
    )


def build_pairwise_table(results: SimulationResults) -> TextTable:
    """Return a row for every pair of settings with the same threshold and horizon."""
    resolved_settings = results.plan.resolved_settings
    differences = [
        difference
        for setting_index in range(len(resolved_settings))
        for difference in compare_with_preceding(results, setting_index)
    ]
    significance_flags, rows = flag_non_significant(differences), dict[tuple[str, str], list[str]]()
    for difference in differences:
        pair = (
            resolved_settings[difference.setting_index].label,
            resolved_settings[difference.baseline_index].label,
        )
        rows.setdefault(pair, []).extend(
            [
                format_difference(difference),
                format_p_value(difference, significance_flags.get(difference)),
            ]
        )
    columns = [TableColumn("Setting", is_numeric=False), TableColumn("Baseline", is_numeric=False)]
    for regret in REGRETS:
        columns += [
            TableColumn(_format_difference_title(regret), INTERVAL_TOOLTIP),
            _P_VALUE_COLUMN,
        ]
    note = format_interval_note(results.experiment.runs)
    note += f" Runs are paired by common random numbers. {format_significance_note(differences)}"
    return TextTable(tuple(columns), tuple((*pair, *row) for pair, row in rows.items()), note)


_TABLE_BUILDERS: dict[str, Callable[[SimulationResults, int], TextTable]] = {
    "regrets": lambda results, _: build_regrets_table(results),
    "differences": build_differences_table,
    "comparison": build_comparison_table,
    "outcomes": lambda results, _: build_outcomes_table(results),
    "summary": lambda results, _: build_summary_table(results),
}
EXPORT_TABLE_NAMES = tuple(_TABLE_BUILDERS)


def build_export_table(results: SimulationResults, name: str, baseline_index: int) -> TextTable:
    """Return the table ``name``, with the run count and the horizon in its note."""
    if name not in _TABLE_BUILDERS:
        raise InputError(
            f"There is no table “{name}”. {format_suggestion(name, _TABLE_BUILDERS)}", "name"
        )
    table = _TABLE_BUILDERS[name](results, baseline_index)
    return replace(table, note=f"{format_run_extent(results)}. {table.note}")


def relabel_table(table: TextTable, labels: LabelOverrides) -> TextTable:
    return TextTable(
        tuple(
            replace(column, title=apply_label_overrides(column.title, labels))
            for column in table.columns
        ),
        tuple((apply_label_overrides(label, labels), *cells) for label, *cells in table.rows),
        table.note,
    )
