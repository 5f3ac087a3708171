"""What runs a trial: a function, the function in a Python file, or a program."""

from __future__ import annotations

import inspect
import os
import shutil
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from csb_engine.decisions.open_trials import Trial
from csb_engine.decisions.runner.program import ProgramCall, ProgramError
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.formatting import quote_text, replace_undecodable
from csb_engine.utils.validation import make_constraint_error

EvaluateFunction = Callable[[str, Any], object]
Evaluator = EvaluateFunction | Sequence[str | os.PathLike[str]]
_MODULE_NAME = "csb_evaluate"
_MAX_MESSAGE_LENGTH = 600


class TrialCall(Protocol):
    """One execution of a trial."""

    def run(self) -> object:
        """Return a reward, or a reward and a cost. An exception is a failed trial."""

    def cancel(self) -> None:
        """End ``run`` from another thread, if that is possible."""

    @property
    def diagnostics(self) -> str:
        """Text to append to the message of a timeout."""


@dataclass(frozen=True)
class _FunctionCall:
    function: EvaluateFunction
    trial: Trial
    diagnostics: str = ""

    def run(self) -> object:
        return self.function(self.trial.name, self.trial.item)

    def cancel(self) -> None:
        """Do nothing: a thread cannot be killed."""


def create_call_factory(evaluate: Evaluator) -> Callable[[Trial], TrialCall]:
    """Validate ``evaluate``, and return the function that makes a trial's call of it."""
    if inspect.iscoroutinefunction(evaluate):
        raise InputError("evaluate runs in threads, so define it without async.", "evaluate")
    if callable(evaluate):
        return partial(_FunctionCall, evaluate)
    is_list = isinstance(evaluate, list | tuple) and evaluate
    if not is_list or not all(isinstance(part, str | os.PathLike) for part in evaluate):
        constraint = "a function, or a list of a program and its arguments"
        raise make_constraint_error("evaluate", constraint, evaluate)
    program, *arguments = (os.fspath(part) for part in evaluate)
    if (program_path := shutil.which(program)) is None:
        raise InputError(f"There is no executable program {quote_text(program)}.", "evaluate")
    return partial(ProgramCall, [program_path, *arguments])


def describe_exception(error: BaseException) -> str:
    """Return the type and message of ``error``, with the line of the user's outermost frame."""
    if isinstance(error, ProgramError):
        return str(error)
    summary = traceback.TracebackException.from_exception(error, lookup_lines=False)
    text = type(error).__name__ + (f": {summary}" if str(summary) else "")
    frames = [f for f in summary.stack if Path(f.filename).parent != Path(__file__).parent]
    # The innermost frame of that file is the one that raised, or that called a library.
    frames = [frame for frame in frames if frame.filename == frames[0].filename]
    location = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return replace_undecodable(text[:_MAX_MESSAGE_LENGTH] + location)


def load_evaluate_function(path: Path) -> EvaluateFunction:
    """Execute the Python file at ``path``, and return its ``evaluate``.

    Its directory is added to ``sys.path``, as that of a script is.
    """
    with add_error_context(path):
        code, path = path.read_bytes(), path.absolute()
        module = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)
        module.__file__ = str(path)
        sys.path.insert(0, str(path.parent))
        try:
            exec(compile(code, str(path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(describe_exception(error), "evaluate") from error
        function: EvaluateFunction | None = getattr(module, "evaluate", None)
        if not callable(function):
            raise InputError("It must define a function evaluate(name, item).", "evaluate")
        return function
