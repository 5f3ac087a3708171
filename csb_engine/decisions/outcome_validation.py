"""Validation and deduplication of outcomes before they are recorded."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, SupportsFloat

import numpy as np
from msgspec import Meta

from csb_engine.decisions.attempts import compute_attempt_weights
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.entries import Outcome, OutcomeRow, TrialKey
from csb_engine.decisions.items.item_set import validate_label
from csb_engine.decisions.items.table import ItemTable, check_table_size
from csb_engine.decisions.log import DecisionLog, RecordedTrial
from csb_engine.decisions.state import ArmState, DecisionState
from csb_engine.model.arms import Arm
from csb_engine.model.builtin_arms import is_repeated_histogram
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import format_exact, quote_text
from csb_engine.utils.validation import make_constraint_error, validate_value

# Two rewards of one trial are equal if they differ by at most this fraction of the reward range,
# since a value can lose its last digits in a text file or a unit conversion.
_REWARD_TOLERANCE = 1e-11
_MAX_COST = 1e100  # so that a sum of squares is finite
_Cost = Annotated[float, Meta(ge=0, le=_MAX_COST, description="a number of 0 or more")]


class InvalidOutcomeError(InputError):
    """The outcome at ``row_index``, counted from 0, cannot be recorded."""

    def __init__(self, error: InputError, row_index: int) -> None:
        super().__init__(str(error), error.field)
        self.row_index = row_index


def extract_outcomes(arms: Iterable[Arm]) -> list[Outcome]:
    """Return the independent trials that the histograms of ``arms`` count.

    Rates, weights, edited means and repeated attempts at a few tasks give none.
    """
    return [
        Outcome(arm.name, reward, count)
        for arm in arms
        if arm.histogram.counted and not arm.modified and not is_repeated_histogram(arm.histogram)
        for reward, count in zip(arm.histogram.rewards, arm.histogram.weights, strict=True)
        if count
    ]


def check_arm_name(state: DecisionState, name: object) -> None:
    if not isinstance(name, str) or name not in state.arms:
        suggestion = format_suggestion(str(name), state.arms)
        raise InputError(f"There is no arm {quote_text(str(name))}. {suggestion}", "name")


def _convert_reward(reward: object) -> float:
    """Return ``reward`` as a float. Unlike a parameter, it may be a bool or any numeric scalar."""
    if isinstance(reward, SupportsFloat) and not isinstance(reward, str):
        with suppress(TypeError, ValueError, OverflowError):
            return float(reward)
    raise make_constraint_error("reward", "one number in the reward range", reward)


def validate_reward(criteria: DecisionCriteria, reward: object) -> float:
    if type(reward) is not float:
        reward = _convert_reward(reward)
    low, high = criteria.reward_range
    if low <= reward <= high:
        return reward
    if math.isnan(reward):
        raise InputError(
            "reward must be a number, got NaN. If the trial failed to run, record it as failed.",
            "reward",
        )
    raise InputError(
        f"reward must be in the reward range, {low:g} to {high:g}, got {format_exact(reward)}.",
        "reward",
    )


def validate_cost(cost: object) -> float:
    if type(cost) is float and 0 <= cost <= _MAX_COST:
        return cost
    return float(validate_value("cost", cost, _Cost))


def _validate_item(table: ItemTable, item: object, segment: str | None) -> str | None:
    key = validate_label("item", item)
    if key and segment:
        # An import joins the segment to an id only where segments reuse ids.
        bare_key = key.removeprefix(prefix := f"{segment} / ")
        spellings = key, bare_key, prefix + bare_key
        key = next((text for text in spellings if table.segments.get(text) == segment), key)
    if table.item_set is None or key in table.columns:
        return key
    if key is None:
        raise InputError("item is required, since this decision has a fixed item set.", "item")
    raise InputError(f"item must be in the decision’s item set, got {quote_text(key)}.", "item")


def is_duplicate_trial(
    criteria: DecisionCriteria, row: OutcomeRow, recorded: RecordedTrial | None
) -> bool:
    """Return whether ``row`` repeats ``recorded``, the trial with the same key if there is one.

    Raises:
        InputError: Their rewards differ.
    """
    if recorded is None or recorded.reward is None or row.reward is None:
        return recorded is not None
    if abs(recorded.reward - row.reward) > _REWARD_TOLERANCE * criteria.reward_span:
        raise InputError(
            f"The trial {quote_text(str(row.id))} of {quote_text(row.name)} is already recorded "
            f"with the reward {format_exact(recorded.reward)}, got {format_exact(row.reward)}. "
            "Give each trial a unique id.",
            "id",
        )
    return True


def _resolve_trial_item(arm: ArmState, trial_id: str, item: str | int | None) -> str | int | None:
    """Return the item of the pending trial ``trial_id``, or ``item`` if it is not pending."""
    asked_item = next((trial.item for trial in arm.open_trials if trial.id == trial_id), None)
    if asked_item and validate_label("item", item) not in (None, asked_item):
        raise InputError(
            f"item must be {quote_text(asked_item)} for the trial {quote_text(trial_id)}, got "
            f"{quote_text(str(item))}.",
            "item",
        )
    return asked_item or item


def validate_outcome(state: DecisionState, table: ItemTable, outcome: Outcome) -> OutcomeRow:
    name, reward, count, trial_id, item, cost, segment, accepted = outcome
    check_arm_name(state, name)
    arm = state.arms[name]
    if reward is not None:
        reward = validate_reward(state.criteria, reward)
    if isinstance(count, str) or not 0 <= count <= limits.MAX_HORIZON:
        raise make_constraint_error("count", f"a number from 0 to {limits.MAX_HORIZON:,}", count)
    if accepted not in (None, True, False):
        raise make_constraint_error("accepted", "true, false or None", accepted)
    trial_id = validate_label("id", trial_id)
    if trial_id is not None and table.item_set:
        item = _resolve_trial_item(arm, trial_id, item)
    segment = validate_label("segment", segment)
    return OutcomeRow(  # by position, which is twice as fast
        str(name),
        reward,
        float(count),
        trial_id,
        arm.cost if cost is None else validate_cost(cost),
        cost is not None,
        _validate_item(table, item, segment),
        1.0,
        segment,
        None if accepted is None else bool(accepted),
    )


def _check_segment(row: OutcomeRow, known_segment: str) -> None:
    """Reject one id for two items, of which the second would be taken for a repeat."""
    if row.segment != known_segment:
        raise InputError(
            f"The item {quote_text(str(row.item))} is in the segment {quote_text(known_segment)}, "
            f"got {quote_text(str(row.segment))}. If segments reuse ids, assign the role item to "
            "both the segment’s column and the id’s.",
            "item",
        )


def validate_outcomes(
    state: DecisionState, table: ItemTable, outcomes: Iterable[Outcome]
) -> list[OutcomeRow]:
    """Return ``outcomes``, which may be plain tuples, as rows, or raise ``InvalidOutcomeError``."""
    rows: list[OutcomeRow] = []
    segments = table.segments.copy()
    try:
        for outcome in outcomes:
            row = validate_outcome(
                state, table, outcome if type(outcome) is Outcome else Outcome(*outcome)
            )
            if row.item and row.segment:
                _check_segment(row, segments.setdefault(row.item, row.segment))
            rows.append(row)
    except InputError as error:
        raise InvalidOutcomeError(error, len(rows)) from None
    new_items = {row.item for row in rows if row.item is not None and row.item not in table.columns}
    check_table_size(len(state.arms), len(table.columns) + len(new_items))
    return rows


def deduplicate_rows(
    criteria: DecisionCriteria, rows: Sequence[OutcomeRow], log: DecisionLog
) -> list[OutcomeRow]:
    """Return ``rows`` without duplicate trial ids. Equal rows with no id or item are merged."""
    merged_counts: dict[OutcomeRow, float] = defaultdict(float)
    new_trials: dict[TrialKey, RecordedTrial] = {}
    identified_rows = []
    for row_index, row in enumerate(rows):
        if not row.count:
            continue
        if (key := row.trial_key) is None:
            if row.item is None:
                merged_counts[row] += row.count
            else:
                identified_rows.append(row)
            continue
        try:
            if not is_duplicate_trial(criteria, row, new_trials.get(key) or log.find_trial(key)):
                new_trials[key] = RecordedTrial(row.reward)
                identified_rows.append(row)
        except InputError as error:
            raise InvalidOutcomeError(error, row_index) from None
    return [row._replace(count=count) for row, count in merged_counts.items()] + identified_rows


def weigh_attempts(table: ItemTable, rows: list[OutcomeRow]) -> list[OutcomeRow]:
    """Return ``rows`` with the weights by which each item counts once for an arm."""
    indices = [index for index, row in enumerate(rows) if row.item is not None]
    attempts = [rows[index] for index in indices]
    item_codes: dict[str | None, int] = {}
    weights = compute_attempt_weights(
        np.array([table.rows[row.name] for row in attempts]),
        np.array([item_codes.setdefault(row.item, len(item_codes)) for row in attempts]),
        np.array([row.count for row in attempts]),
        np.array([row.reward is not None for row in attempts]),
        # A batch of failures with their reruns may be even by chance.
        np.array([row.name not in table.single_attempt_arms for row in attempts]),
    )
    weighted_rows = rows.copy()
    for index, row, weight in zip(indices, attempts, weights.tolist(), strict=True):
        if (weight := 0.0 if table.has_completed(row) else weight) != row.weight:
            weighted_rows[index] = row._replace(weight=weight)
    return weighted_rows
