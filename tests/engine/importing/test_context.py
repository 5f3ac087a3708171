"""Test tables with plain headers, whose other cells or caption make the reading ambiguous."""

import shlex

import pytest
from import_helpers import catch_question, read_text, summarise_arms

import csb_engine as csb
from csb_engine.cli import main
from csb_engine.cli.import_options import format_import_options
from csb_engine.importing.formats import delimited

RUNNING_TOTALS = "date,ad,views,clicks\n1,a,10,1\n2,a,20,3\n3,a,40,8"
DUPLICATE_IDS = "trial_id,model,score\nx,a,1\ny,a,0\nx,a,1"
CASES = {
    "title": ("Lower is better\n\nmodel,score\na,0.1\nb,0.2", (None, 0.9, None)),
    "footer": ("model,score\na,0.1\nb,0.2\n\nScores are WER", (None, 0.9, None)),
    "markdown": ("Lower is better.\n\n|model|score|\n|-|-|\n|a|0.1|", (None, 0.9, None)),
    "percent title": ("Values in %\n\nmodel,score\na,0.5\nb,0.2", (None, 0.005, None)),
    "rank": ("rank,model,score\n1,a,0.1\n2,b,0.2", (None, 0.9, None)),
    "metric": ("model,metric,score\na,CRPS,0.1", (None, 0.9, None)),
    "error as mean": ("model,error\na,0.1\nb,0.2", (None, 0.9, None)),
    "cpm": ("ad,views,clicks,CPM\na,100,4,5", (0.005, 0.04, 100)),
    "pack": ("model,score,price,per\na,0.5,5,1000\nb,0.6,1,1", (0.005, 0.5, None)),
    "negative sentinel": ("model,score\na,1\na,-1\na,0", (None, 0.5, 2)),
    "large sentinel": ("product,rating\na,4\na,999\na,2", (None, 3, 2)),
    "late sentinel": ("model,score\n" + "a,1\n" * 3000 + "a,-1", (None, 1, 3000)),
    "outage note": ("model,score,notes\na,1,\na,1,\na,0,API timeout at 30 s", (None, 1, 2)),
    "running totals": (RUNNING_TOTALS, (None, 0.2, 40)),
    "newest first": ("date,ad,views,clicks\n3,a,40,8\n2,a,20,3\n1,a,10,1", (None, 0.2, 40)),
    "running cost": (
        "model,score,cost\n" + "".join(f"a,1,{cost}\n" for cost in range(1, 6)),
        (None, 1, 5),
    ),
    "cumulative cost": (
        "model,score,cost\n" + "".join(f"{'ba'[n % 2]},1,{2 * n + n % 2}\n" for n in range(1, 9)),
        (3, 1, 4),
    ),
    "cumulative cost by arm": (
        "model,score,cumulative cost\na,1,2\nb,1,1\na,0,6\nb,1,2",
        (3, 0.5, 2),
    ),
    "duplicate ids": (DUPLICATE_IDS, (None, 0.5, 2)),
    "duplicate tallies": ("ad,views,clicks\na,10,1\nb,10,2\na,10,1", (None, 0.1, 10)),
    "defined score": ("model,score\na,0.1\nb,0.2\n\nscore is the miss ratio", (None, 0.9, None)),
    "price caption": ("Prices per 1,000 calls\n\nmodel,score,price\na,0.5,5", (0.005, 0.5, None)),
    "free failure": ("model,score,cost\na,1,2\na,0,2\na,0,0", (2, 0.5, 2)),
    "cost sentinel": ("model,score,cost\na,1,2\na,0,2\na,0,9999", (2, 0.5, 2)),
    "no cost": ("model,score,cost\nb,1,2\na,0.5,9999", (None, 0.5, None)),
    "defined value": ("product,rating\na,4\na,0\na,2\n\n0 = not rated", (None, 3, 2)),
    "statistic row": ("model,task,score\na,1,1\na,2,0\na,accuracy,0.5", (None, 0.5, 2)),
    "unsorted totals": ("day,ad,views,clicks\n2,a,20,3\n3,a,40,8\n1,a,10,1", (None, 0.2, 40)),
    "subtotal": ("ad,views,clicks\nc,7,1\nb,10,1\nd,20,3\na,30,4", None),
    "repeated snapshot": ("day,ad,views,clicks\n1,a,10,1\n2,a,10,1", (None, 0.1, 10)),
    "label of items": ("model,task,score,type\na,1,1,warm\na,2,0,test\nb,2,1,test", (None, 0, 1)),
    "two scales": ("model,score\na,1\na,0\nb,5\nb,3", (None, 0.5, 2)),
    "mixed scales": ("model,score\na,1\na,0\nb,100\nb,0", (None, 0.5, 2)),
    "split": ("model,split,accuracy\na,train,0.9\na,test,0.6", (None, 0.6, None)),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_question_offers_the_intended_reading(text, expected, tmp_path):
    results = [(choice, read_text(text, **choice)) for choice in catch_question(text).choices]
    choice, result = next(pair for pair in results if summarise_arms(pair[1]).get("a") == expected)
    assert read_text(text, spec=csb.ImportSpec.from_toml(result.spec.to_toml())).arms == result.arms
    (path := tmp_path / ("table.md" if "|" in text else "table.csv")).write_text(text)
    spec_path = tmp_path / "spec.toml"
    arguments = shlex.split(format_import_options(choice))
    assert main(["arms", str(path), "--save-spec", str(spec_path), *arguments]) == 0
    assert csb.read_arms(path, spec=spec_path).arms == result.arms


@pytest.mark.parametrize(
    "text",
    [
        "Results at 95% confidence\n\nmodel,score\na,0.1\nb,0.2",
        "rank,model,score\n1,a,0.2\n2,b,0.1",
        "name,reward\na,1\na,-1\na,0",
        "model,accuracy,vendor,colour,notes\na,0.5,acme,me,old",
        "name,reward\na,99\na,80",
        "model,rating\na,1\na,4.5\na,10",
        "model,score,notes\na,1,rerun after a timeout\na,0,sign error",
        "date,ad,views,clicks\n1,a,10,1\n2,a,30,3\n3,a,20,8",
        "model,score,price,currency\na,0.5,5,USD\nb,0.6,1,USD",
    ],
)
def test_similar_table_needs_no_confirmation(text):
    assert read_text(text).arms


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("model,score,k\na,0.5,3", "k"),
        ("ad,views,clicks,outlay\na,100,4,2", "outlay"),
        ("model,score,goal\na,0.5,minimise", "goal"),
        ("model,accuracy,scale\na,0.5,log", "scale"),
    ],
)
def test_unused_column_that_may_matter_is_asked_once(text, header):
    assert [choice.headers for choice in catch_question(text).proposal.open_choices] == [(header,)]
    assert read_text(text, spec=read_text(text, accept=True).spec).arms


@pytest.mark.parametrize(("header", "key"), [("trial_id", "id"), ("task", "item")])
def test_late_repeat_is_asked_for_arms_and_passed_on_for_a_decision(header, key):
    text = f"model,{header},score\n" + "".join(f"a,t{index},1\n" for index in range(5000))
    assert read_text(text).arms[0].histogram.count == 5000
    text += "a,t4000,0"
    choices = catch_question(text).choices
    assert {read_text(text, **c).arms[0].histogram.count for c in choices} == {5000, 5001}
    trials = read_text(text, purpose="trials", keep_trials=True).trials
    assert trials[key].to_pylist()[-2:] == ["t4999", "t4000"]


def test_running_totals_are_asked_unless_a_count_falls():
    text = "day,ad,views,clicks\n" + "".join(f"{n},a,{10 * n},{n}\n" for n in range(1, 3000))
    assert read_text(text, accept=True).arms[0].histogram.count == 29_990
    catch_question(text)
    catch_question("day,ad,views,clicks\n1,a,10,1\n2,a,20,3")
    assert read_text("day,ad,views,clicks\n1,a,10,3\n2,a,20,1").arms[0].histogram.count == 30


def test_failure_word_is_asked_for_a_decision():
    catch_question("model,score\na,1\na,timeout", purpose="trials")


@pytest.mark.parametrize("header", ["task", "id", "query"])
def test_wide_table_gives_items_and_segments(header):
    text = f"{header},category,x,y\nq,s,1,0\nr,t,0,0"
    trials = read_text(text, purpose="trials", keep_trials=True, accept=True).trials
    assert trials["item"].to_pylist() == ["q", "q", "r", "r"]
    assert trials["segment"].to_pylist() == ["s", "s", "t", "t"]


def test_sum_row_is_asked_whatever_its_name():
    text = "ad,views,clicks\na,10,1\nb,20,3\nEveryone,30,4"
    arm_counts = [len(read_text(text, **choice).arms) for choice in catch_question(text).choices]
    assert arm_counts == [2, 3]
    assert len(read_text(text.replace("30,4", "30,5")).arms) == 3


def test_mixed_currencies_are_asked():
    question = catch_question("model,score,price,currency\na,0.5,150,JPY\nb,0.6,1,USD")
    assert [choice.headers for choice in question.proposal.open_choices] == [("currency",)]


def test_empty_keep_last_sums_every_row():
    assert read_text(RUNNING_TOTALS, keep_last=[]).arms[0].histogram.count == 70


def test_keep_last_spans_batches():
    text = "model,task,score\n" + "".join(f"a,{i},{x}\n" for x in (0, 1) for i in range(60_000))
    result = read_text(text, keep_last=["model", "task"], accept=True)
    assert summarise_arms(result) == {"a": (None, 1, 60_000)}


@pytest.mark.parametrize("cost_per", [0, "0", "per", "missing"])
def test_invalid_cost_per_is_rejected(cost_per):
    with pytest.raises(csb.InputError):
        read_text("name,mean,cost,per\na,0.5,5,0", cost_per=cost_per, accept=True)


@pytest.mark.parametrize(
    ("cost_per", "expected"), [("cumulative", [1, 3]), ("cumulative-by-arm", [3.9999, 4])]
)
def test_cumulative_cost_spans_batches(cost_per, expected):
    rows = (f"a,1,{4 * index + 1}\nb,0,{4 * index + 4}\n" for index in range(30_000))
    result = read_text("model,score,cost\n" + "".join(rows), cost_per=cost_per)
    assert [arm.cost for arm in result.arms] == expected


def test_cumulative_cost_of_tallies_is_divided_by_trials():
    text = "ad,views,clicks,spend\na,10,1,5\na,10,0,\na,5,1,9\na,30,2,20"
    result = read_text(text, cost_per="cumulative", keep_last=[], accept=True)
    assert result.arms[0].cost == 16 / 40  # Rows 3 and 4 have no known increment.


@pytest.mark.parametrize(
    ("last_row", "options"), [("a,1,1", {}), ("a,1,9", {"exclude": {"model": "b"}})]
)
def test_cumulative_cost_that_decreases_or_is_filtered_is_rejected(last_row, options):
    text = f"model,score,cost\na,1,2\nb,0,3\n{last_row}"
    with pytest.raises(csb.InputError):
        read_text(text, cost_per="cumulative", accept=True, **options)


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("model,task,score", "a,{},1", {}),
        ("model,rating,cost", "a,4.{},2", {}),
        ("model,score,cost", "a,0.{},NA", {}),
        ("model,task,score", "a,{},1", {"exclude": {"task": "7"}}),
    ],
)
def test_long_log_is_read_once(header, row, options, monkeypatch):
    def iter_batches(*arguments):
        yield from iter_delimited_batches(*arguments)
        complete_reads.append(arguments)

    complete_reads, iter_delimited_batches = [], delimited.iter_delimited_batches
    monkeypatch.setattr(delimited, "iter_delimited_batches", iter_batches)
    assert read_text("\n".join([header, *map(row.format, range(60_000))]), **options).arms
    assert len(complete_reads) == 1


@pytest.mark.parametrize("last_row", ["a,999,$2.5", "a,4.5,$9999", "a,4.5,NA"])
def test_late_placeholder_is_asked_in_a_log_of_ratings(last_row):
    rows = (f"a,4.{index},$2.{index % 7}" for index in range(9000))
    text = "\n".join(["model,rating,cost", *rows])
    assert read_text(text).arms
    catch_question(f"{text}\n{last_row}")


def test_unique_column_of_a_log_is_not_proposed_as_name():
    text = "serial,machine,result\ns1,a,PASS\ns2,a,FAIL\ns3,b,PASS\ns4,b,PASS"
    assert summarise_arms(read_text(text, accept=True)) == {"a": (None, 0.5, 2), "b": (None, 1, 2)}
