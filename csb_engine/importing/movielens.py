"""Read one arm for each genre of a MovieLens data set."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from csb_engine.importing.concurrency import map_in_threads
from csb_engine.importing.movielens_files import (
    DataPath,
    MovieLensLayout,
    get_unpacked_size,
    has_movielens_header,
    open_data_set,
    read_film_genres,
)
from csb_engine.importing.results import format_skipped_rows
from csb_engine.model.arms import Arm, Histogram
from csb_engine.utils.array_types import IntArray
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_count, format_truncated_list, quote_text
from csb_engine.utils.progress import ProgressCallback

_STARS = np.arange(1, 11) / 2
_CHUNK_ROW_COUNT = 250_000
_MAX_DIRECT_ID = 2**20


def read_movielens(
    path: Path, progress: ProgressCallback
) -> tuple[tuple[Arm, ...], tuple[str, ...]]:
    """Return the arms and notes. Ratings are counted by film, and then summed by genre."""
    with open_data_set(path) as (directory, layout):
        genres_by_film = read_film_genres(directory, layout)
        chunks = _iter_chunks(directory, layout, progress)
        with add_error_context(layout.ratings_filename), closing(chunks):
            counts, empty_rows = _count_by_film(chunks, list(genres_by_film))

    films_by_genre = defaultdict(list)
    for index, genres in enumerate(genres_by_film.values()):
        for genre in genres or [""]:
            films_by_genre[genre].append(index)
    genreless_count = int(counts[films_by_genre.pop("", [])].sum())
    unlisted_count = int(counts[-1].sum())
    # Every arm gets the whole scale, so that the reward range is the data set's.
    scale = slice(None) if counts[:, ::2].any() else slice(1, None, 2)
    arms, unrated = [], []
    for genre in sorted(films_by_genre):
        weights = counts[films_by_genre[genre], scale].sum(axis=0, dtype=float)
        if weights.any():
            histogram = Histogram(tuple(_STARS[scale].tolist()), tuple(weights.tolist()), True)
            arms.append(Arm(genre, None, histogram))
        else:
            unrated.append(genre)
    if not arms:
        raise InputError(f"No rating in {layout.ratings_filename} is of a film with a genre.")

    used_count = int(counts.sum()) - genreless_count - unlisted_count
    notes = [
        f"Used {format_count(used_count, 'rating')} for {format_count(len(arms), 'genre')}; "
        "a rating counts once for each genre of its film."
    ]
    for count, reason in (
        (genreless_count, "with no genre"),
        (unlisted_count, f"that are not in {layout.films_filename}"),
    ):
        if count:
            notes.append(f"Left out {format_count(count, 'rating')} of films {reason}.")
    if empty_rows:
        notes.append(format_skipped_rows(empty_rows, "with no film and no rating", len(empty_rows)))
    if unrated:
        notes.append(f"There is no rating for {format_truncated_list(unrated)}, and so no arm.")
    return tuple(arms), tuple(notes)


def _iter_chunks(
    directory: DataPath, layout: MovieLensLayout, progress: ProgressCallback
) -> Generator[pd.DataFrame]:
    """Yield the film and the rating of each row, indexed by its row number."""
    path = directory / layout.ratings_filename
    if layout.has_header and not has_movielens_header(path):
        raise InputError("Row 1 is not MovieLens's header, userId,movieId,rating,timestamp.")
    progress(0)
    with path.open("rb") as stream:
        if layout.has_header:
            stream.readline()
        try:
            for chunk in pd.read_csv(
                stream,
                sep=layout.delimiter,
                header=None,
                usecols=layout.field_indices,
                chunksize=_CHUNK_ROW_COUNT,
                encoding_errors="replace",
                quoting=csv.QUOTE_NONE,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            ):
                progress(stream.tell() / get_unpacked_size(path))
                chunk.index += 1 + layout.has_header
                yield chunk.set_axis(["film", "rating"], axis="columns")
        except ValueError as error:
            raise InputError("Its rows are not a user, a film, a rating and a time.") from error


def _count_by_film(
    chunks: Iterable[pd.DataFrame], film_ids: list[int]
) -> tuple[IntArray, list[int]]:
    """Count each film's ratings by value, and list the numbers of the empty rows.

    The last row of the counts is for the films that are not in ``film_ids``.
    """
    listed = pd.Index(film_ids, dtype="int64")
    # MovieLens's ids are small, and looking them up by index is far quicker than by hash.
    index_by_id = listed.get_indexer(pd.RangeIndex(_MAX_DIRECT_ID))
    counts, empty_rows = np.zeros((len(film_ids) + 1, len(_STARS)), np.int64), []
    for ids, levels, empty_row_numbers in map_in_threads(_parse_chunk, chunks):
        is_small = ids.min(initial=0) >= 0 and ids.max(initial=0) < _MAX_DIRECT_ID
        film_indices = index_by_id[ids] if is_small else listed.get_indexer(pd.Index(ids))
        # An unlisted film has the index -1, which counts from the end.
        np.add.at(counts.ravel(), film_indices * len(_STARS) + levels - 1, 1)
        empty_rows += empty_row_numbers
    return counts, empty_rows


def _parse_chunk(chunk: pd.DataFrame) -> tuple[IntArray, IntArray, list[int]]:
    """Return the film ids, the ratings in half stars, and the numbers of the empty rows."""
    empty_rows = []
    if chunk["film"].hasnans:
        is_empty = chunk.isna().all(axis="columns")
        empty_rows, chunk = chunk.index[is_empty].tolist(), chunk[~is_empty]
    ids, half_stars = _to_numbers(chunk["film"]), _to_numbers(chunk["rating"]) * 2
    with np.errstate(invalid="ignore"):
        whole_ids, levels = ids.astype(np.int64), half_stars.astype(np.int64)
    for column, is_invalid, expected in (
        ("film", whole_ids != ids, "a film's id"),
        ("rating", levels.clip(1, len(_STARS)) != half_stars, "0.5 to 5 stars in half steps"),
    ):
        if is_invalid.any():
            row_number = chunk.index[is_invalid.argmax()]
            cell = chunk.at[row_number, column]
            text = "an empty cell" if pd.isna(cell) else quote_text(str(cell))
            raise InputError(f"Row {row_number}, column “{column}”: {text} is not {expected}.")
    return whole_ids, levels, empty_rows


def _to_numbers(column: pd.Series[float]) -> NDArray[Any]:
    if column.dtype.kind in "if":
        return column.to_numpy()
    return pd.to_numeric(column.astype(str), errors="coerce").to_numpy(float)
