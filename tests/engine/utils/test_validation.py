"""Declared constraints: conversion of valid values, and the error for invalid ones."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Literal

import numpy as np
import pytest
from msgspec import Meta

from csb_engine.utils.errors import InputError
from csb_engine.utils.validation import FiniteNumber, NonNegativeNumber, validate_fields


@dataclass(frozen=True)
class Sample:
    count: Annotated[int, Meta(ge=1, le=5000)] | Literal["all"] = 1
    rate: Annotated[float, Meta(gt=0.25, lt=7)] | None = None
    offset: FiniteNumber = 0.0
    weights: tuple[NonNegativeNumber, ...] = ()

    def __post_init__(self):
        validate_fields(self)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("count", np.int64(3), 3),
        ("count", np.str_("all"), "all"),
        ("rate", 2, 2.0),
        ("rate", np.float64(0.5), 0.5),
        ("rate", np.float32(0.5), 0.5),
        ("rate", Fraction(1, 2), 0.5),
        ("weights", [1, np.float64(2)], (1.0, 2.0)),
        ("weights", np.arange(2), (0.0, 1.0)),
    ],
)
def test_valid_value_is_converted_to_the_declared_type(name, value, expected):
    assert repr(getattr(replace(Sample(), **{name: value}), name)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "value", "expected_values"),
    [
        ("count", 5001, ["5,000", "all", "5001"]),
        ("count", 2.5, ["2.5"]),
        ("count", True, ["True"]),
        ("count", "12", ["“12”"]),
        ("count", "\udcff", ["udcff"]),
        ("rate", 0.25, ["0.25", "7"]),
        ("offset", math.nan, ["nan"]),
        ("offset", math.inf, ["inf"]),
        ("offset", 10**400, ["10000"]),
        ("offset", None, ["None"]),
        ("weights", (1.0,) * 100 + (-37.0,), ["-37"]),
        ("weights", 42, ["42"]),
    ],
)
def test_error_names_the_field_the_bounds_and_the_value(name, value, expected_values):
    with pytest.raises(InputError) as error:
        Sample(**{name: value})
    assert error.value.field == name
    assert all(text in str(error.value) for text in [name, *expected_values])
    assert len(str(error.value).encode()) < 200
