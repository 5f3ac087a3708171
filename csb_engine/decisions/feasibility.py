"""Testing actions against the threshold, given bounds. Rewards here are normalised to [0, 1]."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.margins import (
    MAX_MARGIN_SLOPE,
    apply_normalised_subsidy,
    get_margin_bounds,
)
from csb_engine.decisions.state import VerdictStatus
from csb_engine.model.actions import ActionSpace, check_action_count, compute_action_averages
from csb_engine.model.objective import BEST, ReferenceArm
from csb_engine.utils import limits
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError, format_suggestion

MAX_DECISION_ACTIONS = 200_000
ROUNDING_TOLERANCE = 1e-12  # without it, 0.9 + 0.1 would exceed a mean of 1

_ALL_ACTIONS = slice(None)
_MAX_CHUNK_CELL_COUNT = 1_000_000

Margin = TypeVar("Margin", float, FloatArray)


@lru_cache(maxsize=4)
def _get_cached_actions(costs: tuple[tuple[str, float], ...], max_arms: int) -> ActionSpace:
    check_action_count(len(costs), max_arms, MAX_DECISION_ACTIONS)
    return ActionSpace(dict(costs), max_arms)


class PairedSlackBounds(NamedTuple):
    """Bounds on each arm's mean (by row) minus the threshold that each arm (by column) would set.

    They are infinite for a pair that is not tested.
    """

    lower: FloatArray
    upper: FloatArray


@dataclass(frozen=True, slots=True)
class FeasibilityMargins:
    """The result of testing every action against the threshold.

    Attributes:
        feasible_margins: By action index; at least 0 if the action is shown to be feasible.
        exclusion_margins: By action index; above 0 if the action is ruled out.
        cheapest_feasible: The first action that is shown to be feasible.
        cheapest_candidate: The first action that is not ruled out.
        margin: The lower bound on the true margin that the arrays were computed with.
    """

    feasible_margins: FloatArray
    exclusion_margins: FloatArray
    cheapest_feasible: int | None
    cheapest_candidate: int | None
    status: VerdictStatus
    margin: float


class FeasibilityTest:
    """Tests the actions of a set of arms against ``criteria``, given bounds on the arms' means."""

    def __init__(self, criteria: DecisionCriteria, costs: Mapping[str, float]) -> None:
        if not 1 <= len(costs) <= limits.MAX_ARM_COUNT:
            raise InputError(
                f"A decision must have from 1 to {limits.MAX_ARM_COUNT:,} arms in use, "
                f"got {len(costs):,}.",
                "arms",
            )
        self.criteria = criteria
        self.actions = _get_cached_actions(tuple(costs.items()), criteria.max_arms)
        self._fixed_margin = (
            None
            if criteria.has_learned_margin
            else criteria.effective_margin / criteria.reward_span
        )
        self.reference_arm: int | None = None
        if isinstance(criteria.threshold, ReferenceArm):
            name = criteria.threshold.name
            if name not in costs:
                suggestion_text = format_suggestion(str(name), costs)
                raise InputError(
                    f"threshold must name an arm in use, got “{name}”. {suggestion_text}",
                    "threshold",
                )
            self.reference_arm = self.actions.arm_names.index(name)
        self._normalised_zero = criteria.normalise_reward(0.0)

    def apply_subsidy(self, mean: float) -> float:
        """Return the threshold that this ``mean`` of the reference arm or the best arm sets."""
        return apply_normalised_subsidy(mean, self.criteria.subsidy, self._normalised_zero)

    def compute_threshold(self, means: list[float]) -> float:
        """Return the threshold for these ``means``, by arm index."""
        if isinstance(self.criteria.threshold, float):
            return self.criteria.normalise_reward(self.criteria.threshold)
        return self.apply_subsidy(
            max(means) if self.reference_arm is None else means[self.reference_arm]
        )

    def get_margin_bounds(
        self, lower_bounds: list[float], upper_bounds: list[float]
    ) -> tuple[float, float]:
        """Return the minimum and maximum of the true margin, for means within these bounds."""
        if self._fixed_margin is not None:
            return self._fixed_margin, self._fixed_margin
        if self.reference_arm is None:
            low, high = max(lower_bounds), max(upper_bounds)
        else:
            low, high = lower_bounds[self.reference_arm], upper_bounds[self.reference_arm]
        return get_margin_bounds(low, high, self.criteria.subsidy, self._normalised_zero)

    def get_allowance(self, margin: Margin) -> Margin:
        """Return the part of ``margin`` below the threshold: all under "best", so that ties end."""
        return margin * (self.criteria.threshold == BEST)

    def _find_reference_candidates(
        self, lower_bounds: list[float], upper_bounds: list[float]
    ) -> set[int]:
        """Return the arms that may set a learned threshold and affect an action's slack."""
        if self.reference_arm is not None:
            return {self.reference_arm}
        # Every action excludes at least one of the leading ``max_action_size`` + 1 arms.
        return {
            arm
            for bounds in (lower_bounds, upper_bounds)
            for arm in np.argsort(bounds)[-self.actions.max_action_size - 1 :].tolist()
        }

    def _compute_slack_bounds(
        self, lower_bounds: list[float], upper_bounds: list[float], actions: slice
    ) -> tuple[FloatArray, FloatArray]:
        """Return the minimum and maximum of each action's slack, its mean minus the threshold."""
        members, sizes = self.actions.table.members[actions], self.actions.table.sizes[actions]
        action_lower_bounds = compute_action_averages(lower_bounds, members, sizes)
        action_upper_bounds = compute_action_averages(upper_bounds, members, sizes)
        if not self.criteria.is_threshold_learned:
            threshold = self.compute_threshold(lower_bounds)
            return action_lower_bounds - threshold, action_upper_bounds - threshold
        min_slack = max_slack = np.full(len(action_lower_bounds), np.inf)
        for arm in self._find_reference_candidates(lower_bounds, upper_bounds):
            # If the action includes this arm, its mean moves both terms of the slack. The slack is
            # piecewise linear in that mean, so its extremes are at the bounds or the breakpoint.
            arm_weights = self.actions.get_arm_weights(arm, actions)
            arm_bounds = lower_bounds[arm], upper_bounds[arm]
            breakpoint_mean = min(max(self._normalised_zero, arm_bounds[0]), arm_bounds[1])
            arm_contributions = np.array(
                [
                    arm_weights * mean - self.apply_subsidy(mean)
                    for mean in (*arm_bounds, breakpoint_mean)
                ]
            )
            # An arm is not tested against itself.
            arm_contributions[:, arm_weights == 1] = np.inf
            min_slack = np.minimum(
                min_slack,
                action_lower_bounds - arm_weights * arm_bounds[0] + arm_contributions.min(axis=0),
            )
            max_slack = np.minimum(
                max_slack,
                action_upper_bounds - arm_weights * arm_bounds[1] + arm_contributions.max(axis=0),
            )
        return min_slack, max_slack

    def compute_pair_slacks(
        self,
        lower_bounds: list[float],
        upper_bounds: list[float],
        paired: PairedSlackBounds | None,
        arms: list[int],
    ) -> PairedSlackBounds:
        """Return the rows of ``arms``, from ``paired`` or the arms' own bounds where tighter."""
        lower, upper = np.array(lower_bounds), np.array(upper_bounds)
        min_slack = lower[arms, None] - [self.apply_subsidy(bound) for bound in upper_bounds]
        max_slack = upper[arms, None] - [self.apply_subsidy(bound) for bound in lower_bounds]
        if paired:
            min_slack, max_slack = (
                np.clip(bounds[arms], min_slack, max_slack) for bounds in paired
            )
        # An arm's slack against itself is the subsidy times its magnitude.
        low, high = lower[arms] - self._normalised_zero, upper[arms] - self._normalised_zero
        diagonal = np.arange(len(arms)), arms
        min_slack[diagonal] = self.criteria.subsidy * abs(np.clip(0, low, high))
        max_slack[diagonal] = self.criteria.subsidy * np.maximum(-low, high)
        return PairedSlackBounds(min_slack, max_slack)

    def _compute_worst_slacks(self, pair_slacks: FloatArray, actions: slice) -> FloatArray:
        """Return each action's mean of ``pair_slacks``, for the reference arm that minimises it."""
        members, sizes = self.actions.table.members[actions], self.actions.table.sizes[actions]
        references = np.arange(len(pair_slacks))
        if self.reference_arm is not None:
            references = references[[self.reference_arm]]
        padded_slacks = np.vstack([pair_slacks[:, references], np.zeros(len(references))])
        worst_slacks = np.empty(len(members))
        chunk_size = _MAX_CHUNK_CELL_COUNT // len(references)
        for start in range(0, len(members), chunk_size):
            chunk = slice(start, start + chunk_size)
            sums = padded_slacks[members[chunk]].sum(axis=1)
            # An arm is not tested against itself.
            sums[(members[chunk, :1] == references) & (sizes[chunk, None] == 1)] = np.inf
            worst_slacks[chunk] = sums.min(axis=1) / sizes[chunk]
        return worst_slacks

    def compute_action_margins(
        self,
        lower_bounds: list[float],
        upper_bounds: list[float],
        paired: PairedSlackBounds | None,
        actions: slice,
    ) -> tuple[FloatArray, FloatArray, float]:
        """Return the first two fields of ``FeasibilityMargins`` for ``actions``, and its margin."""
        if paired:
            arms = list(range(len(lower_bounds)))
            pairs = self.compute_pair_slacks(lower_bounds, upper_bounds, paired, arms)
            min_slack, max_slack = (self._compute_worst_slacks(side, actions) for side in pairs)
        else:
            min_slack, max_slack = self._compute_slack_bounds(lower_bounds, upper_bounds, actions)
        # A smaller margin makes both tests stricter, so its lower bound is the conservative one.
        margin, _ = self.get_margin_bounds(lower_bounds, upper_bounds)
        if lower_bounds == upper_bounds:
            margin = 0.0  # exact means need none
        allowance = self.get_allowance(margin)
        feasible_margins = min_slack + allowance + ROUNDING_TOLERANCE
        return feasible_margins, margin - allowance - max_slack - ROUNDING_TOLERANCE, margin

    def compute_margins(
        self,
        lower_bounds: list[float],
        upper_bounds: list[float],
        paired: PairedSlackBounds | None = None,
    ) -> FeasibilityMargins:
        """Test every action, for arm means and paired slacks within these bounds."""
        feasible_margins, exclusion_margins, margin = self.compute_action_margins(
            lower_bounds, upper_bounds, paired, _ALL_ACTIONS
        )
        first_feasible = int((feasible_margins >= 0).argmax())
        first_candidate = int((exclusion_margins <= 0).argmax())
        cheapest_feasible = first_feasible if feasible_margins[first_feasible] >= 0 else None
        cheapest_candidate = first_candidate if exclusion_margins[first_candidate] <= 0 else None
        status: VerdictStatus = "open"
        if cheapest_feasible is None:
            if cheapest_candidate is None:
                status = "none"
        elif (
            cheapest_candidate is None
            or cheapest_candidate >= self.actions.first_with_same_cost[cheapest_feasible]
        ):
            status = "found"
        return FeasibilityMargins(
            feasible_margins,
            exclusion_margins,
            cheapest_feasible,
            cheapest_candidate,
            status,
            margin,
        )

    def compute_stability_radius(self, margins: FeasibilityMargins) -> float:
        """Return how far every arm's bounds can move without changing the verdict."""
        feasible_margins = margins.feasible_margins
        exclusion_margins = margins.exclusion_margins
        feasible_action = margins.cheapest_feasible
        if margins.status == "open":
            # It stays open while some action is not ruled out and none as cheap is feasible.
            best_feasible_margins = np.maximum.accumulate(feasible_margins)[
                self.actions.last_with_same_cost
            ]
            radius = -np.maximum(exclusion_margins, best_feasible_margins).min()
        elif feasible_action is None:
            radius = min(-feasible_margins.max(), exclusion_margins.min())
        else:
            cheaper_margins = exclusion_margins[
                : self.actions.first_with_same_cost[feasible_action]
            ]
            radius = min(
                feasible_margins[feasible_action],
                -feasible_margins[:feasible_action].max(initial=-1),
                cheaper_margins.min(initial=1),
            )
        # A learned threshold moves too, by up to twice as much as its arm's bound.
        slope = 3.0 if self.criteria.is_threshold_learned else 1.0
        if self._fixed_margin is None:
            slope += MAX_MARGIN_SLOPE
        return float(radius) / slope - ROUNDING_TOLERANCE
