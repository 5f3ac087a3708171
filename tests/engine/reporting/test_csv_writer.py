"""The CSV writer preserves every value and every column type."""

import csv
import io
import random

import numpy as np
import pandas as pd

from csb_engine.reporting.exports.csv_writer import iter_csv_chunks
from csb_engine.utils.cell_escaping import unescape_cell


def write_csv(*frames):
    return b"".join(iter_csv_chunks(frames)).decode()


def read_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))[1:]


def test_every_finite_float_reads_back_bit_for_bit():
    rng = np.random.default_rng(0)
    any_bits = np.frombuffer(rng.bytes(8 * 10_000), np.float64)
    moderate = rng.normal(size=10_000) * 10.0 ** rng.integers(-9, 24, 10_000)
    values = np.concatenate(
        [any_bits[np.isfinite(any_bits)], moderate, moderate.round(), [0, -0.0]]
    )
    frame = pd.DataFrame({"first": values, "second": values[::-1]})
    rows = read_rows(write_csv(frame))
    assert np.array(rows, float).tobytes() == frame.to_numpy().tobytes()
    assert not [cell for cell, _ in rows if cell.lstrip("-").isdigit()]


def test_types_and_missing_cells_are_preserved():
    frame = pd.DataFrame(
        {
            "name": ["a, b", None, "=1"],
            "whole": [0.0, 2.0, 1e12],
            "count": [1, 2, 3],
            "partial": [np.nan, 0.5, np.inf],
            "max_arms": [1, "mix", None],
        }
    )
    assert write_csv(frame, frame[:0], frame[1:2]).splitlines() == [
        "name,whole,count,partial,max_arms",
        '"a, b",0.0,1,,1',
        ",2.0,2,0.5,mix",
        "'=1,1000000000000.0,3,,",
        ",2.0,2,0.5,mix",
    ]


def test_pandas_keeps_the_digits_of_a_small_number():
    value = 1.2345678901234567e-6
    (parsed,) = pd.read_csv(io.StringIO(write_csv(pd.DataFrame({"value": [value]}))))["value"]
    assert abs(parsed / value - 1) < 1e-15


def test_random_text_reads_back_and_is_never_a_formula():
    rng = random.Random(0)
    tokens = [*"=+-@',;\" \t\r\n\0_é日😀", "=2C", "=\n", "=3D", "null", "a"]
    texts = ["".join(rng.choices(tokens, k=rng.randint(1, 5))) for _ in range(2000)]
    rows = read_rows(write_csv(pd.DataFrame({"first": texts, "last": texts})))
    assert [[*map(unescape_cell, row)] for row in rows] == [[text, text] for text in texts]
    assert not [cell for cell, _ in rows if cell.startswith(tuple("=+-@\t\r"))]
