"""Expiring, renewing and clearing pending trials, and retrying abandoned items."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from csb_engine.decisions.engine import DecisionEngine
from csb_engine.decisions.open_trials import Trial, set_open_trials
from csb_engine.decisions.state import ArmState, OpenTrial

DEFAULT_TRIAL_TIMEOUT_SECONDS = 3600.0
# A trial with no timeout is lost once its arm has finished this many others for each pending one.
_MAX_OVERTAKING_COUNT = 100
Timeout = Annotated[float, Meta(gt=0, le=1e9, description="a positive number of seconds")]


def _has_expired(trial: OpenTrial, arm: ArmState, now: float, default_timeout: float) -> bool:
    if trial.held_reward is not None or trial.expiry_time is not None:
        return trial.held_reward is None and now >= (trial.expiry_time or 0)
    # A lost trial ends its arm's prefix of the item set, so that later ones would be paid in vain.
    max_overtaking_count = _MAX_OVERTAKING_COUNT * arm.pending_count
    is_lost = trial.item and arm.trial_count - trial.earlier_count > max_overtaking_count
    return bool(is_lost) or now >= trial.ask_time + default_timeout


def expire_trials(
    engine: DecisionEngine, default_timeout: float = DEFAULT_TRIAL_TIMEOUT_SECONDS
) -> None:
    """End the trials past their timeout, which is ``default_timeout`` if they were given none.

    Their items are scheduled again. An outcome that arrives later is still recorded.
    """
    now, has_changed = time.time(), False
    for name, arm in engine.state.arms.items():
        if not arm.open_trials:
            continue
        live = [
            trial for trial in arm.open_trials if not _has_expired(trial, arm, now, default_timeout)
        ]
        if expired_count := len(arm.open_trials) - len(live):
            engine.state.get_arm_for_update(name).pending_count -= expired_count
            set_open_trials(arm, live)
            has_changed = True
    if has_changed:
        engine.rebuild_rules()


def renew_trials(engine: DecisionEngine, trials: Iterable[Trial], timeout: float) -> None:
    """Make those of ``trials`` that are still pending expire ``timeout`` seconds from now."""
    ids, expiry_time = {trial.id for trial in trials}, time.time() + timeout
    for name, arm in engine.state.arms.items():
        for trial in arm.open_trials:
            if trial.id in ids:
                engine.state.dirty_arms.add(name)
                trial.expiry_time = expiry_time


def release_trials(engine: DecisionEngine, trials: Iterable[Trial]) -> None:
    """End those of ``trials`` that are still pending, so that their items are scheduled again."""
    renew_trials(engine, trials, -DEFAULT_TRIAL_TIMEOUT_SECONDS)
    expire_trials(engine)


def clear_pending_trials(engine: DecisionEngine) -> int:
    """End every pending trial, and return their number."""
    pending_count = sum(arm.pending_count for arm in engine.state.arms.values())
    for name in engine.state.arms:
        arm = engine.state.get_arm_for_update(name)
        arm.pending_count, arm.open_trials = 0, []
    engine.rebuild_rules()
    return pending_count


def reset_item_failures(engine: DecisionEngine) -> int:
    """Schedule the abandoned items again, and return their number."""
    abandoned_count = int(engine.item_table.abandoned_counts.sum())
    engine.state.last_reset_failure_entry = engine.log.count_entries()
    engine.state.invalidate_item_table()
    engine.load_state(engine.state)
    return abandoned_count
