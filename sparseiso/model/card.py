"""A score card as a predictor: its conditions, with cut points that a person would write, and their points."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, roundest
from sparseiso.design.sample import Covariates
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import Forecast
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.linear.regression import LinkModel

COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_OPPOSITES = {">=": "<", ">": "<=", "<=": ">", "<": ">=", "in": "not in", "not in": "in"}
_MOST_SINGLE_LEVELS = 30  # a factor with more offers only its higher levels against its lower ones


@dataclass(frozen=True)
class Condition:
    """A line of a card. With no `levels`, "in" holds for a missing value alone, and "not in" for any other."""

    variable: int  # among the card's
    test: str  # one of COMPARISONS, with `cut`; or "in" or "not in", with `levels`
    cut: float = 0.0
    levels: tuple[int, ...] = ()  # codes
    if_missing: bool = False  # whether it holds for a missing value
    points: int = 0

    def holds(self, x: Floats) -> Bools:
        if self.test in COMPARISONS:
            found = COMPARISONS[self.test](x, self.cut)
        else:
            found = np.isin(x, self.levels, invert=self.test == "not in")
        return np.where(np.isnan(x), self.if_missing, found)

    def with_points(self, points: int) -> "Condition":
        """Negative points go to the opposite condition, so that nothing is ever subtracted."""
        if points > 0:
            return replace(self, points=points)
        return replace(self, test=_OPPOSITES[self.test], if_missing=not self.if_missing, points=-points)


def thresholds(variable: int, x: Floats, w: Floats, count: int) -> Iterator[Condition]:
    """About `count` of them, near evenly spaced quantiles. A column with few values has one between each two."""
    values, which = np.unique(x[~np.isnan(x)], return_inverse=True)
    mass = np.bincount(which, w[~np.isnan(x)])
    through = (np.cumsum(mass) / mass.sum()).round(10)
    ends = np.arange(len(values))
    if len(values) > count + 1:
        levels = np.r_[0.005, 0.015, np.linspace(0.03, 0.97, count - 1), 0.985, 0.995].round(10)
        tied = np.flatnonzero(mass > mass.sum() / count)  # which get a cut on either side
        ends = np.unique(np.r_[np.searchsorted(through, levels), tied - 1, tied, tied + 1].clip(0, len(values) - 1))
    for below, above in pairwise(ends):
        low, high = float(values[below]), float(values[above])
        cut = roundest(low, high)
        if low == 0 and cut % 1 and mass[below] > mass.sum() / count:
            yield Condition(variable, ">", 0.0)
        else:
            yield Condition(variable, ">=", cut)


def level_sets(variable: int, effects: Floats) -> Iterator[Condition]:
    """The levels above each effect, and each level by itself. `effects` has an entry a code."""
    rounded = (effects / (np.ptp(effects) or 1.0)).round(9)
    cuts = np.unique(np.quantile(rounded, np.linspace(0, 1, 2 * _MOST_SINGLE_LEVELS), method="nearest"))[1:]
    sets: list[Ints] = [np.flatnonzero(rounded >= cut) for cut in cuts]
    if 2 < len(effects) <= _MOST_SINGLE_LEVELS:
        sets += list(np.arange(len(effects))[:, None])
    return (Condition(variable, "in", levels=tuple(codes.tolist())) for codes in sets)


@dataclass(frozen=True)
class CardPredictor:
    """Whole points for the conditions that hold. Their total, times `per_point`, is the linear predictor."""

    family: Family[Any]
    conditions: tuple[Condition, ...]
    per_point: float
    link_model: LinkModel  # with no slopes, since covariates have lines too
    base: int = 0  # the points that every row starts with

    @property
    def baseline(self) -> BaselineHazard | None:
        return self.link_model.baseline

    def points(self, values: Floats) -> Floats:
        total = np.full(len(values), float(self.base))
        for line in self.conditions:
            total += line.points * line.holds(values[:, line.variable])
        return total

    def link(self, values: Floats, given: Covariates) -> Floats:
        return self.per_point * self.points(values) + given.offset

    def stretched(self, slope: float, link_model: LinkModel) -> Self:
        """With each point worth `slope` times as much, and the intercept or baseline of `link_model`."""
        return replace(self, per_point=slope * self.per_point, link_model=link_model)

    def scaled(self, points: float, odds: float, double: float) -> Self:
        """For two classes: the odds against are `odds` at a total of `points`, and double every `double` points."""
        per_point = -float(np.log(2)) / double
        intercept = -float(np.log(odds)) - per_point * points
        at_start = float(self.link_model.own[0]) + self.per_point * self.base
        lines = (replace(line, points=round(line.points * self.per_point / per_point)) for line in self.conditions)
        link_model = replace(self.link_model, own=np.array([intercept]))
        base = round((at_start - intercept) / per_point)
        return replace(self, conditions=tuple(lines), per_point=per_point, link_model=link_model, base=base)

    def at_points(self, points: Floats, given: Covariates) -> Forecast:
        return self.link_model.forecast(self.family, self.per_point * points, replace(given, Z=given.Z[:, :0]))

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        return self.at_points(self.points(values), given)
