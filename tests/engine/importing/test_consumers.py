"""Test the specification in the command, experiment files, sessions, exports and decisions."""

import shlex
import tomllib

import pytest

import csb_engine as csb
from csb_engine.cli import main

LOG = "model,mark,status,price\na,good,ok,1\na,poor,ok,1\nb,good,ok,2\n"
OPTIONS = {"columns": {"reward": "mark"}, "outcomes": {"good": 1, "poor": 0}}


@pytest.fixture(autouse=True)
def log_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "log.csv").write_text(LOG)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "model,effort,n,correct,cost\na,low,10,5,1\na,high,10,8,2\nTotal,,20,13,3",
        "ad name,loss rate\nit's,12.5\nb,\n",
        "Metric;a;b\nVisitors;1.000;2.000\nConversions;10;30",
        "model,score\na,so so\na,timeout\nb,1",
        "task,x,y\nq,1,0\nr,0,0",
        "model,system,Top score,judge's score\na,x,0.5,0.1\na,y,0.7,0.2\nb,x,0.1,0.3",
        "model,outcome\na,so so\na,a=b\nb,so so",
        "model,mean latency\na,120",
    ],
)
def test_each_offered_option_works_on_the_command_line(log_path, capsys, text):
    log_path.write_text(text)
    assert main(["arms", "log.csv"]) == 2
    output = capsys.readouterr()
    offered = [shlex.split(line) for line in output.err.splitlines() if line.startswith("  --")]
    assert not output.out
    assert len(offered) > 1
    for arguments in offered:
        assert main(["arms", "log.csv", *arguments]) == 0


def test_saved_spec_serves_arms_run_and_experiment_files(tmp_path, capsys):
    arguments = ["--column", "reward=mark", "--outcome", "good=1", "--save-spec", "spec.toml"]
    assert main(["arms", "log.csv", *arguments]) == 0
    capsys.readouterr()
    assert main(["arms", "log.csv", "log.csv", "--spec", "spec.toml", "--where", "model=a"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == ["a,1.0,0.5,0.5,4"]
    (tmp_path / "e.toml").write_text('arms = "log.csv"\nspec = "spec.toml"')
    assert csb.load("e.toml").arms == csb.load("log.csv", spec="spec.toml").arms
    assert main(["run", "log.csv"]) == 2
    assert main(["arms", "log.csv", "--accept", "--save-spec", "e.toml"]) == 2


def test_session_and_export_keep_the_spec_without_applying_it_again(tmp_path, log_path):
    log_path.write_text("name,cost,reward,count\na,1,0,3\na,1,1,1\nb,2,0,4")
    arguments = ["--lower-is-better", "--runs", "1", "--horizon", "10", "--save", "s.csb"]
    assert main(["run", "log.csv", *arguments, "--out", "out"]) == 0
    assert tomllib.loads((tmp_path / "out/experiment.toml").read_text("utf-8"))["import_spec"]
    for source in ("s.csb", "out/experiment.toml"):
        experiment = csb.load(source)
        assert [arm.mean for arm in experiment.arms] == [0.75, 1]
        assert csb.ImportSpec.from_toml(experiment.import_spec).lower_is_better


def test_decision_reads_the_next_file_with_the_logged_spec(log_path):
    with csb.Decision.create("d.csbd", {"a": 1, "b": 2}, 0.5) as decision:
        with pytest.raises(csb.Question):
            decision.record_file(log_path)
        decision.record_file(log_path, **OPTIONS)
    log_path.write_text("model;mark;status;price\nb;poor;ok;2")
    assert main(["decide", "record", "d.csbd", "--from", "log.csv", "--file-mode", "batches"]) == 0
    with csb.Decision.open("d.csbd") as decision:
        assert decision.trials == 4
        log_path.write_text("model,mark,status,price\na,poor,timeout,1\na,good,ok,1")
        with pytest.raises(csb.Question):
            decision.record_file(log_path)
        assert decision.record_file(log_path, accept=True).failed == 1


def test_new_decision_logs_its_spec_and_takes_several_files(tmp_path):
    arguments = ["--arms", "log.csv", "--threshold", "0.5", "--accept"]
    assert main(["decide", "new", "d.csbd", *arguments]) == 0
    for name, row in (("x.csv", "a,good,ok,1"), ("y.csv", "b,poor,ok,2")):
        (tmp_path / name).write_text(f"model,mark,status,price\n{row}")
    for name in ("x.csv", "y.csv"):
        assert main(["decide", "record", "d.csbd", "--from", name, "--again"]) == 0
    assert (
        main(["decide", "record", "d.csbd", "--from", "x.csv", "--from", "y.csv", "--again"]) == 0
    )
    with csb.Decision.open("d.csbd") as decision:
        assert decision.trials == 7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,reward\na,0.1", [(0.1, 1)]),
        ("name,failures,trials\na,1,4", [(1, 1), (0, 3)]),
    ],
)
def test_lower_is_better_decision_stores_the_source_values(log_path, text, expected):
    log_path.write_text(text)
    decision = csb.Decision.create(None, {"a": 1}, 0.5, lower_is_better=True)
    decision.record_file(log_path)
    assert [row[1:3] for row in decision.log()[0].rows] == expected


def test_own_exports_need_no_question(tmp_path, log_path, capsys):
    with csb.Decision.create(None, {"a": 1, "b": 2}, 0.5) as decision:
        decision.record_file(log_path, **OPTIONS)
        decision.tell("a", 1, id="t")
        decision.tell_failure("b")
        decision.export("out")
    assert main(["arms", "out/outcomes.csv"]) == 0
    (tmp_path / "printed.csv").write_text(capsys.readouterr().out)
    for name in ("out/outcomes.csv", "out/arms.csv", "printed.csv"):
        arms = csb.read_arms(name).arms
        assert [(arm.cost, arm.mean, arm.histogram.count) for arm in arms] == [
            (1, pytest.approx(2 / 3), 3),
            (2, 1, 1),
        ]
