"""The arrays that every method is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol, Self

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, mean_one
from sparseiso.families.abilities import Numeric, require
from sparseiso.families.base import Family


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


@dataclass(frozen=True)
class Recipe:
    """What `preparation` is to learn from a sample's rows. The kinds are None unless values are to be imputed."""

    predictor_kinds: Ints | None = None
    covariate_kinds: Ints | None = None
    adjustment: Adjustment | None = None
    keeps_missing: bool = False  # whether a predictor's missing values stay NaN, to get an effect of their own
    n_levels: Ints | None = None  # for each predictor: the levels of an unordered factor, whose codes X holds; else 0
    # For multiple imputation: the number of tables; and which predictors, and which covariates, share their columns.
    n_imputations: int = 0
    predictor_sources: Ints | None = None
    covariate_sources: Ints | None = None
    coding: Coding | None = None  # of a prepared sample, with which to code imputed covariates
    row_worth: float = 1.0  # under 1 where rows are copies of one another


@dataclass(frozen=True)
class Supplied:
    """The values of the tables that the user completed."""

    X: Floats  # (rows, tables, predictors that have gaps)
    places: Ints  # of each predictor among those, or -1
    raw: Floats  # (rows, tables, covariates' variables)

    def __getitem__(self, rows: Any) -> "Supplied":
        return Supplied(self.X[rows], self.places, self.raw[rows])


@dataclass(frozen=True, slots=True)
class Sample:
    """Rows of positive weight. Every field but `family` and `recipe` has an entry a row, or is None.

    A model is given a prepared sample, in which any missing values are imputed and the covariates are coded.
    """

    family: Family[Any]
    X: Floats  # (n, d)
    outcome: Any  # of the family's own type
    w: Floats
    groups: Ints | None = None  # rows with the same code stay in one fold
    raw: Floats | None = None  # (n, k): the covariates' variables
    covariates: Covariates | None = None  # once prepared
    recipe: Recipe = Recipe()
    # For multiple imputation.
    gaps: Bools | None = None  # once prepared: where X was filled in
    supplied: Supplied | None = None
    table: Ints | None = None  # in a stack of completed tables, each row's

    @property
    def counts(self) -> Floats:
        """The weights, as numbers of rows."""
        return mean_one(self.w) * self.recipe.row_worth

    @property
    def tables(self) -> list[Any]:
        """The rows of each completed table; or else all the rows."""
        return [slice(None)] if self.table is None else [self.table == k for k in np.unique(self.table)]

    @property
    def given(self) -> Covariates:
        return self.covariates or Covariates.none(self.n)

    @property
    def n(self) -> int:
        return len(self.w)

    @property
    def n_levels(self) -> Ints:
        return np.zeros(self.X.shape[1], int) if self.recipe.n_levels is None else self.recipe.n_levels

    @property
    def is_constant(self) -> Bools:
        """For each predictor, whether it is the same in every row. A missing value differs from any other."""
        return np.asarray((self.X[0] == self.X).all(axis=0) | np.isnan(self.X).all(axis=0))

    @property
    def is_numbers(self) -> bool:
        """Whether, once prepared, X has no factor's codes and no missing values."""
        return self.recipe.n_levels is None and not self.recipe.keeps_missing

    @property
    def y(self) -> Floats:
        """The outcome as a number a row. Survival has none, and raises."""
        require(self.family, Numeric, "resid")
        return np.asarray(self.outcome)

    @property
    def has_exact_fit(self) -> bool:
        """Only a mean or a probability, with no covariates, can be fitted exactly or by the usual linear methods."""
        return self.raw is None and bool(self.family.losses)

    @property
    def strata(self) -> Ints | None:
        """The classes that resampling keeps in proportion."""
        return self.family.strata(self.outcome)

    @property
    def units(self) -> Ints:
        """For each row, a code for what is taken to be independent: its group, or else the row."""
        return np.arange(self.n) if self.groups is None else self.groups

    def take(self, rows: Ints | Bools) -> Self:
        by_row = {
            field.name: getattr(self, field.name) for field in fields(self) if field.name not in ("family", "recipe")
        }
        return replace(self, **{name: values[rows] for name, values in by_row.items() if values is not None})

    def thinned(self, most: int) -> Self:
        return self if self.n <= most else self.take(some_rows(self.X, most))

    def on(self, columns: Sequence[int] | Ints) -> Self:
        columns = list(columns)
        by_column = {name: getattr(self.recipe, name) for name in ("n_levels", "predictor_kinds", "predictor_sources")}
        recipe = replace(self.recipe, **{name: own[columns] for name, own in by_column.items() if own is not None})
        gaps = None if self.gaps is None else self.gaps[:, columns]
        supplied = self.supplied and replace(self.supplied, places=self.supplied.places[columns])
        return replace(self, X=self.X[:, columns], recipe=recipe, gaps=gaps, supplied=supplied)

    def singly_imputed(self) -> Self:
        return replace(self, recipe=replace(self.recipe, n_imputations=0), gaps=None, supplied=None)

    def without_predictors(self) -> Self:
        return self.on([])


def some_rows(values: Floats, most: int) -> Ints:
    """Drawn at random, from an order that their values give them, so that the table's own order plays no part."""
    if len(values) <= most:
        return np.arange(len(values))
    generator = np.random.default_rng(0)
    order = np.argsort(np.nan_to_num(values) @ (generator.random(values.shape[1]) / max(values.shape[1], 1)))
    return np.sort(order[generator.choice(len(values), most, replace=False)])
