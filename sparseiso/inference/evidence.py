"""What the bounds need to know about the data and the fit."""

import math
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, is_positive, near_one
from sparseiso.core.concordance import concordant_pairs, distinct_pairs
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.isotonic.frontier import minimal_rows
from sparseiso.isotonic.monotone import Monotone
from sparseiso.model.estimator import Member
from sparseiso.sample.sample import Sample

# Dependence and ties are looked for among the selected predictors and this many others, on this many rows.
_OTHER_COLUMNS, _ROWS = 200, 2000


@dataclass(frozen=True)
class Evidence:
    p1: float  # the least margin of concordance among the selected predictors
    n_examined: int
    n_tied: int  # examined predictors with repeated values
    dependence: float | None  # the largest rank correlation between two of them, if it is beyond chance
    lower_corners: int  # of the positive rows, when binary
    upper_corners: int  # of the negative rows
    errors: int


def gather(sample: Sample, member: Member, fitted: Floats) -> Evidence:
    points, w = sample.X[:, member.columns] * member.signs, near_one(sample.w)
    ranks = rank_columns(points)
    margins = 2 * concordant_pairs(ranks, sample.y, w) - distinct_pairs(sample.y, w)
    p1 = min(margin / (distinct_pairs(column, w) or math.inf) for margin, column in zip(margins, ranks))
    others = np.setdiff1d(np.arange(sample.X.shape[1]), member.columns)[:_OTHER_COLUMNS]
    examined = sample.X[:: -(-sample.n // _ROWS), [*member.columns, *others]]
    return Evidence(float(p1), *_irregularities(examined, len(member.columns)), *_classifier(sample, member, fitted))


def _irregularities(X: Floats, s: int) -> tuple[int, int, float | None]:
    (n, d), ranks = X.shape, rank_columns(X)
    correlations = [rank_correlations(ranks[k + 1 :], X[:, k], np.ones(n)) for k in range(min(s, d - 1))]
    largest = float(np.abs(np.concatenate([[0.0], *correlations])).max())
    # Under independence a rank correlation is about normal with variance 1 / (n - 1): a union bound at 1%.
    by_chance = math.sqrt(2 * math.log(2 * s * d / 0.01) / max(n - 1, 1))
    return d, int((ranks.max(axis=1) < n - 1).sum()), largest if largest > by_chance else None


def _classifier(sample: Sample, member: Member, fitted: Floats) -> tuple[int, int, int]:
    if not sample.binary or not isinstance(member.function, Monotone):
        return 0, 0, 0
    function, errors = member.function, int((is_positive(fitted) != sample.y).sum())
    positive = is_positive(function.levels)
    if positive.all() or not positive.any():
        return 0, 0, errors
    frontiers = function.lower[positive[function.lower_level]], -function.upper[~positive[function.upper_level]]
    lower, upper = (len(minimal_rows(points, np.zeros(len(points), int))) for points in frontiers)
    return lower, upper, errors
