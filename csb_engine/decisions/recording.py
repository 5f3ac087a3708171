"""Recording single trials, tallies and batches of outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from csb_engine.decisions import notes, repeated_files
from csb_engine.decisions.editing import set_file_mode
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.entries import (
    EntryKind,
    FileDetails,
    FileMode,
    Outcome,
    OutcomeRow,
    OutcomeSource,
)
from csb_engine.decisions.items.table import ItemTable, check_table_size
from csb_engine.decisions.open_trials import Trial, close_trials, is_open_trial
from csb_engine.decisions.outcome_sums import (
    group_rows_by_arm,
    sum_outcomes_by_arm,
    sum_single_trial,
)
from csb_engine.decisions.outcome_validation import (
    deduplicate_rows,
    is_duplicate_trial,
    validate_outcome,
    validate_outcomes,
    weigh_attempts,
)
from csb_engine.decisions.state import ArmState, DecisionState, OutcomeSums
from csb_engine.utils.formatting import replace_undecodable
from csb_engine.utils.validation import make_constraint_error, validate_value

_MAX_COINCIDENCE_PROBABILITY = 1e-4
# Data frames often hold counts as floats.
_Count = Annotated[float, Meta(ge=0, multiple_of=1, description="an integer of 0 or more")]


@dataclass(frozen=True)
class RecordingResult:
    """What a batch of outcomes added to a decision. ``str`` gives it as a phrase.

    Attributes:
        trials: The number of trials that gave a reward, in which an item counts once for an arm.
        failed: The number of trials that failed to run.
        repeated: The number of trials that were skipped because they were already recorded.
        further_attempts: The number of trials beyond an arm's first on the same item. They add to
            the spend, and not to ``trials``.
    """

    trials: int
    failed: int
    repeated: int
    further_attempts: int = 0

    def __str__(self) -> str:
        return notes.describe_batch(self.trials, self.failed, self.repeated, self.further_attempts)


def _note_start_of_sampling(engine: DecisionEngine, is_in_order: bool) -> None:
    """End the item set's prior outcomes, if the next entry ``is_in_order``."""
    if is_in_order and engine.item_table.item_set and not engine.state.first_sampled_entry:
        engine.state.first_sampled_entry = engine.log.count_entries() + 1


def _follows_item_order(table: ItemTable, rows: list[OutcomeRow]) -> bool:
    """Return whether ``rows`` were sampled in the item set's order, as an export's were.

    They were if some arm has more of the order's first items than chance can explain.
    """
    rows_by_arm = group_rows_by_arm(rows)
    for arm_rows in rows_by_arm.values():
        columns = {table.columns[row.item] for row in arm_rows if row.item is not None}
        probability = float(len(rows_by_arm))
        for column in takewhile(columns.__contains__, range(len(columns))):
            probability *= (len(columns) - column) / (len(table.columns) - column)
        if probability < _MAX_COINCIDENCE_PROBABILITY:
            return True
    return False


def _add_sums(state: DecisionState, name: str, entry_number: int, sums: OutcomeSums) -> None:
    arm = state.get_arm_for_update(name)
    if sums.failure_count:
        arm.add_failures(sums.failure_count, state.attempt_count)
    arm.add_outcomes(entry_number, sums)


def record_trial(engine: DecisionEngine, outcome: Outcome) -> bool:
    """Record one trial. Return False if its id is a duplicate, or its item a repeat."""
    state, table = engine.state, engine.item_table
    row = validate_outcome(state, table, outcome)
    if (key := row.trial_key) and is_duplicate_trial(
        state.criteria, row, engine.log.find_trial(key)
    ):
        return False
    name, arm = row.name, state.arms[row.name]
    if row.item is not None:
        check_table_size(len(state.arms), len(table.columns) + (row.item not in table.columns))
        # A user who follows a preview is in order too.
        is_next_item = table.columns.get(row.item) == table.prefix_lengths[table.rows[name]]
        _note_start_of_sampling(engine, is_next_item or is_open_trial(arm, row))
        if table.has_completed(row):
            row = row._replace(weight=0.0)
    previous_inputs = _get_rule_inputs(engine, arm) if row.is_cost_measured or row.item else None
    entry_number = engine.append_entry("outcomes", [row])
    was_pending = close_trials(state, arm, [row]) > 0
    if was_pending and row.reward is not None and not (row.is_cost_measured or arm.is_cost_known):
        arm.costless_count += 1
    engine.scheduler.complete_trial(name, row.reward if row.weight else None, was_pending)
    _add_sums(state, name, entry_number, sum_single_trial(state.criteria, row))
    if previous_inputs and previous_inputs != _get_rule_inputs(engine, arm):
        engine.rebuild_rules()
    else:
        has_cost_changed = row.is_cost_measured and arm.is_cost_measured
        engine.stopping_rule.update_arm(name, has_cost_changed)
        if has_cost_changed:
            engine.scheduler.discard_serving_policy()
    return bool(row.weight)


def record_asked_trial(
    engine: DecisionEngine, trial: Trial, reward: float | None, cost: float | None
) -> bool:
    if not isinstance(trial, Trial):
        raise make_constraint_error("trial", "a Trial from ask_trial", trial)
    # With no item set, a trial's number is only a hint to its evaluator.
    item = trial.item if engine.item_table.item_set else None
    return record_trial(engine, Outcome(trial.name, reward, 1, trial.id, item, cost))


def _get_rule_inputs(engine: DecisionEngine, arm: ArmState) -> tuple[bool, bool, int]:
    """Return what a trial of ``arm`` can change, and a stopping rule cannot follow."""
    return arm.is_cost_measured, engine.item_table.has_shared_items, engine.item_table.revision


def record_tally(engine: DecisionEngine, name: str, successes: int, trials: int) -> RecordingResult:
    """Record ``successes`` trials with the best reward, and the others with the worst."""
    trials = int(validate_value("trials", trials, _Count))
    successes = int(validate_value("successes", successes, _Count))
    if successes > trials:
        raise make_constraint_error("successes", f"at most the {trials:,} trials", successes)
    criteria = engine.state.criteria
    tally = [
        Outcome(name, criteria.best_reward, successes),
        Outcome(name, criteria.worst_reward, trials - successes),
    ]
    note = notes.describe_tally(name, successes, trials)
    return _record_rows(
        engine, validate_outcomes(engine.state, engine.item_table, tally), trials, note
    )


def record_outcomes(
    engine: DecisionEngine,
    outcomes: Sequence[Outcome],
    source: OutcomeSource | None,
    allow_duplicates: bool,
    skip_count: int,
    file_mode: FileMode | None,
) -> RecordingResult:
    """Record ``outcomes`` as one entry. ``Decision.record`` documents the parameters."""
    if file_mode is not None:
        validate_value("file_mode", file_mode, FileMode)
    rows = validate_outcomes(engine.state, engine.item_table, outcomes)
    if rows and not 0 <= skip_count < len(rows):
        raise make_constraint_error("skip", f"from 0 to {len(rows) - 1:,}", skip_count)
    trial_count = round(sum(row.count for row in rows[skip_count:]))
    if source is None or not rows:
        return _record_rows(engine, rows[skip_count:], trial_count)
    source = replace(source, name=replace_undecodable(source.name))
    details = repeated_files.build_file_details(engine.state.criteria, rows, source)
    effective_mode = file_mode or repeated_files.get_file_mode(engine.log)
    if allow_duplicates:
        details = replace(details, is_outside_totals=effective_mode == "totals")
        rows = rows[skip_count:]
    else:
        rows = repeated_files.remove_overlap(engine, details, rows, skip_count, effective_mode)
        # A log that has grown repeats its earlier rows, which were paid for only once.
        rows = [row for row in rows if row.id or not engine.item_table.has_completed(row)]
    return _record_rows(engine, rows, trial_count, details=details, file_mode=file_mode)


def _record_rows(
    engine: DecisionEngine,
    rows: list[OutcomeRow],
    submitted_count: int,
    note: str = "",
    details: FileDetails | None = None,
    file_mode: FileMode | None = None,
) -> RecordingResult:
    """Log ``rows`` as one entry. ``submitted_count`` includes the trials removed as duplicates."""
    state = engine.state
    rows = weigh_attempts(engine.item_table, deduplicate_rows(state.criteria, rows, engine.log))
    sums_by_arm = sum_outcomes_by_arm(state.criteria, rows)
    trial_count = sum(sums.trial_count for sums in sums_by_arm.values())
    failure_count = sum(sums.failure_count for sums in sums_by_arm.values())
    new_count = round(sum(row.count for row in rows))
    result = RecordingResult(
        trial_count,
        failure_count,
        repeated=submitted_count - new_count,
        further_attempts=new_count - trial_count - failure_count,
    )
    if file_mode:
        set_file_mode(engine, file_mode)
    if not rows:
        return result
    if details:
        note = notes.describe_file(str(result), details.source.name)
    kind: EntryKind = "file" if details else "outcomes"
    if engine.item_table.item_set and not state.first_sampled_entry:
        was_asked = any(is_open_trial(state.arms[row.name], row) for row in rows)
        _note_start_of_sampling(engine, was_asked or _follows_item_order(engine.item_table, rows))
    entry_number = engine.append_entry(kind, rows, note or str(result), details)
    for name, arm_rows in group_rows_by_arm(rows).items():
        close_trials(state, state.arms[name], arm_rows)
        _add_sums(state, name, entry_number, sums_by_arm[name])
    state.queued_arms = [name for name in state.queued_arms if name not in sums_by_arm]
    engine.rebuild_rules()
    return result
