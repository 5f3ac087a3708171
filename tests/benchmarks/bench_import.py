"""Time and memory of importing large files, against what the libraries take just to read them."""

from __future__ import annotations

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from measurement import (
    format_duration,
    format_peak_memory,
    run_window_probe,
    time_call,
    time_command,
    time_run,
)
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from csb_engine import Experiment, Sweep
from csb_engine.importing.sources import read_arms
from csb_engine.reporting.exports.arm_export import export_arms

RATING_COUNT = 25_000_000
FILM_COUNT = 62_000
OBSERVATION_COUNT = 10_000_000
# The ratings repeat one block of rows, which is far quicker to write and no quicker to read.
BLOCK_ROW_COUNT = 1_000_000


def write_movielens(directory: Path, rating_count: int = RATING_COUNT) -> None:
    """A data set like MovieLens 25M: 20 genres, and a few films that get most ratings."""
    rng = np.random.default_rng(0)
    ids = np.sort(rng.choice(210_000, FILM_COUNT, replace=False)) + 1
    lines = ["movieId,title,genres\n"]
    for film in ids:
        genres = "|".join(f"Genre {g}" for g in rng.choice(20, rng.integers(1, 5), replace=False))
        lines.append(f'{film},"Film {film}, The (1999)",{genres}\n')
    (directory / "movies.csv").write_text("".join(lines), encoding="utf-8")
    block = pd.DataFrame(
        {
            "userId": np.sort(rng.integers(1, 162_000, BLOCK_ROW_COUNT)),
            "movieId": ids[(rng.random(BLOCK_ROW_COUNT) ** 4 * FILM_COUNT).astype(int)],
            "rating": rng.integers(1, 11, BLOCK_ROW_COUNT) / 2,
            "timestamp": rng.integers(8 * 10**8, 16 * 10**8, BLOCK_ROW_COUNT),
        }
    )
    _write_repeated_block(block, rating_count, directory / "ratings.csv")


def make_observations(arm_count: int = 20, row_count: int = OBSERVATION_COUNT) -> pa.Table:
    """A log with continuous scores and costs, nearly all distinct."""
    rng = np.random.default_rng(0)
    model = np.arange(row_count) % arm_count
    return pa.table(
        {
            "model": pa.array([f"model-{index}" for index in range(arm_count)]).take(model),
            "score": rng.beta(2 + 5 * model / arm_count, 3).round(8),
            "cost": ((1 + model) * rng.gamma(4, 0.001, row_count)).round(6),
        }
    )


def write_csv(table: pa.Table, path: Path, delimiter: str = ",") -> None:
    """Write ``table`` without quotes, and with decimal commas if ``delimiter`` is a semicolon."""
    options = arrow_csv.WriteOptions(delimiter=delimiter, quoting_style="none")
    arrow_csv.write_csv(table, path, options)
    if delimiter == ";":
        path.write_bytes(path.read_bytes().replace(b".", b","))


def _compare_variants(path: Path) -> Iterator[tuple[str, str]]:
    """Time logs of other kinds, each written to ``path`` in turn."""
    log = make_observations(10)
    items = pa.array(np.arange(len(log)) // 10).cast(pa.string())
    costs = log["cost"].cast(pa.string())
    missing_costs = pc.if_else(np.arange(len(log)) % 101 == 0, "NA", costs)
    dollar_costs = pc.binary_join_element_wise("$", costs, "")
    rewards = pc.round(pc.multiply(log["score"], 100), 6)
    for label, table, delimiter in (
        ("With 1% of costs NA", log.set_column(2, "cost", missing_costs), ","),
        ("With dollar signs", log.set_column(2, "cost", dollar_costs), ","),
        ("With rewards up to 100", log.set_column(1, "reward", rewards), ","),
        ("With 1,000 arms", make_observations(1000), ","),
        ("With a million items", log.append_column("item", items), ","),
        ("With semicolons and decimal commas", log, ";"),
    ):
        write_csv(table, path, delimiter)
        read = partial(pd.read_csv, path, sep=delimiter, decimal="," if delimiter == ";" else ".")
        yield label, _format_import_time(path, {"pandas.read_csv": read})


def _write_repeated_block(block: pd.DataFrame, row_count: int, path: Path) -> None:
    header, _, body = block.to_csv(index=False, lineterminator="\n").encode().partition(b"\n")
    with path.open("wb") as stream:
        stream.write(header + b"\n")
        for _ in range(row_count // BLOCK_ROW_COUNT):
            stream.write(body)


def _time_import(source: Path) -> tuple[float, float, str]:
    """Seconds, the longest wait between reports of progress, and the memory at its peak."""
    timestamps: list[float] = []
    read = partial(read_arms, source, accept=True)
    read(progress=lambda _: timestamps.append(time.perf_counter()))
    memory = format_peak_memory()
    elapsed_seconds = min(timestamps[-1] - timestamps[0], time_call(read))
    return elapsed_seconds, float(np.diff(timestamps).max()), memory


def _format_import_time(source: Path, baselines: dict[str, Callable[[], object]]) -> str:
    baseline_seconds = {
        name: time_call(baseline, repeats=2) for name, baseline in baselines.items()
    }
    # A fresh process, so that the peak is the import's own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        elapsed_seconds, max_progress_interval, memory = pool.submit(_time_import, source).result()
    ratios = " and ".join(
        f"{elapsed_seconds / time:.2f}× `{name}`" for name, time in baseline_seconds.items()
    )
    return (
        f"{format_duration(elapsed_seconds)}, {ratios}; peak {memory}; "
        f"progress at least every {format_duration(max_progress_interval)}"
    )


def _compare_import(
    label: str, source: Path, baselines: dict[str, Callable[[], object]]
) -> Iterator[tuple[str, str]]:
    yield label, _format_import_time(source, baselines)
    window_time, stall = run_window_probe("probe_import", source)[0]
    command_time = format_duration(time_command("arms", source))
    yield (
        "The same by `csb arms`, and in the window",
        f"{command_time}; {window_time} (longest stall {stall})",
    )


def run_benchmarks() -> Iterator[tuple[str, str]]:
    """Each figure, with its label."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_movielens(directory)
        yield from _compare_import(
            "Import 25 million ratings",
            directory,
            {"pandas.read_csv": lambda: pd.read_csv(directory / "ratings.csv", usecols=[1, 2])},
        )
        log_path = directory / "log.csv"
        write_csv(make_observations(), log_path)
        yield from _compare_import(
            "Import 10 million observations",
            log_path,
            {
                "pandas.read_csv": lambda: pd.read_csv(log_path),
                "pyarrow.csv.read_csv": lambda: arrow_csv.read_csv(log_path),
            },
        )
        parquet_path = directory / "log.parquet"
        parquet.write_table(arrow_csv.read_csv(log_path), parquet_path)
        yield from _compare_import(
            "The same as Parquet",
            parquet_path,
            {"pyarrow.parquet.read_table": lambda: parquet.read_table(parquet_path)},
        )
        yield from _compare_variants(directory / "variant.csv")

        arms = read_arms(log_path).arms
        experiment = Experiment(arms, (Sweep(max_arms=(1, 2, 3)),), runs=100)
        yield "Three settings on those arms", format_duration(time_run(experiment))
        row_count = sum(len(arm.histogram.rewards) for arm in arms)
        for suffix in (".csv", ".xlsx"):
            path = directory / f"arms{suffix}"
            write_seconds = time_call(lambda path=path: export_arms(arms, path))
            read_seconds = time_call(lambda path=path: read_arms(path))
            yield (
                f"Export and import {row_count:,} rows as {suffix}",
                f"{format_duration(write_seconds)}, {format_duration(read_seconds)}",
            )
