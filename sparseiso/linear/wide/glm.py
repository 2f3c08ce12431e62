"""Linear models of any family with a quadratic penalty on scaled columns, and the best one on s columns."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Sample
from sparseiso.families.base import Family
from sparseiso.families.likelihood import TOLERANCE, Likelihood, PenalisedLikelihood

_LEAST_PENALTY = 1e-12  # per unit of weight: just above rounding, so that collinear columns or one class can be solved
_ALL_SUBSETS_CELLS = 1_000_000  # subsets times rows; past this, columns are added one at a time
_CHUNK_CELLS = 100_000  # of the designs that are fitted at once: under a megabyte, which stays in the cache
_MILD_PENALTY = 1.0  # a standard normal prior on scaled logistic slopes, so that separated classes have a finite fit
_NEAR = 0.5  # of the greatest score statistic. The gain in likelihood seldom differs from it by so much
_ROUNDING = 1e-12  # per unit of weight, so that a column that the others determine scores nothing


@dataclass(frozen=True)
class Linear:
    """A fitted linear model, in the columns' own units."""

    intercept: float
    slopes: Floats
    family: Family[Any]

    def predict(self, X: Floats) -> Floats:
        return self.family.inverse_link(self.intercept + X @ self.slopes)


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    scale: Floats  # inf for a constant column, which so becomes exactly 0

    @classmethod
    def of(cls, X: Floats, w: Floats, standardize: bool = True) -> "Scaling":
        mean = w @ X / w.sum()
        scale = np.sqrt(w @ (X - mean) ** 2 / w.sum()) if standardize else np.ones(len(mean))
        return cls(mean, np.where((np.ptp(X, axis=0) > 0) & (scale > 0), scale, np.inf))

    def apply(self, X: Floats) -> Floats:
        return (X - self.mean) / self.scale

    def model(self, intercept: float, slopes: Floats, family: Family[Any]) -> Linear:
        """The model with these coefficients on the scaled columns."""
        own = slopes / self.scale
        return Linear(float(intercept - self.mean @ own), own, family)


def fit_glm(likelihood: Likelihood, Z: Floats, penalty: float, start: Floats | None = None) -> tuple[Floats, Floats]:
    """Minimise ``deviance + penalty * |slopes|²`` for a design (n, k), or for each of a stack (fits, n, k).

    The deviance of least squares is the residual sum of squares. Returns the coefficients, with the intercept first
    as in `start`, and the penalised log-likelihoods. A partial likelihood has an intercept of 0.
    """
    n_own = len(likelihood.start)
    least = _LEAST_PENALTY * likelihood.w.sum()
    objective = PenalisedLikelihood(likelihood, Z, np.array([least] * n_own + [max(penalty, least)] * Z.shape[-1]))
    theta = np.zeros((*Z.shape[:-2], 1 + Z.shape[-1])) if start is None else start / likelihood.unit
    parameters = objective.maximise(theta[..., 1 - n_own :], TOLERANCE * likelihood.w.mean())
    theta[..., 1 - n_own :] = parameters * likelihood.unit
    theta[..., 0] += likelihood.origin
    return theta, objective.value(parameters)


def best_subset(sample: Sample, s: int) -> Linear:
    scaling = Scaling.of(sample.X, sample.w)
    Z, d = scaling.apply(sample.X), sample.X.shape[1]
    s = min(s, d)
    likelihood = sample.family.likelihood(sample.outcome, sample.w)
    if math.comb(d, s) * sample.n <= _ALL_SUBSETS_CELLS:
        best, theta = best_of(likelihood, Z, np.array(list(combinations(range(d), s))))
    else:
        best, theta = np.empty(0, int), likelihood.start * likelihood.unit + likelihood.origin
        for _ in range(s):
            subsets = np.array([[*best, k] for k in _promising(likelihood, Z, best, theta)])
            best, theta = best_of(likelihood, Z, subsets)
    slopes = np.zeros(d)
    slopes[best] = theta[1:]
    return scaling.model(theta[0], slopes, sample.family)


def _promising(likelihood: Likelihood, Z: Floats, chosen: Ints, theta: Floats) -> Ints:
    """The columns whose score statistics, at the fit `theta` on the chosen ones, come near the greatest."""
    own = (theta[:1] - likelihood.origin) / likelihood.unit
    gradient, information = likelihood.expand(Z, Z[:, chosen] @ theta[1:] / likelihood.unit, own)
    held = np.r_[0, 1 + chosen]
    explained = np.linalg.lstsq(information[np.ix_(held, held)], information[held], rcond=None)[0]
    left = information.diagonal() - (explained * information[held]).sum(axis=0)
    left += _ROUNDING * likelihood.w.sum() if likelihood.is_quadratic else _MILD_PENALTY
    statistics = (gradient**2 / left)[1:]
    statistics[chosen] = -1
    return np.flatnonzero(statistics >= _NEAR * statistics.max())


def best_of(likelihood: Likelihood, Z: Floats, subsets: Ints) -> tuple[Ints, Floats]:
    """The row of `subsets` whose columns fit best, and its coefficients."""
    chunks = np.array_split(subsets, min(len(subsets), 1 + subsets.size * len(Z) // _CHUNK_CELLS))
    penalty = 0.0 if likelihood.is_quadratic else _MILD_PENALTY
    fits = [fit_glm(likelihood, Z[:, chunk].transpose(1, 0, 2), penalty) for chunk in chunks]
    thetas, values = map(np.concatenate, zip(*fits))
    return subsets[values.argmax()], thetas[values.argmax()]
