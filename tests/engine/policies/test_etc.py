"""The ``opening_factor`` parameter of ``etc``, and files that were saved before it existed."""

from types import SimpleNamespace

import pytest
from factories import DATA_DIRECTORY, create_small_experiment, run_experiment

import csb_engine as csb
from csb_engine.persistence.session import Session, load_session, save_session
from csb_engine.reporting.charts import curve_charts
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.quantities import COST


def build_experiment(*factors):
    # (3000 ÷ 3)^(2/3) is 100. The arm Cheap meets a threshold of 0, so it gets every later pull.
    sweeps = (csb.Sweep(("etc",), opening_factor=factors),)
    return create_small_experiment(sweeps=sweeps, horizon=3000, runs=2, threshold=0.0)


@pytest.mark.parametrize(
    ("factors", "expected_pulls"), [((), 500), ((1,), 100), ((0.07,), 7), ((1e-12,), 1)]
)
def test_opening_factor_scales_the_initial_exploration(factors, expected_pulls):
    pulls = run_experiment(build_experiment(*factors)).tallies["pull_count"][0]
    assert pulls.tolist() == [[3000 - 2 * expected_pulls, expected_pulls, expected_pulls]] * 2


@pytest.mark.parametrize("factor", [0, -1, 1001, float("nan")])
def test_invalid_factor_is_rejected(factor):
    with pytest.raises(csb.InputError) as caught:
        SimulationPlan(build_experiment(factor))
    assert caught.value.field == "settings.0.opening_factor"


def test_sweep_of_factors_is_labelled_and_saved(tmp_path):
    results = run_experiment(build_experiment(1, 5))
    save_session(Session(results.experiment, results), tmp_path / "sweep.csb")
    labels = [
        setting.label
        for setting in load_session(tmp_path / "sweep.csb").results.plan.resolved_settings
    ]
    assert labels == ["ETC, opening_factor = 1", "ETC, opening_factor = 5"]


@pytest.mark.parametrize("name", ["format-1-etc.csb", "format-2-etc.csb"])
def test_released_files_keep_their_results_and_labels(name):
    session = load_session(DATA_DIRECTORY / name)
    assert session.results.matches_experiment(session.experiment)
    assert [setting.label for setting in session.results.plan.resolved_settings] == ["ETC"]
    saved, recomputed = (
        csb.run(DATA_DIRECTORY / name),
        csb.run(DATA_DIRECTORY / "etc-without-factor.toml"),
    )
    assert saved.runs.equals(recomputed.runs)


def test_curves_smooth_only_the_initial_exploration():
    plan, axis = SimulationPlan(build_experiment(2, 5)), SimpleNamespace(range=(0, 3000))
    assert [
        curve_charts._get_averaged_exploration_rounds(COST, plan, setting, axis)
        for setting in plan.resolved_settings
    ] == [600, 1500]
