"""Detect the format of a log file or directory, and read it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from csb_engine.importing.evaluation_logs.attempts import EvaluationLog, EvaluationLogBuilder
from csb_engine.importing.evaluation_logs.documents import check_attempt_count, read_document
from csb_engine.importing.evaluation_logs.inspect_logs import convert_inspect_logs
from csb_engine.importing.evaluation_logs.inspect_schema import decode_inspect_log
from csb_engine.importing.evaluation_logs.promptfoo_logs import read_promptfoo_log
from csb_engine.importing.evaluation_logs.promptfoo_schema import find_status_columns
from csb_engine.importing.formats.document import TableDocument
from csb_engine.importing.results import OpenChoice
from csb_engine.importing.spec import ImportSpec
from csb_engine.importing.table import RowBatch, SourceTable
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_truncated_list
from csb_engine.utils.progress import ProgressCallback

LogFormat = Literal["inspect", "promptfoo"]

MAX_DIRECTORY_ENTRIES = 10_000
_PREFIX_BYTES = 100_000  # Below the csv module's limit on a field.
_INSPECT_MANIFESTS = {"logs.json", "listing.json", "eval-set.json"}
# A zip file's first member name starts at byte 30.
_INSPECT_ARCHIVE = re.compile(
    r"PK\x03\x04.{26}(_journal/|(header|summaries|reductions)\.json|samples/.{1,255}_epoch_\d)",
    re.DOTALL,
)
_INSPECT_JSON = re.compile(r'\s*\{\s*("(version|status)"\s*:\s*"?\w+"?\s*,\s*){0,2}"eval"\s*:\s*\{')
_PROMPTFOO_JSON = re.compile(
    r'\s*\{\s*("evalId"\s*:[^,]+,\s*)?"results"\s*:\s*\{\s*"version"\s*:\s*3\s*,\s*"timestamp"'
)


def detect_log_format(path: Path) -> LogFormat | None:
    """Detect a log from its first bytes. A directory is a log if it contains an Inspect log."""
    try:
        if path.is_dir():
            files = _list_files(path)
            return "inspect" if any(detect_log_format(f) == "inspect" for f in files) else None
        if not path.is_file():  # Reading a pipe would consume it.
            return None
        with path.open("rb") as file:
            prefix = file.read(_PREFIX_BYTES).removeprefix(b"\xef\xbb\xbf").decode("latin-1")
        if _INSPECT_ARCHIVE.match(prefix) or (
            _INSPECT_JSON.match(prefix) and '"task_id"' in prefix
        ):
            return "inspect"
        if _PROMPTFOO_JSON.match(prefix):
            return "promptfoo"
        header = next(csv.reader(io.StringIO(prefix, newline="")), [])
    except (OSError, csv.Error, InputError):
        return None
    return "promptfoo" if find_status_columns(header) else None


def read_evaluation_log(
    paths: Sequence[Path], log_format: LogFormat, progress: ProgressCallback
) -> EvaluationLog:
    """Read one promptfoo log, or any number of Inspect logs and directories of them."""
    if log_format == "promptfoo":
        return read_promptfoo_log(read_document(paths[0]))
    builder, logs, skipped_names = EvaluationLogBuilder(), [], []
    files = [file for path in paths for file in (_list_files(path) if path.is_dir() else [path])]
    for index, file in enumerate(files):
        progress(index / len(files))
        if detect_log_format(file) == "inspect":
            with add_error_context(file.name) if files != [paths[0]] else nullcontext():
                logs.append(decode_inspect_log(file))
            logs[-1].file_stem = file.stem
            check_attempt_count(sum(len(log.samples or ()) for log in logs))
        elif file.name not in _INSPECT_MANIFESTS:
            skipped_names.append(file.name)
    if skipped_names:
        listed = format_truncated_list(skipped_names)
        builder.open_questions.append(f"Files that are not Inspect logs are skipped: {listed}.")
    return convert_inspect_logs(logs, builder)


def open_evaluation_logs(
    paths: Sequence[Path], log_format: LogFormat, spec: ImportSpec, progress: ProgressCallback
) -> TableDocument:
    """Open logs as a table with fixed roles. Only the score may be a choice."""
    log = read_evaluation_log(paths, log_format, progress)
    headers, scores = tuple(log.table.column_names), log.score_columns
    columns = [column.combine_chunks().cast(pa.string()) for column in log.table.columns]
    batches = [RowBatch(np.arange(len(log.table)) + 1, columns, 1.0)]
    choices = list(map(OpenChoice, log.open_questions))
    if len(scores) > 1 and not spec.columns.get("reward"):
        options = tuple({"columns": {"reward": score}} for score in scores)
        choices.append(OpenChoice("Which score is the reward?", options, scores))
    roles = {role: role for role in ("name", "cost", "item", "segment", "error")}
    return TableDocument(
        lambda _: SourceTable(headers, batches.__iter__, True, log.notes),
        defaults={"headers": headers, "blank": "skip", "columns": roles | {"reward": scores[0]}},
        open_choices=tuple(choices),
    )


def _list_files(directory: Path) -> list[Path]:
    """List the files below ``directory``, except hidden ones."""
    entries = list(islice(directory.rglob("*"), MAX_DIRECTORY_ENTRIES + 1))
    if len(entries) > MAX_DIRECTORY_ENTRIES:
        raise InputError(f"The directory has more than {MAX_DIRECTORY_ENTRIES:,} entries.")
    return sorted(
        entry
        for entry in entries
        if entry.is_file() and not any(p[0] == "." for p in entry.relative_to(directory).parts)
    )
