"""Expands an experiment's sweeps into single settings, and labels them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from csb_engine.model.arms import compute_reward_range
from csb_engine.model.axes import (
    AXES,
    INHERITED_AXES,
    MAX_ARMS_AXIS,
    SUBSIDY_AXIS,
    THRESHOLD_AXIS,
    SweepAxis,
)
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.objective import (
    MaxArms,
    Objective,
    Threshold,
    is_known_threshold,
    make_unused_subsidy_error,
)
from csb_engine.policies.policy import Policy, PolicyParameter
from csb_engine.policies.registry import POLICIES
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.validation import format_invalid_value

PolicyRegistry = Mapping[str, Policy]


@dataclass(frozen=True)
class Setting:
    """One policy with one value on each axis.

    Attributes:
        policy: The policy.
        objective: The threshold rule, subsidy, reward range and maximum number of arms.
        parameters: The value of every parameter that the policy declares, by name.
        horizon: The number of rounds in each run.
        sweep_index: The index of the sweep that the setting comes from.
    """

    policy: Policy
    objective: Objective
    parameters: Mapping[str, float] = field(hash=False)
    horizon: int
    sweep_index: int = field(compare=False)

    @property
    def max_arms(self) -> MaxArms:
        return self.objective.max_arms

    @property
    def threshold(self) -> Threshold:
        """The threshold rule. ``ResolvedSetting.threshold`` is its value."""
        return self.objective.threshold

    @property
    def subsidy(self) -> float:
        return self.objective.subsidy

    @property
    def values(self) -> dict[str, Any]:
        """The value of each policy parameter and each axis, by name."""
        return {**self.parameters, **{name: getattr(self, name) for name in AXES}}

    def format_axis(self, axis: SweepAxis) -> str:
        return axis.format_value(self.objective, self.horizon)


def get_policy(name: str, registry: PolicyRegistry = POLICIES) -> Policy:
    if name not in registry:
        raise InputError(
            f"policy must be a built-in or loaded policy, got {format_invalid_value(name)}. "
            f"{format_suggestion(name, registry)} "
            "If it is your own, load its file, and name it without “.py”.",
            "policy",
        )
    return registry[name]


def collect_parameters(policies: Iterable[Policy]) -> dict[str, PolicyParameter]:
    return {parameter.name: parameter for policy in policies for parameter in policy.parameters}


def get_unsupported_reason(policy: Policy, key: str) -> str:
    """Return why ``policy`` cannot take every value of ``key``, or "" if it can."""
    if key == "policy" or key in AXES or key in collect_parameters([policy]):
        return policy.get_unsupported_reason(key)
    return f"{policy.title} has no parameter {key}."


def _check_option_supported(policy: Policy, key: str) -> None:
    if reason := get_unsupported_reason(policy, key):
        raise InputError(f"“{policy.name}” cannot take this {key}. {reason}", key)


def check_sweep_parameters(sweep: Sweep, registry: PolicyRegistry = POLICIES) -> None:
    """Raise ``InputError`` for an unknown policy or key, or an invalid parameter value."""
    known_parameters = collect_parameters(
        [*POLICIES.values(), *(get_policy(n, registry) for n in sweep.policy)]
    )
    for name, values in sweep.parameters.items():
        if name not in known_parameters:
            suggestion_text = format_suggestion(name, [*Sweep().values, *known_parameters])
            raise InputError(f"Unknown key “{name[:60]}”. {suggestion_text}", name)
        for value in values:
            known_parameters[name].check_value(value)


@contextmanager
def locate_sweep_errors(sweep_index: int) -> Iterator[None]:
    """Prefix the message and the ``field`` of an ``InputError`` with the sweep that caused it."""
    try:
        yield
    except InputError as error:
        field = f"settings.{sweep_index}.{error.field}"
        raise InputError(f"Setting {sweep_index + 1}: {error}", field) from None


def _expand_sweep(
    experiment: Experiment, sweep_index: int, sweep: Sweep, registry: PolicyRegistry
) -> list[Setting]:
    check_sweep_parameters(sweep, registry)
    policies = [registry[name] for name in sweep.policy]
    axis_values = {name: experiment.get_axis_values(sweep, name) for name in INHERITED_AXES}
    thresholds = axis_values["threshold"]
    for name in sorted(sweep.parameters.keys() - collect_parameters(policies)):
        _check_option_supported(policies[0], name)
    if any(sweep.subsidy) and all(map(is_known_threshold, thresholds)):
        raise make_unused_subsidy_error(max(sweep.subsidy))
    arms = experiment.get_sweep_arms(sweep_index)
    reward_range = experiment.reward_range or compute_reward_range(arms)
    settings = []
    for policy, max_arms in product(policies, sweep.max_arms):
        if max_arms != 1:
            _check_option_supported(policy, "max_arms")
        if any(map(is_known_threshold, thresholds)):
            _check_option_supported(policy, "threshold")
        parameter_values = [sweep.parameters.get(p.name, (p.default,)) for p in policy.parameters]
        for values, *combination in product(product(*parameter_values), *axis_values.values()):
            parameters = dict(zip(collect_parameters([policy]), map(float, values), strict=True))
            axes = dict(zip(axis_values, combination, strict=True))
            subsidy = 0.0 if is_known_threshold(axes["threshold"]) else axes["subsidy"]
            objective = Objective(axes["threshold"], subsidy, reward_range, max_arms)
            settings.append(Setting(policy, objective, parameters, axes["horizon"], sweep_index))
    # A known threshold ignores the subsidy, so sweeping both produces duplicates.
    return list(dict.fromkeys(settings))


def expand_settings(experiment: Experiment, registry: PolicyRegistry = POLICIES) -> list[Setting]:
    """Return every setting, in the order of the sweeps. Some arm must be included."""
    setting_count = sum(map(len, experiment.sweeps))
    if setting_count == 0:
        raise InputError("settings is empty. Add at least one setting.", "settings")
    if setting_count > limits.MAX_SETTINGS:
        raise InputError(
            f"The number of settings must be at most {limits.MAX_SETTINGS}, got {setting_count:,}. "
            "Remove some values or settings.",
            "settings",
        )
    settings = []
    for sweep_index, sweep in enumerate(experiment.sweeps):
        with locate_sweep_errors(sweep_index):
            settings += _expand_sweep(experiment, sweep_index, sweep, registry)
    thresholds = [experiment.threshold, *(setting.threshold for setting in settings)]
    if experiment.subsidy and all(map(is_known_threshold, thresholds)):
        raise make_unused_subsidy_error(experiment.subsidy)
    return settings


def build_setting_labels(experiment: Experiment, settings: list[Setting]) -> list[str]:
    """Return distinct labels: the policy, and each value that varies or is not the default."""
    varying_axes = [
        axis
        for name, axis in INHERITED_AXES.items()
        if len({getattr(setting, name) for setting in settings}) > 1
    ]
    shows_arms = any(setting.max_arms != 1 for setting in settings)
    # The threshold's text includes the subsidy.
    other_axes = [axis for axis in varying_axes if axis not in (THRESHOLD_AXIS, SUBSIDY_AXIS)]
    shows_threshold = other_axes != varying_axes
    non_default_names = {
        parameter.name
        for setting in settings
        for parameter in setting.policy.parameters
        if setting.parameters[parameter.name] != parameter.default
    }
    labels, occurrence_counts = [], Counter[str]()
    for setting in settings:
        parts = [setting.policy.title]
        if shows_arms and not get_unsupported_reason(setting.policy, "max_arms"):
            parts.append(setting.format_axis(MAX_ARMS_AXIS))
        values = setting.parameters
        parts += [
            f"{name} = {format_exact(values[name])}" for name in values if name in non_default_names
        ]
        if shows_threshold and experiment.sweeps[setting.sweep_index].overrides_threshold:
            parts.append(setting.format_axis(THRESHOLD_AXIS))
        parts += map(setting.format_axis, other_axes)
        label = ", ".join(parts)
        occurrence_counts[label] += 1
        labels.append(
            label if occurrence_counts[label] == 1 else f"{label} ({occurrence_counts[label]})"
        )
    return labels
