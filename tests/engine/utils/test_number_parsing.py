import numpy as np
import pytest

from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.number_parsing import parse_integer, parse_number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(
            (text, 0.25)
            for text in ("0.25", "0,25", " .25 ", "$0.25", "0,25 €", "０．２５", "25 %")
        ),
        *((text, 1234.5) for text in ("1,234.5", "1.234,5", "1\u202f234,5", "CHF 1'234.50")),
        *((text, -3) for text in ("−3", "-$3", "$-3", "-3.")),
        ("1e-6", 1e-6),
        ("1,234E+3", 1234),
        ("57.3%", 0.573),
        ("1.234", 1.234),
        ("0,625", 0.625),
        ("1234,567", 1234.567),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
    ],
)
def test_formatted_numbers_are_parsed(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["", "1e999", "nan", "inf", "1,2,3", "1 2", "10²", "--1", "5k"])
def test_invalid_numbers_are_rejected_and_quoted(text):
    with pytest.raises(InputError) as error:
        parse_number(text)
    assert text in str(error.value)


def test_ambiguous_number_error_gives_both_values():
    with pytest.raises(InputError, match=r"1\.234.*1234"):
        parse_number("1,234")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, 50_000) for text in ("50,000", "50.000", "50 000", "50_000", "5e4", "50000.0")),
        *((text, 10**9) for text in ("1e9", "10^9", "10**9", "1,000,000,000")),
        (str(2**128 + 1), 2**128 + 1),
        ("-4", -4),
    ],
)
def test_integers_are_parsed_exactly(text, value):
    assert parse_integer(text) == value


@pytest.mark.parametrize("text", ["", "1.5", "1e-3", "9^999999999", "1e9999", "many"])
def test_non_integers_are_rejected(text):
    with pytest.raises(InputError):
        parse_integer(text)


def test_format_exact_is_shortest_and_round_trips():
    assert [format_exact(value) for value in (3.0, 0.1, 1e-7)] == ["3", "0.1", "1e-07"]
    rng = np.random.default_rng(0)
    for value in rng.normal(size=1000) * 10.0 ** rng.integers(-30, 30, 1000):
        assert parse_number(format_exact(value)) == value
