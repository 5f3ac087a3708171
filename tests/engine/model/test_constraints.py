"""The values that the model's classes accept, and the field that each error names."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from factories import BERNOULLI_ARMS, create_small_experiment

from csb_engine import Arm, Histogram, InputError, ReferenceArm, Sweep
from csb_engine.model.axes import AXES, INHERITED_AXES
from csb_engine.model.parameter_parsing import format_values
from csb_engine.policies.policy import EXPLORATION_PARAMETER
from csb_engine.simulation.plan import SimulationPlan

HISTOGRAM = Histogram((0.0, 1.0), (1.0, 3.0))
AXIS_VALUES = {
    "max_arms": (2, "mix"),
    "threshold": ("best", ReferenceArm("Fair")),
    "subsidy": (0.1, 0.25),
    "horizon": (100, 20_000),
}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("title", 3),
        ("horizon", 0),
        ("horizon", 10**10 + 1),
        ("runs", 100_001),
        ("runs", 2.5),
        ("seed", -1),
        ("seed", 2**63),
        ("points", 0),
        ("threshold", "median"),
        ("threshold", math.nan),
        ("subsidy", 1.5),
        ("reward_range", (1.0, 1.0)),
        ("reward_range", (0, 1, 2)),
        ("optimal_cost", "lowest"),
    ],
)
def test_invalid_experiment_value_is_named_in_the_error(name, value):
    with pytest.raises(InputError) as error:
        create_small_experiment(**{name: value})
    assert error.value.field == name
    assert str(value) in str(error.value)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("policy", "ucb"),
        ("policy", (1,)),
        ("max_arms", ()),
        ("max_arms", (1, 0)),
        ("l", ()),
        ("threshold", (None,)),
        ("subsidy", (-0.1,)),
        ("horizon", (True,)),
        ("custom", 2.0),
    ],
)
def test_invalid_sweep_value_sets_the_error_field(name, values):
    with pytest.raises(InputError) as error:
        Sweep(**{name: values})
    assert error.value.field == name


@pytest.mark.parametrize(
    ("construct", "field"),
    [
        (lambda: Histogram((0, 1), (1,)), "weights"),
        (lambda: Histogram((0, 1), (0, 0)), "weights"),
        (lambda: Histogram((0, 1), (1, -1)), "weights"),
        (lambda: Histogram((1, 1), (1, 1)), "rewards"),
        (lambda: Histogram((0, math.inf), (1, 1)), "rewards"),
        (lambda: Arm(" ", 1, HISTOGRAM), "arms"),
        (lambda: Arm("a", math.nan, HISTOGRAM), "arms"),
        (lambda: EXPLORATION_PARAMETER.check_value(0), "l"),
        (lambda: EXPLORATION_PARAMETER.check_value(1e6 + 1), "l"),
    ],
)
def test_invalid_arm_or_parameter_sets_the_error_field(construct, field):
    with pytest.raises(InputError) as error:
        construct()
    assert error.value.field == field


@pytest.mark.parametrize(
    "rewards", [[0, 1], range(2), np.arange(2), pd.Series([0.0, 1.0]), (False, True)]
)
def test_histogram_accepts_any_numeric_sequence(rewards):
    assert Histogram(rewards, np.array([1, 3])) == HISTOGRAM


def test_numpy_scalars_are_accepted():
    values = {"threshold": np.float64(0.5), "runs": np.int64(3), "reward_range": (0, np.float64(2))}
    experiment = replace(create_small_experiment(), **values)
    assert (experiment.threshold, experiment.runs, experiment.reward_range) == (0.5, 3, (0, 2))
    assert Sweep(threshold=tuple(np.array([0.5])), l=(np.int64(2),)) == Sweep(
        threshold=(0.5,), l=(2.0,)
    )
    assert Arm("a", np.float32(0.5), HISTOGRAM).cost == 0.5


def test_experiment_accepts_a_subclass_of_arm():
    @dataclass(frozen=True)
    class TaggedArm(Arm):
        tag: str = "new"

    assert create_small_experiment(arms=(TaggedArm("a", 1, HISTOGRAM),)).arms[0].tag == "new"


@pytest.mark.parametrize("name", AXES)
def test_every_axis_is_swept_labelled_and_parsed(name):
    values = AXIS_VALUES[name]
    experiment = create_small_experiment(sweeps=(Sweep(**{name: values}),), threshold="best")
    first, second = SimulationPlan(experiment).resolved_settings
    assert (first.setting.values[name], second.setting.values[name]) == values
    assert not second.label.startswith(first.label)
    arm_names = [arm.name for arm in BERNOULLI_ARMS]
    assert AXES[name].parse_values(format_values(values), arm_names) == values
    assert hasattr(experiment, name) == (name in INHERITED_AXES) == (Sweep().values[name] == ())
