"""A snapshot of a decision's numbers, from which its text, tables and charts are built."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, Literal, NamedTuple

from csb_engine.decisions.confidence_sequence import compute_confidence_interval
from csb_engine.decisions.cost_order import compute_cost_errors, find_close_cost_arms
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.feasibility import FeasibilityMargins
from csb_engine.decisions.items.item_set_bounds import ItemSetBounds
from csb_engine.decisions.recommendation import (
    Recommendation,
    compute_recommendation,
    find_best_arm,
)
from csb_engine.decisions.remaining_effort import RemainingEffort, estimate_remaining_effort
from csb_engine.decisions.sampling_rule import SamplingRule
from csb_engine.decisions.state import PostHocChange, Verdict
from csb_engine.decisions.stopping_rule import StoppingRule
from csb_engine.utils.formatting import remove_rounding_error

# These are the values of the ``status`` column in CSV files, JSON and data frames.
ArmStatus = Literal["good enough", "too close to call", "ruled out", "undecided", "retired"]
STATUS_FEASIBLE: Final = "good enough"
STATUS_TOO_CLOSE: Final = "too close to call"
STATUS_RULED_OUT: Final = "ruled out"
STATUS_UNDECIDED: Final = "undecided"
STATUS_RETIRED: Final = "retired"


class ArmMeanBounds(NamedTuple):
    """An arm's sample mean and confidence interval after ``trial_count`` trials."""

    trial_count: int
    mean: float
    lower_bound: float
    upper_bound: float


@dataclass(frozen=True)
class ArmSummary:
    """The statistics of one arm, in reward units.

    Attributes:
        name: The arm's name.
        cost: The cost of one trial: its price, the mean of its measured costs, or NaN if unknown.
        trial_count: The number of trials that gave a reward, in which an item counts once.
        mean: Their sample mean, or NaN if there are none.
        lower_bound: The lower confidence bound on the true mean, in the verdict's scope.
        upper_bound: The upper confidence bound on that mean.
        status: The result of testing the arm alone against the threshold, or "retired".
        failure_count: The number of trials that failed to run.
        pending_count: The number of trials that were scheduled and are not recorded yet.
        total_cost: What its trials cost: each its own cost, or else the arm's cost at the time.
        interval_history: The estimates as ``trial_count`` grew, ending with the current one.
        population_bounds: The interval at population scope, whatever the verdict's scope.
        is_cost_measured: Whether ``cost`` comes from the trials, and not from a stated price.
        abandoned_count: The number of items of the item set that kept failing to run.
        next_item: The item set's first item that is neither tried nor pending, or None.
    """

    name: str
    cost: float
    trial_count: int
    mean: float
    lower_bound: float
    upper_bound: float
    status: ArmStatus
    failure_count: int
    pending_count: int
    total_cost: float
    interval_history: tuple[ArmMeanBounds, ...]
    population_bounds: tuple[float, float]
    is_cost_measured: bool
    abandoned_count: int
    next_item: str | None


@dataclass(frozen=True)
class DecisionSummary:
    """A decision at one moment. An action is a tuple of arm names.

    Attributes:
        criteria: The current criteria.
        verdict: The current verdict.
        previous_verdict: A "found" or "none" verdict that ``verdict`` has overturned, or None.
        arms: Every arm, including retired ones, by increasing cost.
        cheapest_feasible: The cheapest action that is shown to reach the threshold, or None.
        cheapest_candidate: The cheapest action that is not ruled out, or None.
        too_close_to_call: The actions that only the margin excludes and that cost less than
            ``cheapest_feasible``, by increasing cost.
        threshold_range: Bounds on the threshold, which are equal unless it is learned.
        margin_range: Bounds on the margin, which are equal unless it is learned.
        remaining_effort: The estimated trials and cost until a verdict.
        post_hoc_changes: The changes of criteria or arms that were made after the first outcome.
        undone_trial_count: The number of outcomes that were undone.
        entry_count: The length of the log.
        recommendation: The best estimate of the answer, or None if no estimate is good enough.
        item_count: The number of items in the item set, or else of distinct recorded items.
        is_complete: Whether every arm in use has a value on each of those items, if there are any.
        is_blocked: Whether the verdict is open, and no trial is left or pending that can settle it.
        close_cost_arms: The arms that are not ruled out, and whose measured cost is too close to
            the recommendation's to show that they cost more.
        best_arm: The arm in use with the best sample mean, or None if none has been tried.
        full_cost_error: Two standard errors of ``full_cost``, which are 0 if no cost is measured.
    """

    criteria: DecisionCriteria
    verdict: Verdict
    previous_verdict: Verdict | None
    arms: tuple[ArmSummary, ...]
    cheapest_feasible: tuple[str, ...] | None
    cheapest_candidate: tuple[str, ...] | None
    too_close_to_call: tuple[tuple[str, ...], ...]
    threshold_range: tuple[float, float]
    margin_range: tuple[float, float]
    remaining_effort: RemainingEffort
    post_hoc_changes: tuple[PostHocChange, ...]
    undone_trial_count: int
    entry_count: int
    recommendation: Recommendation | None
    item_count: int
    is_complete: bool
    is_blocked: bool
    close_cost_arms: tuple[str, ...]
    best_arm: str | None
    full_cost_error: float

    @property
    def active_arms(self) -> tuple[ArmSummary, ...]:
        """The arms that are not retired, by increasing cost."""
        return tuple(arm for arm in self.arms if arm.status != STATUS_RETIRED)

    @property
    def has_item_set(self) -> bool:
        """Whether the verdict is about a fixed item set."""
        return self.verdict.scope == "item_set"

    @property
    def has_exact_means(self) -> bool:
        """Whether the means in the verdict's scope are exact, so that the margin has no effect."""
        return self.has_item_set and self.is_complete

    @property
    def has_measured_costs(self) -> bool:
        """Whether the cost of some arm in use is measured, or is still to be measured."""
        return any(arm.is_cost_measured for arm in self.active_arms)

    @property
    def has_unknown_costs(self) -> bool:
        """Whether some arm in use has neither a price nor a measured cost."""
        return any(math.isnan(arm.cost) for arm in self.active_arms)

    @property
    def full_trial_count(self) -> int | None:
        """The trials of every arm in use on every item, or None without an item set."""
        return self.item_count * len(self.active_arms) if self.has_item_set else None

    @property
    def full_cost(self) -> float | None:
        """Their cost at the current costs, or None without an item set or if one is unknown."""
        if not self.has_item_set or self.has_unknown_costs:
            return None
        return remove_rounding_error(self.item_count * sum(arm.cost for arm in self.active_arms))

    @property
    def spend_fraction(self) -> float | None:
        """``total_cost`` as a fraction of ``full_cost``, or None if that is None or 0."""
        return self.total_cost / full_cost if (full_cost := self.full_cost) else None

    @property
    def abandoned_count(self) -> int:
        """The number of abandoned items, over the arms in use."""
        return sum(arm.abandoned_count for arm in self.active_arms)

    @property
    def margin(self) -> float:
        """The margin for which the guarantee holds: the upper bound, if it is learned."""
        return self.margin_range[1]

    @property
    def trial_count(self) -> int:
        """The number of trials that gave a reward."""
        return sum(arm.trial_count for arm in self.arms)

    @property
    def total_cost(self) -> float:
        """What the trials cost."""
        return remove_rounding_error(sum(arm.total_cost for arm in self.arms))

    @property
    def failure_count(self) -> int:
        """The number of trials that failed to run."""
        return sum(arm.failure_count for arm in self.arms)

    @property
    def pending_count(self) -> int:
        """The number of trials that were scheduled and are not recorded yet."""
        return sum(arm.pending_count for arm in self.arms)


def _get_arm_status(
    stopping_rule: StoppingRule, margins: FeasibilityMargins, close_actions: set[int], name: str
) -> ArmStatus:
    if stopping_rule.state.arms[name].is_retired:
        return STATUS_RETIRED
    actions = stopping_rule.feasibility_test.actions
    action = actions.table.single_arm_actions[stopping_rule.arm_indices[name]]
    if margins.feasible_margins[action] >= 0:
        return STATUS_FEASIBLE
    if action in close_actions:
        return STATUS_TOO_CLOSE
    return STATUS_RULED_OUT if margins.exclusion_margins[action] > 0 else STATUS_UNDECIDED


def _get_threshold_range(stopping_rule: StoppingRule) -> tuple[float, float]:
    criteria, test = stopping_rule.state.criteria, stopping_rule.feasibility_test
    if isinstance(criteria.threshold, float):
        return criteria.threshold, criteria.threshold
    return criteria.denormalise_range(
        test.compute_threshold(stopping_rule.lower_bounds),
        test.compute_threshold(stopping_rule.upper_bounds),
    )


def _get_margin_range(stopping_rule: StoppingRule) -> tuple[float, float]:
    """Return bounds on the margin in reward units, rounded outwards if it is learned."""
    criteria = stopping_rule.state.criteria
    if not criteria.has_learned_margin:
        return criteria.effective_margin, criteria.effective_margin

    def round_margin(normalised_margin: float, round_function: Callable[[float], int]) -> float:
        margin = normalised_margin * criteria.reward_span
        unit = 10.0 ** (math.floor(math.log10(margin)) - 1)  # of the second significant digit
        return remove_rounding_error(round_function(remove_rounding_error(margin / unit)) * unit)

    low, high = stopping_rule.feasibility_test.get_margin_bounds(
        stopping_rule.lower_bounds, stopping_rule.upper_bounds
    )
    return round_margin(low, math.floor), round_margin(high, math.ceil)


def _list_estimates(
    stopping_rule: StoppingRule, name: str
) -> list[tuple[int, float, float, float]]:
    """Return the arm's trial count, reward sum and bounds over time, ending with the present."""
    arm, levels = stopping_rule.state.arms[name], stopping_rule.plan.population_levels
    index = stopping_rule.arm_indices.get(name)
    if not isinstance(stopping_rule.item_bounds, ItemSetBounds):
        earlier = [
            (count, total, *compute_confidence_interval(count, total, squares, levels))
            for _, count, total, squares in arm.checkpoints
        ]
        interval = arm.compute_interval(levels)
    elif index is None:
        earlier, interval = [], stopping_rule.compute_certain_interval(name)
    else:
        earlier = stopping_rule.item_bounds.compute_history(index)
        interval = stopping_rule.lower_bounds[index], stopping_rule.upper_bounds[index]
    earlier = [estimate for estimate in earlier if 0 < estimate[0] < arm.trial_count]
    return [*earlier, (arm.trial_count, arm.reward_sum, *interval)] if arm.trial_count else []


def _find_next_item(stopping_rule: StoppingRule, name: str) -> str | None:
    table, column = stopping_rule.item_table, -1
    items = table.item_set.items if table.item_set else []
    pending_items = {trial.item for trial in stopping_rule.state.arms[name].open_trials}
    while items and (column := table.find_untried_column(name, column + 1)) < len(items):
        if str(items[column]) not in pending_items:
            return str(items[column])
    return None


def _summarise_arm(stopping_rule: StoppingRule, status: ArmStatus, name: str) -> ArmSummary:
    arm, criteria = stopping_rule.state.arms[name], stopping_rule.state.criteria
    table, levels = stopping_rule.item_table, stopping_rule.plan.population_levels
    history = [
        ArmMeanBounds(
            count,
            criteria.denormalise_reward(total / count),
            *criteria.denormalise_range(low, high),
        )
        for count, total, low, high in _list_estimates(stopping_rule, name)
    ]
    estimate = history[-1] if history else ArmMeanBounds(0, math.nan, *criteria.reward_range)
    return ArmSummary(
        name=name,
        cost=arm.cost if arm.is_cost_known else math.nan,
        trial_count=arm.trial_count,
        mean=estimate.mean,
        lower_bound=estimate.lower_bound,
        upper_bound=estimate.upper_bound,
        status=status,
        failure_count=arm.failure_count,
        pending_count=arm.pending_count,
        total_cost=remove_rounding_error(arm.total_cost),
        interval_history=tuple(history),
        population_bounds=criteria.denormalise_range(*arm.compute_interval(levels)),
        is_cost_measured=arm.is_cost_measured,
        abandoned_count=int(table.abandoned_counts[table.rows[name]]),
        next_item=_find_next_item(stopping_rule, name),
    )


def _is_blocked(stopping_rule: StoppingRule) -> bool:
    state = stopping_rule.state
    if state.verdict.status != "open" or state.criteria.goal == "serve":
        return False
    if state.verdict.scope == "population" and not state.has_measured_costs:
        return False
    has_open_trials = any(state.arms[name].open_trials for name in stopping_rule.arm_indices)
    return not has_open_trials and SamplingRule(stopping_rule).plan_next_step() is None


def _list_close_cost_arms(
    stopping_rule: StoppingRule, recommendation: Recommendation | None, arms: list[ArmSummary]
) -> tuple[str, ...]:
    if recommendation is None:
        return ()
    errors = compute_cost_errors(stopping_rule.state, stopping_rule.item_count)
    names = find_close_cost_arms(stopping_rule.state, errors, recommendation.action)
    statuses = STATUS_FEASIBLE, STATUS_UNDECIDED
    return tuple(arm.name for arm in arms if arm.name in names and arm.status in statuses)


def _compute_full_cost_error(stopping_rule: StoppingRule) -> float:
    # The arms' errors add linearly, since they try the same items first.
    errors = compute_cost_errors(stopping_rule.state, stopping_rule.item_count)
    return 2 * (stopping_rule.item_count or 0) * sum(errors.values())


def summarise_decision(stopping_rule: StoppingRule, entry_count: int) -> DecisionSummary:
    state, actions = stopping_rule.state, stopping_rule.feasibility_test.actions
    margins = stopping_rule.compute_margins()
    feasible, candidate = margins.cheapest_feasible, margins.cheapest_candidate
    close_actions = set(stopping_rule.find_close_actions(margins).tolist())
    cheaper_count = math.inf if feasible is None else actions.first_with_same_cost[feasible]
    arms = [
        _summarise_arm(
            stopping_rule, _get_arm_status(stopping_rule, margins, close_actions, name), name
        )
        for name in sorted(state.arms, key=lambda name: (state.arms[name].cost, name))
    ]
    recommendation = compute_recommendation(stopping_rule, margins)
    return DecisionSummary(
        criteria=state.criteria,
        verdict=state.verdict,
        previous_verdict=state.previous_verdict,
        arms=tuple(arms),
        cheapest_feasible=None if feasible is None else actions.get_arm_names(feasible),
        cheapest_candidate=None if candidate is None else actions.get_arm_names(candidate),
        too_close_to_call=tuple(
            actions.get_arm_names(action)
            for action in sorted(close_actions)
            if action < cheaper_count
        ),
        threshold_range=_get_threshold_range(stopping_rule),
        margin_range=_get_margin_range(stopping_rule),
        remaining_effort=estimate_remaining_effort(stopping_rule),
        post_hoc_changes=tuple(state.post_hoc_changes),
        undone_trial_count=state.undone_trial_count,
        entry_count=entry_count,
        recommendation=recommendation,
        item_count=len(stopping_rule.item_table.columns),
        is_complete=stopping_rule.is_complete,
        is_blocked=_is_blocked(stopping_rule),
        close_cost_arms=_list_close_cost_arms(stopping_rule, recommendation, arms),
        best_arm=find_best_arm(stopping_rule),
        full_cost_error=_compute_full_cost_error(stopping_rule),
    )
