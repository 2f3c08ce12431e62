"""An argument that is one number or several."""

from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError


def numbers(name: str, given: object, example: str) -> Floats:
    """At least one, and all finite."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]
    wrong = [v for v in values if isinstance(v, bool) or not isinstance(v, Real) or not np.isfinite(float(v))]
    if wrong or not values:
        fault = f"has {wrong[0]!r}" if wrong else "is empty"
        raise InputError(f"{name} {fault}. Give one or more finite numbers, such as {example}.")
    return np.array(values, float)
