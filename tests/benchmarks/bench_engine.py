"""The engine, which records curves, against a compiled loop that records only final regrets."""

import tempfile
from dataclasses import replace
from pathlib import Path

import baseline
from measurement import (
    RUN_COUNT,
    create_random_arms,
    format_duration,
    format_durations,
    time_call,
    time_run,
)

import csb_engine as csb
from csb_engine.reporting.exports.arm_export import export_arms
from csb_engine.utils.formatting import format_number


def time_baseline_loop(experiment, settings, repeats=3):
    """Return the seconds of ``run_compiled_loop`` on ``experiment`` for all (max_arms, l)."""
    with tempfile.TemporaryDirectory() as directory:
        export_arms(experiment.arms, table_path := Path(directory, "arms.csv"))
        problems = [(baseline.load_problem(table_path, max_arms), l) for max_arms, l in settings]
    baseline.run_compiled_loop(problems[0][0], 0.0, 1.0, 100, 1, 0)

    def run_baseline():
        for problem, l in problems:
            scale = l * (problem.rewards[-1] - problem.rewards[0]) / 2
            baseline.run_compiled_loop(
                problem, problem.optimal_cost, scale, experiment.horizon, experiment.runs, 0
            )

    return time_call(run_baseline, repeats)


def _create_sweeps(policy, settings):
    return tuple(csb.Sweep((policy,), (max_arms,), (l,)) for max_arms, l in settings)


def _format_speedup(engine_seconds, baseline_seconds):
    speedup = format_number(baseline_seconds / engine_seconds, 2)
    return f"{format_durations(engine_seconds, baseline_seconds)}: {speedup}× faster"


def run_benchmarks():
    paper_settings, three_arm_settings = baseline.PAPER_SETTINGS, [(3, 1)]
    paper_experiment = replace(
        csb.load("paper-arms"), sweeps=_create_sweeps("ucb", paper_settings), runs=RUN_COUNT
    )
    # Interleaved, so that variation in machine load affects both timings.
    timing_pairs = [
        (time_run(paper_experiment, 1), time_run(paper_experiment, 2)) for _ in range(20)
    ]
    baseline_seconds, (one_thread_seconds, two_thread_seconds) = (
        time_baseline_loop(paper_experiment, paper_settings),
        map(min, zip(*timing_pairs, strict=True)),
    )
    yield (
        "The paper's five settings, one thread",
        _format_speedup(one_thread_seconds, baseline_seconds),
    )
    yield "The same on two threads", f"{one_thread_seconds / two_thread_seconds:.2f}× one thread"
    adaptive_experiment = replace(
        paper_experiment, sweeps=_create_sweeps("adaptive", paper_settings)
    )
    yield (
        "`adaptive` in those settings, against the loop's `ucb`",
        _format_speedup(time_run(adaptive_experiment, 1, 3), baseline_seconds),
    )

    long_experiment = replace(
        paper_experiment, sweeps=_create_sweeps("ucb", three_arm_settings), horizon=10**9, runs=20
    )
    baseline_seconds = 100 * time_baseline_loop(
        replace(long_experiment, horizon=10**7, runs=1), three_arm_settings
    )
    label = "One three-arm run of 10^9 rounds (mean of 20; the loop scaled from 10^7)"
    yield (
        label,
        _format_speedup(time_run(long_experiment, 1, 3) / long_experiment.runs, baseline_seconds),
    )

    for seed in range(3):
        many_arm_experiment = csb.Experiment(
            create_random_arms(60, seed), _create_sweeps("ucb", three_arm_settings), runs=20
        )
        yield (
            f"60 arms in threes, table {seed + 1}",
            _format_speedup(
                time_run(many_arm_experiment, 1, 3),
                time_baseline_loop(many_arm_experiment, three_arm_settings, 1),
            ),
        )
    yield (
        "The `iclr-movielens` preset, all cores",
        format_duration(time_run(replace(csb.load("iclr-movielens"), runs=25))),
    )
