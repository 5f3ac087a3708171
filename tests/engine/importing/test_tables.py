import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from import_helpers import catch_question, read_text

from csb_engine.importing.formats import text_source
from csb_engine.importing.sources import read_arms
from csb_engine.utils.errors import InputError

TABLES = Path(__file__).parents[2] / "data" / "tables"
CLEAN = [("Comédie", 0.25, 0.6), ("NA", 0.5, 0.7), ("War", 0.75, 0.8)]
TWO = [("A", 1, 0.5), ("B", 2, 0.25)]


def list_arms(result):
    return [(arm.name, arm.cost, arm.mean) for arm in result.arms]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("clean.csv", CLEAN),
        ("european-excel.csv", CLEAN),
        ("title-above.csv", CLEAN),
        ("unicode-text.txt", CLEAN),
        ("observations.csv", [("small", 0.0002, 0.5), ("large", 0.004, 0.75)]),
        ("missing-cost.csv", [("War", 0.25, 0.6), ("Drama", None, 0.7)]),
    ],
)
def test_samples(file, expected):
    assert list_arms(read_arms(TABLES / file)) == expected


def test_names_stay_text():
    names = [arm.name for arm in read_arms(TABLES / "names-stay-text.csv").arms]
    assert names == ["=1+1", "<b>cost<5</b>", "R&B", "$x^$", "_first", "007"]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("bad-duplicate.csv", "Row 3, column “name”: “War” is a duplicate of the name in row 2"),
        ("bad-number.csv", "Row 3, column “cost”: “cheap” is not a number"),
        ("absent.csv", "There is no such file"),
    ],
)
def test_bad_samples(file, message):
    with pytest.raises(InputError, match=f"{file}: {message}"):
        read_arms(TABLES / file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["Comédie", "Größe", "Children’s", "é", "5 € – niño", "½ × 2"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end, name):
    path = tmp_path / "arms.csv"
    path.write_bytes(f"name,cost,mean{line_end}{name},1,0.5{line_end}".encode(encoding))
    assert list_arms(read_arms(path)) == [(name, 1, 0.5)]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("sep=;\nname;cost;mean\nA;1;0,5\nB;2;0,25", "Used 2 rows"),
        (",Accuracy,Model name,Price ($)\n0,50%,A,1\n1,25%,B,2", "ignored “Column A”"),
        ("name\tcost\tmean\t\nA\t1\t50%\ta remark\nB\t2\t0.25\t", ""),
        (",cost,mean\nA,1,.5\nB,2,.25", ""),
        ('"name" "cost" "mean"\n"1" "A" 1 0.5\n"2" "B" 2 0.25', "ignored “Column A”"),
        ('"name" , "cost" , "mean"\n"A" , 1 , .5\n"B" , 2 , "0.25" ', ""),
        ("name   cost  mean\nA      1     0.5\nB      2     0.25", ""),
        ("Genre, cost and mean\nYear,2024\nname,cost,mean\nA,1,.5\nB,2,.25", "rows 1, 2"),
        ("name,cost,mean\nA,1,.5\nname,cost,mean\nB,2,.25", "repeating the header (row 3)"),
        ("name,cost,mean\nA,1,.5\nB,2,.25\nTotal,3,\n\nSource: us", "by “name” (row 4)"),
        ("name,cost,mean\nA,1,.5\nB,2,.25\n\nSource: us", "below the table (row 5)"),
        ("arm,score,cost\nA,TRUE,1\nA,no,\nB,.25,2\nB,NA,2", "with no outcome (row 5)"),
        ("name,cost,reward,weight\nA,1,0,2\nB,2,.25,1\nA,,1,2", "histograms"),
    ],
)
def test_layouts_read_as_the_clean_one_with_a_note(text, note):
    result = read_text(text, accept=True)
    assert list_arms(result) == TWO
    assert note in " ".join(result.notes)


def test_names_that_differ_in_case_get_a_note():
    result = read_text("arm,reward\né,1\ne\u0301,0\nÉ,1", accept=True)
    assert list_arms(result) == [("é", None, 0.5), ("É", None, 1)]
    assert "“é” and “É”" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("name,cost,mean\nA,1.234,1", 1.234),
        ('name,cost,mean\nA,"1,234",0.5', 1234),
        ("name;cost;mean\nA;1.234;0,5", 1234),
        ("name;cost;mean\nA;1,234;0,5", 1.234),
        ("name\tcost\treward\n" + "A\t1.234\t1\n" * 3000 + "B\t0,5\t1", 1234),
    ],
    ids=range(5),
)
def test_other_numbers_settle_the_decimal_mark(text, cost):
    assert read_text(text).arms[0].cost == cost


def test_counts_have_thousands_and_no_decimals():
    assert read_text("name;reward;count\nA;1;1.200").arms[0].histogram.count == 1200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("name,mean", "no rows below"),
        ("A,1,0.5\nB,2,0.5", "confirmation"),
        ("name,cost\nA,1", "no reward or mean column"),
        ("name;cost;mean\nA;1.234;1", "“1.234” has two readings"),
        ("name,cost,mean\n\nA,0,25,0,6", "Row 3 has 5 cells"),
        ('name,mean,x\nA,1,"open\nB,1,\nC,1,', "Row 2: a quotation mark"),
        ("name,cost,mean\n,1,1\na,1,1", "Row 2, column “name”: the name is empty"),
        ("name,cost,mean\nA,-1,1", "Row 2, column “cost”: the cost cannot be negative"),
        ("name;cost;mean\nA;1.234;0,5\nB;0.5;0,5", "Row 2, column “cost”: “1.234” could mean"),
        ("name,successes,trials\nA,3,2", "Row 2, column “successes”"),
        ("name\tcost\tmean\nA\t\t1\t0.5", "Row 2 has 4 cells"),
        ("name,cost,mean\nA,$1,1\nB,¥100,1", "Row 3, column “cost”: .* one currency"),
        ("name,score\nA,60%\nA,70", "Row 3, column “score”: .* plain number 70"),
        ("name,reward\nA,1e200", "beyond"),
        ("name,reward,count\nA,1,0.5", "not a whole count"),
        ("name,reward,count\nA,1,0", "Row 2, column “name”"),
        pytest.param(
            "name,mean\n" + "".join(f"a{n},1\n" for n in range(1001)), "Row 1002.*1,000", id="arms"
        ),
    ],
)
def test_errors_name_the_location_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_means_follow_the_reward_range_or_their_sd():
    plain, spread = read_text("name,mean,sd\nA,4,\nB,4,0.5", reward_range=(1, 5)).arms
    assert (plain.histogram.rewards, plain.histogram.weights) == ((1, 5), (0.25, 0.75))
    assert (spread.mean, spread.histogram.sd) == (4, pytest.approx(0.5))


def test_columns_can_be_assigned():
    text = "Kosten im Mai\nSorte;Preis;Wert;cost;cost\nA;1;0,5;9;9\nB;2;0,25;9;9"
    proposal = catch_question(text).proposal
    assert proposal.spec.headers == ("Sorte", "Preis", "Wert", "cost (D)", "cost (E)")
    assert proposal.rows[0] == (3, ("A", "1", "0,5", "9", "9"))
    columns = {"name": "Sorte", "cost": "preis", "mean": "Wert"}
    assert list_arms(read_text(text, columns=columns)) == TWO
    assert read_text(text, columns=columns | {"cost": ""}).arms[0].cost is None
    columns = {"name": "Column A", "cost": "Column B", "mean": "Column C"}
    assert list_arms(read_text("A\t1\t.5\nB\t2\t.25", columns=columns)) == TWO


@pytest.mark.parametrize("purpose", ["costs", "costs_and_trials"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("model;price\na;0,5\nb;", {"a": 0.5, "b": None}),
        ("model,price,context,notes\na,2,8000,old", {"a": 2}),
        ("model,price,precision,recall\na,2,0.5,0.6", {"a": 2}),
        ("ad,views,clicks,spend\na,100,1,5", {"a": 0.05}),
        ("model,n,total cost\na,100,5\nb,10,5", {"a": 0.05, "b": 0.5}),
        ("model,n,correct,price\na,0,0,2\nb,4,2,3", {"a": 2, "b": 3}),
    ],
)
def test_costs_need_no_outcomes(text, expected, purpose):
    assert read_text(text, purpose=purpose).costs == expected


def test_workbook_is_read_from_the_sheet_with_the_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Data")
    for row in (
        [],
        [None, "name", "cost", "mean"],
        [None, 7, 1.375, "0,5"],
        [None, "007", "2,5", 1],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "arms.xlsx")
    result = read_arms(tmp_path / "arms.xlsx")
    assert list_arms(result) == [("7", 1.375, 0.5), ("007", 2.5, 1)]
    assert "worksheet “Data”" in result.notes[1]


@pytest.mark.parametrize("name", ["bomb.xlsx", "bomb.zip"])
def test_bombs_are_rejected_before_unpacking(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ratings.csv", bytes(8 * 2**20))
    with pytest.raises(InputError, match="would unpack to 8 MiB"):
        read_arms(tmp_path / name)


def read_or_describe_error(path):
    try:
        return read_arms(path)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("european", [False, True])
@pytest.mark.parametrize(
    "irregular_row",
    [
        *("", ",,,", "arm,reward,cost,x", "c,1", "c,,,", "c,NA,$2,", ' "c" ,1,1,', "NA,1,1,"),
        *(
            "c,inf,1,",
            "c,-nan,1,",
            "c,0x10,1,",
            "c,1_0,1,",
            "c,cheap,1,",
            "c,1,-1,",
            "c,1,1,1,1",
            ",1,1,",
            'c,1,1,"two\nlines"',
        ),
        'c,1,1,"open',
    ],
)
def test_block_boundaries_do_not_change_the_result(tmp_path, monkeypatch, irregular_row, european):
    rng = np.random.default_rng(0)
    rows = [f"{'ab'[n % 2]},{rng.random()},{1 + n % 7 / 8},{n}" for n in range(700)]
    text = "\n".join(["arm,reward,cost,x", *rows[:400], irregular_row, *rows[400:]])
    if european:
        text = text.replace(",", ";").replace(".", ",")
    (path := tmp_path / "log.csv").write_text(text)
    expected = read_or_describe_error(path)
    monkeypatch.setattr(text_source, "BLOCK_BYTES", 2000)
    assert read_or_describe_error(path) == expected


@pytest.mark.parametrize("source", ["tables/clean.csv", "ml-1m-layout"])
@pytest.mark.parametrize("kind", [InputError, OSError, ValueError, RuntimeError])
def test_progress_rises_to_one_and_cancels_by_raising(source, kind):
    seen = []
    read_arms(TABLES.parent / source, progress=seen.append)
    assert (seen[0], seen[-1], seen) == (0, 1, sorted(seen))

    def cancel(fraction):
        if fraction > 0:
            raise kind("Stop")

    with pytest.raises(kind, match=r"^Stop$"):
        read_arms(TABLES.parent / source, progress=cancel)


def test_groups_with_sd_are_pooled():
    text = "arm,site,mean,sd,n\na,x,0,1,10\na,y,4,1,30"
    histogram = read_text(text, columns={"name": "arm"}).arms[0].histogram
    assert (histogram.mean, histogram.sd, histogram.count) == (3, pytest.approx(2), 40)


def test_reward_range_keeps_per_cent_values():
    assert read_text("ad,CTR (%)\na,0.8").arms[0].mean == 0.008
    assert read_text("ad,CTR (%)\na,0.8", reward_range=(0, 100)).arms[0].mean == 0.8


@pytest.mark.parametrize(
    ("text", "reward_range", "mean", "label"),
    [
        ("model,error rate\na,0.1", None, 0.9, "1 − error rate"),
        ("model,latency\na,100\na,300", None, -200, "−latency"),
        ("model,latency\na,100\na,300", (0, 1000), 800, "1000 − latency"),
        ("model,n,errors\na,10,1", None, 0.9, ""),
    ],
)
def test_lower_is_better(text, reward_range, mean, label):
    result = read_text(text, lower_is_better=True, reward_range=reward_range, accept=True)
    assert (result.arms[0].mean, result.reward_label) == (mean, label)
