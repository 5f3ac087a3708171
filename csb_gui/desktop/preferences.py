"""User preferences, which persist across launches in ``preferences.json``."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.errors import InputError
from csb_gui.desktop import user_paths
from csb_gui.desktop.decoding import decode_valid_fields

ThemeName = Literal["system", "light", "dark"]
TextSizePercent = Literal[100, 125, 150]

_MAX_RECENT_FILES = 8
_MAX_RUN_DECISIONS = 50
# Maps the keys of version 2.0 to the current ones.
_RENAMED_KEYS = {
    "text_size": "text_size_percent",
    "recent": "recent_files",
    "folder": "last_directory",
    "layout": "window_layout",
}


class Preferences(msgspec.Struct, frozen=True):
    theme: ThemeName = "system"
    text_size_percent: TextSizePercent = 100
    recent_files: tuple[str, ...] = ()  # newest first
    last_directory: str = ""  # the initial directory of file dialogs
    last_evaluate_file: str = ""  # offered by the Run dialog, and run only on request
    # The Run dialog's field texts for each recently run decision's path, oldest first.
    run_texts_by_decision: dict[str, dict[str, str]] = {}
    window_layout: tuple[str, ...] = ()  # Qt's window geometry and splitter state, in Base64


def load_preferences() -> Preferences:
    """Return the stored preferences, with defaults for invalid values or an unreadable file."""
    with suppress(OSError, ValueError, RecursionError):
        # Unlike msgspec.json, json accepts the lone surrogates of file names that are not UTF-8.
        data = json.loads(user_paths.get_preferences_path().read_bytes())
        if isinstance(data, dict):
            migrated_data = {_RENAMED_KEYS.get(key) or key: value for key, value in data.items()}
            return decode_valid_fields(migrated_data, Preferences)
    return Preferences()


def update_preferences(**changes: Any) -> None:
    """Store ``changes``. The file is reloaded first, to preserve another window's changes."""
    with suppress(OSError, InputError):  # a lost preference does not justify an error dialog
        path = user_paths.get_preferences_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        preferences = msgspec.structs.replace(load_preferences(), **changes)
        with write_atomically(path) as stream:
            stream.write(json.dumps(msgspec.to_builtins(preferences), indent=1).encode())


def add_recent_file(path: Path) -> None:
    recent_files = dict.fromkeys((str(path.absolute()), *load_preferences().recent_files))
    update_preferences(recent_files=tuple(recent_files)[:_MAX_RECENT_FILES])


def load_run_texts(decision_path: Path) -> dict[str, str]:
    """Return the Run dialog's texts of the latest run of the decision at ``decision_path``."""
    stored = load_preferences()
    texts = stored.run_texts_by_decision.get(str(decision_path.resolve()), {})
    return {"file": stored.last_evaluate_file} | texts


def save_run_texts(decision_path: Path, texts: dict[str, str]) -> None:
    key, stored = str(decision_path.resolve()), load_preferences().run_texts_by_decision
    entries = [*(entry for entry in stored.items() if entry[0] != key), (key, texts)]
    update_preferences(run_texts_by_decision=dict(entries[-_MAX_RUN_DECISIONS:]))
