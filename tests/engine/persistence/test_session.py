"""Saving and loading sessions in the current format, and rejecting invalid ones."""

import io
import json
import random
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from factories import (
    BERNOULLI_ARMS,
    DATA_DIRECTORY,
    create_small_experiment,
    run_experiment,
    run_partially,
)

import csb_engine as csb
from csb_engine.persistence.session import HistoryEntry, Session, load_session, save_session
from csb_engine.simulation.runner import run_to_completion

EXPERIMENT = create_small_experiment(
    arms=(
        *BERNOULLI_ARMS,
        replace(BERNOULLI_ARMS[0], name="Left out", cost=None, included=False, modified=True),
    ),
    sweeps=(csb.Sweep(("ucb",), (2, "mix")), csb.Sweep(("pe",), threshold=("best",))),
    runs=3,
    points=20,
)


@pytest.fixture
def saved_session(tmp_path):
    pinned_entry = HistoryEntry(
        "<b>mine",
        run_experiment(create_small_experiment(points=20)),
        is_pinned=True,
        is_hidden=True,
    )
    session = Session(
        replace(EXPERIMENT, seed=5), run_partially(EXPERIMENT, 900), (pinned_entry,), {"a": 1}
    )
    save_session(session, tmp_path / "saved.csb")
    return session, tmp_path / "saved.csb"


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def edit_document(path, **changes):
    members = read_members(path)
    document = json.loads(members["session.json"]) | changes
    write_members(path, members | {"session.json": json.dumps(document)})


def get_array_bytes(results):
    return [array.tobytes() for array in (results.curves, results.skewness, *results.run_states)]


def test_session_round_trips(saved_session):
    session, path = saved_session
    loaded = load_session(path)
    assert (loaded.experiment, loaded.view_state) == (session.experiment, session.view_state)
    assert replace(loaded.history[0], results=None) == replace(session.history[0], results=None)
    for actual, expected in (
        (loaded.results, session.results),
        (loaded.history[0].results, session.history[0].results),
    ):
        assert actual.experiment == expected.experiment
        assert get_array_bytes(actual) == get_array_bytes(expected)


def test_format_3_fixture_loads_and_resumes():
    session = load_session(DATA_DIRECTORY / "format-3.csb")
    assert (session.experiment.title, session.last_result_number) == ("Format 3", 5)
    assert [(entry.name, entry.is_pinned) for entry in session.history] == [
        ("Before", True),
        ("Result 2", False),
        ("Result 4", False),
    ]
    assert session.history[-1].results is session.results
    assert 0 < session.results.completed_rounds < 2000
    resumed, expected = run_to_completion(session.results), run_experiment(session.experiment)
    assert [a.tolist() for a in resumed.run_states] == [a.tolist() for a in expected.run_states]


def test_export_records_the_version(tmp_path):
    csb.run(create_small_experiment()).export(tmp_path)
    assert f'version = "{csb.__version__}"' in (tmp_path / "experiment.toml").read_text()


@pytest.mark.parametrize(
    ("corrupt_file", "expected_field"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), ""),
        (lambda path: path.write_text("name,cost"), ""),
        (lambda path: write_members(path, {"a.txt": "x"}), ""),
        (lambda path: write_members(path, {"session.json": "[" * 10**5}), ""),
        (lambda path: edit_document(path, product="Other"), "product"),
        (lambda path: edit_document(path, format=99), "format"),
        (lambda path: edit_document(path, format=0), ""),
        (lambda path: path.unlink(), ""),
    ],
)
def test_invalid_file_is_rejected_by_name(saved_session, corrupt_file, expected_field):
    _, path = saved_session
    corrupt_file(path)
    with pytest.raises(csb.InputError, match=r"saved\.csb") as error:
        load_session(path)
    assert error.value.field == expected_field


@pytest.mark.parametrize(
    ("key", "value"), [("current_result_index", -1), ("last_result_number", "5"), ("view", [])]
)
def test_schema_violation_names_the_key(saved_session, key, value):
    _, path = saved_session
    edit_document(path, **{key: value})
    with pytest.raises(csb.InputError, match=key):
        load_session(path)


def test_loosely_typed_arms_round_trip(tmp_path):
    histogram = csb.Histogram(tuple(np.array([0.0, 1.0])), tuple(np.array([3, 4])), 0, 12.0)
    experiment = csb.Experiment((csb.Arm("a", np.float64(0.5), histogram, included=1),))
    save_session(Session(experiment), tmp_path / "numpy.csb")
    assert load_session(tmp_path / "numpy.csb").experiment == experiment


def test_unencodable_text_does_not_replace_a_saved_session(saved_session):
    session, path = saved_session
    with pytest.raises(csb.InputError):
        save_session(replace(session, view_state={"name": "\udcff"}), path)
    assert load_session(path).view_state == session.view_state


def test_oversized_archive_is_rejected_before_it_is_read(saved_session):
    with zipfile.ZipFile(saved_session[1], "a") as archive:
        archive.writestr("padding", "x")
        archive.getinfo("padding").file_size = 2**33
    with pytest.raises(csb.InputError, match=r"8\.00 GiB"):
        load_session(saved_session[1])


@pytest.mark.parametrize(
    ("array", "field", "value"),
    [
        ("selections", "action_index", 10**9),
        ("selections", "action_index", -1),
        ("selections", "high_cost_arm", 3),
        ("selections", "completed_rounds", 7),
        ("selections", "mixture_weight", np.nan),
        ("tallies", "pull_count", 0),
        ("tallies", "reward_sum", np.inf),
        ("selections", "batch_end", 10**9),
        ("policy_states", ..., 10**6),
    ],
)
def test_out_of_range_run_state_is_rejected(saved_session, array, field, value):
    members, name, stream = read_members(saved_session[1]), f"results/0/{array}.npy", io.BytesIO()
    state = np.load(io.BytesIO(members[name]))
    state[field].flat[-2 if array == "policy_states" else 0] = value
    np.save(stream, state)
    write_members(saved_session[1], members | {name: stream.getvalue()})
    with pytest.raises(
        csb.InputError,
    ) as error:
        load_session(saved_session[1])
    assert error.value.field == (array if field is ... else field)


def mutate_document(document, rng):
    node, key = None, None
    child = document
    while isinstance(child, dict | list) and child and (node is None or rng.random() < 0.85):
        node, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
        child = node[key]
    node[key] = rng.choice(
        [None, -1, 0, 1, 2, 10**12, 0.5, "x", [], {}, [1], True, float("nan"), "\ud800"]
    )


def test_fuzzed_sessions_are_rejected_or_run_to_completion(saved_session, tmp_path):
    rng, path, outcomes = random.Random(0), saved_session[1], set()
    file_bytes, original_members = path.read_bytes(), read_members(path)
    for iteration in range(900):
        members, name = dict(original_members), rng.choice(list(original_members))
        content = bytearray(file_bytes if iteration % 3 == 0 else members[name])
        for _ in range(rng.randint(1, 3)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        if iteration % 3 == 0:
            path.write_bytes(content)
        elif iteration % 3 == 1:
            write_members(path, members | {name: bytes(content)})
        else:
            document = json.loads(members["session.json"])
            mutate_document(document, rng)
            write_members(path, members | {"session.json": json.dumps(document)})
        try:
            session = load_session(path)
        except csb.InputError:
            outcomes.add("rejected")
        else:
            outcomes.add("loaded")
            if session.results:
                assert repr(csb.Study(run_to_completion(session.results, 1)))
    assert outcomes == {"rejected", "loaded"}
