"""The ``--policy FILE.py`` option, which several subcommands accept."""

from __future__ import annotations

import argparse
from pathlib import Path

from csb_engine.cli.terminal import print_note
from csb_engine.policies.user.loader import get_policy_name, load_policy_file
from csb_engine.utils.errors import InputError


def add_policy_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="load a policy of your own, and include it; repeat this for several",
    )


def load_policies(args: argparse.Namespace) -> list[str]:
    """Load each ``--policy`` file, print its warning if any, and return the policy names."""
    paths: dict[str, Path] = {}
    for path in args.policy:
        existing_path = paths.setdefault(name := get_policy_name(path), path)
        if existing_path.absolute() != path.absolute():
            raise InputError(
                f"--policy files must have distinct names, got {existing_path} and {path}, "
                f"which both define the policy “{name}”. Rename one.",
                "policy",
            )
    for path in paths.values():
        if note_text := load_policy_file(path).warning:
            print_note(note_text)
    return [*paths]
