"""Damaged input either loads or is refused with a message; nothing else may come of it."""

import contextlib
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from csb_engine.importing.sources import read_arms
from csb_engine.model.arms import check_arms
from csb_engine.reporting.exports.arm_export import export_arms, serialise_arms_csv
from csb_engine.utils.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DATA = Path(__file__).parents[2] / "data"
ROUNDS = 50
FRAGMENTS = [
    *(bytes([byte]) for byte in b"\0\n\r\t\"',;|:.-% 019\xff\xc3"),
    *(b"1e999", b"1e99", b"e-320", b"e-170", b"nan", b"9" * 30, b"name", b"sep=", b"\xef\xbb\xbf"),
]


def corrupt_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(data) + 1)
        fragment = rng.choice([b"", rng.randbytes(1), *rng.choices(FRAGMENTS, k=4)])
        data[offset : offset + rng.choice([0, 0, len(fragment), len(fragment), 7, 1000])] = fragment
    return bytes(data)


def try_import(source, **options):
    with contextlib.suppress(InputError):
        read_arms(source, purpose="costs_and_trials", keep_trials=True)
    try:
        arms = read_arms(source, accept=True, **options).arms
    except InputError as error:
        message = str(error)
    else:
        check_arms(arms)
        return bool(arms)
    assert message.startswith(str(source))
    return False


def test_text_tables(tmp_path):
    rng, path = random.Random(0), tmp_path / "arms.csv"
    originals = [file.read_bytes() for file in sorted((DATA / "tables").iterdir())]
    originals += [
        serialise_arms_csv(read_arms("movielens-1m").arms[:2]),
        b"arm,mean,sd\na,0.5,0.1\nb,1,0",
    ] * 2
    exports = (DATA / "exports" / "first.txt").read_bytes().split(b"\n=== ")[1:]
    originals += [block.partition(b"\n")[2].partition(b"--> ")[0] for block in exports]
    results = set()
    for _ in range(3 * ROUNDS):
        path.write_bytes(corrupt_bytes(rng.choice(originals), rng))
        results.add(try_import(path, reward_range=rng.choice([None, (0, 5)])))
    assert results == {True, False}


@pytest.mark.parametrize("name", ["ml-1m-layout", "ml-100k-layout", "workbook"])
def test_archives_and_their_members(tmp_path, name):
    rng, path = random.Random(1), tmp_path / ("a.xlsx" if name == "workbook" else "a.zip")
    if name == "workbook":
        export_arms(read_arms(DATA / "tables" / "clean.csv").arms, path)
    else:
        shutil.make_archive(str(tmp_path / "a"), "zip", DATA / name)
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in sorted(archive.namelist())}
    results = set()
    for _ in range(ROUNDS):
        target = rng.choice([None, *members])
        with zipfile.ZipFile(path, "w") as archive:
            for member, data in members.items():
                content = corrupt_bytes(data, rng) if member == target else data
                archive.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)
        if target is None:
            path.write_bytes(corrupt_bytes(path.read_bytes(), rng))
        results.add(try_import(path))
    assert results == {True, False}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".zip", ".xls"])
def test_junk(tmp_path, suffix):
    path = tmp_path / f"junk{suffix}"
    path.write_bytes(random.Random(2).randbytes(100_000))
    assert not try_import(path)
