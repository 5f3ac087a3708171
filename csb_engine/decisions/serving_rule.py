"""The sampling rule of the goal "serve": the default policy, with backoff for failing arms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from csb_engine.decisions.sampling_rule import SamplingStep
from csb_engine.decisions.state import ArmState, DecisionState
from csb_engine.model.experiment import DEFAULT_POLICY
from csb_engine.model.objective import BEST, ReferenceArm
from csb_engine.policies.learner import Learner, RecommendedAction
from csb_engine.policies.learner_snapshot import LearnerSnapshot
from csb_engine.policies.registry import POLICIES

_MAX_CONSECUTIVE_FAILURES = 3
_MAX_BACKOFF_TRIALS = 100
_PENDING_TIMEOUT_ATTEMPTS = 100  # of any arm since the arm was last scheduled
_IN_FLIGHT_DIVISOR = 8  # fewer trials in flight than an arm's trials ÷ this are ignored


@dataclass(frozen=True)
class ServingReason:
    """Why ``action`` is served next: the learner's estimates, without ``arms_in_backoff``."""

    action: tuple[str, ...]
    learner_snapshot: LearnerSnapshot
    arms_in_backoff: tuple[str, ...]


def _count_in_flight(arm: ArmState, attempt_count: int) -> int:
    """Return the number of the arm's pending trials that have not timed out."""
    if 0 <= attempt_count - arm.last_ask_attempt < _PENDING_TIMEOUT_ATTEMPTS:
        return max(0, arm.pending_count - arm.timed_out_count)
    return 0


def _get_failing_arms(state: DecisionState) -> list[str]:
    return [
        name
        for name, arm in state.arms.items()
        if arm.consecutive_failures >= _MAX_CONSECUTIVE_FAILURES and not arm.is_retired
    ]


def get_arms_in_backoff(state: DecisionState) -> list[str]:
    """Return the arms that repeatedly fail to run and are not due for a retry, unless all are.

    A failure gives the policy no observation, so it would select the same arm indefinitely.
    """
    names, failing_names = [], _get_failing_arms(state)
    attempt_count = state.attempt_count if failing_names else 0
    for name in failing_names:
        arm = state.arms[name]
        backoff_trials = min(_MAX_BACKOFF_TRIALS, 2 ** min(arm.consecutive_failures, 30))
        if (
            _count_in_flight(arm, attempt_count)
            or 0 <= attempt_count - arm.last_failure_attempt < backoff_trials
        ):
            names.append(name)
    return names if names and len(names) < len(state.active_costs) else []


def _build_learner(
    state: DecisionState, costs: Mapping[str, float], in_flight: Mapping[str, int]
) -> Learner:
    """Return a learner over ``costs``, with ``in_flight`` trials imputed from past outcomes."""
    criteria = state.criteria.to_maximisation()
    if isinstance(criteria.threshold, ReferenceArm) and criteria.threshold.name not in costs:
        criteria = replace(criteria, threshold=BEST)
    learner = Learner(POLICIES[DEFAULT_POLICY], costs, criteria)
    for name, arm in state.arms.items():
        if arm.trial_count and name in costs:
            count = arm.trial_count + in_flight.get(name, 0)
            squared_deviation_sum = (
                arm.squared_deviation_sum * criteria.reward_span**2 * (count / arm.trial_count)
            )
            learner.update_from_tally(
                name, count, criteria.denormalise_reward(arm.mean), squared_deviation_sum
            )
    return learner


class ServingSampler:
    """Runs the default policy from the outcomes so far, on all arms but ``excluded_arms``."""

    def __init__(self, state: DecisionState, excluded_arms: list[str]) -> None:
        self._state = state
        self.excluded_arms = excluded_arms
        self._reward_sign = state.criteria.reward_sign
        self._costs = {
            name: cost for name, cost in state.active_costs.items() if name not in excluded_arms
        }
        self._learner = self._deciding_learner = _build_learner(state, self._costs, {})
        self._current_arms: tuple[str, ...] = ()
        self._round_rewards: dict[str, float] = {}

    def _end_round(self) -> None:
        if self._round_rewards:
            self._learner.update(self._round_rewards)
            self._round_rewards = {}

    def record_reward(self, name: str, reward: float) -> None:
        """Buffer ``reward``, since the learner takes an action's rewards as one round."""
        if name not in self._costs:
            return
        if name in self._round_rewards:
            self._end_round()
        self._round_rewards[name] = self._reward_sign * reward
        if len(self._round_rewards) >= len(self._current_arms):
            self._end_round()

    def restart_timeouts(self, names: Iterable[str]) -> None:
        """Restart these arms' timeouts, without reviving the trials that have timed out."""
        attempt_count = self._state.attempt_count
        for name in names:
            arm = self._state.get_arm_for_update(name)
            arm.timed_out_count = arm.pending_count - _count_in_flight(arm, attempt_count)
            arm.last_ask_attempt = attempt_count

    def _select_action(self) -> RecommendedAction:
        """Return the learner's action, corrected for the trials in flight.

        The learner repeats its action until it observes an outcome, so without the correction one
        exploratory trial would be repeated for a whole batch.
        """
        self._deciding_learner, arms = self._learner, self._state.arms
        recommendation = self._learner.select_action()
        if not any(arms[name].pending_count for name in recommendation.arm_names):
            return recommendation
        attempt_count = self._state.attempt_count
        in_flight = {name: _count_in_flight(arms[name], attempt_count) for name in self._costs}
        if all(
            in_flight[name] <= arms[name].trial_count // _IN_FLIGHT_DIVISOR
            for name in recommendation.arm_names
        ):
            return recommendation
        untried_names = [name for name in self._costs if not arms[name].trial_count]
        if untried_names:
            name = min([*recommendation.arm_names, *untried_names], key=in_flight.__getitem__)
            # With no outcome of any arm, a first batch is split evenly.
            if not in_flight[name] or len(untried_names) == len(self._costs):
                return RecommendedAction((name,), 1)
        costs = {name: cost for name, cost in self._costs.items() if arms[name].trial_count}
        self._deciding_learner = _build_learner(self._state, costs, in_flight)
        return self._deciding_learner.select_action()

    def plan_next_step(self) -> SamplingStep:
        self._end_round()
        recommendation = self._select_action()
        self._current_arms = recommendation.arm_names
        round_count = max(1, recommendation.stable_round_count)
        if any(
            self._state.arms[name].consecutive_failures >= _MAX_CONSECUTIVE_FAILURES
            for name in recommendation.arm_names
        ):
            round_count = 1  # the backoff resumes as soon as this retry is in flight
        return SamplingStep(self._current_arms, round_count, self._current_arms, "serve")

    def get_reason(self, action: tuple[str, ...]) -> ServingReason:
        snapshot = self._deciding_learner.get_snapshot()
        return ServingReason(action, snapshot, tuple(self.excluded_arms))
