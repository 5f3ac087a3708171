"""The current session format: the schema of its JSON document, its member names and size limits.

A change to a released format needs a new ``FORMAT_VERSION`` and a step in ``migration``.
"""

from __future__ import annotations

from typing import Annotated, Any

from msgspec import Meta, Struct

from csb_engine.utils import limits
from csb_engine.utils.errors import InputError

SESSION_SUFFIX = ".csb"
FORMAT_VERSION = 3
DOCUMENT_MEMBER = "session.json"
# True in the view state of a session that the command or the API wrote. The window removes it.
SCRIPTED_VIEW_KEY = "scripted"
_MAX_DOCUMENT_BYTES = 2**27

NonNegativeInteger = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class HistogramRecord(Struct, array_like=True):
    """A ``Histogram``, stored once however many arms and results share it."""

    rewards: tuple[float, ...]
    weights: tuple[float, ...]
    counted: bool
    stated_count: NonNegativeInteger | None = None


class ArmRecord(Struct):
    name: str
    cost: float | None
    histogram: NonNegativeInteger  # an index into ``SessionDocument.histograms``
    included: bool
    modified: bool


class ExperimentRecord(Struct):
    parameters: dict[str, Any]  # as in an experiment file; see ``experiment_serialisation``
    arms: list[ArmRecord]


class PolicyRecord(Struct):
    """A policy that is not built in: enough to display its results, and no code."""

    title: str
    source: str  # the hash of the policy's files
    parameters: dict[str, float]  # default values
    state: dict[str, NonNegativeInteger]  # ``Policy.state_limits``


class ResultRecord(Struct):
    """One ``SimulationResults``, apart from its arrays."""

    experiment: ExperimentRecord
    policies: dict[str, PolicyRecord]
    # One for each setting. They determine the optimal actions and the reference costs.
    thresholds: list[float]
    point_count: NonNegativeInteger
    is_resumable: bool


class HistoryRecord(Struct):
    name: str
    result_index: NonNegativeInteger  # an index into ``SessionDocument.results``
    is_pinned: bool
    is_hidden: bool


class SessionDocument(Struct):
    """The JSON document."""

    product: str
    version: str
    format: int
    experiment: ExperimentRecord
    results: list[ResultRecord]
    current_result_index: NonNegativeInteger | None
    history: list[HistoryRecord]
    last_result_number: NonNegativeInteger
    view: dict[str, Any]
    histograms: list[HistogramRecord]


def get_array_member(result_index: int, array_name: str) -> str:
    """Return the archive member that stores an array of ``SessionDocument.results``."""
    return f"results/{result_index}/{array_name}.npy"


def exceeds_size_limits(document_bytes: int, total_bytes: int) -> bool:
    return document_bytes > _MAX_DOCUMENT_BYTES or total_bytes > limits.MAX_MEMORY_BYTES


def check_size_limits(document_bytes: int, total_bytes: int) -> None:
    """Raise ``InputError`` if the uncompressed document or the whole archive is too large."""
    if exceeds_size_limits(document_bytes, total_bytes):
        raise InputError(
            f"The session is too large: {total_bytes / 2**30:,.2f} GiB uncompressed, with "
            f"{document_bytes / 2**20:,.0f} MiB of arm tables. The limits are "
            f"{limits.MAX_MEMORY_BYTES // 2**30} GiB and {_MAX_DOCUMENT_BYTES // 2**20} MiB; "
            "lower runs or points, or remove History entries."
        )
