"""The ``csb presets`` subcommand, which lists the presets."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from csb_engine.model.preset_catalogue import PRESETS, read_preset_title


def _run_presets_command(args: argparse.Namespace) -> None:
    for name in PRESETS:
        print(f"{name:<18}{read_preset_title(name)}")


def register_command(add_subparser: Callable[..., argparse.ArgumentParser]) -> None:
    add_subparser("presets", help="list the presets").set_defaults(command=_run_presets_command)
