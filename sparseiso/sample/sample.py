from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints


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
