"""The division of α = 1 − confidence among a decision's confidence bounds.

A verdict is false only if a lower bound admits an infeasible action, or an upper bound rules out
the true optimum. Any arm may cause the first. With stated prices only the optimum's arms can cause
the second, but with measured costs the optimum depends on the data, so any arm may.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from csb_engine.decisions.confidence_sequence import ErrorLevels
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.items.pairs import can_pair_arms, list_subsidy_factors
from csb_engine.decisions.state import DecisionState
from csb_engine.model.objective import BEST

# The share of α for paired bounds. On an item set every comparison is paired.
_PAIRED_SHARES = {"population": 0.5, "item_set": 0.95}
_LOWER_BOUND_SHARE = 0.8
_PRICE_TOLERANCE = 1e-9  # relative
_UNIFORM_SHARE = 0.1  # so that a free arm's lower bound gets some α


@dataclass(frozen=True)
class EvidencePlan:
    """Everything but the outcomes that the bounds depend on.

    Attributes:
        arm_names: The arms in use, in name order.
        arm_levels: The levels of each one's bounds.
        population_levels: The levels of a bound at population scope, which is the same for all.
        paired_levels: The levels of the paired bounds, or None if there are none.
        has_measured_costs: Whether the order of the arms depends on the trials.
        ordering_prices: If set, a paired bound rules out an arm only by one that costs no less.
    """

    criteria: DecisionCriteria
    arm_names: tuple[str, ...]
    arm_levels: tuple[ErrorLevels, ...]
    population_levels: ErrorLevels
    paired_levels: ErrorLevels | None
    has_measured_costs: bool
    ordering_prices: tuple[float, ...] | None


def _allocate_to_pairs(state: DecisionState, arm_levels: ErrorLevels) -> ErrorLevels:
    """Return the levels of the paired bounds, if they had all of α."""
    criteria, arm_count = state.criteria, len(state.arms)
    levels = ErrorLevels(
        arm_levels.lower + math.log(len(list_subsidy_factors(criteria))), arm_levels.upper
    )
    if criteria.threshold != BEST:
        return levels
    # Any other arm may rule out an arm of the optimum.
    alpha_per_side = (1 - criteria.confidence) / 2
    if not (state.has_measured_costs and state.verdict.scope == "item_set"):
        # With measured costs this protects the optimum of the true mean costs.
        test_count = arm_count * min(criteria.max_arms, arm_count)
        return ErrorLevels(levels.lower, math.log(test_count / alpha_per_side))
    levels = ErrorLevels(levels.lower, math.log(arm_count * (arm_count - 1) / alpha_per_side))
    # A single arm can be wrongly admitted or wrongly ruled out, but not both.
    return levels.scale_alpha(2) if criteria.max_arms == 1 else levels


def _allocate_to_ordered_pairs(state: DecisionState) -> ErrorLevels:
    """Return the levels for single arms with stated prices under "best", if they had all of α.

    Each other arm risks one error: being admitted if it is cheaper than the optimum, and ruling
    the optimum out if it is more expensive. An arm of the same price risks both.
    """
    costs = np.array([arm.cost for arm in state.arms.values()])
    tie_count = np.isclose(costs, costs[:, None], rtol=_PRICE_TOLERANCE, atol=0).sum(axis=1).max()
    # One more than the errors, so that the lower bounds of all arms hold simultaneously.
    test_count = (len(costs) + tie_count - 1) * len(list_subsidy_factors(state.criteria))
    level = math.log(test_count / (1 - state.criteria.confidence))
    return ErrorLevels(level, level)


def _allocate_to_single_arms(state: DecisionState) -> dict[str, ErrorLevels]:
    """Return the levels for single arms and a known threshold, where one arm risks one error.

    An arm can be wrongly admitted or wrongly ruled out, but not both. With stated prices, no arm
    above the optimum's price is admitted unless the optimum is ruled out, so each upper bound gets
    what the lower bounds of the arms that cost no more have left. An expensive arm's lower bound
    gets more, since its trials cost more.
    """
    alpha, arm_count = 1 - state.criteria.confidence, len(state.arms)
    if state.has_measured_costs:
        level = math.log(arm_count / alpha)
        return dict.fromkeys(state.arms, ErrorLevels(level, level))
    costs = np.array([arm.cost for arm in state.arms.values()])
    weights = costs / costs.sum() if costs.any() else np.full(arm_count, 1 / arm_count)
    weights = (1 - _UNIFORM_SHARE) * weights + _UNIFORM_SHARE / arm_count
    lower_alphas = _LOWER_BOUND_SHARE * alpha * weights
    costs_no_more = costs <= costs[:, None] * (1 + _PRICE_TOLERANCE)
    upper_alphas = alpha - (costs_no_more @ lower_alphas - lower_alphas)
    return {
        name: ErrorLevels(-math.log(lower), -math.log(upper))
        for name, lower, upper in zip(state.arms, lower_alphas, upper_alphas, strict=True)
    }


def build_evidence_plan(state: DecisionState, has_shared_items: bool) -> EvidencePlan:
    criteria, names = state.criteria, tuple(sorted(state.active_costs))
    # Retired arms count, or retiring the worst arms would narrow the others' intervals.
    arm_count, scope = len(state.arms), state.verdict.scope
    levels, has_measured_costs = criteria.compute_error_levels(arm_count), state.has_measured_costs
    if has_measured_costs:
        levels = ErrorLevels.from_confidence(criteria.confidence, arm_count, arm_count)
    arm_levels, paired_levels, ordering_prices = dict.fromkeys(names, levels), None, None
    has_single_arms_on_item_set = scope == "item_set" and criteria.max_arms == 1
    if (scope == "item_set" or has_shared_items) and can_pair_arms(criteria, len(names)):
        paired_levels = _allocate_to_pairs(state, levels)
        if has_single_arms_on_item_set and criteria.threshold == BEST and not has_measured_costs:
            paired_levels = _allocate_to_ordered_pairs(state)
            ordering_prices = tuple(state.arms[name].cost for name in names)
        paired_levels = paired_levels.scale_alpha(_PAIRED_SHARES[scope])
        arm_levels = dict.fromkeys(names, levels.scale_alpha(1 - _PAIRED_SHARES[scope]))
    elif has_single_arms_on_item_set and not criteria.is_threshold_learned:
        arm_levels = _allocate_to_single_arms(state)
    return EvidencePlan(
        criteria=criteria,
        arm_names=names,
        arm_levels=tuple(arm_levels[name] for name in names),
        population_levels=arm_levels[names[0]] if scope == "population" else levels,
        paired_levels=paired_levels,
        has_measured_costs=has_measured_costs,
        ordering_prices=ordering_prices,
    )
