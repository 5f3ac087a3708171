"""Propose what the cells of the assigned columns mean: words, blanks and the decimal mark."""

from __future__ import annotations

import math

import numpy as np

from csb_engine.importing.cells import COUNT_ROLES, parse_cell_candidates
from csb_engine.importing.entries import TEXT_ROLES
from csb_engine.importing.spec import COST_ROLES, ImportOptions, normalise_word
from csb_engine.importing.suggestion import vocabulary
from csb_engine.importing.suggestion.draft import SpecDraft
from csb_engine.importing.suggestion.outcomes import MAX_LEVEL_COUNT
from csb_engine.importing.suggestion.profiles import ColumnProfile
from csb_engine.importing.table import RowMask
from csb_engine.utils.formatting import format_truncated_list, quote_text


def _list_number_roles(draft: SpecDraft) -> list[str]:
    return [role for role in draft.spec.columns if role not in TEXT_ROLES]


def suggest_words(draft: SpecDraft) -> None:
    """Record the known words that occur, and ask for the reward of the others."""
    spec, roles = draft.spec, _list_number_roles(draft)
    cells = {normalise_word(cell) for c in draft.get_columns(*roles) for cell in set(c.cells)}
    missing_words = {*spec.missing_words, *cells.intersection(vocabulary.MISSING_WORDS)}
    free_words = {*spec.free_words, *cells & {"free"}}
    outcomes = {w: x for w, x in vocabulary.BOOLEAN_VALUES.items() if w in cells} | spec.outcomes
    draft.update({"missing_words": sorted(missing_words), "free_words": sorted(free_words)})
    draft.update({"outcomes": outcomes})
    rewards = draft.get_columns("reward")
    words = {normalise_word(word): word for column in rewards for word in column.words}
    unknown = [word for key, word in words.items() if key not in {*outcomes, *missing_words}]
    if not 0 < len(unknown) <= MAX_LEVEL_COUNT or not all(word[0].isalpha() for word in unknown):
        return
    failures = {w: math.nan for w in unknown if vocabulary.FAILURE_PATTERN.search(w.lower())}
    graded = sorted((word for word in unknown if word not in failures), key=_rank_word)
    assigned_rewards = [spec.outcomes[key] for key in words if key in spec.outcomes]
    has_numbers = any(len(column.words) < len(column.levels) for column in rewards)
    # Of only two words, saying that one is a success says that the other is not.
    if len(words) == 2 and len(graded) == 1 and assigned_rewards in ([0], [1]) and not has_numbers:
        draft.update({"outcomes": {graded[0]: 1 - assigned_rewards[0]}})
        return
    if len(graded) > 1:
        steps = np.linspace(1, 0, len(graded)).round(2).tolist()
        mappings = [dict(zip(graded, order, strict=True)) for order in (steps, steps[::-1])]
    else:
        mappings = [dict.fromkeys(graded, value) for value in (0.5, 1.0, 0.0, math.nan)]
    options = [{"outcomes": mapping | failures} for mapping in mappings]
    options += [{"outcomes": mappings[0] | dict.fromkeys(failures, 0.0)}]
    draft.choose(f"What is the reward for {format_truncated_list(unknown)}?", options)


def _rank_word(word: str) -> int:
    first_word = vocabulary.split_header(word)[0]
    return (first_word in vocabulary.BAD_WORDS) - (first_word in vocabulary.GOOD_WORDS)


def suggest_blank(draft: SpecDraft) -> None:
    """Ask what a blank means, unless its row failed to run or counts no trials."""
    spec, is_tally = draft.spec, draft.spec.layout == "tallies"
    counts = draft.get_columns("successes", "failures", "count", "weight")
    columns = [*draft.get_columns("reward", "mean", *["trials"] * is_tally), *counts]
    blanks = {"", *spec.missing_words} - spec.outcomes.keys()
    is_exempt = np.full(len(draft.rows), spec.blank is not None)
    for column in draft.get_columns("error"):
        is_exempt |= ~_match_words(column, {"", *(spec.ok_words or ())})
    for column in draft.get_columns("trials"):
        is_exempt |= column.values == 0
    if is_tally:
        is_exempt |= np.all([_match_words(column, blanks) for column in columns], axis=0)
    # An arm with no cost at all has none, which is no guess.
    if not draft.has_role_headers and spec.layout != "histogram":
        columns += [c for c in draft.get_columns(*COST_ROLES) if _is_partly_blank(draft, c)]
    for column in columns:
        if (is_blank := _match_words(column, blanks) & ~is_exempt).any():
            location = draft.table.describe_cell(draft.rows[is_blank.argmax()][0], column.header)
            options: list[ImportOptions] = [{"blank": "skip"}, {"blank": "zero"}]
            question = f"{location} is blank. Is a blank 0, or is its row skipped?"
            if column in draft.get_columns(*COST_ROLES):
                question = f"{location} is blank. Do the arm's other rows give its cost?"
                options.pop()
            draft.choose(question, options[::-1] if column in counts else options)
            return


def _match_words(column: ColumnProfile, words: set[str]) -> RowMask:
    return np.array([normalise_word(cell) in words for cell in column.cells])


def _is_partly_blank(draft: SpecDraft, column: ColumnProfile) -> bool:
    names = [name.cells for name in draft.get_columns("name")]
    states = set(zip(np.isnan(column.values), *names, strict=True))
    return len(states) > len({state[1:] for state in states})


def suggest_decimal_mark(draft: SpecDraft) -> None:
    """Take the decimal mark from the cells that have only one reading."""
    if draft.spec.decimal_mark:
        return
    marks: set[str] = set()
    ambiguous: dict[bool, str] = {}
    for role in _list_number_roles(draft):
        for cell in (cell for column in draft.get_columns(role) for cell in column.levels):
            candidates = parse_cell_candidates(cell)
            if draft.table.is_typed and "," not in cell and role not in COUNT_ROLES:
                continue
            if len(candidates) == 1:
                marks.update(candidates)
            elif len(set(candidates.values())) > 1:
                ambiguous[role in COUNT_ROLES] = cell
    if not marks and True in ambiguous and ambiguous[True][-4:] != ".000":
        marks.add("." if "," in ambiguous[True] else ",")  # A count has no decimals.
    if len(marks) == 1:
        draft.update({"decimal_mark": marks.pop()})
    elif not marks:
        cell = ambiguous.get(False, ambiguous.get(True, ""))
        # Spreadsheets write semicolons where the decimal mark is a comma.
        order = ",." if draft.spec.delimiter == ";" or True in ambiguous else ".,"
        is_certain = not cell or (order[0] == "." and "." in cell)
        if cell or order[0] == ".":
            question = f"What is the decimal mark? {quote_text(cell)} has two readings."
            draft.choose(question, [{"decimal_mark": mark} for mark in order], is_certain)
