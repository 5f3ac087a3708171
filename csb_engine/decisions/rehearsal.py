"""Conversion of a decision to an experiment on its empirical distributions, and back."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from csb_engine.decisions.entries import LogEntry
from csb_engine.decisions.summary import STATUS_RETIRED, DecisionSummary
from csb_engine.model.arms import Arm, compute_reward_range, get_means
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.histograms import make_histogram_from_counts, make_two_point_histogram
from csb_engine.model.objective import AVERAGE, Objective, is_known_threshold


def build_empirical_arms(summary: DecisionSummary, entries: list[LogEntry]) -> tuple[Arm, ...]:
    """Return the arms with the distributions of their outcomes, negated if lower is better.

    An untried arm gets a mean at the threshold plus the margin, and is marked as edited.
    """
    reward_counts: dict[str, dict[float, float]] = defaultdict(lambda: defaultdict(float))
    for entry in entries:
        for row in entry.rows:
            if row.reward is not None and not entry.undone:
                # Adding 0 avoids −0.0.
                reward_counts[row.name][0 + summary.criteria.reward_sign * row.reward] += row.count
    low, high = summary.criteria.to_maximisation().reward_range
    feasible_mean = summary.criteria.reward_sign * sum(summary.threshold_range) / 2 + summary.margin
    assumed_mean = min(high, max(low, feasible_mean))
    arms = []
    for arm in summary.arms:
        if arm_reward_counts := sorted(reward_counts[arm.name].items()):
            histogram = make_histogram_from_counts(*np.array(arm_reward_counts, float).T)
        else:
            histogram = make_two_point_histogram(assumed_mean, low, high)
        cost = float(np.nan_to_num(arm.cost))  # an unknown cost is 0, as in the decision's order
        arms.append(
            Arm(arm.name, cost, histogram, arm.status != STATUS_RETIRED, not arm_reward_counts)
        )
    return tuple(arms)


def build_rehearsal_experiment(
    name: str, summary: DecisionSummary, entries: list[LogEntry]
) -> Experiment:
    criteria = summary.criteria.to_maximisation()
    title_suffix = " (rewards negated)" if summary.criteria.lower_is_better else ""
    return Experiment(
        build_empirical_arms(summary, entries),
        (Sweep(max_arms=(criteria.max_arms,)),),
        f"Rehearsal of {name}{title_suffix}",
        threshold=criteria.threshold,
        subsidy=criteria.subsidy,
        reward_range=criteria.reward_range,
    )


def suggest_criteria(experiment: Experiment) -> dict[str, Any]:
    """Return default keywords of ``Decision.create`` for the arms of ``experiment``."""
    arms, threshold = experiment.included_arms, experiment.threshold
    if not arms:
        return {}
    low, high = compute_reward_range(arms)
    reward_range = experiment.reward_range or (
        (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)
    )
    if threshold == AVERAGE:
        return {
            "threshold": float(f"{Objective(AVERAGE).resolve_threshold(get_means(arms)):.4g}"),
            "reward_range": reward_range,
        }
    subsidy = 0 if is_known_threshold(threshold) else experiment.subsidy
    return {"threshold": threshold, "subsidy": subsidy, "reward_range": reward_range}
