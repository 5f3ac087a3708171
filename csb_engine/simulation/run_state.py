"""The state of simulated runs, and the values that are recorded from them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from csb_engine.policies.kernels.kernel_types import BanditProblem, PolicyState
from csb_engine.utils.array_types import IntArray, RecordArray

# Up to this round each reward is sampled individually, so a run can be replayed round by round.
MAX_STEPWISE_ROUNDS = 100_000
# The values written for each run at each recorded round: the quantities, then the action index.
RECORD_CHANNELS = (
    "cost",
    "expected_reward",
    "received_reward",
    "cost_regret",
    "reward_regret",
    "action",
)
RUN_TOTALS_DTYPE = np.dtype(
    [(name, "<f8") for name in ("cost_regret", "reward_regret", "total_cost")]
)


class RunStates(NamedTuple):
    """The complete state needed to resume some runs. The leading axes index the runs."""

    run_totals: RecordArray  # the regrets and total cost; the other fields are the policy's
    selections: RecordArray
    tallies: RecordArray
    policy_states: PolicyState


def count_pulls(problem: BanditProblem, selections: RecordArray, tallies: RecordArray) -> IntArray:
    """Return the pull count by run and arm, including pulls of a batch that is not yet sampled."""
    pull_counts, completed_rounds = (
        np.pad(tallies["pull_count"], ((0, 0), (0, 1))),
        selections["completed_rounds"],
    )
    unsampled_rounds = completed_rounds - np.maximum(selections["batch_start"], MAX_STEPWISE_ROUNDS)
    in_batch = completed_rounds < np.minimum(selections["batch_end"], problem.config.horizon)
    for run_index in np.flatnonzero(in_batch & (unsampled_rounds > 0)):
        selection = selections[run_index]
        if selection["mixture_weight"] > 0:
            high_cost_pull_count = round(unsampled_rounds[run_index] * selection["mixture_weight"])
            pull_counts[run_index, [selection["low_cost_arm"], selection["high_cost_arm"]]] += (
                unsampled_rounds[run_index] - high_cost_pull_count,
                high_cost_pull_count,
            )
        else:
            pull_counts[run_index, problem.actions.members[selection["action_index"]]] += (
                unsampled_rounds[run_index]
            )
    return pull_counts[:, :-1]
