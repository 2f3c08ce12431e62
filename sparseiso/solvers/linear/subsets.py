"""The best linear or logistic model on s columns."""

import math
from itertools import combinations

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.sample.sample import Sample
from sparseiso.solvers.linear.glm import Linear, Scaling, fit_designs

_ALL_SUBSETS_CELLS = 1_000_000  # subsets times rows; past this, columns are added one at a time
_CHUNK_CELLS = 100_000


def mild_penalty(sample: Sample) -> float:
    """For a binary response, a standard normal prior on scaled slopes, so that separable data has a finite fit."""
    return float(sample.family.logit)


def best_subset(sample: Sample, s: int) -> Linear:
    scaling = Scaling.of(sample.X, sample.w)
    Z, d = scaling.apply(sample.X), sample.X.shape[1]
    s = min(s, d)
    if math.comb(d, s) * sample.n <= _ALL_SUBSETS_CELLS:
        best, theta = _best(Z, sample, np.array(list(combinations(range(d), s))))
    else:
        best = np.empty(0, int)
        for _ in range(s):
            best, theta = _best(Z, sample, np.array([[*best, k] for k in range(d) if k not in best]))
    slopes = np.zeros(d)
    slopes[best] = theta[1:]
    return scaling.model(theta[0], slopes, sample.family.logit)


def _best(Z: Floats, sample: Sample, subsets: Ints) -> tuple[Ints, Floats]:
    chunks = np.array_split(subsets, min(len(subsets), 1 + subsets.size * sample.n // _CHUNK_CELLS))
    penalty = mild_penalty(sample)
    fits = [
        fit_designs(Z[:, chunk].transpose(1, 0, 2), sample.y, sample.w, sample.family.logit, penalty)
        for chunk in chunks
    ]
    thetas, values = map(np.concatenate, zip(*fits))
    return subsets[values.argmin()], thetas[values.argmin()]
