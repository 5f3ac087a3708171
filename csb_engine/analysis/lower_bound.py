"""The asymptotic lower bound on reward regret, for single arms and a known threshold.

An arm that is cheaper than the optimal arm would be optimal if its mean reached θ. A policy that is
consistent on every instance must reject that alternative, which takes about ln n / KL pulls. This
is the argument of Lai and Robbins (1985), as Burnetas and Katehakis (1996) extended it.
"""

from __future__ import annotations

import math

import numpy as np

from csb_engine.model.actions import COST_TOLERANCE
from csb_engine.model.arms import Histogram
from csb_engine.model.objective import is_known_threshold
from csb_engine.simulation.plan import ResolvedSetting


def compute_min_kl_divergence(histogram: Histogram, threshold: float, max_reward: float) -> float:
    """Return the minimum KL divergence to a distribution whose mean is ``threshold``.

    That distribution's rewards are at most ``max_reward``, and the mean of ``histogram`` must be
    below ``threshold``. Honda and Takemura (2015) give the divergence as the maximum, over t from 0
    to 1, of E ln(1 + t (θ − X) / (max_reward − θ)).
    """
    from scipy.optimize import brentq

    if threshold >= max_reward:
        return math.inf
    weights = np.array(histogram.weights, float)
    probabilities = weights[weights > 0] / weights.sum()
    gaps = (threshold - np.array(histogram.rewards)[weights > 0]) / (max_reward - threshold)

    def compute_derivative(t: float) -> float:
        return float(probabilities @ (gaps / (1 + t * gaps)))

    if compute_derivative(0) <= 0:
        return 0.0  # The mean equals the threshold, up to rounding error.
    max_t = 1 - 1e-15  # At t = 1, the term for max_reward is log(0).
    optimal_t = (
        max_t
        if compute_derivative(max_t) >= 0
        else brentq(compute_derivative, 0, max_t, xtol=1e-18, disp=False)
    )
    return float(probabilities @ np.log1p(optimal_t * gaps))


def compute_asymptotic_regret_rate(resolved_setting: ResolvedSetting) -> float | None:
    """Return the bound on reward regret at horizon n divided by ln n, or None if none is proved."""
    setting, environment = resolved_setting.setting, resolved_setting.environment
    if setting.max_arms != 1 or not is_known_threshold(setting.threshold):
        return None
    rate = 0.0
    for arm, cost in zip(environment.arms, environment.costs, strict=True):
        if cost * (1 + COST_TOLERANCE) < resolved_setting.optimal_action.cost:
            divergence = compute_min_kl_divergence(
                arm.histogram, resolved_setting.threshold, resolved_setting.reward_range[1]
            )
            if divergence > 0:
                rate += (resolved_setting.threshold - arm.mean) / divergence
    return rate


def compute_regret_lower_bound(resolved_setting: ResolvedSetting) -> float | None:
    """Return the bound on reward regret at the setting's horizon, or None if none is proved."""
    rate = compute_asymptotic_regret_rate(resolved_setting)
    return None if rate is None else float(rate * np.log(resolved_setting.setting.horizon))
