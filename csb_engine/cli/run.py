"""The ``csb run`` subcommand, which runs an experiment and writes its outputs."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path

from csb_engine.api.loading import get_initial_results, open_origin
from csb_engine.cli.checkpointing import run_with_checkpoints
from csb_engine.cli.import_options import (
    add_import_options,
    parse_import_options,
    suggest_cli_options,
)
from csb_engine.cli.output_writer import OutputRequest, OutputWriter
from csb_engine.cli.policy_option import add_policy_option, load_policies
from csb_engine.cli.publication_options import add_publication_options, parse_publication_options
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.editing.experiment_edits import with_policy_included
from csb_engine.reporting.charts.model import FIGURE_FORMATS
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.text.optimum_text import format_optimum_warning
from csb_engine.reporting.text.result_text import format_convergence_warning, format_run_extent
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.number_parsing import parse_integer

_OVERRIDE_OPTIONS = ("runs", "horizon", "seed")


def _parse_integer_option(args: argparse.Namespace, option: str) -> int:
    with add_error_context(f"--{option}"):
        return parse_integer(getattr(args, option))


def _run_simulation(
    results: SimulationResults,
    thread_count: int | None,
    output_writer: OutputWriter,
    policy_paths: Sequence[Path],
) -> SimulationResults:
    """Complete ``results``, starting from the ``--save`` file's checkpoint if it is further on."""
    session_writer = output_writer.session_writer
    if session_writer:
        resumed_results = session_writer.get_most_advanced_results(results)
        if resumed_results is not results:
            results = resumed_results
            print_note(f"Resuming {session_writer.path} after round {results.completed_rounds:,}.")
    with show_progress("Running") as progress:
        progress(0)
        if session_writer:
            return run_with_checkpoints(
                results, thread_count, progress, output_writer, policy_paths
            )
        return run_to_completion(results, thread_count, progress)


def _print_summary(results: SimulationResults) -> None:
    print(": ".join(filter(None, [results.experiment.title, format_run_extent(results)])))
    table = build_summary_table(results)
    print(table.format_aligned())
    print(table.note)
    if warning := format_convergence_warning(results):
        print(warning)
    if optimum_warning := format_optimum_warning(results.plan):
        print(optimum_warning)


def _run_experiment_command(args: argparse.Namespace) -> None:
    changes = {
        name: _parse_integer_option(args, name)
        for name in _OVERRIDE_OPTIONS
        if getattr(args, name) is not None
    }
    thread_count = None if args.threads is None else _parse_integer_option(args, "threads")
    request = OutputRequest(
        args.out,
        args.figures,
        args.report,
        args.save,
        args.overwrite,
        parse_publication_options(args),
    )
    policies = load_policies(args)
    with suggest_cli_options(), show_progress("Reading") as progress:
        origin = open_origin(args.experiment, progress, **parse_import_options(args))
        with add_error_context(args.experiment):
            sweeps = reduce(with_policy_included, policies, origin.session.experiment).sweeps
            results = get_initial_results(origin.session, sweeps=sweeps, **changes)
    output_writer = OutputWriter(request, origin, results)
    if (saved_results := origin.session.results) and not saved_results.matches_experiment(
        results.experiment
    ):
        difference_text = (
            "a different version of a policy file"
            if saved_results.plan.find_modified_policies()
            else "different parameters"
        )
        print_note(f"The saved results used {difference_text}, so the run restarts.")
    results = _run_simulation(results, thread_count, output_writer, args.policy)
    # Files are written first, because printing can fail or block on a pipe.
    output_writer.write_files(results)
    try:
        _print_summary(results)
        for message in output_writer.success_messages:
            print(message)
    finally:
        if output_writer.error_messages:
            raise InputError(output_writer.error_text)


def register_command(add_subparser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_subparser("run", help="run an experiment and print its summary")
    parser.set_defaults(command=_run_experiment_command)
    parser.add_argument(
        "experiment", metavar="EXPERIMENT", help="a preset, a .toml or .csb file, or a table"
    )
    add_policy_option(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the CSV files here")
    for name in _OVERRIDE_OPTIONS:
        parser.add_argument(f"--{name}", metavar="N", help=f"override the experiment's {name}")
    parser.add_argument(
        "--threads", metavar="N", help="the number of threads; by default one per core"
    )
    parser.add_argument(
        "--figures", type=str.lower, choices=FIGURE_FORMATS, help="add the plots to DIR"
    )
    parser.add_argument(
        "--report",
        nargs="?",
        const=True,
        type=Path,
        metavar="FILE.html",
        help="write the HTML report, by default as DIR/report.html",
    )
    parser.add_argument(
        "--save", type=Path, metavar="FILE.csb", help="save a session, with periodic checkpoints"
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace files that were edited or that no earlier run wrote",
    )
    add_publication_options(parser)
    add_import_options(parser, has_reward_range=True)
