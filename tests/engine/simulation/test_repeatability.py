"""The same experiment gives the same bytes, however its simulation is scheduled."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from factories import create_small_experiment, read_directory, run_experiment, run_partially

import csb_engine as csb
from csb_engine.model.experiment import Sweep
from csb_engine.model.objective import ReferenceArm
from csb_engine.persistence.session import Session, save_session
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import COST_REGRET
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.run_statistics import compute_run_statistics
from csb_engine.simulation.runner import Simulation

# The horizon exceeds MAX_STEPWISE_ROUNDS, after which the rewards of skipped rounds are summed.
EXPERIMENT = replace(
    csb.load("movielens-25m"),
    sweeps=(
        Sweep(("ucb", "adaptive", "eager"), (1, 3, "mix")),
        Sweep(("ucb",), (2,), threshold=("best", ReferenceArm("Drama")), subsidy=(0.05,)),
        Sweep(("thompson", "etc", "pe"), threshold=("best",), subsidy=(0.05,)),
    ),
    horizon=300_000,
    runs=3,
    points=60,
)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("expected")
    csb.run(EXPERIMENT, threads=1).export(output_directory)
    return read_directory(output_directory)


def test_output_is_independent_of_threads_and_arm_order(expected, tmp_path):
    csb.run(EXPERIMENT, threads=5, arms=EXPERIMENT.arms[::-1]).export(tmp_path)
    assert read_directory(tmp_path) == expected


def test_output_is_independent_of_halts_and_slice_lengths(expected, tmp_path):
    rng, halt_count = np.random.default_rng(0), 0
    with Simulation(SimulationResults.from_plan(SimulationPlan(EXPERIMENT))) as simulation:
        while not simulation.results.is_complete:
            previous_results = simulation.results
            halt_timer = threading.Timer(rng.uniform(0, 0.004), simulation.halt)
            halt_timer.start()
            halt_count += (
                simulation.advance(previous_results.completed_rounds + int(rng.integers(1, 20_000)))
                is previous_results
            )
            halt_timer.join()
            simulation.resume()
    csb.Study(simulation.results).export(tmp_path)
    assert halt_count > 5
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize("save_round", [5, 170_000])
def test_output_is_independent_of_a_mid_run_save(expected, tmp_path, save_round):
    save_session(Session(EXPERIMENT, run_partially(EXPERIMENT, save_round)), tmp_path / "half.csb")
    csb.run(tmp_path / "half.csb").export(tmp_path / "out")
    assert read_directory(tmp_path / "out") == expected


def test_exported_experiment_reproduces_the_output(expected, tmp_path):
    for name, content in expected.items():
        (tmp_path / name).write_bytes(content)
    csb.run(tmp_path / "experiment.toml").export(tmp_path / "again")
    assert read_directory(tmp_path / "again") == expected


def test_a_run_does_not_change_when_more_are_added():
    three_runs, five_runs = run_experiment(EXPERIMENT), run_experiment(replace(EXPERIMENT, runs=5))
    assert three_runs.run_totals.tolist() == five_runs.run_totals[:, :3].tolist()
    assert (
        three_runs.run_totals.tolist()
        != run_experiment(replace(EXPERIMENT, seed=1)).run_totals.tolist()
    )


def test_curves_end_on_the_statistics_of_the_runs():
    results = run_experiment(create_small_experiment(runs=37))
    final_regrets = results.run_totals[0]["cost_regret"]
    actual = [results.get_curve(0, COST_REGRET, name)[-1] for name in ("mean", "sd", "p10", "p90")]
    assert actual == pytest.approx(
        [final_regrets.mean(), final_regrets.std(ddof=1), *np.quantile(final_regrets, [0.1, 0.9])]
    )


def test_sd_is_zero_for_equal_runs_and_nan_for_one_run():
    assert compute_run_statistics(np.full((1, 100), 0.1))[:, 0].tolist() == [0.1, 0, 0.1, 0.1]
    assert np.isnan(compute_run_statistics(np.array([[3.0]]))[1, 0])
