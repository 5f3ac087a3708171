"""Lazy numba compilation with a disk cache. numba is imported late, as it is slow to load."""

from __future__ import annotations

import gc
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from csb_engine.utils.jit import JIT_FUNCTIONS

# The newest numba with which ``callee_compiler.py`` was tested.
_NEWEST_TESTED_NUMBA_VERSION = (0, 68)

_compile_lock = threading.RLock()
_registered_functions: set[Callable[..., Any]] = set()


def filter_supported_options(**options: bool) -> dict[str, Any]:
    """Return those of the undocumented ``options`` that the installed numba accepts.

    numba raises on an unknown option. A trial compilation would add 80 ms to every start, so this
    reads the class that declares the options, and returns none if that class is not found.
    """
    from numba import njit

    target = getattr(njit(lambda: None), "targetdescr", None)
    declared_options = getattr(target, "options", None)
    return {name: value for name, value in options.items() if hasattr(declared_options, name)}


def get_kernel_options() -> dict[str, Any]:
    # Without _nrt=False, reference counting makes the paper's study 12 times as slow.
    return {"error_model": "numpy", **filter_supported_options(_nrt=False, no_cfunc_wrapper=True)}


def _get_callee_options() -> dict[str, Any]:
    import numba

    if numba.version_info.short > _NEWEST_TESTED_NUMBA_VERSION:
        return get_kernel_options()
    from csb_engine.policies.kernels.callee_compiler import CALLEE_COMPILER

    return get_kernel_options() | {"pipeline_class": CALLEE_COMPILER}


def register_jit_functions() -> None:
    """Register with numba every function decorated with ``jit_inline`` or ``jit_noinline``."""
    from numba.extending import register_jitable

    with _compile_lock:
        options = _get_callee_options()
        for function in JIT_FUNCTIONS.keys() - _registered_functions:
            register_jitable(forceinline=JIT_FUNCTIONS[function], **options)(function)
            _registered_functions.add(function)


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Pause garbage collection, which would repeatedly scan the compiler's long-lived objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _make_closure_importable(function: Callable[..., None], name: str) -> None:
    """Give each nested function in the closure of ``function`` a module-level name.

    numba's cache key includes a pickle of the closure. An importable function is pickled as its
    name, but a nested one as its code, whose bytes change once it is loaded from a .pyc file.
    """
    for variable, callee in inspect.getclosurevars(function).nonlocals.items():
        if inspect.isfunction(callee) and "<locals>" in callee.__qualname__:
            callee.__qualname__ = f"_{variable}_{name}"
            setattr(sys.modules[callee.__module__], callee.__qualname__, callee)


class LazyKernel:
    """A function that is compiled, or loaded from the cache, at its first call."""

    def __init__(self, function: Callable[..., None], name: str) -> None:
        # The name selects the cache file, so different kernels never share one.
        function.__qualname__ = name
        _make_closure_importable(function, name)
        self._function = function
        self._compiled_function: Callable[..., None] | None = None

    @property
    def is_compiled(self) -> bool:
        return self._compiled_function is not None

    def __call__(self, *arguments: Any) -> None:
        if self._compiled_function is None:
            with _compile_lock, _disable_garbage_collection():
                self._compiled_function = self._compiled_function or self._compile(arguments)
        self._compiled_function(*arguments)

    def _compile(self, arguments: tuple[Any, ...]) -> Any:
        from numba import njit, typeof
        from numba.core.errors import NumbaError

        register_jit_functions()
        signature, jit = tuple(map(typeof, arguments)), njit(nogil=True, **get_kernel_options())
        # numba raises on a corrupt cache file or a failed write. The second attempt resets the
        # cache, and the last compiles without one.
        for reset_cache in (False, True):
            kernel = jit(self._function)
            try:
                kernel.enable_caching()
                if reset_cache:
                    kernel.recompile()
                kernel.compile(signature)
            except NumbaError:
                raise
            except Exception:
                if not kernel.signatures:
                    continue
            return kernel
        kernel = jit(self._function)
        kernel.compile(signature)
        return kernel
