"""What is learnt from training rows before any model sees them: the imputed values and the covariates' coding.

Resampling learns it anew in each fold, so a test row has no part in its own median or in a spline's knots.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Coding, Covariates, Sample

# How a column's missing values are filled. The indicators of one factor share a number of 0 or more.
MEDIAN = -1
COMMONEST = -2  # the mode


@dataclass(frozen=True)
class Preparation:
    fills: Floats | None = None  # for each predictor; None where missing values are dropped or kept
    covariate_fills: Floats | None = None
    coding: Coding | None = None
    keeps_missing: bool = False  # as in the recipe

    @classmethod
    def learn(cls, sample: Sample) -> "Preparation":
        recipe = sample.recipe
        fills = _fills(sample.X, sample.w, recipe.predictor_kinds)
        if recipe.adjustment is None or sample.raw is None:
            return cls(fills, keeps_missing=recipe.keeps_missing)
        covariate_fills = _fills(sample.raw, sample.w, recipe.covariate_kinds)
        coding = recipe.adjustment.learn(_filled(sample.raw, covariate_fills), sample.w)
        return cls(fills, covariate_fills, coding, recipe.keeps_missing)

    def on(self, columns: Sequence[int]) -> "Preparation":
        """For a table of only these predictors."""
        return self if self.fills is None else replace(self, fills=self.fills[list(columns)])

    def fill(self, X: Floats, raw: Floats) -> tuple[Floats, Floats]:
        return _filled(X, self.fills), _filled(raw, self.covariate_fills)

    def code(self, raw: Floats) -> Covariates:
        return Covariates.none(len(raw)) if self.coding is None else self.coding.apply(raw)

    def apply(self, sample: Sample) -> Sample:
        if sample.recipe.n_imputations and sample.gaps is None:
            sample = replace(sample, gaps=np.isnan(sample.X), recipe=replace(sample.recipe, coding=self.coding))
        sample = replace(sample, X=_filled(sample.X, self.fills))
        if sample.raw is None:
            return sample
        return replace(sample, covariates=self.code(_filled(sample.raw, self.covariate_fills)))


def prepared(train: Sample, *others: Sample) -> list[Sample]:
    """Training rows, and any others, as a model sees them."""
    preparation = Preparation.learn(train)
    return [preparation.apply(sample) for sample in (train, *others)]


def _filled(values: Floats, fills: Floats | None) -> Floats:
    return values if fills is None else np.where(np.isnan(values), fills, values)


def _fills(values: Floats, w: Floats, kinds: Ints | None) -> Floats | None:
    if kinds is None:
        return None
    weights = np.where(np.isnan(values), 0.0, w[:, None])
    known = np.nan_to_num(values)
    fills = medians(known, weights)
    for column in np.flatnonzero(kinds == COMMONEST):
        fills[column] = np.bincount(known[:, column].astype(int), weights[:, column]).argmax()
    for factor in np.unique(kinds[kinds >= 0]):
        indicators = np.flatnonzero(kinds == factor)
        fills[indicators] = np.eye(len(indicators))[(w @ known[:, indicators]).argmax()]
    return fills


def medians(values: Floats, weights: Floats) -> Floats:
    """The weighted median of each column; 0 for a column with no weight."""
    order = np.argsort(values, axis=0)
    ascending = np.take_along_axis(values, order, axis=0)
    through = np.take_along_axis(weights, order, axis=0).cumsum(axis=0)
    columns = np.arange(values.shape[1])
    lower = (through >= through[-1] * (0.5 - 1e-12)).argmax(axis=0)
    upper = (through > through[-1] * (0.5 + 1e-12)).argmax(axis=0)
    return ascending[lower, columns] / 2 + ascending[upper, columns] / 2
