"""Abbreviation of long names that keeps them distinct."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import lru_cache

MAX_NAME_LENGTH = 28
# Up to 8 characters of a word or a number, with any separators that follow.
_TOKEN_PATTERN = re.compile(r"(?:\d[.,](?=\d)|[^\W_]){1,8}[\W_]*|[\W_]+")
_QUALIFIER_PATTERN = re.compile(r"(?: \([^()]*\))+$")  # as in "model (2025-01-31) (medium)"
_OMISSION_MARKER = "\n"  # replaces each omitted character
_OMISSION_PATTERN = re.compile(f"[ ,_-]*{_OMISSION_MARKER}+[ ,_-]*")


def elide_middle(name: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return ``name`` on one line, with its middle elided if it exceeds ``max_length``."""
    name, tail_length = " ".join(name.split()), max(1, max_length // 2)
    return (
        name
        if len(name) <= max_length
        else f"{name[: max_length - tail_length - 1]}…{name[-tail_length:]}"
    )


def _find_distinguishing_tokens(tokenised_names: list[list[str]]) -> list[set[int]]:
    """Return each name's token indices at which it diverges from names with the same prefix."""
    token_indices: list[set[int]] = [set() for _ in tokenised_names]
    groups = [(list(range(len(tokenised_names))), 0)]
    while groups:
        group, token_index = groups.pop()
        subgroups = defaultdict(list)
        for name_index in group:
            subgroups["".join(tokenised_names[name_index][token_index : token_index + 1])].append(
                name_index
            )
        if len(subgroups) > 1:
            for name_index in group:
                token_indices[name_index].add(token_index)
        groups += [
            (subgroup, token_index + 1)
            for token, subgroup in subgroups.items()
            if token and len(subgroup) > 1
        ]
    return token_indices


def _abbreviate_name(tokens: list[str], token_indices: set[int], max_length: int) -> str:
    """Return the tokens at ``token_indices``, after the longest prefix that still fits."""
    name = "".join(tokens)
    if len(name) <= max_length:
        return name
    # Drop the earliest tokens first: later ones distinguish the most similar names.
    for first_index in sorted(token_indices) or [0]:
        masked_name = "".join(
            token
            if token_index >= first_index and token_index in token_indices
            else _OMISSION_MARKER * len(token)
            for token_index, token in enumerate(tokens)
        )
        for prefix_length in range(max_length - 1, 0, -1):
            text = _OMISSION_PATTERN.sub("…", name[:prefix_length] + masked_name[prefix_length:])
            if len(text) <= max_length:
                return text
    return elide_middle(name, max_length)


def _remove_qualifiers(names: list[str], max_length: int) -> list[str]:
    """Remove the trailing parentheses of each name over ``max_length`` that is unique without."""
    stems = [_QUALIFIER_PATTERN.sub("", name) for name in names]
    stem_counts = Counter(stems)
    return [
        stem if len(name) > max_length and stem_counts[stem] == 1 else name
        for name, stem in zip(names, stems, strict=True)
    ]


@lru_cache(64)
def abbreviate_names(names: tuple[str, ...], max_length: int = MAX_NAME_LENGTH) -> tuple[str, ...]:
    """Return ``names`` shortened to ``max_length`` on one line; distinct names stay distinct."""
    unique_names = list(dict.fromkeys(names))
    single_line_names = [" ".join(name.split()) for name in unique_names]
    tokens = list(map(_TOKEN_PATTERN.findall, _remove_qualifiers(single_line_names, max_length)))
    texts, occurrence_counts = {}, Counter[str]()
    for name, name_tokens, token_indices in zip(
        unique_names, tokens, _find_distinguishing_tokens(tokens), strict=True
    ):
        text = _abbreviate_name(name_tokens, token_indices, max_length)
        occurrence_counts[text] += 1
        suffix = f" ({occurrence_counts[text]})"
        texts[name] = (
            text
            if occurrence_counts[text] == 1
            else elide_middle(text, max_length - len(suffix)) + suffix
        )
    return tuple(texts[name] for name in names)
