"""The results of a simulation so far, with the plan that produced them."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from csb_engine.model.environment import Action
from csb_engine.model.experiment import Experiment
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import QUANTITIES, RecordedQuantity
from csb_engine.simulation.run_state import RunStates
from csb_engine.simulation.run_statistics import STATISTICS
from csb_engine.utils.array_types import FloatArray, IntArray, RecordArray


@dataclass(frozen=True, eq=False)
class SimulationResults:
    """An immutable snapshot, in which every run is at the same recorded round or at its horizon."""

    plan: SimulationPlan
    curves: FloatArray  # setting × quantity × statistic × recorded round
    run_states: RunStates  # setting × run
    skewness: FloatArray  # across runs: setting × quantity × recorded round
    # False if the runs were simulated under other rules than the kernels now implement.
    is_resumable: bool = True

    @classmethod
    def from_plan(cls, plan: SimulationPlan) -> SimulationResults:
        """Return the results before the first round."""
        curves = np.empty((len(plan.resolved_settings), len(QUANTITIES), len(STATISTICS), 0))
        return cls(
            plan,
            curves,
            plan.create_initial_states(len(plan.resolved_settings), plan.experiment.runs),
            np.empty((*curves.shape[:2], 0)),
        )

    @property
    def run_totals(self) -> RecordArray:
        """The regrets and total cost, by setting and run."""
        return self.run_states.run_totals

    @property
    def tallies(self) -> RecordArray:
        return self.run_states.tallies

    @property
    def experiment(self) -> Experiment:
        return self.plan.experiment

    @property
    def point_count(self) -> int:
        return int(self.curves.shape[-1])

    def count_setting_points(self, setting_index: int) -> int:
        """Count the recorded rounds within a setting's horizon. Later points repeat its last."""
        return int(
            np.searchsorted(
                self.recorded_rounds,
                self.plan.resolved_settings[setting_index].setting.horizon,
                "right",
            )
        )

    @property
    def recorded_rounds(self) -> IntArray:
        return self.plan.recorded_rounds[: self.point_count]

    @property
    def completed_rounds(self) -> int:
        """The number of rounds completed by each run, unless its horizon is shorter."""
        return int(self.recorded_rounds[-1]) if self.point_count else 0

    @property
    def is_complete(self) -> bool:
        return self.completed_rounds == self.plan.max_horizon

    def matches_experiment(
        self, experiment: Experiment, source_hashes: Mapping[str, str] | None = None
    ) -> bool:
        """Return whether these are up-to-date results of ``experiment``.

        Users' policies must match ``source_hashes``, which defaults to the loaded files' hashes.
        """
        if self.plan.find_modified_policies(source_hashes):
            return False
        is_usable = self.is_complete or self.is_resumable
        return is_usable and self.experiment.canonical == experiment.canonical

    def with_title(self, title: str) -> SimulationResults:
        """Return the same results with the experiment's title set to ``title``."""
        if title == self.experiment.title:
            return self
        plan = copy(self.plan)
        plan.experiment = replace(self.experiment, title=title)
        return replace(self, plan=plan)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.curves, self.skewness, *self.run_states))

    def get_curve(
        self, setting_index: int, quantity: RecordedQuantity, statistic: str = "mean"
    ) -> FloatArray:
        return np.asarray(
            self.curves[setting_index, quantity.channel_index, STATISTICS.index(statistic)]
        )

    def compute_average_rewards(self, setting_index: int) -> FloatArray:
        """Return each run's average over all the rewards that it received."""
        tallies = self.tallies[setting_index]
        support = self.plan.resolved_settings[setting_index].environment.support
        totals = tallies["reward_sum"] + tallies["pull_count"] * support.min_rewards
        return np.asarray(totals.sum(axis=1) / tallies["pull_count"].sum(axis=1))

    def get_final_actions(self, setting_index: int) -> tuple[list[Action], IntArray]:
        """Return the distinct actions of the latest round, and each run's index into them."""
        selections = self.run_states.selections[setting_index]
        is_mixture = selections["mixture_weight"] > 0
        # A mixture is identified by its pair and weight, and not by the arm that was sampled.
        primary_indices, high_cost_arms = (
            np.where(is_mixture, selections["low_cost_arm"], selections["action_index"]),
            selections["high_cost_arm"],
        )
        rows = np.column_stack(
            [primary_indices, np.where(is_mixture, high_cost_arms, 0), selections["mixture_weight"]]
        )
        keys = rows if is_mixture.any() else primary_indices  # rows sort many times more slowly
        _, first_run_indices, action_indices = np.unique(
            keys, return_index=True, return_inverse=True, axis=0
        )
        return [
            self.plan.decode_action(setting_index, selections[run_index])
            for run_index in first_run_indices
        ], action_indices.ravel()
