"""Test that a specification is complete, round-trips, and is all that conversion uses."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
from import_helpers import catch_question, read_text, summarise_arms

from csb_engine.importing.conversion import convert_table
from csb_engine.importing.sources import read_arms
from csb_engine.importing.spec import ImportSpec
from csb_engine.importing.table import SourceTable
from csb_engine.utils.errors import InputError

LOG = "llm;effort;mark;paid\na;low;good;0,1\na;low;hung;0\na;high;poor;0,3\na;high;good;0,5"
OPTIONS = {
    "columns": {"name": ["llm", "effort"], "reward": "mark", "cost": "paid"},
    "outcomes": {"Good": 1, "poor": 0, "hung": math.nan},
}
EXPECTED = {"a / low": (0.1, 1, 1), "a / high": (0.4, 0.5, 2)}


def make_table(headers, *rows):
    return SourceTable((), iter).with_rows(headers, list(enumerate(rows, 2)))


def test_saved_spec_round_trips_and_needs_no_question(tmp_path):
    result = read_text(LOG, save_spec=tmp_path / "spec.toml", **OPTIONS)
    assert summarise_arms(result) == EXPECTED
    assert ImportSpec.load(tmp_path / "spec.toml") == result.spec
    assert (result.spec.delimiter, result.spec.decimal_mark) == (";", ",")
    assert summarise_arms(read_text(LOG, spec=tmp_path / "spec.toml")) == EXPECTED


def test_known_spec_applies_to_the_same_headers_in_any_dialect():
    known_specs = [read_text(LOG, **OPTIONS).spec.to_toml()]
    text = "Title\n" + LOG.replace(",", ".").replace(";", ",")
    assert summarise_arms(read_text(text, known_specs=known_specs)) == EXPECTED
    catch_question(LOG.replace("paid", "fee"), known_specs=known_specs)
    catch_question(LOG + "\na;low;;0,1", known_specs=known_specs)
    catch_question(LOG + "\na;low;fair;0,1", known_specs=known_specs)


def test_option_replaces_the_outcome_of_a_spec():
    text = "model,precision,recall\na,0.5,0.25"
    spec = read_text(text, accept=True).spec
    assert read_text(text, spec=spec, columns={"reward": "recall"}).arms[0].histogram.rewards == (
        0.25,
    )


@pytest.mark.parametrize("cell", ["yes", "NA", "", "free", "1,234"])
def test_conversion_knows_no_words(cell):
    spec = ImportSpec(layout="observations", columns={"name": ("cost",), "reward": ("name",)})
    assert convert_table(make_table(["cost", "name"], ["Total", "1"]), spec).arms[0].name == "Total"
    with pytest.raises(InputError, match="Row 3, column “name”"):
        convert_table(make_table(["cost", "name"], ["a", "1"], ["a", cell]), spec)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"scale": "permille"}, "scale"),
        ({"wide": "yes"}, "wide"),
        ({"colums": {}}, "colums"),
        ({"columns": {"nam": "x"}}, "columns"),
        ({"columns": {"name": 3}}, "columns"),
        ({"columns": {"name": "absent"}}, "columns"),
        ({"columns": {"reward": "mean", "sd": "mean", "trials": "mean"}}, "columns"),
        ({"outcomes": {"x": "1"}}, "outcomes"),
        ({"reward_range": (1, 0)}, "reward_range"),
        ({"encoding": 3}, "encoding"),
    ],
)
def test_invalid_option_names_its_field(options, field):
    with pytest.raises(InputError) as raised:
        read_text("name,mean\na,1", **options)
    assert raised.value.field == field


def test_trial_table_keeps_each_role():
    text = "item,segment,name,reward,cost,error,accepted\n"
    text += "q,s,a,1,2,,no\nr,,a,,3,quota,\nq,s,b,0.5,,,yes"
    assert read_text(text).trials is None
    assert summarise_arms(result := read_text(text, keep_trials=True))["a"] == (2, 1, 1)
    keys = ("row", "name", "item", "segment", "reward", "cost", "error", "accepted")
    assert [tuple(map(row.get, keys)) for row in result.trials.to_pylist()] == [
        (2, "a", "q", "s", 1, 2, False, False),
        (3, "a", "r", None, None, 3, True, None),
        (4, "b", "q", "s", 0.5, None, False, True),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "name,successes,trials,total_cost\na,1,4,2",
            [("a", 0, 3, 0.5, None), ("a", 1, 1, 0.5, None)],
        ),
        ("task,x,y,y cost\nq,1,0,3", [("x", 1, 1, None, "q"), ("y", 0, 1, 3, "q")]),
        ("model,n,accuracy\na,3,0.667", [("a", 0, 1, None, None), ("a", 1, 2, None, None)]),
        ("model,accuracy,runs\na,0.853,3", None),
        ("model,mean,sd,n\na,0.5,0.1,10", None),
        ("name,reward,weight\na,0,0.5\na,1,0.5", None),
    ],
)
def test_only_counted_layouts_have_trials(text, expected):
    result = read_text(text, keep_trials=True, accept=True)
    rows = result.trials and result.trials.select(["name", "reward", "count", "cost", "item"])
    assert (rows and [tuple(row.values()) for row in rows.to_pylist()]) == expected
    assert result.arms[0].histogram.counted == bool(expected)


def test_several_files_are_one_table(tmp_path):
    paths = [tmp_path / "small.csv", tmp_path / "large.jsonl"]
    paths[0].write_text("Task;Correct\n1;1\n2;0")
    paths[1].write_text('{"correct": true, "task": 1}\n{"task": 2, "correct": true}')
    result = read_arms(paths, columns={"name": "file"})
    assert summarise_arms(result) == {"small": (None, 0.5, 2), "large": (None, 1, 2)}
    assert read_arms(paths, spec=result.spec).arms == result.arms
    paths[1].write_text('{"correct": true}\n{"correct": "1x"}')
    with pytest.raises(InputError, match=r"large\.jsonl: Row 2"):
        read_arms(paths, spec=result.spec)


def test_spec_of_several_files_keeps_the_proposed_roles(tmp_path):
    (path := tmp_path / "games.csv").write_text("agent,wins,losses\na,3,1")
    result = read_arms([path, path], columns={"successes": "wins"}, accept=True)
    assert read_arms([path, path], spec=result.spec).arms == result.arms


def test_builtin_table_loads_no_table_library():
    script = (
        "import sys, csb_engine as csb; csb.ImportSpec().to_toml();"
        "assert len(csb.read_arms('movielens-1m').arms) == 18;"
        "assert not {'pandas', 'pyarrow', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_evaluation_logs_ask_only_about_scores_and_pooling():
    logs = Path(__file__).parents[2] / "data" / "evaluation_logs" / "inspect"
    paths = sorted((logs / "models").iterdir())
    assert summarise_arms(read_arms(paths)) == summarise_arms(read_arms(logs / "models"))
    assert len(read_arms(paths).arms) == 2
    assert read_arms(paths, columns={"name": "file"}).costs.keys() == {"small", "large"}
    catch_question([paths[0], paths[0]])
    trials = read_arms(paths[0], purpose="trials", keep_trials=True).trials
    assert sorted(trials["item"].to_pylist()) == list("11223344")
    assert trials["segment"].null_count == 0
    question = catch_question(logs / "scorers.json")
    rewards = {
        read_arms(logs / "scorers.json", **c).spec.columns["reward"] for c in question.choices
    }
    assert len(rewards) > 1
