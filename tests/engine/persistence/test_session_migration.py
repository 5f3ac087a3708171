"""Loading real session files that earlier versions saved."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from factories import DATA_DIRECTORY, run_experiment

import csb_engine as csb
from csb_engine.persistence.session import load_session, save_session
from csb_engine.persistence.session_writer import SessionOrigin, SessionWriter
from csb_engine.simulation.runner import run_to_completion
from csb_engine.utils.atomic_write import OutputExistsError


def get_history_progress(session):
    return [(entry.name, entry.results.completed_rounds) for entry in session.history]


def test_format_1_loads_and_resumes():
    session = load_session(DATA_DIRECTORY / "format-1.csb")
    assert session.experiment.title == "Format 1"
    assert {arm.name: arm.cost for arm in session.experiment.arms}["Crime"] == 0.65
    assert [setting.label for setting in session.results.plan.resolved_settings] == [
        "UCB, 2 arms",
        "UCB, unequal weights",
        "PE",
    ]
    assert session.results.completed_rounds == 1000
    assert get_history_progress(session) == [("Before", 2000)]
    finished = run_to_completion(session.results)
    assert finished.is_complete
    assert np.array_equal(
        finished.curves[..., : session.results.point_count], session.results.curves
    )


def test_view_state_and_history_get_their_current_keys():
    session = load_session(DATA_DIRECTORY / "format-1.csb")
    assert session.view_state == {
        "page": "learning",
        "hidden_labels": [],
        "band_kind": "sd",
        "reward_key": "expected_reward",
        "log_x": False,
        "log_y": False,
        "setting_index": 0,
        "run_index": 0,
        "show_true_means": True,
        "regret_key": "cost_regret",
        "compare_plot_key": "",
        "baseline_index": 0,
        "playhead": 950,
    }
    assert [(entry.is_pinned, entry.is_hidden) for entry in session.history] == [(True, False)]
    assert session.last_result_number == 1


def test_format_1_adaptive_becomes_eager_and_finishes_with_the_same_numbers():
    session = load_session(DATA_DIRECTORY / "format-1-mid-run.csb")
    all_results = session.results, session.history[0].results
    for experiment in (session.experiment, *(results.experiment for results in all_results)):
        assert {sweep.policy for sweep in experiment.sweeps} == {("eager",)}
    hidden_label = session.results.plan.resolved_settings[1].label
    assert session.view_state["hidden_labels"] == [hidden_label] == ["Eager, 2 arms"]
    assert session.history[0].name == "Adaptive, kept"
    expected = pd.read_csv(DATA_DIRECTORY / "format-1-mid-run.runs.csv", dtype=str).iloc[:, 1:]
    actual = csb.run(DATA_DIRECTORY / "format-1-mid-run.csb").runs.iloc[:, 1:].map(str)
    assert actual.to_numpy().tolist() == expected.to_numpy().tolist()


def test_format_2_loads_and_resumes():
    session = load_session(DATA_DIRECTORY / "format-2.csb")
    assert (session.experiment.title, session.experiment.horizons) == ("Format 2", [500, 2000])
    assert get_history_progress(session) == [("Before", 2000)]
    assert 500 < session.results.completed_rounds < 2000
    resumed, expected = run_to_completion(session.results), run_experiment(session.experiment)
    assert [a.tolist() for a in resumed.run_states] == [a.tolist() for a in expected.run_states]


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("file_name", ["format-1-former-rules.csb", "format-2-former-rules.csb"])
def test_results_of_changed_rules_are_preserved_but_not_resumed(
    tmp_path, file_name, is_saved_again
):
    path = DATA_DIRECTORY / file_name
    if is_saved_again:
        save_session(load_session(path), path := tmp_path / file_name)
    assert csb.run(path).pulls["pulls_mean"][1] == 63
    finished, unfinished = (entry.results for entry in load_session(path).history)
    assert finished.matches_experiment(finished.experiment)
    # Version 1.0 raised a negative threshold, where a new run lowers it.
    stored = finished.plan.resolved_settings[0]
    current = run_experiment(finished.experiment).plan.resolved_settings[0]
    assert (stored.threshold, current.threshold) == pytest.approx((-1.8, -2.2))
    assert stored.reference_cost == stored.optimal_action.cost > current.reference_cost
    assert not unfinished.matches_experiment(unfinished.experiment)
    with pytest.raises(csb.InputError) as error:
        run_to_completion(unfinished)
    assert error.value.field == "results"


def test_only_a_format_1_session_from_a_script_is_replaceable(tmp_path):
    def create_writer(file_name):
        path = tmp_path / file_name
        path.write_bytes((DATA_DIRECTORY / file_name).read_bytes())
        return SessionWriter(path, SessionOrigin(load_session(path)))

    assert create_writer("format-1-etc.csb").path.exists()
    with pytest.raises(OutputExistsError):
        create_writer("format-1.csb")


def test_loosely_typed_arms_of_format_2_are_converted(tmp_path):
    source_path, path = DATA_DIRECTORY / "format-2.csb", tmp_path / "loose.csb"
    with zipfile.ZipFile(source_path) as source, zipfile.ZipFile(path, "w") as target:
        document = json.loads(source.read("session.json"))
        document["histograms"][0] = [[False, True], [0.6, 0.4], 0, None]
        document["experiment"]["arms"][0]["included"] = 1
        members = {name: source.read(name) for name in source.namelist()}
        for name, content in (members | {"session.json": json.dumps(document)}).items():
            target.writestr(name, content)
    assert load_session(path).experiment == load_session(source_path).experiment
