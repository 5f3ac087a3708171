"""Propose the columns of numbers: the outcome, its trials and its spread."""

from __future__ import annotations

import re
from itertools import permutations

import numpy as np

from csb_engine.importing.entries import find_fractional_counts
from csb_engine.importing.spec import (
    OUTCOME_ROLES,
    ROLES,
    SIZE_ROLES,
    TableLayout,
    normalise_word,
)
from csb_engine.importing.suggestion.draft import SpecDraft, make_role_option
from csb_engine.importing.suggestion.profiles import (
    ColumnProfile,
    compute_quotient_error,
    count_groups,
    is_quotient,
)

OUTCOME_KINDS = ("score", "mean", "rate", "successes", "failures")
MAX_LEVEL_COUNT = 12
_MAX_COMPARED_COLUMNS = 20
# The ranks of readings, best first, by what the header is. Fractions break ties.
_ALIAS_RANK, _KEYWORD_RANK, _ADVERSE_RANK, _UNKNOWN_RANK = 0, 1, 2, 3

RankedReading = tuple[float, dict[str, ColumnProfile]]


def _rank_outcome(column: ColumnProfile) -> float:
    if column.kind not in OUTCOME_KINDS or column.header.startswith("parent."):
        is_constant = len(column.levels) == 1
        flaw_count = (not column.is_binary) + 2 * (not column.is_numeric) + 2 * is_constant
        return _UNKNOWN_RANK + column.is_lower_better + flaw_count / 5
    if column.is_lower_better or column.kind == "failures":
        return _ALIAS_RANK + 0.9 if column.alias else _ADVERSE_RANK + 0.5
    if column.alias:
        return _ALIAS_RANK + 0.1 * (column.key not in ROLES)
    return _KEYWORD_RANK + 0.5 * (column.kind != "mean")


def _may_be_outcome(draft: SpecDraft, column: ColumnProfile) -> bool:
    if column.kind not in (*OUTCOME_KINDS, "", "weight", "accepted"):
        is_verdict = column.kind == "error" and bool(column.words)
        return column.is_numeric and (column.is_lower_better or is_verdict)
    if column.is_numeric and column.words != column.levels:
        return bool(column.kind) or not column.is_row_index
    # A response in words is an answer, unless the user has given its words rewards.
    has_rewards = any(normalise_word(word) in draft.user_spec.outcomes for word in column.words)
    if column.has_word(["response"]) and not has_rewards:
        return False
    is_worded = len(column.levels) <= MAX_LEVEL_COUNT and (column.alias or draft.has_repeated_names)
    return column.is_numeric or column.is_ratio or bool(is_worded)


def _list_sizes(draft: SpecDraft, count: ColumnProfile | None = None) -> list[ColumnProfile]:
    """List the columns that may count trials, of which ``count`` are some, best first."""
    if not draft.is_open(*SIZE_ROLES):
        return draft.get_columns(*SIZE_ROLES)
    kinds = ("trials", "count", *(["successes"] if count else []), "")
    columns = [
        column
        for column in draft.get_unused(*kinds)
        if column is not count and column.is_whole and not column.is_row_index
        if column.key == "trials" or not (count and (column.values < count.values).any())
        if column.kind or (column.numbers.min() >= 4 and re.search("(s|ed)(_|$)", column.key))
        if not column.is_lower_better and "%" not in column.header
    ]
    return sorted(columns, key=lambda c: (c.kind not in kinds[:2], not c.kind, not c.alias))


def _list_roles(draft: SpecDraft, column: ColumnProfile) -> list[str]:
    """List the roles that an outcome column may have, best first. A single one is no guess."""
    is_log = draft.has_repeated_names or any(c.alias for c in draft.get_unused("item"))
    is_count = column.is_whole and column.kind in ("successes", "failures", "")
    is_failures = column.kind == "failures" and not column.has_word(["no"])
    count_role = "failures" if is_failures else "successes"
    sizes = _list_sizes(draft, column if is_count else None)
    has_sizes, has_sd = any(c.kind for c in sizes), bool(draft.get_unused("sd"))
    if not column.is_numeric:
        return ["reward"]
    if column.key == "mean":
        return ["mean"]
    if column.key == "reward":
        return ["mean", "reward"] if (has_sd or has_sizes) and not is_log else ["reward"]
    if column.is_binary and is_log:
        if not (is_count and has_sizes):
            return ["reward"]
        is_histogram = count_groups(*draft.get_columns("name"), column) == len(draft.rows)
        is_tally = column.key in ROLES or (sizes[0].numbers.min() >= 10 and not is_histogram)
        return [count_role, "reward"] if is_tally else ["reward", count_role]
    if is_count and (sizes or (column.kind and draft.get_unused("failures"))):
        return [count_role]
    if column.kind in ("successes", "failures"):
        return ["reward"] if column.is_binary else ["reward" if is_log else "mean", count_role]
    is_mean = column.kind in ("mean", "rate") or has_sd or (has_sizes and not column.is_whole)
    return ["mean" if is_mean or not is_log else "reward"]


def _read_as_tally(draft: SpecDraft, rate: ColumnProfile) -> RankedReading | None:
    """Find the two counts of which ``rate`` is the quotient, whatever their headers."""
    if not draft.is_open(*SIZE_ROLES) or (rate.is_whole and rate.kind != "rate"):
        return None
    counts = [c for c in draft.get_unused("", "successes", "failures", "trials") if c.is_whole]
    pairs = [
        (part, whole)
        for part, whole in permutations(counts[:_MAX_COMPARED_COLUMNS], 2)
        if whole.numbers.max() >= 5 and not (part.values > whole.values).any()
        if is_quotient(rate, part, whole)
    ]
    if not pairs:
        return None
    part, whole = min(pairs, key=lambda p: (compute_quotient_error(rate, *p), not p[1].kind))
    if rate.is_lower_better or part.is_lower_better:
        return _ADVERSE_RANK, {"failures": part, "trials": whole}
    # One equality may be a coincidence.
    is_certain = (part.alias and whole.alias) or (rate.alias and len(rate.levels) > 1)
    return _ALIAS_RANK if is_certain else _KEYWORD_RANK + 0.4, {"successes": part, "trials": whole}


def _list_readings(draft: SpecDraft) -> list[RankedReading]:
    """List the ways to read the outcome, best first."""
    columns = [column for column in draft.get_unused() if _may_be_outcome(draft, column)]
    columns = sorted(columns, key=_rank_outcome)[:_MAX_COMPARED_COLUMNS]
    tallies = {rate: tally for rate in columns if (tally := _read_as_tally(draft, rate))}
    readings = list(tallies.values())
    explained = {*tallies, *(c for _, r in readings for role, c in r.items() if role != "trials")}
    for column in (column for column in columns if column not in explained):
        rank, roles = _rank_outcome(column), _list_roles(draft, column)
        if column.is_ratio:
            readings.append((rank, {"successes": column, "trials": column}))
            continue
        # A count that is part of no other, such as clicks beside leads, is rather their trials.
        if column.is_whole and not column.is_binary and roles[0] in ("mean", "reward"):
            rank += _UNKNOWN_RANK if roles[1:] and column.key != "reward" else 0.05
        readings += [(rank, {role: column}) for role in roles]
    declined = draft.user_spec.columns.keys() & OUTCOME_ROLES
    return sorted((r for r in readings if declined.isdisjoint(r[1])), key=lambda r: r[0])


def suggest_outcome(draft: SpecDraft) -> None:
    """Propose the outcome. It is certain if it is an alias, and no other header suggests one."""
    is_given = draft.get_columns(*OUTCOME_ROLES) or draft.user_spec.headers
    if is_given or not (readings := _list_readings(draft)):
        return
    (best_rank, best), *others = readings
    has_rival = any(
        rank < _ADVERSE_RANK and {*best, *roles} != {"successes", "failures"}
        for rank, roles in others
    )
    max_rank = max(best_rank + 1, _ADVERSE_RANK + 0.5)
    options = [make_role_option(**roles) for rank, roles in readings if rank <= max_rank]
    if best_rank >= _UNKNOWN_RANK and others and draft.spec.wide is None:
        options.insert(1, {"wide": True})
    is_certain = best_rank < _KEYWORD_RANK and not has_rival
    draft.choose("Which column holds the outcome?", options, is_certain)


def suggest_counts(draft: SpecDraft) -> None:
    """Propose the column that counts how often each reward occurred."""
    rewards = draft.get_columns("reward")
    if len(rewards) != 1 or not draft.is_open(*SIZE_ROLES):
        return
    is_listed = count_groups(*draft.get_columns("name"), *rewards) == len(draft.rows)
    is_listed &= draft.has_repeated_names and not draft.get_unused("item", "id", "repetition")
    counts = [column for column in draft.get_unused("count", "weight") if column.is_numeric]
    counts = counts or [c for c in _list_sizes(draft) if is_listed or c.key in ("n", "trials")]
    if is_listed and not counts:
        counts = [c for c in draft.get_unused("", "rate") if c.is_whole and c.numbers.max() >= 10]
    options = [make_role_option(**{"weight" if c.kind == "weight" else "count": c}) for c in counts]
    is_certain = rewards[0].key == "reward" and [c.kind for c in counts] in (["count"], ["weight"])
    question = "Does a column count how often each reward occurred?"
    draft.choose(question, options and [*options, make_role_option(count=[])], is_certain)


def suggest_trials(draft: SpecDraft) -> None:
    """Propose the trials of a tally, a mean or a total cost."""
    if not draft.get_columns("reward") and not draft.spec.levels and draft.get_columns("count"):
        draft.update(make_role_option(count=[], trials=draft.get_columns("count")))
    counts, means = draft.get_columns("successes", "failures"), draft.get_columns("mean")
    if draft.get_columns("reward", *SIZE_ROLES) or counts[1:] or not draft.is_open(*SIZE_ROLES):
        return
    if not (counts or means or draft.get_unused("cost", "total_cost") or draft.has_repeated_names):
        return
    sizes = _list_sizes(draft, counts[0] if counts else None)
    named_sizes = [column for column in sizes if column.kind in ("trials", "count")]
    options = [make_role_option(trials=column) for column in sizes]
    is_certain = len(named_sizes) == 1 and bool(named_sizes[0].alias)
    failures = [c for c in draft.get_unused("failures") if c.is_whole and draft.is_open("failures")]
    if failures and draft.get_columns("successes"):
        options.insert(len(named_sizes), make_role_option(successes=counts, failures=failures[0]))
        is_certain |= bool(failures[0].alias) and not sizes
    if options and not counts:
        options.append(make_role_option(trials=[]))
    draft.choose("Which column counts the trials?", options, is_certain)


def suggest_spread(draft: SpecDraft) -> None:
    """Propose the standard deviation of a mean, or the maximum of a score."""
    sds = [c for c in draft.get_unused("sd") if c.is_numeric and not c.has_word(("cost", "error"))]
    if (means := draft.get_columns("mean")) and sds and draft.is_open("sd"):
        options = [*(make_role_option(sd=column) for column in sds), make_role_option(sd=[])]
        question = "Which column holds the standard deviation of one reward?"
        draft.choose(question, options, len(sds) == 1 and bool(sds[0].alias))
    maxima = [column for column in draft.get_unused("maximum") if column.is_numeric]
    is_summary = bool(sds) or any(c.has_word(("min", "minimum")) for c in draft.profiles)
    if maxima and draft.get_columns("mean", "reward") and draft.is_open("maximum"):
        options = [make_role_option(maximum=maxima[0]), make_role_option(maximum=[])]
        if is_summary or draft.spec.reward_range:
            options.reverse()
        elif means and means[0].is_whole and draft.is_open(*OUTCOME_ROLES):
            options.insert(0, make_role_option(mean=[], successes=means, trials=maxima[0]))
        draft.choose("Which column holds the maximum score?", options)


def infer_layout(draft: SpecDraft) -> TableLayout:
    """Return the layout that the roles imply. A rate is a tally if it is a whole count."""
    if draft.get_columns("count", "weight"):
        return "histogram"
    if draft.get_columns("reward"):
        return "observations"
    if draft.get_columns("successes", "failures"):
        return "tallies"
    if not (means := draft.get_columns("mean")):
        return "prices"
    mean, trials = means[0], draft.get_columns("trials")
    if not trials or draft.get_columns("sd", "maximum") or np.isnan(trials[0].values).any():
        return "means"
    low, high = (0, 100) if draft.spec.scale == "percent" else draft.spec.reward_range or (0, 1)
    rates = mean.values if mean.has_percent_signs else (mean.values - low) / (high - low)
    is_rate = mean.kind in ("rate", "successes") or mean.has_percent_signs
    is_rate |= trials[0].key == "trials" or (mean.kind != "score" and not draft.is_open("trials"))
    is_whole = not find_fractional_counts(rates.round(14), trials[0].values).any()
    return "tallies" if is_rate and is_whole else "means"
