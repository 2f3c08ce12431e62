"""The effects that are wanted, and the columns through which each predictor and its stand-ins enter their model.

A term's contrasts come in one order everywhere: its effects, its steps, and the points of its curve.

The response plays no part in which they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sparseiso.core.arrays import Floats, mean_one
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.design.preparation import medians
from sparseiso.design.sample import Sample
from sparseiso.design.terms import main_levels
from sparseiso.linear.curves import MOST_LEVELS, Basis, Indicators, curves_of

LEAST_CORRELATION = 0.7  # of ranks: such a column shares half of the predictor's variance


@dataclass(frozen=True)
class Variable:
    """A predictor. One with no `ends` is only adjusted for."""

    columns: tuple[int, ...]  # its own; or for C(x), the indicators of every level
    sign: int = 0  # 0 if it is tested on both sides
    levels: Floats | None = None  # of a factor: the codes that are not pooled, with the reference first
    # (effects, 2): a low and a high value. A high value of NaN asks for the effect of a missing value.
    ends: Floats = field(default_factory=lambda: np.empty((0, 2)))
    spans_range: bool = True  # False for the user's own ends, of which a test of the whole shape says nothing
    steps: Floats = field(default_factory=lambda: np.empty((0, 2)))  # from its lowest level to each other, if few
    grid: Floats = field(default_factory=lambda: np.empty(0))  # where its curve is wanted
    # The values that the curve is centred over, and their weights.
    background: tuple[Floats, Floats] = field(default_factory=lambda: (np.zeros(1), np.ones(1)))
    stand_ins: tuple[int, ...] = ()  # columns, the most alike first
    cluster: tuple[int, ...] = ()  # its own columns, its stand-ins, and any cluster that shares one of them

    @classmethod
    def of_column(cls, rows: Sample, column: int, sign: int = 0) -> "Variable":
        return cls(
            (column,), sign, main_levels(rows.X[:, column], rows.w, MOST_LEVELS) if rows.n_levels[column] else None
        )

    @property
    def n_predictors(self) -> int:
        """How many it counts as in a correction: one, or for C(x) its indicators but the first."""
        return max(len(self.columns) - 1, 1)

    @property
    def shares(self) -> Floats:
        """For each contrast, its share of one predictor's level of significance. A band is pointwise."""
        among = [len(self.ends)] * len(self.ends) + [len(self.steps)] * len(self.steps) + [1] * len(self.grid)
        return self.n_predictors / np.array(among, float)

    def values(self, X: Floats) -> Floats:
        """From a table of its own columns."""
        return X[:, 0] if len(self.columns) == 1 else X @ np.arange(len(self.columns))


@dataclass(frozen=True)
class CovariateTerm:
    """Each row weighs the coded covariates. One that is not estimable is NaN."""

    effects: Floats
    points: Floats
    hypotheses: Floats  # independent, and all 0 if the term has no effect


@dataclass(frozen=True)
class Question:
    variables: tuple[Variable, ...]
    covariates: tuple[CovariateTerm, ...]


def columns_in(variables: Sequence[Variable]) -> tuple[int, ...]:
    return tuple(column for variable in variables for column in variable.columns)


def n_predictors_in(variables: Sequence[Variable]) -> int:
    return sum(variable.n_predictors for variable in variables)


def values_of(variables: Sequence[Variable], X: Floats) -> list[Floats]:
    """X holds the variables' columns only, in their order."""
    starts = np.cumsum([len(variable.columns) for variable in variables])[:-1]
    return [variable.values(part) for variable, part in zip(variables, np.split(X, starts, axis=1))]


def bases_of(variables: Sequence[Variable], values: Sequence[Floats], rows: Sample) -> list[Basis]:
    """Indicators for each factor, and a curve for each other predictor."""
    numbers = [x for variable, x in zip(variables, values) if variable.levels is None]
    n_indicators = sum(len(v.levels) - 1 - v.n_predictors for v in variables if v.levels is not None)
    curves = iter(curves_of(numbers, rows, n_predictors_in(variables), max(n_indicators, 0)))
    return [
        next(curves) if variable.levels is None else Indicators.of(x, mean_one(rows.w), variable.levels)
        for variable, x in zip(variables, values)
    ]


def stand_ins(sample: Sample, columns: Sequence[int], least: float = LEAST_CORRELATION) -> list[tuple[int, ...]]:
    """For each of `columns`, the most alike first. A factor has no order, so it neither has nor is one."""
    X, missing = sample.X, np.isnan(sample.X)
    if missing.any():
        X = np.where(missing, medians(np.nan_to_num(X), ~missing * sample.w[:, None]), X)
    ranks = rank_columns(X)
    is_number = sample.n_levels == 0
    found = []
    for column in columns:
        alike = np.abs(rank_correlations(ranks, X[:, column], sample.w)) * (is_number & is_number[column])
        alike[column] = 0
        found.append(tuple(np.argsort(-alike, kind="stable")[: (alike >= least).sum()].tolist()))
    return found


def clusters(neighbourhoods: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Each is a predictor and its stand-ins. Those that overlap are joined, so that no column is in two clusters."""
    joined = []
    for own in neighbourhoods:
        members, size = dict.fromkeys(own), 0
        while len(members) > size:
            size = len(members)
            for other in neighbourhoods:
                if not members.keys().isdisjoint(other):
                    members |= dict.fromkeys(other)
        joined.append(tuple(members))
    return joined
