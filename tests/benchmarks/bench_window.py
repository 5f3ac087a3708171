"""Latency and frame rates of the main window at 1600×1000."""

import tempfile
import time

from measurement import run_window_probe

PROBE_NAMES = (
    "probe_paper_experiment",
    "probe_edit_latency",
    "probe_teaching_pages",
    "probe_twelve_settings",
    "probe_long_horizon",
    "probe_many_arms",
    "probe_file_operations",
)


def run_benchmarks():
    with tempfile.TemporaryDirectory() as cache_directory:
        for cache_state in ("cold", "warm"):
            for label, value in run_window_probe(
                "probe_startup", repr(time.time()), NUMBA_CACHE_DIR=cache_directory
            ):
                yield f"{label}, {cache_state} cache", value
    for probe_name in PROBE_NAMES:
        yield from run_window_probe(probe_name)
