"""Changing a decision's arms, criteria and file mode."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from csb_engine.decisions import notes
from csb_engine.decisions.criteria import MUTABLE_CRITERIA, DecisionCriteria
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.entries import (
    FILE_MODES,
    ArmChange,
    ArmValues,
    ChangeDetails,
    CriteriaChange,
    CriteriaValues,
    FileMode,
    FileModeChange,
)
from csb_engine.decisions.feasibility import FeasibilityTest
from csb_engine.decisions.items.item_set import ItemSet
from csb_engine.decisions.items.table import check_table_size
from csb_engine.decisions.outcome_validation import check_arm_name
from csb_engine.decisions.repeated_files import get_file_mode
from csb_engine.decisions.state import ArmState, DecisionState, PostHocChange, Verdict
from csb_engine.model.objective import ReferenceArm
from csb_engine.utils.errors import InputError, add_error_context, check_unicode, format_suggestion
from csb_engine.utils.formatting import quote_text
from csb_engine.utils.number_parsing import parse_number
from csb_engine.utils.validation import NonNegativeNumber, make_constraint_error, validate_value

MEASURED_COST_TEXT = "measured"


def parse_price(text: str) -> float | None:
    """Return the cost of one trial, or None for ``MEASURED_COST_TEXT``."""
    return None if text.strip().lower() == MEASURED_COST_TEXT else parse_number(text)


def _validate_arm(name: object, cost: object) -> float | None:
    """Check an arm's ``name``, and return its ``cost`` as a float, or None to measure it."""
    if not isinstance(name, str) or not name.strip() or name.splitlines() != [name]:
        raise InputError(f"name must be non-empty text on one line, got {name!r:.40}.", "name")
    check_unicode(name, "name")
    if cost is None:
        return None
    with add_error_context(quote_text(name)):
        return float(validate_value("cost", cost, NonNegativeNumber))


def _check_goal(state: DecisionState, criteria: DecisionCriteria) -> None:
    if criteria.goal == "serve" and state.verdict.scope == "item_set":
        raise InputError(
            "goal must be “find” for a fixed item set, got “serve”. Real traffic brings its own "
            "items.",
            "goal",
        )


def create_state(
    criteria: DecisionCriteria, costs: Mapping[str, float | None], item_set: ItemSet | None
) -> DecisionState:
    if not hasattr(costs, "items"):
        raise make_constraint_error("costs", "a mapping of arm names to costs", costs)
    arms = {str(name): ArmState(_validate_arm(name, cost)) for name, cost in costs.items()}
    state = DecisionState(criteria, arms, Verdict(scope="item_set" if item_set else "population"))
    _check_goal(state, criteria)
    check_table_size(len(arms), len(item_set.items) if item_set else 0)
    return state


def set_criteria(state: DecisionState, criteria: DecisionCriteria) -> None:
    """Replace the criteria without logging. Raise ``InputError`` if they do not fit the arms."""
    FeasibilityTest(criteria, state.active_costs)
    _check_goal(state, criteria)
    state.criteria = criteria


def set_arm(state: DecisionState, name: str, arm: ArmState | None) -> None:
    """Replace an arm without logging, or remove it if ``arm`` is None.

    Raises:
        InputError: The resulting arms do not fit the criteria.
    """
    arms = {key: value for key, value in (state.arms | {name: arm}).items() if value}
    costs = replace(state, arms=arms).active_costs
    if state.criteria.threshold == ReferenceArm(name) and name not in costs:
        raise InputError(
            f"{quote_text(name)} is the reference arm. Change the threshold first.", "name"
        )
    FeasibilityTest(state.criteria, costs)
    state.arms = arms
    state.dirty_arms.add(name)


def _log_change(
    engine: DecisionEngine, note: str, details: ChangeDetails, affects_validity: bool = True
) -> None:
    """Log a change. One that ``affects_validity`` after the first outcome causes a warning."""
    state = engine.state
    entry_number = engine.append_entry("change", [], note, details)
    if affects_validity and state.trial_count:
        state.post_hoc_changes.append(PostHocChange(entry_number, note, state.trial_count))
    state.queued_arms = []
    engine.rebuild_rules()


def _change_arm(engine: DecisionEngine, name: str, values: ArmValues, note: str) -> None:
    arm, changes = engine.state.arms.get(name), values.to_dict()
    previous = ArmValues(**{field: getattr(arm, field) for field in changes}) if arm else None
    if previous != values:
        set_arm(engine.state, name, replace(arm or ArmState(None), **changes))
        _log_change(engine, note, ArmChange(name, previous))


def _build_price_values(arm: ArmState | None, price: float | None) -> ArmValues:
    """Return the values that set ``price``. It overrides the costs that were already measured."""
    return ArmValues(price, is_price_fixed=bool(arm and arm.cost_count) and price is not None)


def add_arm(engine: DecisionEngine, name: str, cost: float | None) -> None:
    cost = _validate_arm(name, cost)
    if name in engine.state.active_costs:
        raise InputError(f"There is already an arm named {quote_text(name)}.", "name")
    check_table_size(len({*engine.state.arms, name}), len(engine.item_table.columns))
    note = notes.describe_addition(name, cost, was_retired=name in engine.state.arms)
    values = replace(_build_price_values(engine.state.arms.get(name), cost), is_retired=False)
    _change_arm(engine, str(name), values, note)


def retire_arm(engine: DecisionEngine, name: str) -> None:
    check_arm_name(engine.state, name)
    _change_arm(engine, str(name), ArmValues(is_retired=True), notes.describe_retirement(name))


def reprice_arm(engine: DecisionEngine, name: str, cost: float | None) -> None:
    cost = _validate_arm(name, cost)
    check_arm_name(engine.state, name)
    arm = engine.state.arms[name]
    note = notes.describe_repricing(name, None if arm.is_cost_measured else arm.price, cost)
    _change_arm(engine, str(name), _build_price_values(arm, cost), note)


def change_criteria(engine: DecisionEngine, changes: Mapping[str, Any]) -> None:
    for field in changes.keys() - MUTABLE_CRITERIA:
        suggestion = format_suggestion(field, MUTABLE_CRITERIA)
        raise InputError(f"{field} cannot be changed. {suggestion}", field)
    old = engine.state.criteria
    new = dataclasses.replace(old, **changes)
    fields = [field for field in MUTABLE_CRITERIA if getattr(old, field) != getattr(new, field)]
    if fields:
        set_criteria(engine.state, new)
        previous = CriteriaValues(**{field: getattr(old, field) for field in fields})
        note = notes.describe_criteria_change(old, new, fields)
        _log_change(engine, note, CriteriaChange(previous), affects_validity=fields != ["goal"])


def set_file_mode(engine: DecisionEngine, file_mode: FileMode) -> None:
    if file_mode != get_file_mode(engine.log):
        note = notes.describe_file_mode(FILE_MODES[file_mode])
        _log_change(engine, note, FileModeChange(file_mode), affects_validity=False)
