"""Propose to skip rows that are no new outcomes: totals, repeats and placeholders."""

from __future__ import annotations

import re
from collections import Counter
from itertools import compress

import numpy as np

from csb_engine.importing.spec import ImportOptions, normalise_word
from csb_engine.importing.suggestion import vocabulary
from csb_engine.importing.suggestion.draft import SpecDraft
from csb_engine.importing.suggestion.profiles import ColumnProfile, count_groups
from csb_engine.utils.formatting import format_truncated_list, quote_text


def is_total_label(cell: str) -> bool:
    text = normalise_word(cell.strip("_*:()[]") or cell)
    if len(cell) >= 40:
        return False
    is_statistic = vocabulary.find_alias_kind(text) in ("rate", "mean", "sd")
    return is_statistic or bool(vocabulary.TOTAL_PATTERN.fullmatch(text))


def suggest_totals(draft: SpecDraft) -> None:
    """Ask about the rows whose label says that they sum up other rows."""
    keys = {column.key for column in draft.profiles}
    if draft.has_role_headers and "reward" in keys and keys & {"count", "weight"}:
        return  # An exported arm may have any name.
    for header in draft.table.headers:
        column, is_first = draft.get_column(header), header == draft.table.headers[0]
        totals = [cell for cell in column.words if is_total_label(cell)]
        if is_first and (draft.table.is_transposed or draft.spec.wide):
            kinds = ("rate", "mean", "sd", "count", "trials", "unit", "ignored")
            classify = vocabulary.find_alias_kind if draft.spec.wide else vocabulary.classify_header
            totals += [cell for cell in column.words if classify(cell) in kinds]
        if totals and (is_first or column.kind in ("", *vocabulary.LABEL_KINDS)):
            question = f"Are the rows {format_truncated_list(totals)} summaries of other rows?"
            only_totals = {"where": {header: totals}, "exclude": {}}
            others = [only_totals] if column.kind == "segment" else []
            draft.choose_exclusion(question, column, totals, *others)


def suggest_sum_rows(draft: SpecDraft) -> None:
    """Ask about rows whose counts are the sums of all other rows, or of those just above."""
    counts, names = draft.get_columns("trials", "successes", "failures"), draft.get_columns("name")
    if len(counts) < 2 or len(draft.rows) < 3 or not names or draft.has_role_headers:
        return
    values = np.nan_to_num([column.values for column in counts]).T
    sums_above = values.cumsum(axis=0) - values
    totals, row_counts = [], Counter(names[0].cells)
    for index, name in enumerate(names[0].cells):
        if row_counts[name] == 1 and values[index, 0] > 0:
            run_sums = sums_above[index] - sums_above[:index][:-1]
            sums = np.vstack([values.sum(axis=0) - values[index], run_sums])
            totals += [name] * bool((sums == values[index]).all(axis=1).any())
    question = f"Are the rows {format_truncated_list(totals)} sums of other rows?"
    draft.choose_exclusion(question, names[0], totals)


def find_row_key(draft: SpecDraft, counts_items_once: bool) -> tuple[str, ...]:
    """Return the headers under which no two rows should be equal, or none if any rows may be.

    If ``counts_items_once``, the caller handles repeated ids and items by itself.
    """
    names, layout = draft.get_columns("name"), draft.spec.layout
    is_exempt = draft.has_role_headers or draft.user_spec.keep_last is not None
    if is_exempt or layout in ("prices", "histogram") or not (names or draft.spec.wide):
        return ()
    ids = [column for column in draft.get_columns("id", "item") if all(column.cells)]
    if ids and counts_items_once:
        return ()
    if ids and ids[0] in draft.get_columns("id"):
        return tuple(column.header for column in (*names, *ids))
    ids = ids or [c for c in draft.get_unused("item") if 2 * len(c.levels) > len(c.cells)]
    if layout == "observations" and not ids:  # Only equal rows at the same instant are suspect.
        return draft.table.headers if any(c.key == "timestamp" for c in draft.profiles) else ()
    labels = [
        column
        for column in draft.get_unused() + draft.get_columns("segment")
        if column not in ids and draft.divides_arms(column)
        if column.kind in ("repetition", "segment", "name", "item") or layout != "observations"
        if column.kind != "ignored" and column.key != "timestamp"
    ]
    is_identified = bool(ids or labels)
    return (
        tuple(c.header for c in (*names, *ids, *labels)) if is_identified else draft.table.headers
    )


def suggest_duplicates(draft: SpecDraft, row_key: tuple[str, ...]) -> None:
    if row_key and count_groups(*map(draft.get_column, row_key)) < len(draft.rows):
        options: list[ImportOptions] = [{"keep_last": list(row_key)}, {"keep_last": []}]
        if draft.spec.layout == "observations" and not draft.get_columns("id"):
            options.reverse()  # An item may well be tried twice.
        question = f"Some rows are equal in {format_truncated_list(row_key)}. Are they duplicates?"
        draft.choose(question, options)


def suggest_running_totals(draft: SpecDraft, row_key: tuple[str, ...]) -> None:
    """Ask before adding up an arm's counts, unless they show that none includes an earlier one."""
    counts, names = draft.get_columns("trials", "successes", "failures"), draft.get_columns("name")
    is_broken_down = any(draft.get_column(h).kind in ("item", "segment") for h in row_key)
    if is_broken_down or not (row_key and counts) or draft.spec.keep_last is not None:
        return
    has_fixed_trials = not draft.divides_arms(counts[0]) and draft.divides_arms(counts[-1])
    if has_fixed_trials or not draft.has_repeated_names:
        return
    question = f"Is {quote_text(counts[0].header)} a running total?"
    keep_all: ImportOptions = {"keep_last": []}
    times, indices = draft.get_unused("repetition", "period"), range(len(draft.rows))
    by_time = [
        np.argsort(c.values if c.is_numeric else c.cells, kind="stable").tolist() for c in times
    ]
    if draft.is_monotonic(counts):
        # Counts can grow by chance, but rarely double over three rows of each arm.
        is_likely = len(draft.rows) >= 3 * count_groups(*names)
        is_likely &= counts[0].numbers.max() >= 2 * counts[0].numbers.min()
        options = [{"keep_last": [column.header for column in names]}, keep_all]
        draft.choose(question, options if is_likely else options[::-1])
    elif any(draft.is_monotonic(counts, order) for order in (indices[::-1], *by_time)):
        last_index = int(np.nan_to_num(counts[0].values).argmax())
        latest = [{"where": {c.header: c.cells[last_index]}} for c in times]
        draft.choose(question, [keep_all, *latest])


def _find_sentinels(column: ColumnProfile) -> list[str]:
    """Return the cells of a value such as -1 or 999 that is far from all the other values."""
    if len(values := np.unique(column.numbers)) < 2:
        return []
    extremes = [values[0]] * bool(values[0] < min(0, 10 * values[1]))
    extremes += [values[-1]] * bool(values[-1] > 5 * abs(values[-2]))
    sentinels = [x for x in extremes if vocabulary.SENTINEL_PATTERN.fullmatch(f"{x:g}")]
    return sorted(set(compress(column.cells, np.isin(column.values, sentinels))))


def suggest_placeholders(draft: SpecDraft) -> None:
    """Ask about numbers that may stand for no value: a sentinel, or a reward of 0 at no cost."""
    rewards, costs = draft.get_columns("reward", "mean"), draft.get_columns("cost")
    suspects, caption_words = (
        {},
        set(re.findall(r"(\S+?) ?(?:=|means|indicates)", draft.table.caption)),
    )
    for column in rewards if draft.spec.layout != "histogram" else ():
        known = [*draft.spec.outcomes, *draft.spec.missing_words, *["-1"] * draft.has_role_headers]
        defined = sorted(caption_words.intersection(column.levels))
        suspects[column.header] = [c for c in _find_sentinels(column) + defined if c not in known]
    for column in costs if draft.is_open("cost") else ():
        cells = [cell for cell in _find_sentinels(column) if cell not in draft.spec.missing_words]
        is_free, is_log = column.values == 0, draft.spec.layout == "observations"
        if is_log and is_free.mean() < 0.5 and not draft.get_columns("error"):
            is_unrewarded = set(rewards[0].values[is_free]) == {0}
            cells += sorted(set(compress(column.cells, is_free & is_unrewarded)))
        suspects[column.header] = cells
    for header, cells in suspects.items():
        question = f"Does {format_truncated_list(cells)} in {quote_text(header)} mean no value?"
        others = [{"missing_words": cells}] if any(cell.strip("0.,$") for cell in cells) else []
        draft.choose_exclusion(question, draft.get_column(header), cells, *others)
