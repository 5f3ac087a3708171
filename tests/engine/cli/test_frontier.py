import io
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from frontier_helpers import create_population

import csb_engine as csb
from csb_engine.cli import main

MANUAL = (Path(__file__).parents[3] / "docs" / "frontier.md").read_text("utf-8")
HEADER = (
    "strategy,description,cost,mean,held_out_cost,held_out_mean,held_out_low,held_out_high,"
    "is_recommended"
)
HOSTILE_NAMES = {"arm 000": '=1+1,"x"', "arm 001": "<script>$ü"}


def test_the_manuals_examples_run(working_directory, capsys):
    command, *expected_lines = re.findall(r"```console\n\$ csb (.*?)\n```", MANUAL, re.DOTALL)[
        0
    ].split("\n")
    assert main(shlex.split(command)) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[0] == HEADER
    assert set(expected_lines) - {"…"} <= {*out.splitlines(), *err.splitlines()}
    assert pd.read_csv(io.StringIO(out))["is_recommended"].tolist() == [False] * 3 + [True]
    assert Path("frontier/frontier.csv").read_text("utf-8") == out
    create_population([0.8, 0.95], 400).to_frame().to_csv("results.csv", index=False)
    namespace = {}
    exec("".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), namespace)
    assert namespace["arm"] in namespace["routing"].arm_names
    assert (namespace["name"], namespace["answer"]) == ("medium", "medium's answer")


def test_an_export_keeps_names_as_text_and_drops_a_stale_strategy(working_directory, capsys):
    frame = create_population([0.6, 0.9], 200).to_frame().replace({"name": HOSTILE_NAMES})
    frame.to_csv("r.csv", index=False)
    arguments = ["frontier", "r.csv", "--out", "out", "--figures", "svg", "--check", "none"]
    assert main([*arguments, "--threshold", "65%"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert not table["description"].str.startswith("=").any()
    strategy = csb.Strategy.load("out/strategy.json")
    assert strategy == csb.compute_frontier("r.csv", 0.65, check="none").recommended
    assert set(pd.read_csv("out/strategy.csv")["name"]) == {'\'=1+1,"x"', "<script>$ü"}
    assert "<script" not in Path("out/report.html").read_text("utf-8")
    assert main([*arguments, "--threshold", "0.99"]) == 0
    assert "True" not in capsys.readouterr().out
    assert not list(Path("out").glob("strategy*"))


@pytest.mark.parametrize(
    "arguments",
    [
        "a.csv",
        "a.csv --threshold x",
        "a.csv --threshold 0.5 --check-cost free",
        "a.csv --threshold 0.5 --figures pdf",
        "missing.csv --threshold 0.5",
        "missing.csbd",
    ],
)
def test_invalid_input_exits_with_status_2(working_directory, capsys, arguments):
    assert main(["frontier", *arguments.split()]) == 2
    assert capsys.readouterr().out == ""
