"""Validates that an experiment can be run, and resolves each setting's threshold and optimum."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from csb_engine.model.actions import ActionSpace
from csb_engine.model.arms import Arm
from csb_engine.model.environment import Action, Environment
from csb_engine.model.experiment import Experiment
from csb_engine.model.objective import (
    Objective,
    ReferenceArm,
)
from csb_engine.policies.config_builder import build_policy_config
from csb_engine.policies.kernels.kernel_types import SELECTION_DTYPE, TALLY_DTYPE, BanditProblem
from csb_engine.policies.registry import POLICIES
from csb_engine.simulation.kernel import EnvironmentArrays
from csb_engine.simulation.run_state import RUN_TOTALS_DTYPE, RunStates
from csb_engine.simulation.settings import (
    PolicyRegistry,
    Setting,
    build_setting_labels,
    expand_settings,
)
from csb_engine.simulation.size_limits import check_size
from csb_engine.utils.array_types import IntArray
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import format_truncated_list
from csb_engine.utils.random_numbers import derive_seed_key


@dataclass(frozen=True)
class ResolvedSetting:
    """A setting with its ground truth.

    Attributes:
        label: Its name in tables and figures, unique within the plan.
        setting: The policy, the objective, the parameters and the horizon.
        environment: The true arms. Settings with the same arms share one instance.
        threshold: The true value of the threshold.
        optimal_action: The cheapest feasible action that the setting can play.
        reference_cost: The cost that its cost regret is measured against.
    """

    label: str
    setting: Setting
    environment: Environment
    threshold: float
    optimal_action: Action
    reference_cost: float

    @property
    def reward_range(self) -> tuple[float, float]:
        """The reward range that the policy is given."""
        return self.setting.objective.reward_range

    @property
    def action_space(self) -> ActionSpace:
        return self.environment.get_action_space(self.setting.max_arms)

    @property
    def policy_objective(self) -> Objective:
        """The objective that the policy is given: a known threshold is replaced by its value."""
        objective = self.setting.objective
        if objective.is_threshold_learned:
            return objective
        return replace(objective, threshold=self.threshold)

    def has_same_constraint(self, other: ResolvedSetting) -> bool:
        """Return whether ``other`` has the same environment and, within tolerance, threshold."""
        return (
            self.environment is other.environment
            and abs(self.threshold - other.threshold) <= self.environment.tolerance
        )


def compute_recorded_rounds(horizon: int, point_count: int) -> IntArray:
    """Return about ``point_count`` rounds: evenly spaced, but a tenth log-spaced for log axes."""
    if point_count >= horizon:
        return np.arange(1, horizon + 1)
    log_point_count = point_count // 10
    linear_rounds = (
        horizon * np.arange(1, point_count - log_point_count + 1) // (point_count - log_point_count)
    )
    log_rounds = np.geomspace(1, horizon, log_point_count, endpoint=False).round().astype(np.int64)
    return np.union1d(linear_rounds, log_rounds)


def _check_arms(experiment: Experiment, arms: Sequence[Arm]) -> None:
    if not arms:
        raise InputError("No arm is included. Include at least one arm.", "arms")
    if names_without_cost := [arm.name for arm in arms if arm.cost is None]:
        raise InputError(
            f"Fill in the cost of {format_truncated_list(names_without_cost)}.", "arms"
        )
    if experiment.reward_range:
        low, high = experiment.reward_range
        for arm in arms:
            for reward in arm.histogram.support:
                if not low <= reward <= high:
                    raise InputError(
                        f"reward_range must cover every reward, got {low:g} to {high:g}, "
                        f"but “{arm.name}” can give {reward:g}.",
                        "reward_range",
                    )


def _build_environments(experiment: Experiment) -> list[Environment]:
    """Return the environment of each sweep. Sweeps with equal arms get the same instance."""
    _check_arms(experiment, experiment.included_arms)
    environments, distinct_arms = [], list[tuple[tuple[Arm, ...], Environment]]()
    for sweep_index in range(len(experiment.sweeps)):
        arms = experiment.get_sweep_arms(sweep_index)
        # A linear search, because comparing identical arms is far faster than hashing them.
        environment = next((e for other_arms, e in distinct_arms if other_arms == arms), None)
        if environment is None:
            _check_arms(experiment, arms)
            distinct_arms.append((arms, environment := Environment(arms)))
        environments.append(environment)
    return environments


def _check_precision(setting: Setting, environment: Environment) -> None:
    """Raise ``InputError`` if rounding error exceeds 1% of the reward range."""
    objective = setting.objective
    if environment.tolerance > objective.reward_span / 100 > 0:
        raise InputError(
            f"Rewards near {objective.best_reward:g} that differ by only {objective.reward_span:g} "
            "exceed floating-point precision. Subtract the same number from all of them.",
            "arms",
        )


def _share_reference_costs(resolved_settings: list[ResolvedSetting]) -> list[ResolvedSetting]:
    """Set each reference cost to the lowest among the settings with the same constraint."""
    by_cost = sorted(resolved_settings, key=lambda other: other.reference_cost)
    return [
        replace(
            resolved_setting,
            reference_cost=next(
                filter(resolved_setting.has_same_constraint, by_cost)
            ).reference_cost,
        )
        for resolved_setting in resolved_settings
    ]


class SimulationPlan:
    """An experiment that is known to be runnable. Construction raises ``InputError`` otherwise.

    Attributes:
        experiment: The experiment.
        resolved_settings: Its settings, each with its own environment.
        environments: The distinct environments of the settings.
        arm_names: The names of the arms, which are the same in every environment.
        reward_range: The range that covers those of all settings.

    ``stored_thresholds`` has the threshold that each setting of saved results was simulated with.
    They replace the threshold rules, so that the results keep their optima and reference costs.
    """

    def __init__(
        self,
        experiment: Experiment,
        registry: PolicyRegistry = POLICIES,
        stored_thresholds: Sequence[float] | None = None,
    ) -> None:
        environments = _build_environments(experiment)
        settings = expand_settings(experiment, registry)
        self.experiment, self.environments = experiment, tuple(dict.fromkeys(environments))
        check_size(experiment, settings, len(self.environments))
        self.arm_names = environments[0].arm_names
        self.reward_range = (
            min(setting.objective.reward_range[0] for setting in settings),
            max(setting.objective.reward_range[1] for setting in settings),
        )
        if stored_thresholds is None:
            for setting in settings:
                _check_precision(setting, environments[setting.sweep_index])
        labels = build_setting_labels(experiment, settings)
        thresholds = [None] * len(settings) if stored_thresholds is None else stored_thresholds
        resolved_settings = [
            self._resolve_setting(label, setting, environments[setting.sweep_index], threshold)
            for label, setting, threshold in zip(labels, settings, thresholds, strict=True)
        ]
        if experiment.optimal_cost == "shared":
            resolved_settings = _share_reference_costs(resolved_settings)
        self.resolved_settings = tuple(resolved_settings)

    def _resolve_setting(
        self, label: str, setting: Setting, environment: Environment, stored_threshold: float | None
    ) -> ResolvedSetting:
        threshold = self._resolve_threshold(setting, environment, stored_threshold)
        action = environment.find_optimal_action(setting.max_arms, threshold)
        return ResolvedSetting(label, setting, environment, threshold, action, action.cost)

    def _resolve_threshold(
        self, setting: Setting, environment: Environment, stored_threshold: float | None
    ) -> float:
        """Return the true threshold. Raise ``InputError`` if it is undefined or infeasible."""
        has_own_threshold = self.experiment.sweeps[setting.sweep_index].threshold
        field = f"settings.{setting.sweep_index}.threshold" if has_own_threshold else "threshold"
        value = environment.resolve_threshold(setting.objective)
        if value is None:
            name = setting.threshold.name if isinstance(setting.threshold, ReferenceArm) else ""
            is_excluded = any(arm.name == name for arm in self.experiment.arms)
            remedy = "It is left out." if is_excluded else format_suggestion(name, self.arm_names)
            raise InputError(f"threshold must name an included arm, got “{name}”. {remedy}", field)
        if stored_threshold is not None:
            value = stored_threshold
        if not environment.has_feasible_arm(value):
            best_arm = environment.arms[int(environment.means.argmax())]
            raise InputError(
                f"No arm reaches the threshold {value:.10g}. The best mean is "
                f"{best_arm.mean:.7g}, that of “{best_arm.name}”.",
                field,
            )
        return value

    @cached_property
    def source_hashes(self) -> dict[str, str]:
        """The source hash of each policy that was loaded from a user's file, by name."""
        policies = (resolved_setting.setting.policy for resolved_setting in self.resolved_settings)
        return {policy.name: policy.source_hash for policy in policies if policy.source_hash}

    def find_modified_policies(self, source_hashes: Mapping[str, str] | None = None) -> list[str]:
        """Return the policies whose hash differs in ``source_hashes`` (default: those loaded)."""
        if source_hashes is None:
            source_hashes = {
                name: POLICIES[name].source_hash for name in self.source_hashes if name in POLICIES
            }
        return [
            name
            for name, source_hash in self.source_hashes.items()
            if source_hashes.get(name, source_hash) != source_hash
        ]

    @cached_property
    def max_horizon(self) -> int:
        return self.experiment.horizons[-1]

    @cached_property
    def recorded_rounds(self) -> IntArray:
        """The rounds at which statistics are recorded. Loading a session overwrites them."""
        horizons, point_count = self.experiment.horizons, self.experiment.points
        if point_count < self.max_horizon:
            point_count = max(1, point_count // len(horizons))
        return np.unique(
            np.concatenate([compute_recorded_rounds(h, point_count) for h in horizons])
        )

    def build_problem(self, resolved_setting: ResolvedSetting) -> BanditProblem:
        """Return the kernel's inputs that the setting's policy may read."""
        setting = resolved_setting.setting
        config = build_policy_config(
            setting.policy,
            self.arm_names,
            resolved_setting.policy_objective,
            setting.parameters,
            setting.horizon,
            resolved_setting.environment.tolerance,
        )
        return BanditProblem(config, resolved_setting.action_space.table)

    def build_environment_arrays(self, resolved_setting: ResolvedSetting) -> EnvironmentArrays:
        """Return the kernel's inputs that are hidden from the policy."""
        environment = resolved_setting.environment
        return EnvironmentArrays(
            environment.distributions,
            environment.support,
            environment.get_action_means(resolved_setting.setting.max_arms),
            resolved_setting.threshold,
            resolved_setting.reference_cost,
            derive_seed_key(self.experiment.seed),
        )

    def get_state_layout(
        self, *leading_shape: int
    ) -> dict[str, tuple[tuple[int, ...], np.dtype[Any]]]:
        """Return the shape and dtype of each array of a ``RunStates`` with ``leading_shape``."""
        arm_count = len(self.arm_names)
        slot_count = max(
            len(resolved_setting.setting.policy.state_limits)
            for resolved_setting in self.resolved_settings
        )
        return {
            "run_totals": (leading_shape, RUN_TOTALS_DTYPE),
            "selections": (leading_shape, SELECTION_DTYPE),
            "tallies": ((*leading_shape, arm_count), TALLY_DTYPE),
            "policy_states": ((*leading_shape, arm_count, slot_count), np.dtype("<i4")),
        }

    def create_initial_states(self, *leading_shape: int) -> RunStates:
        """Return the state of runs before their first round."""
        return RunStates(
            *(np.zeros(*layout) for layout in self.get_state_layout(*leading_shape).values())
        )

    def decode_action(self, setting_index: int, selection: np.void) -> Action:
        """Return the action of a ``SELECTION_DTYPE`` record from a run of one setting."""
        resolved_setting = self.resolved_settings[setting_index]
        if selection["mixture_weight"] > 0:
            return resolved_setting.environment.make_mixture_action(
                selection["low_cost_arm"],
                selection["high_cost_arm"],
                float(selection["mixture_weight"]),
            )
        table = resolved_setting.action_space.table
        return resolved_setting.environment.make_uniform_action(
            table.members[selection["action_index"]]
        )
