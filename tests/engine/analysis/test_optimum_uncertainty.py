"""Sampling uncertainty of the arms' means and of the optimal action."""

from dataclasses import replace

import pytest

import csb_engine as csb
from csb_engine.analysis.optimum_uncertainty import (
    CheaperCandidate,
    UncertainFeasibility,
    compute_mean_intervals,
    find_optimum_uncertainty,
    find_uncertain_optima,
)
from csb_engine.decisions.outcome_validation import extract_outcomes
from csb_engine.reporting.text.optimum_text import format_optimum_warning
from csb_engine.reporting.text.provenance import describe_data_source
from csb_engine.simulation.plan import SimulationPlan
from csb_engine.utils.paths import RESOURCES_DIRECTORY


def create_empirical_arm(name, cost, successes, trials, counted=True):
    return csb.Arm(name, cost, csb.Histogram((0.0, 1.0), (trials - successes, successes), counted))


def test_both_julia_optima_have_uncertain_feasibility():
    experiment = csb.load("julia-llms")
    plan = SimulationPlan(experiment)
    uncertainties = [find_optimum_uncertainty(setting) for setting in plan.resolved_settings]
    assert [uncertainty.threshold for uncertainty in uncertainties] == [0.6, 0.6]
    assert all(uncertainty.mean_lower_bound < 0.6 for uncertainty in uncertainties)
    assert "14 tasks" in format_optimum_warning(plan)
    assert "14 tasks" in describe_data_source(experiment.arms)
    assert "gpt-4o-mini" in format_optimum_warning(plan)
    assert "Julia LLM Leaderboard" in describe_data_source(experiment.arms)
    assert "MovieLens" not in describe_data_source(experiment.arms)


def test_the_julia_intervals_are_no_narrower_than_those_of_14_constant_outcomes():
    experiment = csb.load("julia-llms")
    costs = {arm.name: arm.cost for arm in experiment.arms}
    outcomes = [(arm.name, arm.mean, 14) for arm in experiment.arms]
    intervals = compute_mean_intervals(experiment)
    for row in csb.Decision.create(None, costs, 0.6, outcomes=outcomes).arms.itertuples():
        low, high = intervals[row.name]
        assert low <= row.low < row.high <= high


def test_renamed_or_imported_julia_arms_yield_no_outcomes(tmp_path):
    arms = tuple(replace(arm, name=f"my {arm.name}") for arm in csb.load("julia-llms").arms)
    assert extract_outcomes(arms) == []
    table = (RESOURCES_DIRECTORY / "arms" / "julia-llms.csv").read_bytes()
    (tmp_path / "copy.csv").write_bytes(table)
    assert extract_outcomes(csb.read_arms(tmp_path / "copy.csv").arms) == []


def test_the_intervals_are_those_of_a_decision_on_the_same_counts():
    ratings = csb.Histogram((0.0, 0.3, 1.0), (20, 50, 130), counted=True)
    arms = (
        create_empirical_arm("cheap", 1, 4, 10),
        create_empirical_arm("expensive", 2, 900, 1000),
        csb.Arm("rated", 3, ratings),
    )
    experiment = csb.Experiment(arms, threshold=0.6)
    costs = {arm.name: arm.cost for arm in experiment.arms}
    frame = csb.Decision.create(None, costs, 0.6, outcomes=extract_outcomes(experiment.arms)).arms
    intervals = compute_mean_intervals(experiment)
    for row in frame.itertuples():
        assert intervals[row.name] == pytest.approx((row.low, row.high))


@pytest.mark.parametrize(
    ("cheap_arm", "changes", "expected_type"),
    [
        (create_empirical_arm("cheap", 1, 100, 1000), {}, None),
        (create_empirical_arm("cheap", 1, 4, 10), {}, CheaperCandidate),
        (create_empirical_arm("cheap", 1, 4, 10, counted=False), {}, None),
        (create_empirical_arm("cheap", 1, 7, 10), {}, UncertainFeasibility),
        (create_empirical_arm("cheap", 1, 10, 10), {"threshold": 1}, UncertainFeasibility),
        (create_empirical_arm("cheap", 1, 100, 1000), {"threshold": "best"}, None),
        (create_empirical_arm("cheap", 1, 100, 1000), {"threshold": "average"}, None),
        (
            create_empirical_arm("cheap", 1, 100, 1000),
            {"threshold": csb.ReferenceArm("expensive")},
            None,
        ),
        (
            create_empirical_arm("cheap", 1, 100, 1000),
            {"sweeps": (csb.Sweep(max_arms=("mix",)),)},
            UncertainFeasibility,
        ),
    ],
)
def test_the_type_of_uncertainty_follows_from_the_counts(cheap_arm, changes, expected_type):
    experiment = csb.Experiment(
        (cheap_arm, create_empirical_arm("expensive", 2, 900, 1000)), threshold=0.6
    )
    plan = SimulationPlan(replace(experiment, **changes))
    uncertainty_types = [type(uncertainty) for uncertainty in find_uncertain_optima(plan).values()]
    assert uncertainty_types == ([expected_type] if expected_type else [])
    warning = format_optimum_warning(plan)
    assert "cheap" in warning.replace("cheaper", "") if expected_type else warning == ""


def test_stated_means_have_no_uncertainty():
    experiment = csb.load("language-models")
    assert (
        compute_mean_intervals(experiment),
        format_optimum_warning(SimulationPlan(experiment)),
    ) == ({}, "")
