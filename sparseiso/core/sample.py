"""The arrays that every method is fitted on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Sample:
    """Complete, finite rows of positive weight."""

    X: Floats  # (n, d)
    y: Floats  # (n,); 0 or 1 when binary
    w: Floats  # (n,)
    binary: bool

    @property
    def n(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], w=self.w[rows])


def near_one(w: Floats) -> Floats:
    """Weights scaled so that their products cannot overflow. A power of two keeps whole numbers' sums exact."""
    return np.ldexp(w, -np.frexp(w.max())[1])


def is_positive(probability: Floats, threshold: float = 0.5) -> Bools:
    """At least `threshold`, allowing for the rounding of a mean that is exactly on it."""
    return probability >= threshold - 1e-12
