"""A numba pipeline that generates no machine code for functions that only a kernel calls.

numba optimises each callee and generates its machine code, and then repeats both in every caller.
Deferring them to the kernel cuts the first compilation by a third. This overrides private methods,
so ``compilation.py`` imports it only under the numba versions with which it was tested.
"""

from __future__ import annotations

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyCodeLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # Callers link the copy made here, so the original module needs no machine code.
        self._finalized = True
        self._get_module_for_linking()
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _CalleeCompiler(Compiler):
    def __init__(
        self, typing_context: Any, target_context: Any, library: Any, *arguments: Any
    ) -> None:
        super().__init__(
            typing_context,
            target_context,
            _LinkOnlyCodeLibrary(target_context.codegen(), "callee"),
            *arguments,
        )


CALLEE_COMPILER = _CalleeCompiler
