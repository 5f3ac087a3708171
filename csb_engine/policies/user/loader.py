"""Loads users' policy files into the registry, and reloads them after an edit."""

from __future__ import annotations

import inspect
import threading
from ctypes import c_void_p, cast
from dataclasses import dataclass, fields, replace
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.policies.kernels.kernel_types import PolicyConfig
from csb_engine.policies.policy import EXPLORATION_PARAMETER, Policy, PolicyParameter
from csb_engine.policies.registry import BUILTIN_POLICIES, POLICIES
from csb_engine.policies.user.python_scorer import (
    create_missing_policy_scorer,
    create_python_scorer,
)
from csb_engine.policies.user.selection_rule import USER_POLICY_TEMPLATE, ScorerBinding
from csb_engine.policies.user.source import PolicySource
from csb_engine.policies.user.validation import validate_score_function
from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.paths import RESOURCES_DIRECTORY
from csb_engine.utils.validation import is_number

POLICY_SUFFIX = ".py"
# Keys of experiment files, arguments of ``Sweep`` and columns of the summary.
_RESERVED_NAMES = {field.name for cls in (Sweep, Experiment) for field in fields(cls)} - {"l"} | {
    "self",
    "setting",
    "settings",
    "rounds",
    "source",
}


@dataclass(frozen=True)
class PolicyFile:
    """The result of the latest attempt to load a policy file."""

    name: str
    source: PolicySource
    warning: str = ""  # why it runs as plain Python, if it does
    error: str = ""  # why its latest edit could not be loaded


_registry_lock = threading.RLock()
_policy_files: dict[str, PolicyFile] = {}
# Keyed by source hash and parameter names. Earlier versions are kept, to replay their results.
_scorer_addresses: dict[tuple[str, ...], tuple[int, int]] = {}
_scorer_references: list[Any] = []  # keeps the code at those addresses alive


def _register_scorers(key: tuple[str, ...], compiled_scorer: Any, python_scorer: Any) -> None:
    _scorer_references.extend([compiled_scorer, python_scorer])
    _scorer_addresses[key] = (
        cast(compiled_scorer, c_void_p).value or 0,
        cast(python_scorer, c_void_p).value or 0,
    )


def create_user_policy(
    name: str, title: str, summary: str, parameters: tuple[PolicyParameter, ...], source_hash: str
) -> Policy:
    """Return a policy that can be displayed at once, and run once ``source_hash`` is loaded."""
    key = source_hash, *(parameter.name for parameter in parameters)

    def build_kernel_parameters(config: PolicyConfig) -> ScorerBinding:
        if key not in _scorer_addresses:
            _register_scorers(key, *[create_missing_policy_scorer(name)] * 2)
        problem_constants = (
            config.horizon,
            config.arm_count,
            config.max_action_size,
            config.min_reward,
            config.max_reward,
            config.reward_span,
        )
        return ScorerBinding(
            *_scorer_addresses[key],
            np.array([*problem_constants, config.threshold, *config.parameters], float),
        )

    return replace(
        USER_POLICY_TEMPLATE,
        name=name,
        title=title,
        summary=summary,
        parameters=parameters,
        source_hash=source_hash,
        kernel_policy=USER_POLICY_TEMPLATE,
        build_kernel_parameters=build_kernel_parameters,
    )


def _parse_parameter(argument: inspect.Parameter) -> PolicyParameter:
    name, default = argument.name, argument.default
    if not is_number(default):
        raise InputError(
            f"score’s parameter {name} must have a numeric default, as in {name}=2.", name
        )
    if name in _RESERVED_NAMES:
        raise InputError(
            f"score’s parameter “{name}” has a name reserved by experiments. Rename it.", name
        )
    if name != EXPLORATION_PARAMETER.name:
        return PolicyParameter(name, name, f"The policy’s parameter {name}.", float(default))
    if default != EXPLORATION_PARAMETER.default:
        raise InputError(
            "The parameter l is shared with the built-in policies, so its default must be 1, got "
            f"{default}. Write l=1, or rename it.",
            name,
        )
    return EXPLORATION_PARAMETER


def _extract_score_function(module: ModuleType) -> tuple[FunctionType, tuple[PolicyParameter, ...]]:
    """Return the module's ``score``, with every argument made positional, and its parameters."""
    function = getattr(module, "score", None)
    function = getattr(function, "py_func", function)  # if it has numba's decorator
    if not isinstance(function, FunctionType):
        raise InputError("The file must define a function “score(arm, problem)”.", "score")
    code = function.__code__
    arguments = [*inspect.signature(function, follow_wrapped=False).parameters.values()]
    if code.co_argcount < 2 or len(arguments) > code.co_argcount + code.co_kwonlyargcount:
        raise InputError(
            "score must take (arm, problem) and then only named parameters, got "
            f"({', '.join(map(str, arguments))}).",
            "score",
        )
    code = code.replace(co_argcount=len(arguments), co_kwonlyargcount=0)
    score = FunctionType(code, function.__globals__, closure=function.__closure__)
    return score, tuple(map(_parse_parameter, arguments[2:]))


def _register_policy(name: str, source: PolicySource) -> PolicyFile:
    module = source.execute()
    with add_error_context(source.path.name):
        score, parameters = _extract_score_function(module)
    validate_score_function(source, score, [parameter.default for parameter in parameters])

    from csb_engine.policies.user.compilation import compile_scorer, describe_compile_error

    python_scorer, warning = create_python_scorer(source, score, len(parameters)), ""
    try:
        compiled_scorer = compile_scorer(source, score, len(parameters))
    except Exception as error:
        compiled_scorer = python_scorer
        warning = (
            f"{source.path.name} cannot be compiled, so it runs as plain Python, which is many "
            f"times slower. {describe_compile_error(source, error)}."
        )
    _register_scorers(
        (source.hash, *(parameter.name for parameter in parameters)), compiled_scorer, python_scorer
    )
    summary = " ".join(str(module.__doc__ or "").strip().split("\n\n")[0].split())
    summary = summary or f"The policy in {source.path.name}."
    POLICIES[name] = create_user_policy(name, source.path.stem, summary, parameters, source.hash)
    return PolicyFile(name, source, warning)


def get_policy_name(path: Path) -> str:
    """Return the policy name for ``path``, in lower case since experiment files ignore case."""
    name = path.stem.strip().lower()
    if path.suffix.lower() != POLICY_SUFFIX:
        raise InputError(f"{path}: A policy file’s name must end in {POLICY_SUFFIX}.", "path")
    if name in BUILTIN_POLICIES:
        raise InputError(
            f"{path.name}: “{name}” is a built-in policy. Rename the file, for example to "
            f"my_{path.name}.",
            "path",
        )
    return name


def load_policy_file(path: Path) -> PolicyFile:
    """Execute the file and register its policy, replacing any earlier one of the same name."""
    name = get_policy_name(path)
    with _registry_lock:
        policy_file = _policy_files[name] = _register_policy(name, PolicySource(path.absolute()))
    return policy_file


def create_policy_file(path: Path) -> PolicyFile:
    """Write the commented template to ``path``, and load it."""
    get_policy_name(path)
    with add_error_context(f"Cannot write {path}"), write_atomically(path) as stream:
        stream.write((RESOURCES_DIRECTORY / "policy-template.txt").read_bytes())
    return load_policy_file(path)


def _get_policy_files(experiment: Experiment) -> list[PolicyFile]:
    """Return the loaded files of the policies that ``experiment`` uses."""
    names = dict.fromkeys(name for sweep in experiment.sweeps for name in sweep.policy)
    return [_policy_files[name] for name in names if name in _policy_files and name in POLICIES]


def has_modified_policies(experiment: Experiment) -> bool:
    return any(policy_file.source.is_modified for policy_file in _get_policy_files(experiment))


def reload_modified_policies(experiment: Experiment) -> list[str]:
    """Reload the modified policy files of ``experiment``, and return their warnings.

    Raise ``InputError`` for an invalid file, on every call until the file is corrected.
    """
    warnings = []
    if has_modified_policies(experiment):  # avoids waiting for another thread's compilation
        with _registry_lock:
            for policy_file in _get_policy_files(experiment):
                if policy_file.source.is_modified:
                    warnings.append(_reload_policy_file(policy_file).warning)
    for policy_file in _get_policy_files(experiment):
        if policy_file.error:
            raise InputError(policy_file.error)
    return [warning for warning in warnings if warning]


def _reload_policy_file(policy_file: PolicyFile) -> PolicyFile:
    name, source = policy_file.name, PolicySource(policy_file.source.path)
    try:
        _policy_files[name] = _register_policy(name, source)
    except InputError as error:
        _policy_files[name] = PolicyFile(name, source, error=str(error))
    return _policy_files[name]
