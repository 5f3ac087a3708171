"""Whether measured costs order the arms. Costs are unbounded, so this has no guarantee."""

from __future__ import annotations

import math
from collections.abc import Collection

from csb_engine.decisions.state import ArmState, DecisionState

_MIN_COST_COUNT = 3
_MAX_COST_COUNT = 30  # beyond which a difference is too small to be worth more trials
_STANDARD_ERROR_COUNT = 2


def _compute_relative_variance(arms: Collection[ArmState]) -> float:
    """Return the squared coefficient of variation of one trial's cost, pooled over ``arms``."""
    arms = [arm for arm in arms if arm.cost_count > 1 and arm.cost]
    squares = sum(arm.cost_count * arm.cost_variance / arm.cost**2 for arm in arms)
    return squares / max(1, sum(arm.cost_count - 1 for arm in arms))


def compute_cost_errors(state: DecisionState, item_count: int | None) -> dict[str, float]:
    """Return the standard error of each measured mean cost, over ``item_count`` items if finite."""
    arms = {
        name: arm
        for name, arm in state.arms.items()
        if arm.cost_count and arm.is_cost_measured and not arm.is_retired
    }
    # A few costs often miss the rare expensive trial, so an arm's own variance is only a minimum.
    relative_variance = _compute_relative_variance(arms.values())
    return {
        name: math.sqrt(
            max(arm.cost_variance, relative_variance * arm.cost**2)
            * max(0, 1 / arm.cost_count - 1 / (item_count or math.inf))
        )
        for name, arm in arms.items()
    }


def find_close_cost_arms(
    state: DecisionState, errors: dict[str, float], action: Collection[str]
) -> list[str]:
    """Return the other arms that cost no less than ``action``, but may truly cost less."""
    cost = sum(state.arms[name].cost for name in action) / len(action)
    action_error = math.hypot(*(errors.get(name, 0) for name in action)) / len(action)
    return [
        name
        for name, arm_cost in state.active_costs.items()
        if name not in action
        and 0
        <= arm_cost - cost
        < _STANDARD_ERROR_COUNT * math.hypot(errors.get(name, 0), action_error)
    ]


def list_arms_to_measure(
    state: DecisionState, item_count: int | None, action: Collection[str]
) -> list[str]:
    """Return the arms whose cost needs more trials before ``action`` is taken as the cheapest."""
    errors = compute_cost_errors(state, item_count)
    close_names = find_close_cost_arms(state, errors, action)
    return [
        name
        for name, arm in state.arms.items()
        if arm.is_cost_measured and not arm.is_retired
        # Trials that gave no cost count too, or an arm that gives none would get them all.
        if (arm.trial_count if arm.cost_count else arm.costless_count) + arm.pending_count
        < (_MAX_COST_COUNT if name in close_names else _MIN_COST_COUNT)
    ]


def list_arms_without_cost(state: DecisionState) -> list[str]:
    """Return the arms in use whose cost is unknown, and that a trial may yet give one."""
    return [
        name
        for name, arm in state.arms.items()
        if not (arm.is_cost_known or arm.is_retired) and arm.costless_count < _MIN_COST_COUNT
    ]
