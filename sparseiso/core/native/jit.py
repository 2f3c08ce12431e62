"""How kernels are compiled.

Kernels release the GIL and run on threads: ``prange`` would kill a child process after a fork, and would keep
Ctrl-C, the time limit and the progress bar waiting. They allocate nothing, so reference counting is switched
off, which makes them quicker both to compile and to run. Callers pass writable C-ordered arrays of one dtype,
because numba compiles again for every other kind, and for a literal: hence counters that start at ``int64(0)``.
There is no ``fastmath``: the bounds rely on IEEE arithmetic.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from sparseiso.core.native.cache import KernelCache
from sparseiso.core.native.steps import StepCompiler

F = TypeVar("F", bound=Callable[..., Any])

# Casts for use in kernels, where every width of integer is simply an int.
int16 = cast(Callable[[Any], int], np.int16)
int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)
uint64 = cast(Callable[[Any], int], np.uint64)

# With numpy's error model a division needs no check for zero. The docstring gives the reasons for nogil and _nrt.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_STEP_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": StepCompiler}


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the home folder is writable
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def step(function: F) -> F:
    """Compile a function that only kernels call. Calling it from Python would crash: it has no machine code."""
    return cast(F, numba.njit(**_STEP_OPTIONS)(function))


def hot_step(function: F) -> F:
    """A step so short that a call, which copies every array's header, would cost as much as its work."""
    return cast(F, numba.njit(forceinline=True, **_STEP_OPTIONS)(function))


class _Compilations(event.Listener):
    """Says, once, why a first fit is slow. numba raises this event only when its cache has no answer."""

    seen = False

    def on_start(self, compilation: Any) -> None:
        if not self.seen and str(compilation.data["dispatcher"].py_func.__module__).startswith("sparseiso."):
            self.seen = True
            print("sparseiso: compiling its kernels, once per installation (about 20 s) ...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


compilations = _Compilations()
event.register("numba:compile", compilations)
