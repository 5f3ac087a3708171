"""Detection of files whose outcomes may be recorded already, so that no trial counts twice."""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import orjson

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.entries import (
    ArmTotals,
    FileDetails,
    FileMode,
    FileModeChange,
    OutcomeRow,
    OutcomeSource,
)
from csb_engine.decisions.log import DecisionLog
from csb_engine.decisions.outcome_sums import group_rows_by_arm, sum_attempt_rewards
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count, quote_text

# A match that a new batch would produce with a lower probability is a duplicate in either mode.
_MAX_COINCIDENCE_PROBABILITY = 1e-4
_SUM_TOLERANCE = 1e-6


class AlreadyRecordedError(InputError):
    """A file's first ``row_count`` rows are already recorded, or all of them if that is None."""

    def __init__(self, message: str, row_count: int | None = None, field: str = "") -> None:
        super().__init__(message, field)
        self.row_count = row_count


class FileModeRequiredError(AlreadyRecordedError):
    """The file may overlap an earlier one, and the decision has no ``file_mode`` yet."""

    def __init__(self, observation: str, row_count: int | None = None) -> None:
        question = "Are this decision’s files separate batches, or running totals?"
        super().__init__(f"{observation} {question}", row_count, "file_mode")


class _RecordedFile(NamedTuple):
    entry_number: int
    note: str
    details: FileDetails

    def __str__(self) -> str:
        return f"entry {self.entry_number} of the log ({self.note})"


def get_file_mode(log: DecisionLog) -> FileMode | None:
    """Return the mode of the latest entry that sets one and is not undone."""
    for entry in reversed(log.read_change_entries()):
        if isinstance(entry.details, FileModeChange) and not entry.undone:
            return entry.details.file_mode
    return None


def _compute_digest(value: object) -> str:
    """Return a hash of ``value``. Files store these, so the serialisation must never change."""
    return hashlib.sha256(orjson.dumps(value)).hexdigest()[:32]


def _compute_order_digest(rows: Sequence[OutcomeRow]) -> str:
    return _compute_digest([(row.name, row.reward, row.count) for row in rows])


def build_file_details(
    criteria: DecisionCriteria, rows: Sequence[OutcomeRow], source: OutcomeSource
) -> FileDetails:
    # Every attempt counts here, as it does in a file that lacks its item.
    all_sums = {
        name: sum_attempt_rewards(criteria, name, arm_rows)
        for name, arm_rows in group_rows_by_arm(rows).items()
    }
    sums = {name: arm_sums for name, arm_sums in all_sums.items() if arm_sums[0]}
    content = [
        (name, count, f"{total:.9g}", f"{squares:.9g}")
        for name, (count, total, squares) in sums.items()
    ]
    order_digest = _compute_order_digest(rows)
    return FileDetails(
        source=source,
        content_digest=_compute_digest(content) if content else order_digest,
        order_digest=order_digest,
        row_count=len(rows),
        has_trial_ids=all(row.id is not None for row in rows),
        has_items=all(row.item is not None for row in rows),
        arm_totals={name: ArmTotals(count, total) for name, (count, total, _) in sums.items()},
    )


def _is_improbable_match(rows: Sequence[OutcomeRow], is_same_order: bool) -> bool:
    """Return whether a new batch of the same size is too unlikely to equal ``rows``.

    The probability is multinomial, under each arm's empirical reward distribution.
    """
    reward_counts: dict[tuple[str, float | None], float] = defaultdict(float)
    trial_counts: dict[str, float] = defaultdict(float)
    for row in rows:
        reward_counts[row.name, row.reward] += row.count
        trial_counts[row.name] += row.count
    log_probability = math.fsum(
        count * math.log(count / trial_counts[name])
        for (name, _), count in reward_counts.items()
        if count
    )
    is_trial_log = all(row.count == 1 for row in rows)
    if not (is_same_order and is_trial_log):
        log_probability += math.fsum(math.lgamma(count + 1) for count in trial_counts.values())
        log_probability -= math.fsum(math.lgamma(count + 1) for count in reward_counts.values())
    return log_probability < math.log(_MAX_COINCIDENCE_PROBABILITY)


def _may_contain(larger: Mapping[str, ArmTotals], smaller: Mapping[str, ArmTotals]) -> bool:
    """Return whether ``larger`` can contain the trials of ``smaller`` for every shared arm."""
    shared_names = larger.keys() & smaller.keys()
    for name in shared_names:
        added_trials = larger[name].trial_count - smaller[name].trial_count
        added_reward = larger[name].reward_sum - smaller[name].reward_sum
        if not -_SUM_TOLERANCE <= added_reward <= added_trials + _SUM_TOLERANCE:
            return False
    return bool(shared_names)


def _is_duplicate_file(
    details: FileDetails, rows: Sequence[OutcomeRow], earlier: FileDetails
) -> bool:
    """Return whether the file is ``earlier`` unmodified, or matches it beyond coincidence."""
    if earlier.content_digest != details.content_digest:
        return False
    source = details.source
    is_unmodified = (
        source.modified_time is not None
        and source.modified_time == earlier.source.modified_time
        and source.name == earlier.source.name
    )
    return is_unmodified or _is_improbable_match(rows, earlier.order_digest == details.order_digest)


def _count_repeated_rows(rows: Sequence[OutcomeRow], earlier: FileDetails) -> int:
    """Return ``earlier.row_count`` if ``rows`` extend that file, or else 0."""
    prefix = rows[: earlier.row_count]
    is_prefix = len(prefix) < len(rows) and earlier.order_digest == _compute_order_digest(prefix)
    return len(prefix) if is_prefix and _is_improbable_match(prefix, is_same_order=True) else 0


def _check_separate_batch(
    details: FileDetails,
    rows: Sequence[OutcomeRow],
    skip_count: int,
    files: Sequence[_RecordedFile],
    file_mode: FileMode | None,
) -> None:
    """Check that ``rows``, after the first ``skip_count``, can be added to the earlier ``files``.

    Raises:
        AlreadyRecordedError: They repeat an earlier file, or begin with one.
        FileModeRequiredError: They may overlap an earlier file, and ``file_mode`` is None.
    """
    for file in reversed(files):
        if _is_duplicate_file(details, rows, file.details):
            raise AlreadyRecordedError(f"These outcomes were recorded before, as {file}.")
        if (row_count := _count_repeated_rows(rows, file.details)) > skip_count:
            message = f"The first {format_count(row_count, 'row')} were recorded before, as {file}."
            raise (AlreadyRecordedError if file_mode else FileModeRequiredError)(message, row_count)
    if file_mode:
        return
    for file in reversed(files):
        if file.details.content_digest == details.content_digest:
            raise FileModeRequiredError(f"These outcomes equal those of {file}.")
        if not skip_count and _may_contain(details.arm_totals, file.details.arm_totals):
            raise FileModeRequiredError(f"These outcomes may include {file}.")
        if not skip_count and _may_contain(file.details.arm_totals, details.arm_totals):
            raise FileModeRequiredError(f"These outcomes may be part of {file}.")


def _subtract_recorded_rows(
    criteria: DecisionCriteria, rows: Sequence[OutcomeRow], recorded_rows: Iterable[OutcomeRow]
) -> list[OutcomeRow]:
    """Return running totals with the counts of ``recorded_rows`` removed, earliest rows first.

    A row that both sides identify by one trial id is kept, since ids are deduplicated anyway.

    Raises:
        AlreadyRecordedError: An arm of ``rows`` has fewer trials of some reward than are recorded.
    """

    def get_key(row: OutcomeRow) -> tuple[str, float | None]:
        if row.reward is None:
            return row.name, None
        return row.name, round(criteria.normalise_reward(row.reward), 9)

    names = {row.name for row in rows}
    recorded_rows = [row for row in recorded_rows if row.name in names]
    shared_ids = {(row.name, row.id) for row in rows if row.id is not None}
    shared_ids &= {(row.name, row.id) for row in recorded_rows}
    recorded_counts: dict[tuple[str, float | None], float] = defaultdict(float)
    for row in recorded_rows:
        if (row.name, row.id) not in shared_ids:
            recorded_counts[get_key(row)] += row.count

    remaining_rows = []
    for row in rows:
        overlap = 0.0
        if (row.name, row.id) not in shared_ids:
            overlap = min(row.count, recorded_counts[get_key(row)])
            recorded_counts[get_key(row)] -= overlap
        remaining_rows.append(row._replace(count=row.count - overlap) if overlap else row)

    # A trial that failed to run may leave the totals when it is retried.
    for (name, normalised_reward), count in recorded_counts.items():
        if normalised_reward is not None and count > _SUM_TOLERANCE:
            raise AlreadyRecordedError(
                f"This decision’s files are running totals, but this one lacks outcomes of "
                f"{quote_text(name)} that earlier files recorded."
            )
    return remaining_rows


def remove_overlap(
    engine: DecisionEngine,
    details: FileDetails,
    rows: list[OutcomeRow],
    skip_count: int,
    file_mode: FileMode | None,
) -> list[OutcomeRow]:
    """Return the part of a file's ``rows`` that earlier files have not recorded.

    Raises:
        AlreadyRecordedError: The file overlaps an earlier one in a way that ``file_mode`` forbids.
    """
    files = [
        _RecordedFile(entry.number, entry.note, entry.details)
        for entry in engine.log.read_file_entries()
        if isinstance(entry.details, FileDetails)
    ]
    # Where both files have trial ids or items, deduplication by those removes their overlap.
    comparable_files = [
        file
        for file in files
        if not (details.has_trial_ids and file.details.has_trial_ids)
        and not (details.has_items and file.details.has_items)
    ]
    if file_mode != "totals" or skip_count or not comparable_files:
        _check_separate_batch(details, rows, skip_count, comparable_files, file_mode)
        return rows[skip_count:]
    numbers = [file.entry_number for file in files if not file.details.is_outside_totals]
    recorded_rows = (
        row
        for number in numbers
        for entry in engine.log.read_entries(number, number, include_rows=True)
        for row in entry.rows
    )
    return _subtract_recorded_rows(engine.state.criteria, rows, recorded_rows)
