"""The part of ``Decision`` that schedules trials and records their outcomes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from csb_engine.api.decision_reader import DecisionReader
from csb_engine.api.trial_batch import (
    TrialBatch,
    make_exhausted_error,
    open_trials,
    preview_batch,
    schedule_batch,
)
from csb_engine.decisions import pending, recording
from csb_engine.decisions.entries import FileMode, Outcome, OutcomeSource
from csb_engine.decisions.items.item_set import Item
from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.outcome_import import read_outcome_batch
from csb_engine.decisions.outcome_validation import validate_reward
from csb_engine.decisions.recording import RecordingResult
from csb_engine.importing.sources import ArmSource

if TYPE_CHECKING:
    pass


class DecisionRecorder(DecisionReader):
    # Scheduling

    def ask_trial(self, timeout: float | None = None) -> Trial | None:
        """Schedule one trial with an id and an item. It is pending until it is told or expires.

        Args:
            timeout: The seconds after which it expires, and its item may be scheduled again. By
                default it is an hour. An outcome that comes later is still recorded.

        Returns:
            The trial, or None if nothing is left to try: the verdict is settled under the goal
            "find", or every item that could settle it is completed, pending or abandoned.

        Raises:
            InputError: ``timeout`` is not a positive number.
        """
        return next(iter(self.ask_trials(1, timeout)), None)

    def ask_trials(self, count: int, timeout: float | None = None) -> list[Trial]:
        """Schedule trials to run in parallel, as ``ask_trial`` does.

        Args:
            count: The maximum number of trials, from 1 to 1,000,000.
            timeout: As for ``ask_trial``.

        Returns:
            The trials, of which there are fewer if nothing more is left to try.

        Raises:
            InputError: An argument is out of its range.
        """
        with self._open_transaction("write") as engine:
            return open_trials(engine, count, timeout)

    def ask(self) -> str:
        """Schedule one trial, which is pending until an outcome of its arm is recorded.

        Returns:
            The name of the arm to try. With an item set, ``ask_trial`` gives its item too.

        Raises:
            InputError: No trial is left that could change the verdict.
        """
        with self._open_transaction("write") as engine:
            if (name := engine.scheduler.schedule_trial()) is None:
                raise make_exhausted_error()
            return name

    def ask_many(self, count: int) -> TrialBatch:
        """Schedule trials to run in parallel. They are pending until they are recorded.

        Args:
            count: The number of trials, from 1 to 1,000,000.

        Returns:
            The names of their arms, and the reason for the first.

        Raises:
            InputError: ``count`` is not an integer in that range.
        """
        with self._open_transaction("write") as engine:
            return schedule_batch(engine.scheduler, count)

    def upcoming(self, count: int = 1) -> TrialBatch:
        """Preview the next trials without making them pending.

        Args:
            count: The number of trials, from 1 to 1,000,000.

        Returns:
            What ``ask_many(count)`` would return and, with an item set, the trials' items.

        Raises:
            InputError: ``count`` is not an integer in that range.
        """
        with self._open_transaction("read_state") as engine:
            return preview_batch(engine, count)

    def forget_pending(self) -> int:
        """Clear the pending trials, for when they will never be run.

        Returns:
            The number of trials that were pending.
        """
        with self._open_transaction("write") as engine:
            return pending.clear_pending_trials(engine)

    def retry_abandoned(self) -> int:
        """Schedule again the items of the item set that were abandoned after three failures to run.

        Returns:
            The number of such items, over all arms.
        """
        with self._open_transaction("write") as engine:
            return pending.reset_item_failures(engine)

    # Recording

    def tell_trial(self, trial: Trial, reward: float | None, cost: float | None = None) -> bool:
        """Record the outcome of a trial from ``ask_trial``. It is on disk when this returns.

        Args:
            trial: The trial, which may have expired.
            reward: A number in the reward range, or None if the trial failed to run.
            cost: What the trial cost, or None to charge the arm's cost for one that ran.

        Returns:
            False if the trial was already recorded or its item has a value, and otherwise True.

        Raises:
            InputError: An argument is invalid, or the trial is recorded with another reward.
        """
        with self._open_transaction("write") as engine:
            return recording.record_asked_trial(engine, trial, reward, cost)

    def tell(
        self,
        name: str,
        reward: float,
        id: str | int | None = None,
        *,
        item: Item | None = None,
        cost: float | None = None,
    ) -> bool:
        """Record the reward of one trial, scheduled or not. It is on disk when this returns.

        Args:
            name: The arm that was tried.
            reward: A number in the reward range. True and False count as 1 and 0.
            id: Identifies the trial within its arm, so that recording it twice counts once.
            item: The question or task, which an item set requires. An arm's first reward on an
                item is its value, and a later one adds only to the spend.
            cost: What the trial cost, or None to charge the arm's cost.

        Returns:
            False if ``id`` was already recorded or ``item`` has a value, and otherwise True.

        Raises:
            InputError: The arm or the item is unknown, ``reward`` or ``cost`` is out of its range,
                or ``id`` is already recorded with another reward.
        """
        with self._open_transaction("write") as engine:
            reward = validate_reward(engine.state.criteria, reward)
            return recording.record_trial(engine, Outcome(name, reward, 1, id, item, cost))

    def tell_failure(
        self,
        name: str,
        id: str | int | None = None,
        *,
        item: Item | None = None,
        cost: float | None = None,
    ) -> bool:
        """Record a trial that failed to run. It does not add to the arm's mean.

        Args:
            name: The arm that was tried.
            id: Identifies the trial within its arm. A retry may use the same id in ``tell``.
            item: As for ``tell``. An item of the item set is abandoned after three failures.
            cost: What the trial cost, if anything.

        Returns:
            False if ``id`` was already recorded as failed or ``item`` has a value, otherwise True.

        Raises:
            InputError: The arm or the item is unknown, or ``id`` or ``cost`` is invalid.
        """
        with self._open_transaction("write") as engine:
            return recording.record_trial(engine, Outcome(name, None, 1, id, item, cost))

    def tell_tally(self, name: str, successes: int, trials: int) -> RecordingResult:
        """Record a count of successes, such as 14 of 20, as one log entry.

        Args:
            name: The arm that was tried.
            successes: The number of trials that get the best reward. The others get the worst.
            trials: The total number of trials.

        Returns:
            The number of trials that were added.

        Raises:
            InputError: The arm is unknown, or the counts are not integers with
                0 ≤ ``successes`` ≤ ``trials``.
        """
        with self._open_transaction("write") as engine:
            return recording.record_tally(engine, name, successes, trials)

    def record(
        self,
        outcomes: Iterable[Outcome],
        source: str | OutcomeSource | None = None,
        *,
        again: bool = False,
        skip: int = 0,
        file_mode: FileMode | None = None,
    ) -> RecordingResult:
        """Record all of ``outcomes`` as one log entry or, if any is invalid, none.

        Args:
            outcomes: ``Outcome`` objects, or tuples of their fields.
            source: The name of the file that they came from. With one, they are checked for
                overlap with earlier files.
            again: Whether to record them as new trials without that check.
            skip: The number of leading outcomes to leave out, for a file that has grown.
            file_mode: "batches" if each of this decision's files holds new trials, or "totals" if
                each includes the earlier ones. The decision remembers it.

        Returns:
            The numbers of trials that were added, that failed to run, and that were duplicates.

        Raises:
            InputError: An outcome is invalid, or they repeat an earlier file. Its ``field`` is
                "file_mode" if they may overlap one and the decision has no file mode yet.
        """
        # Before the transaction, since a generator may run a slow trial for each outcome.
        outcomes = list(outcomes)
        if isinstance(source, str):
            source = OutcomeSource(source)
        with self._open_transaction("write") as engine:
            return recording.record_outcomes(engine, outcomes, source, again, skip, file_mode)

    def record_file(
        self,
        source: ArmSource,
        *,
        again: bool = False,
        skip: int = 0,
        file_mode: FileMode | None = None,
        **options: Any,
    ) -> RecordingResult:
        """Record a table of outcomes as one log entry or, if any row is invalid, nothing.

        Args:
            source: A file with one row for each trial, or with counts for each arm.
            again: As for ``record``.
            skip: As for ``record``.
            file_mode: As for ``record``.
            **options: How to read the table, as for ``read_arms``.

        Returns:
            The numbers of trials that were added, that failed to run, and that were duplicates.

        Raises:
            Question: The table is ambiguous, and ``options`` must say how to read it.
            InputError: The file cannot be read, or ``record`` rejects its outcomes.
        """
        batch = read_outcome_batch(source, self, **options)
        return batch.record_to(self, again, skip, file_mode)
