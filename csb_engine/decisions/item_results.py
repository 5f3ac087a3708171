"""A decision's outcomes on items, as a data frame."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csb_engine.decisions.attempts import average_attempts
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.entries import OutcomeRow

if TYPE_CHECKING:
    import pandas as pd


def build_item_results(engine: DecisionEngine) -> pd.DataFrame:
    """Return the value of each arm in use on each of its items. ``Decision.results`` says more."""
    import pandas as pd

    state, log, costs = engine.state, engine.log, engine.state.active_costs
    first_number = state.first_item_entry or log.count_entries() + 1
    rows = [
        row
        for entry in log.read_entries(first_number, log.count_entries(), include_rows=True)
        if not entry.undone
        for row in entry.rows
        if row.item is not None and row.reward is not None and row.name in costs
    ]
    attempts = pd.DataFrame(rows, columns=list(OutcomeRow._fields))
    segments = engine.item_table.segments
    attempts["segment"] = pd.Series([segments.get(str(row.item)) for row in rows], dtype=object)
    arms = state.arms
    attempts["cost"] = [
        row.cost
        if row.is_cost_measured and not arms[row.name].is_price_fixed
        else (costs[row.name] if arms[row.name].is_cost_known else None)
        for row in rows
    ]
    return average_attempts(attempts, attempts["weight"].to_numpy(float))
