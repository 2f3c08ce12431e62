"""What is always in a model: covariates, an offset, and the strata of a survival model."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sparseiso.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Covariates:
    Z: Floats  # (n, q): centred and scaled on the training rows, where they are of full rank
    offset: Floats
    stratum: Ints

    @classmethod
    def none(cls, n: int) -> "Covariates":
        return cls(np.empty((n, 0)), np.zeros(n), np.zeros(n, int))

    def __getitem__(self, rows: Any) -> "Covariates":
        return Covariates(self.Z[rows], self.offset[rows], self.stratum[rows])


class Coding(Protocol):
    """From the covariates' raw values, a number or a level's code each, to a model's columns."""

    def apply(self, raw: Floats) -> Covariates: ...


class Adjustment(Protocol):
    """An ``adjust=`` formula, before it has seen any rows. `formula/covariates.py` provides it."""

    def learn(self, raw: Floats, w: Floats) -> Coding: ...
