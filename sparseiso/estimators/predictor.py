"""A fitted function of some of the sample's columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.estimators.conditions import Condition
from sparseiso.estimators.link import LinkModel
from sparseiso.families.base import Family
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.metrics.tested import Forecast
from sparseiso.sample.covariates import Covariates
from sparseiso.solvers.isotonic.monotone import Monotone, Rule
from sparseiso.solvers.smooth.surface import Surface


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


@dataclass(frozen=True)
class SmoothPredictor:
    """A surface on the scale of the family's link. It has a value everywhere, so the rules all agree."""

    family: Family[Any]
    columns: tuple[int, ...]  # ascending
    signs: tuple[int, ...]
    surface: Surface
    link_model: LinkModel

    rule: ClassVar[Rule] = "blend"
    staircase: ClassVar[None] = None

    @property
    def baseline(self) -> BaselineHazard | None:
        return self.link_model.baseline

    @property
    def used(self) -> list[int]:
        return list(self.columns)

    @property
    def directions(self) -> dict[int, int]:
        return dict(zip(self.columns, self.signs))

    def by(self, rule: Rule) -> Self:
        return self

    def link(self, values: Floats, given: Covariates) -> Floats:
        return self.link_model.link(self.surface.at(values), given)

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        return self.link_model.forecast(self.family, self.surface.at(values), given)


@dataclass(frozen=True)
class CardPredictor:
    """Whole points for the conditions that hold. Their total, times `per_point`, is the linear predictor."""

    family: Family[Any]
    conditions: tuple[Condition, ...]
    per_point: float
    link_model: LinkModel  # with no slopes, since covariates have lines too

    @property
    def baseline(self) -> BaselineHazard | None:
        return self.link_model.baseline

    def points(self, values: Floats) -> Floats:
        total = np.zeros(len(values))
        for line in self.conditions:
            total += line.points * line.holds(values[:, line.variable])
        return total

    def at_points(self, points: Floats, given: Covariates) -> Forecast:
        return self.link_model.forecast(self.family, self.per_point * points, replace(given, Z=given.Z[:, :0]))

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        return self.at_points(self.points(values), given)


Predictor = ExactPredictor | SmoothPredictor
