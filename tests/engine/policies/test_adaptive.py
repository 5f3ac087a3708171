"""The default policy's selections, regret, invariances and explanations."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from factories import (
    create_bernoulli_arm,
    create_random_experiment,
    create_small_experiment,
    run_experiment,
)
from reference_adaptive import ReferenceAdaptivePolicy
from reward_sequences import get_reward_sequences

import csb_engine as csb
from csb_engine.analysis.league import instances, scoring
from csb_engine.model.builtin_arms import load_builtin_arms
from csb_engine.reporting.text.round_description import describe_round
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import RunReplay

DEFAULT_SWEEPS = (csb.Sweep(),)


@pytest.mark.parametrize("max_arms", [1, 2, 3, 8, "mix"])
def test_selection_matches_the_reference_in_every_round(max_arms):
    rng, multi_arm_round_count = np.random.default_rng(list(str(max_arms).encode())), 0
    for index in range(60):
        experiment = create_random_experiment(rng, "adaptive", max_arms, (3, 200, 700))
        if index % 15 == 0 and max_arms in (1, "mix"):  # enough arms for longer batches
            many_arms = create_bernoulli_arms(*rng.random((70, 2)).tolist())
            experiment = replace(
                experiment,
                arms=many_arms,
                horizon=400,
                threshold="best" if index % 2 else 0.6,
                subsidy=0.0,
            )
        if max_arms == "mix":  # among tied costs, several pairs are equally good
            arms = tuple(replace(arm, cost=rng.random()) for arm in experiment.arms)
            experiment = replace(experiment, arms=arms)
        plan = SimulationPlan(experiment)
        reference = ReferenceAdaptivePolicy(experiment, get_reward_sequences(plan))
        replay = RunReplay(plan, 0)
        replay.advance_to(plan.max_horizon)
        members = plan.resolved_settings[0].action_space.table.members[
            replay.get_action_indices(replay.frame_rounds)
        ]
        costs = run_experiment(replace(experiment, points=plan.max_horizon), 1).curves[0, 0, 0]
        for row, cost, weights in zip(members, costs, reference.run_policy(), strict=False):
            pulled_arms = reference.pull_arms(
                *(int(arm) for arm in row if arm < len(reference.arms))
            )
            assert (
                {*pulled_arms} <= {*weights} if max_arms == "mix" else pulled_arms == (*weights,)
            ), experiment
            assert abs(cost - sum(reference.costs[a] * w for a, w in weights.items())) < 1e-7, (
                experiment
            )
            multi_arm_round_count += len(weights) > 1
    assert max_arms == 1 or multi_arm_round_count > 300


def test_mixture_batch_pulls_arms_in_proportion_to_their_weights():
    results = run_experiment(
        create_small_experiment(sweeps=(csb.Sweep(max_arms=("mix",)),), horizon=10**6)
    )
    pull_costs = results.tallies["pull_count"][0] @ results.plan.environments[0].costs
    assert pull_costs == pytest.approx(results.run_totals["total_cost"][0], rel=1e-4)


def create_bernoulli_arms(*rows):
    return tuple(create_bernoulli_arm(f"arm {index}", *row) for index, row in enumerate(rows))


HARD_INSTANCES = {
    "high first reward": (load_builtin_arms("movielens-1m"), "best", 0.25),
    "overestimated cheap arm": (
        create_bernoulli_arms((1, 0.86), (3, 0.92), (10, 0.9)),
        "best",
        0.1,
    ),
    "overestimated reference arm": (
        create_bernoulli_arms((1, 0.8), (3, 0.93), (10, 0.8)),
        csb.ReferenceArm("arm 2"),
        0.1,
    ),
    "rare events": (create_bernoulli_arms((1, 0.015), (2, 0.021), (4, 0.03)), 0.02, 0),
    "exact tie": (create_bernoulli_arms((0.25, 0.6), (0.5, 0.7), (0.75, 0.8)), 0.7, 0),
    "nearly perfect arms": (create_bernoulli_arms((1, 0.97), (2, 0.995), (9, 0.999)), 0.99, 0),
    "constant rewards": (create_bernoulli_arms((1, 0), (2, 1), (3, 1)), 1.0, 0),
    "free arms": (create_bernoulli_arms((0, 0.5), (0, 0.72), (1, 0.9)), 0.7, 0),
}


@pytest.mark.parametrize("instance_name", HARD_INSTANCES)
def test_score_is_bounded_on_hard_instances(instance_name):
    arms, threshold, subsidy = HARD_INSTANCES[instance_name]
    experiment = csb.Experiment(arms, threshold=threshold, subsidy=subsidy, runs=1000, points=1)
    score = scoring.compute_league_scores(run_experiment(experiment)).mean()
    assert score <= 1.5
    if subsidy:
        long_horizon_score = scoring.compute_league_scores(
            run_experiment(replace(experiment, horizon=5_000_000, runs=300))
        ).mean()
        assert (
            long_horizon_score <= score
        )  # the score is over √horizon, so regret grew at most tenfold


def test_score_is_lower_than_ucbs_in_the_papers_settings():
    sweeps = (csb.Sweep(("adaptive", "ucb"), (1, 2, 3)),)
    results = run_experiment(
        replace(csb.load("paper-arms"), sweeps=sweeps, points=1, optimal_cost="own")
    )
    scores = [scoring.compute_league_scores(results, setting).mean() for setting in range(6)]
    assert (np.array(scores[:3]) < scores[3:]).all()


def test_underestimated_optimum_is_eventually_recovered():
    experiment = csb.Experiment(
        create_bernoulli_arms((1, 0.7), (2, 0.9)), threshold=0.7, runs=2000, points=1
    )
    early, late = (run_experiment(replace(experiment, horizon=n)) for n in (10**4, 10**10))
    assert (early.tallies["pull_count"][0, :, 0] < 5000).sum() > 0
    assert (late.tallies["pull_count"][0, :, 0] > 5 * 10**9).all()


@pytest.mark.parametrize("max_arms", [3, "mix"])
@pytest.mark.parametrize("threshold", [0.6, "best"])
def test_selections_do_not_depend_on_points_or_horizon(max_arms, threshold):
    sweeps = (csb.Sweep(max_arms=(max_arms,)),)
    experiment = create_small_experiment(
        sweeps=sweeps, threshold=threshold, horizon=3 * 10**6, points=1
    )
    sparse, dense = run_experiment(experiment), run_experiment(replace(experiment, points=700))
    assert sparse.tallies.tolist() == dense.tallies.tolist()
    longer = run_experiment(replace(experiment, horizon=6 * 10**6, points=2))
    assert longer.curves[0, 3:, 0, 0] == pytest.approx(sparse.curves[0, 3:, 0, -1])


def rescale_rewards(arm, scale, offset):
    rewards = tuple(scale * reward + offset for reward in arm.histogram.rewards)
    return replace(arm, histogram=csb.Histogram(rewards, arm.histogram.weights))


@pytest.mark.parametrize("policy", ["adaptive", "eager"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1000), (0.37, -50)])
def test_selections_are_invariant_to_reward_scale_and_offset(policy, scale, offset):
    for seed, threshold in enumerate(["average", "best", csb.ReferenceArm("arm00")] * 5):
        original = instances.generate_instance(
            "unequal weights" if seed > 11 else "correlated costs", seed // 3 + seed
        )
        # A subsidised threshold is not invariant to an offset, for any policy.
        subsidy = 0.0 if offset or threshold == "average" else 0.1
        sweeps = (replace(original.sweeps[0], policy=(policy,)),)
        original = replace(
            original, sweeps=sweeps, threshold=threshold, subsidy=subsidy, runs=3, horizon=3000
        )
        rescaled = replace(
            original, arms=tuple(rescale_rewards(a, scale, offset) for a in original.arms)
        )
        assert (
            run_experiment(rescaled, 1).tallies["pull_count"]
            == run_experiment(original, 1).tallies["pull_count"]
        ).all()


@pytest.mark.parametrize("policy", ["adaptive", "eager"])
def test_arms_with_one_constant_reward(policy):
    arms = tuple(csb.Arm(f"arm {cost}", cost, csb.Histogram((2.0,), (1.0,))) for cost in (1.0, 2.0))
    sweeps = (csb.Sweep((policy,), (2, "mix")),)
    results = run_experiment(create_small_experiment(arms=arms, sweeps=sweeps, threshold=2.0), 1)
    assert (results.run_totals["cost_regret"] == 1).all()


@pytest.mark.parametrize(
    ("max_arms", "threshold", "phrases"),
    [
        (1, 0.6, ["tried once", "over Fair", "action estimated to reach 0.6"]),
        (2, "best", ["still worth exploring", "how high the threshold is"]),
        ("mix", 0.6, ["may yet allow a cheaper mix", "cheapest weights estimated to reach 0.6"]),
    ],
)
def test_explanations_cover_each_selection_reason(max_arms, threshold, phrases):
    sweeps, subsidy = (csb.Sweep(max_arms=(max_arms,)),), 0.2 if threshold == "best" else 0
    replay = RunReplay(
        SimulationPlan(
            create_small_experiment(sweeps=sweeps, threshold=threshold, subsidy=subsidy)
        ),
        0,
    )
    replay.advance_to(600)
    texts = " ".join(describe_round(replay.get_frame(index)) for index in range(1, 600))
    assert [phrase for phrase in phrases if phrase not in texts] == []
    assert "–" not in texts


def test_explained_standard_error_does_not_overflow():
    replay = RunReplay(
        SimulationPlan(create_small_experiment(sweeps=DEFAULT_SWEEPS, horizon=10**10, points=10)), 0
    )
    replay.advance_to(10**10)
    frame = replay.get_frame(10**10)
    standard_error = math.sqrt(0.65 * 0.35 / frame.learner_snapshot.pull_counts.max())
    assert re.search(rf" 0\.65 .* {standard_error:.1e}", describe_round(frame))
