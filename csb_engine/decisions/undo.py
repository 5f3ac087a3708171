"""Undoing a log entry, so that the state is what the remaining entries imply."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.editing import set_arm, set_criteria
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.entries import (
    ArmChange,
    ArmValues,
    CriteriaChange,
    EntryDetails,
    LogEntry,
    PartialValues,
)
from csb_engine.decisions.log import DecisionLog
from csb_engine.decisions.outcome_sums import sum_outcomes_by_arm
from csb_engine.decisions.state import ArmState, DecisionState
from csb_engine.utils.errors import InputError, add_error_context


class _Replacement(NamedTuple):
    """The values that one change entry replaced."""

    is_undone: bool
    previous: PartialValues


def _resolve_values(history: Sequence[_Replacement]) -> dict[str, Any]:
    """Return the effective value of each field whose latest change in ``history`` is undone.

    An entry stores only what it replaced. So the value that the last remaining change set, or the
    initial value if none remains, is the one that the next change of that field replaced.
    """
    values: dict[str, Any] = {}
    for replacement in history:
        for field, value in replacement.previous.to_dict().items():
            if replacement.is_undone:
                values.setdefault(field, value)
            else:
                values.pop(field, None)
    return values


def _resolve_criteria(
    criteria: DecisionCriteria, changes: Sequence[LogEntry], fields: set[str]
) -> DecisionCriteria:
    """Return ``criteria`` with ``fields`` as the ``changes`` that are not undone leave them."""
    history = [
        _Replacement(entry.undone, entry.details.previous)
        for entry in changes
        if isinstance(entry.details, CriteriaChange)
    ]
    values = {field: value for field, value in _resolve_values(history).items() if field in fields}
    return dataclasses.replace(criteria, **values)


def _resolve_arm(name: str, arm: ArmState, changes: Sequence[LogEntry]) -> ArmState | None:
    """Return ``arm`` as the ``changes`` that are not undone leave it.

    An arm whose addition is undone stays as retired while other entries refer to it, and is None
    once none does.
    """
    history, is_added = [], False
    for entry in changes:
        if isinstance(entry.details, ArmChange) and entry.details.name == name:
            previous = entry.details.previous
            is_added |= previous is None
            history.append(_Replacement(entry.undone, previous or ArmValues(is_retired=True)))
    has_active_change = not all(replacement.is_undone for replacement in history)
    if is_added and not (arm.trial_count or arm.failure_count or has_active_change):
        return None
    return replace(arm, **_resolve_values(history))


def _revert_change(
    state: DecisionState, details: EntryDetails | None, changes: Sequence[LogEntry]
) -> None:
    """Recompute what the change with ``details`` set, from the remaining ``changes``."""
    if isinstance(details, CriteriaChange):
        fields = set(details.previous.to_dict())
        set_criteria(state, _resolve_criteria(state.criteria, changes, fields))
    elif isinstance(details, ArmChange) and (name := details.name) in state.arms:
        set_arm(state, name, _resolve_arm(name, state.arms[name], changes))


def _remove_outcomes(state: DecisionState, entry: LogEntry, changes: Sequence[LogEntry]) -> None:
    for name, sums in sum_outcomes_by_arm(state.criteria, entry.rows).items():
        arm = state.get_arm_for_update(name)
        arm.remove_outcomes(entry.number, sums)
        trial_ids = {row.id for row in entry.rows if row.name == name}
        arm.open_trials = [
            trial
            for trial in arm.open_trials
            if trial.held_reward is None or trial.id not in trial_ids
        ]
        arm.add_failures(-sums.failure_count, 0)
        state.undone_trial_count += sums.trial_count
        if arm.is_retired and _resolve_arm(name, arm, changes) is None:
            set_arm(state, name, None)


def _read_active_entry(log: DecisionLog, entry_number: int | None) -> LogEntry:
    if entry_number is None and (entry_number := log.find_last_active_entry()) is None:
        raise InputError("There is nothing to undo.", "entry")
    if not 1 <= entry_number <= log.count_entries():
        raise InputError(f"The log has no entry {entry_number}.", "entry")
    (entry,) = log.read_entries(entry_number, entry_number, include_rows=True)
    if entry.undone:
        raise InputError(f"Entry {entry_number} is already undone.", "entry")
    return entry


def undo_entry(engine: DecisionEngine, entry_number: int | None) -> LogEntry:
    """Undo and return the entry ``entry_number`` or, if that is None, the latest active one."""
    state, entry = engine.state, _read_active_entry(engine.log, entry_number)
    changes = [
        dataclasses.replace(change, undone=True) if change.number == entry.number else change
        for change in engine.log.read_change_entries()
    ]
    if entry.kind == "change":
        with add_error_context(f"Entry {entry.number} cannot be undone before the later changes"):
            _revert_change(state, entry.details, changes)
        state.post_hoc_changes = [
            change for change in state.post_hoc_changes if change.entry_number != entry.number
        ]
    else:
        _remove_outcomes(state, entry, changes)
    engine.log.mark_entry_undone(entry)
    if any(row.item is not None for row in entry.rows):
        state.invalidate_item_table()
        engine.item_table.synchronise(engine.log, state)
    state.queued_arms = []
    engine.rebuild_rules()
    return entry
