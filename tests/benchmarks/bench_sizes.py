"""Every policy, threshold rule and limit, through each interface, on all cores and random arms."""

import tempfile
from dataclasses import replace
from pathlib import Path

from measurement import (
    create_random_experiment,
    format_duration,
    run_window_probe,
    time_command,
    time_run,
)

import csb_engine as csb
from csb_engine.persistence.session import Session, save_session
from csb_engine.policies.registry import POLICIES

COLUMNS = "API", "Command", "Window", "Longest stall"
_THRESHOLD_OPTIONS = (
    {},
    {"threshold": "best", "subsidy": 0.1},
    {"threshold": csb.ReferenceArm("arm 0001"), "subsidy": 0.02},
)


def _time_interfaces(*experiments):
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory, f"{index}.csb") for index in range(len(experiments))]
        for experiment, file in zip(experiments, files, strict=True):
            save_session(Session(experiment), file)
        api_seconds = [time_run(experiment) for experiment in experiments]
        command_times = [time_command("run", file) for file in files]
        window_seconds, stalls = zip(
            *(map(float, row) for row in run_window_probe("probe_full_run", *files)), strict=True
        )
    return [
        ", ".join(map(format_duration, times))
        for times in (api_seconds, command_times, window_seconds, [max(stalls)])
    ]


def run_benchmarks():
    yield from measure_policies()
    yield from measure_sizes()


def measure_policies():
    for name, policy in POLICIES.items():
        rules = (
            _THRESHOLD_OPTIONS[1:]
            if policy.get_unsupported_reason("threshold")
            else _THRESHOLD_OPTIONS
        )
        for max_arms in (1,) if policy.get_unsupported_reason("max_arms") else (1, 3, "mix"):
            experiments = [create_random_experiment(18, name, max_arms, **rule) for rule in rules]
            yield f"`{name}`, `max_arms` {max_arms}", *_time_interfaces(*experiments)


def measure_sizes():
    sweep = csb.Sweep(("ucb", "adaptive"), (1, 2), tuple(0.5 + step / 20 for step in range(50)))
    for label, experiment in {
        "2 arms, 1 run of 100 rounds": create_random_experiment(2, runs=1, horizon=100),
        "1,000 arms": create_random_experiment(1000),
        "1,000 arms, `mix`": create_random_experiment(1000, max_arms="mix"),
        "1,000 arms in pairs": create_random_experiment(1000, max_arms=2),
        "200 arms in threes": create_random_experiment(200, max_arms=3),
        "30 arms, up to 6 per round": create_random_experiment(30, max_arms=6),
        "100,000 runs of 5,000 rounds": create_random_experiment(runs=100_000, horizon=5000),
        "10^10 rounds, 3 arms per round": create_random_experiment(max_arms=3, horizon=10**10),
        "200 settings": replace(create_random_experiment(), sweeps=(sweep,)),
        "Every round recorded": create_random_experiment(max_arms=3, points=50_000),
    }.items():
        yield label, *_time_interfaces(experiment)
