"""Runs a policy in plain Python, one round at a time, through ``select_action`` and ``update``."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from csb_engine.model.actions import ActionSpace
from csb_engine.model.arms import compute_reward_tolerance
from csb_engine.model.objective import MIX, Objective
from csb_engine.model.reward_sampling import RewardSupport
from csb_engine.policies.config_builder import build_policy_config
from csb_engine.policies.kernels import kernel_types
from csb_engine.policies.kernels.action_selector import build_action_selector, update_tally
from csb_engine.policies.kernels.kernel_types import (
    ARM_STATISTICS_DTYPE,
    SELECTION_DTYPE,
    TALLY_DTYPE,
    BanditProblem,
    UnsignedIndex,
    create_workspace,
)
from csb_engine.policies.learner_snapshot import LearnerSnapshot
from csb_engine.policies.policy import Policy
from csb_engine.utils.array_types import RecordArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.random_numbers import (
    derive_arm_key,
    derive_policy_key,
    derive_seed_key,
    derive_text_key,
)


def _create_record_objects(dtype: np.dtype[Any], count: int) -> Any:
    """Return ``count`` zeroed objects with the fields of ``dtype`` as attributes.

    Kernels access record fields as attributes, which a structured array supports only in numba.
    """
    zeros = {name: dtype[name].type(0) for name in dtype.names or ()}
    return [SimpleNamespace(**zeros) for _ in range(count)]


def _to_record_array(dtype: np.dtype[Any], objects: Any) -> RecordArray:
    return np.array([tuple(vars(record).values()) for record in objects], dtype)


@dataclass(frozen=True)
class RecommendedAction:
    """The arms to pull next, and the number of rounds for which no reward can change them."""

    arm_names: tuple[str, ...]
    stable_round_count: int


class Learner:
    """A policy with its state. It needs only the observed rewards, not the true arms.

    Given the same rewards, it selects the same actions as run ``run_index`` of a simulation with
    the same ``seed``. ``objective`` must maximise, and a known threshold must be a number. A
    ``horizon`` of None is unbounded.
    """

    def __init__(
        self,
        policy: Policy,
        costs: Mapping[str, float],
        objective: Objective,
        parameters: Mapping[str, float] | None = None,
        horizon: int | None = None,
        seed: int = 0,
        run_index: int = 0,
    ) -> None:
        self.policy, self.arm_names = policy, tuple(sorted(costs))
        self._use_mixture = objective.max_arms == MIX
        self._arm_indices = {
            name: UnsignedIndex(arm_index) for arm_index, name in enumerate(self.arm_names)
        }
        arm_count, (low, high) = len(costs), objective.reward_range
        tolerance = compute_reward_tolerance(max(-low, high), high - low)
        config = build_policy_config(
            policy, self.arm_names, objective, parameters or {}, horizon or math.inf, tolerance
        )
        self._problem = BanditProblem(config, ActionSpace(costs, objective.max_arms).table)
        self._support = RewardSupport(
            np.full(arm_count, config.min_reward), np.full(arm_count, config.reward_span)
        )
        self._workspace = workspace = create_workspace(arm_count)._replace(
            arm_statistics=_create_record_objects(ARM_STATISTICS_DTYPE, arm_count)
        )
        self._tallies = _create_record_objects(TALLY_DTYPE, arm_count)
        (self._selection,) = _create_record_objects(SELECTION_DTYPE, 1)
        self._state = np.zeros((arm_count, len(policy.state_limits)), np.int32)
        with np.errstate(over="ignore"):
            keys = [
                derive_arm_key(derive_seed_key(seed), run_index, derive_text_key(name))
                for name in self.arm_names
            ]
        workspace.random_keys[:arm_count] = [derive_policy_key(key) for key in keys]

    def _get_pulled_arm_names(self) -> tuple[str, ...]:
        members = self._problem.actions.members[self._selection.action_index]
        return tuple(
            self.arm_names[arm_index] for arm_index in members if arm_index < len(self.arm_names)
        )

    def select_action(self) -> RecommendedAction:
        """Return the action for the next round."""
        select_action = build_action_selector(self.policy, self._use_mixture)
        workspace = self._workspace
        if self._selection.completed_rounds >= self._selection.batch_end:
            workspace.scores_valid[0] = 0  # the caller may have updated any arm
        with np.errstate(all="ignore"):  # as in compiled code
            stable_round_count = select_action(
                self._problem, self._support, workspace, self._tallies, self._state, self._selection
            )
        return RecommendedAction(
            self._get_pulled_arm_names(),
            int(min(stable_round_count, kernel_types.UNBOUNDED_ROUNDS)),
        )

    def update(self, rewards: Mapping[str, float]) -> None:
        """Record one round. ``rewards`` maps the name of each pulled arm to its reward."""
        for name, reward in rewards.items():
            self._update_arm(name, 1, reward, 0.0)
        self._selection.completed_rounds += 1

    def update_from_tally(
        self, name: str, count: int, mean: float, squared_deviation_sum: float
    ) -> None:
        """Record ``count`` rounds of the arm ``name``, given their summary statistics."""
        self._update_arm(name, count, mean, squared_deviation_sum)
        self._selection.completed_rounds += count

    def _update_arm(self, name: str, count: int, mean: float, squared_deviation_sum: float) -> None:
        if name not in self._arm_indices:
            raise InputError(f"name must be one of the learner’s arms, got “{name}”.", "name")
        arm, mean_offset = self._arm_indices[name], mean - self._problem.config.min_reward
        tally = self._tallies[arm]
        sum_of_squares = (
            tally.sum_of_squares + squared_deviation_sum + count * mean_offset * mean_offset
        )
        update_tally(
            self._tallies, arm, count, tally.reward_sum + count * mean_offset, sum_of_squares
        )

    def get_snapshot(self) -> LearnerSnapshot:
        """Return the next round's selection, with the estimates and scores behind it."""
        self._workspace.scores_valid[0] = 0
        self.select_action()
        tallies = _to_record_array(TALLY_DTYPE, self._tallies)
        (selection,) = _to_record_array(SELECTION_DTYPE, [self._selection])
        return LearnerSnapshot.from_state(
            self.policy,
            self.arm_names,
            self._problem,
            self._use_mixture,
            self._support,
            self._workspace,
            tallies,
            self._state,
            selection,
        )
