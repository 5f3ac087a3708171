"""The subcommand that replays a decision on its recorded items."""

from __future__ import annotations

from pathlib import Path

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import ParsedArguments, Subcommands, parse_integer_option
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.decisions.replay.runs import DEFAULT_SEED_COUNT
from csb_engine.reporting.charts.model import FIGURE_FORMATS
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count


def _replay_decision(decision: Decision, args: ParsedArguments) -> None:
    if args.figures and not args.out:
        raise InputError("--figures needs --out DIR.", "figures")
    seed_count = parse_integer_option("--seeds", args.seeds)
    with show_progress("Replaying") as progress:
        replay = decision.replay(seed_count, progress)
    if args.out:
        file_names = replay.export(args.out, args.figures or "png", args.overwrite)
        print_note(f"Wrote {format_count(len(file_names), 'file')} to {args.out}.")
    print(replay)  # last, since a closed pipe ends the command


def register_subcommands(subcommands: Subcommands) -> None:
    add_argument = subcommands.add(
        "replay", _replay_decision, "show what deciding would have spent on the recorded items"
    ).add_argument
    add_argument(
        "--seeds",
        default=str(DEFAULT_SEED_COUNT),
        metavar="N",
        help=f"the number of random orders of the items; {DEFAULT_SEED_COUNT} by default",
    )
    add_argument("--out", type=Path, metavar="DIR", help="write the runs, the plot and the summary")
    add_argument("--figures", choices=FIGURE_FORMATS, help="the plot's format")
    add_argument(
        "--overwrite", action="store_true", help="replace files that are not from an earlier export"
    )
