"""Parses and formats the text of a parameter field: one value, or several to sweep."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TypeVar

from csb_engine.model.objective import AVERAGE, BEST, MIX, MaxArms, ReferenceArm, Threshold
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import format_exact, quote_text
from csb_engine.utils.number_parsing import parse_integer, parse_number
from csb_engine.utils.validation import make_constraint_error

ValueT = TypeVar("ValueT")


def _parse_list(text: str, separators: str, parse: Callable[[str], ValueT]) -> tuple[ValueT, ...]:
    return tuple(parse(part.strip()) for part in re.split(separators, text) if part.strip())


def parse_numbers(text: str) -> tuple[float, ...]:
    """Parse a list such as "1, 2, 4". One comma between digits, as in "0,5", is a decimal mark."""
    values: list[float] = []
    for token in _parse_list(re.sub(r"\s+%", "%", text), r",?(?:\s+|;|$)", str):
        is_list = token.count(",") > 1 or "." in token
        values += _parse_list(token, ",", parse_number) if is_list else [parse_number(token)]
    return tuple(values)


def parse_max_arms(text: str) -> tuple[MaxArms, ...]:
    def parse_token(token: str) -> MaxArms:
        try:
            return MIX if token.lower() == MIX else parse_integer(token)
        except InputError:
            raise make_constraint_error("max_arms", "an integer or “mix”", token) from None

    return _parse_list(text, r"[,;\s]+", parse_token)


def parse_horizons(text: str) -> tuple[int, ...]:
    """Parse a list such as "1,000; 10,000". A comma is a separator only if a space follows it."""
    return _parse_list(text, r";|,\s", parse_integer)


def parse_thresholds(text: str, arm_names: Collection[str]) -> tuple[Threshold, ...]:
    """Parse a list of numbers, "average", "best" and ``arm_names``. Quoted text is an arm name."""

    def parse_token(token: str) -> tuple[Threshold, ...]:
        if token.lower() in (AVERAGE, BEST):
            return (AVERAGE if token.lower() == AVERAGE else BEST,)
        with suppress(InputError):
            return parse_numbers(token)
        is_quoted = token not in arm_names and token[0] in '"“'
        name = token[1:-1] if is_quoted else token
        if name in arm_names:
            return (ReferenceArm(name),)
        suggestion_text = format_suggestion(token, [AVERAGE, BEST, *arm_names])
        raise InputError(
            "threshold must be a number, “average”, “best” or an arm, "
            f"got {quote_text(token)}. {suggestion_text}",
            "threshold",
        )

    tokens = (
        [text.strip()]
        if text.strip() in arm_names
        else re.findall(r"“[^”]*”|(?:[^,;]|,(?=\d))+", re.sub(r"[,;]\s+(?=“)", ";", text))
    )
    return tuple(
        threshold for token in tokens if token.strip() for threshold in parse_token(token.strip())
    )


def parse_range(text: str) -> tuple[float, ...] | None:
    return parse_numbers(text.replace(" to ", " ")) or None


def format_values(values: Iterable[Threshold | MaxArms], separator: str = ", ") -> str:
    """Return text that this module's parsers read back as ``values``."""

    def format_value(value: Threshold | MaxArms) -> str:
        if isinstance(value, ReferenceArm):
            return f"“{value.name}”"
        return value if isinstance(value, str) else format_exact(value)

    return separator.join(map(format_value, values))
