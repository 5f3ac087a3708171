"""The answer for known means, and how a verdict compares with it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.feasibility import ROUNDING_TOLERANCE, FeasibilityTest

# These are the values of the ``grade`` column in CSV files and data frames.
VerdictGrade = Literal["exact", "within the margin", "costs misordered", "false"]


class ExactAnswer:
    """The optimum for the arms' true ``means`` and ``costs``, both by name.

    Attributes:
        action: The cheapest action that reaches the threshold, or () if none does.
    """

    def __init__(
        self, criteria: DecisionCriteria, means: Mapping[str, float], costs: Mapping[str, float]
    ) -> None:
        self._criteria, self._costs = criteria, costs
        self._means = [criteria.normalise_reward(means[name]) for name in sorted(costs)]
        test = FeasibilityTest(criteria, costs)
        optimum = test.compute_margins(self._means, self._means).cheapest_feasible
        self.action = () if optimum is None else test.actions.get_arm_names(optimum)

    def _check_claim(
        self, action: tuple[str, ...], costs: Mapping[str, float], use_margin: bool
    ) -> bool:
        """Return whether ``action`` is feasible and no cheaper one is, or for (), none at all."""
        test = FeasibilityTest(self._criteria, costs)
        actions, threshold = test.actions, test.compute_threshold(self._means)
        margin = test.get_margin_bounds(self._means, self._means)[0] if use_margin else 0.0
        slacks = actions.compute_averages(self._means) - threshold + ROUNDING_TOLERANCE
        slacks += test.get_allowance(margin)
        if not action:
            return bool((slacks < margin).all())
        index = actions.find_action_index([actions.arm_names.index(name) for name in action])
        cheaper_slacks = slacks[: actions.first_with_same_cost[index]]
        return bool(slacks[index] >= 0 and (cheaper_slacks < margin).all())

    def grade_verdict(
        self, action: tuple[str, ...], verdict_costs: Mapping[str, float]
    ) -> VerdictGrade:
        """Grade the verdict for ``action``, or for () the verdict "none".

        ``verdict_costs`` are the costs that the decision had at its verdict. The confidence level
        covers a verdict's claim for those, and not an error in measuring them.
        """
        if self._check_claim(action, self._costs, use_margin=False):
            return "exact"
        if self._check_claim(action, self._costs, use_margin=True):
            return "within the margin"
        is_true = self._check_claim(action, verdict_costs, use_margin=True)
        return "costs misordered" if is_true else "false"
