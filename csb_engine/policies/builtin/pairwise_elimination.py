"""Pairwise elimination: PE and PE-CS (Juneja, Joe-Wong and Yağan, ICLR 2025), as their code runs.

Level w has D = 2^−w, N = ⌈2 ln(n D²) / D²⌉ pulls and the radius B = Δr · √(ln(n D²) / (2 N)).
For "best", successive elimination first finds the reference arm. Then the arms are compared with
it, cheapest first and one level at a time, until one is shown to be feasible.
"""

from __future__ import annotations

import math

from csb_engine.model.objective import apply_subsidy
from csb_engine.policies.kernels.kernel_types import (
    BEST_ARM_REFERENCE,
    UNBOUNDED_ROUNDS,
    ActionSelection,
    ArmStatistics,
    BanditProblem,
    PolicyConfig,
    PolicyState,
    Workspace,
)
from csb_engine.policies.learner_snapshot import LearnerSnapshot
from csb_engine.policies.policy import SINGLE_ARM_ONLY, Policy, get_zero_initial_pulls
from csb_engine.utils.jit import jit_inline

LEVEL_SLOT, STATUS_SLOT = range(2)  # the columns of the state array
STATUS_ACTIVE, STATUS_ELIMINATED, STATUS_REJECTED, STATUS_ACCEPTED = range(4)
# After best-arm elimination the reference arm has many pulls, so its level may lead by this much.
MAX_LEVEL_LEAD = 5


@jit_inline
def _compute_pulls_and_radius(config: PolicyConfig, level: int) -> tuple[float, float]:
    """Return the required pull count N and the confidence radius B of ``level``."""
    inverse_squared_gap = 4.0**level
    log_term = (
        math.log(config.horizon / inverse_squared_gap)
        if config.horizon > inverse_squared_gap
        else 1.0
    )
    required_pulls = -(-2 * log_term * inverse_squared_gap // 1)
    return required_pulls, config.reward_span * math.sqrt(log_term / (2 * required_pulls))


@jit_inline
def _run_best_arm_elimination(
    problem: BanditProblem, workspace: Workspace, state: PolicyState
) -> tuple[int, float]:
    """Return the next arm to pull and its pull count, or the best arm and 0 once it is known."""
    while True:
        active_count, last_active_arm, best_mean, radius = 0, 0, -math.inf, 0.0
        for arm in problem.actions.arms_by_cost:
            if state[arm, STATUS_SLOT] == STATUS_ACTIVE:
                active_count, last_active_arm = active_count + 1, arm
        if active_count <= 1:
            return last_active_arm, 0.0
        for arm in problem.actions.arms_by_cost:
            if state[arm, STATUS_SLOT] == STATUS_ACTIVE:
                required_pulls, radius = _compute_pulls_and_radius(
                    problem.config, state[arm, LEVEL_SLOT]
                )
                if workspace.arm_statistics[arm].pull_count < required_pulls:
                    return arm, required_pulls - workspace.arm_statistics[arm].pull_count
                best_mean = max(best_mean, workspace.arm_statistics[arm].mean)
        for arm in problem.actions.arms_by_cost:
            mean = workspace.arm_statistics[arm].mean
            if (
                state[arm, STATUS_SLOT] == STATUS_ACTIVE
                and mean < best_mean
                and mean + radius <= best_mean - radius
            ):
                state[arm, STATUS_SLOT] = STATUS_ELIMINATED
                active_count -= 1
        for arm in problem.actions.arms_by_cost:
            if active_count > 1 and state[arm, STATUS_SLOT] == STATUS_ACTIVE:
                state[arm, LEVEL_SLOT] += 1


@jit_inline
def _compute_threshold_bound(config: PolicyConfig, mean: float, radius: float) -> float:
    """Return a confidence bound on the threshold.

    PE applies the subsidy to the reference arm's ``mean`` alone, and PE-CS to ``mean + radius``.
    """
    if config.reference_arm == BEST_ARM_REFERENCE:
        return apply_subsidy(config.threshold_fraction, mean + radius)
    return apply_subsidy(config.threshold_fraction, mean) + radius


@jit_inline
def _run_pairwise_elimination(
    problem: BanditProblem, workspace: Workspace, state: PolicyState, reference_arm: int
) -> tuple[int, float]:
    """Return the next arm to pull and its pull count, comparing arms with ``reference_arm``."""
    config, reference_statistics = problem.config, workspace.arm_statistics[reference_arm]
    level_lead = MAX_LEVEL_LEAD if config.reference_arm == BEST_ARM_REFERENCE else 0
    for arm in problem.actions.arms_by_cost:
        if arm == reference_arm:
            break
        while state[arm, STATUS_SLOT] != STATUS_REJECTED:
            if state[arm, STATUS_SLOT] == STATUS_ACCEPTED:
                return arm, UNBOUNDED_ROUNDS
            required_pulls, radius = _compute_pulls_and_radius(config, state[arm, LEVEL_SLOT])
            reference_pulls, reference_radius = _compute_pulls_and_radius(
                config, min(state[reference_arm, LEVEL_SLOT], state[arm, LEVEL_SLOT] + level_lead)
            )
            if workspace.arm_statistics[arm].pull_count < required_pulls:
                return arm, required_pulls - workspace.arm_statistics[arm].pull_count
            if reference_statistics.pull_count < reference_pulls:
                return reference_arm, reference_pulls - reference_statistics.pull_count
            mean = workspace.arm_statistics[arm].mean
            reference_mean = workspace.arm_statistics[reference_arm].mean
            if mean - radius > _compute_threshold_bound(config, reference_mean, radius):
                state[arm, STATUS_SLOT] = STATUS_ACCEPTED
            elif mean + radius < _compute_threshold_bound(
                config, reference_mean, -reference_radius
            ):
                state[arm, STATUS_SLOT] = STATUS_REJECTED
            else:
                state[arm, LEVEL_SLOT] += 1
                state[reference_arm, LEVEL_SLOT] = max(
                    state[reference_arm, LEVEL_SLOT], state[arm, LEVEL_SLOT]
                )
    return reference_arm, UNBOUNDED_ROUNDS


@jit_inline
def select_action(
    problem: BanditProblem, workspace: Workspace, state: PolicyState, selection: ActionSelection
) -> float:
    config = problem.config
    arm, stable_round_count = (
        _run_best_arm_elimination(problem, workspace, state)
        if config.reference_arm == BEST_ARM_REFERENCE
        else (config.reference_arm, 0.0)
    )
    workspace.threshold[0] = math.nan
    if stable_round_count == 0:
        workspace.threshold[0] = apply_subsidy(
            config.threshold_fraction, workspace.arm_statistics[arm].mean
        )
        arm, stable_round_count = _run_pairwise_elimination(problem, workspace, state, arm)
    selection.action_index = problem.actions.single_arm_actions[arm]
    for index in range(config.arm_count):
        workspace.scores[index] = (
            workspace.arm_statistics[index].mean
            + _compute_pulls_and_radius(config, state[index, LEVEL_SLOT])[1]
        )
    return stable_round_count


@jit_inline
def compute_score(arm_statistics: ArmStatistics, config: PolicyConfig) -> float:
    return arm_statistics.mean


def get_best_arm_candidates(snapshot: LearnerSnapshot) -> list[int]:
    """Return the arms that may be the reference arm: one, unless the best arm is undecided."""
    if snapshot.config.reference_arm != BEST_ARM_REFERENCE:
        return [snapshot.config.reference_arm]
    return [
        arm for arm, status in enumerate(snapshot.state[:, STATUS_SLOT]) if status == STATUS_ACTIVE
    ]


def get_cheapest_remaining_arm(snapshot: LearnerSnapshot) -> tuple[int, bool]:
    """Return the cheapest arm that has not been rejected, and whether it has been accepted."""
    statuses = snapshot.state[:, STATUS_SLOT]
    arm = next(arm for arm in snapshot.arms_by_cost if statuses[arm] != STATUS_REJECTED)
    return arm, bool(statuses[arm] == STATUS_ACCEPTED)


POLICY = Policy(
    name="pe",
    title="PE",
    summary="Pairwise elimination: compares the arms with the reference arm, cheapest first.",
    score_function=compute_score,
    initial_pulls_per_arm=get_zero_initial_pulls,
    selection_rule_factory=lambda use_mixture: select_action,
    state_limits={"level": 63, "status": STATUS_ACCEPTED},
    unsupported_options=SINGLE_ARM_ONLY
    | {"threshold": "needs a threshold that is a fraction of an arm’s mean"},
)
