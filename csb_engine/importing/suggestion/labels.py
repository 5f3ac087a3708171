"""Propose the columns that label a trial: its arm, item, segment and failure to run."""

from __future__ import annotations

from itertools import compress

import numpy as np

from csb_engine.importing.spec import (
    EXPORT_ROLES,
    OUTCOME_ROLES,
    ROLES,
    normalise_word,
)
from csb_engine.importing.suggestion import vocabulary
from csb_engine.importing.suggestion.draft import SpecDraft, make_role_option
from csb_engine.importing.suggestion.profiles import ColumnProfile, count_groups
from csb_engine.utils.formatting import format_truncated_list, quote_text

_NAME_RANKS = {"name": 1, "": 2, "segment": 3, "item": 5, "repetition": 6, "period": 6}
_CATEGORY_ROW_COUNT = 5
_CONFLICTING_ROLES = (
    ({"reward"}, {"mean", "successes", "failures", "trials", "sd"}),
    ({"mean"}, {"successes", "failures", "weight"}),
    ({"cost"}, {"total_cost"}),
)
_DECISION_EXPORT_KEYS = (
    {"name", "cost", "trials", "mean", "low", "high", "status", "pending", "spend"},
    {"name", "cost", "reward", "count", "trial_id", "entry"},
)
_OK_CELLS = (*vocabulary.OK_WORDS, *vocabulary.MISSING_WORDS)


def _get_alias_index(column: ColumnProfile) -> int:
    return vocabulary.ALIASES[column.kind].index(column.alias) if column.alias else 99


def _rank_name(column: ColumnProfile) -> float:
    """Return how likely ``column`` is to name the arms, from 0 for most."""
    row_count, level_count = len(column.cells), count_groups(column)
    rank = _NAME_RANKS.get(column.kind, 4.5) + 2 * (column.is_numeric and column.kind != "name")
    if column.is_json_key or column.key == "item_id":  # There are fewer arms than items.
        rank = 0.5 + level_count / row_count
    if column.alias and column.kind == "name":
        rank = 0
    return rank + 2.5 * (level_count == 1 < row_count or column.cells.count("") > 1)


def assign_role_headers(draft: SpecDraft) -> None:
    """If every header is a role's name, and the roles agree, take them as the user's."""
    columns = {column.key: column for column in draft.profiles}
    flags = [columns[role] for role in ("error", "accepted") if role in columns]
    if any(columns.keys() >= keys for keys in _DECISION_EXPORT_KEYS):
        columns = {"id" if key == "trial_id" else key: c for key, c in columns.items()}
        option = make_role_option(**{role: columns[role] for role in ROLES if role in columns})
        draft.adopt_roles(option | {"headers": draft.table.headers})
    elif (
        len(columns) == len(draft.profiles)
        and columns.keys() <= {*ROLES, *EXPORT_ROLES}
        and not any(columns.keys() & a and columns.keys() & b for a, b in _CONFLICTING_ROLES)
        and all(column.is_binary or not column.is_numeric for column in flags)
    ):
        draft.adopt_roles(make_role_option(**columns))


def suggest_name(draft: SpecDraft) -> None:
    """Propose the names of the arms. They are certain if no other column could be meant."""
    if not draft.is_open("name"):
        return
    is_log = any(c.is_binary and c.kind in ("score", "successes") for c in draft.profiles)
    columns = [
        column
        for column in draft.get_unused()
        if column.kind in _NAME_RANKS or not (column.is_numeric or column.alias)
        if column.kind == "name" or not column.is_numeric or count_groups(column) < len(draft.rows)
        if column.kind == "name" or not column.is_binary
    ]
    # In a log, a column that never repeats identifies the row.
    row_ids = [c for c in columns if is_log and not c.kind and len(c.levels) == len(c.cells) > 3]
    columns.sort(key=lambda c: (_rank_name(c) + 3 * (c in row_ids), _get_alias_index(c)))
    if not columns:
        return
    best, *others = columns
    has_rival = any(
        (c.alias and c.kind == "name") or (best.is_numeric and _rank_name(c) <= 2) for c in others
    )
    is_certain = bool(best.alias) and best.kind == "name" and not has_rival
    options = [make_role_option(name=c) for c in columns if c is best or _rank_name(c) < 5]
    draft.choose("Which column names the arms?", options, is_certain)
    if best.cells.count("") == 1 < len(best.levels):
        draft.choose_exclusion("Is the row with no name a total?", best, [""])


def suggest_trial_roles(draft: SpecDraft) -> None:
    """Assign the roles that describe a trial and change no arm."""
    unused = draft.get_unused()
    for role in filter(draft.is_open, ("id", "item", "segment", "accepted")):
        columns = sorted((c for c in draft.get_unused(role) if c.alias), key=_get_alias_index)
        if role == "id":  # A plain "id" that repeats belongs to the item.
            columns += [c for c in unused if c.key == "id" and count_groups(c) == len(c.cells)]
        if role == "item" and draft.spec.wide:  # Each row is an item, and its text identifies it.
            columns += [c for c in unused if c.key == "id"] + draft.get_unused("item")
            columns += [c for c in draft.get_unused("") if len(c.words) == len(c.cells)]
        if role == "item":
            columns += [column for column in unused if column.is_json_key]
        if role == "accepted":
            columns = [column for column in columns if column.is_binary]
        if columns:
            draft.update(make_role_option(**{role: columns[0]}))


def confirm_item(draft: SpecDraft) -> None:
    """Ask whether an item with many rows for each arm is rather a category of different trials."""
    names, items = draft.get_columns("name"), draft.get_columns("item")
    if not items or items[0].key == "item" or not draft.is_open("item"):
        return
    if len(draft.rows) >= _CATEGORY_ROW_COUNT * count_groups(*names, *items):
        question = (
            f"Are the rows of one {quote_text(items[0].header)} attempts at one item, which count "
            "once, or different trials?"
        )
        other_roles = {} if draft.get_columns("segment") else {"segment": items}
        options = [make_role_option(item=items), make_role_option(item=[], **other_roles)]
        draft.choose(question, options)


def _find_failures(draft: SpecDraft, column: ColumnProfile) -> list[str]:
    """Return the cells of ``column`` that may say that a trial failed to run."""
    others = [cell for cell in column.levels if normalise_word(cell) not in _OK_CELLS]
    has_ok_cells = len(others) < len(set(column.cells))
    is_flag = not column.is_numeric or draft.spec.layout == "observations"
    is_named = column.kind == "error" or column.has_word(("error", "timeout", "failed"))
    if is_named and is_flag and (column.alias or has_ok_cells):
        return others
    return [cell for cell in others if vocabulary.FAILURE_PATTERN.search(cell.lower())]


def suggest_error(draft: SpecDraft) -> None:
    """Propose the column that marks the trials that failed to run."""
    outcomes = draft.get_columns(*OUTCOME_ROLES)
    is_open = "error" not in draft.user_spec.columns and outcomes
    for column in draft.get_unconfirmed("error") if is_open else ():
        failures = _find_failures(draft, column)
        is_failed = np.isin(column.cells, failures)
        if column.kind == "ignored":  # The next file may have any other note.
            if failures and not any((c.values[is_failed] > 0).any() for c in outcomes):
                question = f"Does {format_truncated_list(failures)} mean a trial failed to run?"
                draft.choose_exclusion(question, column, failures)
                return
        elif failures or (column.alias and column.kind == "error"):
            is_unscored = all(
                {*compress(c.cells, is_failed)}.isdisjoint(c.levels) for c in outcomes
            )
            is_certain = column.key == "failed_to_run" or (is_unscored and column.kind == "error")
            question = f"Does {quote_text(column.header)} mark trials that failed to run?"
            options = [make_role_option(error=column), make_role_option(error=[])]
            draft.choose(question, options, is_certain)
            return


def suggest_ok_words(draft: SpecDraft) -> None:
    """List the cells that mean no error. In a column of verdicts, those are most of its words."""
    for column in draft.get_columns("error") if draft.spec.ok_words is None else ():
        words = set(map(normalise_word, column.cells))
        failures = set(filter(vocabulary.FAILURE_PATTERN.search, words))
        has_verdicts = failures and not column.alias and words.isdisjoint(["", *_OK_CELLS])
        draft.update({"ok_words": [*_OK_CELLS, *sorted(words - failures if has_verdicts else ())]})
