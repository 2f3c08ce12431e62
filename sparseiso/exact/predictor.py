"""An exact fit as a function of the sample's columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.sample import Covariates
from sparseiso.estimation.solution import Rule
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.families.measures.tested import Forecast


class Increasing(Protocol):
    """A function that increases with each of its coordinates."""

    def predict(self, points: Floats, rule: Rule) -> Floats: ...


@dataclass(frozen=True)
class Member:
    """The fit on one support, as a function of the signed columns."""

    columns: tuple[int, ...]
    signs: tuple[int, ...]
    function: Increasing


@dataclass(frozen=True)
class ExactPredictor:
    """The mean of one or more members, best first, under one rule."""

    members: tuple[Member, ...]
    rule: Rule = "blend"

    baseline: ClassVar[None] = None

    @cached_property
    def used(self) -> list[int]:
        """The columns that predictions depend on, ascending."""
        return sorted({column for member in self.members for column in member.columns})

    @property
    def staircase(self) -> Monotone | None:
        """The function, if it is one exact fit, which its corner rows describe."""
        function = self.members[0].function
        return function if len(self.members) == 1 and isinstance(function, Monotone) else None

    @property
    def directions(self) -> dict[int, int]:
        """The sign of each used column."""
        return {column: sign for member in self.members for column, sign in zip(member.columns, member.signs)}

    def by(self, rule: Rule) -> Self:
        return replace(self, rule=rule)

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        return Forecast(self.predict(values))

    def predict(self, values: Floats) -> Floats:
        """Predictions from `values`, which holds the used columns only."""
        total = np.zeros(len(values))
        for member in self.members:
            points = values[:, np.searchsorted(self.used, member.columns)] * member.signs
            total += member.function.predict(points, self.rule)
        return total / len(self.members)
