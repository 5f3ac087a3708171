"""Atomic writing of a set of files into a directory, without replacing a user's own files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from csb_engine.utils.atomic_write import OutputExistsError as OutputExistsError
from csb_engine.utils.atomic_write import compute_file_checksum, is_read_only
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.scratch_directory import (
    clean_abandoned_scratch,
    create_scratch_directory,
    swap_files,
    sync_directory,
)
from csb_engine.utils.version import PRODUCT_NAME

# Lists the checksum and name of each file of the latest export, so that the next can replace them.
MANIFEST_FILENAME = ".csb-export"


def _find_unmodified_exports(directory: Path) -> set[str]:
    """Return the names of the previous export's files that still match its manifest."""
    if not (directory / MANIFEST_FILENAME).is_file():
        return set()
    lines = (directory / MANIFEST_FILENAME).read_text("utf-8", "replace").splitlines()
    checksums = {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
    return {
        path.name
        for path in directory.iterdir()
        if checksums.get(path.name) and compute_file_checksum(path) == checksums[path.name]
    }


def find_files_to_replace(directory: Path, filenames: Iterable[str], overwrite: bool) -> list[str]:
    """Return the names of the files that exporting ``filenames`` removes from ``directory``.

    Raises:
        OutputExistsError: If one of them is not an unmodified export, unless ``overwrite`` is set.
        InputError: If one of them is read-only or a directory, or ``directory`` is a file.
    """
    with add_error_context(f"Cannot write to {directory}"):
        if os.path.lexists(directory) and not directory.is_dir():
            directory.stat()  # a dangling symbolic link raises its own, more precise error
            raise InputError("It is a file, not a folder.")
        clean_abandoned_scratch(directory)
        exported_names = sorted(_find_unmodified_exports(directory))
        conflicting_names = [
            name
            for name in filenames
            if name not in exported_names and os.path.lexists(directory / name)
        ]
        for name in (*exported_names, *conflicting_names):
            if (directory / name).is_dir():
                raise InputError(f"It contains a folder named {name}.")
            if (directory / name).is_file() and is_read_only(directory / name):
                raise InputError(f"Its {name} is read-only.")
    if conflicting_names and not overwrite:
        raise OutputExistsError(
            f"{directory} already contains {', '.join(conflicting_names)}, which {PRODUCT_NAME} "
            "did not write or which changed since."
        )
    manifest = [MANIFEST_FILENAME] if (directory / MANIFEST_FILENAME).is_file() else []
    return [*exported_names, *conflicting_names, *manifest]


def format_overwrite_prompt(directory: Path, filenames: Iterable[str]) -> str:
    """Return the question to ask before exporting ``filenames``, or "" if nothing is replaced."""
    try:
        existing_files = find_files_to_replace(directory, filenames, overwrite=False)
    except OutputExistsError as error:
        return f"{error} Replace them, and any earlier export there?"
    return f"{directory} holds an earlier export. Replace it?" if existing_files else ""


def _write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("xb") as stream:
        stream.writelines(chunks)
        stream.flush()
        os.fsync(stream.fileno())


def write_files_atomically(
    directory: Path, files: Mapping[str, Iterable[bytes]], overwrite: bool
) -> None:
    """Replace the previous export in ``directory`` with ``files``: chunks of bytes by name."""
    find_files_to_replace(directory, files, overwrite)
    with add_error_context(f"Cannot write to {directory}"):
        directory.parent.mkdir(parents=True, exist_ok=True)
        with create_scratch_directory(
            directory if directory.is_dir() else directory.parent
        ) as scratch_directory:
            staging_directory = scratch_directory / "drafts"
            staging_directory.mkdir()
            for name, chunks in files.items():
                _write_chunks(staging_directory / name, chunks)
            lines = [
                f"{compute_file_checksum(staging_directory / name)}  {name}\n".encode()
                for name in files
            ]
            _write_chunks(staging_directory / MANIFEST_FILENAME, lines)
            if scratch_directory.parent == directory:
                # Checked again, because a file may have been edited during the staging.
                swap_files(find_files_to_replace(directory, files, overwrite), staging_directory)
            else:
                sync_directory(staging_directory)
                staging_directory.rename(directory)
                sync_directory(directory.parent)
