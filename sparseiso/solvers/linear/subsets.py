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


def best_subset(sample: Sample, s: int) -> Linear:
    scaling = Scaling.of(sample.X, sample.w)
    Z, d = scaling.apply(sample.X), sample.X.shape[1]
    s = min(s, d)
    likelihood = sample.family.likelihood(sample.outcome, sample.w)
    if math.comb(d, s) * sample.n <= _ALL_SUBSETS_CELLS:
        best, theta = best_of(likelihood, Z, np.array(list(combinations(range(d), s))))
    else:
        best = np.empty(0, int)
        for _ in range(s):
            best, theta = best_of(likelihood, Z, np.array([[*best, k] for k in range(d) if k not in best]))
    slopes = np.zeros(d)
    slopes[best] = theta[1:]
    return scaling.model(theta[0], slopes, sample.family)


def best_of(likelihood: Likelihood, Z: Floats, subsets: Ints) -> tuple[Ints, Floats]:
    """The row of `subsets` whose columns fit best, and its coefficients."""
    chunks = np.array_split(subsets, min(len(subsets), 1 + subsets.size * len(Z) // _CHUNK_CELLS))
    penalty = 0.0 if likelihood.is_quadratic else _MILD_PENALTY
    fits = [fit_glm(likelihood, Z[:, chunk].transpose(1, 0, 2), penalty) for chunk in chunks]
    thetas, values = map(np.concatenate, zip(*fits))
    return subsets[values.argmax()], thetas[values.argmax()]
