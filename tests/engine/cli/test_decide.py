"""``csb decide``, and the manual's page on it."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import csb_engine as csb

MANUAL = (Path(__file__).parents[3] / "docs" / "decisions.md").read_text("utf-8")


@pytest.fixture
def get_status(run_decide):
    Path("prices.csv").write_text("name,cost\nnano,0.1\nmini,0.4\nlarge,10\n")
    run_decide("new d.csbd --arms prices.csv --threshold 85%")
    return lambda: json.loads(run_decide("status d.csbd --json"))


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_the_manual_leads_to_a_verdict_by_hand(run_decide):
    for name, text in zip(("prices.csv", "results.csv"), find_code_blocks("csv"), strict=True):
        Path(name).write_text(text)
    steps = "".join(find_code_blocks("console")).split("$ csb decide ")[1:]
    assert len(steps) == 7
    for step in steps:
        arguments, expected_output = step.split("\n", 1)
        assert run_decide(arguments).startswith(expected_output)
    assert pd.read_csv("verdict/verdict.csv").iloc[0, :3].tolist() == ["found", "mini", 351]
    report = Path("verdict/report.html").read_text("utf-8")
    assert "<h1>“mini” is the cheapest that is good enough.</h1>" in report
    assert report.count("<img") == 3


def test_the_manuals_script_of_ten_lines_leads_to_a_verdict(run_decide, capsys):
    (script,) = find_code_blocks("python")
    assert len([line for line in script.splitlines() if line]) <= 10
    random.seed(0)
    exec(script, {})
    assert capsys.readouterr().out.startswith("('mini',)")
    assert json.loads(run_decide("status auto.csbd --json"))["status"] == "found"


def test_the_julia_table_gives_only_names_and_costs(run_decide):
    run_decide("new j.csbd --arms julia-llms --threshold 0.6")
    run_decide("record j.csbd --from julia-llms", 2)
    status = json.loads(run_decide("status j.csbd --json"))
    assert (status["status"], status["trials"], len(status["arms"])) == ("open", 0, 19)


def test_a_table_of_counts_needs_no_further_trial_and_counts_once(run_decide):
    table = Path(__file__).parents[3] / "resources" / "arms" / "julia-llms.csv"
    Path("julia.csv").write_bytes(table.read_bytes())
    run_decide("new j.csbd --arms julia.csv --threshold 0.6")
    status = json.loads(run_decide("status j.csbd --json"))
    assert (status["status"], status["action"]) == ("found", ["claude-3-5-sonnet-20240620"])
    assert (status["trials"], round(status["spend"], 2)) == (10_616, 73.24)
    assert "recorded before" in run_decide("record j.csbd --from julia.csv", 2)
    assert "Open again" in run_decide("change j.csbd --max-arms 2")


def test_a_rate_with_no_count_gives_no_outcomes(run_decide):
    for number, table in enumerate(["mean\na,1,0.99", "mean,sd,count\na,1,0.99,0.01,5000"]):
        Path("arms.csv").write_text(f"name,cost,{table}\n")
        assert "So far: 0 trials" in run_decide(
            f"new {number}.csbd --arms arms.csv --threshold 0.5"
        )
        assert "arms.csv" in run_decide(f"record {number}.csbd --from arms.csv", 2)
        assert json.loads(run_decide(f"status {number}.csbd --json"))["trials"] == 0


def test_next_prints_only_names_and_makes_them_pending(run_decide, get_status):
    assert run_decide("next d.csbd --peek --count 30") == run_decide("next d.csbd --count 30")
    assert set(run_decide("next d.csbd --count 5").split()) <= {"nano", "mini", "large"}
    assert get_status()["pending"] == 35
    assert "35" in run_decide("forget d.csbd")
    assert get_status()["estimate"]["trials"] > 0


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("mnii,1", "row 4.*Did you mean “mini”"),
        ("mini,7", "row 4.*0 to 1.*7"),
        ("mini,NaN", "Row 4"),
    ],
)
def test_a_file_with_one_invalid_row_records_nothing(run_decide, get_status, row, expected):
    Path("log.csv").write_text(f"name,reward\nnano,1\nnano,0\n{row}\nlarge,1\n")
    assert re.search(expected, run_decide("record d.csbd --from log.csv", 2))
    assert get_status()["trials"] == 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("new d.csbd --arms prices.csv --threshold 0.5", "replaces no file"),
        ("new e.csv --arms prices.csv --threshold 0.5", "must end in .csbd"),
        ("new e.csbd --arms prices.csv --threshold 85", "--reward-range"),
        ("new e.csbd --arms prices.csv --threshold lrage", "Did you mean “large”"),
        ("new no/e.csbd --arms prices.csv --threshold 0.5", "Cannot write"),
        ("record d.csbd nano nan", "not a number"),
        ("record d.csbd nano -1", "0 to 1"),
        ("record d.csbd nano", "Give one of"),
        ("next d.csbd --count 0", "from 1 to"),
        ("status prices.csv", "not a decision file"),
        ("undo d.csbd", "nothing to undo"),
    ],
)
def test_invalid_input_prints_one_line(run_decide, get_status, arguments, expected):
    message = run_decide(arguments, 2)
    assert expected in message
    assert message.count("\n") == 1
    assert sorted(path.name for path in Path().glob("[!.]*")) == ["d.csbd", "prices.csv"]


def test_a_growing_log_is_recorded_once_with_ids_or_with_skip(run_decide, get_status):
    rows = [f"mini,{trial % 3 % 2},t{trial}" for trial in range(50)]
    for length in (30, 50, 50):
        Path("ids.csv").write_text("\n".join(["name,reward,trial_id", *rows[:length]]))
        run_decide("record d.csbd --from ids.csv")
    assert get_status()["trials"] == 50
    rows = [f"nano,{trial % 2}" for trial in range(50)]
    Path("log.csv").write_text("\n".join(["name,reward", *rows[:30]]))
    run_decide("record d.csbd --from log.csv")
    Path("log.csv").write_text("\n".join(["name,reward", *rows, "nano,timeout"]))
    assert "--skip 30" in run_decide("record d.csbd --from log.csv --outcome timeout=", 2)
    run_decide("record d.csbd --from log.csv --outcome timeout= --skip 30")
    assert (get_status()["trials"], get_status()["failed"]) == (100, 1)


def test_row_numbers_that_only_look_like_ids_can_be_ignored(run_decide, get_status):
    Path("monday.csv").write_text("id,name,reward\n1,nano,1\n2,nano,0\n3,mini,1\n4,mini,1\n")
    Path("tuesday.csv").write_text("id,name,reward\n1,nano,0\n2,nano,0\n3,mini,1\n4,mini,1\n")
    run_decide("record d.csbd --from monday.csv")
    assert "add --column id=" in run_decide("record d.csbd --from tuesday.csv", 2)
    run_decide("record d.csbd --from tuesday.csv --column id=")
    assert get_status()["trials"] == 8


def test_where_lower_is_better_files_and_single_outcomes_keep_their_own_values(run_decide):
    Path("arms.csv").write_text("name,cost,failures,trials\na,1,10,100\nb,2,0,100\n")
    run_decide("new d.csbd --arms arms.csv --threshold 0.3 --lower-is-better")
    Path("log.csv").write_text("name,reward\nb,0.25\nb,1\n")
    run_decide("record d.csbd --from log.csv")
    run_decide("record d.csbd b 0.75")
    with csb.Decision.open("d.csbd") as decision:
        assert list(decision.arms["mean"]) == pytest.approx([0.1, 2 / 103])
        assert decision.verdict.action == ("a",)


def test_changes_are_logged_and_an_exported_log_reads_back(run_decide, get_status):
    for arguments in (
        "add d.csbd '=1+1 <b>' 0.2",
        "record d.csbd '=1+1 <b>' 0,5 --id q1",
        "record d.csbd nano --failed",
        "record d.csbd nano --tally 14 20",
        "record d.csbd large 1",
        "undo d.csbd",
        "reprice d.csbd nano 0.15",
        "retire d.csbd large",
        "export d.csbd out",
    ):
        run_decide(arguments)
    assert "(undone) large: 1" in run_decide("log d.csbd")
    assert "<b>" not in Path("out/report.html").read_text("utf-8")
    assert "\n'=1+1 <b>," in Path("out/arms.csv").read_text("utf-8")
    with csb.Decision.open("d.csbd") as original:
        copy = csb.Decision.create(None, dict(original.arms[["name", "cost"]].values), 0.85)
        copy.record_file("out/outcomes.csv")
        columns = ["name", "trials", "mean"]
        assert original.arms.failed.sum() == 1
        assert copy.arms[columns].equals(original.arms[columns])


def test_next_starts_without_the_slow_libraries(run_decide, get_status):
    run_decide("change d.csbd --goal serve")
    code = (
        "import sys; from csb_engine.cli import main; main(['decide', 'next', 'd.csbd']); "
        "print({'numba', 'pandas', 'scipy', 'matplotlib', 'pyarrow'} & set(sys.modules))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(csb.__file__).parents[1])}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.splitlines()[1:] == ["set()"]


def test_the_example_reaches_a_verdict_for_a_fraction_of_the_full_cost(run_decide):
    assert "is the cheapest that is good enough" in run_decide("example e.csbd")
    with csb.Decision.open("e.csbd") as decision:
        assert (decision.verdict.scope, len(decision.items)) == ("item_set", 1000)
        assert 0 < decision.spend < 54
