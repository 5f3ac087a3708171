"""Batches of scheduled trials, with the reason for the first in words."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, TypeVar, overload

from msgspec import Meta

from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.pending import Timeout, expire_trials
from csb_engine.decisions.trial_scheduler import TrialScheduler
from csb_engine.reporting.text.trial_reason import format_trial_reason
from csb_engine.utils.errors import InputError
from csb_engine.utils.validation import validate_value

MAX_BATCH_SIZE = 1_000_000
_BatchSize = Annotated[
    float,
    Meta(
        ge=1,
        le=MAX_BATCH_SIZE,
        multiple_of=1,
        description=f"an integer from 1 to {MAX_BATCH_SIZE:,}",
    ),
]
Scheduled = TypeVar("Scheduled")


@dataclass(frozen=True)
class TrialBatch(Sequence[str]):
    """Trials to run. It is also a sequence of its ``names``.

    Attributes:
        names: The arm of each trial. A name repeats if its arm gets several trials.
        reason: Why the first trial was selected.
        items: In a preview of an item set, the item of each trial. Otherwise empty.
    """

    names: tuple[str, ...]
    reason: str
    items: tuple[str | int, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...
    def __getitem__(self, index: int | slice) -> str | tuple[str, ...]:
        return self.names[index]


def make_exhausted_error() -> InputError:
    return InputError(format_trial_reason(None), "items")


def _validate_count(count: int) -> int:
    is_valid = type(count) is int and 1 <= count <= MAX_BATCH_SIZE
    return count if is_valid else int(validate_value("count", count, _BatchSize))


def _take_scheduled(schedule: Callable[[], Scheduled | None], count: int) -> list[Scheduled]:
    """Return up to ``count`` results of ``schedule``, until it returns None."""
    return list(islice(iter(schedule, None), _validate_count(count)))


def schedule_batch(scheduler: TrialScheduler, count: int) -> TrialBatch:
    reason = format_trial_reason(scheduler.get_next_reason())
    return TrialBatch(tuple(_take_scheduled(scheduler.schedule_trial, count)), reason)


def preview_batch(engine: DecisionEngine, count: int) -> TrialBatch:
    scheduler = engine.scheduler.copy_for_preview()
    if engine.item_table.item_set is None:
        return schedule_batch(scheduler, count)
    reason = format_trial_reason(scheduler.get_next_reason())
    trials = _take_scheduled(lambda: scheduler.open_trial(None), count)
    return TrialBatch(
        tuple(trial.name for trial in trials), reason, tuple(trial.item for trial in trials)
    )


def open_trials(engine: DecisionEngine, count: int, timeout: float | None) -> list[Trial]:
    """Expire the overdue trials, and schedule up to ``count`` new ones with ids."""
    count = _validate_count(count)
    if timeout is not None:
        timeout = validate_value("timeout", timeout, Timeout)
    expire_trials(engine)
    return _take_scheduled(lambda: engine.scheduler.open_trial(timeout), count)
