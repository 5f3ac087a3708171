"""Read and decode the documents of a log, within a size limit."""

from __future__ import annotations

import io
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec
import pyarrow as pa

from csb_engine.utils.errors import InputError

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_VALUE_COUNT = 20_000_000
MAX_ATTEMPT_COUNT = 1_000_000
_ZIP_ZSTANDARD = 93
_READ_ERRORS = (EOFError, OSError, RuntimeError, ValueError)
# Group 1 skips whole strings, so that group 2 is never part of one.
_NON_FINITE_NUMBER = re.compile(
    rb'((?:[^"NI-]++|"(?:[^"\\]++|\\.)*+"?|-(?!I))*+)(NaN|-?Infinity)?', re.DOTALL
)
_REPLACEMENTS = {None: b"", b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}

T = TypeVar("T")


def check_size(byte_count: int) -> None:
    if byte_count > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"The log has {byte_count:,} bytes uncompressed; the limit is {MAX_DOCUMENT_BYTES:,}."
        )


def check_attempt_count(attempt_count: int) -> None:
    if attempt_count > MAX_ATTEMPT_COUNT:
        raise InputError(f"The log exceeds the maximum of {MAX_ATTEMPT_COUNT:,} attempts.")


def read_document(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf")


def decode_json(document: bytes, schema: type[T]) -> T:
    """Decode the fields of ``schema``. NaN, which Inspect writes for "unscored", becomes null."""
    if sum(map(document.count, b",{[")) > MAX_VALUE_COUNT:
        raise InputError(f"The log exceeds the maximum of {MAX_VALUE_COUNT:,} JSON values.")
    if b"NaN" in document or b"Infinity" in document:
        stream = io.BytesIO()  # re.sub would hold an object for each match.
        stream.writelines(m[1] + _REPLACEMENTS[m[2]] for m in _NON_FINITE_NUMBER.finditer(document))
        document = stream.getvalue()
    try:
        return msgspec.json.decode(document, type=schema)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"The log is damaged or has an unknown schema: {error}") from error


def read_zip_members(path: Path, pattern: str) -> dict[str, bytes]:
    """Decompress the members whose names match ``pattern``. The last of a repeated name wins."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {m.filename: m for m in archive.filelist if re.fullmatch(pattern, m.filename)}
            check_size(sum(max(m.file_size, m.compress_size) for m in members.values()))
            return {name: _decompress_member(archive, path, m) for name, m in members.items()}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, struct.error, *_READ_ERRORS) as error:
        raise InputError(f"The log is damaged: {error}") from error


def _decompress_member(archive: zipfile.ZipFile, path: Path, member: zipfile.ZipInfo) -> bytes:
    """Decompress at most the declared size of ``member``, and verify its checksum."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    if member.compress_type != _ZIP_ZSTANDARD:
        raise InputError(f"{member.filename} has unsupported compression {member.compress_type}.")
    # zipfile has no Zstandard before Python 3.14, and does not bound its output afterwards.
    with path.open("rb") as file:
        file.seek(member.header_offset)
        name_length, extra_length = struct.unpack("<26xHH", file.read(30))
        file.seek(name_length + extra_length, 1)
        compressed = file.read(member.compress_size)
    content: bytes = pa.decompress(compressed, member.file_size, "zstd", asbytes=True)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"Bad CRC-32 for {member.filename}")
    return content
