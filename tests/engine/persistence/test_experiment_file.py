"""Reading experiment files."""

import random

import pytest
from factories import DATA_DIRECTORY

import csb_engine as csb
from csb_engine.persistence.session import Session, save_session
from csb_engine.simulation.plan import SimulationPlan

COMPLETE_TOML = """title = "Café"
arms = "movielens-1m"
horizon = 1e3
runs = 4
seed = 7
threshold = { arm = "Drama" }
subsidy = 0.05
reward_range = [0, 5]
optimal_cost = "own"
points = 50
leave_out = ["War"]

[costs]
Crime = 0.5

[[settings]]
policy = ["UCB", "adaptive"]
max_arms = [2, "mix"]
l = [0.5, 2]
threshold = [3.5, "best"]
"""


def load_toml(tmp_path, text, encoding="utf-8"):
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    return csb.load(tmp_path / "study.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_key_is_read(tmp_path, encoding):
    experiment = load_toml(tmp_path, COMPLETE_TOML.replace("\n", "\r\n"), encoding)
    arms = {arm.name: arm for arm in experiment.arms}
    assert (arms["Crime"].cost, arms["War"].included) == (0.5, False)
    sweep = csb.Sweep(("ucb", "adaptive"), (2, "mix"), (0.5, 2), (3.5, "best"))
    assert experiment == csb.Experiment(
        experiment.arms,
        (sweep,),
        "Café",
        1000,
        4,
        7,
        csb.ReferenceArm("Drama"),
        0.05,
        (0, 5),
        "own",
        50,
    )
    assert len(SimulationPlan(experiment).resolved_settings) == 16


def test_arms_path_is_relative_and_columns_can_be_assigned(tmp_path):
    (tmp_path / "log.csv").write_text("who,x,y\na,1,0.5\nb,2,0.75\n")
    experiment = load_toml(
        tmp_path, 'arms = "log.csv"\n[columns]\nname = "who"\ncost = "x"\nmean = "y"'
    )
    assert [(arm.name, arm.cost, arm.mean) for arm in experiment.arms] == [
        ("a", 1, 0.5),
        ("b", 2, 0.75),
    ]
    assert experiment.sweeps == (csb.Sweep(("adaptive",), (1,), (1,)),)


def test_movielens_source_requires_costs(tmp_path):
    source = f'arms = "{(DATA_DIRECTORY / "ml-1m-layout").as_posix()}"\n[costs]\nCrime = 1\n'
    with pytest.raises(csb.InputError, match="“Children's”, “Film-Noir”"):
        SimulationPlan(load_toml(tmp_path, source))


@pytest.mark.parametrize(
    ("text", "expected_field", "expected_value"),
    [
        ("horizn = 5", "horizn", "“horizon”"),
        ("[[settings]]\nmax_arm = 2", "settings.0.max_arm", "“max_arms”"),
        ("[[settings]]\n[[settings]]\nruns = 2", "settings.1.runs", "runs"),
        ("[[settings]]\nothers = 2", "settings.0.others", "others"),
        ('[[settings]]\npolicy = "ucd"', "settings.0.policy", "“ucb”"),
        ("[[settings]]\nl = []", "settings.0.l", "()"),
        ("[[settings]]\nl = nan", "settings.0.l", "nan"),
        ("[[settings]]\nmax_arms = 1.5", "settings.0.max_arms", "1.5"),
        ("settings = [17]", "settings", "17"),
        ("costs = 17", "costs", "17"),
        ("[costs]\nCrim = 1", "costs", "“Crime”"),
        ("[costs]\nCrime = -1", "cost", "“Crime”"),
        ("[costs]\nCrime = inf", "cost", "inf"),
        ('leave_out = "War"', "leave_out", "“War”"),
        ('leave_out = ["Wars"]', "leave_out", "“War”"),
        ("threshold = nan", "threshold", "nan"),
        ('threshold = { name = "Drama" }', "name", "“arm”"),
        ("threshold = 3,5", "", "line 2"),
        ('runs = "5"', "runs", "“5”"),
        ("runs = true", "runs", "True"),
        ("seed = -1", "seed", "-1"),
        ("subsidy = 5", "subsidy", "0 to 1"),
        ("reward_range = [5, 1]", "reward_range", "5"),
        pytest.param("x = " + "[" * 5000, "", "TOML", id="deep"),
        pytest.param("#" * 2**21, "", "1 MiB", id="huge"),
    ],
)
def test_errors_name_the_file_field_and_value(tmp_path, text, expected_field, expected_value):
    with pytest.raises(csb.InputError) as error:
        load_toml(tmp_path, f'arms = "movielens-1m"\n{text}')
    assert error.value.field == expected_field
    assert expected_value in str(error.value).partition("study.toml: ")[2]


@pytest.mark.parametrize("text", ["", "arms = []", "arms = 5", "arms = [5]"])
def test_missing_or_invalid_arms_key_is_rejected(tmp_path, text):
    with pytest.raises(csb.InputError) as error:
        load_toml(tmp_path, text)
    assert error.value.field == "arms"


def test_fuzzed_files_load_or_are_rejected(tmp_path):
    rng, outcomes = random.Random(0), set()
    values = [
        "nan",
        "-inf",
        "[]",
        "{}",
        '""',
        "0",
        "-3",
        "1e400",
        "9" * 30,
        "true",
        "[[1]]",
        "{arm=1}",
        "2020-01-01",
        '"mix"',
        "[{}]",
        '"\\u0000"',
        "0.5",
    ]
    for _ in range(1500):
        lines = COMPLETE_TOML.splitlines()
        for _ in range(rng.randint(1, 2)):
            line_index = rng.randrange(len(lines))
            key = lines[line_index].partition(" = ")[0].strip("[]")
            lines[line_index] = rng.choice(
                [f"{key} = {rng.choice(values)}"] * 4
                + ["", lines[line_index][:-2], rng.choice(lines)]
            )
        try:
            outcomes.add(
                bool(SimulationPlan(load_toml(tmp_path, "\n".join(lines))).resolved_settings)
            )
        except csb.InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", csb.PRESETS)
def test_every_preset_runs(name):
    summary = csb.run(name, horizon=300, runs=2).summary
    assert (summary["rounds"] == 300).all()
    assert summary["setting"].is_unique


def test_import_options_apply_and_the_threshold_is_mirrored(tmp_path):
    (tmp_path / "全角\u3000log.csv").write_bytes("Да,b\nbad,fine\nfine,fine".encode("cp1251"))
    text = """arms = "全角\u3000log.csv"
wide = true
encoding = "windows-1251"
lower_is_better = true
threshold = 0.1
[outcomes]
bad = 1
fine = 0
"""
    experiment = load_toml(tmp_path, text)
    assert [(arm.name, arm.mean) for arm in experiment.arms] == [("Да", 0.5), ("b", 1)]
    assert (experiment.threshold, experiment.title) == (0.9, "(reward: 1 − value)")


def test_import_question_offers_valid_toml(tmp_path):
    (tmp_path / "log.csv").write_text("model,precision,recall\na,0.5,0.25")
    with pytest.raises(csb.InputError) as error:
        load_toml(tmp_path, 'arms = "log.csv"')
    lines = str(error.value).splitlines()[-4:-2]
    assert load_toml(tmp_path, "\n".join(['arms = "log.csv"', *lines])).arms[0].mean == 0.25


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('arms = "movielens-1m"\n[costs]\ngpt-4.1 = 0.3', '"gpt-4.1" ='),
        ('arms = "movielens-1m"\n[costs]\nacme/big one = 0.3', '"acme/big one" ='),
        (r'arms = "C:\Users\me\log.csv"', "/ for each backslash"),
        (r'arms = "data\new.csv"', "/ for each backslash"),
    ],
)
def test_quoting_errors_get_a_hint(tmp_path, text, hint):
    with pytest.raises(csb.InputError, match=hint):
        load_toml(tmp_path, text)


def test_table_loads_as_the_default_experiment(tmp_path):
    table = DATA_DIRECTORY / "tables" / "clean.csv"
    assert csb.load(table) == csb.Experiment(csb.read_arms(table).arms, title="Arms from clean.csv")


def test_stated_count_round_trips_through_a_session(tmp_path):
    (tmp_path / "a.csv").write_text("name,cost,mean,sd,n\na,1,5,1,12")
    experiment = csb.load(tmp_path / "a.csv")
    save_session(Session(experiment), tmp_path / "a.csb")
    histogram = csb.load(tmp_path / "a.csb").arms[0].histogram
    assert (histogram.count, histogram.counted) == (12, False)
