"""Run an import of table files: open, propose, convert."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

from csb_engine.importing.conversion import convert_table, describe_similar_names
from csb_engine.importing.evaluation_logs import detect_log_format, open_evaluation_logs
from csb_engine.importing.formats.detection import (
    open_file,
    open_pasted_text,
    translate_format_errors,
)
from csb_engine.importing.formats.document import TableDocument
from csb_engine.importing.formats.encodings import DETECTED_ENCODINGS
from csb_engine.importing.reshaping import (
    FILE_HEADER,
    concatenate_tables,
    filter_rows,
    reshape_table,
)
from csb_engine.importing.results import ImportProposal, NoOutcomesError, OpenChoice
from csb_engine.importing.sources import PastedText, SingleSource
from csb_engine.importing.spec import (
    EXPORT_ROLES,
    ROLES,
    ImportSpec,
    merge_options,
    omit_fields,
    override_spec,
)
from csb_engine.importing.suggestion.proposal import ImportPurpose, suggest_spec
from csb_engine.importing.suggestion.sampling import RowScanner, get_sample_size
from csb_engine.importing.suggestion.structure import suggest_reshaping, suggest_table
from csb_engine.importing.table import NumberedRow, SourceTable
from csb_engine.utils import limits
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.progress import ProgressCallback

_OPENING_FRACTION = 0.2

# A table, the specification that it was opened with, and the guesses made so far.
OpenedTable = tuple[SourceTable, ImportSpec, list[OpenChoice]]


@dataclass(frozen=True)
class ImportPipeline:
    """Import one or several files as one table. See ``propose_import``."""

    sources: Sequence[SingleSource]
    purpose: ImportPurpose
    keep_trials: bool
    progress: ProgressCallback

    def run(
        self, user_spec: ImportSpec, known_specs: Sequence[ImportSpec], validate_options: bool
    ) -> ImportProposal:
        """Return the proposal with its result or its error."""
        with translate_format_errors():
            table, spec, choices = self._open_with_known_specs(user_spec, known_specs)
            if choice := suggest_reshaping(table, spec):
                spec, choices = spec.with_options(choice.options[0]), [*choices, choice]
            table = reshape_table(table, spec)
            proposal, rows = self._propose_and_convert(table, spec)
            guesses = list(proposal.open_choices)
            if validate_options:
                sample, shown = table.with_rows(table.headers, rows), [*choices, *guesses]
                guesses = [self._try_options(sample, spec, guess, shown) for guess in guesses]
        if proposal.result and not set(map(str.lower, table.headers)) <= {*ROLES, *EXPORT_ROLES}:
            choices += map(OpenChoice, describe_similar_names(proposal.result.costs))
        choices = [c for c in (*choices, *guesses) if c.question not in spec.confirmed]
        confirmed = [*spec.confirmed, *(c.question for c in choices if not c.options)]
        spec = proposal.spec.with_options({"confirmed": confirmed})
        if len(self.sources) > 1:  # Each file has its own dialect.
            dialect = {key: getattr(user_spec, key) for key in ("delimiter", "header_row")}
            spec = _omit_detected_fields(spec).with_options(dialect)
        result = proposal.result and replace(proposal.result, spec=spec)
        return replace(proposal, spec=spec, result=result, open_choices=tuple(choices))

    def _report_opening(self, fraction: float) -> None:
        self.progress(fraction * _OPENING_FRACTION)

    def _report_conversion(self, fraction: float) -> None:
        self.progress(_OPENING_FRACTION + (1 - _OPENING_FRACTION) * fraction)

    def _open_document(self, source: SingleSource, spec: ImportSpec) -> TableDocument:
        if isinstance(source, PastedText):
            return open_pasted_text(source.text, self._report_opening)
        if log_format := detect_log_format(Path(source)):
            return open_evaluation_logs([Path(source)], log_format, spec, self._report_opening)
        return open_file(Path(source), spec.encoding, self._report_opening)

    def _open_table(self, spec: ImportSpec) -> OpenedTable:
        paths = [source for source in self.sources if isinstance(source, Path)]
        log_formats = list(map(detect_log_format, paths))
        if log_formats.count("inspect") == len(self.sources):
            document = open_evaluation_logs(paths, "inspect", spec, self._report_opening)
            return suggest_table(document, spec)
        opened = []
        for source in self.sources:
            with add_error_context(source) if len(self.sources) > 1 else nullcontext():
                opened.append(suggest_table(self._open_document(source, spec), spec))
        if len(opened) == 1:
            return opened[0]
        tables, specs, choice_lists = zip(*opened, strict=True)
        choices = list({c.question: c for group in choice_lists for c in group}.values())
        if any(log_formats):
            choices.append(OpenChoice("Are the logs parts of one evaluation?"))
        return concatenate_tables(tables, list(map(str, self.sources))), specs[0], choices

    def _open_with_known_specs(
        self, user_spec: ImportSpec, known_specs: Sequence[ImportSpec]
    ) -> OpenedTable:
        """Open the table with the last of ``known_specs`` that gives its headers, if any does."""
        table, detected, choices = self._open_table(user_spec)
        for known in reversed(known_specs):
            fields = ["layout"] + ["decimal_mark"] * (known.delimiter != detected.delimiter)
            fields += ["encoding"] * (detected.encoding in (None, "utf_8", "utf_16"))
            portable = omit_fields(_omit_detected_fields(known), *fields)
            specs = [portable]
            if (known.sheet, known.record_path) != (detected.sheet, detected.record_path):
                specs.append(omit_fields(portable, "sheet", "record_path"))
            elif not portable.encoding and not _has_headers(table, known):
                continue
            for spec in specs:
                with suppress(InputError):
                    opened = self._open_table(override_spec(spec, user_spec.to_options()))
                    if _has_headers(opened[0], known):
                        return opened
        return table, detected, choices

    def _propose_and_convert(
        self, table: SourceTable, user_spec: ImportSpec
    ) -> tuple[ImportProposal, list[NumberedRow]]:
        """Propose from the first rows, and again with any later rows that differ from them."""
        filtered, sample_size = filter_rows(table, user_spec), get_sample_size(table)
        rows = filtered.read_first_rows(sample_size)
        first = suggest_spec(table, rows, user_spec, self.purpose)
        if len(rows) < sample_size:
            return self._convert(table, first), rows
        scanner, source = RowScanner(filtered, first), table
        # The conversion filters again, which must not change its notes on skipped rows.
        if not user_spec.keep_last and user_spec.exclude in (None, first.spec.exclude):
            with suppress(InputError):  # Scan during the conversion, to read the file once.
                sample_result = convert_table(table.with_rows(table.headers, rows), first.spec)
                source = replace(table, iter_batches=partial(scanner.iter_batches, sample_result))
        first = self._convert(source, first)
        rows = sorted(dict(rows + scanner.find_rows(first.result, self._report_opening)).items())
        if len(rows) == sample_size:
            return first, rows
        revised = suggest_spec(table, rows, user_spec, self.purpose)
        if revised.spec == first.spec:
            return replace(revised, result=first.result, error=first.error), rows
        return self._convert(table, revised), rows

    def _convert(self, table: SourceTable, proposal: ImportProposal) -> ImportProposal:
        try:
            result = convert_table(table, proposal.spec, self._report_conversion, self.keep_trials)
        except InputError as error:
            return replace(proposal, error=error)
        if self.purpose == "arms" and not result.arms:
            message = "There is no reward or mean column, or it is empty. Assign one."
            return replace(proposal, error=NoOutcomesError(message, "columns"))
        return replace(proposal, result=result)

    def _try_options(
        self, sample: SourceTable, spec: ImportSpec, choice: OpenChoice, shown: list[OpenChoice]
    ) -> OpenChoice:
        """Keep the options that convert ``sample``, and spell out the guesses that each brings."""
        options, answers = [], []
        shown_options = [other.options[0] for other in shown if other.options]
        for option in choice.options:
            self.progress(0)
            with suppress(InputError):
                changed = override_spec(spec, option)
                rows = filter_rows(sample, changed).read_first_rows(limits.MAX_ROWS)
                proposal = suggest_spec(sample, rows, changed, self.purpose)
                if convert_table(sample, proposal.spec).arms or "costs" in self.purpose:
                    guesses = (c.options[0] for c in proposal.open_choices if c.options)
                    parts = [option, *(guess for guess in guesses if guess not in shown_options)]
                    if shown[1:] or proposal.open_choices:
                        parts.append({"accept": True})
                    options.append(option)
                    answers.append(reduce(merge_options, parts))
        return replace(choice, options=tuple(options), answers=tuple(answers))


def _omit_detected_fields(spec: ImportSpec) -> ImportSpec:
    is_detected = spec.encoding in DETECTED_ENCODINGS
    return omit_fields(spec, "delimiter", "header_row", *["encoding"] * is_detected)


def _has_headers(table: SourceTable, spec: ImportSpec) -> bool:
    with suppress(InputError):
        return {*reshape_table(table, spec).headers, FILE_HEADER} == {*spec.headers, FILE_HEADER}
    return False
