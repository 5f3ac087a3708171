"""A fixed set of items, in the seeded random order in which every arm tries them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Integral
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from csb_engine.utils.errors import InputError, check_unicode
from csb_engine.utils.formatting import quote_text
from csb_engine.utils.validation import make_constraint_error, validate_value

Item = str | int
MAX_ITEM_COUNT = 1_000_000
_LABEL_TYPES = str, int, Integral  # the abstract class is slow, so it comes last
_Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class ItemSet(Struct, frozen=True):
    """The order is stored, and not only its seed, since NumPy's shuffle may change.

    Attributes:
        items: The ids in sampling order, each as the text or the integer that the user gave.
        segments: The segment of each of ``items``, or None if the user gave none.
    """

    items: list[Item]
    seed: int
    segments: list[str | None] | None = None


def validate_label(field: str, label: object) -> str | None:
    """Return an id or a segment as text, or None if it is None or empty."""
    if label is None or label == "":
        return None
    if not isinstance(label, _LABEL_TYPES):
        raise make_constraint_error(field, "text or an integer", label)
    check_unicode(str(label), field)
    return str(label)


def create_item_set(items: Iterable[Item] | Mapping[Item, str | None], seed: int) -> ItemSet:
    """Shuffle ``items``, which may map each id to its segment. Their given order has no effect."""
    seed = validate_value("seed", seed, _Seed)
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise make_constraint_error("items", "a collection of ids", items)
    listed_items = list(islice(items, MAX_ITEM_COUNT + 1))
    if not 1 <= len(listed_items) <= MAX_ITEM_COUNT:
        size_text = "more" if listed_items else "none"
        raise InputError(
            f"items must have from 1 to {MAX_ITEM_COUNT:,} ids, got {size_text}.", "items"
        )
    items_by_key: dict[str, Item] = {}
    for item in listed_items:
        if (key := validate_label("items", item)) is None:
            raise make_constraint_error("items", "non-empty ids", item)
        if key in items_by_key:
            raise InputError(f"items must be unique, got {quote_text(key)} twice.", "items")
        is_integer = not isinstance(item, str | bool) and abs(item) < 2**63
        items_by_key[key] = int(item) if is_integer else key
    keys = sorted(items_by_key)
    order = np.random.default_rng(seed).permutation(len(keys)).tolist()
    shuffled = [items_by_key[keys[index]] for index in order]
    if not isinstance(items, Mapping):
        return ItemSet(shuffled, seed)
    return ItemSet(shuffled, seed, [validate_label("segment", items[item]) for item in shuffled])
