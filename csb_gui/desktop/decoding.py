"""Lenient decoding of stored state, in which an invalid value affects only its own field."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, TypeVar

import msgspec

StructT = TypeVar("StructT", bound=msgspec.Struct)


def decode_valid_fields(data: dict[str, Any], schema: type[StructT]) -> StructT:
    """Convert ``data`` to ``schema``, using a field's default if its value is missing or invalid.

    Every field of ``schema`` must have a default. Unknown keys are ignored.
    """
    valid_data = {}
    for key, value in data.items():
        # msgspec raises UnicodeError for a lone surrogate in a key or a Literal.
        with suppress(msgspec.ValidationError, UnicodeError):
            msgspec.convert({key: value}, schema)
            valid_data[key] = value
    return msgspec.convert(valid_data, schema)
