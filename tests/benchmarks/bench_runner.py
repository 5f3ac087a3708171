"""The runner's rate with trials of 50 ms, on a decision in a file."""

import random
import tempfile
import time
from pathlib import Path

import csb_engine as csb

_TRIAL_SECONDS = 0.05
_TRIALS_PER_JOB = 60
_COSTS = {f"arm {index}": 1.0 + index for index in range(8)}
_CASES = {
    "no item set": {"costs": _COSTS, "threshold": 0.5},
    "5,000 items in pairs, measured costs": {
        "costs": dict.fromkeys(_COSTS),
        "threshold": "best",
        "items": range(5000),
    },
}


def measure_rate(job_count, **arguments):
    """Return the trials per second of a run whose arms tie, so that no verdict ends it."""
    rng, control = random.Random(0), csb.RunnerControl()

    def evaluate(name, item):
        time.sleep(_TRIAL_SECONDS)
        return rng.random() < 0.5, _COSTS[name]

    def stop_at_count(status):
        if status.trials + status.running_count >= _TRIALS_PER_JOB * job_count:
            control.stop()

    with (
        tempfile.TemporaryDirectory() as directory,
        csb.Decision.create(Path(directory, "d.csbd"), margin=0.001, **arguments) as decision,
    ):
        start_time = time.perf_counter()
        status = decision.run(evaluate, job_count, progress=stop_at_count, control=control)
        return status.trials / (time.perf_counter() - start_time)


def run_benchmarks():
    for label, arguments in _CASES.items():
        serial_rate, parallel_rate = (measure_rate(count, **arguments) for count in (1, 8))
        yield (
            f"8 jobs against 1, {label}",
            f"{parallel_rate:.0f} against {serial_rate:.1f} trials a second: "
            f"{parallel_rate / serial_rate:.2f} times",
        )
