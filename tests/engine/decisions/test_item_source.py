import openpyxl
import pandas as pd
import pytest

import csb_engine as csb


def read_content(tmp_path, content):
    path = tmp_path / "items.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return csb.read_items(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("q1", ["q1"]),
        ("\ufeff007\r\n\r\n 1.50 \r\n1e3\r\nNA\r\n007\r\n\r\n", ["007", "1.50", "1e3", "NA"]),
        ("é1\nq2\n".encode("utf-16"), ["é1", "q2"]),
        ("\nItem\na,1\nb,2\n", ["a,1", "b,2"]),
        ('item\n"a,1"\n"b ""2"""\n', ["a,1", 'b "2"']),
        ("first one\nsecond, with a comma\nitem\n", ["first one", "second, with a comma", "item"]),
        ("item\nid\nq2\n", ["id", "q2"]),
        ('Title\n\nquestion;item\n"Why;\nnot?";01\nHow, then?;02\n', ["01", "02"]),
        ("```csv\nitem,text\nq1,x\n```\n", ["q1"]),
        ("```csv\ntext,item\nx,q1\n```\n", ["q1"]),
        ("item,,\nq1,,\n,,\nq2,,\n", ["q1", "q2"]),
        ('{"item": 1, "text": "a"}\n{"item": 2, "text": "b"}\n', ["1", "2"]),
        ('["q1", "q2"]', ["q1", "q2"]),
    ],
)
def test_ids_are_read_as_text(tmp_path, content, expected):
    assert list(read_content(tmp_path, content).items()) == [(item, None) for item in expected]


def test_repeated_ids_are_one_item_with_their_segment(tmp_path):
    table = pd.DataFrame(
        {"name": list("aabb"), "item": [1, 2, 1, 3], "segment": ["x", "y", "", ""]}
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in [list(table), *table.to_numpy().tolist()]:
        sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    for name in ("t.csv", "t.parquet", "t.xlsx"):
        assert csb.read_items(tmp_path / name) == {"1": "x", "2": "y", "3": None}


@pytest.mark.parametrize(
    ("content", "quoted_value"),
    [
        ("question_id\n1\n2\n", "question_id"),
        ("task,text\n1,Why?\n", "task"),
        ("a,1\nb,2\n", "“a”"),
        ("item,segment\nq1,x\nq1,y\n", "q1"),
        ("item,text\nq1,x\n,y\n", "Row 3"),
        ("item,item\na,b\n", "2"),
        ("item\n", "items.txt"),
        ("\n", "items.txt"),
    ],
)
def test_an_ambiguous_or_empty_file_is_rejected(tmp_path, content, quoted_value):
    with pytest.raises(csb.InputError, match=quoted_value):
        read_content(tmp_path, content)


def test_a_missing_file_is_rejected(tmp_path):
    with pytest.raises(csb.InputError, match="absent"):
        csb.read_items(tmp_path / "absent.txt")
