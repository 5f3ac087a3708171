"""The subcommands that simulate trials."""

from __future__ import annotations

from pathlib import Path

from csb_engine.api.decision import Decision
from csb_engine.cli.decide.common import (
    ParsedArguments,
    Subcommands,
)
from csb_engine.cli.terminal import print_note, show_progress
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.decisions.summary import STATUS_RETIRED
from csb_engine.reporting.text.decision_text import format_summary
from csb_engine.reporting.text.decision_verdict import format_headline
from csb_engine.teaching import example_decision
from csb_engine.utils.formatting import format_truncated_list


def _rehearse_decision(decision: Decision, args: ParsedArguments) -> None:
    summary = decision.get_summary()
    arms = [arm for arm in summary.arms if arm.status != STATUS_RETIRED]
    untried_names = [arm.name for arm in arms if not arm.trial_count]
    if untried_names and not summary.item_count:
        print_note(
            "A mean at the threshold plus the margin is assumed for the arms with no outcomes: "
            f"{format_truncated_list(untried_names)}."
        )
    with show_progress("Running") as progress:
        print(decision.rehearse(progress=progress))


def _run_example(args: ParsedArguments) -> None:
    print(example_decision.EXAMPLE_DESCRIPTION, end="\n\n")
    last_headline = ""
    # In memory, since a file would be synchronised twice for each trial.
    with Decision.create(None, **example_decision.build_example_arguments()) as decision:
        while example_decision.run_trials(decision, 10):
            if format_headline(summary := decision.get_summary()) != last_headline:
                last_headline = format_headline(summary)
                print(f"After {summary.trial_count:,} trials. {last_headline}")
        if args.file:
            decision.backup(args.file)
        summary = decision.get_summary()
        print(f"\n{format_summary(summary)}\n\n{example_decision.format_conclusion(summary)}")


def register_subcommands(subcommands: Subcommands) -> None:
    subcommands.add(
        "rehearse", _rehearse_decision, "replay it if it has items, or else simulate its outcomes"
    )
    example_parser = subcommands.subparsers.add_parser(
        "example", help="watch a decision on simulated trials"
    )
    example_parser.set_defaults(command=_run_example)
    example_parser.add_argument(
        "file", nargs="?", type=Path, metavar=f"FILE{SUFFIX}", help="save it in this file"
    )
