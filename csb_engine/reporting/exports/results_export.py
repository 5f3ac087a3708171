"""Export of results to a directory: CSV files, the experiment file, figures and tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import tomli_w

from csb_engine.importing.spec import ImportSpec
from csb_engine.model.arms import sort_arms_by_name
from csb_engine.model.experiment import Experiment
from csb_engine.persistence.experiment_serialisation import experiment_to_dict
from csb_engine.reporting.exports.arm_export import serialise_arms_csv
from csb_engine.reporting.exports.csv_writer import create_excel_copies, iter_csv_chunks
from csb_engine.reporting.exports.publication_options import (
    DEFAULT_PUBLICATION_OPTIONS,
    PublicationOptions,
)
from csb_engine.reporting.exports.report_writer import render_report_with_checksum
from csb_engine.reporting.tables.result_frames import RESULT_TABLE_BUILDERS, iter_setting_frames
from csb_engine.reporting.text.labels import format_csv_label
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.utils.directory_export import find_files_to_replace, write_files_atomically
from csb_engine.utils.errors import add_error_context
from csb_engine.utils.version import VERSION

_EXPERIMENT_FILENAME, _ARMS_FILENAME, REPORT_FILENAME = "experiment.toml", "arms.csv", "report.html"
DATA_FILENAMES = (
    *(f"{name}.csv" for name in RESULT_TABLE_BUILDERS),
    _EXPERIMENT_FILENAME,
    _ARMS_FILENAME,
)


def _iter_report_chunks(
    results: SimulationResults, publication_options: PublicationOptions
) -> Iterator[bytes]:
    yield render_report_with_checksum(results, publication_options.get_baseline_index(results.plan))


def _needs_excel_copies(plan: SimulationPlan) -> bool:
    texts = [
        *(arm.name for arm in plan.experiment.arms),
        *(format_csv_label(resolved_setting.label) for resolved_setting in plan.resolved_settings),
    ]
    return not all(map(str.isascii, texts))


def _build_csv_files(results: SimulationResults) -> dict[str, Iterable[bytes]]:
    tables = {
        name: iter_csv_chunks(iter_setting_frames(results, name)) for name in RESULT_TABLE_BUILDERS
    }
    return {f"{name}.csv": chunks for name, chunks in tables.items()} | {
        _ARMS_FILENAME: _iter_arms_chunks(results)
    }


def _iter_arms_chunks(results: SimulationResults) -> Iterator[bytes]:
    yield serialise_arms_csv(sort_arms_by_name(results.experiment.arms))


def _build_export_files(
    results: SimulationResults, include_report: bool, publication_options: PublicationOptions
) -> dict[str, Iterable[bytes]]:
    """Return every file but the figures, by name. Each is computed when its chunks are read."""
    publication_options.validate_for_plan(results.plan)
    files = _build_csv_files(results)
    if _needs_excel_copies(results.plan):
        files |= create_excel_copies(_build_csv_files(results))
    document = {"version": VERSION, "arms": _ARMS_FILENAME} | experiment_to_dict(results.experiment)
    if "import_spec" in document:
        document["import_spec"] = ImportSpec.from_toml(document["import_spec"]).to_options()
    files[_EXPERIMENT_FILENAME] = [tomli_w.dumps(document).encode()]
    if include_report:
        files[REPORT_FILENAME] = _iter_report_chunks(results, publication_options)
    return files | publication_options.build_table_files(results)


def _run_minimal_experiment(experiment: Experiment) -> SimulationResults:
    """Return results with minimal horizons and runs, whose charts have the full results' keys."""
    reduced_horizons = {horizon: rank for rank, horizon in enumerate(experiment.horizons, 1)}
    sweeps = tuple(
        replace(sweep, horizon=tuple(reduced_horizons[horizon] for horizon in sweep.horizon))
        for sweep in experiment.sweeps
    )
    horizon, run_count = reduced_horizons.get(experiment.horizon, 1), min(experiment.runs, 2)
    minimal_experiment = replace(experiment, sweeps=sweeps, horizon=horizon, runs=run_count)
    return run_to_completion(
        SimulationResults.from_plan(SimulationPlan(minimal_experiment)), thread_count=1
    )


def check_export(
    results: SimulationResults,
    output_directory: Path,
    figure_format: str | None = None,
    include_report: bool = False,
    overwrite: bool = False,
    publication_options: PublicationOptions = DEFAULT_PUBLICATION_OPTIONS,
) -> list[str]:
    """Return the names of the files that ``export_results`` would replace, or raise its errors.

    ``results`` may be incomplete, so the check can precede the simulation.
    """
    names = [*_build_export_files(results, include_report, publication_options)]
    files_to_replace = find_files_to_replace(output_directory, names, overwrite)
    with add_error_context(f"Cannot write to {output_directory}"):
        has_existing_figures = figure_format and any(output_directory.glob(f"*.{figure_format}"))
    if figure_format and has_existing_figures:
        names += publication_options.build_figure_files(
            _run_minimal_experiment(results.experiment),
            figure_format,
            publication_options.get_baseline_index(results.plan),
        )
        files_to_replace = find_files_to_replace(output_directory, names, overwrite)
    return files_to_replace


def export_results(
    results: SimulationResults,
    output_directory: Path,
    figure_format: str | None = None,
    include_report: bool = False,
    overwrite: bool = False,
    publication_options: PublicationOptions = DEFAULT_PUBLICATION_OPTIONS,
) -> list[str]:
    """Write ``output_directory``, with figures if ``figure_format``, and return the file names."""
    files = _build_export_files(results, include_report, publication_options)
    if figure_format:
        files |= publication_options.build_figure_files(
            results, figure_format, publication_options.get_baseline_index(results.plan)
        )
    write_files_atomically(output_directory, files, overwrite)
    return list(files)
