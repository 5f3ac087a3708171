"""Scheduling trials one at a time, from the steps that the sampling or serving rule plans."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from csb_engine.decisions.open_trials import Trial, add_open_trial
from csb_engine.decisions.sampling_rule import SamplingRule, SamplingStep
from csb_engine.decisions.stopping_rule import StoppingRule

if TYPE_CHECKING:
    from csb_engine.decisions.serving_rule import ServingReason, ServingSampler


@dataclass(frozen=True)
class SamplingReason:
    """Why ``arm_name`` is scheduled next under the goal "find".

    ``kind`` is "candidate" if the arm belongs to ``action``, the cheapest undecided action;
    "reference" if it sets that action's threshold; "queued" if it completes an earlier round;
    "cost" if its cost is too uncertain to order; and "confirm" if the verdict is not open.
    """

    kind: Literal["candidate", "reference", "queued", "cost", "confirm"]
    arm_name: str
    action: tuple[str, ...]


class TrialScheduler:
    """Follows one ``SamplingStep`` for its ``round_count``, and then plans the next."""

    def __init__(self, stopping_rule: StoppingRule) -> None:
        self._stopping_rule, self._state = stopping_rule, stopping_rule.state
        self._sampling_rule = SamplingRule(stopping_rule)
        self._step: SamplingStep | None = None
        self._remaining_rounds = 0
        # By arm, a column of the item set that follows its pending items and precedes the untried.
        self._next_columns: dict[str, int] = {}
        self._verdict_at_planning = self._state.verdict
        self._serving_sampler: ServingSampler | None = None

    def _get_serving_sampler(self) -> ServingSampler:
        from csb_engine.decisions import serving_rule

        excluded_arms = serving_rule.get_arms_in_backoff(self._state)
        if self._serving_sampler is None or self._serving_sampler.excluded_arms != excluded_arms:
            self._serving_sampler = serving_rule.ServingSampler(self._state, excluded_arms)
        return self._serving_sampler

    def discard_serving_policy(self) -> None:
        """Rebuild the policy at the next step, since a policy's costs are constant."""
        if self._serving_sampler:
            self._serving_sampler, self._remaining_rounds = None, 0

    def _get_current_step(self) -> SamplingStep | None:
        """Return the step to follow, or None if no trial of the item set can help."""
        is_serving = self._state.criteria.goal == "serve"
        is_stale = self._verdict_at_planning is not self._state.verdict and not is_serving
        if self._stopping_rule.item_table.item_set:
            names = *self._state.queued_arms, *(self._step.arm_names if self._step else ())
            if not all(map(self._sampling_rule.has_items_left, names)):
                self._state.queued_arms, is_stale = [], True
        if self._step is None or self._remaining_rounds <= 0 or is_stale:
            self._step = (
                self._get_serving_sampler().plan_next_step()
                if is_serving
                else self._sampling_rule.plan_next_step()
            )
            self._remaining_rounds = self._step.round_count if self._step else 0
            self._verdict_at_planning = self._state.verdict
        return self._step

    def get_next_arm(self) -> str | None:
        """Return the result of the next call of ``schedule_trial``."""
        queued_arms = self._state.queued_arms
        if queued_arms and self._sampling_rule.has_items_left(queued_arms[0]):
            return queued_arms[0]
        step = self._get_current_step()
        return step.arm_names[0] if step else None

    def schedule_trial(self) -> str | None:
        """Return the name of the arm to try next, if any, and count the trial as pending."""
        state = self._state
        if state.queued_arms and not self._sampling_rule.has_items_left(state.queued_arms[0]):
            state.queued_arms = []
        if not state.queued_arms:
            if (step := self._get_current_step()) is None:
                return None
            if step.purpose == "serve" and self._remaining_rounds == step.round_count:
                self._get_serving_sampler().restart_timeouts(step.arm_names)
            state.queued_arms = list(step.arm_names)
            self._remaining_rounds -= 1
        name = state.queued_arms.pop(0)
        state.get_arm_for_update(name).pending_count += 1
        return name

    def open_trial(self, timeout: float | None) -> Trial | None:
        """Schedule a trial with an id and an item, unless none is needed or none is left."""
        if self._state.verdict.status != "open" and self._state.criteria.goal == "find":
            return None
        if (name := self.schedule_trial()) is None:
            return None
        table, arm = self._stopping_rule.item_table, self._state.arms[name]
        if table.item_set is None:
            arm.next_trial_number += 1
            return add_open_trial(name, arm, arm.next_trial_number - 1, None, timeout)
        column = table.find_untried_column(name, self._next_columns.get(name, 0))
        open_items = () if name in self._next_columns else {t.item for t in arm.open_trials}
        while str(table.item_set.items[column]) in open_items:
            column = table.find_untried_column(name, column + 1)
        if all(table.columns[item] < column for item in open_items if item):
            self._next_columns[name] = column + 1
        item = table.item_set.items[column]
        return add_open_trial(name, arm, item, str(item), timeout)

    def complete_trial(self, arm_name: str, reward: float | None, was_pending: bool) -> None:
        """Update the schedule for a finished trial. Call this before adding it to the state."""
        state = self._state
        self._sampling_rule.discard_cached_margins()
        if reward is None:
            self._next_columns.pop(arm_name, None)  # its item is free again
        if was_pending:
            if self._serving_sampler and self._step and arm_name not in self._step.arm_names:
                # A stable round count allows only for outcomes of the step's own arms.
                self._remaining_rounds = 0
        else:
            # An unscheduled trial, as when a user follows a preview, also advances the round.
            criteria = state.criteria
            if not state.queued_arms and criteria.goal == "serve" and criteria.max_arms > 1:
                step = self._get_current_step()
                state.queued_arms = list(step.arm_names) if step else []
            queued_arms = state.queued_arms if arm_name in state.queued_arms else []
            state.queued_arms = [name for name in queued_arms if name != arm_name]
            self._remaining_rounds = 0
        if self._serving_sampler is None:
            return
        if reward is None or self._serving_sampler.excluded_arms:
            self._remaining_rounds = 0  # a backoff may begin or end
        if reward is not None:
            self._serving_sampler.record_reward(arm_name, reward)

    def get_next_reason(self) -> SamplingReason | ServingReason | None:
        """Return the reason for the result of the next call of ``schedule_trial``."""
        if (step := self._get_current_step()) is None:
            return None
        if step.purpose == "serve":
            return self._get_serving_sampler().get_reason(step.arm_names)
        name = (self._state.queued_arms or step.arm_names)[0]
        if step.purpose != "test":
            return SamplingReason(step.purpose, name, step.target_action)
        if name not in step.arm_names:
            return SamplingReason("queued", name, step.target_action)
        is_member = name in step.target_action
        return SamplingReason("candidate" if is_member else "reference", name, step.target_action)

    def copy_for_preview(self) -> TrialScheduler:
        """Return a scheduler that gives the same trials, and modifies a copy of the state."""
        state = replace(
            self._state,
            arms={
                name: replace(arm, open_trials=list(arm.open_trials))
                for name, arm in self._state.arms.items()
            },
            queued_arms=list(self._state.queued_arms),
            dirty_arms=set(),
        )
        rule = self._stopping_rule
        scheduler = TrialScheduler(StoppingRule(state, rule.item_table, rule.item_bounds))
        scheduler._sampling_rule.search_start = self._sampling_rule.search_start
        if self._verdict_at_planning is self._state.verdict:
            scheduler._step, scheduler._remaining_rounds = self._step, self._remaining_rounds
        return scheduler
