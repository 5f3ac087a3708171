"""The subcommands that print, export or copy a decision."""

from __future__ import annotations

import orjson

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
    parse_integer_option,
)
from csb_engine.reporting.exports.decision_status import build_status_document
from csb_engine.reporting.tables.decision_tables import build_log_table
from csb_engine.reporting.text.decision_text import (
    format_summary,
)


def _print_status(decision: Decision, args: ParsedArguments) -> None:
    summary = decision.get_summary()
    if args.json:
        print(orjson.dumps(build_status_document(summary), option=orjson.OPT_INDENT_2).decode())
    else:
        print(format_summary(summary))


def _print_log(decision: Decision, args: ParsedArguments) -> None:
    first_entry_number = (
        decision.get_summary().entry_count - parse_integer_option("--last", args.last) + 1
    )
    print(build_log_table(decision.log(first_entry_number, whole=False)).format_aligned())


def _export_decision(decision: Decision, args: ParsedArguments) -> None:
    print(f"Wrote {len(decision.export(args.folder, args.overwrite))} files to {args.folder}")


def _back_up_decision(decision: Decision, args: ParsedArguments) -> None:
    decision.backup(args.copy)
    print(f"Copied the decision to {args.copy}")


def register_subcommands(subcommands: Subcommands) -> None:
    subcommands.add("status", _print_status, "print the verdict and the arms").add_argument(
        "--json", action="store_true", help="print a JSON document"
    )
    subcommands.add("log", _print_log, "print what was recorded and changed").add_argument(
        "--last", default="50", metavar="N", help="how many entries; 50 by default"
    )
    subcommands.add(
        "export", _export_decision, "write CSV files and a one-page report", "folder"
    ).add_argument(
        "--overwrite", action="store_true", help="replace files that are not an earlier export"
    )
    subcommands.add(
        "backup", _back_up_decision, "write a complete copy, even while others record", "copy"
    )
