"""Reading a session file of any released format."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

import msgspec

from csb_engine.persistence.session.arrays import (
    ResultArrays,
    build_results,
    read_result_arrays,
)
from csb_engine.persistence.session.contents import HistoryEntry, Session
from csb_engine.persistence.session.experiment_records import decode_experiment, decode_histogram
from csb_engine.persistence.session.migration import MIGRATIONS
from csb_engine.persistence.session.policy_records import restore_policy_registry
from csb_engine.persistence.session.schema import (
    DOCUMENT_MEMBER,
    FORMAT_VERSION,
    SessionDocument,
    check_size_limits,
)
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.version import PRODUCT_NAME


def load_session(path: Path) -> Session:
    """Read, migrate and validate the session at ``path``.

    Raises:
        InputError: If the file is unreadable, damaged, not a session, or of a newer format.
    """
    with add_error_context(path):
        try:
            with zipfile.ZipFile(path) as archive:
                document = _read_document(archive)
                result_count = len(document["results"])
                arrays = [read_result_arrays(archive, index) for index in range(result_count)]
            for format_version in range(document["format"], FORMAT_VERSION):
                MIGRATIONS[format_version](document, arrays)
            return _build_session(msgspec.convert(document, SessionDocument), arrays)
        except msgspec.ValidationError as error:
            raise InputError(f"Invalid session: {error!s:.200}.") from error
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:  # zipfile, msgspec and NumPy each raise many types of error
            raise InputError(
                f"It is damaged, truncated, or not a {PRODUCT_NAME} session ({error!s:.200})."
            ) from error


def _read_document(archive: zipfile.ZipFile) -> dict[str, Any]:
    """Return the unvalidated JSON document, after checking the sizes, product and format."""
    if DOCUMENT_MEMBER not in archive.namelist():
        raise InputError(f"It is a zip file, but not a {PRODUCT_NAME} session.")
    total_bytes = sum(member.file_size for member in archive.infolist())
    check_size_limits(archive.getinfo(DOCUMENT_MEMBER).file_size, total_bytes)
    document = msgspec.json.decode(archive.read(DOCUMENT_MEMBER), type=dict[str, Any])
    if document.get("product") != PRODUCT_NAME:
        raise InputError(f"It is not a {PRODUCT_NAME} session.", "product")
    if document["format"] > FORMAT_VERSION:
        raise InputError(
            f"It is in format {document['format']}, from a newer {PRODUCT_NAME}; this version "
            f"reads up to format {FORMAT_VERSION}. Update {PRODUCT_NAME} to open it.",
            "format",
        )
    return document


def _build_session(document: SessionDocument, arrays: list[ResultArrays]) -> Session:
    histograms = [decode_histogram(record) for record in document.histograms]
    all_results = []
    for record, result_arrays in zip(document.results, arrays, strict=True):
        experiment = decode_experiment(record.experiment, histograms)
        registry = restore_policy_registry(record.policies)
        plan = SimulationPlan(experiment, registry, record.thresholds)
        all_results.append(build_results(plan, record, result_arrays))
    history = tuple(
        HistoryEntry(entry.name, all_results[entry.result_index], entry.is_pinned, entry.is_hidden)
        for entry in document.history
    )
    current_index = document.current_result_index
    return Session(
        decode_experiment(document.experiment, histograms),
        None if current_index is None else all_results[current_index],
        history,
        document.view,
        document.last_result_number,
    )
