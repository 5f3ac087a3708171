"""Detect a file's format from its content, and open it."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from csb_engine.importing.formats.archives import check_gzip_size
from csb_engine.importing.formats.delimited import open_delimited
from csb_engine.importing.formats.document import TableDocument
from csb_engine.importing.formats.encodings import detect_encoding
from csb_engine.importing.formats.json_records import open_json
from csb_engine.importing.formats.text_source import GZIP_SIGNATURE, TextSource
from csb_engine.importing.results import OpenChoice
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback

_ENCODING_SAMPLE_BYTES = 8 * 2**20
_MAX_MARKDOWN_LENGTH = 2**20
_OTHER_ENCODINGS = ("windows-1251", "windows-1250", "shift_jis", "gb18030", "windows-1252")
_MARKDOWN_RULE = re.compile(r"^(?=[^\n]*\|) *\|? *:?-+:? *(\| *:?-+:? *)*\|? *\r?$", re.MULTILINE)
_JSON_START = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}]|\[[^\]]*\]\s*\Z)')
_COMMENTED_JSON_START = re.compile(r'\s*(//|#|```)[^\n]*\s*(\[\s*)?\{\s*"')
_JSON_LINES_START = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_UNSUPPORTED_FORMATS = {
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF": "an image or a recording",
    rb"SQLite format": "an SQLite database",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file, such as .xls",
    rb"PK\x03\x04": "a zip archive, as .ods, .docx, .numbers and session files are",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b|.{257}ustar": "an archive",
    rb"ARROW1|FEA1|PAR1": "an Arrow file or a compressed Parquet file",
    rb"\x80[\x02-\x05]|\x93NUMPY|\x89HDF|RD[XA]\d|X\n\0": "serialised Python or R data",
    rb"(?i:\s*<(!doctype html|html|table))": "a web page",
    rb"\s*<\?xml": "an XML document",
    rb"version https://git-lfs": "a Git LFS pointer to a file that was not fetched",
}


@contextmanager
def translate_format_errors() -> Iterator[None]:
    """Turn the libraries' errors, which may come long after a file is opened, into InputError."""
    try:
        yield
    except UnicodeError as error:
        raise InputError("The text is not valid in its encoding; name it.", "encoding") from error
    except RecursionError as error:
        raise InputError("The JSON is nested too deeply to be a table.") from error
    except (pa.ArrowException, zlib.error, gzip.BadGzipFile, EOFError) as error:
        raise InputError(f"The file is damaged or truncated ({error}).") from error


def open_file(path: Path, encoding: str | None, progress: ProgressCallback) -> TableDocument:
    """Open the table file at ``path``."""
    if not path.is_file():
        raise InputError("This is not a regular file.")
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature == b"PAR1":
        from csb_engine.importing.formats.parquet import open_parquet

        return open_parquet(path)
    if signature == b"PK\x03\x04" and path.suffix.lower() in (".xlsx", ".xlsm", ".csv", ".xls"):
        from csb_engine.importing.formats.workbooks import open_workbook

        return open_workbook(path, progress)
    if signature.startswith(GZIP_SIGNATURE):
        check_gzip_size(path, progress)
    return _open_bytes(TextSource(lambda: path.open("rb"), path.stat().st_size), encoding, progress)


def open_pasted_text(text: str, progress: ProgressCallback) -> TableDocument:
    data = text.encode(errors="replace")
    return _open_bytes(TextSource(partial(io.BytesIO, data), len(data)), "utf-8", progress)


def _open_bytes(
    source: TextSource, encoding: str | None, progress: ProgressCallback
) -> TableDocument:
    sample = source.read_bytes(_ENCODING_SAMPLE_BYTES)
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, sample, re.DOTALL):
            raise InputError(f"This is {description}. Export its table as CSV, .xlsx or Parquet.")
    encoding, *alternatives = [encoding] if encoding else _list_encodings(sample)
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding “{encoding}”.", "encoding") from None
    document = _open_text(replace(source, encoding=encoding), progress)
    choices = document.open_choices
    if alternatives:
        options = tuple({"encoding": name} for name in (encoding, *alternatives))
        question = "The text is not UTF-8 or UTF-16. Which encoding is it in?"
        choices += (OpenChoice(question, options),)
    return replace(document, defaults={"encoding": encoding}, open_choices=choices)


def _list_encodings(sample: bytes) -> tuple[str, ...]:
    """Return the encoding of ``sample``, or the candidates if it is uncertain."""
    if len(sample) == _ENCODING_SAMPLE_BYTES and not sample.startswith(codecs.BOM_UTF16_LE):
        sample = sample[: sample.rfind(b"\n") + 1]  # The last character may be incomplete.
    encoding = detect_encoding(sample)
    if encoding is None:
        return "latin-1", *_OTHER_ENCODINGS
    # Another alphabet also decodes as Windows-1252, but gives runs of accented letters.
    if encoding == "cp1252" and re.search(rb"[\x80-\xff]{3}", sample):
        # Windows-1251 has no character 0x98.
        return (encoding, *_OTHER_ENCODINGS) if b"\x98" in sample else _OTHER_ENCODINGS
    return (encoding,)


def _open_text(source: TextSource, progress: ProgressCallback) -> TableDocument:
    prefix = source.read_text(_MAX_MARKDOWN_LENGTH + 1)
    if re.search(r"[\x00-\x08]", prefix[: 2**18]):
        raise InputError("It holds binary data, which no table does.")
    if _JSON_START.match(prefix) or _COMMENTED_JSON_START.match(prefix):
        return open_json(source, bool(_JSON_LINES_START.match(prefix)), progress)
    rule = _MARKDOWN_RULE.search(prefix.replace("\r", "\n")) if "|" in prefix else None
    # In a CSV file, such a line is part of a quoted cell.
    if not rule or prefix.count('"', 0, rule.start()) % 2:
        return open_delimited(source, prefix)
    if len(prefix) > _MAX_MARKDOWN_LENGTH:
        raise InputError("A Markdown file may have 1 MiB; save the table as CSV.")
    from csb_engine.importing.formats.markdown import open_markdown

    return open_markdown(prefix)
