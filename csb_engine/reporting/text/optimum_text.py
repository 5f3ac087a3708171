"""The sampling uncertainty of the arms' means and of the optimal actions, as text."""

from __future__ import annotations

import math

from csb_engine.analysis.optimum_uncertainty import (
    CheaperCandidate,
    OptimumUncertainty,
    find_uncertain_optima,
    has_repeated_tasks,
)
from csb_engine.model.builtin_arms import JULIA_TASK_COUNT
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.utils.formatting import format_action, format_number, quote_text


def format_bounds(low: float, high: float) -> str:
    """Return ``low`` and ``high``, rounded outwards to the first digit or two that differ."""
    decimals = max(0, -math.floor(math.log10((high - low) / 4 or 1)))
    scale = 10**decimals
    bounds = math.floor(low * scale) / scale, math.ceil(high * scale) / scale
    separator = "–" if low >= 0 else " to "
    return separator.join(f"{bound:z,.{decimals}f}".replace("-", "−") for bound in bounds)


def _describe_uncertainty(uncertainty: OptimumUncertainty) -> str:
    if isinstance(uncertainty, CheaperCandidate):
        return f"{format_action(uncertainty.arm_names)} is cheaper and may also reach the threshold"
    interval_text = f"its 95% interval extends to {format_number(uncertainty.mean_lower_bound)}"
    if uncertainty.threshold is None:
        return f"{interval_text}, which may be below the threshold"
    return f"{interval_text}, below the threshold {format_number(uncertainty.threshold)}"


def format_optimum_warning(plan: SimulationPlan) -> str:
    """Return a warning on the optimal actions that the arms' samples do not establish, or ""."""
    if not (uncertainties := find_uncertain_optima(plan)):
        return ""
    action, *other_actions = uncertainties
    reason = _describe_uncertainty(uncertainties[action])
    sentences = [f"The optimal action {quote_text(str(action))} is uncertain: {reason}."]
    if len(other_actions) == 1:
        sentences.append(f"{quote_text(str(other_actions[0]))} is also uncertain.")
    elif other_actions:
        sentences.append(f"{len(other_actions)} other optimal actions are also uncertain.")
    if has_repeated_tasks(plan):
        sentences.append(f"The attempts repeat only {JULIA_TASK_COUNT} tasks.")
    return " ".join(sentences)
