"""A user's policy file against a dedicated compiled loop of the same rule."""

import math
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import baseline
import numpy as np
from measurement import (
    create_random_arms,
    format_duration,
    format_durations,
    run_window_probe,
    time_call,
    time_run,
)
from numba import njit

import csb_engine as csb
from csb_engine.reporting.exports.arm_export import export_arms

UCB1_SOURCE = """import math

def score(arm, problem):
    return arm.mean + problem.span * math.sqrt(2 * math.log(problem.round) / arm.pulls)
"""


@njit(error_model="numpy")
def run_ucb1_loop(problem, optimal_cost, horizon, run_count):
    """Simulate UCB1. Its bonus depends on the round, so every round scores every arm."""
    rewards, cdf, threshold, action_arms, action_sizes, costs, means, single_arm_actions = problem
    arm_count, span, regrets = (
        len(single_arm_actions),
        rewards[-1] - rewards[0],
        np.zeros((run_count, 2)),
    )
    for run in range(run_count):
        reward_sums, pull_counts = np.zeros(arm_count), np.zeros(arm_count)
        estimates, margins = np.zeros(arm_count), np.zeros(arm_count + 1)
        for round_index in range(horizon):
            action, candidate = (
                single_arm_actions[round_index] if round_index < arm_count else -1,
                0,
            )
            bonus_numerator = 2 * math.log(round_index + 1)
            for arm in range(arm_count):
                margins[arm] = (
                    estimates[arm]
                    + span * math.sqrt(bonus_numerator / pull_counts[arm])
                    - threshold
                )
            while action < 0 and candidate < len(action_sizes):
                total = 0.0
                for slot in range(action_arms.shape[1]):
                    total += margins[action_arms[candidate, slot]]
                if total >= 0:
                    action = candidate
                candidate += 1
            if action < 0:
                action = single_arm_actions[np.argmax(margins[:arm_count])]
            for slot in range(action_sizes[action]):
                arm, uniform_draw, level = action_arms[action, slot], np.random.random(), 0
                while uniform_draw > cdf[arm, level]:
                    level += 1
                reward_sums[arm] += rewards[level]
                pull_counts[arm] += 1
                estimates[arm] = reward_sums[arm] / pull_counts[arm]
            regrets[run, 0] += max(0.0, costs[action] - optimal_cost)
            regrets[run, 1] += max(0.0, threshold - means[action])
    return regrets


def _compare_with_loop(directory, arms, max_arms):
    experiment = csb.Experiment(arms, (csb.Sweep(("ucb1",), (max_arms,)),), runs=20)
    export_arms(arms, table_path := directory / "arms.csv")
    problem = baseline.load_problem(table_path, max_arms)

    def run_loop():
        run_ucb1_loop(problem, problem.optimal_cost, experiment.horizon, experiment.runs)

    # Interleaved, so that variation in machine load affects both timings.
    timing_pairs = [(time_run(experiment, 1), time_call(run_loop)) for _ in range(8)]
    engine_seconds, baseline_seconds = map(min, zip(*timing_pairs, strict=True))
    ratio = engine_seconds / baseline_seconds
    return f"{format_durations(engine_seconds, baseline_seconds)}: {ratio:.2f}× its time"


def run_benchmarks():
    paper_experiment = csb.load("paper-arms")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "ucb1.py")
        path.write_text(UCB1_SOURCE)
        csb.load_policy(path)
        yield (
            "Loading `ucb1.py` again",
            format_duration(time_call(lambda: csb.load_policy(path), 3)),
        )
        for label, arms, max_arms in (
            ("the paper's 18 arms", paper_experiment.arms, 1),
            ("those in threes", paper_experiment.arms, 3),
            ("4 arms", create_random_arms(4), 1),
            ("100 arms", create_random_arms(100), 1),
        ):
            yield f"`ucb1.py`, one thread, {label}", _compare_with_loop(path.parent, arms, max_arms)
        yield from run_window_probe("probe_policy_reload", str(path))
        # numba cannot compile a global dictionary, so this policy runs as plain Python.
        path.write_text(UCB1_SOURCE.replace("2 *", "TWO[0] *") + "TWO = {0: 2}")
        with warnings.catch_warnings(action="ignore"):
            csb.load_policy(path)
        small_experiment = replace(
            paper_experiment, sweeps=(csb.Sweep(("ucb1",)),), horizon=5000, runs=4
        )
        seconds_per_score = time_run(small_experiment) / (
            small_experiment.horizon * small_experiment.runs * len(small_experiment.arms)
        )
        yield "The same as plain Python, all cores", f"{1e9 * seconds_per_score:,.0f} ns per score"
