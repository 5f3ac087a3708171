"""``csb frontier``: what mixing, routing and cascading would cost at a threshold."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, get_args

from csb_engine.analysis.frontier.fitting import CascadeCheck
from csb_engine.api.frontier import Frontier, fit_source
from csb_engine.api.frontier_source import read_frontier_source
from csb_engine.cli.import_options import (
    add_import_options,
    parse_import_options,
    suggest_cli_options,
)
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.decisions.criteria import parse_criterion
from csb_engine.reporting.charts.model import FIGURE_FORMATS
from csb_engine.teaching.example_items import EXAMPLE_TRIALS_TITLE, build_example_trials
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_count

_EXAMPLE_SOURCE = "example"
_VALUE_OPTIONS = {
    "threshold": ("X", "the mean reward to reach: a number, “best” or an arm's name"),
    "subsidy": ("FRACTION", "the fraction of the best or the reference arm's mean to give up"),
    "confidence": ("FRACTION", "by default the decision's, or 0.95"),
    "check_cost": ("X", "the cost of checking one answer in a cascade"),
    "passing_reward": ("X", "the worst reward that --check reward accepts; by default the best"),
}


def _parse_values(args: argparse.Namespace, arm_names: Collection[str]) -> dict[str, Any]:
    values = {}
    for field in _VALUE_OPTIONS:
        if (text := getattr(args, field)) is not None:
            with add_error_context(f"--{field.replace('_', '-')}"):
                values[field] = parse_criterion(field, text, arm_names)
    return values


def _run_frontier_command(args: argparse.Namespace) -> None:
    from csb_engine.reporting.exports.csv_writer import iter_csv_chunks

    if args.figures and not args.out:
        raise InputError("--figures needs --out DIR.", "figures")
    is_example = args.sources == [_EXAMPLE_SOURCE] and not Path(_EXAMPLE_SOURCE).exists()
    with suggest_cli_options(), show_progress("Reading") as progress:
        source = read_frontier_source(
            build_example_trials() if is_example else args.sources,
            progress=progress,
            **parse_import_options(args),
        )
    values = _parse_values(args, source.data.samples.names)
    with show_progress("Fitting") as progress:
        selection = fit_source(source, progress=progress, check=args.check, **values)
    frontier = Frontier(EXAMPLE_TRIALS_TITLE if is_example else source.name, selection)
    notes = ["The example's trials are invented."] if is_example else [*source.import_notes]
    notes += [*frontier.notes, frontier.headline]
    if selection.fit.missing_inputs.get("cascade") == "check":
        notes.insert(-1, "If the reward can be checked in production, add --check reward.")
    if args.out:
        file_names = frontier.export(args.out, args.figures or "png", args.overwrite)
        notes.append(f"Wrote {format_count(len(file_names), 'file')} to {args.out}.")
    sys.stdout.write(b"".join(iter_csv_chunks([frontier.table])).decode())
    sys.stdout.flush()
    for note in notes:
        print_note(note)


def register_command(add_subparser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_subparser("frontier", help="find what mixing, routing and cascading would save")
    parser.set_defaults(command=_run_frontier_command)
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help=f"a decision, tables or evaluation logs, or “{_EXAMPLE_SOURCE}” for invented trials",
    )
    for field, (metavar, text) in _VALUE_OPTIONS.items():
        parser.add_argument(f"--{field.replace('_', '-')}", metavar=metavar, help=text)
    parser.add_argument(
        "--check",
        choices=get_args(CascadeCheck),
        default="accepted",
        help="what tells a cascade to stop: the accepted column (the default), or the reward, if "
        "it can be checked in production",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write the strategies, the plot and a report"
    )
    parser.add_argument("--figures", choices=FIGURE_FORMATS, help="the plot's format")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files that are not from an earlier export"
    )
    add_import_options(parser, has_reward_range=True)
