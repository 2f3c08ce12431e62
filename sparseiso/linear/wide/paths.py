"""Paths of sparse linear models: scikit-learn's lasso with weights, and forward stagewise."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Sample
from sparseiso.families.base import Family
from sparseiso.linear.wide.glm import Linear, Scaling, fit_glm

_CACHED_COLUMNS = 500  # a path seldom moves more, and 500 rows of the Gram matrix are no larger than usual data
_LEAST_CURVATURE = 1e-3  # bounds the intercept's step once the classes are separated


def _centred(Z: Floats, target: Floats, w: Floats) -> tuple[Floats, Floats, float]:
    root, level = np.sqrt(w / w.mean()), float(np.average(target, weights=w))
    return np.asfortranarray(root[:, None] * Z), root * (target - level), level


def largest_penalty(Z: Floats, target: Floats, w: Floats) -> float:
    """The least penalty at which every slope is 0."""
    X, y, _ = _centred(Z, target, w)
    return float(np.abs(y @ X).max() / len(y)) or 1.0


def lasso_models(
    Z: Floats, scaling: Scaling, target: Floats, w: Floats, alphas: Floats, family: Family[Any], tolerance: float = 1e-4
) -> list[Linear]:
    """Minimise ``RSS / 2n + alpha * |slopes|₁`` on the centred columns Z, for each of the descending `alphas`."""
    from sklearn.linear_model import lasso_path

    X, y, level = _centred(Z, target, w)
    slopes = (
        lasso_path(X, y, alphas=alphas, tol=tolerance, max_iter=100_000)[1]
        if y.any()
        else np.zeros((Z.shape[1], len(alphas)))
    )
    return [scaling.model(level, column, family) for column in slopes.T]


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
