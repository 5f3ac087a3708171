"""Sampling uncertainty of the optimal action, when the arms' means are sample means."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from csb_engine.decisions.confidence_sequence import compute_confidence_interval
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.feasibility import MAX_DECISION_ACTIONS, FeasibilityTest
from csb_engine.model.actions import count_actions
from csb_engine.model.arms import Arm, compute_reward_range
from csb_engine.model.builtin_arms import JULIA_TASK_COUNT, is_repeated_histogram
from csb_engine.model.environment import Action
from csb_engine.model.experiment import Experiment
from csb_engine.model.objective import AVERAGE, MIX, is_known_threshold
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan


@dataclass(frozen=True)
class UncertainFeasibility:
    """The optimal action's 95% interval, from ``mean_lower_bound`` up, may miss the threshold.

    ``threshold`` is None if it is learned, and so has an interval of its own.
    """

    mean_lower_bound: float
    threshold: float | None


@dataclass(frozen=True)
class CheaperCandidate:
    """The action of ``arm_names`` costs less than the optimal action, and may be feasible."""

    arm_names: tuple[str, ...]


OptimumUncertainty = UncertainFeasibility | CheaperCandidate


def _is_empirical(arm: Arm) -> bool:
    return arm.histogram.counted and not arm.modified


def _is_repeated(arm: Arm) -> bool:
    return _is_empirical(arm) and is_repeated_histogram(arm.histogram)


def _compute_normalised_intervals(
    arms: Sequence[Arm], criteria: DecisionCriteria
) -> list[tuple[float, float]]:
    """Return each arm's confidence interval in [0, 1]; a mean that is not empirical is exact."""
    error_levels, bounds = criteria.compute_error_levels(len(arms)), []
    for arm in arms:
        mean, trial_count = criteria.normalise_reward(arm.mean), arm.histogram.count or 0
        if _is_repeated(arm):
            # A task is one trial. The attempts' variance is an upper bound on that of task means.
            trial_count = JULIA_TASK_COUNT
        sum_of_squares = trial_count * (mean**2 + (arm.histogram.sd / criteria.reward_span) ** 2)
        is_empirical = _is_empirical(arm)
        bounds.append(
            compute_confidence_interval(
                trial_count, trial_count * mean, sum_of_squares, error_levels
            )
            if is_empirical
            else (mean, mean)
        )
    return bounds


def compute_mean_intervals(experiment: Experiment) -> dict[str, tuple[float, float]]:
    """Return the 95% interval of each included empirical arm's mean, by arm name.

    Each is the interval that a decision would give for the arm's independent trials.
    """
    arms = experiment.included_arms
    if not any(map(_is_empirical, arms)):
        return {}
    low, high = experiment.reward_range or compute_reward_range(arms)
    if low == high:
        return {}
    criteria = DecisionCriteria(low, reward_range=(low, high))
    return {
        arm.name: (criteria.denormalise_reward(bounds[0]), criteria.denormalise_reward(bounds[1]))
        for arm, bounds in zip(arms, _compute_normalised_intervals(arms, criteria), strict=True)
        if _is_empirical(arm)
        and low <= arm.histogram.support[0] <= arm.histogram.support[1] <= high
    }


def find_optimum_uncertainty(resolved_setting: ResolvedSetting) -> OptimumUncertainty | None:
    """Return why a decision on the arms' counts would not select the optimal action, or None."""
    arms, setting, optimum = (
        resolved_setting.environment.arms,
        resolved_setting.setting,
        resolved_setting.optimal_action,
    )
    low, high = resolved_setting.reward_range
    if not any(map(_is_empirical, arms)) or low == high:
        return None
    # A mixture, or an action of a space too large to enumerate, is compared with single arms only.
    max_action_size = 1 if setting.max_arms == MIX else setting.max_arms
    is_enumerable = count_actions(len(arms), max_action_size) <= MAX_DECISION_ACTIONS
    threshold = setting.threshold
    if is_known_threshold(threshold) or threshold == AVERAGE:
        threshold = min(max(resolved_setting.threshold, low), math.nextafter(high, low))
    criteria = DecisionCriteria(
        threshold, setting.subsidy, (low, high), max_arms=max_action_size if is_enumerable else 1
    )
    feasibility_test = FeasibilityTest(criteria, {arm.name: arm.cost or 0.0 for arm in arms})
    lower_bounds, upper_bounds = map(
        list, zip(*_compute_normalised_intervals(arms, criteria), strict=True)
    )
    margins, actions = (
        feasibility_test.compute_margins(lower_bounds, upper_bounds),
        feasibility_test.actions,
    )

    members = [actions.arm_names.index(name) for name in optimum.arm_names]
    weights = optimum.weights or [1 / len(members)] * len(members)
    action_lower_bound = sum(
        weight * lower_bounds[arm] for weight, arm in zip(weights, members, strict=True)
    )
    if len(members) == 1 or (is_enumerable and not optimum.weights):
        feasible_margin = margins.feasible_margins[actions.find_action_index(members)]
    else:
        feasible_margin = (
            action_lower_bound
            - feasibility_test.compute_threshold(upper_bounds)
            + feasibility_test.get_allowance(margins.margin)
        )
    if feasible_margin < -1e-12:
        return UncertainFeasibility(
            criteria.denormalise_reward(action_lower_bound),
            None if criteria.is_threshold_learned else resolved_setting.threshold,
        )
    competitor = margins.cheapest_candidate
    if competitor is not None and actions.costs[competitor] < optimum.cost * (1 - 1e-12):
        return CheaperCandidate(tuple(actions.get_arm_names(competitor)))
    return None


def find_uncertain_optima(plan: SimulationPlan) -> dict[Action, OptimumUncertainty]:
    """Return the uncertainty of each distinct optimal action of ``plan`` that has one."""
    distinct_settings = {
        (resolved_setting.setting.max_arms, resolved_setting.threshold): resolved_setting
        for resolved_setting in plan.resolved_settings
    }.values()
    uncertainties = {
        resolved_setting.optimal_action: find_optimum_uncertainty(resolved_setting)
        for resolved_setting in distinct_settings
    }
    return {action: uncertainty for action, uncertainty in uncertainties.items() if uncertainty}


def has_repeated_tasks(plan: SimulationPlan) -> bool:
    """Return whether any arm's count is of repeated attempts at ``JULIA_TASK_COUNT`` tasks."""
    return any(_is_repeated(arm) for environment in plan.environments for arm in environment.arms)
