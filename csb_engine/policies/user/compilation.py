"""Compiles a user's ``score`` function and its helpers, which need no decorator.

Importing this module imports numba, so it is imported late.
"""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from llvmlite import ir
from numba import cfunc, njit, types
from numba.core import cgutils
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic, overload

from csb_engine.policies.kernels.compilation import filter_supported_options, get_kernel_options
from csb_engine.policies.user import selection_rule
from csb_engine.policies.user.python_scorer import ARM_STATISTICS_FIELD_COUNT, ScoreFunction
from csb_engine.policies.user.score_arguments import PROBLEM_CONSTANT_COUNT, ArmView, ProblemView
from csb_engine.policies.user.selection_rule import INFINITE_SCORE_FLAG, SCORE_ERROR_FLAG
from csb_engine.policies.user.source import PolicySource

_ARM_COUNT_INDEX = ProblemView._fields.index("arms") - 1


def _define_indirect_call(context: Any, address: Any, arguments: Any) -> Any:
    """Define ``call_scorer`` as an intrinsic, numba's only way to call a raw address."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        *arrays, round = cgutils.unpack_tuple(builder, values[1])
        call_arguments = [
            context.make_array(array_type)(context, builder, array).data
            for array_type, array in zip(signature.args[1], arrays, strict=False)
        ] + [round]
        function_type = ir.FunctionType(ir.IntType(64), [value.type for value in call_arguments])
        return builder.call(builder.inttoptr(values[0], function_type.as_pointer()), call_arguments)

    return types.int64(address, arguments), generate_code


_indirect_call = intrinsic(_define_indirect_call)
overload(
    selection_rule.call_scorer,
    jit_options=get_kernel_options() | {"forceinline": True},
    strict=False,
)(lambda *_: lambda address, *arguments: _indirect_call(address, arguments))


def _iter_referenced_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_referenced_names(constant)


class _FunctionCompiler:
    """Makes compiled copies of a user's functions and their callees, without modifying them."""

    def __init__(self, source: PolicySource) -> None:
        self._source = source
        self._compiled_functions: dict[Any, Any] = {}

    def compile_value(self, value: Any, names: set[str]) -> Any:
        """Return ``value``, or a compiled copy if it is one of the user's functions or modules.

        ``names`` are the names used by the code that refers to ``value``.
        """
        if isinstance(value, ModuleType) and value in self._source.modules.values():
            module = ModuleType(value.__name__)
            vars(module).update(self._compile_namespace(vars(value), names))
            return module
        if isinstance(value, FunctionType) and value.__code__.co_filename in self._source.modules:
            if value not in self._compiled_functions:
                # A recursive call resolves to the original function, which fails to compile. So
                # infinite recursion raises in Python instead of overflowing the native stack.
                self._compiled_functions[value] = value
                self._compiled_functions[value] = self._compile_function(value)
            return self._compiled_functions[value]
        return value

    def _compile_namespace(self, scope: dict[str, Any], names: set[str]) -> dict[str, Any]:
        return scope | {
            name: self.compile_value(scope[name], names - {name}) for name in names & {*scope}
        }

    def _compile_function(self, function: FunctionType) -> Any:
        names = {*_iter_referenced_names(function.__code__)}
        copy = FunctionType(
            function.__code__,
            self._compile_namespace(function.__globals__, names),
            argdefs=function.__defaults__,
            closure=tuple(
                CellType(self.compile_value(cell.cell_contents, names))
                for cell in function.__closure__ or ()
            ),
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        options = filter_supported_options(no_cpython_wrapper=True, no_cfunc_wrapper=True)
        return njit(boundscheck=True, forceinline=True, **options)(copy)


def _wrap_errors_as_nan(score: Any) -> Any:
    """Return an intrinsic that calls the compiled ``score`` and returns NaN if it raises.

    The equivalent with ``try`` and ``*args`` takes several times as long to compile, at every edit.
    """

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arm, round, constants = values
        problem_constants = cgutils.unpack_tuple(builder, constants)
        arguments = [
            arm,
            cgutils.pack_array(builder, [round, *problem_constants[:PROBLEM_CONSTANT_COUNT]]),
            *problem_constants[PROBLEM_CONSTANT_COUNT:],
        ]
        context.add_linking_libs([score.library])
        status, value = context.call_internal_no_propagate(
            builder, score.fndesc, score.signature, arguments
        )
        return builder.select(status.is_error, ir.DoubleType()(math.nan), value)

    def define_intrinsic(context: Any, arm: Any, round: Any, constants: Any) -> Any:
        return types.float64(arm, round, constants), generate_code

    return intrinsic(define_intrinsic)


def compile_scorer(source: PolicySource, score: ScoreFunction, parameter_count: int) -> Any:
    """Return a compiled ``ScorerCallback``. numba may raise any exception if that fails."""
    float_type, pointer_type, tuple_type = types.float64, types.CPointer, types.UniTuple
    argument_types = [
        types.NamedUniTuple(float_type, len(tuple_class._fields), tuple_class)
        for tuple_class in (ArmView, ProblemView)
    ]
    compiled_score = _FunctionCompiler(source).compile_value(score, set())
    with warnings.catch_warnings(action="ignore", category=NumbaWarning):
        compiled_score.compile(float_type(*argument_types, *[float_type] * parameter_count))
    score_or_nan = _wrap_errors_as_nan(*compiled_score.overloads.values())

    def score_arms(
        arm_statistics: Any, costs: Any, constants: Any, scores: Any, round: float
    ) -> int:
        # With ``score`` inlined, loop-invariant terms such as ln t are hoisted out of the loop.
        problem_constants, error_flags = constants[0], 0
        for arm_index in range(int(problem_constants[_ARM_COUNT_INDEX])):
            record = arm_statistics[arm_index]
            arm = ArmView(record[0], record[1], record[2] / record[1], costs[arm_index])
            scores[arm_index] = value = score_or_nan(arm, round, problem_constants)
            # Branchless, so that the loop is vectorised.
            error_flags |= INFINITE_SCORE_FLAG * (abs(value) == math.inf) | SCORE_ERROR_FLAG * (
                value != value
            )
        return error_flags

    element_types = (
        tuple_type(float_type, ARM_STATISTICS_FIELD_COUNT),
        float_type,
        tuple_type(float_type, PROBLEM_CONSTANT_COUNT + parameter_count),
        float_type,
    )
    signature = types.int64(*map(pointer_type, element_types), float_type)
    return cfunc(signature, error_model="numpy")(score_arms).ctypes


def describe_compile_error(source: PolicySource, error: Exception) -> str:
    """Return the location and the cause of a numba ``error``, in one line."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # strip ANSI colour codes
    # numba lists the innermost location first, in one of two formats.
    locations = [
        (match.start(), file, int(match[1]))
        for file in source.modules
        for match in re.finditer(rf'[/\\"]{re.escape(Path(file).name)}(?:", line | \()(\d+)', text)
    ]
    source_lines = [(file, line) for _, file, line in sorted(locations, reverse=True)]
    text = re.sub(r"Failed in .*\n|\. Raised from .*| of type Module.*| for '\$.*", "", text)
    cause = re.sub(r":\s+>>>", ":", text).strip().partition("\n")[0]
    return (
        f"{source.format_location(*source_lines)}: "
        f"{cause[:200].rstrip('.') or type(error).__name__}"
    )
