"""Parsing the text of parameter fields."""

import pytest

import csb_engine as csb
from csb_engine.model.parameter_parsing import (
    format_values,
    parse_max_arms,
    parse_numbers,
    parse_thresholds,
)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2, 4", (1, 2, 4)),
        ("1,2,4", (1, 2, 4)),
        ("0,5", (0.5,)),
        ("0,5; 1,5", (0.5, 1.5)),
        ("0,5, 2,", (0.5, 2)),
        ("0.5,2", (0.5, 2)),
        ("5 %, 10%", (0.05, 0.1)),
        ("", ()),
    ],
)
def test_number_lists_accept_both_decimal_marks(text, values):
    assert parse_numbers(text) == values


def test_max_arms_and_thresholds_are_parsed_and_round_trip():
    assert parse_max_arms("1,2 Mix") == (1, 2, "mix")
    names = ["Drama", "best", "007", "War, cold"]
    assert parse_thresholds("3,5, Best; Drama", names[:1]) == (
        3.5,
        "best",
        csb.ReferenceArm("Drama"),
    )
    rules = (0.25, "best", *map(csb.ReferenceArm, names))
    assert parse_thresholds(format_values(rules), names) == rules
    with pytest.raises(csb.InputError, match="“Drama”"):
        parse_thresholds("Dram", names)
