"""The kinds of response. Each is one class, which owns all that depends on it, and is found here by its name."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from sparseiso.families.base import Family


@cache
def by_name() -> dict[str, type[Family[Any]]]:
    """Every family in this package's files, so that a new one needs no other edit."""
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    classes = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    return {kind.name: kind for kind in classes if issubclass(kind, Family) and "name" in vars(kind)}
