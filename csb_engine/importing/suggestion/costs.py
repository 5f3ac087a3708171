"""Propose the column of costs, and whether it is per trial or a total."""

from __future__ import annotations

from csb_engine.importing.spec import COST_ROLES, CUMULATIVE_COSTS, OUTCOME_ROLES, ROLES, SIZE_ROLES
from csb_engine.importing.suggestion.draft import SpecDraft, make_role_option
from csb_engine.importing.suggestion.profiles import ColumnProfile, count_groups, is_quotient
from csb_engine.utils.number_parsing import find_currency

_INCOME_WORDS = ("revenue", "profit", "sales", "value", "income")
_PARTIAL_WORDS = ("input", "prompt", "completion", "budget", "parent")
_TOTAL_WORDS = ("total", "spend", "spent", "paid", "run", "budget")
_UNIT_WORDS = ("per", "unit", "avg", "mean", "average", "price", "fee", "cpm")
_MIN_LIKELY_TOTAL = 5


def _is_cost(column: ColumnProfile) -> bool:
    if column.kind == "sd" or column.has_word(_INCOME_WORDS):
        return False
    if "cost" in column.kind:
        return bool(column.alias) or len(column.numbers) > 0
    return column.is_numeric and any(map(find_currency, [column.header, *column.levels[:20]]))


def _is_per_success(draft: SpecDraft, column: ColumnProfile) -> bool:
    """Return whether ``column`` is a cost per success, as one per click is beside impressions."""
    unit = "click" if column.has_word(["cpc"]) else column.key.partition("per_")[2][:5]
    return bool(unit) and any(unit in c.key for c in draft.get_columns("successes"))


def _list_roles(draft: SpecDraft, column: ColumnProfile) -> list[str]:
    """List the roles that a cost column may have, best first. A single one is no guess."""
    assigned = draft.get_columns("name", *OUTCOME_ROLES, *SIZE_ROLES)
    is_role_name = all(c.key in (*ROLES, "n") for c in (column, *assigned)) and column.key == "cost"
    has_counts = draft.get_columns("successes", "failures", "trials", "count")
    if not has_counts or is_role_name or column.kind == "unit_cost":
        return ["cost"]
    if column.kind == "total_cost":
        return ["total_cost"]
    is_large = 2 * (column.numbers >= _MIN_LIKELY_TOTAL).sum() > len(column.numbers)
    is_total = column.has_word(_TOTAL_WORDS) or (is_large and draft.spec.layout != "histogram")
    if is_total and not column.has_word(_UNIT_WORDS):
        return ["total_cost", "cost"]
    return ["cost", "total_cost"]


def suggest_cost(draft: SpecDraft) -> None:
    """Propose the cost. It is certain if it is an alias, and other costs are derived from it."""
    columns = [column for column in draft.get_unused() if _is_cost(column)]
    if not columns or draft.spec.wide or not draft.is_open(*COST_ROLES):
        return
    columns.sort(key=lambda c: (c.key != "cost", not c.alias, c.has_word(_PARTIAL_WORDS)))
    best, *others = sorted(columns, key=lambda column: _is_per_success(draft, column))
    options = [
        make_role_option(**{role: column}) | ({"cost_per": 1000} if column.key == "cpm" else {})
        for column in (best, *others)
        for role in _list_roles(draft, column)
    ]
    options.insert(0 if _is_per_success(draft, best) else 3, make_role_option(cost=[]))
    counts = draft.get_columns("trials", "successes")
    has_rival = not all(
        any(is_quotient(other, best, n) or is_quotient(best, other, n) for n in counts)
        for other in others
    )
    is_certain = bool(best.alias) and len(_list_roles(draft, best)) == 1 and not has_rival
    if best.kind == "total_cost" and not counts:  # In a log, "spend" may be a customer's.
        is_certain &= draft.spec.layout == "observations" and best.key == "total_cost"
    is_labelled = best.has_word(("cumulative", "cum", "running")) and draft.has_repeated_names
    is_varied = len(best.levels) >= 3 * count_groups(*draft.get_columns("name")) + 2
    if (is_labelled or is_varied) and draft.is_monotonic([best]):  # It may be a running total.
        is_certain &= draft.spec.cost_per in CUMULATIVE_COSTS
        options[1:1] = [make_role_option(cost=best) | {"cost_per": c} for c in CUMULATIVE_COSTS]
    question = "Which column holds the cost, and is it that of one trial or a row's total?"
    draft.choose(question, options, is_certain)
