"""Propose layouts that have a column for each arm, or for each reward."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from csb_engine.importing.spec import OUTCOME_ROLES, normalise_word
from csb_engine.importing.suggestion.draft import SpecDraft, make_role_option
from csb_engine.importing.suggestion.profiles import ColumnProfile
from csb_engine.importing.suggestion.vocabulary import classify_header

_AFFIX = r"(?:scores?|correct|reward|result|rating|passed|success|accuracy|outcome)"
_AFFIXED_NAME = re.compile(
    rf"(.+?)[\s_|.:/(-]+{_AFFIX}\)?|{_AFFIX}[\s_|.:/(-]+(.+?)\)?", re.IGNORECASE
)
_LEVEL_HEADER = re.compile(
    r"(?i)((?:stars?|rat\w+?|score)?[ _]?)(\d+(?:\.\d+)?)[ _-]?(?:stars?|★)? ?%?"
)
_NON_ARM_KINDS = ("item", "id", "repetition", "period", "segment", "ignored")


def parse_level_headers(headers: Sequence[str]) -> dict[str, float]:
    """Return the reward of each header in a series such as "1 star", "2 stars", "3 stars"."""
    series: dict[str, dict[str, float]] = defaultdict(dict)
    for header in headers:
        if match := _LEVEL_HEADER.fullmatch(header.strip()):
            series[match[1]][header] = float(match[2])
    levels = max(series.values(), key=len, default={})
    ordered = sorted(levels.values())
    steps = {high - low for low, high in pairwise(ordered)}
    return levels if len(levels) > 2 and steps in ({1}, {0.5}) and ordered[0] <= 1 else {}


def suggest_levels(draft: SpecDraft) -> bool:
    """Propose a column of counts for each reward, and return whether the table has those."""
    columns = draft.get_columns("count", "weight")
    is_given = len(columns) > 1
    if draft.spec.levels or not (is_given or draft.is_open(*OUTCOME_ROLES)):
        return bool(draft.spec.levels)
    columns = columns if is_given else [c for c in draft.get_unused() if c.is_numeric]
    outcomes = {c.header: draft.spec.outcomes.get(normalise_word(c.header)) for c in columns}
    worded = {header: value for header, value in outcomes.items() if value is not None}
    levels = worded if len(worded) > 1 else parse_level_headers(list(outcomes))
    if not (columns := [column for column in columns if column.header in levels]):
        return False
    sizes = draft.get_unused("trials", "count") if draft.is_open("trials") else []
    is_percent = np.allclose(np.nansum([column.values for column in columns], axis=0), 100, 0.02)
    is_whole = all(column.is_whole and "%" not in column.header for column in columns)
    is_count = is_whole and not (is_percent and sizes)
    is_certain = is_count and not is_percent and all(c.has_word(("star", "stars")) for c in columns)
    option = make_role_option(**{"count" if is_count else "weight": columns})
    question = "Does each of these columns count one reward?"
    draft.choose(question, [{} if is_given else option], is_certain or is_given or len(worded) > 1)
    draft.update({"levels": [levels[column.header] for column in columns]})
    if not is_count and sizes:
        draft.update(make_role_option(trials=sizes[0]))
    return True


def _strip_affix(header: str) -> str:
    match = _AFFIXED_NAME.fullmatch(header)
    return match[1] or match[2] if match else ""


def _find_arm_columns(draft: SpecDraft) -> list[ColumnProfile]:
    columns = [
        column
        for column in draft.get_unused()
        if column.is_numeric or set(map(normalise_word, column.levels)) & draft.spec.outcomes.keys()
        if column.kind not in _NON_ARM_KINDS and "cost" not in column.kind
        if not column.is_row_index
        if not column.key.startswith(("is_", "has_", "any_"))
        and column.key not in ("total", "mean", "average")
    ]
    if len(affixed := [column for column in columns if _strip_affix(column.header)]) > 1:
        return affixed
    # "wren_latency" and "wren_response" describe the arm "wren".
    prefixes = tuple(f"{column.key}_" for column in columns)
    return [
        c for c in columns if not (c.key.startswith(prefixes) and (c.kind or c.is_lower_better))
    ]


def suggest_wide(draft: SpecDraft) -> bool:
    """Propose a column for each arm, and return whether the table is read so."""
    user_spec = draft.user_spec
    if not (draft.is_open("name", *OUTCOME_ROLES) if user_spec.wide is None else user_spec.wide):
        return False
    if user_spec.arm_names:
        return True
    columns = draft.get_columns("reward") or _find_arm_columns(draft)
    if not user_spec.wide:
        labels = [c for c in draft.get_unused() if not c.is_numeric and c.kind in ("name", "")]
        labels = [c for c in labels if c.alias or not c.has_word(("eval", "task"))]
        is_binary = all(column.is_binary for column in columns)
        has_outcome = any(
            c.kind not in ("", "name", "maximum") and (c.alias or not _strip_affix(c.header))
            for c in columns
        )
        has_name = any(c.kind == "name" or not is_binary for c in labels if c.header != "key")
        if len(columns) < 2 or has_outcome or has_name or user_spec.header_row == 0:
            return False
        draft.choose("Is each column an arm?", [{"wide": True}, {"wide": False}])
    names = [_strip_affix(column.header) for column in columns]
    if not all(names) or len(set(names)) < max(2, len(names)):
        names = [column.header for column in columns]
    draft.update(make_role_option(reward=columns) | {"arm_names": names})
    _suggest_wide_costs(draft, names)
    row_labels = [] if draft.profiles[0].is_numeric else draft.profiles[0].levels
    cost_rows = [cell for cell in row_labels if len(cell) < 20 and "cost" in classify_header(cell)]
    if cost_rows and not draft.get_columns("cost"):
        draft.update({"cost_row": cost_rows[0]})
    return True


def _suggest_wide_costs(draft: SpecDraft, names: Sequence[str]) -> None:
    """Give each cost column to the longest arm name that its header contains."""
    columns = draft.get_columns("cost")
    if draft.is_open("cost"):
        columns = draft.get_unused("cost", "unit_cost")
    header_by_name: dict[str, str] = {}
    for column in sorted(columns, key=lambda c: not c.has_word(("input", "output", "prompt"))):
        if matches := [name for name in names if name.casefold() in column.header.casefold()]:
            header_by_name[max(matches, key=len)] = column.header
    if header_by_name:
        draft.update({"columns": {"cost": [header_by_name.get(name, "") for name in names]}})
