"""The league's tuning, its intervals and its command."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from policy_files import HOEFFDING_SOURCE, write_policy_file

import csb_engine as csb
from csb_engine.analysis.intervals import compute_mean_interval, compute_moments
from csb_engine.analysis.league import instances, scoring, tuning
from csb_engine.cli import main
from csb_engine.policies.policy import PolicyParameter
from csb_engine.policies.registry import BUILTIN_POLICIES

FAMILY = "correlated costs"


def run_league(capsys, *arguments):
    """Return the cells after the policy and the family, keyed by those two."""
    assert main(["league", *arguments]) == 0
    output = capsys.readouterr().out.replace("−", "-")
    rows = [re.split(r"\s{2,}", line) for line in output.splitlines()[1:]]
    return {(row[0], row[1]): row[2:] for row in rows if len(row) > 1}


def compute_instance_score(seed, policy, **parameters):
    experiment = instances.generate_instance(FAMILY, seed)
    sweep = replace(experiment.sweeps[0], policy=(policy,), **parameters)
    runs = csb.run(experiment, sweeps=(sweep,), runs=5).runs
    cost_span = np.ptp([arm.cost for arm in experiment.arms])
    reward_span = np.ptp(experiment.arms[0].histogram.rewards)
    regret = runs["cost_regret"] / cost_span + runs["reward_regret"] / reward_span
    return regret.mean() / math.sqrt(experiment.horizon)


def format_mean_and_interval(samples):
    low, high = compute_mean_interval(compute_moments(samples))
    return [f"{samples.mean():.3f}", f"{low:.3f} to {high:.3f}"]


def test_the_command_prints_parameters_intervals_and_paired_differences(capsys):
    options = "--count", "4", "--runs", "5", "--first", "3"
    rows = run_league(capsys, "adaptive", "hoeffding", "pe", *options)
    # pe is absent, because these instances have several arms a round.
    assert [policy for policy, _ in rows] == ["adaptive"] * 7 + ["hoeffding"] * 7
    l = tuning.load_stored_parameters()["hoeffding"][FAMILY]["l"]
    baseline = np.array([compute_instance_score(seed, "adaptive") for seed in range(3, 7)])
    competitor = np.array(
        [compute_instance_score(seed, "hoeffding", l=(l,)) for seed in range(3, 7)]
    )
    assert rows["adaptive", FAMILY][:6] == [
        "l = 1",
        "4",
        *format_mean_and_interval(baseline),
        "–",
        "–",
    ]
    assert rows["hoeffding", FAMILY][:7] == [
        f"l = {l:g}",
        "4",
        *format_mean_and_interval(competitor),
        *format_mean_and_interval(competitor - baseline),
        f"{competitor.max():.2f}",
    ]


def test_differences_use_only_the_instances_that_both_policies_played():
    first, second = (
        scoring.LeagueResult(
            "",
            FAMILY,
            {},
            {seed: scoring.InstanceResult(value, 0) for seed, value in scores.items()},
        )
        for scores in ({1: 10, 2: 20, 3: 30}, {3: 1, 2: 5, 4: 7})
    )
    assert first.compute_differences(second).tolist() == [15, 29]


@pytest.mark.parametrize("mode", ["stored", "tune", "defaults"])
def test_an_unknown_policy_is_rejected(capsys, mode):
    assert main(["league", "adaptiv", "--parameters", mode]) == 2
    assert "“adaptive”" in capsys.readouterr().err


def test_a_user_policy_is_tuned_like_a_built_in_one(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "TUNING_SEEDS", tuning.TUNING_SEEDS[:6])
    monkeypatch.setattr(tuning, "INSTANCE_FAMILIES", (FAMILY,))
    path = write_policy_file(tmp_path, HOEFFDING_SOURCE)
    options = "hoeffding", "--policy", str(path), "--count", "1", "--runs", "1", "--parameters"
    tuned, untuned = (run_league(capsys, *options, mode) for mode in ("tune", "defaults"))
    assert tuned["mine", FAMILY][:3] == tuned["hoeffding", FAMILY][:3]
    assert tuned["mine", FAMILY][0] != "l = 1"
    assert {cells[0] for cells in untuned.values()} == {"l = 1"}


def test_scoring_never_uses_a_tuning_seed():
    assert tuning.select_scoring_seeds(4_998, 4) == [4_998, 4_999, 5_432, 5_433]
    assert {*tuning.TUNING_SEEDS} <= {*tuning.RESERVED_SEEDS}


def test_the_search_minimises_each_parameter_within_its_limits():
    parameters = (
        PolicyParameter("a", "A"),
        PolicyParameter("b", "B", default=3, maximum=10),
        PolicyParameter("c", "C"),
    )
    best = tuning.minimise_score(
        parameters, lambda values: abs(math.log(values["a"] / 0.09)) - values["b"]
    )
    assert best == {"a": 0.088, "b": 8.5, "c": 1}


def test_every_tunable_policy_has_stored_values_for_every_family():
    stored = tuning.load_stored_parameters()
    assert {*stored} == {name for name in BUILTIN_POLICIES if BUILTIN_POLICIES[name].parameters} - {
        "adaptive"
    }
    for name, families in stored.items():
        expected = [parameter.name for parameter in BUILTIN_POLICIES[name].parameters]
        assert {family: [*value] for family, value in families.items()} == dict.fromkeys(
            instances.INSTANCE_FAMILIES, expected
        )


def test_tuning_reproduces_a_stored_value():
    expected = tuning.load_stored_parameters()["etc"][FAMILY]
    assert tuning.tune_family("etc", FAMILY) == expected
