"""Forward stagewise: many small steps, each on the column that best matches the residual."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.base import Family
from sparseiso.sample.sample import Sample
from sparseiso.solvers.linear.glm import Linear, Scaling, fit_glm

_CACHED_COLUMNS = 500  # a path seldom moves more, and 500 rows of the Gram matrix are no larger than usual data
_LEAST_CURVATURE = 1e-3  # bounds the intercept's step once the classes are separated


@dataclass(frozen=True)
class Stagewise:
    scaling: Scaling
    columns: Ints  # (steps,): which coefficient moved
    moves: Floats  # (steps,): by how much, on the scaled column
    intercepts: Floats  # (steps + 1,)
    family: Family[Any]

    def after(self, n_steps: int) -> Linear:
        slopes = np.bincount(self.columns[:n_steps], np.sign(self.moves[:n_steps]), len(self.scaling.mean))
        return self.scaling.model(self.intercepts[n_steps], slopes * np.abs(self.moves).max(initial=0), self.family)


def stagewise(sample: Sample, step: float, n_steps: int, family: Family[Any], standardize: bool) -> Stagewise:
    scaling, y, w = Scaling.of(sample.X, sample.w, standardize), sample.y, sample.w / sample.w.sum()
    Z, mean = scaling.apply(sample.X), float(w @ y)
    likelihood = family.likelihood(y, w)
    intercept = mean if likelihood.is_quadratic else fit_glm(likelihood, Z[:, :0], 0.0)[0][0]
    link, gradient = np.full(sample.n, intercept), (w * (y - mean)) @ Z
    columns, moves, intercepts = np.zeros(n_steps, int), np.zeros(n_steps), np.full(n_steps + 1, intercept)

    @lru_cache(maxsize=_CACHED_COLUMNS)
    def products(k: int) -> Floats:
        return (w * Z[:, k]) @ Z

    for t in range(n_steps):
        k = columns[t] = np.abs(gradient).argmax()
        moves[t] = step * np.sign(gradient[k])
        if likelihood.is_quadratic:
            gradient -= moves[t] * products(k)
            continue
        link += moves[t] * Z[:, k]
        score, curvature = likelihood.working(link, np.zeros(1))
        shift = score.sum() / max(curvature.sum(), _LEAST_CURVATURE)  # one Newton step keeps the intercept fitted
        link += shift
        intercepts[t + 1] = intercepts[t] + shift
        gradient = (w * (y - family.inverse_link(link))) @ Z
    return Stagewise(scaling, columns, moves, intercepts, family)
