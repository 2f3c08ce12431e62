"""The kinds of array that all rooms pass around, and the scales of weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def near_one(w: Floats) -> Floats:
    """Weights scaled so that their products cannot overflow. A power of two keeps whole numbers' sums exact."""
    return np.ldexp(w, -np.frexp(w.max())[1])


def is_positive(probability: Floats, threshold: float = 0.5) -> Bools:
    """At least `threshold`, allowing for the rounding of a mean that is exactly on it."""
    return probability >= threshold - 1e-12


def as_counts(w: Floats) -> Floats:
    """Weights that can be read as numbers of rows: whole numbers as they are, and others scaled to average 1."""
    return w if (w == w.round()).all() else w / w.mean()
