"""The content of result files, and the atomicity of writing them."""

import csv
import errno
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from factories import DATA_DIRECTORY, create_small_experiment, read_directory

import csb_engine as csb
from csb_engine.utils.directory_export import OutputExistsError


@pytest.fixture(scope="module")
def study():
    return csb.run(create_small_experiment(points=30))


@pytest.fixture(scope="module")
def other_study():
    return csb.run(create_small_experiment(points=30, seed=1))


def test_the_files_have_the_documented_columns_at_full_precision(study, tmp_path):
    study.export(tmp_path)
    curves = ",".join(
        f"{name}_mean,{name}_sd"
        for name in ("cost", "expected_reward", "received_reward", "cost_regret", "reward_regret")
    )
    for name, columns in {
        "summary": "setting,policy,max_arms,l,threshold,optimal_cost,optimal_action,runs,rounds,"
        "cost_regret_mean,cost_regret_sd,reward_regret_mean,reward_regret_sd",
        "runs": "setting,run,cost_regret,reward_regret,total_cost,average_reward,final_action",
        "curves": f"setting,round,{curves}",
        "pulls": "setting,name,pulls_mean,pulls_sd",
    }.items():
        assert (tmp_path / f"{name}.csv").read_text().startswith(columns)
        frame = getattr(study, name)
        exported = pd.read_csv(tmp_path / f"{name}.csv", dtype=object).astype(frame.dtypes)
        pd.testing.assert_frame_equal(exported, frame, check_exact=True)


def test_totals_equal_the_sums_over_pulls():
    study = csb.run(create_small_experiment(sweeps=(csb.Sweep(("ucb",)),), runs=1, points=2000))
    pulls, run, curves = study.pulls["pulls_mean"], study.runs.iloc[0], study.curves
    assert pulls.sum() == 2000
    assert run["total_cost"] == pytest.approx(pulls @ [0.1, 0.4, 0.9])
    assert run["reward_regret"] == pytest.approx(pulls[0] * 0.2)
    assert run["average_reward"] == pytest.approx(curves["received_reward_mean"].mean())
    assert run["final_action"] == "Fair"


def test_one_run_has_an_empty_sd(tmp_path):
    csb.run(create_small_experiment(runs=1)).export(tmp_path)
    assert (
        next(csv.DictReader((tmp_path / "summary.csv").read_text().splitlines()))["cost_regret_sd"]
        == ""
    )


def test_no_name_is_a_formula(tmp_path):
    arms = csb.read_arms(DATA_DIRECTORY / "tables/names-stay-text.csv").arms
    csb.run(create_small_experiment(arms=arms, threshold=0.4, horizon=50)).export(tmp_path)
    cells = {
        cell
        for path in tmp_path.glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    }
    assert {"'=1+1", "<b>cost<5</b>", "007"} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]
    assert {arm.name for arm in csb.load(tmp_path / "experiment.toml").arms} == {
        arm.name for arm in arms
    }


def test_an_export_replaces_only_the_previous_exports_files(study, other_study, tmp_path):
    study.export(tmp_path / "used", "svg")
    (tmp_path / "used/notes.txt").write_bytes(b"mine")
    other_study.export(tmp_path / "used")
    other_study.export(tmp_path / "fresh")
    assert read_directory(tmp_path / "used") == read_directory(tmp_path / "fresh") | {
        "notes.txt": b"mine"
    }


@pytest.mark.parametrize("exported_before", [False, True])
def test_an_unrelated_file_is_replaced_only_with_overwrite(
    study, other_study, tmp_path, exported_before
):
    if exported_before:
        study.export(tmp_path)
    (tmp_path / "arms.csv").write_bytes(b"mine")
    before = read_directory(tmp_path)
    with pytest.raises(OutputExistsError, match=r"arms\.csv"):
        other_study.export(tmp_path)
    assert read_directory(tmp_path) == before
    other_study.export(tmp_path, overwrite=True)
    assert (tmp_path / "arms.csv").read_bytes() != b"mine"


def make_failing_function(function, failing_call_index, error_number):
    calls = iter(range(10**6))

    def fail_once(*arguments, **options):
        if next(calls) == failing_call_index:
            raise OSError(error_number, os.strerror(error_number))
        return function(*arguments, **options)

    return fail_once


@pytest.mark.parametrize(
    ("owner", "function_name", "failing_call_index", "error_number"),
    [
        (os, "fsync", 3, errno.ENOSPC),
        (Path, "mkdir", 0, errno.EACCES),
        (Path, "rename", 2, errno.EACCES),
        (Path, "rename", 10, errno.EACCES),
    ],
)
def test_a_failed_export_preserves_the_previous_one(
    study,
    other_study,
    tmp_path,
    monkeypatch,
    owner,
    function_name,
    failing_call_index,
    error_number,
):
    study.export(tmp_path)
    before = read_directory(tmp_path)
    monkeypatch.setattr(
        owner,
        function_name,
        make_failing_function(getattr(owner, function_name), failing_call_index, error_number),
    )
    with pytest.raises(csb.InputError, match=os.strerror(error_number)):
        other_study.export(tmp_path)
    assert read_directory(tmp_path) == before


@pytest.mark.parametrize(
    ("owner", "function_name", "error_number"),
    [(os, "fsync", errno.ENOSPC), (Path, "mkdir", errno.EROFS)],
)
def test_a_failed_save_preserves_the_previous_file(
    study, other_study, tmp_path, monkeypatch, owner, function_name, error_number
):
    study.save(tmp_path / "work.csb")
    before = read_directory(tmp_path)
    monkeypatch.setattr(
        owner, function_name, make_failing_function(getattr(owner, function_name), 0, error_number)
    )
    with pytest.raises(csb.InputError, match=f"work.csb: {os.strerror(error_number)}"):
        other_study.save(tmp_path / "work.csb")
    assert read_directory(tmp_path) == before


@pytest.mark.parametrize("write", ["save(directory / 'work.csb')", "export(directory)"])
def test_a_kill_while_writing_preserves_the_previous_files(study, other_study, tmp_path, write):
    output_directory = tmp_path / "out"
    study.export(output_directory)
    study.save(output_directory / "work.csb")
    other_study.save(tmp_path / "other.csb")
    before = read_directory(output_directory)
    script = (
        "import os, sys, pathlib, csb_engine as csb; directory = pathlib.Path(sys.argv[2]);"
        f"study = csb.run(sys.argv[1]); os.fsync = lambda _: os._exit(9); study.{write}"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "other.csb", output_directory]
    )
    assert process.returncode == 9
    assert {name: (output_directory / name).read_bytes() for name in before} == before
