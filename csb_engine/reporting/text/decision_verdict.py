"""A decision's verdict in words: the headline and the statistical claim, each with its scope."""

from __future__ import annotations

import math

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.notes import format_criterion
from csb_engine.decisions.summary import STATUS_RETIRED, STATUS_TOO_CLOSE, DecisionSummary
from csb_engine.model.objective import BEST, ReferenceArm
from csb_engine.utils.formatting import (
    format_action,
    format_count,
    format_number,
    format_percent,
    format_truncated_list,
    quote_text,
)

_MAX_NAMED_ACTIONS = 2
_POPULATION_CLAUSES = {
    "found": "and confirmed for items like them",
    "none": "but for items like them no arm is clearly good enough",
    "open": "and open for items like them",
}


def format_requirement(criteria: DecisionCriteria) -> str:
    """Return what a mean must be, as in "within 3% of the best" or "at least 0.85"."""
    threshold = criteria.threshold
    if isinstance(threshold, float):
        return f"at {'most' if criteria.lower_is_better else 'least'} {criteria.format_threshold()}"
    reference = quote_text(threshold.name) if isinstance(threshold, ReferenceArm) else "the best"
    if criteria.subsidy:
        return f"within {format_percent(criteria.subsidy)} of {reference}"
    return f"as good as {reference}"


def format_these_items(summary: DecisionSummary) -> str:
    return "this item" if summary.item_count == 1 else f"these {summary.item_count:,} items"


def _format_answer(action: tuple[str, ...]) -> str:
    """Return ``action`` as the start of a sentence."""
    return f"An even mix of {format_action(action)}" if action[1:] else format_action(action)


def _get_retired_names(summary: DecisionSummary) -> list[str]:
    return [arm.name for arm in summary.arms if arm.status == STATUS_RETIRED]


def _format_arm_qualifier(summary: DecisionSummary) -> str:
    return " in use" if _get_retired_names(summary) else ""


def _format_scope(summary: DecisionSummary) -> str:
    if summary.has_item_set:
        return f" on {format_these_items(summary)}"
    return " on items like these" if summary.item_count else ""


def _format_close_subject(actions: tuple[tuple[str, ...], ...]) -> str:
    """Return the subject and verb of a clause about ``actions``, as in “a” and “b” are."""
    texts = [format_action(action) for action in actions[:_MAX_NAMED_ACTIONS]]
    if omitted_count := len(actions) - len(texts):
        return f"{', '.join(texts)} and {format_count(omitted_count, 'other')} are"
    return f"{' and '.join(texts)} {'are' if texts[1:] else 'is'}"


def _has_exact_answer(summary: DecisionSummary) -> bool:
    """Return whether the recommendation, or its absence, is exact for the recorded items."""
    if summary.recommendation:
        return summary.recommendation.is_exact
    is_order_known = summary.verdict.status == "none" or not summary.has_unknown_costs
    return summary.is_complete and is_order_known


def _format_exact_headline(summary: DecisionSummary) -> str:
    in_use, recommendation = _format_arm_qualifier(summary), summary.recommendation
    text = f"No arm{in_use} is good enough"
    if recommendation:
        quality = "that is good enough"
        if summary.criteria.is_threshold_learned:
            requirement = format_requirement(summary.criteria)
            quality = requirement if summary.criteria.subsidy else f"that is {requirement}"
        text = f"{_format_answer(recommendation.action)} is the cheapest{in_use} {quality}"
    text += f" on {format_these_items(summary)}. That is exact for them"
    if summary.has_item_set:
        return f"{text}."
    status = summary.verdict.status
    is_confirmed = status == "none" and recommendation is None
    return f"{text}, {_POPULATION_CLAUSES['found' if is_confirmed else status]}."


def _format_open_state(summary: DecisionSummary, quality: str) -> str:
    """Return the clause that says why the verdict is open."""
    scope, feasible = _format_scope(summary), summary.cheapest_feasible
    candidate = format_action(summary.cheapest_candidate or ())
    unpriced_names = {arm.name for arm in summary.arms if math.isnan(arm.cost)}
    is_candidate_priced = unpriced_names.isdisjoint(summary.cheapest_candidate or ())
    if feasible:
        obstacle = f"{candidate} is cheaper and not ruled out"
        if not unpriced_names.isdisjoint(feasible):
            obstacle = "its cost is unknown"
        elif not is_candidate_priced:
            obstacle = f"{candidate} has an unknown cost and is not ruled out"
        return f"{format_action(feasible)} is good enough{scope}, but {obstacle}."
    if not summary.trial_count:
        return "no outcome has been recorded."
    if not is_candidate_priced:
        return f"{candidate} may be {quality}{scope}, and its cost is unknown."
    in_use = _format_arm_qualifier(summary)
    return f"{candidate} is the cheapest{in_use} that may be {quality}{scope}."


def format_headline(summary: DecisionSummary) -> str:
    """Return the verdict in everyday words or, for a finished matrix, its exact answer."""
    if _has_exact_answer(summary):
        return _format_exact_headline(summary)
    verdict, close_actions = summary.verdict, summary.too_close_to_call
    in_use, scope = _format_arm_qualifier(summary), _format_scope(summary)
    close_subject = _format_close_subject(close_actions)
    close_note = f" {close_subject} {STATUS_TOO_CLOSE}." if close_actions else ""
    quality = "clearly good enough" if close_actions else "good enough"
    if verdict.status == "found":
        if close_actions:
            close_note = f" {close_subject} cheaper, and {STATUS_TOO_CLOSE}."
        answer = _format_answer(verdict.action)
        return f"{answer} is the cheapest{in_use} that is {quality}{scope}.{close_note}"
    if verdict.status == "none":
        return f"No arm{in_use} is clearly good enough{scope}.{close_note}"
    prefix = "Open again" if verdict.reopened else "Not known yet"
    if summary.is_blocked:
        prefix = "Blocked"
    return f"{prefix}: {_format_open_state(summary, quality)}{close_note}"


def _format_exact_claim(summary: DecisionSummary) -> str:
    in_use, requirement = _format_arm_qualifier(summary), format_requirement(summary.criteria)
    text = f"Every arm{in_use} has a result on every item, so the means are exact"
    if summary.verdict.status == "found":
        return f"{text}: its mean is {requirement}, and no cheaper one’s is."
    return f"{text}: none is {requirement}." if summary.verdict.status == "none" else f"{text}."


def _format_statistical_claim(summary: DecisionSummary) -> str:
    criteria, status = summary.criteria, summary.verdict.status
    margin, in_use = format_number(summary.margin, 6), _format_arm_qualifier(summary)
    if criteria.has_learned_margin and status == "open":
        margin = f"a margin of at most {margin}"
    feasibility_bound = format_criterion(criteria, "threshold")
    verb, optimality_bound = "reaches", f"that plus {margin}"
    if criteria.lower_is_better:
        verb, optimality_bound = "gets down to", f"that less {margin}"
    if isinstance(criteria.threshold, float):
        optimality_bound = format_number(criteria.add_margin(criteria.threshold), 6)
    elif criteria.threshold == BEST:
        feasibility_bound += f", give or take {margin}"
        optimality_bound = "it in full"
    confidence = format_criterion(criteria, "confidence")
    mean = f"mean on {format_these_items(summary)}" if summary.has_item_set else "true mean"
    if status == "none":
        subject = f"the {mean} of no arm in use" if in_use else f"no arm’s {mean}"
        return f"With {confidence} confidence, {subject} {verb} {optimality_bound}."
    claim = (
        f"its {mean} {verb} {feasibility_bound}, and nothing cheaper{in_use} {verb} "
        f"{optimality_bound}."
    )
    if status == "found":
        return f"With {confidence} confidence, {claim}"
    return f"The aim is {confidence} confidence in an answer: {claim}"


def format_guarantee(summary: DecisionSummary) -> str:
    """Return the claim of the verdict or, while it is open, of the one to come, and its scope."""
    format_claim = _format_exact_claim if summary.has_exact_means else _format_statistical_claim
    sentences = [format_claim(summary)]
    if summary.has_item_set:
        sentences.append("That says nothing about other items.")
    else:
        sentences.append("A true mean is over all items like those tried.")
    if summary.has_measured_costs:
        sentences.append("“Cheaper” is by the mean costs shown.")
    if retired_names := _get_retired_names(summary):
        sentences.append(f"Retired, and so not compared: {format_truncated_list(retired_names)}.")
    return " ".join(sentences)
