"""Saving, loading and exporting through the API, and complete ``csb`` processes."""

import tempfile
from pathlib import Path

from measurement import RUN_COUNT, format_duration, time_call, time_command

import csb_engine as csb


def _time_file_operations(study, directory):
    directory.mkdir()
    operations = {
        "save": lambda: study.save(directory / "saved.csb"),
        "open": lambda: csb.load(directory / "saved.csb"),
        "CSV": lambda: study.export(directory / "csv"),
        "CSV and report": lambda: study.export(directory / "report", report=True),
    }
    return ", ".join(
        f"{name} {format_duration(time_call(operation))}" for name, operation in operations.items()
    )


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory_name:
        directory, paper_study = Path(directory_name), csb.run("paper-arms", runs=RUN_COUNT)
        paper_study.export(directory / "imports", "png")
        for index, (label, study) in enumerate(
            {
                "The paper's study": paper_study,
                "Every round recorded": csb.run("paper-arms", runs=RUN_COUNT, points=50_000),
                "100,000 runs": csb.run("paper-arms", runs=100_000, horizon=1000, points=100),
            }.items()
        ):
            yield label, _time_file_operations(study, directory / str(index))
        times = {
            file_format: time_call(
                lambda file_format=file_format: paper_study.export(
                    directory / file_format, file_format
                )
            )
            for file_format in ("png", "svg", "pdf")
        }
        figure_count = len(list((directory / "png").glob("*.png")))
        yield (
            f"The study's {figure_count} figures",
            ", ".join(
                f"{file_format} {format_duration(elapsed_seconds)}"
                for file_format, elapsed_seconds in times.items()
            ),
        )

        run_arguments = "run", "paper-arms", "--runs", RUN_COUNT
        yield "`csb presets`", format_duration(time_command("presets"))
        yield "`csb arms movielens-1m`", format_duration(time_command("arms", "movielens-1m"))
        yield (
            "`csb run paper-arms`, cold cache",
            format_duration(time_command(*run_arguments, NUMBA_CACHE_DIR=str(directory / "cache"))),
        )
        yield "`csb run paper-arms`", format_duration(time_command(*run_arguments))
        yield (
            "The same with `--out` and `--save`",
            format_duration(
                time_command(
                    *run_arguments, "--out", directory / "a", "--save", directory / "a.csb"
                )
            ),
        )
        yield (
            "The same with `--figures png --report`",
            format_duration(
                time_command(
                    *run_arguments, "--out", directory / "b", "--figures", "png", "--report"
                )
            ),
        )
