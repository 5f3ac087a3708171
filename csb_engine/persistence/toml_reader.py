"""Parsing of an experiment file's TOML, with hints for common quoting errors."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

from csb_engine.importing.formats.encodings import detect_encoding
from csb_engine.utils.errors import InputError

BACKSLASH_HINT = "Write a path with / for each backslash, or put it in single quotation marks."
_QUOTING_HINT = 'Put a name with a dot, a space or another symbol in quotation marks: "{}" = …'
_MAX_FILE_BYTES = 2**20
_TABLES_KEYED_BY_NAME = ("costs", "outcomes")


def read_toml(path: Path) -> dict[str, Any]:
    """Return the contents of the TOML file at ``path``, whose encoding is detected."""
    with path.open("rb") as stream:
        content = stream.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise InputError("It exceeds the maximum size of an experiment file, 1 MiB.")
    try:
        text = content.decode(detect_encoding(content) or "utf-8").lstrip("\ufeff")
    except UnicodeError as error:
        raise InputError("It is not an experiment file, which is TOML in UTF-8.") from error
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"It is not valid TOML: {error}. {_get_syntax_hint(text, error)}"
        raise InputError(message.rstrip()) from error
    for key in _TABLES_KEYED_BY_NAME:
        if isinstance(table := data.get(key), dict):
            _check_no_dotted_keys(key, table)
    return data


def _get_syntax_hint(text: str, error: Exception) -> str:
    """Return the remedy for the line of ``text`` that caused ``error``, or "" if none is known."""
    line_match = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n") if line_match else text.rstrip().split("\n")
    line = lines[int(line_match[1]) - 1 if line_match else -1]
    key, equals_sign, value = (part.strip() for part in line.partition("="))
    if equals_sign and re.fullmatch(r"[^\"'\[]*[^A-Za-z0-9_\"'-][^\"']*", key):
        return _QUOTING_HINT.format(key[:60])
    return BACKSLASH_HINT if "\\" in value else ""


def _check_no_dotted_keys(table_key: str, table: dict[str, Any]) -> None:
    """Reject ``gpt-4.1 = 0.3``, which TOML parses as a table "gpt-4" with the key "1"."""
    for name, value in table.items():
        dotted_name = name
        while isinstance(value, dict) and value:
            part, value = next(iter(value.items()))
            dotted_name += f".{part}"
        if dotted_name != name:
            raise InputError(f"{table_key}: {_QUOTING_HINT.format(dotted_name[:60])}", table_key)
