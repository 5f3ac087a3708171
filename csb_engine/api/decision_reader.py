"""The part of ``Decision`` that opens transactions and reads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.entries import FileDetails, LogEntry
from csb_engine.decisions.item_results import build_item_results
from csb_engine.decisions.items.item_set import Item
from csb_engine.decisions.log import Access, DecisionLog
from csb_engine.decisions.recommendation import Recommendation, compute_recommendation
from csb_engine.decisions.remaining_effort import RemainingEffort, estimate_remaining_effort
from csb_engine.decisions.state import DecisionState, Verdict
from csb_engine.decisions.storage.file_log import FileLog
from csb_engine.decisions.summary import DecisionSummary, summarise_decision

if TYPE_CHECKING:
    import pandas as pd


class DecisionReader:
    def __init__(self, log: DecisionLog) -> None:
        self._log = log
        self._engine: DecisionEngine | None = None
        self._summary: DecisionSummary | None = None
        with self._open_transaction("read_state"):
            pass  # loads the state, and so reports a damaged file

    def _load_state(self, state: DecisionState) -> None:
        self._summary = None
        if self._engine is None:
            self._engine = DecisionEngine(self._log, state)
        else:
            self._engine.load_state(state)

    @contextmanager
    def _open_transaction(self, access: Access) -> Iterator[DecisionEngine]:
        """Yield the engine on the current state. A "write" is saved completely or not at all."""
        with self._log.open_transaction(access):
            if state := self._log.load_state_if_changed():
                self._load_state(state)
            assert self._engine is not None
            yield self._engine
            if access == "write":
                self._summary = None
                self._log.save_state(self._engine.state)

    @property
    def path(self) -> Path | None:
        """The decision's file, or None if it is in memory."""
        return self._log.path if isinstance(self._log, FileLog) else None

    @property
    def name(self) -> str:
        """The file's name without its suffix, which titles reports and rehearsals."""
        return self.path.stem if self.path else "an unsaved decision"

    @property
    def verdict(self) -> Verdict:
        """The verdict for the outcomes so far. It stays valid however often it is read."""
        with self._open_transaction("read_state") as engine:
            return engine.state.verdict

    @property
    def recommendation(self) -> Recommendation | None:
        """The best estimate of the answer now, or None if no arm's estimate is good enough."""
        with self._open_transaction("read_state") as engine:
            rule = engine.stopping_rule
            return compute_recommendation(rule, rule.compute_margins())

    @property
    def items(self) -> tuple[Item, ...] | None:
        """The fixed item set in its sampling order, or None if the decision has none."""
        with self._open_transaction("read_state") as engine:
            item_set = engine.item_table.item_set
            return tuple(item_set.items) if item_set else None

    @property
    def results(self) -> pd.DataFrame:
        """One row for each arm in use and each item on which it has a value.

        The columns are name, item, segment, reward, cost and accepted. Items are given as text.
        """
        with self._open_transaction("read_log") as engine:
            return build_item_results(engine)

    @property
    def criteria(self) -> DecisionCriteria:
        """The current criteria, which ``change`` replaces."""
        with self._open_transaction("read_state") as engine:
            return engine.state.criteria

    @property
    def trials(self) -> int:
        """The number of recorded trials, excluding repeated items and those that failed to run."""
        with self._open_transaction("read_state") as engine:
            return engine.state.trial_count

    @property
    def spend(self) -> float:
        """What was paid: each trial's own cost, or else its arm's cost when it was recorded."""
        with self._open_transaction("read_state") as engine:
            return engine.state.total_cost

    @property
    def remaining(self) -> RemainingEffort:
        """An estimate of the trials and the cost that a verdict still needs."""
        with self._open_transaction("read_state") as engine:
            return estimate_remaining_effort(engine.stopping_rule)

    @property
    def arms(self) -> pd.DataFrame:
        """One row for each arm, by increasing cost.

        The columns are name, cost, trials, mean, low, high, status, failed, pending, spend,
        population_low, population_high, is_cost_measured and abandoned. ``low`` and ``high`` are
        the confidence bounds on the true mean, in the verdict's scope.
        """
        from csb_engine.reporting.exports.decision_export import build_arms_frame

        return build_arms_frame(self.get_summary())

    def _summarise(self, engine: DecisionEngine) -> DecisionSummary:
        if self._summary is None:
            self._summary = summarise_decision(engine.stopping_rule, engine.log.count_entries())
        return self._summary

    def get_summary(self) -> DecisionSummary:
        """Return all of the decision's numbers as of one moment.

        Returns:
            The same object on every call until the decision changes.
        """
        with self._open_transaction("read_log") as engine:
            return self._summarise(engine)

    def get_summary_and_log(self) -> tuple[DecisionSummary, list[LogEntry]]:
        """Read the summary and the log in one transaction, so that they are consistent.

        Returns:
            The results of ``get_summary()`` and ``log()``.
        """
        with self._open_transaction("read_log") as engine:
            return self._summarise(engine), engine.read_all_entries()

    def log(self, first: int = 1, last: int | None = None, whole: bool = True) -> list[LogEntry]:
        """Read a range of log entries.

        Args:
            first: The number of the first entry, counted from 1.
            last: The number of the last entry, or None for the latest.
            whole: Whether to load the ``rows`` of batches and files, which can be large.

        Returns:
            The entries in order, including those that are undone.
        """
        with self._open_transaction("read_log") as engine:
            return engine.log.read_entries(max(1, first), last or engine.log.count_entries(), whole)

    def get_import_specs(self) -> list[str]:
        """Return the specifications that the recorded files were read with.

        Returns:
            The TOML of each distinct specification, the most recently used last.
        """
        with self._open_transaction("read_log") as engine:
            details = [entry.details for entry in reversed(engine.log.read_file_entries())]
        specs = [file.source.import_spec for file in details if isinstance(file, FileDetails)]
        return [spec for spec in reversed(dict.fromkeys(specs)) if spec]
