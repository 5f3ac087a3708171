"""A decision's criteria, assumptions, warnings and progress in words, and its whole summary."""

from __future__ import annotations

import math

from csb_engine.decisions.items.table import MAX_ITEM_FAILURES
from csb_engine.decisions.notes import format_criterion
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.model.builtin_arms import JULIA_TASK_COUNT, is_repeated_sample
from csb_engine.reporting.tables.decision_tables import build_arms_table
from csb_engine.reporting.text.decision_recommendation import format_recommendation
from csb_engine.reporting.text.decision_verdict import (
    format_guarantee,
    format_headline,
    format_requirement,
)
from csb_engine.utils.formatting import (
    format_action,
    format_count,
    format_number,
    format_percent,
    format_truncated_list,
    format_with_uncertainty,
)

_FAILURE_WARNING_COUNT = 10


def list_assumptions(summary: DecisionSummary) -> tuple[str, ...]:
    if summary.has_exact_means:
        return ("Each arm’s recorded result on an item is its value. A rerun could differ.",)
    sampling_assumptions = (
        "Each arm’s outcomes are independent draws from one distribution in the reward range.",
        "Whether and when an outcome is recorded, or undone, does not depend on its value.",
    )
    if summary.has_item_set:
        sampling_assumptions = (
            "An arm’s result on an item does not depend on when it is tried.",
            "No outcome is discarded or undone because of its value, though it may arrive late.",
        )
    return (
        *sampling_assumptions,
        "The threshold, the margin, the confidence and the arms were chosen before the outcomes "
        "were seen.",
    )


def format_criteria(summary: DecisionSummary) -> str:
    criteria = summary.criteria
    parts = [f"threshold {format_criterion(criteria, 'threshold')}"]
    if criteria.is_threshold_learned:
        parts = [format_requirement(criteria)]
    if summary.has_item_set:
        parts.append(format_count(summary.item_count, "item"))
    if not summary.has_exact_means:
        fields = "margin", "confidence"
        parts += [f"{field} {format_criterion(criteria, field)}" for field in fields]
    if criteria.max_arms > 1:
        parts.append(f"mixes of up to {criteria.max_arms} arms")
    if criteria.lower_is_better:
        parts.append("lower is better")
    if criteria.goal == "serve":
        parts.append("serving real traffic")
    return ", ".join(parts)


def _list_cost_warnings(summary: DecisionSummary) -> list[str]:
    warnings = []
    if names := [
        arm.name for arm in summary.active_arms if arm.trial_count and math.isnan(arm.cost)
    ]:
        warnings.append(
            f"No trial of {format_truncated_list(names)} gave a cost, so the order of the costs is "
            "unknown. Record trials with their costs, or reprice to state one."
        )
    if summary.recommendation and summary.close_cost_arms:
        close_names = format_truncated_list(summary.close_cost_arms)
        warnings.append(
            f"The measured costs are too close to order: {close_names} "
            f"may be cheaper than {format_action(summary.recommendation.action)}."
        )
    return warnings


def _list_failure_warnings(summary: DecisionSummary) -> list[str]:
    if names := [arm.name for arm in summary.active_arms if arm.abandoned_count]:
        consequence = "The intervals allow for any reward on them."
        if summary.is_blocked:
            consequence = (
                "No other trial can settle the verdict. Fix the cause and retry the abandoned "
                "items, or retire the arm."
            )
        return [
            f"Abandoned after {MAX_ITEM_FAILURES} failures to run: "
            f"{format_count(summary.abandoned_count, 'item')} of {format_truncated_list(names)}. "
            f"{consequence}"
        ]
    names = [
        arm.name
        for arm in summary.active_arms
        if arm.failure_count >= max(_FAILURE_WARNING_COUNT, arm.trial_count / 10)
    ]
    if not names or summary.has_item_set:  # where a failed item is retried, and not left out
        return []
    return [
        f"Many trials of {format_truncated_list(names)} failed to run. The verdict covers only the "
        "other trials, and an arm that cannot run may block it until you retire that arm."
    ]


def format_warnings(summary: DecisionSummary) -> list[str]:
    """Return one text for each circumstance that may invalidate or delay the verdict."""
    warnings = []
    if any(is_repeated_sample(arm.name, arm.trial_count, arm.mean) for arm in summary.arms):
        warnings.append(
            f"These outcomes are those of julia-llms, which repeat {JULIA_TASK_COUNT} tasks. They "
            "are not independent, so the intervals and the confidence do not hold for other tasks."
        )
    if previous := summary.previous_verdict:
        previous_text = format_action(previous.action) or "that no arm is good enough"
        verb = "reopened" if summary.verdict.reopened else "changed"
        warnings.append(f"The verdict has {verb}. It was {previous_text}.")
    if summary.pending_count and not summary.has_item_set:
        warnings.append(
            f"Pending: {format_count(summary.pending_count, 'trial')}. If bad outcomes arrive "
            "later than good ones, wait for them before you trust a verdict."
        )
    warnings += _list_failure_warnings(summary) + _list_cost_warnings(summary)
    if summary.post_hoc_changes:
        *earlier, latest = summary.post_hoc_changes
        suffix = f", and {format_count(len(earlier), 'earlier change')}" if earlier else ""
        warnings.append(
            f"{latest.note} after {format_count(latest.trial_count, 'trial')}{suffix}. "
            "The confidence holds only if the outcomes did not prompt that."
        )
    if summary.undone_trial_count:
        warnings.append(f"Undone: {format_count(summary.undone_trial_count, 'outcome')}.")
    return warnings


def _format_full_evaluation(summary: DecisionSummary) -> str:
    """Return the spend against that of every arm on every item, or "" without an item set."""
    if summary.full_trial_count is None:
        return ""
    if summary.is_complete:
        return "That is a full evaluation."
    trials = format_count(summary.full_trial_count, "trial")
    if summary.full_cost is None:
        return f"A full evaluation takes {trials}."
    cost = format_with_uncertainty(summary.full_cost, summary.full_cost_error)
    if not summary.spend_fraction:
        return f"A full evaluation takes {trials}, costing {cost}."
    fraction = format_percent(_round_estimate(summary.spend_fraction))
    if summary.has_measured_costs:
        fraction = f"about {fraction}"
    return f"That is {fraction} of a full evaluation’s cost, {cost}."


def format_progress(summary: DecisionSummary) -> str:
    trials, cost = format_count(summary.trial_count, "trial"), format_number(summary.total_cost)
    text = f"So far: {trials}, costing {cost}."
    if summary.trial_count and summary.has_unknown_costs and not summary.total_cost:
        text = f"So far: {trials}, at an unknown cost."
    if summary.has_item_set:
        text += f" {_format_full_evaluation(summary)}"
    if summary.failure_count:
        text += f" Another {summary.failure_count:,} failed to run."
    return text


def _round_estimate(value: float) -> float:
    return float(f"{value:.2g}")


def _format_estimate_range(bounds: tuple[float, float]) -> str:
    return " to ".join(format_number(_round_estimate(bound)) for bound in bounds)


def format_remaining_effort(summary: DecisionSummary) -> str:
    effort = summary.remaining_effort
    if summary.is_blocked:
        return "No trial is left that can settle the verdict."
    if not effort.trials:
        return "No further trial is needed."
    # Serving may never reach a verdict, since the policy stops exploring arms that save little.
    prefix = "Estimate" if summary.criteria.goal == "find" else "Estimate, if the goal were to find"
    if summary.is_complete:
        prefix = f"Further trials need new items. {prefix}"
    text = (
        f"{prefix}: about {format_count(int(_round_estimate(effort.trials)), 'more trial')} "
        f"({_format_estimate_range(effort.trials_range)})"
    )
    if summary.has_unknown_costs:
        return f"{text}, at a cost that is not known yet."
    return (
        f"{text}, costing about {format_number(_round_estimate(effort.spend))} "
        f"({_format_estimate_range(effort.spend_range)})."
    )


def format_summary(summary: DecisionSummary) -> str:
    """Return the verdict, the recommendation, the arms and the progress, for a terminal."""
    paragraphs = (
        [
            format_headline(summary),
            format_guarantee(summary),
            format_recommendation(summary),
            *format_warnings(summary),
        ],
        [build_arms_table(summary).format_aligned()],
        [format_progress(summary), format_remaining_effort(summary)],
    )
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs)
