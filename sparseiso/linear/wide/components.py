"""Regression on a few components of the columns most associated with the response."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Sample
from sparseiso.families.abilities import Survival
from sparseiso.families.base import Family
from sparseiso.families.likelihood import Likelihood
from sparseiso.linear.wide.glm import Linear, Scaling, fit_glm

_BLOCK = 64  # columns at a time: only the diagonal of their information is wanted, and the rest grows as the square
Directions = Callable[[Floats, Sample, int], Floats]  # centred columns -> (columns, at most m) loadings
_SEPARATION_PENALTY = 1e-6  # keeps a logistic fit finite, and is otherwise too small to see
_COX_PENALTY = 1e-4  # does the same for a score that orders the times perfectly
_DIVERGING = 8.0  # a log hazard ratio per standard deviation. A ratio of 3,000 means that there is no maximum
_RANK_TOLERANCE = 1e-10  # relative: a smaller singular value is rounding


def cox_scores(Z: Floats, likelihood: Likelihood, offset: bool = False) -> Floats:
    """The signed root of each centred column's score test, under a partial likelihood.

    With `offset`, the median denominator is added to each, as R's superpc does.
    """
    score, information = np.zeros((2, Z.shape[1]))
    for start in range(0, Z.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        score[block], matrix = likelihood.expand(Z[:, block], np.zeros(len(Z)), likelihood.start)
        information[block] = matrix.diagonal()
    spread = np.sqrt(np.maximum(information, 0))
    spread += np.median(spread) if offset else 0
    return np.divide(score, spread, out=np.zeros(len(spread)), where=spread > 0)


def principal(Z: Floats, sample: Sample, m: int) -> Floats:
    _, values, Vt = np.linalg.svd(np.sqrt(sample.w)[:, None] * Z, full_matrices=False)
    return Vt[values > _RANK_TOLERANCE * values[0]][:m].T


def partial_least_squares(Z: Floats, sample: Sample, m: int) -> Floats:
    from sklearn.cross_decomposition import PLSRegression

    root = np.sqrt(sample.w / sample.w.mean())
    X, y = root[:, None] * Z, root * (sample.y - np.average(sample.y, weights=sample.w))
    m = min(m, int(np.linalg.matrix_rank(X))) if np.abs(y @ X).max() > 0 else 0
    if m == 0:
        return np.empty((Z.shape[1], 0))
    # scikit-learn takes no weights and centres its input. Rows beside their negatives are centred already.
    X, y = X / np.abs(X).max(), y / np.abs(y).max()
    return PLSRegression(m, scale=False).fit(np.vstack([X, -X]), np.concatenate([y, -y])).x_rotations_


@dataclass(frozen=True)
class Screened:
    """A sample's scaled columns, with their association with the response as z-scores."""

    sample: Sample
    scaling: Scaling
    Z: Floats
    scores: Floats
    order: Ints  # the columns that vary, strongest first

    @classmethod
    def of(cls, sample: Sample, standardize: bool = True, cox_offset: bool = False) -> "Screened":
        scaling, w = Scaling.of(sample.X, sample.w, standardize), sample.w / sample.w.mean()
        Z = scaling.apply(sample.X)
        if isinstance(sample.family, Survival):
            scores = cox_scores(Z, sample.family.breslow_likelihood(sample.outcome, w), cox_offset)
        else:
            y = (sample.y - np.average(sample.y, weights=w)) * bool(np.ptp(sample.y))
            norm = np.sqrt(np.einsum("i,ij,ij->j", w, Z, Z) * (w @ y**2) / w.sum())
            scores = np.divide((w * y) @ Z, norm, out=np.zeros(len(norm)), where=norm > 0)
        order = np.argsort(-np.abs(scores), kind="stable")
        return cls(sample, scaling, Z, scores, order[np.isfinite(scaling.scale[order])])

    def models(
        self, directions: Directions, n_features: int, sizes: Sequence[int], family: Family[Any], final: bool = True
    ) -> Iterator[Linear]:
        """A model for each number of components in `sizes`, or as many components as the columns have."""
        sample, kept = self.sample, self.order[:n_features]
        loadings = directions(self.Z[:, kept], sample, max(sizes)) if len(kept) else np.empty((0, 0))
        spread = np.sqrt(np.average((self.Z[:, kept] @ loadings) ** 2, axis=0, weights=sample.w))
        loadings = loadings[:, spread > 0] / spread[spread > 0]
        for theta in _nested_fits(family, sample, self.Z[:, kept] @ loadings, sizes, final):
            slopes = np.zeros(self.Z.shape[1])
            slopes[kept] = loadings[:, : len(theta) - 1] @ theta[1:]
            yield self.scaling.model(theta[0], slopes, family)


def _nested_fits(
    family: Family[Any], sample: Sample, scores: Floats, sizes: Sequence[int], final: bool
) -> Iterator[Floats]:
    """The coefficients of the first m scores, for each of the ascending `sizes`. Each fit starts from the last.

    A Cox model is tuned with Breslow's ties. Its `final` fit has Efron's and no penalty, wherever that has a maximum.
    """
    outcome, w = sample.outcome, sample.w / sample.w.mean()
    if isinstance(family, Survival):
        likelihood, penalty = family.breslow_likelihood(outcome, w), _COX_PENALTY
    else:
        likelihood = family.likelihood(outcome, w)
        penalty = 0.0 if likelihood.is_quadratic else _SEPARATION_PENALTY
    start = np.zeros(1 + scores.shape[1])
    for m in sizes:
        theta = fit_glm(likelihood, scores[:, :m], penalty, start[: m + 1])[0]
        if np.abs(theta).max() < _DIVERGING and not likelihood.is_quadratic:
            start[: m + 1] = theta
            if final and family.n_events(outcome) >= len(theta):
                theta = fit_glm(family.likelihood(outcome, w), scores[:, :m], 0.0, theta)[0]
        yield theta
