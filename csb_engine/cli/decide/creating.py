"""``csb decide new``."""

from __future__ import annotations

from pathlib import Path

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
    add_criteria_options,
    parse_criteria,
    parse_integer_option,
)
from csb_engine.cli.import_options import (
    add_import_options,
    parse_import_options,
    suggest_cli_options,
)
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.decisions.item_source import read_items
from csb_engine.decisions.outcome_import import (
    RewardScale,
    read_costs_and_outcomes,
)
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.reporting.text.decision_text import (
    format_summary,
)
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.number_parsing import parse_number


def _create_decision(args: ParsedArguments) -> None:
    if args.file.suffix.lower() != SUFFIX:
        raise InputError(f"Cannot write {args.file}: the name must end in {SUFFIX}.", "file")
    with add_error_context("--reward-range"):
        low, high = map(parse_number, args.reward_range)
    scale = RewardScale((low, high), bool(args.lower_is_better))
    if args.seed is not None and args.items is None:
        raise InputError("--seed orders the item set, so it needs --items SOURCE.", "seed")
    seed = parse_integer_option("--seed", args.seed or "0")
    with show_progress("Reading") as progress, suggest_cli_options():
        items = None if args.items is None else read_items(args.items)
        costs, initial_batch = read_costs_and_outcomes(
            args.arms, scale, progress, **parse_import_options(args)
        )
    try:
        with initial_batch.add_row_context():
            decision = Decision.create(
                args.file,
                costs,
                reward_range=scale.reward_range,
                lower_is_better=scale.lower_is_better,
                items=items,
                seed=seed,
                outcomes=initial_batch.outcomes,
                source=initial_batch.origin,
                **parse_criteria(args, costs),
            )
    except InputError as error:
        if error.field in ("reward", "threshold") and "reward range" in str(error):
            raise InputError(f"{error} Set the range with --reward-range LOW HIGH.") from None
        raise
    with decision:
        for note_text in initial_batch.notes:
            print_note(note_text)
        if None in costs.values():
            print_note("An arm with no cost gets the mean cost of its trials.")
        print(format_summary(decision.get_summary()))


def register_subcommands(subcommands: Subcommands) -> None:
    new_parser = subcommands.subparsers.add_parser(
        "new", help="start a decision from a table of names and costs"
    )
    new_parser.set_defaults(command=_create_decision)
    new_parser.add_argument("file", type=Path, metavar=f"FILE{SUFFIX}")
    new_parser.add_argument(
        "--arms", required=True, metavar="SOURCE", help="its counts are outcomes"
    )
    new_parser.add_argument(
        "--items", metavar="SOURCE", help="a fixed item set: one id a line, or a column “item”"
    )
    new_parser.add_argument("--seed", metavar="N", help="of the items' random order; 0 by default")
    add_criteria_options(new_parser, required_field="threshold")
    new_parser.add_argument(
        "--reward-range",
        nargs=2,
        default=("0", "1"),
        metavar=("LOW", "HIGH"),
        help="0 1 by default",
    )
    add_import_options(new_parser)
