"""The entries of a decision's log: outcomes, recorded files and changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import asdict

from csb_engine.decisions import notes
from csb_engine.decisions.criteria import DecisionGoal
from csb_engine.model.objective import ReferenceArm

EntryKind = Literal["outcomes", "file", "change"]
FileMode = Literal["batches", "totals"]
FILE_MODES: dict[FileMode, str] = {"batches": "separate batches", "totals": "running totals"}


class Outcome(NamedTuple):
    """One or more trials of an arm that gave the same reward.

    Attributes:
        name: The arm's name.
        reward: A value in the decision's reward range, or None if the trials failed to run.
        count: The number of trials. An arm's counts in one batch must add up to an integer.
        id: Identifies the trial within its arm, so that recording it twice counts once.
        item: The question or task that was tried. It counts once for an arm.
        cost: What one of these trials cost, or None to charge the arm's cost.
        segment: The item's group, by which the frontier routes.
        accepted: Whether a check that exists in production accepted the answer.
    """

    name: str
    reward: float | None
    count: float = 1  # type: ignore[assignment]
    id: str | int | None = None
    item: str | int | None = None
    cost: float | None = None
    segment: str | int | None = None
    accepted: bool | None = None


class TrialKey(NamedTuple):
    """Identifies a recorded trial. ``has_reward`` lets one that failed to run be retried."""

    name: str
    trial_id: str
    has_reward: bool


class OutcomeRow(NamedTuple):
    """A validated ``Outcome`` in the log.

    Attributes:
        name: The arm's name.
        reward: The reward, or None if the trials failed to run.
        count: The number of trials.
        id: The trial's id, or None.
        cost: The cost of one trial: its own, or the arm's when the outcome was recorded.
        is_cost_measured: Whether ``cost`` is the trial's own.
        item: The item, or None.
        weight: The row's share of the arm's value on ``item``. It is 0 for a repeated attempt.
        segment: The item's segment, or None.
        accepted: Whether a production check accepted the answer, or None.
    """

    name: str
    reward: float | None
    count: float  # type: ignore[assignment]
    id: str | None
    cost: float
    is_cost_measured: bool = False
    item: str | None = None
    weight: float = 1.0
    segment: str | None = None
    accepted: bool | None = None

    @property
    def trial_key(self) -> TrialKey | None:
        """The key under which the trial is deduplicated, or None if it has no id."""
        return None if self.id is None else TrialKey(self.name, self.id, self.reward is not None)


def average_by_item(
    rows: Iterable[OutcomeRow], get_value: Callable[[OutcomeRow], float | None]
) -> dict[tuple[str, str], float]:
    """Return the weighted mean of ``get_value`` for each arm and item, where it is not None."""
    sums: dict[tuple[str, str], tuple[float, float]] = {}
    for row in rows:
        if row.item is not None and row.weight and (value := get_value(row)) is not None:
            total, weight = sums.get((row.name, row.item), (0.0, 0.0))
            sums[row.name, row.item] = total + row.weight * value, weight + row.weight
    return {cell: total / weight for cell, (total, weight) in sums.items()}


def compute_item_rewards(rows: Iterable[OutcomeRow]) -> dict[tuple[str, str], float]:
    """Return the value that ``rows`` give each arm on each item."""
    return average_by_item(rows, attrgetter("reward"))


class OutcomeSource(Struct, frozen=True, omit_defaults=True):
    """The file or pasted text that outcomes were read from.

    Attributes:
        name: The name that the log shows.
        modified_time: The file's modification time in Unix seconds, which identifies an unchanged
            file together with ``name``.
        import_spec: The TOML of the specification that it was read with, if any.
    """

    name: str
    modified_time: float | None = None
    import_spec: str = ""


class ArmTotals(NamedTuple):
    """An arm's trials in one file. ``reward_sum`` is of rewards normalised to [0, 1]."""

    trial_count: int
    reward_sum: float


class FileDetails(Struct, frozen=True, tag="file"):
    """The fingerprint of a recorded file, against which later files are checked for overlap.

    Attributes:
        content_digest: A hash of the outcomes that is independent of their order and aggregation.
        order_digest: A hash of the rows in their order.
        has_trial_ids: Whether every row has an id.
        has_items: Whether every row has an item.
        is_outside_totals: Whether it was recorded as new trials although files are running totals.
    """

    source: OutcomeSource
    content_digest: str
    order_digest: str
    row_count: int
    has_trial_ids: bool
    arm_totals: dict[str, ArmTotals]
    is_outside_totals: bool = False
    has_items: bool = False


class PartialValues(Struct, frozen=True):
    """The values of some of an object's fields. The other fields are ``UNSET``."""

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not UNSET}


class CriteriaValues(PartialValues, frozen=True):
    threshold: float | Literal["best"] | ReferenceArm | UnsetType = UNSET
    subsidy: float | UnsetType = UNSET
    margin: float | UnsetType | None = UNSET
    confidence: float | UnsetType = UNSET
    max_arms: int | UnsetType = UNSET
    goal: DecisionGoal | UnsetType = UNSET


class ArmValues(PartialValues, frozen=True):
    price: float | UnsetType | None = field(default=UNSET, name="cost")
    is_retired: bool | UnsetType = UNSET
    is_price_fixed: bool | UnsetType = UNSET


class CriteriaChange(Struct, frozen=True, tag="criteria"):
    previous: CriteriaValues


class ArmChange(Struct, frozen=True, tag="arm"):
    """``previous`` is None if the change added the arm."""

    name: str
    previous: ArmValues | None


class FileModeChange(Struct, frozen=True, tag="file_mode"):
    file_mode: FileMode


ChangeDetails = CriteriaChange | ArmChange | FileModeChange
EntryDetails = FileDetails | ChangeDetails


@dataclass(slots=True)
class LogEntry:
    """One operation on a decision, which is undone as a whole.

    Attributes:
        number: The position in the log, counted from 1.
        time: When it was recorded, in Unix seconds.
        kind: "outcomes", "file" or "change".
        rows: The outcomes that it recorded. Empty for a change.
        note: Its description. Empty for a single outcome, which ``text`` describes.
        details: A file's fingerprint, or the values that a change replaced.
        undone: Whether it has been undone.
    """

    number: int
    time: float
    kind: EntryKind
    rows: list[OutcomeRow]
    note: str = ""
    details: EntryDetails | None = None
    undone: bool = False

    @property
    def text(self) -> str:
        """A one-line description, as the log shows it."""
        return self.note or notes.describe_outcome(self.rows[0])

    def iter_trial_rewards(self) -> Iterator[tuple[TrialKey, float | None]]:
        """Yield the key and the reward of each row that has a trial id."""
        for row in self.rows:
            if key := row.trial_key:
                yield key, row.reward
