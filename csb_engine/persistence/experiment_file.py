"""The experiment file: TOML with a source of arms, import options and the parameters."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from msgspec import Meta

from csb_engine.importing.results import Question
from csb_engine.importing.sources import read_arms
from csb_engine.importing.spec import ImportOptions, ImportSpec, merge_options
from csb_engine.model.arms import Arm
from csb_engine.model.builtin_arms import BUILTIN_TABLES
from csb_engine.model.experiment import Experiment, compute_default_run_count
from csb_engine.persistence.experiment_serialisation import (
    PARAMETER_KEYS,
    check_keys,
    parse_experiment_parameters,
)
from csb_engine.persistence.toml_reader import BACKSLASH_HINT, read_toml
from csb_engine.utils.errors import InputError, add_error_context, format_suggestion
from csb_engine.utils.progress import ProgressCallback
from csb_engine.utils.validation import (
    NonNegativeNumber,
    is_number,
    validate_fields,
    validate_value,
)

# The keyword arguments of read_arms. reward_range is a parameter of the experiment as well.
_IMPORT_KEYS = (
    *(key for key in ImportSpec.__struct_fields__ if key != "reward_range"),
    *("accept", "spec", "save_spec", "higher_is_better"),
)


@dataclass(frozen=True)
class _ArmsSchema:
    """The keys that select and adjust the arms. ``Experiment`` declares those of the parameters."""

    arms: Annotated[
        str | Annotated[tuple[str, ...], Meta(min_length=1)],
        Meta(
            description='a file, a built-in table or a list of files, as in arms = "movielens-1m"'
        ),
    ]
    costs: Annotated[
        dict[str, Any], Meta(description="a [costs] table of lines such as Crime = 0.71")
    ] = field(default_factory=dict)
    leave_out: Annotated[tuple[str, ...], Meta(description="a list of arm names")] = ()

    def __post_init__(self) -> None:
        validate_fields(self)
        for name, cost in self.costs.items():
            with add_error_context(f"costs: “{name}”"):
                validate_value("cost", cost, NonNegativeNumber)

    def resolve_sources(self, directory: Path) -> list[str | Path]:
        """Return the names of built-in tables, and the paths of files relative to ``directory``."""
        names = (self.arms,) if isinstance(self.arms, str) else self.arms
        if re.search("[\x00-\x1f]", "".join(names)):
            raise InputError(
                f"arms has a backslash that TOML read as a control character. {BACKSLASH_HINT}",
                "arms",
            )
        return [name if name in BUILTIN_TABLES else directory / name for name in names]

    def apply_overrides(self, arms: tuple[Arm, ...]) -> tuple[Arm, ...]:
        """Return ``arms`` with ``costs`` and ``leave_out`` applied."""
        arm_names = [arm.name for arm in arms]
        for key, names in (("costs", self.costs), ("leave_out", self.leave_out)):
            for name in names:
                if name not in arm_names:
                    suggestion = format_suggestion(name, arm_names)
                    raise InputError(f"{key}: There is no arm “{name}”. {suggestion}", key)
        return tuple(
            replace(
                arm,
                cost=self.costs.get(arm.name, arm.cost),
                included=arm.included and arm.name not in self.leave_out,
            )
            for arm in arms
        )


_ARMS_KEYS = tuple(schema_field.name for schema_field in fields(_ArmsSchema))


def _format_toml_options(options: ImportOptions) -> str:
    return tomli_w.dumps(dict(options)).replace("\n\n", "\n").strip().replace("\n", "\n    ")


def _mirror_thresholds(experiment: Experiment, mirror: float) -> Experiment:
    """Map each numeric threshold to ``mirror − threshold``, as the import mapped the rewards.

    If lower is better, a file gives its thresholds in the table's own direction, as maxima.
    """

    def mirror_threshold(threshold: Any) -> Any:
        return round(mirror - threshold, 14) if is_number(threshold) else threshold

    sweeps = tuple(
        replace(sweep, threshold=tuple(map(mirror_threshold, sweep.threshold)))
        for sweep in experiment.sweeps
    )
    return replace(experiment, threshold=mirror_threshold(experiment.threshold), sweeps=sweeps)


def _pop_import_options(data: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Remove the keyword arguments of ``read_arms`` from ``data``, and resolve their paths."""
    options = {key: data.pop(key) for key in _IMPORT_KEYS if key in data}
    for key, value in options.items():
        if key in ("accept", "higher_is_better") and not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, got {value!r:.40}.", key)
        if key == "spec" and isinstance(value, dict):
            options[key] = ImportSpec().with_options(value)
        elif key in ("spec", "save_spec"):
            # Opening an experiment file writes nothing outside its own directory.
            if not isinstance(value, str) or (key == "save_spec" and Path(value).name != value):
                raise InputError(f"{key} must be a file name, got {value!r:.40}.", key)
            options[key] = directory / value
    return options


def read_experiment(
    path: Path, progress: ProgressCallback | None = None, **import_options: Any
) -> Experiment:
    """Read an experiment file. ``import_options`` override its keys for ``read_arms``."""
    with add_error_context(path):
        data = read_toml(path)
        check_keys(data, (*PARAMETER_KEYS, *_IMPORT_KEYS, *_ARMS_KEYS))
        data.setdefault("arms", None)  # so that a missing key gets the schema's message
        arms_schema = _ArmsSchema(**{key: data.pop(key) for key in _ARMS_KEYS if key in data})
        options = merge_options(_pop_import_options(data, path.parent), import_options)
        if "import_spec" in data:  # An export records how its original table was read.
            if not isinstance(data["import_spec"], dict):
                raise InputError("import_spec must be an [import_spec] table.", "import_spec")
            data["import_spec"] = ImportSpec().with_options(data["import_spec"]).to_toml()
        # The parameters come first, so that a typing error is not found after a long import.
        experiment = parse_experiment_parameters(data)
        sources = arms_schema.resolve_sources(path.parent)
        options.setdefault("reward_range", experiment.reward_range)
        try:
            with add_error_context("arms"):
                result = read_arms(sources, progress=progress, **options)
        except Question as question:
            raise question.format_error(_format_toml_options) from question
        if result.mirror is not None:
            experiment = _mirror_thresholds(experiment, result.mirror)
        arms = arms_schema.apply_overrides(result.arms)
        runs = (
            experiment.runs
            if "runs" in data
            else compute_default_run_count(arms, experiment.sweeps)
        )
        reward_range = result.spec.reward_range if result.spec else options["reward_range"]
        experiment = replace(experiment, arms=arms, runs=runs, reward_range=reward_range)
        annotated = result.annotate_experiment(experiment)
        if "version" in data or "import_spec" in data:
            # An export's own arms.csv is not the table that its specification describes.
            return replace(annotated, import_spec=experiment.import_spec)
        return annotated


def read_table_experiment(
    path: Path, progress: ProgressCallback | None = None, **import_options: Any
) -> Experiment:
    """Return the default experiment on the arms of a table."""
    result = read_arms(path, progress=progress, **import_options)
    reward_range = result.spec.reward_range if result.spec else None
    experiment = Experiment(result.arms, title=f"Arms from {path.name}", reward_range=reward_range)
    return result.annotate_experiment(experiment)
