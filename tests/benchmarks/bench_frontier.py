"""The frontier's speed, and how often its recommendation is below the threshold.

``uv run tests/benchmarks/bench_frontier.py [PART ...] [--table FILE.csv] [--samples N]``

A table needs the columns item, segment, name, reward (0 to 1) and cost, with no missing item.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measurement import format_duration, run_window_probe, time_call

import csb_engine as csb

sys.path.append(str(Path(__file__).parents[1]))
from frontier_helpers import Population, create_population, fit_frame, select_at

PARTS = ("speed", "errors", "splits")
SAMPLE_COUNT = 200
POPULATION_SIZE = 20_000
# The arms' means, the items of a sample, and further keywords of ``create_population``.
FAMILIES = {
    "5 arms, 30 items": (np.linspace(0.6, 0.95, 5), 30, {"segment_count": 2}),
    "5 arms, 500 items": (np.linspace(0.6, 0.95, 5), 500, {}),
    "24 arms, 500 items": (np.linspace(0.4, 0.75, 24), 500, {}),
    "2 equal arms": ([0.7] * 2, 200, {"correlation": 0, "has_check": False}),
    "24 equal arms": ([0.7] * 24, 200, {"correlation": 0, "has_check": False}),
    "12 equal arms, with cascades": ([0.5] * 12, 200, {"correlation": 0}),
    "means near 1": (np.linspace(0.96, 0.995, 6), 150, {}),
    "means near 0": (np.linspace(0.01, 0.06, 6), 150, {}),
    "informative segments": (np.linspace(0.6, 0.8, 6), 300, {"interaction": 0.4}),
}
SUBSIDIES = (0, 0.02, 0.05, 0.1, 0.2)


def measure_speed():
    with tempfile.TemporaryDirectory() as directory:
        path, base_seconds = Path(directory, "items.csv"), None
        for arm_count, item_count in ((24, 500), (24, 10_000), (24, 100_000), (300, 500)):
            population = create_population(np.linspace(0.4, 0.75, arm_count), item_count)
            population.to_frame().to_csv(path, index=False)
            seconds = time_call(lambda: csb.compute_frontier(path, 0.65), 1 + (item_count < 1e5))
            base_seconds = base_seconds or seconds
            yield (
                f"{arm_count} arms and {item_count:,} items, from a CSV file, all four kinds",
                f"{format_duration(seconds)} ({seconds / base_seconds:.1f} times the first)",
            )
        create_population(np.linspace(0.4, 0.75, 24), 500).to_frame().to_csv(path, index=False)
        yield from run_window_probe("probe_frontier_drag", str(path))


def list_thresholds(population):
    """Return thresholds across the arms' means and beyond, and one just above each mean."""
    means = population.rewards.mean(axis=1)
    grid = np.linspace(0.8 * means.min(), min(0.999, 1.3 * means.max()), 25)
    return np.union1d(grid, means + 1e-4).tolist()


def score_recommendations(fit, rules, test_items, error_count):
    """Return, for each (threshold, subsidy, true threshold), [is recommended, is too low].

    Too low is by more than ``error_count`` standard errors of the mean on ``test_items``.
    """
    rows = []
    for threshold, subsidy, true_threshold in rules:
        candidate = select_at(fit, threshold, subsidy).recommended
        if candidate:
            rewards, _ = test_items.evaluate_strategy(candidate.strategy)
            tolerance = error_count * rewards.std(ddof=1) / len(rewards) ** 0.5 + 1e-12
        rows.append([bool(candidate), candidate and rewards.mean() < true_threshold - tolerance])
    return np.array(rows, bool)


def format_rates(scores):
    recommendation_rates, error_rates = np.mean(scores, axis=0).T
    return (
        f"{error_rates.max():.1%} at the worst of {len(error_rates)} thresholds; "
        f"a recommendation in {recommendation_rates.mean():.0%}; {len(scores)} samples"
    )


def measure_errors(sample_count):
    """Yield how often the true mean of the recommendation is below the true threshold."""
    for label, (means, item_count, options) in FAMILIES.items():
        rng = np.random.default_rng(1)
        population = create_population(means, POPULATION_SIZE, **options)
        rules = [(threshold, 0, threshold) for threshold in list_thresholds(population)]
        rules += [("best", subsidy, (1 - subsidy) * max(means)) for subsidy in SUBSIDIES]
        scores = []
        for sample in range(sample_count):
            frame = population.draw_sample(item_count, rng).to_frame()
            if sample % 4 == 3:  # every fourth sample lacks a tenth of its results
                frame = frame[rng.random(len(frame)) > 0.1]
            scores.append(score_recommendations(fit_frame(frame), rules, population, 0))
        yield f"True mean too low: {label}", format_rates(scores)


def measure_splits(sample_count, table_paths):
    """Yield how often a fit on half of the items is over a standard error short on the others."""
    populations = {path.name: Population.from_frame(pd.read_csv(path)) for path in table_paths}
    for label in (
        () if table_paths else ("5 arms, 500 items", "24 arms, 500 items", "24 equal arms")
    ):
        means, item_count, options = FAMILIES[label]
        populations[label] = create_population(means, item_count, **options)
    for label, population in populations.items():
        rules = [(threshold, 0, threshold) for threshold in list_thresholds(population)]
        for check in ("none", "accepted")[: 1 + np.isfinite(population.accepted).any()]:
            rng, scores = np.random.default_rng(2), []
            for _ in range(sample_count):
                order = rng.permutation(len(population.segments))
                training, test = map(population.select_items, np.array_split(order, 2))
                fit = fit_frame(training.to_frame(), check=check)
                scores.append(score_recommendations(fit, rules, test, 1))
            suffix = ", with cascades" if check == "accepted" else ""
            yield f"Other half too low: {label}{suffix}", format_rates(scores)


def run_benchmarks(parts=PARTS, sample_count=SAMPLE_COUNT, table_paths=()):
    if "speed" in parts:
        yield from measure_speed()
    if "errors" in parts:
        yield from measure_errors(sample_count)
    if "splits" in parts:
        yield from measure_splits(sample_count, table_paths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the frontier's speed and error rates.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--samples", type=int, default=SAMPLE_COUNT)
    parser.add_argument(
        "--table", type=Path, action="append", default=[], help="split it, not invented matrices"
    )
    arguments = parser.parse_args()
    for cells in run_benchmarks(arguments.parts or PARTS, arguments.samples, arguments.table):
        print(f"| {' | '.join(cells)} |", flush=True)
