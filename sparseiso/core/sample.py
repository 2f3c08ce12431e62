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
    event: Bools | None = None  # for survival, where y is the time
    groups: Ints | None = None  # rows with the same code stay in one fold

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def strata(self) -> Ints | None:
        """The classes that resampling keeps in proportion."""
        return self.y.astype(int) if self.binary else None if self.event is None else self.event.astype(int)

    def take(self, rows: Ints | Bools) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        event = None if self.event is None else self.event[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], w=self.w[rows], event=event, groups=groups)

    def without_predictors(self) -> Self:
        return replace(self, X=np.empty((self.n, 0)))


def near_one(w: Floats) -> Floats:
    """Weights scaled so that their products cannot overflow. A power of two keeps whole numbers' sums exact."""
    return np.ldexp(w, -np.frexp(w.max())[1])


def is_positive(probability: Floats, threshold: float = 0.5) -> Bools:
    """At least `threshold`, allowing for the rounding of a mean that is exactly on it."""
    return probability >= threshold - 1e-12


def as_counts(w: Floats) -> Floats:
    """Weights that can be read as numbers of rows: whole numbers as they are, and others scaled to average 1."""
    return w if (w == w.round()).all() else w / w.mean()
