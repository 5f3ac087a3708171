"""Saving a session from the command or the API, which cannot ask before replacing a file."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from csb_engine.persistence.session import (
    HistoryEntry,
    Session,
    load_session,
    save_session,
    trim_history,
)
from csb_engine.persistence.session.schema import SCRIPTED_VIEW_KEY
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.atomic_write import (
    OutputExistsError,
    check_replaceable,
    compute_file_checksum,
    has_file_changed,
)
from csb_engine.utils.errors import InputError, add_error_context


@dataclass
class SessionOrigin:
    """The session that a run started from, and the checksum of its file if it has one."""

    session: Session
    checksum: str = ""


def _load_scripted_session(path: Path) -> Session | None:
    with suppress(InputError):
        session = load_session(path)
        if session.view_state.get(SCRIPTED_VIEW_KEY):
            return session
    return None


def _is_continuation_of(results: SimulationResults, other: SimulationResults) -> bool:
    return (
        results.matches_experiment(other.experiment, other.plan.source_hashes)
        and results.completed_rounds >= other.completed_rounds
    )


class SessionWriter:
    """Saves to a new file, to the run's own origin, or over an earlier run's output.

    Construction raises ``OutputExistsError`` for any other existing file, unless ``overwrite``.
    """

    def __init__(self, path: Path, origin: SessionOrigin, overwrite: bool = False) -> None:
        with add_error_context(f"Cannot write {path}"):
            check_replaceable(path)
        self.path, self._origin = path, origin
        self._checksum = compute_file_checksum(path)
        self._is_in_place = bool(origin.checksum) and origin.checksum == self._checksum
        self._existing_session = None
        if path.exists() and not self._is_in_place:
            self._existing_session = _load_scripted_session(path)
            if not (self._existing_session or overwrite):
                raise OutputExistsError(
                    f"{path} is already there, and is not a session as an earlier run left it."
                )

    def get_most_advanced_results(self, results: SimulationResults) -> SimulationResults:
        """Return the file's unfinished results if they continue ``results``, else ``results``."""
        saved_results = self._existing_session.results if self._existing_session else None
        if (
            saved_results
            and not saved_results.is_complete
            and _is_continuation_of(saved_results, results)
        ):
            return saved_results.with_title(results.experiment.title)
        return results

    def has_completed_version(self, results: SimulationResults) -> bool:
        """Return whether ``results`` are unfinished, and the file has their finished version."""
        saved_results = self._existing_session.results if self._existing_session else None
        return bool(
            saved_results
            and saved_results.is_complete
            and not results.is_complete
            and _is_continuation_of(saved_results, results)
        )

    def save(self, results: SimulationResults) -> None:
        """Save ``results``, unless the file has changed since it was last read or written."""
        if has_file_changed(self.path, self._checksum):
            raise InputError(f"{self.path} changed during the run, so it was left as it is.")
        source_session = self._origin.session
        view = source_session.view_state | {"playhead": -1}
        if not self._is_in_place:
            view[SCRIPTED_VIEW_KEY] = True
        results_to_save = results if results.point_count else None
        last_number = max(
            s.last_result_number for s in (source_session, self._existing_session) if s
        )
        session = Session(
            results.experiment, results_to_save, self._merge_history(results), view, last_number
        )
        save_session(self._trim_copied_history(session), self.path)
        self._checksum = compute_file_checksum(self.path)
        if self._is_in_place:
            self._origin.checksum = self._checksum

    def _trim_copied_history(self, session: Session) -> Session:
        """Meet the size limit by omitting only results that the origin's own file still has."""
        if self._is_in_place or not self._origin.checksum:
            return session
        source_session = self._origin.session
        source_results = [
            source_session.results,
            *(entry.results for entry in source_session.history),
        ]
        trimmed, omitted = trim_history(session)
        return trimmed if all(entry.results in source_results for entry in omitted) else session

    def _merge_history(self, results: SimulationResults) -> tuple[HistoryEntry, ...]:
        """Return all History entries, plus a pinned one for replaced results that have none."""
        source_session, existing_session = self._origin.session, self._existing_session
        replaced_results = [source_session.results]
        if existing_session and not results.is_complete:
            # Only a finished result may replace an earlier run's output.
            replaced_results.append(existing_session.results)
        candidate_entries = [
            *(existing_session.history if existing_session else ()),
            *(
                HistoryEntry("Earlier result", candidate, is_pinned=True, is_hidden=True)
                for candidate in replaced_results
                if candidate and not _is_continuation_of(results, candidate)
            ),
        ]
        # The entry of a resumed run keeps its name, and gets the additional rounds.
        history = [
            replace(entry, results=results)
            if entry.results.plan is results.plan
            and results.point_count > entry.results.point_count
            else entry
            for entry in source_session.history
        ]
        for candidate in candidate_entries:
            if not any(_is_continuation_of(entry.results, candidate.results) for entry in history):
                history.append(candidate)
        return tuple(history)
