"""The actions of a set of arms, in preference order, which depends only on names and costs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csb_engine.model.objective import MIX, MaxArms
from csb_engine.utils.array_types import FloatArray, IndexArray, IntArray
from csb_engine.utils.errors import InputError

# Relative. A cost is a sum of a few non-negative terms, so its rounding error is far smaller.
COST_TOLERANCE = 1e-14
# Above this size the action count exceeds every limit, and computing it exactly is slow.
_MAX_COUNTED_ACTION_SIZE = 22


class ActionTable(NamedTuple):
    """The arrays of an ``ActionSpace``, in a form that compiled kernels accept."""

    members: IndexArray  # one row per action, padded with the arm count
    sizes: IndexArray
    costs: FloatArray
    arm_costs: FloatArray
    single_arm_actions: IndexArray  # for each arm, the action that contains only that arm
    arms_by_cost: IndexArray  # the arms in preference order
    # Arm i is in the actions actions_by_arm[arm_offsets[i]:arm_offsets[i + 1]], ascending.
    actions_by_arm: IndexArray
    arm_offsets: IndexArray


def get_max_action_size(arm_count: int, max_arms: MaxArms) -> int:
    """Return the maximum number of arms that one round pulls."""
    return 1 if max_arms == MIX else min(max_arms, arm_count)


def count_actions(arm_count: int, max_arms: MaxArms) -> int:
    """Return the number of actions, or a lower bound on it if that exceeds every limit."""
    max_action_size = min(get_max_action_size(arm_count, max_arms), _MAX_COUNTED_ACTION_SIZE)
    return sum(math.comb(arm_count, size) for size in range(1, max_action_size + 1))


def check_action_count(arm_count: int, max_arms: MaxArms, max_action_count: int) -> None:
    """Raise ``InputError`` if there would be more than ``max_action_count`` actions."""
    if count_actions(arm_count, max_arms) > max_action_count:
        raise InputError(
            f"max_arms = {max_arms} with {arm_count:,} arms gives more than {max_action_count:,} "
            "actions. Lower max_arms or the number of arms.",
            "max_arms",
        )


def enumerate_combinations(arm_count: int, max_action_size: int) -> tuple[IndexArray, IndexArray]:
    """Return the members and sizes of all sets of 1 to ``max_action_size`` arms.

    The sets are ordered by size, and then lexicographically.
    """
    members = np.full(
        (count_actions(arm_count, max_action_size), max_action_size), arm_count, np.uint32
    )
    members[:arm_count, 0] = np.arange(arm_count)
    start, end = 0, arm_count
    for size in range(1, max_action_size):
        last_members = members[start:end, size - 1].astype(np.int64)
        child_counts = arm_count - 1 - last_members
        child_offsets = np.cumsum(child_counts)
        extended_members = members[end : end + child_offsets[-1]]
        extended_members[:] = np.repeat(members[start:end], child_counts, axis=0)
        extended_members[:, size] = np.arange(len(extended_members)) + np.repeat(
            arm_count - child_offsets, child_counts
        )
        start, end = end, end + len(extended_members)
    counts = [math.comb(arm_count, size + 1) for size in range(max_action_size)]
    return members, np.repeat(np.arange(1, max_action_size + 1, dtype=np.uint32), counts)


def compute_action_averages(
    values: Sequence[float] | FloatArray, members: IndexArray, sizes: IndexArray
) -> FloatArray:
    """Return, for each row of ``members``, the average of its arms' ``values``."""
    padded_values = np.zeros(len(values) + 1)
    padded_values[:-1] = values
    sums = padded_values.take(members[:, 0])
    for member_index in range(1, members.shape[1]):
        sums += padded_values.take(members[:, member_index])
    return sums if members.shape[1] == 1 else sums / sizes


def _rank_costs(sorted_costs: FloatArray) -> IntArray:
    """Return the dense rank of each cost. Costs within ``COST_TOLERANCE`` share a rank."""
    return np.cumsum(np.diff(sorted_costs, prepend=sorted_costs[0]) > COST_TOLERANCE * sorted_costs)


def build_action_table(arm_costs: FloatArray, max_arms: MaxArms) -> ActionTable:
    arm_count = len(arm_costs)
    max_action_size = get_max_action_size(arm_count, max_arms)
    members, sizes = enumerate_combinations(arm_count, max_action_size)
    costs = compute_action_averages(arm_costs, members, sizes)
    order = np.argsort(costs)
    # One sort by (cost rank, enumeration index) keeps equal costs in enumeration order.
    order = np.sort(_rank_costs(costs[order]) * len(order) + order) % len(order)
    members, sizes = members[order], sizes[order]
    single_arm_actions = np.flatnonzero(sizes == 1)
    flat_members = members.ravel().astype(np.uint16)  # 16-bit integers sort in linear time
    arm_offsets = np.append(
        0, np.cumsum(np.bincount(flat_members, minlength=arm_count)[:arm_count])
    )
    return ActionTable(
        members=members,
        sizes=sizes,
        costs=costs[order],
        arm_costs=arm_costs,
        single_arm_actions=single_arm_actions[np.argsort(members[single_arm_actions, 0])].astype(
            np.uint32
        ),
        arms_by_cost=members[single_arm_actions, 0],
        actions_by_arm=(
            np.argsort(flat_members, kind="stable")[: arm_offsets[-1]] // max_action_size
        ).astype(np.uint32),
        arm_offsets=arm_offsets.astype(np.uint32),
    )


class ActionSpace:
    """Every action in preference order: lower cost first, then fewer arms, then by name.

    An action is the uniform average of 1 to ``max_arms`` arms, and is identified by its index in
    that order. Under "mix" the actions are the single arms. Arms are indexed in name order.
    The arrays are built on first use.
    """

    def __init__(self, costs: Mapping[str, float], max_arms: MaxArms) -> None:
        self.arm_names = tuple(sorted(costs))
        self.arm_costs: FloatArray = np.array([costs[name] for name in self.arm_names], float)
        self.max_action_size = get_max_action_size(len(costs), max_arms)

    @cached_property
    def table(self) -> ActionTable:
        return build_action_table(self.arm_costs, self.max_action_size)

    @property
    def costs(self) -> FloatArray:
        """The cost of each action."""
        return self.table.costs

    @cached_property
    def first_with_same_cost(self) -> IntArray:
        """For each action, the first action of its equal-cost group."""
        cost_ranks = _rank_costs(self.costs)
        return np.searchsorted(cost_ranks, cost_ranks)

    @cached_property
    def last_with_same_cost(self) -> IntArray:
        """For each action, the last action of its equal-cost group."""
        return np.searchsorted(self.first_with_same_cost, self.first_with_same_cost, "right") - 1

    def get_arm_indices(self, action: int) -> list[int]:
        return [arm for arm in self.table.members[action].tolist() if arm < len(self.arm_names)]

    def get_arm_names(self, action: int) -> tuple[str, ...]:
        return tuple(self.arm_names[arm] for arm in self.get_arm_indices(action))

    def find_action_index(self, arm_indices: Sequence[int]) -> int:
        """Return the index of the action that consists of ``arm_indices``, which must exist."""
        padding = [len(self.arm_names)] * (self.max_action_size - len(arm_indices))
        return int((self.table.members == sorted(arm_indices) + padding).all(axis=1).argmax())

    def compute_averages(self, values: Sequence[float] | FloatArray) -> FloatArray:
        """Return, for each action, the average of its arms' ``values``."""
        return compute_action_averages(values, self.table.members, self.table.sizes)

    def get_arm_weights(self, arm_index: int, actions: slice = slice(None)) -> FloatArray:
        """Return the weight of one arm in each of ``actions``."""
        is_member = (self.table.members[actions] == arm_index).any(axis=1)
        return np.asarray(is_member / self.table.sizes[actions])
