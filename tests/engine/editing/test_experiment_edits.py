"""Edit operations that also update dependent parameters."""

from dataclasses import replace

from factories import BERNOULLI_ARMS, DATA_DIRECTORY, create_bernoulli_arm, create_small_experiment

import csb_engine as csb
from csb_engine.editing.arm_edits import rename_arm
from csb_engine.editing.experiment_edits import (
    with_edited_arms,
    with_fixed_threshold,
    with_imported_arms,
    with_policy,
)
from csb_engine.simulation.plan import SimulationPlan


def test_import_on_another_scale_resets_threshold_and_policy_with_notes():
    paper = replace(csb.load("paper-arms"), threshold=3.6)
    revised, notes = with_imported_arms(paper, csb.load("lesson-plans").arms, "Lessons")
    assert with_imported_arms(paper, BERNOULLI_ARMS, "From 0 to 1")[0].sweeps == paper.sweeps
    assert (revised.threshold, revised.sweeps) == (
        "average",
        (csb.Sweep(("adaptive",), (1, 2, 3)),),
    )
    assert "average" in " ".join(notes)
    assert "Adaptive" in " ".join(notes)


def test_import_on_the_same_scale_keeps_threshold_policy_and_costs():
    paper = replace(csb.load("paper-arms"), threshold=3.6)
    revised, _ = with_imported_arms(paper, csb.read_arms(DATA_DIRECTORY / "ml-1m-layout").arms, "")
    assert (revised.threshold, revised.sweeps) == (3.6, paper.sweeps)
    assert [arm.cost for arm in revised.arms] == [0.56, 0.71, 0.97]


def test_import_replaces_only_a_generated_or_preset_title():
    experiment = csb.load("paper-arms")
    for source in ("first.csv", "second.csv"):
        experiment, _ = with_imported_arms(experiment, BERNOULLI_ARMS, source)
        assert experiment.title == f"Arms from {source}"
    assert (
        with_imported_arms(replace(experiment, title="Mine"), BERNOULLI_ARMS, "a")[0].title
        == "Mine"
    )


def test_reference_arm_follows_a_rename_and_falls_back_to_best():
    experiment = create_small_experiment(threshold=csb.ReferenceArm("Fair"))
    assert with_edited_arms(
        experiment, rename_arm(BERNOULLI_ARMS, 1, "Fine")
    ).threshold == csb.ReferenceArm("Fine")
    assert (
        with_imported_arms(experiment, (create_bernoulli_arm("a", 1.0, 0.5),), "")[0].threshold
        == "best"
    )


def test_policy_and_threshold_edits_leave_a_valid_plan():
    assert (
        SimulationPlan(with_policy(create_small_experiment(), 0, "pe"))
        .resolved_settings[0]
        .setting.threshold
        == "best"
    )
    assert (
        with_policy(with_policy(create_small_experiment(), 0, "pe"), 0, "ucb").sweeps[0].threshold
        == ()
    )
    assert (
        SimulationPlan(with_fixed_threshold(create_small_experiment(), 7.0))
        .resolved_settings[0]
        .threshold
        == 0.9
    )
