"""Advances all runs together on a thread pool, one slice of rounds at a time."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from csb_engine.model.objective import MIX
from csb_engine.policies.kernels.compilation import LazyKernel
from csb_engine.policies.kernels.kernel_types import Workspace, create_workspace
from csb_engine.simulation.kernel import get_simulation_kernel
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.quantities import QUANTITIES
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.run_state import RECORD_CHANNELS, RunStates
from csb_engine.simulation.run_statistics import compute_run_statistics, compute_skewness
from csb_engine.utils.array_types import FloatArray, IntArray, RecordArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback
from csb_engine.utils.validation import make_constraint_error

_MIN_SLICE_BUFFER_BYTES = 48 * 2**20
_STATISTICS_BLOCK_VALUES = 120_000  # statistics are computed in blocks that fit the CPU cache
_MIN_ROUNDS_PER_TASK = 200_000  # with fewer, the overhead of calling the kernel dominates
_MAX_SLICE_GROWTH = 32  # the maximum ratio of a slice's length to the previous one's
_FIRST_SLICE_TOTAL_ROUNDS = 3200  # summed over a setting's runs, so more runs do not delay it
_MAX_THREADS = 1024


def get_setting_kernel(resolved_setting: ResolvedSetting) -> LazyKernel:
    policy = resolved_setting.setting.policy
    return get_simulation_kernel(
        policy.kernel_policy or policy, resolved_setting.setting.max_arms == MIX
    )


class SettingRunner:
    """The kernel of one setting, bound to its inputs."""

    def __init__(self, plan: SimulationPlan, resolved_setting: ResolvedSetting) -> None:
        self.problem, self._environment, self._kernel = (
            plan.build_problem(resolved_setting),
            plan.build_environment_arrays(resolved_setting),
            get_setting_kernel(resolved_setting),
        )

    def simulate_runs(
        self,
        run_states: RunStates,
        first_run_index: int,
        recorded_rounds: IntArray,
        end_round: int,
        records: FloatArray,
        halt_flag: IntArray,
    ) -> Workspace:
        """Advance ``run_states`` in place, and return the workspace of the last selection."""
        workspace = create_workspace(self.problem.config.arm_count)
        keys = np.zeros_like(workspace.random_keys)
        self._kernel(
            self.problem,
            self._environment,
            workspace,
            keys,
            run_states,
            first_run_index,
            recorded_rounds,
            end_round,
            records,
            halt_flag,
        )
        return workspace


def _copy_records(records: RecordArray) -> RecordArray:
    """Copy ``records`` as bytes: NumPy copies records field by field, holding the GIL."""
    return records.view(np.uint8).copy().view(records.dtype)


@dataclass
class _SimulationSlice:
    """Rounds in progress, on a copy of the state, so that results never contain a partial slice."""

    recorded_rounds: IntArray
    run_states: RunStates
    records: FloatArray
    elapsed_seconds: float = 0.0


class Simulation:
    """Resumes ``results``. Use it as a context manager from one thread; ``halt`` is thread-safe."""

    def __init__(
        self,
        results: SimulationResults,
        thread_count: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        if thread_count is not None and not 1 <= thread_count <= _MAX_THREADS:
            constraint = f"an integer from 1 to {_MAX_THREADS:,}"
            raise make_constraint_error("threads", constraint, thread_count)
        if not (results.is_complete or results.is_resumable):
            raise InputError(
                "These runs cannot be resumed, because an earlier version began them under other "
                "rules. Run them afresh.",
                "results",
            )
        self.results, self._progress_callback = results, progress
        plan = results.plan
        self._runners = [
            SettingRunner(plan, resolved_setting) for resolved_setting in plan.resolved_settings
        ]
        self._horizons = np.array(
            [[resolved_setting.setting.horizon] for resolved_setting in plan.resolved_settings]
        )
        self._curves = np.empty((*results.curves.shape[:-1], len(plan.recorded_rounds)))
        self._curves[..., : results.point_count] = results.curves
        self._skewness = np.empty((*results.skewness.shape[:-1], len(plan.recorded_rounds)))
        self._skewness[..., : results.point_count] = results.skewness
        self._thread_count = thread_count or os.cpu_count() or 1
        self._pool = ThreadPoolExecutor(self._thread_count, "csb-simulation")
        self._halt_flag = np.zeros(1, np.int64)
        self._slice: _SimulationSlice | None = None
        self._buffer = np.empty(0)
        # The number of rounds in the next slice.
        self._slice_rounds = min(
            _MAX_SLICE_GROWTH, max(1, _FIRST_SLICE_TOTAL_ROUNDS // plan.experiment.runs)
        )
        self._min_slice_seconds = math.inf  # the shortest duration of any slice so far
        # Each slice copies and reads the whole state, so its records may be as large as that.
        self._slice_bytes = max(_MIN_SLICE_BUFFER_BYTES, results.tallies.nbytes)
        self._block_size = max(
            1, _STATISTICS_BLOCK_VALUES // (plan.experiment.runs * len(QUANTITIES))
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.halt()
        self._pool.shutdown(cancel_futures=True)

    def halt(self) -> None:
        """Make ``advance`` return immediately, until ``resume``. No work is lost."""
        self._halt_flag[0] = 1

    def resume(self) -> None:
        self._halt_flag[0] = 0

    @property
    def progress(self) -> float:
        """The fraction of all rounds that is completed, including those of an unfinished slice."""
        current_slice = self._slice
        rounds = (current_slice or self.results).run_states.selections["completed_rounds"]
        return float(rounds[:, :: 1 + rounds.shape[1] // 200].mean() / self._horizons.mean())

    def advance(
        self, end_round: int | None = None, target_seconds: float = 0.25
    ) -> SimulationResults:
        """Simulate one slice of about ``target_seconds``, and return the latest results.

        The slice ends no later than the first recorded round at or after ``end_round``.
        """
        completed_points, rounds = self.results.point_count, self.results.plan.recorded_rounds
        if self._slice is None:
            last_round = min(
                self.results.completed_rounds + self._slice_rounds,
                rounds[-1] if end_round is None else end_round,
                rounds[-1],
            )
            max_points = self._slice_bytes // (
                self.results.run_totals.size * len(RECORD_CHANNELS) * 8
            )
            point_count = min(
                int(np.searchsorted(rounds, last_round)) + 1 - completed_points, max(1, max_points)
            )
            if point_count <= 0:
                return self.results
            self._slice = self._create_slice(point_count)
        current_slice, start_time = self._slice, time.perf_counter()
        setting_count, run_count = current_slice.run_states.run_totals.shape
        rounds_per_run = int(current_slice.recorded_rounds[-1]) - self.results.completed_rounds
        min_runs_per_task = max(1, _MIN_ROUNDS_PER_TASK // rounds_per_run)
        self._run_in_parallel(
            partial(self._simulate_runs, current_slice), setting_count, run_count, min_runs_per_task
        )
        current_slice.elapsed_seconds += time.perf_counter() - start_time
        if (
            current_slice.run_states.selections["completed_rounds"]
            < np.minimum(current_slice.recorded_rounds[-1], self._horizons)
        ).any():
            return self.results
        point_count = len(current_slice.recorded_rounds)
        self._run_in_parallel(
            partial(self._compute_statistics, current_slice),
            setting_count,
            point_count,
            self._block_size,
        )
        # Every slice has a fixed overhead, so a target below it only adds slices.
        self._min_slice_seconds = min(self._min_slice_seconds, current_slice.elapsed_seconds)
        target_seconds = max(target_seconds, 2 * self._min_slice_seconds)
        self._slice_rounds = max(
            1,
            int(
                rounds_per_run
                * min(target_seconds / max(current_slice.elapsed_seconds, 1e-6), _MAX_SLICE_GROWTH)
            ),
        )
        curves, skewness = (
            self._curves[..., : completed_points + point_count],
            self._skewness[..., : completed_points + point_count],
        )
        self.results = SimulationResults(
            self.results.plan, curves, current_slice.run_states, skewness
        )
        for setting_index in np.flatnonzero(self._horizons < current_slice.recorded_rounds[-1]):
            setting_point_count = self.results.count_setting_points(int(setting_index))
            for array in (curves, skewness):
                array[setting_index, ..., max(setting_point_count, completed_points) :] = array[
                    setting_index, ..., setting_point_count - 1 : setting_point_count
                ]
        self._slice = None
        self._report_progress()
        return self.results

    def _create_slice(self, point_count: int) -> _SimulationSlice:
        results = self.results
        shape = (*results.run_totals.shape, point_count, len(RECORD_CHANNELS))
        size = int(np.prod(shape))
        if size > len(self._buffer):
            # Reused, because page faults on new memory cost as much as filling it.
            self._buffer = np.empty(max(size, _MIN_SLICE_BUFFER_BYTES // 8))
        recorded_rounds = results.plan.recorded_rounds[
            results.point_count : results.point_count + point_count
        ]
        records = self._buffer[:size].reshape(shape)
        return _SimulationSlice(
            recorded_rounds, RunStates(*map(_copy_records, results.run_states)), records
        )

    def _run_in_parallel(
        self,
        task: Callable[[int, int, int], None],
        setting_count: int,
        item_count: int,
        min_chunk_size: int,
    ) -> None:
        """Call ``task(setting, start, end)`` over ``item_count`` items for each setting.

        Chunks shrink towards ``min_chunk_size``, so the threads finish together after few calls.
        """
        boundaries, chunk_divisor = (
            [0],
            1 if self._thread_count == 1 else 1 + -(-self._thread_count // setting_count),
        )
        while boundaries[-1] < item_count:
            boundaries.append(
                min(
                    item_count,
                    boundaries[-1]
                    + max(min_chunk_size, (item_count - boundaries[-1]) // chunk_divisor),
                )
            )
        chunks = list(pairwise(boundaries))
        queue = iter(
            [(setting_index, *chunk) for chunk in chunks for setting_index in range(setting_count)]
        )

        def process_queue() -> None:
            for task_arguments in queue:
                task(*task_arguments)

        try:
            futures = [self._pool.submit(process_queue) for _ in range(self._thread_count)]
        except RuntimeError as error:
            raise InputError(
                f"{self._thread_count:,} threads cannot be started. Lower threads.", "threads"
            ) from error
        for future in futures:
            # The timeout also lets KeyboardInterrupt be raised on every platform.
            while not wait([future], timeout=0.1).done:
                self._report_progress()
            future.result()

    def _report_progress(self) -> None:
        if self._progress_callback:
            self._progress_callback(self.progress)

    def _simulate_runs(
        self, current_slice: _SimulationSlice, setting_index: int, start: int, end: int
    ) -> None:
        self._runners[setting_index].simulate_runs(
            RunStates(*(array[setting_index, start:end] for array in current_slice.run_states)),
            start,
            current_slice.recorded_rounds,
            int(self._horizons[setting_index, 0]),
            current_slice.records[setting_index, start:end],
            self._halt_flag,
        )

    def _compute_statistics(
        self, current_slice: _SimulationSlice, setting_index: int, start: int, end: int
    ) -> None:
        completed_points, block_size = self.results.point_count, self._block_size
        end = min(
            end,
            int(
                np.searchsorted(
                    current_slice.recorded_rounds, self._horizons[setting_index, 0], "right"
                )
            ),
        )
        for block_start in range(start, end, block_size):
            block_end = min(block_start + block_size, end)
            values = current_slice.records[
                setting_index, :, block_start:block_end, : len(QUANTITIES)
            ]
            values = np.ascontiguousarray(values.transpose(2, 1, 0))  # quantity × point × run
            statistics, point_slice = (
                compute_run_statistics(values),
                slice(completed_points + block_start, completed_points + block_end),
            )
            self._curves[setting_index, :, :, point_slice] = statistics.transpose(1, 0, 2)
            self._skewness[setting_index, :, point_slice] = compute_skewness(
                values, *statistics[:2]
            )


def run_to_completion(
    results: SimulationResults,
    thread_count: int | None = None,
    progress: ProgressCallback | None = None,
) -> SimulationResults:
    """Simulate the remaining rounds of ``results``, and return the complete results."""
    with Simulation(results, thread_count, progress) as simulation:
        while not simulation.results.is_complete:
            simulation.advance()
        return simulation.results


def are_kernels_compiled(plan: SimulationPlan) -> bool:
    return all(
        get_setting_kernel(resolved_setting).is_compiled
        for resolved_setting in plan.resolved_settings
    )


def compile_kernels(plan: SimulationPlan) -> None:
    """Compile the kernels that ``plan`` needs, or load them from the cache, on zero runs."""
    recorded_rounds, records = np.zeros(0, np.int64), np.zeros((0, 0, len(RECORD_CHANNELS)))
    for resolved_setting in plan.resolved_settings:
        if not get_setting_kernel(resolved_setting).is_compiled:
            SettingRunner(plan, resolved_setting).simulate_runs(
                plan.create_initial_states(0), 0, recorded_rounds, 0, records, np.zeros(1, np.int64)
            )
