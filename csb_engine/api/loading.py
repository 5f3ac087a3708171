"""Loading experiments, sessions and policy files."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from csb_engine.importing.sources import is_table_path
from csb_engine.model.experiment import Experiment
from csb_engine.model.preset_catalogue import PRESETS
from csb_engine.persistence.experiment_file import read_experiment, read_table_experiment
from csb_engine.persistence.preset_loader import load_preset
from csb_engine.persistence.session import SESSION_SUFFIX, Session, load_session
from csb_engine.persistence.session_writer import SessionOrigin
from csb_engine.policies.user.loader import load_policy_file, reload_modified_policies
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.atomic_write import compute_file_checksum
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.progress import ProgressCallback


def open_source(
    source: str | Path, progress: ProgressCallback | None = None, **import_options: Any
) -> Session:
    """Return the session of a preset, an experiment file, a session file or a table of arms."""
    is_preset = isinstance(source, str) and source in PRESETS
    if import_options and (is_preset or Path(source).suffix.lower() == SESSION_SUFFIX):
        option = next(iter(import_options))
        raise InputError(f"{option} applies only to a table or an experiment file.", option)
    if isinstance(source, str) and is_preset:
        return Session(load_preset(source))
    path = Path(source)
    if not path.suffix and not path.is_file():
        suggestion_text = format_suggestion(path.name, PRESETS)
        raise InputError(f"{source}: There is no such preset or file. {suggestion_text}")
    if path.suffix.lower() == SESSION_SUFFIX:
        return load_session(path)
    if is_table_path(path):
        return Session(read_table_experiment(path, progress, **import_options))
    return Session(read_experiment(path, progress, **import_options))


def open_origin(
    source: str | Path, progress: ProgressCallback | None = None, **import_options: Any
) -> SessionOrigin:
    """Open ``source``, with the checksum that detects a later change to a session file."""
    checksum = (
        compute_file_checksum(Path(source)) if Path(source).suffix.lower() == SESSION_SUFFIX else ""
    )
    return SessionOrigin(open_source(source, progress, **import_options), checksum)


def get_initial_results(session: Session, **changes: Any) -> SimulationResults:
    """Return the saved results if they match the experiment after ``changes``, else empty ones."""
    experiment = replace(session.experiment, **changes)
    for note in reload_modified_policies(experiment):
        warnings.warn(note, stacklevel=3)
    saved_results = session.results
    if saved_results and saved_results.matches_experiment(experiment):
        return saved_results.with_title(experiment.title)
    if (
        saved_results
        and not saved_results.is_complete
        and saved_results.matches_experiment(experiment, saved_results.plan.source_hashes)
    ):
        policy_name = saved_results.plan.find_modified_policies()[0]
        raise InputError(
            f"The policy “{policy_name}” has changed since this run was stopped. Load its earlier "
            "source to resume, or run the experiment from the start.",
            "policy",
        )
    return SimulationResults.from_plan(SimulationPlan(experiment))


def load(source: str | Path, **import_options: Any) -> Experiment:
    """Load an experiment without running it.

    Args:
        source: A preset's name, a ``.toml`` experiment file, a ``.csb`` session file, or a table.
        **import_options: Keyword arguments of ``read_arms``, for a table or an experiment file.

    Returns:
        The source's experiment. For a table, it is the default experiment on the table's arms.

    Raises:
        InputError: ``source`` does not exist or is invalid.
    """
    return open_source(source, **import_options).experiment


def load_policy(path: str | Path) -> str:
    """Execute a policy file and register its policy. Warn if it cannot be compiled.

    Args:
        path: A Python file that defines ``score(arm, problem)``.

    Returns:
        The policy's name, for ``Sweep(policy=...)``. It is the file's stem in lower case.

    Raises:
        InputError: The file cannot be read or executed, or its ``score`` is invalid.
    """
    policy_file = load_policy_file(Path(path))
    if policy_file.warning:
        warnings.warn(policy_file.warning, stacklevel=2)
    return policy_file.name
