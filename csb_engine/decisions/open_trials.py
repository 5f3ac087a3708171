"""Trials with ids, from their scheduling until their outcome is evidence.

At population scope an outcome is held back while an earlier trial of its arm is pending, so that
failures which take longer than successes cannot bias a verdict. An item set needs no such rule,
since only the completed prefix of its order is tested.
"""

from __future__ import annotations

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from csb_engine.decisions.entries import OutcomeRow
from csb_engine.decisions.state import ArmState, DecisionState, OpenTrial


@dataclass(frozen=True, slots=True)
class Trial:
    """One evaluation to run.

    Attributes:
        id: Identifies the trial, so that recording it twice counts once.
        name: The arm to try.
        item: An item of the item set, as it was given. With no item set, the trial's number for
            its arm, counted from 0.
    """

    id: str
    name: str
    item: str | int


def add_open_trial(
    name: str, arm: ArmState, item: str | int, item_key: str | None, timeout: float | None
) -> Trial:
    # The letter keeps a spreadsheet from reading the id as a number.
    trial, now = Trial(f"t{secrets.token_hex(6)}", name, item), time.time()
    expiry_time = None if timeout is None else now + timeout
    arm.open_trials.append(OpenTrial(trial.id, item_key, now, arm.trial_count, expiry_time))
    return trial


def count_open_trials(arm: ArmState) -> int:
    """Return the number of the arm's pending trials that have an id."""
    return sum(trial.held_reward is None for trial in arm.open_trials)


def is_open_trial(arm: ArmState, row: OutcomeRow) -> bool:
    """Return whether ``row`` is the outcome of a pending trial of the item set."""
    return row.item is not None and any(trial.item == row.item for trial in arm.open_trials)


def set_open_trials(arm: ArmState, trials: list[OpenTrial]) -> None:
    """Keep only ``trials``, and release the rewards that no pending trial precedes."""
    arm.open_trials = list(dropwhile(lambda trial: trial.held_reward is not None, trials))


def close_trials(state: DecisionState, arm: ArmState, rows: Sequence[OutcomeRow]) -> int:
    """End the pending trials that ``rows`` of one arm complete, and return their number."""
    if not arm.open_trials:
        row_count = 1 if len(rows) == 1 == rows[0].count else round(sum(row.count for row in rows))
        closed_count = min(arm.pending_count, row_count)
        arm.pending_count -= closed_count
        return closed_count
    anonymous_count = arm.pending_count - count_open_trials(arm)
    rows_by_id = {row.id: row for row in rows}
    # A late failure of an expired trial leaves the trial that replaced it pending.
    items = {row.item for row in rows if row.item and (row.reward is not None or row.id is None)}
    remaining_trials, closed_count = [], 0
    for trial in arm.open_trials:
        row = rows_by_id.get(trial.id)
        if trial.held_reward is not None or (row is None and trial.item not in items):
            remaining_trials.append(trial)
            continue
        closed_count += 1
        if row and row.reward is not None and row.weight == 1 and trial.item is None:
            trial.held_reward = state.criteria.normalise_reward(row.reward)
            remaining_trials.append(trial)
    set_open_trials(arm, remaining_trials)
    closed_count += min(anonymous_count, round(sum(row.count for row in rows)) - closed_count)
    arm.pending_count -= closed_count
    return closed_count
