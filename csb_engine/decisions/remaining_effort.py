"""An estimate of the trials and the cost that a verdict still needs.

It samples the arms' true means from an approximate posterior, and computes for each sample how
narrow every arm's interval must become. Rewards here are normalised to [0, 1].
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from csb_engine.decisions.confidence_sequence import BASE_PRIOR_PENALTY
from csb_engine.decisions.stopping_rule import StoppingRule
from csb_engine.utils.array_types import FloatArray

_POSTERIOR_SAMPLE_COUNT = 200
_MAX_ACTIONS = 500
# The prior mean is near the threshold, with the weight of this many outcomes.
_PRIOR_TRIALS = 8
# Cheap arms are tried first and are mostly infeasible, so it is this many prior SDs lower.
_PRIOR_SHORTFALL_SDS = 0.3
# A paired test needs (1 − correlation) ÷ 2 of the trials of two separate intervals.
_PAIRED_TRIAL_FRACTION = 0.3


@dataclass(frozen=True)
class RemainingEffort:
    """An estimate, with no guarantee, of what a verdict still needs. It is 0 after a verdict.

    Attributes:
        trials: The median number of further trials.
        spend: Their median cost.
        trials_range: The 10th and 90th percentiles of the number of trials.
        spend_range: The 10th and 90th percentiles of the cost.
    """

    trials: int = 0
    spend: float = 0.0
    trials_range: tuple[int, int] = (0, 0)
    spend_range: tuple[float, float] = (0.0, 0.0)


def _sample_posterior(
    stopping_rule: StoppingRule, trial_counts: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return sampled means and variances, with a row for each sample and a column per arm."""
    arms = [stopping_rule.state.arms[name] for name in stopping_rule.arm_indices]
    reward_sums = np.array([arm.reward_sum for arm in arms]).clip(0, trial_counts)
    prior_mean = (reward_sums.sum() + 1.5) / (trial_counts.sum() + 2)
    if not stopping_rule.state.criteria.is_threshold_learned:
        prior_mean = stopping_rule.feasibility_test.compute_threshold([])
    prior_mean = min(max(prior_mean, 0.01), 0.99)
    if not stopping_rule.state.criteria.is_threshold_learned:
        prior_sd = (prior_mean * (1 - prior_mean) / (_PRIOR_TRIALS + 1)) ** 0.5
        prior_mean = max(0.01, prior_mean - _PRIOR_SHORTFALL_SDS * prior_sd)
    means = (reward_sums + _PRIOR_TRIALS * prior_mean) / (trial_counts + _PRIOR_TRIALS)
    # The variance as a fraction of its maximum for that mean, which is that of binary rewards.
    squared_deviation_sums = np.array([arm.squared_deviation_sum for arm in arms])
    variance_ratio = (squared_deviation_sums + 1) / (
        reward_sums * (1 - reward_sums / np.maximum(trial_counts, 1)) + 1
    )
    concentration = (trial_counts + _PRIOR_TRIALS) / variance_ratio
    sampled_means = np.random.default_rng(0).beta(
        means * concentration, (1 - means) * concentration, (_POSTERIOR_SAMPLE_COUNT, len(arms))
    )
    return sampled_means, variance_ratio * sampled_means * (1 - sampled_means)


def _compute_trials_for_gap(
    gap: FloatArray, variances: FloatArray, distance_to_limit: FloatArray, log_inverse_alpha: float
) -> FloatArray:
    """Return the trials that bring a confidence bound within ``gap`` of the mean.

    ``distance_to_limit`` is from the mean to the end of the reward range on that bound's side.
    """
    return (log_inverse_alpha + BASE_PRIOR_PENALTY) * np.maximum(
        2.1 * variances / gap**2, distance_to_limit / gap
    )


def _compute_required_trials(
    stopping_rule: StoppingRule, means: FloatArray, variances: FloatArray
) -> FloatArray:
    """Return the total number of trials that each arm needs, for each posterior sample."""
    feasibility_test, current_margins = (
        stopping_rule.feasibility_test,
        stopping_rule.compute_margins(),
    )
    actions = feasibility_test.actions
    sample_indices, arm_count = np.arange(len(means)), len(actions.arm_names)
    thresholds = np.array([feasibility_test.compute_threshold(row) for row in means.tolist()])
    margins = np.array([feasibility_test.get_margin_bounds(row, row)[0] for row in means.tolist()])
    reference_arms = (
        means.argmax(axis=1)
        if feasibility_test.reference_arm is None
        else feasibility_test.reference_arm
    )
    is_threshold_learned = feasibility_test.criteria.is_threshold_learned
    # The gaps that each arm's lower and upper bound must close. A gap of 1 needs no trials.
    lower_gaps, upper_gaps = np.ones((2, len(means), arm_count))
    is_unresolved = np.ones(len(means), bool)
    undecided_actions = np.flatnonzero(
        (current_margins.exclusion_margins <= 0) | (current_margins.feasible_margins >= 0)
    )
    for action in undecided_actions[:_MAX_ACTIONS].tolist():
        if current_margins.feasible_margins[action] >= 0 or not is_unresolved.any():
            break
        members = actions.get_arm_indices(action)
        slack = (
            means[:, members].mean(axis=1) - thresholds + feasibility_test.get_allowance(margins)
        )
        is_feasible = is_unresolved & (slack > margins / 2)
        is_unresolved &= ~is_feasible
        # The action and the arm that sets the threshold share the gap.
        gap = np.maximum(slack, margins - slack) / (2 if is_threshold_learned else 1)
        for mask, member_gaps, reference_gaps in (
            (is_feasible, lower_gaps, upper_gaps),
            (is_unresolved, upper_gaps, lower_gaps),
        ):
            required_gaps = np.where(mask, gap, 1)
            member_gaps[:, members] = np.minimum(member_gaps[:, members], required_gaps[:, None])
            if is_threshold_learned:
                reference_gaps[sample_indices, reference_arms] = np.minimum(
                    reference_gaps[sample_indices, reference_arms], required_gaps
                )
        if is_threshold_learned and feasibility_test.reference_arm is None:
            gaps_to_best = means.max(axis=1, keepdims=True) - means
            upper_gaps[is_feasible] = np.minimum(upper_gaps, gap[:, None] + gaps_to_best)[
                is_feasible
            ]
    return np.maximum(
        np.where(
            lower_gaps < 1,
            _compute_trials_for_gap(
                lower_gaps, variances, means, stopping_rule.plan.population_levels.lower
            ),
            0,
        ),
        np.where(
            upper_gaps < 1,
            _compute_trials_for_gap(
                upper_gaps, variances, 1 - means, stopping_rule.plan.population_levels.upper
            ),
            0,
        ),
    )


def estimate_remaining_effort(stopping_rule: StoppingRule) -> RemainingEffort:
    """Estimate the remaining trials and cost, if they are those that ``SamplingRule`` plans."""
    if stopping_rule.state.verdict.status != "open":
        return RemainingEffort()
    trial_counts = np.array(
        [stopping_rule.state.arms[name].trial_count for name in stopping_rule.arm_indices], float
    )
    required_trials = _compute_required_trials(
        stopping_rule, *_sample_posterior(stopping_rule, trial_counts)
    )
    if stopping_rule.plan.paired_levels:
        required_trials *= _PAIRED_TRIAL_FRACTION
    if item_count := stopping_rule.item_count:
        required_trials /= 1 + required_trials / item_count  # the finite population correction
    # An arm that is undecided beyond its required trials is assumed to need 5% more.
    remaining_trials = np.where(
        required_trials > 0, np.maximum(required_trials - trial_counts, 0.05 * required_trials), 0
    )
    if item_count:
        remaining_trials = np.minimum(remaining_trials, item_count - trial_counts)
    costs = stopping_rule.feasibility_test.actions.arm_costs
    trials_p10, median_trials, trials_p90 = (
        np.ceil(np.percentile(remaining_trials.sum(axis=1), (10, 50, 90))).clip(1).tolist()
    )
    cost_p10, median_cost, cost_p90 = np.percentile(remaining_trials @ costs, (10, 50, 90)).tolist()
    return RemainingEffort(
        int(median_trials), median_cost, (int(trials_p10), int(trials_p90)), (cost_p10, cost_p90)
    )
