"""The best estimate of the answer, whether or not the verdict is settled."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from csb_engine.decisions.feasibility import ROUNDING_TOLERANCE, FeasibilityMargins
from csb_engine.decisions.stopping_rule import StoppingRule
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.formatting import remove_rounding_error

Certainty = Literal["confirmed", "good enough", "estimate"]
# An arm with fewer trials, and under half of another's, is neither recommended nor the best.
_MIN_TRIAL_COUNT = 10


@dataclass(frozen=True)
class Recommendation:
    """The verdict's action or, without one, the cheapest whose estimate reaches the threshold.

    Attributes:
        action: The names of its arms.
        mean: Its sample mean, or NaN for a reference arm that has not been tried.
        cost: The cost of one trial.
        lower_bound: The lower confidence bound on its true mean, in the verdict's scope.
        upper_bound: The upper confidence bound on that mean.
        certainty: "confirmed" if it is the verdict; "good enough" if it is shown to reach the
            threshold, but not to be the cheapest; and otherwise "estimate", with no guarantee.
        is_exact: Whether it is exactly the answer for the recorded items, since every arm in use
            has a value on each of them.
        undecided_count: The number of cheaper actions that are not ruled out.
        best_arm: The arm with the best sample mean, or None if none has been tried.
        saving: The fraction of that arm's cost that the action saves.
    """

    action: tuple[str, ...]
    mean: float
    cost: float
    lower_bound: float
    upper_bound: float
    certainty: Certainty
    is_exact: bool
    undecided_count: int
    best_arm: str | None
    saving: float

    @property
    def is_final(self) -> bool:
        """Whether it is the verdict, or the exact answer for the recorded items."""
        return self.certainty == "confirmed" or self.is_exact


def _get_usable_means(stopping_rule: StoppingRule) -> FloatArray:
    """Return the arms' sample means within their bounds, and NaN for one with too few trials."""
    arms = [stopping_rule.state.arms[name] for name in stopping_rule.arm_indices]
    min_count = min(_MIN_TRIAL_COUNT, max(arm.trial_count for arm in arms) / 2)
    means = [arm.mean if arm.trial_count >= min_count else math.nan for arm in arms]
    return np.clip(means, stopping_rule.lower_bounds, stopping_rule.upper_bounds)


def _find_estimated_optimum(
    stopping_rule: StoppingRule, margins: FeasibilityMargins, means: FloatArray
) -> int | None:
    test, arms = stopping_rule.feasibility_test, stopping_rule.state.arms
    is_untried_reference = test.reference_arm is not None and np.isnan(means[test.reference_arm])
    threshold = test.compute_threshold(np.nan_to_num(means).tolist())
    reaches = test.actions.compute_averages(means) >= threshold - ROUNDING_TOLERANCE
    if not stopping_rule.is_complete:
        reaches &= (margins.exclusion_margins <= 0) & (not is_untried_reference)
        reaches |= margins.feasible_margins >= 0
    has_unknown_cost = [float(not arms[name].is_cost_known) for name in stopping_rule.arm_indices]
    reaches &= test.actions.compute_averages(has_unknown_cost) == 0
    return int(reaches.argmax()) if reaches.any() else None


def find_best_arm(stopping_rule: StoppingRule) -> str | None:
    """Return the cheapest of the arms with the best sample mean, or None if none was tried."""
    means, actions = _get_usable_means(stopping_rule), stopping_rule.feasibility_test.actions
    if np.isnan(means).all():
        return None
    tied_arms = np.flatnonzero(means == np.nanmax(means))
    return actions.arm_names[int(tied_arms[actions.arm_costs[tied_arms].argmin()])]


def compute_recommendation(
    stopping_rule: StoppingRule, margins: FeasibilityMargins
) -> Recommendation | None:
    state, actions = stopping_rule.state, stopping_rule.feasibility_test.actions
    means = _get_usable_means(stopping_rule)
    estimated_action = _find_estimated_optimum(stopping_rule, margins, means)
    is_found = state.verdict.status == "found"
    action = margins.cheapest_feasible if is_found else estimated_action
    if action is None:
        return None
    members, names = actions.get_arm_indices(action), actions.get_arm_names(action)
    cost = remove_rounding_error(actions.costs[action])
    low, high = state.criteria.denormalise_range(
        sum(stopping_rule.lower_bounds[arm] for arm in members) / len(members),
        sum(stopping_rule.upper_bounds[arm] for arm in members) / len(members),
    )
    certainty: Certainty = "good enough" if margins.feasible_margins[action] >= 0 else "estimate"
    cheaper_margins = margins.exclusion_margins[: actions.first_with_same_cost[action]]
    best_arm = find_best_arm(stopping_rule)
    best_cost = state.arms[best_arm].cost if best_arm else 0.0
    is_order_known = is_found or all(state.arms[name].is_cost_known for name in actions.arm_names)
    mean = state.criteria.denormalise_reward(
        sum(state.arms[name].mean for name in names) / len(names)
    )
    return Recommendation(
        action=names,
        mean=remove_rounding_error(mean),
        cost=cost,
        lower_bound=low,
        upper_bound=high,
        certainty="confirmed" if is_found else certainty,
        is_exact=stopping_rule.is_complete and is_order_known and action == estimated_action,
        undecided_count=int((cheaper_margins <= 0).sum()),
        best_arm=best_arm,
        saving=1 - cost / best_cost if best_cost else 0.0,
    )
