"""The subcommands that schedule trials and clear them."""

from __future__ import annotations

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
    parse_integer_option,
    parse_number_option,
)
from csb_engine.cli.terminal import print_note
from csb_engine.decisions.summary import DecisionSummary
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count


def _print_next_items(decision: Decision, count: int, timeout: float | None, is_peek: bool) -> None:
    preview = decision.upcoming(count if is_peek else 1)
    rows = list(zip(preview.names, preview.items, strict=True))
    if not is_peek:
        rows = [(trial.name, trial.item) for trial in decision.ask_trials(count, timeout)]
    for name, item in rows:
        print(name, item, sep="\t")
    if not rows:
        print_note(_explain_no_trials(decision.get_summary()))
    elif preview:  # it is empty if only expired trials were left
        print_note(preview.reason)


def _explain_no_trials(summary: DecisionSummary) -> str:
    if summary.verdict.status != "open":
        return "The verdict is settled, so no trial is needed."
    if summary.is_blocked:
        return "No item is left to try. “csb decide retry” schedules the abandoned ones again."
    pending_text = format_count(summary.pending_count, "pending trial")
    return f"No item is left to try but those of {pending_text}. “csb decide forget” clears them."


def _print_next_trials(decision: Decision, args: ParsedArguments) -> None:
    count = parse_integer_option("--count", args.count)
    timeout = parse_number_option("--timeout", args.timeout)
    if decision.verdict.scope == "item_set":
        _print_next_items(decision, count, timeout, args.peek)
        return
    if timeout is not None:
        raise InputError("--timeout applies only to a decision with an item set.", "timeout")
    trials = decision.upcoming(count) if args.peek else decision.ask_many(count)
    print("\n".join(trials.names))
    print_note(trials.reason)


def _forget_pending_trials(decision: Decision, args: ParsedArguments) -> None:
    print(f"Cleared {format_count(decision.forget_pending(), 'pending trial')}.")


def _retry_abandoned_items(decision: Decision, args: ParsedArguments) -> None:
    print(f"{format_count(decision.retry_abandoned(), 'abandoned item')} can be tried again.")


def register_subcommands(subcommands: Subcommands) -> None:
    next_parser = subcommands.add(
        "next", _print_next_trials, "print what to try: names, with their items if any"
    )
    next_parser.add_argument("--count", default="1", metavar="N", help="a batch to run in parallel")
    next_parser.add_argument("--peek", action="store_true", help="do not make the trials pending")
    next_parser.add_argument(
        "--timeout", metavar="SECONDS", help="after which an item is free again; an hour by default"
    )
    subcommands.add("retry", _retry_abandoned_items, "schedule the abandoned items again")
    subcommands.add(
        "forget", _forget_pending_trials, "clear the pending trials, if they will never run"
    )
