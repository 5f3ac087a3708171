"""Decode the fields of promptfoo's JSON or CSV output that the import uses."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
import pyarrow as pa
from msgspec import Struct
from pyarrow import csv

from csb_engine.importing.evaluation_logs.documents import check_attempt_count
from csb_engine.utils.errors import InputError

FAILURE_REASONS = {"PASS": 0, "FAIL": 1, "ERROR": 2}


class PromptfooPrompt(Struct):
    provider: str
    label: str


class PromptfooResponse(Struct):
    cost: float | None = None
    cached: bool | None = None


class PromptfooGrading(Struct, rename="camel"):
    reason: Any = None
    metadata: dict[str, Any] | None = None
    component_results: list[PromptfooGrading | None] | None = None


class PromptfooResult(Struct, rename="camel"):
    test_idx: int
    prompt_idx: int
    success: bool
    score: float | None
    failure_reason: int = 0
    named_scores: dict[str, float | None] = {}
    grading_result: PromptfooGrading | None = None
    response: PromptfooResponse | None = None
    test_case: Any = None
    repeat_index: int = 0


class PromptfooSummary(Struct):
    version: Literal[3]
    prompts: list[PromptfooPrompt]
    results: list[PromptfooResult]


class PromptfooOutput(Struct):
    results: PromptfooSummary


def find_status_columns(header: list[str]) -> list[int]:
    """Return the index of each arm's Status column in a CSV header."""
    expected = ["Status", "Score", "Named Scores"]
    return [index for index in range(1, len(header)) if header[index : index + 3] == expected]


def decode_promptfoo_csv(document: bytes) -> PromptfooSummary:
    """Decode one row per test: its variables, then a group of columns for each arm."""
    try:
        table = csv.read_csv(
            pa.BufferReader(document),
            csv.ReadOptions(autogenerate_column_names=True, block_size=len(document) + 1),
            csv.ParseOptions(newlines_in_values=True),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"The log is damaged: {str(error)[:200]}") from error
    header = [str(column[0]) for column in table.columns]
    status_indices = find_status_columns(header)
    if not status_indices or "Grader Reason" not in header[status_indices[-1] :]:
        raise InputError("The header lacks Status, Score, Named Scores or Grader Reason.")
    check_attempt_count((len(table) - 1) * len(status_indices))
    tests = list(
        zip(*table[1:].select(range(status_indices[0] - 1)).to_pydict().values(), strict=True)
    )
    summary = PromptfooSummary(3, [], [])
    for prompt_index, index in enumerate(status_indices):
        provider, _, label = header[index - 1].removeprefix("[").partition("] ")
        summary.prompts.append(PromptfooPrompt(provider, label))
        arm_columns = table[1:].select(
            [index, index + 1, index + 2, header.index("Grader Reason", index)]
        )
        rows = zip(*arm_columns.to_pydict().values(), strict=True)
        for test_index, (status, score, named_scores, reason) in enumerate(rows):
            if status == "":
                continue
            try:
                failure_reason = FAILURE_REASONS[status]
                number = msgspec.json.decode(score or "null", type=float | None)
                metrics = msgspec.json.decode(named_scores or "{}", type=dict[str, float | None])
            except (KeyError, msgspec.DecodeError) as error:
                raise InputError(
                    f"Row {test_index + 2} has an invalid status or score for {provider}."
                ) from error
            summary.results.append(
                PromptfooResult(
                    test_index,
                    prompt_index,
                    status == "PASS",
                    number,
                    failure_reason,
                    metrics,
                    PromptfooGrading(reason),
                    test_case=tests[test_index] if tests else None,
                )
            )
    return summary
