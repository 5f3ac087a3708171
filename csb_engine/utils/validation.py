"""Checks values against constraints that are declared as ``Annotated[type, msgspec.Meta(...)]``.

Every violation raises ``InputError`` with ``field`` set, in one form:
"runs must be an integer from 1 to 100,000, got 0."
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from csb_engine.utils import limits
from csb_engine.utils.errors import InputError

FiniteNumber = Annotated[float, msgspec.Meta(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)]
NonNegativeNumber = Annotated[float, msgspec.Meta(ge=0, le=limits.MAX_MAGNITUDE)]

# msgspec treats any subscriptable object, such as a NumPy scalar, as a mapping for a dataclass, and
# lets the resulting LookupError or TypeError through.
_CONVERSION_ERRORS = (msgspec.ValidationError, OverflowError, UnicodeError, LookupError, TypeError)
_MAX_VALUE_LENGTH = 40


def is_number(value: object) -> bool:
    """Return whether ``value`` is an int or a float within ±``MAX_MAGNITUDE``, and not a bool."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return abs(value) <= limits.MAX_MAGNITUDE


def format_invalid_value(value: object) -> str:
    """Return ``value`` for an error message: truncated, and in quotation marks if it is text."""
    text = str(value)[:_MAX_VALUE_LENGTH].encode(errors="backslashreplace").decode()
    return f"“{text}”" if isinstance(value, str) else text


def make_constraint_error(name: str, constraint: str, value: object) -> InputError:
    """Return the standard error, for a ``constraint`` that a type annotation cannot express."""
    return InputError(f"{name} must be {constraint}, got {format_invalid_value(value)}.", name)


def validate_value(name: str, value: object, annotation: Any) -> Any:
    """Return ``value`` converted to the type ``annotation``.

    Integers convert to floats, collections to tuples, and NumPy scalars to built-in types.
    Text and bools never convert to numbers. The constraint in the error message is derived from
    ``annotation``, unless its ``Meta`` has a ``description``.

    Raises:
        InputError: If ``value`` violates ``annotation``. Its ``field`` is ``name``.
    """
    value = _to_builtin(value)
    try:
        return msgspec.convert(value, annotation)
    except _CONVERSION_ERRORS:
        pass
    if get_origin(annotation) is tuple and ... in get_args(annotation) and isinstance(value, tuple):
        for item in value:  # Report the invalid item, which a truncated sequence would hide.
            validate_value(name, item, get_args(annotation)[0])
    error = make_constraint_error(name, _describe_constraint(annotation), value)
    if isinstance(value, str) and value.isdigit():
        error.args = (f"{error} Write a number without quotation marks.",)
    raise error


def validate_fields(instance: Any, *names: str) -> None:
    """Apply ``validate_value`` to fields of a dataclass, and store the converted values.

    Call it from ``__post_init__``; the dataclass may be frozen. ``names`` defaults to all fields.
    """
    annotations, schema = _build_schema(instance.__class__, names)
    inputs = {name: getattr(instance, name) for name in annotations}
    try:
        # One call with a cached schema is several times faster than one call for each field.
        values = msgspec.structs.astuple(msgspec.convert(inputs, schema))
    except _CONVERSION_ERRORS:
        values = tuple(
            validate_value(name, inputs[name], annotation)
            for name, annotation in annotations.items()
        )
    for name, value in zip(annotations, values, strict=True):
        object.__setattr__(instance, name, value)


@cache
def _build_schema(cls: type, names: tuple[str, ...]) -> tuple[dict[str, Any], type[msgspec.Struct]]:
    hints = get_type_hints(cls, include_extras=True)
    annotations = {name: hints[name] for name in names or [field.name for field in fields(cls)]}
    return annotations, msgspec.defstruct(f"{cls.__name__}Schema", annotations.items())


def _to_builtin(value: object) -> object:
    """Return ``value`` with NumPy's and other numeric types replaced by those msgspec accepts."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping):
        return tuple(map(_to_builtin, value))
    if isinstance(value, Real) and not isinstance(value, int):
        return int(value) if isinstance(value, Integral) else float(value)
    return value


def _describe_constraint(annotation: Any) -> str:
    from msgspec import inspect  # Only errors need it.

    def describe(info: inspect.Type) -> str:
        match info:
            case inspect.Metadata(type=inner_type, extra_json_schema=schema):
                return (schema or {}).get("description") or describe(inner_type)
            case inspect.IntType():
                return "an integer" + _describe_bounds(info)
            case inspect.FloatType():
                return "a number" + _describe_bounds(info)
            case inspect.LiteralType(values=values):
                return " or ".join(map(format_invalid_value, values))
            case inspect.UnionType(types=types):
                return " or ".join(describe(t) for t in types if t != inspect.NoneType())
            case inspect.DataclassType(cls=cls):
                return f"of type {cls.__name__}"
            case inspect.VarTupleType() | inspect.ListType():
                return "a sequence"
            case inspect.StrType():
                return "text"
            case inspect.BoolType():
                return "true or false"
        return f"of type {annotation}"

    return describe(inspect.type_info(annotation))


def _describe_bounds(info: Any) -> str:
    """Return the bounds of a msgspec ``IntType`` or ``FloatType``, after a space if it has any."""
    bounds = {
        phrase: f"{bound:,}" if isinstance(bound, int) else f"{bound:,.10g}"
        for phrase, bound in (
            ("at least", info.ge),
            ("above", info.gt),
            ("at most", info.le),
            ("below", info.lt),
        )
        if bound is not None
    }
    if bounds.keys() == {"at least", "at most"}:
        return f" from {bounds['at least']} to {bounds['at most']}"
    text = " and ".join(f"{phrase} {bound}" for phrase, bound in bounds.items())
    return f" that is {text}" if text else ""
