"""``csb decide`` with arguments and files in unusual notations and encodings."""

import codecs
from pathlib import Path

import pytest

import csb_engine as csb
from csb_engine.cli import main

LATIN_1_TEXT = b"caf\xe9".decode(errors="surrogateescape")


def run_decide(*arguments):
    return main(["decide", *arguments])


def create_decision(*options):
    Path("prices.csv").write_text("name,cost\nnano,0\nmini,0.4\n")
    assert run_decide("new", "d.csbd", "--arms", "prices.csv", *options) == 0


def read_rewards():
    with csb.Decision.open("d.csbd") as decision:
        return [row[1] for entry in decision.log() for row in entry.rows]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_new_decision_passes_on_the_note_about_a_cost_of_zero(capsys):
    create_decision("--threshold", "0.5")
    assert "“nano”" in capsys.readouterr().err


def test_negative_numbers_in_any_notation_are_values():
    create_decision("--threshold", "-5e-1", "--reward-range", "-1e0", "1")
    for text in ("-1e-3", "-0,25", "-5%", "-.5"):
        assert run_decide("record", "d.csbd", "nano", text) == 0
    assert read_rewards() == [-0.001, -0.25, -0.05, -0.5]


def test_lower_is_better_files_store_their_exact_values():
    create_decision("--threshold", "800", "--reward-range", "0", "30000", "--lower-is-better")
    Path("log.csv").write_text("name,reward,trial_id\nnano,123.456,a\nnano,1e-13,b\n")
    assert run_decide("record", "d.csbd", "--from", "log.csv") == 0
    assert run_decide("record", "d.csbd", "nano", "123.456", "--id", "a") == 0
    assert read_rewards() == [123.456, 1e-13]


def test_a_reward_that_differs_only_by_rounding_is_a_duplicate():
    decision = csb.Decision.create(None, {"a": 1}, 800, reward_range=(0, 30_000))
    decision.tell("a", 123.455999999998, id=1)
    assert not decision.tell("a", 123.456, id=1)
    with pytest.raises(csb.InputError):
        decision.tell("a", 123.45601, id=1)


def test_undecodable_bytes_are_rejected_in_names_and_accepted_in_file_names():
    create_decision("--threshold", "0.5")
    assert run_decide("add", "d.csbd", LATIN_1_TEXT, "1") == 2
    assert run_decide("record", "d.csbd", LATIN_1_TEXT, "1") == 2
    assert run_decide("record", "d.csbd", "nano", "1", "--id", LATIN_1_TEXT) == 2
    assert run_decide("change", "d.csbd", "--threshold", LATIN_1_TEXT) == 2
    Path(f"{LATIN_1_TEXT}.csv").write_text("name,reward\nnano,1\n")
    assert run_decide("record", "d.csbd", "--from", f"{LATIN_1_TEXT}.csv") == 0
    assert run_decide("backup", "d.csbd", f"{LATIN_1_TEXT}.csbd") == 0
    assert run_decide("export", f"{LATIN_1_TEXT}.csbd", "out") == 0
    assert read_rewards() == [1]


def test_running_totals_are_asked_about_once(capsys):
    create_decision("--threshold", "0.85")
    for index, (successes, trials) in enumerate([(181, 200), (272, 300), (360, 400)]):
        Path(f"{index}.csv").write_text(f"name,successes,trials\nnano,{successes},{trials}\n")
    assert run_decide("record", "d.csbd", "--from", "0.csv") == 0
    assert run_decide("record", "d.csbd", "--from", "1.csv") == 2
    assert "--file-mode totals" in capsys.readouterr().err
    assert run_decide("record", "d.csbd", "--from", "1.csv", "--file-mode", "totals") == 0
    with csb.Decision.open("d.csbd") as decision:
        decision.record_file("2.csv")
        assert (decision.trials, decision.arms["mean"][0]) == (400, 0.9)


def test_a_backup_is_complete_and_replaces_no_file():
    decision = csb.Decision.create(None, {"a": 1}, 0.5)
    decision.tell("a", 1, id=1)
    decision.tell("a", 0)
    decision.undo()
    decision.backup("d.csbd")
    assert run_decide("backup", "d.csbd", "copy.csbd") == 0
    assert run_decide("backup", "d.csbd", "copy.csbd") == 2
    with csb.Decision.open("copy.csbd") as copy:
        assert copy.log() == decision.log()
        assert copy.trials == 1
        assert not copy.tell("a", 1, id=1)


def test_exports_are_ascii_or_come_with_copies_for_excel():
    decision = csb.Decision.create(None, {"a": 1, "b": 2}, csb.ReferenceArm("b"), subsidy=0.1)
    decision.tell("a", 1)
    decision.reprice("a", 0.5)
    names = decision.export("ascii")
    assert all(Path("ascii", name).read_bytes().isascii() for name in names if ".csv" in name)
    decision.add("Café 中", 3)
    decision.export("unicode")
    for name in ("arms", "log", "verdict"):
        content = Path(f"unicode/{name}.csv").read_bytes()
        assert "Café 中" in content.decode()
        assert Path(f"unicode/{name}-excel.csv").read_bytes() == codecs.BOM_UTF8 + content
