"""Read text of any encoding, compressed or not, as blocks of UTF-8."""

from __future__ import annotations

import codecs
import gzip
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from csb_engine.utils.errors import InputError

MAX_ROW_BYTES = 8 * 2**20
BLOCK_BYTES = 3 * 2**19
_FIRST_BLOCK_BYTES = 2**16
GZIP_SIGNATURE = b"\x1f\x8b"


def find_last_line_end(data: bytes) -> int:
    # A final carriage return may be followed by a line feed in the next chunk.
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


@dataclass
class TextSource:
    """Read a stream of ``size`` bytes from its start, any number of times.

    ``fraction`` is the part that the latest iteration has read. UTF-8 is not validated.
    """

    open_stream: Callable[[], IO[bytes]]
    size: int
    encoding: str = "utf-8"
    fraction: float = 0.0

    def read_bytes(self, max_count: int) -> bytes:
        """Return the first bytes in their own encoding."""
        with self.open_stream() as stream:
            return _decompress(stream).read(max_count)

    def read_text(self, max_length: int) -> str:
        parts, length = [], 0
        for part in codecs.iterdecode(self._iter_utf8_chunks(), "utf-8"):
            parts.append(part)
            length += len(part)
            if length >= max_length:
                break
        return "".join(parts)[:max_length]

    def iter_blocks(self, find_end: Callable[[bytes], int] = find_last_line_end) -> Iterator[bytes]:
        """Yield blocks of whole lines, each cut at the offset that ``find_end`` returns."""
        chunks = self._iter_utf8_chunks()
        pending = next(chunks, b"")
        for chunk in chunks:
            if end := find_end(pending):
                yield pending[:end]
            elif len(pending) > MAX_ROW_BYTES:
                raise InputError(f"A row exceeds the maximum of {MAX_ROW_BYTES // 2**20} MiB.")
            pending = pending[end:] + chunk
        if pending:
            yield pending

    def _iter_utf8_chunks(self) -> Iterator[bytes]:
        chunks = self._iter_chunks()
        if codecs.lookup(self.encoding).name != "utf-8":
            chunks = map(str.encode, codecs.iterdecode(chunks, self.encoding))
        first_chunk = next(chunks, b"")
        while first_chunk.startswith(codecs.BOM_UTF8):
            first_chunk = first_chunk.removeprefix(codecs.BOM_UTF8)
        yield first_chunk
        yield from chunks

    def _iter_chunks(self) -> Iterator[bytes]:
        # The first chunks are short, so that reading only the first rows is fast.
        chunk_size = min(_FIRST_BLOCK_BYTES, BLOCK_BYTES)
        with self.open_stream() as stream:
            content = _decompress(stream)
            while chunk := content.read(chunk_size):
                self.fraction = stream.tell() / max(self.size, 1)
                yield chunk
                chunk_size = min(2 * chunk_size, BLOCK_BYTES)


def _decompress(stream: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    is_compressed = stream.read(2) == GZIP_SIGNATURE
    stream.seek(0)
    return gzip.GzipFile(fileobj=stream) if is_compressed else stream
