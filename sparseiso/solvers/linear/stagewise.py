"""Forward stagewise: many small steps, each on the column that best matches the residual."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sparseiso.core.arrays import Floats, Ints, logistic
from sparseiso.sample.sample import Sample
from sparseiso.solvers.linear.glm import Linear, Scaling


@dataclass(frozen=True)
class Stagewise:
    scaling: Scaling
    columns: Ints  # (steps,): which coefficient moved
    moves: Floats  # (steps,): by how much, on the scaled column
    intercepts: Floats  # (steps + 1,)
    logit: bool

    def after(self, n_steps: int) -> Linear:
        slopes = np.bincount(self.columns[:n_steps], np.sign(self.moves[:n_steps]), len(self.scaling.mean))
        return self.scaling.model(self.intercepts[n_steps], slopes * np.abs(self.moves).max(initial=0), self.logit)


def stagewise(sample: Sample, step: float, n_steps: int, logit: bool, standardize: bool) -> Stagewise:
    scaling, y, w = Scaling.of(sample.X, sample.w, standardize), sample.y, sample.w / sample.w.sum()
    Z, mean = scaling.apply(sample.X), float(w @ y)
    intercept = float(np.log((mean + 1e-12) / (1 - mean + 1e-12))) if logit else mean
    link, gradient = np.full(sample.n, intercept), (w * (y - mean)) @ Z
    columns, moves, intercepts = np.zeros(n_steps, int), np.zeros(n_steps), np.full(n_steps + 1, intercept)

    @lru_cache(maxsize=500)
    def products(k: int) -> Floats:
        return (w * Z[:, k]) @ Z

    for t in range(n_steps):
        k = columns[t] = np.abs(gradient).argmax()
        moves[t] = step * np.sign(gradient[k])
        if not logit:
            gradient -= moves[t] * products(k)
            continue
        link += moves[t] * Z[:, k]
        fitted = logistic(link)
        shift = w @ (y - fitted) / max(w @ (fitted * (1 - fitted)), 1e-3)  # one Newton step keeps the intercept fitted
        link += shift
        intercepts[t + 1] = intercepts[t] + shift
        gradient = (w * (y - logistic(link))) @ Z
    return Stagewise(scaling, columns, moves, intercepts, logit)
