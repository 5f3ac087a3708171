"""Edit operations on an experiment that also update the parameters that depend on the change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from csb_engine.editing.arm_edits import inherit_costs
from csb_engine.model.arms import Arm, compute_reward_range
from csb_engine.model.axes import AXES
from csb_engine.model.experiment import DEFAULT_POLICY, Experiment, Sweep
from csb_engine.model.objective import (
    AVERAGE,
    BEST,
    Objective,
    ReferenceArm,
    Threshold,
    is_known_threshold,
)
from csb_engine.model.preset_catalogue import PRESETS, read_preset_title
from csb_engine.policies.builtin import ucb
from csb_engine.policies.registry import POLICIES
from csb_engine.simulation.settings import (
    collect_parameters,
    get_unsupported_reason,
)
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count, format_number
from csb_engine.utils.validation import is_number

# Reward ranges whose ends differ by less than this fraction of the span count as the same scale,
# as 1 to 5 and 0.5 to 5 do.
_SCALE_TOLERANCE = 0.15
# UCB's bound is valid for rewards that span about 1, and the paper uses it for 5 stars.
_UCB_REWARD_SPAN_RANGE = 0.5, 5
_IMPORTED_TITLE_PREFIX = "Arms from "


def with_sweep(experiment: Experiment, sweep_index: int, sweep: Sweep) -> Experiment:
    sweeps = experiment.sweeps
    return replace(experiment, sweeps=(*sweeps[:sweep_index], sweep, *sweeps[sweep_index + 1 :]))


def with_policy(experiment: Experiment, sweep_index: int, name: str) -> Experiment:
    """Set one sweep's policy to ``name``, and reset the values that it does not support."""
    policy, sweep = POLICIES[name], experiment.sweeps[sweep_index]
    if sweep.threshold == (BEST,) and any(
        get_unsupported_reason(POLICIES[previous_name], "threshold")
        for previous_name in sweep.policy
        if previous_name in POLICIES
    ):
        # Only the previous policy required the threshold "best".
        sweep = replace(sweep, threshold=())
    has_known_threshold = any(
        map(is_known_threshold, experiment.get_axis_values(sweep, "threshold"))
    )
    sweep = replace(
        sweep.without_parameters(*sweep.parameters.keys() - collect_parameters([policy])),
        policy=(name,),
        max_arms=(1,) if get_unsupported_reason(policy, "max_arms") else sweep.max_arms,
        threshold=(BEST,)
        if has_known_threshold and get_unsupported_reason(policy, "threshold")
        else sweep.threshold,
    )
    return without_unused_subsidies(with_sweep(experiment, sweep_index, sweep))


def with_policy_included(experiment: Experiment, name: str) -> Experiment:
    """Add a sweep of the policy ``name`` if there is none, with the axis values that all share."""
    sweeps = experiment.sweeps
    if any(name in sweep.policy for sweep in sweeps):
        return experiment
    shared_values: dict[str, Any] = {}
    for key in AXES:
        values = {getattr(sweep, key) for sweep in sweeps}
        if len(values) == 1:
            (shared_values[key],) = values
    if len(shared_values.get("max_arms", ())) > 1:
        del shared_values["max_arms"]
    new_sweep = Sweep((name,), **shared_values)
    return without_unused_subsidies(replace(experiment, sweeps=(*sweeps, new_sweep)))


def with_horizons(experiment: Experiment, horizons: tuple[int, ...]) -> Experiment:
    """Set the experiment's horizon or, if there are several ``horizons``, sweep them everywhere."""
    if not horizons:
        raise InputError("horizon is empty. Enter a number.", "horizon")
    swept_horizons = horizons if len(horizons) > 1 else ()
    sweeps = tuple(replace(sweep, horizon=swept_horizons) for sweep in experiment.sweeps)
    return replace(experiment, sweeps=sweeps, horizon=max(horizons))


def without_unused_subsidies(experiment: Experiment) -> Experiment:
    """Clear each subsidy that applies to no learned threshold."""

    def ignores_subsidy(sweep: Sweep) -> bool:
        return all(map(is_known_threshold, experiment.get_axis_values(sweep, "threshold")))

    sweeps = tuple(replace(s, subsidy=()) if ignores_subsidy(s) else s for s in experiment.sweeps)
    is_subsidy_unused = is_known_threshold(experiment.threshold) and all(
        map(ignores_subsidy, sweeps)
    )
    return replace(
        experiment, sweeps=sweeps, subsidy=0.0 if is_subsidy_unused else experiment.subsidy
    )


def _map_thresholds(
    experiment: Experiment, transform: Callable[[Threshold], Threshold]
) -> Experiment:
    sweeps = tuple(
        replace(sweep, threshold=tuple(dict.fromkeys(map(transform, sweep.threshold))))
        for sweep in experiment.sweeps
    )
    return replace(experiment, threshold=transform(experiment.threshold), sweeps=sweeps)


def with_fixed_threshold(experiment: Experiment, value: float) -> Experiment:
    """Give every setting the threshold ``value``, or the best mean if that is lower."""
    value = min(value, max((arm.mean for arm in experiment.included_arms), default=value))
    return without_unused_subsidies(_map_thresholds(experiment, lambda _: value))


def with_edited_arms(experiment: Experiment, arms: tuple[Arm, ...]) -> Experiment:
    """Replace the arms with edited ``arms``, and update thresholds whose arm was renamed."""
    renamed_references: dict[Threshold, Threshold] = {}
    if len(arms) == len(experiment.arms):
        pairs = zip(experiment.arms, arms, strict=True)
        renamed_references = {
            ReferenceArm(a.name): ReferenceArm(b.name) for a, b in pairs if a.name != b.name
        }
    return _map_thresholds(
        replace(experiment, arms=arms),
        lambda threshold_rule: renamed_references.get(threshold_rule, threshold_rule),
    )


def with_imported_arms(
    experiment: Experiment,
    arms: tuple[Arm, ...],
    source_name: str,
    reward_range: tuple[float, float] | None = None,
) -> tuple[Experiment, list[str]]:
    """Replace the arms with imported ``arms``, and return notes on what else had to change."""
    match, notes = inherit_costs(arms, experiment.arms), []
    if match.matched_names:
        notes.append(f"Kept the cost of {format_count(len(match.matched_names), 'arm')} by name.")
    if match.unmatched_names:
        notes.append(f"Fill in the cost of {format_count(len(match.unmatched_names), 'arm')}.")
    new_range = reward_range or compute_reward_range(arms)
    old_range = experiment.reward_range or compute_reward_range(experiment.arms or arms)
    is_rescaled = max(
        abs(new_range[0] - old_range[0]), abs(new_range[1] - old_range[1])
    ) > _SCALE_TOLERANCE * (old_range[1] - old_range[0])
    means, references = [arm.mean for arm in arms], {ReferenceArm(arm.name) for arm in arms}

    def adapt_threshold(threshold_rule: Threshold) -> Threshold:
        if isinstance(threshold_rule, ReferenceArm):
            return threshold_rule if threshold_rule in references else BEST
        if is_number(threshold_rule) and (
            is_rescaled or not min(means) <= float(threshold_rule) <= max(means)
        ):
            return AVERAGE
        return threshold_rule

    title = experiment.title
    if (
        not title
        or title.startswith(_IMPORTED_TITLE_PREFIX)
        or title in map(read_preset_title, PRESETS)
    ):
        title = _IMPORTED_TITLE_PREFIX + source_name  # a title that the user wrote is kept
    imported_experiment = replace(
        experiment, arms=match.arms, title=title, reward_range=reward_range
    )
    revised_experiment = _map_thresholds(imported_experiment, adapt_threshold)
    if is_rescaled:
        notes.append(
            f"Rewards now run from {format_number(new_range[0])} to {format_number(new_range[1])}."
        )
    if revised_experiment != imported_experiment:
        threshold_text = Objective(
            AVERAGE if is_known_threshold(revised_experiment.threshold) else BEST
        ).format_threshold()
        notes.append(f"The threshold did not fit these arms, and is now {threshold_text}.")
    is_unsuitable_for_ucb = (
        not _UCB_REWARD_SPAN_RANGE[0] <= new_range[1] - new_range[0] <= _UCB_REWARD_SPAN_RANGE[1]
    )
    if (
        is_rescaled
        and is_unsuitable_for_ucb
        and any(ucb.POLICY.name in sweep.policy for sweep in revised_experiment.sweeps)
    ):
        policy_replacements = {ucb.POLICY.name: DEFAULT_POLICY}
        sweeps = tuple(
            replace(
                sweep,
                policy=tuple(dict.fromkeys(policy_replacements.get(p, p) for p in sweep.policy)),
            )
            for sweep in revised_experiment.sweeps
        )
        revised_experiment = replace(revised_experiment, sweeps=tuple(dict.fromkeys(sweeps)))
        notes.append(
            "UCB suits only star ratings and rewards from 0 to 1, so the policy is now Adaptive."
        )
    return revised_experiment, notes
