"""The columns that a smooth fit considers: the strong ones, and their partners.

A column is strong if its ranks correlate with the working response. A partner may have no such correlation, and yet
explain what the best columns leave: two wavelengths of a spectrum, say, of which only the difference matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import rank_shares
from sparseiso.solvers.smooth.regression import Regression

# Budgets, not derived values: the cost of the search for supports grows with the number of candidates.
STRONG = 30
_PARTNER_ROUNDS = 2
_PARTNERS_PER_ROUND = 3
_CHUNK_CELLS = 250_000  # only a chunk size: 2 MB of floats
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

    def correlations(self, columns: Floats, response: Floats) -> Floats:
        """Partial correlations with a scaled response; 0 for a column that adds nothing."""
        left = self.unexplained(columns)
        squares = np.einsum("ij,ij->j", left, left)
        adds = squares > 1e-20 * (self.root**2 @ columns**2)
        norms = np.sqrt(squares * (response @ response))
        return np.divide(response @ left, norms, out=np.zeros(len(norms)), where=adds & (norms > 0))

    def with_column(self, column: Floats) -> "Residuals":
        given = np.column_stack([self.given, _span(self.unexplained(column[:, None]))])
        response = self.response - given @ (self.response @ given)
        return replace(self, given=given, response=response)

    def log_likelihood(self, explained: Floats) -> Floats:
        total = self.response @ self.response
        return -self.n / 2 * np.log(np.maximum(total - explained, 1e-14 * total) + 1e-300)


def _span(columns: Floats) -> Floats:
    directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, sizes > 1e-10 * sizes[0]]


def _chunks(X: Floats, columns: Ints) -> Iterator[Floats]:
    width = max(8, _CHUNK_CELLS // len(X))
    return (X[:, columns[start : start + width]] for start in range(0, len(columns), width))


def associations(X: Floats, w: Floats, residuals: Residuals) -> Floats:
    """Each column's rank correlation with the working response, given what the model holds already."""
    return np.concatenate(
        [residuals.correlations(rank_shares(part, w), residuals.robust) for part in _chunks(X, np.arange(X.shape[1]))]
    )


def candidates(X: Floats, residuals: Residuals, by_strength: Ints, forced: Ints, s: int) -> Ints:
    """The candidates, strongest first. `by_strength` lists the columns that are allowed, with the forced ones first."""
    n_strong = max(STRONG + len(forced), s + STRONG // 3)
    if len(by_strength) <= n_strong:
        return by_strength
    chosen = np.arange(len(by_strength)) < n_strong
    threshold = np.sqrt(2 * np.log(len(by_strength)))
    anchors = by_strength[: max(len(forced), 1)]
    for _ in range(_PARTNER_ROUNDS):
        for anchor in anchors:
            residuals = residuals.with_column(unit_range(X[:, [anchor]])[:, 0])
        parts = _chunks(X, by_strength)
        strength = np.abs(
            np.concatenate([residuals.correlations(unit_range(part), residuals.response) for part in parts])
        )
        order = np.argsort(-strength.round(_DECIMALS), kind="stable")
        partners = order[~chosen[order]][:_PARTNERS_PER_ROUND]
        chosen[partners[strength[partners] * np.sqrt(residuals.n) > threshold]] = True
        anchors = by_strength[order[:1]]
    return by_strength[chosen]


def unit_range(columns: Floats) -> Floats:
    """So that no square overflows, and no offset hides the spread."""
    low = columns.min(axis=0)
    span = columns.max(axis=0) - low
    return (columns - low) / np.where(span > 0, span, 1.0)
