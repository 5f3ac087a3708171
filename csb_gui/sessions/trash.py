"""Discarded sessions, which can be restored for a week."""

from __future__ import annotations

import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from csb_engine.persistence.session import SESSION_SUFFIX
from csb_gui.desktop import user_paths

_RETENTION_SECONDS = 7 * 86_400
_MAX_FILES = 20


def create_trash_path(name: str) -> Path:
    """Return a unique path that contains ``name``, so that listing need not read the files."""
    directory = user_paths.get_trash_directory()
    directory.mkdir(parents=True, exist_ok=True)
    safe_name = re.sub(r"[^\w-]+", " ", name)[:50].strip()
    return directory / f"{secrets.token_hex(4)} {safe_name}{SESSION_SUFFIX}"


def move_to_trash(path: Path, name: str) -> None:
    """Move the recovery file ``path`` to the trash. On failure it stays, and is offered again."""
    with suppress(OSError):
        path.replace(create_trash_path(name)).touch()  # starts the retention period


def format_timestamp(timestamp: float) -> str:
    return time.strftime("%d %B at %H:%M", time.localtime(timestamp)).lstrip("0")


def get_session_name(path: Path) -> str:
    return path.stem.partition(" ")[2] or "Untitled"


def purge_and_list_files() -> list[tuple[Path, float]]:
    """Delete expired and excess files. Return the rest with modification times, newest first."""
    files = []
    for path in user_paths.get_trash_directory().glob(f"*{SESSION_SUFFIX}"):
        with suppress(OSError):
            files.append((path, path.stat().st_mtime))
    files.sort(key=lambda file: file[1], reverse=True)
    retained_files = [
        file for file in files[:_MAX_FILES] if time.time() - file[1] < _RETENTION_SECONDS
    ]
    for path, _ in files[len(retained_files) :]:
        with suppress(OSError):
            path.unlink()
    return retained_files
