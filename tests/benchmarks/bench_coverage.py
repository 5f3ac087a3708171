"""How often the 95% intervals contain the long-run mean, with the default number of runs.

``uv run tests/benchmarks/bench_coverage.py [EXPERIMENT ...] [--seeds N] [--timeout SECONDS]``

Each seed is one experiment. The long-run mean is that of all seeds' runs together. A seed whose
runs are all equal has no interval, and counts as a miss unless its mean is the long-run mean.
"""

import argparse
import math
import time

import numpy as np

import csb_engine as csb
from csb_engine.analysis.estimates import REGRETS, get_final_estimate
from csb_engine.analysis.paired_differences import compare_with_preceding

COLUMNS = ["Long-run mean", "Seeds", "Coverage"]
SEED_COUNT = 1000


def create_rare_loss_experiment():
    """Invented arms. A few runs abandon the optimum, which is just above the threshold."""
    arms = tuple(
        csb.Arm(name, cost, csb.Histogram((0.0, 1.0), (1 - mean, mean)))
        for name, cost, mean in (("Basic", 2, 0.6), ("Plus", 4, 0.73), ("Premium", 9, 0.9))
    )
    sweeps = (csb.Sweep(("adaptive", "eager")),)
    return csb.Experiment(arms, sweeps, "Rare losses", horizon=10_000, threshold=0.7)


def get_estimates(results):
    """Return each setting's final regrets and each paired difference, by description."""
    labels, estimates = (
        [resolved_setting.label for resolved_setting in results.plan.resolved_settings],
        {},
    )
    for setting_index, label in enumerate(labels):
        for regret in REGRETS:
            estimates[f"{label}: {regret.axis_label.lower()}"] = get_final_estimate(
                results, setting_index, regret
            )
        for difference in compare_with_preceding(results, setting_index):
            pair = f"{label} minus {labels[difference.baseline_index]}"
            estimates[f"{pair}: {difference.regret.axis_label.lower()}"] = difference
    return estimates


def measure_coverage(experiment, seed_count=SEED_COUNT, timeout=math.inf):
    """Yield a table row for each estimate. No seed is started after ``timeout`` seconds."""
    deadline, samples = time.monotonic() + timeout, []
    for seed in range(seed_count):
        # The final regrets do not depend on which rounds are recorded.
        samples.append(get_estimates(csb.run(experiment, seed=seed, points=1).results))
        if time.monotonic() > deadline:
            break
    for name in samples[0]:
        estimates = [sample[name] for sample in samples]
        mean, low, high = np.array(
            [(estimate.mean, estimate.low, estimate.high) for estimate in estimates]
        ).T
        expected = mean.mean()
        is_covered = (low <= expected) & (expected <= high)
        is_covered |= np.isnan(high) & np.isclose(mean, expected, atol=0)
        yield name, f"{expected:,.2f}", f"{len(samples):,}", f"{is_covered.mean():.1%}"


def run_benchmarks(sources=(), seed_count=SEED_COUNT, timeout=math.inf):
    experiments = [csb.load(source) for source in sources]
    for experiment in experiments or (create_rare_loss_experiment(), csb.load("lesson-plans")):
        yield f"**{experiment.title or 'Experiment'}**, {experiment.runs:,} runs", "", "", ""
        yield from measure_coverage(experiment, seed_count, timeout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the coverage of the 95% intervals.")
    parser.add_argument("sources", nargs="*", metavar="EXPERIMENT", help="a preset or a file")
    parser.add_argument("--seeds", type=int, default=SEED_COUNT)
    parser.add_argument("--timeout", type=float, default=math.inf, help="seconds per experiment")
    arguments = parser.parse_args()
    for cells in run_benchmarks(arguments.sources, arguments.seeds, arguments.timeout):
        print(f"| {' | '.join(cells)} |", flush=True)
