"""Whether a trial may start, given the spending limit and the trials in flight."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.items.table import COMPLETED
from csb_engine.decisions.open_trials import Trial, count_open_trials
from csb_engine.decisions.state import ArmState, DecisionState

_SPEND_TOLERANCE = 1e-9  # relative
_COST_SD_COUNT = 3
# Outcomes that wait for an earlier trial may number this many for each job, plus this fraction.
_LOOKAHEAD_PER_JOB, _LOOKAHEAD_FRACTION = 16, 0.1


def _estimate_cost(arm: ArmState) -> float:
    """Return what a trial is expected to add to the spend, which ignores an overriding price."""
    return max(arm.cost, arm.cost_sum / arm.cost_count) if arm.cost_count else arm.cost


def _estimate_high_cost(arm: ArmState) -> float:
    """Return what to reserve for a trial in flight. A few costs say little about their spread."""
    if not arm.cost_count or not (arm.is_cost_measured or arm.is_price_fixed):
        return arm.cost
    spread = math.sqrt(arm.cost_variance) + _estimate_cost(arm) / arm.cost_count
    return _estimate_cost(arm) + _COST_SD_COUNT * spread


def is_affordable(state: DecisionState, name: str, max_spend: float, reserved: float = 0) -> bool:
    """Return whether a trial of ``name`` fits within ``max_spend``, beside ``reserved``."""
    arm, committed = state.arms[name], state.total_cost + reserved
    if not arm.is_cost_known:
        return committed < max_spend
    return committed + _estimate_cost(arm) <= max_spend * (1 + _SPEND_TOLERANCE)


def is_affordable_now(
    state: DecisionState, name: str, max_spend: float, overdue_trials: Iterable[Trial]
) -> bool:
    """Like ``is_affordable``, but with every worker's trials in flight reserved.

    Only one trial of unknown cost is in flight at a time, and it reserves the highest known cost.
    """
    reserved = sum(_estimate_high_cost(state.arms[trial.name]) for trial in overdue_trials)
    for arm in state.arms.values():
        if arm.open_trials and (open_count := count_open_trials(arm)):
            if arm.is_cost_known:
                reserved += open_count * _estimate_high_cost(arm)
            elif state.arms[name].is_cost_known:
                reserved += open_count * max(map(_estimate_high_cost, state.arms.values()))
            else:
                return False
    return is_affordable(state, name, max_spend, reserved)


def is_too_far_ahead(engine: DecisionEngine, name: str, job_count: int) -> bool:
    """Return whether many outcomes of the arm wait for one slow trial to become evidence.

    The scheduler would otherwise go on paying for trials that the verdict may not need.
    """
    arm, table = engine.state.arms[name], engine.item_table
    if not arm.open_trials or engine.state.criteria.goal == "serve":
        return False
    limit = _LOOKAHEAD_PER_JOB * job_count + int(_LOOKAHEAD_FRACTION * arm.trial_count)
    if table.item_set is None:
        return len(arm.open_trials) - count_open_trials(arm) >= limit
    row = table.rows[name]
    start = int(table.prefix_lengths[row])
    if all(table.columns[str(trial.item)] != start for trial in arm.open_trials):
        return False  # the next trial is the one that they wait for
    # Twice the limit leaves room for pending, abandoned and prior items.
    statuses = table.statuses[row, start : start + 2 * limit]
    return int(np.count_nonzero(statuses == COMPLETED)) >= limit
