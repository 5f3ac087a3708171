import random
import zipfile
from dataclasses import replace
from itertools import product

import openpyxl
import pytest

from csb_engine.importing.sources import read_arms
from csb_engine.model.arms import Arm, Histogram
from csb_engine.reporting.exports.arm_export import (
    build_arms_overview,
    export_arms,
    serialise_arms_csv,
)
from csb_engine.utils.cell_escaping import escape_cell, parse_cell_text
from csb_engine.utils.errors import InputError

NAME_TOKENS = [
    *"'=+-@ \t\n,;|\"é€ß×日Я😀a1",
    *("NA", "None", "007", "name", "cost", "mean", "Total", "sep=;", "<b>", "1,5", "Ã©", "_x0041_"),
    *("\x1b", "\r", "_x001B_", "_x005F", "x005F_"),
]
ARMS = (
    Arm("War", None, Histogram((0.0, 1.0), (1.0, 3.0), True)),
    Arm("=1+1", 0.1, Histogram((2.5,), (2.0,), True)),
)


def generate_arms(rng, tokens):
    def generate_number():
        return rng.choice([rng.random() * 10 ** rng.randint(-20, 20), rng.randint(1, 9999) / 1000])

    names = {"".join(rng.choices(tokens, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 8))}
    has_integer_counts = rng.random() < 0.4
    arms = []
    for name in sorted(names):
        rewards = sorted(
            {generate_number() * rng.choice([-1, 1]) for _ in range(rng.randint(1, 5))}
        )
        weights = [
            float(rng.randint(1, 5000)) if has_integer_counts else generate_number()
            for _ in rewards
        ]
        weights[1:] = [weight * rng.randint(0, 1) for weight in weights[1:]]
        histogram = Histogram(
            tuple(rewards), tuple(weights), has_integer_counts or rng.random() < 0.3
        )
        if not histogram.counted and rng.random() < 0.3:
            histogram = replace(histogram, stated_count=rng.randint(1, 5000))
        cost = rng.choice([None, 0.0, generate_number(), generate_number()])
        flags = rng.random() < 0.9, rng.random() < 0.1
        arms.append(Arm(name if name.strip() else f"{name}x", cost, histogram, *flags))
    rng.shuffle(arms)
    return tuple(arms)


@pytest.mark.parametrize(("suffix", "table_count"), [(".csv", 150), (".xlsx", 40)])
def test_random_tables_round_trip(tmp_path, suffix, table_count):
    path = tmp_path / f"arms{suffix}"
    for seed in range(table_count):
        arms = generate_arms(random.Random(seed), NAME_TOKENS)
        export_arms(arms, path)
        assert read_arms(path).arms == arms, seed


def test_a_long_table_round_trips(tmp_path):
    rng = random.Random(0)

    def generate_histogram():
        rewards = sorted(rng.random() * 10 ** rng.randint(-9, 9) for _ in range(256))
        return Histogram(tuple(rewards), tuple(rng.random() for _ in rewards))

    arms = tuple(
        Arm(f"{n:03}", rng.choice([None, rng.random()]), generate_histogram()) for n in range(200)
    )
    export_arms(arms, tmp_path / "arms.csv")
    assert read_arms(tmp_path / "arms.csv").arms == arms


def test_a_plain_table_has_four_columns():
    assert (
        serialise_arms_csv(ARMS) == b"name,cost,reward,count\nWar,,0,1\nWar,,1,3\n'=1+1,0.1,2.5,2\n"
    )


def test_names_are_text_cells_in_a_workbook(tmp_path):
    export_arms(ARMS, tmp_path / "arms.xlsx")
    name, cost = openpyxl.load_workbook(tmp_path / "arms.xlsx").active[4][:2]
    assert (name.value, name.data_type, cost.value) == ("=1+1", "s", 0.1)


def test_a_workbook_escapes_names_as_spreadsheets_expect(tmp_path):
    arms = tuple(replace(ARMS[0], name=name) for name in ("model_x1024_v2", "\x1b[1mbold"))
    export_arms(arms, tmp_path / "arms.xlsx")
    with zipfile.ZipFile(tmp_path / "arms.xlsx") as archive:
        xml = b"".join(map(archive.read, archive.namelist()))
    assert b"model_x005F_x1024_v2" in xml
    assert b"_x001B_[1mbold" in xml
    assert read_arms(tmp_path / "arms.xlsx").arms == arms


def test_an_unsupported_suffix_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"arms\.xls") as error:
        export_arms(ARMS, tmp_path / "arms.xls")
    assert error.value.field == "path"


def test_cell_escaping_is_reversible():
    assert [escape_cell(text) for text in ("007", "'s", "-1", "'@")] == ["007", "'s", "'-1", "''@"]
    for text in map("".join, product(["", *"'= \ta"], repeat=5)):
        assert parse_cell_text(escape_cell(text)) == text
        assert not escape_cell(text).startswith(("=", "\t"))


def test_the_overview_is_sorted_and_has_empty_cells_for_unknown_values():
    arms = (Arm("b", None, Histogram((0, 1), (0.5, 0.5))), ARMS[1])
    text = build_arms_overview(arms).to_csv(index=False, lineterminator="\n")
    assert text == "name,cost,mean,sd,count\n=1+1,0.1,2.5,0.0,2\nb,,0.5,0.5,\n"
