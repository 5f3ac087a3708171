"""Users' policy files: their results, their errors and reloading after an edit."""

import hashlib
import math
from dataclasses import replace

import numpy as np
import pytest
from factories import (
    DATA_DIRECTORY,
    create_random_experiment,
    create_small_experiment,
    run_experiment,
    run_partially,
)
from policy_files import (
    GREEDY_SOURCE,
    HOEFFDING_SOURCE,
    LATE_NAN_SOURCE,
    UCB1_SOURCE,
    write_policy_file,
)
from reference_policies import ReferencePolicy
from reward_sequences import get_reward_sequences

import csb_engine as csb
from csb_engine.cli import main
from csb_engine.model.objective import Objective
from csb_engine.persistence.session import Session, load_session, save_session
from csb_engine.policies.learner import Learner
from csb_engine.policies.registry import POLICIES
from csb_engine.policies.user import loader
from csb_engine.reporting.text.round_description import describe_round
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.simulation.replay import RunReplay

# An import inside a function cannot be compiled.
PLAIN_UCB1 = UCB1_SOURCE.replace("    return", "    import math\n    return")


def create_experiment(**changes):
    return create_small_experiment(**{"sweeps": (csb.Sweep(("mine",)),)} | changes)


def get_curve_bytes(study):
    return study.results.curves.tobytes()


@pytest.fixture
def load_source(tmp_path):
    return lambda source, name="mine": csb.load_policy(write_policy_file(tmp_path, source, name))


@pytest.fixture
def unload_policy(monkeypatch):
    """Return a function that unloads the policy "mine", as in a new process."""

    def unload():
        POLICIES.pop("mine")
        monkeypatch.setattr(loader, "_scorer_addresses", {})

    return unload


def test_hoeffding_formula_reproduces_the_built_in_policy(load_source):
    assert load_source(HOEFFDING_SOURCE) == "mine"
    rng = np.random.default_rng(1)
    for index in range(60):
        experiment = create_random_experiment(
            rng, "hoeffding", (1, 2, 3, "mix")[index % 4], [3, 3000]
        )
        sweeps = (replace(experiment.sweeps[0], policy=("hoeffding", "mine")),)
        results = run_experiment(replace(experiment, sweeps=sweeps, runs=2, points=20), 1)
        assert results.tallies[0].tolist() == results.tallies[1].tolist(), experiment
        assert results.curves[1] == pytest.approx(results.curves[0], abs=1e-8)


class ReferenceUcb1(ReferencePolicy):
    round = 0

    def pull_arms(self, *arms):
        self.round += 1
        return super().pull_arms(*arms)

    def compute_bonus(self, arm):
        return self.reward_span * math.sqrt(
            2 * math.log(self.round + 1) / len(self.observed_rewards[arm])
        )


@pytest.mark.filterwarnings("ignore:mine.py cannot be compiled")
@pytest.mark.parametrize("source", [UCB1_SOURCE, PLAIN_UCB1], ids=["compiled", "plain"])
def test_ucb1_matches_the_reference_in_every_round(load_source, source):
    load_source(source)
    rng = np.random.default_rng(2)
    for index in range(16):
        plan = SimulationPlan(create_random_experiment(rng, "mine", 1 + index % 3, [400]))
        replay, arms = RunReplay(plan, 0), len(plan.arm_names)
        replay.advance_to(400)
        selected_members = plan.resolved_settings[0].action_space.table.members[
            replay.get_action_indices(replay.frame_rounds)
        ]
        reference_rounds = ReferenceUcb1(plan.experiment, get_reward_sequences(plan)).run_policy()
        assert [tuple(row[row < arms]) for row in selected_members] == [
            next(reference_rounds) for _ in range(400)
        ]
        assert "score" in describe_round(replay.get_frame(400))


def test_score_receives_every_field(load_source):
    # Each arm's score is the field that the parameter picks.
    load_source(
        "def score(arm, problem, *, field=0):\n    return (arm[:] + problem[:])[int(field)]"
    )
    received_values = []
    for field in range(12):
        costs, parameters = {"a": 0.25, "b": 2.0, "c": 3.0}, {"field": field}
        learner = Learner(POLICIES["mine"], costs, Objective(0.5, 0, (-1, 6), 2), parameters, 90)
        for rewards in ({"a": 1, "b": 0}, {"c": 0}, {"a": 5}):
            learner.update(rewards)
        learner.select_action()
        received_values.append(learner._workspace.scores[0])
    assert received_values == [3, 2, 4, 0.25, 4, 90, 3, 2, -1, 6, 7, 0.5]


def test_parameters_are_swept_and_have_their_own_defaults(load_source):
    load_source(
        "def score(arm, problem, lift=2, power=1):\n    return arm.mean + lift / arm.pulls**power"
    )
    sweeps = (csb.Sweep(("mine",), lift=(0, 2)), csb.Sweep(("mine",)), csb.Sweep(("greedy",)))
    study = csb.run(create_experiment(sweeps=sweeps))
    assert [*study.summary.setting[:2]] == ["mine, lift = 0", "mine, lift = 2"]
    zero_lift, explicit_lift, default_lift, greedy = study.results.tallies.tolist()
    assert zero_lift == greedy != explicit_lift == default_lift


def test_infinite_scores_are_allowed(load_source):
    load_source(
        "import math\ndef score(arm, problem):\n"
        "    if arm.cost == 0.1:\n        return -math.inf\n"
        "    return math.inf if arm.pulls < 30 else arm.mean"
    )
    study = csb.run(create_experiment(sweeps=(csb.Sweep(("mine",), (1, 2, "mix")),), runs=2))
    assert np.isfinite(study.results.curves).all()
    (replay := RunReplay(study.results.plan, 0)).advance_to(10)
    assert "infinity" in describe_round(replay.get_frame(10))
    assert (study.results.tallies["pull_count"][::2, :, 0] == 1).all()
    assert (study.results.tallies["pull_count"][..., 1] >= 30).all()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (PLAIN_UCB1, r"mine.py, line 5: .*IMPORT_NAME"),
        ("LIFT = {1: 2}\n" + GREEDY_SOURCE.replace("mean", "mean + LIFT[1]"), r"line 3: .*'LIFT'"),
        (
            "def halved(n):\n    return n if n < 1 else halved(n / 2)\n"
            + GREEDY_SOURCE.replace("mean", "mean + halved(arm.pulls)"),
            r"line 2: .*'halved'",
        ),
    ],
)
def test_uncompilable_score_runs_in_python_with_a_warning(load_source, source, cause):
    with pytest.warns(UserWarning, match=f"runs as plain Python.*{cause}"):
        load_source(source)
    assert csb.run(create_experiment(horizon=50, runs=2)).results.is_complete


@pytest.mark.filterwarnings("ignore:mine.py cannot be compiled")
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return math.nan", "line 4: .*NaN.* round 501"),
        ("return 1 / (problem.round - 501)", "line 4: ZeroDivisionError"),
        ("return math.log(0 * arm.pulls)", "line 4: ValueError"),
        ("return math.sqrt(-arm.pulls)", "line 4: ValueError"),
        ("return (1.0, 2.0)[int(problem.round)]", "line 4: IndexError"),
        ("return None", "line 4: .*None"),
        ("raise SystemExit(3)", "line 4: SystemExit: 3"),
    ],
)
def test_error_or_nan_stops_the_run_and_names_the_line(load_source, body, message):
    load_source(LATE_NAN_SOURCE.replace("return math.nan", body))
    with pytest.raises(csb.InputError, match=f"^mine.py, {message}"):
        csb.run(create_experiment(horizon=5000))


def test_nan_is_located_in_a_helper_file(tmp_path, load_source):
    write_policy_file(
        tmp_path, "def gap(arm, problem):\n    return problem.threshold - arm.mean", "gaps"
    )
    load_source("import gaps\ndef score(arm, problem):\n    return 1 + gaps.gap(arm, problem)")
    with pytest.raises(csb.InputError, match=r"^gaps\.py, line 2: .*problem\.threshold"):
        csb.run(create_experiment(threshold="best"))


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("x = 1\ndef score(arm, problem:", "mine", "mine.py, line 2: SyntaxError"),
        ("import absent_package", "mine", "line 1: ModuleNotFoundError"),
        ("import sys\nsys.exit()", "mine", "line 2: SystemExit"),
        ("x = 1", "mine", r"score\(arm, problem\)"),
        ("def score(arm): ...", "mine", r"\(arm\)"),
        ("def score(arm, problem, **more): ...", "mine", r"\*\*more"),
        ("def score(arm, problem, c): ...", "mine", " c "),
        ("def score(arm, problem, horizon=1): ...", "mine", "“horizon”"),
        ("def score(arm, problem, l=4): ...", "mine", " l .* 4"),
        (GREEDY_SOURCE.replace("mean", "maen"), "mine", "line 2: .*'maen'.* mean, pulls"),
        (
            "import random\n" + GREEDY_SOURCE.replace("arm.mean", "random.random()"),
            "mine",
            "random numbers",
        ),
        (
            "def score(arm, problem):\n    while arm.pulls: x = 1",
            "mine",
            "line 2: .*1,000,000",
        ),
        (GREEDY_SOURCE, "UCB", "“ucb”"),
    ],
)
def test_invalid_file_is_rejected(load_source, source, name, message):
    with pytest.raises(csb.InputError, match=message):
        load_source(source, name)
    assert "mine" not in POLICIES


def test_edited_helper_is_reloaded_at_the_next_run(tmp_path, load_source):
    helper = write_policy_file(tmp_path, "def lift(arm):\n    return 0 / arm.pulls", "lifts")
    load_source("from lifts import lift\n" + GREEDY_SOURCE.replace("mean", "mean + lift(arm)"))
    first = csb.run(create_experiment())
    helper.write_text(helper.read_text().replace("0", "9"))  # of the same size, in the same second
    second = csb.run(create_experiment())
    assert get_curve_bytes(second) != get_curve_bytes(first)
    assert second.summary.source[0] != first.summary.source[0]
    assert not first.results.matches_experiment(create_experiment())

    helper.write_text("def lift(arm:")
    for _ in range(2):
        with pytest.raises(csb.InputError, match=r"lifts\.py, line 1"):
            csb.run(create_experiment())
    helper.write_text("def lift(arm):\n    return 0 / arm.pulls")
    assert get_curve_bytes(csb.run(create_experiment())) == get_curve_bytes(first)
    assert first.results.matches_experiment(create_experiment())


def test_helpers_of_the_same_name_in_two_directories_are_distinct(tmp_path):
    for name, lift in (("low", 0), ("high", 9)):
        (directory := tmp_path / name).mkdir()
        write_policy_file(directory, f"LIFT = {lift}", "common")
        source = "import common\n" + GREEDY_SOURCE.replace("mean", "mean + common.LIFT / arm.pulls")
        csb.load_policy(write_policy_file(directory, source, name))
    study = csb.run(create_experiment(sweeps=(csb.Sweep(("greedy", "low", "high")),)))
    greedy, low, high = study.results.tallies.tolist()
    assert greedy == low != high


def test_session_opens_without_its_policy_and_resumes_only_with_it(
    tmp_path, load_source, unload_policy
):
    marker_path, partial_path, complete_path = (
        tmp_path / "ran",
        tmp_path / "half.csb",
        tmp_path / "whole.csb",
    )
    source = (
        HOEFFDING_SOURCE.replace("l=1", "l=1, c=3") + f"open({str(marker_path)!r}, 'w').close()\n"
    )
    load_source(source)
    experiment = create_experiment(sweeps=(csb.Sweep(("mine",), c=(1, 2)),))
    study = csb.run(experiment)
    assert {*study.summary.source} == {hashlib.sha256(source.encode()).hexdigest()}
    study.save(complete_path)
    save_session(Session(experiment, run_partially(experiment, 500)), partial_path)
    unload_policy()
    marker_path.unlink()

    reopened = csb.run(complete_path)
    assert reopened.summary.equals(study.summary)
    assert reopened.pulls.equals(study.pulls)
    with pytest.raises(csb.InputError, match=r"load .*“mine”"):
        csb.run(partial_path)
    assert not marker_path.exists()

    load_source(source.replace("(2 *", "(9 *"))
    with pytest.raises(csb.InputError, match="“mine” has changed"):
        csb.run(partial_path)
    assert (
        get_curve_bytes(csb.run(complete_path))
        == get_curve_bytes(csb.run(experiment))
        != get_curve_bytes(study)
    )

    write_policy_file(tmp_path, "").write_bytes(source.replace("\n", "\r\n").encode())
    assert get_curve_bytes(csb.run(partial_path)) == get_curve_bytes(study)


def test_format_1_session_with_a_script_policy_opens():
    session = load_session(DATA_DIRECTORY / "format-1-script-policy.csb")
    labels = [setting.label for setting in session.results.plan.resolved_settings]
    assert labels == ["moss, l = 1", "moss, l = 2", "UCB, l = 1", "UCB, l = 2"]
    expected_regrets = [2068.5, 2512.0, 385.0, 703.5]
    assert session.results.run_totals["reward_regret"].mean(axis=1) == pytest.approx(
        expected_regrets
    )


def test_command_adds_a_setting_for_an_unused_policy(tmp_path, capsys):
    study, path = tmp_path / "study.toml", write_policy_file(tmp_path, PLAIN_UCB1, "Mine")
    start = 'arms = "movielens-1m"\nhorizon = 40\nruns = 2\n[[settings]]\nmax_arms = 2\n'
    for policies in ('"ucb"', '["ucb", "Mine"]'):
        study.write_text(f"{start}policy = {policies}")
        assert main(["run", str(study), "--policy", str(path)]) == 0
        out, err = capsys.readouterr()
        assert out.count("\nMine, 2 arms") == 1
        assert "plain Python" in err


def test_league_accepts_a_policy_file(tmp_path, capsys):
    options = [
        "--policy",
        str(write_policy_file(tmp_path, GREEDY_SOURCE)),
        "--count",
        "1",
        "--runs",
        "2",
    ]
    assert main(["league", "greedy", *options]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    # The slice ends before the paired difference, which the baseline lacks.
    user_rows, built_in_rows = (
        [row[1:-4] for row in rows if row[0] == name] for name in ("mine", "greedy")
    )
    assert user_rows == built_in_rows != []


def test_command_never_resumes_results_of_a_different_source(tmp_path, load_source):
    load_source(UCB1_SOURCE)
    saved, study = tmp_path / "saved.csb", tmp_path / "study.csb"
    save_session(Session(create_experiment()), study)
    save_session(
        Session(
            create_experiment(), run_partially(create_experiment(), 500), (), {"scripted": True}
        ),
        saved,
    )
    path = write_policy_file(tmp_path, GREEDY_SOURCE)
    assert main(["run", str(study), "--policy", str(path), "--save", str(saved)]) == 0
    assert get_curve_bytes(csb.run(saved)) == get_curve_bytes(
        csb.run(create_experiment(sweeps=(csb.Sweep(("greedy",)),)))
    )


def test_command_rejects_a_missing_file_and_duplicate_names(tmp_path, capsys):
    (other := tmp_path / "other").mkdir()
    duplicate_options = [
        f"--policy={write_policy_file(directory, GREEDY_SOURCE)}" for directory in (tmp_path, other)
    ]
    assert main(["run", "paper-arms", *duplicate_options]) == 2
    assert main(["run", "paper-arms", "--policy", str(tmp_path / "absent.py")]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert str(other / "mine.py") in first
    assert "absent.py: No such file" in second
