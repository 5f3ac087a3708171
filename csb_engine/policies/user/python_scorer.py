"""Scores the arms in plain Python, which is slow but reports the cause and line of a failure."""

from __future__ import annotations

import ctypes
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from operator import truediv
from types import FrameType
from typing import Any

import numpy as np

from csb_engine.policies.kernels.kernel_types import ARM_STATISTICS_DTYPE
from csb_engine.policies.user import selection_rule
from csb_engine.policies.user.score_arguments import PROBLEM_CONSTANT_COUNT, ArmView, ProblemView
from csb_engine.policies.user.source import PolicySource

ScoreFunction = Callable[..., Any]
ARM_STATISTICS_FIELD_COUNT = ARM_STATISTICS_DTYPE.itemsize // 8

_NUMERIC_TYPES = (float, int, np.floating, np.integer, np.bool_)


def is_valid_score(value: Any) -> bool:
    return isinstance(value, _NUMERIC_TYPES) and not math.isnan(value)


def _describe_invalid_score(
    source: PolicySource, score: ScoreFunction, value: Any, arguments: tuple[Any, ...]
) -> str:
    """Call ``score`` again, and describe the line that returned the invalid ``value``."""
    lines: list[tuple[str, int]] = []

    def record_return(frame: FrameType, event: str, return_value: Any) -> None:
        if (
            event == "return"
            and type(return_value) is type(value)
            and not is_valid_score(return_value)
        ):
            lines.insert(0, (frame.f_code.co_filename, frame.f_lineno))

    previous_profiler = sys.getprofile()
    sys.setprofile(record_return)
    try:
        score(*arguments)
    finally:
        sys.setprofile(previous_profiler)
    if not isinstance(value, _NUMERIC_TYPES):
        return (
            f"{source.format_location(*lines[:1])}: score must return a real number, got "
            f"{value!r:.40}."
        )
    is_threshold_learned = math.isnan(arguments[1].threshold)
    hint_text = (
        " The threshold is learned here, so problem.threshold is NaN."
        if is_threshold_learned
        else ""
    )
    return f"{source.format_location(*lines)}: score returned NaN.{hint_text}"


def _describe_score_failure(
    source: PolicySource, score: ScoreFunction, arms: list[ArmView], *arguments: Any
) -> str:
    """Rescore ``arms`` one at a time, and describe the first failure with its arguments."""
    for arm in arms:
        try:
            if is_valid_score(value := score(arm, *arguments)):
                continue
            cause = _describe_invalid_score(source, score, value, (arm, *arguments))
        except BaseException as error:
            cause = source.describe_error(error)
        arm_description = ", ".join(
            f"{name} {field_value:.6g}" for name, field_value in arm._asdict().items()
        )
        return (
            f"{cause} This occurred in round {arguments[0].round:,.0f}, for an arm with "
            f"{arm_description}."
        )
    return (
        f"{source.path.name}: score failed once, but not when called again with the same arguments."
    )


def _view_float_array(address: int, length: int) -> Any:
    return (ctypes.c_double * length).from_address(address)


def create_python_scorer(source: PolicySource, score: ScoreFunction, parameter_count: int) -> Any:
    """Return a ``ScorerCallback``. Keep a reference to it for as long as its address is used."""

    def score_arms(
        statistics_address: int,
        costs_address: int,
        constants_address: int,
        scores_address: int,
        round: float,
    ) -> int:
        constants = _view_float_array(constants_address, PROBLEM_CONSTANT_COUNT + parameter_count)[
            :
        ]
        problem = ProblemView(round, *constants[:PROBLEM_CONSTANT_COUNT])
        parameter_values = constants[PROBLEM_CONSTANT_COUNT:]
        arm_count = int(problem.arms)
        arm_statistics = _view_float_array(
            statistics_address, arm_count * ARM_STATISTICS_FIELD_COUNT
        )[:]
        scores = _view_float_array(scores_address, arm_count)
        means, pull_counts, squared_deviation_sums = (
            arm_statistics[field_index::ARM_STATISTICS_FIELD_COUNT] for field_index in range(3)
        )
        variances = map(truediv, squared_deviation_sums, pull_counts)
        costs = _view_float_array(costs_address, arm_count)[:]
        arms = [*map(ArmView._make, zip(means, pull_counts, variances, costs, strict=True))]
        with suppress(BaseException):  # an exception cannot propagate through a C callback
            scores[:] = [score(arm, problem, *parameter_values) for arm in arms]
            if not math.isnan(absolute_sum := sum(map(abs, scores[:]))):
                return selection_rule.INFINITE_SCORE_FLAG if math.isinf(absolute_sum) else 0
        selection_rule.last_failure.message = _describe_score_failure(
            source, score, arms, problem, *parameter_values
        )
        return selection_rule.SCORE_ERROR_FLAG

    return selection_rule.ScorerCallback(score_arms)


def create_missing_policy_scorer(name: str) -> Any:
    """Return a ``ScorerCallback`` that always fails, for a policy whose source is not loaded."""

    def report_failure(*_: object) -> int:
        selection_rule.last_failure.message = (
            f"To resume these results or to replay a run, load the policy “{name}” as it was "
            "when they were computed."
        )
        return selection_rule.SCORE_ERROR_FLAG

    return selection_rule.ScorerCallback(report_failure)
