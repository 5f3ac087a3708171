"""The bounds have their coverage, the verdict follows from them, and decisions terminate."""

import math
import random
from bisect import bisect_left

import numpy as np
import pytest
from decision_helpers import (
    compute_uniform_sample_size,
    create_boundary_cases,
    create_default_margin_cases,
    create_random_instance,
    is_verdict_correct,
    run_in_batches,
    run_until_verdict,
)

from csb_engine import Decision
from csb_engine.decisions import confidence_sequence
from csb_engine.decisions.confidence_sequence import (
    ErrorLevels,
    compute_betting_lower_bound,
    compute_confidence_interval,
)
from csb_engine.decisions.criteria import DecisionCriteria
from csb_engine.decisions.entries import Outcome
from csb_engine.decisions.feasibility import FeasibilityTest
from csb_engine.model.objective import ReferenceArm


@pytest.mark.parametrize("mean", [0.02, 0.5, 0.85, 0.99])
def test_exact_probability_of_ever_crossing_the_mean_is_at_most_alpha(mean):
    log_inverse_alpha, probabilities, error_probability = math.log(1 / 0.05), np.ones(1), 0.0
    for trials in range(1, 1500):
        probabilities = np.convolve(probabilities, [1 - mean, mean])
        crossing = bisect_left(
            range(trials + 1),
            mean,
            key=lambda successes, n=trials: compute_betting_lower_bound(
                n, successes, successes, log_inverse_alpha
            ),
        )
        error_probability += probabilities[crossing:].sum()
        probabilities[crossing:] = 0
    assert 0.001 < error_probability <= 0.05


def test_prior_weights_of_the_bets_sum_to_at_most_one():
    assert sum(math.exp(-penalty) for *_, penalty in confidence_sequence._BETS) <= 1


def test_actual_wealth_is_at_least_the_wealth_assumed_from_the_sums():
    rng = np.random.default_rng(0)
    for _ in range(300):
        rewards = rng.beta(*rng.uniform(0.1, 5, 2), rng.integers(1, 400))
        rewards = rewards.round(rng.integers(0, 4))
        bound = compute_betting_lower_bound(len(rewards), rewards.sum(), (rewards**2).sum(), 3.0)
        if bound > 0:
            max_log_wealth = max(
                np.log(1 - bet_fraction + bet_fraction * rewards / bound).sum() - penalty
                for bet_fraction, _, penalty in confidence_sequence._BETS
            )
            assert max_log_wealth >= 3.0 - 1e-6
        assert bound <= rewards.mean()


def test_interval_width_scales_with_the_trial_count_and_the_variance():
    levels = ErrorLevels.from_confidence(0.95, 5, 1)
    for trials in (10**3, 10**6, 10**9):
        low, high = compute_confidence_interval(trials, trials / 2, trials / 2, levels)
        assert 4 < (high - low) * math.sqrt(trials) / 0.5 < 11
    low_variance_interval = compute_confidence_interval(1000, 500, 1000 * (0.25 + 0.05**2), levels)
    assert low_variance_interval[1] - low_variance_interval[0] < 0.02
    assert compute_confidence_interval(0, 0, 0, levels) == (0, 1)
    assert compute_confidence_interval(6, 0, 0, levels)[0] == 0


def create_random_criteria(rng, names):
    low = rng.choice([0.0, -1.0, -0.4])
    rule = rng.choice([low + rng.uniform(0.2, 0.7), "best", ReferenceArm(names[0])])
    subsidy = 0 if isinstance(rule, float) else rng.choice([0, 0.1, 0.7])
    margin = rng.choice([0.1, None])
    return DecisionCriteria(
        rule, subsidy, (low, low + 1), margin=margin, max_arms=rng.randint(1, 3)
    )


def test_verdict_holds_for_all_means_within_the_bounds():
    rng, observed_cases = random.Random(1), set()
    for _ in range(1200):
        costs = {name: rng.randint(0, 5) for name in "abcde"[: rng.randint(1, 5)]}
        criteria = create_random_criteria(rng, list(costs))
        lower_bounds = [rng.uniform(0, 0.8) for _ in costs]
        upper_bounds = [low + rng.uniform(0, 0.2) for low in lower_bounds]
        feasibility_test = FeasibilityTest(criteria, costs)
        margins = feasibility_test.compute_margins(lower_bounds, upper_bounds)
        observed_cases.add((type(criteria.threshold), margins.status))
        action = feasibility_test.actions.get_arm_names(margins.cheapest_feasible or 0)
        for _ in range(6):
            means = {
                name: criteria.denormalise_reward(rng.choice([low, high, rng.uniform(low, high)]))
                for name, low, high in zip(costs, lower_bounds, upper_bounds, strict=True)
            }
            assert is_verdict_correct(criteria, costs, means, margins.status, action)
    assert len(observed_cases) == 7  # a learned threshold never gives "none"


def test_incremental_verdict_equals_the_batch_verdict():
    rng, change_count = random.Random(2), 0
    for _ in range(20):
        costs = {name: rng.randint(1, 3) for name in "abc"}
        criteria = create_random_criteria(rng, list(costs))
        decision, outcomes = Decision.create(None, costs, **vars(criteria)), []
        for trial in range(400):
            if trial % 200 == 0:
                means = {name: rng.random() for name in costs}
            name, before = rng.choice("abc"), decision.verdict
            outcomes.append(Outcome(name, criteria.denormalise_reward(rng.random() < means[name])))
            decision.tell(*outcomes[-1][:2])
            assert (
                decision.verdict.status == decision._engine.stopping_rule.compute_margins().status
            )
            change_count += decision.verdict != before
        for order in (sorted(outcomes), rng.sample(outcomes, len(outcomes))):
            batch_verdict = Decision.create(None, costs, **vars(criteria), outcomes=order).verdict
            assert (batch_verdict.status, batch_verdict.action) == (
                decision.verdict.status,
                decision.verdict.action,
            )
    assert change_count > 20


@pytest.mark.parametrize(("_name", "means", "draw", "criteria"), create_boundary_cases(0.15))
def test_false_verdict_rate_is_at_most_alpha_in_boundary_cases(_name, means, draw, criteria):
    runs = 20
    assert (
        sum(not run_until_verdict(means, seed, draw, **criteria)[1] for seed in range(runs))
        <= 0.05 * runs
    )


@pytest.mark.parametrize(("_name", "means", "criteria"), create_default_margin_cases())
def test_false_verdicts_are_rare_under_the_default_margin(_name, means, criteria):
    assert sum(not run_in_batches(means, seed, **criteria)[1] for seed in range(3)) <= 1


@pytest.mark.parametrize("mean", [0.5, 0.55, 0.6])
@pytest.mark.parametrize(
    "criteria",
    [
        {"threshold": 0.5},
        {"threshold": 0.5, "max_arms": 2},
        {"threshold": "best"},
        {"threshold": "best", "max_arms": 2},
        {"threshold": ReferenceArm("c")},
        {"threshold": 0.5, "costs": dict.fromkeys("abc", 0)},
    ],
)
def test_exact_ties_terminate(mean, criteria):
    for draw in (lambda mean, rng: rng.random() < mean, lambda mean, _: mean):
        assert run_until_verdict(
            dict.fromkeys("abc", mean), 0, draw, max_trials=50_000, margin=0.1, **criteria
        )[1]


def test_trial_count_is_a_tenth_of_equal_allocation_and_within_the_estimate():
    trial_count = uniform_count = covered_count = 0
    for seed in range(25):
        means, costs, threshold = create_random_instance(seed)
        decision, _ = run_until_verdict(means, seed, costs=costs, threshold=threshold, margin=0.02)
        min_trials, max_trials = Decision.create(
            None, costs, threshold, margin=0.02
        ).remaining.trials_range
        covered_count += min_trials <= decision.trials <= max_trials
        trial_count, uniform_count = (
            trial_count + decision.trials,
            uniform_count + compute_uniform_sample_size(len(costs), threshold),
        )
        assert decision.remaining.trials == 0
    assert trial_count <= uniform_count / 10
    assert covered_count >= 15
