"""Estimates an experiment's memory and planning time before anything is allocated."""

from __future__ import annotations

from csb_engine.model.actions import check_action_count, count_actions, get_max_action_size
from csb_engine.model.experiment import Experiment
from csb_engine.policies.kernels.kernel_types import SELECTION_DTYPE, TALLY_DTYPE
from csb_engine.simulation.quantities import QUANTITIES
from csb_engine.simulation.run_state import RECORD_CHANNELS, RUN_TOTALS_DTYPE
from csb_engine.simulation.run_statistics import STATISTICS
from csb_engine.simulation.settings import Setting, locate_sweep_errors
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError
from csb_engine.utils.validation import make_constraint_error

_MAX_QUICK_PLAN_ACTIONS = 200_000  # summed over the settings


def estimate_memory(
    experiment: Experiment, settings: list[Setting], environment_count: int = 1
) -> dict[str, int]:
    """Return the bytes that a simulation needs, by the parameter that they grow with."""
    arm_count = len(experiment.included_arms)
    point_count = min(experiment.points, experiment.horizons[-1])
    action_sizes = {get_max_action_size(arm_count, setting.max_arms) for setting in settings}
    table_bytes = sum(count_actions(arm_count, size) * (20 * size + 64) for size in action_sizes)
    slot_count = max(len(setting.policy.state_limits) for setting in settings)
    arm_bytes = TALLY_DTYPE.itemsize + 4 * slot_count
    state_bytes = RUN_TOTALS_DTYPE.itemsize + SELECTION_DTYPE.itemsize + arm_count * arm_bytes
    # There are three copies of the state: the current slice, the last one, and the displayed one.
    run_bytes = 3 * state_bytes + 8 * len(RECORD_CHANNELS)
    point_bytes = 8 * len(QUANTITIES) * (len(STATISTICS) + 1)  # the statistics and the skewness
    return {
        "runs": len(settings) * experiment.runs * run_bytes,
        "points": len(settings) * point_count * point_bytes,
        "max_arms": environment_count * table_bytes,
    }


def check_size(experiment: Experiment, settings: list[Setting], environment_count: int) -> None:
    """Raise ``InputError`` if the points, the actions or the memory would exceed their limits."""
    if min(experiment.points, experiment.horizons[-1]) > limits.MAX_POINTS:
        raise make_constraint_error("points", f"at most {limits.MAX_POINTS:,}", experiment.points)
    arm_count = len(experiment.included_arms)
    for setting in settings:
        with locate_sweep_errors(setting.sweep_index):
            check_action_count(arm_count, setting.max_arms, limits.MAX_ACTIONS)
    required_bytes = estimate_memory(experiment, settings, environment_count)
    if (total_bytes := sum(required_bytes.values())) > limits.MAX_MEMORY_BYTES:
        largest_field = max(required_bytes, key=required_bytes.__getitem__)
        raise InputError(
            f"The experiment needs about {total_bytes / 2**30:,.1f} GiB of memory, and the limit "
            f"is {limits.MAX_MEMORY_BYTES // 2**30} GiB. "
            f"Lower {largest_field} or the number of settings.",
            "settings" if largest_field == "max_arms" else largest_field,
        )


def is_quick_to_plan(experiment: Experiment) -> bool:
    """Return whether building the ``SimulationPlan`` takes at most a few milliseconds."""
    arm_count = len(experiment.arms)
    max_arms_values = {max_arms for sweep in experiment.sweeps for max_arms in sweep.max_arms}
    action_count = max((count_actions(arm_count, m) for m in max_arms_values), default=arm_count)
    return action_count * sum(map(len, experiment.sweeps)) <= _MAX_QUICK_PLAN_ACTIONS
