"""Decorators that mark functions for compilation without importing numba."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

JIT_FUNCTIONS: dict[Callable[..., Any], bool] = {}  # each function, and whether to inline it


def jit_inline(function: FunctionT) -> FunctionT:
    """Register ``function`` for inlining in kernels. It must not allocate, and stays callable."""
    JIT_FUNCTIONS[function] = True
    return function


def jit_noinline(function: FunctionT) -> FunctionT:
    """Register ``function`` as ``jit_inline`` does, but keep its code out of the hot loop."""
    JIT_FUNCTIONS[function] = False
    return function
