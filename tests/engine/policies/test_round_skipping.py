"""Round skipping is exact: the engine matches the reference policies in every round."""

from dataclasses import replace

import numpy as np
import pytest
from factories import create_random_experiment, run_experiment
from reference_policies import ReferencePolicy
from reward_sequences import get_reward_sequences

from csb_engine.model.builtin_arms import load_builtin_arms
from csb_engine.model.experiment import Sweep
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import RunReplay
from csb_engine.simulation.run_state import RECORD_CHANNELS
from csb_engine.simulation.runner import SettingRunner


def iterate_engine_rounds(plan):
    """Yield each round's arms and record, restarting each time so that no skip is truncated."""
    runner, halt_flag = SettingRunner(plan, *plan.resolved_settings), np.zeros(1, np.int64)
    record = np.zeros((1, 1, len(RECORD_CHANNELS)))
    arm_count = runner.problem.config.arm_count
    actions = [
        tuple(arm for arm in members if arm < arm_count)
        for members in runner.problem.actions.members.tolist()
    ]
    for end_round in range(1, plan.max_horizon + 1):
        run_states = plan.create_initial_states(1)
        runner.simulate_runs(run_states, 0, np.array([end_round]), end_round, record, halt_flag)
        pulled_arms = actions[run_states.selections["action_index"][0]]
        yield pulled_arms, dict(zip(RECORD_CHANNELS, record[0, 0].tolist(), strict=True))


def create_reference_policy(plan):
    return ReferencePolicy(plan.experiment, get_reward_sequences(plan))


@pytest.mark.parametrize(
    ("policy", "max_arms"),
    [(p, m) for p in ("ucb", "hoeffding", "eager") for m in (1, 2, 3, 8)]
    + [("etc", 1), ("pe", 1), ("klucb", 1), ("klucb", 3), ("greedy", 1), ("greedy", 3)],
)
def test_action_and_regret_match_the_reference_in_every_round(policy, max_arms):
    rng = np.random.default_rng([max_arms, *policy.encode()])
    horizons = (3, 400, 2000) if policy in ("etc", "pe") else (3, 60, 400)
    for _ in range(30):
        plan = SimulationPlan(
            create_random_experiment(
                rng, policy, max_arms, horizons, allow_known_threshold=policy != "pe"
            )
        )
        reference, (setting,) = create_reference_policy(plan), plan.resolved_settings
        cost_regret, reward_regret, actual_records, expected_records = 0, 0, [], []
        for (pulled_arms, record), expected in zip(
            iterate_engine_rounds(plan), reference.run_policy(), strict=False
        ):
            assert pulled_arms == expected, plan.experiment
            cost = sum(reference.costs[arm] for arm in pulled_arms) / len(pulled_arms)
            mean = sum(reference.arms[arm].mean for arm in pulled_arms) / len(pulled_arms)
            received = sum(reference.observed_rewards[arm][-1] for arm in pulled_arms) / len(
                pulled_arms
            )
            cost_regret += max(0, cost - setting.reference_cost)
            reward_regret += max(0, setting.threshold - mean)
            actual_records.append([record[name] for name in RECORD_CHANNELS[:5]])
            expected_records.append([cost, mean, received, cost_regret, reward_regret])
        assert np.abs(np.subtract(actual_records, expected_records)).max() < 1e-8, plan.experiment


@pytest.mark.parametrize("policy", ["ucb", "eager"])
def test_mixture_is_the_cheapest_in_every_round(policy):
    rng, mixed_rounds = np.random.default_rng(list(policy.encode())), 0
    for _ in range(60):
        plan = SimulationPlan(create_random_experiment(rng, policy, "mix", (3, 300, 600)))
        reference = create_reference_policy(plan)
        for index, ((pulled_arms,), record) in enumerate(iterate_engine_rounds(plan)):
            if index >= len(reference.arms):
                scores, threshold = reference.compute_scores_and_threshold()
                cost, arms = reference.find_cheapest_mixture(scores, threshold)
                if check_action := reference.select_check_action(
                    arms, threshold if len(arms) == 2 else scores[arms[0]], scores
                ):
                    cost, arms = reference.costs[check_action[0]], check_action
                assert record["cost"] == pytest.approx(cost, rel=1e-9), plan.experiment
                assert pulled_arms in arms, plan.experiment
                mixed_rounds += len(arms) == 2
            reference.pull_arms(pulled_arms)
    assert mixed_rounds > 500


@pytest.mark.parametrize("policy", ["ucb", "eager", "etc", "pe", "klucb", "greedy", "adaptive"])
def test_round_skipping_matches_single_stepping_over_long_horizons(policy):
    rng = np.random.default_rng(list(policy.encode()))
    for index in range(60):
        max_arms = 1 if policy in ("etc", "pe") else (1, 2, 3, 7, "mix")[index % 5]
        experiment = create_random_experiment(
            rng, policy, max_arms, [30_000], allow_known_threshold=policy != "pe"
        )
        skipped = run_experiment(experiment, 1)
        stepped = run_experiment(replace(experiment, points=30_000), 1)
        assert skipped.tallies.tolist() == stepped.tallies.tolist(), experiment
        assert (
            skipped.run_states.policy_states.tolist() == stepped.run_states.policy_states.tolist()
        )


@pytest.mark.parametrize("policy", ["ucb", "thompson"])
def test_replay_reproduces_the_simulated_run(policy):
    rng = np.random.default_rng(0)
    experiment = replace(
        create_random_experiment(rng, "ucb", 1, [150_000]),
        arms=load_builtin_arms("movielens-1m"),
        sweeps=(Sweep((policy,), (3,)),),
        threshold="average",
        subsidy=0.0,
        runs=3,
        points=200,
    )
    results = run_experiment(experiment)
    replay = RunReplay(results.plan, 0, run_index=2)
    replay.advance_to(experiment.horizon)
    frame = replay.get_frame(experiment.horizon)
    assert frame.round == experiment.horizon
    pulls = frame.learner_snapshot.pull_counts + np.isin(
        range(18), frame.learner_snapshot.pulled_arms
    )
    assert pulls.tolist() == results.tallies["pull_count"][0, 2].tolist()
    assert frame.action == results.plan.decode_action(0, results.run_states.selections[0, 2])
