"""The vectorised column functions agree with their cell-by-cell definitions."""

import math
import random

import numpy as np
import pyarrow as pa
import pytest

from csb_engine.importing.cells import (
    NumberColumnParser,
    parse_cell_candidates,
    parse_plain_numbers,
)
from csb_engine.importing.concurrency import map_in_threads
from csb_engine.importing.spec import ImportSpec, normalise_word
from csb_engine.importing.table import RowBatch, SourceTable, encode_cells, hash_rows
from csb_engine.utils.errors import InputError

NUMBERS = ["7", "-3", "0.25", "0,25", "1.234", "1,234", "2e3", "1.5E-2"]
OTHERS = [None, "NA", "-", " 4 ", "60%", "$2", "1.234,5", "1,234.5", "1-2", "3/4", ".", "e5"]


@pytest.mark.parametrize("mark", [".", ",", None])
def test_plain_numbers_have_the_value_that_the_cell_parser_gives(mark):
    rng = random.Random(0)
    for _ in range(150):
        cells = [*rng.sample(NUMBERS + OTHERS, rng.randrange(1, 4)), "7"]
        values = parse_plain_numbers(pa.array(["x", *cells])[1:], mark)
        assert values[-1] == 7
        for cell, value in zip(cells, values, strict=True):
            if not math.isnan(value):
                candidates = parse_cell_candidates(cell)
                assert {value} == {float(candidates[m]) for m in mark or ".,"}


@pytest.mark.parametrize("unit", ["${}", "-${}", "{}\u00a0€", "kr. {}", "{}%", "{} %", " {} "])
def test_formatted_numbers_have_the_value_or_error_that_the_cell_parser_gives(unit, monkeypatch):
    def parse_column(cells, spec, role, is_typed):
        batch = RowBatch(np.arange(len(cells)), [pa.array(cells, pa.string())], 1)
        parser = NumberColumnParser(SourceTable(("x",), None, is_typed), spec, role, "x")
        try:
            return repr(parser.parse_batch(batch, parser.scan_batch(batch)).tolist())
        except InputError as error:
            return error.args

    rng = random.Random(0)
    digits = ["7", "99", "250", "0.07", "12.34", "0,25", "1.234", "1,234.5", "1.234,5", "0,123"]
    for _ in range(150):
        cells = [unit.format(number) for number in rng.choices(rng.sample(digits, 3), k=6)]
        cells.insert(rng.randrange(7), rng.choice([None, "NA", "70", "£2", "5%", "%5"]))
        spec = ImportSpec(
            decimal_mark=rng.choice([".", ",", None]),
            scale=rng.choice([None, "percent"]),
            reward_range=rng.choice([None, (0, 100)]),
            missing_words=("na", *rng.choice([(), [normalise_word(unit.format(99))]])),
        )
        arguments = cells, spec, rng.choice(["reward", "cost", "trials"]), rng.random() < 0.3
        actual = parse_column(*arguments)
        with monkeypatch.context() as patch:
            patch.setattr(NumberColumnParser, "_parse_formatted_numbers", lambda *_: math.nan)
            assert actual == parse_column(*arguments)


@pytest.mark.parametrize("unit", ["${:,.2f}", "{:.3f}%", "{:.2f} €"])
def test_few_formatted_numbers_are_left_for_the_cell_parser(unit):
    cells = pa.array([None, *(unit.format(1.37 * index) for index in range(1000))])
    parser = NumberColumnParser(
        SourceTable(("x",), None), ImportSpec(decimal_mark="."), "cost", "x"
    )
    assert len(parser.scan_batch(RowBatch(np.arange(1001), [cells], 1)).other_cells) == 3


def test_dictionary_column_is_encoded_in_order_of_appearance():
    column = pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 2]), ["a", "unused", "c"])
    cells, codes = encode_cells(column)
    assert (cells, codes.tolist()) == (["c", "", "a"], [0, 1, 2, 0])


def test_hashes_are_equal_exactly_for_equal_trimmed_rows_in_any_batch():
    rng, cells = random.Random(0), [None, "", "a", " a", "b", "ab", "ba", "é", "a" * 70_000]
    rows, hashes = [], []
    for row_count in (0, 1, 60, 60):
        columns = [rng.choices(cells, k=row_count) for _ in range(2)]
        batch = RowBatch(np.arange(row_count), [pa.array(c, pa.string()) for c in columns], 1)
        hashes += hash_rows(batch, [0, 1]).tolist()
        rows += zip(*([(cell or "").strip() for cell in c] for c in columns), strict=True)
    assert len(set(rows)) == len(set(hashes)) == len(set(zip(rows, hashes, strict=True)))


def test_hashes_of_similar_rows_differ():
    cells = pa.array([f"{index:08}"[::-1] * 2 for index in range(200_000)])
    batch = RowBatch(np.arange(len(cells)), [cells], 1)
    assert len(np.unique(hash_rows(batch, [0]))) == len(cells)


def test_map_in_threads_keeps_the_order_and_bounds_the_read_ahead():
    items = iter(range(100))
    results = map_in_threads(lambda item: 1 / (2 - item), items)
    assert [next(results), next(results)] == [0.5, 1]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) < 10
