"""Collect the attempts of an evaluation log into one table."""

from __future__ import annotations

from dataclasses import dataclass, field

import msgspec
import pyarrow as pa

from csb_engine.utils.errors import InputError

MAX_SCORE_COUNT = 200


@dataclass(frozen=True)
class EvaluationLog:
    """Hold one row per attempt: name, item, epoch, segment, cost, error and ``score_columns``.

    Several logs also have a column file. An unknown cost or score is null. ``open_questions``
    lists the assumptions that the user must confirm, besides the choice of a score.
    """

    table: pa.Table
    score_columns: tuple[str, ...]
    open_questions: tuple[str, ...]
    notes: tuple[str, ...]


class LoggedAttempt(msgspec.Struct):
    name: str
    item: str
    epoch: int
    segment: str | None
    cost: float | None
    error: bool
    scores: dict[str, float | None]
    file: str = ""


@dataclass
class EvaluationLogBuilder:
    attempts: list[LoggedAttempt] = field(default_factory=list)
    open_questions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def build_log(self) -> EvaluationLog:
        rows = self.attempts
        names = {name: None for row in rows for name, v in row.scores.items() if v is not None}
        if not names:
            raise InputError(" ".join(["The log has no scored attempt.", *self.open_questions]))
        if len(names) > MAX_SCORE_COUNT:
            raise InputError(f"The log has {len(names):,} scores; the limit is {MAX_SCORE_COUNT}.")
        text, number = pa.string(), pa.float64()
        types = {"name": text, "item": text, "epoch": pa.int64(), "segment": text}
        types |= {"cost": number, "error": pa.bool_()}
        types |= {"file": text} if len({row.file for row in rows}) > 1 else {}
        columns = {key: pa.array([getattr(row, key) for row in rows], types[key]) for key in types}
        for name in names:
            values = [row.scores.get(name) for row in rows]
            if count := sum(v is None and not r.error for v, r in zip(values, rows, strict=True)):
                self.notes.append(f"{count:,} of {len(rows):,} attempts have no “{name}” score.")
            while name in columns:
                name += " (score)"
            columns[name] = pa.array(values, number)
        if count := sum(row.error for row in rows):
            self.notes.append(f"{count:,} of {len(rows):,} attempts failed to run.")
        return EvaluationLog(
            pa.table(columns),
            tuple(columns)[len(types) :],
            tuple(dict.fromkeys(self.open_questions)),
            tuple(dict.fromkeys(self.notes)),
        )
