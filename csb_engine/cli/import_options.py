"""Define the options with which any command reads a table."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, get_args

from csb_engine.cli.terminal import format_command
from csb_engine.importing.results import Question
from csb_engine.importing.spec import ImportOptions, TableLayout
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.number_parsing import parse_number

# The options that may be repeated, by their keyword of ``read_arms``.
_PAIR_OPTIONS = {
    "columns": ("--column", "ROLE=HEADER", "assign a column; repeat name= to join columns"),
    "outcomes": ("--outcome", "WORD=NUMBER", "a word's reward; with no number, it failed to run"),
    "where": ("--where", "HEADER=VALUE", "keep only these rows"),
    "exclude": ("--exclude", "HEADER=VALUE", "skip these rows; “none” keeps rows called Total"),
}
_SINGLE_OPTIONS: dict[str, dict[str, Any]] = {
    "accept": {"action": "store_true", "help": "take the proposed specification as it is"},
    "spec": {"metavar": "FILE.toml", "help": "read with a saved specification"},
    "save_spec": {"metavar": "FILE.toml", "help": "write the complete specification"},
    "scale": {"choices": ("fraction", "percent"), "help": "the scale of rewards and means"},
    "lower_is_better": {"action": "store_true", "help": "as with error rates and latency"},
    "higher_is_better": {"action": "store_true", "help": "whatever the header suggests"},
    "blank": {"choices": ("zero", "skip"), "help": "what a blank outcome means"},
    "missing_words": {
        "nargs": "+",
        "action": "extend",
        "metavar": "CELL",
        "help": "further cells that are blank, such as -999",
    },
    "cost_per": {
        "metavar": "N",
        "help": "a cost's trials: a number, a header, cumulative or cumulative-by-arm",
    },
    "keep_last": {
        "nargs": "*",
        "metavar": "HEADER",
        "help": "of rows equal in these, use the last",
    },
    "wide": {"action": argparse.BooleanOptionalAction, "help": "each column is an arm"},
    "transpose": {"action": argparse.BooleanOptionalAction, "help": "swap rows and columns"},
    "pivot": {"nargs": 2, "metavar": ("METRIC", "VALUE"), "help": "make a column of each metric"},
    "layout": {"choices": get_args(TableLayout), "help": "what one row is"},
    "sheet": {"metavar": "NAME", "help": "a worksheet, or the number of a Markdown table"},
    "record_path": {"metavar": "PATH", "help": "the records in JSON, as in results.*"},
    "header_row": {"type": int, "metavar": "N", "help": "the header's row; 0 for none"},
    "delimiter": {"metavar": "CHARACTER", "help": "the character between cells"},
    "decimal_mark": {"metavar": "MARK", "help": "a point or a comma"},
    "encoding": {"metavar": "NAME", "help": "the text's encoding, such as windows-1251"},
}


def _format_flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def add_import_options(parser: argparse.ArgumentParser, has_reward_range: bool = False) -> None:
    """Add the options to ``parser``, with ``--reward-range`` if ``has_reward_range``."""
    group = parser.add_argument_group("reading a table")
    for keyword, (flag, metavar, text) in _PAIR_OPTIONS.items():
        group.add_argument(flag, dest=keyword, action="append", metavar=metavar, help=text)
    for keyword, settings in _SINGLE_OPTIONS.items():
        group.add_argument(_format_flag(keyword), default=None, **settings)
    if has_reward_range:
        text = "for means that are not 0 to 1"
        group.add_argument(
            "--reward-range", dest="import_range", nargs=2, metavar=("LOW", "HIGH"), help=text
        )


def parse_import_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the options that were given, as keyword arguments of ``read_arms``."""
    options = {key: value for key in _SINGLE_OPTIONS if (value := getattr(args, key)) is not None}
    for keyword in _PAIR_OPTIONS:
        if pairs := getattr(args, keyword):
            options[keyword] = _parse_pairs(keyword, pairs)
    with add_error_context("--outcome"):
        for word, texts in options.get("outcomes", {}).items():
            options["outcomes"][word] = parse_number(texts[-1]) if texts[-1] else math.nan
    if bounds := getattr(args, "import_range", None):
        with add_error_context("--reward-range"):
            options["reward_range"] = tuple(map(parse_number, bounds))
    return options


def _parse_pairs(keyword: str, pairs: Sequence[str]) -> dict[str, list[str]]:
    flag, metavar, _ = _PAIR_OPTIONS[keyword]
    values_by_key: dict[str, list[str]] = {}
    for pair in [] if keyword == "exclude" and pairs == ["none"] else pairs:
        if "=" not in pair:
            raise InputError(f"{flag} must be {metavar}, got “{pair}”.", keyword)
        key, value = pair.rsplit("=", 1) if keyword == "outcomes" else pair.split("=", 1)
        values_by_key.setdefault(key, []).append(value)
    return values_by_key


def format_import_options(options: ImportOptions) -> str:
    """Return ``options`` as command-line arguments."""
    arguments = []
    for keyword, value in options.items():
        if keyword == "outcomes":
            value = {word: "" if math.isnan(x) else format_exact(x) for word, x in value.items()}
        if keyword in _PAIR_OPTIONS:
            lists = {
                key: [cells] if isinstance(cells, str) else cells for key, cells in value.items()
            }
            pairs = [f"{key}={cell}" for key, cells in lists.items() for cell in cells]
            arguments += [
                word for pair in pairs or ["none"] for word in (_PAIR_OPTIONS[keyword][0], pair)
            ]
        elif value is False:
            arguments.append(
                _format_flag(
                    "higher_is_better" if keyword == "lower_is_better" else f"no_{keyword}"
                )
            )
        else:
            values = [] if value is True else value if isinstance(value, list | tuple) else [value]
            arguments += [
                _format_flag(keyword),
                *(x if isinstance(x, str) else format_exact(x) for x in values),
            ]
    return format_command(arguments)


@contextmanager
def suggest_cli_options() -> Iterator[None]:
    """Turn a ``Question`` into an error that shows the proposal and the options that settle it."""
    try:
        yield
    except Question as question:
        raise question.format_error(format_import_options) from question
