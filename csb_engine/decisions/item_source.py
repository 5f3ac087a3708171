"""Read the ids of an item set from a file. The table libraries are imported late."""

from __future__ import annotations

from pathlib import Path

from csb_engine.importing.sources import PastedText
from csb_engine.utils.errors import add_error_context


def read_items(source: str | Path | PastedText) -> dict[str, str | None]:
    """Read an item set, for the ``items`` of ``Decision.create``.

    Args:
        source: A file with one id on each line, or a table in any importable format with a column
            "item" and optionally "segment". Ids are text, and one that repeats is one item.

    Returns:
        The segment of each id, or None where it has none, in the order of the file.

    Raises:
        InputError: The file cannot be read, has no ids, is ambiguous, or gives an id two segments.
    """
    from csb_engine.importing.item_lists import read_item_segments

    with add_error_context(source):
        return read_item_segments(source if isinstance(source, PastedText) else Path(source))
