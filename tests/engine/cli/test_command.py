import re
import subprocess
import sys

import pytest
from factories import DATA_DIRECTORY

from csb_engine.cli import main
from csb_engine.persistence.session import load_session

LINUX_ONLY = pytest.mark.skipif(
    sys.platform != "linux", reason="uses Linux's signals and memory caps"
)


def test_presets_are_listed(capsys):
    assert main(["presets"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()][:2] == [
        "paper-arms",
        "paper-l",
    ]


def test_run_prints_the_papers_values_only_for_the_unmodified_preset(capsys):
    assert main(["run", "paper-arms"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "Crime + Thriller" in lines[3]
    assert "2,232.1" in lines[3]
    assert main(["run", "paper-arms", "--runs", "3"]) == 0
    assert "Paper" not in capsys.readouterr().out


def test_run_writes_every_requested_output(tmp_path):
    options = [
        "--runs",
        "2",
        "--horizon",
        "1e3",
        "--seed",
        "3",
        "--threads",
        "1",
        "--figures",
        "SVG",
        "--report",
    ]
    assert (
        main(
            [
                "run",
                "paper-l",
                *options,
                "--out",
                str(tmp_path / "a/b"),
                "--save",
                str(tmp_path / "s.csb"),
            ]
        )
        == 0
    )
    file_names = {path.name for path in (tmp_path / "a/b").iterdir()}
    assert {"summary.csv", "experiment.toml", "report.html", "reward_regret_by_l.svg"} <= file_names
    results = load_session(tmp_path / "s.csb").results
    assert (results.completed_rounds, results.experiment.runs, results.experiment.seed) == (
        1000,
        2,
        3,
    )


def test_saving_over_a_session_keeps_its_earlier_results(tmp_path):
    path = str(tmp_path / "s.csb")
    assert main(["run", "paper-l", "--runs", "2", "--save", path]) == 0
    assert main(["run", path, "--runs", "3", "--save", path]) == 0
    session = load_session(tmp_path / "s.csb")
    assert [r.experiment.runs for r in (session.results, session.history[0].results)] == [3, 2]


def test_arms_prints_csv_sorted_by_name(capsys):
    assert main(["arms", str(DATA_DIRECTORY / "tables/observations.csv")]) == 0
    header, large, small = (line.split(",") for line in capsys.readouterr().out.splitlines())
    assert header == ["name", "cost", "mean", "sd", "count"]
    assert [large[0], *map(float, large[1:])] == [
        "large",
        0.004,
        0.75,
        pytest.approx(0.1875**0.5),
        4,
    ]
    assert small[0] == "small"
    assert main(["arms", str(DATA_DIRECTORY / "tables/missing-cost.csv")]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("Drama,,0.7,")


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("run paper-arm", "paper-arms"),
        ("run nowhere.toml", "nowhere.toml"),
        ("run paper-l --runs many", "--runs: “many”"),
        ("run paper-l --threads 0", "threads"),
        ("run paper-l --figures png", "--out"),
        ("run paper-l --save study.toml", ".csb"),
        ("run paper-l --save nowhere/a.csb", "directory nowhere"),
        ("league --count 0", "--count"),
        ("arms bad-number.csv", "Row 3"),
        ("arms clean.csv --column cost", "ROLE=HEADER"),
    ],
)
def test_invalid_input_exits_2_with_one_message(capsys, monkeypatch, arguments, expected_text):
    monkeypatch.chdir(DATA_DIRECTORY / "tables")
    assert main(arguments.split()) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert expected_text.lower() in error.lower()


def test_command_does_not_import_qt():
    script = "import sys; from csb_engine.cli import main; main(['run', 'paper-l', '--runs', '1']);"
    script += "sys.exit(any(name.startswith(('PySide', 'csb_gui')) for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


# The arm count, the rest of the experiment file, and a pattern of the error message.
OVERSIZED_EXPERIMENTS = [
    (5, "horizon = 10_000_000_001", "horizon"),
    (5, "runs = 100_001", "runs"),
    (1001, "", "1,000"),
    (1000, "[[settings]]\nmax_arms = 3", "max_arms"),
    (1000, "[[settings]]\nmax_arms = 1000", "max_arms"),
    (5, f"[[settings]]\nl = {list(range(1, 202))}", "201"),
    (5, "horizon = 2_000_000\npoints = 1_000_001", "points"),
    (1000, "runs = 100_000", "GiB.*runs"),
    (5, f"horizon = 1e6\npoints = 1e6\n[[settings]]\nl = {list(range(1, 99))}", "GiB.*points"),
]
RUN_EACH_FILE_SCRIPT = """
import sys
from csb_engine.cli import main

for path in sys.argv[1:]:
    print(main(["run", path]))
"""


@LINUX_ONLY
def test_limits_are_checked_before_memory_is_allocated(tmp_path):
    import resource

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    file_names = [f"{index}.toml" for index in range(len(OVERSIZED_EXPERIMENTS))]
    for file_name, (arm_count, text, _) in zip(file_names, OVERSIZED_EXPERIMENTS, strict=True):
        (tmp_path / f"{file_name}.csv").write_text(
            "name,cost,mean\n" + "".join(f"a{n},{n},0.5\n" for n in range(arm_count))
        )
        (tmp_path / file_name).write_text(f'arms = "{file_name}.csv"\n{text}')
    process = subprocess.run(
        [sys.executable, "-c", RUN_EACH_FILE_SCRIPT, *(tmp_path / name for name in file_names)],
        capture_output=True,
        text=True,
        preexec_fn=limit_memory,
    )
    assert process.stdout.split() == ["2"] * len(file_names), process.stderr
    messages = process.stderr.replace(str(tmp_path), "").splitlines()
    for message, (*_, expected_pattern) in zip(messages, OVERSIZED_EXPERIMENTS, strict=True):
        assert re.search(expected_pattern, message)
