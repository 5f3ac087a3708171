"""The conversion of imports, arms and decisions to the input of a frontier."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from csb_engine.analysis.frontier.data import (
    FrontierData,
    RewardScale,
    build_histogram_data,
    build_item_data,
    create_reward_scale,
)
from csb_engine.decisions.attempts import reduce_attempts
from csb_engine.decisions.entries import LogEntry
from csb_engine.decisions.rehearsal import build_empirical_arms
from csb_engine.decisions.summary import STATUS_RETIRED, DecisionSummary
from csb_engine.importing.results import ArmImport
from csb_engine.model.arms import Arm

if TYPE_CHECKING:
    import pandas as pd


def convert_arms(
    arms: Sequence[Arm],
    all_names: Sequence[str],
    reward_range: tuple[float, float] | None,
    mirror: float | None = None,
) -> FrontierData:
    """Convert arms without items. With a ``mirror``, lower is better, as in ``ArmImport``."""
    rewards = np.array([reward for arm in arms for reward in arm.histogram.rewards])
    values = rewards if mirror is None else (mirror - rewards).round(14)
    scale = create_reward_scale(values, reward_range, lower_is_better=mirror is not None)
    return build_histogram_data(arms, all_names, scale, mirror)


def _qualify_items(trials: pd.DataFrame) -> pd.DataFrame:
    """Prefix each item with its segment if segments reuse ids, as in numbering that restarts."""
    if not trials[["item", "segment"]].dropna().drop_duplicates()["item"].duplicated().any():
        return trials
    return trials.assign(item=trials["segment"].fillna("") + "\n" + trials["item"])


def convert_import(result: ArmImport) -> FrontierData:
    """Convert an import that has kept its trials."""
    reward_range = result.spec.reward_range if result.spec else None
    if result.trials is None or result.trials["item"].null_count == len(result.trials):
        return convert_arms(result.arms, list(result.costs), reward_range, result.mirror)
    all_trials = result.trials.to_pandas().astype({"accepted": float})
    has_item, is_completed = all_trials["item"].notna(), all_trials["reward"].notna()
    results = reduce_attempts(_qualify_items(all_trials[has_item]))
    rewards = all_trials["reward"][is_completed].to_numpy(float)
    scale = create_reward_scale(rewards, reward_range, lower_is_better=result.mirror is not None)
    counts = all_trials["count"] * is_completed
    return replace(
        build_item_data(results, result.costs, scale),
        itemless_trial_count=int(counts[~has_item].sum()),
        repeated_trial_count=int(counts[has_item].sum()) - len(results),
    )


def _get_active_costs(summary: DecisionSummary) -> dict[str, float | None]:
    arms = [arm for arm in summary.arms if arm.status != STATUS_RETIRED]
    return {arm.name: None if math.isnan(arm.cost) else arm.cost for arm in arms}


def convert_item_results(summary: DecisionSummary, results: pd.DataFrame) -> FrontierData:
    """Convert a decision with items. ``results`` is ``Decision.results``."""
    costs = _get_active_costs(summary)
    trial_count = sum(arm.trial_count for arm in summary.arms if arm.name in costs)
    scale = RewardScale(summary.criteria.worst_reward, summary.criteria.best_reward)
    return replace(
        build_item_data(results, costs, scale),
        itemless_trial_count=max(0, trial_count - len(results)),
    )


def convert_log(summary: DecisionSummary, entries: list[LogEntry]) -> FrontierData:
    """Convert a decision without items."""
    costs, arms = _get_active_costs(summary), build_empirical_arms(summary, entries)
    return convert_arms(
        [replace(arm, cost=costs[arm.name]) for arm in arms if arm.included and not arm.modified],
        list(costs),
        summary.criteria.reward_range,
        mirror=0.0 if summary.criteria.lower_is_better else None,
    )
