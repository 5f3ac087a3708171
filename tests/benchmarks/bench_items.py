"""Decisions on items: their spend, the speed of a step and of a batch, and their error rates.

``uv run tests/benchmarks/bench_items.py [PART ...] [--table FILE.csv] [--baseline CHECKOUT] …``

A table needs the columns item, name, reward (0 to 1) and cost, with no missing item.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from item_error_rates import list_scenarios, simulate_scenario
from measurement import format_duration, format_durations

import csb_engine as csb
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.replay.matrix import ResultMatrix
from csb_engine.decisions.replay.runs import replay_seed

sys.path.append(str(Path(__file__).parents[1]))
from frontier_helpers import create_population

INVENTED_MATRICES = {
    "24 invented arms, 500 items": (np.linspace(0.3, 0.75, 24), 500),
    "8 invented arms, 1,000 items": (np.linspace(0.6, 0.9, 8), 1000),
}
_STEP_ARM_COUNT = 5


def list_cases(means):
    """Return the (threshold, subsidy) pairs of the benchmark."""
    thresholds = np.linspace(np.quantile(means, 0.25), means.max() + 0.01, 6).round(3) + 0.0005
    known_cases = [(round(float(value), 4), 0.0) for value in thresholds]
    return known_cases + [("best", value) for value in (0.03, 0.05, 0.1)]


def create_matrix(frame, are_costs_measured):
    """Return the matrix of ``frame``. A stated price is the mean cost, and trials pay their own."""
    rewards, costs = (
        frame.pivot(index="name", columns="item", values=c) for c in ("reward", "cost")
    )
    prices = dict.fromkeys(costs.index) if are_costs_measured else costs.mean(axis=1).to_dict()
    return ResultMatrix(
        DecisionCriteria("best"),
        prices,
        frozenset(prices if are_costs_measured else ()),
        tuple(map(str, rewards.columns)),
        rewards.to_numpy(float),
        costs.to_numpy(float),
    )


def format_grades(grades):
    counts = Counter(grades)
    others = [f"{counts[grade]} {grade}" for grade in ("costs misordered", "open") if counts[grade]]
    false_text = f"{counts['false']} of {len(grades)} false ({counts['false'] / len(grades):.1%})"
    return ", ".join([false_text, *others])


def measure_spend(options, executor):
    frames = {path.name: pd.read_csv(path) for path in options.table} or {
        label: create_population(means, item_count).to_frame()
        for label, (means, item_count) in INVENTED_MATRICES.items()
    }
    for (name, frame), costs, margin in itertools.product(
        frames.items(), ("stated", "measured"), (0.02, None)
    ):
        label = f"Share of a full evaluation: {name}; {costs} costs; margin {margin or 'default'}"
        if options.only not in label:
            continue
        matrix, shares, grades = create_matrix(frame, costs == "measured"), [], []
        for threshold, subsidy in list_cases(matrix.rewards.mean(axis=1)):
            case = replace(matrix, criteria=DecisionCriteria(threshold, subsidy, margin=margin))
            runs = list(executor.map(partial(replay_seed, case), range(options.seeds)))
            shares.append(np.mean([run.share for run in runs]))
            grades += [run.grade for run in runs]
        parts = f"known thresholds {np.mean(shares[:6]):.3f}, best {np.mean(shares[6:]):.3f}"
        yield label, f"{np.mean(shares):.3f} ({parts}); {format_grades(grades)}"


def time_step(path, threshold, item_count, completed_share, step_count):
    """Return the mean seconds of a step, once ``completed_share`` of the matrix is recorded.

    The arms tie just under the threshold, so the decision needs nearly every item.
    """
    rng = np.random.default_rng(0)
    costs = {f"arm {index}": index + 1.0 for index in range(_STEP_ARM_COUNT)}
    rewards = {name: (rng.permutation(item_count) < 0.7 * item_count).tolist() for name in costs}
    with csb.Decision.create(
        path, costs, threshold, margin=1e-5, items=range(item_count)
    ) as decision:
        while (count := int(completed_share * len(costs) * item_count) - decision.trials) > 0:
            decision.record(
                csb.Outcome(trial.name, rewards[trial.name][trial.item], 1, trial.id, trial.item)
                for trial in decision.ask_trials(min(count, item_count // 10))
            )
        start_time = time.perf_counter()
        for _ in range(step_count):
            trial = decision.ask_trial()
            decision.tell_trial(trial, rewards[trial.name][trial.item])
            assert decision.verdict.status == "open"
        return (time.perf_counter() - start_time) / step_count


def measure_steps(options, executor):
    for storage, threshold, completed_share in itertools.product(
        ("in memory", "on a file"), (0.70002, "best"), (0, 0.3)
    ):
        label = (
            f"A step with {options.items:,} items against 1,000: {storage}; "
            f"threshold {threshold}; {completed_share:.0%} recorded"
        )
        if options.only not in label:
            continue
        with tempfile.TemporaryDirectory() as directory:
            large_seconds, small_seconds = (
                time_step(
                    Path(directory, f"{index}.csbd") if storage == "on a file" else None,
                    threshold,
                    item_count,
                    completed_share,
                    options.steps,
                )
                for index, item_count in enumerate((options.items, 1000))
            )
        ratio = large_seconds / small_seconds
        yield label, f"{format_durations(large_seconds, small_seconds)} ({ratio:.2f} times)"


def time_batch(checkout, *arguments):
    """Return the result of ``batch_probe.py`` for the package in the directory ``checkout``."""
    checkout = checkout.resolve()
    output = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("batch_probe.py"), *map(json.dumps, arguments)],
        env=os.environ | {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"},
        encoding="utf-8",
    )
    seconds, module_path = output.strip().split(" ", 1)
    assert Path(module_path).parents[1] == checkout, f"{checkout} has no csb_engine"
    return float(seconds)


def measure_batches(options, executor):
    for threshold, outcome_count in itertools.product((0.8, "best"), (0, 50)):
        label = (
            f"Asking for 500 trials among {options.arms} arms in pairs: threshold {threshold}; "
            f"{outcome_count} outcomes an arm"
        )
        if options.only not in label:
            continue
        arguments = threshold, options.arms, 500, outcome_count
        seconds = time_batch(Path(csb.__file__).parents[1], *arguments)
        text = format_duration(seconds)
        if options.baseline:
            baseline_seconds = time_batch(options.baseline, *arguments)
            speedup = baseline_seconds / seconds
            text = f"{format_durations(seconds, baseline_seconds)} ({speedup:.1f} times as fast)"
        yield label, text


def measure_errors(options, executor):
    for name, scenario in list_scenarios():
        if options.only in (label := f"Verdicts: {name}"):
            grades = executor.map(partial(simulate_scenario, scenario), range(options.runs))
            yield label, format_grades(list(grades))


PARTS = {
    "spend": measure_spend,
    "steps": measure_steps,
    "batches": measure_batches,
    "errors": measure_errors,
}


def parse_options(arguments):
    parser = argparse.ArgumentParser(description="Measure decisions on items.")
    add_argument = parser.add_argument
    add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    add_argument("--only", default="", metavar="TEXT", help="only the rows whose label has TEXT")
    add_argument("--table", type=Path, action="append", default=[], help="not invented matrices")
    add_argument("--baseline", type=Path, help="a checkout of another version, for batches")
    add_argument("--seeds", type=int, default=40, help="for each case of spend")
    add_argument("--runs", type=int, default=200, help="for each row of errors")
    add_argument("--items", type=int, default=100_000, help="the larger item set of steps")
    add_argument("--steps", type=int, default=2000, help="the timed steps; at most 2,500")
    add_argument("--arms", type=int, default=600, help="for batches")
    add_argument(
        "--jobs", type=int, help="the processes of spend and errors; one a core by default"
    )
    return parser.parse_args(arguments)


def run_benchmarks(arguments=()):
    options = parse_options(arguments)
    with ProcessPoolExecutor(options.jobs) as executor:
        for part in options.parts or PARTS:
            yield from PARTS[part](options, executor)


if __name__ == "__main__":
    for cells in run_benchmarks(sys.argv[1:]):
        print(f"| {' | '.join(cells)} |", flush=True)
