"""``csb decide record``."""

from __future__ import annotations

import argparse

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
    parse_integer_option,
    parse_number_option,
    print_confirmation,
)
from csb_engine.cli.import_options import (
    add_import_options,
    parse_import_options,
    suggest_cli_options,
)
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.decisions.entries import FILE_MODES
from csb_engine.decisions.outcome_import import (
    read_outcome_batch,
)
from csb_engine.decisions.repeated_files import AlreadyRecordedError, FileModeRequiredError
from csb_engine.utils.errors import InputError
from csb_engine.utils.number_parsing import parse_number


def _record_file(decision: Decision, args: ParsedArguments) -> str:
    with show_progress("Reading") as progress, suggest_cli_options():
        batch = read_outcome_batch(args.source, decision, progress, **parse_import_options(args))
    try:
        result = batch.record_to(
            decision, args.again, parse_integer_option("--skip", args.skip), args.file_mode
        )
    except AlreadyRecordedError as error:
        skip_hint = f"Add --skip {error.row_count} to record the rest. " if error.row_count else ""
        remedy = f"{skip_hint}If they are really new trials, add --again."
        if isinstance(error, FileModeRequiredError):
            remedy = f"Add --file-mode batches or --file-mode totals; it is remembered. {skip_hint}"
        raise InputError(f"{', '.join(args.source)}: {error} {remedy}".rstrip()) from None
    except InputError as error:
        if error.field == "id":
            raise InputError(f"{error} To ignore the file’s ids, add --column id=") from None
        raise
    for note_text in batch.notes:
        print_note(note_text)
    return f"Recorded {result}."


def _record_trial(decision: Decision, args: ParsedArguments) -> str:
    cost = parse_number_option("--cost", args.cost)
    if args.failed:
        is_new = decision.tell_failure(args.name, args.id, item=args.item, cost=cost)
    else:
        reward = parse_number(args.reward)
        is_new = decision.tell(args.name, reward, args.id, item=args.item, cost=cost)
    if is_new:
        return "Recorded."
    if not args.item:
        return "That trial is already recorded, so it counts once."
    if args.id:
        return "That trial or its item is already recorded for this arm, so it counts once."
    return "This arm already has a value on that item, so the trial adds only to the spend."


def _record_outcomes(decision: Decision, args: ParsedArguments) -> None:
    input_modes = [args.reward is not None, args.failed, bool(args.tally), args.source is not None]
    if sum(input_modes) != 1 or (args.name is None) != input_modes[-1]:
        raise InputError(
            "Give one of: NAME REWARD, NAME --failed, NAME --tally SUCCESSES TRIALS, --from SOURCE."
        )
    if args.id is not None and any(input_modes[2:]):
        raise InputError("--id is for one trial. A file can hold its ids in a column “trial_id”.")
    if (args.item is not None or args.cost is not None) and any(input_modes[2:]):
        raise InputError("--item and --cost are for one trial. A file can have such columns.")
    if args.source is not None:
        message = _record_file(decision, args)
    elif args.tally:
        successes, trials = (parse_integer_option("--tally", text) for text in args.tally)
        message = f"Recorded {decision.tell_tally(args.name, successes, trials)}."
    else:
        message = _record_trial(decision, args)
    print_confirmation(decision, message)


def _add_record_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("name", nargs="?", metavar="NAME")
    add_argument("reward", nargs="?", metavar="REWARD")
    add_argument("--id", help="names the trial, so that telling it twice counts once")
    add_argument("--item", help="the question or task, which counts once for an arm")
    add_argument("--cost", metavar="X", help="what this trial cost; by default the arm's cost")
    add_argument("--failed", action="store_true", help="the trial failed to run")
    add_argument("--tally", nargs=2, metavar=("SUCCESSES", "TRIALS"), help="many outcomes of NAME")
    add_argument(
        "--from",
        dest="source",
        action="append",
        metavar="SOURCE",
        help="a log or a tally of outcomes",
    )
    add_argument(
        "--file-mode",
        choices=FILE_MODES,
        help="whether this decision's files are separate batches or running totals",
    )
    add_argument(
        "--again", action="store_true", help="record SOURCE although it was recorded before"
    )
    add_argument("--skip", default="0", metavar="N", help="leave out the first N rows of SOURCE")
    add_import_options(parser)


def register_subcommands(subcommands: Subcommands) -> None:
    _add_record_options(
        subcommands.add("record", _record_outcomes, "add one outcome, or a log or tally of them")
    )
