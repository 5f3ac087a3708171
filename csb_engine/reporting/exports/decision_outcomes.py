"""A decision's outcomes as a table that records back to the same verdict and spend."""

from __future__ import annotations

import pandas as pd

from csb_engine.decisions.entries import LogEntry, OutcomeRow, compute_item_rewards
from csb_engine.decisions.summary import DecisionSummary

_FAILURE_TEXT = "failed to run"


def _is_exported(row: OutcomeRow) -> bool:
    """Return False for a failed trial that neither cost anything nor can abandon an item."""
    return row.reward is not None or row.item is not None or row.is_cost_measured


def build_outcomes_frame(summary: DecisionSummary, entries: list[LogEntry]) -> pd.DataFrame:
    """Return the log's rows. The columns after ``entry`` appear only if some row has a value.

    Each attempt at an item has the item's value as its ``reward``, since one file cannot say which
    attempts were averaged. ``attempt_reward`` has the attempt's own, where that differs.
    """
    entries = [entry for entry in entries if not entry.undone]
    rows = [(entry.number, row) for entry in entries for row in entry.rows if _is_exported(row)]
    item_rewards = compute_item_rewards(row for _, row in rows)
    measured_names = {arm.name for arm in summary.arms if arm.is_cost_measured}

    def build_record(entry_number: int, row: OutcomeRow) -> tuple[object, ...]:
        reward = row.reward
        if reward is not None and row.item is not None:
            reward = item_rewards.get((row.name, row.item), reward)
        is_charged = reward is not None and (row.cost > 0 or row.name not in measured_names)
        cost = row.cost if row.is_cost_measured or is_charged else None
        return (
            *(row.name, cost, reward, row.count, row.id, entry_number),
            *(row.item, row.segment, row.accepted),
            _FAILURE_TEXT if reward is None else None,
            None if reward == row.reward else row.reward,
        )

    optional_columns = ["item", "segment", "accepted", "error", "attempt_reward"]
    frame = pd.DataFrame(
        [build_record(*row) for row in rows],
        columns=["name", "cost", "reward", "count", "trial_id", "entry", *optional_columns],
    ).astype(dict.fromkeys(("cost", "reward", "count", "attempt_reward"), float))
    frame = frame.drop(columns=[name for name in optional_columns if frame[name].isna().all()])
    return frame if (frame["count"] % 1).any() else frame.astype({"count": "int64"})
