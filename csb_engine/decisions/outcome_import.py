"""Read costs and outcomes for a decision, from files and pasted text."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.entries import FileMode, Outcome, OutcomeSource
from csb_engine.decisions.outcome_validation import InvalidOutcomeError, extract_outcomes
from csb_engine.decisions.recording import RecordingResult
from csb_engine.importing.results import ArmImport, NoOutcomesError
from csb_engine.importing.sources import ArmSource, PastedText, list_sources, read_arms
from csb_engine.model.builtin_arms import BUILTIN_TABLES
from csb_engine.utils.cell_escaping import format_csv_cell
from csb_engine.utils.errors import InputError
from csb_engine.utils.number_parsing import parse_number_candidates
from csb_engine.utils.progress import ProgressCallback

PASTED_SOURCE_NAME = "pasted text"
NO_OUTCOMES_NOTE = "It counts no independent outcomes, so only its names and costs are used."


class OutcomeRecorder(Protocol):
    """The members of ``Decision`` that an import uses."""

    @property
    def criteria(self) -> DecisionCriteria: ...

    def get_import_specs(self) -> list[str]: ...

    def record(
        self,
        outcomes: Iterable[Outcome],
        source: OutcomeSource,
        *,
        again: bool,
        skip: int,
        file_mode: FileMode | None,
    ) -> RecordingResult: ...


@dataclass(frozen=True)
class OutcomeBatch:
    """Hold the outcomes of a source, with the row number of each and the specification."""

    source: str
    outcomes: tuple[Outcome, ...] = ()
    row_numbers: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    modified_time: float | None = None
    import_spec: str = ""

    @property
    def origin(self) -> OutcomeSource:
        return OutcomeSource(self.source, self.modified_time, self.import_spec)

    @contextmanager
    def add_row_context(self) -> Iterator[None]:
        """Add the source and the row number to an ``InvalidOutcomeError`` raised inside."""
        try:
            yield
        except InvalidOutcomeError as error:
            row = f", row {self.row_numbers[error.row_index]:,}" if self.row_numbers else ""
            raise InputError(
                f"{self.source}{row}: {error} Nothing was recorded.", error.field
            ) from None

    def record_to(
        self,
        decision: OutcomeRecorder,
        allow_duplicates: bool = False,
        skip_count: int = 0,
        file_mode: FileMode | None = None,
    ) -> RecordingResult:
        with self.add_row_context():
            return decision.record(
                self.outcomes,
                self.origin,
                again=allow_duplicates,
                skip=skip_count,
                file_mode=file_mode,
            )


@dataclass(frozen=True)
class RewardScale:
    """Hold the criteria of a decision that reading its rewards depends on."""

    reward_range: tuple[float, float]
    lower_is_better: bool = False

    def merge_into_options(self, options: dict[str, Any]) -> dict[str, Any]:
        # Passing the default range would stop a column headed "%" from being read as per cent.
        if self.reward_range != (0, 1):
            options = options | {"reward_range": self.reward_range}
        return options | {"lower_is_better": True} if self.lower_is_better else options


def read_outcome_batch(
    source: ArmSource,
    decision: OutcomeRecorder,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> OutcomeBatch:
    """Read a log or a tally for ``decision``. ``options`` are those of ``read_arms``.

    A source with the headers of an earlier file is read with that file's specification.
    """
    scale = RewardScale(decision.criteria.reward_range, decision.criteria.lower_is_better)
    options = scale.merge_into_options(options) | {"known_specs": decision.get_import_specs()}
    result = read_arms(source, keep_trials=True, progress=progress, purpose="trials", **options)
    batch = _build_batch(source, result, scale)
    if not batch.outcomes:
        raise NoOutcomesError(
            f"{batch.source}: The table counts no independent outcomes. If each row is one trial, "
            "assign its column as the reward."
        )
    return batch


def read_costs_and_outcomes(
    source: ArmSource, scale: RewardScale, progress: ProgressCallback | None = None, **options: Any
) -> tuple[dict[str, float | None], OutcomeBatch]:
    """Read the costs in a table, and any outcomes that it counts."""
    options = scale.merge_into_options(options)
    result = read_arms(
        source, keep_trials=True, progress=progress, purpose="costs_and_trials", **options
    )
    batch = _build_batch(source, result, scale)
    if not batch.outcomes:
        is_price_list = result.spec and len(result.spec.headers) <= 2 and not result.arms
        notes = () if is_price_list else (NO_OUTCOMES_NOTE,)
        batch = OutcomeBatch(batch.source, notes=(*notes, *result.cost_notes))
    return result.costs, batch


def _build_batch(source: ArmSource, result: ArmImport, scale: RewardScale) -> OutcomeBatch:
    paths = [Path(single) for single in list_sources(source) if not isinstance(single, PastedText)]
    source_name = ", ".join(path.name for path in paths) or PASTED_SOURCE_NAME
    if not result.spec:  # A built-in table, or MovieLens, whose genres share their ratings.
        outcomes = tuple(extract_outcomes(result.arms)) if source_name in BUILTIN_TABLES else ()
        return OutcomeBatch(source_name, outcomes)
    if result.trials is None:
        return OutcomeBatch(source_name)
    columns = {key: result.trials[key].to_pylist() for key in (*Outcome._fields, "row")}
    row_numbers, rewards = columns.pop("row"), columns["reward"]
    notes = result.notes
    if scale.lower_is_better:
        # The decision stores the source's own values. In a tally, failures get the worst reward.
        notes = tuple(note for note in notes if not note.startswith("Lower is better"))
        if result.mirror is None:
            low, high = scale.reward_range
            rewards = [{low: high, high: low}.get(reward) for reward in rewards]
    elif (mirror := result.mirror) is not None:
        rewards = [None if reward is None else round(mirror - reward, 14) for reward in rewards]
    return OutcomeBatch(
        source_name,
        tuple(map(Outcome, *(columns | {"reward": rewards}).values())),
        tuple(row_numbers),
        notes,
        max((path.stat().st_mtime for path in paths), default=None),
        result.spec.to_toml(),
    )


def _is_outcome(cell: str) -> bool:
    """Return whether ``cell`` is an outcome. A word such as "passed" may be a header."""
    return bool(parse_number_candidates(cell)) or cell.strip().lower() in (
        "true",
        "false",
        "yes",
        "no",
    )


def add_missing_header(text: str, arm_names: Collection[str], default_arm_name: str) -> PastedText:
    """Add a header to bare names and rewards, or to bare rewards of ``default_arm_name``."""
    lines = [line for line in text.splitlines() if line.strip()]
    if not lines:
        return PastedText(text)
    if "\t" not in lines[0] and _is_outcome(lines[0]):
        rows = [f"{format_csv_cell(default_arm_name)}\t{line}" for line in lines]
        return PastedText("\n".join(["name\treward", *rows]))
    for separator in "\t;,":
        name, _, remainder = (cell.strip() for cell in lines[0].partition(separator))
        # An unknown name counts too, so that the error can name it.
        is_data_row = name in arm_names or (
            _is_outcome(remainder) and not parse_number_candidates(name)
        )
        if remainder and is_data_row and separator not in remainder and remainder not in arm_names:
            return PastedText("\n".join([f"name{separator}reward", *lines]))
    return PastedText(text)


def add_missing_item_header(
    text: str, arm_names: Collection[str], default_arm_name: str, default_item: str | None
) -> PastedText:
    """Add a header to the bare, tab-separated outcomes of an item set.

    A row is a name, an item, a reward and optionally a cost. Without the name it is a trial of
    ``default_arm_name``, and a single reward is that arm's on ``default_item``.
    """
    lines = [line for line in text.splitlines() if line.strip()]
    if default_item and len(lines) == 1 and "\t" not in lines[0] and _is_outcome(lines[0]):
        lines = [f"{format_csv_cell(default_item)}\t{lines[0]}"]
    if lines and lines[0].partition("\t")[0].strip() not in arm_names:
        lines = [f"{format_csv_cell(default_arm_name)}\t{line}" for line in lines]
    cells = lines[0].split("\t") if lines else []
    if len(cells) not in (3, 4) or not _is_outcome(cells[2]):
        return add_missing_header(text, arm_names, default_arm_name)
    header = "\t".join(("name", "item", "reward", "cost")[: len(cells)])
    return PastedText("\n".join([header, *lines]))
