"""Ridge regression through one singular value decomposition.

With ``Z = R Vᵀ`` and R of size n × min(n, d), any linear model with a quadratic penalty can be fitted on R and
mapped back by V. The rows of any fold lie in the span of V too, so the same R serves every fold and penalty.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints, mean_one
from sparseiso.core.parallel import one_blas_thread
from sparseiso.design.sample import Sample
from sparseiso.families.base import Family
from sparseiso.linear.wide.glm import Linear, Scaling, fit_glm

_RANK_TOLERANCE = 1e-12  # relative: a smaller singular value is rounding
_AMPLE = 50  # information per coefficient, with which leaving out a fold moves a fit so little that one step will do


@dataclass(frozen=True)
class Ridge:
    """Minimises ``deviance + alpha * |slopes|²`` on the scaled columns."""

    sample: Sample
    scaling: Scaling
    R: Floats
    Vt: Floats

    @classmethod
    def of(cls, sample: Sample, standardize: bool = True) -> "Ridge":
        from scipy.linalg import svd

        scaling = Scaling.of(sample.X, sample.w, standardize)
        # The transpose is in LAPACK's own order, and tall, which it decomposes faster.
        V, values, Ut = svd(scaling.apply(sample.X).T, full_matrices=False, overwrite_a=True, check_finite=False)
        rank = max(1, int((values > _RANK_TOLERANCE * values[0]).sum()))
        return cls(sample, scaling, Ut[:rank].T * values[:rank], V[:, :rank].T)

    def penalties(self, count: int) -> Floats:
        """A descending grid, from a fit that is nearly constant to one that is nearly unpenalised."""
        squares = self.sample.w @ self.R**2
        high = 100 * squares.max() or 1.0
        return np.geomspace(high, max(1e-3 * np.median(squares), 1e-10 * high), count)

    def path(self, rows: Ints | slice, alphas: Floats, family: Family[Any]) -> Floats:
        """Intercept and coefficients on R, (penalties, 1 + rank), fitted on the given rows."""
        R, y, w = self.R[rows], self.sample.y[rows], self.sample.w[rows]
        likelihood = family.likelihood(y, w)
        if not likelihood.is_quadratic:
            thetas: list[Floats] = []
            for alpha in alphas:
                thetas.append(fit_glm(likelihood, R, alpha, thetas[-1] if thetas else None)[0])
            return np.array(thetas)
        # For least squares, one more decomposition gives every penalty's fit.
        centre, level = w @ R / w.sum(), w @ y / w.sum()
        U, values, Wt = np.linalg.svd(np.sqrt(w)[:, None] * (R - centre), full_matrices=False)
        kept = values > _RANK_TOLERANCE * values[0]
        U, values, Wt = U[:, kept], values[kept], Wt[kept]
        slopes = (values / (values**2 + alphas[:, None]) * (U.T @ (np.sqrt(w) * (y - level)))) @ Wt
        return np.column_stack([level - slopes @ centre, slopes])

    def _paths(self, folds: Sequence[tuple[Ints, Ints]], alphas: Floats, family: Family[Any]) -> Iterator[Floats]:
        """Each fold's `path`. On a long table that is one Newton step from the path of all the rows."""
        y, w = self.sample.y, self.sample.w
        likelihood = family.likelihood(y, mean_one(w))
        information = likelihood.working(np.zeros(len(y)), likelihood.start).curvature.sum()
        if likelihood.is_quadratic or information < _AMPLE * (1 + self.R.shape[1]):
            yield from (self.path(train, alphas, family) for train, _ in folds)
            return
        thetas = self.path(slice(None), alphas, family)
        parts = [(family.likelihood(y[test], w[test]), self.R[test]) for _, test in folds]
        found = [[part.expand(R, R @ theta[1:], theta[:1]) for theta in thetas] for part, R in parts]
        penalty = alphas[:, None, None] * np.diag(np.arange(thetas.shape[1]) > 0)
        informations = np.array([[expansion.information for expansion in fold] for fold in found])
        for fold, own in zip(found, informations):  # the folds' test rows are all the rows, once each
            gradients = np.array([expansion.gradient for expansion in fold])
            yield thetas - np.linalg.solve(informations.sum(axis=0) - own + penalty, gradients[..., None])[..., 0]

    @one_blas_thread()
    def held_out_loss(self, folds: Sequence[tuple[Ints, Ints]], alphas: Floats, family: Family[Any]) -> Floats:
        """The mean squared error of each penalty over the folds' test rows."""
        total, weight = np.zeros(len(alphas)), 0.0
        for (_, test), theta in zip(folds, self._paths(folds, alphas, family)):
            link = theta[:, :1] + theta[:, 1:] @ self.R[test].T
            total += (self.sample.y[test] - family.inverse_link(link)) ** 2 @ self.sample.w[test]
            weight += self.sample.w[test].sum()
        return total / weight

    def fit(self, alpha: float, family: Family[Any]) -> tuple[Linear, float]:
        """The model, and its effective degrees of freedom without the intercept."""
        theta = self.path(slice(None), np.array([alpha]), family)[0]
        likelihood = family.likelihood(self.sample.y, self.sample.w)
        w = np.maximum(likelihood.working(self.R @ theta[1:], theta[:1]).curvature, np.finfo(float).tiny)
        squares = np.linalg.svd(np.sqrt(w)[:, None] * (self.R - w @ self.R / w.sum()), compute_uv=False) ** 2
        squares = squares[squares > _RANK_TOLERANCE**2 * squares[0]]
        return self.scaling.model(theta[0], theta[1:] @ self.Vt, family), float((squares / (squares + alpha)).sum())
