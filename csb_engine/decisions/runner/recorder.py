"""Recording the results of jobs, with backoff after failures.

A failure may be the item's fault or an outage. So in an item set it stays pending, which makes the
next trial take another item, until a success of its arm shows that the arm works.
"""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass

from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.items.table import MAX_ITEM_FAILURES
from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.outcome_validation import validate_cost, validate_reward
from csb_engine.decisions.recording import record_asked_trial
from csb_engine.decisions.runner.jobs import JobResult
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import quote_text

MAX_CONSECUTIVE_FAILURES = 10
MAX_INITIAL_FAILURES = 6  # of an arm that has never given a reward
FIRST_BACKOFF_SECONDS = 0.1


@dataclass
class _FailureStreak:
    """Consecutive failures. Trials that were in flight together count as one."""

    length: int = 0
    last_failure_time: float = float("-inf")
    retry_time: float = 0.0


def _describe_trial(trial: Trial) -> str:
    return f"{quote_text(trial.name)} on item {quote_text(str(trial.item))}"


class ResultRecorder:
    """Records one run's results. Each method that takes an engine needs a write transaction.

    Attributes:
        deferred_failures: The failed trials that are still pending.
        fatal_error: Why the run cannot go on, or "".
    """

    def __init__(self) -> None:
        self.trial_count, self.failure_count, self.spend = 0, 0, 0.0
        self.deferred_failures: list[Trial] = []
        self.last_error = self.fatal_error = ""
        self._streaks: dict[str | None, _FailureStreak] = defaultdict(_FailureStreak)

    def _get_streak(self, engine: DecisionEngine, name: str) -> _FailureStreak:
        # The serving rule avoids a failing arm by itself, so only a failure of all arms matters.
        return self._streaks[None if engine.state.criteria.goal == "serve" else name]

    def is_in_backoff(self, engine: DecisionEngine, name: str, is_arm_running: bool) -> bool:
        """Return whether the arm must wait. After two failures it runs one trial at a time."""
        streak = self._get_streak(engine, name)
        return time.monotonic() < streak.retry_time or (is_arm_running and streak.length > 1)

    def record_result(self, engine: DecisionEngine, result: JobResult) -> None:
        trial, value, cost = result.trial, result.value, None
        try:
            if isinstance(value, tuple | list) and len(value) == 2:
                value, cost = value[0], None if value[1] is None else validate_cost(value[1])
            reward = None if value is None else validate_reward(engine.state.criteria, value)
        except InputError as error:
            # Treating it as a failure would drop some rewards by their value, and bias the mean.
            self._set_fatal_error(f"The result of {_describe_trial(trial)} is invalid: {error}")
            reward = None
        if reward is None:
            self._handle_failure(engine, result, cost)
            return
        self._record(engine, trial, reward, cost)
        self.trial_count += 1
        if not engine.state.arms[trial.name].is_cost_known:
            self._set_fatal_error(
                f"{_describe_trial(trial)} gave no cost, and the arm has no price. Give the cost "
                "after the reward, or reprice the arm."
            )
        if not result.is_late:
            streak = self._get_streak(engine, trial.name)
            streak.length, streak.retry_time = 0, 0.0
            self.record_deferred_failures(engine, trial.name)

    def _set_fatal_error(self, message: str) -> None:
        self.fatal_error = self.fatal_error or message

    def _record(
        self, engine: DecisionEngine, trial: Trial, reward: float | None, cost: float | None
    ) -> None:
        arm = engine.state.arms[trial.name]
        previous_cost = arm.total_cost
        record_asked_trial(engine, trial, reward, cost)
        self.spend += arm.total_cost - previous_cost

    def _handle_failure(
        self, engine: DecisionEngine, result: JobResult, cost: float | None
    ) -> None:
        trial = result.trial
        if result.is_late:
            return
        self.failure_count += 1
        cause = result.error or "evaluate returned no reward."
        self.last_error = f"{_describe_trial(trial)} failed: {cause}"
        has_worked = engine.state.arms[trial.name].trial_count > 0
        streak, now = self._get_streak(engine, trial.name), time.monotonic()
        # An item that fails again is no sign of an outage.
        is_repeat = has_worked and engine.item_table.count_failures(trial.name, str(trial.item))
        if result.start_time >= streak.last_failure_time and not is_repeat:
            streak.length, streak.last_failure_time = streak.length + 1, now
        if streak.length > 1:
            streak.retry_time = now + FIRST_BACKOFF_SECONDS * 2 ** (streak.length - 2)
        if streak.length >= (MAX_CONSECUTIVE_FAILURES if has_worked else MAX_INITIAL_FAILURES):
            self._set_fatal_error(f"Trials keep failing. {self.last_error}")
        if engine.item_table.item_set and cost is None:
            self.deferred_failures.append(trial)
        else:
            self._record(engine, trial, None, cost)

    def record_deferred_failures(self, engine: DecisionEngine, name: str | None = None) -> None:
        """Record those of the arm ``name``, or else of all arms, which frees their items."""
        for trial in [trial for trial in self.deferred_failures if name in (None, trial.name)]:
            self.deferred_failures.remove(trial)
            self._record(engine, trial, None, None)

    def record_final_failures(self, engine: DecisionEngine) -> None:
        """Record the deferred failures that abandon no item. The others stay deferred."""
        for trial in self.deferred_failures:
            failure_count = engine.item_table.count_failures(trial.name, str(trial.item))
            if failure_count + 1 < MAX_ITEM_FAILURES:
                self._record(engine, trial, None, None)
