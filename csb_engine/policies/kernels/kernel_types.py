"""The inputs, state and scratch space of a policy, in types that numba can compile."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from csb_engine.model.actions import ActionTable
from csb_engine.utils.array_types import FloatArray, IntArray, KeyArray, RecordArray

UnsignedIndex = np.uint64  # avoids numba's check for a negative index
PolicyState = NDArray[np.int32]  # shape (arm_count, len(Policy.state_limits))

# Values of ``PolicyConfig.reference_arm`` other than an arm's index.
KNOWN_THRESHOLD = -2
BEST_ARM_REFERENCE = -1
# The stable round count of a selection that never changes.
UNBOUNDED_ROUNDS = 1e18
# The lower limit of a rate, so that slack ÷ rate is never NaN.
MIN_RATE = 1e-200
# A larger action has too many subsets for the competitor cache.
MAX_CACHED_ACTION_SIZE = 6


class PolicyConfig(NamedTuple):
    """The constants of a setting that a policy may use."""

    horizon: float  # infinite if there is none
    log_horizon: float
    arm_count: int
    max_action_size: int  # the maximum number of arms pulled per round
    min_reward: float
    max_reward: float
    reward_span: float
    reference_arm: int  # KNOWN_THRESHOLD, BEST_ARM_REFERENCE or an arm index
    threshold: float  # NaN unless it is known
    threshold_fraction: float  # 1 − subsidy
    tolerance: float  # rewards closer than this are equal
    initial_exploration_rounds: int  # round-robin rounds before scores are used
    parameters: tuple[float, ...]  # in the order that the policy declares them


class BanditProblem(NamedTuple):
    """Everything that a policy knows before the first round."""

    config: PolicyConfig
    actions: ActionTable


class ArmStatistics(NamedTuple):
    """The statistics of one arm's observed rewards."""

    mean: float
    pull_count: float
    squared_deviation_sum: float  # the sum of squared deviations from the mean
    random_key: np.uint64  # the key of a random stream unique to this arm and round


class ActionSelection(Protocol):
    """A learner's latest selection. In a mixture, ``action_index`` is the arm that was drawn."""

    completed_rounds: int
    action_index: int
    low_cost_arm: int
    high_cost_arm: int
    mixture_weight: float  # 0 unless two arms are mixed
    # The selection is fixed, regardless of rewards, for batch_start ≤ completed_rounds < batch_end.
    batch_start: int
    batch_end: int


SELECTION_DTYPE = np.dtype(
    [
        (name, "<f8" if name == "mixture_weight" else "<i8")
        for name in ActionSelection.__annotations__
    ]
)
# One arm's sufficient statistics. The sums are of offsets from the arm's minimum reward.
TALLY_DTYPE = np.dtype([("pull_count", "<i8"), ("reward_sum", "<f8"), ("sum_of_squares", "<f8")])
ARM_STATISTICS_DTYPE = np.dtype(
    [(name, "<f8") for name in ("mean", "pull_count", "squared_deviation_sum")]
)


class Workspace(NamedTuple):
    """Scratch arrays. They are rebuilt from the tallies, so none is saved."""

    arm_statistics: RecordArray
    scores: FloatArray
    reference_estimates: FloatArray  # the values from which a learned threshold is computed
    estimate_variances: FloatArray  # used only by selection rules that compute them
    max_score_decrease: FloatArray  # per pull, of the score or the reference estimate
    max_score_increase: FloatArray
    random_keys: KeyArray  # per arm, for the policy's own random numbers
    scratch_values: FloatArray
    member_bits: KeyArray
    competitor_slacks: FloatArray
    subset_scores: FloatArray
    subset_max_increase: FloatArray
    threshold: FloatArray  # one element: the threshold used by the latest selection
    cached_action: IntArray  # one element: the action that ``competitor_slacks`` describes, or −1
    scores_valid: IntArray  # one element: 0 if an unselected arm may have changed


def create_workspace(arm_count: int) -> Workspace:
    def allocate_padded(size: int, dtype: Any = np.float64) -> NDArray[Any]:
        # The padding prevents false sharing between threads.
        return np.zeros(size + 16, dtype)[8:-8]

    slot_count, subset_count = arm_count + 1, 2**MAX_CACHED_ACTION_SIZE
    return Workspace(
        arm_statistics=allocate_padded(slot_count, ARM_STATISTICS_DTYPE),
        scores=allocate_padded(slot_count),
        reference_estimates=allocate_padded(slot_count),
        estimate_variances=allocate_padded(slot_count),
        max_score_decrease=allocate_padded(slot_count),
        max_score_increase=allocate_padded(slot_count),
        random_keys=allocate_padded(slot_count, np.uint64),
        scratch_values=allocate_padded(slot_count),
        member_bits=allocate_padded(slot_count, np.uint64),
        competitor_slacks=allocate_padded((MAX_CACHED_ACTION_SIZE + 1) * subset_count),
        subset_scores=allocate_padded(subset_count),
        subset_max_increase=allocate_padded(subset_count),
        threshold=allocate_padded(1),
        cached_action=allocate_padded(1, np.int64),
        scores_valid=allocate_padded(1, np.int64),
    )
