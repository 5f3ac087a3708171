"""Short descriptions of the differences between two experiments."""

from __future__ import annotations

from collections.abc import Mapping

from csb_engine.model.axes import INHERITED_AXES
from csb_engine.model.experiment import Experiment
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.utils.formatting import format_count, format_number


def describe_changes(before: Experiment, after: Experiment) -> list[str]:
    """Return a short phrase for each difference between ``before`` and ``after``."""
    previous_arms, descriptions = {arm.name: arm for arm in before.arms}, []
    if previous_arms.keys() != {arm.name for arm in after.arms}:
        descriptions.append("other arms")
    else:
        for arm in after.arms:
            if arm.cost != previous_arms[arm.name].cost and arm.cost is not None:
                descriptions.append(f"{arm.name} costs {format_number(arm.cost)}")
            if arm.histogram != previous_arms[arm.name].histogram:
                descriptions.append(f"{arm.name}’s mean {format_number(arm.mean)}")
            if arm.included != previous_arms[arm.name].included:
                descriptions.append(f"{'with' if arm.included else 'without'} {arm.name}")
    field_descriptions = {
        **{
            name: axis.format_value(after.objective, after.horizon)
            for name, axis in INHERITED_AXES.items()
        },
        "runs": format_count(after.runs, "run"),
        "seed": f"seed {after.seed}",
        "sweeps": "other settings",
        "reward_range": "other reward range",
        "optimal_cost": f"{after.optimal_cost} optimal cost",
        "points": format_count(after.points, "point"),
    }
    return descriptions + [
        text
        for key, text in field_descriptions.items()
        if getattr(before, key) != getattr(after, key)
    ]


def describe_changes_since(
    plan: SimulationPlan, experiment: Experiment, source_hashes: Mapping[str, str] | None = None
) -> list[str]:
    """Return the policies whose source changed since ``plan``, then ``describe_changes``."""
    policy_changes = [f"{name} edited" for name in plan.find_modified_policies(source_hashes)]
    return policy_changes + describe_changes(plan.experiment, experiment)
