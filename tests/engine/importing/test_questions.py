"""Test that a guess is never taken without confirmation, and that a certainty needs none."""

import json
import math

import pytest
from import_helpers import catch_question, read_text, summarise_arms

from csb_engine.importing.sources import read_arms

HALF = {"a": (None, 0.5, 2), "b": (None, 1, 1)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,reward\na,1\na,0\nb,1", HALF),
        ("model,task,passed,notes\na,1,yes,slow\na,2,no,\nb,1,yes,rerun", HALF),
        ("model,task,category,correct\na,1,x,1\na,2,y,0\nb,1,x,1", HALF),
        ("model,correct,error\na,1,\na,0,\na,,quota\nb,1,", HALF),
        ("name,reward,error\na,1,0\na,0,0\na,0,1\nb,1,0", HALF),
        ("name,successes,trials\na,1,2\nb,1,1", HALF),
        ("name,successes,failures\na,1,1\nb,1,0", HALF),
        ("item,segment,name,reward\n1,x,a,1\n1,y,a,0\n2,x,b,1", HALF),
        ("variant,day,visitors,clicks\na,1,6,2\na,2,4,3\na,3,,", {"a": (None, 0.5, 10)}),
        ("ad,views,clicks,spend\na,100,4,2", {"a": (0.02, 0.04, 100)}),
        ("Model,Accuracy (%),Price ($)\na,62.5,3", {"a": (3, 0.625, None)}),
        ("name,cost,mean,sd,count\na,8,4,1,30", {"a": (8, 4, 30)}),
        ("product,1 star,2 stars,3 stars\na,1,0,3", {"a": (None, 2.5, 4)}),
    ],
)
def test_table_without_guess_needs_no_confirmation(text, expected):
    assert summarise_arms(read_text(text)) == expected


@pytest.mark.parametrize(
    ("text", "options", "expected_mean"),
    [
        # Roles
        ("model,score,correct\na,0.5,1\na,0.5,0\na,1,1", {"columns": {"reward": "correct"}}, 2 / 3),
        ("model,n,no mistakes\na,10,9", {"columns": {"successes": "no mistakes"}}, 0.9),
        ("name,model,score\nr1,a,0.5\nr2,b,1", {"columns": {"name": "model"}}, 0.5),
        (
            "model,task,score,max_score\na,1,1,2\na,2,1,4",
            {"columns": {"maximum": "max_score"}},
            0.375,
        ),
        (
            "variant,converted,users\na,1,30\na,0,70",
            {"columns": {"reward": "converted", "count": "users"}},
            0.3,
        ),
        (
            "model,task,success,clarity\na,1,true,0.2\na,2,true,0.4",
            {"columns": {"reward": "clarity"}},
            0.3,
        ),
        ("treatment,rating,heads\na,5,10\na,4,30", {"columns": {"count": "heads"}}, 4.25),
        ("group,therapy,score\n1,a,0.5\n2,b,0.7", {"columns": {"name": "therapy"}}, 0.5),
        ("model,correct,status\na,1,200\na,0,503", {"columns": {"error": "status"}}, 1),
        ("model,score,unit\na,0.8,percent", {"scale": "percent"}, 0.008),
        # Scale and direction
        ("ad,CTR\na,0.7", {"scale": "percent"}, 0.007),
        ("ad,CTR\na,0.7", {"scale": "fraction"}, 0.7),
        ("model,accuracy\na,70", {"scale": "percent"}, 0.7),
        ("model,accuracy (%)\na,0.7", {"scale": "fraction"}, 0.7),
        ("model,loss score\na,0.1", {"lower_is_better": True}, 0.9),
        ("model,loss score\na,0.1", {"lower_is_better": False}, 0.1),
        ("model,n,Correct (%)\na,200,85", {}, 0.85),
        ("policy,reward,episodes\na,0.5,10", {}, 0.5),
        ("treatment,time,score\na,before,0\na,after,1", {"where": {"time": "after"}}, 1),
        ("variant,converted,spend\na,1,20\na,0,0", {"columns": {"cost": ""}}, 0.5),
        # Blanks and failed trials
        ("model,correct\na,1\na,", {"blank": "zero"}, 0.5),
        ("model,correct\na,1\na,NA", {"blank": "skip"}, 1),
        ("ad,day,views,clicks\na,1,10,5\na,2,10,", {"blank": "zero"}, 0.25),
        ("model,correct,state\na,1,ok\na,0,timeout", {"columns": {"error": "state"}}, 1),
        ("model,correct,error\na,1,\na,0,bad JSON", {"columns": {"error": ""}}, 0.5),
        ("model,score\na,1\na,timeout", {"outcomes": {"timeout": math.nan}}, 1),
        (
            "model,n,correct,errors\na,10,6,2",
            {"columns": {"successes": "correct", "failures": "errors"}},
            0.75,
        ),
        # Pooling and totals
        ("model,mode,correct\na,x,1\na,y,0", {"where": {"mode": "x"}}, 1),
        (
            "model,temperature,correct\na,0,1\na,0,1\na,0.7,0\na,0.7,1",
            {"columns": {"name": "model"}},
            0.75,
        ),
        ("model,prompt,score\na,v1,1\na,v2,0", {"where": {"prompt": "v2"}}, 0),
        ("model,epoch,accuracy\na,1,0.2\na,2,0.8", {"where": {"epoch": "2"}}, 0.8),
        ("name,mean\na,0.2\nb,0.4\nAverage,0.3", {"exclude": {"name": "Average"}}, 0.2),
        ("name,mean\na,0.2\nTotal,0.3", {"exclude": {}}, 0.2),
        ("model,correct\na,1\nA,0", {}, 1),
        # Structure
        ("x,a,b\nVisitors,10,20\nConversions,1,5", {"transpose": True}, 0.1),
        ("model,metric,value\na,accuracy,0.5\na,cost,2", {"pivot": ["metric", "value"]}, 0.5),
        ("a,b\n1,0\n0,0", {"wide": True}, 0.5),
        ("name;cost;mean\na;1.234;1", {"decimal_mark": ","}, 1),
        ("|model|score|\n|-|-|\n|a|0.5<sup>1</sup>|", {}, 0.5),
    ],
)
def test_guess_is_asked_and_options_settle_it(text, options, expected_mean):
    question = catch_question(text)
    assert question.choices
    for choice in question.choices:
        assert read_text(text, **choice).arms
    result = read_text(text, accept=True, **options)
    assert summarise_arms(result)["a"][1] == pytest.approx(expected_mean)
    assert read_text(text, spec=result.spec).arms == result.arms


def test_cost_beside_trials_has_two_readings():
    text = "model,n,correct,cost\na,100,50,8"
    costs = {read_text(text, **choice).arms[0].cost for choice in catch_question(text).choices}
    assert costs == {8, 0.08, None}
    assert read_text(text, columns={"cost": "cost"}).arms[0].cost == 8


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("account_id,variant,purchases\n900,a,3\n800,a,0\n700,b,2", "account_id"),
        ("product,rating,returns,sold\na,5,1,3\nb,4,0,2", "rating"),
    ],
)
def test_ids_and_ratings_are_never_offered_as_trials(text, header):
    question = catch_question(text)
    specs = [read_text(text, **choice).spec for choice in question.choices]
    assert specs
    assert all(spec.columns.get("trials") != (header,) for spec in specs)


@pytest.mark.parametrize("header", ["answer", "model_output", "response", "prediction"])
def test_answers_are_never_offered_as_the_reward(header):
    text = f"model,{header},mark\na,Yes,C\na,Yes,I\nb,No,C\nb,Yes,C"
    specs = [read_text(text, **choice).spec for choice in catch_question(text).choices]
    assert {spec.columns["reward"] for spec in specs} == {("mark",)}


@pytest.mark.parametrize(
    ("header", "row", "last_row"),
    [
        ("model,correct", "a,1", "a,"),
        ("model,correct", "a,1", "a,partly"),
        ("model,correct", "a,1", "Total,3000"),
        ("model,correct,state", "a,1,ok", "a,0,timeout"),
        ("model,effort,correct", "a,low,1", "a,high,1"),
    ],
)
def test_guess_below_the_sampled_rows_is_asked(header, row, last_row):
    text = "\n".join([header, *[row] * 3000])
    assert read_text(text).arms[0].histogram.count == 3000
    catch_question(f"{text}\n{last_row}")


def test_parent_cost_in_json_is_asked_and_keys_become_columns(tmp_path):
    runs = [{"model": "a", "cost": 9, "cases": [{"correct": True}, {"correct": False}]}]
    (path := tmp_path / "runs.json").write_text(json.dumps(runs))
    assert catch_question(path).proposal.spec.record_path == ("*", "cases", "*")
    tasks = {f"q{i}": {"by": {"a": {"ok": i > 0}, "b": {"ok": True}}} for i in range(4)}
    path.write_text(json.dumps(tasks))
    result = read_arms(path, record_path="*.by.*", accept=True, keep_trials=True)
    assert summarise_arms(result) == {"a": (None, 0.75, 4), "b": (None, 1, 4)}
    assert set(result.trials["item"].to_pylist()) == set(tasks)


def test_second_table_is_asked():
    text = "|model|score|\n|-|-|\n|a|0.5|\n\ntext\n\n|model|score|\n|-|-|\n|a|1|"
    means = {read_text(text, **choice).arms[0].mean for choice in catch_question(text).choices}
    assert means == {0.5, 1}
