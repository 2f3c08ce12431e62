"""Compiling a step no further than a kernel needs it.

A kernel takes in the LLVM code of every step below it, optimises the whole and makes machine code. numba would do all
that for each step too, with everything below that one, although no step is ever run alone. In a nest as deep as the
search's, that is a large part of the first fit's wait.

This overrides private methods of numba, which is one reason why pyproject.toml caps its version.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unfinished(JITCodeLibrary):
    """LLVM code that is only linked into other libraries."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """numba asks for this only to tie machine code to its Python objects, of which a step has none."""
        return SimpleNamespace(set_env=lambda name, environment: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class StepCompiler(Compiler):
    def __init__(self, typing_context: Any, context: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing_context, context, _Unfinished(context.codegen(), "step"), *rest)
