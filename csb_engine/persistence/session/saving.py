"""Writing a session file in the current format."""

from __future__ import annotations

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from csb_engine.model.arms import Histogram
from csb_engine.persistence.session.contents import HistoryEntry, Session
from csb_engine.persistence.session.experiment_records import encode_experiment, encode_histogram
from csb_engine.persistence.session.policy_records import encode_policies
from csb_engine.persistence.session.schema import (
    DOCUMENT_MEMBER,
    FORMAT_VERSION,
    HistoryRecord,
    ResultRecord,
    SessionDocument,
    check_size_limits,
    exceeds_size_limits,
    get_array_member,
)
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.errors import InputError
from csb_engine.utils.version import PRODUCT_NAME, VERSION

_MAX_NPY_HEADER_BYTES = 512  # an upper bound for any one array


class _EncodedSession(NamedTuple):
    document: bytes
    arrays: dict[str, NDArray[Any]]  # by archive member

    @property
    def total_bytes(self) -> int:
        """An upper bound on the uncompressed size."""
        array_bytes = sum(array.nbytes + _MAX_NPY_HEADER_BYTES for array in self.arrays.values())
        return len(self.document) + array_bytes


def save_session(session: Session, path: Path) -> None:
    """Write ``session`` to ``path`` atomically, or raise ``InputError`` if it is too large."""
    encoded = _encode_session(session)
    check_size_limits(len(encoded.document), encoded.total_bytes)
    with write_atomically(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(DOCUMENT_MEMBER, encoded.document, zipfile.ZIP_DEFLATED, compresslevel=1)
        for member_name, array in encoded.arrays.items():
            # Not compressed: floats hardly shrink, and compressing makes saving ten times slower.
            with archive.open(member_name, "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def trim_history(session: Session) -> tuple[Session, list[HistoryEntry]]:
    """Return ``session`` within the size limits, and the History entries that were omitted.

    Unpinned entries are omitted first, then pinned ones, each oldest first. The current result
    is never omitted, and nothing is if the session would be too large even without them.
    """
    candidates = [entry for entry in session.history if entry.results is not session.results]
    candidates.sort(key=lambda entry: entry.is_pinned)
    for omitted_count in range(len(candidates) + 1):
        omitted = candidates[:omitted_count]
        history = tuple(entry for entry in session.history if entry not in omitted)
        trimmed = replace(session, history=history)
        encoded = _encode_session(trimmed)
        if not exceeds_size_limits(len(encoded.document), encoded.total_bytes):
            return trimmed, omitted
    return session, []


def _encode_session(session: Session) -> _EncodedSession:
    all_results = [session.results, *(entry.results for entry in session.history)]
    distinct_results = list(dict.fromkeys(results for results in all_results if results))
    arrays = {
        get_array_member(result_index, name): array
        for result_index, results in enumerate(distinct_results)
        for name, array in _get_arrays(results).items()
    }
    document = _build_document(session, distinct_results)
    try:
        # The hook converts NumPy scalars, which a computed threshold or the view state may be.
        return _EncodedSession(msgspec.json.encode(document, enc_hook=np.generic.item), arrays)
    except UnicodeEncodeError as error:
        raise InputError(
            f"A session's text must be valid UTF-8, got {error.object!a:.60}."
        ) from None


def _get_arrays(results: SimulationResults) -> dict[str, NDArray[Any]]:
    return {
        "rounds": results.plan.recorded_rounds,
        "curves": results.curves,
        "skewness": results.skewness,
        **results.run_states._asdict(),
    }


def _build_document(session: Session, distinct_results: list[SimulationResults]) -> SessionDocument:
    histogram_indices: dict[Histogram, int] = {}
    experiment_record = encode_experiment(session.experiment, histogram_indices)
    result_records = [
        ResultRecord(
            experiment=encode_experiment(results.experiment, histogram_indices),
            policies=encode_policies(results.plan),
            thresholds=[setting.threshold for setting in results.plan.resolved_settings],
            point_count=results.point_count,
            is_resumable=results.is_resumable,
        )
        for results in distinct_results
    ]
    history_records = [
        HistoryRecord(
            entry.name, distinct_results.index(entry.results), entry.is_pinned, entry.is_hidden
        )
        for entry in session.history
    ]
    return SessionDocument(
        product=PRODUCT_NAME,
        version=VERSION,
        format=FORMAT_VERSION,
        experiment=experiment_record,
        results=result_records,
        current_result_index=distinct_results.index(session.results) if session.results else None,
        history=history_records,
        last_result_number=session.last_result_number,
        view=session.view_state,
        histograms=[encode_histogram(histogram) for histogram in histogram_indices],
    )
