"""The best linear or logistic model on s columns."""

import math
from itertools import combinations

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.likelihood import Likelihood
from sparseiso.sample.sample import Sample
from sparseiso.solvers.linear.glm import Linear, Scaling, fit_glm

_ALL_SUBSETS_CELLS = 1_000_000  # subsets times rows; past this, columns are added one at a time
_CHUNK_CELLS = 100_000  # of the designs that are fitted at once: under a megabyte, which stays in the cache
_MILD_PENALTY = 1.0  # a standard normal prior on scaled logistic slopes, so that separated classes have a finite fit
_NEAR = 0.5  # of the greatest score statistic. The gain in likelihood seldom differs from it by so much
_ROUNDING = 1e-12  # per unit of weight, so that a column that the others determine scores nothing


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
