"""Implement ``csb arms``."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from csb_engine.cli.import_options import (
    add_import_options,
    parse_import_options,
    suggest_cli_options,
)
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.importing.sources import read_arms
from csb_engine.reporting.exports.arm_export import build_arms_overview


def _run_arms_command(args: argparse.Namespace) -> None:
    from csb_engine.reporting.exports.csv_writer import iter_csv_chunks

    options = parse_import_options(args)
    with suggest_cli_options(), show_progress("Reading") as progress:
        result = read_arms(args.sources, progress=progress, **options)
    sys.stdout.write(b"".join(iter_csv_chunks([build_arms_overview(result.arms)])).decode())
    for note in result.notes:
        print_note(note)


def register_command(add_subparser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_subparser("arms", help="read a source of arms and print it as CSV")
    parser.set_defaults(command=_run_arms_command)
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a table, an evaluation log, MovieLens or a built-in table; several are one table",
    )
    add_import_options(parser, has_reward_range=True)
