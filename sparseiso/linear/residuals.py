"""What a model with no predictors leaves, as a least-squares problem on which columns can be tried cheaply."""

from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.chunks import Matrix, in_chunks
from sparseiso.core.ranks import rank_shares
from sparseiso.linear.regression import Regression

_DECIMALS = 10  # so that rounding error does not break ties


@dataclass(frozen=True)
class Residuals:
    """The model with no predictors, as a least-squares problem: every row is scaled by the root of its curvature."""

    root: Floats
    given: Floats  # orthonormal columns that span what is in the model already
    response: Floats
    robust: Floats  # the same, or its ranks if it can have outliers
    n: float
    noise: float

    @classmethod
    def of(cls, regression: Regression) -> "Residuals":
        likelihood = regression.likelihood
        score, curvature = regression.working(np.empty((len(likelihood.w), 0)), regression.null)
        root = np.sqrt(np.maximum(curvature, 1e-3 * likelihood.w * curvature.sum() / likelihood.w.sum()) + 1e-300)
        given = _span(root[:, None] * np.column_stack([np.ones(len(root)), regression.covariates]))
        response = score / root
        robust = response
        if likelihood.heavy_tailed:
            robust = root * rank_shares((response / root).round(_DECIMALS)[:, None], likelihood.w)[:, 0]
        robust = robust - given @ (robust @ given)
        response -= given @ (response @ given)
        return cls(root, given, response, robust, float(likelihood.w.sum()), likelihood.noise)

    def unexplained(self, columns: Floats) -> Floats:
        """Columns (n, k), scaled, less what the model holds already."""
        scaled = self.root[:, None] * columns
        scaled -= self.given @ (self.given.T @ scaled)
        return scaled

    def inner_products(self, columns: Matrix) -> tuple[Floats, Floats]:
        """Those of the `unexplained` columns with each other, and with the response."""
        width = columns.shape[1]
        gram, moments, explained = np.zeros((width, width)), np.zeros(width), np.zeros((self.given.shape[1], width))
        for rows, chunk in in_chunks(columns):
            scaled = self.root[rows, None] * chunk
            gram += scaled.T @ scaled
            moments += self.response[rows] @ scaled
            explained += self.given[rows].T @ scaled
        return gram - explained.T @ explained, moments

    def correlations(self, columns: Floats, response: Floats) -> Floats:
        """Partial correlations with `response` or `robust`; 0 for a column that adds nothing."""
        centred = columns - columns[0]  # which loses no digits to a large mean
        whole = np.einsum("i,ij,ij->j", self.root**2, centred, centred)
        squares = whole - (((self.given.T * self.root) @ centred) ** 2).sum(axis=0)
        norms = np.sqrt(np.where(squares > 1e-12 * whole, squares, 0) * (response @ response))
        return np.divide((response * self.root) @ centred, norms, out=np.zeros(len(norms)), where=norms > 0)

    def with_columns(self, columns: Floats) -> "Residuals":
        """With these columns (n, k) in the model too."""
        if not columns.size:
            return self
        given = np.column_stack([self.given, _span(self.unexplained(columns), float(np.linalg.norm(self.root)))])
        response, robust = (values - given @ (values @ given) for values in (self.response, self.robust))
        return replace(self, given=given, response=response, robust=robust)

    def log_likelihood(self, explained: Floats) -> Floats:
        total = self.response @ self.response
        return -self.n / 2 * np.log(np.maximum(total - explained, 1e-14 * total) + 1e-300)


def _span(columns: Floats, scale: float = 0.0) -> Floats:
    """Orthonormal columns, without those that are only rounding beside the largest, or beside `scale`."""
    directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, sizes > 1e-10 * max(sizes[0], scale)]
