"""Propose the scale and direction of the outcome, and the unit of the cost."""

from __future__ import annotations

import re
from itertools import compress

import numpy as np

from csb_engine.importing.spec import ImportOptions
from csb_engine.importing.suggestion import vocabulary
from csb_engine.importing.suggestion.draft import SpecDraft
from csb_engine.importing.suggestion.profiles import count_groups
from csb_engine.utils.formatting import quote_text

_MAX_RATING = 10


def _get_context(draft: SpecDraft) -> str:
    """Return the text that may define the measures: the caption and the columns of units."""
    cells = (cell for column in draft.get_unused("unit") for cell in column.words[:5])
    return " ".join([draft.table.caption, *cells]).lower()


def suggest_direction(draft: SpecDraft) -> None:
    """Ask if the header, the context or a column of ranks suggests that lower is better."""
    columns, context = draft.get_columns("mean", "reward"), _get_context(draft)
    if not columns or draft.spec.lower_is_better is not None:
        return
    column, words = columns[0], set(re.findall(r"[a-z]+", context))
    is_stated = bool(re.search(r"(low|small)er\W+(is\W+)?better", context))
    is_lower = (column.is_lower_better and not draft.spec.wide) or is_stated
    for ranks in (c for c in draft.get_unused() if c.key == "rank" and c.is_whole):
        ordered = column.values[np.argsort(ranks.values)]
        is_lower |= bool((np.diff(ordered) >= 0).all() and ordered[0] < ordered[-1])
    is_hinted = not words.isdisjoint([column.key, *vocabulary.LOWER_IS_BETTER_WORDS])
    is_hinted |= any(c.key != "currency" for c in draft.get_unused("unit"))
    if is_lower or (is_hinted and column.kind != "rate"):
        is_lower &= column.is_lower_better or column.kind != "rate"
        options = [{"lower_is_better": is_lower}, {"lower_is_better": not is_lower}]
        draft.choose(f"Is a lower {quote_text(column.header)} better?", options)


def suggest_scale(draft: SpecDraft) -> None:
    """Ask unless the outcomes are fractions, percentages that say so, or ratings."""
    columns, spec = draft.get_columns("mean", "reward"), draft.spec
    if spec.scale or spec.reward_range or spec.wide or draft.get_columns("maximum"):
        return
    if not columns or not columns[0].is_numeric or columns[0].has_percent_signs:
        return
    column, is_mean = columns[0], bool(draft.get_columns("mean"))
    low, high = column.numbers.min(), column.numbers.max()
    question = f"What is the scale of {quote_text(column.header)}?"
    percent, as_written = {"scale": "percent"}, {"scale": "fraction"}
    may_be_percent = low >= 0 and high <= 100
    if may_be_percent and ("%" in column.header or column.has_word(("pct", "percent"))):
        draft.choose(question, [percent, as_written], high > 1 or column.key == "ctr")
    elif may_be_percent and re.search(r"(?<![\d ]) ?%|^ ?%|per ?cent", _get_context(draft)):
        draft.choose(question, [percent, as_written] if is_mean else [as_written, percent])
    elif low >= 0 and high <= 1:
        if is_mean and column.has_word(("ctr", "cvr", "conversion", "conv", "click")):
            draft.choose(question, [percent, as_written] if high > 0.3 else [as_written, percent])
    elif not is_mean:
        names = zip(*(name.cells for name in draft.get_columns("name")), strict=True)
        exceeding_names = set(compress(names, column.values > 1))
        is_rating = len(exceeding_names) == count_groups(*draft.get_columns("name"))
        is_rating &= low >= 0 and high <= _MAX_RATING
        if not (is_rating or column.key == "reward") and draft.is_open("reward"):
            draft.choose(question, [as_written, percent] if may_be_percent else [as_written])
    elif column.kind == "rate" or not draft.get_columns("sd"):
        options: list[ImportOptions] = [as_written]
        if may_be_percent:
            bound = min(bound for bound in (5.0, 10.0, 100.0) if bound >= high)
            options.insert(0, {"reward_range": (0.0, bound)})
            options.insert(0 if column.kind == "rate" else 2, percent)
        draft.choose(question, options)


def suggest_cost_unit(draft: SpecDraft) -> None:
    """Ask if the caption or a column gives the number of trials that a cost is for."""
    if draft.spec.cost_per or not draft.get_columns("cost"):
        return
    units: list[int | str] = [
        c.header for c in draft.get_unconfirmed("cost") if c.kind == "unit" and c.is_whole
    ]
    if match := re.search(r"per (1([, ]?000){1,4})\b", _get_context(draft)):
        units.append(int(re.sub("[, ]", "", match[1])))
    options = [{"cost_per": unit} for unit in (*units, 1)] if units else []
    draft.choose("How many trials is a cost for?", options)
