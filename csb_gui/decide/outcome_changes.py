"""The queued changes that record an outcome or a tally which the user has entered."""

from __future__ import annotations

import re

from csb_engine.api.decision import Decision
from csb_engine.decisions.entries import LogEntry, Outcome
from csb_engine.decisions.notes import describe_tally
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_number, quote_text
from csb_engine.utils.number_parsing import parse_integer, parse_number
from csb_gui.decide.change_queue import Change

_TALLY_PATTERN = re.compile(r"(.+?)\s*(?:out\s+)?of\s*(.+)", re.IGNORECASE)


def create_outcome_change(outcome: Outcome) -> Change:
    name, reward, item, cost = outcome.name, outcome.reward, outcome.item, outcome.cost
    subject = quote_text(name) if item is None else f"{quote_text(name)} on {quote_text(str(item))}"
    description = f"{'Failed to run' if reward is None else format_number(reward, 6)} for {subject}"

    def record_outcome(decision: Decision) -> str:
        if reward is None:
            decision.tell_failure(name, item=item, cost=cost)
            return f"Recorded that a trial of {subject} failed to run."
        if decision.tell(name, reward, item=item, cost=cost):
            return f"Recorded {description}."
        return f"There is already a result for {subject}, so this adds only to the spend."

    def matches_entry(entry: LogEntry) -> bool:
        outcomes = [
            Outcome(row.name, row.reward, row.count, row.id, row.item) for row in entry.rows
        ]
        return not entry.note and outcomes == [outcome._replace(cost=None)]

    return Change(description, record_outcome, matches_entry)


def parse_outcome_change(trial: Outcome, text: str) -> Change:
    """Return the change that records ``text``, a reward or a tally, as the result of ``trial``."""
    if not (tally := _TALLY_PATTERN.fullmatch(text)):
        return create_outcome_change(trial._replace(reward=parse_number(text)))
    if trial.item is not None or trial.cost is not None:
        raise InputError(
            "A tally has no item and no cost. Enter one reward, or record a table of trials.",
            "reward",
        )
    name, successes, trials = trial.name, parse_integer(tally[1]), parse_integer(tally[2])

    def record_tally(decision: Decision) -> str:
        return f"Recorded {decision.tell_tally(name, successes, trials)} for {quote_text(name)}."

    return Change(
        f"{successes:,} of {trials:,} for {quote_text(name)}",
        record_tally,
        lambda entry: entry.note == describe_tally(name, successes, trials),
        is_batch=True,
    )
