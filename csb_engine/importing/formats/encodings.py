"""Detect the encoding of text."""

from __future__ import annotations

import math

from charset_normalizer import from_bytes

DETECTED_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def detect_encoding(sample: bytes) -> str | None:
    """Return the first of UTF-8, UTF-16 and Windows-1252 that decodes ``sample``."""
    matches = from_bytes(
        sample, threshold=math.inf, cp_isolation=DETECTED_ENCODINGS, preemptive_behaviour=False
    )
    return min((match.encoding for match in matches), key=DETECTED_ENCODINGS.index, default=None)
