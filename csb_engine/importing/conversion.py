"""Convert a table to arms and trials, by the specification alone."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csb_engine.importing.aggregation import ArmSummary, EntryStore
from csb_engine.importing.cells import FAILED_TRIAL
from csb_engine.importing.concurrency import map_in_threads
from csb_engine.importing.entries import EntryArrays, RoleColumns, convert_rows, iter_role_columns
from csb_engine.importing.reshaping import filter_rows
from csb_engine.importing.results import ArmImport, format_skipped_rows
from csb_engine.importing.spec import CUMULATIVE_COSTS, OUTCOME_ROLES, SIZE_ROLES, ImportSpec
from csb_engine.importing.table import ROW_ID_STRIDE, RowBatch, SourceTable, cast_to_text
from csb_engine.model.arms import Arm
from csb_engine.utils import limits
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import (
    format_count,
    format_exact,
    format_truncated_list,
    quote_text,
)
from csb_engine.utils.progress import ProgressCallback

_READING_FRACTION = 0.8
_MIN_THREADED_ARM_COUNT = 16
_LABEL_ROLES = ("item", "segment", "id")
# The combinations of outcome roles and size roles that each layout takes.
_LAYOUT_ROLES = {
    "observations": ["reward"],
    "histogram": ["reward count", "reward weight", "count", "weight", "trials weight"],
    "tallies": [
        *("successes trials", "failures trials", "mean trials"),
        *("successes failures", "successes failures trials"),
    ],
    "means": ["mean", "mean trials"],
    "prices": ["", "trials"],
}


def convert_table(
    table: SourceTable,
    spec: ImportSpec,
    progress: ProgressCallback = lambda fraction: None,
    keep_trials: bool = False,
) -> ArmImport:
    """Convert ``table`` exactly as ``spec`` says. No header or word has a meaning of its own.

    Args:
        table: The table, after its header row and any reshaping have been applied.
        spec: A specification with its layout and roles set.
        progress: Called with the fraction done.
        keep_trials: Whether to return ``ArmImport.trials`` too.

    Returns:
        The arms, costs and notes.

    Raises:
        InputError: If the roles do not fit the layout, or a cell does not fit its role.
    """
    spec = msgspec.structs.replace(spec, columns={r: h for r, h in spec.columns.items() if h})
    _validate_roles(spec)
    _validate_column_counts(spec)
    keep_trials &= spec.layout not in ("means", "prices") and "weight" not in spec.columns
    store, counter, trial_tables = EntryStore(spec), _RowCounter(spec), []
    last_totals = np.zeros(limits.MAX_ARM_COUNT)
    for columns in iter_role_columns(filter_rows(table, spec), spec):
        entries = convert_rows(columns, store.arm_indices, last_totals)
        counter.add_batch(columns.batch, entries["reward"])
        store.add_entries(entries)
        if keep_trials:
            trial_tables.append(_build_trial_table(columns, entries, store.arm_indices))
        progress(columns.batch.fraction * _READING_FRACTION)
    if not counter.read_count:
        raise InputError(
            "No row is left to read." if counter.skipped_rows else "There are no rows."
        )

    pa.default_memory_pool().release_unused()  # It would add to the peak that comes next.
    summaries = [ArmSummary(table, spec, store, name) for name in store.arm_indices]
    arms = _build_arms([summary for summary in summaries if summary.has_outcomes], progress)
    costs = {summary.name: summary.cost for summary in summaries}
    label = _format_reward_label(spec, store.mirror)
    cost_notes = _merge_notes({summary.name: summary.cost_notes for summary in summaries})
    notes = (
        _describe_roles(table, spec, counter.used_count, len(arms or costs)),
        *table.notes,
        *counter.format_notes(),
        *describe_similar_names(costs),
        *([f"Lower is better, so each reward is {label}."] if label else []),
        *_merge_notes({summary.name: summary.reward_notes for summary in summaries}),
        *cost_notes,
    )
    trials = pa.concat_tables(trial_tables) if keep_trials else None
    return ArmImport(arms, notes, spec, costs, cost_notes, trials, store.mirror, label)


def _build_arms(summaries: list[ArmSummary], progress: ProgressCallback) -> tuple[Arm, ...]:
    # With few arms, the temporary arrays of two at once would be most of the peak memory.
    map_summaries = map_in_threads if len(summaries) >= _MIN_THREADED_ARM_COUNT else map
    arms = []
    for arm in map_summaries(ArmSummary.build_arm, summaries):
        arms.append(arm)
        progress(_READING_FRACTION + (1 - _READING_FRACTION) * len(arms) / len(summaries))
    return tuple(arms)


def _validate_roles(spec: ImportSpec) -> None:
    columns, layout = spec.columns, spec.layout or "prices"
    if "name" not in columns and not spec.wide:
        raise InputError("No column has the role name.", "columns")
    roles = " ".join(role for role in (*OUTCOME_ROLES, *SIZE_ROLES) if role in columns)
    if roles not in _LAYOUT_ROLES[layout]:
        expected = " or ".join(map(repr, _LAYOUT_ROLES[layout]))
        raise InputError(
            f"The layout {layout} takes the roles {expected}, got {roles!r}.", "columns"
        )
    if "total_cost" in columns and layout in ("means", "prices") and "trials" not in columns:
        raise InputError("The role total_cost needs the role trials.", "columns")
    if "total_cost" in columns and "cost" in columns:
        raise InputError("Assign cost or total_cost, not both.", "columns")
    is_filtered = spec.where or spec.exclude or spec.keep_last
    if spec.cost_per in CUMULATIVE_COSTS and (spec.wide or is_filtered):
        message = "A cumulative cost cannot be combined with wide, where, exclude or keep_last."
        raise InputError(message, "cost_per")


def _validate_column_counts(spec: ImportSpec) -> None:
    counts = Counter({role: len(headers) for role, headers in spec.columns.items()})
    level_count = 0 if counts["reward"] else counts["count"] or counts["weight"]
    arm_count = counts["reward"] if spec.wide else 0
    list_roles = ("name", "item", "segment", *(("reward", "cost") if spec.wide else ()))
    for role in sorted(counts.keys() - list_roles):
        if counts[role] > max(1, level_count):
            raise InputError(f"The role {role} takes one column.", "columns")
    if len(spec.levels) != level_count:
        raise InputError("levels must have one reward for each count column.", "columns")
    has_arm_names = len(spec.arm_names) == len(set(spec.arm_names)) == arm_count
    if not has_arm_names or (spec.wide and spec.layout != "observations"):
        message = "A wide table needs reward columns, each with a different arm name."
        raise InputError(message, "columns")
    if counts["cost"] not in (0, 1, arm_count):
        raise InputError("Give one cost column an arm.", "columns")
    if arm_count > limits.MAX_ARM_COUNT:
        raise InputError(f"There are over {limits.MAX_ARM_COUNT:,} arms.", "columns")


class _RowCounter:
    """Count the rows that were read, used and skipped."""

    def __init__(self, spec: ImportSpec) -> None:
        self._needs_outcome = spec.layout != "prices"
        self._max_count = limits.MAX_ROWS // max(1, sum(map(len, spec.columns.values())) // 4)
        self._skipped_counts: Counter[str] = Counter()
        self.skipped_rows: dict[str, list[int]] = defaultdict(list)
        self.read_count = self.used_count = 0

    def add_batch(self, batch: RowBatch, rewards: FloatArray) -> None:
        self.read_count += len(batch.row_ids)
        if self.read_count > self._max_count:
            raise InputError(f"The table exceeds the maximum of {self._max_count:,} rows.")
        self.used_count += len(batch.row_ids)
        skipped, is_unused = dict(batch.skipped), ~np.isfinite(rewards).any(axis=0)
        if self._needs_outcome and is_unused.any():
            self.used_count -= int(is_unused.sum())
            is_failed = (rewards == FAILED_TRIAL).any(axis=0)
            skipped["that failed to run"] = batch.row_ids[is_unused & is_failed]
            skipped["with no outcome"] = batch.row_ids[is_unused & ~is_failed]
        for reason, row_ids in skipped.items():
            if len(row_ids):
                self._skipped_counts[reason] += len(row_ids)
                self.skipped_rows[reason] += [row % ROW_ID_STRIDE for row in row_ids[:5].tolist()]

    def format_notes(self) -> list[str]:
        return [
            format_skipped_rows(row_numbers, reason, self._skipped_counts[reason])
            for reason, row_numbers in self.skipped_rows.items()
        ]


def _build_trial_table(
    columns: RoleColumns, entries: EntryArrays, names: Iterable[str]
) -> pa.Table:
    """Return the entries that count trials, in file order."""
    values = {key: array.T.ravel() for key, array in entries.items()}
    entries_per_row, entry_count = len(entries["reward"]), len(values["reward"])
    counts = values["count"] if "count" in values else np.ones(entry_count, np.int64)
    if (counts >= 2**53).any():
        raise InputError(f"{np.nanmax(counts):g} is too many trials to count.")
    is_failed = values["reward"] == FAILED_TRIAL
    trials = {
        "row": values["row"].astype(np.int64) & (ROW_ID_STRIDE - 1),
        "name": pa.array(names, pa.string()).take(values["arm"]),
        "reward": pa.array(values["reward"], mask=is_failed if is_failed.any() else None),
        "count": np.nan_to_num(counts).astype(np.int64, copy=False),
        "cost": pa.nulls(entry_count, pa.float64()),
        "error": is_failed,
        "accepted": pa.nulls(entry_count, pa.bool_()),
    } | dict.fromkeys(_LABEL_ROLES, pa.nulls(entry_count, pa.string()))
    if "cost" in values:
        trials["cost"] = pa.array(values["cost"], from_pandas=True)
    if "accepted" in values:
        trials["accepted"] = pa.array(values["accepted"] > 0, mask=~np.isfinite(values["accepted"]))
    for role in columns.spec.columns.keys() & _LABEL_ROLES:
        cells = pc.utf8_trim_whitespace(cast_to_text(columns.read_text(role)))
        trials[role] = pc.if_else(pc.equal(cells, ""), None, cells)
        if entries_per_row > 1:
            trials[role] = trials[role].take(np.arange(entry_count) // entries_per_row)
    is_kept = ~np.isnan(values["reward"]) & (counts > 0)
    return pa.table(trials) if is_kept.all() else pa.table(trials).filter(is_kept)


def _merge_notes(templates_by_name: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """Format each distinct template once, with all the names that have it."""
    names_by_template = defaultdict(list)
    for name, templates in templates_by_name.items():
        for template in templates:
            names_by_template[template].append(name)
    return tuple(
        template.format(format_truncated_list(names))
        for template, names in names_by_template.items()
    )


def _format_reward_label(spec: ImportSpec, mirror: float | None) -> str:
    if mirror is None:
        return ""
    headers = spec.columns.get("mean", spec.columns.get("reward", ()))
    label = headers[0] if len(headers) == 1 else "value"
    if "successes" in spec.columns:
        label = f"share of {spec.columns['successes'][0]}"
    return f"{format_exact(mirror)} − {label}" if mirror else f"−{label}"


def _describe_roles(table: SourceTable, spec: ImportSpec, row_count: int, arm_count: int) -> str:
    cost_per = None if spec.cost_per in CUMULATIVE_COSTS else spec.cost_per
    roles = ", ".join(
        f"{format_truncated_list(list(filter(None, headers)))} as {role.replace('_', ' ')}"
        + " in per cent" * (spec.scale == "percent" and role in ("reward", "mean"))
        + f" per {cost_per}" * (role == "cost" and cost_per not in (None, 1))
        + f" ({spec.cost_per})" * ("cost" in role and cost_per != spec.cost_per)
        for role, headers in spec.columns.items()
    )
    groups = [*spec.columns.values(), [cost_per] if isinstance(cost_per, str) else []]
    used = {table.find_column(header) for headers in groups for header in headers if header}
    unused = [header for index, header in enumerate(table.headers) if index not in used]
    layout = "histograms" if spec.layout == "histogram" else spec.layout
    return (
        f"Used {format_count(row_count, 'row')} of {layout} for {format_count(arm_count, 'arm')}: "
        f"{roles}{'; ignored ' + format_truncated_list(unused) if unused else ''}."
    )


def describe_similar_names(names: Iterable[str]) -> list[str]:
    """Return a note for each name that differs from another only in case, spacing or a point."""
    first_spellings: dict[str, str] = {}
    notes = []
    for name in names:
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (first := first_spellings.setdefault(key, name)) != name:
            notes.append(f"{quote_text(first)} and {quote_text(name)} are read as two arms.")
    return notes[:5]
