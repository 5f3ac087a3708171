"""The subcommands that change a decision's arms, criteria or log."""

from __future__ import annotations

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
    add_criteria_options,
    parse_criteria,
    parse_integer_option,
    print_confirmation,
)
from csb_engine.decisions.editing import parse_price
from csb_engine.utils.errors import InputError


def _undo_entry(decision: Decision, args: ParsedArguments) -> None:
    entry = decision.undo(None if args.entry is None else parse_integer_option("ENTRY", args.entry))
    print_confirmation(decision, f"Undid entry {entry.number} ({entry.text}).")


def _add_arm(decision: Decision, args: ParsedArguments) -> None:
    decision.add(args.name, parse_price(args.cost))
    print_confirmation(decision, "Added.")


def _reprice_arm(decision: Decision, args: ParsedArguments) -> None:
    decision.reprice(args.name, parse_price(args.cost))
    print_confirmation(decision, "Repriced.")


def _retire_arm(decision: Decision, args: ParsedArguments) -> None:
    decision.retire(args.name)
    print_confirmation(decision, "Retired.")


def _change_criteria(decision: Decision, args: ParsedArguments) -> None:
    changes = parse_criteria(args, [arm.name for arm in decision.get_summary().arms])
    if not changes:
        raise InputError("Give at least one criterion to change, as in --threshold 0.9.")
    if isinstance(changes.get("threshold"), float):
        changes.setdefault("subsidy", 0)
    decision.change(**changes)
    print_confirmation(decision, "Changed.")


def register_subcommands(subcommands: Subcommands) -> None:
    subcommands.add("undo", _undo_entry, "undo an entry of the log").add_argument(
        "entry", nargs="?", metavar="ENTRY", help="its number; by default the latest"
    )
    for name, handler, help_text in (
        ("add", _add_arm, "add an arm, or restore a retired one"),
        ("reprice", _reprice_arm, "change an arm's cost"),
    ):
        subcommands.add(name, handler, help_text, "name").add_argument(
            "cost", metavar="COST", help="a number, or “measured” to take it from the trials"
        )
    subcommands.add("retire", _retire_arm, "exclude an arm, and keep its outcomes", "name")
    add_criteria_options(
        subcommands.add("change", _change_criteria, "change the threshold or another criterion")
    )
