"""The sampling rule of the goal "find", which reaches a verdict at a low cost.

Every action that is cheaper than the optimum must be ruled out, and more expensive ones have no
effect. So trials go to the cheapest action that is not ruled out, until it is feasible or excluded.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from csb_engine.decisions.confidence_sequence import compute_confidence_interval
from csb_engine.decisions.cost_order import list_arms_to_measure, list_arms_without_cost
from csb_engine.decisions.items.item_set_bounds import CHECKPOINT_DIVISOR, ItemSetBounds
from csb_engine.decisions.state import ArmState
from csb_engine.decisions.stopping_rule import StoppingRule

_MAX_BATCH_FRACTION = 1 / 8
# Added to each cost, since a trial also takes time and a free arm would otherwise get every trial.
_MIN_COST_FRACTION = 0.05
_MIN_REFERENCE_WEIGHT = 0.05
_FIRST_SEARCH_LENGTH = 1024  # actions
# A challenger's mean is taken this many standard errors high, and its cost to this power.
_CHALLENGER_OPTIMISM = 1.3
_CHALLENGER_COST_EXPONENT = 0.25


@dataclass(frozen=True, slots=True)
class SamplingStep:
    """``round_count`` rounds of one trial of each of ``arm_names``, to test ``target_action``."""

    arm_names: tuple[str, ...]
    round_count: int
    target_action: tuple[str, ...]
    purpose: Literal["test", "cost", "confirm", "serve"]


def _impute_pending_sums(arm: ArmState) -> tuple[float, float, float]:
    """Return the trial count, reward sum and sum of squares, with the pending outcomes imputed.

    They are imputed from the outcomes so far, plus a pseudo-observation at each end of the range.
    """
    weight = arm.pending_count / (arm.trial_count + 2)
    return (
        arm.trial_count + arm.pending_count,
        arm.reward_sum + weight * (arm.reward_sum + 1),
        arm.sum_of_squares + weight * (arm.sum_of_squares + 1),
    )


class _Candidate(NamedTuple):
    """The cheapest action that some bounds do not rule out.

    Attributes:
        distance: How far the action is from being feasible or ruled out, whichever is nearer.
        margin: The margin that it was tested with.
    """

    action: int
    distance: float
    margin: float
    lower_bounds: list[float]
    upper_bounds: list[float]


def _compute_expected_interval(stopping_rule: StoppingRule, name: str) -> tuple[float, float]:
    """Return an arm's bounds as they are expected to be once its pending trials are recorded."""
    count, total, squares = _impute_pending_sums(stopping_rule.state.arms[name])
    low, high = compute_confidence_interval(
        count, total, squares, stopping_rule.plan.population_levels
    )
    if not (item_count := stopping_rule.item_count):
        return low, high
    index, mean = stopping_rule.arm_indices[name], total / count
    correction = math.sqrt(max(0, 1 - count / item_count))
    lowest, highest = stopping_rule.lower_bounds[index], stopping_rule.upper_bounds[index]
    low, high = (min(max(mean + correction * (end - mean), lowest), highest) for end in (low, high))
    return low, high


def _find_candidate(
    stopping_rule: StoppingRule, lower_bounds: list[float], upper_bounds: list[float], start: int
) -> _Candidate | None:
    """Return the first undecided action from ``start`` on, or None if these bounds end the search.

    Among equal costs it is the one that is furthest from being ruled out.
    """
    test, length = stopping_rule.feasibility_test, _FIRST_SEARCH_LENGTH
    while start < len(test.actions.costs):
        feasible_margins, exclusion_margins, margin = test.compute_action_margins(
            lower_bounds, upper_bounds, stopping_rule.paired_bounds, slice(start, start + length)
        )
        first = int((exclusion_margins <= 0).argmax())
        if exclusion_margins[first] <= 0:
            end = test.actions.last_with_same_cost[start + first] + 1 - start
            if feasible_margins[:end].max() >= 0:
                return None
            index = first + int(exclusion_margins[first:end].argmin())
            distance = -float(max(feasible_margins[index], exclusion_margins[index]))
            return _Candidate(start + index, distance, margin, lower_bounds, upper_bounds)
        if feasible_margins.max() >= 0:
            return None
        start, length = start + length, 4 * length
    return None


def _select_reference_arm(
    stopping_rule: StoppingRule,
    members: list[int],
    lower_bounds: list[float],
    upper_bounds: list[float],
    margin: float,
) -> int | None:
    """Return the arm to sample for the threshold of the action ``members``, if it is learned."""
    feasibility_test = stopping_rule.feasibility_test
    if (
        feasibility_test.reference_arm is not None
        or not feasibility_test.criteria.is_threshold_learned
    ):
        return feasibility_test.reference_arm
    midpoints = [(low + high) / 2 for low, high in zip(lower_bounds, upper_bounds, strict=True)]
    action_midpoint = sum(midpoints[arm] for arm in members) / len(members)
    other_arms = [arm for arm in range(len(lower_bounds)) if [arm] != members]
    if action_midpoint >= feasibility_test.compute_threshold(midpoints) - margin / 2:
        # Showing feasibility needs a low upper bound on every arm that may be best.
        return max(other_arms, key=upper_bounds.__getitem__)
    # Ruling the action out needs a high lower bound on only one arm.
    return max(other_arms, key=lambda arm: midpoints[arm] + upper_bounds[arm])


def _weigh_arms(stopping_rule: StoppingRule, candidate: _Candidate) -> dict[int, float]:
    """Return the weight in the candidate's slack of each arm that is worth a trial."""
    members = stopping_rule.feasibility_test.actions.get_arm_indices(candidate.action)
    weights = dict.fromkeys(members, 1 / len(members))
    reference_arm = _select_reference_arm(
        stopping_rule, members, candidate.lower_bounds, candidate.upper_bounds, candidate.margin
    )
    if reference_arm is not None:
        weights[reference_arm] = max(
            _MIN_REFERENCE_WEIGHT,
            abs(weights.get(reference_arm, 0) - 1 + stopping_rule.state.criteria.subsidy),
        )
    return weights


class SamplingRule:
    """Plans trials, counting the pending ones at their expected outcomes.

    Attributes:
        search_start: An action before which all were ruled out when the last step was planned.
    """

    def __init__(self, stopping_rule: StoppingRule) -> None:
        self._stopping_rule, self._state = stopping_rule, stopping_rule.state
        self._names = stopping_rule.plan.arm_names
        self._arms = [self._state.arms[name] for name in self._names]
        self.discard_cached_margins()

    def discard_cached_margins(self) -> None:
        """Forget what earlier steps found. Call this for each outcome."""
        self.search_start = 0
        self._recorded_candidate: _Candidate | None = None
        self._expected_intervals: dict[tuple[int, int], tuple[float, float]] = {}

    def has_items_left(self, name: str) -> bool:
        """Return whether the arm has an item that is neither resolved nor pending."""
        table = self._stopping_rule.item_table
        if table.item_set is None:
            return True
        open_count = len(self._state.arms[name].open_trials)
        return bool(table.resolved_counts[table.rows[name]] + open_count < len(table.columns))

    def _find_expected_candidate(self) -> _Candidate | None:
        rule = self._stopping_rule
        lower_bounds, upper_bounds = rule.lower_bounds.copy(), rule.upper_bounds.copy()
        for index, arm in enumerate(self._arms):
            if arm.pending_count:
                if (key := (index, arm.pending_count)) not in self._expected_intervals:
                    name = self._names[index]
                    self._expected_intervals[key] = _compute_expected_interval(rule, name)
                lower_bounds[index], upper_bounds[index] = self._expected_intervals[key]
        candidate = _find_candidate(rule, lower_bounds, upper_bounds, self.search_start)
        if candidate:
            first_action = int(rule.feasibility_test.actions.first_with_same_cost[candidate.action])
            self.search_start = first_action - first_action % _FIRST_SEARCH_LENGTH
        return candidate

    def _find_recorded_candidate(self) -> _Candidate | None:
        if self._recorded_candidate is None:
            rule = self._stopping_rule
            self._recorded_candidate = _find_candidate(
                rule, rule.lower_bounds, rule.upper_bounds, 0
            )
        return self._recorded_candidate

    def plan_next_step(self) -> SamplingStep | None:
        """Return the next step, or None if no trial is left that could settle the verdict."""
        if self._state.verdict.status != "open":
            return self._plan_confirmation()
        # The pending outcomes may differ from the imputed ones, or never be recorded.
        for find_candidate in self._find_expected_candidate, self._find_recorded_candidate:
            if (candidate := find_candidate()) and (step := self._plan_candidate(candidate)):
                return step
        # A verdict may lack only a cost.
        names = list_arms_without_cost(self._state)
        return self._plan_cost_measurement(names, ()) if candidate is None else None

    def _plan_confirmation(self) -> SamplingStep | None:
        """Plan a trial of the verdict's action or, with none, of the highest upper bound's arm."""
        best_name = self._names[np.argmax(self._stopping_rule.upper_bounds)]
        action = self._state.verdict.action or (best_name,)
        names = tuple(filter(self.has_items_left, action))
        return SamplingStep(names, 1, action, "confirm") if names else None

    def _plan_cost_measurement(
        self, names: list[str], action: tuple[str, ...]
    ) -> SamplingStep | None:
        available_names = tuple(filter(self.has_items_left, names))
        return SamplingStep(available_names, 1, action, "cost") if available_names else None

    def _plan_candidate(self, candidate: _Candidate) -> SamplingStep | None:
        rule = self._stopping_rule
        action = rule.feasibility_test.actions.get_arm_names(candidate.action)
        if rule.plan.has_measured_costs and (
            names := list_arms_to_measure(self._state, rule.item_count, action)
        ):
            exclusion_margins = rule.compute_margins().exclusion_margins
            single_arm_actions = rule.feasibility_test.actions.table.single_arm_actions
            is_ruled_out = exclusion_margins[single_arm_actions] > 0
            names = [
                name
                for name in names
                if not is_ruled_out[rule.arm_indices[name]] or self._state.criteria.max_arms > 1
            ]
            if step := self._plan_cost_measurement(names, action):
                return step
        if (
            isinstance(rule.item_bounds, ItemSetBounds)
            and self._state.criteria.is_threshold_learned
        ):
            arms, round_count = self._plan_paired_test(candidate, rule.item_bounds)
        else:
            arms, round_count = self._plan_separate_tests(candidate)
        arm_names = tuple(self._names[arm] for arm in arms)
        return SamplingStep(arm_names, round_count, action, "test") if arms else None

    def _count_scheduled_trials(self, arm: int) -> int:
        return self._arms[arm].trial_count + self._arms[arm].pending_count

    def _plan_separate_tests(self, candidate: _Candidate) -> tuple[list[int], int]:
        """Return the arms that narrow the candidate's slack most per cost, and their rounds."""
        weights = _weigh_arms(self._stopping_rule, candidate)
        cost_offset = _MIN_COST_FRACTION * max(self._arms[arm].cost for arm in weights) or 1.0
        trial_counts = {arm: self._count_scheduled_trials(arm) + 1 for arm in weights}
        widths = {
            arm: weight * (candidate.upper_bounds[arm] - candidate.lower_bounds[arm])
            for arm, weight in weights.items()
        }
        # Trial n narrows an interval by about width ÷ 2n.
        reductions = {
            arm: widths[arm] / trial_counts[arm] / (self._arms[arm].cost + cost_offset)
            for arm in weights
            if self.has_items_left(self._names[arm])
        }
        ranked_arms = sorted(reductions, key=reductions.__getitem__, reverse=True)
        arms = [arm for arm in ranked_arms if reductions[arm] >= reductions[ranked_arms[0]] / 2]
        # The batch shrinks as the action nears either boundary, so that few trials are wasted.
        fraction = min(_MAX_BATCH_FRACTION, candidate.distance / (sum(widths.values()) or 1))
        return arms, max(1, int(fraction * min((trial_counts[arm] for arm in arms), default=0)))

    def _rank_challengers(self, candidate: _Candidate, bounds: ItemSetBounds) -> list[int]:
        """Return the arms against which the candidate is undecided, the likeliest to win first."""
        test = self._stopping_rule.feasibility_test
        if test.reference_arm is not None:
            return [test.reference_arm]
        members = test.actions.get_arm_indices(candidate.action)
        slacks = test.compute_pair_slacks(
            candidate.lower_bounds, candidate.upper_bounds, bounds.paired, members
        )
        challengers = np.flatnonzero(slacks.lower.mean(axis=0) + candidate.margin < 0)
        counts = np.array([self._count_scheduled_trials(arm) for arm in challengers.tolist()])
        variance = (sum(arm.squared_deviation_sum for arm in self._arms) + 1) / (
            self._state.trial_count + 4
        )
        unsampled_shares = 1 / (counts + 1) - 1 / (len(bounds.table.columns) + 1)
        means = bounds.estimate_means()
        optimistic_means = means[challengers] + _CHALLENGER_OPTIMISM * np.sqrt(
            variance * unsampled_shares.clip(0)
        )
        thresholds = np.array([test.apply_subsidy(mean) for mean in optimistic_means.tolist()])
        leads = thresholds - means[members].mean() + candidate.margin
        costs = test.actions.arm_costs[challengers] + test.actions.costs[candidate.action]
        costs += _MIN_COST_FRACTION * costs.max(initial=0) or 1.0
        scores = np.where(leads > 0, leads / costs**_CHALLENGER_COST_EXPONENT, leads)
        return list(challengers[np.argsort(-scores, kind="stable")].tolist())

    def _plan_paired_test(
        self, candidate: _Candidate, bounds: ItemSetBounds
    ) -> tuple[list[int], int]:
        """Return the arms that limit the shared prefix of the candidate and its challenger."""
        table = bounds.table
        members = self._stopping_rule.feasibility_test.actions.get_arm_indices(candidate.action)
        for challenger in self._rank_challengers(candidate, bounds):
            lengths = {
                arm: int(table.prefix_lengths[table.rows[name]]) + self._arms[arm].pending_count
                for arm in (*members, challenger)
                if self.has_items_left(name := self._names[arm])
            }
            if lengths:
                shortest = min(lengths.values())
                arms = [arm for arm, length in lengths.items() if length == shortest]
                return arms, max(1, shortest // CHECKPOINT_DIVISOR)
        return [], 0
