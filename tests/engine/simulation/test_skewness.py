"""The skewness across runs that is recorded at each round."""

import numpy as np
import pytest
from factories import DATA_DIRECTORY, create_small_experiment, run_experiment, run_partially
from scipy import stats

from csb_engine.model.experiment import Sweep
from csb_engine.persistence.session import Session, load_session, save_session
from csb_engine.simulation.quantities import REWARD_REGRET
from csb_engine.simulation.runner import run_to_completion


def assert_latest_skewness_matches_runs(results):
    run_count = results.experiment.runs
    expected = stats.skew(results.run_totals["reward_regret"], axis=1) * (1 - 1 / run_count) ** 1.5
    assert expected.all()
    assert results.skewness[:, REWARD_REGRET.channel_index, -1] == pytest.approx(expected)


def test_skewness_is_recorded_and_survives_a_save_in_mid_run(tmp_path):
    experiment = create_small_experiment(sweeps=(Sweep(("ucb",), horizon=(300, 2000)),), runs=37)
    partial, complete = run_partially(experiment, 500), run_experiment(experiment, threads=1)
    assert_latest_skewness_matches_runs(partial)
    assert_latest_skewness_matches_runs(complete)
    save_session(Session(experiment, partial), tmp_path / "partial.csb")
    resumed = run_to_completion(load_session(tmp_path / "partial.csb").results)
    assert resumed.skewness.tobytes() == complete.skewness.tobytes()


@pytest.mark.parametrize("file_name", ["format-1.csb", "format-2.csb"])
def test_an_old_session_gets_its_latest_skewness_from_its_runs(file_name):
    results = load_session(DATA_DIRECTORY / file_name).results
    varying = results.run_totals["reward_regret"].std(axis=1) > 1e-9
    run_count = results.experiment.runs
    expected = stats.skew(results.run_totals["reward_regret"][varying], axis=1)
    assert expected.any()
    actual = results.skewness[varying, REWARD_REGRET.channel_index, -1]
    assert actual == pytest.approx(expected * (1 - 1 / run_count) ** 1.5)
    assert np.isfinite(run_to_completion(results).skewness).all()
