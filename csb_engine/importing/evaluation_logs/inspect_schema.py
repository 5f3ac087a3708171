"""Decode the fields of an Inspect log (.json or .eval) that the import uses."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from csb_engine.importing.evaluation_logs.documents import (
    decode_json,
    read_document,
    read_zip_members,
)
from csb_engine.utils.errors import InputError


class InspectScore(Struct):
    value: Any
    answer: str | None = None


class InspectUsage(Struct):
    total_cost: float | None = None


class InspectSample(Struct):
    id: int | str
    epoch: Annotated[int, Meta(ge=0, le=10**9)]
    scores: dict[str, InspectScore] | None = None
    model_usage: dict[str, InspectUsage] = {}
    model_fallbacks: list[Any] | None = None
    error: str | dict[str, Any] | None = None  # A summary has only the message.


class InspectDataset(Struct):
    name: str | None = None
    sample_ids: list[int | str] | None = None
    shuffled: bool | None = None


class InspectConfig(Struct):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class InspectEvaluation(Struct):
    task: str
    task_id: str
    created: str
    model: str
    dataset: InspectDataset
    config: InspectConfig
    task_version: int | str = 0
    task_args: dict[str, Any] = {}


class InspectMetric(Struct):
    value: float | str | None


class InspectReportedScore(Struct):
    name: str
    scorer: str
    metrics: dict[str, InspectMetric] = {}


class InspectResults(Struct):
    scores: list[InspectReportedScore] = []


class InspectLog(Struct):
    version: Literal[2]
    eval: InspectEvaluation
    status: str = "started"
    results: InspectResults | None = None
    invalidated: bool = False
    samples: list[InspectSample] | None = None
    file_stem: str = ""  # Set by the reader.


def decode_inspect_log(path: Path) -> InspectLog:
    """Decode a JSON log, or the header and sample summaries of an archive."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return decode_json(read_document(path), InspectLog)
    members = read_zip_members(path, r"(header|summaries|_journal/start)\.json")
    header = members.get("header.json") or members.get("_journal/start.json")
    if not header:
        raise InputError("The log is damaged: it has no header.json.")
    log = decode_json(header, InspectLog)
    if "summaries.json" in members:
        log.samples = decode_json(members["summaries.json"], list[InspectSample])
    else:  # The run has not finished.
        journal = read_zip_members(path, r"_journal/summaries/\d+\.json")
        names = sorted(journal, key=lambda name: (len(name), name))
        log.samples = [s for name in names for s in decode_json(journal[name], list[InspectSample])]
    # A requeued sample supersedes its earlier record.
    log.samples = list({(str(sample.id), sample.epoch): sample for sample in log.samples}.values())
    return log
