"""The descriptions of log entries. They are worded here because the log stores them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.utils.formatting import format_count, format_exact, format_number, quote_text

if TYPE_CHECKING:
    from csb_engine.decisions.entries import OutcomeRow


def describe_outcome(row: OutcomeRow) -> str:
    text = f"{row.name}: {'failed to run' if row.reward is None else format_number(row.reward, 6)}"
    if row.count != 1:
        text += f" ({format_count(round(row.count), 'trial')})"
    # An item identifies its trial better than a generated id does.
    details = [f"{key} {value}" for key, value in (("item", row.item), ("id", row.id)) if value][:1]
    if row.is_cost_measured:
        details.append(f"cost {format_number(row.cost)}")
    if row.reward is not None and not row.weight:
        details.append("a repeat, so not counted")
    return f"{text} ({', '.join(details)})" if details else text


def describe_tally(name: str, success_count: int, trial_count: int) -> str:
    return f"{name}: {success_count:,} of {trial_count:,}"


def describe_batch(
    trial_count: int, failure_count: int, duplicate_count: int, repeat_count: int
) -> str:
    text = format_count(trial_count, "outcome")
    if failure_count:
        text += f" and {format_count(failure_count, 'trial')} that failed to run"
    if repeat_count:
        text += f", with {format_count(repeat_count, 'further attempt')} at the same items"
    if duplicate_count:
        text += f", skipping {duplicate_count:,} already recorded"
    return text


def describe_file(batch_description: str, source_name: str) -> str:
    return f"{batch_description} from {source_name}"


def describe_file_mode(mode_title: str) -> str:
    return f"Files are {mode_title}"


def _format_price(price: float | None) -> str:
    return "its measured cost" if price is None else format_exact(price)


def describe_addition(name: str, price: float | None, was_retired: bool) -> str:
    return f"{'Restored' if was_retired else 'Added'} {quote_text(name)} at {_format_price(price)}"


def describe_retirement(name: str) -> str:
    return f"Retired {quote_text(name)}"


def describe_repricing(name: str, old: float | None, new: float | None) -> str:
    return f"Repriced {quote_text(name)} from {_format_price(old)} to {_format_price(new)}"


def format_criterion(criteria: DecisionCriteria, field: str) -> str:
    """Return the value of ``field``, one of ``MUTABLE_CRITERIA``, as text."""
    if field == "threshold":
        return criteria.format_threshold()
    if field == "confidence":
        return f"{100 * criteria.confidence:.10g}%"
    if field == "margin" and criteria.has_learned_margin:
        return "automatic"
    value = criteria.effective_margin if field == "margin" else getattr(criteria, field)
    return value if isinstance(value, str) else format_number(value, 6)


def describe_criteria_change(
    old: DecisionCriteria, new: DecisionCriteria, fields: Iterable[str]
) -> str:
    return "Changed " + ", ".join(
        f"{field.replace('_', ' ')} from {format_criterion(old, field)} "
        f"to {format_criterion(new, field)}"
        for field in fields
    )
