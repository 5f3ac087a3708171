"""Edge cases of thresholds, tolerances, published policies and the runner."""

from dataclasses import replace

import pytest
from factories import create_bernoulli_arm, run_experiment

import csb_engine as csb
from csb_engine.simulation import runner
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.results import SimulationResults


def create_two_point_arm(name, cost, low, high, high_probability=0.5):
    return csb.Arm(name, cost, csb.Histogram((low, high), (1 - high_probability, high_probability)))


def test_pe_applies_the_subsidy_to_the_reference_mean_only():
    arms, sweeps = (
        (create_bernoulli_arm("free", 0, 1), create_bernoulli_arm("paid", 1, 1)),
        (csb.Sweep(("pe",)),),
    )
    experiment = csb.Experiment(arms, sweeps, horizon=10_000, runs=1, subsidy=0.4)
    results = run_experiment(replace(experiment, threshold=csb.ReferenceArm("paid")))
    assert results.tallies["pull_count"][0, 0, 1] == 207


@pytest.mark.parametrize(
    ("subsidy", "expected_regret", "standard_error"),
    [(0.05, 28_077, 229), (0.1, 6_415, 80), (0.2, 1_455, 21)],
)
def test_pe_matches_the_published_cost_regret(subsidy, expected_regret, standard_error):
    rule = {"threshold": csb.ReferenceArm("Adventure"), "subsidy": subsidy}
    study = csb.run("iclr-movielens", sweeps=(csb.Sweep(("pe",)),), runs=200, points=1, **rule)
    costs = study.runs["cost_regret"]
    assert costs.mean() == pytest.approx(expected_regret, abs=3 * (standard_error + costs.sem()))


@pytest.mark.parametrize("policy", ["adaptive", "eager", "hoeffding", "pe"])
def test_a_subsidy_lowers_a_negative_threshold(policy):
    arms = create_two_point_arm("a", 1, -2.5, -1.5), create_two_point_arm("b", 2, -1.5, -0.5)
    rule = {"threshold": csb.ReferenceArm("a"), "subsidy": 0.1}
    study = csb.run(csb.Experiment(arms, (csb.Sweep((policy,)),), horizon=2000, runs=5, **rule))
    assert study.summary["threshold"][0] == pytest.approx(-2.2)
    assert {*study.runs["final_action"], study.summary["optimal_action"][0]} == {"a"}


def test_large_rewards_with_a_small_range_are_distinguished():
    arms = (
        create_two_point_arm("a", 1, 1e12, 1e12 + 1, 0.2),
        create_two_point_arm("b", 2, 1e12, 1e12 + 1, 0.8),
    )
    study = csb.run(csb.Experiment(arms, horizon=2000, runs=5))
    assert {*study.runs["final_action"], study.summary["optimal_action"][0]} == {"b"}
    assert (study.runs["reward_regret"] > 0).all()
    with pytest.raises(csb.InputError, match=r"1e\+15") as error:
        csb.run(csb.Experiment((create_two_point_arm("a", 1, 1e15, 1e15 + 1),)))
    assert error.value.field == "arms"


def test_slices_do_not_shrink_to_single_rounds_when_each_is_slow():
    experiment = csb.Experiment(
        (create_bernoulli_arm("a", 1, 0.4), create_bernoulli_arm("b", 2, 0.8)), horizon=300, runs=20
    )
    with runner.Simulation(SimulationResults.from_plan(SimulationPlan(experiment))) as simulation:
        slice_count = 0
        while not simulation.results.is_complete:
            simulation.advance(target_seconds=1e-9)
            slice_count += 1
    assert slice_count < 100


def test_thread_start_failure_raises_input_error(monkeypatch):
    def raise_thread_error(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", raise_thread_error)
    with pytest.raises(csb.InputError, match="1,000") as error:
        csb.run("paper-arms", threads=1000)
    assert error.value.field == "threads"
