"""Find the files of a MovieLens data set, and read the genres of its films."""

from __future__ import annotations

import codecs
import csv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from csb_engine.importing.evaluation_logs import detect_log_format
from csb_engine.importing.formats.archives import open_archive
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError, add_error_context

DataPath = Path | zipfile.Path

_NON_GENRES = {"(no genres listed)", "unknown", ""}
_MAX_FILM_LIST_BYTES = 64 * 2**20


@dataclass(frozen=True)
class MovieLensLayout:
    """Describe one generation of the data sets. ``field_indices`` are the film's and rating's."""

    ratings_filename: str
    films_filename: str
    delimiter: str
    field_indices: tuple[int, int]
    has_header: bool = False


_LAYOUTS = (
    MovieLensLayout("ratings.csv", "movies.csv", ",", (1, 2), has_header=True),
    # Splitting "::" at each colon leaves empty fields, since a delimiter is one character.
    MovieLensLayout("ratings.dat", "movies.dat", ":", (2, 4)),
    MovieLensLayout("u.data", "u.item", "\t", (1, 2)),
)


def _find_layout(directory: DataPath) -> MovieLensLayout | None:
    for layout in _LAYOUTS:
        if all((directory / n).is_file() for n in (layout.ratings_filename, layout.films_filename)):
            return layout
    return None


def is_movielens(path: Path) -> bool:
    """Return whether ``path`` is a directory, a zip file, or the ratings or films of a data set."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        return bool(path.is_dir() and _find_layout(path)) or not detect_log_format(path)
    layout = _find_layout(path.parent)
    if layout is None or path.name not in (layout.ratings_filename, layout.films_filename):
        return False
    # A user's own table may be called ratings.csv too.
    return not layout.has_header or has_movielens_header(path.parent / layout.ratings_filename)


def has_movielens_header(ratings_path: DataPath) -> bool:
    with ratings_path.open("rb") as stream:
        return stream.readline(100).split(b",")[1:3] == [b"movieId", b"rating"]


def _find_data_set(root: DataPath) -> tuple[DataPath, MovieLensLayout]:
    if layout := _find_layout(root):
        return root, layout
    directories: list[DataPath] = [child for child in root.iterdir() if child.is_dir()]
    data_sets = [(d, layout) for d in directories if (layout := _find_layout(d))]
    if len(data_sets) > 1:
        raise InputError("It holds several MovieLens data sets; choose the directory of one.")
    if not data_sets:
        pairs = ", or ".join(f"{x.ratings_filename} and {x.films_filename}" for x in _LAYOUTS)
        raise InputError(f"This is no Inspect log and no MovieLens data set, which holds {pairs}.")
    return data_sets[0]


@contextmanager
def open_data_set(path: Path) -> Iterator[tuple[DataPath, MovieLensLayout]]:
    """Yield the directory and the layout at a path for which ``is_movielens`` holds."""
    if path.suffix.lower() == ".zip" and not path.is_dir():
        with open_archive(path) as archive:
            yield _find_data_set(zipfile.Path(archive))
    else:
        yield _find_data_set(path if path.is_dir() else path.parent)


def get_unpacked_size(path: DataPath) -> int:
    return path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).file_size


def _read_lines(path: DataPath) -> list[str]:
    if get_unpacked_size(path) > _MAX_FILM_LIST_BYTES:
        raise InputError(f"The file exceeds the maximum of {_MAX_FILM_LIST_BYTES // 2**20} MiB.")
    # Titles come in several encodings, but are never needed.
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return [line.decode(errors="replace") for line in lines]


def _iter_films(
    directory: DataPath, layout: MovieLensLayout
) -> Iterator[tuple[int, str, list[str] | None]]:
    """Yield each film's row number, id and genres, which are None in a malformed row."""
    lines = _read_lines(directory / layout.films_filename)
    if layout.has_header:
        for row_number, cells in enumerate(csv.reader(lines), 1):
            if row_number > 1 and any(cells):
                yield row_number, cells[0], cells[2].split("|") if len(cells) == 3 else None
        return
    rows = [(row_number, line.strip()) for row_number, line in enumerate(lines, 1) if line.strip()]
    if layout.films_filename == "movies.dat":
        for row_number, line in rows:
            cells = line.split("::")
            yield row_number, cells[0], cells[-1].split("|") if len(cells) >= 3 else None
        return
    if not (directory / "u.genre").is_file():
        raise InputError("Its list of genres, u.genre, is missing.")
    names = [line.split("|")[0] for line in _read_lines(directory / "u.genre") if line.strip()]
    for row_number, line in rows:
        cells = line.split("|")
        flags = cells[5:]
        is_valid = len(flags) == len(names) and set(flags) <= {"0", "1"}
        yield row_number, cells[0], list(compress(names, map(int, flags))) if is_valid else None


def read_film_genres(directory: DataPath, layout: MovieLensLayout) -> dict[int, frozenset[str]]:
    """Return the genres of each film, by its id."""
    films: dict[int, frozenset[str]] = {}
    all_genres: set[str] = set()
    with add_error_context(layout.films_filename):
        try:
            for row_number, film_id, genres in _iter_films(directory, layout):
                if genres is None or not (film_id.isdecimal() and len(film_id) < 16):
                    raise InputError(f"Row {row_number} is not a film's id, title and genres.")
                if int(film_id) in films:
                    raise InputError(f"Row {row_number}: film {film_id} is listed twice.")
                films[int(film_id)] = frozenset(map(str.strip, genres)) - _NON_GENRES
                all_genres |= films[int(film_id)]
                if len(all_genres) > limits.MAX_ARM_COUNT:
                    raise InputError(f"Row {row_number}: over {limits.MAX_ARM_COUNT:,} genres.")
        except csv.Error as error:
            raise InputError(f"This is not a list of films ({error}).") from error
    return films
