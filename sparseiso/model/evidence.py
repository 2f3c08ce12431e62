"""What the bounds need to know about the data and the fit."""

import math
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, is_positive, near_one
from sparseiso.core.concordance import concordant_pairs, distinct_pairs
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.design.sample import some_rows
from sparseiso.estimation.fit import Fit
from sparseiso.exact.isotonic.frontier import minimal_rows
from sparseiso.linear.numbers import AsNumbers

# Dependence and ties are looked for among the selected predictors and this many others, on this many rows.
_OTHER_COLUMNS, _ROWS = 200, 2000


@dataclass(frozen=True)
class Classifier:
    """A fit of two classes, as the error bound sees it."""

    positives: int
    lower_corners: int  # of the positive rows
    upper_corners: int  # of the negative rows
    errors: int


@dataclass(frozen=True)
class Evidence:
    p1: float  # the least margin of concordance among the selected predictors
    n_examined: int
    n_tied: int  # examined predictors with repeated values
    dependence: float | None  # the largest rank correlation between two of them, if it is beyond chance
    classifier: Classifier | None


def gather(fit: Fit) -> Evidence:
    sample = fit.target
    columns = fit.best.columns
    w = near_one(sample.w)
    others = np.setdiff1d(np.arange(sample.X.shape[1]), columns)[:_OTHER_COLUMNS]
    X = AsNumbers.learn(sample.on([*columns, *others])).training.X
    ranks = rank_columns(X[:, : len(columns)] * [sign or 1 for sign in fit.best.signs])
    y = sample.family.severity(sample.outcome, sample.w)
    margins = 2 * concordant_pairs(ranks, y, w) - distinct_pairs(y, w)
    p1 = min(margin / (distinct_pairs(column, w) or math.inf) for margin, column in zip(margins, ranks))
    classifier = _classifier(fit) if "misclassification" in sample.family.losses else None
    return Evidence(float(p1), *_irregularities(X[some_rows(X, _ROWS)], len(columns)), classifier)


def _irregularities(X: Floats, s: int) -> tuple[int, int, float | None]:
    (n, d), ranks = X.shape, rank_columns(X)
    correlations = [rank_correlations(ranks[k + 1 :], X[:, k], np.ones(n)) for k in range(min(s, d - 1))]
    largest = float(np.abs(np.concatenate([[0.0], *correlations])).max())
    # Under independence a rank correlation is about normal with variance 1 / (n - 1): a union bound at 1%.
    by_chance = math.sqrt(2 * math.log(2 * s * d / 0.01) / max(n - 1, 1))
    return d, int((ranks.max(axis=1) < n - 1).sum()), largest if largest > by_chance else None


def _classifier(fit: Fit) -> Classifier:
    y = fit.target.y
    return Classifier(int(y.sum()), *_corner_counts(fit), int((is_positive(fit.fitted) != y).sum()))


def _corner_counts(fit: Fit) -> tuple[int, int]:
    function = fit.predictor.staircase
    if function is None:
        return 0, 0
    positive = is_positive(function.levels)
    if positive.all() or not positive.any():
        return 0, 0
    frontiers = function.lower[positive[function.lower_level]], -function.upper[~positive[function.upper_level]]
    lower, upper = (len(minimal_rows(points, np.zeros(len(points), int))) for points in frontiers)
    return lower, upper
