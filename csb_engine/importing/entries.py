"""Convert the rows of each layout to entries: an arm, a reward, a count and a unit cost."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from csb_engine.importing.cells import FAILED_TRIAL, NumberColumnParser
from csb_engine.importing.concurrency import map_in_threads
from csb_engine.importing.spec import (
    COST_ROLES,
    CUMULATIVE_COSTS,
    EXPORT_ROLES,
    SIZE_ROLES,
    ImportSpec,
    normalise_word,
)
from csb_engine.importing.table import (
    RowBatch,
    RowMask,
    SourceTable,
    cast_to_text,
    encode_cells,
    match_cells,
)
from csb_engine.utils import limits
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.cell_escaping import parse_cell_text
from csb_engine.utils.errors import InputError

# Arrays by key, with the table's rows on the last axis. A first axis is for the arm columns or
# reward levels of each row. "reward" is NaN for a skipped entry, or FAILED_TRIAL.
EntryArrays = dict[str, NDArray[Any]]
ParsersByRole = dict[str, dict[str, NumberColumnParser]]

TEXT_ROLES = ("name", "item", "segment", "error", "id")
_TALLY_ROLES: tuple[str, ...] = ("successes", "failures", "mean", "trials")
_NAME_SEPARATOR = " / "


class RoleColumns:
    """Read a batch's columns by role. The constructor is thread-safe, and does most of the work."""

    def __init__(
        self, table: SourceTable, spec: ImportSpec, parsers: ParsersByRole, batch: RowBatch
    ) -> None:
        self._table, self._parsers, self.spec, self.batch = table, parsers, spec, batch
        self._scanned_columns = {
            parser: parser.scan_batch(batch)
            for parsers_by_header in parsers.values()
            for parser in parsers_by_header.values()
        }
        if not spec.wide:
            self.names, self.name_codes = encode_cells(self.read_text("name"))
        self.is_failed = np.zeros(len(batch.row_ids), bool)
        if "error" in spec.columns:
            ok_words = {"", *(spec.ok_words or ())}
            errors = self.read_text("error")
            self.is_failed = match_cells(errors, lambda cell: normalise_word(cell) not in ok_words)

    def read_text(self, role: str) -> pa.Array:
        """Return the column of a text role, joined if the role has several."""
        indices = map(self._table.find_column, self.spec.columns[role])
        joined, *others = map(self.batch.get_column, indices)
        for column in others:
            left, right = (pc.utf8_trim_whitespace(cast_to_text(c)) for c in (joined, column))
            has_both = pc.and_(pc.not_equal(left, ""), pc.not_equal(right, ""))
            separators = pc.if_else(has_both, _NAME_SEPARATOR, "")
            joined = pc.binary_join_element_wise(left, right, separators)
        return joined

    def read_numbers(self, role: str, header: str = "") -> FloatArray:
        """Return the values under ``header``, which defaults to the role's first column."""
        parser = self._parsers[role][header or self.spec.columns[role][0]]
        return parser.parse_batch(self.batch, self._scanned_columns[parser])

    def read_outcomes(
        self, role: str, header: str = "", may_be_blank: RowMask | bool = False
    ) -> FloatArray:
        """Return the values of a column to which ``spec.blank`` applies."""
        values = self.read_numbers(role, header)
        is_blank = np.isnan(values) & ~(self.is_failed | may_be_blank)
        if self.spec.blank is None:
            self.reject_rows(
                is_blank, role, "the cell is blank; set blank to zero or skip.", header
            )
        return np.where(is_blank, 0, values) if self.spec.blank == "zero" else values

    def reject_rows(self, mask: RowMask, role: str, cause: str, header: str = "") -> None:
        """Raise an InputError for the first row in ``mask``, if there is one."""
        if mask.any():
            row_id = self.batch.row_ids[mask.argmax()]
            location = self._table.describe_cell(row_id, header or self.spec.columns[role][0])
            raise InputError(f"{location}: {cause}")


def iter_role_columns(table: SourceTable, spec: ImportSpec) -> Iterator[RoleColumns]:
    headers_by_role = {role: h for role, h in spec.columns.items() if role not in TEXT_ROLES}
    if isinstance(spec.cost_per, str) and spec.cost_per not in CUMULATIVE_COSTS:
        headers_by_role["trials"] = (*headers_by_role.get("trials", ()), spec.cost_per)
    parsers = {
        role: {h: NumberColumnParser(table, spec, role, h) for h in headers if h}
        for role, headers in headers_by_role.items()
    }
    return map_in_threads(partial(RoleColumns, table, spec, parsers), table.iter_batches())


def convert_rows(
    columns: RoleColumns, arm_indices: dict[str, int], last_totals: FloatArray
) -> EntryArrays:
    """Return a batch's entries as 2-D arrays of one shape, adding new names to ``arm_indices``."""
    spec, is_cumulative = columns.spec, columns.spec.cost_per in CUMULATIVE_COSTS
    entries: EntryArrays = {"row": columns.batch.row_ids}
    for role in ("sd", "accepted", *EXPORT_ROLES):
        if role in spec.columns:
            entries[role] = columns.read_numbers(role)
    if spec.wide:
        entries |= _convert_wide(columns)
    else:
        entries["arm"] = _read_arm_indices(columns, arm_indices)
        if spec.layout == "tallies":
            entries |= _convert_tallies(columns)
        else:
            entries |= _convert_levels(columns) if spec.levels else _convert_values(columns)
        for role in spec.columns.keys() & COST_ROLES:
            entries["cost"] = columns.read_numbers(role)
            if is_cumulative:
                groups = entries["arm"] * (spec.cost_per == "cumulative-by-arm")
                entries["cost"] = _compute_increments(entries["cost"], groups, last_totals)
                columns.reject_rows(entries["cost"] < 0, role, "the cumulative cost decreases.")
            if is_cumulative or role == "total_cost":
                trials = np.atleast_2d(entries.get("count", 1)).sum(axis=0)
                entries["cost"] = entries["cost"] / np.where(trials, trials, np.nan)
    has_unit_costs = "cost" in spec.columns or (spec.wide and spec.cost_row)
    if spec.cost_per and has_unit_costs and not is_cumulative:
        entries["cost"] = entries["cost"] / _read_cost_divisors(columns, spec.cost_per)
    if columns.is_failed.any():
        entries["reward"] = np.where(columns.is_failed, FAILED_TRIAL, entries["reward"])
    shape = np.atleast_2d(entries["reward"]).shape
    return {key: np.broadcast_to(values, shape) for key, values in entries.items()}


def _compute_increments(
    totals: FloatArray, groups: NDArray[Any], last_totals: FloatArray
) -> FloatArray:
    """Subtract from each total the previous one of its group, and update ``last_totals``."""
    order, increments = np.argsort(groups, kind="stable"), np.empty(len(totals))
    totals, groups = totals[order], groups[order]
    is_first = np.diff(groups, prepend=-1) > 0
    increments[order] = totals - np.where(is_first, last_totals[groups], np.roll(totals, 1))
    last_totals[groups] = totals
    return increments


def _read_cost_divisors(columns: RoleColumns, cost_per: int | str) -> FloatArray | int:
    if isinstance(cost_per, int):
        return cost_per
    divisors = columns.read_numbers("trials", cost_per)
    columns.reject_rows(~(divisors > 0), "trials", "cost_per must be at least 1.", cost_per)
    return divisors


def _read_arm_indices(columns: RoleColumns, arm_indices: dict[str, int]) -> NDArray[np.int16]:
    indices, is_exact = [], columns.spec.layout == "histogram"  # Exported names stay exact.
    for code, cell in enumerate(columns.names):
        name = _parse_name(cell, is_exact)
        if not name.strip():
            columns.reject_rows(columns.name_codes == code, "name", "the name is empty.")
        indices.append(arm_indices.setdefault(name, len(arm_indices)))
        if len(arm_indices) > limits.MAX_ARM_COUNT:
            cause = f"the names exceed the maximum of {limits.MAX_ARM_COUNT:,} arms."
            columns.reject_rows(columns.name_codes == code, "name", cause)
    return np.array(indices, np.int16).take(columns.name_codes)


@lru_cache(2 * limits.MAX_ARM_COUNT)
def _parse_name(cell: str, is_exact: bool) -> str:
    name = parse_cell_text(cell)
    return name if is_exact else unicodedata.normalize("NFC", name)


def _convert_wide(columns: RoleColumns) -> EntryArrays:
    """Convert rows that have a reward for each arm."""
    spec, is_cost_row = columns.spec, np.zeros_like(columns.is_failed)
    if spec.cost_row:
        is_cost_row = match_cells(columns.batch.get_column(0), spec.cost_row.__eq__)
    values = np.array(
        [columns.read_outcomes("reward", header, is_cost_row) for header in spec.columns["reward"]]
    )
    costs, cost_headers = np.where(is_cost_row, values, np.nan), spec.columns.get("cost", ())
    for index, header in enumerate(cost_headers):
        if header:  # A single cost column applies to every arm.
            arms = index if len(cost_headers) > 1 else slice(None)
            costs[arms] = columns.read_numbers("cost", header)
    return {
        "arm": np.arange(len(values), dtype=np.int16)[:, np.newaxis],
        "reward": np.where(is_cost_row, np.nan, values),
        "cost": costs,
    }


def _convert_values(columns: RoleColumns) -> EntryArrays:
    """Convert rows that have at most one reward or mean, and at most one count."""
    spec, entries = columns.spec, {}
    for role in spec.columns.keys() & SIZE_ROLES:
        entries["count"] = columns.read_outcomes(role, may_be_blank=spec.layout != "histogram")
    counts = entries.get("count", np.ones(1))
    if "reward" in spec.columns:
        is_skipped = np.isnan(counts)
        values = _divide_by_maximum(columns, columns.read_outcomes("reward"))
    elif "mean" in spec.columns:
        is_skipped = counts == 0
        values = _divide_by_maximum(columns, columns.read_outcomes("mean", may_be_blank=is_skipped))
        low, high = spec.reward_range or (-np.inf, np.inf)
        cause = f"the mean is outside the reward range, {low:g} to {high:g}."
        columns.reject_rows((values < low) | (values > high), "mean", cause)
    else:
        return entries | {"reward": np.full(len(columns.is_failed), np.nan)}
    return entries | {
        "reward": np.where(is_skipped, np.nan, values) if is_skipped.any() else values
    }


def _divide_by_maximum(columns: RoleColumns, values: FloatArray) -> FloatArray:
    if "maximum" not in columns.spec.columns:
        return values
    maxima, (low, high) = columns.read_numbers("maximum"), columns.spec.reward_range or (0, 1)
    is_invalid = ~(maxima > 0) & np.isfinite(values)
    columns.reject_rows(is_invalid, "maximum", "the maximum must be above 0.")
    return low + (high - low) * values / np.fmax(maxima, 1e-100)


def _convert_tallies(columns: RoleColumns) -> EntryArrays:
    """Convert rows that count successes and failures, or have a rate and its trials."""
    spec, (low, high) = columns.spec, columns.spec.reward_range or (0.0, 1.0)
    roles = [role for role in _TALLY_ROLES if role in spec.columns]
    is_empty = np.logical_and.reduce([np.isnan(columns.read_numbers(role)) for role in roles])
    if "trials" in roles:
        is_empty |= columns.read_numbers("trials") == 0
    values = {role: columns.read_outcomes(role, may_be_blank=is_empty) for role in roles}
    if "mean" in roles:
        rates = (values["mean"] - low) / (high - low)
        cause = "the rate is not a whole number of its trials; set layout to means."
        columns.reject_rows(find_fractional_counts(rates, values["trials"]), "mean", cause)
        values["successes"] = (rates * values["trials"]).round()
    for role, complement in (("successes", "failures"), ("failures", "successes")):
        if role in values and "trials" in values:
            is_excess = values[role] > values["trials"]
            columns.reject_rows(is_excess, roles[0], "the count exceeds the row's trials.")
            values.setdefault(complement, values["trials"] - values[role])
    return _make_level_entries((low, high), np.array([values["failures"], values["successes"]]))


def find_fractional_counts(rates: FloatArray, trials: FloatArray) -> RowMask:
    """Find the rates that are no whole number of their trials, as far as their digits show."""
    for decimal_count in range(2, 13):
        if np.allclose(rates, rates.round(decimal_count), rtol=0, atol=1e-13, equal_nan=True):
            break
    tolerance = 0.501 * 10.0**-decimal_count * trials + 1e-6
    successes = rates * trials
    return (np.abs(successes - successes.round()) > tolerance) | (rates < 0) | (rates > 1)


def _convert_levels(columns: RoleColumns) -> EntryArrays:
    """Convert rows that have a count or a weight for each reward in ``spec.levels``."""
    spec = columns.spec
    role = "count" if "count" in spec.columns else "weight"
    counts = np.array([columns.read_outcomes(role, header) for header in spec.columns[role]])
    entries = _make_level_entries(spec.levels, counts)
    if "trials" in spec.columns:
        entries["trials"], totals = columns.read_numbers("trials"), counts.sum(axis=0)
        factors = np.nan_to_num(entries["trials"], nan=1) / np.where(totals > 0, totals, 1)
        entries["count"] = counts * factors
    return entries


def _make_level_entries(levels: tuple[float, ...], counts: FloatArray) -> EntryArrays:
    has_trials = counts.sum(axis=0) > 0
    rewards = np.where(has_trials, np.array(levels)[:, np.newaxis], np.nan)
    return {"reward": rewards, "count": counts}
