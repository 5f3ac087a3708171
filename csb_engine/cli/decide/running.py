"""``csb decide run``."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
    parse_integer_option,
    parse_number_option,
)
from csb_engine.cli.terminal import print_note, show_status_line
from csb_engine.decisions.runner.coordinator import RunnerOptions
from csb_engine.decisions.runner.evaluators import load_evaluate_function
from csb_engine.decisions.runner.status import RunnerStatus
from csb_engine.reporting.text.decision_text import format_summary
from csb_engine.reporting.text.runner_text import format_runner_counts, format_stop_reason
from csb_engine.utils.errors import InputError
from csb_engine.utils.signals import defer_signals

_OPTIONS_BY_FIELD = {"n_jobs": "--jobs", "max_spend": "--max-spend", "timeout": "--timeout"}


class _ProgressPrinter:
    """Updates the status line, and prints a note for the first failure and for a stop signal."""

    def __init__(self, update_line: Callable[[str], None]) -> None:
        self._update_line = update_line
        self._has_failed = self._is_stopping = False

    def __call__(self, status: RunnerStatus) -> None:
        if status.error and not self._has_failed and status.stop_reason != "error":
            self._has_failed = True
            print_note(status.error)
        if status.stop_reason == "stopped" and status.running_count and not self._is_stopping:
            self._is_stopping = True
            print_note("Waiting for the trials in flight. Press Ctrl+C again to abandon them.")
        self._update_line(format_runner_counts(status))


def _run_trials(decision: Decision, args: ParsedArguments) -> None:
    # Whether argparse keeps the separator depends on its position and on Python's version.
    program = args.program[args.program[:1] == ["--"] :]
    if bool(program) == (args.evaluate is not None):
        raise InputError("Give one of: --evaluate FILE.py, -- PROGRAM ARG ….")
    options = RunnerOptions(
        parse_integer_option("--jobs", args.jobs),
        parse_number_option("--max-spend", args.max_spend),
        parse_number_option("--timeout", args.timeout),
    )
    evaluate = program or load_evaluate_function(args.evaluate)
    with defer_signals():  # until the result is printed
        with show_status_line() as update_line:
            status = decision.run(evaluate, **vars(options), progress=_ProgressPrinter(update_line))
        print_note(format_runner_counts(status))
        print(format_summary(decision.get_summary()), flush=True)
        if status.stop_reason == "error":
            raise InputError(status.error)
        if status.stop_reason != "verdict":
            print_note(format_stop_reason(status))


def _run_trials_with_option_names(decision: Decision, args: ParsedArguments) -> None:
    try:
        _run_trials(decision, args)
    except InputError as error:
        if error.field in _OPTIONS_BY_FIELD:
            error.args = (str(error).replace(error.field, _OPTIONS_BY_FIELD[error.field], 1),)
        raise


def register_subcommands(subcommands: Subcommands) -> None:
    parser = subcommands.add(
        "run", _run_trials_with_option_names, "run trials in parallel until the verdict"
    )
    add_argument = parser.add_argument
    add_argument(
        "--evaluate", type=Path, metavar="FILE.py", help="a file that defines evaluate(name, item)"
    )
    add_argument("--jobs", default="1", metavar="N", help="trials in flight; 1 by default")
    add_argument("--max-spend", metavar="X", help="a limit on the decision's total spend")
    add_argument("--timeout", metavar="SECONDS", help="after which one trial counts as failed")
    # Unlike "*", PARSER allows options before the program, and keeps a "--" among its arguments.
    add_argument(
        "program",
        nargs=argparse.PARSER,
        default=[],
        metavar="-- PROGRAM",
        help="gets CSB_ARM and CSB_ITEM, and prints the reward and optionally the cost last",
    ).required = False
