"""Per-user paths. If ``CSB_LAB_HOME`` is set, they are all under that directory."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs


def _get_base_directory(get_platform_directory: Callable[..., Path]) -> Path:
    override_directory = os.environ.get("CSB_LAB_HOME")
    return (
        Path(override_directory)
        if override_directory
        else get_platform_directory("csb-lab", appauthor=False)
    )


def get_preferences_path() -> Path:
    return _get_base_directory(platformdirs.user_config_path) / "preferences.json"


def get_recovery_directory() -> Path:
    return _get_base_directory(platformdirs.user_data_path) / "recovery"


def get_trash_directory() -> Path:
    return _get_base_directory(platformdirs.user_data_path) / "discarded"


def get_log_path() -> Path:
    return _get_base_directory(platformdirs.user_log_path) / "csb-lab.log"
