"""Decisions run against known means, and a brute-force check of their verdicts."""

import random
from collections import Counter
from contextlib import contextmanager
from itertools import combinations
from statistics import NormalDist, fmean

import numpy as np
import pytest

from csb_engine import Decision, InputError
from csb_engine.model.objective import ReferenceArm


@contextmanager
def raises_input_error(field, value=""):
    """Expect an ``InputError`` for ``field``, whose message includes ``value``."""
    with pytest.raises(InputError) as error:
        yield
    assert error.value.field == field
    assert value in str(error.value)


def get_true_margin(criteria, threshold, mean):
    """Return the documented margin for the true ``threshold`` and the ``mean`` that sets it."""
    if criteria.margin is not None:
        return criteria.margin
    low, high = criteria.reward_range
    margin = min(0.02 * (high - low), (threshold - low) / 10, (high - threshold) / 10)
    if mean is None:
        return margin
    if criteria.subsidy:
        margin = min(margin, max(criteria.subsidy * abs(mean) / 2, margin / 10))
    return max(margin, 1e-4 * (high - low))


def is_verdict_correct(criteria, costs, means, status, action):
    """Return whether the verdict holds for ``means``, by its definition."""
    threshold_rule, mean = criteria.threshold, None
    if isinstance(threshold_rule, float):
        threshold = threshold_rule
    else:
        mean = (
            means[threshold_rule.name]
            if isinstance(threshold_rule, ReferenceArm)
            else max(means.values())
        )
        threshold = mean - criteria.subsidy * abs(mean)
    margin = get_true_margin(criteria, threshold, mean)
    feasible_bound, clearly_feasible_bound = threshold, threshold + margin
    if threshold_rule == "best":
        feasible_bound, clearly_feasible_bound = threshold - margin, threshold
    if status != "found":
        return status == "open" or (
            isinstance(threshold_rule, float) and max(means.values()) < clearly_feasible_bound
        )
    action_cost = fmean(costs[name] for name in action)
    return fmean(means[name] for name in action) >= feasible_bound - 1e-12 and not any(
        fmean(costs[name] for name in other_action) < action_cost * (1 - 1e-9)
        and fmean(means[name] for name in other_action) >= clearly_feasible_bound - 1e-12
        for size in range(1, criteria.max_arms + 1)
        for other_action in combinations(costs, size)
    )


def draw_bernoulli(mean, rng):
    return float(rng.random() < mean)


def draw_beta(mean, rng):
    """Return a continuous reward in [0, 1]."""
    return rng.betavariate(2 * mean, 2 * (1 - mean))


def draw_rating(mean, rng):
    """Return an integer reward from −2 to 2."""
    return sum(rng.random() < (mean + 2) / 4 for _ in range(4)) - 2.0


def run_until_verdict(
    means, seed, draw_reward=draw_bernoulli, costs=None, max_trials=10**7, **criteria
):
    """Check the verdict after every trial until there is one. Costs default to 1, 2, …"""
    rng = random.Random(seed)
    costs = costs or {name: index + 1.0 for index, name in enumerate(means)}
    decision = Decision.create(None, costs, **criteria)
    for _ in range(max_trials):
        if (verdict := decision.verdict).status != "open":
            is_correct = is_verdict_correct(
                decision.criteria, costs, means, verdict.status, verdict.action
            )
            return decision, is_correct
        name = decision.ask()
        decision.tell(name, draw_reward(means[name], rng))
    raise AssertionError(f"No verdict after {max_trials:,} trials.")


def run_in_batches(means, seed, costs=None, max_trials=10**8, **criteria):
    """Like ``run_until_verdict`` with binary rewards, but each batch adds 5% to the trials."""
    rng = np.random.default_rng(seed)
    costs = costs or {name: index + 1.0 for index, name in enumerate(means)}
    decision = Decision.create(None, costs, **criteria)
    low, high = decision.criteria.reward_range
    while (verdict := decision.verdict).status == "open":
        assert decision.trials < max_trials
        # A sample of the next trials gives the proportions of a larger batch.
        batch_size = 1 + decision.trials // 20
        repeat_count = 1 + batch_size // 50
        outcomes = []
        for name, count in Counter(decision.upcoming(batch_size // repeat_count).names).items():
            trial_count = count * repeat_count
            high_count = int(rng.binomial(trial_count, (means[name] - low) / (high - low)))
            outcomes += [(name, high, high_count), (name, low, trial_count - high_count)]
        decision.record(outcomes)
    sign, maximising_criteria = decision.criteria.reward_sign, decision.criteria.to_maximisation()
    maximising_means = {name: sign * mean for name, mean in means.items()}
    return decision, is_verdict_correct(
        maximising_criteria, costs, maximising_means, verdict.status, verdict.action
    )


def create_default_margin_cases():
    """Return (name, means, criteria) with means just outside the default margin's claim."""
    shortfall_factor = 0.999
    reference_criteria = {"threshold": ReferenceArm("c"), "subsidy": 0.1}
    cases = [
        ("A threshold of 1%", (0.01 * shortfall_factor, 0.011, 0.02), {"threshold": 0.01}),
        ("A reference arm at 5%", (0.045 * shortfall_factor, 0.0475, 0.05), reference_criteria),
        ("No subsidy", (0.9 * shortfall_factor, 0.91, 0.9), reference_criteria | {"subsidy": 0}),
        (
            "The best arm at 5%",
            (0.0425 * shortfall_factor, 0.045, 0.05),
            reference_criteria | {"threshold": "best"},
        ),
        ("A pair at θ + ε", (0.045, 0.05, 0.05), reference_criteria | {"max_arms": 2}),
    ]
    return [
        (name, dict(zip("abc", means, strict=True)), criteria) for name, means, criteria in cases
    ]


def create_boundary_cases(margin):
    """Return (name, means, draw_reward, criteria) for which a false verdict is most likely."""
    epsilon = 1e-4

    def name_means(*means):
        return {f"arm {index}": mean for index, mean in enumerate(means)}

    infeasible_means, known_criteria = [0.75 - epsilon] * 5, {"threshold": 0.75}
    reference_criteria = {"threshold": ReferenceArm("arm 3"), "subsidy": 0.1}
    best_arm_criteria = {"threshold": "best", "subsidy": 0.1}
    cases = [
        (
            "Five arms just under θ, one at θ + ε",
            name_means(*infeasible_means, 0.75 + margin),
            draw_bernoulli,
            known_criteria,
        ),
        (
            "Pairs just under θ",
            name_means(*infeasible_means[:3], 0.75 + margin),
            draw_bernoulli,
            known_criteria | {"max_arms": 2},
        ),
        (
            "A pair at θ + ε, of arms far apart",
            name_means(0.5, 0.6 + 2 * margin, 0.99),
            draw_bernoulli,
            {"threshold": 0.55, "max_arms": 2},
        ),
        (
            "Just under a reference arm's share",
            name_means(0.72 - epsilon, 0.72 - epsilon, 0.72 + margin, 0.8),
            draw_bernoulli,
            reference_criteria,
        ),
        (
            "Just under the best arm's share",
            name_means(0.81 - margin - epsilon, 0.81 - margin - epsilon, 0.81, 0.9),
            draw_bernoulli,
            best_arm_criteria,
        ),
        (
            "Continuous rewards just under θ",
            name_means(*infeasible_means, 0.75 + margin),
            draw_beta,
            known_criteria,
        ),
        (
            "Ratings from −2 to 2, under a negative reference",
            name_means(-1.1 - epsilon, -1.1 - epsilon, -1.1 + 4 * margin, -1.0),
            draw_rating,
            reference_criteria | {"reward_range": (-2, 2), "margin": 4 * margin},
        ),
    ]
    return [
        (name, means, draw_reward, {"margin": margin} | criteria)
        for name, means, draw_reward, criteria in cases
    ]


def create_random_instance(seed):
    """Return 4 to 12 means from 0.55 to 0.95, costs from 1 to 100, and a threshold."""
    rng = random.Random(f"instance {seed}")
    names = [f"arm {index}" for index in range(rng.randint(4, 12))]
    means = {name: rng.uniform(0.55, 0.95) for name in names}
    costs = {name: 10 ** rng.uniform(0, 2) for name in names}
    return means, costs, rng.uniform(0.7, 0.9)


def compute_uniform_sample_size(arm_count, threshold, margin=0.02, alpha=0.05):
    """Return the size of a fixed-sample test with equal allocation and the same error rate."""
    normal_quantile = NormalDist().inv_cdf
    z_sum = normal_quantile(1 - alpha / (2 * arm_count)) + normal_quantile(1 - alpha / 2)
    return arm_count * z_sum**2 * threshold * (1 - threshold) / margin**2
