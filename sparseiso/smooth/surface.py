"""A fitted smooth function, as a list of terms: a table for each column, and one for each of some pairs.

A column's nodes are its knots, and then one more for a missing value. A term is known by its values at the nodes and is
linear between the knots. A factor's knots are its codes, with one after the last for a level that is new.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Covariates
from sparseiso.estimation.solution import Rule
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import Forecast
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.linear.regression import LinkModel

REACH = 0.5  # how far past its knots a column's trend goes on, as a share of their range
Place = tuple[Ints, Floats]  # for each value, the node below it and the share of the way to the next


def locate(knots: Floats, x: Floats) -> Place:
    """Beyond the knots, the nearest. The knots are strictly ascending."""
    lower = np.clip(np.searchsorted(knots, x) - 1, 0, max(len(knots) - 2, 0))
    widths = np.append(np.diff(knots), 1.0)
    fraction = (np.clip(x, knots[0], knots[-1]) - knots[lower]) / widths[lower]
    missing = np.isnan(x)
    lower[missing], fraction[missing] = len(knots) - 1, 1.0
    return lower, fraction


def between(start: Floats, end: Floats, fraction: Floats) -> Floats:
    return start + fraction * (end - start)


@dataclass(frozen=True)
class MainTerm:
    knots: Floats
    values: Floats  # at each node
    trend: Floats  # (2,): what the column adds per range of its knots, below them and above them

    @property
    def corners(self) -> Floats:
        """The values between which it is straight, and beyond which it is flat."""
        reach = REACH * np.ptp(self.knots) * self.trend.any()
        return np.unique(np.r_[self.knots[0] - reach, self.knots, self.knots[-1] + reach])

    def at(self, x: Floats, place: Place | None = None) -> Floats:
        lower, fraction = place or locate(self.knots, x)
        total = between(self.values[lower], self.values[lower + 1], fraction)
        if (span := self.knots[-1] - self.knots[0]) > 0 and self.trend.any():
            total -= self.trend[0] * np.minimum(np.fmax(self.knots[0] - x, 0), REACH * span) / span
            total += self.trend[1] * np.minimum(np.fmax(x - self.knots[-1], 0), REACH * span) / span
        return total


@dataclass(frozen=True)
class PairTerm:
    first: int  # places among the main terms
    second: int
    values: Floats  # (nodes of the first, nodes of the second)

    def at(self, places: Sequence[Place]) -> Floats:
        (row, down), (column, across) = places[self.first], places[self.second]
        near = between(self.values[row, column], self.values[row, column + 1], across)
        far = between(self.values[row + 1, column], self.values[row + 1, column + 1], across)
        return between(near, far, down)


@dataclass(frozen=True)
class Surface:
    mains: tuple[MainTerm, ...] = ()
    pairs: tuple[PairTerm, ...] = ()

    def parts(self, values: Floats) -> Floats:
        """What each column of `values` (n, m) adds to the function. A pair's part is shared equally."""
        places = [locate(main.knots, x) for main, x in zip(self.mains, values.T)]
        parts = np.empty(values.shape[::-1])
        for part, main, x, place in zip(parts, self.mains, values.T, places):
            part[:] = main.at(x, place)
        for pair in self.pairs:
            parts[[pair.first, pair.second]] += pair.at(places) / 2
        return parts.T

    def at(self, values: Floats) -> Floats:
        return self.parts(values).sum(axis=1)

    def times(self, factor: float) -> "Surface":
        mains = (replace(main, values=factor * main.values, trend=factor * main.trend) for main in self.mains)
        return Surface(tuple(mains), tuple(replace(pair, values=factor * pair.values) for pair in self.pairs))

    def curve(self, column: int) -> Floats:
        """A column's values at its nodes, with its pairs averaged over the other column's knots."""
        curve = self.mains[column].values
        for pair in self.pairs:
            if column in (pair.first, pair.second):
                curve = curve + (pair.values if pair.first == column else pair.values.T)[:, :-1].mean(axis=1)
        return curve

    def with_trends(self, signs: Ints) -> "Surface":
        """Beyond the knots a monotone curve goes on at its mean slope, or at its last one if gentler.

        So a line stays one. A free curve has no direction to go on in, and is flat there.
        """
        mains = list(self.mains)
        for column, (main, sign) in enumerate(zip(self.mains, signs)):
            x, curve = main.knots, self.curve(column)[:-1]
            if len(x) > 1 and sign:
                rise = curve[-1] - curve[0]
                rise = rise if sign * rise >= 0 else 0.0
                last = np.diff(curve)[[0, -1]] * ((x[-1] - x[0]) / np.diff(x)[[0, -1]])
                mains[column] = replace(main, trend=np.clip(last, min(rise, 0), max(rise, 0)))
        return replace(self, mains=tuple(mains))


def combine(parts: Sequence[tuple[float, Ints, Surface]]) -> tuple[Ints, Surface]:
    """The weighted sum of surfaces, each given with its weight and its columns; and the columns of the sum."""
    used = np.unique(np.concatenate([columns for _, columns, _ in parts]))
    mains: dict[int, MainTerm] = {}
    tables: dict[tuple[int, int], Floats] = {}
    for weight, columns, surface in parts:
        places = np.searchsorted(used, columns).tolist()
        for place, main in zip(places, surface.mains):
            values, trend = (mains[place].values, mains[place].trend) if place in mains else (0.0, 0.0)
            mains[place] = MainTerm(main.knots, values + weight * main.values, trend + weight * main.trend)
        for pair in surface.pairs:
            key = places[pair.first], places[pair.second]
            tables[key] = tables.get(key, 0.0) + weight * pair.values
    pairs = tuple(PairTerm(*key, values) for key, values in tables.items())
    return used, Surface(tuple(mains[place] for place in range(len(used))), pairs)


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

    def stretched(self, slope: float, link_model: LinkModel) -> Self:
        """With every term multiplied, and the intercept or baseline of `link_model`."""
        link_model = replace(link_model, slopes=slope * self.link_model.slopes)
        return replace(self, surface=self.surface.times(slope), link_model=link_model)

    def link(self, values: Floats, given: Covariates) -> Floats:
        return self.link_model.link(self.surface.at(values), given)

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        return self.link_model.forecast(self.family, self.surface.at(values), given)
