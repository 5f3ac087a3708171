"""The selection rule that all users' policies share.

It calls the user's code through a function pointer, so a new or edited file needs no new kernel.
"""

from __future__ import annotations

import ctypes
import threading
from typing import Any, NamedTuple

import numpy as np

from csb_engine.policies.kernels.kernel_types import (
    ARM_STATISTICS_DTYPE,
    KNOWN_THRESHOLD,
    ActionSelection,
    ArmStatistics,
    BanditProblem,
    PolicyConfig,
    PolicyState,
    Workspace,
)
from csb_engine.policies.kernels.mixture_selection import select_mixture
from csb_engine.policies.kernels.uniform_selection import select_uniform_action_for_one_round
from csb_engine.policies.policy import Policy, SelectionRule
from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.errors import InputError
from csb_engine.utils.jit import jit_inline

# (arm statistics, costs, constants, output scores, round) -> flags
ScorerCallback = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 4, ctypes.c_double)
INFINITE_SCORE_FLAG = 1
SCORE_ERROR_FLAG = 2  # a score was NaN, or ``score`` raised

# Compiled log(0) returns −∞ where Python raises, so Python rechecks infinite scores periodically.
_CHECK_INTERVAL_ROUNDS = 4096
_MIN_SCORE = -1e100  # mixture weights cannot be computed from −∞

last_failure = threading.local()  # ``message`` describes this thread's last scoring failure


class ScorerBinding(NamedTuple):
    """The value that a user's policy passes to the kernel as ``PolicyConfig.parameters``."""

    compiled_address: int  # of the compiled ``ScorerCallback``
    python_address: int  # of the plain Python one, which diagnoses failures
    constants: FloatArray


class ScoreError(InputError):
    """A failure of ``score``.

    Compiled code can raise only with constant arguments, so the message is read from
    ``last_failure``.
    """

    def __init__(self, message: str = "", field: str = "") -> None:
        super().__init__(message or last_failure.message, field)


def call_scorer(
    address: int,
    arm_statistics: Any,
    costs: FloatArray,
    constants: FloatArray,
    scores: FloatArray,
    round: float,
) -> int:
    """Call a ``ScorerCallback`` from plain Python. ``compilation.py`` overloads it for numba."""
    records = np.array([tuple(vars(arm).values()) for arm in arm_statistics], ARM_STATISTICS_DTYPE)
    pointers = (array.ctypes.data for array in (records, costs, constants, scores))
    return int(ScorerCallback(address)(*pointers, round))


@jit_inline
def _score_arms(problem: BanditProblem, workspace: Workspace, completed_rounds: int) -> None:
    config, costs, round = problem.config, problem.actions.arm_costs, completed_rounds + 1.0
    binding: Any = config.parameters
    compiled_address, python_address, constants = binding
    error_flags = call_scorer(
        compiled_address, workspace.arm_statistics, costs, constants, workspace.scores, round
    )
    if error_flags:
        needs_python_check = (
            error_flags & SCORE_ERROR_FLAG != 0
            or (completed_rounds - config.initial_exploration_rounds) % _CHECK_INTERVAL_ROUNDS == 0
        )
        if (
            needs_python_check
            and call_scorer(
                python_address, workspace.arm_statistics, costs, constants, workspace.scores, round
            )
            == SCORE_ERROR_FLAG
        ):
            raise ScoreError
        for arm in range(config.arm_count):
            workspace.scores[arm] = max(workspace.scores[arm], _MIN_SCORE)
    if config.reference_arm != KNOWN_THRESHOLD:
        for arm in range(config.arm_count):
            workspace.scores[arm] = workspace.reference_estimates[arm] = min(
                workspace.scores[arm], config.max_reward
            )


def build_selection_rule(use_mixture: bool) -> SelectionRule:
    select_by_scores = select_mixture if use_mixture else select_uniform_action_for_one_round

    @jit_inline
    def select_action(
        problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
    ) -> float:
        _score_arms(problem, workspace, selection.completed_rounds)
        workspace.cached_action[0] = -1  # every score may have changed
        select_by_scores(problem, workspace, state, selection)
        return 1.0

    return select_action


@jit_inline
def _get_zero_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    return 0.0


USER_POLICY_TEMPLATE = Policy(
    "user", "", "", _get_zero_score, selection_rule_factory=build_selection_rule, score_name="score"
)
