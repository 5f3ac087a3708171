"""Replays one run from checkpoints, so that the policy's state can be shown at any round.

Rewards are a function of the seed, so the replay is identical to the run in the results.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csb_engine.model.environment import Action
from csb_engine.model.objective import MIX
from csb_engine.policies.learner_snapshot import LearnerSnapshot
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.run_state import (
    MAX_STEPWISE_ROUNDS,
    RECORD_CHANNELS,
    RunStates,
    count_pulls,
)
from csb_engine.simulation.runner import SettingRunner
from csb_engine.utils.array_types import FloatArray, IntArray
from csb_engine.utils.errors import InputError

_UNSET_HALT_FLAG = np.zeros(1, np.int64)
_CHECKPOINT_INTERVAL_ROUNDS = 250
_MAX_LATE_FRAMES = 1200


@dataclass(frozen=True)
class ReplayFrame:
    """One round: the policy's state before it, the action, and the average reward received."""

    plan: SimulationPlan
    resolved_setting: ResolvedSetting
    round: int
    learner_snapshot: LearnerSnapshot
    action: Action
    reward: float


class RunReplay:
    """One run of one setting, with random access to its rounds.

    ``advance_to`` may run on another thread while the rounds up to ``completed_rounds`` are read.
    """

    def __init__(self, plan: SimulationPlan, setting_index: int, run_index: int = 0) -> None:
        self.plan, self.setting_index, self.run_index = plan, setting_index, run_index
        self.resolved_setting = plan.resolved_settings[setting_index]
        self.horizon = self.resolved_setting.setting.horizon
        stepwise_rounds = np.arange(1, min(self.horizon, MAX_STEPWISE_ROUNDS) + 1)
        late_rounds = plan.recorded_rounds[
            (plan.recorded_rounds > MAX_STEPWISE_ROUNDS) & (plan.recorded_rounds <= self.horizon)
        ]
        self._recorded_rounds = np.concatenate([stepwise_rounds, late_rounds])
        late_rounds = late_rounds[:: -(1 + len(late_rounds) // _MAX_LATE_FRAMES)][::-1]
        # The rounds that have a frame.
        self.frame_rounds: IntArray = np.concatenate([stepwise_rounds, late_rounds])
        self._checkpoint_rounds = (
            np.concatenate([stepwise_rounds[::_CHECKPOINT_INTERVAL_ROUNDS], late_rounds]) - 1
        )
        self._records = np.zeros((1, len(self._recorded_rounds), len(RECORD_CHANNELS)))
        self._run_states = plan.create_initial_states(1)
        self._checkpoints: list[RunStates] = []
        self._halt_flag = np.zeros(1, np.int64)
        self.completed_rounds = 0
        self.error_message = ""  # set if a user's policy raised an error

    @cached_property
    def _runner(self) -> SettingRunner:
        return SettingRunner(self.plan, self.resolved_setting)

    def halt(self) -> None:
        """Stop ``advance_to`` permanently."""
        self._halt_flag[0] = 1

    def advance_to(self, end_round: int, timeout_seconds: float = math.inf) -> None:
        """Simulate until ``end_round`` is completed, or for about ``timeout_seconds``."""
        deadline, run_states = time.perf_counter() + timeout_seconds, self._run_states
        completed_rounds = run_states.selections["completed_rounds"]
        while self.completed_rounds < min(end_round, self.horizon) and not self._halt_flag[0]:
            checkpoint_count = len(self._checkpoints)
            checkpoint_round = (
                int(self._checkpoint_rounds[checkpoint_count])
                if checkpoint_count < len(self._checkpoint_rounds)
                else self.horizon
            )
            completed_points = int(
                np.searchsorted(self._recorded_rounds, completed_rounds[0], "right")
            )
            recorded_rounds, records = (
                self._recorded_rounds[completed_points:],
                self._records[:, completed_points:],
            )
            try:
                self._runner.simulate_runs(
                    run_states,
                    self.run_index,
                    recorded_rounds,
                    checkpoint_round,
                    records,
                    self._halt_flag,
                )
            except InputError as error:
                self.error_message = str(error)
                self.halt()
                break
            if completed_rounds[0] == checkpoint_round:
                self._checkpoints.append(RunStates(*(array.copy() for array in run_states)))
                self.completed_rounds = checkpoint_round
            if checkpoint_round and time.perf_counter() > deadline:
                break

    def _find_frame_index(self, round: int) -> int:
        return max(0, int(np.searchsorted(self.frame_rounds, round, "right")) - 1)

    def offset_round(self, round: int, frame_offset: int) -> int:
        """Return the round that is ``frame_offset`` frames from ``round``, clipped to the run."""
        return int(
            self.frame_rounds[
                np.clip(self._find_frame_index(round) + frame_offset, 0, len(self.frame_rounds) - 1)
            ]
        )

    def get_action_indices(self, rounds: IntArray) -> IntArray:
        """Return the index of the action that was played in each of the completed ``rounds``."""
        indices = np.searchsorted(self._recorded_rounds, rounds)
        return np.asarray(self._records[0, indices, RECORD_CHANNELS.index("action")], np.int64)

    def find_action_change(self, round: int, direction: int = 1) -> int | None:
        """Return the nearest completed round in ``direction`` with a different action, or None."""
        current_index, end = (
            self._find_frame_index(round),
            self._find_frame_index(self.completed_rounds) + 1,
        )
        rounds = (
            self.frame_rounds[current_index:end]
            if direction > 0
            else self.frame_rounds[current_index::-1]
        )
        if not len(rounds):
            return None
        actions = self.get_action_indices(rounds)
        changes = np.flatnonzero(actions != actions[0])
        return int(rounds[changes[0]]) if len(changes) else None

    def get_frame(self, round: int) -> ReplayFrame:
        """Return the latest frame up to ``round``. At least one round must be completed."""
        round = self.offset_round(min(round, self.completed_rounds), 0)
        checkpoint = self._checkpoints[int(np.searchsorted(self._checkpoint_rounds, round)) - 1]
        run_states, runner = RunStates(*(array.copy() for array in checkpoint)), self._runner
        recorded_rounds, record = np.array([round]), np.zeros((1, 1, len(RECORD_CHANNELS)))
        runner.simulate_runs(
            run_states, self.run_index, recorded_rounds, round - 1, record, _UNSET_HALT_FLAG
        )
        previous_tallies = run_states.tallies[0].copy()
        workspace = runner.simulate_runs(
            run_states, self.run_index, recorded_rounds, round, record, _UNSET_HALT_FLAG
        )
        run_states.selections["completed_rounds"] = round - 1
        plan, selection, use_mixture = (
            self.plan,
            run_states.selections[0],
            self.resolved_setting.setting.max_arms == MIX,
        )
        learner_snapshot = LearnerSnapshot.from_state(
            self.resolved_setting.setting.policy,
            plan.arm_names,
            runner.problem,
            use_mixture,
            self.resolved_setting.environment.support,
            workspace,
            previous_tallies,
            run_states.policy_states[0],
            selection,
        )
        reward = float(record[0, 0, RECORD_CHANNELS.index("received_reward")])
        return ReplayFrame(
            plan,
            self.resolved_setting,
            round,
            learner_snapshot,
            plan.decode_action(self.setting_index, selection),
            reward,
        )

    def compute_pull_fractions(
        self, end_round: int, arm_indices: list[int], bin_count: int
    ) -> FloatArray:
        """Return the fraction of rounds with a pull, by arm and by up to ``bin_count`` bins."""
        arm_count, bin_count = len(self.plan.arm_names), min(bin_count, end_round)
        if end_round > MAX_STEPWISE_ROUNDS:
            checkpoints = self._checkpoints[
                : int(np.searchsorted(self._checkpoint_rounds, end_round))
            ]
            selections = np.concatenate([run_states.selections for run_states in checkpoints])
            tallies = np.concatenate([run_states.tallies for run_states in checkpoints])
            pull_counts = count_pulls(self._runner.problem, selections, tallies)[:, arm_indices]
            edges = np.linspace(0, self._checkpoint_rounds[len(checkpoints) - 1], bin_count + 1)
            totals = [
                np.interp(edges, self._checkpoint_rounds[: len(checkpoints)], column)
                for column in pull_counts.T
            ]
            return np.diff(totals) / np.diff(edges)
        bin_indices = np.arange(end_round) * bin_count // end_round
        actions = self._records[0, :end_round, RECORD_CHANNELS.index("action")].astype(np.intp)
        # Run-length encoding the actions is far faster than counting each round.
        starts = np.flatnonzero(np.diff(actions * bin_count + bin_indices, prepend=-1))
        members = self._runner.problem.actions.members[actions[starts]]
        counts = np.bincount(
            (members.astype(np.intp) * bin_count + bin_indices[starts, None]).ravel(),
            np.repeat(np.diff(starts, append=end_round), members.shape[1]),
            (arm_count + 1) * bin_count,
        )
        return counts.reshape(-1, bin_count)[arm_indices] / np.bincount(bin_indices)

    def get_recent_actions(self, end_round: int, max_count: int) -> tuple[FloatArray, FloatArray]:
        """Return the costs and true means after the last ``max_count`` changes of action."""
        end = int(np.searchsorted(self._recorded_rounds, end_round, "right"))
        recent_records = self._records[0, max(0, end - 5000) : end]
        costs, means = (
            recent_records[:, RECORD_CHANNELS.index("cost")],
            recent_records[:, RECORD_CHANNELS.index("expected_reward")],
        )
        changes = np.flatnonzero(np.diff(means, prepend=np.nan) != 0)[-max_count:]
        return costs[changes], means[changes]
