"""Validates the output paths before a run, and writes them with a fallback if one fails."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, filterfalse
from pathlib import Path

from csb_engine.persistence.session import SESSION_SUFFIX
from csb_engine.persistence.session_writer import SessionOrigin, SessionWriter
from csb_engine.reporting.exports.publication_options import PublicationOptions
from csb_engine.reporting.exports.report_writer import check_report_target, write_report
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.atomic_write import check_disk_space
from csb_engine.utils.directory_export import MANIFEST_FILENAME, find_files_to_replace
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import format_count

_MIN_REPORT_BYTES = 50_000


@dataclass(frozen=True)
class OutputRequest:
    """The output options of ``csb run``.

    ``report`` is a path, or True for the default file in ``output_directory``.
    """

    output_directory: Path | None
    figure_format: str | None
    report: Path | bool | None
    session_path: Path | None
    overwrite: bool
    publication_options: PublicationOptions

    @property
    def export_arguments(self) -> tuple[str | None, bool, bool, PublicationOptions]:
        """The trailing arguments that ``check_export`` and ``export_results`` share."""
        return self.figure_format, self.report is True, self.overwrite, self.publication_options


def _count_curve_values(results: SimulationResults) -> int:
    """Return the number of values in ``results.curves`` once the run is complete."""
    return math.prod(results.curves.shape[:-1]) * len(results.plan.recorded_rounds)


class OutputWriter:
    """Writes the requested outputs, and collects success and error messages.

    The constructor raises ``InputError`` for an output that cannot be written, so that the error
    comes before a long run.
    """

    def __init__(
        self, request: OutputRequest, origin: SessionOrigin, results: SimulationResults
    ) -> None:
        self._request, self._origin = request, origin
        self._fallback_writer: SessionWriter | None = None
        self.session_writer: SessionWriter | None = None
        self.success_messages: list[str] = []
        self.error_messages: list[str] = []
        if not request.output_directory and (request.figure_format or request.report is True):
            option = "figures" if request.figure_format else "report"
            raise InputError(f"--{option} needs --out DIR.", option)
        request.publication_options.validate_for_plan(results.plan)
        if request.output_directory:
            self._check_output_directory(request.output_directory, results)
        if request.session_path:
            required_bytes = (
                8 * _count_curve_values(results)
                + results.run_totals.nbytes
                + results.tallies.nbytes
            )
            self._check_file("save", request.session_path, [SESSION_SUFFIX], required_bytes)
            self.session_writer = SessionWriter(request.session_path, origin, request.overwrite)
        if isinstance(request.report, Path):
            self._check_file("report", request.report, [".html", ".htm"], _MIN_REPORT_BYTES)
            check_report_target(request.report, request.overwrite)

    @property
    def error_text(self) -> str:
        return " ".join(f"{failure.rstrip('.')}." for failure in self.error_messages)

    def _check_output_directory(self, output_directory: Path, results: SimulationResults) -> None:
        from csb_engine.reporting.exports.results_export import (
            check_export,  # pandas is slow to import
        )

        request = self._request
        check_export(results, output_directory, *request.export_arguments)
        with add_error_context(f"Cannot write to {output_directory}"):
            # An underestimate, so that an export that fits is never rejected.
            check_disk_space(
                output_directory, 3 * _count_curve_values(results) + 20 * results.run_totals.size
            )

    def _check_file(
        self, option: str, path: Path, suffixes: list[str], required_bytes: int
    ) -> None:
        """Raise ``InputError`` unless ``path``, the value of ``--option``, can be written."""
        with add_error_context(f"Cannot write {path}"):
            if path.suffix.lower() not in suffixes:
                raise InputError(f"--{option} must end in {suffixes[0]}.", option)
            resolved_path = Path(os.path.realpath(path))
            if self._will_create_directory(resolved_path):
                raise InputError("--out needs that path for a directory.", option)
            if not (
                resolved_path.parent.is_dir() or self._will_create_directory(resolved_path.parent)
            ):
                parent_directory = resolved_path.parent if path.is_symlink() else path.parent
                raise InputError(f"the directory {parent_directory} does not exist.", option)
            check_disk_space(resolved_path.parent, required_bytes)

    def _will_create_directory(self, directory: Path) -> bool:
        """Return whether ``directory`` is the output directory or one of its ancestors."""
        output_directory = self._request.output_directory
        return bool(
            output_directory and Path(os.path.realpath(output_directory)).is_relative_to(directory)
        )

    def _create_parent_directory(self, path: Path) -> None:
        if self._will_create_directory(Path(os.path.realpath(path.parent))):
            with add_error_context(f"Cannot write {path}"):
                path.parent.mkdir(parents=True, exist_ok=True)

    def save_session(self, results: SimulationResults) -> Path | None:
        """Save the session, to a fallback file on failure. Return the path written, or None."""
        assert self.session_writer
        self.error_messages = []
        try:
            self._create_parent_directory(self.session_writer.path)
            self.session_writer.save(results)
        except InputError as error:
            self.error_messages.append(str(error))
            return self._save_to_fallback(results)
        return self.session_writer.path

    def _save_to_fallback(self, results: SimulationResults) -> Path | None:
        for fallback_writer in self._iter_fallback_writers():
            with suppress(InputError):
                fallback_writer.save(results)
                self._fallback_writer = fallback_writer
                self.error_messages.append(f"The run is saved in {fallback_writer.path}.")
                return fallback_writer.path
        self.error_messages.append("The run could not be saved in any fallback directory.")
        return None

    def _iter_fallback_writers(self) -> Iterator[SessionWriter]:
        """Yield the previous fallback's writer, then one for a new file in each directory."""
        if self._fallback_writer:
            yield self._fallback_writer
        requested_path = self._request.session_path or Path("run")
        directories = [requested_path.parent, Path()]
        with suppress(OSError):
            directories.append(Path(tempfile.gettempdir()))
        for directory in directories:
            paths = (
                directory / f"{requested_path.stem[:50]}-rescued-{n}{SESSION_SUFFIX}"
                for n in count(1)
            )
            with suppress(InputError):
                yield SessionWriter(next(filterfalse(os.path.lexists, paths)), self._origin)

    def write_files(self, results: SimulationResults) -> None:
        """Write the output directory and the report. A failure of one does not skip the other."""
        request = self._request
        if request.output_directory:
            self._try_write(self._export_results, results, request.output_directory)
        if isinstance(request.report, Path):
            self._try_write(self._write_report, results, request.report)
        if self.error_messages and not self.session_writer:
            self._save_to_fallback(results)

    def _try_write(
        self,
        write: Callable[[SimulationResults, Path], None],
        results: SimulationResults,
        path: Path,
    ) -> None:
        try:
            write(results, path)
        except InputError as error:
            self.error_messages.append(str(error))
        except MemoryError:
            self.error_messages.append(f"Out of memory while writing {path}.")

    def _export_results(self, results: SimulationResults, output_directory: Path) -> None:
        from csb_engine.reporting.exports.results_export import export_results

        request = self._request
        previous_files = find_files_to_replace(output_directory, (), overwrite=False)
        names = export_results(results, output_directory, *request.export_arguments)
        removed_count = len({*previous_files} - {*names, MANIFEST_FILENAME})
        removal_text = (
            f", and removed {format_count(removed_count, 'file')} of the earlier export"
            if removed_count
            else ""
        )
        self.success_messages.append(
            f"Wrote {len(names)} files to {output_directory}{removal_text}"
        )

    def _write_report(self, results: SimulationResults, path: Path) -> None:
        self._create_parent_directory(path)
        request = self._request
        write_report(
            results,
            path,
            request.overwrite,
            request.publication_options.get_baseline_index(results.plan),
        )
