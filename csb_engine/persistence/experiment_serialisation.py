"""Conversion between an experiment's parameters and the plain data of experiment and session files.

The schema is that of ``Experiment`` and ``Sweep``, whose fields declare the constraints. This
module adds what a hand-written file needs: ``1e6`` for an integer, any letter case in a name, and
a single value for a list.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from csb_engine.model.arms import Arm
from csb_engine.model.axes import AXES
from csb_engine.model.experiment import PARAMETER_FIELDS, Experiment, Sweep
from csb_engine.model.objective import ReferenceArm
from csb_engine.simulation.settings import check_sweep_parameters, locate_sweep_errors
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.validation import is_number, make_constraint_error

# An export records the version that wrote it; the value is ignored.
PARAMETER_KEYS = (*PARAMETER_FIELDS, "settings", "version")
_SWEEP_KEYS = tuple(Sweep().values)
_INTEGER_KEYS = ("runs", "seed", "points", *(name for name in AXES if AXES[name].is_integer))
_CASE_SENSITIVE_KEYS = ("title", "import_spec")
# ``Sweep`` takes any other keyword for a policy parameter.
_RESERVED_SWEEP_KEYWORDS = ("others", "self")


def check_keys(keys: Iterable[str], allowed_keys: Collection[str]) -> None:
    """Raise ``InputError``, with the closest allowed key, for the first unknown one of ``keys``."""
    for key in keys:
        if key not in allowed_keys:
            suggestion = format_suggestion(key, allowed_keys)
            raise InputError(f"Unknown key “{key[:60]}”. {suggestion}", key)


def _coerce_value(key: str, value: Any) -> Any:
    """Return ``value`` in the type that ``key`` declares. An invalid value is returned as it is."""
    if key == "threshold" and isinstance(value, dict):
        check_keys(value, ["arm"])
        return ReferenceArm(value["arm"]) if isinstance(value.get("arm"), str) else value
    if isinstance(value, str) and key not in _CASE_SENSITIVE_KEYS:
        return value.strip().lower()
    if is_number(value):
        return int(value) if key in _INTEGER_KEYS and value == int(value) else float(value)
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse_sweep(sweep_index: int, record: Any) -> Sweep:
    if not isinstance(record, dict):
        raise make_constraint_error("settings", "[[settings]] blocks", record)
    with locate_sweep_errors(sweep_index):
        for key in record:
            if key in PARAMETER_FIELDS and key not in _SWEEP_KEYS:
                raise InputError(f"“{key}” belongs above the first [[settings]] block.", key)
        check_keys(record.keys() & _RESERVED_SWEEP_KEYWORDS, _SWEEP_KEYS)
        values: dict[str, Any] = {
            key: tuple(_coerce_value(key, item) for item in _as_list(value))
            for key, value in record.items()
        }
        return Sweep(**values)


def parse_stored_experiment(data: Mapping[str, Any], arms: tuple[Arm, ...]) -> Experiment:
    """Return the experiment that ``data`` describes, even if its policies are not loaded."""
    check_keys(data, PARAMETER_KEYS)
    records = _as_list(data.get("settings", {}))
    sweeps = tuple(_parse_sweep(index, record) for index, record in enumerate(records))
    parameters = {key: _coerce_value(key, data[key]) for key in PARAMETER_FIELDS if key in data}
    return Experiment(arms, sweeps, **parameters)


def parse_experiment_parameters(data: Mapping[str, Any]) -> Experiment:
    """Return the experiment of ``data`` without arms, after checking it against the policies."""
    experiment = parse_stored_experiment(data, ())
    for sweep_index, sweep in enumerate(experiment.sweeps):
        with locate_sweep_errors(sweep_index):
            check_sweep_parameters(sweep)
    return experiment


def _serialise_value(key: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return [_serialise_value(key, item) for item in value]
    return {"arm": value.name} if isinstance(value, ReferenceArm) else _coerce_value(key, value)


def experiment_to_dict(experiment: Experiment) -> dict[str, Any]:
    """Return the parameters and sweeps of ``experiment`` as plain data, without its arms."""
    parameters = {key: getattr(experiment, key) for key in PARAMETER_FIELDS}
    parameters["import_spec"] = experiment.import_spec or None
    data = {
        key: _serialise_value(key, value) for key, value in parameters.items() if value is not None
    }
    data["settings"] = [
        {
            key: _serialise_value(key, values if len(values) > 1 else values[0])
            for key, values in sweep.values.items()
            if values
        }
        for sweep in experiment.sweeps
    ]
    return data
