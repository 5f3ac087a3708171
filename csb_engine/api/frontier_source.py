"""Reading the source of a frontier: a table, a data frame or a decision."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csb_engine.analysis.frontier.data import FrontierData
from csb_engine.analysis.frontier.sources import convert_import, convert_item_results, convert_log
from csb_engine.api.decision import Decision
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.storage.file_log import SUFFIX
from csb_engine.importing.sources import ArmSource, PastedText, list_sources, read_arms
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_count

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class FrontierSource:
    """A source's name and data, with a decision's criteria or the notes of a table's import."""

    name: str
    data: FrontierData
    criteria: DecisionCriteria | None = None
    import_notes: tuple[str, ...] = ()


class _FrameText(PastedText):
    def __str__(self) -> str:
        return "The data frame"


def _read_decision(decision: Decision, import_options: dict[str, Any]) -> FrontierSource:
    for option in import_options.keys() - {"progress"}:
        raise InputError(f"{option} applies only to a table, not to a decision.", option)
    if (results := decision.results).empty:
        data = convert_log(*decision.get_summary_and_log())
    else:
        data = convert_item_results(decision.get_summary(), results)
    return FrontierSource(decision.name, data, decision.criteria)


def _read_table(source: ArmSource, name: str, import_options: dict[str, Any]) -> FrontierSource:
    result = read_arms(source, **{**import_options, "keep_trials": True})
    return FrontierSource(name, convert_import(result), import_notes=result.notes)


def read_frontier_source(
    source: Decision | pd.DataFrame | ArmSource, **import_options: Any
) -> FrontierSource:
    """Read ``source``. The arguments are those of ``compute_frontier``."""
    import pandas as pd

    from csb_engine.reporting.exports.csv_writer import iter_csv_chunks

    if isinstance(source, Decision):
        return _read_decision(source, import_options)
    if isinstance(source, pd.DataFrame):  # through the importer, which validates every cell
        text = b"".join(iter_csv_chunks([source.rename(columns=str)])).decode()
        return _read_table(_FrameText(text), "a data frame", import_options)
    sources = list_sources(source)
    if len(sources) != 1:
        return _read_table(sources, format_count(len(sources), "file"), import_options)
    if not isinstance(sources[0], str | os.PathLike):
        return _read_table(sources, "pasted text", import_options)
    if (path := Path(sources[0])).suffix.lower() != SUFFIX:
        return _read_table(sources, path.name, import_options)
    with Decision.open(path) as decision:
        return _read_decision(decision, import_options)
