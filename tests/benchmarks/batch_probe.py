"""Print the seconds that asking for a batch takes. It runs on any version that is on the path.

``python batch_probe.py THRESHOLD ARM_COUNT TRIAL_COUNT OUTCOMES_PER_ARM``
"""

import json
import sys
import time

import numpy as np

import csb_engine as csb


def time_batch(threshold, arm_count, trial_count, outcome_count):
    rng = np.random.default_rng(0)
    means = np.sort(rng.uniform(0.3, 0.95, arm_count))
    names = [f"arm {index:04}" for index in range(arm_count)]
    costs = dict(zip(names, (means * rng.lognormal(0, 0.3, arm_count)).tolist(), strict=True))
    outcomes = [
        csb.Outcome(name, reward, count)
        for name, successes in zip(names, rng.binomial(outcome_count, means).tolist(), strict=True)
        for reward, count in ((1, successes), (0, outcome_count - successes))
        if count
    ]
    subsidy = 0.1 if threshold == "best" else 0
    decision = csb.Decision.create(
        None, costs, threshold, subsidy=subsidy, max_arms=2, outcomes=outcomes
    )
    start_time = time.perf_counter()
    assert len(decision.ask_many(trial_count).names) == trial_count
    return time.perf_counter() - start_time


if __name__ == "__main__":
    arguments = [json.loads(text) for text in sys.argv[1:]]
    print(min(time_batch(*arguments) for _ in range(2)), csb.__file__)
