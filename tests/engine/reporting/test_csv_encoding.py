"""The encoding of result files, as Excel and scripts decode them."""

import codecs
import csv

import pandas as pd
from factories import BERNOULLI_ARMS, create_bernoulli_arm, create_small_experiment

import csb_engine as csb
from csb_engine.policies.registry import POLICIES

TABLES = ("summary", "runs", "curves", "pulls", "arms")


def decode_like_excel(path):
    """Return the text as Excel decodes it: by the system's code page without a byte-order mark."""
    content = path.read_bytes()
    return content.decode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "cp1252")


def read_first_headers(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return {csv.DictReader(stream).fieldnames[0], pd.read_csv(path).columns[0]}


def test_generated_labels_are_ascii(tmp_path):
    thresholds = (0.5, "average", "best", csb.ReferenceArm("Good"))
    sweep = csb.Sweep(("ucb",), (1, 2), (0.5, 2), thresholds, (0, 0.1))
    study = csb.run(create_small_experiment(sweeps=(sweep,), horizon=10, runs=2))
    study.export(tmp_path)
    assert {path.stem for path in tmp_path.glob("*.csv")} >= {*TABLES}
    assert not list(tmp_path.glob("*-excel.csv"))
    for path in tmp_path.glob("*.csv"):
        assert decode_like_excel(path) == path.read_text("utf-8")
        assert read_first_headers(path) in ({"setting"}, {"name"})
    assert "UCB, 2 arms, l = 2, theta = 90% of Good's mean" in {*study.summary["setting"]}
    assert all(policy.title.isascii() for policy in POLICIES.values())


def test_non_ascii_names_add_copies_with_a_byte_order_mark(tmp_path):
    arms = (*BERNOULLI_ARMS, create_bernoulli_arm("Café 中", 0.2, 0.7))
    csb.run(create_small_experiment(arms=arms, horizon=10)).export(tmp_path)
    for name in TABLES:
        path = tmp_path / f"{name}.csv"
        assert decode_like_excel(tmp_path / f"{name}-excel.csv") == path.read_text("utf-8")
        assert read_first_headers(path) in ({"setting"}, {"name"})
    assert "Café 中" in decode_like_excel(tmp_path / "pulls-excel.csv")
    csb.run(create_small_experiment(horizon=10)).export(tmp_path)
    assert not list(tmp_path.glob("*-excel.csv"))
