"""The explanation of why a decision schedules its next trial."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csb_engine.decisions.trial_scheduler import SamplingReason
from csb_engine.utils.formatting import format_action, format_truncated_list, quote_text

if TYPE_CHECKING:
    from csb_engine.decisions.serving_rule import ServingReason

_SAMPLING_TEMPLATES = {
    "candidate": "{action} is the cheapest that is undecided, so the verdict depends on it.",
    "reference": (
        "{action} is the cheapest that is undecided, and the threshold that it must reach "
        "depends on {arm}."
    ),
    "queued": "It is the turn of {arm}, which is tried together with another arm.",
    "cost": "The cost of {arm} is too uncertain to tell whether it is the cheapest.",
    "confirm": "The verdict is settled, so no trial is needed. More only narrow the intervals.",
}


def _format_serving_reason(reason: ServingReason) -> str:
    from csb_engine.reporting.text.selection_explanation import explain_selection

    text = explain_selection(reason.learner_snapshot)
    if len(reason.action) > 1:
        text = f"The mix {format_action(reason.action)} is served in turn. {text}"
    if reason.arms_in_backoff:
        names = format_truncated_list(reason.arms_in_backoff)
        text += f" Excluded for now, after failing to run: {names}."
    return text


def format_trial_reason(reason: SamplingReason | ServingReason | None) -> str:
    if reason is None:
        return "No trial is left that could change the verdict."
    if not isinstance(reason, SamplingReason):
        return _format_serving_reason(reason)
    template = _SAMPLING_TEMPLATES[reason.kind]
    return template.format(action=format_action(reason.action), arm=quote_text(reason.arm_name))
