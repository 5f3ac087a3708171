"""Each setting is simulated, scored and replayed on its own environment."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from factories import BERNOULLI_ARMS, create_small_experiment, run_experiment

import csb_engine as csb
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import RunReplay
from csb_engine.simulation.size_limits import estimate_memory

# The names of BERNOULLI_ARMS, with other means, another cost order and another reward range.
RATING_ARMS = (
    csb.Arm("Cheap", 9.0, csb.Histogram((1, 3, 5), (1, 1, 6))),
    csb.Arm("Fair", 2.0, csb.Histogram((1, 2, 5), (4, 3, 1))),
    csb.Arm("Good", 5.0, csb.Histogram((2, 4), (1, 2))),
)
ARM_TABLES = (BERNOULLI_ARMS, RATING_ARMS)


@dataclass(frozen=True)
class TwoTableExperiment(csb.Experiment):
    def get_sweep_arms(self, sweep_index):
        return ARM_TABLES[sweep_index]


@pytest.mark.parametrize(
    ("max_arms", "changes"),
    [(2, {"threshold": "average"}), ("mix", {"threshold": "best", "subsidy": 0.2})],
)
def test_each_setting_matches_the_same_setting_run_alone(max_arms, changes):
    sweep, parameters = csb.Sweep(("ucb",), (max_arms,)), {"horizon": 500, "runs": 6} | changes
    combined = run_experiment(TwoTableExperiment(BERNOULLI_ARMS, (sweep, sweep), **parameters))
    assert combined.curves[0].tobytes() != combined.curves[1].tobytes()
    for index, arms in enumerate(ARM_TABLES):
        alone = run_experiment(csb.Experiment(arms, (sweep,), **parameters))
        for actual, expected in zip(
            (combined.curves, combined.skewness, *combined.run_states),
            (alone.curves, alone.skewness, *alone.run_states),
            strict=True,
        ):
            assert actual[index].tobytes() == expected[0].tobytes()
        assert (combined.compute_average_rewards(index) == alone.compute_average_rewards(0)).all()
        label = combined.plan.resolved_settings[index].label
        for table_name in ("summary", "runs", "curves", "pulls"):
            actual, expected = (getattr(csb.Study(r), table_name) for r in (combined, alone))
            actual = actual[actual["setting"] == label].reset_index(drop=True)
            assert actual.drop(columns="setting").equals(expected.drop(columns="setting"))
        replays = RunReplay(combined.plan, index), RunReplay(alone.plan, 0)
        for replay in replays:
            replay.advance_to(500)
        actual, expected = (replay.get_frame(400) for replay in replays)
        assert (actual.action, actual.reward) == (expected.action, expected.reward)
        assert np.array_equal(
            actual.learner_snapshot.estimates, expected.learner_snapshot.estimates
        )


def test_reference_cost_is_not_shared_between_environments():
    experiment = TwoTableExperiment(BERNOULLI_ARMS, (csb.Sweep(),) * 2, threshold=0.6)
    resolved_settings = SimulationPlan(experiment).resolved_settings
    assert [resolved_setting.reference_cost for resolved_setting in resolved_settings] == [0.4, 2]


def test_settings_with_the_same_arms_share_one_environment():
    sweeps = (csb.Sweep(max_arms=(2,)), csb.Sweep(("ucb",), (2,)))
    plan = SimulationPlan(create_small_experiment(sweeps=sweeps))
    first, second = plan.resolved_settings
    assert plan.environments == (first.environment,) == (second.environment,)
    assert first.optimal_action is second.optimal_action
    assert plan.build_problem(first).actions is plan.build_problem(second).actions


def test_memory_estimate_counts_every_per_point_array():
    experiment = replace(create_small_experiment(), horizon=50)
    results = run_experiment(experiment)
    settings = [resolved_setting.setting for resolved_setting in results.plan.resolved_settings]
    expected = results.curves.nbytes + results.skewness.nbytes
    assert estimate_memory(experiment, settings)["points"] == expected
