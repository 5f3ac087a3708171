"""A copy of a learner's state at one selection, for explanations and charts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from csb_engine.model.actions import COST_TOLERANCE, ActionTable
from csb_engine.model.reward_sampling import RewardSupport
from csb_engine.policies.kernels.kernel_types import (
    BanditProblem,
    PolicyConfig,
    PolicyState,
    Workspace,
)
from csb_engine.policies.policy import Policy
from csb_engine.utils.array_types import FloatArray, IntArray, RecordArray


@dataclass(frozen=True)
class LearnerSnapshot:
    """A selection and the state that produced it. Per-arm arrays are sorted by arm name."""

    policy: Policy
    arm_names: tuple[str, ...]
    config: PolicyConfig
    actions: ActionTable
    use_mixture: bool
    selection: np.void  # of SELECTION_DTYPE
    state: PolicyState
    pull_counts: IntArray
    estimates: FloatArray  # NaN for an arm that has not been pulled
    squared_deviation_sums: FloatArray
    scores: FloatArray  # NaN during initial exploration
    threshold: float  # the policy's current value; NaN if it has none yet

    @classmethod
    def from_state(
        cls,
        policy: Policy,
        arm_names: tuple[str, ...],
        problem: BanditProblem,
        use_mixture: bool,
        support: RewardSupport,
        workspace: Workspace,
        tallies: RecordArray,
        state: PolicyState,
        selection: np.void,
    ) -> LearnerSnapshot:
        """Copy the arguments of ``select_action``, as they are just after it has returned."""
        config, pull_counts = problem.config, tallies["pull_count"].copy()
        is_initial_exploration = selection["completed_rounds"] < config.initial_exploration_rounds
        mean_offsets = tallies["reward_sum"] / np.where(pull_counts > 0, pull_counts, np.nan)
        return cls(
            policy,
            arm_names,
            config,
            problem.actions,
            use_mixture,
            selection.copy(),
            state.copy(),
            pull_counts,
            estimates=support.min_rewards + mean_offsets,
            squared_deviation_sums=np.maximum(
                0, tallies["sum_of_squares"] - tallies["reward_sum"] * mean_offsets
            ),
            scores=np.full(config.arm_count, np.nan)
            if is_initial_exploration
            else workspace.scores[: config.arm_count].copy(),
            threshold=config.threshold if is_initial_exploration else float(workspace.threshold[0]),
        )

    @property
    def arms_by_cost(self) -> list[int]:
        return [int(arm) for arm in self.actions.arms_by_cost]

    @property
    def pulled_arms(self) -> list[int]:
        """The indices of the arms that the round pulls."""
        members = self.actions.members[self.selection["action_index"]]
        return [int(arm) for arm in members if arm < self.config.arm_count]

    @property
    def action_arms(self) -> list[int]:
        """The indices of the action's arms. In a mixture, the arm with more weight is first."""
        mixture_weight = self.selection["mixture_weight"]
        pair = [int(self.selection[field]) for field in ("low_cost_arm", "high_cost_arm")]
        if mixture_weight == 0:
            return self.pulled_arms
        return pair[::-1] if mixture_weight > 0.5 else pair

    @property
    def is_initial_exploration(self) -> bool:
        """Whether the round is one of the policy's initial round-robin pulls."""
        return bool(self.selection["completed_rounds"] < self.config.initial_exploration_rounds)

    @property
    def action_score(self) -> float:
        """The unweighted mean score of ``action_arms``."""
        return float(self.scores[self.action_arms].mean())

    @property
    def is_score_below_threshold(self) -> bool:
        """Whether ``action_score`` is below ``threshold`` by more than the tolerance."""
        return self.action_score < self.threshold - self.config.tolerance

    @property
    def cheaper_action_count(self) -> int:
        """The number of equal-weight actions that cost less than the pulled one."""
        costs = self.actions.costs
        return int(
            np.count_nonzero(costs < costs[self.selection["action_index"]] * (1 - COST_TOLERANCE))
        )
