"""What the subcommands of ``csb decide`` share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from csb_engine.api.decision import Decision
from csb_engine.decisions.criteria import DECISION_GOALS, MUTABLE_CRITERIA, parse_criterion
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.reporting.text.decision_verdict import format_headline
from csb_engine.utils.errors import add_error_context
from csb_engine.utils.number_parsing import parse_integer, parse_number

ParsedArguments = argparse.Namespace
_CRITERIA_OPTIONS = {
    "threshold": ("X", "the mean reward to reach: a number, “best” or an arm's name"),
    "subsidy": ("FRACTION", "the fraction of the best or the reference arm's mean to give up"),
    "margin": ("X", "a difference too small to matter; by default it scales with the threshold"),
    "confidence": ("FRACTION", "0.95 by default"),
    "max_arms": ("N", "the maximum number of arms in an even mix; 1 by default"),
    "goal": (
        "|".join(DECISION_GOALS),
        "find the verdict cheaply (the default), or serve real traffic",
    ),
}


def parse_integer_option(option: str, text: str) -> int:
    with add_error_context(option):
        return parse_integer(text)


def parse_number_option(option: str, text: str | None) -> float | None:
    with add_error_context(option):
        return None if text is None else parse_number(text)


def parse_criteria(args: ParsedArguments, arm_names: Collection[str]) -> dict[str, Any]:
    criteria = {}
    for field in MUTABLE_CRITERIA:
        if (text := getattr(args, field)) is not None:
            with add_error_context(f"--{field.replace('_', '-')}"):
                criteria[field] = parse_criterion(field, text, arm_names)
    return criteria


def add_criteria_options(parser: argparse.ArgumentParser, required_field: str = "") -> None:
    for field, (metavar, help_text) in _CRITERIA_OPTIONS.items():
        option = f"--{field.replace('_', '-')}"
        parser.add_argument(
            option, metavar=metavar, help=help_text, required=field == required_field
        )


def print_confirmation(decision: Decision, message: str) -> None:
    print(message, format_headline(decision.get_summary()))


def _run_with_decision(
    handler: Callable[[Decision, ParsedArguments], None], args: ParsedArguments
) -> None:
    with Decision.open(args.file) as decision:
        handler(decision, args)


@dataclass(frozen=True)
class Subcommands:
    """The registry of the subcommands of ``csb decide``."""

    subparsers: argparse._SubParsersAction[argparse.ArgumentParser]

    def add(
        self,
        name: str,
        handler: Callable[[Decision, ParsedArguments], None],
        help_text: str,
        *positional_names: str,
    ) -> argparse.ArgumentParser:
        """Add a subcommand that opens the decision in its first argument and calls ``handler``."""
        parser = self.subparsers.add_parser(name, help=help_text, description=help_text)
        parser.set_defaults(command=partial(_run_with_decision, handler))
        parser.add_argument("file", type=Path, metavar=f"FILE{SUFFIX}")
        for positional_name in positional_names:
            parser.add_argument(positional_name, metavar=positional_name.upper())
        return parser
