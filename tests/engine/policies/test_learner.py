"""Given the same rewards, the plain Python learner selects the simulation's actions."""

from dataclasses import replace

import numpy as np
import pytest
from factories import create_random_experiment, create_small_experiment
from reward_sequences import get_reward_sequences

import csb_engine as csb
from csb_engine.policies.learner import Learner
from csb_engine.policies.policy import Policy, PolicyParameter
from csb_engine.policies.registry import POLICIES
from csb_engine.reporting.text.selection_explanation import explain_selection
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import RunReplay
from csb_engine.utils.jit import jit_inline

CASES = [
    (name, max_arms)
    for name, policy in POLICIES.items()
    for max_arms in ((1,) if policy.get_unsupported_reason("max_arms") else (1, 3, "mix"))
]


@pytest.mark.parametrize(("name", "max_arms"), CASES)
def test_learner_selects_the_same_actions_as_the_simulation(name, max_arms):
    rng, policy = np.random.default_rng(list(f"{name} {max_arms}".encode())), POLICIES[name]
    for _ in range(6):
        allow_known_threshold = not policy.get_unsupported_reason("threshold")
        plan = SimulationPlan(
            create_random_experiment(rng, name, max_arms, [250], allow_known_threshold)
        )
        (resolved_setting,) = plan.resolved_settings
        names = plan.arm_names
        replay = RunReplay(plan, 0)
        setting = resolved_setting.setting
        reward_iterators = dict(zip(names, map(iter, get_reward_sequences(plan)), strict=True))
        learner = Learner(
            policy,
            {arm.name: arm.cost for arm in plan.experiment.arms},
            resolved_setting.policy_objective,
            setting.parameters,
            setting.horizon,
            plan.experiment.seed,
        )
        replay.advance_to(plan.max_horizon)
        expected = replay.get_action_indices(replay.frame_rounds)
        for members in plan.resolved_settings[0].action_space.table.members[expected]:
            arms = learner.select_action().arm_names
            assert arms == tuple(names[arm] for arm in members if arm < len(names)), plan.experiment
            learner.update({arm: next(reward_iterators[arm]) for arm in arms})
        assert explain_selection(learner.get_snapshot()).endswith(".")


@jit_inline
def compute_lifted_score(statistics, config):
    (lift,) = config.parameters
    return statistics.mean + lift / statistics.pull_count


def test_declared_policy_parameter_can_be_swept_saved_and_validated(monkeypatch, tmp_path):
    lift = PolicyParameter("lift", "Lift", default=3.0, exclusive_minimum=0)
    monkeypatch.setitem(
        POLICIES, "lifted", Policy("lifted", "Lifted", "", compute_lifted_score, (lift,))
    )
    (tmp_path / "study.toml").write_text(
        'arms = "movielens-1m"\nhorizon = 500\nruns = 3\n'
        '[[settings]]\npolicy = ["lifted", "ucb"]\nlift = [3, 50]'
    )
    study = csb.run(tmp_path / "study.toml")
    assert study.summary["setting"].tolist() == ["Lifted, lift = 3", "Lifted, lift = 50", "UCB"]
    assert study.summary["lift"].tolist()[:2] == [3, 50]
    assert study.summary["reward_regret_mean"].nunique() == 3
    assert study.figure("cost_regret_by_lift").axes[0].get_xlabel() == "Lift"
    study.save(tmp_path / "study.csb")
    assert csb.load(tmp_path / "study.csb").sweeps == (csb.Sweep(("lifted", "ucb"), lift=(3, 50)),)
    for policy, value in (("lifted", -1), ("ucb", 1)):  # out of range, and not a parameter of UCB
        with pytest.raises(csb.InputError, match="lift") as caught:
            csb.run(create_small_experiment(sweeps=(csb.Sweep((policy,), lift=(value,)),)))
        assert caught.value.field == "settings.0.lift"


def test_each_setting_of_a_horizon_sweep_matches_a_separate_run(tmp_path):
    swept = create_small_experiment(
        sweeps=(csb.Sweep(("ucb",), horizon=(300, 7, 2000)),), points=60
    )
    study = csb.run(swept)
    study.save(tmp_path / "swept.csb")
    assert csb.run(tmp_path / "swept.csb").curves.equals(study.curves)
    for label, row in zip(study.summary["setting"], study.summary.itertuples(), strict=True):
        separate_summary = csb.run(
            replace(swept, sweeps=(csb.Sweep(("ucb",)),), horizon=row.horizon)
        ).summary
        assert label == f"UCB, {row.horizon:,} rounds"
        assert row.reward_regret_mean == pytest.approx(separate_summary["reward_regret_mean"][0])
        assert study.curves.query("setting == @label")["round"].max() == row.rounds == row.horizon
