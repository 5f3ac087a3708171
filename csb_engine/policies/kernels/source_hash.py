"""Hashes everything that is compiled into a kernel, for the name of its cache file.

numba invalidates a cached kernel only when the kernel's own file changes.
"""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from csb_engine.utils.jit import JIT_FUNCTIONS


def _iterate_dependencies(kernel: Callable[..., Any]) -> Iterator[Any]:
    """Yield each global or closure value that ``kernel`` or one of its JIT callees reads."""
    functions = [kernel]
    for function in functions:  # the list grows as callees are found
        variables = inspect.getclosurevars(function)
        for _, value in sorted((dict(variables.globals) | dict(variables.nonlocals)).items()):
            yield value
            if inspect.isfunction(value) and value in JIT_FUNCTIONS and value not in functions:
                functions.append(value)


def _iterate_argument_types(annotated: Any) -> Iterator[type]:
    """Yield the named tuples among the annotations of a function or a class, recursively."""
    for annotation in get_type_hints(annotated).values():
        if inspect.isclass(annotation) and issubclass(annotation, tuple):
            yield annotation
            yield from _iterate_argument_types(annotation)


def _is_engine_module_or_class(value: Any) -> bool:
    module = inspect.getmodule(value) if inspect.ismodule(value) or inspect.isclass(value) else None
    return module is not None and module.__name__.startswith("csb_engine.")


def compute_source_hash(kernel: Callable[..., Any]) -> str:
    """Return a hash of the source files and the constants that ``kernel`` depends on.

    It covers the files of the functions that it calls, directly or indirectly, of the engine
    modules and classes that they use, and of its argument types. numba freezes a global number or
    array at compile time, so those are hashed by value, wherever they are defined.
    """
    digest = hashlib.blake2b(digest_size=6)
    paths = {Path(inspect.getfile(cls)) for cls in _iterate_argument_types(kernel)}
    paths.add(Path(inspect.getfile(kernel)))
    for value in _iterate_dependencies(kernel):
        if inspect.isfunction(value):  # a policy selects among the functions of a file
            digest.update(f"{value.__name__}:{value.__code__.co_firstlineno}".encode())
        if inspect.isfunction(value) and value not in JIT_FUNCTIONS:
            # It is compiled through a numba overload, which any module of its package may define.
            paths.update(Path(inspect.getfile(value)).parent.glob("*.py"))
        elif inspect.isfunction(value) or _is_engine_module_or_class(value):
            paths.add(Path(inspect.getfile(value)))
        elif isinstance(value, np.ndarray | np.generic):
            digest.update(value.tobytes())
        elif isinstance(value, int | float):
            digest.update(repr(value).encode())
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()
