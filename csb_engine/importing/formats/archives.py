"""Open zip and gzip files within size limits."""

from __future__ import annotations

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csb_engine.utils import limits
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback

# Real ratings and worksheets compress by a factor of about 20 at most.
_MAX_COMPRESSION_RATIO = 100
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError)


def check_unpacked_size(size: int, max_size: int) -> None:
    if size > max_size:
        raise InputError(
            f"It would unpack to {size / 2**20:,.0f} MiB or more, which is too much for a file of "
            "its format and size. Unpack it yourself, or save the table as CSV."
        )


@contextmanager
def open_archive(path: Path, max_size: int = limits.MAX_MEMORY_BYTES) -> Iterator[zipfile.ZipFile]:
    """Open a zip file, and report damage that is found while reading it as an InputError."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            plausible_size = max(4 * 2**20, _MAX_COMPRESSION_RATIO * path.stat().st_size)
            check_unpacked_size(size, min(plausible_size, max_size))
            yield archive
    except _ZIP_ERRORS as error:
        raise InputError(f"The file is damaged, truncated or encrypted ({error}).") from error


def check_gzip_size(path: Path, progress: ProgressCallback) -> None:
    """Check the decompressed size of a gzip file, calling ``progress`` after each block."""
    with path.open("rb") as packed, gzip.GzipFile(fileobj=packed) as stream:
        while stream.read(2**23):
            plausible_size = max(64 * 2**20, _MAX_COMPRESSION_RATIO * packed.tell())
            check_unpacked_size(stream.tell(), min(plausible_size, limits.MAX_MEMORY_BYTES))
            progress(0)
