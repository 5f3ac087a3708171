"""Every format reads as its CSV file would, within the same limits."""

import csv
import gzip
import io
import json
import random
import uuid
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from csb_engine.importing.formats import text_source
from csb_engine.importing.formats.detection import open_file
from csb_engine.importing.results import Question
from csb_engine.importing.sources import read_arms
from csb_engine.utils.errors import InputError

HEADER = ["model", "score", "cost"]
ROWS = [["é", 1, 0.1], ["é", 0, 0.3], ["b", 0.5, 1.234], ["b", None, 7]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CSV = "model,score,cost\né,1,0.1\né,0,0.3\nb,0.5,1.234\nb,,7\n".encode()
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()


def make_workbook(rows, change=lambda sheet: None):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(stream)
    return stream.getvalue()


def replace_in_zip(data, *pairs):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            part = old.read(name)
            for before, after in pairs:
                part = part.replace(before, after)
            new.writestr(name, part)
    return stream.getvalue()


def make_parquet(records):
    pq.write_table(pa.Table.from_pylist(records), stream := io.BytesIO())
    return stream.getvalue()


def read_bytes(tmp_path, name, data, **options):
    (tmp_path / name).write_bytes(data)
    return read_arms(tmp_path / name, **options)


def list_arms(found):
    return [(arm.name, arm.cost, arm.mean, arm.histogram.count) for arm in found.arms]


STRICT = [
    (f"http://schemas.openxmlformats.org/{part}/2006/", f"http://purl.oclc.org/ooxml/{part}/")
    for part in ("spreadsheetml", "officeDocument")
]
NESTED = [{"model": {"id": r["model"]}, "tags": [1], "eval": r | {"model": None}} for r in RECORDS]
FILES = {
    "a.csv": CSV,
    "a.csv.gz": gzip.compress(CSV),
    "a.jsonl": LINES,
    "a.jsonl.gz": gzip.compress(LINES),
    "a.json": json.dumps(RECORDS, indent=1).replace("null", "NaN").encode(),
    "nested.json": json.dumps({"version": 1, "run": {"results": NESTED}}).encode(),
    "a.parquet": make_parquet(RECORDS),
    "nested.parquet": make_parquet(NESTED),
    "a.md": b"|" + CSV.replace(b",", b"|").replace(b"\n", b"\n|-|-|-|\n", 1),
    "a.xlsx": make_workbook([HEADER, *ROWS]),
}
FILES["strict.xlsx"] = replace_in_zip(
    FILES["a.xlsx"], *[(a.encode(), b.encode()) for a, b in STRICT]
)


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_arms(tmp_path, name):
    result = read_bytes(tmp_path, name, FILES[name], blank="skip", accept="nested" in name)
    assert list_arms(result) == [("é", 0.2, 0.5, 2), ("b", 1.234, 0.5, 1)]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.json", "a.parquet", "a.xlsx"])
def test_truncated_file_is_rejected(tmp_path, name):
    with pytest.raises(InputError, match=r"truncated|not JSON"):
        read_bytes(tmp_path, name, FILES[name][:-9])


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"%PDF-1.7\n\xe2\xe3\xcf\xd3\x81", "a PDF document"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        (b"SQLite format 3\0", "an SQLite database"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Office file"),
        (b"<!DOCTYPE html><p>Sign in", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:1", "Git LFS pointer"),
        (bytes(range(256)), "binary data"),
        (b'{"name": "settings", "debug": true}', "no records"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":' * 900 + b"1" + b"}" * 900, "nested too deeply|no records|confirmation"),
        (b'{"model": "a", "score": 1}\n{"model": "a", "score": 1}\n{"mod', "Line 3 is not JSON"),
    ],
    ids=range(11),
)
def test_unsupported_format_is_identified(tmp_path, data, what):
    with pytest.raises(InputError, match=what):
        read_bytes(tmp_path, "results.csv", data)


def test_gzip_bomb_is_rejected_before_it_is_unpacked(tmp_path):
    bomb = gzip.compress(b"model,score\n") + gzip.compress(b"a,1\n" * 2**20) * 1000
    with pytest.raises(InputError, match="would unpack to 72 MiB"):
        read_bytes(tmp_path, "bomb.csv.gz", bomb)


@pytest.mark.parametrize("seed", range(12))
def test_quoted_cells_are_split_as_the_csv_module_splits_them(tmp_path, monkeypatch, seed):
    rng, pieces = random.Random(seed), ['"', '""', ",", "\n", "\r\n", "a", "é", '", "', "1"]
    rows = [["x" + "".join(rng.choices(pieces, k=rng.randrange(6))), str(n)] for n in range(80)]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as stream:
        ending = rng.choice(["\n", "\r\n"])
        csv.writer(stream, lineterminator=ending).writerows([["name", "mean"], *rows])
    monkeypatch.setattr(text_source, "BLOCK_BYTES", rng.randrange(20, 90))
    table = open_file(tmp_path / "a.csv", None, print).load_table(",")
    assert [list(row) for _, row in table.read_first_rows(99)][1:] == rows


def test_encoding_can_be_named(tmp_path):
    data = "name,mean\nМодель,0.5".encode("cp1251")
    with pytest.raises(Question) as asked:
        read_bytes(tmp_path, "a.csv", data)
    assert read_bytes(tmp_path, "a.csv", data, **asked.value.choices[0]).arms[0].name == "Модель"
    for encoding, message in (("utf-8", "not valid in its encoding"), ("zip", "no encoding")):
        with pytest.raises(InputError, match=message):
            read_bytes(tmp_path, "a.csv", data, encoding=encoding)


def set_formats(*formats):
    def change(sheet):
        for row, number_format in enumerate(formats, 2):
            sheet.cell(row, 2).number_format = number_format

    return change


@pytest.mark.parametrize(
    ("rows", "change", "message"),
    [
        ([["name", "score"], ["a", 0.6], ["a", 0.65], ["b", 70]], set_formats("0%", "0%"), "plain"),
        (
            [["name", "cost", "mean"], ["a", 1, 1], ["b", 2, 1]],
            set_formats('"$"0.00', "0.00 [$€-407]"),
            "one currency",
        ),
        ([["name", "score"], ["a", 1], ["a", "=1-1"]], set_formats(), "Row 3.*no saved value"),
        ([["name", "score"], ["a", "=1-1"]], set_formats(), "no saved value"),
        ([["name", "mean", "unit cost"], ["a", 1, "=1+1"]], set_formats(), "no saved value"),
    ],
)
def test_workbook_is_rejected_where_its_csv_would_be(tmp_path, rows, change, message):
    with pytest.raises(InputError, match=message):
        read_bytes(tmp_path, "a.xlsx", make_workbook(rows, change))


def test_merged_names_hidden_rows_and_accounting_zero(tmp_path):
    def change(sheet):
        set_formats("0%", "0%", "0%")(sheet)
        sheet.merge_cells("A2:A3")
        sheet.row_dimensions[4].hidden = True

    rows = [["name", "score (%)", "cost"], ["a", 0.5, 1], [None, 1, 3], ["b", 0.07, " $ - "]]
    found = read_bytes(tmp_path, "a.xlsx", make_workbook(rows, change))
    assert list_arms(found) == [("a", 2, 0.75, 2), ("b", 0, 0.07, 1)]
    assert "hidden rows were read too (4)" in " ".join(found.notes)
    assert "cost of 0 for “b”" in " ".join(found.notes)


def test_parquet_with_uuid_and_binary_columns_is_read(tmp_path):
    identifiers = [uuid.UUID(int=2**127 + index).bytes for index in range(2)]
    columns = {
        "model": ["a", "a"],
        "score": [1, 0],
        "notes": pa.array([b"\xff" * 12] * 2, pa.binary(12)),
    }
    pq.write_table(
        pa.table(columns | {"uuid": pa.array(identifiers, pa.uuid())}), tmp_path / "a.parquet"
    )
    result = read_arms(tmp_path / "a.parquet", keep_trials=True)
    assert list_arms(result) == [("a", None, 0.5, 2)]
    assert result.trials["id"][0].as_py() == str(uuid.UUID(int=2**127))


@pytest.mark.parametrize("cell", ["$2<sup>3</sup>", "<b>$2</b>", "<s>$5</s> $2"])
def test_markdown_tags_never_join_numbers(tmp_path, cell):
    data = f"|name|cost|mean|\n|-|-|-|\n|a|{cell}|1|".encode()
    assert read_bytes(tmp_path, "a.md", data, accept=True).arms[0].cost == 2


def test_late_key_in_json_lines_is_a_column(tmp_path):
    data = b'{"model": "a", "score": 1}\n' * 2500 + b'{"model": "a", "score": 0, "error": "quota"}'
    with pytest.raises(Question) as raised:
        read_bytes(tmp_path, "a.jsonl", data)
    assert list_arms(raised.value.proposal.result) == [("a", None, 1, 2500)]


def test_parquet_rows_of_empty_strings_are_skipped(tmp_path):
    columns = {"name": ["a", "", "b", ""], "reward": ["1", "", "0", ""]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert [arm.mean for arm in read_arms(tmp_path / "a.parquet").arms] == [1, 0]


def test_parquet_dictionary_bomb_is_rejected(tmp_path):
    notes = pa.DictionaryArray.from_arrays(pa.array([0] * 20_000, pa.int32()), ["x" * 2**18])
    table = pa.table({"name": ["a"] * len(notes), "reward": [1] * len(notes), "notes": notes})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False, write_statistics=False)
    with pytest.raises(InputError, match="5,000 MiB"):
        read_arms(tmp_path / "a.parquet")


@pytest.mark.parametrize("seed", range(8))
def test_irregular_rows_are_split_as_the_csv_module_splits_them(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    lines = ["a,1"] * 6 + ['5" disk,1', 'a, "b,\nc"', "a", "", '"x\n\ny\nz",2', '"a"b,3', "a,1,2"]
    text = rng.choice(["\n", "\r\n", "\r"]).join(rng.choices(lines, k=120))
    (tmp_path / "a.csv").write_bytes(text.encode(rng.choice(["utf-8", "utf-16"])))
    monkeypatch.setattr(text_source, "BLOCK_BYTES", rng.randrange(8, 60))
    rows = open_file(tmp_path / "a.csv", None, print).load_table(",").read_first_rows(999)
    expected = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    assert [(number, list(filter(None, row))) for number, row in rows] == list(
        enumerate(expected, 1)
    )


def test_invalid_utf8_in_a_later_block_is_rejected(tmp_path):
    with pytest.raises(InputError) as raised:
        read_bytes(tmp_path, "a.csv", CSV + b"b,1,1\n" * 300_000 + b"\xff,1,1", encoding="utf-8")
    assert raised.value.field == "encoding"


def test_row_above_the_maximum_length_is_rejected(tmp_path):
    with pytest.raises(InputError, match="8 MiB"):
        read_bytes(tmp_path, "a.jsonl", LINES + b"x" * 13 * 2**20)


@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 2200},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": {"item": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_parquet_encodings_give_the_same_trials(tmp_path, options):
    names, items = ["b", "a", "a"] * 1000, [f"q{index}" for index in range(3000)]
    rewards = [1, 0, 1] * 1000
    table = pa.table({"name": names, "item": items, "reward": rewards})
    pq.write_table(table, tmp_path / "a.parquet", **options)
    result = read_arms(tmp_path / "a.parquet", keep_trials=True)
    assert list_arms(result) == [("b", None, 1, 1000), ("a", None, 0.5, 2000)]
    trials = result.trials.to_pydict()
    assert (trials["name"], trials["item"], trials["reward"]) == (names, items, rewards)
    assert trials["row"] == list(range(1, 3001))
