"""The linear programme for unequal weights, which both the true optimum and the policies solve."""

from __future__ import annotations

from csb_engine.model.actions import COST_TOLERANCE
from csb_engine.utils.array_types import FloatArray, IndexArray
from csb_engine.utils.jit import jit_inline


@jit_inline
def find_cheapest_mixture(
    costs: FloatArray,
    arms_by_cost: IndexArray,
    scores: FloatArray,
    threshold: float,
    tolerance: float,
    low_cost_arm: int,
    high_cost_arm: int,
) -> tuple[int, int, float]:
    """Minimise the weighted cost, subject to a weighted score of at least ``threshold``.

    This is the simplex method, warm-started from ``low_cost_arm`` and ``high_cost_arm``. Return an
    infeasible arm, a feasible arm, and the weight of the second. That weight is 0 if no pair is
    cheaper than the cheapest feasible arm alone, or if no arm is feasible.
    """
    effective_threshold, cheapest_arm, cheapest_feasible_arm = (
        threshold - tolerance,
        int(arms_by_cost[0]),
        -1,
    )
    for candidate in arms_by_cost:
        if scores[candidate] >= effective_threshold:
            cheapest_feasible_arm = int(candidate)
            break
    if cheapest_feasible_arm < 0 or costs[cheapest_feasible_arm] <= costs[cheapest_arm] * (
        1 + COST_TOLERANCE
    ):
        return low_cost_arm, high_cost_arm, 0.0
    if not scores[low_cost_arm] < effective_threshold <= scores[high_cost_arm]:
        low_cost_arm, high_cost_arm = cheapest_arm, cheapest_feasible_arm
    # Each pivot lowers the cost or, in a tie, moves to a lower arm index. The iteration limit
    # prevents cycling caused by rounding.
    for _ in range(4 * len(costs)):
        score_difference, cost_difference = (
            scores[high_cost_arm] - scores[low_cost_arm],
            costs[high_cost_arm] - costs[low_cost_arm],
        )
        rounding_tolerance = tolerance * abs(
            cost_difference
        ) + COST_TOLERANCE * score_difference * (costs[high_cost_arm] + costs[low_cost_arm])
        entering_arm, min_reduced_cost, near_line_count = -1, rounding_tolerance, 0
        base_cost, base_score = costs[low_cost_arm], scores[low_cost_arm]
        # Usually only the pair itself is on or below its line. This vectorisable loop tests that.
        for arm in range(len(costs)):
            near_line_count += (costs[arm] - base_cost) * score_difference - cost_difference * (
                scores[arm] - base_score
            ) <= rounding_tolerance
        for arm in range(len(costs) if near_line_count > 2 else 0):
            reduced_cost = (costs[arm] - base_cost) * score_difference - cost_difference * (
                scores[arm] - base_score
            )
            if reduced_cost <= min_reduced_cost and arm != low_cost_arm and arm != high_cost_arm:
                if reduced_cost < -rounding_tolerance:
                    entering_arm, min_reduced_cost = arm, reduced_cost
                elif entering_arm < 0 and arm < (
                    high_cost_arm if scores[arm] >= effective_threshold else low_cost_arm
                ):
                    entering_arm = arm
        if entering_arm < 0:
            break
        if scores[entering_arm] >= effective_threshold:
            high_cost_arm = entering_arm
        else:
            low_cost_arm = entering_arm
    mixture_weight = (threshold - scores[low_cost_arm]) / (
        scores[high_cost_arm] - scores[low_cost_arm]
    )
    cost = costs[low_cost_arm] + mixture_weight * (costs[high_cost_arm] - costs[low_cost_arm])
    if scores[high_cost_arm] <= threshold + tolerance or cost >= costs[cheapest_feasible_arm] * (
        1 - COST_TOLERANCE
    ):
        return low_cost_arm, high_cost_arm, 0.0
    return low_cost_arm, high_cost_arm, float(mixture_weight)
