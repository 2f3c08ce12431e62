"""The cache of compiled kernels, keyed on every source file that goes into them.

A kernel's machine code holds the steps that it calls and the constants that it reads, from whatever file. numba looks
only at the kernel's own file, and pip leaves its cache behind on an upgrade. So the cached files' names carry a digest
of the kernel's module and of all that it imports from this package, directly or not.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache

_ROOT = Path(__file__).parents[3]  # the directory that holds the package
_IMPORT = re.compile(r"^from (sparseiso[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(module: str) -> str | None:
    """None for a name that is a package, or something inside a module."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else None


def sources_of(module: str) -> dict[str, str]:
    """The text of a module, and of each of the package's modules that it imports, by name."""
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        text = _source(name)
        if name in found or text is None:
            continue
        found[name] = text
        for parent, members in _IMPORT.findall(text):
            waiting.append(parent)
            if _source(parent) is None:
                waiting.extend(f"{parent}.{member}" for member in re.findall(r"\w+", members))
    return found


@cache
def _digest(module: str) -> str:
    return hashlib.sha256(repr(sorted(sources_of(module).items())).encode()).hexdigest()[:16]


class _NamedByDigest(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.digest = _digest(function.__module__)
        self.module_stem = function.__module__.rpartition(".")[2]
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{self.digest}"


class KernelCache(FunctionCache):
    """Raises RuntimeError where no folder is writable."""

    _impl_class = _NamedByDigest

    def save_overload(self, signature: Any, compiled: Any) -> None:
        super().save_overload(signature, compiled)
        for path in Path(self.cache_path).glob(f"{self._impl.module_stem}.*.nb[ic]"):
            if self._impl.digest not in path.name:  # compiled from other sources, so of no more use
                with suppress(OSError):
                    path.unlink()
