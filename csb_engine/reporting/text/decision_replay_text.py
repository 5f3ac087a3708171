"""The sentences about the replay of a decision."""

from __future__ import annotations

from csb_engine.decisions.replay.matrix import ResultMatrix
from csb_engine.decisions.replay.runs import ReplayResults, ValueRange, compute_exact_answer
from csb_engine.utils.formatting import format_action, format_count, format_number, format_percent


def format_verdict(action: tuple[str, ...]) -> str:
    return format_action(action) or "No arm is good enough"


def _format_extremes(values: ValueRange) -> str:
    low, high = format_number(values.minimum), format_number(values.maximum)
    return "" if low == high else f" ({low} to {high})"


def format_headline(results: ReplayResults) -> str:
    """Return one sentence on the spend and the false verdicts. There must be a run."""
    share, full_cost = format_percent(results.share_range.median), results.matrix.full_cost
    usage = f"run {share} of a full evaluation’s trials, which are free"
    if full_cost:
        spend = results.spend_range
        usage = (
            f"spent {format_number(spend.median)}{_format_extremes(spend)}, which is {share} of "
            f"the {format_number(full_cost)} that a full evaluation costs"
        )
    errors = format_count(results.count_grade("false"), "false verdict")
    if misordered_count := results.count_grade("costs misordered"):
        errors += f" and {misordered_count:,} with misordered costs"
    seeds = format_count(len(results.runs), "seed")
    return f"The median decision would have {usage}, with {errors} in {seeds}."


def _format_items(matrix: ResultMatrix) -> str:
    arms, items = format_count(len(matrix.prices), "arm"), format_count(len(matrix.items), "item")
    if not matrix.omitted_item_count:
        return f"Each seed is a random order of the {items}, for {arms}."
    return (
        f"The matrix is unfinished, so each seed is a random order of the {items} that the {arms} "
        f"share, without the other {matrix.omitted_item_count:,}."
    )


def _format_cost_source(matrix: ResultMatrix) -> str:
    measured_count = len(matrix.measured_arms)
    if not measured_count:
        return "Prices were known beforehand."
    if measured_count == len(matrix.prices):
        return "Costs were measured during the trials."
    return (
        f"The costs of {format_count(measured_count, 'arm')} were measured during the trials, and "
        "the other prices were known beforehand."
    )


def format_notes(results: ReplayResults) -> list[str]:
    """Return what was replayed, the exact answer and, once there is a run, the trial counts."""
    matrix = results.matrix
    answer = format_action(compute_exact_answer(matrix).action) or "that no arm is good enough"
    notes = [
        _format_items(matrix),
        _format_cost_source(matrix),
        f"The exact answer for these items is {answer}.",
    ]
    if results.runs:
        counts = results.trial_count_range
        notes.append(
            f"The median decision ran {round(counts.median):,}{_format_extremes(counts)} of the "
            f"{format_count(matrix.rewards.size, 'trial')}."
        )
    if results.count_grade("costs misordered"):
        notes.append(
            "A verdict with misordered costs is true for the costs that its decision had measured, "
            "but an arm that is good enough costs less over all items."
        )
    return notes
