"""Timing, memory measurement and synthetic experiments for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import csb_engine as csb
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.runner import compile_kernels

# Explicit, so that a change of the default run count does not change the workload.
RUN_COUNT = 100


def time_call(function, repeats=1):
    """Return the minimum duration in seconds of ``repeats`` calls of ``function``."""
    min_seconds = float("inf")
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        min_seconds = min(min_seconds, time.perf_counter() - start_time)
    return min_seconds


def time_run(experiment, threads=None, repeats=1):
    """Return the seconds that ``csb.run(experiment)`` takes, excluding kernel compilation."""
    compile_kernels(SimulationPlan(experiment))
    return time_call(lambda: csb.run(experiment, threads=threads), repeats)


def time_command(*arguments, **environment):
    """Return the seconds that a ``csb`` process takes, including start-up."""
    code = "import sys; from csb_engine.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return time_call(
        lambda: subprocess.run(
            command, check=True, capture_output=True, env=os.environ | environment
        )
    )


def run_window_probe(probe_name, *arguments, **environment):
    """Run the function ``probe_name`` of ``window_probes`` in a new process; return its rows."""
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        environment["QT_QPA_PLATFORM"] = "offscreen"
    command = [sys.executable, Path(__file__).with_name("window_probes.py"), probe_name, *arguments]
    with tempfile.TemporaryDirectory() as home_directory:
        output = subprocess.check_output(
            command,
            env=os.environ | environment | {"CSB_LAB_HOME": home_directory},
            encoding="utf-8",
        )
    return [line.split("\t") for line in output.splitlines()]


def measure_peak_allocation(function):
    """Return the peak traced allocation during ``function``, in megabytes."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def format_peak_memory():
    """Return the peak resident memory of this process, where ``/proc`` reports it."""
    status_path = Path("/proc/self/status")
    if not status_path.exists():
        return "unknown on this system"
    return f"{int(status_path.read_text().partition('VmHWM:')[2].split()[0]) / 1000:.0f} MB"


def format_duration(elapsed_seconds):
    return (
        f"{1000 * elapsed_seconds:.3g} ms"
        if elapsed_seconds < 0.9995
        else f"{elapsed_seconds:.3g} s"
    )


def format_durations(measured_seconds, reference_seconds):
    return f"{format_duration(measured_seconds)} against {format_duration(reference_seconds)}"


def create_random_arms(arm_count, seed=0):
    """Return arms with rewards from 1 to 5, whose costs correlate with their means."""
    rng = np.random.default_rng([arm_count, seed])
    weights = rng.dirichlet([2, 4, 8, 10, 6], arm_count)
    costs = np.abs(weights @ np.arange(1, 6) - 2.5 + rng.normal(0, 0.15, arm_count)).round(3)
    return tuple(
        csb.Arm(
            f"arm {index:04}", cost, csb.Histogram((1.0, 2.0, 3.0, 4.0, 5.0), tuple(probabilities))
        )
        for index, (cost, probabilities) in enumerate(
            zip(costs.tolist(), weights.tolist(), strict=True)
        )
    )


def create_random_experiment(
    arm_count=18, policy="adaptive", max_arms=1, runs=RUN_COUNT, **changes
):
    sweeps = (csb.Sweep((policy,), (max_arms,)),)
    return csb.Experiment(create_random_arms(arm_count), sweeps, runs=runs, **changes)
