"""Reading and validating the arrays of a session.

The compiled kernels check no index, so every value that they resume from is checked here.
"""

from __future__ import annotations

import zipfile
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, DTypeLike, NDArray

from csb_engine.model.actions import count_actions
from csb_engine.persistence.session.schema import ResultRecord, get_array_member
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import QUANTITIES
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.run_state import RunStates
from csb_engine.simulation.run_statistics import STATISTICS
from csb_engine.utils.array_types import IntArray
from csb_engine.utils.errors import InputError

# The arrays of one result, by name.
ResultArrays = dict[str, NDArray[Any]]

_MAX_FLOAT = np.finfo(float).max
_ROUNDING_MARGIN = 1.001  # on the upper bounds of sums


def make_invalid_session_error(name: str, constraint: str, value: object) -> InputError:
    return InputError(f"Invalid session: {name} must be {constraint}, got {value!s:.200}.", name)


def read_result_arrays(archive: zipfile.ZipFile, result_index: int) -> ResultArrays:
    """Return the unvalidated, read-only arrays of one result.

    Memory is allocated by a member's size, which the caller has limited, and never by the shape
    in its header.
    """
    prefix, suffix = get_array_member(result_index, "*").split("*")
    arrays = {}
    for member_name in archive.namelist():
        if member_name.startswith(prefix) and member_name.endswith(suffix):
            name = member_name.removeprefix(prefix).removesuffix(suffix)
            with archive.open(member_name) as member:
                npy.read_magic(member)
                shape, is_fortran_order, dtype = npy.read_array_header_1_0(member)
                if is_fortran_order:
                    raise make_invalid_session_error(name, "in C order", "Fortran order")
                arrays[name] = np.frombuffer(member.read(), dtype).reshape(shape)
    return arrays


def get_checked_array(
    arrays: ResultArrays, name: str, shape: tuple[int, ...], dtype: DTypeLike
) -> NDArray[Any]:
    """Return ``arrays[name]``, or raise ``InputError`` unless it has ``shape`` and ``dtype``."""
    if name not in arrays:
        raise make_invalid_session_error(name, "stored for each result", "no such array")
    array = arrays[name]
    if array.shape != shape:
        raise make_invalid_session_error(name, f"of shape {shape}", array.shape)
    if array.dtype != dtype:
        raise make_invalid_session_error(name, f"of type {np.dtype(dtype)}", array.dtype)
    return array


def build_results(
    plan: SimulationPlan, record: ResultRecord, arrays: ResultArrays
) -> SimulationResults:
    """Validate ``arrays``, set ``plan.recorded_rounds`` from them, and return the results."""
    setting_count, run_count = len(plan.resolved_settings), plan.experiment.runs
    point_count = record.point_count
    plan.recorded_rounds = _get_recorded_rounds(plan, arrays, point_count)

    curves_shape = setting_count, len(QUANTITIES), len(STATISTICS), point_count
    curves = get_checked_array(arrays, "curves", curves_shape, "<f8")
    _check_range("curves", curves[:, :, STATISTICS.index("mean")], -_MAX_FLOAT, _MAX_FLOAT)
    # The other statistics may be NaN, as the standard deviation of one run is.
    if np.isinf(curves).any():
        raise make_invalid_session_error("curves", "finite", "infinity")

    skewness_shape = setting_count, len(QUANTITIES), point_count
    skewness = get_checked_array(arrays, "skewness", skewness_shape, "<f8")
    _check_range("skewness", skewness, -run_count, run_count)

    layout = plan.get_state_layout(setting_count, run_count)
    run_states = RunStates(
        **{name: get_checked_array(arrays, name, *layout[name]) for name in layout}
    )
    results = SimulationResults(plan, curves, run_states, skewness, record.is_resumable)
    for setting_index in range(setting_count):
        _check_run_states(results, setting_index)
    return results


def _check_range(name: str, values: NDArray[Any], minimum: float, maximum: ArrayLike) -> None:
    """Raise ``InputError`` for the first of ``values`` that is NaN or outside the closed range."""
    is_valid = (values >= minimum) & (values <= maximum)
    if not is_valid.all():
        index = is_valid.argmin()
        upper_bound = np.broadcast_to(maximum, values.shape).flat[index]
        constraint = f"in [{minimum:.11g}, {upper_bound:.11g}]"
        raise make_invalid_session_error(name, constraint, values.flat[index])


def _get_recorded_rounds(plan: SimulationPlan, arrays: ResultArrays, point_count: int) -> IntArray:
    horizons = plan.experiment.horizons
    round_count = np.size(arrays.get("rounds", ()))
    rounds = get_checked_array(arrays, "rounds", (round_count,), "<i8")
    min_count, max_count = max(1, point_count), plan.experiment.points + len(horizons)
    if not min_count <= round_count <= max_count:
        constraint = f"of length {min_count} to {max_count}"
        raise make_invalid_session_error("rounds", constraint, round_count)
    _check_range("rounds", rounds, 1, plan.max_horizon)
    if (np.diff(rounds) <= 0).any() or not np.isin(horizons, rounds).all():
        raise make_invalid_session_error("rounds", "ascending and include each horizon", rounds)
    return rounds.copy()


def _check_run_states(results: SimulationResults, setting_index: int) -> None:
    plan = results.plan
    resolved_setting = plan.resolved_settings[setting_index]
    setting = resolved_setting.setting
    states = RunStates(*(array[setting_index] for array in results.run_states))
    arm_count = len(plan.arm_names)
    round_count = min(results.completed_rounds, setting.horizon)

    selection_ranges = {
        "completed_rounds": (round_count, round_count),
        "action_index": (0, count_actions(arm_count, setting.max_arms) - 1),
        "low_cost_arm": (0, arm_count - 1),
        "high_cost_arm": (0, arm_count - 1),
        "mixture_weight": (0, 1),
        "batch_start": (0, round_count),
        "batch_end": (0, 4 * round_count + 1000),
    }
    for name, (minimum, maximum) in selection_ranges.items():
        _check_range(name, states.selections[name], minimum, maximum)
    for name in states.run_totals.dtype.names or ():
        _check_range(name, states.run_totals[name], 0, _MAX_FLOAT)
    for slot, maximum in enumerate(setting.policy.state_limits.values()):
        _check_range("policy_states", states.policy_states[..., slot], 0, maximum)

    # After the initial exploration, the kernels divide by an arm's pull count.
    has_pulled_every_arm = round_count >= arm_count and setting.policy.initial_pulls_per_arm(
        setting.horizon, arm_count
    )
    pull_counts = states.tallies["pull_count"]
    reward_spans = resolved_setting.environment.support.reward_spans
    _check_range("pull_count", pull_counts, 1 if has_pulled_every_arm else 0, round_count)
    max_reward_sums = pull_counts * reward_spans * _ROUNDING_MARGIN
    _check_range("reward_sum", states.tallies["reward_sum"], 0, max_reward_sums)
    max_sums_of_squares = max_reward_sums * reward_spans + 1e-300  # the product may underflow
    _check_range("sum_of_squares", states.tallies["sum_of_squares"], 0, max_sums_of_squares)
