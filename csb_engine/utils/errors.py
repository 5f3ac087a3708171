"""The error type for invalid input, and helpers that build its messages."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Invalid input: a parameter, a file or a table that the user can correct.

    The message is suitable for display as it is.

    Args:
        message: What is invalid, and how to correct it.
        field: The name of the invalid parameter.

    Attributes:
        field: The name of the invalid parameter, such as "runs" or "settings.0.max_arms", or ""
            if the error concerns no single parameter.
    """

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def add_error_context(context: object) -> Iterator[None]:
    """Prefix ``context`` (a file, a row or a key) to each ``InputError`` raised in the block.

    An ``OSError`` is converted to an ``InputError`` with the same prefix.
    """
    try:
        yield
    except InputError as error:
        error.args = (f"{context}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{context}: {error.strerror or error}") from error


def check_unicode(text: str, field: str) -> None:
    """Raise ``InputError`` if ``text`` contains undecodable bytes, as a command argument can."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{field} must be valid UTF-8 text, got {text!a:.60}.", field) from None


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    """Return a sentence that suggests the candidate closest to ``word``, or "" if none exists."""
    candidates_by_lowercase = {candidate.lower(): candidate for candidate in candidates}
    closest_matches = difflib.get_close_matches(
        word.lower()[:100], candidates_by_lowercase, n=1, cutoff=0
    )
    return (
        f"Did you mean “{candidates_by_lowercase[closest_matches[0]]}”?" if closest_matches else ""
    )
