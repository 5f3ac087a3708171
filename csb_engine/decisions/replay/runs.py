"""Running the decision engine in memory on a ``ResultMatrix``, once for each seed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from csb_engine.decisions.editing import create_state
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.items.item_set import create_item_set
from csb_engine.decisions.log import MemoryLog
from csb_engine.decisions.recording import record_asked_trial
from csb_engine.decisions.replay.exact_answer import ExactAnswer, VerdictGrade
from csb_engine.decisions.replay.matrix import ResultMatrix
from csb_engine.utils.progress import ProgressCallback
from csb_engine.utils.validation import validate_value

DEFAULT_SEED_COUNT = 10
MAX_SEED_COUNT = 10_000
_SeedCount = Annotated[int, Meta(ge=1, le=MAX_SEED_COUNT)]
_TRIALS_PER_PROGRESS_CALL = 32


class ReplayRun(NamedTuple):
    """One decision, run until its verdict. ``action`` is () for the verdict "none"."""

    seed: int
    action: tuple[str, ...]
    grade: VerdictGrade
    trial_count: int
    spend: float
    share: float  # of the full cost or, if that is 0, of all trials


class ValueRange(NamedTuple):
    median: float
    minimum: float
    maximum: float

    @classmethod
    def from_values(cls, values: Iterable[float]) -> ValueRange:
        return cls(*np.quantile(list(values), [0.5, 0, 1]).tolist())


@dataclass(frozen=True)
class ReplayResults:
    """The ``runs`` on ``matrix`` so far, in seed order. The ranges need at least one."""

    matrix: ResultMatrix
    runs: tuple[ReplayRun, ...] = ()

    @property
    def spend_range(self) -> ValueRange:
        return ValueRange.from_values(run.spend for run in self.runs)

    @property
    def share_range(self) -> ValueRange:
        return ValueRange.from_values(run.share for run in self.runs)

    @property
    def trial_count_range(self) -> ValueRange:
        return ValueRange.from_values(run.trial_count for run in self.runs)

    def count_grade(self, grade: VerdictGrade) -> int:
        return sum(run.grade == grade for run in self.runs)

    def group_by_verdict(self) -> list[list[ReplayRun]]:
        """Return the runs that share an action and a grade, in order of their first seed."""
        groups: dict[object, list[ReplayRun]] = {}
        for run in self.runs:
            groups.setdefault((run.action, run.grade), []).append(run)
        return list(groups.values())


def compute_exact_answer(matrix: ResultMatrix) -> ExactAnswer:
    means, mean_costs = (
        dict(zip(matrix.prices, values.mean(axis=1).tolist(), strict=True))
        for values in (matrix.rewards, matrix.costs)
    )
    costs = {
        name: mean_costs[name] if price is None or name in matrix.measured_arms else price
        for name, price in matrix.prices.items()
    }
    return ExactAnswer(matrix.criteria, means, costs)


def replay_seed(
    matrix: ResultMatrix, seed: int, progress: ProgressCallback = lambda fraction: None
) -> ReplayRun:
    """Run the decision that has the matrix's items in the order of ``seed``, a trial at a time."""
    item_set = create_item_set(matrix.items, seed)
    state = create_state(matrix.criteria, matrix.prices, item_set)
    engine = DecisionEngine(MemoryLog(state, item_set), state)
    rows = {name: row for row, name in enumerate(matrix.prices)}
    columns = {item: column for column, item in enumerate(matrix.items)}
    # The mean of several attempts can leave the reward range by a rounding error.
    rewards = matrix.rewards.clip(*matrix.criteria.reward_range)
    spend, trial_count = 0.0, 0
    while trial := engine.scheduler.open_trial(None):
        if trial_count % _TRIALS_PER_PROGRESS_CALL == 0:
            progress(trial_count / rewards.size)
        cell = rows[trial.name], columns[str(trial.item)]
        cost = float(matrix.costs[cell])
        reported_cost = cost if trial.name in matrix.measured_arms else None
        record_asked_trial(engine, trial, float(rewards[cell]), reported_cost)
        spend, trial_count = spend + cost, trial_count + 1
    assert state.verdict.status != "open", "a decision on an item set ends unless trials fail"
    action, full_cost = state.verdict.action, matrix.full_cost
    grade = compute_exact_answer(matrix).grade_verdict(action, state.active_costs)
    share = spend / full_cost if full_cost else trial_count / rewards.size
    return ReplayRun(seed, action, grade, trial_count, spend, share)


def replay_seeds(
    matrix: ResultMatrix, seed_count: int, progress: ProgressCallback
) -> ReplayResults:
    """Run the seeds from 0 to ``seed_count`` − 1."""
    seed_count = validate_value("seed_count", seed_count, _SeedCount)

    def report_progress(seed: int, fraction: float) -> None:
        progress((seed + fraction) / seed_count)

    runs = [replay_seed(matrix, seed, partial(report_progress, seed)) for seed in range(seed_count)]
    progress(1.0)
    return ReplayResults(matrix, tuple(runs))
