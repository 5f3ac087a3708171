"""The progress and the result of a runner, in words."""

from __future__ import annotations

from csb_engine.decisions.runner.status import RunnerStatus
from csb_engine.utils.formatting import format_count, format_number

_STOP_REASON_TEXTS = {
    None: "",
    "verdict": "The verdict is settled.",
    "max_spend": "Stopped at the spending limit.",
    "blocked": "No item is left that could settle the verdict. Retry the abandoned items.",
    "error": "Stopped.",
    "stopped": "Stopped.",
}


def format_runner_counts(status: RunnerStatus) -> str:
    parts = [f"Ran {format_count(status.trials, 'trial')} for {format_number(status.spend)}"]
    if format_number(status.total_spend) != format_number(status.spend):
        parts[0] += f" ({format_number(status.total_spend)} in all)"
    if status.failures:
        parts.append(f"{status.failures:,} failed to run")
    if status.running_count:
        parts.append(f"{status.running_count:,} running")
    elif status.foreign_count and status.stop_reason is None:
        parts.append(f"waiting for {status.foreign_count:,} that other workers asked for")
    return ", ".join(parts) + "."


def format_stop_reason(status: RunnerStatus) -> str:
    """Return why the runner stopped, with the cause of any failure that explains it."""
    has_cause = status.stop_reason in ("error", "blocked")
    return f"{_STOP_REASON_TEXTS[status.stop_reason]} {status.error if has_cause else ''}".strip()
