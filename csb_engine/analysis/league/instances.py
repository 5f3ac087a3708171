"""The league's families of random instances."""

from __future__ import annotations

import math

import numpy as np

from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.environment import Environment
from csb_engine.model.experiment import Experiment, Sweep
from csb_engine.model.objective import (
    BEST,
    MIX,
    MaxArms,
    ReferenceArm,
    Threshold,
)

INSTANCE_FAMILIES = (
    "correlated costs",
    "unrelated costs",
    "barely feasible",
    "log-scale costs",
    "share of the best",
    "share of a reference",
    "unequal weights",
)


def generate_instance(family: str, seed: int) -> Experiment:
    """Return a random experiment of 5 to 15 arms, with rewards of 0 or 1, 1 to 5, or 0 to 100."""
    rng = np.random.default_rng([seed, INSTANCE_FAMILIES.index(family)])
    arm_count = int(rng.integers(5, 16))
    rewards = [np.array([0.0, 1]), np.arange(1, 6.0), np.arange(0, 101.0, 5)][seed % 3]
    normalised_means, max_level = rng.uniform(0.45, 0.85, arm_count), len(rewards) - 1
    probabilities = np.array(
        [
            [
                math.comb(max_level, j) * q**j * (1 - q) ** (max_level - j)
                for j in range(max_level + 1)
            ]
            for q in normalised_means
        ]
    )
    if family == "unrelated costs":
        costs = rng.uniform(0.05, 1, arm_count)
    else:
        costs = np.clip(normalised_means + rng.normal(0, 0.12, arm_count), 0.05, 1.2)
    if family == "log-scale costs":
        costs = np.exp((normalised_means - 0.45) * 10 + rng.normal(0, 0.7, arm_count))
    costs = np.round(costs, 2)
    arms = tuple(
        Arm(f"arm{i:02}", float(costs[i]), Histogram(tuple(rewards.tolist()), tuple(row)))
        for i, row in enumerate(probabilities.tolist())
    )
    quantile_threshold = float(np.quantile(probabilities @ rewards, rng.uniform(0.4, 0.8)))
    max_arms: MaxArms = MIX if family == "unequal weights" else 1 + seed // 3 % 3
    threshold: Threshold = quantile_threshold
    subsidy = 0.0
    if family == "barely feasible":
        threshold = Environment(arms).find_optimal_action(max_arms, quantile_threshold).mean - 1e-9
    elif family == "share of the best":
        threshold, subsidy = BEST, float(rng.choice([0.05, 0.1, 0.2]))
    elif family == "share of a reference":
        threshold = ReferenceArm(arms[int(costs.argmax())].name)
        subsidy = float(rng.choice([0, 0.05, 0.1]))
    sweeps, horizon = (Sweep(max_arms=(max_arms,)),), (5_000, 50_000)[seed % 2]
    return Experiment(
        arms, sweeps, "", horizon, seed=seed, threshold=threshold, subsidy=subsidy, points=1
    )
