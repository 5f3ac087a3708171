"""Propose a complete specification for a table.

Each step ranks the readings of one part, and applies the best. That is a guess unless the step can
show otherwise, and so is leaving a column unused.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import msgspec

from csb_engine.importing.results import ImportProposal
from csb_engine.importing.spec import OUTCOME_ROLES, ImportSpec
from csb_engine.importing.suggestion import (
    across,
    costs,
    labels,
    outcomes,
    rows,
    scales,
    unused,
    values,
)
from csb_engine.importing.suggestion.draft import SpecDraft
from csb_engine.importing.table import NumberedRow, SourceTable
from csb_engine.utils.errors import InputError

# What the caller needs: arms, trials, costs, or costs with any trials that the table counts.
ImportPurpose = Literal["arms", "trials", "costs", "costs_and_trials"]

_PREVIEW_ROW_COUNT = 50


def suggest_spec(
    table: SourceTable,
    sample: Sequence[NumberedRow],
    user_spec: ImportSpec,
    purpose: ImportPurpose = "arms",
) -> ImportProposal:
    """Complete a specification, and list each part of it that is a guess.

    Args:
        table: The table, after its header row and any reshaping have been applied.
        sample: Some of the rows that ``user_spec`` keeps.
        user_spec: What the user has specified, which is never changed or asked about.
        purpose: What the table is read for.

    Returns:
        The proposal, which may be used without confirmation only if it has no open choices.

    Raises:
        InputError: If there are no rows, or ``user_spec`` names a column that does not exist.
    """
    if not sample:
        if user_spec.where or user_spec.exclude:
            raise InputError("No row matches where and exclude.")
        raise InputError("There are no rows below the header.")
    draft = SpecDraft(table, sample, user_spec)
    _suggest_roles(draft)
    if _needs_only_costs(draft, purpose):
        no_outcomes = dict.fromkeys((*OUTCOME_ROLES, "sd", "maximum"), "")
        prices_spec = user_spec.with_options({"layout": "prices", "columns": no_outcomes})
        _suggest_roles(draft := SpecDraft(table, sample, prices_spec))
    unused.suggest_pooling(draft)
    if "trials" in purpose:
        labels.confirm_item(draft)
    row_key = rows.find_row_key(draft, counts_items_once="trials" in purpose)
    rows.suggest_duplicates(draft, row_key)
    rows.suggest_running_totals(draft, row_key)
    values.suggest_words(draft)
    values.suggest_blank(draft)
    values.suggest_decimal_mark(draft)
    unused.confirm_unused(draft)
    columns = {role: h for role, h in draft.spec.columns.items() if h or role == "error"}
    used = draft.get_columns(*columns)
    uniform = tuple(c.header for c in draft.profiles if c not in used and not draft.divides_arms(c))
    spec = msgspec.structs.replace(
        draft.spec, headers=table.headers, columns=columns, uniform_headers=uniform
    )
    preview = tuple(sample[:_PREVIEW_ROW_COUNT])
    return ImportProposal(spec, tuple(draft.open_choices), preview, row_key)


def _suggest_roles(draft: SpecDraft) -> None:
    if not draft.user_spec.headers and not draft.user_spec.wide:
        labels.assign_role_headers(draft)
    is_wide = across.suggest_wide(draft)
    rows.suggest_totals(draft)
    if not is_wide:
        labels.suggest_name(draft)
        if draft.spec.layout != "prices" and not across.suggest_levels(draft):
            outcomes.suggest_outcome(draft)
        outcomes.suggest_counts(draft)
        outcomes.suggest_trials(draft)
        outcomes.suggest_spread(draft)
    draft.update({"layout": draft.user_spec.layout or outcomes.infer_layout(draft)})
    labels.suggest_trial_roles(draft)
    labels.suggest_error(draft)
    labels.suggest_ok_words(draft)
    costs.suggest_cost(draft)
    rows.suggest_sum_rows(draft)
    rows.suggest_placeholders(draft)
    scales.suggest_cost_unit(draft)
    scales.suggest_direction(draft)
    scales.suggest_scale(draft)
    draft.update({"layout": draft.user_spec.layout or outcomes.infer_layout(draft)})


def _needs_only_costs(draft: SpecDraft, purpose: ImportPurpose) -> bool:
    """Return whether the outcomes are of no use to ``purpose``, and no cost depends on them."""
    if draft.spec.wide or draft.get_columns("total_cost", "error", "count", "weight"):
        return False
    if draft.spec.layout == "means":
        return "costs" in purpose
    return purpose == "costs" and not draft.has_repeated_names
