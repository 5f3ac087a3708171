"""The options of ``csb run`` that format figures and tables for publication."""

from __future__ import annotations

import argparse
import re

from csb_engine.reporting.charts.curve_charts import BAND_LABELS
from csb_engine.reporting.exports.publication_options import PublicationOptions
from csb_engine.reporting.figures.figure_options import FigureOptions
from csb_engine.reporting.tables.markup import MARKUP_FORMATS
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.number_parsing import parse_number


def add_publication_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument_group("for a paper").add_argument
    add_argument("--tables", type=str.lower, choices=MARKUP_FORMATS, help="add the tables to DIR")
    add_argument(
        "--against", metavar="SETTING", help="the baseline of differences; by default the first"
    )
    add_argument(
        "--band",
        type=str.lower,
        choices=BAND_LABELS,
        help="the band around each curve; by default sd",
    )
    add_argument(
        "--size", metavar="WxH", help="the figure size in cm, as in 8.9x5.5, or a width alone"
    )
    add_argument("--no-title", action="store_true", help="omit the figures' titles")
    add_argument("--no-footnote", action="store_true", help="omit the figures' footnotes")
    add_argument(
        "--label", action="append", metavar="OLD=NEW", help="rename a label; it can be repeated"
    )


def _parse_label_override(text: str) -> tuple[str, str]:
    # An equals sign inside a label, as in “l = 2”, has a space on both sides.
    parts = re.split(r"(?<! )=|=(?! )", text, maxsplit=1)
    if len(parts) != 2:
        raise InputError(
            f"--label must be OLD=NEW, with no spaces around the =, got “{text}”.", "label"
        )
    return parts[0].strip(), parts[1].strip()


def parse_publication_options(args: argparse.Namespace) -> PublicationOptions:
    """Return the parsed options. Raise ``InputError`` for one whose output is not requested."""
    for required_option, is_present, options in (
        ("--out DIR", args.out, ["tables"]),
        ("--figures", args.figures, ["band", "size", "no_title", "no_footnote"]),
        ("--figures or --tables", args.figures or args.tables, ["label"]),
        (
            "--figures, --tables or --report",
            args.figures or args.tables or args.report,
            ["against"],
        ),
    ):
        if not is_present and (
            unusable_options := [option for option in options if getattr(args, option)]
        ):
            option = unusable_options[0]
            raise InputError(f"--{option.replace('_', '-')} needs {required_option}.", option)
    labels = dict(map(_parse_label_override, args.label or ()))
    with add_error_context("--size"):
        dimensions = re.split("[xX×]", args.size, maxsplit=1) if args.size else []
        width, height, *_ = *map(parse_number, dimensions), None, None
        figure_options = FigureOptions(
            width, height, not args.no_title, not args.no_footnote, labels
        )
    return PublicationOptions(args.tables, args.against, args.band or "sd", figure_options)
