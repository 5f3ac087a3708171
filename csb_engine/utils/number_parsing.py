"""Parsing of formatted numbers, in any locale's notation."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import format_exact, quote_text

_CHARACTER_NORMALISATION = str.maketrans(
    {"−": "-", "–": "-", "’": "'"} | dict.fromkeys("\t\u00a0\u2009\u202f", " ")
) | {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}  # full-width forms
_CURRENCY_PATTERN = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|zł)"
_FORMATTED_NUMBER_PATTERN = re.compile(
    rf"'?(?P<sign>[-+]?) ?(?:{_CURRENCY_PATTERN} ?(?P<inner_sign>[-+]?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'_ ]*[0-9.,])?)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf" ?(?:(?P<percent>%)|{_CURRENCY_PATTERN})?"
)
# Groups of two before the last group of three are the Indian style, as in 12,34,567.
_DIGIT_PATTERNS = {
    mark: re.compile(
        rf"(?P<integer>[0-9]*|[1-9][0-9]{{0,2}}(?P<separator>[{other}'_ ])"
        r"(?:(?:[0-9]{3}(?P=separator))*|(?:[0-9]{2},)*)[0-9]{3})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, other in (".,", ",.")
}
_POWER_PATTERN = re.compile(r"([0-9]{1,2}) ?(?:\^|\*\*) ?([0-9]{1,2})")
_MAX_NUMBER_LENGTH = 400


def parse_number_candidates(text: str) -> dict[str, Decimal]:
    """Return the value of ``text`` for each decimal mark, "." or ",", with which it parses."""
    normalised_text = text.translate(_CHARACTER_NORMALISATION).strip()
    number_match = (
        _FORMATTED_NUMBER_PATTERN.fullmatch(normalised_text)
        if len(normalised_text) <= _MAX_NUMBER_LENGTH
        else None
    )
    if number_match is None or (number_match["sign"] and number_match["inner_sign"]):
        return {}
    sign = number_match["sign"] or number_match["inner_sign"] or ""
    exponent = int(number_match["exponent"] or 0) - (2 if number_match["percent"] else 0)
    values = {}
    for decimal_mark, pattern in _DIGIT_PATTERNS.items():
        digit_match = pattern.fullmatch(number_match["digits"])
        # Scientific notation has no thousands separators.
        if digit_match and not (digit_match["separator"] and number_match["exponent"]):
            integer_part = digit_match["integer"].replace(digit_match["separator"] or " ", "")
            values[decimal_mark] = Decimal(
                f"{sign}0{integer_part}.{digit_match['fraction'] or ''}e{exponent}"
            )
    return values


def find_currency(text: str) -> str:
    """Return the currency symbol or code in ``text``, or "" if it has none."""
    match = re.search(_CURRENCY_PATTERN, text)
    return match[0] if match else ""


def make_invalid_number_error(text: str) -> InputError:
    """Return the error for ``text`` that parses with neither decimal mark."""
    return InputError(f"{quote_text(text)} is not a number." if text.strip() else "Enter a number.")


def make_ambiguous_number_error(text: str) -> InputError:
    """Return the error for ``text`` whose value depends on the decimal mark."""
    smaller_value, larger_value = (
        format_exact(float(v)) for v in sorted(parse_number_candidates(text).values(), key=abs)
    )
    return InputError(
        f"{quote_text(text)} could mean {smaller_value} or {larger_value}; "
        "write it as one of those."
    )


def to_finite_float(value: Decimal, text: str) -> float:
    """Return the float nearest to ``value``. ``text`` is its source, for the overflow error."""
    number = float(value)
    if math.isinf(number):
        raise InputError(f"{quote_text(text)} is too large.")
    return number


def parse_number(text: str) -> float:
    """Parse one typed number. "1.234" has a decimal point, and "1,234" is an ambiguity error."""
    values = parse_number_candidates(text)
    if not values:
        raise make_invalid_number_error(text)
    if "," in text and len(set(values.values())) > 1:
        raise make_ambiguous_number_error(text)
    return to_finite_float(values["."] if "." in values else values[","], text)


def parse_integer(text: str) -> int:
    """Parse one typed integer exactly. "50,000" and "50.000" are both 50000."""
    if power_match := _POWER_PATTERN.fullmatch(text.strip()):
        return int(int(power_match[1]) ** int(power_match[2]))
    values = parse_number_candidates(text)
    if not values:
        raise make_invalid_number_error(text)
    value = max(values.values(), key=abs)
    to_finite_float(value, text)
    if value != value.to_integral_value():
        raise InputError(f"{quote_text(text)} is not an integer.")
    return int(value)
