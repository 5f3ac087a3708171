"""Scaling of time and memory with the size of the experiment, through the API."""

from dataclasses import replace

from measurement import (
    create_random_experiment,
    format_duration,
    format_durations,
    measure_peak_allocation,
    time_run,
)

import csb_engine as csb
from csb_engine.simulation.plan import SimulationPlan


def _format_time_ratio(scaled_experiment, base_experiment, threads=None, repeats=3):
    scaled_seconds, base_seconds = (
        time_run(experiment, threads, repeats)
        for experiment in (scaled_experiment, base_experiment)
    )
    ratio = scaled_seconds / base_seconds
    return f"{format_durations(scaled_seconds, base_seconds)}: {ratio:.1f}× the time"


def run_benchmarks():
    base_experiment = create_random_experiment(max_arms=2)
    base_megabytes = measure_peak_allocation(lambda: csb.run(base_experiment))
    for label, scaled_experiment in {
        "runs": replace(base_experiment, runs=1000),
        "arms (95× the actions)": create_random_experiment(180, max_arms=2),
        "horizon": replace(base_experiment, horizon=500_000),
    }.items():
        memory_ratio = (
            measure_peak_allocation(
                lambda scaled_experiment=scaled_experiment: csb.run(scaled_experiment)
            )
            / base_megabytes
        )
        time_ratio_text = _format_time_ratio(scaled_experiment, base_experiment)
        yield f"Ten times the {label}", f"{time_ratio_text}, {memory_ratio:.1f}× the memory"

    mixture_experiment = create_random_experiment(max_arms="mix")
    yield (
        "1,000 times the horizon under `mix`",
        _format_time_ratio(replace(mixture_experiment, horizon=50_000_000), mixture_experiment),
    )
    pair_experiment = create_random_experiment(300, max_arms=2, runs=20)
    for rule in ("best", csb.ReferenceArm(pair_experiment.arms[0].name)):
        unknown_threshold_experiment = replace(pair_experiment, threshold=rule, subsidy=0.1)
        known_threshold_experiment = replace(
            pair_experiment,
            threshold=SimulationPlan(unknown_threshold_experiment).resolved_settings[0].threshold,
        )
        rule_text = "the best" if rule == "best" else "a reference arm"
        label = f"300 arms in pairs, a fraction of {rule_text}, against"
        yield (
            f"{label} the same threshold, known",
            _format_time_ratio(unknown_threshold_experiment, known_threshold_experiment),
        )
        yield (
            f"{label} the known average threshold",
            _format_time_ratio(unknown_threshold_experiment, pair_experiment),
        )

    for run_count in (1_000, 10_000, 20_000, 40_000, 100_000):
        elapsed_seconds = time_run(
            create_random_experiment(100, horizon=300, runs=run_count), threads=1
        )
        microseconds_per_run = 1e6 * elapsed_seconds / run_count
        yield (
            f"{run_count:,} runs of 300 rounds among 100 arms, one thread",
            f"{format_duration(elapsed_seconds)}, or {microseconds_per_run:.0f} µs per run",
        )
