"""The ``csb`` command. Each subcommand has its own module."""

from __future__ import annotations

import argparse
import io
import re
import sys
from collections.abc import Sequence
from typing import Any

from csb_engine.cli import arms, decide, frontier, league, presets, run
from csb_engine.cli.terminal import print_note, redirect_to_devnull
from csb_engine.utils.atomic_write import OutputExistsError
from csb_engine.utils.errors import InputError
from csb_engine.utils.version import PRODUCT_NAME, VERSION


class _CommandParser(argparse.ArgumentParser):
    """A parser that reads every negative number, such as -1e-3 or -0,5, as a value."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Before Python 3.14, argparse parses any but a plain decimal as an unknown option.
        self._negative_number_matcher = re.compile(r"-[.,]?\d")


def _build_parser() -> argparse.ArgumentParser:
    parser = _CommandParser("csb", description=f"{PRODUCT_NAME} without its window.")
    parser.add_argument("--version", action="version", version=f"{PRODUCT_NAME} {VERSION}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command_module in (run, league, decide, frontier, arms, presets):
        command_module.register_command(subparsers.add_parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line ``arguments``, and return the exit status.

    The status is 0 on success, 1 if standard output cannot be written, 2 for invalid input and 130
    after ``KeyboardInterrupt``.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file name may contain bytes that are not valid UTF-8.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = _build_parser().parse_args(arguments)
    try:
        args.command(args)
        if sys.stdout:
            sys.stdout.flush()
    except OutputExistsError as error:
        print_note(f"csb: {error} Choose another name, or add --overwrite.")
        return 2
    except InputError as error:
        print_note(f"csb: {error}")
        return 2
    except MemoryError:
        print_note("csb: Out of memory. Lower runs, points or max_arms.")
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        # File errors have been converted to InputError, so this is an error of standard output.
        redirect_to_devnull(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            print_note(f"csb: {error}")
        return 1
    return 0
