"""The public interface of a real decision. Each call on it is one transaction."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from csb_engine.api.decision_recorder import DecisionRecorder
from csb_engine.api.replay import Replay
from csb_engine.api.study import Study, run
from csb_engine.decisions import editing
from csb_engine.decisions.criteria import DecisionCriteria, DecisionGoal
from csb_engine.decisions.entries import LogEntry, Outcome, OutcomeSource
from csb_engine.decisions.item_results import build_item_results
from csb_engine.decisions.items.item_set import Item, create_item_set
from csb_engine.decisions.log import MemoryLog
from csb_engine.decisions.rehearsal import build_rehearsal_experiment
from csb_engine.decisions.replay.matrix import ResultMatrix, read_result_matrix
from csb_engine.decisions.replay.runs import DEFAULT_SEED_COUNT, replay_seeds
from csb_engine.decisions.runner.coordinator import Coordinator, RunnerOptions
from csb_engine.decisions.runner.evaluators import Evaluator, create_call_factory
from csb_engine.decisions.runner.jobs import JobPool, JobResult
from csb_engine.decisions.runner.recorder import ResultRecorder
from csb_engine.decisions.runner.status import RunnerControl, RunnerStatus
from csb_engine.decisions.storage.file_log import FileLog, create_decision_file
from csb_engine.decisions.undo import undo_entry
from csb_engine.model.experiment import Experiment
from csb_engine.model.objective import ReferenceArm
from csb_engine.reporting.text.decision_text import format_summary
from csb_engine.reporting.text.runner_text import format_stop_reason
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback

if TYPE_CHECKING:
    pass

_logger = logging.getLogger("csb_engine")


class Decision(DecisionRecorder):
    """A sequential test for the cheapest action whose true mean reward reaches a threshold.

    Get one from ``create`` or ``open``, and alternate ``ask_trial`` and ``tell_trial`` until
    ``verdict`` is no longer open. Threads and other processes may use the same decision
    concurrently. It is a context manager that calls ``close``, and its ``repr`` is the verdict with
    the table of arms.

    Every method and property raises ``InputError`` if the decision's file is closed, missing,
    damaged or locked for 30 seconds, and every method that writes does so if the file is read-only
    or the disk is full. A call that raises changes nothing.
    """

    # Creating, opening and closing

    @classmethod
    def create(
        cls,
        path: str | Path | None,
        costs: Mapping[str, float | None],
        threshold: float | Literal["best"] | ReferenceArm,
        *,
        subsidy: float = 0.0,
        reward_range: tuple[float, float] = (0, 1),
        margin: float | None = None,
        confidence: float = 0.95,
        max_arms: int = 1,
        goal: DecisionGoal = "find",
        lower_is_better: bool = False,
        items: Iterable[Item] | Mapping[Item, str | None] | None = None,
        seed: int = 0,
        outcomes: Iterable[Outcome] = (),
        source: str | OutcomeSource = "the first table",
    ) -> Self:
        """Create a decision.

        Args:
            path: The new ``.csbd`` file, or None to keep the decision in memory.
            costs: The cost of one trial, 0 or more, by arm name. None means that it is measured.
                Where trials give their own costs, their mean replaces this.
            threshold: The mean reward that an action must reach. With "best" or a
                ``ReferenceArm``, it is learned from the true mean m of that arm.
            subsidy: From 0 to 1. A learned threshold is worse than m by ``subsidy`` × |m|.
            reward_range: The lowest and the highest possible reward. It cannot be changed later.
            margin: The indifference zone: a difference in means too small to matter, which lets
                ties end. By default it is at most 2% of the range, and scales with the threshold.
            confidence: The probability that no false verdict is ever given, from 0.5 to below 1.
            max_arms: The maximum number of arms in an action, which mixes them evenly.
            goal: "find" schedules the trials that reach a verdict cheaply. "serve" schedules what
                the default policy would play on real traffic, and may never reach a verdict.
            lower_is_better: Whether rewards are to be minimised, as error rates and latencies are.
                It cannot be changed later.
            items: The ids of a fixed item set, as text or integers, or a mapping from each id to
                its segment. The verdict is then about these items, and always ends.
            seed: Seeds the random order in which every arm tries ``items``.
            outcomes: Outcomes to record as the first log entry.
            source: The name that the log gives as the origin of ``outcomes``.

        Returns:
            The open decision.

        Raises:
            InputError: An argument is invalid, or ``path`` exists or cannot be written.
        """
        criteria = DecisionCriteria(
            threshold=threshold,
            subsidy=subsidy,
            reward_range=reward_range,
            max_arms=max_arms,
            lower_is_better=bool(lower_is_better),
            margin=margin,
            confidence=confidence,
            goal=goal,
        )
        item_set = None if items is None else create_item_set(items, seed)
        decision = cls(MemoryLog(editing.create_state(criteria, costs, item_set), item_set))
        decision.record(outcomes, source)
        if path is None:
            return decision
        decision.backup(path)
        return cls.open(path)

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a saved decision. Opening and reading leave the file unchanged.

        Args:
            path: A ``.csbd`` file of any released format.

        Returns:
            The open decision.

        Raises:
            InputError: The file is missing, damaged, not a decision, or of a newer format.
        """
        log = FileLog(Path(path))
        try:
            return cls(log)
        except BaseException:
            log.close()
            raise

    def close(self) -> None:
        """Close the decision. Every change is already saved, so this writes nothing."""
        self._log.close()

    def backup(self, path: str | Path) -> None:
        """Write a consistent copy, even while other processes record.

        Args:
            path: The new file.

        Raises:
            InputError: ``path`` exists or cannot be written.
        """
        if isinstance(self._log, FileLog):
            self._log.backup(Path(path))
        else:
            with self._open_transaction("read_log") as engine:
                item_set, entries = engine.item_table.item_set, engine.read_all_entries()
                create_decision_file(Path(path), engine.state, item_set, entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return format_summary(self.get_summary())

    # Running

    def run(
        self,
        evaluate: Evaluator,
        n_jobs: int = 1,
        max_spend: float | None = None,
        timeout: float | None = None,
        *,
        progress: Callable[[RunnerStatus], object] | None = None,
        control: RunnerControl | None = None,
    ) -> RunnerStatus:
        """Run trials in parallel until the verdict, and record each as it finishes.

        On the main thread, Ctrl+C lets the trials in flight finish and a second one abandons them.
        Either then raises ``KeyboardInterrupt``.

        Args:
            evaluate: A function of an arm's name and an item, which runs in threads. It returns a
                reward or (reward, cost), and raises if the trial failed to run. Or a list of a
                program and its arguments: it gets CSB_ARM and CSB_ITEM in its environment, and
                prints the reward and optionally the cost as its last line.
            n_jobs: The maximum number of trials in flight, from 1 to 1,000.
            max_spend: A limit on ``spend``, which includes earlier runs and trials in flight. It
                can be exceeded only by trials that cost more than expected.
            timeout: The seconds after which one trial counts as failed. A program is killed. A
                function is abandoned, and its result is still recorded if it comes later.
            progress: Called on this thread with the status, about once a second or more often, and
                with the result. Without it, the stop reasons "error" and "blocked" are logged.
            control: Stops the run from another thread.

        Returns:
            Why the run stopped, and what it did.

        Raises:
            InputError: An argument is invalid, or the goal is "serve" and there is neither
                ``max_spend`` nor ``control``.
        """
        options = RunnerOptions(n_jobs, max_spend, timeout)
        record_late_result = partial(self._record_late_result, self.path and self.path.absolute())
        pool = JobPool(create_call_factory(evaluate), options.timeout, record_late_result)
        coordinator = Coordinator(partial(self._open_transaction, "write"), pool, options, control)
        status = coordinator.run(progress or (lambda _: None))
        if progress is None and status.stop_reason in ("error", "blocked"):
            _logger.warning("%s", format_stop_reason(status))
        return status

    def _record_late_result(self, path: Path | None, result: JobResult) -> None:
        """Record a trial that outlived its run, and perhaps ``close``, since it was paid for."""
        try:
            with (
                Decision.open(path) if path else self as decision,
                decision._open_transaction("write") as engine,
            ):
                ResultRecorder().record_result(engine, result)
        except InputError as error:
            _logger.warning("A trial that finished after its run was not recorded. %s", error)

    # Editing

    def add(self, name: str, cost: float | None) -> None:
        """Add an arm, or restore a retired one with its outcomes.

        Args:
            name: The arm's name, on one line.
            cost: The cost of one trial, 0 or more, or None to measure it.

        Raises:
            InputError: An argument is invalid, the arm is already in use, or the decision would
                have too many arms or actions.
        """
        with self._open_transaction("write") as engine:
            editing.add_arm(engine, name, cost)

    def retire(self, name: str) -> None:
        """Exclude an arm from the verdict and from scheduling. Its outcomes are kept.

        Args:
            name: The arm's name.

        Raises:
            InputError: The arm is unknown, is the reference arm, or is the last one in use.
        """
        with self._open_transaction("write") as engine:
            editing.retire_arm(engine, name)

    def reprice(self, name: str, cost: float | None) -> None:
        """Change an arm's cost. Recorded trials keep their cost in ``spend``.

        Args:
            name: The arm's name.
            cost: The new cost of one trial, 0 or more, which overrides any that were measured.
                None returns to the measured costs.

        Raises:
            InputError: The arm is unknown, or ``cost`` is invalid.
        """
        with self._open_transaction("write") as engine:
            editing.reprice_arm(engine, name, cost)

    def change(self, **changes: Any) -> None:
        """Change criteria. After the first outcome, any but ``goal`` adds a warning to the verdict.

        Args:
            **changes: New values of ``threshold``, ``subsidy``, ``margin``, ``confidence``,
                ``max_arms`` or ``goal``, as for ``create``.

        Raises:
            InputError: A keyword is not one of those, or the resulting criteria are invalid.
        """
        with self._open_transaction("write") as engine:
            editing.change_criteria(engine, changes)

    def undo(self, entry: int | None = None) -> LogEntry:
        """Undo a log entry. It stays in the log, marked as undone.

        Args:
            entry: The entry's number, or None for the latest that is not undone.

        Returns:
            The entry that was undone.

        Raises:
            InputError: There is no such entry, it is already undone, or later changes depend on it.
        """
        with self._open_transaction("write") as engine:
            return undo_entry(engine, entry)

    # Exporting and simulating

    def export(self, folder: str | Path, overwrite: bool = False) -> list[str]:
        """Write CSV files of the verdict, arms, evidence, outcomes and log, and an HTML report.

        Args:
            folder: The output directory, which is created if necessary.
            overwrite: Whether to replace files that are not from an earlier export.

        Returns:
            The names of the files.

        Raises:
            InputError: A file cannot be written, or would be replaced without ``overwrite``.
        """
        from csb_engine.reporting.exports.decision_export import export_decision

        with self._open_transaction("read_log") as engine:
            summary, entries = self._summarise(engine), engine.read_all_entries()
            results = build_item_results(engine)
        return export_decision(self.name, summary, entries, results, Path(folder), overwrite)

    def to_experiment(self) -> Experiment:
        """Build the experiment that ``rehearse`` runs for a decision without items.

        Returns:
            The default policy on the arms' empirical reward distributions. An untried arm gets a
            mean just past the threshold, and is marked as edited. Under ``lower_is_better`` the
            rewards are negated.
        """
        return build_rehearsal_experiment(self.name, *self.get_summary_and_log())

    def read_result_matrix(self) -> ResultMatrix:
        """Read what ``replay`` runs on, as of one moment.

        Returns:
            The criteria, and the rewards and costs on the items that all arms in use share.

        Raises:
            InputError: As for ``replay``.
        """
        with self._open_transaction("read_log") as engine:
            return read_result_matrix(engine)

    def replay(
        self, seed_count: int = DEFAULT_SEED_COUNT, progress: ProgressCallback | None = None
    ) -> Replay:
        """Find what deciding would have spent on ``results``, beside the cost of them all.

        Each seed runs a new decision in memory, with these criteria and the goal "find". Its item
        set is the items that all arms in use share. This decision is not changed.

        Args:
            seed_count: The number of random orders of the items, from 1 to 10,000.
            progress: Called with the completed fraction. An exception from it cancels the replay.

        Returns:
            The spend and the verdict of each seed.

        Raises:
            InputError: ``seed_count`` is invalid, an arm's cost is unknown, or the matrix is
                unfinished and the arms share fewer than 30 items.
        """
        matrix = self.read_result_matrix()
        return Replay(replay_seeds(matrix, seed_count, progress or (lambda fraction: None)))

    def rehearse(self, **changes: Any) -> Study | Replay:
        """Replay a decision that has items, or else simulate the default policy on its outcomes.

        Args:
            **changes: Keywords of ``replay`` if there are items, and otherwise of ``run``.

        Returns:
            The replay, or a simulation that takes the outcomes so far as the true distributions.

        Raises:
            InputError: ``changes`` are invalid, or ``replay`` raises it.
        """
        if not self.get_summary().item_count:
            return run(self.to_experiment(), **changes)
        for field in changes.keys() - {"seed_count", "progress"}:
            raise InputError(
                f"{field} does not apply to a decision with items, which is replayed. To simulate "
                "it, pass to_experiment() to run().",
                field,
            )
        return self.replay(**changes)
