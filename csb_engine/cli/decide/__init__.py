"""``csb decide``: a real decision. Each module registers a group of its subcommands."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from csb_engine.cli.decide import (
    creating,
    editing,
    reading,
    recording,
    replaying,
    running,
    scheduling,
    simulating,
)
from csb_engine.cli.decide.common import Subcommands


def register_command(add_subparser: Callable[..., argparse.ArgumentParser]) -> None:
    decide_parser = add_subparser("decide", help="make a real decision from real outcomes")
    subcommands = Subcommands(decide_parser.add_subparsers(required=True, metavar="STEP"))
    modules = creating, running, scheduling, recording, reading, editing, replaying, simulating
    for module in modules:
        module.register_subcommands(subcommands)
