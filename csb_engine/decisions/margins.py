"""The default margin, as a fixed function of the true threshold. Values are normalised.

A margin computed from estimates would change which action is the true optimum as outcomes arrive,
and the confidence level covers the upper bounds of one optimum only. A learned threshold therefore
has one true margin, which is known only within the bounds that ``get_margin_bounds`` returns.
"""

from __future__ import annotations

from csb_engine.model.objective import apply_subsidy

MAX_DEFAULT_MARGIN = 0.02
# A learned threshold can lie at an end of the range, where a margin of 0 would never end a tie.
MIN_LEARNED_MARGIN = 1e-4
# The maximum change of the margin for a unit change in the mean that sets the threshold.
MAX_MARGIN_SLOPE = 0.5
_END_DISTANCE_DIVISOR = 10
_MAX_SUBSIDY_REDUCTION = 10


def apply_normalised_subsidy(mean: float, subsidy: float, zero: float) -> float:
    """Return the threshold that ``mean`` sets, where ``zero`` is the normalised reward 0."""
    offset = mean - zero
    return mean - (offset - apply_subsidy(1 - subsidy, offset))  # exact if ``subsidy`` is 0


def get_known_margin(end_distance: float, span: float = 1.0) -> float:
    """Return the margin of a threshold at ``end_distance`` from the nearer end of the range."""
    return min(MAX_DEFAULT_MARGIN * span, end_distance / _END_DISTANCE_DIVISOR)


def _get_learned_margin(threshold: float, subsidy: float, magnitude: float) -> float:
    margin = get_known_margin(min(threshold, 1 - threshold))
    if subsidy:
        # Half of the subsidy's gap, so an arm that equals the reference arm is never ruled out.
        half_gap = MAX_MARGIN_SLOPE * subsidy * magnitude
        margin = min(margin, max(half_gap, margin / _MAX_SUBSIDY_REDUCTION))
    return max(margin, MIN_LEARNED_MARGIN)


def get_margin_bounds(low: float, high: float, subsidy: float, zero: float) -> tuple[float, float]:
    """Return bounds on the margin, for a mean from ``low`` to ``high`` that sets the threshold.

    ``zero`` is the normalised reward 0, from which the subsidy's magnitude is measured.
    """
    low_magnitude, high_magnitude = abs(low - zero), abs(high - zero)
    lowest = apply_normalised_subsidy(low, subsidy, zero)
    highest = apply_normalised_subsidy(high, subsidy, zero)
    # The margin grows with the magnitude, and with the threshold's distance from the nearer end.
    outermost = lowest if lowest < 1 - highest else highest
    innermost = min(max(0.5, lowest), highest)
    min_magnitude = 0.0 if low <= zero <= high else min(low_magnitude, high_magnitude)
    return (
        _get_learned_margin(outermost, subsidy, min_magnitude),
        _get_learned_margin(innermost, subsidy, max(low_magnitude, high_magnitude)),
    )
