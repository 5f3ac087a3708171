"""Read arms from any source: built-in tables, table files, MovieLens and pasted text.

The table libraries are imported late, because the window's start needs only built-in tables.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csb_engine.importing.results import ArmImport, ImportProposal, Question
from csb_engine.importing.spec import ImportSpec, override_spec
from csb_engine.model.builtin_arms import BUILTIN_TABLES, load_builtin_arms
from csb_engine.utils.errors import InputError, add_error_context, format_suggestion
from csb_engine.utils.formatting import format_count, quote_text
from csb_engine.utils.progress import ProgressCallback

if TYPE_CHECKING:
    from csb_engine.importing.suggestion.proposal import ImportPurpose

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson"),
    *(".parquet", ".md", ".gz", ".zip", ".dat", ".data", ".eval"),
)


@dataclass(frozen=True)
class PastedText:
    """Hold cells copied from a spreadsheet, or the text of a file, as a source."""

    text: str

    def __str__(self) -> str:
        return "Pasted text"


SingleSource = str | Path | PastedText
ArmSource = SingleSource | Sequence[SingleSource]


class _ProgressCancelled(BaseException):
    """Carry what ``progress`` raised past the handlers that translate the readers' errors."""


def is_table_path(path: Path) -> bool:
    """Return whether ``path`` is, by its name, something to import."""
    return path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES


def list_sources(source: ArmSource) -> list[SingleSource]:
    return [source] if isinstance(source, str | os.PathLike | PastedText) else list(source)


def read_arms(source: ArmSource, *, accept: bool = False, **options: Any) -> ArmImport:
    """Read arms from a built-in table, MovieLens, an evaluation log or table files.

    Args:
        source: The name of a built-in table, a path, or a list of paths to read as one table.
        accept: Whether to take the proposed specification even if it contains guesses.
        **options: ``spec`` is an ``ImportSpec`` or the path of a saved one, and any field of
            ``ImportSpec`` overrides it. ``save_spec`` is a path to write the complete
            specification to. ``keep_trials=True`` also returns the table of trials. ``progress``
            is called with the fraction done, and cancels by raising.

    Returns:
        The arms, with notes and the specification that was used.

    Raises:
        Question: If the proposal contains a guess and ``accept`` is false.
        InputError: If the source or an option is invalid.
    """
    save_path = options.pop("save_spec", None)
    proposal = propose_import(source, validate_options=not accept, **options)
    with add_error_context(_describe_source(source)):
        is_answerable = proposal.result or any(choice.options for choice in proposal.open_choices)
        if proposal.open_choices and is_answerable and not accept:
            options.pop("progress", None)
            raise Question(proposal, source, options)
        if proposal.error or not proposal.result:
            raise proposal.error or InputError("There is no result.")
        if save_path and not proposal.result.spec:
            raise InputError("save_spec applies only to a table file.", "save_spec")
    if save_path:
        proposal.spec.save(save_path)
    return proposal.result


def propose_import(
    source: ArmSource,
    *,
    spec: ImportSpec | str | Path | None = None,
    known_specs: Sequence[str] = (),
    purpose: ImportPurpose = "arms",
    keep_trials: bool = False,
    validate_options: bool = True,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> ImportProposal:
    """Propose a specification for ``source``, and convert the source with it.

    Args:
        source: As for ``read_arms``.
        spec: The specification that ``options`` override.
        known_specs: Confirmed specifications as TOML. The last with the table's headers applies.
        purpose: What the table is read for.
        keep_trials: Whether the result includes the table of trials.
        validate_options: Whether to drop the offered options that fail on the first rows.
        progress: Called with the fraction done.
        **options: Fields of ``ImportSpec``, or ``higher_is_better``.

    Returns:
        The proposal, with the result of the conversion or its error.

    Raises:
        InputError: If the source cannot be opened as a table, or an option is invalid.
    """
    base = ImportSpec.load(spec) if isinstance(spec, str | Path) else spec or ImportSpec()
    if options.pop("higher_is_better", None):
        if options.get("lower_is_better"):
            raise InputError("higher_is_better contradicts lower_is_better.", "higher_is_better")
        options["lower_is_better"] = False
    with _report_progress(progress) as report, add_error_context(_describe_source(source)):
        user_spec = override_spec(ImportSpec().with_options(base.to_options()), options)
        sources = list(map(_resolve_source, list_sources(source)))
        if not sources:
            raise InputError("Give at least one file.")
        if result := _read_fixed_source(sources, user_spec, report):
            return ImportProposal(ImportSpec(), result=result)
        from csb_engine.importing.pipeline import ImportPipeline

        pipeline = ImportPipeline(sources, purpose, keep_trials, report)
        known = [] if spec else list(map(ImportSpec.from_toml, filter(None, known_specs)))
        return pipeline.run(user_spec, known, validate_options)


def _describe_source(source: ArmSource) -> str:
    names = list(map(str, list_sources(source)))
    return names[0] if len(names) == 1 else format_count(len(names), "file")


@contextmanager
def _report_progress(progress: ProgressCallback | None) -> Iterator[ProgressCallback]:
    """Yield a callback whose fractions never decrease, and whose exceptions stay unchanged."""
    reported = 0.0

    def report(fraction: float) -> None:
        nonlocal reported
        reported = max(reported, min(float(fraction), 1.0))
        try:
            if progress:
                progress(reported)
        except Exception as reason:
            raise _ProgressCancelled(reason) from None

    try:
        report(0.0)
        yield report
        report(1.0)
    except _ProgressCancelled as cancelled:
        raise cancelled.args[0] from cancelled.args[0].__cause__


def _resolve_source(source: SingleSource) -> SingleSource:
    """Return a built-in table's name, pasted text, or a path that exists."""
    if isinstance(source, PastedText) or (isinstance(source, str) and source in BUILTIN_TABLES):
        return source
    if str(source) and (path := Path(source)).exists():
        return path
    if isinstance(source, str) and Path(source).name == source and not Path(source).suffix:
        hint = format_suggestion(source, BUILTIN_TABLES)
        raise InputError(f"There is no such file or built-in table. {hint}")
    raise InputError(f"There is no such file or directory as {quote_text(Path(source).name)}.")


def _read_fixed_source(
    sources: Sequence[SingleSource], user_spec: ImportSpec, progress: ProgressCallback
) -> ArmImport | None:
    """Read a built-in table or MovieLens, which take no specification. Return None for others."""
    if not any(isinstance(source, str) for source in sources):
        from csb_engine.importing.movielens_files import is_movielens

        if not any(isinstance(source, Path) and is_movielens(source) for source in sources):
            return None
    if len(sources) > 1:
        raise InputError("A built-in table or MovieLens cannot be combined with other sources.")
    for option, value in user_spec.to_options().items():
        if value and option != "reward_range":
            raise InputError(f"“{option}” applies only to a table file.", option)
    if isinstance(source := sources[0], str):
        arms = load_builtin_arms(source)
        notes: tuple[str, ...] = (f"Used {format_count(len(arms), 'built-in arm')}.",)
    else:
        from csb_engine.importing.movielens import read_movielens

        arms, notes = read_movielens(Path(str(source)), progress)
    return ArmImport(arms, notes, costs={arm.name: arm.cost for arm in arms})
