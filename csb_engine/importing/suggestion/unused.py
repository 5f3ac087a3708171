"""Ask about each column that has no role, unless it provably cannot change the reading."""

from __future__ import annotations

from itertools import permutations

from csb_engine.importing.results import OpenChoice
from csb_engine.importing.spec import COST_ROLES, OUTCOME_ROLES, ImportOptions
from csb_engine.importing.suggestion import vocabulary
from csb_engine.importing.suggestion.draft import SpecDraft, list_option_headers, make_role_option
from csb_engine.importing.suggestion.outcomes import MAX_LEVEL_COUNT, OUTCOME_KINDS
from csb_engine.importing.suggestion.profiles import ColumnProfile, count_groups, is_quotient
from csb_engine.utils.formatting import format_truncated_list

_MAX_LABEL_LEVELS = 50
_HARMLESS_KINDS = ("ignored", "error", *vocabulary.LABEL_KINDS)


def _may_name_variants(draft: SpecDraft, column: ColumnProfile) -> bool:
    """Return whether ``column`` divides an arm's rows into groups that may be different arms."""
    items, level_count, row_count = draft.get_columns("item"), count_groups(column), len(draft.rows)
    if not draft.divides_arms(column):
        return False
    if draft.spec.layout in ("means", "prices"):  # An average of such rows is always a guess.
        return True
    if column in items:  # A few short prompts may be variants, and not questions.
        is_short = max(map(len, column.cells)) < 20 and level_count <= _MAX_LABEL_LEVELS
        return not all(column.cells) or (column.key == "prompt" and is_short)
    is_row_number = column.is_row_index and level_count == row_count
    if column.kind == "ignored" or column.key == "segment" or is_row_number:
        return False
    if column.is_numeric and column.kind not in ("", "unit", *vocabulary.LABEL_KINDS):
        return column.has_word(vocabulary.SETTING_WORDS)
    if column.kind == "repetition" and all(column.cells):
        return column.key == "epoch" and not items
    if draft.spec.layout != "observations":
        return not (column.kind == "period" and all(column.cells))
    if items and column.kind in ("item", "segment"):  # It may describe the item.
        return count_groups(*items, column) > count_groups(*items)
    if column.kind in ("item", "id") or column.is_prose:
        return 2 * level_count <= row_count and not column.alias
    if column.is_numeric:
        return level_count <= MAX_LEVEL_COUNT
    return level_count <= max(_MAX_LABEL_LEVELS, row_count / 2)


def suggest_pooling(draft: SpecDraft) -> None:
    """Ask about the columns that may be part of the arms' names."""
    names = draft.get_columns("name")
    if not names:
        return
    columns = draft.get_unconfirmed("name")
    columns += draft.get_columns("item", "segment") if draft.is_open("name") else []
    labels = [c for c in columns if _may_name_variants(draft, c) and not _is_derived(draft, c)]
    if not labels:
        return
    labels.sort(key=lambda column: column.is_numeric)
    settings = [
        column
        for column in labels
        if (column.alias and column.kind == "name") or column.has_word(vocabulary.SETTING_WORDS)
        if count_groups(column) < min(MAX_LEVEL_COUNT, count_groups(*names, column))
    ]
    groups = [[*names, c] for c in settings[:1]] + [names] + [[*names, c] for c in labels[:2]]
    options: list[ImportOptions] = [make_role_option(name=group) for group in groups]
    options += [{"where": {labels[0].header: cell}} for cell in labels[0].levels[:-3:-1]]
    for choice in [
        c for c in draft.open_choices if c.options[:1] == (make_role_option(name=names),)
    ]:
        draft.open_choices.remove(choice)
        options += choice.options
    listed = format_truncated_list([column.header for column in labels])
    draft.choose(f"Which columns name the arms? Rows of one name differ in {listed}.", options)


def _is_derived(draft: SpecDraft, column: ColumnProfile) -> bool:
    """Return whether ``column`` is a quotient of assigned columns, or the rest of a tally."""
    counts = draft.get_columns("successes", "failures", "trials")
    if len(counts) == 2 and (counts[0].values + column.values == counts[1].values).all():
        return True
    pairs = permutations([*counts, *draft.get_columns(*COST_ROLES)], 2)
    return any(is_quotient(column, dividend, divisor) for dividend, divisor in pairs)


def _may_be_measure(draft: SpecDraft, column: ColumnProfile) -> bool:
    """Return whether ``column`` may hold another outcome, a count or a cost, or qualify one."""
    if column.has_word(vocabulary.SETTING_WORDS) and not draft.divides_arms(column):
        return False
    if not column.is_numeric:
        words = {word for cell in column.levels for word in vocabulary.split_header(cell)}
        is_qualifier = words & {*vocabulary.LOWER_IS_BETTER_WORDS, *vocabulary.UNIT_WORDS}
        is_suspect = column.kind in OUTCOME_KINDS or (column.kind == "" and is_qualifier)
        return (
            bool(is_suspect) and 0 < len(column.levels) <= MAX_LEVEL_COUNT and not column.is_prose
        )
    if column.kind in _HARMLESS_KINDS or column.is_row_index:
        # Beside expected answers in the same words, the outcome may be an answer too.
        return any({*c.words} & {*column.words} for c in draft.get_columns(*OUTCOME_ROLES))
    # A table that states the rate of its tally has said which counts it means.
    has_stated_rate = any(c.alias and _is_derived(draft, c) for c in draft.get_unused("rate"))
    is_other_count = has_stated_rate and (column.is_whole or column.is_lower_better)
    return not (is_other_count or _is_derived(draft, column))


def confirm_unused(draft: SpecDraft) -> None:
    """Ask about the unused columns that may be a measure or state a unit, and are not offered."""
    columns = []
    if draft.is_open(*OUTCOME_ROLES) and not draft.spec.wide and draft.spec.layout != "prices":
        columns += [c for c in draft.get_unused() if c.kind != "unit" and _may_be_measure(draft, c)]
    if draft.is_open(*OUTCOME_ROLES) or (
        draft.is_open(*COST_ROLES) and draft.get_columns(*COST_ROLES)
    ):
        columns += [c for c in draft.get_unused("unit") if c.key != "currency" or c.levels[1:]]
    options = (option for choice in draft.open_choices for option in choice.options)
    offered = {header for option in options for header in list_option_headers(option)}
    if headers := tuple(column.header for column in columns if column.header not in offered):
        question = f"Is it right to ignore {format_truncated_list(headers)}?"
        draft.open_choices.append(OpenChoice(question, headers=headers))
