"""Load-time checks of a user's ``score`` function on sample arguments."""

from __future__ import annotations

import sys
from itertools import count
from types import FrameType
from typing import Any

from csb_engine.policies.user.python_scorer import ScoreFunction, is_valid_score
from csb_engine.policies.user.score_arguments import ArmView, ProblemView
from csb_engine.policies.user.source import PolicySource, get_traceback_locations
from csb_engine.utils.errors import InputError

_MAX_TRACED_LINES = 1_000_000
_SAMPLE_ARGUMENTS = (
    ArmView(0.5, 10.0, 0.1, 1.0),
    ProblemView(100.0, 1000.0, 3.0, 1.0, 0.0, 1.0, 1.0, 0.6),
)


class _LineLimitExceeded(BaseException):
    """Derives from ``BaseException``, so that a user's ``except Exception`` does not catch it."""


def _compute_sample_scores(
    source: PolicySource, score: ScoreFunction, defaults: list[float]
) -> list[Any]:
    """Return ten scores for the same arguments, limiting the lines that the first call executes.

    An infinite loop must be detected here, because it cannot be interrupted once it is compiled.
    """
    line_counter = count()

    def trace_line(frame: FrameType, event: str, argument: Any) -> Any:
        if next(line_counter) > _MAX_TRACED_LINES:
            raise _LineLimitExceeded
        return trace_line

    previous_tracer = sys.gettrace()
    sys.settrace(
        lambda frame, *_: trace_line if frame.f_code.co_filename in source.modules else None
    )
    try:
        first_score = score(*_SAMPLE_ARGUMENTS, *defaults)
    finally:
        sys.settrace(previous_tracer)
    return [first_score, *(score(*_SAMPLE_ARGUMENTS, *defaults) for _ in range(9))]


def validate_score_function(
    source: PolicySource, score: ScoreFunction, defaults: list[float]
) -> None:
    """Raise ``InputError`` for an undefined name, an infinite loop or a non-deterministic score."""
    try:
        values = _compute_sample_scores(source, score, defaults)
    except _LineLimitExceeded as error:
        location = source.format_location(*get_traceback_locations(error))
        raise InputError(
            f"{location}: score executed over {_MAX_TRACED_LINES:,} lines, which suggests an "
            "infinite loop.",
            "score",
        ) from None
    except (NameError, AttributeError, ImportError) as error:
        message = source.describe_error(error)
        if isinstance(error, AttributeError) and isinstance(error.obj, ArmView | ProblemView):
            message += f" Its fields are {', '.join(error.obj._fields)}."
        raise InputError(message) from error
    except (Exception, SystemExit):
        return  # the function may be valid for other arguments
    if all(map(is_valid_score, values)) and len(set(values)) > 1:
        raise InputError(
            f"{source.path.name}: score returns different values for the same arguments, so "
            "runs would not be reproducible. It must not draw random numbers or keep state.",
            "score",
        )
